"""Check that a ported figure has the content of the ArviZ 0.x plots that it replaces, in any style."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice

from arviz_audit.core.verification_results import Difference
from arviz_audit.verify.column_mapping import RELATIVE_TOLERANCE
from arviz_audit.verify.figure_log import Figure, Moments, Plot, Sample
from arviz_audit.verify.line_mapping import LineMapper
from arviz_audit.verify.text_diff import NUMBER

MAX_DIFFERENCE_COUNT = 3  # for each kind of content of one plot
MIN_SUBSAMPLE_SIZE = 50
MAX_STANDARD_ERRORS = 5  # between the mean of a subsample and that of all draws
MIN_ROUNDED_INTEGER = 10  # a smaller integer in a figure's text is more likely an index than a bound
BAND_TOLERANCE = 1e-3  # relative to the band's height
STATISTIC_TOLERANCE = 0.02  # relative; a Bayes factor depends on the density estimator
INTERVAL_LABEL = re.compile(r"([\d.]+) ?% ?(HDI|ETI)", re.IGNORECASE)
PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) ?%")
FRACTION = re.compile(r"(?<![\d.-])[01]\.\d{2,}+(?! ?%)")
PROBABILITY = re.compile(r"[<>≤≥]|rope|prob|above|below", re.IGNORECASE)
FORM_NAMES = {"density": "the distribution", "points": "each draw"}
ABSENT_DESCRIPTION = "a figure without it"
OTHER_MODE_DESCRIPTION = "a figure with another mode"
REDEFINED_MODE_REASON = "a plotted mode, which ArviZ 1 estimates by another method"


class _MomentIndex:
    def __init__(self, moments: Iterable[Moments]) -> None:
        self._moments = sorted(set(moments), key=lambda entry: entry.mean)
        self._means = [entry.mean for entry in self._moments]

    def _find_near(self, mean: float, distance: float) -> list[Moments]:
        return self._moments[
            bisect_left(self._means, mean - distance) : bisect_right(self._means, mean + distance)
        ]

    def __contains__(self, expected: Moments) -> bool:
        tolerance = RELATIVE_TOLERANCE * expected.sd + 1e-12 * abs(expected.mean)
        return any(
            entry.size == expected.size and abs(entry.sd - expected.sd) <= tolerance
            for entry in self._find_near(expected.mean, tolerance)
        )

    def has_sample(self, sample: Sample) -> bool:
        if sample.moments in self:
            return True
        if sample.allows_subsample:
            size, mean, sd = sample.moments
            return any(
                MIN_SUBSAMPLE_SIZE <= entry.size < size
                and abs(entry.mean - mean) <= MAX_STANDARD_ERRORS * sd / math.sqrt(entry.size)
                and entry.sd <= 2 * sd
                for entry in self._find_near(mean, sd)
            )
        combine = any if sample.is_replicated else all
        return bool(sample.parts) and combine(part in self for part in sample.parts)


def compare_content(old: Figure, new: Figure, map_line: LineMapper) -> Iterator[Difference]:
    comparison = _ContentComparison(old, new)
    for plot in old.plots:
        for changes in (
            comparison.compare_samples(plot),
            comparison.compare_references(plot),
            comparison.compare_estimates(plot),
            comparison.compare_printed_texts(plot),
            comparison.compare_labels(plot),
            comparison.compare_bands(plot),
        ):
            for before, after in islice(dict.fromkeys(changes), MAX_DIFFERENCE_COUNT):
                reason = REDEFINED_MODE_REASON if after == OTHER_MODE_DESCRIPTION else ""
                yield Difference(*map_line(plot.cell, plot.line), f"a figure {before}", after, reason)
    # Report added samples only if every old plot recorded the samples that it shows.
    if old.plots and all(plot.samples for plot in old.plots):
        for sample in comparison.added_samples[:MAX_DIFFERENCE_COUNT]:
            location = map_line(old.plots[0].cell, old.plots[0].line)
            yield Difference(*location, ABSENT_DESCRIPTION, f"a figure of {_describe_sample(sample)}")


class _ContentComparison:
    """Each `compare_` method yields descriptions of the old and the new figure where they differ."""

    def __init__(self, old: Figure, new: Figure) -> None:
        self._old, self._new = old, new
        self._indexes = {
            form: (_MomentIndex(getattr(old, form)), _MomentIndex(getattr(new, form))) for form in FORM_NAMES
        }
        self._displayed = _MomentIndex([*new.selected, *new.density, *new.points])
        self._selected = _MomentIndex(new.selected)
        self._new_x = sorted(x for panel in new.panels for x in panel.x)
        self._new_y = sorted(y for panel in new.panels for y in panel.y)
        self._new_numbers = [number for text in new.texts for number in _parse_numbers(text)]
        self._new_percentages = [percentage for text in new.texts for percentage in _parse_percentages(text)]
        self._words = [set(_split_words(" ".join(figure.texts + figure.labels))) for figure in (old, new)]
        old_samples = [sample for plot in old.plots for sample in plot.samples]
        old_names = {sample.name for sample in old_samples}
        old_moments = _MomentIndex(sample.moments for sample in old_samples)
        self._replacements = [
            sample for sample in new.variables if sample.moments.size and sample.moments not in old_moments
        ]
        self.added_samples = [
            sample
            for sample in self._replacements
            # The old sample may be a whole variable, as in `plot_ess`.
            if old_names.isdisjoint((sample.name, sample.name.partition("[")[0]))
        ]

    def compare_samples(self, plot: Plot) -> Iterator[tuple[str, str]]:
        for sample in plot.samples:
            if not (sample.is_required and sample.moments.size):
                continue
            if not self._is_displayed(sample, plot):
                replacement = next(
                    (candidate for candidate in self._replacements if candidate.name == sample.name), None
                )
                replacement = replacement or (self.added_samples.pop(0) if self.added_samples else None)
                yield (
                    f"of {_describe_sample(sample)}",
                    f"a figure of {_describe_sample(replacement)}" if replacement else ABSENT_DESCRIPTION,
                )
                continue
            for form in sample.forms if sample.moments.sd else ():
                old_index, new_index = self._indexes[form]
                was_drawn = plot.function == "plot_ppc" or old_index.has_sample(sample)
                if was_drawn and not new_index.has_sample(sample):
                    yield f"with {FORM_NAMES[form]} of {_describe_sample(sample)}", ABSENT_DESCRIPTION

    def _is_displayed(self, sample: Sample, plot: Plot) -> bool:
        if sample.is_replicated and self._new.variables:  # moments of count data can match by coincidence
            return sample.moments in self._selected
        if plot.function == "plot_bpv" and sample.is_replicated:  # it draws only a statistic of the draws
            return any(moments in self._displayed for moments in self._old.density)
        return self._displayed.has_sample(sample)

    def compare_references(self, plot: Plot) -> Iterator[tuple[str, str]]:
        for parameter, value in plot.references:
            if plot.function == "plot_pair":
                old_count = int(
                    any(_has_position(sorted(panel.x + panel.y), value) for panel in self._old.panels)
                )
                new_count = int(_has_position(self._new_x, value) or _has_position(self._new_y, value))
            else:
                old_count, new_count = (
                    sum(_has_position(sorted(panel.x), value) for panel in figure.panels)
                    for figure in (self._old, self._new)
                )
            if new_count < old_count:
                description = f"with `{parameter}` marked at {value:g}"
                if new_count:
                    yield f"{description} in {old_count} panels", f"a figure with it in {new_count}"
                else:
                    yield description, ABSENT_DESCRIPTION

    def compare_estimates(self, plot: Plot) -> Iterator[tuple[str, str]]:
        marks_mean = any(_has_position(self._new_x, sample.moments.mean) for sample in self._new.variables)
        for name, value, tolerance in plot.estimates:
            is_marked = _has_position(self._new_x, value, tolerance) or (
                plot.function == "plot_pair" and _has_position(self._new_y, value, tolerance)
            )
            printed_numbers = [
                number for text in self._new.texts if name in text.lower() for number in _parse_numbers(text)
            ]
            if not is_marked and not any(
                _is_rounding(number, value, tolerance) for number in printed_numbers
            ):
                description = (
                    "a figure with the mean instead" if marks_mean and name != "mean" else ABSENT_DESCRIPTION
                )
                yield (
                    f"with the {name} {value:.4g}",
                    OTHER_MODE_DESCRIPTION if name == "mode" and printed_numbers else description,
                )

    def compare_printed_texts(self, plot: Plot) -> Iterator[tuple[str, str]]:
        for kind, text in plot.printed_texts:
            if text not in self._old.texts:  # the user's code replaced it
                continue
            if kind == "level":
                old_levels, new_levels = (
                    _find_interval_labels(side.texts) for side in (self._old, self._new)
                )
                if new_levels - old_levels and not _find_interval_labels([text]) <= new_levels:
                    level, interval_kind = min(new_levels - old_levels)
                    yield f"labelled {text}", f"a figure labelled {level:g}% {interval_kind}"
            elif not self._is_printed(kind, text):
                yield f"that prints the {kind} `{' '.join(text.split())}`", "a figure that does not print it"

    def _is_printed(self, kind: str, text: str) -> bool:
        """Return whether the new figure prints any number of `text`. A percentage implies its complement."""
        if kind == "share":
            expected, printed = list(map(Decimal, PERCENTAGE.findall(text))), self._new_percentages
        else:
            expected, printed = _parse_numbers(text), self._new_numbers
        tolerance = STATISTIC_TOLERANCE if kind == "statistic" else 0
        min_integer = 0 if kind == "share" else MIN_ROUNDED_INTEGER
        return any(_are_consistent(old, new, tolerance, min_integer) for old in expected for new in printed)

    def compare_labels(self, plot: Plot) -> Iterator[tuple[str, str]]:
        for label in plot.labels:
            words = {word for word in _split_words(label) if not word.isdigit()}  # digits may be tick labels
            if words <= self._words[0] and not words <= self._words[1]:
                yield f"with the label `{label}`", ABSENT_DESCRIPTION

    def compare_bands(self, plot: Plot) -> Iterator[tuple[str, str]]:
        if plot.bands and not any(
            math.dist(expected, band) <= BAND_TOLERANCE * (expected[1] - expected[0])
            for expected in plot.bands
            for band in self._new.bands
        ):
            lowest, highest = plot.bands[-1]
            yield f"with a band between {lowest:.4g} and {highest:.4g}", ABSENT_DESCRIPTION


def _describe_sample(sample: Sample) -> str:
    name = f"`{sample.name}` in {sample.group}" if sample.group else f"`{sample.name}`"
    name = name if sample.name else "an array"
    return f"{name} ({sample.moments.size:,.0f} values with mean {sample.moments.mean:.4g})"


def _has_position(sorted_positions: list[float], value: float, tolerance: float = 0) -> bool:
    distance = tolerance + RELATIVE_TOLERANCE * abs(value) + 1e-13
    return bisect_left(sorted_positions, value - distance) < bisect_right(sorted_positions, value + distance)


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _find_interval_labels(texts: Iterable[str]) -> set[tuple[int, str]]:
    matches = chain.from_iterable(map(INTERVAL_LABEL.findall, texts))
    return {(round(float(level)), kind.upper()) for level, kind in matches if NUMBER.fullmatch(level)}


def _parse_numbers(text: str) -> list[Decimal]:
    """Return the numbers in `text`. A Decimal keeps the number of digits that were printed."""
    return list(map(Decimal, NUMBER.findall(text.replace("\N{MINUS SIGN}", "-"))))


def _parse_percentages(text: str) -> list[Decimal]:
    """Return the percentages in `text`, including fractions labeled as probabilities, scaled to percent."""
    text = INTERVAL_LABEL.sub("", text)
    fractions = (
        Decimal(number).scaleb(2)
        for line in text.splitlines()
        if PROBABILITY.search(line)
        for number in FRACTION.findall(line)
    )
    return [*map(Decimal, PERCENTAGE.findall(text)), *fractions]


def _get_rounding_error(number: Decimal) -> float:
    return 0.5001 * 10.0 ** int(number.as_tuple().exponent)


def _is_rounding(number: Decimal, value: float, tolerance: float) -> bool:
    return abs(float(number) - value) <= _get_rounding_error(number) + tolerance


def _are_consistent(old: Decimal, new: Decimal, relative_tolerance: float, min_integer: int) -> bool:
    """Return whether both can be roundings of one value. An integer below `min_integer` must be exact."""
    if _get_rounding_error(new) > 0.5 and abs(new) < min_integer:
        return old == new
    error = max(_get_rounding_error(old), _get_rounding_error(new))
    return abs(float(old - new)) <= error + relative_tolerance * abs(float(old))
