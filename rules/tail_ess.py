from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.analysis.model.values import get_constant, is_none
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_change
from arviz_audit.migration.incompatibilities import is_broken_on_v1, may_be_v0_call
from arviz_audit.migration.planner import plan_port


@define_rule("AZ424", "tail-ess", Family.API)
def check_tail_ess(context: LintContext) -> Iterator[Diagnostic]:
    """The tail ESS is left to its default quantiles, which ArviZ 1 moves.

    ```python
    az.ess(idata, method="tail")                     # reported, unless written for 1.x
    az.ess(idata, method="tail", prob=(0.05, 0.95))  # fine on 0.x and 1.x
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).find_calls("ess"):
        arguments = site.call.arguments
        if (
            get_constant(arguments.get_value("method")) == "tail"
            and is_none(arguments.get_value("prob"))
            and may_be_v0_call(site)
            and not is_broken_on_v1(site)
        ):
            message = "ArviZ 1 takes the tail ESS at other quantiles than 5% and 95%."
            yield report_change(site, message, "Add `prob=(0.05, 0.95)`.", plan_port(site))
