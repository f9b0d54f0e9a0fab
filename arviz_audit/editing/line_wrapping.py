"""Wrap a line that an edit made too long at its brackets and commas, as a formatter would."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import LINE_END
from arviz_audit.documents.lexer import STRING

TOKEN = compile_lazily(rf"{STRING}|#[^\r\n]*|[][(){{}},]|\b(?:for|lambda)\b", re.DOTALL)
ASSIGNMENT = compile_lazily(r"""[ \t]*+[\w.]++(?:\[[\w"' ]*+\])? = (?![^;]*+;)""")
MIN_SUBSCRIPT_LENGTH = 30


class BracketPair(Struct):
    start: int
    end: int
    commas: list[int]
    is_item_list: bool = True  # False for a comprehension or a lambda's parameters


def wrap_lines(prefix: str, text: str, width: int, newline: str) -> str:
    """Wrap the lines of `text` to `width`. `prefix` is the part of the statement before `text`."""
    if any(marker in prefix + text for marker in ('"""', "'''", "\\\n", "\\\r")):
        return text
    depth, lines = _count_open_brackets(prefix), list[str]()
    for line in LINE_END.split(text):
        lines += _wrap_line(line, width, is_nested=depth > 0)
        depth += _count_open_brackets(line)
    return newline.join(lines) if len(lines) > len(LINE_END.split(text)) else text


def _count_open_brackets(text: str) -> int:
    return sum((token[0] in "([{") - (token[0] in ")]}") for token in TOKEN.finditer(text))


def _parse_brackets(line: str) -> tuple[BracketPair, list[BracketPair]]:
    """Return the top level of `line`, and the outermost bracket pairs that open and close on it."""
    stack, closed = [BracketPair(-1, len(line), [])], list[BracketPair]()
    for token in TOKEN.finditer(line):
        if token[0] in "([{":
            stack.append(BracketPair(token.start(), 0, []))
        elif token[0] in ")]}" and stack[1:]:
            inner = stack.pop()
            inner.end = token.start()
            closed = [*(other for other in closed if other.start < inner.start), inner]
        elif token[0] == ",":
            stack[-1].commas.append(token.start())
        elif token[0] in ("for", "lambda"):
            stack[-1].is_item_list = False
    return stack[0], closed


def _wrap_line(line: str, width: int, *, is_nested: bool) -> Iterator[str]:
    if len(line) <= width:
        yield line
        return
    top_level, brackets = _parse_brackets(line)
    indent = line[: len(line) - len(line.lstrip())]
    items = _split_items(line, top_level)
    if is_nested and top_level.is_item_list and len(items) > 1:
        for row in _pack_items(items, indent, width):
            yield from _wrap_line(row, width, is_nested=False)
        return
    assignment = None if is_nested else ASSIGNMENT.match(line)
    start = assignment.end() if assignment else 0
    brackets = [bracket for bracket in brackets if bracket.start >= start and _should_split(line, bracket)]
    if assignment and not brackets and _count_open_brackets(line) == 0 and "#" not in line:
        yield from (f"{assignment[0]}(", f"{indent}{_get_indent_unit(indent)}{line[start:]}", f"{indent})")
        return
    widest = max(brackets, key=lambda bracket: bracket.end - bracket.start, default=None)
    if widest is None:
        yield line
        return
    yield line[: widest.start + 1]
    yield from _wrap_contents(line, widest, indent + _get_indent_unit(indent), width)
    yield from _wrap_line(indent + line[widest.end :], width, is_nested=False)


def _get_indent_unit(indent: str) -> str:
    return "\t" if "\t" in indent else "    "


def _should_split(line: str, bracket: BracketPair) -> bool:
    """Return whether splitting at `bracket` helps. `f()` and `table["mean"]` are never split."""
    content = line[bracket.start + 1 : bracket.end].strip()
    return bool(content) and not (
        line[bracket.start] == "[" and len(content) < MIN_SUBSCRIPT_LENGTH and not bracket.commas
    )


def _split_items(line: str, bracket: BracketPair) -> list[str]:
    """Return the items in `bracket`, each with its comma. A trailing comment stays with the last."""
    boundaries = [bracket.start + 1, *(comma + 1 for comma in bracket.commas), bracket.end]
    items = [line[start:end] for start, end in pairwise(boundaries)]
    if items[1:] and items[-1].strip()[:1] in ("", "#"):
        items[-2:] = [items[-2] + items[-1]]
    return [item.strip() for item in items]


def _pack_items(items: list[str], indent: str, width: int) -> list[str]:
    rows = [indent + items[0]]
    for item in items[1:]:
        if len(rows[-1]) + 1 + len(item) <= width:
            rows[-1] += f" {item}"
        else:
            rows.append(indent + item)
    return rows


def _wrap_contents(line: str, bracket: BracketPair, indent: str, width: int) -> Iterator[str]:
    single_line = indent + line[bracket.start + 1 : bracket.end].strip()
    if len(single_line) <= width or not (bracket.is_item_list and bracket.commas):
        yield from _wrap_line(single_line, width, is_nested=False)
        return
    for item in _split_items(line, bracket):
        yield from _wrap_line(indent + item.removesuffix(",") + ",", width, is_nested=False)
