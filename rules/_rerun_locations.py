"""Locate the lines of a rerun in the document, and pair its results with the saved outputs."""

from collections.abc import Iterator

from arviz_audit.analysis.model.interval import BoundsRow
from arviz_audit.core.model import IntervalSpec, Span
from arviz_audit.core.rerun_results import ObservedInterval
from arviz_audit.documents.chunk_options import INLINE
from arviz_audit.documents.document import Document
from arviz_audit.engine.context import LintContext, cache_per_context

MAX_QUOTE_LENGTH = 80


def get_code_span(document: Document, cell: int | None, line: int | None) -> Span | None:
    """Return the span of the code on `line`, without indent or surrounding prose; None means the file."""
    if line is None or cell not in document.texts:
        return None
    line_span = document.get_line_span(cell, line)
    inline_spans = [
        block.get_span()
        for block in document.code_blocks
        if INLINE in block.tags and line_span.contains_span(block.get_span())
    ]
    if inline_spans:
        return Span(cell, inline_spans[0].start, inline_spans[-1].end)
    return Span(cell, line_span.end - len(document.get_text(line_span).lstrip()), line_span.end)


def quote_output(text: str) -> str:
    """Return `text` as one truncated line of inline code, for use inside a message."""
    text = " ".join(text.replace("`", "").split())
    return f"`{text[:MAX_QUOTE_LENGTH]}{'...' * (len(text) > MAX_QUOTE_LENGTH)}`" if text else "nothing"


@cache_per_context
def match_saved_rows(context: LintContext) -> list[tuple[IntervalSpec, BoundsRow, ObservedInterval]]:
    """Pair each row of a saved summary with the rerun's interval for the same variable and cell."""
    observed_by_key: dict[tuple[int | None, str], list[ObservedInterval]] = {}
    for observed in context.run.intervals if context.run else ():
        if observed.function == "summary":
            observed_by_key.setdefault((observed.cell, observed.variable), []).append(observed)
    return [
        (spec, row, candidates[0])
        for cell, spec, row in (_iter_saved_rows(context) if observed_by_key else ())
        if len(candidates := observed_by_key.get((cell, row.variable), [])) == 1
        and spec in (candidates[0].old.spec, candidates[0].new.spec)
    ]


def _iter_saved_rows(context: LintContext) -> Iterator[tuple[int | None, IntervalSpec, BoundsRow]]:
    for block, outputs in context.versions.outputs.items():
        for output in outputs:
            for spec in dict.fromkeys(header.spec for header in context.versions.get_native_headers(output)):
                yield from ((block.cell, spec, row) for row in output.iter_rows(spec))
