"""Constant folding of arithmetic, comparisons, built-in functions and format specs."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from arviz_audit.analysis.interpreter.containers import join_elements
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    Const,
    DictValue,
    LinearTerm,
    ListValue,
    Value,
    get_constant,
    get_number,
    get_numbers,
    make_dict,
    make_list,
)
from arviz_audit.core.lazy_regex import compile_lazily

ARITHMETIC_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
NON_DIVIDING_OPERATORS = (operator.add, operator.sub, operator.mul)
TAIL_FACTORS = (0.5, 1, 2, 50, 100)
COMPARISON_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
NUMBER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": int,
    "float": float,
    "round": round,
    "abs": abs,
    "str": str,
    "numpy.round": round,
}
SEQUENCE_CONVERTERS = {"list", "tuple", "numpy.array", "numpy.asarray", "jax.numpy.array", "torch.tensor"}
FOLDABLE_FUNCTIONS = {path.rpartition(".")[2] for path in (*NUMBER_FUNCTIONS, *SEQUENCE_CONVERTERS)} | {
    "dict",
    "enumerate",
    "zip",
    "reversed",
    "sorted",
}
SIMPLE_FORMAT_SPEC = compile_lazily(r"\.?\d{0,2}(?:\.\d)?[%fgds]?")


def fold_arithmetic(op: ast.operator, left: Value, right: Value) -> Value | None:
    apply = ARITHMETIC_OPERATORS.get(type(op))
    if apply is None:
        return None
    if type(left) is Value or type(right) is Value:
        return None
    if get_number(left) is not None and get_number(right) is not None:
        return (
            Const(apply(get_constant(left), get_constant(right)))
            if get_constant(right) or apply in NON_DIVIDING_OPERATORS
            else None
        )
    is_array = any(isinstance(operand, ListValue) and operand.inferred_type for operand in (left, right))
    lefts, rights = (get_numbers(left), get_numbers(right)) if is_array else (None, None)
    if (
        lefts
        and rights
        and 1 in (len(lefts), len(rights))
        and (all(rights) or apply in NON_DIVIDING_OPERATORS)
    ):
        result = make_list([Const(apply(first, second)) for first in lefts for second in rights])
        result.inferred_type = left.inferred_type or right.inferred_type
        return result
    return None


def fold_linear_term(node: ast.BinOp, left: Value, right: Value) -> Value | None:
    """Fold arithmetic that may convert an unknown level to a tail probability, like `(1 - prob) / 2`."""
    is_left_known = get_number(left) is not None
    factor, other, other_node = (left, right, node.right) if is_left_known else (right, left, node.left)
    apply, number = ARITHMETIC_OPERATORS.get(type(node.op)), get_number(factor)
    if number not in TAIL_FACTORS or apply is None or (apply not in NON_DIVIDING_OPERATORS and is_left_known):
        return None
    if other is UNKNOWN and isinstance(other_node, ast.Name | ast.Attribute):
        other = LinearTerm(other_node.id if isinstance(other_node, ast.Name) else other_node.attr)
    if not isinstance(other, LinearTerm):
        return None
    at_zero, at_one = (
        apply(number, x) if is_left_known else apply(x, number)
        for x in (other.intercept, other.intercept + other.slope)
    )
    return LinearTerm(other.symbol, at_one - at_zero, at_zero)


def fold_comparison(op: ast.cmpop, left: Value, right: Value) -> Value | None:
    if isinstance(op, ast.In | ast.NotIn) and isinstance(left, Const) and isinstance(right, ListValue):
        has_constant_items = right.is_complete and all(isinstance(item, Const) for item in right.items)
        is_member = left.value in map(get_constant, right.items)
        return Const(is_member == isinstance(op, ast.In)) if has_constant_items else None
    compare = COMPARISON_OPERATORS.get(type(op))
    if not (compare and isinstance(left, Const) and isinstance(right, Const)):
        return None
    try:
        return Const(compare(left.value, right.value))
    except TypeError:
        return None


def render_field(value: Value, format_spec: Value | None) -> str | None:
    """Return the text of an f-string field with `value` and `format_spec`, or None if it is unknown."""
    spec = get_constant(format_spec) if format_spec else ""
    if not isinstance(value, Const) or not isinstance(spec, str) or not SIMPLE_FORMAT_SPEC.fullmatch(spec):
        return None
    try:
        return format(value.value, spec)
    except TypeError, ValueError, OverflowError:
        return None


def fold_library_call(function_path: str, arguments: Arguments) -> Value | None:
    """Return the result of a built-in or NumPy function on known `arguments`; None if it is not modeled."""
    positional = arguments.positional
    first = positional[0] if positional else UNKNOWN
    if (
        function_path in NUMBER_FUNCTIONS
        and positional
        and all(get_number(value) is not None for value in positional)
    ):
        try:
            return Const(NUMBER_FUNCTIONS[function_path](*map(get_constant, positional)))
        except TypeError:
            return None
    if function_path == "dict":
        base = first if isinstance(first, DictValue) else make_dict({}, first if positional else None)
        return make_dict(
            base.entries | arguments.keywords, UNKNOWN if arguments.may_have_more else base.other_value
        )
    if function_path == "enumerate" and positional:
        return _fold_zip([first], with_index=True)
    if function_path == "zip" and positional:
        return _fold_zip(positional)
    return _fold_sequence_call(function_path, first, arguments) if isinstance(first, ListValue) else None


def _fold_sequence_call(function_path: str, sequence: ListValue, arguments: Arguments) -> Value | None:
    if function_path in SEQUENCE_CONVERTERS:
        return make_list(sequence.items[:], sequence.is_complete)
    if function_path == "reversed":
        return make_list(sequence.items[::-1], sequence.is_complete)
    if function_path == "sorted" and (numbers := get_numbers(sequence)) and "key" not in arguments.keywords:
        descending = bool(get_constant(arguments.get_value("reverse")))
        return make_list([Const(item) for item in sorted(numbers, reverse=descending)])
    return None


def _fold_zip(iterables: list[Value], with_index: bool = False) -> Value:
    """Return the rows of `zip`, up to the shortest known sequence, so that a loop sees each level."""
    known_sequences = [
        iterable.items for iterable in iterables if isinstance(iterable, ListValue) and iterable.is_complete
    ]
    columns = [
        iterable.items
        if isinstance(iterable, ListValue) and iterable.is_complete
        else join_elements(iterable)
        for iterable in iterables
    ]
    rows: list[Value] = []
    for index in range(min(map(len, known_sequences), default=1)):
        row = [column[index] if isinstance(column, list) else column for column in columns]
        rows.append(make_list([Const(index) if known_sequences else UNKNOWN, *row] if with_index else row))
    return make_list(rows, is_complete=bool(known_sequences))
