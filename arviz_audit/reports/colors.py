"""Color for the terminal formats. All report text passes through `Styler`, which also sanitizes it."""

from click import style

from arviz_audit.core.model import Finding, Severity
from arviz_audit.reports.messages import format_summary_lines
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import sanitize_text

SEVERITY_COLORS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}


class Styler:
    def __init__(self, use_color: bool) -> None:
        self._use_color = use_color

    def __call__(self, text: str, color: str | None = None, *, bold: bool = False) -> str:
        text = sanitize_text(text)
        return style(text, fg=color, bold=bold or None) if self._use_color and (color or bold) else text

    def format_label(self, finding: Finding) -> str:
        return self(f"{finding.severity}[{finding.code}]", SEVERITY_COLORS[finding.severity], bold=True)


def format_footer(result: Result, styler: Styler) -> list[str]:
    totals, *other_lines = format_summary_lines(result)
    return [*map(styler, result.notes), styler(totals, bold=True), *map(styler, other_lines)]


def format_run_sections(result: Result, styler: Styler) -> list[str]:
    """Return the lines for the runs and verifications in `result`, importing their formatters lazily."""
    lines: list[str] = []
    if result.runs:
        from arviz_audit.reports.rerun_summary import render_run

        lines += (line for run in result.runs for line in (*render_run(run), ""))
    if result.verified is not None:
        from arviz_audit.reports import verification_summary

        lines += [*verification_summary.render_verification(result.verified), ""]
    return list(map(styler, lines))
