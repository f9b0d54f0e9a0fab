"""Find every use of an object through its aliases: variables, containers, attributes, parameters and returns.

The search is flow-insensitive beyond a single variable, so it may report a use of another object.
"""

import ast
from collections.abc import Iterable, Iterator

from msgspec import Struct

from arviz_audit.analysis.dataflow.bindings import find_reached_loads, get_name_index, is_binding
from arviz_audit.analysis.dataflow.use_sites import FunctionNode, UseSite, get_string_literal
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import Ref
from arviz_audit.analysis.types.xarray_types import is_named_like_inference_data
from arviz_audit.documents.ast_utils import find_root_node, walk_ast
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.libraries.compat_index import COMPAT_PREFIX
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.project.text_search import load_dependencies, load_dependents

ANY_ITEM = "item"
MAX_NESTING_DEPTH = 4
COPYING_BUILTINS = {"list", "tuple", "sorted", "reversed", "iter"}
COMPREHENSIONS = ast.ListComp | ast.GeneratorExp | ast.DictComp | ast.SetComp


class DictValue(Struct, frozen=True):
    key: str | None  # None if the key is not a string literal


# How the object is nested in a value, outermost first: an index, `ANY_ITEM` or a `DictValue`.
Nesting = tuple[int | str | DictValue, ...]
Alias = tuple[UseSite, Nesting]


def find_uses(starts: Iterable[UseSite], nesting: Nesting = ()) -> list[tuple[UseSite, Alias]]:
    """Return each expression that uses the object without creating an alias, paired with its start site.

    A use with a non-empty nesting is a container that is passed to code which cannot be analysed.
    """
    uses, visited = [], set[tuple[ast.AST, Nesting]]()
    for start in starts:
        pending: list[Alias] = [(start, nesting)]
        while pending:
            site, current = alias = pending.pop()
            if (site.node, current) in visited or len(current) > MAX_NESTING_DEPTH:
                continue
            visited.add((site.node, current))
            if (successors := _get_successors(site, current)) is None:
                uses.append((start, alias))
            else:
                pending += successors
    return uses


def _get_successors(site: UseSite, nesting: Nesting) -> Iterable[Alias] | None:
    """Return the aliases that the parent expression or statement creates; None if it is a use."""
    node, parent = site.node, site.get_parent()
    if isinstance(parent, ast.expr) and (outer := _get_outer_nesting(node, parent)) is not None:
        return [(site.get_site(parent), outer + nesting)]
    match parent:
        case ast.IfExp():  # `node` is the condition
            return []
        case ast.NamedExpr(target):
            return [(site.get_site(parent), nesting), *_bind_target(site, target, nesting)]
        case ast.Assign() | ast.AnnAssign() if not is_group_assignment(site):
            targets = parent.targets if isinstance(parent, ast.Assign) else [parent.target]
            return [alias for target in targets for alias in _bind_target(site, target, nesting)]
        case ast.For(target, iterable) | ast.comprehension(target, iterable) if nesting and iterable is node:
            return [] if isinstance(nesting[0], DictValue) else _bind_target(site, target, nesting[1:])
        case ast.Return() | ast.Yield() if site.function:
            returned = nesting if isinstance(parent, ast.Return) else (ANY_ITEM, *nesting)
            return [(call, returned) for call in _find_calls(site, site.function)] or None
    if call := site.get_receiving_call():
        return _trace_argument(site, call, nesting)
    return _trace_container(site, nesting) if nesting else None


def _get_outer_nesting(node: ast.expr, parent: ast.expr) -> Nesting | None:
    """Return how the value of `node` is nested in that of `parent`; None if it is not contained in it."""
    match parent:
        case ast.Tuple(elements) | ast.List(elements):
            is_fixed = not any(isinstance(element, ast.Starred) for element in elements)
            return (elements.index(node) if is_fixed else ANY_ITEM,)
        case ast.Dict(keys, values) if node in values:
            key = keys[values.index(node)]
            return (DictValue(get_string_literal(key)),) if key else ()
        case ast.DictComp():
            return (DictValue(None),)
        case ast.ListComp() | ast.GeneratorExp():
            return (ANY_ITEM,)
        case ast.IfExp() | ast.BoolOp() if node is not getattr(parent, "test", None):
            return ()
    return None


def is_group_assignment(site: UseSite) -> bool:
    """Return whether the site's value is assigned to a group of inference data, which copies it."""
    parent = site.get_parent()
    return isinstance(parent, ast.Assign) and all(_is_group_target(site, target) for target in parent.targets)


def _is_group_target(site: UseSite, target: ast.expr) -> bool:
    has_group_key = isinstance(target, ast.Subscript) and get_string_literal(target.slice) in GROUPS
    receiver = getattr(target, "value", None)
    is_inference_data = (
        site.get_type_kind(receiver) is TypeKind.INFERENCE_DATA and getattr(receiver, "id", "") != "self"
    )
    return receiver is not None and (
        is_inference_data or (has_group_key and is_named_like_inference_data(receiver))
    )


