"""Map each line of a file's old version to the corresponding line of its new version."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from arviz_audit.rerun.cells import Cell

Position = tuple[int | None, int | None]  # a cell number and a line number
LineMapper = Callable[[int | None, int | None], Position]
BASE_SIMILARITY = 0.2  # of any two cells, so that a cell which was entirely rewritten is still matched


class _Line(NamedTuple):
    position: Position
    text: str


def build_line_mapper(old: list[Cell], new: list[Cell]) -> LineMapper:
    """Return a mapper from `old` to `new` positions. A changed line maps to its most similar replacement."""
    candidates_by_position = {
        line.position: (line.text, candidates)
        for before, after in _iter_cell_groups(old, new)
        for line, candidates in _iter_replacements(_split_lines(before), _split_lines(after))
    }

    @cache
    def map_line(cell: int | None, line: int | None) -> Position:
        text, candidates = candidates_by_position.get((cell, line), ("", []))
        best_match = max(
            candidates, key=lambda other: SequenceMatcher(None, text, other.text).ratio(), default=None
        )
        return best_match.position if best_match else (None, None)

    return map_line


def _iter_cell_groups(old: list[Cell], new: list[Cell]) -> Iterator[tuple[list[Cell], list[Cell]]]:
    """Yield each matched pair with the unmatched cells that follow it, since a port may split a cell."""
    starts = [(0, 0), *_match_cells(old, new)[1:], (len(old), len(new))]
    for (old_start, new_start), (old_end, new_end) in pairwise(starts):
        yield old[old_start:old_end], new[new_start:new_end]


def _match_cells(old: list[Cell], new: list[Cell]) -> list[tuple[int, int]]:
    """Return the ascending pairs of indices whose cells have the highest total similarity of words.

    Equal sources cannot anchor the match: a notebook repeats cells, and a port may edit all of them.
    """
    old_words, new_words = ([set(re.findall(r"\w+", cell.source)) for cell in cells] for cells in (old, new))
    scores = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for row, before in enumerate(old_words):
        for column, after in enumerate(new_words):
            match_score = (
                scores[row][column] + BASE_SIMILARITY + len(before & after) / (len(before | after) or 1)
            )
            scores[row + 1][column + 1] = max(match_score, scores[row][column + 1], scores[row + 1][column])
    row, column, matches = len(old), len(new), []
    while row and column:
        if scores[row][column] == scores[row - 1][column]:
            row -= 1
        elif scores[row][column] == scores[row][column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            matches.append((row, column))
    return matches[::-1]


def _split_lines(cells: list[Cell]) -> list[_Line]:
    return [
        _Line((cell.number, line_number), text.strip())
        for cell in cells
        for line_number, text in enumerate(cell.source.split("\n"), cell.first_line)
        if text.strip()
    ]


def _iter_replacements(old: list[_Line], new: list[_Line]) -> Iterator[tuple[_Line, list[_Line]]]:
    matcher = SequenceMatcher(None, [line.text for line in old], [line.text for line in new])
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        replacements = new[new_start:new_end] or new[max(new_start - 1, 0) :][:1]
        for offset, line in enumerate(old[start:end]):
            yield line, [replacements[offset]] if tag == "equal" else replacements
