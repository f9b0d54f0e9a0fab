"""Change a call's arguments, keeping the author's layout, comments and trailing comma.

libcst parses only a skeleton of the call, in which a placeholder replaces each value. It therefore never
receives input that is nested deeply enough to crash it. The edits change only the text between the values, so
a call inside an argument can be edited in the same pass.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.editing import text_edits
from arviz_audit.editing.text_edits import EditError

if TYPE_CHECKING:
    import libcst

ArgumentKey = str | int  # a keyword, or the index of a positional argument
PLACEHOLDER = compile_lazily(r"__value(\d+)__")
MAX_ARGUMENTS = 100
MAX_PARENTHESES = 50


def edit_call(
    code: ParsedCode,
    node: ast.Call,
    *,
    new_name: str | None = None,
    renames: Mapping[ArgumentKey, str] = {},
    removals: Collection[ArgumentKey] = (),
    values: Mapping[ArgumentKey, str] = {},
    prepended: Sequence[str] = (),
) -> list[Edit]:
    """Return the edits that change the call `node`. Raises `EditError`.

    `new_name` replaces the last name of `az.summary`, or a bare name. `renames` gives arguments a new
    keyword, positional ones too. `removals` deletes arguments. `values` sets values as source text (see
    `text_edits.format_literal`): in place if the argument exists under its old or new key, and otherwise as a
    new argument. `prepended` is inserted before all other arguments.
    """
    spans = get_value_spans(code, node)
    edits = []
    if new_name and isinstance(node.func, ast.Attribute):
        edits.append(text_edits.rename_attribute(code, node.func, new_name))
    elif new_name:
        edits.append(text_edits.replace_node(code, node.func, new_name))
    if not (renames or removals or values or prepended):
        return edits
    call_span = code.get_span(node)
    ends = [call_span.start, *(span.end for span in spans)]
    starts = [*(span.start for span in spans), call_span.end]
    gaps = [_slice_source(code, end, start) for end, start in zip(ends, starts, strict=True)]
    skeleton = "".join(f"{gap}__value{index}__" for index, gap in enumerate(gaps[:-1])) + gaps[-1]
    edited = _edit_skeleton(
        skeleton, tuple(renames.items()), tuple(removals), tuple(values.items()), tuple(prepended)
    )
    return [*edits, *_iter_gap_edits(code, call_span, spans, edited)]


@lru_cache(4096)  # many calls differ only in their values
def _edit_skeleton(
    skeleton: str,
    renames: tuple[tuple[ArgumentKey, str], ...],
    removals: tuple[ArgumentKey, ...],
    values: tuple[tuple[ArgumentKey, str], ...],
    prepended: tuple[str, ...],
) -> str:
    import libcst

    try:
        module = libcst.parse_module(skeleton)
    except libcst.ParserSyntaxError as error:
        raise EditError("libcst cannot read it") from error
    line = libcst.ensure_type(module.body[0], libcst.SimpleStatementLine)
    call = libcst.ensure_type(libcst.ensure_type(line.body[0], libcst.Expr).value, libcst.Call)
    if module.code_for_node(call) != skeleton:
        raise EditError("libcst does not keep its layout")
    try:
        edited = module.code_for_node(
            _apply_argument_changes(call, dict(renames), removals, dict(values), prepended)
        )
        keywords = ast.parse(edited, mode="eval").body.keywords  # type: ignore[attr-defined]
    except (libcst.CSTValidationError, SyntaxError) as error:
        raise EditError("its arguments would be out of order") from error
    if edited.count("#") < skeleton.count("#"):
        raise EditError("a comment would be lost")
    names = [keyword.arg for keyword in keywords if keyword.arg]
    if len(set(names)) < len(names):
        raise EditError("it would repeat a keyword")
    return edited


def get_value_spans(code: ParsedCode, node: ast.Call) -> list[Span]:
    """Return the spans of the callee and of each argument value, in source order.

    Raises `EditError` where `edit_call` would, but without the cost of libcst.
    """
    nodes = [argument.value if isinstance(argument, ast.Starred) else argument for argument in node.args]
    nodes += [keyword.value for keyword in node.keywords]
    call_span, text = text_edits.get_editable_span(code, node), text_edits.get_editable_text(code, node)
    spans = sorted(map(code.get_span, [node.func, *nodes]), key=lambda span: span.start)
    if spans[-1].end >= call_span.end:
        raise EditError("its argument is a generator without parentheses")
    if (
        len(spans) > MAX_ARGUMENTS
        or "(" * MAX_PARENTHESES in re.sub(r"\s", "", text)
        or PLACEHOLDER.search(text)
    ):
        raise EditError("it is too large to edit safely")
    return spans


def _slice_source(code: ParsedCode, start: int, end: int) -> str:
    return code.source[start - code.block.start : end - code.block.start]


def _iter_gap_edits(code: ParsedCode, call_span: Span, spans: list[Span], edited: str) -> Iterator[Edit]:
    """Yield an edit for each gap between retained values whose text differs in `edited`."""
    parts = PLACEHOLDER.split(edited)
    kept = [spans[int(index)] for index in parts[1::2]]
    ends, starts = (
        [call_span.start, *(span.end for span in kept)],
        [*(span.start for span in kept), call_span.end],
    )
    for start, end, new in zip(ends, starts, parts[::2], strict=True):
        if _slice_source(code, start, end) != new:
            yield Edit(Span(call_span.cell, start, end), new)


def _apply_argument_changes(
    call: libcst.Call,
    renames: Mapping[ArgumentKey, str],
    removals: Collection[ArgumentKey],
    values: Mapping[ArgumentKey, str],
    prepended: Sequence[str],
) -> libcst.Call:
    import libcst

    from arviz_audit.editing.argument_list import ArgumentList

    arguments, pending = ArgumentList(call), dict(values)
    for index, argument in reversed(list(enumerate(call.args))):
        key: ArgumentKey = argument.keyword.value if argument.keyword else index
        if argument.star:
            continue
        if key in removals:
            arguments.remove_argument(index)
            continue
        if key in renames:
            arguments.update_argument(
                index, keyword=libcst.Name(renames[key]), equal=arguments.get_equal_sign(argument)
            )
        if value := pending.pop(key, None) or pending.pop(renames.get(key, key), None):
            arguments.update_argument(index, value=libcst.parse_expression(value))
    for key, value in pending.items():
        arguments.add_argument(key if isinstance(key, str) else None, libcst.parse_expression(value))
    for value in reversed(prepended):
        arguments.insert_argument(0, libcst.Arg(libcst.parse_expression(value)))
    return arguments.build_call()
