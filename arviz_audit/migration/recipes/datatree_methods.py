"""Detect and port operations on inference data, which is a `DataTree` in ArviZ 1."""

import ast
from itertools import takewhile

from msgspec import Struct

from arviz_audit.analysis.dataflow.aliases import ANY_ITEM
from arviz_audit.analysis.dataflow.inference_data import find_inference_data_sites
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import ListValue, get_constant
from arviz_audit.analysis.types.xarray_types import may_name_group
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import MajorVersion
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.editing.call_editor import get_value_spans
from arviz_audit.editing.operations import CallChange, CodePart, make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.migration.compat_calls import UNSUPPORTED_KEYWORDS
from arviz_audit.migration.plan import PortPlan, PortWriter, run_recipe
from arviz_audit.migration.recipes.datatree_groups import find_mutations
from arviz_audit.migration.vendoring import load_compat_functions

METHODS_WITH_COMPAT = ("extend", "add_groups", "map", "to_netcdf", "to_dict", "to_dataframe")
GROUP_SELECTION_KEYWORDS = {"groups", "filter_groups", "inplace", "chain_prior"}
NETCDF_OPTIONS = {"groups", "compress", "overwrite_existing", "base_group", "filename"}
ORDER_INSENSITIVE_BUILTINS = ("set", "sorted", "len", "frozenset")
MUTATION_PATTERN = compile_lazily(
    r"(?:\]|\.values|\.data) ?[-+*/]= |\.(?:values|data|loc)\[.{0,200}\] ?= |\]\[.{0,200}\] ?= "
)
ADVICE_BY_METHOD = {
    "extend": "Use `update` with the groups that it lacks: alone, `update` overwrites those that both have.",
    "add_groups": 'Write `idata["name"] = dataset`.',
    "groups": "Use `.children`; the entries of `.groups` now start with `/`.",
    "stack": "Use `az.extract`, or stack one group's `.to_dataset()`.",
    "to_json": "Save it with `to_netcdf`: ArviZ 1 neither writes nor reads JSON.",
    "to_datatree": "It is a DataTree already.",
    "to_netcdf": "Save `idata.drop_nodes(others)`: without `groups`, it would save the observations too.",
}
DEFAULT_ADVICE = "Apply it to one group's `.to_dataset()`, or use `map_over_datasets`."


class ChangedUse(Struct):
    """A use of inference data that fails, or behaves differently, on ArviZ 1."""

    site: UseSite
    node: ast.expr
    message: str
    advice: str
    port: PortPlan
    is_silent: bool = False  # runs without an error on both major versions
    is_minor: bool = False  # rarely affects results, so only `migrate` reports it
    is_copy: bool = False


def _port_method_to_compat(
    writer: PortWriter, call: ast.Call, compat_name: str, *leading_arguments: CodePart
) -> None:
    """Rewrite `data.method(a)` as `compat_name(data, *leading_arguments, a)`."""
    assert isinstance(call.func, ast.Attribute)
    parameters = load_compat_functions()[compat_name].parameters
    has_var_keyword = parameters[-1].startswith("**")
    for keyword in call.keywords:
        if keyword.arg in UNSUPPORTED_KEYWORDS or not (has_var_keyword or keyword.arg in parameters):
            raise EditError(f"ArviZ 1 has nothing for its `{keyword.arg or '**'}`")
    positional = list(takewhile(lambda name: not name.startswith("*"), parameters))
    if "*args" not in parameters and len(call.args) >= len(positional):
        raise EditError(f"ArviZ 1 has nothing for its argument {len(positional)}")
    get_value_spans(writer.code, call)
    writer.replace_node(call.func, writer.require_compat(compat_name))
    writer.port.changes.append(CallChange(writer.code, call, prepended=(call.func.value, *leading_arguments)))


