"""Normalize the labels of each major version's output, and name the reasons for harmless differences."""

import math
import re

from msgspec import Struct

from arviz_audit.core.model import IntervalSpec
from arviz_audit.libraries.column_mapping import BOUND_LABEL, EQUIVALENT_LABELS

RELATIVE_TOLERANCE = 1e-6  # two compilers round differently

MORE_DIGITS_REASON = "the same number with more digits"
TRUNCATED_ESS_REASON = "an effective sample size that ArviZ 1 rounds down"
RENAMED_REASON = "columns or labels with other names, or in another order, that mean the same"
RENAMED_IN_FILE_REASON = (
    "a written table has other names for the same columns; a program that reads it must follow"
)
REDEFINED_REASON = "a diagnostic whose definition moved"
EXTRA_COLUMN_REASON = "a column that only one version's table has"
SIGN_CONVENTION_REASON = "a whole `compare` table shows `elpd_diff` as negative in ArviZ 1"

SYNONYM = re.compile(rf"\b(?:{'|'.join(EQUIVALENT_LABELS)})\b")


class ParsedLabel(Struct, frozen=True):
    key: str  # equal in both major versions, such as "upper" for `hdi_97%` and `eti89_ub`
    spec: IntervalSpec | None = None  # set if the label is a bound with a kind and level


def parse_label(label: str) -> ParsedLabel:
    match = BOUND_LABEL.search(label)
    key = SYNONYM.sub(
        lambda word: EQUIVALENT_LABELS[word[0]], BOUND_LABEL.sub(_get_bound_name, label) if match else label
    )
    if not match or match["bambi"]:  # Bambi 0.17 prints the same percentages at every level
        return ParsedLabel(key)
    level = int(match["level"]) if match["level"] else abs(100 - 2 * float(match["tail"]))
    return ParsedLabel(
        key, IntervalSpec("eti" if "eti" in (match["kind"], match["new_kind"]) else "hdi", level / 100)
    )


def _get_bound_name(match: re.Match[str]) -> str:
    if match["tail"]:
        return "lower" if float(match["tail"]) < 50 else "upper"
    return match["bambi"] or ("lower" if match["end"] == "lb" else "upper")


def is_same_spec(old: IntervalSpec | None, new: IntervalSpec | None) -> bool:
    """Compare specs, allowing for ArviZ 1 truncating a header's level by up to one percentage point."""
    if old is None or new is None:
        return True
    return old.kind == new.kind and -1e-9 <= (old.level or 0) - (new.level or 0) < 0.01 + 1e-9


def are_close(old: float, new: float) -> bool:
    if old % 1 == new % 1 == 0 and abs(old) < 2**53:  # integer counts must be equal
        return old == new
    return math.isclose(old, new, rel_tol=RELATIVE_TOLERANCE, abs_tol=1e-13)


def count_decimals(number: float) -> int:
    """Return the number of decimal places in the shortest representation of `number`."""
    digits, _, exponent = repr(number).removesuffix(".0").partition("e")
    return max(0, len(digits.partition(".")[2]) - int(exponent or 0))
