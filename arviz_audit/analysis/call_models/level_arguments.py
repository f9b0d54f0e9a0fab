"""Parse interval levels from a call's argument, in the notation that the function expects."""

from itertools import combinations

from arviz_audit.analysis.model.interval import is_same_level
from arviz_audit.analysis.model.values import (
    Const,
    ListValue,
    Value,
    get_constant,
    get_number,
    get_numbers,
    is_none,
)
from arviz_audit.libraries.interval_functions.schema import Condition, LevelFormat

PERCENTILE_ERRORBAR = "pi"


def parse_levels(value: Value | None, notation: LevelFormat, default: float | None = None) -> list[float]:
    """Return the levels that `value` gives in `notation`, ascending; empty if they are unknown."""
    if notation is LevelFormat.ERROR_BAR:
        width = get_number(value.items[-1]) if isinstance(value, ListValue) and value.items else None
        levels = [default] if default and get_constant(value) == PERCENTILE_ERRORBAR else [(width or 0) / 100]
    elif notation in (LevelFormat.QUANTILES, LevelFormat.PERCENTILES):
        scale = 1 if notation is LevelFormat.QUANTILES else 100
        pairs = combinations((get_numbers(value) or [])[:20], 2)
        levels = [abs(high - low) / scale for low, high in pairs if is_same_level((low + high) / scale, 1)]
    else:
        levels = [
            1 - number if notation is LevelFormat.ALPHA else number for number in get_numbers(value) or []
        ]
    return sorted(round(level, 6) for level in levels if 0 < level <= 1)


def is_percentile_bar(value: Value | None) -> bool:
    first = value.items[0] if isinstance(value, ListValue) and value.items else value
    return bool(get_constant(first) == PERCENTILE_ERRORBAR)


def matches_condition(condition: Condition, value: Value | None) -> bool:
    """Return whether the argument `value`, which is None if omitted, satisfies `condition`."""
    if not condition.values:
        return not is_none(value) and get_constant(value) is not False
    return (value is None or isinstance(value, Const)) and get_constant(value) in condition.values
