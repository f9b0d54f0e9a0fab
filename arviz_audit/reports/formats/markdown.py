"""The `markdown` format, for a pull request or job summary: an overview, then the most severe files."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.migration_results import MigratedFile, RequirementChange
from arviz_audit.core.model import Confidence, Finding, Location
from arviz_audit.core.rerun_results import ObservedInterval, Run
from arviz_audit.core.verification_results import Difference, Verified
from arviz_audit.reports import messages, overview
from arviz_audit.reports.cause_groups import CauseGroup
from arviz_audit.reports.file_groups import FileReport, group_by_file, group_unmodified_files
from arviz_audit.reports.line_diff import diff_lines
from arviz_audit.reports.messages import format_count, format_position, format_relative_position
from arviz_audit.reports.result import Result
from arviz_audit.reports.terminal import sanitize_lines, sanitize_text
from arviz_audit.rerun.ranking import format_bounds, has_zero_flip, rank_intervals

MAX_REPORT_LENGTH = 60_000  # a GitHub comment is limited to 65,536 characters
MAX_ITEMS = 20  # per kind and file, so that one file cannot fill the report
MAX_INTERVALS = 10
MAX_EXPANDED_FILES = 3  # with more files than this, all are collapsed
CODE_SPAN = compile_lazily(r"`([^`]++)`")
MARKUP = compile_lazily(r"[\\`*_\[\]<>|&~$]|^[#+=-]|(?<=^\d)[.)]")
# GitHub detects mentions, issue numbers, URLs and emoji after unescaping, so escapes do not prevent them.
AUTOLINK = compile_lazily(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]++:)|www(?=\.)")
DETAILS_END_TAG = "</details>"
WORD_JOINER = "&#8288;"


def render_report(result: Result) -> str:
    blocks, remaining_length, is_in_details = [], MAX_REPORT_LENGTH, False
    for block in _render_blocks(result):
        remaining_length -= len(block) + 2
        if remaining_length < 0:
            blocks += [DETAILS_END_TAG] * is_in_details
            blocks.append("The rest does not fit here. `--output audit.html` gives the whole report.")
            break
        blocks.append(block)
        is_in_details = block.startswith("<details>") or (is_in_details and block != DETAILS_END_TAG)
    return "\n\n".join(blocks) + "\n"


def _render_blocks(result: Result) -> Iterator[str]:
    files = group_by_file(result)
    yield from _render_overview(result, files)
    yield from _render_requirements(result.requirements)
    for reason, paths in group_unmodified_files(result).items():
        path_list = ", ".join(map(_render_code_span, paths[:MAX_EXPANDED_FILES])) + ", …" * (
            len(paths) > MAX_EXPANDED_FILES
        )
        yield f"{format_count(len(paths), 'file')} {_escape_markdown(reason)} ({path_list})."
    for file in files:
        yield from _render_file(file, is_collapsed=len(files) > MAX_EXPANDED_FILES)


def _render_overview(result: Result, files: Sequence[FileReport]) -> Iterator[str]:
    yield f"## arviz-audit {overview.format_invocation(result)}"
    yield _escape_markdown(messages.format_totals(result))
    for failure in result.failures[:MAX_ITEMS]:
        yield f"**The tool failed.** {_escape_markdown(failure.partition(chr(10))[0])}"
    if topics := overview.build_sections(result, files):
        yield "\n".join(f"- **{topic.heading}.** {' '.join(topic.sentences)}".rstrip() for topic in topics)
    if top_files := overview.select_top_files(files):
        yield f"Start with {', '.join(_render_code_span(file.path) for file in top_files)}."
    if steps := overview.suggest_steps(result):
        yield "Run these in order:"
        yield "\n".join(f"{number}. {_render_step(choices)}" for number, choices in enumerate(steps, 1))
    if remarks := overview.list_step_notes(result):
        yield " ".join(remarks)
    if lines := [
        *messages.list_caveats(result),
        *result.notes[:MAX_ITEMS],
        *_render_overflow(result.notes, "note"),
    ]:
        yield "\\\n".join(_escape_markdown(line.strip()) for line in lines)


def _render_step(choices: Sequence[overview.SuggestedCommand]) -> str:
    return "\\\n   Or ".join(
        f"{_render_code_span(command.line)}: {command.description}" for command in choices
    )


def _render_requirements(changes: Sequence[RequirementChange]) -> Iterator[str]:
    if changes:
        yield "### Requirements to change"
    for change in changes:
        path_text = _render_code_span(change.path) if change.path else "Your requirements"
        line = f", line {change.line}" if change.line else ""
        yield f"{path_text}{line}" + (f": {_escape_markdown(change.reason)}" if change.reason else "")
        yield _render_diff(change.old, change.new)


def _render_file(file: FileReport, is_collapsed: bool) -> Iterator[str]:
    status = ", ".join([*file.count_labels, *file.status_labels]) or "no findings"
    if is_collapsed:
        yield f"<details><summary><code>{escape(sanitize_text(file.path))}</code>: {status}</summary>"
    else:
        yield f"### {_render_code_span(file.path)}: {status}"
    yield from _render_verification(file.verified) if file.verified else ()
    yield from _render_migration(file.migrated, file.is_preview) if file.migrated else ()
    causes = file.causes
    for cause in causes[:MAX_ITEMS]:
        yield from _render_cause(cause)
    yield from _render_overflow(causes, "item")
    yield from _render_run(file.run) if file.run else ()
    if is_collapsed:
        yield DETAILS_END_TAG


def _render_cause(cause: CauseGroup) -> Iterator[str]:
    call = cause.call if len(cause.findings) > 1 else None
    if call:
        position_text = _escape_markdown(format_relative_position(call.place, cause.top_finding.place.path))
        yield f"**{len(cause.findings)} findings come from one call** at {position_text}:"
        yield from _render_quotations(call.place)
    for group in cause.groups[:MAX_ITEMS]:
        blocks = "\n\n".join(_render_finding_group(group, cause if call else None))
        yield "- " + blocks.replace("\n", "\n  ").replace("\n  \n", "\n\n") if call else blocks
    yield from _render_overflow(cause.groups, "message")


def _render_finding_group(group: Sequence[Finding], parent: CauseGroup | None) -> Iterator[str]:
    first = group[0]
    locations = [
        finding.place for finding in group if not (parent and parent.is_call_location(finding.place))
    ]
    position_text = "; ".join(
        format_position(location) for location in locations[:MAX_ITEMS] if location.quotation
    )
    yield (
        f"**{first.severity} {first.code}**{f' at {position_text}' if position_text else ''}: "
        f"{_escape_markdown(first.message)}"
    )
    yield from _render_quotations(*locations[:MAX_ITEMS])
    yield from _render_overflow(locations, "place")
    for related in first.related[1 if parent else 0 :]:
        yield _escape_markdown(
            f"At {format_relative_position(related.place, first.place.path)}: {related.label}"
        )
        yield from _render_quotations(related.place)
    fixes = " or ".join(f"`arviz-audit {mode}`" for mode in messages.list_fix_modes(first))
    sentences = [
        f"**Medium confidence.** {messages.MEDIUM_CONFIDENCE_NOTE}"
        if first.confidence is Confidence.MEDIUM
        else "",
        _escape_markdown(first.advice),
        fixes and f"Fix it with {fixes}.",
        messages.describe_fix_difference(first),
        first.suggestion and "Code to paste:",
    ]
    if any(sentences):
        yield " ".join(filter(None, sentences))
    if first.suggestion:
        yield _render_code_block(first.suggestion, "python")


def _render_run(run: Run) -> Iterator[str]:
    yield f"{_escape_markdown(messages.describe_run_status(run))}."
    outputs = [output for output in run.changed_outputs if output.decisive]
    for output in outputs[:MAX_ITEMS]:
        position_text = _escape_markdown(messages.format_output_position(output))
        yield f"**A result changes** at {position_text}, from the old defaults to the new:"
        yield _render_diff(output.old, output.new)
    yield from _render_overflow(outputs, "changed result")
    if intervals := rank_intervals(run):
        headers = ["Variable", *["Call"] * (not run.is_saved_posterior), "Old defaults", "New defaults"]
        rows = (_format_interval_cells(interval, run) for interval in intervals[:MAX_INTERVALS])
        header_row, *body_rows = (f"| {' | '.join(cells)} |" for cells in (headers, *rows))
        yield "\n".join([header_row, "|---" * len(headers) + "|", *body_rows])
        yield from _render_overflow(intervals, "interval", MAX_INTERVALS)
    for statement in run.not_replayed[:MAX_ITEMS]:
        yield (
            f"Not tried under both defaults at {format_position(statement)}: "
            f"{_escape_markdown(statement.reason)}"
        )
    yield from _render_overflow(run.not_replayed, "statement")


def _format_interval_cells(interval: ObservedInterval, run: Run) -> list[str]:
    old, new = (f"{bounds.spec} {format_bounds(interval, bounds)}" for bounds in (interval.old, interval.new))
    variable = _render_code_span(interval.variable).replace("|", "\\|")
    zero_note = ", and only one covers zero" * has_zero_flip(interval)
    return [variable, *[format_position(interval)] * (not run.is_saved_posterior), old, new + zero_note]


def _render_migration(migrated: MigratedFile, is_preview: bool) -> Iterator[str]:
    if sentences := messages.describe_migration(migrated, is_preview):
        yield _escape_markdown(" ".join(sentences))
    for note in migrated.notes[:MAX_ITEMS]:
        yield f"Worth a look at {format_position(note.place)}: {_escape_markdown(note.text)}"
    yield from _render_overflow(migrated.notes, "note")


def _render_verification(verified: Verified) -> Iterator[str]:
    if verified.cause:
        yield _escape_markdown(messages.to_sentence(verified.cause))
    yield from _render_differences("**It differs**", verified.differences)
    yield from _render_differences("A harmless difference", verified.harmless)
    if figures := verified.figures:  # GitHub and GitLab drop images that are embedded in Markdown
        position_text = "; ".join(dict.fromkeys(map(format_position, figures[:MAX_ITEMS])))
        yield (
            f"`--output audit.html` shows {format_count(len(figures), 'figure')} "
            f"before and after ({position_text})."
        )


def _render_differences(heading: str, differences: Sequence[Difference]) -> Iterator[str]:
    for difference in differences[:MAX_ITEMS]:
        reason = f" ({_escape_markdown(difference.reason)})" if difference.reason else ""
        yield f"{heading} at {format_position(difference)}{reason}:"
        yield _render_diff(difference.old, difference.new)
    yield from _render_overflow(differences, "difference")


def _render_overflow(items: Sequence[object], noun: str, limit: int = MAX_ITEMS) -> Iterator[str]:
    if len(items) > limit:
        yield f"… and {format_count(len(items) - limit, f'more {noun}')}."


def _render_quotations(*locations: Location) -> Iterator[str]:
    quotations = [location.quotation for location in locations if location.quotation]
    if texts := dict.fromkeys(part.before + part.marked + part.after for part in quotations):
        yield _render_code_block("\n".join(texts), "text")


def _render_diff(old: str, new: str) -> str:
    lines = []
    for row in diff_lines(old, new):
        sides = (("-", row.old), ("+", row.new)) if row.kind == "changed" else ((" ", row.old),)
        lines += [f"{sign} {line}" for sign, line in sides if line is not None]
    return _render_code_block("\n".join(lines), "diff")


def _render_code_block(text: str, language: str) -> str:
    fence = "`" * max(3, _measure_backtick_run(text) + 1)
    return f"{fence}{language}\n{sanitize_lines(text.rstrip())}\n{fence}"


def _render_code_span(text: str) -> str:
    backticks, padding = "`" * (_measure_backtick_run(text) + 1), " " * ("`" in text)
    return f"{backticks}{padding}{sanitize_text(text)}{padding}{backticks}"


def _measure_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _escape_markdown(text: str) -> str:
    """Escape all Markdown syntax in `text` except its backtick code spans."""
    pieces = CODE_SPAN.split(sanitize_text(text).strip())
    pieces[::2] = (
        AUTOLINK.sub(rf"\g<0>{WORD_JOINER}", MARKUP.sub(r"\\\g<0>", piece)) for piece in pieces[::2]
    )
    # Separate adjacent code spans, whose backticks would otherwise merge.
    pieces[2:-1:2] = (piece or WORD_JOINER for piece in pieces[2:-1:2])
    pieces[1::2] = map(_render_code_span, pieces[1::2])
    return "".join(pieces)
