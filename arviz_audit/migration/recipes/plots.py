"""Direct rewrites of standalone plots. A plot whose axes are passed or used needs a compat function."""

import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.pymc_variables import find_model_variables
from arviz_audit.analysis.dataflow.use_sites import CallSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import DataOrigin, TypeKind
from arviz_audit.core.model import format_percent
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS
from arviz_audit.libraries.result_schemas import MAX_PANELS
from arviz_audit.migration.call_rewriter import CallRewriter, Recipe
from arviz_audit.migration.compat_calls import port_display_arguments
from arviz_audit.migration.import_editor import get_module_alias, get_position, index_imports
from arviz_audit.migration.level_arguments import port_level_argument
from arviz_audit.migration.plan import is_marimo
from arviz_audit.migration.recipes.preconditions import has_compatible_data, infer_data_type
from arviz_audit.migration.recipes.result_uses import is_result_unread

SELECTION_KEYWORDS = ("var_names", "filter_vars", "coords", "labeller")
FIGURE_LEVEL_FUNCTIONS = {
    "show",
    "savefig",
    "tight_layout",
    "suptitle",
    "subplots_adjust",
    "close",
    "set_size_inches",
}
FIGURE_SWITCH_FUNCTIONS = {"show", "close", "figure", "subplots", "subplot", "subplot_mosaic"}
NOTES_BY_FUNCTION = {
    "plot_forest": "`plot_forest` draws the 50% HDI as its thick line, where it drew the quartiles.",
    "plot_ppc_dist": "`plot_ppc_dist` draws 50 samples by default, without their mean or a legend.",
    "plot_ess_evolution": "`plot_ess_evolution` draws the tail ESS as ArviZ 1 defines it.",
    "plot_energy": "`plot_energy` shows the BFMI in a panel of its own, not in the legend.",
    "plot_loo_pit": "`plot_loo_pit` shows the difference from a uniform ECDF, not densities.",
}


def _iter_next_pyplot_calls(site: CallSite) -> Iterator[str]:
    """Yield the pyplot functions that are called after `site` while its figure is the current one."""
    pyplot = re.escape(get_module_alias(site.context, "matplotlib.pyplot"))
    following_source = site.code.source[site.use.span.end - site.code.block.start :]
    for match in re.finditer(
        rf"\b{pyplot}\.(?:gcf\(\)\.)?(\w+)|\.plot_\w+\(|(?m:^[ \t]*def )", following_source
    ):
        if match[1] is None or match[1] in FIGURE_SWITCH_FUNCTIONS:
            return
        yield match[1]


def _finish_plot(call: CallRewriter, function: str, visuals: dict[str, object] | None = None) -> None:
    site = call.site
    if call.get_argument("ax") or call.get_argument("axes") or not is_result_unread(site):
        raise EditError("it draws on given axes, or its axes are used")
    if is_marimo(site.context):
        raise EditError("marimo would no longer show its result")
    if unsafe_name := next(
        (name for name in _iter_next_pyplot_calls(site) if name not in FIGURE_LEVEL_FUNCTIONS), None
    ):
        raise EditError(f"the `{unsafe_name}` that follows would act on other axes")
    port_display_arguments(call)
    if call.get_argument("figsize"):
        call.rename_argument("figsize", "figure_kwargs", "{{{1}: {0}}}", "figsize")
    if visuals:
        call.set_argument("visuals", visuals)
    call.finish_port(function)
    call.writer.add_note(
        NOTES_BY_FUNCTION.get(function, f"`{function}` shows the same things in ArviZ 1's look.")
    )


def _require_plottable_data(call: CallRewriter) -> DataOrigin:
    """Return the origin of the first argument; raise `EditError` unless 1.x can plot it unchanged."""
    data_type = infer_data_type(call.site, call.data_node)
    if not (data_type and has_compatible_data(call)):
        raise EditError("it may be given an array, a dict or a list of models")
    call.keep_keywords(*SELECTION_KEYWORDS)
    return data_type.origin if data_type.kind is not TypeKind.DATASET else DataOrigin.ARRAYS


