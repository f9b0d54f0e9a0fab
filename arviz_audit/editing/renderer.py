"""Render changes with libcst, and convert them to text edits.

libcst receives a placeholder for each piece of the original code, which therefore keeps its bytes. A change
nested in such a piece is applied in the same pass.
"""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import libcst
from libcst import matchers

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.document import LINE_END
from arviz_audit.documents.lexer import iter_comments
from arviz_audit.documents.python_parser import LocatedNode, ParsedCode
from arviz_audit.editing import text_edits
from arviz_audit.editing.call_editor import edit_call
from arviz_audit.editing.line_wrapping import wrap_lines
from arviz_audit.editing.operations import CallChange, Change, CodePart, CodeTemplate, Replacement, TextChange
from arviz_audit.editing.text_edits import EditError, get_ast_line, iter_statements_at

PLACEHOLDER = compile_lazily(r"__part(\d+)__")
ATOM_NODES = (
    ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.Dict | ast.List | ast.DictComp | ast.ListComp
)
EMPTY_MODULE = libcst.Module(())
Fragment = tuple[Span, Change, Callable[[int], str]]  # the callable renders the text for an index


class RenderError(Exception):
    def __init__(self, change: Change, reason: str) -> None:
        super().__init__(reason)
        self.change = change


@cache
def _compile_template(template: str, part_count: int) -> tuple[str, frozenset[int]]:
    """Return `template` with placeholders, and the indices of those that may need parentheses.

    These are the receivers of an attribute access, a subscript or a call.
    """
    statement = libcst.parse_statement(template.format(*(f"__part{index}__" for index in range(part_count))))
    trailers = matchers.findall(statement, matchers.Attribute() | matchers.Subscript() | matchers.Call())
    receivers = (
        node.func if isinstance(node, libcst.Call) else getattr(node, "value", None) for node in trailers
    )
    placeholders = (PLACEHOLDER.fullmatch(node.value) for node in receivers if isinstance(node, libcst.Name))
    return EMPTY_MODULE.code_for_node(statement).rstrip(), frozenset(
        int(match[1]) for match in placeholders if match
    )


def _build_literal(
    value: CodePart, get_quote: Callable[[], str], parts: list[CodePart]
) -> libcst.BaseExpression:
    build = partial(_build_literal, get_quote=get_quote, parts=parts)
    match value:
        case str():
            return libcst.SimpleString(f"{get_quote()}{value}{get_quote()}")
        case bool() | None:
            return libcst.Name(repr(value))
        case int() | float():
            return libcst.Integer(repr(value)) if isinstance(value, int) else libcst.Float(repr(value))
        case dict():
            return libcst.Dict([libcst.DictElement(build(key), build(part)) for key, part in value.items()])
        case list() | tuple():
            elements = [libcst.Element(build(part)) for part in value]
            return libcst.List(elements) if isinstance(value, list) else libcst.Tuple(elements)
    parts.append(value)
    return libcst.Name(f"__part{len(parts) - 1}__")


def _combine_call_changes(changes: Iterable[Change]) -> Iterable[tuple[Change, Change]]:
    """Pair the last change of each call with the union of that call's changes, whose edits could overlap."""
    pairs: dict[object, tuple[Change, Change]] = {}
    for change in changes:
        key, combined = change.node if isinstance(change, CallChange) else change, change
        if (
            isinstance(change, CallChange)
            and key in pairs
            and isinstance(previous := pairs[key][1], CallChange)
        ):
            combined = CallChange(
                change.code,
                change.node,
                {**previous.renames, **change.renames},
                (*previous.removals, *change.removals),
                {**previous.values, **change.values},
                previous.prepended + change.prepended,
            )
        pairs[key] = change, combined
    return pairs.values()


