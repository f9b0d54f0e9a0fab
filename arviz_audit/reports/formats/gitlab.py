"""GitLab's Code Quality report."""

from arviz_audit.core.model import Severity
from arviz_audit.reports.fingerprint import iter_fingerprints
from arviz_audit.reports.formats.json import encode_json
from arviz_audit.reports.messages import format_annotation_message
from arviz_audit.reports.result import Result

GITLAB_SEVERITIES = {Severity.ERROR: "major", Severity.WARNING: "minor"}


def render_report(result: Result) -> str:
    return encode_json(
        [
            {
                "description": format_annotation_message(finding),
                "check_name": f"{finding.code} {finding.name}",
                "fingerprint": fingerprint,
                "severity": GITLAB_SEVERITIES[finding.severity],
                "location": {"path": finding.place.path, "lines": {"begin": finding.place.file_line}},
            }
            for finding, fingerprint in zip(result.findings, iter_fingerprints(result.findings), strict=True)
        ]
    )
