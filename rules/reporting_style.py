from collections.abc import Iterator

from arviz_audit.analysis.model.interval import LinkScope, matches_spec
from arviz_audit.core.model import Family, IntervalSpec, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

from ._interval_messages import format_function, format_interval


@define_rule("AZ203", "incomplete-report", Family.PROSE, on_by_default=False, needs=RuleInput.DOCUMENT)
def check_incomplete_report(context: LintContext) -> Iterator[Diagnostic]:
    """Bounds are quoted without both their kind and their level.

    A reader cannot compare or reproduce "a credible interval of 0.02 to 0.22". Write "an 89% equal-tailed
    interval of 0.02 to 0.22". A kind or level given elsewhere in the same paragraph counts.
    """
    kinds = {claim.paragraph for claim in context.claims if claim.spec.kind}
    levels = {claim.paragraph for claim in context.claims if claim.spec.level}
    for claim in {claim.span: claim for claim in context.claims if claim.quoted_bounds}.values():
        missing = [
            part
            for part, paragraphs in (("kind", kinds), ("level", levels))
            if claim.paragraph not in paragraphs
        ]
        if missing and claim.intervals and not claim.features.is_frequentist:
            actual = claim.primary_interval.current_specs[-1]
            is_known = (
                len({interval.current_specs for interval in claim.intervals}) == 1
                and actual.kind
                and actual.level
            )
            yield Diagnostic(
                claim.span,
                Severity.WARNING,
                f"These bounds are quoted without their {' or '.join(missing)}.",
                advice=f"Say that they are {actual.with_article}." if is_known else "State both.",
                claimed=claim.spec,
                actual=actual if is_known else None,
            )


@define_rule("AZ204", "house-style", Family.PROSE, on_by_default=False, enabling_key="house-style")
def check_house_style(context: LintContext) -> Iterator[Diagnostic]:
    """An interval departs from the house style.

    Setting `house-style` in the config turns this rule on. A call that draws several bands is judged by
    its widest.
    """
    style = context.settings.house_style or IntervalSpec()
    violations = {
        interval.span: interval
        for interval in context.resolution.intervals
        if interval.link_scope is LinkScope.FULL
        and not (interval.origin_label or any(matches_spec(style, spec) for spec in interval.current_specs))
    }
    for span, interval in violations.items():
        yield Diagnostic(
            span,
            Severity.WARNING,
            f"{format_function(interval)} gives {format_interval(interval)}, "
            f"but the house style is {style.with_article}.",
            advice=f"Compute {style.with_article}, or suppress this if the departure is meant.",
            claimed=style,
            actual=interval.current_specs[-1],
        )
