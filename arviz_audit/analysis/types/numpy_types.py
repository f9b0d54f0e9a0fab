"""Type inference for NumPy arrays: their rank and dtype."""

import ast

from arviz_audit.analysis.model.inferred_type import InferredType, TypeKind
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    Const,
    ListValue,
    Value,
    get_constant,
    get_number,
    is_none,
)

ELEMENTWISE_FUNCTIONS = {
    "exp",
    "log",
    "log1p",
    "log10",
    "expm1",
    "sqrt",
    "tanh",
    "abs",
    "square",
    "round",
    "clip",
}
RANK_PRESERVING_METHODS = {"copy", "astype", "round", "clip", "transpose", "swapaxes", "moveaxis", "sort"}
REDUCTION_METHODS = {"mean", "sum", "std", "var", "median", "min", "max", "prod"}
FIXED_RANKS = {"ravel": 1, "flatten": 1, "arange": 1, "column_stack": 2, "outer": 2}
# For each random function, the dtype kind of its result and the index of its `size` parameter.
RANDOM_FUNCTIONS = {
    **dict.fromkeys(("normal", "beta", "gamma", "lognormal", "uniform", "laplace", "logistic"), ("f", 2)),
    **dict.fromkeys(("exponential", "standard_t", "chisquare", "weibull"), ("f", 1)),
    "standard_normal": ("f", 0),
    "poisson": ("i", 1),
    **dict.fromkeys(("binomial", "negative_binomial", "integers", "randint"), ("i", 2)),
}


def make_array_type(rank: int | None = None, dtype: str = "") -> InferredType | None:
    """Return the type of an array with `rank` and `dtype`, or None for a scalar."""
    return None if rank is not None and rank < 1 else InferredType(TypeKind.ARRAY, rank=rank, dtype=dtype)


def _infer_rank_from_size(size: Value | None, node: ast.expr | None = None) -> int | None:
    if isinstance(size, ListValue):
        return len(size.items) if size.is_complete else None
    is_length = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "len"
    return 1 if is_length or get_number(size) is not None else None


def _infer_nested_rank(value: Value, depth: int = 4) -> int | None:
    if value.inferred_type:
        return value.inferred_type.rank
    if isinstance(value, ListValue) and value.items and depth:
        item_rank = _infer_nested_rank(value.items[0], depth - 1)
        return None if item_rank is None else item_rank + 1
    return 0 if get_number(value) is not None else None


def _infer_reshape_type(sizes: list[Value], may_have_more: bool, dtype: str) -> InferredType | None:
    return make_array_type(
        None if may_have_more or not sizes else len(sizes) if sizes[1:] else _infer_rank_from_size(sizes[0]),
        dtype,
    )


def _infer_reduction_type(
    input_type: InferredType, axis: Value | None, arguments: Arguments
) -> InferredType | None:
    if is_none(axis):
        return None
    axis_count = _infer_rank_from_size(axis)
    is_rank_known = input_type.rank and axis_count and "keepdims" not in arguments.keywords
    return make_array_type(
        input_type.rank - axis_count if input_type.rank and axis_count and is_rank_known else None
    )


def _infer_random_type(name: str, arguments: Arguments, node: ast.Call) -> InferredType | None:
    dtype, size_index = RANDOM_FUNCTIONS.get(name, ("", None))
    size = arguments.get_value("size", size_index)
    if is_none(size):
        return None
    size_node = next((keyword.value for keyword in node.keywords if keyword.arg == "size"), None)
    return make_array_type(_infer_rank_from_size(size, size_node), dtype)


def infer_rvs_type(distribution: str, arguments: Arguments, node: ast.Call) -> InferredType | None:
    """Return the result type of `rvs` for the SciPy `distribution`."""
    sample_type = _infer_random_type("rvs", arguments, node)
    is_multivariate = any(word in distribution for word in ("multi", "dirichlet", "wishart", "matrix"))
    return make_array_type() if sample_type and is_multivariate else sample_type


def infer_function_type(package: str, name: str, arguments: Arguments, node: ast.Call) -> InferredType | None:
    first_argument = arguments.get_value("", 0) or UNKNOWN
    input_type = (
        first_argument.inferred_type
        if first_argument.inferred_type and first_argument.inferred_type.kind is TypeKind.ARRAY
        else None
    )
    if package == "scipy":
        return make_array_type(input_type.rank, "f") if input_type and name in ("expit", "logit") else None
    if name in RANDOM_FUNCTIONS:
        return _infer_random_type(name, arguments, node)
    if name in ("array", "asarray"):
        has_chains = bool(first_argument.inferred_type and first_argument.inferred_type.has_chains)
        dtype = "" if input_type is None or arguments.get_value("dtype", 1) else input_type.dtype
        return InferredType(
            TypeKind.ARRAY, rank=_infer_nested_rank(first_argument), dtype=dtype, has_chains=has_chains
        )
    if name == "atleast_2d":
        return InferredType(
            TypeKind.ARRAY,
            rank=input_type.rank and max(input_type.rank, 2) if input_type else None,
            has_chains=True,
        )
    return _infer_constructor_type(name, first_argument, input_type, arguments) or _infer_transform_type(
        name, input_type, arguments, node
    )


