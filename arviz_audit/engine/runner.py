"""Run the rules on one document. This is the entry point for `check`, its fixes and `migrate`."""

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.core.file_settings import FileSettings
from arviz_audit.documents.document import Document
from arviz_audit.documents.ipython_syntax import is_python_block
from arviz_audit.engine.context import LintContext

if TYPE_CHECKING:  # most files of a commit never need the rules
    from arviz_audit.core.rerun_results import Run
    from arviz_audit.engine.registry import Diagnostic, Rule

RuleDiagnostics = list[tuple["Rule", "Diagnostic"]]


class LintResult(Struct):
    context: LintContext
    diagnostics: RuleDiagnostics = []  # excludes suppressed diagnostics
    suppressed_count: int = 0
    assumed_version: str = ""  # the major version that the file is assumed to run on, with the reason

    @property
    def skipped_cell_count(self) -> int:
        """The number of code cells that are not Python, such as `%%bash` cells."""
        return sum(not is_python_block(block) for block in self.context.document.code_blocks)


def create_lint_context(document: Document, settings: FileSettings, run: Run | None = None) -> LintContext:
    if document.is_documentation and not settings.is_included:
        from arviz_audit.engine.selection import filter_documentation_codes

        settings = replace(settings, codes=filter_documentation_codes(settings.codes))
    return LintContext(document, _apply_rule_inputs(settings), run)


def lint_document(document: Document, settings: FileSettings, run: Run | None = None) -> LintResult:
    return run_rules(create_lint_context(document, settings, run))


def run_rules(context: LintContext) -> LintResult:
    document, settings, result = context.document, context.settings, LintResult(context)
    if context.run is not None or context.prefilter.needs_analysis:
        from arviz_audit.engine.selection import get_document_rules

        rules = get_document_rules(settings.codes)
        result.diagnostics = _drop_superseded(
            [(rule, diagnostic) for rule in rules for diagnostic in rule.check(context)]
        )
        result.assumed_version = context.versions.assumed_version if context.model.calls else ""
    texts = (*document.texts.values(), *(tag for block in document.blocks for tag in block.tags))
    if any("arviz-audit:" in text for text in texts):
        from arviz_audit.engine.suppression import apply_suppressions

        result.diagnostics, result.suppressed_count = apply_suppressions(
            document, result.diagnostics, settings.codes
        )
    return result


def report_read_failure(cause: str, settings: FileSettings) -> RuleDiagnostics:
    """Return the diagnostics for a file that could not be read because of `cause`."""
    from arviz_audit.engine.registry import RuleInput
    from arviz_audit.engine.selection import get_rules_by_input

    return [
        (rule, diagnostic)
        for rule in get_rules_by_input(RuleInput.READ_FAILURE, settings.codes)
        for diagnostic in rule.check(cause)
    ]


def _apply_rule_inputs(settings: FileSettings) -> FileSettings:
    if settings.codes is None:
        return settings
    from arviz_audit.engine.registry import RuleInput
    from arviz_audit.engine.selection import get_rules_by_input

    is_needed = bool(get_rules_by_input(RuleInput.ALL_INTERVALS, settings.codes))
    return replace(settings, needs_all_intervals=is_needed)


def _drop_superseded(diagnostics: RuleDiagnostics) -> RuleDiagnostics:
    positions = {
        (rule.family, diagnostic.span.position) for rule, diagnostic in diagnostics if diagnostic.span
    }
    return [
        (rule, diagnostic)
        for rule, diagnostic in diagnostics
        if not (diagnostic.span and (rule.superseded_by, diagnostic.span.position) in positions)
    ]
