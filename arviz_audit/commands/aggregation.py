"""Merge per-file results into one `Result`."""

from collections.abc import Sequence

from arviz_audit.commands.check_file import FileResult, build_unread_result
from arviz_audit.commands.process_pool import Crash
from arviz_audit.core.model import Severity
from arviz_audit.reports.result import Result
from arviz_audit.workspace.targets import Target

FileResults = list[tuple[Target, FileResult]]


def zip_results(targets: Sequence[Target], outcomes: Sequence[FileResult | Crash]) -> FileResults:
    """Pair each target with its result. A `Crash` becomes the result of an unread file."""
    return [
        (target, _build_crash_result(target, outcome) if isinstance(outcome, Crash) else outcome)
        for target, outcome in zip(targets, outcomes, strict=True)
    ]


def merge_results(file_results: FileResults) -> Result:
    result = Result()
    for target, file_result in file_results:
        result.findings += file_result.findings
        result.failing += sum(
            target.fail_on is Severity.WARNING or finding.severity is Severity.ERROR
            for finding in file_result.findings
        )
        result.files += file_result.is_counted
        result.unread += file_result.is_unread
        result.skipped_cells += file_result.skipped_cell_count
        result.suppressed += file_result.suppressed_count
        result.fixed += file_result.fix_count
        result.notes += (f"{target.display_path}: {note}" for note in file_result.notes)
        if file_result.skip_reason:
            result.skipped[file_result.skip_reason] += 1
        if file_result.assumed_version:
            result.assumed[file_result.assumed_version] += 1
        if file_result.failure:
            result.failures.append(f"{target.display_path}: {file_result.failure}")
    _count_rules(result, {target.settings.codes for target, _ in file_results})
    return result


def _count_rules(result: Result, selections: set[frozenset[str] | None]) -> None:
    if not selections or None in selections:
        return  # every default rule ran, and counting them would import the rule modules
    from arviz_audit.engine.selection import get_default_codes

    disabled_codes = get_default_codes().difference(*filter(None, selections))
    result.rules_on, result.rules_off = len(get_default_codes() - disabled_codes), len(disabled_codes)


def _build_crash_result(target: Target, crash: Crash) -> FileResult:
    file_result = build_unread_result(target, crash.cause)
    file_result.failure = f"{crash.cause}\n{crash.traceback}".rstrip()
    return file_result
