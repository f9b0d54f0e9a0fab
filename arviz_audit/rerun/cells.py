"""Convert a document's code blocks to cells that a kernel can execute."""

import ast
import re
import warnings

from msgspec import Struct

from arviz_audit.documents.chunk_options import is_disabled
from arviz_audit.documents.document import LINE_END, Block, Document
from arviz_audit.documents.ipython_syntax import find_cell_magic, mask_cell_magic

# These magics change no result, but would hide their statements from the instrumentation.
TRANSPARENT_CELL_MAGIC = re.compile(r"\s*+%%(?:time|capture)(?:[ \t]++--[\w-]++)*+[ \t]*+\n")
TIME_MAGIC = re.compile(r"(?m)^([ \t]*+(?:[\w.,() ]{1,200}+=[ \t]*+)?)%time ++")
# The instrumentation blocks installs at run time, but these commands could fail earlier, if conda or the `!`
# prefix is missing.
INSTALL_COMMAND = re.compile(
    r"(?m)^([ \t]*+)(?!!.*(?:&&|;))(?:[!%][ \t]*+(?:\S++ -m )?)?(?:uv pip|pip3?|uv|conda|mamba|micromamba)"
    r"(?: ++-\S++)*+ ++(?:install|uninstall|update|upgrade|add|remove)\b(?:\\\n|.)*+"
)
INDENT = re.compile(r"(?m)^([ \t]*+)[^\s#]")


class Cell(Struct, frozen=True):
    number: int | None
    first_line: int  # the document's line number for the first line of `source`
    source: str
    tags: tuple[str, ...]

    @property
    def is_captured(self) -> bool:
        return find_cell_magic(self.source) == "capture"


def is_script(document: Document) -> bool:
    """Return whether `document` is a plain script, which does not display a cell's last value."""
    return [block.text for block in document.blocks] == [document.texts.get(None)] and (
        document.path.suffix.lower() == ".py"
    )


def list_executed_blocks(document: Document) -> list[Block]:
    return [block for block in document.code_blocks if block.text.strip() and not is_disabled(block)]


def build_cells(document: Document) -> list[Cell]:
    return [_build_cell(document, block) for block in list_executed_blocks(document)]


def _build_cell(document: Document, block: Block) -> Cell:
    source = LINE_END.sub("\n", block.text)
    if (indent := INDENT.search(source)) and indent[1]:
        source = re.sub(f"(?m)^{indent[1]}", "", source)
    while TRANSPARENT_CELL_MAGIC.match(source):
        source = mask_cell_magic(source)
    if not _is_valid_python(source) and find_cell_magic(source) in (None, "capture"):
        source = TIME_MAGIC.sub(r"\1", source)
        source = INSTALL_COMMAND.sub(lambda match: match[1] + "pass" + "\n" * match[0].count("\n"), source)
    # IPython strips leading blank lines before it numbers the lines.
    code = re.sub(r"\A(?:[^\S\n]*+\n)++", "", source)
    first_line = document.get_line_number(block.cell, block.start) + source.count("\n") - code.count("\n")
    return Cell(block.cell, first_line, code, block.tags)


def _is_valid_python(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return False
    return True
