"""Parse a code block, and map its nodes back to the document."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents import ipython_syntax
from arviz_audit.documents.document import Block, BlockRole, find_line_starts, mask_text

if TYPE_CHECKING:
    from arviz_audit.documents.lowering import LoweredSource

LocatedNode = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg
# Python 3.15 syntax: a lazy import, unpacking in a comprehension, or a unary plus in a pattern.
PYTHON_315_SYNTAX = compile_lazily(
    r"\blazy[\s\\]++(?:import|from)\b|[(\[{](?:\s|#.{0,200}+){0,200}+\*|\bcase\b.{0,200}\+"
)
FIRST_LINE_INDENTED = compile_lazily(r"(?:[ \t]*+(?:#[^\r\n]*+)?[\r\n]++)*+[ \t]++[^\s#]")


class ParseError(Exception):
    def __init__(self, cause: str, span: Span, *, is_whole_file: bool = False) -> None:
        super().__init__(cause)
        self.span = span
        self.is_whole_file = is_whole_file


class ParsedCode:
    """A block's statements. `source` is the block's text, with IPython syntax masked at equal length."""

    def __init__(self, block: Block, source: str, lowered: LoweredSource | None = None) -> None:
        self.block = block
        self.source = source
        self._parsed_source = source = lowered.text if lowered else source
        self._header_line_count = 1 if FIRST_LINE_INDENTED.match(source) else 0
        try:
            with warnings.catch_warnings(action="ignore"):  # invalid escapes in users' code are out of scope
                self.body = ast.parse("if 1:\n" * self._header_line_count + source).body
        except SyntaxError as error:
            line = min(max((error.lineno or 1) - self._header_line_count, 1), len(self.line_starts))
            start = self.line_starts[line - 1]
            length = len(re.split(r"[\r\n]", source[start:], maxsplit=1)[0])
            conflict_marker = re.search(r"(?m)^<{7} ", source)
            cause = (
                "it holds merge conflict markers"
                if conflict_marker
                else f"it has a syntax error ({error.msg})"
            )
            raise ParseError(cause, block.get_span(start, start + length)) from error
        except (RecursionError, MemoryError) as error:
            raise ParseError("it is nested too deeply", block.get_span(0, 0)) from error
        except ValueError as error:
            raise ParseError(f"it is not text ({error})", block.get_span(0, 0)) from error
        if self._header_line_count and isinstance(self.body[0], ast.If):
            self.body = self.body[0].body + self.body[1:]
        self._is_ascii = source.isascii()
        self._columns_by_line: dict[int, dict[int, int]] = {}
        if lowered:
            lowered.restore_nodes(self)

    @cached_property
    def line_starts(self) -> list[int]:
        return find_line_starts(self.source)

    def get_offset(self, line: int, byte_column: int) -> int:
        """Convert an `ast` position, whose column counts UTF-8 bytes, to an offset in the block."""
        line -= self._header_line_count
        start = self.line_starts[line - 1]
        if self._is_ascii or not byte_column:
            return start + byte_column
        if line not in self._columns_by_line:
            text = self._parsed_source[
                start : self.line_starts[line] if line < len(self.line_starts) else None
            ]
            self._columns_by_line[line] = {} if text.isascii() else _map_byte_columns(text)
        return start + self._columns_by_line[line].get(byte_column, byte_column)

    def get_span(self, node: LocatedNode) -> Span:
        start = self.get_offset(node.lineno, node.col_offset)
        return self.block.get_span(
            start, self.get_offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        )

    def get_lines(self, node: LocatedNode) -> str:
        """Return the full source lines that `node` spans. This is faster than `get_text`."""
        starts, end = self.line_starts, (node.end_lineno or node.lineno) - self._header_line_count
        return self.source[
            starts[node.lineno - self._header_line_count - 1] : starts[end] if end < len(starts) else None
        ]

    def may_contain(self, node: ast.AST, predicate: Callable[[str], bool]) -> bool:
        """Return False only if `node` is a statement whose source lines fail `predicate`.

        A decorated statement always passes, since decorators lie outside its lines.
        """
        return (
            not isinstance(node, ast.stmt)
            or bool(getattr(node, "decorator_list", ()))
            or predicate(self.get_lines(node))
        )

    def get_text(self, node: LocatedNode) -> str:
        span = self.get_span(node)
        return self.source[span.start - self.block.start : span.end - self.block.start]


def _map_byte_columns(line: str) -> dict[int, int]:
    columns, byte_count = {}, 0
    for column, character in enumerate(line, 1):
        byte_count += len(character.encode("utf-8", "surrogatepass"))
        columns[byte_count] = column
    return columns


def parse_block(block: Block) -> ParsedCode:
    """Parse `block`, masking its IPython syntax. Raises `ParseError`."""
    source = ipython_syntax.expand_exported_magics(ipython_syntax.mask_cell_magic(block.text))
    try:
        return ParsedCode(block, source)
    except ParseError:
        return _parse_with_lowering(block, ipython_syntax.convert_to_python(source))


def is_python(text: str) -> bool:
    try:
        parse_block(Block(BlockRole.CODE, None, 0, text))
    except ParseError:
        return False
    return True


def _parse_with_lowering(block: Block, source: str) -> ParsedCode:
    try:
        return ParsedCode(block, source)
    except ParseError:
        if not PYTHON_315_SYNTAX.search(source):
            raise
    from arviz_audit.documents.lowering import LoweredSource  # lazy: importing libcst is slow

    return ParsedCode(block, source, LoweredSource(source))


def parse_imports(block: Block) -> ParsedCode:
    """Parse only the imports of a `block` with a syntax error, since other cells depend on them."""
    simple_import = r"(?:import|from [\w.]++ import) ++[\w.*]++(?: as \w++)?(?:, *+[\w.]++(?: as \w++)?)*+"
    source = re.sub(
        rf"(?m)^((?:lazy )?{simple_import})?(.*)",
        lambda line: (line[1] or "") + mask_text(line[2]),
        block.text,
    )
    try:
        return _parse_with_lowering(block, source)
    except ParseError:
        return ParsedCode(block, mask_text(block.text))


def is_lazy_import(statement: ast.Import | ast.ImportFrom) -> bool:
    return bool(getattr(statement, "is_lazy", False))  # Python 3.14 has no such field
