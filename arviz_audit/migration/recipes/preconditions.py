"""Check the types of a call's arguments, as far as a direct rewrite may rely on them."""

import ast

from arviz_audit.analysis.dataflow.bindings import (
    get_name_index,
    get_parameter_annotation,
    may_depend_on_callers,
    resolve_variable,
)
from arviz_audit.analysis.dataflow.inference_data import is_used_as_inference_data
from arviz_audit.analysis.dataflow.pymc_variables import find_model_variables
from arviz_audit.analysis.dataflow.use_sites import UseSite
from arviz_audit.analysis.model.inferred_type import DataOrigin, InferredType, TypeKind
from arviz_audit.analysis.model.values import DictValue, ListValue, get_constant
from arviz_audit.analysis.types.xarray_types import is_named_like_inference_data
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.migration.call_rewriter import CallRewriter

TRACE_NAME_PATTERN = compile_lazily(r"(?i)(?:\w*_)?trace(?:_\w+|\d*)")
CONTAINER_NODES = (ast.Dict, ast.DictComp, ast.List, ast.ListComp)
FLATTENING_METHODS = ("ravel", "flatten")


def infer_data_type(site: UseSite, node: ast.expr | None) -> InferredType | None:
    """Return the type of `node`, assuming inference data if its name, annotation or uses show that."""
    inferred_type = site.get_type(node)
    is_guess = (
        inferred_type
        and inferred_type.kind is TypeKind.INFERENCE_DATA
        and inferred_type.origin is DataOrigin.HEURISTIC
    )
    if node is None or (inferred_type and not is_guess and not may_depend_on_callers(site, node)):
        return inferred_type
    if inferred_type and inferred_type.kind is TypeKind.GROUP and not isinstance(node, ast.Name):
        return inferred_type
    if (inferred_type and inferred_type.kind is not TypeKind.INFERENCE_DATA) or _may_contain_raw_draws(
        site, node
    ):
        return None
    name = getattr(node, "id", "") or getattr(node, "attr", "")
    is_named = not isinstance(node, ast.Subscript) and is_named_like_inference_data(node)
    has_usage_evidence = get_parameter_annotation(site, node).endswith(
        "InferenceData"
    ) or is_used_as_inference_data(site, node)
    # Custom samplers also name their dicts and arrays `trace`, so that name alone is no evidence.
    is_implied = is_guess and not may_depend_on_callers(site, node)
    if is_named or has_usage_evidence or is_implied or (inferred_type and TRACE_NAME_PATTERN.fullmatch(name)):
        is_prior = "prior" in name.lower() or (inferred_type and inferred_type.origin is DataOrigin.PRIOR)
        return InferredType(
            TypeKind.INFERENCE_DATA, origin=DataOrigin.PRIOR if is_prior else DataOrigin.HEURISTIC
        )
    return None


def _may_contain_raw_draws(site: UseSite, node: ast.expr) -> bool:
    """Return whether `node`, or any value assigned to its variable, is a dict, a list or an array."""
    bindings = get_name_index(site.context).find_bindings(site, node) if isinstance(node, ast.Name) else []
    assigned = (
        statement.value
        for binding in bindings
        if isinstance(statement := binding.use.statement, ast.Assign) and binding.node in statement.targets
    )
    return any(
        isinstance(candidate, CONTAINER_NODES)
        or isinstance(site.get_value(candidate), DictValue | ListValue)
        or site.get_type_kind(candidate) in (TypeKind.ARRAY, TypeKind.DATA_ARRAY)
        for candidate in (node, *assigned)
    )


def has_compatible_data(call: CallRewriter) -> bool:
    """Return whether 1.x treats the first argument as 0.x did. A group is converted where it is read."""
    data_type = infer_data_type(call.site, call.data_node)
    if data_type and data_type.kind is TypeKind.INFERENCE_DATA:
        return data_type.origin is not DataOrigin.PRIOR or call.get_argument("group") is not None
    return (
        data_type is not None
        and data_type.kind in (TypeKind.GROUP, TypeKind.DATASET)
        and call.get_argument("group") is None
    )


def get_certain_rank(site: UseSite, node: ast.expr | None) -> int | None:
    """Return the rank of a NumPy array if the expression that creates it shows the rank, or else None."""
    site, node = resolve_variable(site, node) if node else (site, None)
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return None
    inferred_type = site.get_type(node)
    if node.func.attr in FLATTENING_METHODS:
        return 1
    sizes = node.args if node.func.attr == "reshape" and site.get_dotted_name(node.func) == "" else []
    sizes = sizes or [keyword.value for keyword in node.keywords if keyword.arg == "size"]
    is_literal = all(
        isinstance(size, ast.Tuple) or type(get_constant(site.get_value(size))) is int for size in sizes
    )
    is_certain = (
        sizes and (is_literal or len(sizes) > 1) and not (len(sizes) == 1 and isinstance(sizes[0], ast.Name))
    )
    return (
        inferred_type.rank if inferred_type and inferred_type.kind is TypeKind.ARRAY and is_certain else None
    )


def is_float_array(site: UseSite, node: ast.expr) -> bool:
    """Return whether `node` is known to be a float array, such as draws of a continuous variable."""
    site, node = resolve_variable(site, node)
    if (inferred_type := site.get_type(node)) and inferred_type.dtype:
        return inferred_type.dtype == "f" and not may_depend_on_callers(site, node)
    variable_names = {
        part_type.name
        for part in walk_ast(node)
        if (part_type := site.get_type(part)) and part_type.kind is TypeKind.DATA_ARRAY
    }
    source_variables = [
        variable for variable in find_model_variables(site.context) if variable.name in variable_names
    ]
    keeps_dtype = "astype" not in site.code.get_text(node) and not any(
        isinstance(part, ast.Compare) for part in walk_ast(node)
    )
    return (
        keeps_dtype
        and bool(source_variables)
        and all(variable.is_free and variable.is_continuous for variable in source_variables)
    )
