"""Small source edits that preserve the author's quote style. This module does not need libcst."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.python_parser import LocatedNode, ParsedCode

FSTRING_START = compile_lazily(r"""["'](?:(?<=[fFtT].)|(?<=[fFtT][rR].))""")
DEBUG_SPECIFIER = compile_lazily(r"[\s)]*+=")
InterpolatedString = ast.JoinedStr | ast.TemplateStr
BODY_FIELDS = ("body", "orelse", "finalbody")


class EditError(Exception):
    """The edit cannot be made safely. The message gives the reason."""


def iter_statements_at(body: list[ast.stmt], line: int) -> Iterator[tuple[list[ast.stmt], int]]:
    """Yield `(body, index)` for each statement that covers `line`, outermost first."""
    index = bisect_left(body, line, key=attrgetter("end_lineno"))
    while index < len(body) and body[index].lineno <= line:  # `;` puts several on a line
        yield body, index
        statement = body[index]
        for clause in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
            for inner_body in filter(None, map(vars(clause).get, BODY_FIELDS)):
                yield from iter_statements_at(inner_body, line)
        index += 1


def get_ast_line(code: ParsedCode, offset: int) -> int:
    """Return the line number of the document `offset`, as `ast` counts it."""
    if not code.body:
        return 1
    first_offset = code.get_span(code.body[0]).start - code.block.start
    shift = code.body[0].lineno - bisect_right(code.line_starts, first_offset)
    return bisect_right(code.line_starts, offset - code.block.start) + shift


def _may_contain_fstring(code: ParsedCode, part: object) -> bool:
    return (
        FSTRING_START.search(code.get_lines(part)) is not None
        if isinstance(part, ast.expr)
        else isinstance(part, ast.withitem | ast.arguments)
    )


@lru_cache(maxsize=32)  # one long statement may need many edits
def _index_fstrings(code: ParsedCode, statement: ast.stmt) -> dict[ast.AST, list[InterpolatedString]]:
    """Map each node inside an f-string of `statement` to that f-string and those nested in it."""
    pending: list[ast.AST] = []
    for name, part in ast.iter_fields(statement):
        parts = [] if name in BODY_FIELDS else part if isinstance(part, list) else [part]
        pending += [child for child in parts if _may_contain_fstring(code, child)]
    index: dict[ast.AST, list[InterpolatedString]] = {}
    while pending:
        part = pending.pop()
        if isinstance(part, InterpolatedString):
            nodes = list(ast.walk(part))
            fstrings = [inner for inner in nodes if isinstance(inner, InterpolatedString)]
            index.update((part, fstrings) for part in nodes[1:])
        else:
            pending += ast.iter_child_nodes(part)
    return index


def find_enclosing_fstrings(code: ParsedCode, node: LocatedNode) -> list[InterpolatedString]:
    statements = (body[index] for body, index in iter_statements_at(code.body, node.lineno))
    return [fstring for statement in statements for fstring in _index_fstrings(code, statement).get(node, ())]


def get_editable_span(code: ParsedCode, node: ast.expr) -> Span:
    """Return the span of `node`. Raises `EditError` if a t-string or f-string exposes its source text."""
    span = code.get_span(node)
    for fstring in find_enclosing_fstrings(code, node):
        if isinstance(fstring, ast.TemplateStr):
            raise EditError("it is inside a t-string, which hands on the text of its code")
        if any(field.contains_span(span) for field in _find_debug_fields(code, fstring)):
            raise EditError("an f-string prints its text")
    return span


@lru_cache(maxsize=32)
def _find_debug_fields(code: ParsedCode, fstring: ast.JoinedStr) -> list[Span]:
    """Return the spans of the fields that print their own source, as in `f"{az.hdi(x)=}"`."""
    fields = (code.get_span(part.value) for part in fstring.values if isinstance(part, ast.FormattedValue))
    return [field for field in fields if DEBUG_SPECIFIER.match(code.source, field.end - code.block.start)]


def get_editable_text(code: ParsedCode, node: ast.expr) -> str:
    span = get_editable_span(code, node)
    text = code.block.text[span.start - code.block.start : span.end - code.block.start]
    if text != code.get_text(node):
        raise EditError("it holds IPython syntax")
    return text


def choose_quote(code: ParsedCode, node: LocatedNode) -> str:
    """Return the quote character to use for a new string literal at `node`."""
    node_text = code.get_text(node) if isinstance(node, ast.expr) else ""
    sample = node_text if "'" in node_text or '"' in node_text else code.source[:4000]
    quotes = ["'", '"'] if sample.count("'") > sample.count('"') else ['"', "'"]
    # The code may target Python 3.11, where a string cannot reuse the quotes of an enclosing f-string.
    for fstring in find_enclosing_fstrings(code, node):
        text = code.get_text(fstring)
        if not text.endswith(('"""', "'''")):
            used_quotes = text[-1:] + text.lstrip("fFtTrR")[:1]
            quotes = [quote for quote in quotes if quote not in used_quotes]
    if not quotes:
        raise EditError("it is inside an f-string that uses both kinds of quotes")
    return quotes[0]


def format_literal(code: ParsedCode, node: LocatedNode, value: str | float) -> str:
    """Return the source text of `value`, a number or a plain word, for insertion at `node`."""
    return "{0}{1}{0}".format(choose_quote(code, node), value) if isinstance(value, str) else repr(value)


def replace_node(code: ParsedCode, node: ast.expr, text: str) -> Edit:
    return Edit(get_editable_span(code, node), text)


def rename_attribute(code: ParsedCode, node: ast.Attribute, name: str) -> Edit:
    span = get_editable_span(code, node)
    if not code.get_text(node).endswith(node.attr):
        raise EditError("its name is not written in plain characters")
    return Edit(Span(span.cell, span.end - len(node.attr), span.end), name)
