"""Extract quoted bounds from a Markdown table whose header names an interval."""

from collections.abc import Iterator

from arviz_audit.claims.mentions import Mention
from arviz_audit.claims.quoted_bounds import QuotedBounds, extract_variable_keys, find_range, parse_bounds
from arviz_audit.claims.sentence_splitter import Sentence
from arviz_audit.core.lazy_regex import compile_lazily

DELIMITER_ROW = compile_lazily(r"[ \t]*+\|?[ \t]*+:?-{2,}+:?[ \t]*+\|[-:| \t]*+\r?")
TABLE_ROW = compile_lazily(r"\n([^|\n]*+\|.*)|\n|\Z")
NUMBER_MARKUP = " *`$%\\\r"


def iter_table_bounds(header: Sentence, mention: Mention) -> Iterator[QuotedBounds]:
    """Yield each row's bounds: a range in the column of `mention`, or a number in it and in the next."""
    segment, text = header.paragraph.segment, header.paragraph.segment_text
    delimiter = DELIMITER_ROW.match(text, header.start + len(header.text)) if "|" in header.text else None
    if not delimiter:
        return
    column = header.text.count("|", 0, mention.start)
    has_pair = any(header.text.count("|", 0, other.start) == column + 1 for other in header.mentions)
    for row in TABLE_ROW.finditer(text, delimiter.end()):
        if not row[1]:
            return
        cells = row[1].split("|")
        if column >= len(cells):
            continue
        start = row.start(1) + sum(len(cell) + 1 for cell in cells[:column])
        keys = extract_variable_keys(f"|{cells[0] if cells[0].strip() else cells[1]}|")
        pair = cells[column : column + 2] if has_pair else []
        if match := find_range(text, start, start + len(cells[column])):
            yield QuotedBounds(segment.get_span(*match[:2]), match[2], keys)
        elif len(pair) == 2 and (candidates := parse_bounds(*(cell.strip(NUMBER_MARKUP) for cell in pair))):
            padding = len(pair[0]) - len(pair[0].lstrip())
            yield QuotedBounds(
                segment.get_span(start + padding, start + len("|".join(pair).rstrip())), candidates, keys
            )
