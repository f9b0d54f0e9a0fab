"""Select the observations that stay valid if the interpreter's ArviZ differs from the pinned version."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from arviz_audit.analysis.model.interval import Interval, matches_spec
from arviz_audit.core.model import MajorVersion
from arviz_audit.core.rerun_results import ObservedInterval, Run, UnreplayedStatement, VersionUnderTest
from arviz_audit.documents.document import Document

SIDE_BY_VERSION: dict[MajorVersion, VersionUnderTest] = {MajorVersion.V0: "old", MajorVersion.V1: "new"}
MISREAD_CALL_REASON = "the pinned ArviZ reads the arguments of this call differently from the one that ran"


def drop_misread_calls(
    run: Run, document: Document, intervals: Iterable[Interval], pinned_version: MajorVersion
) -> Run:
    """Move to `not_replayed` each call whose observed spec for `pinned_version` contradicts the analysis.

    For example, ArviZ 0.x ignores `prob=0.95` in `hdi`, so a run on 0.x reports the level as a default.
    """
    intervals_by_line: dict[tuple[int | None, int], list[Interval]] = defaultdict(list)
    for interval in intervals:
        span = interval.span
        intervals_by_line[span.cell, document.get_line_number(span.cell, span.start)].append(interval)

    def is_misread(observed: ObservedInterval) -> bool:
        lines = {(observed.cell, observed.line), (observed.inner_cell, observed.inner_line or 0)}
        agreements = [
            matches_spec(
                observed.get_bounds(SIDE_BY_VERSION[pinned_version]).spec,
                interval.get_spec(pinned_version),
                interval.inner_levels,
            )
            for line in lines
            for interval in intervals_by_line[line]
            if interval.function.rpartition(".")[2] == observed.function
        ]
        return bool(agreements) and not any(agreements)

    misread_calls = {
        observed.call: UnreplayedStatement(observed.cell, observed.line, MISREAD_CALL_REASON)
        for observed in filter(is_misread, run.intervals)
    }
    return replace(
        run,
        intervals=tuple(observed for observed in run.intervals if observed.call not in misread_calls),
        changed_outputs=tuple(
            output for output in run.changed_outputs if misread_calls.keys().isdisjoint(output.calls)
        ),
        not_replayed=(*misread_calls.values(), *run.not_replayed),
    )


def convert_to_pinned_version(run: Run, pinned_version: MajorVersion) -> Run:
    """Return `run` with the bounds of `pinned_version` as the actual ones, for the rules to check."""
    intervals = (
        replace(observed, ran=SIDE_BY_VERSION[pinned_version], mislabelled=False, returned=None)
        for observed in run.intervals
    )
    return replace(run, intervals=tuple(intervals))
