"""Text patterns that detect calls of interval functions without parsing the code."""

import re
from functools import cache

from arviz_audit.documents.words import extract_words
from arviz_audit.libraries.interval_functions import KNOWN_FUNCTION_NAMES
from arviz_audit.libraries.interval_functions.quantiles import (
    NORMAL_MULTIPLIERS,
    SORT_FUNCTIONS,
    STD_FUNCTIONS,
)
from arviz_audit.libraries.interval_functions.third_party import BY_PACKAGE, SEABORN

BAND_PLOT_FUNCTIONS = frozenset({"fill_between", "fill_betweenx", "errorbar"})
# These names are so common that one of their patterns must match too. Each pattern starts with a literal, for
# speed.
REQUIRED_PATTERNS = {
    "plot": ("causalpy", r"cp\.(?<!\wcp\.)", r"result\w*+\.plot\("),
    "pi": (r"pi\((?<!\wpi\()",),
    **dict.fromkeys(SEABORN, (r"""pi["'](?<=["']pi.)""",)),
    **dict.fromkeys(
        SORT_FUNCTIONS,
        (
            *(rf"{cast}\([^\n]{{0,80}}\*" for cast in ("int", "round", "floor", "ceil")),
            r"\[\d*(?:25|75|[24579]9)0*\]",
        ),
    ),
    **dict.fromkeys(
        STD_FUNCTIONS, ("err(?<=[xy]err)", r"-[\d.* (]{0,9}[\w.]*(?:std|sd|sig|se\b|spread|err)")
    ),
}
# These also name groups and attributes, as in `idata.posterior_predictive`, so only a call matches.
CALL_ONLY_NAMES = frozenset(
    {"posterior_predictive", "prior_predictive", "predictions", "contributions", "roas"}
)
INTERVAL_FUNCTION_NAMES = KNOWN_FUNCTION_NAMES | BAND_PLOT_FUNCTIONS | REQUIRED_PATTERNS.keys()
MULTIPLIER_BY_DECIMALS = {
    str(multiplier).partition(".")[2]: str(multiplier) for multiplier in NORMAL_MULTIPLIERS
}
# The calls, by package, that the `default` rule may report although no text describes them.
CHANGED_DEFAULT_CALLS = {
    package: [f"{name.rpartition('.')[2]}(" for name, row in rows.items() if row.default_change]
    for package, rows in BY_PACKAGE.items()
}


def find_changed_default_calls(code: str) -> list[str]:
    """Return `name(` for each third-party function with a changed default that `code` may call."""
    return [
        call
        for package, calls in CHANGED_DEFAULT_CALLS.items()
        if calls and package in code
        for call in calls
        if call in code
    ]


def may_compute_interval(code: str, words: frozenset[str] | None = None) -> bool:
    """Return whether `code` calls or imports an interval function. `words` is its word set, if known."""
    words = words or extract_words(code)
    names = words & INTERVAL_FUNCTION_NAMES
    extra_patterns = {
        pattern for name in names & REQUIRED_PATTERNS.keys() for pattern in REQUIRED_PATTERNS[name]
    }
    return any(
        re.search(pattern, code)
        for pattern in (*map(_build_usage_pattern, names - REQUIRED_PATTERNS.keys()), *extra_patterns)
    ) or any(MULTIPLIER_BY_DECIMALS[digits] in code for digits in words & MULTIPLIER_BY_DECIMALS.keys())


@cache
def _build_usage_pattern(name: str) -> str:
    """Return a regex for a call, an aliased import or an attribute access of `name`.

    It starts with `name`, which speeds up the search. Prose such as "A summary (see below)" does not match.
    """
    call_suffix = rf"(?<!\w{name})(?:\(|(?<![a-z] {name}) \(| as )"
    return rf"{name}{call_suffix}" if name in CALL_ONLY_NAMES else rf"{name}(?:{call_suffix}|(?<=\.{name})\b)"