class Renderer:
    """Renders the changes of one code block."""

    def __init__(self, code: ParsedCode, changes: Iterable[Change]) -> None:
        self._code = code
        fragments = [
            fragment
            for change, combined in _combine_call_changes(changes)
            for fragment in self._iter_fragments(change, combined)
        ]
        # Sort outer spans before inner ones. Of two changes to one node, the later is the outer.
        fragments.reverse()
        self._fragments = sorted(fragments, key=lambda fragment: _get_sort_key(fragment[0]))
        self._sort_keys = [_get_sort_key(span) for span, _, _ in self._fragments]

    def _iter_fragments(self, change: Change, combined: Change) -> Iterator[Fragment]:
        try:
            if isinstance(change, Replacement):
                span = text_edits.get_editable_span(self._code, change.node)
                yield span, change, partial(self._render_part, change.new_code, change.node)
            elif isinstance(change, TextChange):
                yield change.span, change, partial(self._render_text_change, change)
            elif isinstance(combined, CallChange):
                yield from ((span, change, build) for span, _, build in self._iter_call_fragments(combined))
        except EditError as error:
            raise RenderError(change, str(error)) from error

    def _iter_call_fragments(self, change: CallChange) -> Iterator[Fragment]:
        parts = [*change.prepended, *change.values.values()]
        placeholders = [f"__part{index}__" for index in range(len(parts))]
        prepended, values = (
            placeholders[: len(change.prepended)],
            dict(zip(change.values, placeholders[len(change.prepended) :], strict=True)),
        )
        for edit in edit_call(
            self._code,
            change.node,
            renames=change.renames,
            removals=change.removals,
            values=values,
            prepended=prepended,
        ):
            yield edit.span, change, partial(self._fill_template, edit.text, parts, frozenset(), change.node)

    def _render_text_change(self, change: TextChange, index: int) -> str:
        anchor = next(self._iter_statements_at(change.span.start), None) or self._code.body[-1]
        return "".join(
            part if isinstance(part, str) else self._render_part(part, anchor, index) for part in change.parts
        )

    def _render_part(self, part: CodePart, anchor: LocatedNode, index: int) -> str:
        if isinstance(part, ast.expr):
            return self._render_original_node(part, index)
        if isinstance(part, CodeTemplate):
            if not part.parts:
                return part.template
            template, receivers = _compile_template(part.template, len(part.parts))
            return self._fill_template(template, list(part.parts), receivers, anchor, index)
        parts: list[CodePart] = []
        get_quote = cache(partial(text_edits.choose_quote, self._code, anchor))
        return self._fill_template(
            EMPTY_MODULE.code_for_node(_build_literal(part, get_quote, parts)),
            parts,
            frozenset(),
            anchor,
            index,
        )

    def _fill_template(
        self, text: str, parts: list[CodePart], receivers: frozenset[int], anchor: LocatedNode, index: int
    ) -> str:
        def fill_placeholder(match: re.Match[str]) -> str:
            part = parts[int(match[1])]
            rendered = self._render_part(part, anchor, index)
            is_compound = isinstance(part, ast.expr) and not isinstance(part, ATOM_NODES)
            return f"({rendered})" if is_compound and int(match[1]) in receivers else rendered

        return PLACEHOLDER.sub(fill_placeholder, text)

    def _render_original_node(self, node: ast.expr, index: int) -> str:
        """Return the text of `node` with its changes applied, except fragment `index` and outer ones."""
        span, current_span = text_edits.get_editable_span(self._code, node), self._fragments[index][0]
        text_edits.get_editable_text(self._code, node)
        text = self.render_span(
            span, index + 1 if span == current_span else bisect_left(self._sort_keys, _get_sort_key(span))
        )
        is_bare_tuple = isinstance(node, ast.Tuple) and not text.startswith("(")
        needs_parentheses = "\n" in text and span != current_span and not _can_parse_expression(text)
        return (
            f"({text})"
            if is_bare_tuple or needs_parentheses or isinstance(node, ast.NamedExpr | ast.Yield)
            else text
        )

    def _iter_outermost(self, span: Span, index: int) -> Iterator[int]:
        offset = span.start
        while index < len(self._fragments) and (inner := self._fragments[index][0]).start <= span.end:
            is_insertion_at_edge = inner.start == inner.end and inner.start in (span.start, span.end)
            if offset <= inner.start and inner.end <= span.end and not is_insertion_at_edge:
                yield index
                offset = inner.end
            index += 1

    def _render_fragment(self, index: int) -> str:
        span, change, build = self._fragments[index]
        try:
            text = build(index)
        except EditError as error:
            raise RenderError(change, str(error)) from error
        old = self._slice_text(span.start, span.end)
        if "#" in old and len(list(iter_comments(old))) > len(list(iter_comments(text))):
            raise RenderError(change, "a comment inside it would be lost")
        return text

    def render_span(self, span: Span, index: int) -> str:
        parts, offset = [], span.start
        for inner in self._iter_outermost(span, index):
            parts += [self._slice_text(offset, self._fragments[inner][0].start), self._render_fragment(inner)]
            offset = self._fragments[inner][0].end
        return "".join([*parts, self._slice_text(offset, span.end)])

    def _slice_text(self, start: int, end: int) -> str:
        block = self._code.block
        return block.text[max(start - block.start, 0) : end - block.start]

    def _iter_statements_at(self, offset: int) -> Iterator[ast.stmt]:
        """Return the statements that cover the line of `offset`, innermost first."""
        line = get_ast_line(self._code, offset)
        return reversed([body[index] for body, index in iter_statements_at(self._code.body, line)])

    def iter_edits(self, width: int) -> Iterator[Edit]:
        """Yield one edit per run of changed lines, wrapping any line that now exceeds `width`."""
        for lines, indices in self._group_by_lines():
            old, parts, offset = self._slice_text(lines.start, lines.end), [], lines.start
            for index in indices:
                parts += [
                    self._slice_text(offset, self._fragments[index][0].start),
                    self._render_fragment(index),
                ]
                offset = self._fragments[index][0].end
            new = self._wrap_if_needed(
                lines, old, "".join([*parts, self._slice_text(offset, lines.end)]), width
            )
            prefix = _count_common_prefix(old, new)
            suffix = _count_common_prefix(old[prefix:][::-1], new[prefix:][::-1])
            if old != new:
                yield Edit(
                    Span(lines.cell, lines.start + prefix, lines.end - suffix),
                    new[prefix : len(new) - suffix],
                )

    def _group_by_lines(self) -> list[tuple[Span, list[int]]]:
        block, runs = self._code.block, list[tuple[Span, list[int]]]()
        block_span = Span(block.cell, block.start - 1, block.start + len(block.text) + 1)
        for index in self._iter_outermost(block_span, 0):
            span = self._fragments[index][0]
            start = max(block.text.rfind(end, 0, span.start - block.start) for end in "\r\n") + 1
            newline = LINE_END.search(block.text, span.end - block.start)
            lines, indices = block.get_span(start, newline.start() if newline else None), [index]
            if runs and runs[-1][0].end >= lines.start:
                previous, indices = runs.pop()
                lines, indices = Span(lines.cell, previous.start, lines.end), [*indices, index]
            runs.append((lines, indices))
        return runs

    def _wrap_if_needed(self, lines: Span, old: str, new: str, width: int) -> str:
        code, start = self._code, lines.start - self._code.block.start
        if len(new) <= width or max(map(len, LINE_END.split(old))) > width:
            return new
        statement = next(self._iter_statements_at(lines.start), None)
        if statement is None or code.source[start : start + len(old)] != old:  # such as after `%time`
            return new
        newline = LINE_END.search(code.block.text)
        prefix = self._slice_text(min(code.get_span(statement).start, lines.start), lines.start)
        return wrap_lines(prefix, new, width, newline[0] if newline else "\n")


def _count_common_prefix(first: str, second: str) -> int:
    """Return the length of the common prefix of `first` and `second`."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))


def _get_sort_key(span: Span) -> tuple[int, bool, int]:
    return span.start, span.end > span.start, -span.end


def _can_parse_expression(text: str) -> bool:
    try:
        ast.parse(text, mode="eval")
    except SyntaxError, RecursionError:
        return False
    return True
