"""Rewrite user code so that a replay can check each attribute access and skip unsafe statements."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator
from typing import Any

from .pure_functions import MUTATING_METHODS

EVALUATOR_NAME = "__replay__"
DISPLAY_HOOK_NAME = "__echo__"
SCOPE_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
COMPREHENSION_NODES = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOP_NODES = (ast.For, ast.While)


def _walk_scope(node: ast.AST, boundary_types: tuple[type, ...] = SCOPE_NODES) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, boundary_types):
        for child in ast.iter_child_nodes(node):
            yield from _walk_scope(child, boundary_types)


def find_read_names(node: ast.AST) -> set[str]:
    names: set[str] = set()
    for child in ast.walk(node):
        if isinstance(child, ast.Name) and not isinstance(child.ctx, ast.Store):
            names.add(child.id)
        elif isinstance(child, ast.AugAssign) and isinstance(child.target, ast.Name):
            names.add(child.target.id)
        elif isinstance(child, ast.Constant) and isinstance(child.value, str):
            names.update(re.findall(r"@(\w+)", child.value))  # in a pandas query
    return names


def find_definition_reads(node: ast.AST) -> set[str]:
    """Return the names read when `node` is defined: in defaults and class bodies, not function bodies."""
    if isinstance(node, ast.ClassDef):
        return {name for statement in node.body for name in find_definition_reads(statement)}
    if isinstance(node, ast.FunctionDef):
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        return {name for default in defaults for name in find_read_names(default)}
    return find_read_names(node)


def find_bound_names(node: ast.AST) -> set[str]:
    names = set()
    for child in _walk_scope(node, SCOPE_NODES + COMPREHENSION_NODES):
        if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            names.add(child.id)
        elif isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(child.name)
        elif isinstance(child, ast.alias) and child.name != "*":
            names.add(child.asname or child.name.partition(".")[0])
    return names


def find_mutated_names(node: ast.AST) -> set[str]:
    """Return the names whose objects `node` mutates by an assignment or a known in-place method."""
    targets: list[ast.AST] = []
    for child in _walk_scope(node):
        if isinstance(child, (ast.Subscript, ast.Attribute)) and not isinstance(child.ctx, ast.Load):
            targets.append(child)
        elif isinstance(child, ast.AugAssign):
            targets.append(child.target)
        elif isinstance(child, ast.Call) and (
            getattr(child.func, "attr", "") in MUTATING_METHODS
            or any(keyword.arg == "inplace" for keyword in child.keywords)
        ):
            targets.append(child.func)
    names = set()
    for target in targets:
        while isinstance(target, (ast.Subscript, ast.Attribute, ast.Call)):
            target = target.func if isinstance(target, ast.Call) else target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names


def _has_control_flow(statement: ast.stmt) -> bool:
    """Return whether skipping `statement` would drop a jump out of it, a yield or a scope declaration."""
    node_types = (ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)
    return any(isinstance(child, node_types) for child in _walk_scope(statement)) or any(
        isinstance(child, (ast.Break, ast.Continue))
        for child in _walk_scope(statement, SCOPE_NODES + LOOP_NODES)
    )


def _parse_snippet(source: str, location_node: Any) -> list[Any]:
    statements = ast.parse(source).body
    for node in (node for statement in statements for node in ast.walk(statement)):
        ast.copy_location(node, location_node)
    return statements


def _build_evaluator_call(method_name: str, location_node: Any, *arguments: Any) -> ast.Call:
    call: ast.Call = _parse_snippet(f"{EVALUATOR_NAME}.{method_name}()", location_node)[0].value
    call.args = [
        argument if isinstance(argument, ast.expr) else ast.Constant(argument) for argument in arguments
    ]
    return call


class _ReplayTransformer(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        bindings, has_jump = sorted(find_bound_names(node)), _has_control_flow(node)
        skip_arguments = (
            node.lineno,
            node.end_lineno,
            sorted(find_read_names(node)),
            sorted(find_mutated_names(node)),
        )
        deadline_check = _parse_snippet(f"{EVALUATOR_NAME}.check_deadline()", node)
        skip_code = " = ".join([*bindings, f"{EVALUATOR_NAME}.skip_statement{skip_arguments!r}"])
        try_wrapper = _parse_snippet(f"try: pass\nexcept {EVALUATOR_NAME}.UnsafeOperation: {skip_code}", node)
        body = super().visit(node)
        try_wrapper[0].body = body = body if isinstance(body, list) else [body]
        return deadline_check + (body if has_jump else try_wrapper)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _build_evaluator_call("get_attribute", node, node.value, node.attr)
        node.value = _build_evaluator_call("require_writable", node, node.value, node.attr)
        return node

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        """Drop the context manager, so that no model, file or setting is entered a second time."""
        assignments: list[ast.stmt] = []
        for item in node.items:
            if item.optional_vars:
                assignments += self.visit(
                    ast.copy_location(ast.Assign([item.optional_vars], item.context_expr), item.context_expr)
                )
        return assignments + [rewritten for statement in node.body for rewritten in self.visit(statement)]

    def visit_Try(self, node: ast.Try) -> ast.Try:
        self.generic_visit(node)
        node.handlers[:0] = _parse_snippet(
            f"try: pass\nexcept {EVALUATOR_NAME}.UnsafeOperation: raise", node
        )[0].handlers
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        if any(alias.name == "*" for alias in node.names):
            return self._build_unsafe_raise(node, "it imports a module")
        copy_code = "\n".join(
            f"{name} = {EVALUATOR_NAME}.copy_value({name})" for name in sorted(find_bound_names(node))
        )
        return [node, *_parse_snippet(copy_code, node)]

    visit_ImportFrom = visit_Import

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        return self._build_unsafe_raise(node, "it defines a class")

    def _build_unsafe_raise(self, node: ast.stmt, reason: str) -> list[ast.stmt]:
        return _parse_snippet(f"raise {EVALUATOR_NAME}.UnsafeOperation({reason!r})", node)


def _compile_node(statement: ast.stmt, file: str) -> Any:
    module = ast.Module(_ReplayTransformer().visit(statement), [])
    return compile(ast.fix_missing_locations(module), file, "exec")


def compile_statement(statement: ast.stmt, file: str, displays_result: bool) -> Any:
    statement = copy.deepcopy(statement)
    if displays_result and isinstance(statement, ast.Expr):
        call = _parse_snippet(f"{DISPLAY_HOOK_NAME}()", statement)[0].value
        call.args = [statement.value]
        statement.value = call
    return _compile_node(statement, file)


def compile_function(function: ast.FunctionDef | ast.Lambda, file: str) -> Any:
    """Return the code object of the rewritten body of `function`."""
    function = copy.deepcopy(function)
    function.args.defaults, function.args.kw_defaults = [], [None] * len(function.args.kwonlyargs)
    if isinstance(function, ast.Lambda):
        statement: ast.stmt = ast.copy_location(ast.Expr(function), function)
    else:
        statement, function.decorator_list = function, []
    name = getattr(function, "name", "<lambda>")
    return next(
        part for part in _compile_node(statement, file).co_consts if getattr(part, "co_name", "") == name
    )
