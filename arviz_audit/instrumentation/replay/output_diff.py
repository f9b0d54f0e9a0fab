"""Compare the output and the written files of a statement's control replay and alternate replay."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from ..intervals.alternate_results import BOUND_NAME
from ..source_map import SourceLine
from .evaluator import Evaluator, SkippedStatement
from .fakes import FakeMarkup, ReplayOutput
from .value_copies import are_equal
from .virtual_files import read_real_file

MAX_OUTPUT_LENGTH = 4000
DECIMAL = re.compile(r"-?\d+(?:\.\d*(?:e[-+]?\d+)?|e[-+]\d+)")
NUMBER = re.compile(r"(?<![\w\[])-?\d+(?:\.\d*)?(?:e[-+]?\d+)?")


class RealRun(NamedTuple):
    stdout: str
    cell_results: list[Any]  # contains the cell's result, if the statement displays one
    read_paths: set[str]
    written_paths: dict[str, bool]  # for each path, whether the statement truncated the file


class OutputChange(NamedTuple):
    stack: tuple[SourceLine, ...]
    control_text: str
    alternate_text: str
    is_decisive: bool
    file: str = ""  # the path, if the texts are file content


def find_differing_skips(control: Evaluator, alternate: Evaluator) -> Iterator[SkippedStatement]:
    """Yield the skipped statements that may behave differently, or that only one replay reached."""
    for lines in {**control.skips, **alternate.skips}:
        control_skips, alternate_skips = control.skips.get(lines, []), alternate.skips.get(lines, [])
        if differing := [skip for skip in alternate_skips if skip.may_differ]:
            yield differing[0]
        elif len(control_skips) != len(alternate_skips) and not alternate.error:
            yield control_skips[0]


def compare_outputs(
    control: Evaluator, alternate: Evaluator, real_run: RealRun, is_ordered: bool
) -> OutputChange | None:
    """Return the change in output, if any. Raise `ValueError` if `control` does not match `real_run`."""
    # Ignore the output of skipped statements, which is incomplete.
    skipped_lines = [*control.skips, *alternate.skips]
    control_outputs, alternate_outputs = (
        [
            output
            for output in replay.console.outputs
            if not any(lines.overlaps_stack(output.stack) for lines in skipped_lines)
        ]
        for replay in (control, alternate)
    )
    alternate_outputs += [alternate.format_error(alternate.error)] if alternate.error else []
    _check_against_real_run(control_outputs, control.console.cell_results, real_run, is_ordered)
    texts = ["".join(output.text for output in outputs) for outputs in (control_outputs, alternate_outputs)]
    if texts[0] == texts[1]:
        return None
    first = next(
        left or right
        for left, right in zip_longest(control_outputs, alternate_outputs)
        if not (left and right and left.text == right.text)
    )
    return OutputChange(
        first.stack, texts[0], texts[1], _mask_bounds(control_outputs) != _mask_bounds(alternate_outputs)
    )


def compare_files(control: Evaluator, alternate: Evaluator) -> Iterator[OutputChange]:
    """Yield the changes in written files. Raise `ValueError` if a real file lacks the text of `control`."""
    for path in {**control.filesystem.writes, **alternate.filesystem.writes}:
        control_file, alternate_file = (
            control.filesystem.writes.get(path),
            alternate.filesystem.writes.get(path),
        )
        texts = [file.text if file else "" for file in (control_file, alternate_file)]
        if texts[0] == texts[1] or (alternate.error and not alternate_file):
            continue
        if control_file and texts[0] not in read_real_file(path):
            raise ValueError("the file differs")
        words = [DECIMAL.sub("#", BOUND_NAME.sub("#", text)).split() for text in texts]
        stack = next(file.stack for file in (control_file, alternate_file) if file)
        yield OutputChange(stack, texts[0], texts[1], words[0] != words[1], path)


def _check_against_real_run(
    outputs: list[ReplayOutput], cell_results: list[Any], real_run: RealRun, is_ordered: bool
) -> None:
    offset = 0
    for output in outputs:
        if output.expected_stdout and not is_ordered:  # threads interleave even a text and its newline
            real_run.stdout.index(output.expected_stdout.strip())
        elif output.expected_stdout:
            offset = real_run.stdout.index(output.expected_stdout, offset) + len(output.expected_stdout)
    for replayed, actual in zip(cell_results, real_run.cell_results):
        if not (replayed == actual.data if type(replayed) is FakeMarkup else are_equal(replayed, actual)):
            raise ValueError("the value differs")


def _mask_bounds(outputs: list[ReplayOutput]) -> list[str]:
    """Return the words with bounds masked. Outside tables, integers may be counts and are not masked."""
    words = []
    for output in outputs:
        text = BOUND_NAME.sub("#", output.text.strip())
        words += re.findall(r"[\w#<>]+", (NUMBER if "\n" in text else DECIMAL).sub("#", text))
    return words


def select_differing_lines(texts: list[str]) -> list[str]:
    """Return each of two texts without the lines that they share, which may hold secrets.

    Padding is ignored, since a table realigns. If only the order or the padding differs, lines are compared
    by their index.
    """
    left_lines, right_lines = (text.split("\n") for text in texts)
    selected = [_subtract_lines(left_lines, right_lines), _subtract_lines(right_lines, left_lines)]
    if not any(selected):
        pairs = [pair for pair in zip_longest(left_lines, right_lines, fillvalue="") if pair[0] != pair[1]]
        selected = [[pair[index] for pair in pairs] for index in (0, 1)]
    return ["\n".join(lines) for lines in selected]


def _subtract_lines(lines: list[str], other_lines: list[str]) -> list[str]:
    unmatched_counts = Counter(tuple(line.split()) for line in other_lines)
    remaining_lines = []
    for line in filter(str.strip, lines):
        unmatched_counts[key := tuple(line.split())] -= 1
        if unmatched_counts[key] < 0:
            remaining_lines.append(line)
    return remaining_lines


def truncate_texts(texts: list[str]) -> list[str]:
    """Limit `texts` to `MAX_OUTPUT_LENGTH` characters, starting long ones at the first differing line."""
    start = 0
    if max(map(len, texts)) > MAX_OUTPUT_LENGTH:
        mismatch_index = next(
            index for index, (left, right) in enumerate(zip_longest(*texts)) if left != right
        )
        start = max(texts[0].rfind("\n", 0, mismatch_index) + 1, mismatch_index - MAX_OUTPUT_LENGTH // 2)
    end = start + MAX_OUTPUT_LENGTH
    return [
        "...\n" * bool(start) + text[start:end].strip("\n") + "\n..." * (len(text) > end) for text in texts
    ]
