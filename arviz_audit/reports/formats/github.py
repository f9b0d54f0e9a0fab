"""The `github` format: GitHub Actions annotations, followed by the full list for the job log."""

from hashlib import sha256

from arviz_audit.core.model import Finding
from arviz_audit.reports.formats import concise
from arviz_audit.reports.messages import format_annotation_message, sort_by_priority
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import sanitize_text

MAX_ANNOTATIONS = 10  # per level; GitHub drops the rest of a step's annotations
MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
PROPERTY_ESCAPES = MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}


def render_report(result: Result) -> str:
    annotations = [
        _format_annotation(finding)
        for findings in (result.errors, result.warnings)
        for finding in sort_by_priority(findings)[:MAX_ANNOTATIONS]
    ]
    log = concise.render_report(result)
    if len(annotations) < len(result.findings):
        log += f"GitHub shows {MAX_ANNOTATIONS} annotations of each level; the list above is complete.\n"
    # Disable workflow commands in the log, which quotes user text. The log cannot contain its own hash.
    token = sha256(log.encode()).hexdigest()
    return "".join(annotations) + f"::stop-commands::{token}\n{log}::{token}::\n"


def _format_annotation(finding: Finding) -> str:
    location = finding.place
    properties = {
        "title": f"{finding.code} {finding.name}",
        "file": location.path,
        "line": location.file_line,
    }
    if location.cell is None:  # in a notebook's JSON, only the line is known
        properties["endLine"] = location.end_line
        if location.end_line == location.line:
            properties |= {"col": location.column, "endColumn": max(location.column, location.end_column - 1)}
    property_text = ",".join(
        f"{key}={_escape_value(str(value), PROPERTY_ESCAPES)}" for key, value in properties.items()
    )
    return (
        f"::{finding.severity} {property_text}::"
        f"{_escape_value(format_annotation_message(finding), MESSAGE_ESCAPES)}\n"
    )


def _escape_value(text: str, escapes: dict[str, str]) -> str:
    return sanitize_text(text.translate(str.maketrans(escapes)))
