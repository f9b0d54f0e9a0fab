"""Choose a call's port: a direct rewrite if that is equivalent, and otherwise a compat function."""

from functools import partial

from arviz_audit.analysis.dataflow.use_sites import CallSite, get_use_sites
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.call_rewriter import CallRewriter, Recipe, is_from_library, is_user_variable
from arviz_audit.migration.compat_calls import port_to_compat, select_compat_function
from arviz_audit.migration.incompatibilities import (
    is_broken_on_v1,
    is_v0_plot_dist,
    is_written_for_v1,
    may_be_v0_call,
    uses_early_field,
)
from arviz_audit.migration.level_arguments import (
    CONTRADICTED_LEVEL_NOTE,
    is_contradicted_by_text,
    is_described_as_v1,
)
from arviz_audit.migration.plan import PortPlan, PortWriter, run_recipe
from arviz_audit.migration.recipes import converters, plots, statistics
from arviz_audit.migration.recipes.pymc_bambi_calls import port_interpret_call

RECIPES = statistics.RECIPES | converters.RECIPES | plots.RECIPES


def _find_recipe(site: CallSite) -> Recipe | None:
    if site.name.startswith("interpret."):
        return port_interpret_call
    return RECIPES.get(site.name) or (
        converters.port_renamed_function if site.name in load_api_changes().renamed else None
    )


def _port_directly(writer: PortWriter, site: CallSite) -> None:
    call, recipe, func = CallRewriter(writer, site), _find_recipe(site), site.node.func
    if recipe is None:
        raise EditError("no rewrite gives the same result")
    if not call.is_fully_explicit and recipe is not converters.port_renamed_function:
        raise EditError("some of its arguments are passed from elsewhere")
    if is_user_variable(site, func) or not is_from_library(site, func):
        raise EditError("it is called through a variable")
    recipe(call)


def _get_unsupported_reason(site: CallSite) -> str:
    if site.code.block.is_display_only:
        return "the call is only displayed"
    if site.call.name.root == "pymc3":
        return "PyMC3 does not work with ArviZ 1"
    if uses_early_field(site):
        return "its result may be read by the field names of ArviZ 0.12"
    is_mixed = is_written_for_v1(site) and is_broken_on_v1(site)
    if is_mixed or (site.name == "plot_dist" and is_broken_on_v1(site) and not is_v0_plot_dist(site)):
        return "it has arguments of both eras"
    return ""


def needs_port(site: CallSite) -> bool:
    is_unchanged = site.name.partition(".")[0] in load_api_changes().unchanged
    return site.runs_on_v1 and (is_broken_on_v1(site) or (may_be_v0_call(site) and not is_unchanged))


class PortPlanner:
    def __init__(self, context: LintContext) -> None:
        self._context = context
        self._direct_ports: dict[CallSite, PortPlan] = {}
        self._compat_ports: dict[CallSite, PortPlan] = {}
        self._selected_ports: dict[CallSite, PortPlan] = {}
        self._uses_compat_by_name: dict[str, bool] = {}

    def plan_direct(self, site: CallSite) -> PortPlan:
        if site not in self._direct_ports:
            self._direct_ports[site] = run_recipe(site, _port_directly, site)
        return self._direct_ports[site]

    def plan_compat(self, site: CallSite) -> PortPlan:
        if site not in self._compat_ports:
            self._compat_ports[site] = run_recipe(site, port_to_compat, site)
        return self._compat_ports[site]

    def select_port(self, site: CallSite) -> PortPlan:
        if site not in self._selected_ports:
            self._selected_ports[site] = self._compute_port(site)
        return self._selected_ports[site]

    def _compute_port(self, site: CallSite) -> PortPlan:
        if not needs_port(site):
            return PortPlan()
        if reason := _get_unsupported_reason(site):
            return PortPlan(reason)
        if not (self.plan_direct(site).unsupported_reason or self._should_prefer_compat(site)):
            return self.plan_direct(site)
        compat_port = self.plan_compat(site)
        if not compat_port.unsupported_reason:
            if not site.name.startswith("plot_") and is_contradicted_by_text(site):
                compat_port.notes.append((CONTRADICTED_LEVEL_NOTE, site.use.span))
            return compat_port
        return (
            compat_port
            if select_compat_function(site) and self.plan_direct(site).unsupported_reason
            else self.plan_direct(site)
        )

    def _should_prefer_compat(self, site: CallSite) -> bool:
        """Return whether another call of this plot needs the compat function, so that figures match."""
        if "plot_" not in site.name or not select_compat_function(site):
            return False
        if site.name not in self._uses_compat_by_name:
            sibling_calls = (
                other for other in get_use_sites(self._context).find_calls(site.name) if needs_port(other)
            )
            self._uses_compat_by_name[site.name] = any(
                self.plan_direct(other).unsupported_reason and not self.plan_compat(other).unsupported_reason
                for other in sibling_calls
            )
        return self._uses_compat_by_name[site.name]

    def plan_lazily(self, site: CallSite) -> PortPlan:
        """Return the call's port, deferring the selection: `check` only needs to know one exists."""
        is_portable = (
            needs_port(site)
            and not _get_unsupported_reason(site)
            and not self.plan_compat(site).unsupported_reason
        )
        return (
            PortPlan(site=site).add_subplan(partial(self.select_port, site))
            if is_portable
            else self.select_port(site)
        )


get_planner = cache_per_context(PortPlanner)


def plan_port(site: CallSite) -> PortPlan:
    """Return the port for a call that is known to need a change."""
    if site.intervals and not is_broken_on_v1(site) and is_described_as_v1(site):
        return PortPlan("the text describes what ArviZ 1 gives")
    return get_planner(site.context).plan_lazily(site)


def is_ported_to_compat(site: CallSite) -> bool:
    """Return whether the call is ported to its compat function, and so keeps its 0.x interface."""
    planner = get_planner(site.context)
    return not planner.select_port(site).unsupported_reason and planner.select_port(
        site
    ) is planner.plan_compat(site)
