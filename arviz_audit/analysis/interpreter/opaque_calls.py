"""Propagate intervals and labels through opaque calls, such as `print` or `fill_between`."""

import ast

from arviz_audit.analysis.call_models import name_heuristics
from arviz_audit.analysis.interpreter import interval_construction
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.interval import LinkScope
from arviz_audit.analysis.model.string_labels import NEW_FIGURE_FUNCTIONS, link_argument_labels, mark_tested
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    Const,
    IntervalSet,
    ListValue,
    StdMultiple,
    Value,
    collect_intervals,
    collect_labels,
    derive_value,
)

STRING_FUNCTIONS = {"format", "join", "strip", "dedent", "ljust", "rjust", "center", "str"}
STRING_MATCH_FUNCTIONS = {
    "startswith",
    "endswith",
    "contains",
    "filter",
    "get",
    "drop",
    "sel",
    "raises",
    "replace",
    "search",
}
METADATA_FUNCTIONS = {"len", "range", "isinstance", "type", "zeros_like", "ones_like"}


def evaluate_opaque_call(
    interpreter: Interpreter,
    node: ast.Call,
    name: str,
    receiver: Value,
    arguments: Arguments,
    has_known_result: bool,
) -> Value:
    """Link the labels and intervals of an opaque call, and derive its result from all of its operands."""
    figure_state = interpreter.frame.figure_state
    if name in NEW_FIGURE_FUNCTIONS:
        figure_state.start_figure()
    elif name in METADATA_FUNCTIONS:
        return UNKNOWN
    intervals = _collect_call_intervals(interpreter, node, name, receiver, arguments, has_known_result)
    if intervals and (
        name in name_heuristics.BAND_FUNCTIONS
        or name in name_heuristics.LINE_AND_POINT_FUNCTIONS
        or "plot" in name
    ):
        figure_state.record_drawing(node, intervals, on_receiver=True)
    labels = collect_labels((receiver, *arguments.positional, *arguments.keywords.values()))
    if not labels or has_known_result:
        return derive_value(intervals)
    if name in STRING_MATCH_FUNCTIONS:
        mark_tested(Value(labels=labels))
        return derive_value(intervals)
    figure_state.attach_labels(node, labels)
    if name in name_heuristics.LINE_AND_POINT_FUNCTIONS and not all(
        isinstance(data, Const | ListValue) for data in arguments.positional
    ):
        for label in (arguments.get_value("label") or UNKNOWN).labels:
            label.is_line_legend = True
    for label in receiver.labels if name == "format" else ():
        label.direct_intervals |= intervals
        label.precedes_values = True
    link_argument_labels(name, arguments, intervals, is_band=name in name_heuristics.BAND_FUNCTIONS)
    return Value(intervals=intervals, labels=labels) if name in STRING_FUNCTIONS else derive_value(intervals)


def _collect_call_intervals(
    interpreter: Interpreter,
    node: ast.Call,
    name: str,
    receiver: Value,
    arguments: Arguments,
    has_known_result: bool,
) -> IntervalSet:
    operands = [receiver, *arguments.positional, *arguments.keywords.values()]
    error_bars = (
        arguments.get_value("yerr")
        or arguments.get_value("xerr")
        or (arguments.get_value("", 2) if name == "errorbar" else None)
    )
    if isinstance(error_bars, StdMultiple):
        return interval_construction.record_half_width(interpreter, node, error_bars, is_drawn=True)
    if (
        name in name_heuristics.FILL_FUNCTIONS
        and len(arguments.positional) == 3
        and not isinstance(operands[3], Const)
        and not isinstance(operands[2], Const)
    ):
        del operands[1]  # the first argument is the x grid; the next two are the bounds of the band
    intervals = collect_intervals(operands)
    if name in name_heuristics.BAND_FUNCTIONS:
        for interval in intervals:
            interval.link_scope = LinkScope.FULL if interval.link_scope else LinkScope.NONE
    if not intervals and not has_known_result and name_heuristics.may_return_interval(name, arguments):
        return interpreter.record_opaque_interval(node, name)
    return intervals
