from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.call_arguments import get_data_node
from arviz_audit.migration.diagnostics import create_diagnostic, report_change
from arviz_audit.migration.incompatibilities import is_broken_on_v1, may_be_v0_call
from arviz_audit.migration.planner import plan_port


@define_rule("AZ421", "hdi-of-array", Family.API)
def check_hdi_of_array(context: LintContext) -> Iterator[Diagnostic]:
    """`hdi` gets an array of several dimensions, and ArviZ 1 reduces another of them.

    0.x took the draws from the leading dimensions, and 1.x takes them from the last, without an error.

    ```python
    draws_by_site = np.zeros((1000, 8))
    az.hdi(draws_by_site, 0.9)  # reported
    az.hdi(draws_by_site[:, 0], 0.9)  # fine
    ```

    On 1.x, pass `axis=0`, or `axis=(0, 1)` for an array that starts with chain and draw.
    In code written for 1.x, only `dim=` on an array is reported, since it is accepted and ignored.

    See the [migration guide](https://python.arviz.org/en/stable/user_guide/migration_guide.html#hdi-function-changes).
    """
    for site in get_use_sites(context).find_calls("hdi"):
        data_type = site.get_type(get_data_node(site))
        is_multidimensional = (
            data_type
            and data_type.kind is TypeKind.ARRAY
            and (data_type.has_chains or (data_type.rank or 0) > 1)
        )
        if (
            not (data_type and is_multidimensional and site.runs_on_v1)
            or "axis" in site.keywords
            or is_broken_on_v1(site)
        ):
            continue
        axis = "0" if data_type.rank == 2 else "(0, 1)"
        if "dim" in site.keywords:
            yield create_diagnostic(
                site,
                True,
                "`hdi` ignores `dim=` for an array, and reduces its last axis.",
                f"Write `axis={axis}`.",
            )
        elif may_be_v0_call(site):
            message = "ArviZ 0.x reduces this array's leading dimensions, but 1.x reduces its last one."
            yield report_change(site, message, f"On 1.x, add `axis={axis}`.", plan_port(site))
