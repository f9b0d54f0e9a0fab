"""Direct rewrites of the statistics functions. `EditError` falls back to the compat function."""

import ast

from arviz_audit.analysis.dataflow.bindings import get_invariant_constant, resolve_variable
from arviz_audit.analysis.dataflow.use_sites import get_string_literal
from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.analysis.model.values import DictValue
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries.result_schemas import V0_DECIMALS
from arviz_audit.migration.call_rewriter import CallRewriter, Recipe
from arviz_audit.migration.level_arguments import is_known_number, port_level_argument
from arviz_audit.migration.recipes.preconditions import (
    get_certain_rank,
    has_compatible_data,
    infer_data_type,
    is_float_array,
)
from arviz_audit.migration.recipes.result_uses import (
    ValueState,
    create_summary_step,
    create_untrackable_error,
    port_result_uses,
    trace_diagnostic_use,
    trace_display_use,
    trace_hdi_use,
)
from arviz_audit.project.text_search import is_in_another_file

SELECTION_KEYWORDS = ("var_names", "filter_vars", "group", "coords")
OUTSIDE_COMPAT_PATTERN = r"^(?!.*scale or az)"  # skips the compat function's own read
DATASET_ACCESSORS = {"x", "sel", "isel", "to_array", "data_vars", "values", "to_dataframe"}


def _require_compatible_data(call: CallRewriter) -> None:
    if not has_compatible_data(call):
        raise EditError("it may be given an array, a dict or a fit without a posterior")
    if call.get_argument("group") is None:
        call.pop_argument("group")


def port_summary(call: CallRewriter) -> None:
    call.pop_choice("extend", True)
    call.pop_choice("fmt", "wide")
    if not has_compatible_data(call) and call.data_node:
        group = call.pop_argument("group")
        call.writer.wrap_node(
            call.data_node,
            "{1}({0}, {2})" if group else "{1}({0})",
            call.writer.require_compat("legacy_dataset"),
            group,
        )
    elif call.get_argument("group") is None:
        call.pop_argument("group")
    kind, level = get_string_literal(call.get_argument("kind")), None
    if call.pop_choice("stat_focus", "mean", "median") == "median":
        call.set_argument("kind", f"{call.pop_choice('kind', 'all', 'stats', 'diagnostics')}_median")
    elif kind != "diagnostics":
        call.set_argument("ci_kind", "hdi")
    if kind != "diagnostics":
        level = port_level_argument(call, "ci_prob")
    call.pop_argument("hdi_prob")
    _preserve_rounding(
        call, is_read=port_result_uses(call.writer, create_summary_step(level), ValueState.TABLE)
    )
    call.keep_arguments("var_names")
    call.keep_keywords(*SELECTION_KEYWORDS, "kind", "round_to", "skipna")
    call.finish_port()


def _preserve_rounding(call: CallRewriter, is_read: bool) -> None:
    digits = call.get_argument("round_to")
    if digits and get_invariant_constant(call.site, digits) == "none":
        return
    if digits and not is_known_number(call.site, digits):
        raise EditError("its `round_to` may be None")
    if is_read:  # 1.x rounds a tie, such as 0.0075, differently from pandas in 0.x
        call.pop_argument("round_to")
        call.set_argument("round_to", "none")
        call.writer.wrap_node(call.site.node, "{0}.round({1})", digits or V0_DECIMALS)
    elif digits is None:
        call.pop_argument("round_to")
        call.set_argument("round_to", V0_DECIMALS)


def _is_group_variable(call: CallRewriter) -> bool:
    """Return whether the first argument is one variable of a group, such as `idata.posterior["mu"]`."""
    data_type, owner = call.site.get_type(call.data_node), getattr(call.data_node, "value", None)
    return bool(
        data_type
        and data_type.kind is TypeKind.DATA_ARRAY
        and data_type.name
        and call.site.get_type_kind(owner) is TypeKind.GROUP
    )


def port_hdi(call: CallRewriter) -> None:
    site, writer = call.site, call.writer
    call.pop_choice("multimodal", False)
    change_count = len(writer.port.changes)
    if rank := get_certain_rank(site, call.data_node):
        members = {member.attr for use in site.results if (member := use.get_attribute())}
        keys = [item.slice for use in site.results if (item := use.get_subscript())]
        if members & DATASET_ACCESSORS or any(
            map(get_string_literal, keys)
        ):  # 0.x returned a Dataset for JAX arrays
            raise create_untrackable_error()
        if rank == 1 and call.data_node and not is_float_array(site, call.data_node):
            raise EditError("0.x gave whole numbers for whole numbers")
    elif _is_group_variable(call) and call.data_node:
        if not site.is_only_displayed():
            writer.wrap_node(call.data_node, "{0}.to_dataset()")
        port_result_uses(writer, trace_hdi_use, ValueState.VARIABLES)
    else:
        _require_compatible_data(call)
        port_result_uses(writer, trace_hdi_use, ValueState.VARIABLES)
    is_unchanged = change_count == len(writer.port.changes) and (rank or 1) == 1
    level = site.node.args[1] if site.node.args[1:] else None
    if level and is_unchanged and is_known_number(site, level):  # valid in both major versions
        call.keep_arguments("hdi_prob")
    else:
        port_level_argument(call, "prob")
    if rank and rank > 1:
        call.set_argument("axis", 0 if rank == 2 else (0, 1))
    call.keep_keywords(*SELECTION_KEYWORDS)
    call.finish_port()


