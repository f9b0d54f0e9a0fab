"""Manually computed intervals: sorted draws indexed at both tails, and a mean ± standard deviations."""

import ast
import math

from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Const,
    DrawFraction,
    LinearTerm,
    StdMultiple,
    Value,
    get_number,
)
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.libraries.interval_functions.quantiles import NORMAL_MULTIPLIERS

STD_NAME = compile_lazily(r"(?i)(?:\w*_)?(?:sd|std\w*|sigma|se|sem)(?:_\w*|\d)?")
INTEGER_MULTIPLIERS = (2, 3)
MAX_TAIL_PROBABILITY = 0.16


def _get_last_name(node: ast.expr) -> str:
    """Return the last name or string key in `node`, such as "sd" for `table["sd"]` and for `sd[0]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
        case ast.Call(inner) | ast.Subscript(inner):
            return _get_last_name(inner)
    return ""


def _may_be_tail_probability(value: Value) -> bool:
    """Return whether `value` may be the fraction of the draws below one bound of an interval."""
    if isinstance(value, LinearTerm):
        return abs(value.slope) == 0.5
    number = get_number(value)
    return number is not None and 0 < min(number, 1 - number) <= MAX_TAIL_PROBABILITY


def evaluate_product(node: ast.BinOp, left: Value, right: Value) -> Value | None:
    """Evaluate a known factor times a draw count or a standard deviation; None for other products."""
    is_left_factor = type(left) is Const or right is UNKNOWN
    factor, other, other_node = (left, right, node.right) if is_left_factor else (right, left, node.left)
    number = get_number(factor)
    if isinstance(other, StdMultiple):
        return StdMultiple(other.multiplier * number, other.is_certain) if number else None
    if number in NORMAL_MULTIPLIERS and not isinstance(other, Const):
        return StdMultiple(number, is_certain=True)
    if (other is UNKNOWN or (number and type(other) is LinearTerm)) and _may_be_tail_probability(factor):
        return DrawFraction(factor)
    if (
        number in INTEGER_MULTIPLIERS
        and type(other) is Value
        and STD_NAME.fullmatch(_get_last_name(other_node))
    ):
        return StdMultiple(number, is_certain=False)
    return None


def compute_normal_cdf(z_score: float) -> float:
    """Return the standard normal CDF at `z_score`, rounded to four decimals."""
    return round(0.5 * math.erfc(-z_score / math.sqrt(2)), 4)


def get_index_fraction(index: Value) -> Value | None:
    """Return the quantile that `index` selects from sorted draws: `int(0.05 * n)`, or 250 of 10,000."""
    if isinstance(index, DrawFraction):
        return index.fraction
    position = get_number(index)
    if position is None or position < 20:
        return None
    for draw_count in (1000, 2000, 4000, 5000, 10_000, 100_000):
        for tail in (0.025, 0.975):
            if abs(position - tail * draw_count) <= 1:
                return Const(tail)
    return None
