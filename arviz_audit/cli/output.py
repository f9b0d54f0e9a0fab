"""Write a result's report to stdout or to the `--output` file, and exit."""

import os
import sys
from typing import NoReturn, TextIO

import click

from arviz_audit.commands.check import to_display_paths
from arviz_audit.core.model import Severity
from arviz_audit.reports import TERMINAL_FORMATS, render_report
from arviz_audit.reports.messages import format_statistics, format_summary_lines
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import print_stderr, sanitize_text, should_use_color, write_stream

FORMAT_BY_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".sarif": "sarif",
    ".md": "markdown",
    ".markdown": "markdown",
}


def infer_format(output_path: str) -> str:
    """Return the report format for the suffix of `output_path`, which is the default of `--format`."""
    name = output_path.lower()
    return (
        "sarif" if name.endswith(".sarif.json") else FORMAT_BY_SUFFIX.get(os.path.splitext(name)[1], "text")
    )


def hide_warnings(result: Result) -> None:
    """Keep only the errors and the findings about unchecked code. Hidden warnings do not fail the run."""
    if not result.warnings:
        return
    from arviz_audit.engine.selection import get_unchecked_input_codes

    visible_findings = [
        finding
        for finding in result.findings
        if finding.severity is Severity.ERROR or finding.code in get_unchecked_input_codes()
    ]
    result.hidden_warnings = len(result.findings) - len(visible_findings)
    result.findings = visible_findings
    result.failing = len(result.errors)


def report_and_exit(
    result: Result,
    format: str,
    output_path: str | None,
    *,
    statistics: bool = False,
    stream: TextIO | None = None,
) -> NoReturn:
    """Write the report and exit. The summary goes to stderr if the report on `stream` does not include it."""
    stream = stream or sys.stdout
    result.paths = result.paths or _get_path_arguments()
    is_terminal_format = format in TERMINAL_FORMATS
    summary = _format_summary_lines(result, statistics)
    if statistics and is_terminal_format:
        report = "\n".join([*summary, ""])
    else:
        report = render_report(result, format, color=not output_path and should_use_color(stream))
    if output_path:
        from arviz_audit.commands.output_files import save_text

        save_text(output_path, report)
        summary.append(f"Wrote {output_path}.")
    else:
        write_stream(stream, report if is_terminal_format else report.encode(errors="backslashreplace"))
    if output_path or format not in (*TERMINAL_FORMATS, "github"):
        print_stderr("\n".join(summary))
    _exit_with_result(result)


def report_totals_and_exit(result: Result, *, statistics: bool = False) -> NoReturn:
    """Write only the summary, to stderr, and exit. This replaces the report after a diff."""
    print_stderr("\n".join(_format_summary_lines(result, statistics)))
    _exit_with_result(result)


def _get_path_arguments() -> tuple[str, ...]:
    """Return the current command's PATH arguments, which the report's suggested commands repeat."""
    context = click.get_current_context(silent=True)
    return to_display_paths(context.params.get("paths", ())) if context else ()


def _format_summary_lines(result: Result, statistics: bool) -> list[str]:
    if result.migrated is not None:
        from arviz_audit.reports import migration_summary
        from arviz_audit.reports.colors import Styler

        return list(migration_summary.render_totals(result, Styler(False)))
    lines = format_statistics(result) if statistics else []
    if result.verified:
        from arviz_audit.reports.verification_summary import list_failed_files

        lines += map(sanitize_text, list_failed_files(result.verified))
    return [*lines, *map(sanitize_text, [*result.notes, *format_summary_lines(result)])]


def _exit_with_result(result: Result) -> NoReturn:
    printed_tracebacks = set()
    for failure in result.failures:
        headline, _, traceback = failure.partition("\n")
        print_stderr(f"Error: {headline if traceback in printed_tracebacks else failure}")
        printed_tracebacks.add(traceback)
    sys.exit(result.exit_code)
