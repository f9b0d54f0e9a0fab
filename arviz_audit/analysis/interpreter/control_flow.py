"""Run branches, loops and `with` blocks."""

import ast
from collections.abc import Callable
from functools import partial, reduce

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.interpreter import containers, version_guards
from arviz_audit.analysis.interpreter.calls import evaluate_arguments
from arviz_audit.analysis.interpreter.rcparams_updates import update_rcparams
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.string_labels import link_key_labels
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Const,
    ListValue,
    Ref,
    Value,
    VersionTest,
    derive_value,
    get_constant,
    is_none,
    join_all,
    make_dict,
    make_list,
    may_contain_level,
)
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, MAJOR_VERSIONS, MajorVersion, Span
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.libraries.api_snapshots import ArvizName
from arviz_audit.libraries.release_history import to_major_versions

MAX_UNROLLED_ITEMS = 8
MAX_UNROLLED_DEPTH = 2
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Branch(Struct):
    run: Callable[[], bool]  # returns whether the branch always exits the enclosing block
    is_reachable: bool = True
    major_versions: frozenset[MajorVersion] = BOTH_MAJOR_VERSIONS  # in which it can be taken


def run_branches(interpreter: Interpreter, branches: list[Branch]) -> bool:
    """Run each of `branches` and join the resulting states. Return whether all of them exit the block."""
    scope, was_unreachable, rc_before = interpreter.frame.scope, interpreter.is_unreachable, interpreter.rc
    branch_bindings, rc_states = [], []
    for branch in branches:
        if not (branch.is_reachable or interpreter.frame.is_local):
            continue  # unreachable code can have a finding only in the document itself
        interpreter.is_unreachable, interpreter.rc = was_unreachable or not branch.is_reachable, rc_before
        start = len(interpreter.dependencies)
        always_exits, bindings = scope.run_and_roll_back(branch.run)
        if not branch.is_reachable:
            del interpreter.dependencies[start:]  # the calling statement does not depend on these
        if branch.is_reachable and not always_exits:
            branch_bindings.append(bindings)
        if branch.is_reachable and (not always_exits or interpreter.rc is not rc_before):
            rc_states.append((branch.major_versions, interpreter.rc))
    interpreter.is_unreachable, interpreter.rc = (
        was_unreachable,
        _join_rc_states(rc_states) if rc_states else rc_before,
    )
    for name in {name: None for bindings in branch_bindings for name in bindings}:
        previous = scope.names.get(name)
        scope.bind_name(
            name, join_all(filter(None, (bindings.get(name, previous) for bindings in branch_bindings)))
        )
    return not branch_bindings


def _join_rc_states(rc_states: list[tuple[frozenset[MajorVersion], RcParams]]) -> RcParams:
    old_rc, new_rc = (
        reduce(
            RcParams.join_with,
            [rc for major_versions, rc in rc_states if major_version in major_versions]
            or [rc for _, rc in rc_states],
        )
        for major_version in MAJOR_VERSIONS
    )
    return new_rc if old_rc is new_rc else replace(new_rc, old_level=old_rc.old_level)


def run_if(interpreter: Interpreter, node: ast.If) -> bool:
    test, outer_guard = interpreter.evaluate_and_record(node.test), interpreter.guard
    exiting_outcomes = []

    def make_branch(body: list[ast.stmt], outcome: bool) -> Branch:
        is_reachable = not isinstance(test, Const) or bool(test.value) == outcome

        def run_branch() -> bool:
            if body and interpreter.frame.may_have_claims:
                _record_branch(interpreter, node, body, is_reachable)
            if body and not is_reachable:
                _invalidate_constants(interpreter, node.test)
            interpreter.narrow_guard(test, outcome)
            if always_exits := interpreter.run_statements(body):
                exiting_outcomes.append(outcome)
            interpreter.guard = outer_guard
            return always_exits

        major_versions = (
            to_major_versions(test.get_releases(outcome))
            if isinstance(test, VersionTest)
            else BOTH_MAJOR_VERSIONS
        )
        return Branch(run_branch, is_reachable, major_versions)

    always_exits = run_branches(interpreter, [make_branch(node.body, True), make_branch(node.orelse, False)])
    for outcome in exiting_outcomes[:1]:
        interpreter.narrow_guard(test, not outcome)  # for the rest of the block
    return always_exits


