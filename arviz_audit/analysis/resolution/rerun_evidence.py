"""Apply the intervals that a rerun observed, which take precedence over all other evidence."""

import math
from collections import defaultdict

from packaging.version import Version

from arviz_audit.analysis.model.interval import BoundsRow, Interval
from arviz_audit.analysis.model.semantic_model import SemanticModel, StatementRecord
from arviz_audit.analysis.resolution.resolver import Resolution
from arviz_audit.core.model import Evidence, MajorVersion, Span
from arviz_audit.core.rerun_results import ObservedInterval, Run
from arviz_audit.documents.document import Document
from arviz_audit.project.dependencies.constraints import Pins

CellLine = tuple[int | None, int]


def has_pin_mismatch(run: Run, pins: Pins) -> bool:
    """Return whether `run` used another major version of ArviZ than `pins` allow, or an older 1.x release."""
    if not run.arviz or run.is_saved_posterior or pins.major_version is None:
        return False
    version = Version(run.arviz)
    if version.major == 0:
        return pins.major_version is MajorVersion.V1
    return pins.major_version is MajorVersion.V0 or pins.is_within(
        "arviz", f"{version.major}.{version.minor + 1}"
    )


def apply_rerun(document: Document, model: SemanticModel, resolution: Resolution, run: Run) -> None:
    by_line: dict[CellLine, list[Interval]] = defaultdict(list)
    for interval in resolution.intervals:
        span = interval.span
        first_line, last_line = (
            document.get_line_number(span.cell, offset) for offset in (span.start, span.end - 1)
        )
        for line_number in range(first_line, last_line + 1):
            by_line[span.cell, line_number].append(interval)

    observations_by_interval: dict[Interval, list[ObservedInterval]] = defaultdict(list)
    for observed in () if run.is_saved_posterior else run.intervals:
        line = (
            (observed.inner_cell, observed.inner_line)
            if observed.inner_line
            else (observed.cell, observed.line)
        )
        if line[0] not in document.texts:
            continue
        candidates = [
            interval
            for interval in by_line[line]
            if interval.function.rpartition(".")[2] == observed.function
        ]
        matching = [interval for interval in candidates if interval.new == observed.new.spec] or candidates
        opaque = [interval for interval in by_line[line] if interval.is_opaque]
        if not (matching or opaque):
            opaque = by_line[line] = [
                *by_line[line],
                _add_observed_interval(document, model, resolution, line, observed.function),
            ]
        observations_by_interval[(matching or opaque)[-1]].append(observed)
    for interval, observations in observations_by_interval.items():
        _apply_observations(interval, observations)


def _add_observed_interval(
    document: Document, model: SemanticModel, resolution: Resolution, line: CellLine, function_name: str
) -> Interval:
    """Add and return an interval on `line` that the rerun observed but the interpreter missed."""
    line_span = document.get_line_span(*line)
    span = Span(line_span.cell, line_span.end - len(document.get_text(line_span).lstrip()), line_span.end)
    interval = Interval(span, function_name)
    resolution.intervals.append(interval)
    resolution.by_block.setdefault(document.find_block(span), set()).add(interval)
    model.statement_records[interval] = StatementRecord(span, frozenset({interval}))
    return interval


def _apply_observations(interval: Interval, observations: list[ObservedInterval]) -> None:
    widest = max(observations, key=lambda observed: observed.actual.level)
    kinds = {observed.actual.kind for observed in observations}
    if len(kinds) > 1:
        return  # one line of a wrapper gave both kinds, so a claim may refer to either
    interval.old, interval.new = widest.old.spec, widest.new.spec
    interval.observed_spec, interval.observed_by = widest.actual.spec, Evidence.OBSERVED
    interval.inner_levels += tuple(
        {observed.actual.level for observed in observations} - {widest.actual.level}
    )
    interval.current_major_versions = frozenset({MajorVersion.V0 if widest.ran == "old" else MajorVersion.V1})
    interval.mislabel_evidence = "the rerun compared the table with the draws" if widest.mislabelled else ""
    if interval.old.kind != interval.new.kind and not interval.fails_on_upgrade:
        interval.kind_evidence = Evidence.DEFAULT
    if interval.old.level != interval.new.level:
        interval.level_evidence = Evidence.DEFAULT
    interval.rows = tuple(map(_build_bounds_row, observations))


def _build_bounds_row(observed: ObservedInterval) -> BoundsRow:
    other = observed.new if observed.ran == "old" else observed.old
    actual = observed.actual
    alternate = (other.spec, other.lower, other.upper) if other.spec != actual.spec else None
    mean = observed.mean if math.isfinite(observed.mean) else None
    return BoundsRow(observed.variable, actual.lower, actual.upper, mean, alternate=alternate)
