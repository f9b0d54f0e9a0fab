"""Trace a call's result through its uses. A direct rewrite requires every use to be understood."""

import ast
from collections.abc import Callable
from enum import Enum, auto

from arviz_audit.analysis.dataflow.bindings import find_reached_loads, get_assignment_target
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal
from arviz_audit.analysis.types.xarray_types import NON_VARIABLE_ATTRIBUTES
from arviz_audit.core.model import MajorVersion
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.result_schemas import (
    DIAGNOSTIC_COLUMNS,
    ESTIMATE_COLUMNS,
    RENAMED_BOUND_NAMES,
    to_v1_header,
)
from arviz_audit.migration.plan import PortPlan, PortWriter

MAX_VISITED_NODES = 400
SCHEMA_PRESERVING_METHODS = {"round", "head", "tail", "copy", "sort_index"}
NUMERIC_ACCESSORS = {"values", "to_numpy", "tolist", "to_list", "item"}
NUMERIC_PLOT_METHODS = {
    "fill_between",
    "fill_betweenx",
    "plot",
    "hlines",
    "vlines",
    "axvline",
    "axhline",
    "axvspan",
}


class ValueState(Enum):
    """Which part of a call's result an expression contains."""

    TABLE = auto()  # a summary, or some of its rows
    DISPLAY_ONLY = auto()  # a value that differs in 1.x, so it may only be displayed
    RENAMED = auto()  # the same numbers, under another name
    VARIABLES = auto()  # the result of `hdi` or `rhat` for several variables
    BOUNDS = auto()  # both bounds of one variable


Transition = tuple[ast.AST, ValueState] | None  # None once the value is the same in both major versions
StepFunction = Callable[[PortWriter, ast.AST, ValueState], Transition]


def create_untrackable_error() -> EditError:
    return EditError("its result goes where we cannot follow it")


def port_result_uses(writer: PortWriter, step: StepFunction, initial_state: ValueState) -> bool:
    """Port each use of the result with `step`, and return whether code reads the result.

    Raise `EditError` unless each use only displays the value, is unaffected, or is ported by `step`.
    """
    is_read = False
    pending: list[tuple[UseSite, ast.AST, ValueState, bool]] = [
        (writer.site, writer.site.node, initial_state, True)
    ]
    visited: set[ast.AST] = set()
    for site, node, state, is_certain in pending:  # the list grows during iteration
        if node in visited or site.is_only_displayed(node):
            continue
        visited.add(node)
        if len(visited) > MAX_VISITED_NODES:
            raise create_untrackable_error()
        if target := get_assignment_target(site, node):
            pending += [
                (load, load.node, state, is_certain and is_only_binding)
                for load, is_only_binding in find_reached_loads(site, target)
            ]
            continue
        trial_writer = PortWriter(site, PortPlan())
        if transition := step(trial_writer, node, state):
            pending.append((site, *transition, is_certain))
        is_read = is_read or not transition
        if trial_writer.port.changes and (not is_certain or site.code.block.is_display_only):
            raise create_untrackable_error()
        writer.port.changes += trial_writer.port.changes
    return is_read


def trace_display_use(writer: PortWriter, node: ast.AST, state: ValueState) -> Transition:
    """Allow only display, or `plot_compare`, whose compat function accepts tables of both versions."""
    site = writer.site
    consumer, member = site.get_receiving_call(node), site.get_attribute(node)
    if consumer and site.get_dotted_name(consumer.func).endswith("plot_compare"):
        return None
    if member and member.attr in SCHEMA_PRESERVING_METHODS and (call := site.get_call(member)):
        return call, state
    raise create_untrackable_error()


def _is_numeric_use(site: UseSite, node: ast.AST) -> bool:
    """Return whether the code uses only the numbers in `node`, and none of its labels."""
    member, consumer, parent = site.get_attribute(node), site.get_receiving_call(node), site.get_parent(node)
    if member:
        return member.attr in NUMERIC_ACCESSORS
    if consumer:
        return (
            site.get_dotted_name(consumer.func) == "float"
            or getattr(consumer.func, "attr", "") in NUMERIC_PLOT_METHODS
        )
    return isinstance(parent, ast.FormattedValue) and parent.format_spec is not None


def _port_column_keys(writer: PortWriter, key: ast.expr, level: float | None) -> ValueState | None:
    """Rename the columns in `key`, and return the state of the selection; None if it is unaffected."""
    state = None
    for node in key.elts if isinstance(key, ast.List) else [key]:
        name = get_string_literal(node) or ""
        if level and (header := to_v1_header(name, level)):
            writer.replace_string(node, header)
            state = state or ValueState.RENAMED
        elif name in DIAGNOSTIC_COLUMNS[MajorVersion.V0]:
            state = ValueState.DISPLAY_ONLY
        elif name not in ESTIMATE_COLUMNS:
            raise create_untrackable_error()
    return state