def _get_selected_variables(call: CallRewriter) -> list[str | None] | None:
    """Return the variable names in `var_names`, or None unless they are unfiltered string literals."""
    node = call.get_argument("var_names")
    names = [get_string_literal(name) for name in (node.elts if isinstance(node, ast.List) else [node])]
    is_literal_list = all(name and not name.startswith("~") for name in names) and "filter_vars" not in call
    return names if is_literal_list else None


def _is_within_panel_limit(
    call: CallRewriter, origin: DataOrigin, *, by_element: bool, panel_factor: int = 1
) -> bool:
    """Return whether the plot is known to stay within the panel limit, above which 1.x raises."""
    selected = _get_selected_variables(call)
    model_variables = [
        variable
        for variable in find_model_variables(call.site.context)
        if variable.is_free or variable.constructor == "Deterministic"
    ]
    plotted = [variable for variable in model_variables if selected is None or variable.name in selected]
    is_known = origin is DataOrigin.SAMPLER and bool(plotted) and all(variable.name for variable in plotted)
    if by_element and not (is_known and all(variable.is_scalar for variable in plotted)):
        return False
    count = (
        len(selected)
        if selected
        else len({variable.name for variable in plotted})
        if is_known
        else MAX_PANELS
    )
    return count * panel_factor < MAX_PANELS


def _disable_panel_limit(call: CallRewriter) -> None:
    site, context = call.site, call.site.context
    import_position = index_imports(context).get("arviz", ("", None))[1]
    if import_position is None or import_position > get_position(context, site.code, site.use.statement):
        raise EditError("it may have more panels than ArviZ 1 allows")
    call.writer.port.disables_panel_limit = "plot.max_subplots" not in context.model.rc_keys


def _handle_panel_limit(call: CallRewriter, origin: DataOrigin, panel_factor: int = 1) -> None:
    """Handle the limit for a plot with panels per variable element, which 0.x truncated."""
    if not _is_within_panel_limit(call, origin, by_element=True, panel_factor=panel_factor):
        if call.site.name in COMPAT_FUNCTIONS:
            raise EditError("it may have more panels than ArviZ 1 allows")
        _disable_panel_limit(call)


def port_plot_trace(call: CallRewriter) -> None:
    origin, visuals = _require_plottable_data(call), dict[str, object]()
    if not call.pop_choice("divergences", "auto", "bottom", "top", True, False, None):
        visuals["divergence"] = False
    call.pop_choice("legend", False)
    call.pop_choice("kind", "trace")
    if getattr(call.get_argument("compact"), "value", call.get_argument("compact") is None) is not True:
        if _get_selected_variables(call) is None:
            _handle_panel_limit(call, origin, panel_factor=2)
        elif not _is_within_panel_limit(call, origin, by_element=True, panel_factor=2):
            _disable_panel_limit(call)
    elif not _is_within_panel_limit(call, origin, by_element=False, panel_factor=2):
        _disable_panel_limit(call)
    if origin is DataOrigin.ARRAYS:  # with few draws, 1.x would not default to a density
        call.set_argument("kind", "kde")
    call.keep_keywords("compact", "combined")
    _finish_plot(call, "plot_trace_dist", visuals)


def port_plot_forest(call: CallRewriter) -> None:
    _require_plottable_data(call)
    for name, default in {"r_hat": False, "ess": False, "kind": "forestplot", "quartiles": True}.items():
        call.pop_choice(name, default)
    if "labeller" in call:
        raise EditError("ArviZ 1 labels its rows otherwise")
    if "hdi_prob" in call:
        level = getattr(call.pop_argument("hdi_prob"), "value", None)
    else:
        level = port_level_argument(call, "ci_probs")
    if not isinstance(level, float) or level <= 0.5:
        raise EditError("its title needs its level, above that of the inner band")
    call.set_argument("ci_probs", (0.5, level))
    call.set_argument("ci_kind", "hdi")
    call.set_argument("point_estimate", "median")
    call.keep_keywords("combined")
    call.writer.wrap_node(call.site.node, "{0}.add_title({1})", f"{format_percent(level)} HDI")
    _finish_plot(call, "plot_forest")


