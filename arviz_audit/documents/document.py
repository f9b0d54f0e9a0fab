"""The document model: a file as a sequence of code and text blocks."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, count
from operator import add
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import ALL_LOCATION_FIELDS, Edit, Location, LocationFields, Quotation, Span

LINE_END = compile_lazily(r"\r\n?|\n")  # not str.splitlines, which also splits at form feeds
EXCERPT_WIDTH = 400


class ReadError(Exception):
    """The file cannot be checked; the message names the cause."""


class FileSkipped(Exception):
    """The file is out of scope, such as an R notebook. The message names the file type."""


class BlockRole(Enum):
    CODE = auto()
    MARKDOWN = auto()
    CAPTION = auto()  # describes the code block that follows it


class CellOutput(Protocol):
    @property
    def plain(self) -> str: ...
    @property
    def html(self) -> str: ...


class Block(Struct, eq=False):
    """A slice of a cell or text file. Markup is replaced with spaces, which preserves offsets."""

    role: BlockRole
    cell: int | None
    start: int
    text: str
    is_display_only: bool = False  # shown but never executed, and therefore never edited
    tags: tuple[str, ...] = ()
    outputs: tuple[CellOutput, ...] = ()
    run_order: int = 0  # for formats whose cells do not run from top to bottom

    def get_span(self, start: int = 0, end: int | None = None) -> Span:
        return Span(self.cell, self.start + start, self.start + (len(self.text) if end is None else end))


def mask_text(text: str) -> str:
    """Replace every character of `text` except CR and LF with a space."""
    return re.sub(r"[^\r\n]", " ", text)


def normalize_newlines(text: str) -> str:
    """Replace each lone CR with LF, so that patterns need to handle only LF and CRLF."""
    return re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text


def find_line_starts(text: str) -> list[int]:
    if "\r" in text:
        return [0, *(newline.end() for newline in LINE_END.finditer(text))]
    return [0, *map(add, accumulate(map(len, text.split("\n")[:-1])), count(1))]  # fast path


def replace_ranges(text: str, replacements: Iterable[tuple[int, int, str]]) -> str:
    """Apply non-overlapping `(start, end, new_text)` replacements to `text`."""
    parts, offset = [], 0
    for start, end, new_text in sorted(replacements, key=lambda item: item[:2]):
        parts += [text[offset:start], new_text]
        offset = end
    return "".join([*parts, text[offset:]])


class Document:
    """A parsed text file. The subclass `Notebook` overrides the methods that differ for JSON."""

    is_editable = True
    is_marimo = False  # cells run in dependency order, and only one cell may define each name
    is_documentation = False  # prose with display-only code at most: a README, a chapter, a paper

    def __init__(
        self,
        path: Path,
        raw: bytes,
        texts: dict[int | None, str],
        blocks: list[Block],
        encoding: str = "utf-8",
    ) -> None:
        self.path = path
        self.raw = raw
        self.texts = texts
        self.blocks = blocks
        self.encoding = encoding
        self._line_starts: dict[int | None, list[int]] = {}
        self._statement_starts: dict[Block, list[int]] = {}

    @cached_property
    def code_blocks(self) -> list[Block]:
        """The code blocks, in execution order."""
        return sorted(
            (block for block in self.blocks if block.role is BlockRole.CODE),
            key=lambda block: block.run_order,
        )

    @cached_property
    def _block_starts(self) -> list[tuple[int, int]]:
        return [(block.cell or 0, block.start) for block in self.blocks]

    def find_block_index(self, span: Span) -> int:
        return max(bisect_right(self._block_starts, span.position) - 1, 0)

    def find_block(self, span: Span) -> Block:
        return self.blocks[self.find_block_index(span)]

    def get_text(self, span: Span) -> str:
        return self.texts[span.cell][span.start : span.end]

    def get_line_starts(self, cell: int | None) -> list[int]:
        if cell not in self._line_starts:
            self._line_starts[cell] = find_line_starts(self.texts[cell])
        return self._line_starts[cell]

    def get_line_number(self, cell: int | None, offset: int) -> int:
        return bisect_right(self.get_line_starts(cell), offset)

    def get_line_span(self, cell: int | None, line: int) -> Span:
        """Return the span of the 1-based `line` of `cell`, without its line terminator."""
        starts, text = self.get_line_starts(cell), self.texts[cell]
        line = max(1, min(line, len(starts)))
        if line == len(starts):
            return Span(cell, starts[-1], len(text))
        return Span(cell, starts[line - 1], starts[line] - 1 - text.endswith("\r\n", 0, starts[line]))

    def locate_span(
        self, span: Span, display_path: str, details: LocationFields = ALL_LOCATION_FIELDS
    ) -> Location:
        line = self.get_line_number(span.cell, span.start)
        end_line = self.get_line_number(span.cell, max(span.start, span.end - 1))
        line_span = self.get_line_span(span.cell, line)
        excerpt_start = line_span.start
        if line_span.end - excerpt_start > EXCERPT_WIDTH:
            excerpt_start = max(excerpt_start, span.start - EXCERPT_WIDTH // 2)
        return Location(
            display_path,
            span.cell,
            line,
            column=span.start - line_span.start + 1,
            end_line=end_line,
            end_column=span.end - self.get_line_starts(span.cell)[end_line - 1] + 1,
            file_line=self.get_file_line(span) if details.file_line else 1,
            excerpt=self.texts[span.cell][excerpt_start : min(line_span.end, excerpt_start + EXCERPT_WIDTH)],
            excerpt_column=excerpt_start - line_span.start + 1,
            quotation=self._build_quotation(span, line_span) if details.quotation else None,
        )

    def _build_quotation(self, span: Span, line_span: Span) -> Quotation:
        from arviz_audit.documents import excerpts  # lazy: needed only for files with findings

        context_start, context_end = line_span.start, max(line_span.end, span.end)
        if self.blocks and (block := self.find_block(span)).get_span().contains_span(span):
            start, end = span.start - block.start, span.end - block.start
            if block.role is BlockRole.CODE:
                if block not in self._statement_starts:
                    self._statement_starts[block] = excerpts.find_statement_starts(block.text)
                start, end = excerpts.find_code_context(block.text, self._statement_starts[block], start, end)
            else:
                start, end = excerpts.find_prose_context(block.text, start, end)
            context_start, context_end = block.start + start, block.start + end
        return excerpts.build_quotation(
            self.texts[span.cell], context_start, span.start, span.end, context_end
        )

    def get_file_line(self, span: Span) -> int:
        return self.get_line_number(None, span.start)

    def apply_edits(self, edits: Iterable[Edit]) -> bytes:
        """Return the file's bytes with the non-overlapping `edits` applied. No other byte changes."""
        replacements = [(edit.span.start, edit.span.end, edit.text) for edit in edits]
        return replace_ranges(self.texts[None], replacements).encode(self.encoding)
