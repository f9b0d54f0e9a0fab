"""Type inference for inference data, its groups, and the xarray objects derived from them."""

import ast
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arviz_audit.analysis.model.inferred_type import XARRAY_KINDS, DataOrigin, InferredType, TypeKind
from arviz_audit.analysis.model.values import UNKNOWN, Arguments, ListValue, Value, get_constant
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import MAJOR_VERSIONS
from arviz_audit.libraries.api_snapshots import get_data_members
from arviz_audit.libraries.inference_groups import DATA_GROUPS, DISTINCTIVE_GROUPS, GROUPS

if TYPE_CHECKING:
    from arviz_audit.analysis.model.semantic_model import ArvizCall

IDATA_ATTRIBUTES = GROUPS | {"extend", "groups", "add_groups"}
IDATA_NAME = compile_lazily(
    r"(?i)(?!.*(?:list|dict|args|path|file|dir|name|attrs|keys))(?:.*_)?(?:idata|inf(?:erence)?_?data)(?!s).*"
)

# The methods that both Dataset and DataTree have, and that return the type of their receiver.
SHARED_METHODS = frozenset(
    {"sel", "isel", "copy", "load", "compute", "chunk", "assign", "round", "cumsum", "cumprod"}
    | {"mean", "median", "std", "var", "sum", "prod", "min", "max", "count"}
)
RESHAPING_METHODS = frozenset(
    {"stack", "unstack", "transpose", "squeeze", "expand_dims", "rename", "rename_dims", "rename_vars"}
    | {
        "assign_coords",
        "assign_attrs",
        "drop_vars",
        "drop_dims",
        "drop_sel",
        "drop",
        "swap_dims",
        "set_index",
    }
    | {"reset_index", "reset_coords", "set_coords", "sortby", "where", "quantile", "astype", "clip", "diff"}
    | {"dropna", "fillna", "interp", "reindex", "shift", "thin", "head", "tail", "map", "merge", "rank"}
)
IDATA_RETURNING_METHODS = frozenset(
    {"copy", "sel", "isel", "load", "compute", "map", "stack", "unstack", "rename", "assign", "assign_coords"}
    | {"mean", "median", "min", "max", "sum", "quantile", "rename_vars", "rename_dims", "sortby"}
)
NON_VARIABLE_ATTRIBUTES = frozenset(
    {"dims", "coords", "sizes", "attrs", "data_vars", "variables", "indexes", "name", "shape", "size", "ndim"}
    | {"dtype", "dtypes", "plot", "loc", "azstats", "children", "groups", "keys", "items"}
)


def is_named_like_inference_data(node: ast.expr) -> bool:
    while isinstance(node, ast.Subscript):
        node = node.value
    name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
    return IDATA_NAME.fullmatch(name[:100]) is not None


def infer_type_from_access(node: ast.Attribute | ast.Subscript, name: object) -> InferredType | None:
    """Return the type of the unknown `node.value` that access to its attribute or item `name` implies."""
    if name not in IDATA_ATTRIBUTES or not isinstance(node.ctx, ast.Load):
        return None
    is_self = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
    is_distinctive = isinstance(node, ast.Attribute) and (name in DISTINCTIVE_GROUPS or name == "add_groups")
    is_implied = (is_distinctive and not is_self) or is_named_like_inference_data(node.value)
    return InferredType(TypeKind.INFERENCE_DATA, origin=DataOrigin.HEURISTIC) if is_implied else None


def infer_reduction_type(data_type: InferredType | None, source_calls: frozenset[ArvizCall]) -> InferredType:
    """Return the result type of a reduction, such as `hdi` or `rhat`, of a value of `data_type`."""
    result_kinds = {TypeKind.ARRAY: TypeKind.ARRAY, TypeKind.DATASET: TypeKind.DATASET}
    result_kinds |= dict.fromkeys((TypeKind.INFERENCE_DATA, TypeKind.GROUP), TypeKind.GROUP)
    return InferredType(
        result_kinds.get(data_type.kind, TypeKind.REDUCED) if data_type else TypeKind.REDUCED,
        source_calls,
        "posterior",
    )


def infer_untyped_method_type(name: str, arguments: Arguments) -> InferredType | None:
    """Return the result type of a method call that is specific to xarray, for an unknown receiver."""
    keywords = arguments.keywords
    if name in ("sel", "isel"):
        return InferredType(TypeKind.DERIVED if "hdi" in keywords else TypeKind.XARRAY)
    if name in ("to_array", "to_dataarray"):
        return InferredType(TypeKind.DATA_ARRAY)
    dim = keywords.get("dim") if name in SHARED_METHODS else None
    # PyTorch's reductions take `dim=` too, but as a number.
    has_named_dim = isinstance(
        get_constant(dim.items[0] if isinstance(dim, ListValue) and dim.items else dim), str
    )
    return InferredType(TypeKind.XARRAY) if has_named_dim or name == "assign_coords" else None


