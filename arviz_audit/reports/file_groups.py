"""Group a result by file, most severe first, for the HTML and Markdown reports."""

from collections import defaultdict

from msgspec import Struct

from arviz_audit.core.migration_results import MigratedFile
from arviz_audit.core.model import Finding, Severity
from arviz_audit.core.rerun_results import Run
from arviz_audit.core.verification_results import Verified
from arviz_audit.reports.cause_groups import CauseGroup, group_by_cause
from arviz_audit.reports.messages import RUN_STATUS_LABELS, format_count, get_priority_key
from arviz_audit.reports.result import Result

MIGRATION_LABELS = {
    "ready": "ported and ready",
    "partial": "partly ported",
    "unchanged": "unchanged",
    "skipped": "skipped",
}
PREVIEW_LABELS = MIGRATION_LABELS | {"ready": "would be ready", "partial": "would be partly ported"}
VERIFICATION_LABELS = {"same": "runs the same", "differs": "runs differently"}


class FileReport(Struct):
    """The findings, run, migration and verification of one file."""

    path: str
    findings: list[Finding] = []
    run: Run | None = None
    migrated: MigratedFile | None = None
    verified: Verified | None = None
    is_preview: bool = False  # the port was not written

    @property
    def error_count(self) -> int:
        return sum(finding.severity is Severity.ERROR for finding in self.findings)

    @property
    def changed_output_count(self) -> int:
        """The number of outputs that change decisively with the defaults."""
        return sum(output.decisive for output in self.run.changed_outputs) if self.run else 0

    @property
    def problem_count(self) -> int:
        """The number of changed outputs, failed verifications and partial ports; findings are excluded."""
        is_unverified = self.verified is not None and self.verified.status != "same"
        is_partial = self.migrated is not None and self.migrated.status == "partial"
        return self.changed_output_count + is_unverified + is_partial

    @property
    def causes(self) -> list[CauseGroup]:
        return sorted(group_by_cause(self.findings), key=lambda cause: get_priority_key(cause.top_finding))

    @property
    def count_labels(self) -> list[str]:
        counts = {"error": self.error_count, "warning": len(self.findings) - self.error_count}
        return [format_count(count, noun) for noun, count in counts.items() if count]

    @property
    def status_labels(self) -> list[str]:
        """A short label for the status of the file's run, migration and verification."""
        labels = (
            [format_count(self.changed_output_count, "changed result")] if self.changed_output_count else []
        )
        if self.run and self.run.status != "ok":
            labels.append(RUN_STATUS_LABELS[self.run.status])
        if self.migrated:
            is_unchanged = self.migrated.status == "partial" and not self.migrated.changes
            label_by_status = PREVIEW_LABELS if self.is_preview else MIGRATION_LABELS
            labels.append("needs work by hand" if is_unchanged else label_by_status[self.migrated.status])
        if self.verified:
            status = self.verified.status
            labels.append(VERIFICATION_LABELS.get(status) or f"not compared: it {RUN_STATUS_LABELS[status]}")
        return labels


def group_by_file(result: Result) -> list[FileReport]:
    """Return a report for each file, most severe first, except the files of `group_unmodified_files`."""
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in result.findings:
        findings[finding.place.path].append(finding)
    runs = {run.path: run for run in result.runs or ()}
    migrated = {file.path: file for file in result.migrated or ()}
    verified = {file.path: file for file in result.verified or ()}
    ported_paths = (
        path for path, file in migrated.items() if file.status in ("ready", "partial") or file.notes
    )
    files = [
        FileReport(
            path,
            findings.get(path, []),
            runs.get(path),
            migrated.get(path),
            verified.get(path),
            result.is_preview,
        )
        for path in sorted({*findings, *runs, *ported_paths, *verified})
    ]
    return sorted(files, key=lambda file: (-file.error_count, -file.problem_count, -len(file.findings)))


def group_unmodified_files(result: Result) -> dict[str, list[str]]:
    """Group by reason the files that `migrate` did not change and that have no findings or notes."""
    finding_paths = {finding.place.path for finding in result.findings}
    paths = defaultdict(list)
    for file in result.migrated or ():
        if file.status in ("unchanged", "skipped") and not (file.path in finding_paths or file.notes):
            reason = file.reason.rstrip(".")
            paths[file.status + (f": {reason}" if reason else "")].append(file.path)
    return dict(sorted(paths.items()))
