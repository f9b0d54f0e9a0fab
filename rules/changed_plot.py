import re
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, get_use_sites
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, DEFAULTS, Family, MajorVersion
from arviz_audit.documents.document import BlockRole
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.incompatibilities import is_broken_on_v1, iter_axes_uses, may_be_v0_call
from arviz_audit.migration.planner import plan_port

PLOT_CHANGES = {
    "plot_trace": ("draws only the traces, without the densities", "Use `plot_trace_dist`."),
    "plot_rank": ("draws curves of fractional ranks, not histograms", "Reword any text about the bars."),
    "plot_pair": ("adds the marginals", "Pass `marginal=False`."),
    "plot_compare": ("draws differences from the best model", "Pass `relative_scale=False`."),
}
# Patterns for text next to a plot that describes elements which only 0.x drew.
V0_DESCRIPTION_PATTERNS = {
    "plot_trace": re.compile(
        r"(?i)\bleft\b[^.\n]{0,80}\b(?:densit|kde|histogram|distribution)|\b(?:densit|kde)[^.\n]{0,60}\bleft\b"
    ),
    "plot_rank": re.compile(r"(?i)\b(?:histograms?|bars)\b"),
}


@define_rule("AZ423", "changed-plot", Family.API)
def check_changed_plot(context: LintContext) -> Iterator[Diagnostic]:
    """A plot keeps its name in ArviZ 1, but draws or returns something else.

    ```python
    az.plot_trace(idata)  # reported: 1.x drops the densities
    az.plot_energy(idata)  # fine
    ```

    `plot_rank`, `plot_pair` and `plot_compare` changed too. In code that was written for 1.x they are left
    alone. Where the pins say 1.x, they are reported only if the file, its saved output or its text shows that
    it was written for 0.x. Using a plot's result as matplotlib axes is always reported, since the
    result is now a `PlotCollection`.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).calls.values():
        is_plot = (
            site.name.startswith("plot_")
            and api_snapshots.get_major_versions(site.name) == BOTH_MAJOR_VERSIONS
        )
        if not (is_plot and site.runs_on_v1) or site.is_preview or is_broken_on_v1(site):
            continue
        if any(iter_axes_uses(site)):
            message = f"ArviZ 1's `{site.name}` returns a PlotCollection, but the code uses it as axes."
            yield report_failure(
                site, message, "Get the axes with `.get_target(...)` or `plt.gcf().axes`.", plan_port(site)
            )
        elif (
            site.name in PLOT_CHANGES
            and may_be_v0_call(site)
            and (site.is_likely_v0 or _is_described_as_v0(site))
        ):
            change, advice = PLOT_CHANGES[site.name]
            yield report_change(site, f"In ArviZ 1, `{site.name}` {change}.", advice, plan_port(site))


def _is_described_as_v0(site: CallSite) -> bool:
    context, document = site.context, site.context.document
    index = document.find_block_index(site.use.span)
    adjacent_texts = (
        block.text
        for block in document.blocks[max(index - 1, 0) : index + 2]
        if block.role is not BlockRole.CODE
    )
    pattern = V0_DESCRIPTION_PATTERNS.get(site.name)
    if pattern and any(map(pattern.search, adjacent_texts)):
        return True
    return context.prefilter.has_claims and any(
        claim.spec == DEFAULTS[MajorVersion.V0]
        and any(interval.call and interval.default_parts for interval in claim.intervals)
        for claim in context.claims
    )
