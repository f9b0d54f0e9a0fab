"""Port a call to the compat function that accepts 0.x's arguments and returns 0.x's result."""

import ast
import re
from itertools import takewhile

from arviz_audit.analysis.dataflow.bindings import get_name_index, may_depend_on_callers
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import MajorVersion
from arviz_audit.editing.operations import make_dotted_name, make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.compat_index import COMPAT_FUNCTIONS, FULL_VARIANTS
from arviz_audit.libraries.interval_functions.arviz import IGNORED_LEVEL_KEYWORDS
from arviz_audit.migration.call_arguments import get_old_signature
from arviz_audit.migration.call_rewriter import CallRewriter, is_from_library, is_user_variable
from arviz_audit.migration.import_editor import import_member
from arviz_audit.migration.plan import PortWriter
from arviz_audit.migration.vendoring import load_compat_functions
from arviz_audit.project.text_search import is_imported, is_run_as_script

# Keywords that each compat function accepts through `**kwargs` and implements.
FORWARDED_KEYWORDS = {
    "plot_dist": "bw cumulative figsize fill_kwargs label plot_kwargs rotated rug ax contour fill_last "
    "contour_kwargs contourf_kwargs pcolormesh_kwargs",
    "plot_kde": "contour fill_last contour_kwargs contourf_kwargs pcolormesh_kwargs",
}
# Name prefixes of the functions whose compat function accepts every original keyword through `**kwargs`.
ANY_KEYWORD_PREFIXES = (
    "ess",
    "rhat",
    "mcse",
    "from_",
    "convert_to",
    "dict_to",
    "InferenceData",
    "interpret.",
)
# Keywords of 0.x that no compat function implements, although its `**kwargs` would accept them.
UNSUPPORTED_KEYWORDS = ("dask_kwargs", "warn_on_custom_groups")
RENAMED_EARLY_KEYWORDS = {"credible_interval": "hdi_prob", "varnames": "var_names"}
COMPAT_PLOT_NOTE = "`{0}` is drawn by a helper, with the same content in a slightly different look."


def get_canonical_name(name: api_snapshots.ArvizName) -> str:
    """Return the function's name in the last 0.x release."""
    return "extract" if name.canonical_name == "extract_dataset" else name.canonical_name


def select_compat_function(site: CallSite) -> str:
    """Return the name of the compat function for the call at `site`, or "" if there is none."""
    function = get_canonical_name(site.call.name)
    if function not in FULL_VARIANTS:
        return COMPAT_FUNCTIONS.get(function, "")
    parameters, keywords = load_compat_functions()[COMPAT_FUNCTIONS[function]].parameters, set(site.keywords)
    if get_constant(site.call.arguments.get_value("multimodal")) is False and not _has_unpacked_arguments(
        site
    ):
        keywords.discard("multimodal")
    matches_signature = (
        keywords - RENAMED_EARLY_KEYWORDS.keys() <= {*parameters}
        and not site.node.args[parameters.index("*") :]
    )
    return (
        COMPAT_FUNCTIONS[function]
        if matches_signature and not _has_unpacked_arguments(site)
        else FULL_VARIANTS[function]
    )


def _has_unpacked_arguments(site: CallSite) -> bool:
    node = site.node
    return any(isinstance(argument, ast.Starred) for argument in node.args) or any(
        keyword.arg is None for keyword in node.keywords
    )


def _has_unknown_arguments(site: CallSite, parameters: list[str]) -> bool:
    """Return whether `*` or `**` may pass an unknown argument that is not in `parameters`."""
    if not _has_unpacked_arguments(site):
        return False
    unpacked = [keyword.value for keyword in site.node.keywords if keyword.arg is None]
    if any(may_depend_on_callers(site, node) for node in unpacked):
        path, signature = site.context.document.path.absolute(), get_old_signature(site)
        if (path.suffix == ".py" and is_imported(path)) or is_run_as_script(site.context):
            return True
        # The callers are in this file, and would have to name the keyword.
        missing_keywords = "|".join(sorted(set(signature.keywords if signature else ()) - {*parameters}))
        if not re.search(rf"""(?<![\w.])(?:{missing_keywords})(?:=|["'])""", site.context.prefilter.code):
            return False
    return any(reached.arguments.may_have_more for reached in site.evaluations)


def port_function_reference(writer: PortWriter, name: api_snapshots.ArvizName) -> None:
    """Port a reference to a function that is passed or stored, so that its arguments are unknown."""
    function, site = get_canonical_name(name), writer.site
    compat_name = FULL_VARIANTS.get(function) or COMPAT_FUNCTIONS.get(function, "")
    # A compat plot function lacks some keywords, so each call must be visible, and is validated separately.
    is_validated = not function.startswith("plot_") or any(
        is_user_variable(call, call.node.func) for call in get_use_sites(site.context).find_calls(name.name)
    )
    if not (compat_name and is_validated):
        raise EditError("other code calls it")
    if isinstance(site.node, ast.alias):
        _rebind_import(writer, site.node.asname or site.node.name, function, compat_name)
    elif (isinstance(site.node, ast.Name) and is_user_variable(site, site.node)) or _is_optional_import_test(
        site
    ):
        writer.port.is_ported_at_source = True
    else:
        writer.replace_node(site.node, writer.require_compat(compat_name))


def _is_optional_import_test(site: UseSite) -> bool:
    """Return whether code tests a function from a project module, which may have bound a fallback."""
    is_tested = isinstance(site.get_parent(), ast.Compare | ast.If | ast.UnaryOp)
    return is_tested and not is_from_library(site, site.node)


