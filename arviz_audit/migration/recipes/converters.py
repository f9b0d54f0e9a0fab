"""Direct rewrites of the functions that create or store inference data."""

import ast

from arviz_audit.analysis.dataflow.bindings import may_depend_on_callers
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import DictValue, ListValue, Value
from arviz_audit.core.model import Span
from arviz_audit.editing.operations import make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.inference_groups import DATA_GROUPS, GROUPS
from arviz_audit.migration.call_rewriter import CallRewriter, Recipe, rename_reference
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.recipes.preconditions import infer_data_type

UNCHANGED_OPTIONS = ("save_warmup", "coords", "dims")  # the other options differ in ArviZ 1


def _has_chains(value: Value) -> bool:
    """Return whether all draws in `value` have a chain dimension, which 0.x added if it was missing."""
    if isinstance(value, DictValue):
        return (
            value.other_value is None
            and bool(value.entries)
            and all(map(_has_chains, value.entries.values()))
        )
    inferred_type = value.inferred_type
    return bool(
        inferred_type
        and inferred_type.kind is TypeKind.ARRAY
        and (inferred_type.has_chains or (inferred_type.rank or 0) > 1)
    )


def _require_chains(call: CallRewriter, node: ast.expr | None) -> None:
    if node is None or may_depend_on_callers(call.site, node) or not _has_chains(call.site.get_value(node)):
        raise EditError("its draws may lack a chain dimension")
    dims = call.get_argument("dims")
    if dims and _has_partial_dims(call.site.get_value(dims), call.site.get_value(node)):
        raise EditError("ArviZ 1 numbers the axes that `dims` leaves out in another way")


def _has_partial_dims(dims: Value, draws: Value) -> bool:
    if not (isinstance(dims, DictValue) and isinstance(draws, DictValue)):
        return False
    ranks = {
        name: value.inferred_type.rank or 0 for name, value in draws.entries.items() if value.inferred_type
    }
    return any(
        isinstance(names, ListValue) and len(names.items) + 2 < ranks.get(name, 0)
        for name, names in dims.entries.items()
    )


def _require_arrays(call: CallRewriter, node: ast.expr | None) -> None:
    """Raise unless `node` is a dict of arrays. Only 0.x converted lists and scalars to arrays."""
    group = call.site.get_value(node) if isinstance(node, ast.Dict) else None
    if not (
        isinstance(group, DictValue)
        and group.other_value is None
        and all(
            value.inferred_type and value.inferred_type.kind is TypeKind.ARRAY and value.inferred_type.rank
            for value in group.entries.values()
        )
    ):
        raise EditError("its data may not be arrays")


def _merge_group_arguments(call: CallRewriter, names: list[str]) -> None:
    """Pass the groups `names` as one dict, reformatting the call."""
    if "#" in call.site.code.get_text(call.site.node) or not names:
        raise EditError("a comment inside it would be lost")
    if call.get_key(names[0]) == 0:
        call.keep_arguments(names[0])
    groups = {
        name: call.get_argument(name) if call.get_key(name) == 0 else call.pop_argument(name)
        for name in names
    }
    options = [name for name in UNCHANGED_OPTIONS if call.get_argument(name)]
    template = "{0}({1}" + "".join(f", {name}={{{index}}}" for index, name in enumerate(options, 2)) + ")"
    values = [call.pop_argument(name) for name in options]
    call.resolve_pending()
    function = call.site.node.func
    if call.site.name == "InferenceData":
        function = import_member(call.writer, "xarray", "DataTree.from_dict")
    call.writer.replace_node(call.site.node, make_template(template, function, groups, *values))


def port_from_dict(call: CallRewriter) -> None:
    names = [name for name in call.pending_names if name in GROUPS]
    for name in names:
        if "predictions" in name:
            raise EditError("ArviZ 1 gives predictions no `coords` or `dims`")
        if name in DATA_GROUPS:
            _require_arrays(call, call.get_argument(name))
        else:
            _require_chains(call, call.get_argument(name))
    if "\n" in call.site.code.get_text(call.site.node):
        _merge_multiline_groups(call, names)
    else:
        _merge_group_arguments(call, names)


