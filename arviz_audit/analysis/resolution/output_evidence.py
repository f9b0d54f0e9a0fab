"""Match a cell's saved outputs to the intervals that the cell computes or displays."""

import ast

from msgspec import Struct

from arviz_audit.analysis.model.interval import BoundsRow, Interval, matches_spec
from arviz_audit.analysis.versions.cell_outputs import BoundHeader, SavedOutput
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.core.model import IntervalSpec, MajorVersion
from arviz_audit.documents.document import Block, Document

OutputHeader = tuple[SavedOutput, BoundHeader]


class StaleOutput(Struct):
    """A saved output whose spec differs from the one that its cell's code gives."""

    interval: Interval
    saved_spec: IntervalSpec
    code_spec: IntervalSpec


class OutputMatcher:
    def __init__(
        self, document: Document, versions: VersionInfo, block: Block, intervals: set[Interval]
    ) -> None:
        self._document = document
        self._versions = versions
        self._block = block
        self._outputs = versions.outputs[block]
        self._intervals = sorted(intervals, key=lambda interval: interval.span.position)
        self._arviz_intervals = [interval for interval in self._intervals if interval.call]
        self._stale_outputs: list[StaleOutput] = []

    def match_outputs(self) -> list[StaleOutput]:
        """Record on each interval what the outputs show of it, and return the stale outputs."""
        if self._arviz_intervals:
            self._apply_saved_version()
        summaries = [
            interval
            for interval in self._intervals
            if interval.table_entry and interval.table_entry.has_headers
        ]
        is_only_interval = len(summaries) == 1 and not any(interval.is_opaque for interval in self._intervals)
        for interval in summaries:
            self._match_summary(interval, is_only_interval)
        if len(self._arviz_intervals) == 1 and self._arviz_intervals[0].function in (
            "plot_forest",
            "hdi",
            "eti",
        ):
            self._match_stated_level(self._arviz_intervals[0])
        third_party_tables = [
            interval for interval in self._intervals if interval.table_entry and interval.table_entry.columns
        ]
        for interval in third_party_tables:
            self._match_third_party_table(interval, is_only_interval=len(self._intervals) == 1)
        return self._stale_outputs

    def _apply_saved_version(self) -> None:
        major_version = self._versions.detect_output_version(self._block)
        first, *others = self._arviz_intervals
        if major_version is None and first.is_figure and not others and self._is_last_expression(first):
            major_version = MajorVersion.V0 if any(output.has_axes_repr for output in self._outputs) else None
        for interval in self._arviz_intervals:
            if (
                major_version is not None
                and major_version in interval.major_versions
                and not interval.observed_spec
            ):
                interval.current_major_versions = frozenset({major_version})

    def _match_summary(self, interval: Interval, is_only_interval: bool) -> None:
        headers = [
            (output, header)
            for output in self._outputs
            for header in self._versions.get_native_headers(output)
        ]
        matching = [(output, header) for output, header in headers if _matches_header(interval, header)]
        if not (matching or (is_only_interval and len({header.spec for _, header in headers}) == 1)):
            return
        output, header = (matching or headers)[0]
        level = interval.get_spec(header.major_version).level
        is_exact = level is not None and header.matches_level(level)
        self._record_observed_spec(
            interval,
            IntervalSpec(header.spec.kind, level) if is_exact else header.spec,
            header.major_version,
            bool(matching),
        )
        interval.rows += _collect_rows(matching or headers)
        if matching and self._has_old_stats_layout(interval, output):
            interval.mislabel_evidence = "the saved table has the layout of an arviz-stats before 1.3"

    def _match_stated_level(self, interval: Interval) -> None:
        """Read the level of `interval` from a forest plot's default title or from a result's attributes."""
        for output in self._outputs:
            level = None if interval.is_figure else output.hdi_level
            if spec := output.figure_spec or (level and IntervalSpec(interval.old.kind, level)):
                is_match = any(
                    matches_spec(spec, interval.get_spec(major_version))
                    for major_version in interval.major_versions
                )
                if is_match or "title" not in self._block.text:  # else it may be a custom title
                    self._record_observed_spec(
                        interval, spec, output.major_version or MajorVersion.V0, is_match
                    )

    def _match_third_party_table(self, interval: Interval, is_only_interval: bool) -> None:
        """Match `interval` to a third-party table, whose headers give at most the level."""
        assert interval.table_entry and interval.table_entry.columns
        columns = interval.table_entry.columns
        for output in self._outputs:
            if table := output.parse_custom_table(columns):
                level, rows = table
                saved_spec = IntervalSpec(interval.new.kind, level)
                matching = [
                    major_version
                    for major_version in interval.major_versions
                    if matches_spec(saved_spec, interval.get_spec(major_version))
                ]
                if matching or not columns.is_reliable:
                    interval.rows += rows
                if level and columns.is_reliable and is_only_interval:
                    self._record_observed_spec(
                        interval, saved_spec, max(matching or interval.major_versions), bool(matching)
                    )

    def _record_observed_spec(
        self, interval: Interval, spec: IntervalSpec, major_version: MajorVersion, is_match: bool
    ) -> None:
        is_in_cell = not interval.origin_label and self._document.find_block(interval.span) is self._block
        if is_match or is_in_cell:
            interval.observed_spec, interval.current_major_versions = spec, frozenset({major_version})
        if is_in_cell and not is_match:
            code_spec = interval.get_spec(
                major_version if major_version in interval.major_versions else min(interval.major_versions)
            )
            self._stale_outputs.append(StaleOutput(interval, spec, code_spec))

    def _is_last_expression(self, interval: Interval) -> bool:
        call = interval.call
        if call is None or call.use.code.block is not self._block:
            return False
        last_statement = call.use.code.body[-1]
        return isinstance(last_statement, ast.Expr) and last_statement.value is call.node

    def _has_old_stats_layout(self, interval: Interval, output: SavedOutput) -> bool:
        call = interval.call
        has_default_format = call and not (
            call.arguments.may_have_more or {"round_to", "fmt"} & call.arguments.keywords.keys()
        )
        return bool(
            has_default_format
            and is_v1_hdi_summary(interval)
            and self._is_last_expression(interval)
            and output.has_pandas_frame
        )


def _collect_rows(headers: list[OutputHeader]) -> tuple[BoundsRow, ...]:
    tables = dict.fromkeys((output, header.spec) for output, header in headers)
    return tuple(row for output, spec in tables for row in output.iter_rows(spec))


def _matches_header(interval: Interval, header: BoundHeader) -> bool:
    """Return whether the code of `interval` gives the kind and level that `header` states."""
    if interval.call and interval.call.name.is_preview and "level" in interval.default_parts:
        return interval.new.kind in (None, header.spec.kind)  # early previews had another default
    spec = interval.get_spec(
        header.major_version
        if header.major_version in interval.major_versions
        else min(interval.major_versions)
    )
    return spec.kind in (None, header.spec.kind) and (spec.level is None or header.matches_level(spec.level))


def is_v1_hdi_summary(interval: Interval) -> bool:
    is_summary = interval.call is not None and interval.function == "summary"
    return is_summary and interval.new.kind == "hdi" and MajorVersion.V1 in interval.current_major_versions