def _rebind_import(writer: PortWriter, variable: str, function: str, compat_name: str) -> None:
    """Bind `variable` to the replacement after its import, so its calls still work with a fallback."""
    if function != "InferenceData":
        writer.append_statement(
            make_dotted_name(f"{variable} = {writer.require_compat(compat_name).template}")
        )
    elif any(site.get_call(site.node) for site in get_name_index(writer.site.context).find_sites(variable)):
        raise EditError("its fallback is used as a constructor")
    else:
        writer.append_statement(make_dotted_name(f"from xarray import DataTree as {variable}"))


def port_to_compat(writer: PortWriter, site: CallSite) -> None:
    call, compat_name, function = (
        CallRewriter(writer, site),
        select_compat_function(site),
        get_canonical_name(site.call.name),
    )
    if not compat_name:
        raise EditError("no rewrite gives the same result")
    is_indirect = is_user_variable(site, site.node.func)  # ported at the variable's assignment
    parameters = load_compat_functions()[
        FULL_VARIANTS.get(function, compat_name) if is_indirect else compat_name
    ].parameters
    _convert_arguments(call, function, parameters)
    if function.startswith("plot_") and _has_unknown_arguments(site, parameters):
        raise EditError("some of its arguments are passed from elsewhere")
    call.resolve_pending()
    if is_indirect:
        writer.port.is_ported_at_source = True
    else:
        writer.replace_node(site.node.func, writer.require_compat(compat_name))
    call.apply_changes()
    if "plot_" in function and function != "plot_hdi":
        writer.add_note(COMPAT_PLOT_NOTE.format(function.removeprefix("interpret.")))


def _convert_arguments(call: CallRewriter, function: str, parameters: list[str]) -> None:
    old_signature = get_old_signature(call.site)
    positional = list(takewhile(lambda name: not name.startswith("*"), parameters))
    _port_special_arguments(call, function, parameters)
    is_shifted = False
    for name in call.pending_names:
        key = call.get_key(name)
        keeps_position = isinstance(key, int) and (
            positional[key : key + 1] == [name] or key == 0 or (not positional and parameters[0][:2] != "**")
        )
        if (keeps_position or name.startswith("argument ")) and not is_shifted:
            call.keep_arguments(name)
            continue
        is_shifted = is_shifted or isinstance(key, int)
        if old_signature and (name,) == old_signature.positional[:1] and positional and name != positional[0]:
            call.rename_argument(name, positional[0])
        elif _is_keyword_accepted(name, function, parameters, old_signature):
            (call.keep_arguments if key is None else call.keep_keywords)(name)


def _is_keyword_accepted(
    name: str, function: str, parameters: list[str], old_signature: api_snapshots.Signature | None
) -> bool:
    if name in parameters or name in FORWARDED_KEYWORDS.get(function, "").split():
        return True
    if function.startswith(ANY_KEYWORD_PREFIXES):
        is_converter_option = function.startswith("convert_to") and not (
            old_signature and name in old_signature.keywords
        )
        return name not in UNSUPPORTED_KEYWORDS and not is_converter_option
    # For example, matplotlib's `Line2D` keywords.
    is_pass_through = (
        old_signature is not None and old_signature.has_var_keyword and name not in old_signature.keywords
    )
    return is_pass_through and function in ("plot_posterior", "plot_ess") and not name.startswith("alpha_")


def _port_special_arguments(call: CallRewriter, function: str, parameters: list[str]) -> None:
    """Port the arguments that the compat function lacks, or supports for only some values."""
    for early_name, name in RENAMED_EARLY_KEYWORDS.items():
        if name in parameters and early_name != IGNORED_LEVEL_KEYWORDS.get(call.site.name):
            call.rename_argument(early_name, name)
    if function == "interpret.predictions" and call.get_key("pps") == 5:
        raise EditError("its `pps` is passed by position, which Bambi gave to another parameter")
    if function == "loo_pit" and get_string_literal(call.get_argument("y")) is None:
        raise EditError("it may be given arrays")
    if function == "hdi" and "multimodal" not in parameters:
        call.pop_argument("multimodal")
    if (
        function == "plot_ppc"
        and call.get_key("kind") is not None
        and get_string_literal(call.get_argument("kind")) == "scatter"
    ):
        raise EditError("ArviZ 1 has no scatter plot of predictions")
    if function == "plot_forest" and call.get_key("rope") and isinstance(call.get_argument("rope"), ast.Dict):
        raise EditError("it has a `rope` for each row")
    if function.startswith("plot_"):
        port_display_arguments(call)


def port_display_arguments(call: CallRewriter) -> None:
    """Port `backend`, `show` and similar options. Ported code uses matplotlib and `pyplot.show`."""
    if "plot.backend" in call.site.context.model.rc_keys:
        raise EditError("rcParams chooses its backend")
    call.pop_choice("backend", "matplotlib", None)
    if call.pop_choice("show", False, None, True):
        call.writer.append_statement(
            make_template("{0}()", import_member(call.writer, "matplotlib.pyplot", "show"))
        )
    signature = api_snapshots.get_signature(call.site.call.name.canonical_name, MajorVersion.V0)
    for name in ("multimodal", "circular", "is_circular", "animated", "adaptive", "mse", "xlabels"):
        if signature and name in signature.keywords and call.get_key(name) is not None:
            call.pop_choice(name, False)
    if call.get_key("skipna") is not None:  # compat functions always skip NaNs
        call.pop_argument("skipna")
