"""Read notebooks exported as scripts, with cells in comments (Databricks, Colab) or strings (Colab)."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.chunk_options import COMMENTED
from arviz_audit.documents.document import Block, BlockRole, mask_text
from arviz_audit.documents.ipython_syntax import OTHER_LANGUAGE, OTHER_LANGUAGE_TAG, find_cell_magic
from arviz_audit.documents.lexer import find_logical_line_end
from arviz_audit.documents.python_parser import is_python

# A Databricks cell includes the blank lines after it, so that an insertion at its end falls inside it.
MAGIC_CELL = compile_lazily(r"(?:# MAGIC\b.*\n?)++(?:[ \t\r]*+\n)*+")
COLAB_CELL = compile_lazily(r"(# Commented out IPython magic.*\n)(# %%\w.*\n(?:#.*\n?)++)")
STRING_STATEMENT = compile_lazily(r'(?s)[rR]?"""((?:[^"\\]++|\\.|"(?!""))*+)"""[ \t\r]*+(?:\n|\Z)')


def split_exported_cells(block: Block) -> Iterator[Block]:
    """Split the code in `block` around each top-level string or comment that holds a notebook cell."""
    text, code_start, offset = block.text, 0, 0
    while offset < len(text):
        cell = _read_cell(block, offset)
        if cell is None:
            offset = find_logical_line_end(text, offset)
            continue
        yield replace(block, start=block.start + code_start, text=text[code_start:offset])
        yield cell
        code_start = offset = offset + len(cell.text)
    yield replace(block, start=block.start + code_start, text=text[code_start:])


def _read_cell(block: Block, offset: int) -> Block | None:
    """Return the cell that starts at `offset` in `block`, with its comment prefixes or quotes masked."""
    text, start = block.text, block.start + offset
    if match := MAGIC_CELL.match(text, offset):
        source = re.sub(r"(?m)^# MAGIC(?: %python\b)?", lambda prefix: mask_text(prefix[0]), match[0])
        if find_cell_magic(source) in ("md", "md-sandbox"):
            prose = re.sub(r"%md\S*", lambda magic: mask_text(magic[0]), source, count=1)
            return Block(BlockRole.MARKDOWN, None, start, prose)
        tags = (COMMENTED, OTHER_LANGUAGE_TAG) if OTHER_LANGUAGE.match(source) else (COMMENTED,)
        return Block(BlockRole.CODE, None, start, source, tags=tags)
    if match := COLAB_CELL.match(text, offset):
        # Colab comments out a whole `%%time` cell, so the script does not run it.
        source = mask_text(match[1]) + re.sub(r"(?m)^#", " ", match[2])
        return Block(BlockRole.CODE, None, start, source, is_display_only=True)
    if (match := STRING_STATEMENT.match(text, offset)) and not _is_disabled_code(match[1]):
        prose = " " * (match.start(1) - offset) + match[1] + mask_text(text[match.end(1) : match.end()])
        return Block(BlockRole.MARKDOWN, None, start, prose)
    return None


def _is_disabled_code(content: str) -> bool:
    """Return whether `content` is code that its author disabled by wrapping it in quotes."""
    return re.search(r"\w\(", content) is not None and is_python(content)
