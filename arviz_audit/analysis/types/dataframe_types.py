"""Type inference for the data frames of `summary` and `compare`, and for their rows and columns."""

import ast

from msgspec.structs import replace

from arviz_audit.analysis.model.inferred_type import InferredType, TypeKind
from arviz_audit.analysis.model.values import Arguments, ListValue, Value, get_constant
from arviz_audit.libraries.result_schemas import SUMMARY_COLUMN

INDEXERS = ("loc", "iloc", "at", "iat")
COLUMN_PRESERVING_METHODS = {
    "copy",
    "round",
    "sort_values",
    "sort_index",
    "head",
    "tail",
    "query",
    "dropna",
    "nlargest",
}
COLUMN_CHANGING_METHODS = {"reset_index", "rename", "drop", "filter", "assign", "set_index", "join", "merge"}


def infer_method_type(receiver: InferredType, name: str, arguments: Arguments) -> InferredType | None:
    if name in COLUMN_PRESERVING_METHODS:
        return receiver
    if name in ("to_numpy", "transpose"):
        return infer_attribute_type(receiver, "T" if name == "transpose" else "values")
    return replace(receiver, is_reshaped=True) if name in COLUMN_CHANGING_METHODS else None


def infer_attribute_type(owner: InferredType, name: str) -> InferredType | None:
    if name in INDEXERS:
        return owner
    if name in ("values", "T") and owner.kind in (TypeKind.SUMMARY, TypeKind.SUMMARY_ROW):
        return None if owner.name else replace(owner, name=name)  # `name` records the layout
    is_column = owner.kind is not TypeKind.COMPARISON and SUMMARY_COLUMN.fullmatch(name)
    return InferredType(TypeKind.SUMMARY_VALUES, owner.source_calls, name) if is_column else None


def infer_item_type(container: InferredType, key: Value, node: ast.Subscript) -> InferredType | None:
    is_indexer = isinstance(node.value, ast.Attribute) and node.value.attr in INDEXERS
    is_pair = is_indexer and isinstance(node.slice, ast.Tuple) and isinstance(key, ListValue) and key.items
    column = key.items[-1] if isinstance(key, ListValue) and is_pair else key
    if container.kind is TypeKind.SUMMARY_VALUES:
        return container
    if container.name:
        is_row = (
            container.name == "values"
            and container.kind is TypeKind.SUMMARY
            and type(get_constant(key)) is int
        )
        return replace(container, kind=TypeKind.SUMMARY_ROW) if is_row else None
    if is_indexer and not is_pair and container.kind is not TypeKind.SUMMARY_ROW:
        is_row = container.kind is TypeKind.SUMMARY and get_constant(key) is not None
        return replace(container, kind=TypeKind.SUMMARY_ROW) if is_row else container
    if isinstance(column, ListValue):
        return replace(container, is_reshaped=True)
    if isinstance(name := get_constant(column), str):
        return (
            None
            if container.kind is TypeKind.COMPARISON
            else InferredType(TypeKind.SUMMARY_VALUES, container.source_calls, name)
        )
    return (
        container if isinstance(node.slice, ast.Compare | ast.BinOp | ast.Slice) and not is_indexer else None
    )
