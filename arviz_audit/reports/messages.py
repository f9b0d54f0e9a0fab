"""Message formatting and sort orders shared by several report formats."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from arviz_audit.core.errors import ensure_full_stop
from arviz_audit.core.model import DEFAULTS, Family, Finding, FixMode, Location, MajorVersion, Severity
from arviz_audit.reports.result import Result

if TYPE_CHECKING:
    from arviz_audit.core.migration_results import MigratedFile
    from arviz_audit.core.rerun_results import ChangedOutput, Run

MAX_ASSUMPTIONS = 5
MAX_LISTED_PATHS = 3
MEDIUM_CONFIDENCE_NOTE = "The text may be about another interval, so read it before you act."
RUN_STATUS_LABELS = {"ok": "ran", "error": "failed", "timeout": "timed out", "died": "lost its kernel"}
FAMILY_PRIORITY = (Family.INPUT, Family.NUMBER, Family.PROSE, Family.API, Family.DEFAULT)


class HasPosition(Protocol):
    @property
    def cell(self) -> int | None: ...
    @property
    def line(self) -> int | None: ...


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_location(location: Location) -> str:
    cell = "" if location.cell is None else f"cell {location.cell}:"
    return f"{location.path}:{cell}{location.line}:{location.column}"


def format_position(location: HasPosition) -> str:
    if location.line is None:
        return "the whole file" if location.cell is None else f"cell {location.cell}"
    return f"line {location.line}" if location.cell is None else f"cell {location.cell}, line {location.line}"


def format_relative_position(location: Location, path: str) -> str:
    """Format the position of `location`, with its file name if that is not `path`."""
    return (
        format_position(location)
        if location.path == path
        else f"`{location.path}`, {format_position(location)}"
    )


def format_annotation_message(finding: Finding) -> str:
    """Return the message and advice, prefixed with the cell, since CI services show only the JSON line."""
    cell = "" if finding.place.cell is None else f"{format_position(finding.place).capitalize()}: "
    return f"{cell}{finding.message} {finding.advice}".rstrip()


def merge_evidence(findings: Iterable[Finding]) -> str:
    """Join the evidence clauses of `findings`, without duplicates."""
    clauses = (clause for finding in findings for clause in finding.evidence.split("; "))
    return "; ".join(dict.fromkeys(filter(None, clauses)))


def list_fix_modes(finding: Finding) -> list[FixMode]:
    """Return the fix modes to suggest for `finding`, without `--keep` if a plain `--fix` applies."""
    implied = (FixMode.KEEP_PROSE, FixMode.KEEP_NUMBERS) if FixMode.PIN in finding.fixable else ()
    return [mode for mode in finding.fixable if mode not in implied]


def describe_fix_difference(finding: Finding) -> str:
    """Describe how `check --fix` and `migrate` differ for `finding`; empty unless both can fix it."""
    if FixMode.PIN not in finding.fixable or FixMode.MIGRATE not in finding.fixable:
        return ""
    if finding.actual == DEFAULTS[MajorVersion.V0]:
        return (
            f"They differ: both keep today's {finding.actual}, and `migrate` also ports the file to ArviZ 1."
        )
    current_interval = f", {finding.actual.with_article}" if finding.actual else ""
    return (
        f"They differ: `check --fix` writes out what the call gives today{current_interval}; "
        f"`migrate` restores what it gave on ArviZ 0.x, by default {DEFAULTS[MajorVersion.V0].with_article}."
    )


def to_sentence(clause: str) -> str:
    return clause and ensure_full_stop(f"{clause[0].upper()}{clause[1:]}")


def describe_migration(migrated: MigratedFile, is_preview: bool) -> list[str]:
    sentences = [to_sentence(migrated.reason)] if migrated.reason else []
    if migrated.changes:
        sentences.append(
            f"The port {'would be' if is_preview else 'is'} {format_count(migrated.changes, 'change')}."
        )
    if migrated.helpers:
        names = ", ".join(f"`{name}`" for name in migrated.helpers)
        sentences.append(f"Helpers {'to copy' if is_preview else 'copied'} in: {names}.")
    return sentences


def describe_run_status(run: Run) -> str:
    """Return a sentence on the status of `run`, without a final period."""
    if run.is_saved_posterior:
        return "A saved posterior" + " that could not be read" * (run.status != "ok")
    return f"It {RUN_STATUS_LABELS[run.status]} on {f'ArviZ {run.arviz}' if run.arviz else 'no ArviZ'}"


def format_output_position(output: ChangedOutput) -> str:
    return format_position(output) + (f", which writes `{output.file}`" if output.file else "")


def format_summary_lines(result: Result) -> list[str]:
    """Return the report's last lines: the totals, unfinished runs, caveats and fixable counts."""
    return [
        format_totals(result),
        *filter(None, [_describe_unfinished_runs(result), *list_caveats(result), *_describe_fixable(result)]),
    ]


def list_caveats(result: Result) -> list[str]:
    """Return lines on disabled rules, hidden findings, skipped files and assumed versions."""
    lines = [
        _describe_disabled_rules(result),
        _describe_hidden_findings(result),
        _describe_skipped(result),
        *_describe_not_run(result),
    ]
    return list(filter(None, [*lines, *_describe_assumptions(result)]))