def _infer_constructor_type(
    name: str, first_argument: Value, input_type: InferredType | None, arguments: Arguments
) -> InferredType | None:
    """Return the result type of an array constructor. `input_type` is set if it is passed an array."""
    if name in FIXED_RANKS:
        return make_array_type(FIXED_RANKS[name], input_type.dtype if input_type and name == "ravel" else "")
    if name in ("randn", "rand"):
        return make_array_type(None if arguments.may_have_more else len(arguments.positional), "f")
    if name in ("zeros", "ones", "empty", "full"):
        return make_array_type(_infer_rank_from_size(first_argument))
    if name == "linspace":
        return make_array_type(None if input_type else 1, "f")
    if name in ("concatenate", "hstack", "stack", "vstack"):
        rank = _infer_nested_rank(first_argument) if isinstance(first_argument, ListValue) else None
        return make_array_type(rank and {"stack": rank, "vstack": max(rank - 1, 2)}.get(name, rank - 1))
    return None


def _infer_transform_type(
    name: str, input_type: InferredType | None, arguments: Arguments, node: ast.Call
) -> InferredType | None:
    if input_type is None:
        return None
    if name in ELEMENTWISE_FUNCTIONS:
        return make_array_type(
            input_type.rank, input_type.dtype if name in ("abs", "square", "round", "clip") else "f"
        )
    method_arguments = Arguments(arguments.positional[1:], arguments.keywords, arguments.may_have_more)
    return infer_method_type(input_type, name, method_arguments, node)


def infer_untyped_method_type(name: str, arguments: Arguments, node: ast.Call) -> InferredType | None:
    """Return the result type that the method `name` implies for an unknown receiver."""
    if name in ("ravel", "flatten"):
        return make_array_type(1)
    if name == "reshape":
        return _infer_reshape_type(arguments.positional, arguments.may_have_more, "")
    return _infer_random_type(name, arguments, node) if name in RANDOM_FUNCTIONS else None


def infer_method_type(
    receiver: InferredType, name: str, arguments: Arguments, node: ast.Call
) -> InferredType | None:
    if name in ("ravel", "flatten"):
        return make_array_type(1, receiver.dtype)
    if name == "reshape":
        return _infer_reshape_type(arguments.positional, arguments.may_have_more, receiver.dtype)
    if name in RANK_PRESERVING_METHODS:
        return make_array_type(receiver.rank, "" if name == "astype" else receiver.dtype)
    if name in REDUCTION_METHODS:
        return _infer_reduction_type(receiver, arguments.get_value("axis", 0), arguments)
    return make_array_type(None, receiver.dtype) if name == "squeeze" else None


def infer_item_type(container: InferredType, key: Value, node: ast.Subscript) -> InferredType | None:
    is_tuple = isinstance(node.slice, ast.Tuple) and isinstance(key, ListValue) and key.is_complete
    nodes = node.slice.elts if isinstance(node.slice, ast.Tuple) and is_tuple else [node.slice]
    values = key.items if isinstance(key, ListValue) and is_tuple else [key]
    rank_change = 0
    for index_node, value in zip(nodes, values, strict=False):
        if isinstance(value, Const) and (value.value is None or type(value.value) is int):
            rank_change += 1 if value.value is None else -1
        elif not (isinstance(index_node, ast.Slice) or get_constant(value) is Ellipsis):
            return make_array_type(None, container.dtype)
    return make_array_type(container.rank and container.rank + rank_change, container.dtype)


def infer_binary_op_type(operands: list[InferredType | None], op: ast.operator) -> InferredType | None:
    """Return the result type of `op`; None if an operand is unknown, since it may be xarray or pandas."""
    array_types = [operand for operand in operands if operand and operand.kind is TypeKind.ARRAY]
    if len(array_types) < len(operands):
        return None
    ranks = [
        operand.rank
        for operand in array_types
        if operand.rank is not None and not isinstance(op, ast.MatMult)
    ]
    is_float = isinstance(op, ast.Div) or any(operand.dtype == "f" for operand in array_types)
    return make_array_type(max(ranks) if len(ranks) == len(array_types) else None, "f" if is_float else "")
