"""A side-by-side line diff of two versions of an output."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.reports.messages import format_count

CONTEXT_LINES = 2  # equal lines shown around each changed line
MAX_CHANGED_ROWS = 60
MAX_ALIGNED_LINES = 2000  # alignment is quadratic at worst, so longer outputs are paired by index
WORD_SEPARATOR = compile_lazily(r"(\s+)")


class DiffRow(Struct, frozen=True):
    """One row of a diff. `old` or `new` is None for an absent line; in a gap, both describe the omission."""

    kind: Literal["same", "changed", "gap"]
    old: str | None
    new: str | None


def diff_lines(old: str, new: str) -> list[DiffRow]:
    before, after = (text.rstrip("\n").split("\n") if text else [] for text in (old, new))
    pairs = list(_align_lines(before, after))
    changed_indices = [index for index, (old_line, new_line) in enumerate(pairs) if old_line != new_line]
    # Always show the first line, which is often a table's header.
    visible = {
        0,
        *(
            index + offset
            for index in changed_indices[:MAX_CHANGED_ROWS]
            for offset in range(-CONTEXT_LINES, CONTEXT_LINES + 1)
        ),
    }
    rows, next_index = [], 0
    for index in sorted(index for index in visible if 0 <= index < len(pairs)):
        rows += _collapse_rows(pairs[next_index:index])
        rows.append(DiffRow("same" if pairs[index][0] == pairs[index][1] else "changed", *pairs[index]))
        next_index = index + 1
    return rows + _collapse_rows(pairs[next_index:])


def _align_lines(before: list[str], after: list[str]) -> Iterator[tuple[str | None, str | None]]:
    if len(before) == len(after) or max(len(before), len(after)) > MAX_ALIGNED_LINES:
        yield from zip_longest(before, after)
        return
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        yield from zip_longest(before[start:end], after[new_start:new_end])


def _collapse_rows(pairs: Sequence[tuple[str | None, str | None]]) -> list[DiffRow]:
    changed_count = sum(old_line != new_line for old_line, new_line in pairs)
    if len(pairs) <= 1 and not changed_count:
        return [DiffRow("same", *pair) for pair in pairs]
    text = (
        f"{len(pairs):,} more lines, {changed_count:,} differing"
        if changed_count
        else format_count(len(pairs), "equal line")
    )
    return [DiffRow("gap", f"… {text}", f"… {text}")]


def diff_words(line: str, other_line: str | None) -> list[tuple[str, bool]]:
    """Split `line` into words and whitespace, each paired with whether it differs from `other_line`."""
    words, other_words = WORD_SEPARATOR.split(line), WORD_SEPARATOR.split(other_line or "")
    if len(words) != len(other_words):
        return [(line, True)]
    return [
        (word, word != other and not word.isspace()) for word, other in zip(words, other_words, strict=True)
    ]
