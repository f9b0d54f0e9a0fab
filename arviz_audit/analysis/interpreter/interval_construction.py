"""Record the intervals that are computed without ArviZ: by other libraries, quantiles or arithmetic."""

import ast
import re
from functools import partial

from arviz_audit.analysis.call_models import manual_intervals, quantiles, third_party_calls
from arviz_audit.analysis.call_models.quantiles import Tail
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.interval import Interval, LinkScope
from arviz_audit.analysis.model.values import NO_INTERVALS, Arguments, Const, IntervalSet, StdMultiple, Value
from arviz_audit.core.model import IntervalSpec
from arviz_audit.libraries.interval_functions.schema import LevelFormat
from arviz_audit.project.file_index import list_directory
from arviz_audit.project.module_index import load_module


def _get_file_code(interpreter: Interpreter) -> str:
    if interpreter.prefilter and interpreter.frame.is_local:
        return interpreter.prefilter.code
    return load_module(interpreter.frame.scope.path).text


def record_library_interval(
    interpreter: Interpreter, node: ast.Call, name: str, callee: Value, arguments: Arguments
) -> IntervalSet | None:
    """Record the call's interval. Return None if the table does not determine whether it has one."""
    entry = third_party_calls.find_table_entry(name, callee, partial(_get_file_code, interpreter))
    if entry is None:
        return None
    texts = (
        (_get_file_code(interpreter), *list_directory(interpreter.frame.scope.path.parent))
        if entry.override_pattern
        else ()
    )
    is_overridden = any(re.search(entry.override_pattern, text) for text in texts)
    interval = third_party_calls.build_third_party_interval(
        entry, name, arguments, interpreter.get_span(node), interpreter.rc, is_overridden
    )
    if interval is None:
        return None if entry.level_format is LevelFormat.ERROR_BAR else NO_INTERVALS
    return interpreter.record_interval(interval, node)


def record_quantile_interval(
    interpreter: Interpreter, node: ast.Call, name: str, callee: Value, receiver: Value, arguments: Arguments
) -> IntervalSet:
    new_interval = Interval(interpreter.get_span(node), name)
    interval = quantiles.describe_quantile_call(
        new_interval, node, callee, receiver, arguments, interpreter.frame.unpaired_tails
    )
    if (
        interval is new_interval
        and interpreter.frame.is_local
        and not interpreter.frame.code.block.is_display_only
    ):
        new_interval.tail_spans = tuple(map(interpreter.get_span, quantiles.find_literal_quantiles(node)))
    return _record_pairing(interpreter, node, new_interval, interval)


def record_sorted_index(interpreter: Interpreter, node: ast.Subscript, index: Value) -> IntervalSet:
    fraction = manual_intervals.get_index_fraction(index)
    if fraction is None:
        return NO_INTERVALS
    new_interval = Interval(
        interpreter.get_span(node), "cut of sorted draws", explanation="sorted draws are cut at equal tails"
    )
    return _record_pairing(
        interpreter,
        node,
        new_interval,
        quantiles.pair_tail(Tail(new_interval, node.lineno, fraction), interpreter.frame.unpaired_tails),
    )


def _create_std_interval(interpreter: Interpreter, node: ast.expr, std_multiple: StdMultiple) -> Interval:
    multiplier = abs(std_multiple.multiplier)
    explanation = f"that is how much of a normal distribution lies within {multiplier:g} sd of its mean"
    spec = IntervalSpec(None, round(2 * manual_intervals.compute_normal_cdf(multiplier) - 1, 3))
    link_scope = LinkScope.ADJACENT if std_multiple.is_certain else LinkScope.NONE
    return Interval(
        interpreter.get_span(node),
        f"mean ± {multiplier:g} sd",
        spec,
        spec,
        link_scope=link_scope,
        explanation=explanation,
    )


def record_half_width(
    interpreter: Interpreter, node: ast.expr, std_multiple: StdMultiple, *, is_drawn: bool
) -> IntervalSet:
    """Record `std_multiple` that is not added to a mean. Unless `is_drawn`, it may be one-sided."""
    interval = _create_std_interval(interpreter, node, std_multiple)
    if not is_drawn:
        interval.link_scope = LinkScope.NONE
        interval.inner_levels = (manual_intervals.compute_normal_cdf(abs(std_multiple.multiplier)),)
    return interpreter.record_interval(interval, node)


def record_band_bound(
    interpreter: Interpreter, node: ast.expr, std_multiple: StdMultiple, sign: int
) -> IntervalSet:
    new_interval = _create_std_interval(interpreter, node, std_multiple)
    fraction = Const(manual_intervals.compute_normal_cdf(sign * std_multiple.multiplier))
    tail = Tail(new_interval, node.lineno, fraction, kind=None, link_scope=new_interval.link_scope)
    return _record_pairing(
        interpreter, node, new_interval, quantiles.pair_tail(tail, interpreter.frame.unpaired_tails)
    )


def _record_pairing(
    interpreter: Interpreter, node: ast.expr, new_interval: Interval, paired_interval: Interval | None
) -> IntervalSet:
    """Record `paired_interval`, which is `new_interval`, an earlier interval that it completes, or None."""
    if paired_interval is new_interval:
        is_unpaired = (
            bool(interpreter.frame.unpaired_tails)
            and interpreter.frame.unpaired_tails[-1].interval is new_interval
        )
        return interpreter.record_interval(
            new_interval, node, deduplicate=not (is_unpaired or new_interval.is_opaque)
        )
    interpreter.dependencies.append(frozenset({paired_interval} if paired_interval else ()))
    return interpreter.dependencies[-1]
