"""Report the label of a function that receives bounds at the call site that passes them."""

from collections.abc import Iterator

from msgspec.structs import replace

from arviz_audit.analysis.model.interval import Interval, LinkScope
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.model.string_labels import Label
from arviz_audit.claims.claim import Claim, Link
from arviz_audit.claims.claim_extraction import extract_claims
from arviz_audit.claims.exclusions import FileContext
from arviz_audit.claims.tail_percentages import infer_level_from_tail
from arviz_audit.claims.text_extraction import TextSegment, TextSource, build_label_segment
from arviz_audit.documents.document import Document
from arviz_audit.lexicon.vocabulary import KeywordPrefilter


def move_to_call_site(document: Document, claim: Claim, label: Label) -> Claim:
    """Return a copy of `claim` located at the call site, with no text spans for a fix to edit."""
    site = label.call_site
    assert site
    span = claim.span
    if label.origin:
        location = f"{label.origin.name}, line {label.node.lineno}"
    else:
        location = f"cell {span.cell}" if span.cell else f"line {document.get_line_number(None, span.start)}"
    segment = TextSegment(TextSource.STRING, site, document.get_text(site), document.find_block(site))
    return Claim(
        site,
        claim.spec,
        segment,
        site,
        site,
        claim.features,
        frozenset(),
        intervals=claim.intervals,
        link=Link.FLOW,
        callee_location=location,
    )


def iter_imported_claims(
    document: Document, model: SemanticModel, reachable: set[Interval]
) -> Iterator[Claim]:
    """Yield the claims of imported functions. Bounds that they compute are checked in their own file."""
    for label in model.imported_labels:
        intervals = sorted(
            (label.direct_intervals if label.is_line_legend else label.intervals) & reachable,
            key=lambda interval: interval.span.position,
        )
        is_internal = any(
            interval.span == label.call_site and not interval.is_deferred for interval in intervals
        )
        if (
            label.is_tested
            or is_internal
            or all(interval.link_scope is LinkScope.NONE for interval in intervals)
        ):
            continue
        segment = build_label_segment(label)
        keywords = KeywordPrefilter(f"{segment.text} label")
        for claim in extract_claims(segment, keywords, FileContext(keywords.folded_text, "")):
            linked_claim = replace(claim, intervals=tuple(intervals))
            if not infer_level_from_tail(linked_claim, lambda _: False):
                yield move_to_call_site(document, linked_claim, label)
