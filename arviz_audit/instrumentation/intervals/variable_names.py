"""Derive a name for unlabelled draws from the variable, key or expression that the user's code passed."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import FrameType
from typing import Any

from ..source_map import SourceMap
from ..words import parse_names
from .reductions import DEFAULT_NAME

MAX_NAME_LENGTH = 60
MAX_DICT_SIZE = 1000  # a larger dict is not searched for the draws
# These attributes and functions return the same values in another shape or container.
RESHAPE_NAMES = parse_names("""
    values data T azstats ravel flatten reshape squeeze stack transpose to_numpy copy astype array
    asarray concatenate hstack vstack
""")
GROUP_NAMES = ("posterior", "prior", "posterior_predictive", "prior_predictive", "predictions", "post")


def is_unnamed(data: Any) -> bool:
    """Return whether `data` has no variable name. A name that starts with `_` is library-generated."""
    if hasattr(type(data), "data_vars") or hasattr(data, "groups") or isinstance(data, dict):
        return False
    if isinstance(data, (list, tuple)) and data:  # one item for each model
        return is_unnamed(data[0])
    name = getattr(data, "name", None)
    return not isinstance(name, str) or name.startswith("_")


def infer_argument_name(source_map: SourceMap, function_name: str, parameter: str, index: int) -> str:
    """Return a name for an argument of the active interval call. An `index` of -1 means the receiver."""
    frames = source_map.get_user_frames()
    return (
        _describe_argument(source_map, frames, function_name, parameter, index)[:MAX_NAME_LENGTH]
        or DEFAULT_NAME
    )


def _describe_argument(
    source_map: SourceMap, frames: Sequence[FrameType], callee: str, parameter: str, index: int
) -> str:
    call = source_map.find_call_node(frames[0], callee) if frames else None
    if call is None:
        return ""
    argument = {keyword.arg: keyword.value for keyword in call.keywords}.get(parameter)
    if index < 0:
        argument = getattr(call.func, "value", None)
    elif index < len(call.args):
        argument = call.args[index]
    if argument is None or isinstance(argument, ast.Starred):
        return ""
    node, code = _strip_reshaping(argument), frames[0].f_code
    parameters = code.co_varnames[: code.co_argcount]
    if isinstance(node, ast.Name) and node.id in parameters:  # prefer the caller's more specific name
        outer_index = parameters.index(node.id) - (parameters[0] == "self")
        if outer_name := _describe_argument(source_map, frames[1:], code.co_name, node.id, outer_index):
            return outer_name
    return _describe_node(node, {**frames[0].f_globals, **frames[0].f_locals})


def _strip_reshaping(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in RESHAPE_NAMES:
        receiver = node.func.value  # type: ignore[attr-defined]
        is_function = isinstance(receiver, ast.Name) and receiver.id in ("np", "numpy", "jnp") and node.args
        return _strip_reshaping(node.args[0] if is_function else receiver)
    if isinstance(node, ast.Attribute) and node.attr in RESHAPE_NAMES:
        return _strip_reshaping(node.value)
    if isinstance(node, ast.Subscript):
        keys = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if all(ast.unparse(key) in (":", "...", "None") for key in keys):
            return _strip_reshaping(node.value)
    return node


def _describe_node(node: ast.expr, variables: dict[str, Any]) -> str:
    if isinstance(node, ast.Name):
        return _find_dict_key(variables.get(node.id), variables) or node.id
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        key = variables.get(node.slice.id) if isinstance(node.slice, ast.Name) else key
        if isinstance(key, str):
            return str(key)
        if type(key) is int:
            return f"{_describe_node(_strip_reshaping(node.value), variables)}[{key}]"
    if isinstance(node, ast.Attribute) and ast.unparse(node.value).rpartition(".")[2] in GROUP_NAMES:
        return node.attr
    if isinstance(node, ast.BinOp):
        left, right = (
            _describe_node(_strip_reshaping(operand), variables) for operand in (node.left, node.right)
        )
        names = (
            ast.Name(f"({text})" if isinstance(operand, ast.BinOp) else text)
            for operand, text in ((node.left, left), (node.right, right))
        )
        return ast.unparse(ast.BinOp(next(names), node.op, next(names)))
    return ast.unparse(node)


def _find_dict_key(value: Any, variables: dict[str, Any]) -> str:
    """Return the dict key of `value` if a variable holds it too, as in `for key, draws in d.items()`."""
    string_values = {variable for variable in variables.values() if type(variable) is str}
    for container in variables.values() if hasattr(value, "shape") else ():
        if type(container) is dict and len(container) <= MAX_DICT_SIZE:
            for key, item in container.items():
                if item is value and key in string_values:
                    return str(key)
    return ""
