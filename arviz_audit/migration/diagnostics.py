"""Create diagnostics for the uses that the upgrade to ArviZ 1 breaks or changes."""

import ast

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.core.model import FixMode, MajorVersion, Severity
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import Diagnostic
from arviz_audit.libraries.release_history import are_all_unrecorded
from arviz_audit.libraries.releases import FIRST_TRUE_HDI, FIRST_V1_RELEASE, RECOMMENDED_RELEASE
from arviz_audit.migration.plan import PortPlan
from arviz_audit.migration.suggestions import suggest_replacement


def report_failure(
    site: UseSite, message: str, advice: str, port: PortPlan | None = None, node: ast.expr | None = None
) -> Diagnostic:
    """Return a diagnostic for a use that fails on 1.x; it is an error if the code runs on 1.x."""
    runs_on = site.context.versions.runs_on
    fails_currently = runs_on is MajorVersion.V1 or (
        runs_on is None and MajorVersion.V0 not in site.use.major_versions
    )
    return create_diagnostic(site, fails_currently, message, advice, port, node)


def report_change(
    site: UseSite, message: str, advice: str, port: PortPlan | None = None, node: ast.expr | None = None
) -> Diagnostic:
    """Return a diagnostic for a use that runs on both major versions, but behaves differently on 1.x."""
    versions = site.context.versions
    return create_diagnostic(
        site,
        versions.runs_on is MajorVersion.V1 and versions.written_for is MajorVersion.V0,
        message,
        advice,
        port,
        node,
    )


def create_diagnostic(
    site: UseSite,
    is_error: bool,
    message: str,
    advice: str,
    port: PortPlan | None = None,
    node: ast.expr | None = None,
) -> Diagnostic:
    context = site.context
    # A release newer than the API snapshot may have a feature that the snapshot lacks.
    is_error = is_error and not are_all_unrecorded(site.target_releases)
    is_editable = context.document.is_editable and not (
        site.code.block.is_display_only or context.settings.is_pinned_to_v0
    )
    may_be_ported = context.versions.written_for is MajorVersion.V1 or context.versions.may_be_ported_already
    should_migrate = (
        bool(port and (port.unsupported_reason or port.has_actions)) and is_editable and not may_be_ported
    )
    unsupported_reason = (
        (get_migration_blocker(context) or port.unsupported_reason) if port and should_migrate else ""
    )
    return Diagnostic(
        site.code.get_span(node or site.node),
        Severity.ERROR if is_error else Severity.WARNING,
        message,
        advice=f"{advice} `migrate` leaves it, since {unsupported_reason}.".lstrip()
        if unsupported_reason
        else advice,
        evidence=f"assuming {context.versions.assumed_version}" if is_error else "",
        fixes={FixMode.MIGRATE: port} if port and should_migrate and not unsupported_reason else {},
        suggestion=""
        if should_migrate and not unsupported_reason
        else suggest_replacement(site, node or site.node),
    )


def join_words(words: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def has_defective_stats_pin(context: LintContext) -> bool:
    """Return whether the pins keep arviz-stats below `FIRST_TRUE_HDI`.

    A preview of arviz-stats next to ArviZ 0.x does not count, because the upgrade replaces it.
    """
    pins = context.versions.pins
    is_released = pins.major_version is MajorVersion.V1 or pins.is_within("arviz-stats", FIRST_V1_RELEASE)
    return is_released and pins.requires_stats_below(FIRST_TRUE_HDI)


@cache_per_context
def get_migration_blocker(context: LintContext) -> str:
    """Return why the whole document cannot be ported yet, or "". A partial port would pass for 1.x."""
    summaries = (
        call for call in get_use_sites(context).find_calls("summary") if "ci_kind" not in call.keywords
    )
    needs_hdi = any(interval.old.kind == "hdi" for call in summaries for interval in call.intervals)
    if needs_hdi and has_defective_stats_pin(context):
        return (
            f"{context.versions.pins.source} holds arviz-stats below {FIRST_TRUE_HDI}, whose `summary` gives "
            f"equal-tailed numbers for an HDI: first upgrade to `arviz>={RECOMMENDED_RELEASE}`"
        )
    return ""