def _port_method_call(writer: PortWriter, call: ast.Call, name: str) -> None:
    site, owner = writer.site, getattr(call.func, "value", call)
    match name, call.args, call.keywords:
        case "to_datatree", [], []:
            writer.replace_node(call, owner)
        case "groups", [], []:
            _port_group_listing(writer, call, owner)
        case "add_groups", [], [ast.keyword(str(group), data)] if _can_assign_group(site, call, data):
            writer.replace_node(call, make_template("{0}[{1}] = {2}", owner, group, data))
        case "to_json" | "from_netcdf" | "from_zarr" | "from_datatree" | "get_index" | "to_zarr", _, _:
            raise EditError("no rewrite gives the same result")
        case _ if name in METHODS_WITH_COMPAT:
            _port_method_to_compat(writer, call, f"legacy_{name}")
        case _:
            _port_method_to_compat(writer, call, "legacy_apply", name)


def _can_assign_group(site: UseSite, call: ast.Call, data: ast.expr) -> bool:
    return isinstance(site.get_parent(call), ast.Expr) and site.get_type_kind(data) in (
        TypeKind.DATASET,
        TypeKind.GROUP,
    )


def _port_group_listing(writer: PortWriter, node: ast.expr, owner: ast.expr) -> None:
    """Port a listing of the groups, keeping 0.x's order unless the use ignores the order."""
    site = writer.site
    parent, consumer = site.get_parent(node), site.get_receiving_call(node)
    is_membership_test = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.In | ast.NotIn)
    if is_membership_test or (consumer and site.get_dotted_name(consumer.func) in ORDER_INSENSITIVE_BUILTINS):
        writer.replace_node(node, make_template("{0}.children", owner))
    else:
        is_iterated = isinstance(parent, ast.For | ast.comprehension) or (
            consumer and site.get_dotted_name(consumer.func) == "list"
        )
        writer.replace_node(
            node,
            make_template(
                "{1}({0})" if is_iterated else "list({1}({0}))", owner, writer.require_compat("legacy_groups")
            ),
        )


def _port_mapping_use(writer: PortWriter) -> None:
    site = writer.site
    member = site.get_attribute()
    call = site.get_call(member)
    if member and call and member.attr != "keys":
        nesting = (ANY_ITEM, 1) if member.attr == "items" else (ANY_ITEM,)
        if find_mutations([site.get_site(call)], nesting):
            raise EditError("the code changes the groups, which have to stay nodes for that")
    writer.wrap_node(site.node, "{1}({0})", writer.require_compat("legacy_groups"))


def _classify_method_call(site: UseSite, member: ast.Attribute, call: ast.Call) -> ChangedUse | None:
    name, keywords = member.attr, {keyword.arg for keyword in call.keywords}
    if name == "extend" and any(
        isinstance(site.get_value(part), ListValue) for part in (member.value, *call.args)
    ):
        return None

    def create_changed_use(message: str, advice: str = "", **flags: bool) -> ChangedUse:
        port = run_recipe(site, _port_method_call, call, name)
        return ChangedUse(
            site, call, message, advice or ADVICE_BY_METHOD.get(name, DEFAULT_ADVICE), port, **flags
        )

    if name == "groups" or name in api_snapshots.get_exclusive_members(MajorVersion.V0):
        return create_changed_use(f"In ArviZ 1, inference data has no `{name}()`.")
    if name == "to_netcdf" and (keywords & NETCDF_OPTIONS or call.args[1:]):
        return create_changed_use("In ArviZ 1, `to_netcdf` takes other arguments, and cannot pick groups.")
    if name in api_snapshots.get_data_members(MajorVersion.V0) and keywords & GROUP_SELECTION_KEYWORDS:
        advice = "Apply it to the group, and assign the result back."
        return create_changed_use(f"In ArviZ 1, `{name}` neither picks groups nor works in place.", advice)
    if name == "isel" and call.args:
        return create_changed_use(
            "In ArviZ 1, the first argument of `isel` does not pick groups.", is_minor=True
        )
    if name == "sel" and (call.args or keywords & {"chain", None}):
        message = "In ArviZ 1 this selects the chains of the prior too, which has only one."
        return create_changed_use(message, "Select on the posterior.", is_silent=True, is_minor=True)
    if name in ("to_dict", "assign") or (
        name == "to_netcdf" and not isinstance(site.get_parent(call), ast.Expr)
    ):
        return create_changed_use(
            f"In ArviZ 1, `{name}` gives something else.", is_silent=True, is_minor=name != "to_dict"
        )
    return _classify_copy_or_mapping_call(site, member, call)