def format_totals(result: Result) -> str:
    if result.verified:  # "no findings" would be misread as "same results"
        same_count = sum(file.status == "same" for file in result.verified)
        findings_text = f" Found {_format_finding_counts(result)}." if result.findings else ""
        return (
            f"Compared {format_count(len(result.verified), 'file')}: "
            f"{same_count:,} ran the same.{findings_text}"
        )
    if not result.files:
        return "Nothing to check: found no Python script or notebook."
    posterior_count = sum(run.is_saved_posterior and run.status == "ok" for run in result.runs or ())
    executed_runs = [run for run in result.runs or () if not run.is_saved_posterior]
    if posterior_count == result.files:
        return f"Read {format_count(posterior_count, 'saved posterior')}: {_format_finding_counts(result)}."
    files_text = f"Checked {format_count(result.files - result.unread, 'file')}"
    if executed_runs or result.runs == []:
        all_failed = executed_runs and all(run.status != "ok" for run in executed_runs)
        files_text += f" and {'tried to rerun' if all_failed else 'reran'} {len(executed_runs):,}"
    if result.unread:
        files_text += f", and could not read {result.unread:,}"
    fixes_text = f" Made {format_count(result.fixed, 'fix', 'fixes')}." if result.fixed else ""
    return f"{files_text}: {_format_finding_counts(result)}.{fixes_text}"


def _format_finding_counts(result: Result) -> str:
    if not result.findings:
        return f"no {'new ' * bool(result.baselined)}{'errors' if result.hidden_warnings else 'findings'}"
    errors = format_count(len(result.errors), "error")
    return errors if result.hidden_warnings else f"{errors}, {format_count(len(result.warnings), 'warning')}"


def _describe_unfinished_runs(result: Result) -> str:
    count = sum(run.status != "ok" for run in result.runs or ())
    return (
        f"{format_count(count, 'rerun')} stopped early, so results past that point are unknown."
        if count
        else ""
    )


def _describe_disabled_rules(result: Result) -> str:
    """Describe the disabled default rules, but only if there are no findings or the majority is disabled."""
    is_majority = result.rules_off > result.rules_on
    if not result.rules_off or (result.findings and not is_majority):
        return ""
    total = result.rules_on + result.rules_off
    return (
        f"{'Most' if is_majority else 'Some'} rules were off: "
        f"{result.rules_on} of the {total} default ones ran."
    )


def _describe_hidden_findings(result: Result) -> str:
    parts = [format_count(result.hidden_warnings, "warning")] if result.hidden_warnings else []
    parts += [f"{result.suppressed:,} suppressed"] if result.suppressed else []
    parts += [f"{result.baselined:,} in the baseline"] if result.baselined else []
    sentences = [f"Not shown: {', '.join(parts)}."] if parts else []
    if result.stale:
        stale = format_count(
            result.stale, "baseline entry no longer applies", "baseline entries no longer apply"
        )
        sentences.append(f"{stale}: run with --prune-baseline.")
    return " ".join(sentences)


def _describe_skipped(result: Result) -> str:
    parts = [format_count(count, reason) for reason, count in sorted(result.skipped.items())]
    if result.skipped_cells:
        parts.append(format_count(result.skipped_cells, "cell that is", "cells that are") + " not Python")
    return f"Skipped {', '.join(parts)}." if parts else ""


def _describe_not_run(result: Result) -> Iterator[str]:
    for reason in sorted({file.reason for file in result.not_run}):
        paths = [file.path for file in result.not_run if file.reason == reason]
        path_list = ", ".join(paths[:MAX_LISTED_PATHS])
        if len(paths) > MAX_LISTED_PATHS:
            path_list += f" and {len(paths) - MAX_LISTED_PATHS:,} more; `--format json` lists them"
        yield f"Did not run {format_count(len(paths), 'file')} ({reason}): {path_list}."


def _describe_assumptions(result: Result) -> list[str]:
    parts = [
        f"{version} for {format_count(count, 'file')}" for version, count in result.assumed.most_common()
    ]
    if len(parts) > MAX_ASSUMPTIONS:
        parts[MAX_ASSUMPTIONS - 1 :] = [
            f"... and {len(parts) - MAX_ASSUMPTIONS + 1} more; `--format json` lists them"
        ]
    if len(parts) > 2:
        return ["Assumed:", *(f"  {part}" for part in parts)]
    return [f"Assumed {', and '.join(parts)}."] if parts else []


def _describe_fixable(result: Result) -> Iterator[str]:
    counts = Counter(mode for finding in result.findings for mode in list_fix_modes(finding))
    if parts := [f"{counts[mode]:,} with `arviz-audit {mode}`" for mode in FixMode if counts[mode]]:
        yield f"Fixable: {', '.join(parts)}."
    if count := count_conflicting_fixes(result):
        yield (
            f"For {format_count(count, 'call')} these differ: `check --fix` writes out today's interval, "
            "and `migrate` restores that of ArviZ 0.x."
        )


def count_conflicting_fixes(result: Result) -> int:
    """Count the calls that `check --fix` and `migrate` would leave with different intervals."""
    return sum(
        finding.actual != DEFAULTS[MajorVersion.V0]
        for finding in result.findings
        if describe_fix_difference(finding)
    )


def format_statistics(result: Result) -> list[str]:
    counts = Counter((finding.code, finding.severity, finding.name) for finding in result.findings)
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [f"{count:6,}  {code}  {severity:7}  {name}" for (code, severity, name), count in ordered]


def sort_by_priority[AnyFinding: Finding](findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """Sort `findings` most severe first, for services that limit how many they show."""
    return sorted(findings, key=get_priority_key)


def get_priority_key(finding: Finding) -> tuple[bool, int]:
    """Return a sort key that orders errors before warnings, and then by `FAMILY_PRIORITY`."""
    return finding.severity is not Severity.ERROR, FAMILY_PRIORITY.index(finding.family)
