"""Match findings against a baseline of accepted findings, so that only new ones fail."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from arviz_audit.commands.aggregation import FileResults
from arviz_audit.commands.baseline import file_format
from arviz_audit.commands.baseline.file_format import BaselineContents, BaselineEntry, FileSample
from arviz_audit.commands.check_file import FileResult, load_document
from arviz_audit.core.model import Family, LocationFields, Severity
from arviz_audit.documents.document import Document
from arviz_audit.project.file_index import find_project_root
from arviz_audit.reports.fingerprint import iter_nearby_digests
from arviz_audit.reports.messages import format_count
from arviz_audit.reports.result import TrackedFinding
from arviz_audit.workspace.targets import Flags, StrPath, Target, find_targets, to_relative_path

if TYPE_CHECKING:
    from arviz_audit.commands.baseline.rename_detection import MissingFile

# For each finding severity, the entry severities that accept it, in the order in which they are consumed.
ACCEPTING_SEVERITIES: dict[Severity, tuple[Severity | UnsetType, ...]] = {
    Severity.ERROR: (Severity.ERROR, UNSET),
    Severity.WARNING: (Severity.WARNING, UNSET, Severity.ERROR),
}


class EntryKey(NamedTuple):
    code: str
    digest: str
    severity: Severity | UnsetType


EntryCounts = Counter[EntryKey]  # the entries of one file


class Baseline:
    def __init__(self, path: str, *, may_be_missing: bool = False) -> None:
        self.path = path
        self.display_path = to_relative_path(path, os.getcwd())
        self.renames: dict[str, str] = {}  # new path by old path, for renames not yet saved
        self._directory = os.path.dirname(path)
        self._entries: dict[str, EntryCounts] = {}
        self._stale_entries: dict[str, EntryCounts] = {}
        self._escalated_count = 0
        is_empty = may_be_missing and (not os.path.exists(path) or not os.path.getsize(path))
        contents = BaselineContents([]) if is_empty else file_format.read_baseline(path)
        self._samples = {file_sample.path: file_sample.sample for file_sample in contents.files}
        for entry in contents.findings:
            # A git merge may duplicate an entry, and the duplicate must not accept a new finding.
            entries = self._entries.setdefault(entry.path, Counter())
            key = EntryKey(entry.code, entry.digest, entry.severity)
            entries[key] = max(entries[key], entry.count)

    @property
    def stale_count(self) -> int:
        return sum(entries.total() for entries in self._stale_entries.values())

    def apply_renames(self, file_results: FileResults, roots: Sequence[StrPath]) -> None:
        """Move the entries of each missing file to the path that it was renamed to."""
        unlisted = [
            (target, file) for target, file in file_results if file.findings and self._is_unlisted(target)
        ]
        if not unlisted and not any(map(os.path.isdir, roots)):
            return  # the typical pre-commit run, which need not look for the baseline's other files
        checked_names = {self._to_entry_name(target.path) for target, _ in file_results}
        missing_names = [
            name for name in self._entries if name not in checked_names and self._is_missing(name)
        ]
        if not missing_names:
            return
        from arviz_audit.commands.baseline.rename_detection import RenameCandidate, detect_renames

        missing_files = list(map(self._build_missing_file, missing_names))
        candidates = [RenameCandidate(target, file) for target, file in unlisted]
        renames = detect_renames(missing_files, candidates)
        # A partial run must neither move entries to a copy nor mark them stale if the renamed file was not
        # among its targets.
        affected_paths = [
            file.path for file in missing_files if file.path in renames or _is_inside(file.path, roots)
        ]
        if unchecked := self._find_unchecked_targets(affected_paths, file_results, roots):
            renames = detect_renames(missing_files, [*candidates, *map(RenameCandidate, unchecked)])
        for path, candidate in renames.items():
            old, new = self._to_entry_name(path), self._to_entry_name(candidate.target.path)
            self.renames[old] = new
            self._entries[new], self._samples[new] = self._entries.pop(old), self._samples.pop(old, "")

    def hide_accepted(self, target: Target, file_result: FileResult) -> int:
        """Remove the accepted findings from `file_result`, and return their count."""
        name = self._to_entry_name(target.path)
        if name not in self._entries:
            return 0
        remaining = self._entries[name].copy()
        accepted_ids = set()
        # Match errors first, so that a warning does not consume the entry that an error needs.
        for finding in sorted(
            file_result.findings, key=lambda finding: finding.severity is not Severity.ERROR
        ):
            if _consume_entry(remaining, finding, ACCEPTING_SEVERITIES[finding.severity]):
                accepted_ids.add(id(finding))
        input_findings = [
            finding
            for finding in file_result.findings
            if finding.family is Family.INPUT and id(finding) not in accepted_ids
        ]
        accepted_ids.update(map(id, _match_at_nearby_lines(remaining, input_findings, target)))
        new_findings = [finding for finding in file_result.findings if id(finding) not in accepted_ids]
        self._escalated_count += sum(
            _consume_entry(remaining, finding, (Severity.WARNING,)) for finding in new_findings
        )
        self._stale_entries[name] = +remaining - _select_unverifiable(remaining, target, file_result)
        file_result.findings = new_findings
        return len(accepted_ids)

    def accept_findings(self, target: Target, file_result: FileResult) -> None:
        """Replace the entries of `target` with its findings, keeping those of rules that did not run."""
        from arviz_audit.commands.baseline.rename_detection import sample_line_hashes

        name = self._to_entry_name(target.path)
        findings = [] if file_result.failure else file_result.findings
        current = Counter(EntryKey(finding.code, finding.digest, finding.severity) for finding in findings)
        retained = _select_unverifiable(self._entries.get(name, Counter()), target, file_result)
        for finding in findings:
            _consume_entry(retained, finding, (finding.severity, UNSET, *Severity))
        self._entries[name] = retained + current
        if current and not file_result.is_unread:
            self._samples[name] = sample_line_hashes(target)

    def mark_deleted_files(self, file_results: FileResults, roots: Sequence[StrPath]) -> None:
        """Mark as stale the entries of files that no longer exist under `roots`.

        Entries of a rule that did not run are kept: without its findings, a renamed file looks deleted.
        """
        directories = list(filter(os.path.isdir, roots))
        selections = {target.settings.codes for target, _ in file_results} or {None}
        for name, entries in self._entries.items() if directories else ():
            if (
                name not in self._stale_entries
                and self._is_missing(name)
                and _is_inside(self._to_absolute_path(name), directories)
            ):
                self._stale_entries[name] = entries - _select_disabled_entries(entries, selections)

    def prune_stale(self) -> int:
        """Remove the stale entries, and return their count."""
        count = self.stale_count
        for name, entries in self._stale_entries.items():
            self._entries[name] = self._entries[name] - entries
        self._stale_entries = {}
        return count

    def write_file(self) -> None:
        names = sorted(name for name, entries in self._entries.items() if entries)
        findings = [
            BaselineEntry(name, key.code, key.digest, self._entries[name][key], key.severity)
            for name in names
            for key in sorted(self._entries[name], key=lambda key: (key.code, key.digest, key.severity or ""))
        ]
        files = [FileSample(name, self._samples[name]) for name in names if self._samples.get(name)]
        file_format.write_baseline(self.path, BaselineContents(findings, files))
        self.renames = {}

    def iter_notices(self) -> Iterator[str]:
        if self._escalated_count:
            yield format_count(
                self._escalated_count,
                "finding that was accepted as a warning is now an error.",
                "findings that were accepted as warnings are now errors.",
            )
        if self.renames:
            old, new = min(self.renames.items())
            suffix = f", and {len(self.renames) - 1:,} more moved" if len(self.renames) > 1 else ""
            yield f"The baseline's {old} is now {new}{suffix}: run with --prune-baseline to record that."
        if any(key.severity is UNSET for entries in self._entries.values() for key in entries):
            yield (
                f"The baseline {self.display_path} records no severity, so it would hide a warning "
                "that becomes an error. Before you upgrade ArviZ, write it again with --write-baseline."
            )

    def _to_entry_name(self, path: str) -> str:
        return to_relative_path(path, self._directory)

    def _to_absolute_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._directory, name))

    def _is_missing(self, name: str) -> bool:
        return not os.path.lexists(self._to_absolute_path(name))

    def _is_unlisted(self, target: Target) -> bool:
        return self._to_entry_name(target.path) not in self._entries

    def _build_missing_file(self, name: str) -> MissingFile:
        from arviz_audit.commands.baseline.rename_detection import MissingFile

        findings = Counter((key.code, key.digest) for key in self._entries[name].elements())
        return MissingFile(self._to_absolute_path(name), findings, set(self._samples.get(name, "").split()))

    def _find_unchecked_targets(
        self, missing_paths: list[str], file_results: FileResults, roots: Sequence[StrPath]
    ) -> list[Target]:
        """Return the unchecked files without entries in the projects that contained `missing_paths`."""
        project_roots = set(map(_find_former_project_root, missing_paths))
        if not (directories := [root for root in project_roots if not _is_inside(root, roots)]):
            return []
        checked_paths = {target.path for target, _ in file_results}
        # Flags such as `--arviz` affect the findings, and are available here only through the settings.
        settings = {"settings": file_results[0][0].settings} if file_results else {}
        return [
            replace(target, **settings)
            for target in find_targets(
                directories, Flags(details=LocationFields(file_line=False, quotation=False))
            )
            if target.path not in checked_paths
            and self._is_unlisted(target)
            and target.baseline in (None, self.path)
        ]


def _find_former_project_root(path: str) -> str:
    return str(find_project_root(next(directory for directory in Path(path).parents if directory.is_dir())))


def _is_inside(path: str, directories: Sequence[StrPath]) -> bool:
    return (path + os.sep).startswith(
        tuple(os.path.join(os.path.abspath(directory), "") for directory in directories)
    )


def _consume_entry(
    entries: EntryCounts, finding: TrackedFinding, severities: Sequence[Severity | UnsetType]
) -> bool:
    for severity in severities:
        if entries[key := EntryKey(finding.code, finding.digest, severity)] > 0:
            entries[key] -= 1
            return True
    return False


def _match_at_nearby_lines(
    entries: EntryCounts, input_findings: list[TrackedFinding], target: Target
) -> Iterator[TrackedFinding]:
    """Yield the findings accepted at a nearby line: Python versions disagree on a syntax error's line."""
    codes = {key.code for key in +entries}
    input_findings = [finding for finding in input_findings if finding.code in codes]
    if input_findings and isinstance(document := load_document(target), Document):
        for finding in input_findings:
            variants = (
                replace(finding, digest=other) for other in iter_nearby_digests(document, finding.place)
            )
            if any(
                _consume_entry(entries, other, ACCEPTING_SEVERITIES[finding.severity]) for other in variants
            ):
                yield finding


def _select_unverifiable(entries: EntryCounts, target: Target, file_result: FileResult) -> EntryCounts:
    """Return the entries whose findings this run could not have detected, so that they are not stale."""
    if file_result.is_unread or not +entries:
        return +entries
    from arviz_audit.engine.selection import get_unchecked_input_codes

    if any(finding.code in get_unchecked_input_codes() for finding in file_result.findings):
        return Counter(
            {key: count for key, count in (+entries).items() if key.code not in get_unchecked_input_codes()}
        )
    return _select_disabled_entries(+entries, {target.settings.codes})


def _select_disabled_entries(entries: EntryCounts, selections: set[frozenset[str] | None]) -> EntryCounts:
    from arviz_audit.engine.selection import is_enabled

    disabled_keys = (key for key in entries if not any(is_enabled(key.code, codes) for codes in selections))
    return Counter({key: entries[key] for key in disabled_keys})
