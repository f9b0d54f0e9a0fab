"""Convert a group, which is a `DataTree` node in 1.x, to a Dataset where the type may matter."""

import ast
from collections.abc import Iterable, Iterator

from arviz_audit.analysis.dataflow.aliases import Alias, Nesting, find_uses, is_group_assignment
from arviz_audit.analysis.dataflow.bindings import (
    find_reached_loads,
    get_assignment_target,
    get_name_index,
    get_parameter_annotation,
)
from arviz_audit.analysis.dataflow.inference_data import find_inference_data_sites
from arviz_audit.analysis.dataflow.pymc_variables import find_model_variables
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.analysis.types.xarray_types import SHARED_METHODS, is_named_like_inference_data
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import MajorVersion
from arviz_audit.editing.operations import make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.migration.import_editor import is_library_import, list_top_imports
from arviz_audit.migration.plan import PortPlan, PortWriter, run_recipe
from arviz_audit.migration.planner import is_ported_to_compat
from arviz_audit.migration.recipes.preconditions import TRACE_NAME_PATTERN

# Members that behave the same on a node and a Dataset, except for methods that return another group.
COMPATIBLE_MEMBERS = {
    "attrs",
    "coords",
    "data_vars",
    "dims",
    "sizes",
    "variables",
    "indexes",
    "nbytes",
    "encoding",
}
COMPATIBLE_MEMBERS |= {"keys", "items", "values", "get", "update", "close"}
NODE_MEMBERS = {"to_dataset", "dataset", "ds", "children", "azstats"}
COMPATIBLE_BUILTINS = {
    "len",
    "list",
    "set",
    "sorted",
    "tuple",
    "hasattr",
    "getattr",
    "setattr",
    "enumerate",
    "type",
}
SINGLE_KEY_PATTERN = compile_lazily(
    r"(?i)(?:[\w.]*[_.])?(?:var)?(?:name|var|variable|param|parameter|key|[kpv])"
)
MUTATING_METHODS = {"update", "pop", "setdefault", "clear"}
GROUP_RETURNING_METHODS = SHARED_METHODS - {"assign"}


def is_dataset_only_use(site: UseSite, member: ast.Attribute) -> bool:
    """Return whether `member` is used as only a Dataset allows. A variable may be named `rank` too."""
    if member.attr == "loc":
        return (item := site.get_subscript(member)) is not None and isinstance(item.slice, ast.Dict)
    return (
        member.attr in api_snapshots.get_exclusive_members(MajorVersion.V0, of_group=True)
        and site.get_call(member) is not None
    )


def is_masked_variable(site: UseSite, member: ast.Attribute) -> bool:
    """Return whether `member` was a variable in 0.x and is a node attribute in 1.x, such as `depth`."""
    is_node_attribute = (
        member.attr in api_snapshots.get_exclusive_members(MajorVersion.V1, of_group=True) - NODE_MEMBERS
    )
    return is_node_attribute and not site.get_call(member)


def _is_string_key(site: UseSite, key: ast.expr) -> bool:
    """Return whether `key` is a single string, and not a list of strings."""
    is_computed = isinstance(key, ast.JoinedStr) or (
        isinstance(key, ast.BinOp) and any(_is_string_key(site, operand) for operand in (key.left, key.right))
    )
    is_string = get_string_literal(key) or isinstance(get_constant(site.get_value(key)), str)
    if is_computed or is_string or get_parameter_annotation(site, key) == "str":
        return True
    bindings = get_name_index(site.context).find_bindings(site, key) if isinstance(key, ast.Name) else []
    loop_types = ast.For | ast.comprehension | ast.Tuple
    return bool(bindings) and all(isinstance(binding.get_parent(), loop_types) for binding in bindings)


def is_mutation(site: UseSite) -> bool:
    """Return whether the code mutates the group at `site`; on a copy, the mutation would be lost."""
    member, statement = site.get_attribute(), site.use.statement
    target = member if member and member.attr in ("attrs", "coords", "encoding") else site.node
    if any(not isinstance(part.ctx, ast.Load) for part in (site.get_subscript(target), member) if part):
        return True
    method = site.get_attribute(target)
    is_operand = isinstance(statement, ast.AugAssign) and statement.target is site.node
    return is_operand or bool(method and method.attr in MUTATING_METHODS and site.get_call(method))


