"""Evaluate calls of ArviZ, of other libraries, and of the project's own functions."""

import ast

from msgspec.structs import replace

from arviz_audit.analysis.call_models import name_heuristics, third_party_calls
from arviz_audit.analysis.call_models.arviz_calls import build_arviz_interval
from arviz_audit.analysis.interpreter import (
    constant_folding,
    containers,
    interval_construction,
    version_guards,
)
from arviz_audit.analysis.interpreter.expressions import evaluate_items, get_attribute
from arviz_audit.analysis.interpreter.imports import import_module
from arviz_audit.analysis.interpreter.opaque_calls import evaluate_opaque_call
from arviz_audit.analysis.interpreter.rcparams_updates import is_rcparams, update_rcparams
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.interpreter.user_calls import call_function, should_follow_call
from arviz_audit.analysis.model.semantic_model import ArvizCall
from arviz_audit.analysis.model.string_labels import (
    NEW_FIGURE_FUNCTIONS,
    link_argument_labels,
    link_key_labels,
)
from arviz_audit.analysis.model.values import (
    NO_INTERVALS,
    UNKNOWN,
    Arguments,
    ArvizVersion,
    Class,
    Const,
    DictValue,
    DrawFraction,
    Function,
    Instance,
    IntervalSet,
    ListValue,
    LocalRef,
    Partial,
    Quantiles,
    Ref,
    SortedDraws,
    StdMultiple,
    Value,
    attach_type,
    collect_intervals,
    derive_value,
    get_constant,
    make_dict,
)
from arviz_audit.analysis.types import inference
from arviz_audit.libraries.api_snapshots import ArvizName
from arviz_audit.libraries.interval_functions.quantiles import NAMES as QUANTILE_NAMES
from arviz_audit.libraries.interval_functions.quantiles import SORT_FUNCTIONS, STD_FUNCTIONS
from arviz_audit.libraries.interval_functions.third_party import NAMES as TABLE_NAMES
from arviz_audit.project.import_scanner import IMPORT_FUNCTIONS

TABLE_CONSTRUCTORS = {"DataFrame", "Series", "concat", "Dataset", "from_records", "from_dicts"}
KEYWORD_COLUMN_FUNCTIONS = {"dict", "assign", "agg", "with_columns"}
HIGHER_ORDER_FUNCTIONS = {"apply", "map", "agg", "apply_along_axis", "pipe"}
CAST_FUNCTIONS = {
    "int",
    "float",
    "round",
    "floor",
    "ceil",
    "rint",
    "max",
    "min",
    "astype",
    "item",
    "to_numpy",
    "flatten",
}
CAST_PRESERVED_CLASSES = (DrawFraction, Quantiles, StdMultiple, SortedDraws)
MODELED_FUNCTIONS = {
    *CAST_FUNCTIONS,
    *SORT_FUNCTIONS,
    *STD_FUNCTIONS,
    *QUANTILE_NAMES,
    *constant_folding.FOLDABLE_FUNCTIONS,
    *version_guards.VERSION_FUNCTIONS,
    *HIGHER_ORDER_FUNCTIONS,
    *NEW_FIGURE_FUNCTIONS,
    *(path.rpartition(".")[2] for path in IMPORT_FUNCTIONS),
    "partial",
    "getattr",
}
MODELED_RECEIVERS = (ListValue, DictValue, Const, ArvizVersion)