def _trace_container(site: UseSite, nesting: Nesting) -> list[Alias] | None:
    if item := site.get_subscript():
        if isinstance(item.slice, ast.Slice):
            return [(site.get_site(item), (ANY_ITEM, *nesting[1:]))]
        keys = get_string_literal(item.slice), getattr(nesting[0], "key", None)
        is_same_key = not all(keys) or keys[0] == keys[1]
        return [(site.get_site(item), nesting[1:])] if isinstance(item.ctx, ast.Load) and is_same_key else []
    if (member := site.get_attribute()) and (call := site.get_call(member)):
        prefixes: dict[str, Nesting] = {"values": (ANY_ITEM,), "items": (ANY_ITEM, 1), "get": (), "pop": ()}
        if member.attr in prefixes:
            return [(site.get_site(call), prefixes[member.attr] + nesting[1:])]
        return [(site.get_site(call), nesting)] if member.attr == "copy" else []
    return [] if isinstance(site.get_parent(), ast.Expr | ast.Compare | ast.If) else None


def _trace_argument(site: UseSite, call: ast.Call, nesting: Nesting) -> Iterable[Alias] | None:
    function, result = site.get_dotted_name(call.func), site.get_site(call)
    if function == "dict" and site.node not in call.args:
        return [(result, (DictValue(None), *nesting))]
    if isinstance(call.func, ast.Attribute) and call.func.attr == "append":
        return _bind_target(site, call.func.value, (ANY_ITEM, *nesting))
    if nesting and site.node in call.args:
        if (
            function == "len"
            or site.is_only_displayed()
            or (isinstance(nesting[0], DictValue) and function in COPYING_BUILTINS)
        ):
            return []
        if function in COPYING_BUILTINS:
            return [(result, (ANY_ITEM, *nesting[1:]))]
        if function in ("zip", "enumerate"):
            index = call.args.index(site.node) if function == "zip" else 1
            return [] if isinstance(nesting[0], DictValue) else [(result, (ANY_ITEM, index, *nesting[1:]))]
    parameters = [
        parameter
        for callee in _find_callees(site, call)
        for parameter in _find_parameters(callee, site, call)
    ]
    return (
        [alias for parameter in parameters for alias in _bind_parameter(parameter, nesting)]
        if parameters
        else None
    )


def _bind_parameter(parameter: UseSite, nesting: Nesting) -> Iterator[Alias]:
    if isinstance(parameter.node, ast.arg) and isinstance(function := parameter.use.statement, FunctionNode):
        loads = get_name_index(parameter.context).get_usage(parameter.node.arg, function).loads
    else:  # a field of a data class
        loads = _find_attribute_loads(parameter.context, parameter.node.id)
    return ((load, nesting) for load in loads)


def _bind_target(site: UseSite, target: ast.expr, nesting: Nesting) -> list[Alias]:
    """Return the expressions that may read what the site's statement stores in `target`."""
    match target:
        case ast.Name():
            return [(load, nesting) for load in _find_variable_loads(site, target)]
        case ast.Attribute(attr=attribute):
            return [(load, nesting) for load in _find_attribute_loads(site.context, attribute)]
        case ast.Subscript(container, key):
            return _bind_target(
                site,
                container,
                (DictValue(get_string_literal(key)) if get_string_literal(key) else ANY_ITEM, *nesting),
            )
        case ast.Tuple(elements) | ast.List(elements) if nesting:
            is_fixed = isinstance(nesting[0], int) and not any(isinstance(e, ast.Starred) for e in elements)
            selected = [
                element for index, element in enumerate(elements) if not is_fixed or index == nesting[0]
            ]
            return [alias for element in selected for alias in _bind_target(site, element, nesting[1:])]
        case ast.Starred(inner):
            return _bind_target(site, inner, (ANY_ITEM, *nesting))
    return []


def _find_variable_loads(site: UseSite, target: ast.Name) -> list[UseSite]:
    parent: ast.AST = site.get_parent(target)
    while isinstance(parent, ast.Tuple | ast.comprehension):
        parent = site.get_parent(parent)
    if isinstance(parent, COMPREHENSIONS):
        variables = (node for node in walk_ast(parent) if isinstance(node, ast.Name) and node.id == target.id)
        return [site.get_site(node) for node in variables if isinstance(node.ctx, ast.Load)]
    if isinstance(target.ctx, ast.Store):
        try:
            return [load for load, _ in find_reached_loads(site, target)]
        except EditError:
            pass
    index = get_name_index(site.context)
    bindings = index.find_bindings(site, target)
    scope = next((_get_scope(binding) for binding in bindings), None)
    dependents = [] if scope else load_dependents(site.context, target.id)
    external = [load for dependent in dependents for load in _find_references(dependent, target.id)]
    return index.get_usage(target.id, scope).loads + external


