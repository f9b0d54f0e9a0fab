"""`--keep numbers`: check that text is safe to reword automatically. Each check raises `EditError`."""

import ast
import re
from collections.abc import Sequence

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import to_variable_key
from arviz_audit.claims.text_extraction import TextSource
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Confidence, Evidence, Span
from arviz_audit.documents.document import BlockRole, Document, replace_ranges
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.fixes.rewording_grammar import INTERVAL_PLACEHOLDER, is_safe_to_reword

FIGURE_BOUNDARY = compile_lazily(r"\b(?:subplots|figure|show|savefig|close)\(|\bdef ")
INLINE_CODE = compile_lazily(r"`[^`\n]*(?:[=<>]|\d\.\d)[^`\n]*`")
NUMERIC_RESULT = compile_lazily(r"\d[.,]\d|\d ?(?:to|and|[-–~,]) ?[-−]?\d")
HEADING = compile_lazily(r"(?m)^ {0,3}#{1,6} ")


def is_in_figure(claim: Claim) -> bool:
    label = claim.segment.label
    return claim.segment.source is TextSource.CAPTION or bool(
        label and (label.is_in_figure or label.axes_intervals)
    )


def get_figure_key(document: Document, claim: Claim) -> tuple[int, int]:
    """Return a key that is equal for the labels and the caption of one figure."""
    index = document.find_block_index(claim.span)
    while document.blocks[index].role is not BlockRole.CODE:  # a caption precedes its code
        index += 1
    block = document.blocks[index]
    has_caption = index > 0 and document.blocks[index - 1].role is BlockRole.CAPTION
    preceding_code = "" if has_caption else block.text[: max(claim.span.start - block.start, 0)]
    return index, len(FIGURE_BOUNDARY.findall(preceding_code))


def require_safe_rewording(context: LintContext, claims: Sequence[Claim]) -> None:
    """Raise `EditError` unless the paragraph is safe to reword. `claims` are all of its claims."""
    first_claim = claims[0]
    segment, paragraph = first_claim.segment, first_claim.paragraph
    if any(claim.confidence is not Confidence.HIGH for claim in claims if claim.is_wrong):
        raise EditError("the text may be about another call")
    spans = sorted(
        {(claim.span.start - paragraph.start, claim.span.end - paragraph.start) for claim in claims}
    )
    text = replace_ranges(segment.get_text(paragraph), [(*span, INTERVAL_PLACEHOLDER) for span in spans])
    intervals = [interval for claim in claims for interval in claim.intervals]
    is_prose = segment.source is TextSource.MARKDOWN and not HEADING.match(text)
    has_inline_code = INLINE_CODE.search(context.document.get_text(paragraph))
    if has_inline_code or not is_safe_to_reword(text, _collect_variable_keys(intervals), is_prose=is_prose):
        raise EditError("the passage does more than name the interval, and the rest may not hold for another")
    if NUMERIC_RESULT.search(_get_surrounding_text(first_claim)):
        raise EditError(
            "the text beside it gives numbers, which may be the bounds of the interval that it names"
        )
    _require_no_dependents(context, first_claim, intervals)


def _collect_variable_keys(intervals: Sequence[Interval]) -> set[str]:
    names = {name for interval in intervals for name in interval.variables or ()}
    names |= {row.variable.partition("[")[0] for interval in intervals for row in interval.rows}
    return set(map(to_variable_key, names))


def _get_surrounding_text(claim: Claim) -> str:
    """Return the text of the claim's section within its segment, excluding its own paragraph."""
    segment, paragraph = claim.segment, claim.paragraph
    before = segment.get_text(Span(paragraph.cell, segment.span.start, paragraph.start))
    after = segment.text[paragraph.end - segment.span.start :]
    section_before = (
        "" if HEADING.match(segment.get_text(paragraph)) else re.split(r"(?m)^ {0,3}#{1,6} .*", before)[-1]
    )
    return f"{section_before} {HEADING.split(after)[0]}"


@cache_per_context
def _collect_compared_strings(context: LintContext) -> str:
    return "\n".join({label.code.get_text(label.node) for label in context.model.labels if label.is_tested})


@cache_per_context
def _collect_link_anchors(context: LintContext) -> str:
    texts = context.document.texts.values()
    return "\n".join({anchor for text in texts for anchor in re.findall(r"\]\(#([^)]*+)", text)})


def _require_no_dependents(context: LintContext, claim: Claim, intervals: Sequence[Interval]) -> None:
    document, label = context.document, claim.segment.label
    claim_text = document.get_text(claim.span)
    if label and claim_text in _collect_compared_strings(context):
        raise EditError("code looks for this text")
    if "-".join(re.findall(r"[^\W_]+", claim_text.lower())) in _collect_link_anchors(context):
        raise EditError("a link points at this heading")
    path = document.path.absolute()
    if not all(map(_has_literal_spec, intervals)) and get_write_index_for_file(
        path
    ).import_graph.has_importers(path):
        raise EditError("other files use this one, and may give it another interval")


def _has_literal_spec(interval: Interval) -> bool:
    """Return whether the kind and level of `interval` are literals, which no caller can change."""
    if interval.call is None:
        return bool(interval.tail_spans)
    node = interval.call.node
    keyword_values = [
        keyword.value for keyword in node.keywords if re.search("prob|kind|hdi", keyword.arg or "prob")
    ]
    is_literal = all(isinstance(value, ast.Constant) for value in [*node.args[1:], *keyword_values])
    return is_literal and not interval.origin_label and Evidence.RCPARAMS not in interval.evidence.values()
