import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.planner import plan_port

OLD_DIMENSION = "metric"


@define_rule("AZ440", "summary-metric", Family.API)
def check_summary_metric(context: LintContext) -> Iterator[Diagnostic]:
    """Code selects along the `metric` dimension of an xarray summary, which ArviZ 1 calls `summary`.

    ```python
    table = az.summary(idata, fmt="xarray")
    table["rate"].sel(metric="mean")  # reported
    table["rate"].sel(summary="mean")  # ArviZ 1
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for call in get_use_sites(context).find_calls("summary"):
        is_xarray = str(get_constant(call.call.arguments.get_value("fmt", 4))).lower() == "xarray"
        lookups = (_find_lookup(result) for result in call.results if is_xarray and result.runs_on_v1)
        for site in {site.node: site for site in lookups if site}.values():
            message = f"In ArviZ 1 the statistics of a summary lie along `summary`, not `{OLD_DIMENSION}`."
            yield report_failure(site, message, "Write `summary`.", plan_port(call))


def _find_lookup(result: UseSite) -> UseSite | None:
    """Return the expression that names the old dimension in `result`, or in one of its variables."""
    node = result.node
    while access := result.get_attribute(node) or result.get_subscript(node):
        call = result.get_call(access)
        names = [getattr(access, "attr", None), get_string_literal(getattr(access, "slice", None))]
        names += [keyword.arg for keyword in call.keywords] if call else []
        if OLD_DIMENSION in names:
            return result.get_site(call or access)
        if call and isinstance(access, ast.Attribute) and access.attr.startswith(("rename", "swap_dims")):
            break
        node = call or access
    return None
