"""Select the intervals of a rerun that get a chart, and assign quoted bounds to them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from arviz_audit.core.model import Finding, Location
from arviz_audit.core.rerun_results import ObservedInterval, Run
from arviz_audit.reports.html_report.chart import Chart, Range, build_chart
from arviz_audit.rerun import ranking

MAX_CHARTS = 8  # for each run
MAX_ROWS = 100
MAX_QUOTED_BOUNDS = 4  # on one chart


class Panel(Struct):
    observed: ObservedInterval
    quoted: list[Range]
    chart: Chart | None


def build_panels(run: Run, findings: Sequence[Finding]) -> tuple[list[Panel], list[ObservedInterval]]:
    """Return panels for the top-ranked intervals, quoted ones first, and the remaining ones as table rows."""
    intervals = ranking.rank_intervals(run)
    quoted_bounds: dict[int, set[Range]] = defaultdict(set)
    for finding in findings:
        if (
            finding.quoted
            and (index := _find_quoted_interval(finding, finding.quoted, intervals)) is not None
        ):
            scalings = (
                finding.quoted,
                (finding.quoted[0] / 100, finding.quoted[1] / 100),
            )  # may be in percent
            quoted_bounds[index].add(min(scalings, key=partial(_measure_distance, intervals[index])))
    order = sorted(range(len(intervals)), key=lambda index: index not in quoted_bounds)
    panels = []
    for index in order[:MAX_CHARTS]:
        quoted = sorted(quoted_bounds.get(index, ()))[:MAX_QUOTED_BOUNDS]
        panels.append(Panel(intervals[index], quoted, build_chart(intervals[index], quoted)))
    return panels, [intervals[index] for index in order[MAX_CHARTS:MAX_ROWS]]


def _find_quoted_interval(finding: Finding, quoted: Range, intervals: list[ObservedInterval]) -> int | None:
    """Return the index of the related interval that `finding` names, or else the nearest to `quoted`."""
    candidates = [
        index
        for index, interval in enumerate(intervals)
        if any(_is_at_location(interval, related.place) for related in finding.related)
    ]
    mentioned = [index for index in candidates if f"`{intervals[index].variable}`" in finding.message]
    return min(
        mentioned or candidates, key=lambda index: _measure_distance(intervals[index], quoted), default=None
    )


def _measure_distance(observed: ObservedInterval, quoted: Range) -> float:
    return min(
        abs(bounds.lower - quoted[0]) + abs(bounds.upper - quoted[1])
        for bounds in (observed.old, observed.new)
    )


def _is_at_location(observed: ObservedInterval, location: Location) -> bool:
    starts = ((observed.cell, observed.line), (observed.inner_cell, observed.inner_line))
    return any(
        cell == location.cell and line and location.line <= line <= location.end_line for cell, line in starts
    )
