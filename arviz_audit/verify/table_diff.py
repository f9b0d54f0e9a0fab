"""Compare two tables, matching rows and columns by their normalized labels."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from arviz_audit.libraries.column_mapping import STATISTICS, VERSION_SPECIFIC_COLUMNS
from arviz_audit.rerun.event_log import CellValue, Table
from arviz_audit.verify import column_mapping
from arviz_audit.verify.column_mapping import ParsedLabel, are_close, parse_label
from arviz_audit.verify.text_diff import Change, TextComparator
from arviz_audit.verify.tolerances import find_statistic_name, is_model_comparison, is_within_redefinition

MAX_CHANGES_PER_TABLE = 20
MAX_LISTED_LABELS = 6


class _Axis:
    """The row labels or the column labels of one table."""

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels
        self.parsed_labels = list(map(parse_label, labels))
        occurrences: Counter[str] = Counter()
        self.indices: dict[tuple[str, int], int] = {}  # by key and occurrence, since labels can repeat
        for index, label in enumerate(self.parsed_labels):
            self.indices[label.key, occurrences[label.key]] = index
            occurrences[label.key] += 1
        self.keys = set(occurrences)

    def find_unmatched_labels(self, other: _Axis) -> list[str]:
        return [self.labels[index] for key, index in self.indices.items() if key not in other.indices]


class _Cell(NamedTuple):
    row: ParsedLabel
    column: ParsedLabel
    value: CellValue

    def __str__(self) -> str:
        value_text = f"{self.value:.7g}" if isinstance(self.value, float) else self.value
        spec = self.row.spec or self.column.spec
        return " ".join(
            filter(None, (self.row.key, self.column.key, str(value_text), f"({spec})" if spec else ""))
        )


def describe_table(table: Table) -> str:
    labels = [column for column in table.columns if column] or table.rows
    return f"a table of {len(table.rows):,} rows with {_format_labels(labels)}"


def _format_labels(labels: list[str]) -> str:
    return ", ".join(labels[:MAX_LISTED_LABELS]) + (", ..." if len(labels) > MAX_LISTED_LABELS else "")


def compare_tables(
    old: Table, new: Table, comparator: TextComparator, is_file: bool = False
) -> Iterator[Change]:
    """Yield up to `MAX_CHANGES_PER_TABLE` significant changes, and one harmless change per reason."""
    reason_counts: Counter[str] = Counter()
    for change in _TableComparison(old, new, comparator, is_file).iter_changes() if old != new else ():
        reason_counts[change.reason] += 1
        if reason_counts[change.reason] <= (1 if change.reason else MAX_CHANGES_PER_TABLE):
            yield change
    if reason_counts[""] > MAX_CHANGES_PER_TABLE:
        yield Change(*[f"and {reason_counts[''] - MAX_CHANGES_PER_TABLE:,} more values of this table"] * 2)


class _TableComparison:
    def __init__(self, old: Table, new: Table, comparator: TextComparator, is_file: bool) -> None:
        self._old, self._new, self._comparator, self._is_file = old, new, comparator, is_file
        self._rows = _Axis(old.rows), _Axis(new.rows)
        self._columns = _Axis(old.columns), _Axis(new.columns)
        self._is_model_comparison = is_model_comparison(old)
        self._is_full_compare_table = not is_file and {"rank", "p_worse", "elpd"} <= self._columns[1].keys

    def iter_changes(self) -> Iterator[Change]:
        yield from self._compare_axis("rows", *self._rows)
        yield from self._compare_axis("columns", *self._columns)
        row_pairs = [
            (index, self._rows[1].indices[key])
            for key, index in self._rows[0].indices.items()
            if key in self._rows[1].indices
        ]
        for key, old_column in self._columns[0].indices.items():
            if (new_column := self._columns[1].indices.get(key)) is not None:
                for old_row, new_row in row_pairs:
                    old = _Cell(
                        self._rows[0].parsed_labels[old_row],
                        self._columns[0].parsed_labels[old_column],
                        self._old.cells[old_column][old_row],
                    )
                    new = _Cell(
                        self._rows[1].parsed_labels[new_row],
                        self._columns[1].parsed_labels[new_column],
                        self._new.cells[new_column][new_row],
                    )
                    if old != new and (reason := self._classify_difference(old, new)) is not None:
                        yield Change(str(old), str(new), reason)

    def _compare_axis(self, name: str, old: _Axis, new: _Axis) -> Iterator[Change]:
        unmatched = old.find_unmatched_labels(new), new.find_unmatched_labels(old)
        if any(unmatched):
            is_harmless = (
                self._is_model_comparison
                and not self._is_file
                and {*unmatched[0], *unmatched[1]} <= VERSION_SPECIFIC_COLUMNS
            )
            before, after = (
                f"{name} {_format_labels(labels)}" if labels else f"no such {name}" for labels in unmatched
            )
            yield Change(before, after, column_mapping.EXTRA_COLUMN_REASON if is_harmless else "")
        elif old.labels != new.labels:
            is_ranking = name == "rows" and self._old.is_ordered and not old.keys & STATISTICS
            reason = column_mapping.RENAMED_IN_FILE_REASON if self._is_file else column_mapping.RENAMED_REASON
            is_reordered = is_ranking and list(old.indices) != list(new.indices)
            before, after = (f"{name} {_format_labels(axis.labels)}" for axis in (old, new))
            yield Change(before, after, "" if is_reordered else reason)

    def _classify_difference(self, old: _Cell, new: _Cell) -> str | None:
        """Return None for equal cells, "" for a significant difference, or else why it is harmless."""
        if not column_mapping.is_same_spec(old.row.spec or old.column.spec, new.row.spec or new.column.spec):
            return ""
        if isinstance(old.value, str) or isinstance(new.value, str):
            return self._comparator.classify_difference(str(old.value), str(new.value))
        if are_close(old.value, new.value):
            return None
        statistic = find_statistic_name(f"{old.column.key} {old.row.key}", self._is_model_comparison)
        may_flip_sign = statistic == "elpd_diff" and self._is_full_compare_table
        if may_flip_sign and is_within_redefinition(statistic, old.value, -new.value):
            return column_mapping.SIGN_CONVENTION_REASON
        if reason := self._comparator.statistic_index.explain_difference(old.value, new.value):
            return reason
        return (
            column_mapping.REDEFINED_REASON if is_within_redefinition(statistic, old.value, new.value) else ""
        )