def _get_scope(binding: UseSite) -> FunctionNode | None:
    statement = binding.use.statement
    if isinstance(binding.node, ast.arg) and isinstance(statement, FunctionNode):
        return statement
    variables = get_name_index(binding.context).find_variable(
        getattr(binding.node, "id", ""), binding.function
    )
    return None if any(isinstance(site.node, ast.Global) for site in variables) else binding.function


def _find_references(context: LintContext, name: str) -> list[UseSite]:
    """Return the loads of a global name, of its import aliases, and of attributes with that name."""
    index = get_name_index(context)
    aliases = {
        name,
        *(imported.local_name for imported in context.prefilter.source.imports if imported.name == name),
    }
    attributes = [site for site in index.find_sites(name) if isinstance(site.node, ast.Attribute)]
    variables = [load for alias in sorted(aliases) for load in index.get_usage(alias, None).loads]
    return [site for site in (*variables, *attributes) if not is_binding(site)]


def _find_attribute_loads(context: LintContext, attribute: str) -> list[UseSite]:
    from arviz_audit.migration.recipes.datatree_groups import is_certain_group  # avoids an import cycle

    contexts = [context]
    if not is_named_like_inference_data(ast.Name(attribute)):  # other files infer that type from the name
        contexts += load_dependents(context, attribute) + load_dependencies(context, attribute)
    return [
        site
        for other in contexts
        for site in get_name_index(other).find_sites(attribute)
        if isinstance(site.node, ast.Attribute) and not is_binding(site) and not is_certain_group(site)
    ]


def _find_calls(site: UseSite, function: FunctionNode) -> Iterator[UseSite]:
    """Yield the expressions that evaluate to the result of `function`."""
    is_property = any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list)
    if is_property:
        yield from _find_attribute_loads(site.context, function.name)
        return
    for context in (site.context, *load_dependents(site.context, function.name)):
        references = _find_references(context, function.name)
        calls = ((reference, reference.get_call(reference.node)) for reference in references)
        yield from (
            reference.get_site(call)
            for reference, call in calls
            if call and _can_accept_keywords(function, call)
        )


def _can_accept_keywords(function: FunctionNode, call: ast.Call) -> bool:
    """Return whether `function` accepts the keywords of `call`, to exclude methods of the same name."""
    parameters = {None, *(parameter.arg for parameter in (*function.args.args, *function.args.kwonlyargs))}
    return bool(function.args.kwarg) or all(keyword.arg in parameters for keyword in call.keywords)


def _find_callees(site: UseSite, call: ast.Call) -> list[UseSite]:
    """Return the project's definitions that have the name which `call` uses."""
    context, name = site.context, getattr(call.func, "attr", getattr(call.func, "id", ""))
    root = find_root_node(call.func, ast.Attribute)
    is_local = getattr(root, "id", "") in context.prefilter.source.local_imports
    if not name or name.startswith(COMPAT_PREFIX) or (isinstance(site.get_value(root), Ref) and not is_local):
        return []
    if isinstance(call.func, ast.Name):
        name = (
            next((entry.name for entry in context.prefilter.source.imports if entry.local_name == name), "")
            or name
        )
    definitions = _find_definitions(context, name)
    dependencies = (
        [] if definitions and not is_local else load_dependencies(context, name, is_definition=True)
    )
    return [
        entry for dependency in dependencies for entry in _find_definitions(dependency, name)
    ] or definitions


def _find_definitions(context: LintContext, name: str) -> list[UseSite]:
    return [
        site
        for site in get_name_index(context).find_sites(name)
        if isinstance(site.node, FunctionNode | ast.ClassDef)
    ]


def _find_parameters(callee: UseSite, argument: UseSite, call: ast.Call) -> list[UseSite]:
    """Return the parameter, or the data class field, that receives `argument`."""
    definition = callee.node
    is_method = isinstance(definition, ast.ClassDef) or isinstance(
        [None, *callee.ancestors][-1], ast.ClassDef
    )
    if isinstance(definition, ast.ClassDef):
        definition = next((s for s in definition.body if getattr(s, "name", "") == "__init__"), definition)
    elif is_method and isinstance(call.func, ast.Name):
        return []
    if isinstance(definition, ast.ClassDef):
        fields = [statement.target for statement in definition.body if isinstance(statement, ast.AnnAssign)]
        parameters: dict[str, ast.AST] = {field.id: field for field in fields if isinstance(field, ast.Name)}
        positional = list(parameters)
    else:
        signature = definition.args
        is_static = any(ast.unparse(decorator) == "staticmethod" for decorator in definition.decorator_list)
        positional = [p.arg for p in (*signature.posonlyargs, *signature.args)][is_method and not is_static :]
        parameters = {p.arg: p for p in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)}
    names_by_argument = dict(zip(call.args, positional, strict=False)) | {
        k.value: k.arg or "" for k in call.keywords
    }
    name = names_by_argument.get(argument.node, "")
    return (
        [s for s in get_name_index(callee.context).find_sites(name) if s.node is parameters[name]]
        if name in parameters
        else []
    )
