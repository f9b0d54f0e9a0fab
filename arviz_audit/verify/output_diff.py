"""Align and compare the printed, displayed, raised and written outputs of both versions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec.structs import replace

from arviz_audit.core.verification_results import Difference
from arviz_audit.rerun.event_log import CapturedOutput, Event
from arviz_audit.verify.column_mapping import parse_label
from arviz_audit.verify.line_mapping import LineMapper
from arviz_audit.verify.table_diff import compare_tables, describe_table
from arviz_audit.verify.text_diff import Change, TextComparator

MAX_EXACT_ALIGNMENT_LINES = 2000  # above this, frequent lines are ignored during alignment
MAX_TEXT_LENGTH = 500


def align_sequences[Item](
    old: Sequence[Item], new: Sequence[Item], key: Callable[[Item], Hashable]
) -> Iterator[tuple[Item | None, Item | None]]:
    """Yield pairs aligned by `key`, not by position, since a port moves, splits and adds statements."""
    old_keys, new_keys = list(map(key, old)), list(map(key, new))
    if old_keys == new_keys:
        yield from zip(old, new, strict=True)
        return
    matcher = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > MAX_EXACT_ALIGNMENT_LINES)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(old[old_start:old_end], new[new_start:new_end])


def find_output_differences(
    old: list[Event], new: list[Event], comparator: TextComparator, map_line: LineMapper
) -> Iterator[Difference]:
    def get_alignment_key(output: CapturedOutput) -> Hashable:
        return (
            tuple(sorted(parse_label(row).key for row in output.table.rows[:3]))
            if output.table
            else comparator.get_alignment_key(output.text)
        )

    old_streams, new_streams = _group_into_streams(old, comparator), _group_into_streams(new, comparator)
    for name in {**old_streams, **new_streams}:
        pairs = align_sequences(old_streams[name], new_streams[name], get_alignment_key)
        if name and not (old_streams[name] and new_streams[name]):  # only one version wrote this file
            pairs = iter(
                [(_summarize_written_file(old_streams[name]), _summarize_written_file(new_streams[name]))]
            )
        for before, after in pairs:
            output = after or before
            assert output is not None
            position = (output.cell, output.line) if after else map_line(output.cell, output.line)
            for change in _compare_outputs(before, after, comparator):
                texts = (f"{output.file}: {text}" if output.file and text else text for text in change[:2])
                yield Difference(*position, *(text[:MAX_TEXT_LENGTH] for text in texts), change.reason)  # type: ignore[call-arg]


def _summarize_written_file(chunks: list[CapturedOutput]) -> CapturedOutput | None:
    return replace(chunks[0], text="is written", table=None) if chunks else None


def _compare_outputs(
    old: CapturedOutput | None, new: CapturedOutput | None, comparator: TextComparator
) -> Iterator[Change]:
    if old and new and old.table and new.table:
        yield from compare_tables(old.table, new.table, comparator, is_file=bool(old.file))
        return
    texts = [
        describe_table(output.table) if output and output.table else output.text.strip() if output else ""
        for output in (old, new)
    ]
    if (reason := comparator.classify_difference(*texts)) is not None:
        yield Change(*_trim_common_prefix(*texts), reason)


def _trim_common_prefix(old: str, new: str) -> tuple[str, str]:
    """Trim a long common prefix, so that both lines start shortly before their first difference."""
    prefix_length = next(
        (
            index
            for index, (old_char, new_char) in enumerate(zip(old, new, strict=False))
            if old_char != new_char
        ),
        0,
    )
    start = prefix_length - 40 if prefix_length > 80 else 0
    return "..." * bool(start) + old[start:], "..." * bool(start) + new[start:]


def _group_into_streams(events: list[Event], comparator: TextComparator) -> dict[str, list[CapturedOutput]]:
    """Group the output lines and tables by file name. The key "" holds the printed and displayed ones."""
    streams: dict[str, list[CapturedOutput]] = defaultdict(list)
    background_output: dict[str, list[str]] = defaultdict(list)
    for event in events:
        if output := event.output:
            chunks = (
                [output]
                if output.table
                else [replace(output, text=line) for line in _split_visible_lines(output.text)]
            )
            streams[comparator.mask_times(output.file)] += chunks or ([output] if output.file else [])
        if event.background_output:
            background_output[event.background_output[0]].append(event.background_output[1])
    # Sort the output of threads and subprocesses, whose order is not deterministic.
    lines = sorted(
        line for chunks in background_output.values() for line in _split_visible_lines("".join(chunks))
    )
    streams[""] += (CapturedOutput(None, None, "printed", text=line) for line in lines)
    return streams


def _split_visible_lines(text: str) -> list[str]:
    """Return the non-blank lines of `text`, without text that a carriage return overwrote."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return [line for line in lines if line.strip()]
