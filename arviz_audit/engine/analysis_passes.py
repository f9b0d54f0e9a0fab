"""Analyse a document, interpreting imported code only as far as its claims require.

The first pass defers the imported definitions that may compute an interval. The document is interpreted again
with those that an otherwise unsupported claim may refer to. Another pass also runs if an interval depends on
rcParams and imported code may write them.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from arviz_audit.analysis.interpreter.driver import interpret_document
from arviz_audit.analysis.interpreter.state import RequestedMembers
from arviz_audit.analysis.model.interval import matches_spec
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.prefilter.api_usage import BOUND_LOOKUP
from arviz_audit.analysis.reachability.labels import has_reachable_labels
from arviz_audit.analysis.reachability.search import ModuleMember
from arviz_audit.analysis.resolution.default_invalidation import (
    invalidate_overridden_defaults,
    may_depend_on_imported_writes,
)
from arviz_audit.analysis.resolution.resolver import Resolution, resolve_intervals
from arviz_audit.analysis.versions.cell_outputs import BOUND_HEADER
from arviz_audit.analysis.versions.detection import VersionInfo

if TYPE_CHECKING:
    from arviz_audit.claims.claim import Claim
    from arviz_audit.engine.context import LintContext

MAX_PASSES = 3  # then a final pass interprets all imported definitions


class AnalysisPass:
    """One interpretation of a document, and the results derived from its semantic model."""

    def __init__(
        self,
        context: LintContext,
        requested: RequestedMembers,
        previous_model: SemanticModel | None,
        follows_writes: bool,
    ) -> None:
        self._context = context
        self.model = interpret_document(
            context.document, context.prefilter, requested, previous_model, follows_rc_writes=follows_writes
        )
        path = context.document.path.absolute()
        invalidate_overridden_defaults(
            path, context.prefilter.source, self.model, scan_notebooks=context.settings.is_editing
        )
        self.versions = VersionInfo(context.document, self.model, context.settings)

    @cached_property
    def resolution(self) -> Resolution:
        resolution = resolve_intervals(
            self._context.document, self.model, self.versions, self._context.settings
        )
        if self._context.run:
            from arviz_audit.analysis.resolution.rerun_evidence import apply_rerun

            apply_rerun(self._context.document, self.model, resolution, self._context.run)
        return resolution

    @cached_property
    def claims(self) -> list[Claim]:
        if not (self._context.prefilter.claim_keywords or self.model.imported_labels):
            return []
        from arviz_audit.claims.linking.linker import find_linked_claims

        context = self._context
        return find_linked_claims(
            context.document, self.model, self.resolution, context.prefilter.claim_keywords, context.settings
        )

    def _has_bound_lookup(self) -> bool:
        """Return whether the code selects a bound by a summary column or by the `hdi` coordinate."""
        keys = (str(getattr(label.node, "value", "")) for label in self.model.labels if label.is_tested)
        return (
            any(map(BOUND_HEADER.search, keys))
            or BOUND_LOOKUP.search(self._context.prefilter.code) is not None
        )

    def needs_imported_writes(self) -> bool:
        context = self._context
        return may_depend_on_imported_writes(context.document.path.absolute(), context.prefilter, self.model)

    def find_required_members(self) -> set[ModuleMember]:
        """Return the deferred definitions that may affect a finding."""
        deferred = self.model.deferred
        if not deferred or self._has_bound_lookup():  # the lookup may be on the result of any deferred call
            return set(deferred.values())
        unsupported_claims = (claim for claim in self.claims if not _has_matching_interval(claim))
        bound_receivers = self.model.deferred_with_bounds
        labelling_members = {
            member
            for member in bound_receivers
            if has_reachable_labels([member], self._context.prefilter.words)
        }
        return labelling_members | {
            deferred[interval]
            for claim in unsupported_claims
            for interval in claim.intervals
            if interval in deferred
        }


def _has_matching_interval(claim: Claim) -> bool:
    return not claim.quoted_bounds and any(
        all(
            matches_spec(claim.spec, spec, interval.inner_levels)
            for spec in (*interval.current_specs, *interval.upgraded_specs)
        )
        for interval in claim.intervals
        if not (interval.is_deferred or interval.is_opaque)
    )


def run_analysis_passes(context: LintContext) -> AnalysisPass:
    settings = context.settings
    if context.run or settings.needs_all_intervals or not settings.uses_prefilters:
        return AnalysisPass(context, None, None, follows_writes=True)
    requested, follows_writes, model = frozenset[ModuleMember](), False, None
    for _ in range(MAX_PASSES):
        analysis = AnalysisPass(context, requested, model, follows_writes)
        required, needs_writes = (
            analysis.find_required_members(),
            not follows_writes and analysis.needs_imported_writes(),
        )
        if not (required or needs_writes):
            return analysis
        requested, follows_writes, model = (
            requested | required,
            follows_writes or needs_writes,
            analysis.model,
        )
    return AnalysisPass(context, None, model, follows_writes=True)
