"""Run `def`, `lambda` and `class`."""

import ast

from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.values import Class, Function, Ref, Value
from arviz_audit.analysis.types import inference
from arviz_audit.libraries import api_snapshots, compat_index


def create_function(
    interpreter: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
) -> Function:
    parameters = node.args
    positional = parameters.posonlyargs + parameters.args
    defaults = [*zip(positional[::-1], parameters.defaults[::-1], strict=False)]
    defaults += [
        (name, default)
        for name, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        if default
    ]
    annotations = [parameter.annotation for parameter in positional + parameters.kwonlyargs]
    evaluate_annotations(interpreter, [*annotations, getattr(node, "returns", None)])
    default_values = {parameter.arg: interpreter.evaluate_node(default) for parameter, default in defaults}
    function = Function(
        node, interpreter.frame.code, interpreter.frame.scope, default_values, interpreter.guard
    )
    if interpreter.frame.is_local:
        interpreter.defined_functions.append((function, interpreter.statement, len(interpreter.rc_history)))
    return function


def evaluate_annotations(interpreter: Interpreter, annotations: list[ast.expr | None]) -> None:
    """Evaluate `annotations` for ArviZ uses and types. Project types give neither and are not resolved."""
    nodes = list(filter(None, annotations))
    if not interpreter.frame.is_local:
        nodes = [node for node in nodes if inference.may_name_known_class(node)]
    if not nodes:
        return
    saved_state = interpreter.is_in_annotation, interpreter.resolved_imports
    interpreter.is_in_annotation, interpreter.resolved_imports = True, {}
    try:
        for annotation in nodes:
            interpreter.evaluate_node(annotation)
    finally:
        interpreter.is_in_annotation, interpreter.resolved_imports = saved_state


def run_function_def(interpreter: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    if compat_index.is_compat_definition(node):  # a compat function is modeled, so its body is skipped
        name = api_snapshots.resolve_compat_name(node.name)
        _bind_definition(interpreter, node, Ref(f"{compat_index.COMPAT_ROOT}.{node.name}", name, True))
    else:
        _bind_definition(interpreter, node, create_function(interpreter, node))


def run_class_def(interpreter: Interpreter, node: ast.ClassDef) -> None:
    bases = _evaluate_bases(interpreter, node)
    outer_scope = interpreter.frame.scope
    interpreter.frame.scope = class_scope = Scope(outer_scope.path, outer_scope)
    try:
        interpreter.run_statements(node.body)
    finally:
        interpreter.frame.scope = outer_scope
    cls = Class(class_scope.names, bases, interpreter.frame.is_local)
    for name, member in class_scope.names.items():
        if isinstance(member, Function) and member.scope is class_scope:
            member.scope, member.owner = outer_scope, cls
            if cls.is_local:
                interpreter.call_filter.methods[name].append(member)
    _bind_definition(interpreter, node, cls)


def _evaluate_bases(interpreter: Interpreter, node: ast.ClassDef) -> list[Class]:
    """Return the bases of `node`, never deferred, since no claim could request an inherited method."""
    saved_state = interpreter.requested_members, interpreter.resolved_imports
    interpreter.requested_members, interpreter.resolved_imports = None, {}
    try:
        return [base for base in map(interpreter.evaluate_node, node.bases) if isinstance(base, Class)]
    finally:
        interpreter.requested_members, interpreter.resolved_imports = saved_state


def _bind_definition(
    interpreter: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, value: Value
) -> None:
    interpreter.frame.scope.bind_name(node.name, value)
    if interpreter.frame.is_local:
        interpreter.statement = node
        for decorator in node.decorator_list:
            interpreter.evaluate_and_record(decorator)
    if interpreter.frame.is_local or interpreter.prefilter is None:
        interpreter.model.definitions[node] = interpreter.frame.code