def find_mutations(start_sites: Iterable[UseSite], nesting: Nesting = ()) -> list[UseSite]:
    """Return the expressions that mutate a group in `start_sites`, directly or through an alias."""
    return [
        use for _, (use, remaining) in find_uses(start_sites, nesting) if not remaining and is_mutation(use)
    ]


def get_group_access(idata_site: UseSite) -> UseSite | None:
    """Return the expression that reads a group from the inference data at `idata_site`."""
    member, item, call = (
        idata_site.get_attribute(),
        idata_site.get_subscript(),
        idata_site.get_receiving_call(),
    )
    access: ast.expr | None = member if member and member.attr in GROUPS else None
    if item:
        access, key = item, item.slice
    elif call and idata_site.get_dotted_name(call.func) == "getattr" and call.args[0] is idata_site.node:
        access, key = call, call.args[1]
    else:
        key = ast.Constant(getattr(access, "attr", ""))
    is_variable = isinstance(key, ast.Name) and (access is call or "group" in key.id.lower())
    is_group = is_variable or get_string_literal(key) in GROUPS
    is_load = isinstance(getattr(access, "ctx", ast.Load()), ast.Load)
    return idata_site.get_site(access) if access and is_group and is_load else None


def needs_dataset(use: UseSite, nesting: Nesting, *, is_editable: bool = False) -> bool:
    """Return whether a use from `find_uses`, or a selection from it, is not known to work on a node.

    A key such as `var_name` counts as a string unless `is_editable`, where an extra conversion is safe.
    """
    pending, visited = [(use, nesting)], set[ast.AST]()
    for site, remaining in pending:  # the list grows during iteration
        member = site.get_attribute()
        call = site.get_call(member) if member and member.attr in GROUP_RETURNING_METHODS else None
        key = ast.unparse(item.slice) if not is_editable and (item := site.get_subscript()) else ""
        if remaining or not (
            call or _is_node_compatible(site) or is_mutation(site) or SINGLE_KEY_PATTERN.fullmatch(key)
        ):
            return True
        if call and call not in visited:
            visited.add(call)
            pending += [alias for _, alias in find_uses([site.get_site(call)])]
    return False


