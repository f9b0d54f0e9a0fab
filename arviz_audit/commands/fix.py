"""`check --fix` and `--diff` for one file: apply the fixes, then report the remaining findings."""

from msgspec.structs import replace

from arviz_audit.commands.check_file import FileResult, build_file_result, load_document
from arviz_audit.commands.fix_file import fix_document
from arviz_audit.core.model import FixMode
from arviz_audit.documents.document import Document
from arviz_audit.editing.atomic_write import WriteError, save_document
from arviz_audit.editing.diff import format_unified_diff
from arviz_audit.engine.runner import LintResult, lint_document
from arviz_audit.workspace.targets import Target


def fix_file(target: Target, mode: FixMode, *, only_diff: bool) -> FileResult:
    original = load_document(target)
    if not isinstance(original, Document):
        return original
    lint_result = lint_document(original, replace(target.settings, is_editing=True))
    fix_result = fix_document(lint_result, mode)
    if only_diff or not fix_result.fix_count:
        result = build_file_result(
            _explain_unfixed(lint_result, mode, is_final=not fix_result.fix_count), target
        )
        if fix_result.fix_count:
            result.output = format_unified_diff(original, fix_result.document, target.display_path).encode(
                errors="replace"
            )
    else:
        result = build_file_result(_explain_unfixed(fix_result.lint_result, mode), target)
        if target.content is not None:
            result.output = fix_result.document.raw
        else:
            try:
                save_document(original, fix_result.document)
            except WriteError as error:
                unfixed = build_file_result(lint_result, target)
                return replace(unfixed, failure=f"not fixed: {error}")
    return replace(result, fix_count=fix_result.fix_count, notes=fix_result.notes)


def _explain_unfixed(lint_result: LintResult, mode: FixMode, *, is_final: bool = True) -> LintResult:
    """Add to each diagnostic's advice why `mode` does not fix it. If `is_final`, also remove that fix."""
    diagnostics = []
    for rule, diagnostic in lint_result.diagnostics:
        reason, fixes = diagnostic.no_fix_reasons.get(mode, ""), dict(diagnostic.fixes)
        if is_final and mode in fixes:
            del fixes[mode]
            reason = "the edit could not be made without changing more of the file"
        elif not reason and mode not in fixes:
            reason = "that is work for `migrate`" if FixMode.MIGRATE in fixes else "it needs a person"
        advice = (
            f"{diagnostic.advice} `{mode}` leaves it, since {reason}.".lstrip()
            if reason
            else diagnostic.advice
        )
        diagnostics.append((rule, replace(diagnostic, advice=advice, fixes=fixes)))
    return replace(lint_result, diagnostics=diagnostics)
