"""Interpret calls of the project's functions, once per distinct set of relevant arguments."""

import ast
from collections.abc import Hashable
from functools import partial

from msgspec.structs import replace

from arviz_audit.analysis.interpreter.call_filter import is_small_function
from arviz_audit.analysis.interpreter.function_summaries import (
    MAX_KEY_DEPTH,
    FunctionSummary,
    copy_value,
    get_children,
    make_rc_key,
    make_value_key,
    map_arguments,
    overwrite_fields,
)
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.interval import UNKNOWN_SPEC, Interval
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.values import (
    NO_INTERVALS,
    NONE,
    UNKNOWN,
    Arguments,
    Class,
    Const,
    Function,
    Instance,
    IntervalSet,
    Value,
    attach_type,
    collect_intervals,
    collect_labels,
    derive_value,
    is_tracked,
    join_all,
    make_dict,
    make_list,
    may_contain_level,
)
from arviz_audit.analysis.types import inference
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.lexicon.vocabulary import KeywordPrefilter
from arviz_audit.project.module_index import load_module

CYCLE_CHECK_DEPTH = 8
INTERVAL_PARAMETER = compile_lazily(
    r"hdi|hpd|eti|(?:^|_)ci(?:_|$)|interval|prob|level|kind|method|var_?names?"
)


def should_follow_call(interpreter: Interpreter, function: Function, arguments: Arguments) -> bool:
    return interpreter.is_local(function) or interpreter.call_filter.should_interpret_call(
        function, arguments
    )


def call_function(
    interpreter: Interpreter, node: ast.expr, function: Function, arguments: Arguments
) -> Value:
    argument_values = arguments.list_values()
    is_recursive = function in (
        interpreter.call_stack if interpreter.prefilter else interpreter.call_stack[-1:]
    )
    if is_recursive or not interpreter.call_filter.should_interpret_call(function, arguments):
        return derive_value(collect_intervals(argument_values))
    if interpreter.frame.is_local:
        interpreter.call_site = interpreter.get_span(node)
    keep_all_arguments = interpreter.is_local(function) and (
        not interpreter.call_stack or interpreter.call_filter.is_directly_relevant(function)
    )
    if not (keep_all_arguments or is_small_function(function)):
        arguments = _generalize_arguments(function, arguments)
    start = len(interpreter.dependencies)
    result = _compute_call_result(interpreter, function, arguments)
    if result is None:
        return derive_value(
            interpreter.record_opaque_interval(node, "call") | collect_intervals(argument_values)
        )
    dependencies = interpreter.merge_dependencies(start)
    if isinstance(node, ast.Call) and dependencies:
        interpreter.frame.figure_state.record_drawing(node, dependencies, on_receiver=False)
    for label in collect_labels(argument_values):
        label.direct_intervals |= dependencies if not label.intervals and not label.is_key else NO_INTERVALS
    return result


def _generalize_arguments(function: Function, arguments: Arguments) -> Arguments:
    """Replace irrelevant constants and arrays with `UNKNOWN`, so that more calls share a summary."""

    def generalize_value(name: object, value: Value) -> Value:
        if (
            value.intervals
            or value is NONE
            or may_contain_level(value)
            or INTERVAL_PARAMETER.search(str(name))
        ):
            return value
        if type(value) is Const and all(label.is_key for label in value.labels):
            return UNKNOWN
        is_array = type(value) is Value and not is_tracked(value)
        return UNKNOWN if is_array else value

    names = [parameter.arg for parameter in function.node.args.posonlyargs + function.node.args.args]
    positional = [
        *map(generalize_value, names, arguments.positional, strict=False),
        *arguments.positional[len(names) :],
    ]
    keywords = {name: generalize_value(name, value) for name, value in arguments.keywords.items()}
    return Arguments(positional, keywords, arguments.may_have_more)


def _compute_call_result(interpreter: Interpreter, function: Function, arguments: Arguments) -> Value | None:
    """Return the result of the call; None if it is in a cycle of imported functions or over budget."""
    if isinstance(function.node, ast.Lambda):  # it may share a pair of quantiles with its caller
        return enter_function(interpreter, function, arguments) if _consume_call_budget(interpreter) else None
    if interpreter.prefilter and not interpreter.is_local(function):
        if all(_is_shareable(interpreter, value) for value in arguments.list_values()):
            summary = _summarize_in_cache(interpreter, function, map_arguments(arguments, copy_value))
            return _replay_summary(interpreter, summary, arguments, is_from_cache=True) if summary else None
        # In a deep stack, let the module cache detect a cycle once, so that not every document traverses it.
        is_deep = len(interpreter.call_stack) > CYCLE_CHECK_DEPTH
        if is_deep and not _summarize_in_cache(
            interpreter, function, map_arguments(arguments, lambda _: UNKNOWN)
        ):
            return None
    summary, is_fresh = _summarize_call(interpreter, function, arguments)
    if summary is None:
        return None
    return summary.result if is_fresh else _replay_summary(interpreter, summary, arguments)


