"""Parse saved cell outputs for the ArviZ major version and each table's kind, level and bounds."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from arviz_audit.analysis.model.interval import BoundsRow
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import IntervalSpec, MajorVersion
from arviz_audit.documents.document import CellOutput
from arviz_audit.libraries.interval_functions.schema import BoundColumns

BOUND_HEADER = compile_lazily(r"(hdi|hpd|eti)(?:[_ ](\d{1,2}(?:\.\d{1,4})?)(%?)(?![\w.])|(\d\d)_[lu]b)")
FOREST_TITLE = compile_lazily(r"'center': '(\d\d\.\d{1,3})% (?:HDI|Credible Interval)'")
PRINTED_VERSION = compile_lazily(
    r"(?im)^(arviz(?:[-_]stats)?|preliz|bambi|pymc[-_]bart)"
    r"(?: version)? *+[:=]* *+v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)"
)
VERSION_SUBSTRINGS = ("rviz", "rviZ", "reliz", "reliZ", "ambi", "_bart")
HDI_ATTRIBUTES = compile_lazily(r"(hdi_prob|ci_prob)(?: ?:</span></dt><dd>|: ++)(0\.\d++)")
# An output matches an indicator if it contains every string of that tuple.
VERSION_INDICATORS = {
    MajorVersion.V0: (
        ("Inference data with groups:",),
        ("'lower' 'higher'",),
        ("elpd_loo", "p_loo", "elpd_diff", "weight"),
        ("elpd_waic",),
        ("ArviZ is undergoing a major refactor",),
    ),
    MajorVersion.V1: (
        ("ci_bound", "'upper'"),
        ("arviz_plots.plot_",),
        ("elpd_diff", "p_worse"),
        ("elpd_diff", " elpd ", " p "),
        ("_R2(mean=",),
    ),
}
DATATREE_INDICATOR = "Group: /posterior"  # indicates 1.x, unless 0.x code converts its data to a DataTree
DIAGNOSTICS_ORDER = compile_lazily(r"(mcse_sd ++ess_bulk)|r_hat ++mcse_mean")
TRUNCATED_LEVELS = {28: 0.29, 56: 0.57}  # 1.x truncates `prob * 100`
MAX_OUTPUT_LENGTH = 2**20  # in characters; the headers of a longer table come before this limit


class BoundHeader(Struct, frozen=True):
    text: str
    spec: IntervalSpec
    major_version: MajorVersion
    is_upper: bool
    is_pymc3_native: bool = False  # PyMC3 3.7 and earlier, which did not use ArviZ

    def matches_level(self, level: float) -> bool:
        """Return whether the header can denote `level`. A 1.x header truncates it to a whole percent."""
        header_level = self.spec.level or 0
        return abs(level - header_level) < 1e-6 or (
            self.major_version is MajorVersion.V1
            and -1e-6 < level - header_level < 0.01 + 1e-9
            and int(level * 100) == round(header_level * 100)
        )


def parse_bound_header(match: re.Match[str]) -> BoundHeader:
    spec = IntervalSpec("eti" if match[1] == "eti" else "hdi")
    if match[4]:
        level = TRUNCATED_LEVELS.get(int(match[4]), int(match[4]) / 100)
        return BoundHeader(match[0], IntervalSpec(spec.kind, level), MajorVersion.V1, match[0].endswith("ub"))
    tail = float(match[2])
    level = round(abs(100 - 2 * tail) / 100, 6)
    return BoundHeader(
        match[0], IntervalSpec(spec.kind, level), MajorVersion.V0, tail > 50, is_pymc3_native=not match[3]
    )


class SavedOutput:
    """A lazily parsed view of one saved cell output."""

    def __init__(self, output: CellOutput, datatree_implies_v1: bool = True) -> None:
        self._output = output
        self._datatree_implies_v1 = datatree_implies_v1
        self.plain_text = output.plain[:MAX_OUTPUT_LENGTH]

    @cached_property
    def html(self) -> str:
        return self._output.html[:MAX_OUTPUT_LENGTH]

    @cached_property
    def headers(self) -> list[BoundHeader]:
        # A wide table loses columns in plain text, and a styled one has no plain text.
        is_partial = " columns]" in self.plain_text[-40:] or self.plain_text.startswith(
            "<pandas.io.formats.style"
        )
        text = self.html or self.plain_text if is_partial else self.plain_text
        if not ("hdi" in text or "eti" in text or "hpd" in text):
            return []
        matches = {
            match[0]: match
            for match in BOUND_HEADER.finditer(text)
            if match[3] or match[4] or match[1] == "hpd"
        }
        return [parse_bound_header(match) for match in matches.values()]

    @cached_property
    def versions(self) -> dict[str, str]:
        """The package versions that the output lists, as the watermark extension prints them."""
        matches = (
            PRINTED_VERSION.findall(self.plain_text)
            if any(map(self.plain_text.__contains__, VERSION_SUBSTRINGS))
            else []
        )
        return {name.lower().replace("_", "-"): version for name, version in matches}

    @cached_property
    def major_version(self) -> MajorVersion | None:
        """The major version that produced the output. Bound headers are ignored: code may rename them."""
        if "arviz" in self.versions:
            return MajorVersion.V0 if self.versions["arviz"].startswith("0.") else MajorVersion.V1
        text = self.plain_text
        if "mcse_" in text and (order := DIAGNOSTICS_ORDER.search(text)):
            return MajorVersion.V0 if order[1] else MajorVersion.V1
        for major_version, indicators in VERSION_INDICATORS.items():
            for first, *others in indicators:
                if first in text and all(other in text for other in others):
                    return major_version
        if self._datatree_implies_v1 and DATATREE_INDICATOR in text:
            return MajorVersion.V1
        return MajorVersion.V0 if self.figure_spec else None

    @cached_property
    def figure_spec(self) -> IntervalSpec | None:
        """The interval stated in the automatic title of a 0.x forest plot."""
        match = FOREST_TITLE.search(self.plain_text) if "'center'" in self.plain_text else None
        return IntervalSpec("hdi", round(float(match[1]) / 100, 6)) if match else None

    @property
    def hdi_level(self) -> float | None:
        """The level in the displayed attributes of an `hdi` or `eti` result, if any."""
        match = HDI_ATTRIBUTES.search(self.plain_text + self.html) if "'lower'" in self.plain_text else None
        return float(match[2]) if match else None

    @property
    def has_axes_repr(self) -> bool:
        return self.plain_text.lstrip("ary([ ").startswith(("<Axes", "<matplotlib.axes"))

    @property
    def has_pandas_frame(self) -> bool:
        """True if pandas rendered the HTML table. From 1.3, arviz-stats renders its own."""
        return self.html.startswith("<div>") and "<style scoped>" in self.html[:40]

    @cached_property
    def _table(self) -> dict[str, dict[str, str]]:
        return _parse_html_table(self.html) if "<table" in self.html else _parse_text_table(self.plain_text)

    def iter_rows(self, spec: IntervalSpec) -> Iterator[BoundsRow]:
        names = {header.is_upper: header.text for header in self.headers if header.spec == spec}
        return self._parse_rows(names[False], names[True]) if len(names) == 2 else iter(())

    def parse_custom_table(self, columns: BoundColumns) -> tuple[float | None, tuple[BoundsRow, ...]] | None:
        """Return the level and rows of a table with exactly one pair of bound `columns`, or else None."""
        if not re.search(columns.upper, self.plain_text):
            return None
        names = list(next(iter(self._table.values()), ()))
        lower_names = [name for name in names if re.fullmatch(columns.lower, name)]
        upper_matches = [match for name in names if (match := re.fullmatch(columns.upper, name))]
        if len(lower_names) != 1 or len(upper_matches) != 1:
            return None
        level = None
        if percentage := upper_matches[0].lastindex and _parse_number(upper_matches[0][1]):
            level = round(percentage / 100 if columns.captures_level else percentage / 50 - 1, 6)
        tail = _parse_number(re.sub(r"[^\d.]", "", lower_names[0]))
        if level and not columns.captures_level and abs(level + (tail or 0) / 50 - 1) > 0.002:
            return None  # the tails are not equal
        return level, tuple(self._parse_rows(lower_names[0], upper_matches[0][0]))

    def _parse_rows(self, lower_name: str, upper_name: str) -> Iterator[BoundsRow]:
        table = self._table
        if lower_name in table:  # transposed
            table = {
                name: {key: row[name] for key, row in table.items() if name in row}
                for name in table[lower_name]
            }
        for variable, cells in table.items():
            texts = [cells.get(key, "") for key in (lower_name, upper_name, "mean", "mcse_mean")]
            lower, upper, mean, mcse = map(_parse_number, texts)
            if lower is not None and upper is not None:
                yield BoundsRow(
                    variable, lower, upper, mean, mcse or 0.0, max(map(_compute_rounding_error, texts[:2]))
                )


def _parse_number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?\d++(?:\.\d*+)?(?:e[-+]?\d{1,2})?", text) else None


def _compute_rounding_error(text: str) -> float:
    """Return half a unit in the last digit of the number `text` that can be significant."""
    digits, _, exponent = text.partition("e")
    decimals = (
        len(digits.partition(".")[2]) if "." in digits else len(digits.rstrip("0") or "0") - len(digits)
    )
    return float(0.5 * 10.0 ** (int(exponent or 0) - max(decimals, -20)))


def _parse_html_table(text: str) -> dict[str, dict[str, str]]:
    import html

    lines = [
        [html.unescape(cell).strip() for cell in re.findall(r"<t[hd](?: [^<>]*+)?>([^<]*+)", line)]
        for line in text.split("<tr")[1:]
    ]
    return {line[0]: dict(zip(lines[0][::-1], line[:0:-1], strict=False)) for line in lines[1:] if line}


def _parse_text_table(text: str) -> dict[str, dict[str, str]]:
    table: dict[str, dict[str, str]] = {}
    columns: list[str] = []
    for line in text.split("\n"):
        words = line.removesuffix("\\").split()
        # An indented line is a header row, which a wrapped table repeats for each block of columns. NumPyro
        # also indents its data rows.
        if line.startswith(" ") and not (columns and len(words) > len(columns) and _parse_number(words[-1])):
            columns = words
        elif columns and len(words) > len(columns):
            cells = zip(columns, words[-len(columns) :], strict=True)
            table.setdefault(" ".join(words[: -len(columns)]), {}).update(cells)
    return table