class GroupPorts:
    """For each expression that reads a group from inference data, the port of all its uses."""

    def __init__(self, context: LintContext) -> None:
        self.by_node: dict[ast.AST, PortPlan] = {}  # for every expression that a group flows through
        self._conversions: dict[ast.AST, PortPlan] = {}
        self.sources: list[tuple[UseSite, PortPlan]] = []
        group_sites = [
            site
            for site in get_use_sites(context).by_type_kind[TypeKind.GROUP]
            if site.value.inferred_type and not site.value.inferred_type.source_calls
        ]
        self._mutations = _find_tree_mutations(context, group_sites)
        self._has_library_import = any(
            is_library_import(statement) for _, statement in list_top_imports(context)
        )
        for site in filter(_is_group_source, group_sites):
            self._visited: list[ast.AST] = []
            port = run_recipe(site, self._port_source, site)
            self.by_node |= dict.fromkeys(self._visited, port)
            self.sources.append((site, port))

    def _port_source(self, writer: PortWriter, source: UseSite) -> None:
        conversions = list(self._iter_conversions(source, True))
        for site, is_certain in [
            pair for conversion in conversions for pair in self._locate_conversions(*conversion)
        ]:
            if site.node not in self._conversions:  # a variable may have several sources
                self._conversions[site.node] = run_recipe(site, self._convert_to_dataset, source, is_certain)
            if site.code.block.is_display_only or self._conversions[site.node].unsupported_reason:
                raise EditError(
                    self._conversions[site.node].unsupported_reason or "code that is only displayed uses it"
                )
            writer.port.add_subplan(self._conversions[site.node])

    def _locate_conversions(self, site: UseSite, is_certain: bool) -> list[tuple[UseSite, bool]]:
        """Return where to convert: at `site`, or at each use of its aliases if a copy would diverge."""
        uses = [alias for _, alias in find_uses([site])]
        is_mutated = any(not nesting and is_mutation(use) for use, nesting in uses)
        if not is_mutated and not any(self._is_copy_stale(site, use) for use, _ in uses):
            return [(site, is_certain)]
        self._visited += [use.node for use, _ in uses]
        conversions = [
            (use, nesting)
            for use, nesting in uses
            if needs_dataset(use, nesting, is_editable=use.context is site.context)
        ]
        for use, nesting in conversions:
            if nesting or use.context is not site.context:
                raise EditError(
                    f"a copy would miss an assignment to the group, and {describe_location(use)} "
                    "may need a Dataset"
                )
        return [(use, is_certain and use.node is site.node) for use, _ in conversions]

    def _is_copy_stale(self, site: UseSite, use: UseSite) -> bool:
        """Return whether a copy that is made at `site` may miss a mutation of the tree before `use`."""
        if use.context is not site.context or use.use.statement is site.use.statement:
            return False
        if use.function is not site.function:
            return bool(self._mutations)
        index = get_name_index(site.context)
        return any(
            event.function is site.function
            and index.get_position(site) < index.get_position(event) < index.get_position(use)
            for mutation in self._mutations
            for event in (mutation, *(index.find_sites(mutation.function.name) if mutation.function else ()))
        )

    def _convert_to_dataset(self, writer: PortWriter, source: UseSite, is_certain: bool) -> None:
        site, member, is_uncertain = writer.site, writer.site.get_attribute(), _is_uncertain_group(source)
        if member and is_masked_variable(site, member):
            if is_certain and not is_uncertain:
                writer.replace_node(member, make_template("{0}[{1}]", site.node, member.attr))
        elif is_certain and (
            not is_uncertain
            or (member and is_dataset_only_use(site, member) and _has_standard_group_name(source))
        ):
            writer.wrap_node(site.node, "{0}.to_dataset()")
        elif self._has_library_import or not is_uncertain:
            writer.wrap_node(site.node, "{1}({0})", writer.require_compat("legacy_group"))

    def _iter_conversions(self, site: UseSite, is_certain: bool) -> Iterator[tuple[UseSite, bool]]:
        if site.node in self._visited:
            return
        self._visited.append(site.node)
        member = site.get_attribute()
        if target := get_assignment_target(site, site.node):
            yield from self._iter_variable_conversions(site, target, is_certain)
        elif member and member.attr in GROUP_RETURNING_METHODS and (call := site.get_call(member)):
            yield from self._iter_conversions(site.get_site(call), is_certain)
        elif not (_is_node_compatible(site) or is_mutation(site)):
            yield site, is_certain

    def _iter_variable_conversions(
        self, site: UseSite, target: ast.Name, is_certain: bool
    ) -> Iterator[tuple[UseSite, bool]]:
        try:
            loads = list(find_reached_loads(site, target))
        except EditError:
            occurrences = get_name_index(site.context).find_variable(target.id, site.function)
            loads = [
                (load, False) for load in occurrences if isinstance(getattr(load.node, "ctx", None), ast.Load)
            ]
            required = [(site, is_certain)]
        else:
            required = []
        use_conversions = [
            pair
            for load, is_only_binding in loads
            for pair in self._iter_conversions(load, is_certain and is_only_binding)
        ]
        # A Dataset copy would miss later additions to the group, and would not write its own back.
        is_shared = self._mutations or any(is_mutation(load) for load, _ in loads)
        yield from use_conversions if is_shared or not (use_conversions or required) else [(site, is_certain)]


def _find_tree_mutations(context: LintContext, group_sites: list[UseSite]) -> list[UseSite]:
    """Return where this document modifies a group, or passes inference data to a file that does."""
    mutations = [site for site in find_mutations(group_sites) if site.context is context]
    for start, (use, nesting) in find_idata_uses(context):
        access = None if nesting or use.context is context else get_group_access(use)
        mutations += [start] if access and find_mutations([access]) else []
    return mutations


@cache_per_context
def find_idata_uses(context: LintContext) -> list[tuple[UseSite, Alias]]:
    """Return the uses of the document's inference data, each with the last expression that leads to it."""
    has_library_import = any(is_library_import(statement) for _, statement in list_top_imports(context))
    start_sites = [
        site
        for site in (reversed(find_inference_data_sites(context)) if context.settings.is_editing else ())
        if has_library_import
        or is_named_like_inference_data(site.node)
        or (site.value.inferred_type and site.value.inferred_type.origin is not DataOrigin.HEURISTIC)
    ]
    return find_uses(start_sites)