def _invalidate_constants(interpreter: Interpreter, test: ast.expr) -> None:
    """Make the constants in `test` unknown, because an unreachable branch runs only with other values."""
    for node in walk_ast(test):
        if isinstance(node, ast.Name) and isinstance(interpreter.frame.scope.lookup_name(node.id), Const):
            interpreter.frame.scope.bind_name(node.id, UNKNOWN)


def _record_branch(interpreter: Interpreter, node: ast.If, body: list[ast.stmt], is_reachable: bool) -> None:
    code = interpreter.frame.code
    previous_span, last_span = (
        code.get_span(node.test if body is node.body else node.body[-1]),
        code.get_span(body[-1]),
    )
    span = Span(last_span.cell, previous_span.end, last_span.end)
    interpreter.model.branch_reachability[span] = (
        interpreter.model.branch_reachability.get(span, False) or is_reachable
    )


def run_try(interpreter: Interpreter, node: ast.Try | ast.TryStar) -> bool:
    was_error_handled = interpreter.is_error_handled
    interpreter.is_error_handled = was_error_handled or version_guards.has_version_error_handler(
        node.handlers
    )
    bodies = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
    always_exits = run_branches(
        interpreter, [Branch(partial(interpreter.run_statements, body)) for body in bodies]
    )
    interpreter.is_error_handled = was_error_handled
    return interpreter.run_statements(node.finalbody) or always_exits


def run_match(interpreter: Interpreter, node: ast.Match) -> None:
    subject, branches, is_reachable = interpreter.evaluate_and_record(node.subject), [], True
    for case in node.cases:
        if case.guard:
            interpreter.evaluate_and_record(case.guard)
        is_match = _match_pattern(case.pattern, subject)
        branches.append(
            Branch(partial(interpreter.run_statements, case.body), is_reachable and is_match is not False)
        )
        is_reachable = is_reachable and not (is_match and case.guard is None)
    run_branches(interpreter, [*branches, Branch(lambda: False, is_reachable)])


def _match_pattern(pattern: ast.pattern, subject: Value) -> bool | None:
    """Return whether `subject` matches `pattern`, or None if that is unknown."""
    match pattern:
        case ast.MatchValue(ast.Constant(value)) if isinstance(subject, Const):
            return bool(subject.value == value)
        case ast.MatchOr(choices):
            outcomes = {_match_pattern(choice, subject) for choice in choices}
            return True if True in outcomes else None if None in outcomes else False
        case ast.MatchAs(None):
            return True
    return None


def run_while(interpreter: Interpreter, node: ast.While) -> None:
    interpreter.evaluate_and_record(node.test)
    run_branches(
        interpreter,
        [Branch(partial(interpreter.run_statements, node.body + node.orelse)), Branch(lambda: False)],
    )


def _run_loop(
    interpreter: Interpreter, target: ast.expr, iterable: Value, run_body: Callable[[], object]
) -> bool:
    """Call `run_body` once per item if the items may be levels, else once. Return True if unrolled."""
    is_unrolled = (
        isinstance(iterable, ListValue)
        and iterable.is_complete
        and len(iterable.items) <= MAX_UNROLLED_ITEMS
        and interpreter.unroll_depth < MAX_UNROLLED_DEPTH
        and may_contain_level(iterable)
    )
    items = iterable.items[:] if is_unrolled and isinstance(iterable, ListValue) else None
    interpreter.unroll_depth += is_unrolled
    for item in items or [containers.join_elements(iterable)]:
        interpreter.assign_target(target, item)
        run_body()
    interpreter.unroll_depth -= is_unrolled
    return is_unrolled


