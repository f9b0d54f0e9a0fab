"""Choose a ported call's level: the explicit argument, 0.x's default, or a run-time lookup."""

import ast
from collections import defaultdict

from arviz_audit.analysis.dataflow.bindings import get_invariant_constant, get_parameter_annotation
from arviz_audit.analysis.dataflow.use_sites import CallSite
from arviz_audit.analysis.model.interval import Interval, matches_spec
from arviz_audit.core.model import DEFAULTS, Evidence, IntervalSpec, MajorVersion, Span
from arviz_audit.editing.operations import make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.fixes.preconditions import explain_uncertain_default
from arviz_audit.migration.call_rewriter import CallRewriter

V0_DEFAULT_LEVEL = DEFAULTS[MajorVersion.V0].level
CONTRADICTED_LEVEL_NOTE = (
    "The text names another interval than this call gave on 0.x, so no level was written into it."
)


@cache_per_context
def _index_claims_by_call(context: LintContext) -> dict[Span, list[tuple[IntervalSpec, Interval]]]:
    """Map the span of each call that relies on a default to its claimed and actual intervals."""
    index = defaultdict(list)
    for claim in context.claims if context.prefilter.has_claims else ():
        for interval in claim.intervals:
            if interval.default_parts:
                index[interval.span].append((claim.spec, interval))
    return index


def _has_conflicting_claim(site: CallSite, *, v1_only: bool) -> bool:
    """Return whether a claim about the call conflicts with 0.x; with `v1_only`, it must match 1.x."""
    return any(
        not matches_spec(claimed, interval.old, interval.inner_levels)
        and (
            matches_spec(claimed, interval.new)
            if v1_only
            else claimed.level not in (None, interval.old.level)
        )
        for span in {site_interval.span for site_interval in site.intervals}
        for claimed, interval in _index_claims_by_call(site.context).get(span, ())
    )


def is_contradicted_by_text(site: CallSite) -> bool:
    return _has_conflicting_claim(site, v1_only=False)


def is_described_as_v1(site: CallSite) -> bool:
    """Return whether a claim is true only on 1.x, in a file that is not known to be written for 0.x."""
    return site.context.versions.written_for is not MajorVersion.V0 and _has_conflicting_claim(
        site, v1_only=True
    )


def is_known_number(site: CallSite, node: ast.expr) -> bool:
    """Return whether `node` is known to be a number, and therefore not None."""
    is_computed = isinstance(node, ast.BinOp) or get_parameter_annotation(site, node) in ("float", "int")
    return is_computed or type(get_invariant_constant(site, node)) in (int, float)


def port_level_argument(call: CallRewriter, keyword: str, old_keyword: str = "hdi_prob") -> float | None:
    """Pass the call's level as `keyword`. Return the level if it is constant, and otherwise None."""
    site, writer = call.site, call.writer
    if node := call.get_argument(old_keyword):
        if is_known_number(site, node):
            call.rename_argument(old_keyword, keyword)
        else:
            call.rename_argument(old_keyword, keyword, "{1}({0})", writer.require_compat("legacy_level"))
        level = get_invariant_constant(site, node)
        return level if isinstance(level, float) else None
    call.pop_argument(old_keyword)
    level_sources = {
        (interval.level_evidence, interval.old.level, interval.new.level) for interval in site.intervals
    }
    if {evidence for evidence, _, _ in level_sources} == {Evidence.DEFAULT}:
        if is_contradicted_by_text(site):
            raise EditError("its text names another level")
        if not explain_uncertain_default(site.context, site.intervals[0]):
            call.set_argument(keyword, V0_DEFAULT_LEVEL)
            return V0_DEFAULT_LEVEL
    evidence, old_level, new_level = level_sources.pop() if len(level_sources) == 1 else (None, None, None)
    if evidence is Evidence.RCPARAMS and old_level and old_level == new_level and not site.function:
        return old_level
    call.set_argument(keyword, make_template("{0}()", writer.require_compat("legacy_level")))
    return None