def _infer_idata_method_type(receiver: InferredType, name: str, arguments: Arguments) -> InferredType | None:
    if name in ("sel", "isel") and receiver.origin is not DataOrigin.HEURISTIC:
        return replace(
            receiver, origin=DataOrigin.PRIOR if receiver.origin is DataOrigin.PRIOR else DataOrigin.ARRAYS
        )
    if name == "get":
        return infer_item_type(receiver, arguments.get_value("", 0) or UNKNOWN)
    return receiver if name in IDATA_RETURNING_METHODS else None


def infer_method_type(receiver: InferredType, name: str, arguments: Arguments) -> InferredType | None:
    kind, source_calls = receiver.kind, receiver.source_calls
    if kind is TypeKind.INFERENCE_DATA:
        return _infer_idata_method_type(receiver, name, arguments)
    if kind not in (*XARRAY_KINDS, TypeKind.REDUCED, TypeKind.DERIVED):
        return None
    if name in ("sel", "isel") and "hdi" in arguments.keywords and not source_calls:
        return InferredType(TypeKind.DERIVED)
    if name == "to_numpy":
        return infer_attribute_type(receiver, "values")
    if name == "to_dataset":
        return InferredType(TypeKind.DATASET, source_calls)
    if name in ("to_array", "to_dataarray"):
        return InferredType(TypeKind.DATA_ARRAY, source_calls)
    if name in SHARED_METHODS and not (kind is TypeKind.GROUP and name == "assign"):
        keeps_chains = name in ("sel", "isel", "copy") and not {"chain", "draw"} & arguments.keywords.keys()
        has_chains = receiver.has_chains and keeps_chains and not arguments.positional
        return replace(
            receiver, has_chains=has_chains, dtype="f" if name in ("mean", "std") else receiver.dtype
        )
    if name in RESHAPING_METHODS or name == "assign":
        return InferredType(TypeKind.DATASET if kind is TypeKind.GROUP else kind, source_calls)
    return (
        InferredType(TypeKind.DERIVED, source_calls)
        if source_calls and name not in ("item", "tolist")
        else None
    )


def _make_variable_type(container: InferredType, name: str) -> InferredType:
    is_data_variable = name not in ("chain", "draw")
    return InferredType(
        TypeKind.DATA_ARRAY,
        container.source_calls,
        name,
        has_chains=container.has_chains and is_data_variable,
    )


def _make_group_type(name: str, owner: InferredType) -> InferredType:
    origin = owner.origin if owner.kind is TypeKind.INFERENCE_DATA else DataOrigin.HEURISTIC
    return InferredType(TypeKind.GROUP, name=name, has_chains=name in GROUPS - DATA_GROUPS, origin=origin)


def may_name_group(attribute: str) -> bool:
    """Return whether `attribute` may be a group, which is any public name that the container lacks."""
    return not (
        attribute.startswith("_")
        or any(attribute in get_data_members(major_version) for major_version in MAJOR_VERSIONS)
    )


def infer_attribute_type(owner: InferredType, name: str) -> InferredType | None:
    if owner.kind is TypeKind.INFERENCE_DATA:
        return _make_group_type(name, owner) if name in GROUPS or may_name_group(name) else None
    if owner.kind not in (*XARRAY_KINDS, TypeKind.REDUCED, TypeKind.DERIVED):
        return None
    if name in ("values", "data"):
        return InferredType(TypeKind.ARRAY, has_chains=owner.has_chains)
    if owner.kind is TypeKind.XARRAY and name in GROUPS:  # after `sel` on unrecognized inference data
        return _make_group_type(name, owner)
    if name in ("dataset", "ds"):
        return InferredType(TypeKind.DATASET, owner.source_calls)
    if name == "T":
        return replace(owner, has_chains=False)
    if name in ("loc", "iloc") or owner.kind is TypeKind.DERIVED:
        return InferredType(TypeKind.DERIVED, owner.source_calls) if owner.source_calls else None
    is_method = name in SHARED_METHODS or name in RESHAPING_METHODS or name.startswith("to_")
    return None if is_method or name in NON_VARIABLE_ATTRIBUTES else _make_variable_type(owner, name)


def infer_item_type(container: InferredType, key: Value) -> InferredType | None:
    name = get_constant(key)
    if container.kind is TypeKind.INFERENCE_DATA:
        is_path = isinstance(name, str) and "/" in name
        return None if is_path else _make_group_type(name if isinstance(name, str) else "", container)
    if container.kind in (TypeKind.DATA_ARRAY, TypeKind.DERIVED):
        return InferredType(container.kind, container.source_calls)
    if container.kind not in (*XARRAY_KINDS, TypeKind.REDUCED):
        return None
    if isinstance(name, str):
        return _make_variable_type(container, name)
    if isinstance(key, ListValue) and container.kind in (TypeKind.GROUP, TypeKind.DATASET):
        return InferredType(TypeKind.DATASET, container.source_calls)
    return InferredType(
        TypeKind.XARRAY,
        container.source_calls,
        has_chains=container.has_chains and container.kind is TypeKind.GROUP,
    )