def _add_deep_keyword(writer: PortWriter, call: ast.Call) -> None:
    writer.port.changes.append(CallChange(writer.code, call, values={"deep": True}))


@cache_per_context
def _has_mutation_after_copy(context: LintContext) -> bool:
    """Return whether the code has an in-place assignment anywhere after the first `.copy()`."""
    return MUTATION_PATTERN.search(context.prefilter.code, context.prefilter.code.find(".copy()")) is not None


def _classify_copy_or_mapping_call(site: UseSite, member: ast.Attribute, call: ast.Call) -> ChangedUse | None:
    name = member.attr
    if name == "copy" and not (call.args or call.keywords):
        message = "In ArviZ 1 this copy is shallow, so changing its values changes the original."
        is_minor = not _has_mutation_after_copy(site.context)
        return ChangedUse(
            site,
            call,
            message,
            "Pass `deep=True`.",
            run_recipe(site, _add_deep_keyword, call),
            True,
            is_minor,
            True,
        )
    if name in ("keys", "items", "values"):
        message = "In ArviZ 1 the groups are nodes, and come in the order in which they were added."
        return ChangedUse(
            site,
            call,
            message,
            "Use `.to_dataset()` on each.",
            run_recipe(site, _port_mapping_use),
            True,
            True,
        )
    return None


def _port_to_subscript(
    writer: PortWriter, node: ast.expr, owner: ast.expr, key: CodePart, value: ast.expr | None = None
) -> None:
    if isinstance(node, ast.Attribute):
        writer.replace_node(node, make_template("{0}[{1}]", owner, key))
    elif not isinstance(writer.site.get_parent(node), ast.Expr):
        raise EditError("it is part of an expression")
    else:
        writer.replace_node(
            node,
            make_template("{0}[{1}] = {2}", owner, key, value)
            if value
            else make_template("del {0}[{1}]", owner, key),
        )


def _classify_attribute(site: UseSite, member: ast.Attribute) -> ChangedUse | None:
    name, statement = member.attr, site.use.statement
    if not isinstance(member.ctx, ast.Load):
        is_dataset = site.get_type_kind(getattr(statement, "value", None)) in (
            TypeKind.DATASET,
            TypeKind.GROUP,
        )
        if name in GROUPS or (may_name_group(name) and (is_dataset or isinstance(member.ctx, ast.Del))):
            message = "In ArviZ 1, setting or deleting this attribute does not change the group."
            port = run_recipe(site, _port_to_subscript, member, member.value, name)
            return ChangedUse(
                site, member, message, f'Write `["{name}"]`.', port, isinstance(member.ctx, ast.Store)
            )
    elif name in ("_groups", "_groups_all"):
        port = run_recipe(site, _port_group_listing, member, member.value)
        return ChangedUse(
            site, member, f"In ArviZ 1, inference data has no `{name}`.", "Use `.children`.", port
        )
    elif name == "groups" and _uses_groups_as_names(site, member):
        message = "In ArviZ 1 the entries of `.groups` start with `/`, so they are not the groups' names."
        return ChangedUse(site, member, message, "Use `.children`.", PortPlan())
    elif name in api_snapshots.get_exclusive_members(MajorVersion.V0):
        message = f"In ArviZ 1, inference data has no `{name}`."
        return ChangedUse(
            site,
            member,
            message,
            ADVICE_BY_METHOD.get(name, DEFAULT_ADVICE),
            PortPlan("it is not called here"),
        )
    return None


