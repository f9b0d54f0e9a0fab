"""Handle lookups: code that reads a result by a name or an index that the upgrade changes.

A lookup has no port of its own. The port of the producing call renames it, or preserves the result.
"""

import ast
from collections.abc import Iterable, Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS, FULL_VARIANTS
from arviz_audit.migration.plan import PortPlan, defer_to_source
from arviz_audit.migration.planner import is_ported_to_compat, plan_port
from arviz_audit.migration.vendored_copies import find_compat_copies
from arviz_audit.project.text_search import is_in_another_file

COLUMN_ARGUMENT_METHODS = {"sort_values", "drop", "set_index", "nlargest", "nsmallest"}


def find_source_intervals(site: UseSite, nodes: Iterable[ast.AST], function: str) -> list[Interval]:
    """Return the intervals from calls of `function` whose bounds flow into `nodes`."""
    bounds = {interval for node in nodes for interval in site.get_value(node).intervals}
    matching = (interval for interval in bounds if interval.call and interval.function == function)
    return sorted(matching, key=lambda interval: interval.span.position)


def plan_sources(site: UseSite, nodes: Iterable[ast.AST]) -> PortPlan:
    """Combine the ports of the calls `nodes`. A call in another file gets a compat function there."""
    port, calls = PortPlan(), get_use_sites(site.context).calls
    for node in dict.fromkeys(nodes):
        port.add_subplan(plan_port(calls[node]) if node in calls else defer_to_source())
    return port


def plan_producers(site: UseSite, node: ast.AST | None = None) -> PortPlan:
    inferred_type = site.get_type(node or site.node)
    return plan_sources(site, [call.node for call in inferred_type.source_calls] if inferred_type else [])


def has_compat_source(site: UseSite, function: str) -> bool:
    """Return whether the project has a compat function for `function`, which may produce the value."""
    compat_names = (COMPAT_FUNCTIONS[function], FULL_VARIANTS[function])
    path = site.context.document.path.absolute()
    return bool(find_compat_copies(site.context) & {*compat_names}) or any(
        is_in_another_file(path, f"{name}(") for name in compat_names
    )


def plan_unknown_source(site: UseSite, function: str) -> PortPlan:
    """Defer the port of an untraceable result to a call of `function`, if the project has one."""
    has_local_source = any(map(is_ported_to_compat, get_use_sites(site.context).find_calls(function)))
    if has_local_source or is_in_another_file(site.context.document.path.absolute(), f"az.{function}("):
        return defer_to_source()
    return PortPlan(f"no call of `{function}` in the project is known to be its source")


def iter_name_lookups(site: UseSite) -> Iterator[tuple[str, ast.expr, ast.expr | None]]:
    """Yield each name read from `site`, its node, and the expression that selects only it, or None."""
    member, item = site.get_attribute(), site.get_subscript()
    call = site.get_call(member)
    if member and not call:
        yield member.attr, member, member
    elif member and call and member.attr in COLUMN_ARGUMENT_METHODS:
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            elements = argument.elts if isinstance(argument, ast.List) else [argument]
            yield from ((name, node, None) for node in elements if (name := get_string_literal(node)))
    elif item:
        column_key = (
            item.slice.elts[-1] if isinstance(item.slice, ast.Tuple) and item.slice.elts else item.slice
        )
        for node in column_key.elts if isinstance(column_key, ast.List) else [column_key]:
            if name := get_string_literal(node):
                yield name, node, item if node is column_key else None
