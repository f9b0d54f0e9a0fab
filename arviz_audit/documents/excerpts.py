"""Select the text to quote around a span, so that the reader sees the complete statement or sentence."""

import re
from bisect import bisect_right

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Quotation
from arviz_audit.documents.lexer import find_logical_line_end

MAX_CONTEXT = 1200  # characters quoted on each side of a span
MAX_SPAN_LENGTH = 4000
PROSE_CONTEXT = 160  # characters on each side, beyond which further sentences are omitted
# A blank line ends a paragraph. So does a list item, a table row, a heading or a fence.
PARAGRAPH_END = compile_lazily(
    r"\n(?=[ \t\r]*+(?:\n|\||```|(?:[*+-]|#++|\d++\.) ))|^[ \t]*+(?:#++ |```)[^\n]*+\n", re.MULTILINE
)
SENTENCE_END = compile_lazily(r"[.!?](?=\s++[^\sa-z\d])|[。！？]")
COMMENT_LINES = compile_lazily(r"(?m)(?:^[ \t]*+#[^\n]*+\n?)++")
DOCSTRING_START = compile_lazily(r"""[ \t]*+[rRuU]?(?:"{3}|'{3})""")


def find_statement_starts(code: str) -> list[int]:
    """Return the start offset of each logical line, followed by the length of `code`."""
    starts = [0]
    while starts[-1] < len(code):
        starts.append(find_logical_line_end(code, starts[-1]))
    return starts


def find_code_context(code: str, starts: list[int], start: int, end: int) -> tuple[int, int]:
    """Return the range of the statement, comment or docstring paragraph that contains `start:end`."""
    first = starts[bisect_right(starts, start) - 1]
    last = starts[min(bisect_right(starts, max(start, end - 1)), len(starts) - 1)]
    if DOCSTRING_START.match(code, first):
        prose_start, prose_end = find_prose_context(code, start, end)
        return max(first, prose_start), min(last, prose_end)
    if COMMENT_LINES.match(code, first, start + 1):
        for comment in COMMENT_LINES.finditer(code, max(first - MAX_CONTEXT, 0), last + MAX_CONTEXT):
            if comment.start() <= start < comment.end():
                return comment.start(), max(comment.end(), end)
    return first, last


def find_prose_context(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the range of the paragraph around `start:end`, or of the nearest sentences if it is long."""
    first, last = max(start - MAX_CONTEXT - 1, 0), min(end + MAX_CONTEXT + 1, len(text))
    for match in PARAGRAPH_END.finditer(text, first, last):
        if match.end() <= start:
            first = match.end()
        elif match.end() > end:
            last = match.end()
            break
    sentence_ends = [match.end() for match in SENTENCE_END.finditer(text, first, last)]
    starts = [first, *(offset for offset in sentence_ends if offset <= start)]
    ends = [*(offset for offset in sentence_ends if offset >= end), last]
    return (
        next((offset for offset in starts if start - offset <= PROSE_CONTEXT), starts[-1]),
        next((offset for offset in reversed(ends) if offset - end <= PROSE_CONTEXT), ends[0]),
    )


def build_quotation(text: str, first: int, start: int, end: int, last: int) -> Quotation:
    """Return `text[first:last]`, truncated and dedented, with `text[start:end]` highlighted."""
    before = text[first:start] if start - first <= MAX_CONTEXT else "…" + text[start - MAX_CONTEXT : start]
    after = text[end:last] if last - end <= MAX_CONTEXT else text[end : end + MAX_CONTEXT] + "…"
    if end - start > MAX_SPAN_LENGTH:
        end, after = start + MAX_SPAN_LENGTH, "…"
    indentation = before[: len(before) - len(before.lstrip())].rpartition("\n")[2].rpartition("\r")[2]
    before, highlighted, after = (
        part.replace("\r\n", "\n").replace("\r", "\n").replace(f"\n{indentation}", "\n")
        for part in (before, text[start:end], after)
    )
    return Quotation(before.lstrip(), highlighted, after.rstrip())
