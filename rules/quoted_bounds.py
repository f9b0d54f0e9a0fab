from collections import defaultdict
from collections.abc import Iterator

from arviz_audit.analysis.model.interval import BoundsRow, Interval
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import QuotedBounds, to_variable_key
from arviz_audit.claims.tolerance import is_same_quantity, matches_row
from arviz_audit.core.model import Evidence, Family, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

from ._interval_messages import format_call

MAX_ROWS = 100  # per variable; with more rows, one matches any quoted bounds by coincidence


@define_rule("AZ301", "wrong-quoted-bounds", Family.NUMBER, needs=RuleInput.OUTPUTS)
def check_wrong_quoted_bounds(context: LintContext) -> Iterator[Diagnostic]:
    """Text quotes bounds for a variable that its output does not hold.

    The sentence or typed table must name the variable, and no output of the file may hold those bounds for
    it. Rounding, decimal commas, percentages, odds and Monte Carlo error are allowed for.

    ```markdown
    The 89% ETI of `rate` runs from 0.003 to 0.219.   <- the table says 0.020 to 0.222
    ```
    """
    claims = [
        claim
        for claim in context.claims
        if claim.quoted_bounds and claim.intervals and not claim.features.has_exclusion
    ]
    rows: dict[str, dict[BoundsRow, set[Interval]]] = defaultdict(lambda: defaultdict(set))
    for interval in context.resolution.intervals if claims else ():
        for row in interval.rows:
            rows[to_variable_key(row.variable)][row].add(interval)
    quotes = {quote.span: (claim, quote) for claim in claims for quote in claim.quoted_bounds}
    for claim, quote in quotes.values():
        tables = [rows[name] for name in sorted(quote.variable_keys) if name in rows]
        if sum(map(len, tables)) > MAX_ROWS:
            continue
        variable_rows = [pair for table in tables for pair in table.items()]
        linked_rows = [
            (interval, row)
            for interval in claim.intervals
            for row, row_intervals in variable_rows
            if interval in row_intervals
        ]
        # The quoted numbers may come from a figure, or from code that is not analyzed.
        is_decidable = linked_rows and all(interval.rows for interval in claim.intervals)
        if is_decidable and not any(matches_row(quote, row) for row, _ in variable_rows):
            interval, row = linked_rows[0]
            if is_same_quantity(quote, row) and (not claim.is_wrong or _matches_alternate_bounds(quote, row)):
                yield _report_wrong_bounds(context, claim, quote, interval, row)


def _matches_alternate_bounds(quote: QuotedBounds, row: BoundsRow) -> bool:
    return row.alternate is not None and matches_row(quote, BoundsRow("", *row.alternate[1:], row.mean))


def _report_wrong_bounds(
    context: LintContext, claim: Claim, quote: QuotedBounds, interval: Interval, row: BoundsRow
) -> Diagnostic:
    actual_bounds = f"{row.lower:.4g} to {row.upper:.4g}"
    reading = min(quote.candidates, key=lambda candidate: abs(candidate.upper - row.upper))
    message = (
        f"The text gives `{row.variable}` as {reading.lower:g} to {reading.upper:g}, "
        f"but {format_call(context, interval, quote.span)} has {actual_bounds}."
    )
    if row.alternate and _matches_alternate_bounds(quote, row):
        version_label = "old" if row.alternate[0] == interval.old else "new"
        message += f" These are the {version_label} {row.alternate[0]}'s numbers."
    evidence = interval.observed_by if interval.observed_spec else Evidence.SAVED_OUTPUT
    return Diagnostic(
        quote.span,
        Severity.ERROR,
        message,
        advice=f"Quote {actual_bounds}, or run the cell that the text is based on.",
        evidence=f"bounds {evidence.value}",
        related=((interval.span, f"`{row.variable}` is {actual_bounds} here"),),
        claimed=claim.spec,
        actual=interval.current_specs[-1],
        quoted=(reading.lower, reading.upper),
    )
