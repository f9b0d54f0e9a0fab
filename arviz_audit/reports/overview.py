"""The summary at the top of the HTML and Markdown reports, and the suggested next commands."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from arviz_audit.core.model import Family, Finding, FixMode, Severity
from arviz_audit.core.rerun_results import Run
from arviz_audit.engine.selection import get_unchecked_input_codes
from arviz_audit.reports.file_groups import FileReport
from arviz_audit.reports.messages import count_conflicting_fixes, format_count, list_fix_modes
from arviz_audit.reports.result import Result
from arviz_audit.rerun.ranking import has_zero_flip

MAX_COMMAND_PATHS = 4  # in a suggested command
MAX_TOP_FILES = 3
# The singular and plural phrases that summarize the findings of each severity and family.
SUMMARY_PHRASES = {
    (Severity.ERROR, Family.PROSE): ("passage misstates its interval", "passages misstate their interval"),
    (Severity.ERROR, Family.NUMBER): (
        "number or conclusion does not hold",
        "numbers or conclusions do not hold",
    ),
    (Severity.ERROR, Family.API): (
        "place in the code fails or misleads on the ArviZ that it runs on",
        "places in the code fail or mislead on the ArviZ that they run on",
    ),
    (Severity.WARNING, Family.API): (
        "place in the code breaks or changes its meaning on ArviZ 1",
        "places in the code break or change their meaning on ArviZ 1",
    ),
    (Severity.WARNING, Family.PROSE): ("passage may stop being true", "passages may stop being true"),
    (Severity.WARNING, Family.NUMBER): ("number moves, or may be stale", "numbers move, or may be stale"),
}
FAMILY_PHRASES = {
    Family.DEFAULT: (
        "call leaves its interval to a default that changed",
        "calls leave their interval to a default that changed",
    ),
    Family.INPUT: ("finding is about the audit's own setup", "findings are about the audit's own setup"),
}
UNCHECKED_PHRASES = (
    "file or cell was not checked or run to its end",
    "files or cells were not checked or run to their end",
)
FIX_DESCRIPTIONS = {
    FixMode.MIGRATE: "Ports the code to ArviZ 1, and keeps the intervals that it gave on 0.x.",
    FixMode.KEEP_NUMBERS: "If the code is right, this rewords the text to say what was computed.",
    FixMode.KEEP_PROSE: "If the text is right, this makes the call compute what it says. Numbers move.",
    FixMode.PIN: "Writes out the kind and level that each call gives today. No number changes.",
}
RERUN_DESCRIPTION = (
    "Optional. Shows which results move with the defaults, by running your code in a scratch copy."
)
INTERACTIVE_STEP = (
    "check --fix --interactive",
    "Shows you each contradiction, and changes the code or the text as you choose.",
)
VERIFY_STEP = (
    "verify --old-python OLD_PYTHON",
    "Runs the code before and after the port on the same draws, and compares the results. It edits nothing. "
    "For OLD_PYTHON, give an interpreter that has ArviZ 0.x.",
)
PREVIEW_TEMPLATE = (
    "Nothing was written. The port would be {0}, and the lines and cells below are counted after it."
)
MIGRATE_STEP = (
    "migrate",
    "Makes these changes, and lists what is left. Repeat any other options of this run.",
)


class SummarySection(Struct, frozen=True):
    heading: str
    sentences: list[str]
    has_problems: bool
    severity: Severity | None = None  # of the findings that the section summarizes


class SuggestedCommand(Struct, frozen=True):
    line: str
    description: str


def get_command_name(result: Result) -> str:
    if result.verified is not None:
        return "verify"
    return "migrate" if result.migrated is not None else "check" if result.runs is None else "rerun"


def format_invocation(result: Result) -> str:
    return get_command_name(result) + " --diff" * result.is_preview


def build_sections(result: Result, files: Sequence[FileReport]) -> list[SummarySection]:
    """Return the summary sections, starting with the one specific to the command that produced `result`."""
    posterior_runs = [run for run in result.runs or () if run.is_saved_posterior]
    sections = [
        *_summarize_verification(result),
        *_summarize_migration(result),
        *_summarize_rerun(result, files),
        *_summarize_saved_posteriors(posterior_runs),
    ]
    has_checked_files = get_command_name(result) in ("check", "rerun") and result.files > len(posterior_runs)
    if result.errors or has_checked_files:
        sections.append(_summarize_findings("Wrong today", Severity.ERROR, result.errors))
    if result.warnings or (has_checked_files and not result.hidden_warnings):
        sections.append(_summarize_findings("At risk in an upgrade", Severity.WARNING, result.warnings))
    return sections


def select_top_files(files: Sequence[FileReport]) -> Sequence[FileReport]:
    """Return the first few `files` that have problems; none if the report has only one file."""
    problem_files = [file for file in files if file.findings or file.problem_count]
    return problem_files[:MAX_TOP_FILES] if len(files) > 1 else []


def _summarize_findings(heading: str, severity: Severity, findings: Sequence[Finding]) -> SummarySection:
    by_phrases = defaultdict(list)
    for finding in findings:
        phrases = SUMMARY_PHRASES.get((severity, finding.family)) or FAMILY_PHRASES[finding.family]
        by_phrases[UNCHECKED_PHRASES if finding.code in get_unchecked_input_codes() else phrases].append(
            finding
        )
    sentences = []
    for phrases, group in sorted(by_phrases.items(), key=lambda item: -len(item[1])):
        calls = {finding.related[0].place if finding.related else None for finding in group}
        calls_text = f"; they come from {format_count(len(calls), 'call')}"
        sentences.append(
            f"{format_count(len(group), *phrases)}"
            f"{calls_text * (None not in calls and len(calls) < len(group))}."
        )
    heading = f"{heading}: {format_count(len(findings), severity) if findings else f'no {severity}s'}"
    return SummarySection(heading, sentences, bool(findings), severity)


def _summarize_rerun(result: Result, files: Sequence[FileReport]) -> Iterator[SummarySection]:
    runs = [run for run in result.runs or () if not run.is_saved_posterior]
    if result.runs is None or (result.runs and not runs):
        return
    changed_count = sum(file.changed_output_count for file in files)
    finished_count = sum(run.status == "ok" for run in runs)
    unfinished_count = len(runs) - finished_count
    unreplayed_count = sum(len(run.not_replayed) for run in runs)
    sentences = [f"{format_count(finished_count, 'file')} ran to the end."] if finished_count else []
    if unfinished_count:
        sentences.append(
            f"{format_count(unfinished_count, 'file')} stopped early, so results past that point are unknown."
        )
    if unreplayed_count:
        sentences.append(
            f"{format_count(unreplayed_count, 'statement')} could not be tried under both defaults."
        )
    if changed_count:
        summary = format_count(changed_count, "result")
    else:
        summary = (
            "not known"
            if unfinished_count
            else "none seen"
            if unreplayed_count
            else "none"
            if finished_count
            else "nothing ran"
        )
    yield SummarySection(
        f"Changed by the defaults: {summary}", sentences, bool(changed_count or unfinished_count)
    )


def _summarize_saved_posteriors(runs: Sequence[Run]) -> Iterator[SummarySection]:
    intervals = [interval for run in runs for interval in run.intervals]
    if not intervals:
        return
    changed_count = sum(interval.old.spec != interval.new.spec for interval in intervals)
    flipped_count = sum(map(has_zero_flip, intervals))
    zero_note = f"For {flipped_count:,} of them, only one of the old and the new interval covers zero."
    heading = f"Saved intervals that the defaults change: {changed_count:,} of {len(intervals):,}"
    yield SummarySection(
        heading, [zero_note if flipped_count else "None of them crosses zero as it moves."], flipped_count > 0
    )


def _summarize_migration(result: Result) -> Iterator[SummarySection]:
    if result.migrated is None:
        return
    counts = Counter(file.status for file in result.migrated)
    change_counts = [file.changes for file in result.migrated if file.changes]
    changes_text = (
        f"{format_count(sum(change_counts), 'change')} in {format_count(len(change_counts), 'file')}"
    )
    sentences = [
        (
            len(change_counts),
            PREVIEW_TEMPLATE.format(changes_text) if result.is_preview else f"The port is {changes_text}.",
        ),
        (counts["partial"], f"{format_count(counts['partial'], 'file needs', 'files need')} work by hand."),
        (counts["unchanged"], f"{format_count(counts['unchanged'], 'file')} needed no change."),
        (counts["skipped"], f"{format_count(counts['skipped'], 'file was', 'files were')} skipped."),
    ]
    status = "Would be ready once ported" if result.is_preview else "Ported and ready"
    heading = f"{status}: {counts['ready']:,} of {format_count(counts['ready'] + counts['partial'], 'file')}"
    yield SummarySection(heading, [text for count, text in sentences if count], counts["partial"] > 0)


def _summarize_verification(result: Result) -> Iterator[SummarySection]:
    if result.verified is None:
        return
    counts = Counter(file.status for file in result.verified)
    total = len(result.verified)
    unfinished_count = total - counts["same"] - counts["differs"]
    figure_count = sum(len(file.figures) for file in result.verified)
    sentences = [
        (counts["differs"], f"{format_count(counts['differs'], 'file gives', 'files give')} other results."),
        (unfinished_count, f"{format_count(unfinished_count, 'file')} could not be compared to the end."),
        (
            figure_count,
            f"{format_count(figure_count, 'figure is', 'figures are')} left for you to compare by eye.",
        ),
    ]
    heading = f"The same after the port: {counts['same']:,} of {format_count(total, 'file')}"
    yield SummarySection(heading, [text for count, text in sentences if count], counts["same"] < total)


def format_command(result: Result, command: str, paths: Sequence[str]) -> str:
    """Return the command line for `command` on `paths`, quoted for a POSIX shell."""
    quoted_paths = [
        shlex.quote(f"./{path}" if path.startswith("-") else path) for path in paths if path != "."
    ]
    flags = [
        f"{flag} {shlex.quote(value)}"
        for flag, value in result.flags
        if command.startswith("check") or (command.startswith("migrate") and flag == "--arviz")
    ]
    return " ".join(
        [
            "arviz-audit",
            command,
            *flags,
            *(quoted_paths if len(quoted_paths) <= MAX_COMMAND_PATHS else ["PATH..."]),
        ]
    )


def suggest_steps(result: Result) -> list[list[SuggestedCommand]]:
    """Return the suggested steps in order, each as a list of alternative commands."""
    return [
        [
            SuggestedCommand(format_command(result, command, result.paths), description)
            for command, description in choices
        ]
        for choices in _iter_steps(result)
        if choices
    ]


def _iter_steps(result: Result) -> Iterator[list[tuple[str, str]]]:
    """Yield the steps. `migrate` precedes `--fix`, which would make the wrong defaults explicit."""
    counts = Counter(
        mode
        for finding in result.findings
        for mode in ([FixMode.MIGRATE] if FixMode.MIGRATE in finding.fixable else list_fix_modes(finding))
    )

    def suggest_fixes(*modes: FixMode) -> list[tuple[str, str]]:
        return [
            (mode, f"{FIX_DESCRIPTIONS[mode]} It fixes {format_count(counts[mode], 'finding')}.")
            for mode in modes
            if counts[mode]
        ]

    if get_command_name(result) == "check" and any(
        finding.family is Family.DEFAULT for finding in result.findings
    ):
        yield [("rerun", RERUN_DESCRIPTION)]
    has_port = any(file.changes for file in result.migrated or ())
    yield [MIGRATE_STEP] if has_port and result.is_preview else suggest_fixes(FixMode.MIGRATE)
    if counts[FixMode.MIGRATE]:
        yield [VERIFY_STEP]
    yield suggest_fixes(FixMode.PIN)
    has_contradictions = any(finding.family is Family.PROSE for finding in result.errors)
    yield [INTERACTIVE_STEP] * has_contradictions + suggest_fixes(FixMode.KEEP_NUMBERS, FixMode.KEEP_PROSE)
    if not (has_port and result.is_preview):  # otherwise `MIGRATE_STEP` lists the remaining work
        yield _suggest_final_step(result)
    if has_port and not counts[FixMode.MIGRATE]:
        yield [VERIFY_STEP]


def _suggest_final_step(result: Result) -> list[tuple[str, str]]:
    if result.verified is not None:
        has_failures = any(file.status != "same" for file in result.verified)
        return [(VERIFY_STEP[0], "Compares again, once you have mended what is listed below.")] * has_failures
    manual_count = sum(not finding.fixable for finding in result.findings)
    manual_text = format_count(
        manual_count, "finding has no command of its own", "findings have no command of their own"
    )
    return [(get_command_name(result), f"Lists what is left for you to edit. Today {manual_text}.")] * bool(
        manual_count
    )


def list_step_notes(result: Result) -> list[str]:
    """Return the notes that apply to the suggested commands as a whole."""
    modes = {mode for finding in result.findings for mode in list_fix_modes(finding)}
    notes = []
    if count := count_conflicting_fixes(result):
        notes.append(
            f"For {format_count(count, 'call')}, `migrate` and `check --fix` differ: the first restores the "
            "interval of ArviZ 0.x, and the second writes out today's. The one that you run first decides."
        )
    if modes & {FixMode.KEEP_NUMBERS, FixMode.KEEP_PROSE}:
        notes.append("Choose `--keep` file by file, since only you know which side is right.")
    if modes:
        notes.append("Add `--diff` to a command that edits, to see its changes without making them.")
    return notes
