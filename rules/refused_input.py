from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, get_use_sites
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration import incompatibilities
from arviz_audit.migration.call_arguments import get_data_node
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.plan import PortPlan
from arviz_audit.migration.planner import plan_port
from arviz_audit.migration.recipes.datatree_groups import get_group_ports


@define_rule("AZ404", "refused-input", Family.API)
def check_refused_input(context: LintContext) -> Iterator[Diagnostic]:
    """A call passes data in a form that its function no longer takes.

    ```python
    az.plot_dist(np.zeros(100))  # reported: in ArviZ 1 it draws inference data
    az.summary(idata.prior)  # reported: it needs `.to_dataset()`
    az.from_dict({"mu": draws})  # reported: it needs a dict of groups
    az.summary(idata.posterior)  # fine
    ```

    Plots no longer take a NumPy array or a list of models, and draws need a chain dimension. The plots of
    ArviZ 1.0 to 1.3 do not take a DataArray either.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).calls.values():
        has_argument_error = incompatibilities.list_unique_keywords(
            site, MajorVersion.V0
        ) or incompatibilities.list_moved_positionals(site)
        if not site.runs_on_v1 or (has_argument_error and not incompatibilities.is_v0_plot_dist(site)):
            continue
        if unsupported := incompatibilities.find_unsupported_input(site):
            yield report_failure(
                site,
                f"ArviZ 1's `{site.name}` does not take {unsupported[0]}.",
                unsupported[1],
                _plan_input_port(site),
            )


def _plan_input_port(site: CallSite) -> PortPlan:
    """Combine the call's port with the conversion of its group argument to a Dataset."""
    return (
        PortPlan()
        .add_subplan(plan_port(site))
        .add_subplan(
            get_group_ports(site.context).by_node.get(get_data_node(site) or site.node) or PortPlan()
        )
    )