def _is_shareable(interpreter: Interpreter, value: Value, depth: int = MAX_KEY_DEPTH + 2) -> bool:
    """Return whether `value` has no state of the document, so that the module cache may store it."""
    if value.intervals or value.labels or (value.inferred_type and value.inferred_type.source_calls):
        return False
    if isinstance(value, Function):
        return not interpreter.is_local(value)
    cls = value.cls if isinstance(value, Instance) else value
    if isinstance(cls, Class) and cls.is_local:
        return False
    children = get_children(value)
    return not children or (
        depth > 0 and all(_is_shareable(interpreter, child, depth - 1) for child in children)
    )


def _summarize_in_cache(
    interpreter: Interpreter, function: Function, arguments: Arguments
) -> FunctionSummary | None:
    cache_interpreter = interpreter.module_cache.interpreter
    saved_state = cache_interpreter.rc, cache_interpreter.guard, cache_interpreter.is_error_handled
    cache_interpreter.rc, cache_interpreter.guard, cache_interpreter.is_error_handled = (
        interpreter.rc,
        interpreter.guard,
        False,
    )
    try:
        summary, _ = _summarize_call(cache_interpreter, function, arguments)
    finally:
        cache_interpreter.rc, cache_interpreter.guard, cache_interpreter.is_error_handled = saved_state
        cache_interpreter.dependencies.clear()
    return summary


def _consume_call_budget(interpreter: Interpreter) -> bool:
    interpreter.module_cache.remaining_calls -= 1
    return interpreter.module_cache.remaining_calls >= 0


def _summarize_call(
    interpreter: Interpreter, function: Function, arguments: Arguments
) -> tuple[FunctionSummary | None, bool]:
    """Return the call's summary, and whether it was just computed and so needs no replay."""
    cycle_detector = None if interpreter.prefilter else interpreter.module_cache.cycle_detector
    if cycle_detector and cycle_detector.detect_cycle(function):
        return None, False
    argument_keys = list(map(make_value_key, arguments.list_values()))
    key = _make_call_key(interpreter, function, arguments), *argument_keys
    call_site = None if interpreter.is_local(function) else interpreter.call_site
    summary_by_site = interpreter.summaries.get(key, {})
    if None in summary_by_site:
        return summary_by_site[None], False
    if call_site in summary_by_site or not _consume_call_budget(interpreter):
        interpreter.site_record_count += 1
        return summary_by_site.get(call_site), False
    start, model, record_count = (
        len(interpreter.dependencies),
        interpreter.model,
        interpreter.site_record_count,
    )
    earlier_writes, model.interpreted_writes = model.interpreted_writes, set()
    if cycle_detector:
        cycle_detector.enter_function(function)
    try:
        result = enter_function(interpreter, function, arguments)
    finally:
        is_cyclic = cycle_detector and cycle_detector.exit_function(function)
        rc_writes, model.interpreted_writes = frozenset(model.interpreted_writes), earlier_writes
        model.interpreted_writes |= rc_writes
    if is_cyclic:
        return None, False
    pairs = enumerate(zip(arguments.list_values(), argument_keys, strict=True))
    mutated = {
        index: copy_value(value) for index, (value, old_key) in pairs if make_value_key(value) != old_key
    }
    summary = FunctionSummary(
        result, interpreter.merge_dependencies(start), interpreter.rc, mutated, rc_writes
    )
    if interpreter.module_cache.remaining_calls >= 0:
        # A summary that recorded nothing at the call site is valid for every call site.
        site_key = None if interpreter.site_record_count == record_count else call_site
        interpreter.summaries.setdefault(key, {})[site_key] = replace(summary, result=copy_value(result))
    return summary, True


def _make_call_key(interpreter: Interpreter, function: Function, arguments: Arguments) -> Hashable:
    """Return the cache key of a call, excluding its call site and its argument values."""
    is_local = interpreter.is_local(function)
    state = (
        make_rc_key(interpreter.rc),
        interpreter.guard,
        interpreter.is_unreachable,
        interpreter.is_error_handled and is_local,
    )
    # Labels are checked only in a function that the document calls directly.
    is_called_directly = not is_local and interpreter.frame and interpreter.frame.is_local
    return (
        make_value_key(function),
        state,
        is_called_directly,
        tuple(arguments.keywords),
        arguments.may_have_more,
    )


