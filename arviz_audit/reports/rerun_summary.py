"""The terminal summary of one run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from arviz_audit.core.rerun_results import ChangedOutput, ObservedInterval, Run, UnreplayedStatement
from arviz_audit.reports.messages import RUN_STATUS_LABELS, format_position
from arviz_audit.rerun.ranking import (
    MAX_RANKED_ELEMENTS,
    describe_interval,
    format_bounds,
    has_zero_flip,
    measure_shift,
    rank_intervals,
)

MAX_INTERVALS = 10
MAX_OUTPUTS = 5
MAX_OUTPUT_LINES = 4
MAX_LINE_LENGTH = 120


def render_run(run: Run) -> Iterator[str]:
    arviz = f"ArviZ {run.arviz}" if run.arviz else "no ArviZ"
    if run.is_saved_posterior:
        status = "a saved posterior" if run.status == "ok" else "could not be read"
        yield f"{run.path}: {status} ({run.python})"
    else:
        yield f"{run.path}: {RUN_STATUS_LABELS[run.status]} on {arviz} ({run.python})"
    yield from (
        f"  The draws of {sampler_call.file} stood in for the sampler at {format_position(sampler_call)}."
        for sampler_call in run.stood_in
    )
    yield from _render_changed_outputs(run.changed_outputs)
    yield from _render_intervals(run)
    yield from _render_not_replayed(run.not_replayed)


def _render_overflow(items: Sequence[object], limit: int) -> Iterator[str]:
    if len(items) > limit:
        yield f"    and {len(items) - limit:,} more; --format json lists them all"


def _render_changed_outputs(outputs: Sequence[ChangedOutput]) -> Iterator[str]:
    # Omit a table in which only the bounds change, since the list of intervals already shows them.
    relevant = [output for output in outputs if output.decisive or output.file or "\n" not in output.old]
    if relevant:
        yield "  Results that change with the defaults:"
    for output in sorted(relevant, key=lambda output: not output.decisive)[:MAX_OUTPUTS]:
        yield f"    {format_position(output)}" + (f", written to {output.file}" if output.file else "")
        for side, text, other_text in (("old", output.old, output.new), ("new", output.new, output.old)):
            other_lines = set(other_text.split("\n"))
            lines = [line for line in text.split("\n") if line not in other_lines] or text.split("\n")
            if len(lines) > MAX_OUTPUT_LINES:
                lines[MAX_OUTPUT_LINES - 1 :] = ["..."]
            for label, line in zip_longest([f"{side}:"], lines if text else ["(nothing)"], fillvalue=""):
                yield f"      {label:4} {line[:MAX_LINE_LENGTH]}{'...' * (len(line) > MAX_LINE_LENGTH)}"
    yield from _render_overflow(relevant, MAX_OUTPUTS)


def _render_intervals(run: Run) -> Iterator[str]:
    intervals = rank_intervals(run)
    if not intervals:
        yield (
            "  No interval was computed."
            if run.status == "ok" and not run.not_replayed
            else "  No interval was observed."
        )
        return
    changed_count = sum(observed.old.spec != observed.new.spec for observed in intervals)
    flipped_count = sum(map(has_zero_flip, intervals))
    totals = f"  Intervals: {len(intervals):,} observed, {changed_count:,} changed by the defaults"
    yield totals + (f", {flipped_count:,} covering zero on one side only:" if flipped_count else ":")
    selected = _select_intervals(intervals)
    for observed in selected:
        prefix = "" if run.is_saved_posterior else f"{format_position(observed)}, {observed.function}: "
        yield f"    {prefix}{observed.variable[:MAX_LINE_LENGTH]}"
        yield from _render_bounds(observed)
    yield from _render_overflow(intervals, len(selected))


def _select_intervals(intervals: list[ObservedInterval]) -> list[ObservedInterval]:
    """Return the first `intervals`, limiting the elements per variable that are plotted or unchanged."""
    element_counts: Counter[tuple[int, str]] = Counter()
    selected = []
    for observed in intervals[:MAX_INTERVALS]:
        element_counts[variable := (observed.call, observed.variable.partition("[")[0])] += 1
        is_minor = not measure_shift(observed) or (observed.is_drawn and not has_zero_flip(observed))
        if not is_minor or element_counts[variable] <= (
            MAX_RANKED_ELEMENTS if measure_shift(observed) else 1
        ):
            selected.append(observed)
    return selected


def _render_bounds(observed: ObservedInterval) -> Iterator[str]:
    if observed.old.spec == observed.new.spec:
        yield f"      both: {observed.old.spec}  {format_bounds(observed, observed.old)}"
    else:
        zero_note = "; only one covers zero" if has_zero_flip(observed) else ""
        yield (
            f"      old: {observed.old.spec}  {format_bounds(observed, observed.old)}"
            f"    new: {observed.new.spec}  {format_bounds(observed, observed.new)}"
            f"    (moves {measure_shift(observed):.0%} of its width{zero_note})"
        )
    if returned := observed.returned:
        yield f"      but ArviZ returned the {returned.spec}, {format_bounds(observed, returned)}"
    yield f"      report: {describe_interval(observed, observed.ran)}"


def _render_not_replayed(statements: Sequence[UnreplayedStatement]) -> Iterator[str]:
    if statements:
        yield "  Not replayed, so their results may change too:"
    for statement in statements[:MAX_OUTPUTS]:
        yield f"    {format_position(statement)}: {statement.reason}"
    yield from _render_overflow(statements, MAX_OUTPUTS)
