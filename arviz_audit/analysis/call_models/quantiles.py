"""Equal-tailed intervals computed from quantiles, in one call or in a pair of calls."""

import ast
from itertools import combinations

from msgspec import Struct

from arviz_audit.analysis.model.interval import Interval, LinkScope, is_same_level
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    LibraryObject,
    LinearTerm,
    ListValue,
    Ref,
    Value,
    get_number,
)
from arviz_audit.core.model import IntervalSpec, Kind
from arviz_audit.libraries.interval_functions.quantiles import (
    ARRAY_LIBRARIES,
    INTERVAL_METHOD,
    KEYWORDS,
    SCALES,
    SYMMETRIC,
)

MAX_PAIR_DISTANCE = 30  # lines
USUAL_LEVEL_RANGE = (0.51, 0.97)  # quartiles and wider ranges mostly describe or trim data
EXPLANATION = "quantiles give an equal-tailed interval"


class Tail(Struct):
    """One bound of an interval, which is kept until the opposite bound is found."""

    interval: Interval
    line: int
    quantile: Value
    scale: int = 1
    kind: Kind | None = "eti"  # None if the interval is of either kind
    link_scope: LinkScope = LinkScope.FULL  # of the interval once it has both bounds


def _are_symmetric_tails(first: Value, second: Value, scale: int) -> bool:
    """Return whether `first` and `second` cut off equal tails, which an HDI search does not."""
    low, high = get_number(first), get_number(second)
    if low is not None and high is not None:
        return 0 < min(low, high) < max(low, high) and is_same_level((low + high) / scale, 1)
    if isinstance(first, LinearTerm) and isinstance(second, LinearTerm):
        is_mirrored = first.symbol == second.symbol and abs(first.slope + second.slope) < 1e-9
        return is_mirrored and is_same_level((first.intercept + second.intercept) / scale, 1)
    # An unknown `alpha` is symmetric to `1 - alpha`.
    known_quantiles = [quantile for quantile in (first, second) if quantile is not UNKNOWN]
    return (
        len(known_quantiles) == 1
        and isinstance(known_quantiles[0], LinearTerm)
        and (known_quantiles[0].slope, known_quantiles[0].intercept) == (-1, scale)
    )


def _compute_level(quantile: Value, scale: int) -> float | None:
    number = get_number(quantile)
    return None if number is None else round(abs(1 - 2 * number / scale), 6)


def _set_spec(interval: Interval, spec: IntervalSpec, link_scope: LinkScope = LinkScope.FULL) -> None:
    interval.old = interval.new = spec
    is_usual = spec.level is None or USUAL_LEVEL_RANGE[0] <= spec.level <= USUAL_LEVEL_RANGE[1]
    interval.link_scope = link_scope if is_usual else min(link_scope, LinkScope.ADJACENT)


def _infer_interval_kind(node: ast.Call, callee: Value, receiver: Value) -> Kind | None:
    """Return "eti", or None for a symmetric distribution, whose equal-tailed interval is also its HDI."""
    receiver_node = getattr(node.func, "value", None)
    constructor = receiver_node.func if isinstance(receiver_node, ast.Call) else None
    names = [getattr(constructor, "attr", getattr(constructor, "id", ""))]
    names += [receiver.cls] if isinstance(receiver, LibraryObject) else []
    names += callee.path.split(".")[-2:-1] if isinstance(callee, Ref) else []
    return "eti" if SYMMETRIC.isdisjoint(name.lower() for name in names) else None


def describe_quantile_call(
    interval: Interval,
    node: ast.Call,
    callee: Value,
    receiver: Value,
    arguments: Arguments,
    unpaired_tails: list[Tail],
) -> Interval | None:
    """Set the spec of `interval`. Return it, the interval that it completes, or None if it is no interval."""
    kind, interval.explanation = _infer_interval_kind(node, callee, receiver), EXPLANATION
    if interval.function == INTERVAL_METHOD:  # of a distribution
        level = get_number(arguments.get_value("confidence", 0) or arguments.get_value("alpha"))
        if level and 0 < level < 1:
            _set_spec(interval, IntervalSpec(kind, level))
        return interval
    takes_data = isinstance(callee, Ref) and callee.path.startswith(ARRAY_LIBRARIES)
    quantile_argument = arguments.get_value("", int(takes_data)) or next(
        filter(None, map(arguments.get_value, KEYWORDS)), None
    )
    if any(
        _is_grid(argument) for argument in (*node.args[-1:], *(keyword.value for keyword in node.keywords))
    ):
        return None  # knots or bins
    scale = SCALES[interval.function]
    quantiles = (
        quantile_argument.items[:20]
        if isinstance(quantile_argument, ListValue)
        else [quantile_argument]
        if quantile_argument
        else []
    )
    if len(quantiles) > 1:
        _describe_quantile_list(interval, kind, quantiles, scale)
        return interval
    return (
        pair_tail(Tail(interval, node.lineno, quantiles[0], scale, kind), unpaired_tails)
        if quantiles
        else None
    )


def _is_grid(node: ast.expr) -> bool:
    call = node.value if isinstance(node, ast.Subscript) else node
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("linspace", "arange")


def pair_tail(tail: Tail, unpaired_tails: list[Tail]) -> Interval | None:
    """Return the interval of the opposite tail in `unpaired_tails`, or else add `tail` and return its own.

    Return None for a median, minimum or maximum.
    """
    level = _compute_level(tail.quantile, tail.scale)
    if level in (0, 1):
        return None
    for other in reversed(unpaired_tails[-8:]):
        is_compatible = (other.scale, other.link_scope) == (tail.scale, tail.link_scope)
        if (
            is_compatible
            and abs(other.line - tail.line) <= MAX_PAIR_DISTANCE
            and _are_symmetric_tails(other.quantile, tail.quantile, tail.scale)
        ):
            unpaired_tails.remove(other)
            _set_spec(other.interval, IntervalSpec(tail.kind, level), tail.link_scope)
            other.interval.inner_levels = ()
            return other.interval
    unpaired_tails.append(tail)
    if level:  # an unpaired tail may be one bound at that level, or a one-sided bound
        _set_spec(tail.interval, IntervalSpec(tail.kind, level), LinkScope.NONE)
        tail.interval.inner_levels = (round((1 + level) / 2, 6),)
    return tail.interval


def _describe_quantile_list(
    interval: Interval, kind: Kind | None, quantiles: list[Value], scale: int
) -> None:
    levels = {
        _compute_level(first, scale)
        for first, second in combinations(quantiles, 2)
        if _are_symmetric_tails(first, second, scale)
    }
    known_levels = sorted(filter(None, levels))
    low, high = get_number(quantiles[0]), get_number(quantiles[-1])
    if levels:
        _set_spec(
            interval, IntervalSpec(kind, None if None in levels or not known_levels else known_levels[-1])
        )
        interval.inner_levels = tuple(known_levels[:-1])
    elif len(quantiles) == 2 and low is not None and high is not None and low < scale / 2 < high:
        _set_spec(interval, IntervalSpec(None, round((high - low) / scale, 6)))


def find_literal_quantiles(node: ast.Call) -> list[ast.expr]:
    """Return the nodes of the two quantiles of `node` if they are ascending literals, else an empty list."""
    for argument in [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg in KEYWORDS)]:
        match getattr(argument, "elts", None):
            case [ast.Constant(float() | int() as low), ast.Constant(float() | int() as high)] as pair if (
                low < high
            ):
                return list(pair)
    return []
