"""Run simple statements and assignments."""

import ast

from arviz_audit.analysis.call_models import name_heuristics
from arviz_audit.analysis.interpreter import containers
from arviz_audit.analysis.interpreter.definitions import evaluate_annotations
from arviz_audit.analysis.interpreter.expressions import apply_binary_op
from arviz_audit.analysis.interpreter.function_summaries import make_value_key
from arviz_audit.analysis.interpreter.rcparams_updates import is_rcparams, update_rcparams
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.string_labels import link_key_labels, mark_tested
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Const,
    DictValue,
    Instance,
    ListValue,
    Ref,
    Value,
    derive_value,
    join_values,
    make_dict,
    make_list,
)
from arviz_audit.documents.ast_utils import list_children


def run_generic_statement(interpreter: Interpreter, node: ast.stmt) -> bool:
    for child in list_children(node):
        if isinstance(child, ast.expr):
            interpreter.evaluate_and_record(child)
    return isinstance(node, ast.Raise | ast.Continue | ast.Break)


def run_assert(interpreter: Interpreter, node: ast.Assert) -> None:
    interpreter.evaluate_and_record(node.test)
    if node.msg:  # the message describes the expected state, so it is not a claim
        mark_tested(interpreter.evaluate_node(node.msg))


def run_expression(interpreter: Interpreter, node: ast.Expr) -> None:
    if type(node.value) is not ast.Constant:  # docstrings are scanned with the comments
        interpreter.evaluate_and_record(node.value)


def run_return(interpreter: Interpreter, node: ast.Return) -> bool:
    value = interpreter.evaluate_and_record(node.value) if node.value else None
    if value and not interpreter.is_unreachable:
        interpreter.frame.return_values.append(value)
    if not interpreter.is_unreachable:
        interpreter.frame.rc_at_returns.append(interpreter.rc)
    return True


def evaluate_yield(interpreter: Interpreter, node: ast.Yield) -> Value:
    interpreter.frame.return_values.append(
        make_list([interpreter.evaluate_node(node.value) if node.value else UNKNOWN], False)
    )
    return UNKNOWN


def run_assign(interpreter: Interpreter, node: ast.Assign) -> None:
    value = interpreter.evaluate_and_record(node.value)
    if (
        type(value) is Value
        and interpreter.tracks_intervals
        and not value.intervals
        and _has_hdi_target_name(node)
    ):
        # The target's name suggests an HDI that the user's own code computes.
        value = derive_value(interpreter.record_opaque_interval(node.value, "call"), value.inferred_type)
        interpreter.record_statement(node, node.value, value.intervals)
    for target in node.targets:
        assign_target(interpreter, target, value)


def _has_hdi_target_name(node: ast.Assign) -> bool:
    target, call = node.targets[0], node.value
    if type(call) is not ast.Call:
        return False
    for element in getattr(target, "elts", (target,)):
        if type(element) is ast.Name and name_heuristics.is_hdi_variable_name(element.id):
            return getattr(call.func, "attr", "") not in name_heuristics.LINE_AND_POINT_FUNCTIONS
    return False


def run_annotated_assign(interpreter: Interpreter, node: ast.AnnAssign) -> None:
    evaluate_annotations(interpreter, [node.annotation])
    interpreter.assign_target(
        node.target, interpreter.evaluate_and_record(node.value) if node.value else UNKNOWN
    )


def run_augmented_assign(interpreter: Interpreter, node: ast.AugAssign) -> None:
    binary_op = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
    interpreter.assign_target(
        node.target,
        apply_binary_op(
            interpreter,
            binary_op,
            interpreter.evaluate_node(node.target),
            interpreter.evaluate_and_record(node.value),
        ),
    )


def run_global(interpreter: Interpreter, node: ast.Global) -> None:
    if interpreter.frame.is_local:  # the module cache treats a reassigned global as unknown
        interpreter.frame.scope.globals.update(node.names)


def assign_target(interpreter: Interpreter, target: ast.expr, value: Value) -> None:
    if type(target) is ast.Name:
        interpreter.frame.scope.bind_name(target.id, value)
        interpreter.frame.figure_state.axes_intervals.pop(target.id, None)
    elif type(target) is ast.Tuple or type(target) is ast.List:
        if isinstance(value, ListValue) and value.is_complete and len(value.items) == len(target.elts):
            item_values = value.items
        else:
            item_values = [containers.join_elements(value)] * len(target.elts)
        for item_target, item_value in zip(target.elts, item_values, strict=True):
            assign_target(interpreter, item_target, item_value)
    elif isinstance(target, ast.Starred):
        interpreter.assign_target(target.value, derive_value(value.intervals))
    elif isinstance(target, ast.Attribute):
        interpreter.record_mutation(target)
        _assign_attribute(interpreter, target, interpreter.evaluate_node(target.value), value)
    elif isinstance(target, ast.Subscript):
        _assign_item(
            interpreter,
            target,
            interpreter.evaluate_node(target.value),
            interpreter.evaluate_node(target.slice),
            value,
        )


def _assign_attribute(interpreter: Interpreter, target: ast.Attribute, owner: Value, value: Value) -> None:
    if isinstance(owner, Instance):  # methods may run in any order
        owner.attributes[target.attr] = join_values(owner.attributes.get(target.attr, value), value)
    elif target.attr in ("columns", "index"):
        link_key_labels(value, owner.intervals)
        if isinstance(owner, DictValue) and isinstance(target.value, ast.Name) and target.attr == "columns":
            interpreter.assign_target(target.value, derive_value(owner.intervals))


def _assign_item(
    interpreter: Interpreter, target: ast.Subscript, container: Value, key: Value, value: Value
) -> None:
    if isinstance(container, Ref):
        if container.arviz and is_rcparams(container):
            settings = make_dict({key.value: value}) if isinstance(key, Const) else UNKNOWN
            update_rcparams(interpreter, target.value, settings, container.arviz.is_preview)
        return
    link_key_labels(key, value.intervals)
    container_node = target.value
    if isinstance(container_node, ast.Attribute) and container_node.attr in ("loc", "iloc", "at"):
        container_node = container_node.value
        container = interpreter.evaluate_node(container_node)
    previous_key = make_value_key(container, 1)
    updated = containers.set_item(container, key, value)
    if make_value_key(container, 1) != previous_key and not isinstance(container, ListValue):
        interpreter.record_mutation(container_node)
    if updated is not container:
        interpreter.assign_target(container_node, updated)
