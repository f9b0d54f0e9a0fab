"""Find the expressions that are inference data, including those whose type the interpreter missed."""

import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.analysis.model.values import Value
from arviz_audit.analysis.prefilter.api_usage import may_call_idata_groups
from arviz_audit.analysis.types.xarray_types import is_named_like_inference_data
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.inference_groups import GROUPS

CHANGED_METHOD = compile_lazily(
    r"\.(extend|groups|add_groups|_groups|_groups_all|to_datatree|copy|i?sel|stack|unstack|rename|map|assign"
    r"|assign_coords|to_netcdf|to_dict|to_dataframe|to_json|items|keys|values)\b"
)
GROUP_ASSIGNMENT = compile_lazily(rf"\.({'|'.join(sorted(GROUPS))}) ?=(?!=)")
DELETED_ATTRIBUTE = compile_lazily(r"del [\w.]{1,200}\.(\w++)")
INFERENCE_DATA_ONLY_MEMBERS = ("add_groups", "_groups_all", "to_datatree")
# A DataFrame derived from inference data is often named after it, so for these methods a similar variable
# name is not sufficient evidence.
DATAFRAME_METHODS = (
    "rename",
    "map",
    "assign",
    "to_dict",
    "to_json",
    "items",
    "keys",
    "values",
    "unstack",
    "to_dataframe",
)
INFERENCE_DATA_NAME = compile_lazily(r"(?i)(?:\w*_)?(?:idata|inf(?:erence)?_?data)_?\d*")


@cache_per_context
def _collect_receiver_keys(context: LintContext) -> set[tuple[object, str]]:
    """Return the scope and text of each expression that a group is read from. Attributes have no scope."""
    candidates = (
        site
        for site in get_use_sites(context).by_type_kind[TypeKind.INFERENCE_DATA]
        if isinstance(site.node, ast.Name | ast.Attribute)
    )
    return {
        _get_expression_key(site, site.node)
        for site in candidates
        if site.value.inferred_type and site.value.inferred_type.origin is DataOrigin.HEURISTIC
    }


def _get_expression_key(site: UseSite, node: ast.expr) -> tuple[object, str]:
    return (site.function, node.id) if isinstance(node, ast.Name) else (None, ast.unparse(node))


def is_used_as_inference_data(site: UseSite, node: ast.expr) -> bool:
    """Return whether the code reads a group, such as `.posterior`, from an expression identical to `node`."""
    keys = _collect_receiver_keys(site.context)
    return (
        bool(keys) and isinstance(node, ast.Name | ast.Attribute) and _get_expression_key(site, node) in keys
    )


@cache_per_context
def find_inference_data_sites(context: LintContext) -> list[UseSite]:
    inferred = get_use_sites(context).by_type_kind[TypeKind.INFERENCE_DATA]
    return [*inferred, *_iter_untyped_sites(context, {site.node for site in inferred})]


def _iter_untyped_sites(context: LintContext, inferred: set[ast.AST]) -> Iterator[UseSite]:
    code = context.prefilter.code
    words = {text.rpartition(".")[2] for _, text in _collect_receiver_keys(context)}
    methods = {*GROUP_ASSIGNMENT.findall(code), *GROUPS.intersection(DELETED_ATTRIBUTE.findall(code))}
    for match in CHANGED_METHOD.finditer(code):
        receiver_match = re.search(
            r"(\w*+)(?:\[[^][]*+\])?$", code[max(match.start() - 60, 0) : match.start()]
        )
        is_candidate = receiver_match and (receiver_match[1] in words or "data" in receiver_match[1].lower())
        selects_groups = "groups=" in code[match.end() : match.end() + 200]
        if is_candidate or selects_groups or match[1] in (*INFERENCE_DATA_ONLY_MEMBERS, "groups"):
            methods.add(match[1])
    for method in sorted(methods):
        for site in get_name_index(context).find_sites(method):
            receiver = site.node.value if isinstance(site.node, ast.Attribute) else None
            value = site.get_value(receiver) if receiver else None
            if (
                receiver
                and receiver not in inferred
                and type(value) is Value
                and not value.inferred_type
                and _is_inference_data(site, receiver)
            ):
                yield site.get_site(receiver)


def _is_inference_data(site: UseSite, receiver: ast.expr) -> bool:
    method, call = site.node.attr, site.get_call(site.node)
    if method in GROUPS and isinstance(site.node.ctx, ast.Load):
        return False  # the interpreter already infers the type from a group read
    if method in INFERENCE_DATA_ONLY_MEMBERS:
        return method != "to_datatree" or is_named_like_inference_data(receiver)
    if method == "groups" and call and not call.args:
        is_group_test = get_string_literal(getattr(site.get_parent(call), "left", None)) in GROUPS
        if is_group_test or may_call_idata_groups(site.context.prefilter.code):
            return True
    if method == "sel" and call and any(keyword.arg == "groups" for keyword in call.keywords):
        return True
    name = getattr(receiver, "id", "") or getattr(receiver, "attr", "")
    if method in (*DATAFRAME_METHODS, "copy") and not INFERENCE_DATA_NAME.fullmatch(name):
        return is_used_as_inference_data(site, receiver)
    is_named = not isinstance(receiver, ast.Subscript) and is_named_like_inference_data(receiver)
    return is_named or is_used_as_inference_data(site, receiver)