def run_for(interpreter: Interpreter, node: ast.For | ast.AsyncFor) -> None:
    _run_loop(
        interpreter,
        node.target,
        interpreter.evaluate_and_record(node.iter),
        partial(interpreter.run_statements, node.body),
    )
    interpreter.run_statements(node.orelse)


def _get_unpacked_element(node: Comprehension) -> ast.expr | None:
    """Return `row` for `[*row for row in rows]` or `{**row for row in rows}`, else None."""
    if isinstance(node, ast.DictComp):
        return None if node.value else node.key
    return node.elt.value if isinstance(node.elt, ast.Starred) else None


def evaluate_comprehension(interpreter: Interpreter, node: Comprehension) -> Value:
    results: list[tuple[Value, Value]] = []

    def run_generators(generators: list[ast.comprehension], conditions: list[ast.expr]) -> bool:
        for condition in conditions:
            interpreter.evaluate_node(condition)
        if generators:
            first, *inner = generators
            is_exact = _run_loop(
                interpreter,
                first.target,
                interpreter.evaluate_node(first.iter),
                partial(run_generators, inner, first.ifs),
            )
            return is_exact and not (inner or first.ifs)
        if unpacked := _get_unpacked_element(node):
            results.append((UNKNOWN, derive_value(interpreter.evaluate_node(unpacked).intervals)))
        elif isinstance(node, ast.DictComp):
            results.append((interpreter.evaluate_node(node.key), interpreter.evaluate_node(node.value)))
            link_key_labels(results[-1][0], results[-1][1].intervals)
        else:
            results.append((UNKNOWN, interpreter.evaluate_node(node.elt)))
        return False

    outer_scope = interpreter.frame.scope
    interpreter.frame.scope = Scope(outer_scope.path, outer_scope)
    try:
        is_exact = run_generators(node.generators, []) and not _get_unpacked_element(node)
    finally:
        interpreter.frame.scope = outer_scope
    values = [value for _, value in results]
    if not isinstance(node, ast.DictComp):
        return make_list(values, is_exact)
    if is_exact and all(isinstance(key, Const) for key, _ in results):
        return make_dict({get_constant(key): value for key, value in results})
    return make_dict({}, join_all(values))


def run_with(interpreter: Interpreter, node: ast.With | ast.AsyncWith) -> bool:
    outer_rc = None
    for item in node.items:
        value, call = interpreter.evaluate_and_record(item.context_expr), item.context_expr
        callee = interpreter.model.get_value(call.func) if isinstance(call, ast.Call) else None
        if isinstance(call, ast.Call) and isinstance(callee, Ref) and callee.arviz:
            outer_rc = outer_rc or interpreter.rc
            _enter_rc_context(interpreter, call, callee.arviz)
        if item.optional_vars:
            interpreter.assign_target(item.optional_vars, derive_value(value.intervals))
    always_exits = interpreter.run_statements(node.body)
    # A generator that yields inside the block, such as a context manager, leaves the rcParams in effect.
    has_yield = outer_rc and any(isinstance(child, ast.Yield) for child in walk_ast(node))
    interpreter.rc = (
        interpreter.rc.join_with(outer_rc) if outer_rc and has_yield else outer_rc or interpreter.rc
    )
    return always_exits


def _enter_rc_context(interpreter: Interpreter, call: ast.Call, name: ArvizName) -> None:
    if name.name == "rc_context":
        arguments = evaluate_arguments(interpreter, call)
        file_settings = None if is_none(arguments.get_value("fname", 1)) else UNKNOWN
        for settings in (file_settings, arguments.get_value("rc", 0)):
            if settings and not is_none(settings):
                update_rcparams(interpreter, call, settings, name.is_preview)
