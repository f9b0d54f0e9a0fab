import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_assignment_target, get_name_index, resolve_variable
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.types.xarray_types import is_named_like_inference_data
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.inference_groups import DISTINCTIVE_GROUPS
from arviz_audit.migration.diagnostics import report_change
from arviz_audit.migration.recipes.pymc_bambi_calls import may_predate_pymc_6

PICKLE_MODULES = ("pickle", "cloudpickle", "dill", "joblib")
# The ArviZ functions whose first argument is inference data in nearly all code, and not an array.
IDATA_FUNCTIONS = {
    "extract",
    "loo",
    "summary",
    "waic",
    "plot_forest",
    "plot_pair",
    "plot_posterior",
    "plot_ppc",
    "plot_trace",
}
MAX_ASSIGNMENT_DEPTH = 3


@define_rule("AZ434", "pickled-result", Family.API)
def check_pickled_result(context: LintContext) -> Iterator[Diagnostic]:
    """Code unpickles inference data. ArviZ 1 cannot load a pickle that ArviZ 0.x wrote.

    The pickle names classes that no longer exist, so loading it raises `ModuleNotFoundError`.

    ```python
    import pickle
    az.summary(pickle.load(file))  # reported
    settings = pickle.load(file)  # fine
    ```

    The rule covers `pickle`, `cloudpickle`, `dill`, `joblib` and `pandas.read_pickle`. It applies if the
    result is used as inference data, or if the same file pickles inference data or a result of `loo`.
    Code that was written for ArviZ 1 is left alone.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html#datatree).
    """
    if not any(module in context.prefilter.code for module in PICKLE_MODULES):
        return
    dump_calls = _find_pickle_calls(context, "dump", "dumps")
    dumps_result = any(_is_result_dumped(site, call) for site, call in dump_calls.items())
    for site, call in _find_pickle_calls(context, "load", "loads", "read_pickle").items():
        is_round_trip = bool(call.args) and call.args[0] in dump_calls.values()
        if may_predate_pymc_6(site) and not is_round_trip and (dumps_result or _is_used_as_idata(site, call)):
            message = "ArviZ 1 cannot load inference data, or a result of `loo`, that ArviZ 0.x pickled."
            advice = (
                "On ArviZ 0.x, save the fit with `.to_netcdf(path)`, and read it here with `az.from_netcdf`. "
                "If the pickle is only a cache, delete it."
            )
            yield report_change(site, message, advice, None, call)


def _find_pickle_calls(context: LintContext, *function_names: str) -> dict[UseSite, ast.Call]:
    imports = (
        statement for statement in context.prefilter.source.imports if statement.module in PICKLE_MODULES
    )
    imported_names = {statement.local_name for statement in imports}
    return {
        site: call
        for name in function_names
        for site in get_name_index(context).find_sites(name)
        if (call := site.get_call(site.node))
        and (name == "read_pickle" or ast.unparse(site.node).partition(".")[0] in imported_names)
    }


def _is_result_dumped(site: UseSite, call: ast.Call) -> bool:
    """Return whether the first argument of `call` is an ArviZ result, or a container literal with one."""
    if not call.args:
        return False
    _, value = resolve_variable(site, call.args[0])
    is_container = isinstance(value, ast.Dict | ast.List | ast.Tuple)
    elements = ast.iter_child_nodes(value) if is_container else call.args[:1]
    return any(site.get_type_kind(node) in (TypeKind.INFERENCE_DATA, TypeKind.LOO) for node in elements)


def _is_used_as_idata(site: UseSite, node: ast.expr, depth: int = MAX_ASSIGNMENT_DEPTH) -> bool:
    """Return whether `node`, or an item of it, is used as inference data within `depth` assignments."""
    if member := site.get_attribute(node):
        return member.attr in DISTINCTIVE_GROUPS
    if item := site.get_subscript(node):
        return _is_used_as_idata(site, item, depth)
    if (call := site.get_receiving_call(node)) and node in call.args[:1]:
        function_name = site.get_dotted_name(call.func).rpartition(".")[2]
        is_arviz_call = call in get_use_sites(site.context).calls and function_name in IDATA_FUNCTIONS
        return is_arviz_call or function_name in ("sample_posterior_predictive", "compute_log_likelihood")
    if not (depth and (target := get_assignment_target(site, node))):
        return False
    loads = get_name_index(site.context).get_usage(target.id, site.function).loads
    return is_named_like_inference_data(target) or any(
        _is_used_as_idata(load, load.node, depth - 1) for load in loads
    )