def _merge_multiline_groups(call: CallRewriter, names: list[str]) -> None:
    """Turn the leading keywords `names` into one dict, keeping the call's line breaks and comments."""
    site, writer = call.site, call.writer
    keywords = site.node.keywords[: len(names)]
    if (
        site.node.args
        or not names
        or [keyword.arg for keyword in keywords] != names
        or "'''" in site.code.get_text(site.node)
        or '"""' in site.code.get_text(site.node)
    ):
        raise EditError("its groups stand among its other arguments")
    for keyword in keywords:
        span, value_span = site.code.get_span(keyword), site.code.get_span(keyword.value)
        if value_span.end != span.end or "\n" in site.context.document.get_text(
            Span(span.cell, span.start, value_span.start)
        ):
            raise EditError("one of its groups is in parentheses")
        writer.replace_span(
            Span(span.cell, span.start, value_span.start),
            "{" * (keyword is keywords[0]),
            make_template("{0}", keyword.arg),
            ": ",
        )
    writer.replace_span(Span(span.cell, span.end, span.end), "}")
    call.keep_arguments(*names, *UNCHANGED_OPTIONS)
    call.resolve_pending()


def port_inference_data(call: CallRewriter) -> None:
    names = call.pending_names
    kinds = {call.site.get_type_kind(call.get_argument(name)) for name in names}
    if not names:
        call.writer.replace_node(call.site.node.func, import_member(call.writer, "xarray", "DataTree"))
    elif (
        kinds - {TypeKind.DATASET, TypeKind.GROUP}
        or call.site.function
        or "\n" in call.site.code.get_text(call.site.node)
    ):
        raise EditError("one of its groups may be None")
    else:
        _merge_group_arguments(call, names)


def port_to_netcdf(call: CallRewriter) -> None:
    data, path = call.pop_argument("data"), call.pop_argument("filename")
    call.resolve_pending()
    inferred_type = infer_data_type(call.site, data)
    if not (
        inferred_type
        and inferred_type.kind is TypeKind.INFERENCE_DATA
        and isinstance(call.site.get_parent(), ast.Expr)
    ):
        raise EditError("its argument may need converting, or its result is used")
    call.writer.replace_node(call.site.node, make_template("{0}.to_netcdf({1})", data, path))


def port_converter(call: CallRewriter) -> None:
    inferred_type = infer_data_type(call.site, call.data_node)
    if not (inferred_type and inferred_type.kind in (TypeKind.INFERENCE_DATA, TypeKind.DATASET)):
        _require_chains(call, call.data_node)
    call.keep_keywords("group", "coords", "dims", "attrs")
    call.finish_port(load_api_changes().renamed.get(call.site.name))


def request_log_likelihood(call: CallRewriter) -> None:
    """Pass `log_likelihood=True` to a NumPyro or CmdStanPy converter, which was the default in 0.x."""
    if call.get_argument("log_likelihood") is None:
        call.pop_argument("log_likelihood")
        call.set_argument("log_likelihood", True)
    call.keep_arguments(*call.pending_names)
    call.finish_port()


def port_from_numpyro(call: CallRewriter) -> None:
    if call.get_argument("prior") or call.get_argument("posterior") is None:
        raise EditError("ArviZ 1 infers the chain axis of its draws differently")
    request_log_likelihood(call)


def port_weight_predictions(call: CallRewriter) -> None:
    call.keep_arguments("weights")
    call.finish_port()


def port_renamed_function(call: CallRewriter) -> None:
    """Rename a function from the `[renamed]` table that has no recipe, keeping its arguments."""
    rename_reference(call.writer, call.site.node.func, load_api_changes().renamed[call.site.name])


RECIPES: dict[str, Recipe] = {
    "from_dict": port_from_dict,
    "InferenceData": port_inference_data,
    "to_netcdf": port_to_netcdf,
    "weight_predictions": port_weight_predictions,
    **dict.fromkeys(("convert_to_inference_data", "convert_to_dataset", "dict_to_dataset"), port_converter),
    "from_cmdstanpy": request_log_likelihood,
    "from_numpyro": port_from_numpyro,
}
