"""Select the fixes of `check` that apply to a call or a claim, and give a reason for each that does not."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import TypedDict

from arviz_audit.analysis.model.interval import Interval, matches_spec
from arviz_audit.claims.claim import Claim
from arviz_audit.claims.quoted_bounds import to_variable_key
from arviz_audit.core.model import FixMode, IntervalSpec, Span
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import ClaimConflict, Fix
from arviz_audit.fixes.explicit_defaults import make_defaults_explicit, require_single_interval
from arviz_audit.fixes.preconditions import require_known_default
from arviz_audit.fixes.restore_hdi import (
    find_calls_that_lost_hdi,
    find_renamable_lookups,
    is_hdi_expected,
    rename_columns,
)

CHECK_MODES = (FixMode.PIN, FixMode.KEEP_PROSE, FixMode.KEEP_NUMBERS)
NEEDS_USER_CHOICE = "only you know whether the text or the code is right: add `--interactive`, or `--keep`"
MAY_HAVE_LOST_HDI = 'the file\'s text reports HDIs, so this call may need `ci_kind="hdi"` instead'
OTHER_LABEL_UNFIXABLE = "another label of the same bounds needs a person, and the two must agree"
FixPlan = Fix | str  # the fix, or the reason why there is none


class FixOptions(TypedDict):
    """The keyword arguments of `Diagnostic` that describe its fixes."""

    fixes: dict[FixMode, Fix]
    no_fix_reasons: dict[FixMode, str]


def _build_fix_options(plans: dict[FixMode, FixPlan]) -> FixOptions:
    return {
        "fixes": {mode: plan for mode, plan in plans.items() if not isinstance(plan, str)},
        "no_fix_reasons": {mode: plan for mode, plan in plans.items() if isinstance(plan, str)},
    }


def _combine_fixes(fixes: Sequence[Fix]) -> Fix:
    return lambda: [edit for fix in fixes for edit in fix()]


class FixSelector:
    def __init__(self, context: LintContext) -> None:
        self._context = context
        self._call_intervals: dict[Span, list[Interval]] = defaultdict(list)  # by call span
        self._call_claims: dict[Span, list[Claim]] = defaultdict(list)  # by call span
        self._paragraph_claims: dict[Span, list[Claim]] = defaultdict(list)
        self._plans: dict[Hashable, FixPlan] = {}
        for interval in context.resolution.intervals:
            self._call_intervals[interval.span].append(interval)
        for claim in context.claims:
            self._paragraph_claims[claim.paragraph].append(claim)
            for interval in claim.intervals:
                self._call_claims[interval.span].append(claim)
        self._reported = {claim for line in context.classifications.wrong for claim in line}

    def select_default_fixes(self, interval: Interval) -> FixOptions:
        is_contradicted = any(claim.is_wrong for claim in self._call_claims[interval.span])
        plan = (
            "text contradicts it, and that must be settled first"
            if is_contradicted
            else self._plan_explicit_defaults(interval)
        )
        plans = dict.fromkeys(CHECK_MODES, plan)
        if "kind" in interval.default_parts and not isinstance(plan, str) and self._text_expects_hdi:
            plans[FixMode.KEEP_PROSE] = MAY_HAVE_LOST_HDI
            if "level" not in interval.default_parts:  # as after `hdi_prob=` was renamed
                plans[FixMode.PIN] = MAY_HAVE_LOST_HDI
        return _build_fix_options(plans)

    @cached_property
    def _text_expects_hdi(self) -> bool:
        return any(map(is_hdi_expected, self._context.claims))

    def select_claim_fixes(self, claim: Claim) -> FixOptions:
        intervals = find_calls_that_lost_hdi(claim) or [claim.primary_interval]
        key = ("code", *(interval.span for interval in intervals))
        return _build_fix_options(
            {
                FixMode.PIN: NEEDS_USER_CHOICE,
                FixMode.KEEP_PROSE: self._get_plan(key, partial(self._plan_recomputations, intervals)),
                FixMode.KEEP_NUMBERS: self._plan_relabelling(claim),
            }
        )

    def build_dispute(self, claim: Claim) -> ClaimConflict:
        """Return the choices for `claim` in interactive mode, including edits unsafe to automate."""
        from arviz_audit.fixes.keep_prose import compute_target_spec, plan_spec_change

        context, interval = self._context, claim.primary_interval
        plans = {
            FixMode.KEEP_PROSE: self._get_plan(
                ("any code", claim),
                lambda: plan_spec_change(context, interval, compute_target_spec(context, interval, [claim])),
            ),
            FixMode.KEEP_NUMBERS: self._get_plan(("any text", claim), partial(self._plan_rewording, claim)),
        }
        rows = [
            row for row in interval.rows if to_variable_key(row.variable) in claim.variable_keys
        ] or interval.rows
        bounds = tuple((row.variable, row.lower, row.upper) for row in rows)
        return ClaimConflict(claim.paragraph, interval.span, bounds, _build_fix_options(plans)["fixes"])

    def _get_plan(self, key: Hashable, planner: Callable[[], Fix]) -> FixPlan:
        if key not in self._plans:
            try:
                if not self._context.document.is_editable:
                    raise EditError("a file in a submodule, or in nbformat 3, is never edited")
                self._plans[key] = planner()
            except EditError as error:
                self._plans[key] = str(error)
        return self._plans[key]

    def _plan_explicit_defaults(self, interval: Interval) -> FixPlan:
        evaluations = self._call_intervals[interval.span] or [
            interval
        ]  # a README's interval is in another file
        return self._get_plan(
            ("pin", interval.span), lambda: make_defaults_explicit(self._context, evaluations)
        )

    def _plan_recomputations(self, intervals: Sequence[Interval]) -> Fix:
        return _combine_fixes([self._plan_recomputation(interval) for interval in intervals])

    def _plan_recomputation(self, interval: Interval) -> Fix:
        from arviz_audit.fixes.keep_prose import compute_target_spec, plan_spec_change, require_safe_change

        evaluations = self._call_intervals[interval.span] or [interval]
        claims = [
            claim
            for claim in self._call_claims[interval.span]
            if claim in self._reported or not claim.is_wrong
        ]
        require_single_interval(evaluations)
        target = compute_target_spec(self._context, interval, claims)
        is_kind_stated = "kind" not in interval.default_parts or any(claim.spec.kind for claim in claims)
        if not is_kind_stated and self._text_expects_hdi:
            raise EditError(MAY_HAVE_LOST_HDI)
        fix = plan_spec_change(self._context, interval, target)
        require_safe_change(self._context, evaluations, claims, target)
        lookups = find_renamable_lookups(self._context, interval, target) or {}
        return _combine_fixes([fix, partial(rename_columns, self._context, lookups)])

    def _get_group_key(self, claim: Claim) -> Hashable:
        """Return the key of the figure or paragraph of `claim`, which is reworded atomically.

        A partly reworded group would read as a contrast, which would suppress its remaining findings.
        """
        from arviz_audit.fixes.keep_numbers import get_figure_key, is_in_figure

        return get_figure_key(self._context.document, claim) if is_in_figure(claim) else claim.paragraph

    @cached_property
    def _groups(self) -> dict[Hashable, list[Claim]]:
        groups = defaultdict(list)
        for claim in self._context.claims:
            groups[self._get_group_key(claim)].append(claim)
        return groups

    def _plan_relabelling(self, claim: Claim) -> FixPlan:
        """Reword every wrong label of the same bounds or none, so that the bounds never have two names."""
        own_plan = self._plan_group(claim)
        if isinstance(own_plan, str):
            return own_plan
        if ("labels", claim) not in self._plans:
            connected = self._find_connected_claims(claim)
            plans = dict.fromkeys(map(self._plan_group, connected))
            fixes = [plan for plan in plans if not isinstance(plan, str)]
            plan = _combine_fixes(fixes) if len(fixes) == len(plans) else OTHER_LABEL_UNFIXABLE
            self._plans.update({("labels", other): plan for other in connected})
        return self._plans["labels", claim]

    def _plan_group(self, claim: Claim) -> FixPlan:
        return self._get_plan(("text", self._get_group_key(claim)), partial(self._plan_safe_rewording, claim))

    def _find_connected_claims(self, first: Claim) -> list[Claim]:
        """Return the reported claims that share a call or a group with `first`, directly or indirectly."""
        connected, visited = [first], set[Hashable]()
        for claim in connected:  # the list grows during iteration
            adjacent = {
                ("call", interval.span): self._call_claims[interval.span] for interval in claim.intervals
            }
            for key, others in [
                *adjacent.items(),
                (self._get_group_key(claim), self._groups[self._get_group_key(claim)]),
            ]:
                if key not in visited:
                    visited.add(key)
                    connected += filter(self._reported.__contains__, others)
        return connected

    def _plan_safe_rewording(self, claim: Claim) -> Fix:
        from arviz_audit.fixes.keep_numbers import require_safe_rewording

        group = self._groups[self._get_group_key(claim)]
        wrong = [other for other in group if other in self._reported]
        for other in group:
            is_correct = other.intervals and not other.is_wrong
            if other not in self._reported and not is_correct and other.spec != IntervalSpec():
                raise EditError("other text beside it names an interval too, and we cannot tell which")
        for paragraph in {other.paragraph for other in wrong}:
            require_safe_rewording(self._context, self._paragraph_claims[paragraph])
        self._require_stable_specs(wrong)
        return self._plan_rewording(claim)

    def _require_stable_specs(self, claims: Sequence[Claim]) -> None:
        stale_spans = {stale.interval.span for stale in self._context.resolution.stale_outputs}
        for claim in claims:
            if any(
                interval.mislabel_evidence or interval.span in stale_spans for interval in claim.intervals
            ):
                raise EditError("the saved output is not what the call asks for, so run it again first")
            interval, old_spec = claim.primary_interval, claim.spec
            require_known_default(self._context, interval)
            new_spec = IntervalSpec(
                old_spec.kind and interval.current_specs[0].kind,
                old_spec.level and interval.current_specs[0].level,
            )
            survives_upgrade = any(matches_spec(new_spec, spec) for spec in interval.upgraded_specs)
            if not survives_upgrade and isinstance(self._plan_explicit_defaults(interval), str):
                raise EditError("the new words would be wrong after the upgrade, so migrate first")

    def _plan_rewording(self, claim: Claim) -> Fix:
        from arviz_audit.fixes.text_rewriting import reword_claim

        if claim.segment.block.is_display_only:
            raise EditError("the code is only displayed")
        wrong = [other for other in self._groups[self._get_group_key(claim)] if other in self._reported]
        edits = [edit for other in wrong for edit in reword_claim(self._context.document, other)]
        return lambda: edits


get_fix_selector = cache_per_context(FixSelector)