def evaluate_arguments(interpreter: Interpreter, node: ast.Call) -> Arguments:
    positional, is_complete = evaluate_items(interpreter, node.args) if node.args else ([], True)
    arguments = Arguments(positional, {}, not is_complete)
    for keyword in node.keywords:
        value = interpreter.evaluate_node(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
        elif isinstance(value, DictValue):
            arguments.keywords |= {key: entry for key, entry in value.entries.items() if type(key) is str}
            arguments.may_have_more |= value.other_value is not None
        else:
            arguments.may_have_more = True
    return arguments


def evaluate_call(interpreter: Interpreter, node: ast.Call) -> Value:
    func, receiver = node.func, UNKNOWN
    callee = interpreter.evaluate_node(func)
    name = func.id if type(func) is ast.Name else ""
    if type(func) is ast.Attribute:
        name, receiver = func.attr, interpreter.receiver
        if type(func.value) is ast.Attribute and func.value.attr == "azstats":
            callee = Ref(name, ArvizName(f"azstats.{name}", "arviz_stats", is_preview=True), True)
    return _dispatch_call(interpreter, node, name, callee, receiver, evaluate_arguments(interpreter, node))


def _dispatch_call(
    interpreter: Interpreter, node: ast.Call, name: str, callee: Value, receiver: Value, arguments: Arguments
) -> Value:
    while type(callee) is Partial:
        bound_arguments = callee.arguments
        keywords, may_have_more = (
            bound_arguments.keywords | arguments.keywords,
            bound_arguments.may_have_more or arguments.may_have_more,
        )
        callee, arguments = (
            callee.function,
            Arguments(bound_arguments.positional + arguments.positional, keywords, may_have_more),
        )

    if type(callee) is Ref:
        if callee.arviz:
            return _call_arviz(interpreter, node, callee.arviz, receiver, arguments)
        name = callee.path.rpartition(".")[2]
    elif type(callee) is Function and should_follow_call(interpreter, callee, arguments):
        dependency_count, result = (
            len(interpreter.dependencies),
            call_function(interpreter, node, callee, arguments),
        )
        if (
            not result.intervals
            and len(interpreter.dependencies) == dependency_count
            and name_heuristics.USER_INTERVAL_FUNCTION.search(name)
        ):
            return derive_value(interpreter.record_opaque_interval(node, name))  # a user-defined algorithm
        return result
    elif type(callee) is Class:
        return _instantiate_class(interpreter, node, callee, arguments)
    elif callee.intervals and not receiver.intervals:  # such as an interpolator that was built from bounds
        receiver = derive_value(callee.intervals)
        if interpreter.frame.is_local and not all(
            interval.is_opaque for interval in collect_intervals(arguments.list_values())
        ):
            deferred = interpreter.model.deferred
            interpreter.model.deferred_with_bounds.update(
                deferred[interval] for interval in callee.intervals if interval in deferred
            )
    return _call_library(interpreter, node, name, callee, receiver, arguments)


def _call_arviz(
    interpreter: Interpreter, node: ast.Call, name: ArvizName, receiver: Value, arguments: Arguments
) -> Value:
    call = ArvizCall(node, name, arguments, interpreter.record_use(node))
    if interpreter.frame.is_local:
        interpreter.model.calls.setdefault(node, []).append(call)
    if is_rcparams(receiver) and name.name.endswith(".update"):
        update_rcparams(
            interpreter, node, arguments.get_value("", 0) or make_dict(arguments.keywords), name.is_preview
        )
    interval = build_arviz_interval(call, interpreter.get_span(node), interpreter.rc)
    if interval:
        intervals = interpreter.record_interval(interval, node)
    else:  # only these functions propagate the intervals of their arguments
        intervals = (
            collect_intervals(arguments.list_values())
            if name.name in ("plot_hdi", "add_lines")
            else NO_INTERVALS
        )
    if "plot_" in name.name and intervals:
        interpreter.frame.figure_state.record_drawing(node, intervals, on_receiver=False)
    link_argument_labels(name.name, arguments, intervals, is_band=name.name == "plot_hdi")
    inferred_type, stat_funcs = inference.infer_arviz_call_type(call), arguments.get_value("stat_funcs")
    if isinstance(stat_funcs, DictValue) and stat_funcs.intervals:
        columns = {
            column: derive_value(function.intervals) for column, function in stat_funcs.entries.items()
        }
        return attach_type(make_dict(columns, derive_value(intervals)), inferred_type)
    return derive_value(intervals, inferred_type)


def _call_library(
    interpreter: Interpreter, node: ast.Call, name: str, callee: Value, receiver: Value, arguments: Arguments
) -> Value:
    path = callee.path if type(callee) is Ref else name if type(node.func) is ast.Name else ""
    if path:
        inferred_type = inference.infer_library_call_type(path, arguments, node)
    else:
        inferred_type = inference.infer_method_type(receiver.inferred_type, name, arguments, node)
    library_object = third_party_calls.infer_returned_object(callee) if type(callee) is not Value else None
    intervals = (
        interval_construction.record_library_interval(interpreter, node, name, callee, arguments)
        if name in TABLE_NAMES
        else None
    )
    if library_object:
        library_object.intervals, library_object.inferred_type = intervals or NO_INTERVALS, inferred_type
        return library_object
    if intervals is not None:
        return attach_type(
            _link_library_intervals(interpreter, node, name, intervals, arguments), inferred_type
        )
    if not (
        name in MODELED_FUNCTIONS
        or type(receiver) in MODELED_RECEIVERS
        or _may_involve_interval(interpreter, name, receiver, arguments)
    ):
        return Value(inferred_type=inferred_type) if inferred_type else UNKNOWN  # fast path for most calls
    if name in QUANTILE_NAMES:
        quantile_intervals = interval_construction.record_quantile_interval(
            interpreter, node, name, callee, receiver, arguments
        )
        return (
            Quantiles(intervals=quantile_intervals, inferred_type=inferred_type)
            if quantile_intervals
            else derive_value(quantile_intervals, inferred_type)
        )
    value = _evaluate_manual_interval_call(
        interpreter, node, name, receiver, arguments
    ) or _evaluate_generic_call(interpreter, node, name, path, receiver, arguments)
    return value if isinstance(value, Ref | LocalRef) else attach_type(value, inferred_type)


def _link_library_intervals(
    interpreter: Interpreter, node: ast.Call, name: str, intervals: IntervalSet, arguments: Arguments
) -> Value:
    if "plot" in name or name == "corner":
        interpreter.frame.figure_state.record_drawing(node, intervals, on_receiver=False)
    link_argument_labels(name, arguments, intervals, is_band=False)
    return derive_value(intervals)


def _evaluate_manual_interval_call(
    interpreter: Interpreter, node: ast.Call, name: str, receiver: Value, arguments: Arguments
) -> Value | None:
    """Evaluate a standard deviation, sort or cast, the steps of a manual interval; None for other calls."""
    is_method = type(node.func) is ast.Attribute and type(receiver) is not Ref
    operand = receiver if is_method else arguments.get_value("", 0) or UNKNOWN
    if name in STD_FUNCTIONS:
        return StdMultiple(1)
    if name in SORT_FUNCTIONS and type(operand) is Value and not operand.intervals:
        if arguments.keywords.keys() & {"key", "by"} or (
            is_method and name == "sort_values" and arguments.positional
        ):
            return None
        target = getattr(node.func, "value", None)
        if is_method and name == "sort" and isinstance(target, ast.Name):
            interpreter.assign_target(target, SortedDraws(inferred_type=operand.inferred_type))
        return SortedDraws()
    if name in CAST_FUNCTIONS:
        fractions = [argument for argument in arguments.positional if type(argument) is DrawFraction]
        is_preserved = type(operand) in CAST_PRESERVED_CLASSES and name not in ("max", "min")
        return replace(operand, inferred_type=None) if is_preserved else fractions[0] if fractions else None
    return None


def _evaluate_generic_call(
    interpreter: Interpreter, node: ast.Call, name: str, path: str, receiver: Value, arguments: Arguments
) -> Value:
    if name in HIGHER_ORDER_FUNCTIONS:
        values = _apply_callbacks(interpreter, node, receiver, arguments.list_values())
        positional_count = len(arguments.positional)
        arguments = Arguments(
            values[:positional_count], dict(zip(arguments.keywords, values[positional_count:], strict=True))
        )
    if name in KEYWORD_COLUMN_FUNCTIONS:
        _link_keyword_columns(interpreter, node, arguments)
    if name == "clip":  # clipped data does not inherit the intervals of its limits
        return derive_value(collect_intervals(arguments.positional[:1] if path else [receiver]))
    if name in containers.MUTATING_METHODS and isinstance(receiver, ListValue | DictValue):
        _record_container_mutation(interpreter, node, receiver, arguments)
    known_result = version_guards.evaluate_version_call(node, name, receiver, arguments) or (
        _evaluate_known_function(interpreter, node, path, arguments)
        if path
        else containers.evaluate_method(receiver, name, arguments)
    )
    value = evaluate_opaque_call(
        interpreter, node, name, receiver, arguments, has_known_result=known_result is not None
    )
    if name in TABLE_CONSTRUCTORS and value.intervals and "columns" not in arguments.keywords:
        known_result = containers.convert_to_table(arguments.get_value("data", 0) or value)
    return known_result or value


def _link_keyword_columns(interpreter: Interpreter, node: ast.Call, arguments: Arguments) -> None:
    for keyword in node.keywords:
        if keyword.arg and (intervals := arguments.keywords[keyword.arg].intervals):
            link_key_labels(Value(labels=interpreter.create_labels(keyword, keyword.arg)), intervals)


def _record_container_mutation(
    interpreter: Interpreter, node: ast.Call, receiver: ListValue | DictValue, arguments: Arguments
) -> None:
    is_unchanged = (
        isinstance(receiver, ListValue)
        and not receiver.is_complete
        and collect_intervals(arguments.list_values()) <= receiver.intervals
    )
    if not is_unchanged:
        interpreter.record_mutation(getattr(node.func, "value", node))


def _may_involve_interval(interpreter: Interpreter, name: str, receiver: Value, arguments: Arguments) -> bool:
    for operand in (receiver, *arguments.positional, *arguments.keywords.values()):
        if operand is not UNKNOWN and (operand.intervals or operand.labels):
            return True
    return name_heuristics.may_return_interval(name, arguments)


def _evaluate_known_function(
    interpreter: Interpreter, node: ast.Call, path: str, arguments: Arguments
) -> Value | None:
    positional = arguments.positional
    if path == "functools.partial" and positional:
        return Partial(positional[0], Arguments(positional[1:], arguments.keywords, arguments.may_have_more))
    if path in IMPORT_FUNCTIONS and isinstance(module_name := get_constant(arguments.get_value("", 0)), str):
        return import_module(
            interpreter, module_name.partition(".")[0] if path == "__import__" else module_name
        )
    if path == "getattr" and len(positional) > 1 and isinstance(name := get_constant(positional[1]), str):
        return (
            get_attribute(interpreter, node, positional[0], name)
            if len(positional) == 2 or type(positional[0]) is Instance
            else None
        )
    return constant_folding.fold_library_call(path, arguments)


def _apply_callbacks(
    interpreter: Interpreter, node: ast.Call, data: Value, argument_values: list[Value]
) -> list[Value]:
    """Return `argument_values` with each callback replaced by its result on `data`, as for `apply`."""
    return [
        _apply_callback(interpreter, node, value, data)
        if isinstance(value, Function | Ref | Partial)
        else value
        for value in argument_values
    ]


def _apply_callback(interpreter: Interpreter, node: ast.Call, callback: Value, data: Value) -> Value:
    unwrapped = callback.function if isinstance(callback, Partial) else callback
    if isinstance(unwrapped, Function):
        arguments = Arguments([containers.join_elements(data)], {}, may_have_more=True)
        return _dispatch_call(interpreter, node, "", callback, UNKNOWN, arguments)
    is_interval = isinstance(unwrapped, Ref) and name_heuristics.may_return_interval(
        unwrapped.path, Arguments([data], {})
    )
    return derive_value(interpreter.record_opaque_interval(node, "apply")) if is_interval else UNKNOWN


def _instantiate_class(interpreter: Interpreter, node: ast.Call, cls: Class, arguments: Arguments) -> Value:
    instance = Instance(cls, {})
    if initializer := cls.get_method("__init__"):
        init_arguments = Arguments(
            [instance, *arguments.positional], arguments.keywords, arguments.may_have_more
        )
        call_function(interpreter, node, initializer, init_arguments)
    else:  # a dataclass or named tuple
        fields = [name for name, member in cls.members.items() if not isinstance(member, Function)]
        instance.attributes = dict(zip(fields, arguments.positional, strict=False)) | arguments.keywords
    instance.intervals = collect_intervals(instance.attributes.values())
    return instance
