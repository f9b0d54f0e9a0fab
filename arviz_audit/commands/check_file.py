"""Check one target file, and convert its diagnostics to findings."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from arviz_audit.core.model import FixMode, Location, RelatedLocation, Span
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Document, FileSkipped, ReadError
from arviz_audit.documents.formats import read_bytes, read_document
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.runner import LintResult, create_lint_context, report_read_failure, run_rules
from arviz_audit.reports.result import TrackedFinding
from arviz_audit.workspace.targets import Target, to_relative_path

if TYPE_CHECKING:
    from arviz_audit.core.rerun_results import Run
    from arviz_audit.engine.registry import Diagnostic, Rule
FIX_MODES = tuple(FixMode)


class FileResult(Struct, kw_only=True, omit_defaults=True):
    findings: list[TrackedFinding] = []
    is_counted: bool = True  # False for a file that is out of scope, such as a README
    is_unread: bool = False
    skip_reason: str = ""  # the kind of file, if it was skipped
    skipped_cell_count: int = 0
    suppressed_count: int = 0
    assumed_version: str = ""
    fix_count: int = 0
    notes: list[str] = []
    failure: str = ""
    output: bytes = b""  # a diff, or the fixed content of standard input


def _open_target(target: Target) -> LintContext | FileResult:
    try:
        return target.create_context() or FileResult(is_counted=False)
    except FileSkipped as reason:
        return FileResult(is_counted=False, skip_reason=str(reason))
    except ReadError as error:
        return build_unread_result(target, str(error))


def load_document(target: Target) -> Document | FileResult:
    """Return the document of `target`, or its final result if it is unreadable, skipped or out of scope."""
    context = _open_target(target)
    return context.document if isinstance(context, LintContext) else context


def check_file(target: Target) -> FileResult:
    context = _open_target(target)
    return _check_context(context, target) if isinstance(context, LintContext) else context


def check_document(document: Document, target: Target, run: Run | None = None) -> FileResult:
    return _check_context(create_lint_context(document, target.settings, run), target)


def _check_context(context: LintContext, target: Target) -> FileResult:
    result = build_file_result(run_rules(context), target)
    context.release_results()
    return result


def build_file_result(lint_result: LintResult, target: Target) -> FileResult:
    document = lint_result.context.document
    try:
        findings = [
            _build_finding(rule, diagnostic, document, target) for rule, diagnostic in lint_result.diagnostics
        ]
    except ReadError as error:
        return build_unread_result(target, str(error))
    findings.sort(
        key=lambda finding: (finding.place.cell or 0, finding.place.line, finding.place.column, finding.code)
    )
    return FileResult(
        findings=findings,
        skipped_cell_count=lint_result.skipped_cell_count,
        suppressed_count=lint_result.suppressed_count,
        assumed_version=lint_result.assumed_version,
    )


def build_unread_result(target: Target, cause: str) -> FileResult:
    diagnostics = report_read_failure(cause, target.settings)
    return FileResult(
        findings=[_build_finding(rule, diagnostic, None, target) for rule, diagnostic in diagnostics],
        is_unread=True,
    )


def _build_finding(
    rule: Rule, diagnostic: Diagnostic, document: Document | None, target: Target
) -> TrackedFinding:
    from arviz_audit.reports.fingerprint import compute_digest

    def locate_span(span: Span | None) -> Location:
        return (
            document.locate_span(span, target.display_path, target.details)
            if document and span
            else Location(target.display_path)
        )

    def locate_related(span: Span) -> Location:
        if diagnostic.related_path is None:
            return locate_span(span)
        display_path = to_relative_path(str(diagnostic.related_path), os.getcwd())
        return _read_related_document(diagnostic.related_path).locate_span(span, display_path, target.details)

    return TrackedFinding(
        locate_span(diagnostic.span),
        rule.code,
        rule.name,
        rule.family,
        diagnostic.severity,
        _escape_surrogates(diagnostic.message),
        _escape_surrogates(diagnostic.advice),
        _escape_surrogates(diagnostic.evidence),
        tuple(
            RelatedLocation(locate_related(span), _escape_surrogates(label))
            for span, label in diagnostic.related
        ),
        diagnostic.claimed,
        diagnostic.actual,
        diagnostic.quoted,
        tuple(mode for mode in FIX_MODES if mode in diagnostic.fixes),
        diagnostic.confidence,
        _escape_surrogates(diagnostic.suggestion),
        compute_digest(document, diagnostic.span) if document else "",
    )


@cache_per_run()
def _read_related_document(path: Path) -> Document:
    return read_document(path, read_bytes(path))


def _escape_surrogates(text: str) -> str:
    """Escape lone surrogates, which a message can quote from a string literal."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
