from collections.abc import Iterator
from functools import partial

from arviz_audit.claims.claim import Claim
from arviz_audit.claims.classification import select_representative_claim
from arviz_audit.core.model import Family, MajorVersion, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.fixes.call_arguments import needs_newer_stats
from arviz_audit.fixes.fix_selection import get_fix_selector
from arviz_audit.libraries.releases import RECOMMENDED_RELEASE

from ._interval_messages import format_call, format_evidence, format_interval, format_interval_change

STALE_OUTPUT_ADVICE = (
    "The call has changed since its output was saved. Run it again, and then check this text."
)


def _format_claim_evidence(context: LintContext, claim: Claim) -> str:
    return f"{format_evidence(context, claim.primary_interval)}; {claim.link.value if claim.link else ''}"


def _describe_claim(claim: Claim) -> str:
    if claim.callee_location:
        return f"This call labels its bounds as {claim.spec.with_article} ({claim.callee_location})"
    return f"The text says {claim.spec}"


def _format_advice(context: LintContext, claim: Claim) -> str:
    interval, stated = claim.primary_interval, claim.spec
    needs_upgrade = interval.mislabel_evidence or needs_newer_stats(interval, stated, context.versions)
    hint = f" (first upgrade to arviz>={RECOMMENDED_RELEASE})" if needs_upgrade else ""
    if len(interval.current_specs) > 1:  # no wording is true in both major versions
        return f"Make the call state {stated.with_article}{hint}, or state another there and in the text."
    return (
        f"Reword it to say {interval.current_specs[0]}, or make the code compute {stated.with_article}{hint}."
    )


@define_rule("AZ201", "wrong-interval-claim", Family.PROSE, checks_documentation=True)
def check_wrong_interval_claim(context: LintContext) -> Iterator[Diagnostic]:
    """Text misstates the kind or level of an interval.

    Markdown, a comment, a docstring, a caption, a label or a column name says one thing, and the code or
    its saved output gives another. Percentiles and quantiles give an equal-tailed interval, never an HDI.

    ```python
    low, high = np.percentile(draws, [3, 97])
    print(f"94% HDI: {low} to {high}")  # reported: these are percentiles
    print(f"94% equal-tailed interval: {low} to {high}")  # true
    ```

    ArviZ 1 made many such texts wrong, when it
    [changed its default interval](https://github.com/arviz-devs/arviz-stats/pull/200).

    Only you know which side is right. `check --fix --keep numbers` rewords the text, and
    `check --fix --keep prose` changes the call.
    """
    stale_spans = {output.interval.span for output in context.resolution.stale_outputs}
    for claims in context.classifications.wrong:
        claim = select_representative_claim(claims)
        interval = claim.primary_interval
        call_path, call_span = interval.call_site or (None, interval.span)
        outcome = f"{'last gave' if interval.span in stale_spans else 'gives'} {format_interval(interval)}"
        yield Diagnostic(
            claim.span,
            Severity.ERROR,
            f"{_describe_claim(claim)}, but {format_call(context, interval, claim.span)} {outcome}.",
            advice=_format_advice(context, claim)
            if interval.span not in stale_spans
            else STALE_OUTPUT_ADVICE,
            evidence=_format_claim_evidence(context, claim),
            related=((call_span, f"this {outcome}"),),
            related_path=call_path,
            claimed=claim.spec,
            confidence=claim.confidence,
            actual=interval.current_specs[-1],
            conflict=partial(get_fix_selector(context).build_dispute, claim),
            **get_fix_selector(context).select_claim_fixes(claim),
        )


@define_rule("AZ202", "claim-at-risk", Family.PROSE)
def check_claim_at_risk(context: LintContext) -> Iterator[Diagnostic]:
    """Text describes an interval that ArviZ 1 will change.

    It is true of ArviZ 0.x, where the call's defaults give a 94% HDI. After an upgrade the call gives another
    kind or level, with no error, and the text stays.

    ```python
    print("Mean and 94% HDI:", az.summary(idata))  # reported
    print("94% HDI:", az.hdi(draws, 0.94))  # true on 0.x and 1.x
    ```

    [The default level moved](https://github.com/arviz-devs/arviz-stats/pull/200) during the rewrite of ArviZ.
    State the kind and level in the call. `migrate` does so as it ports the code.
    """
    for claims in context.classifications.at_risk:
        claim = select_representative_claim(claims)
        interval = claim.primary_interval
        call_path, call_span = interval.call_site or (None, interval.span)
        new_interval = interval.new.with_article
        release = interval.describe_releases(MajorVersion.V1).removesuffix(".x").removesuffix(" and later")
        yield Diagnostic(
            claim.span,
            Severity.WARNING,
            f"{_describe_claim(claim)}, "
            f"but on {release} {format_call(context, interval, claim.span)} "
            f"{'gives' if interval.call is None or len(interval.major_versions) > 1 else 'becomes'} "
            f"{new_interval}.",
            advice="State the kind and level in the call, so that the text stays true.",
            evidence=_format_claim_evidence(context, claim),
            related=((call_span, format_interval_change(interval)),),
            related_path=call_path,
            claimed=claim.spec,
            confidence=claim.confidence,
            actual=interval.current_specs[0],
            **get_fix_selector(context).select_default_fixes(interval),
        )
