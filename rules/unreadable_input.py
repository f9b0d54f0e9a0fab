import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.rcparams.monkeypatches import find_unresolved_run_magics
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family, Severity
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

RELEVANT_CODE_PATTERN = compile_lazily(
    r"(?i)arviz|azstats|rcParams\[.stats|hdi|quantile|percentile|summary|\bplot_\w|\bidata\b|^<{7} ", re.M
)
ARVIZ_USE_PATTERN = compile_lazily(r"arviz|azstats|\baz\.")


@define_rule("AZ501", "unreadable-file", Family.INPUT, needs=RuleInput.READ_FAILURE, reports_unchecked=True)
def check_unreadable_file(cause: str) -> Iterator[Diagnostic]:
    """A file could not be read, so it is not known to be clean.

    The message names the cause: empty or cut-off JSON, merge conflict markers, a Git LFS pointer, a wrong
    encoding, a file that cannot be opened, or one past the size limits (512 MB, and 16 MB of code and text).
    """
    advice = "Repair the file, or exclude it in the config."
    yield Diagnostic(None, Severity.ERROR, f"This file was not checked: {cause}.", advice=advice)


@define_rule("AZ502", "unreadable-code", Family.INPUT, reports_unchecked=True)
def check_unreadable_code(context: LintContext) -> Iterator[Diagnostic]:
    """Code that may hold an interval could not be analysed.

    It has a syntax error, or it is past a limit: an expression nested a few hundred deep, over 2 MB of code,
    or more function calls than can be followed. After a syntax error the other cells of a notebook are still
    checked, and a broken cell that has nothing to do with ArviZ or intervals is not reported.

    A `%run` of a file that is not in the project is a warning, if the notebook has to do with ArviZ or
    intervals. That file may import ArviZ or change its defaults, so calls and text go unchecked.
    """
    yield from _report_unresolved_run_magics(context)
    document = context.document
    aliases = {node.asname or node.name for node in context.model.uses if isinstance(node, ast.alias)}
    for failure in {failure.span: failure for failure in context.model.failures}.values():
        block = document.find_block(failure.span)
        words = set(re.findall(r"\w+", block.text))
        if (
            failure.is_whole_file
            or (len(document.blocks) == 1 and context.prefilter.may_have_findings)
            or RELEVANT_CODE_PATTERN.search(block.text)
            or words & {"az", *aliases}
        ):
            yield Diagnostic(
                failure.span,
                Severity.WARNING if block.is_display_only else Severity.ERROR,
                f"This code was not checked: {failure}.",
                advice="Correct it, so that its intervals can be checked.",
            )


def _report_unresolved_run_magics(context: LintContext) -> Iterator[Diagnostic]:
    if "%run" not in context.prefilter.code or not (
        context.model.uses or ARVIZ_USE_PATTERN.search(context.prefilter.code)
    ):
        return
    path = context.document.path.absolute()
    for code in context.model.parsed_blocks:
        for magic in find_unresolved_run_magics(path, code.block.text):
            # In a string, `%run` is text, and so is still in the source that was parsed.
            if "%run" not in code.source[magic.start() : magic.end()]:
                yield Diagnostic(
                    code.block.get_span(*magic.span(1)),
                    Severity.WARNING,
                    f"This code was not checked: `%run` names `{magic[1]}`, which is not in the project. "
                    "It may change ArviZ's defaults, so the calls that rely on them were not checked either.",
                    advice="Add the file to the project, or correct its path.",
                )
