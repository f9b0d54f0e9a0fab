from collections.abc import Iterator

from arviz_audit.analysis.resolution.rerun_evidence import has_pin_mismatch
from arviz_audit.core.errors import ensure_full_stop
from arviz_audit.core.model import Family, Severity
from arviz_audit.core.verification_results import ComparisonRun
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

from ._rerun_locations import get_code_span

MAX_LISTED_PATHS = 5


@define_rule("AZ503", "failed-rerun", Family.INPUT, needs=RuleInput.RUN, reports_unchecked=True)
def check_failed_rerun(context: LintContext) -> Iterator[Diagnostic]:
    """A rerun did not reach the end.

    It fires when the code raised, asked for input, tried to change the project, ran past `--timeout` or
    killed its kernel, when the interpreter lacks a package, and when a saved posterior cannot be read or does
    not fit the model. What was observed before that point is still reported.
    """
    if context.run and (failure := context.run.failure) and not isinstance(context.run, ComparisonRun):
        span = get_code_span(context.document, failure.cell, failure.line)
        yield Diagnostic(
            span,
            Severity.ERROR,
            f"The rerun stopped: {ensure_full_stop(failure.cause)}",
            advice=failure.advice,
        )


@define_rule(
    "AZ505", "changed-project", Family.INPUT, needs=RuleInput.RUN, reports_unchecked=True, in_migrate=False
)
def check_changed_project(context: LintContext) -> Iterator[Diagnostic]:
    """Files of the project changed while `rerun` or `verify` ran a file.

    The code runs in a scratch copy, and writes to the real project are stopped wherever that is possible.
    Afterwards the project is compared with how it was. This fires if a file was added, changed or removed
    all the same, whether by the code or by something else, such as an editor that saved.
    """
    if context.run and (paths := context.run.project_changes):
        path_list = ", ".join(f"`{path}`" for path in paths[:MAX_LISTED_PATHS])
        suffix = f" and {len(paths) - MAX_LISTED_PATHS:,} more" if len(paths) > MAX_LISTED_PATHS else ""
        yield Diagnostic(
            None,
            Severity.ERROR,
            f"The project changed while this file ran: {path_list}{suffix}.",
            advice="If you did not change them yourself, restore them, and make the code use relative paths.",
        )


@define_rule("AZ506", "draws-of-other-data", Family.INPUT, needs=RuleInput.RUN)
def check_draws_of_other_data(context: LintContext) -> Iterator[Diagnostic]:
    """The posterior that stood in for a sampler was fitted to other data.

    It fires under `rerun --draws` when the file has the model's variables, but its `observed_data` is not
    what the model observes now. The intervals of that rerun then describe the earlier data.
    """
    for use in context.run.stood_in if context.run else ():
        if use.other_data:
            yield Diagnostic(
                get_code_span(context.document, use.cell, use.line),
                Severity.WARNING,
                f"The draws in {use.file} were fitted to other values of `{use.other_data}` than these.",
                advice="Save the fit again, or give the data's random generator a seed.",
            )


@define_rule(
    "AZ507", "unverified-port", Family.INPUT, needs=RuleInput.RUN, reports_unchecked=True, in_migrate=False
)
def check_unverified_port(context: LintContext) -> Iterator[Diagnostic]:
    """`verify` could not compare the two sides of a file to the end.

    It fires when either side raised, exited early, ran past `--timeout` or killed its kernel, when git has
    no earlier version of the file, and when the file draws from a sampler whose draws cannot be handed from
    one side to the other. The differences that were seen before that point are still reported.
    """
    if isinstance(context.run, ComparisonRun) and (failure := context.run.failure):
        span = get_code_span(context.document, failure.cell, failure.line)
        message = f"This port is not verified: {ensure_full_stop(failure.cause)}"
        yield Diagnostic(span, Severity.ERROR, message, advice=failure.advice)


@define_rule("AZ508", "interpreter-contradicts-pins", Family.INPUT, needs=RuleInput.RUN, in_migrate=False)
def check_interpreter_contradicts_pins(context: LintContext) -> Iterator[Diagnostic]:
    """`rerun` ran a file on a version of ArviZ that the project's pins exclude.

    It fires when the interpreter has ArviZ 0.x and the pins say 1.x, or the reverse, and when it has an older
    1.x release than they allow. The file's findings then describe the pinned version. A call that the two
    versions read differently, such as `az.hdi(draws, prob=0.95)`, is listed as not replayed.
    """
    run = context.run
    if run and not isinstance(run, ComparisonRun) and has_pin_mismatch(run, pins := context.versions.pins):
        yield Diagnostic(
            None,
            Severity.WARNING,
            f"The interpreter has ArviZ {run.arviz}, which contradicts the pins in {pins.source}.",
            advice="Pass the project's own environment with --python, or update the pins.",
            evidence="the other findings describe the pinned version",
        )
