"""Python files: plain scripts and percent-format notebooks."""

import io
import re
import tokenize
from itertools import pairwise
from pathlib import Path

from arviz_audit.core.lazy import lazy_pattern
from arviz_audit.documents.chunk_options import tags_of
from arviz_audit.documents.document import Block, Document, Role, Unreadable, with_plain_line_ends
from arviz_audit.documents.lexer import comments

CELL_MARKER = lazy_pattern(r"# ?(?:%%(?:\s|$)|In ?\[[\d ]*\]:)")
COMMENTED_MAGIC = lazy_pattern(r"(?m)^([ \t]*+)# (%time )")


def read_script(path: Path, raw: bytes) -> Document:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(raw).readline)
        written = raw.decode(encoding)
    except (SyntaxError, LookupError) as error:
        raise Unreadable(f"its encoding is wrong ({error})") from error
    text, blocks = with_plain_line_ends(written), None
    if "marimo.App(" in text:
        from arviz_audit.documents.marimo import marimo_blocks

        blocks = marimo_blocks(text)
    return Document(path, raw, {None: written}, blocks or _percent_blocks(text), encoding)


def _percent_blocks(text: str) -> list[Block]:
    markers = {}
    if CELL_MARKER.search(text):
        markers = {
            comment.start(): comment[0]
            for comment in comments(text)
            if CELL_MARKER.match(comment[0]) and text[comment.start() - 1 : comment.start()] in "\r\n"
        }
    if not markers:
        return [Block(Role.CODE, None, 0, text)]
    blocks = []
    for start, end in pairwise([*sorted({0, *markers}), len(text)]):
        marker, body = markers.get(start, ""), text[start:end]
        tags = tags_of(marker, "")
        is_prose = "[markdown]" in marker or "[md]" in marker
        if is_prose and not re.search(r"(?m)^(?![ \t]*+(?:#|\r?$))", body):
            prose = re.sub(r"(?m)^#", " ", " " * len(marker) + body[len(marker) :])
            blocks.append(Block(Role.MARKDOWN, None, start, prose, tags=tags))
        else:
            blocks.append(Block(Role.CODE, None, start, COMMENTED_MAGIC.sub(r"\1\2  ", body), tags=tags))
    return blocks