def port_plot_ppc(call: CallRewriter) -> None:
    observed = [variable for variable in find_model_variables(call.site.context) if variable.is_observed]
    data_type = infer_data_type(call.site, call.data_node)
    is_sampled = (
        data_type
        and data_type.kind is TypeKind.INFERENCE_DATA
        and data_type.origin in (DataOrigin.SAMPLER, DataOrigin.PRIOR)
    )
    if not (is_sampled and observed and all(variable.is_continuous for variable in observed)):
        raise EditError("what it draws depends on whether the data are whole numbers")
    call.keep_keywords("var_names", "filter_vars")
    call.rename_argument("num_pp_samples", "num_samples")
    call.pop_choice("group", "posterior")
    call.set_argument(
        "kind", {"kde": "kde", "cumulative": "ecdf"}[call.pop_choice("kind", "kde", "cumulative")]
    )
    if "mean" in call and call.pop_choice("mean", True, False):
        raise EditError("ArviZ 1 draws no mean")
    call.pop_argument("random_seed")  # 1.x always selects the same draws
    shows_observed = call.pop_choice("observed", None, True, False) is not False
    _finish_plot(call, "plot_ppc_dist", {} if shows_observed else {"observed_dist": False})


def create_element_plot_recipe(function: str, *kept_keywords: str, panel_factor: int = 1) -> Recipe:
    def port_plot(call: CallRewriter) -> None:
        _handle_panel_limit(call, _require_plottable_data(call), panel_factor)
        call.keep_keywords(*kept_keywords)
        _finish_plot(call, function)

    return port_plot


def port_plot_ess(call: CallRewriter) -> None:
    kind = call.pop_choice("kind", "local", "quantile", "evolution")
    if kind == "quantile":
        call.set_argument("kind", kind)
    function = "plot_ess_evolution" if kind == "evolution" else "plot_ess"
    create_element_plot_recipe(function, "relative", "n_points", "min_ess")(call)


def port_plot_energy(call: CallRewriter) -> None:
    data_type = infer_data_type(call.site, call.data_node)
    if not (data_type and data_type.kind is TypeKind.INFERENCE_DATA):
        raise EditError("it may be given arrays")
    _finish_plot(call, "plot_energy")


def port_plot_loo_pit(call: CallRewriter) -> None:
    for name in ("ecdf", "use_hdi", "ecdf_fill"):  # these only change how the same values are drawn
        call.pop_argument(name)
    if call.data_node is None or ("y" in call and get_string_literal(call.get_argument("y")) is None):
        raise EditError("it may be given arrays")
    _finish_plot(call, "plot_loo_pit")


def port_plot_compare(call: CallRewriter) -> None:
    from arviz_audit.migration.planner import is_ported_to_compat  # circular import

    site = call.site
    producers = get_use_sites(site.context).find_producing_calls(site.get_type(call.data_node))
    if not producers or site.function or any(map(is_ported_to_compat, producers)):
        raise EditError("it may be given a table of 0.x's shape")
    call.pop_choice("insample_dev", False)
    call.pop_choice("plot_ic_diff", False)
    call.set_argument("relative_scale", False)
    _finish_plot(call, "plot_compare")


RECIPES: dict[str, Recipe] = {
    "plot_trace": port_plot_trace,
    "plot_forest": port_plot_forest,
    "plot_ppc": port_plot_ppc,
    "plot_ess": port_plot_ess,
    "plot_autocorr": create_element_plot_recipe("plot_autocorr", "max_lag"),
    "plot_mcse": create_element_plot_recipe("plot_mcse", "n_points"),
    "plot_energy": port_plot_energy,
    "plot_loo_pit": port_plot_loo_pit,
    "plot_compare": port_plot_compare,
}