def _uses_groups_as_names(site: UseSite, member: ast.Attribute) -> bool:
    """Return whether entries of `.groups` are compared with a group name, or used as attribute names."""
    loop = site.get_parent(member)
    if isinstance(loop, ast.Compare):
        return get_string_literal(loop.left) in GROUPS
    if not (isinstance(loop, ast.For | ast.comprehension) and isinstance(loop.target, ast.Name)):
        return False
    for node in walk_ast(loop if isinstance(loop, ast.For) else site.get_parent(loop)):
        match node:
            case ast.Call(ast.Name("hasattr" | "getattr"), [_, ast.Name(name), *_]) if name == loop.target.id:
                return True
            case ast.Compare(ast.Name(name), _, [other]) if (
                name == loop.target.id and get_string_literal(other) in GROUPS
            ):
                return True
    return False


def _classify_argument(site: UseSite, call: ast.Call) -> ChangedUse | None:
    function = site.get_dotted_name(call.func)
    if (
        isinstance(call.func, ast.Attribute) and call.func.attr == "extend"
    ):  # the receiver is inference data too
        return _classify_method_call(site, call.func, call)
    if call.args[:1] != [site.node]:
        return None
    if function in ("list", "tuple", "enumerate"):
        return _classify_iteration(site)
    key = get_constant(site.get_value(call.args[1])) if call.args[1:] else "_"
    if function in ("setattr", "delattr") and (key is None or may_name_group(str(key))):
        message = f"In ArviZ 1, `{function}` does not change the group."
        port = run_recipe(site, _port_to_subscript, call, *call.args)
        return ChangedUse(site, call, message, "Use the group's name as a key.", port, function == "setattr")
    return None


def _classify_iteration(site: UseSite) -> ChangedUse:
    message = "In ArviZ 1 the groups come in the order in which they were added."
    return ChangedUse(site, site.node, message, "Sort them.", run_recipe(site, _port_mapping_use), True, True)


def _port_addition(writer: PortWriter, node: ast.BinOp) -> None:
    writer.replace_node(
        node, make_template("{0}({1}, {2})", writer.require_compat("legacy_concat"), node.left, node.right)
    )


def _classify_use(site: UseSite) -> ChangedUse | None:
    member, consumer, parent = site.get_attribute(), site.get_receiving_call(), site.get_parent()
    if member:
        call = site.get_call(member)
        return _classify_method_call(site, member, call) if call else _classify_attribute(site, member)
    if consumer:
        return _classify_argument(site, consumer)
    if isinstance(parent, ast.BinOp | ast.AugAssign) and isinstance(parent.op, ast.Add):
        is_sum = isinstance(parent, ast.BinOp)
        port = run_recipe(site, _port_addition, parent) if is_sum else PortPlan("it adds in place")
        message = "In ArviZ 1, `+` adds the values of two fits, where it joined their groups."
        return ChangedUse(
            site, parent if isinstance(parent, ast.BinOp) else site.node, message, "Use `update`.", port, True
        )
    is_iterated = isinstance(parent, ast.For | ast.comprehension) and parent.iter is site.node
    return _classify_iteration(site) if is_iterated else None


@cache_per_context
def find_changed_uses(context: LintContext) -> list[ChangedUse]:
    candidates = (_classify_use(site) for site in find_inference_data_sites(context) if site.runs_on_v1)
    return list({change.node: change for change in candidates if change}.values())


def is_changed_use(site: UseSite) -> bool:
    """Return whether the use of inference data at `site` fails, or has another result, on 1.x."""
    # An operand of arithmetic is usually an array from an unrelated method with the same name, such as
    # `predict`.
    change = None if isinstance(site.get_parent(), ast.BinOp | ast.AugAssign) else _classify_use(site)
    return change is not None and (not change.is_minor or change.is_copy)
