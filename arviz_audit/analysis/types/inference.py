"""Infer the type of an expression, such as inference data, a summary table or an array of some rank.

The interpreter calls the `infer_...` functions. Each returns None if the type is unknown.
"""

import ast

from arviz_audit.analysis.model.inferred_type import DATAFRAME_KINDS, DataOrigin, InferredType, TypeKind
from arviz_audit.analysis.model.semantic_model import ArvizCall
from arviz_audit.analysis.model.values import UNKNOWN, Arguments, Const, Ref, Value, get_constant, get_number
from arviz_audit.analysis.types import dataframe_types, numpy_types, xarray_types
from arviz_audit.libraries.result_schemas import MIN_VALUES_FOR_KDE

RESULT_KINDS = {
    "summary": TypeKind.SUMMARY,
    "compare": TypeKind.COMPARISON,
    "loo": TypeKind.LOO,
    "waic": TypeKind.LOO,
    "bfmi": TypeKind.BFMI,
    **dict.fromkeys(("convert_to_dataset", "dict_to_dataset"), TypeKind.DATASET),
    **dict.fromkeys(("InferenceData", "InferenceData.from_netcdf", "concat"), TypeKind.INFERENCE_DATA),
    **dict.fromkeys(("convert_to_inference_data", "convert_to_datatree"), TypeKind.INFERENCE_DATA),
    "load_arviz_data": TypeKind.INFERENCE_DATA,
}
REDUCTIONS = {"hdi", "eti", "rhat", "ess", "mcse"}
SAMPLERS = {"sample", "sample_smc", "sample_numpyro_nuts", "sample_blackjax_nuts"}
ORIGIN_BY_FUNCTION = {
    **dict.fromkeys(("sample_prior_predictive", "sample_posterior_predictive"), DataOrigin.PRIOR),
    **dict.fromkeys(("to_inference_data", "predictions_to_inference_data"), DataOrigin.PRIOR),
    **dict.fromkeys(("compute_log_likelihood", "compute_log_prior"), DataOrigin.UNKNOWN),
}
# The compat functions that return inference data or a group, and replace no ArviZ function.
COMPAT_RESULT_KINDS = {"legacy_map": TypeKind.INFERENCE_DATA, "legacy_apply": TypeKind.INFERENCE_DATA}
KIND_BY_CLASS = {
    "arviz.InferenceData": TypeKind.INFERENCE_DATA,
    "xarray.Dataset": TypeKind.DATASET,
    "xarray.DataArray": TypeKind.DATA_ARRAY,
    "numpy.ndarray": TypeKind.ARRAY,
}
CLASS_NAMES = {path.rpartition(".")[2] for path in KIND_BY_CLASS}


def infer_data_argument_type(call: ArvizCall) -> InferredType | None:
    """Return the type of an unknown first argument of `call`, from its name or a `group` keyword."""
    has_idata_name = any(
        not isinstance(argument, ast.Subscript) and xarray_types.is_named_like_inference_data(argument)
        for argument in call.node.args[:1]
    )
    return (
        InferredType(TypeKind.INFERENCE_DATA, origin=DataOrigin.HEURISTIC)
        if has_idata_name or "group" in call.arguments.keywords
        else None
    )


def infer_arviz_call_type(call: ArvizCall) -> InferredType | None:
    name, source_calls = call.name.name, frozenset({call})
    kind = (
        TypeKind.INFERENCE_DATA
        if name.startswith("from_")
        else RESULT_KINDS.get(name) or COMPAT_RESULT_KINDS.get(name)
    )
    if kind is TypeKind.INFERENCE_DATA:
        return InferredType(kind, origin=_infer_origin(call))
    if kind is TypeKind.DATASET:
        return InferredType(kind)
    if call.name.is_compat:  # a compat function returns the 0.x result, so no reader can break
        return None
    if name in REDUCTIONS:
        data = call.arguments.get_value("data", 0) or call.arguments.get_value("ary") or UNKNOWN
        return xarray_types.infer_reduction_type(
            data.inferred_type or infer_data_argument_type(call), source_calls
        )
    if name in ("extract", "extract_dataset"):
        return InferredType(TypeKind.XARRAY, source_calls)
    if "plot_" in name or name.endswith("plot"):
        return InferredType(TypeKind.PLOT, source_calls)
    return kind and InferredType(kind, source_calls)


def _infer_origin(call: ArvizCall) -> DataOrigin:
    name, arguments = call.name.name, call.arguments
    if name in ("from_dict", "InferenceData"):
        return DataOrigin.ARRAYS if arguments.get_value("posterior", 0) else DataOrigin.PRIOR
    if name.startswith("convert_"):
        return DataOrigin.PRIOR if "group" in arguments.keywords else DataOrigin.ARRAYS
    return DataOrigin.ARRAYS if name in COMPAT_RESULT_KINDS else DataOrigin.UNKNOWN


def _infer_sampler_type(arguments: Arguments) -> InferredType:
    has_few_draws = (get_number(arguments.get_value("draws", 0)) or MIN_VALUES_FOR_KDE) < MIN_VALUES_FOR_KDE
    return InferredType(
        TypeKind.INFERENCE_DATA, origin=DataOrigin.ARRAYS if has_few_draws else DataOrigin.SAMPLER
    )


