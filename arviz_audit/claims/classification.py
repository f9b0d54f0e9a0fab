"""Select the claims to report: every wrong label, except those that their own paragraph explains."""

from collections import defaultdict

from msgspec import Struct

from arviz_audit.claims.claim import Claim, Link
from arviz_audit.claims.linking.variable_names import get_variable_keys
from arviz_audit.core.model import Span
from arviz_audit.documents.document import Document

MAX_COMPARED_CLAIMS = 20  # per paragraph, which keeps the time linear in the size of a Markdown table


class Classifications(Struct):
    wrong: list[list[Claim]]  # grouped by label; the column names on one line form one group
    at_risk: list[list[Claim]]  # grouped by line, since one change to the call fixes them all


def classify_claims(document: Document, claims: list[Claim]) -> Classifications:
    # Text that gives the correct level beside another level is a comparison. The same is assumed for a label
    # that is correct in one call of its function and wrong in another.
    correct_claims: dict[Span, list[Claim]] = defaultdict(list)  # by paragraph
    correct_spans = set()
    for claim in claims:
        if not claim.is_wrong and any(not item.is_opaque for item in claim.intervals):
            correct_spans.add(claim.span)
            if claim.spec.level and claim.spec.kind in (
                None,
                *(spec.kind for spec in claim.primary_interval.current_specs),
            ):
                correct_claims[claim.paragraph].append(claim)

    def is_exempt(claim: Claim) -> bool:
        is_comparison = claim.spec.level and any(
            other.spec.level != claim.spec.level and not _is_about_other_quantity(claim, other)
            for other in correct_claims[claim.paragraph][:MAX_COMPARED_CLAIMS]
        )
        return bool(claim.features.has_exclusion or claim.span in correct_spans or is_comparison)

    wrong: dict[tuple[tuple[int | None, int], Span | None], list[Claim]] = defaultdict(list)
    at_risk: dict[tuple[int | None, int], list[Claim]] = defaultdict(list)
    for claim in claims:
        line = claim.span.cell, document.get_line_number(claim.span.cell, claim.span.start)
        if claim.is_wrong and not is_exempt(claim):
            is_column = claim.is_column or (claim.segment.label and claim.segment.label.is_stored)
            wrong[line, None if is_column else claim.span].append(claim)
        elif claim.is_at_risk and not claim.callee_location:  # otherwise the finding on the call suffices
            at_risk[line].append(claim)
    wrong_lines = {line for line, _ in wrong}
    return Classifications(
        list(wrong.values()), [item for line, item in at_risk.items() if line not in wrong_lines]
    )


def _is_about_other_quantity(claim: Claim, correct_claim: Claim) -> bool:
    """Return whether the quoted bounds or variables of `claim` differ from those of `correct_claim`."""
    if claim.link is Link.NUMBERS and correct_claim.quoted_bounds:
        candidates = {candidate for bounds in correct_claim.quoted_bounds for candidate in bounds.candidates}
        return all(candidates.isdisjoint(bounds.candidates) for bounds in claim.quoted_bounds)
    variables, other_variables = _get_named_variables(claim), _get_named_variables(correct_claim)
    return bool(variables and other_variables) and variables.isdisjoint(other_variables)


def _get_named_variables(claim: Claim) -> frozenset[str]:
    return claim.variable_keys & {
        name for interval in claim.intervals for name in get_variable_keys(interval)
    }


def select_representative_claim(claims: list[Claim]) -> Claim:
    return max(
        claims, key=lambda claim: (bool(claim.spec.kind) + bool(claim.spec.level), not claim.is_column)
    )
