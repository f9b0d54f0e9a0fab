from collections.abc import Iterator

from msgspec.structs import replace

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

from ._rerun_locations import get_code_span, match_saved_rows

MAX_RELATIVE_DISTANCE = 0.5  # a fraction of the interval's width; sampler runs differ by about 0.1
RESCALING_PATTERN = compile_lazily(r"\*|/|exp|apply|\.mul|\.map|\.div|logit|log")


@define_rule("AZ307", "unreproduced-output", Family.NUMBER, needs=RuleInput.RUN)
def check_unreproduced_output(context: LintContext) -> Iterator[Diagnostic]:
    """The rerun gave bounds that are far from those in the saved output.

    It fires when a bound of a saved summary is more than half the interval's width from the same bound in the
    rerun, for the same kind and level. Sampling noise does not move a bound that far, so the data or the
    model have changed, or the chains do not converge. The rerun's numbers then say little about your text.
    """
    seen = set()
    for spec, saved, observed in match_saved_rows(context):
        rerun_bounds = observed.old if observed.old.spec == spec else observed.new
        saved_bounds = replace(rerun_bounds, lower=saved.lower, upper=saved.upper)
        width = max(rerun_bounds.width, saved_bounds.width)
        exceeds_tolerance = (
            rerun_bounds.measure_distance(saved_bounds) > MAX_RELATIVE_DISTANCE * width + saved.rounding
        )
        span = get_code_span(context.document, observed.cell, observed.line)
        if (
            exceeds_tolerance
            and span
            and span not in seen
            and not RESCALING_PATTERN.search(context.document.texts[span.cell], span.start)
        ):
            seen.add(span)
            yield Diagnostic(
                span,
                Severity.WARNING,
                f"The saved output gives `{saved.variable}` as {saved.lower:.4g} to {saved.upper:.4g}, "
                f"but the same {spec} in the rerun is {rerun_bounds.lower:.4g} to {rerun_bounds.upper:.4g}.",
                advice="Check that the data and the model are those that the saved output came from.",
                evidence="the rerun was compared with the saved output",
            )