def _infer_pymc_call_type(package: str, name: str, arguments: Arguments) -> InferredType | None:
    returns_idata = get_constant(arguments.get_value("return_inferencedata"))
    if returns_idata is False or (package == "pymc3" and not returns_idata):
        return None
    if name in ORIGIN_BY_FUNCTION:
        return InferredType(TypeKind.INFERENCE_DATA, origin=ORIGIN_BY_FUNCTION[name])
    return _infer_sampler_type(arguments) if name in SAMPLERS else None


def infer_library_call_type(path: str, arguments: Arguments, node: ast.Call) -> InferredType | None:
    package, _, member_path = path.partition(".")
    name = member_path.rpartition(".")[2]
    first_type = (arguments.get_value("", 0) or UNKNOWN).inferred_type
    if package in ("pymc", "pymc3") or path == "nutpie.sample":
        return _infer_pymc_call_type(package, name, arguments)
    if path == "bambi.Model":
        return InferredType(TypeKind.BAMBI_MODEL)
    if path in ("copy.copy", "copy.deepcopy"):
        return first_type if first_type and first_type.kind is TypeKind.INFERENCE_DATA else None
    if path == "getattr" and first_type and first_type.kind is TypeKind.INFERENCE_DATA:
        key = arguments.get_value("", 1) or UNKNOWN
        return (
            xarray_types.infer_item_type(first_type, key)
            if xarray_types.may_name_group(str(get_constant(key)))
            else None
        )
    if package == "scipy" and name == "rvs":
        return numpy_types.infer_rvs_type(path.split(".")[-2], arguments, node)
    if package == "xarray":
        return InferredType(KIND_BY_CLASS[path]) if path in KIND_BY_CLASS else None
    if (
        package == "numpy"
        and first_type
        and first_type.kind is not TypeKind.ARRAY
        and name in numpy_types.ELEMENTWISE_FUNCTIONS
    ):
        return first_type.infer_arithmetic_type()
    return (
        numpy_types.infer_function_type(package, name, arguments, node)
        if package in ("numpy", "scipy")
        else None
    )


def infer_method_type(
    receiver: InferredType | None, name: str, arguments: Arguments, node: ast.Call
) -> InferredType | None:
    if receiver is None:
        return xarray_types.infer_untyped_method_type(
            name, arguments
        ) or numpy_types.infer_untyped_method_type(name, arguments, node)
    if receiver.kind is TypeKind.ARRAY:
        return numpy_types.infer_method_type(receiver, name, arguments, node)
    if receiver.kind is TypeKind.BAMBI_MODEL:
        return _infer_bambi_method_type(name, arguments)
    if receiver.kind in DATAFRAME_KINDS:
        return dataframe_types.infer_method_type(receiver, name, arguments)
    return xarray_types.infer_method_type(receiver, name, arguments)


def _infer_bambi_method_type(name: str, arguments: Arguments) -> InferredType | None:
    if name == "fit":
        return (
            None
            if get_constant(arguments.get_value("inference_method")) == "vi"
            else _infer_sampler_type(arguments)
        )
    if name == "predict" and get_constant(arguments.get_value("inplace")) is False:
        return InferredType(TypeKind.INFERENCE_DATA)
    return (
        InferredType(TypeKind.INFERENCE_DATA, origin=DataOrigin.PRIOR) if name == "prior_predictive" else None
    )


def infer_attribute_type(owner: InferredType, name: str) -> InferredType | None:
    if owner.kind is TypeKind.ARRAY:
        return owner if name == "T" else None
    return (
        dataframe_types.infer_attribute_type(owner, name)
        if owner.kind in DATAFRAME_KINDS
        else xarray_types.infer_attribute_type(owner, name)
    )


def infer_item_type(container: InferredType, key: Value, node: ast.Subscript) -> InferredType | None:
    if container.kind is TypeKind.ARRAY:
        return numpy_types.infer_item_type(container, key, node)
    return (
        dataframe_types.infer_item_type(container, key, node)
        if container.kind in DATAFRAME_KINDS
        else xarray_types.infer_item_type(container, key)
    )


def infer_binary_op_type(left: Value, right: Value, node: ast.BinOp) -> InferredType | None:
    operand_types = [operand.inferred_type for operand in (left, right) if operand.inferred_type]
    if isinstance(node.op, ast.Add) and any(
        operand_type.kind is TypeKind.INFERENCE_DATA for operand_type in operand_types
    ):
        return InferredType(TypeKind.INFERENCE_DATA)
    for kind in (
        TypeKind.SUMMARY,
        TypeKind.GROUP,
        TypeKind.DATASET,
        TypeKind.XARRAY,
        TypeKind.REDUCED,
        TypeKind.DATA_ARRAY,
    ):
        if matching_type := next(
            (operand_type for operand_type in operand_types if operand_type.kind is kind), None
        ):
            return matching_type.infer_arithmetic_type()
    operands = [
        InferredType(TypeKind.ARRAY, rank=0) if isinstance(operand, Const) else operand.inferred_type
        for operand in (left, right)
    ]
    return numpy_types.infer_binary_op_type(operands, node.op)


def may_name_known_class(annotation: ast.expr) -> bool:
    return (getattr(annotation, "attr", None) or getattr(annotation, "id", None)) in CLASS_NAMES


def infer_annotation_type(annotation: Value) -> InferredType | None:
    return (
        InferredType(KIND_BY_CLASS[annotation.path])
        if isinstance(annotation, Ref) and annotation.path in KIND_BY_CLASS
        else None
    )