def describe_location(site: UseSite) -> str:
    document, span = site.context.document, site.use.span
    cell = f"cell {span.cell}:" if span.cell else ""
    return f"{document.path.name}:{cell}{document.get_line_number(span.cell, span.start)}"


def is_certain_group(site: UseSite) -> bool:
    """Return whether `site` reads a group from a value whose type or name shows inference data."""
    return (
        site.get_type_kind(site.node) is TypeKind.GROUP
        and _is_group_source(site)
        and not _is_uncertain_group(site)
    )


def _has_standard_group_name(source: UseSite) -> bool:
    return source.value.inferred_type is not None and source.value.inferred_type.name in GROUPS


def _is_uncertain_group(source: UseSite) -> bool:
    """Return whether `source` may not be a group, so that its conversion needs a run-time check."""
    inferred_type, owner = source.value.inferred_type, getattr(source.node, "value", None)
    if inferred_type is None or inferred_type.origin is DataOrigin.HEURISTIC:
        name = getattr(owner, "id", getattr(owner, "attr", ""))
        is_named = owner and (is_named_like_inference_data(owner) or TRACE_NAME_PATTERN.fullmatch(name))
        return not (is_named and _has_standard_group_name(source))
    # Code that predates InferenceData reads variables directly from the sampler result.
    return inferred_type.origin in (DataOrigin.SAMPLER, DataOrigin.PRIOR) and not _has_standard_group_name(
        source
    )


def is_model_variable(site: UseSite) -> bool:
    """Return whether `site` reads a model variable and not a group, as in `trace["slope"]`."""
    name = site.value.inferred_type.name if site.value.inferred_type else ""
    return (
        bool(name)
        and name not in GROUPS
        and any(variable.name == name for variable in find_model_variables(site.context))
    )


def _is_group_source(site: UseSite) -> bool:
    node = site.node
    if isinstance(node, ast.Call):
        owner = (
            node.args[0]
            if site.get_dotted_name(node.func) == "getattr"
            else getattr(node.func, "value", None)
        )
        is_read = site.get_dotted_name(node.func) == "getattr" or getattr(node.func, "attr", "") == "get"
    else:
        owner, is_read = getattr(node, "value", None), isinstance(node, ast.Attribute | ast.Subscript)
    needs_known_owner = isinstance(node, ast.Subscript) or getattr(node, "attr", "") not in GROUPS
    if not is_read or (needs_known_owner and site.get_type_kind(owner) is not TypeKind.INFERENCE_DATA):
        return False
    if getattr(owner, "id", "") in ("self", "cls") or is_model_variable(site):
        return False
    return (
        isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not site.get_call(node) and site.runs_on_v1
    )


def _is_node_compatible(site: UseSite) -> bool:
    """Return whether the use at `site` is known to behave the same on a node as on a Dataset."""
    member, item, parent = site.get_attribute(), site.get_subscript(), site.get_parent()
    if member:
        is_variable = member.attr not in api_snapshots.get_data_members(MajorVersion.V0, of_group=True)
        is_known = member.attr in COMPATIBLE_MEMBERS | NODE_MEMBERS
        is_field = not site.get_call(member) and member.attr not in ("loc", "plot", "dtypes")
        return is_known or (not is_masked_variable(site, member) and (is_variable or is_field))
    if item:
        return _is_string_key(site, item.slice)
    if isinstance(parent, ast.Compare):
        return isinstance(parent.ops[0], ast.In | ast.NotIn | ast.Is | ast.IsNot)
    if isinstance(parent, ast.Assign):
        return is_group_assignment(site)
    consumer = site.get_receiving_call()
    return (
        _is_compatible_argument(site, consumer)
        if consumer
        else isinstance(parent, ast.Expr | ast.For | ast.comprehension | ast.If)
    )


def _is_compatible_argument(site: UseSite, consumer: ast.Call) -> bool:
    call, path = get_use_sites(site.context).calls.get(consumer), site.get_dotted_name(consumer.func)
    if call is None:
        is_compat_call = "legacy_" in path or getattr(consumer.func, "attr", "") == "add_groups"
        return site.is_only_displayed() or path in COMPATIBLE_BUILTINS or is_compat_call
    is_posterior = getattr(site.node, "attr", "") == "posterior" and not call.name.startswith(
        ("convert", "from_")
    )
    return is_posterior or call.name == "InferenceData" or is_ported_to_compat(call)


get_group_ports = cache_per_context(GroupPorts)
