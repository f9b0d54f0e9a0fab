"""Mark a partly ported file, so that it is not taken for 1.x code, whose silent changes go unreported."""

from arviz_audit.analysis.versions.detection import PARTIAL_MIGRATION_MARKER
from arviz_audit.core.model import Edit, MajorVersion, Span
from arviz_audit.documents.document import LINE_END
from arviz_audit.engine.context import LintContext

MARKER_ADVICE = " See `arviz-audit migrate`, then delete this line."


def build_marker_edits(context: LintContext, is_partial: bool) -> list[Edit]:
    """Return the edits that add the partial-migration marker if `is_partial`, and otherwise remove it."""
    document = context.document
    if context.versions.partial_migration_marker:
        line = _get_line_span(context, context.versions.partial_migration_marker)
        text = document.get_text(line).strip()
        is_generated = text.startswith(PARTIAL_MIGRATION_MARKER) and text.endswith("delete this line.")
        return [Edit(line, "")] if is_generated and not is_partial else []
    uses = (use for use in context.model.uses.values() if not use.code.block.is_display_only)
    if (
        not is_partial
        or MajorVersion.V0 in context.versions.indicators
        or not (first_use := next(uses, None))
    ):
        return []
    line_number = first_use.statement.lineno
    outermost = next(
        statement for statement in first_use.code.body if (statement.end_lineno or 0) >= line_number
    )
    line_span = _get_line_span(context, first_use.code.get_span(outermost))
    text, newline = document.get_text(line_span), LINE_END.search(document.texts[line_span.cell])
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    return [
        Edit(
            Span(line_span.cell, line_span.start, line_span.start),
            indent + PARTIAL_MIGRATION_MARKER + MARKER_ADVICE + (newline[0] if newline else "\n"),
        )
    ]


def _get_line_span(context: LintContext, span: Span) -> Span:
    """Return the span of the line on which `span` starts, including the line ending."""
    document = context.document
    line_number = document.get_line_number(span.cell, span.start)
    starts = [
        *document.get_line_starts(span.cell)[line_number - 1 : line_number + 1],
        len(document.texts[span.cell]),
    ]
    return Span(span.cell, starts[0], starts[1])