def port_diagnostic(call: CallRewriter) -> None:
    """Port a call of `rhat`, `ess` or `mcse`."""
    site, method = call.site, call.get_argument("method")
    _require_compatible_data(call)
    if site.name == "ess" and method and call.get_argument("prob") is None:
        if get_string_literal(method) is None:
            raise EditError("it may take the tail ESS")
        if get_string_literal(method) == "tail":
            call.pop_argument("prob")
            call.set_argument("prob", (0.05, 0.95))
    data_type = infer_data_type(site, call.data_node)
    if data_type and data_type.kind is not TypeKind.DATASET:
        try:
            port_result_uses(call.writer, trace_diagnostic_use, ValueState.VARIABLES)
        except EditError:
            is_converted = (
                data_type.kind is TypeKind.GROUP and getattr(call.data_node, "attr", "") != "posterior"
            )
            if is_converted or data_type.origin is DataOrigin.HEURISTIC:  # the result's type is then unknown
                raise
            call.writer.wrap_node(site.node, "{0}.to_dataset()")
    call.keep_keywords("var_names", "method", "relative", "prob")
    call.finish_port()


def port_extract(call: CallRewriter) -> None:
    if call.get_argument("rng"):
        raise EditError("the same seed would pick other draws")
    _require_compatible_data(call)
    if "filter_vars" in call:
        raise EditError("it may pick one variable")
    names = call.get_argument("var_names")
    if names is None:
        if getattr(call.get_argument("keep_dataset"), "value", False) is not True:
            call.pop_argument("keep_dataset")
            call.set_argument("keep_dataset", True)  # otherwise a single variable gives a DataArray
    elif not (get_string_literal(names) or isinstance(names, ast.List)):
        raise EditError("its `var_names` may be None")
    call.keep_arguments("group")
    call.keep_keywords("combined", "var_names", "num_samples", "keep_dataset")
    call.finish_port("extract")


def _require_log_scale_display(call: CallRewriter) -> None:
    call.pop_choice("scale", "log", None)
    context, key = call.site.context, "stats.ic_scale"
    if key in context.model.rc_keys or is_in_another_file(
        context.document.path.absolute(), key, OUTSIDE_COMPAT_PATTERN
    ):
        raise EditError("rcParams chooses its scale")
    port_result_uses(call.writer, trace_display_use, ValueState.DISPLAY_ONLY)


def port_compare(call: CallRewriter) -> None:
    site, models = resolve_variable(call.site, call.data_node) if call.data_node else (call.site, None)
    model_types = (
        [infer_data_type(site, model) for model in models.values] if isinstance(models, ast.Dict) else [None]
    )
    is_complete = isinstance(
        value := call.site.get_value(call.data_node or call.site.node), DictValue
    ) and len(value.entries) == len(model_types)
    if not (
        is_complete
        and all(data_type and data_type.kind is TypeKind.INFERENCE_DATA for data_type in model_types)
    ):
        raise EditError("it may be given results of `loo` or `waic`")
    call.pop_choice("ic", "loo", None)
    _require_log_scale_display(call)
    call.set_argument("round_to", "none")
    call.keep_keywords("method", "var_name")
    call.finish_port()
    call.writer.add_note(
        "`compare` shows other columns, and `elpd_diff` is now negative for the worse models."
    )


def port_loo(call: CallRewriter) -> None:
    _require_log_scale_display(call)
    call.keep_arguments("pointwise", "var_name", "reff")
    call.finish_port()
    call.writer.add_note("`loo` shows slightly other standard errors and Pareto k values.")


def port_bfmi(call: CallRewriter) -> None:
    data_type = infer_data_type(call.site, call.data_node)
    if not (data_type and data_type.kind is TypeKind.INFERENCE_DATA):
        raise EditError("it may be given an array")
    item = call.site.get_subscript()
    if not (item and get_string_literal(item.slice) == "energy"):
        call.writer.wrap_node(call.site.node, "{0}[{1}].values", "energy")
    call.finish_port()


def port_kde(call: CallRewriter) -> None:
    match call.site.get_parent():
        case ast.Assign([ast.Tuple(targets)]) if len(targets) > 2 and "bw_return" not in call:
            call.keep_arguments(*call.pending_names)  # the code already unpacks 1.x's three values
        case _:
            raise EditError("ArviZ 1 gives three values, and a slightly different density")


RECIPES: dict[str, Recipe] = {
    "summary": port_summary,
    "hdi": port_hdi,
    "compare": port_compare,
    "loo": port_loo,
    "bfmi": port_bfmi,
    "kde": port_kde,
    **dict.fromkeys(("rhat", "ess", "mcse"), port_diagnostic),
    **dict.fromkeys(("extract", "extract_dataset"), port_extract),
}