def _has_no_lambda(key: ast.expr) -> bool:
    return not any(isinstance(part, ast.Lambda) for part in walk_ast(key))


def _trace_table_subscript(
    writer: PortWriter, item: ast.Subscript, level: float | None, is_loc: bool
) -> Transition:
    key = item.slice
    if not isinstance(item.ctx, ast.Load) or not _has_no_lambda(key):
        raise create_untrackable_error()
    if is_loc and isinstance(key, ast.Tuple) and len(key.elts) == 2:
        state = _port_column_keys(writer, key.elts[1], level)
        is_cell = get_string_literal(key.elts[0]) and get_string_literal(key.elts[1])
        return None if state is None or (is_cell and state is ValueState.RENAMED) else (item, state)
    if isinstance(key, ast.Compare | ast.Slice) or (is_loc and not isinstance(key, ast.Tuple)):
        return item, ValueState.TABLE
    state = _port_column_keys(writer, key, level)
    return state and (item, state)


def create_summary_step(level: float | None) -> StepFunction:
    def trace_summary_use(writer: PortWriter, node: ast.AST, state: ValueState) -> Transition:
        site = writer.site
        member, item = site.get_attribute(node), site.get_subscript(node)
        call = site.get_call(member)
        if member and call and member.attr in SCHEMA_PRESERVING_METHODS:
            return call, state
        if state is ValueState.RENAMED and (
            _is_numeric_use(site, node) or isinstance(site.get_parent(node), ast.Compare)
        ):
            return None
        if state is not ValueState.TABLE:
            raise create_untrackable_error()
        if member and member.attr in ("loc", "at") and (item := site.get_subscript(member)):
            return _trace_table_subscript(writer, item, level, is_loc=True)
        if member and call and member.attr == "sort_values":
            keys = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "by")]
            return call, ValueState.DISPLAY_ONLY if _port_column_keys(
                writer, keys[0] if keys else call, level
            ) is ValueState.DISPLAY_ONLY else state
        if member and member.attr in ("index", "sd"):
            return None
        if item:
            return _trace_table_subscript(writer, item, level, is_loc=False)
        raise create_untrackable_error()

    return trace_summary_use


def _get_variable_access(site: UseSite, node: ast.AST) -> ast.expr | None:
    """Return the expression `node["name"]` or `node.name` that selects one variable, or None."""
    member, item = site.get_attribute(node), site.get_subscript(node)
    name = member.attr if member else get_string_literal(item.slice) if item else None
    reserved = api_snapshots.get_data_members(
        MajorVersion.V0, of_group=True
    ) | api_snapshots.get_data_members(MajorVersion.V1)
    if not name or name in RENAMED_BOUND_NAMES or (member and name in reserved | NON_VARIABLE_ATTRIBUTES):
        return None
    return member or item


def trace_diagnostic_use(writer: PortWriter, node: ast.AST, state: ValueState) -> Transition:
    member = writer.site.get_attribute(node)
    if _get_variable_access(writer.site, node) or (member and member.attr == "to_dataset"):
        return None
    raise create_untrackable_error()


def trace_hdi_use(writer: PortWriter, node: ast.AST, state: ValueState) -> Transition:
    site = writer.site
    if state is ValueState.VARIABLES:
        if access := _get_variable_access(site, node):
            return access, ValueState.BOUNDS
        raise create_untrackable_error()
    if _is_numeric_use(site, node):
        return None
    member = site.get_attribute(node)
    call = site.get_call(member)
    if not (
        member and call and member.attr in ("sel", "round") and (member.attr == "round" or not call.args)
    ):
        raise create_untrackable_error()
    for keyword in call.keywords:
        if keyword.arg is None or (
            keyword.arg == "hdi" and get_string_literal(keyword.value) not in ("lower", "higher")
        ):
            raise create_untrackable_error()
        if keyword.arg == "hdi":
            writer.rename_node(keyword, RENAMED_BOUND_NAMES["hdi"])
            if get_string_literal(keyword.value) == "higher":
                writer.replace_string(keyword.value, RENAMED_BOUND_NAMES["higher"])
    return call, state


def is_result_unread(site: CallSite) -> bool:
    """Return whether no code reads the call's result, so that its type does not matter."""
    if isinstance(site.get_parent(), ast.Expr):
        return True
    target = get_assignment_target(site, site.node)
    return target is not None and all(
        isinstance(load.get_parent(), ast.Expr) for load, _ in find_reached_loads(site, target)
    )
