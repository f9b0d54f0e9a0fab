"""Compare the figures of both versions by content, since ArviZ 1 draws in a different style."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from arviz_audit.core.rerun_results import Bounds, ObservedInterval
from arviz_audit.core.verification_results import Difference, FigurePair
from arviz_audit.rerun.ranking import format_bounds
from arviz_audit.verify.column_mapping import RELATIVE_TOLERANCE, are_close
from arviz_audit.verify.figure_content import compare_content
from arviz_audit.verify.figure_log import Figure, PlotElement
from arviz_audit.verify.line_mapping import LineMapper, Position
from arviz_audit.verify.output_diff import align_sequences
from arviz_audit.verify.text_diff import TextComparator

MAX_DIFFERENCES_PER_PLOT = 3
MAX_ROUNDING_ERROR = 0.001  # the resolution of the numbers in a summary table
MAX_RELATIVE_SHIFT = 0.005
MAX_ROW_OFFSET = 0.3  # in rows, between two elements on the same row of a forest plot


def _align_figures(
    old: list[Figure], new: list[Figure], map_line: LineMapper
) -> Iterator[tuple[Figure | None, Figure | None]]:
    locations = (map_line(figure.cell, figure.line) for figure in old)
    old = [replace(figure, cell=cell, line=line) for figure, (cell, line) in zip(old, locations, strict=True)]
    return align_sequences(old, new, lambda figure: len(old) == len(new) or (figure.cell, figure.line))


def find_content_differences(
    old: list[Figure], new: list[Figure], map_line: LineMapper
) -> Iterator[Difference]:
    for before, after in _align_figures(old, new, map_line):
        if before and after:
            yield from compare_content(before, after, map_line)


def pair_figures(old: list[Figure], new: list[Figure], map_line: LineMapper) -> list[FigurePair]:
    return [
        FigurePair(figure.cell, figure.line, before.png if before else "", after.png if after else "")
        for before, after in _align_figures(old, new, map_line)
        if (figure := after or before)
    ]


def find_missing_figures(pairs: list[FigurePair]) -> Iterator[Difference]:
    for pair in pairs:
        if not (pair.old and pair.new):
            yield Difference(
                pair.cell, pair.line, *("a figure" if png else "" for png in (pair.old, pair.new))
            )


def find_interval_differences(
    old: Sequence[ObservedInterval], new: Sequence[ObservedInterval], map_line: LineMapper
) -> Iterator[Difference]:
    """Yield a difference for each interval that an old plot drew and its replacement does not.

    If the port draws the interval with its own code, an interval computed by any call matches.
    """
    all_bounds = _sort_bounds(new)
    by_position: dict[Position, list[ObservedInterval]] = defaultdict(list)
    for observed in new:
        by_position[observed.cell, observed.line].append(observed)
    plotted_bounds = {
        position: _sort_bounds(drawn)
        for position, intervals in by_position.items()
        if (drawn := [observed for observed in intervals if observed.is_drawn])
    }
    unmatched: dict[Position, list[tuple[int, ObservedInterval]]] = defaultdict(list)
    counts: dict[Position, int] = defaultdict(int)
    for observed in (observed for observed in old if observed.is_drawn):
        position = map_line(observed.cell, observed.line)
        if not _has_matching_bounds(observed.actual, plotted_bounds.get(position, all_bounds)):
            unmatched[position].append((counts[position], observed))
        counts[position] += 1
    for position, missing in unmatched.items():
        for index, observed in missing[:MAX_DIFFERENCES_PER_PLOT]:
            same_variable = [other for other in by_position[position] if other.variable == observed.variable]
            replacement = next(iter(same_variable or by_position[position][index:]), None)
            yield Difference(
                *position,
                _describe_plotted_interval(observed),
                _describe_plotted_interval(replacement) if replacement else "no such interval",
            )


def _sort_bounds(intervals: Sequence[ObservedInterval]) -> list[tuple[float, float]]:
    return sorted((observed.actual.lower, observed.actual.upper) for observed in intervals)


def _has_matching_bounds(bounds: Bounds, sorted_bounds: list[tuple[float, float]]) -> bool:
    tolerance = RELATIVE_TOLERANCE * abs(bounds.lower) + 1e-13
    candidates = sorted_bounds[
        bisect_left(sorted_bounds, (bounds.lower - tolerance,)) : bisect_left(
            sorted_bounds, (bounds.lower + tolerance,)
        )
    ]
    return any(are_close(bounds.upper, upper) for _, upper in candidates)


def _describe_plotted_interval(observed: ObservedInterval) -> str:
    return f"a plot of {observed.variable}: {observed.actual.spec} {format_bounds(observed, observed.actual)}"


def find_element_differences(
    old: list[PlotElement], new: list[PlotElement], comparator: TextComparator, map_line: LineMapper
) -> Iterator[Difference]:
    """Yield a difference for each `old` element without a match. Extra `new` ones may replace ArviZ's own."""
    remaining: dict[tuple[str, int], list[PlotElement]] = defaultdict(list)
    for element in new:
        remaining[element.method, len(element.numbers)].append(element)
    missing: dict[Position, list[PlotElement]] = defaultdict(list)
    for element in old:
        candidates = remaining[element.method, len(element.numbers)]
        reasons = (
            (index, _classify_difference(element, other, comparator))
            for index, other in enumerate(candidates)
        )
        index, reason = next((entry for entry in reasons if entry[1] != ""), (0, ""))
        if reason == "":
            missing[map_line(element.cell, element.line)].append(element)
            continue
        other = candidates.pop(index)
        if reason:
            yield Difference(
                other.cell, other.line, _describe_element(element), _describe_element(other), reason
            )
    unmatched = [element for elements in remaining.values() for element in elements]
    for position, elements in missing.items():
        replacements = [
            other
            for other in unmatched
            if (other.cell, other.line) == position and other.method == elements[0].method
        ]
        before, after = (
            _describe_element(elements[0]),
            _describe_element(replacements[0]) if replacements else "",
        )
        yield Difference(*position, before, f"other values in {after}" if after == before else after)


def _classify_difference(old: PlotElement, new: PlotElement, comparator: TextComparator) -> str | None:
    reason = None
    if old.is_on_forest and old.row_indices and len(old.row_indices) == len(new.row_indices):
        offsets = (
            abs(old_index - new_index)
            for old_index, new_index in zip(old.row_indices, new.row_indices, strict=True)
        )
        if max(offsets) > MAX_ROW_OFFSET or len(old.row_numbers) != len(new.row_numbers):
            return ""
        old, new = replace(old, numbers=list(old.row_numbers)), replace(new, numbers=list(new.row_numbers))
    for pair in zip(old.numbers, new.numbers, strict=True):
        if not are_close(*pair):
            if abs(pair[0] - pair[1]) > min(
                MAX_ROUNDING_ERROR, MAX_RELATIVE_SHIFT * max(map(abs, old.numbers))
            ):
                return ""
            reason = "a mark in a figure moved by no more than a summary's rounding"
    text_reason = None if old.text == new.text else comparator.classify_difference(old.text, new.text)
    return reason if text_reason is None else text_reason


def _describe_element(element: PlotElement) -> str:
    arguments = filter(None, (element.data_summary, element.text and repr(element.text)))
    return f"{element.method}({'; '.join(arguments)})"
