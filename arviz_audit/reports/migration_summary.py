"""The terminal report of `migrate`: the totals, then the remaining manual work, and the notes last."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from arviz_audit.core.migration_results import MigratedFile, RequirementChange
from arviz_audit.core.model import Finding, Location
from arviz_audit.reports.colors import SEVERITY_COLORS, Styler
from arviz_audit.reports.messages import format_count, format_location, to_sentence
from arviz_audit.reports.result import Result

MAX_NOTE_LOCATIONS = 5
MAX_LISTED_FILES = 20  # in a list of ready or skipped files
MIN_FILES_FOR_HELPERS_HINT = 5
REASON_SEPARATOR = " `migrate` leaves it, since "


def render_report(result: Result, *, color: bool = False) -> str:
    styler, files = Styler(color), result.migrated or []
    sections = [
        render_totals(result, styler),
        _render_manual_work(result, files, styler),
        _render_requirements(result.requirements, styler),
        _render_ready_files(files, styler),
        _render_skipped_files(files, styler),
        _render_notes(files, styler),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def render_totals(result: Result, styler: Styler) -> Iterator[str]:
    files = result.migrated
    if not files:
        yield f"Nothing to port: no use of ArviZ in {format_count(result.files, 'file')}."
        return
    counts, changes = Counter(file.status for file in files), [file.changes for file in files if file.changes]
    parts = [
        f"{format_count(counts['ready'] + counts['unchanged'], 'file is', 'files are')} ready for ArviZ 1",
        f"{format_count(counts['partial'], 'needs', 'need')} a person",
        *([f"{format_count(counts['skipped'], 'was', 'were')} skipped"] if counts["skipped"] else []),
    ]
    yield styler(f"{', '.join(parts)}.", bold=True)
    changes_text = f"{format_count(sum(changes), 'change')} in {format_count(len(changes), 'file')}"
    if not changes:
        yield "Nothing was changed."
    elif result.is_preview:
        yield f"Would make {changes_text}; nothing was written, and line numbers are those after the change."
    else:
        yield f"Made {changes_text}. Saved outputs are as they were, so run the notebooks again."
    if sum(len(file.helpers) > 3 for file in files) >= MIN_FILES_FOR_HELPERS_HINT and result.is_preview:
        yield "Many files would get copies of the same helpers. `--helpers MODULE` puts them in one place."


def _render_manual_work(result: Result, files: list[MigratedFile], styler: Styler) -> Iterator[str]:
    by_path = defaultdict(list)
    for finding in result.findings:
        by_path[finding.place.path].append(finding)
    unfinished_files = [file for file in files if file.status == "partial" or file.path in by_path]
    if unfinished_files:
        yield styler("Needs a person:", bold=True)
    for file in unfinished_files:
        yield f"  {styler(file.path, bold=True)}"
        if file.status == "partial" and file.reason:
            yield styler(f"    {to_sentence(file.reason)}")
        for finding in by_path[file.path]:
            yield from _render_finding(finding, styler)


def _render_finding(finding: Finding, styler: Styler) -> Iterator[str]:
    advice, _, reason = f" {finding.advice}".partition(REASON_SEPARATOR)
    code = styler(finding.code, SEVERITY_COLORS[finding.severity], bold=True)
    yield f"    {styler(format_location(finding.place))}: {code} {styler(finding.message)}"
    details = {"Code": finding.place.excerpt.strip(), "Why": to_sentence(reason), "Do": advice.strip()}
    for label, text in (details | {"Try": finding.suggestion}).items():
        if text:
            yield f"      {styler(f'{label}:'.ljust(5), 'cyan')} {styler(text)}"


def _render_requirements(changes: list[RequirementChange], styler: Styler) -> Iterator[str]:
    if changes:
        yield styler("Requirements:", bold=True)
    for change in changes:
        if change.line:
            action = f"{change.path}:{change.line}: " + (
                f"change `{change.old}` to `{change.new}`" if change.new else f"`{change.old}`"
            )
        elif change.path:
            action = f"{change.path}: add `{change.new}`" if change.new else change.path
        else:
            action = change.new.ljust(18)
        yield styler(f"  {action}  # {change.reason}" if change.reason else f"  {action}")


def _truncate_lines(lines: list[str], limit: int, indent: str) -> list[str]:
    overflow = [f"{indent}... and {len(lines) - limit:,} more; `--format json` lists them"]
    return lines if len(lines) <= limit + 1 else lines[:limit] + overflow


def _render_ready_files(files: list[MigratedFile], styler: Styler) -> Iterator[str]:
    ready = [file for file in files if file.status in ("ready", "unchanged")]
    if ready:
        yield styler("Ready for ArviZ 1:", bold=True)
    lines = []
    for file in ready:
        helpers = f", {format_count(len(file.helpers), 'helper')}" if file.helpers else ""
        lines.append(
            styler(
                f"  {file.path} "
                f"({format_count(file.changes, 'change') if file.changes else 'unchanged'}{helpers})"
            )
        )
    yield from _truncate_lines(lines, MAX_LISTED_FILES, "  ")


def _render_skipped_files(files: list[MigratedFile], styler: Styler) -> Iterator[str]:
    by_reason = defaultdict(list)
    for file in files:
        if file.status == "skipped":
            by_reason[file.reason].append(styler(f"  {file.path}"))
    for reason, lines in by_reason.items():
        yield styler(f"Skipped, since {reason}:", bold=True)
        yield from lines if "--from" in reason else _truncate_lines(lines, MAX_LISTED_FILES, "  ")


def _render_notes(files: list[MigratedFile], styler: Styler) -> Iterator[str]:
    locations: dict[str, list[Location]] = defaultdict(list)
    for note in (note for file in files for note in file.notes):
        locations[note.text].append(note.place)
    if locations:
        yield styler("Ported, but worth a look:", bold=True)
    for text in sorted(locations):
        yield styler(f"  {text}")
        yield from _truncate_lines(
            [styler(f"    {format_location(location)}") for location in locations[text]],
            MAX_NOTE_LOCATIONS,
            "    ",
        )
