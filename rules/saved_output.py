from collections.abc import Iterator

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.core.model import Family, IntervalSpec, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule
from arviz_audit.libraries.releases import RECOMMENDED_RELEASE


@define_rule("AZ302", "stale-output", Family.NUMBER, needs=RuleInput.OUTPUTS)
def check_stale_output(context: LintContext) -> Iterator[Diagnostic]:
    """A saved output is older than its code.

    The cell asks for one interval and shows another, so it was edited and not run again. Readers of the
    rendered notebook see the old numbers.

    ```python
    az.summary(idata, ci_prob=0.9, ci_kind="eti")  # reported if the saved table has hdi_3% and hdi_97%
    ```
    """
    for stale in context.resolution.stale_outputs:
        yield Diagnostic(
            stale.interval.span,
            Severity.ERROR,
            f"This call gives {stale.code_spec.with_article}, "
            f"but its saved output shows {stale.saved_spec.with_article}.",
            advice="Run the cell again, and check the text that describes it.",
            evidence="read from the saved output",
            claimed=stale.code_spec,
            actual=stale.saved_spec,
        )


@define_rule("AZ303", "mislabelled-hdi", Family.NUMBER, needs=RuleInput.OUTPUTS)
def check_mislabelled_hdi(context: LintContext) -> Iterator[Diagnostic]:
    """A summary's `hdi` columns hold equal-tailed numbers.

    Before arviz-stats 1.3.2, `summary(ci_kind="hdi")` names its columns `hdi94_lb` and `hdi94_ub` but fills
    them with quantiles, with no warning. It is reported when the pins or a lock hold such a release, when the
    saved output shows one, or when a rerun finds the numbers to be equal-tailed. A summary whose bounds
    are never shown or read, as in `az.summary(idata)["r_hat"]`, is not reported.

    Upgrade to `arviz>=1.4`, which has
    [the fix](https://github.com/arviz-devs/arviz-stats/pull/416), and run the cell again.
    """
    for interval in {
        interval.span: interval for interval in context.resolution.intervals if interval.mislabel_evidence
    }.values():
        if not get_bound_consumers(context).are_bounds_used(interval):
            continue
        level = interval.current_specs[0].level
        yield Diagnostic(
            interval.span,
            Severity.ERROR,
            "The `hdi` columns of this summary hold equal-tailed numbers: "
            "arviz-stats before 1.3.2 ignores the kind.",
            advice=f"Require arviz>={RECOMMENDED_RELEASE}, then run this again.",
            evidence=interval.mislabel_evidence,
            claimed=IntervalSpec("hdi", level),
            actual=IntervalSpec("eti", level),
        )
