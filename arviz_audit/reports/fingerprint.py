"""Hashes that identify a finding even if lines move, cells are inserted or outputs change.

Baselines store these digests: a change to their input needs a new baseline version.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Location, Span
from arviz_audit.documents.document import BlockRole, Document
from arviz_audit.reports.result import TrackedFinding

CONTEXT_LENGTH = 400  # characters on each side of a finding
NEARBY_LINE_COUNT = 50
# A single line break does not end a sentence, so that rewrapping a paragraph keeps its digests.
SENTENCE_END = compile_lazily(
    r"[.!?](?=\s|$)|[。！？]|\n(?=[ \t\r]*+(?:\n|[#|*>-]|\d++\. ))|^#[^\n]*+\n", re.MULTILINE
)
CODE_END = compile_lazily(r"[#\r\n]")
WORD = compile_lazily(r"<!--[^<>]*+>|(\w+)")


def compute_digest(document: Document, span: Span | None) -> str:
    """Hash the words of the sentence or code lines at `span`, ignoring whitespace and punctuation."""
    words = "" if span is None else " ".join(filter(None, WORD.findall(_extract_context(document, span))))
    return _hash_text(words)[:16]


def iter_nearby_digests(document: Document, location: Location) -> Iterator[str]:
    """Yield the digests of the lines near `location` in the same block."""
    block_span = document.find_block(document.get_line_span(location.cell, location.line)).get_span()
    lines = range(location.line - NEARBY_LINE_COUNT, location.line + NEARBY_LINE_COUNT)
    spans = {document.get_line_span(location.cell, line) for line in lines}
    return (compute_digest(document, span) for span in spans if block_span.contains_span(span))


def iter_fingerprints(findings: Iterable[TrackedFinding]) -> Iterator[str]:
    """Yield a unique fingerprint for each finding."""
    occurrences: Counter[str] = Counter()
    for finding in findings:
        key = f"{finding.code}\0{finding.place.path}\0{finding.digest}"
        occurrences[key] += 1
        yield _hash_text(f"{key}\0{occurrences[key]}")[:32]


def _hash_text(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def _extract_context(document: Document, span: Span) -> str:
    text = document.texts[span.cell]
    start, end = max(span.start - CONTEXT_LENGTH, 0), span.end + CONTEXT_LENGTH
    if (
        document.blocks
        and (block := document.find_block(span)).role is BlockRole.MARKDOWN
        and block.get_span().contains_span(span)
    ):
        text, span_start, span_end = block.text, span.start - block.start, span.end - block.start
        start, end = max(span_start - CONTEXT_LENGTH, 0), span_end + CONTEXT_LENGTH
        start = max(
            (
                match.end()
                for match in SENTENCE_END.finditer(text, start, span_end)
                if match.end() <= span_start
            ),
            default=start,
        )
        end_match = SENTENCE_END.search(text, span_end, end)
        if text.startswith("#", text.rfind("\n", 0, span_start) + 1):  # a heading ends with its line
            return text[start:span_end] + text[span_end:end].partition("\n")[0]
    else:
        start = max(start, text.rfind("\n", start, span.start) + 1)
        end_match = CODE_END.search(text, span.end, end)
    return text[start : end_match.start() if end_match else end]