def _replay_summary(
    interpreter: Interpreter, summary: FunctionSummary, arguments: Arguments, *, is_from_cache: bool = False
) -> Value:
    convert = (
        partial(_register_cached_intervals, interpreter) if is_from_cache else lambda intervals: intervals
    )
    for index, value in summary.mutated_arguments.items():
        overwrite_fields(arguments.list_values()[index], copy_value(value, convert))
    if summary.dependencies:
        interpreter.dependencies.append(convert(summary.dependencies))
    if not interpreter.is_unreachable:
        interpreter.rc = summary.rc
        interpreter.model.interpreted_writes |= summary.rc_writes
    return copy_value(summary.result, convert)


def copy_from_cache(interpreter: Interpreter, value: Value) -> Value:
    """Copy `value` from the module cache, relocating its intervals to the current statement."""
    if value.intervals:
        interpreter.call_site = interpreter.get_statement_span()
    return copy_value(value, partial(_register_cached_intervals, interpreter))


def _register_cached_intervals(interpreter: Interpreter, intervals: IntervalSet) -> IntervalSet:
    """Register copies of the module cache's `intervals`, located at the document's current call site."""
    ordered = sorted(
        intervals, key=lambda interval: (interval.origin or (), interval.function, str(interval.new))
    )
    return frozenset(
        interpreter.register_interval(_relocate_interval(interpreter, interval), interval)
        for interval in ordered
    )


def _relocate_interval(interpreter: Interpreter, interval: Interval) -> Interval:
    relocated = replace(interval, span=interpreter.call_site)
    if interval.origin and any(
        name in load_module(interval.origin[0]).text for name in interpreter.mutated_imports
    ):
        relocated.old = relocated.new = UNKNOWN_SPEC
    return relocated


def enter_function(interpreter: Interpreter, function: Function, arguments: Arguments) -> Value:
    function.was_called = True
    frame = interpreter.create_frame(function.code, Scope(function.scope.path, function.scope))
    if isinstance(function.node, ast.Lambda) and interpreter.frame:  # two lambdas may form one pair of tails
        frame.unpaired_tails = interpreter.frame.unpaired_tails
    if (
        interpreter.prefilter
        and interpreter.frame
        and interpreter.frame.is_local
        and collect_intervals(arguments.list_values())
    ):
        frame.call_site = interpreter.call_site
        # The labels of an imported function are checked at each call that passes bounds to it.
        if not frame.is_local and interpreter.tracks_intervals:
            frame.claim_keywords = KeywordPrefilter(function.code.get_lines(function.node))
            frame.may_have_claims = bool(frame.claim_keywords)
    with interpreter.enter_frame(frame):
        interpreter.guard = interpreter.guard & function.guard or function.guard
        interpreter.call_stack.append(function)
        try:
            _bind_parameters(interpreter, function, arguments)
            if isinstance(function.node, ast.Lambda):
                return interpreter.run_nested(partial(interpreter.evaluate_node, function.node.body))
            interpreter.run_nested(partial(interpreter.run_statements, function.node.body))
        finally:
            interpreter.call_stack.pop()
    for rc in frame.rc_at_returns:
        interpreter.rc = interpreter.rc.join_with(rc)
    return join_all(frame.return_values)


def _bind_parameters(interpreter: Interpreter, function: Function, arguments: Arguments) -> None:
    parameters = function.node.args
    positional = parameters.posonlyargs + parameters.args
    keywords = dict(arguments.keywords)
    for index, parameter in enumerate(positional + parameters.kwonlyargs):
        if index < min(len(positional), len(arguments.positional)):
            value = arguments.positional[index]
        else:
            default = UNKNOWN if arguments.may_have_more else function.defaults.get(parameter.arg, UNKNOWN)
            value = keywords.pop(parameter.arg, default)
        if parameter.annotation and (type(value) is Value or value is NONE):
            inferred_type = inference.infer_annotation_type(interpreter.model.get_value(parameter.annotation))
            value = attach_type(derive_value(value.intervals), inferred_type) if inferred_type else value
        interpreter.frame.scope.bind_name(parameter.arg, value)
    # A call without arguments may represent unknown callers in other files.
    may_have_more = arguments.may_have_more or len(arguments.list_values()) <= bool(function.owner)
    if parameters.vararg:
        interpreter.frame.scope.bind_name(
            parameters.vararg.arg, make_list(arguments.positional[len(positional) :], not may_have_more)
        )
    if parameters.kwarg:
        interpreter.frame.scope.bind_name(
            parameters.kwarg.arg, make_dict(keywords, UNKNOWN if may_have_more else None)
        )
