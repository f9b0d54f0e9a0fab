"""The result of a command, which every report format renders."""

from collections import Counter
from typing import TYPE_CHECKING

from msgspec import Struct, field

from arviz_audit.core.model import Finding, Severity

if TYPE_CHECKING:
    from arviz_audit.core.migration_results import MigratedFile, RequirementChange
    from arviz_audit.core.rerun_results import Run, UnexecutedFile
    from arviz_audit.core.verification_results import Verified


class TrackedFinding(Finding, frozen=True):
    digest: str = ""  # see `arviz_audit.reports.fingerprint`


class Result(Struct, kw_only=True):
    findings: list[TrackedFinding] = []  # sorted by path, then by position
    runs: list[Run] | None = None  # None unless this is a rerun
    not_run: list[UnexecutedFile] = []  # the files that `rerun` checked but did not execute
    migrated: list[MigratedFile] | None = None  # None unless this is a migration
    is_preview: bool = False  # True if `migrate` only computed a diff
    requirements: list[RequirementChange] = []
    verified: list[Verified] | None = None  # None unless this is a verification
    failing: int = 0  # the number of findings at or above `fail-on`
    files: int = 0  # includes unreadable files, excludes skipped ones
    unread: int = 0  # files that could not be read, whether or not their findings are shown
    skipped: Counter[str] = field(default_factory=Counter)  # file counts by skip reason
    skipped_cells: int = 0
    suppressed: int = 0
    baselined: int = 0
    hidden_warnings: int = 0  # hidden by `--errors-only`
    rules_on: int = 0  # with `rules_off`, counts the default rules if some were disabled for every file
    rules_off: int = 0
    stale: int = 0  # baseline entries that no longer apply
    assumed: Counter[str] = field(default_factory=Counter)  # file counts by assumed ArviZ version
    fixed: int = 0
    notes: list[str] = []
    failures: list[str] = []  # errors of arviz-audit itself, not of the checked files
    paths: tuple[str, ...] = ()  # the PATH arguments, relative to the working directory
    flags: list[tuple[str, str]] = []  # the flags and values that a suggested command must repeat

    @property
    def errors(self) -> list[TrackedFinding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]

    @property
    def warnings(self) -> list[TrackedFinding]:
        return [finding for finding in self.findings if finding.severity is Severity.WARNING]

    @property
    def exit_code(self) -> int:
        return 2 if self.failures else 1 if self.failing else 0

    def report(self, format: str = "text") -> str:
        """Return the report in `format`, which is a value of `--format`."""
        from arviz_audit.reports import render_report

        return render_report(self, format)

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        from arviz_audit.reports.formats.html import render_iframe

        return render_iframe(self)
