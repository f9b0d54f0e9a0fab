"""Port a call that still runs on 1.x, but with different defaults."""

from arviz_audit.analysis.dataflow.use_sites import CallSite
from arviz_audit.migration.incompatibilities import is_broken_on_v1, may_be_v0_call
from arviz_audit.migration.plan import PortPlan
from arviz_audit.migration.planner import plan_port


def plan_default_port(site: CallSite) -> PortPlan | None:
    """Return the call's port, or None if another rule reports the call or it was written for 1.x."""
    return plan_port(site) if may_be_v0_call(site) and not is_broken_on_v1(site) else None
