import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.inference_groups import SINGLE_VARIABLE_GROUPS
from arviz_audit.libraries.release_history import get_releases
from arviz_audit.libraries.result_schemas import RENAMED_EARLY_FIELDS, RENAMED_LOO_FIELDS
from arviz_audit.migration.call_arguments import get_data_node, map_arguments
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.incompatibilities import is_removed, may_be_v0_call
from arviz_audit.migration.planner import plan_port
from arviz_audit.migration.recipes.result_lookups import iter_name_lookups

DATASET_ONLY_MEMBERS = ("data_vars", "to_array", "to_dataarray", "keys", "items")


@define_rule("AZ413", "changed-result", Family.API)
def check_changed_result(context: LintContext) -> Iterator[Diagnostic]:
    """Code reads a result in a way that no longer fits what ArviZ 1 returns.

    ```python
    az.hdi(idata.posterior["a"], 0.9)["a"]  # reported: the result is now a DataArray
    az.extract(idata, "posterior_predictive")["y"]  # reported: so is this, without `keep_dataset=True`
    az.loo(idata).elpd_loo  # reported: it is now `elpd`, as `p_loo` is `p` and `loo_i` is `elpd_i`
    grid, pdf = az.kde(draws)  # reported: the bandwidth now comes third
    lowest = az.bfmi(idata).min()  # reported: the array is now at `["energy"].values`
    az.loo(idata).se  # fine
    ```

    `rhat`, `ess` and `mcse` of a single variable changed as `hdi` did.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).calls.values():
        if site.runs_on_v1 and not site.is_preview and (check := CHECKS_BY_FUNCTION.get(site.name)):
            yield from check(site)


def _check_data_array_result(site: CallSite) -> Iterator[Diagnostic]:
    data_type = site.get_type(get_data_node(site))
    for use in site.results if data_type and data_type.kind is TypeKind.DATA_ARRAY else ():
        for name, node, _ in (
            iter_name_lookups(use) if use.get_type_kind(use.node) is TypeKind.REDUCED else ()
        ):
            if data_type and name in (data_type.name or "x", *DATASET_ONLY_MEMBERS):
                message = f"In ArviZ 1, `{site.name}` of a DataArray is a DataArray, which has no `{name}`."
                yield report_failure(
                    use, message, "Drop the look-up, or pass a Dataset.", plan_port(site), node
                )


def _check_extract_result(site: CallSite) -> Iterator[Diagnostic]:
    arguments = {name: node for name, (_, node) in map_arguments(site).items()}
    if (
        get_string_literal(arguments.get("group")) in SINGLE_VARIABLE_GROUPS
        and not {"var_names", "keep_dataset"} & arguments.keys()
    ):
        lookups = (lookup for use in site.results for lookup in iter_name_lookups(use) if use.get_subscript())
        if may_be_v0_call(site) and any(name not in ("chain", "draw", "sample") for name, _, _ in lookups):
            message = (
                "For a group of one variable, ArviZ 1's `extract` gives a DataArray, and the look-up fails."
            )
            yield report_failure(site, message, "Add `keep_dataset=True`.", plan_port(site))


def _check_loo_result(site: CallSite) -> Iterator[Diagnostic]:
    for use in site.results:
        for name, node, _ in iter_name_lookups(use):
            if is_removed(use, get_releases("fields", f"loo.{name}")):
                new_name = (RENAMED_LOO_FIELDS | RENAMED_EARLY_FIELDS)[name]
                message = f"In ArviZ 1, `loo`'s result has no `{name}`."
                yield report_failure(use, message, f"Write `{new_name}`.", plan_port(site), node)


def _check_kde_result(site: CallSite) -> Iterator[Diagnostic]:
    match site.get_parent():
        case ast.Assign([ast.Tuple([first, second])]) if ast.Starred not in (type(first), type(second)):
            advice = "Unpack the bandwidth too, and flatten the draws first; the density differs by about 1%."
            yield report_failure(
                site, "ArviZ 1's `kde` gives three values, not two.", advice, plan_port(site)
            )


def _check_bfmi_result(site: CallSite) -> Iterator[Diagnostic]:
    expects_datatree = any(name == "energy" for use in site.results for name, _, _ in iter_name_lookups(use))
    if may_be_v0_call(site) and not site.is_only_displayed() and not expects_datatree:
        message = "ArviZ 1's `bfmi` gives a DataTree, not an array."
        yield report_failure(site, message, 'Add `["energy"].values`.', plan_port(site))


CHECKS_BY_FUNCTION = {
    **dict.fromkeys(("hdi", "rhat", "ess", "mcse"), _check_data_array_result),
    "extract": _check_extract_result,
    "loo": _check_loo_result,
    "kde": _check_kde_result,
    "bfmi": _check_bfmi_result,
}
