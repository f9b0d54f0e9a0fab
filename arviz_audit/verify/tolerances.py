"""Recognize harmless numeric changes: those of statistics that ArviZ 1 rounds or defines differently."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from arviz_audit.libraries.column_mapping import COLUMN_DECIMALS, COMPARISON_TOLERANCES, DIAGNOSTIC_TOLERANCES
from arviz_audit.rerun.event_log import Table
from arviz_audit.verify import column_mapping
from arviz_audit.verify.column_mapping import are_close, count_decimals, parse_label

MAX_VALUES_PER_LABEL = 30  # bounds the comparison of every old value with every new value
MIN_ROUNDED_INTEGER = 10  # a smaller integer is more likely a count than a rounded statistic


def find_statistic_name(label: str, is_comparison: bool) -> str:
    """Return the statistic named in `label` if its rounding or definition changed, or else ""."""
    names = {
        *DIAGNOSTIC_TOLERANCES,
        *COLUMN_DECIMALS,
        *(COMPARISON_TOLERANCES if is_comparison else ()),
    }
    return next((word for word in re.findall(r"\w+", label) if word in names), "")


def is_model_comparison(table: Table) -> bool:
    return any(
        parse_label(label).key in ("elpd", "elpd_diff", "dse", "loo elpd")
        for label in (*table.columns, *table.rows[:20])
    )


def is_within_redefinition(statistic: str, old: float, new: float) -> bool:
    if statistic in DIAGNOSTIC_TOLERANCES:
        return abs(old - new) <= DIAGNOSTIC_TOLERANCES[statistic] * (abs(old) or 1)
    tolerance = COMPARISON_TOLERANCES.get(statistic, 0) * max(abs(old), 1)
    return abs(old - new) <= tolerance and old * new >= 0


class StatisticIndex:
    """The old and new values of the statistics that `summary`, `compare`, `loo` and `ess` returned."""

    def __init__(self, old: list[Table], new: list[Table]) -> None:
        self._unrounded: dict[float, list[float]] = defaultdict(list)  # by the old, rounded value
        self._redefined: dict[int, list[tuple[float, float]]] = defaultdict(list)  # by floor of the old value
        self._sample_sizes: set[float] = set()  # the old, rounded values of ESS
        new_values = _group_by_label(new)
        for (label, statistic), values in _group_by_label(old).items():
            for (old_value, precision), (new_value, _) in product(
                values[:MAX_VALUES_PER_LABEL], new_values.get((label, statistic), [])[:MAX_VALUES_PER_LABEL]
            ):
                if abs(old_value - new_value) <= 0.5 * 10.0**-precision * (
                    1 + column_mapping.RELATIVE_TOLERANCE
                ):
                    self._unrounded[old_value].append(new_value)
                    if statistic.startswith("ess_") and old_value >= MIN_ROUNDED_INTEGER:
                        self._sample_sizes.add(old_value)
                elif is_within_redefinition(statistic, old_value, new_value):
                    self._redefined[math.floor(old_value)].append((old_value, new_value))

    def explain_difference(self, old: float, new: float) -> str:
        """Return why the change from `old` to `new` is harmless, or "". Either may be rounded for display."""
        if not (math.isfinite(old) and math.isfinite(new)):
            return ""
        if any(_is_rounding_of(new, value) for value in self._unrounded.get(old, ())):
            if count_decimals(new) > count_decimals(old):
                return column_mapping.MORE_DIGITS_REASON
            if old in self._sample_sizes:
                return column_mapping.TRUNCATED_ESS_REASON
        candidates = (
            pair for key in (math.floor(old), math.floor(old) - 1) for pair in self._redefined.get(key, ())
        )
        is_distinctive = count_decimals(old) or abs(old) >= MIN_ROUNDED_INTEGER
        is_redefined = is_distinctive and any(
            _is_rounding_of(old, old_value) and _is_rounding_of(new, new_value)
            for old_value, new_value in candidates
        )
        return column_mapping.REDEFINED_REASON if is_redefined else ""


def _is_rounding_of(displayed: float, value: float) -> bool:
    """Return whether `displayed` is `value` rounded, or truncated to an integer."""
    precision = count_decimals(displayed)
    return are_close(displayed, value) or abs(displayed - value) <= 10.0**-precision * (
        0.501 if precision else 1
    )


def _group_by_label(tables: list[Table]) -> dict[tuple[str, str], list[tuple[float, int]]]:
    """Group the values by label and statistic, each with the decimal places that it may be rounded to."""
    groups: dict[tuple[str, str], dict[tuple[float, int], None]] = defaultdict(dict)
    for table in tables:
        cells, is_comparison = list(_iter_numeric_cells(table)), is_model_comparison(table)
        statistics = [find_statistic_name(label, is_comparison) for label, _ in cells]
        default_precision = max(
            (
                count_decimals(value)
                for (_, value), statistic in zip(cells, statistics, strict=True)
                if statistic not in COLUMN_DECIMALS
            ),
            default=0,
        )
        for (label, value), statistic in zip(cells, statistics, strict=True):
            precision = max(count_decimals(value), COLUMN_DECIMALS.get(statistic, default_precision))
            groups[label, statistic][value, precision] = None
    return {key: list(values) for key, values in groups.items()}


def _iter_numeric_cells(table: Table) -> Iterator[tuple[str, float]]:
    rows = [parse_label(row).key for row in table.rows]
    for column, cells in zip(table.columns, table.cells, strict=True):
        key = parse_label(column).key
        yield from (
            (f"{key} {row}", cell) for row, cell in zip(rows, cells, strict=True) if not isinstance(cell, str)
        )
