from collections.abc import Iterator
from itertools import zip_longest

from arviz_audit.analysis.versions.cell_outputs import BOUND_HEADER
from arviz_audit.core.model import Family, Severity, Span
from arviz_audit.core.rerun_results import ChangedOutput, ObservedInterval, Run
from arviz_audit.core.verification_results import ComparisonRun, Difference
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

from ._rerun_locations import get_code_span, quote_output

MAX_RELATED_CALLS = 3


@define_rule("AZ304", "changed-conclusion", Family.NUMBER, needs=RuleInput.RUN)
def check_changed_conclusion(context: LintContext) -> Iterator[Diagnostic]:
    """A result of the code says one thing under the old default interval, and another under the new.

    `rerun` reports it when more than the decimals change in what a statement prints, displays, raises or
    writes to a file. With a lower bound of 0.003 under the old default and 0.020 under the new, the line
    `print("order" if lower > 0.01 else "keep")` prints `keep` on ArviZ 0.x and `order` on 1.x.

    The [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html) describes the
    change of default. State the kind and level that you mean, and the result no longer depends on it.
    """
    yield from _report_changed_outputs(context, is_decisive=True)


@define_rule("AZ305", "moved-result", Family.NUMBER, needs=RuleInput.RUN, superseded_by=Family.DEFAULT)
def check_moved_result(context: LintContext) -> Iterator[Diagnostic]:
    """A result of the code holds other numbers under the new default interval than under the old.

    `rerun` reports it when only bounds, or numbers worked out from them, change in what a statement prints,
    displays or writes to a file, as in `table.to_csv("effects.csv")`. Where the result is the interval call's
    own, `default-interval` reports that line instead.

    The [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html) describes the
    change of default.
    """
    yield from _report_changed_outputs(context, is_decisive=False)


@define_rule("AZ308", "changed-by-port", Family.NUMBER, needs=RuleInput.RUN)
def check_changed_by_port(context: LintContext) -> Iterator[Diagnostic]:
    """A file gives another result after its port than before it, on the same draws.

    `verify` reports it for each line whose printed, displayed, drawn, raised or written result differs, and
    where a model or a sampler's arguments have changed. For example, a port that leaves `az.summary(idata)`
    as it was moves its bounds from a 94% HDI to an 89% equal-tailed interval.

    The [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html) lists what
    ArviZ 1 changed.
    """
    by_line: dict[tuple[int | None, int | None], list[Difference]] = {}
    for difference in context.run.differences if isinstance(context.run, ComparisonRun) else ():
        by_line.setdefault((difference.cell, difference.line), []).append(difference)
    for location, (first, *others) in by_line.items():
        suffix = f" {len(others):,} more {'differ' if others[1:] else 'differs'} here." if others else ""
        yield Diagnostic(
            get_code_span(context.document, *location),
            Severity.ERROR,
            f"This gave {quote_output(first.old)} before the port, "
            f"and gives {quote_output(first.new)} now.{suffix}",
            advice="Restore the old result, or check the text and the programs that rely on it.",
            evidence="both versions ran on the same draws",
        )


def _report_changed_outputs(context: LintContext, *, is_decisive: bool) -> Iterator[Diagnostic]:
    run, seen = context.run, set()
    for output in run.changed_outputs if run else ():
        if run and output.decisive is is_decisive and (location := (output.cell, output.line)) not in seen:
            seen.add(location)
            yield _report_changed_output(context, run, output)


def _report_changed_output(context: LintContext, run: Run, output: ChangedOutput) -> Diagnostic:
    old, new = map(quote_output, _extract_differences(output.old, output.new))
    subject = f"What this writes to `{output.file}`" if output.file else "This result"
    calls = {observed.call: observed for observed in run.intervals if observed.call in output.calls}
    related = tuple(
        (span, f"{observed.old.spec.with_article} on ArviZ 0.x, {observed.new.spec.with_article} on 1.x")
        for observed in list(calls.values())[:MAX_RELATED_CALLS]
        if (observed.cell, observed.line) != (output.cell, output.line)
        and (span := _find_call_span(context, observed))
    )
    return Diagnostic(
        get_code_span(context.document, output.cell, output.line),
        Severity.ERROR if output.decisive else Severity.WARNING,
        f"{subject} depends on the default interval: {old} with the old one, {new} with the new.",
        advice="State the kind and level that you mean in the call that it depends on.",
        evidence="the rerun worked it out under both defaults, on the same draws",
        related=related,
    )


def _find_call_span(context: LintContext, observed: ObservedInterval) -> Span | None:
    """Return the span that other rules use for the call, so that reports group its findings."""
    line = get_code_span(context.document, observed.cell, observed.line)
    call_spans = (
        interval.span
        for interval in context.resolution.intervals
        if interval.function.rpartition(".")[2] == observed.function
    )
    spans_on_line = (
        span for span in call_spans if line and span.cell == line.cell and line.start <= span.start < line.end
    )
    return next(spans_on_line, line)


def _extract_differences(old: str, new: str) -> tuple[str, str]:
    """Return the lines unique to `old` and to `new`; for a table, row labels and differing cells."""
    old_lines, new_lines = _list_unique_lines(old, new), _list_unique_lines(new, old)
    if not (len(old_lines) == len(new_lines) > 1 and BOUND_HEADER.search(old_lines[0])):
        return " ".join(old_lines), " ".join(new_lines)
    rows = [
        (old_line.split(), new_line.split())
        for old_line, new_line in zip(old_lines[1:], new_lines[1:], strict=True)
    ]
    return "; ".join(_join_unique_cells(*pair) for pair in rows), "; ".join(
        _join_unique_cells(*pair[::-1]) for pair in rows
    )


def _list_unique_lines(text: str, other: str) -> list[str]:
    shared = set(other.split("\n"))
    return [line for line in text.split("\n") if line not in shared] or [text]


def _join_unique_cells(row: list[str], other_row: list[str]) -> str:
    return " ".join(
        row[:1]
        + [cell for cell, other_cell in zip_longest(row[1:], other_row[1:]) if cell and cell != other_cell]
    )
