import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_assignment_target, get_name_index
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.api_changes import DistributionChange, load_api_changes
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.recipes.pymc_bambi_calls import get_keyword, may_predate_pymc_6


@define_rule("AZ418", "changed-distribution", Family.API)
def check_changed_distribution(context: LintContext) -> Iterator[Diagnostic]:
    """A distribution takes the same arguments in PyMC 6, and gives other values with no error.

    ```python
    pm.LKJCorr("correlation", n=3, eta=2)  # reported: it is now a Cholesky factor
    pm.gp.HSGPPeriodic(m=20, scale=1, cov_func=kernel)  # reported: its prior has another amplitude
    pm.Censored("time", pm.Wald.dist(2, 3), lower=None, upper=9)  # reported: its CDF was corrected
    pm.Wald("time", 2, 3)  # fine
    ```

    `WishartBartlett`, the CDF of `DiscreteUniform` and the log density of `LKJCholeskyCov` changed too.
    Code that was written for ArviZ 1 is left alone.

    See the [change to `LKJCorr`](https://github.com/pymc-devs/pymc/pull/7380).
    """
    for site in get_use_sites(context).pymc_bambi_references:
        class_name = site.get_dotted_name(site.node).rpartition(".")[2]
        change = load_api_changes().changed_distributions.get(class_name)
        call = site.get_call(site.get_attribute() or site.node) if change else None
        if not (change and call and site.runs_on_v1):
            continue
        if get_keyword(call, "return_matrix"):
            yield report_failure(
                site, f"In PyMC 6, `{class_name}` has no `return_matrix`.", change.advice, None, call
            )
        elif may_predate_pymc_6(site) and _is_affected(site, call, change):
            yield report_change(site, change.message, change.advice, None, call)


def _is_affected(site: UseSite, call: ast.Call, change: DistributionChange) -> bool:
    index = get_name_index(site.context)
    if change.consumers:
        target = get_assignment_target(site, call)
        uses = index.get_usage(target.id, site.function).loads if target else [site.get_site(call)]
        callees = (ast.unparse(consumer.func) for use in uses if (consumer := use.get_receiving_call()))
        is_consumed = any(
            callee.removesuffix(".dist").endswith(tuple(change.consumers)) for callee in callees
        )
        return is_consumed or any(map(index.find_sites, change.model_functions))
    # Code that already calls the result of `LKJCorr` a Cholesky factor was written for PyMC 6.
    expects_factor = (
        "LKJCorr" in site.get_dotted_name(site.node) and "chol" in ast.unparse(site.use.statement).lower()
    )
    return site.context.versions.written_for is MajorVersion.V0 or not expects_factor
