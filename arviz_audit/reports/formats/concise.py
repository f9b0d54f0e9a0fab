"""The `concise` format: one line for each finding."""

from arviz_audit.core.model import Finding
from arviz_audit.reports.colors import Styler, format_footer, format_run_sections
from arviz_audit.reports.messages import format_location
from arviz_audit.reports.result import Result


def render_report(result: Result, *, color: bool = False) -> str:
    styler = Styler(color)
    lines = [
        *format_run_sections(result, styler),
        *(_format_finding(finding, styler) for finding in result.findings),
    ]
    if result.migrated is not None:  # a partial or unwritten port may have no finding
        from arviz_audit.reports import migration_summary

        reasons = [
            f"{file.path}: {file.reason}"
            for file in result.migrated
            if file.status == "partial" and file.reason
        ]
        return "\n".join(
            [*lines, *map(styler, reasons), *migration_summary.render_totals(result, styler), ""]
        )
    return "\n".join([*lines, *format_footer(result, styler), ""])


def _format_finding(finding: Finding, styler: Styler) -> str:
    return (
        f"{styler(format_location(finding.place), bold=True)}: "
        f"{styler.format_label(finding)} {styler(finding.message)}"
    )
