"""Rank observed intervals by importance, and format their bounds."""

import math
from collections import Counter

from arviz_audit.core.model import format_percent
from arviz_audit.core.rerun_results import Bounds, ObservedInterval, Run, VersionUnderTest

KIND_NAMES = {"hdi": "highest-density interval", "eti": "equal-tailed interval"}
MAX_RANKED_ELEMENTS = 3


def contains_zero(bounds: Bounds) -> bool:
    if bounds.is_wrapped:
        return bounds.lower <= 0 or bounds.upper >= 0
    return bounds.lower <= 0 <= bounds.upper


def has_zero_flip(observed: ObservedInterval) -> bool:
    """Return whether exactly one of the old and the new interval contains zero."""
    return contains_zero(observed.old) != contains_zero(observed.new)


def measure_shift(observed: ObservedInterval) -> float:
    """Return the larger change of the two bounds, as a fraction of the wider interval's width."""
    old, new = observed.old, observed.new
    distance = old.measure_distance(new)
    return distance / (max(old.width, new.width) or distance or 1)


def rank_intervals(run: Run) -> list[ObservedInterval]:
    """Sort the intervals: mislabelled first, then those that change an output or flip zero, then by shift.

    Only the first `MAX_RANKED_ELEMENTS` elements of a variable, such as the points of a band, keep their
    rank. The rest follow all other changed intervals, and unchanged intervals come last.
    """
    decisive_calls = {call for output in run.changed_outputs if output.decisive for call in output.calls}
    by_importance = sorted(
        run.intervals,
        key=lambda observed: (
            not observed.mislabelled,
            -((observed.call in decisive_calls) + has_zero_flip(observed)),
            -measure_shift(observed),
        ),
    )
    element_counts: Counter[tuple[int, str]] = Counter()
    tiers: tuple[list[ObservedInterval], ...] = ([], [], [])
    for observed in by_importance:
        element_counts[variable := (observed.call, observed.variable.partition("[")[0])] += 1
        is_excess = element_counts[variable] > MAX_RANKED_ELEMENTS
        tiers[is_excess if observed.mislabelled or measure_shift(observed) else 2].append(observed)
    return [observed for tier in tiers for observed in tier]


def format_number(value: float, observed: ObservedInterval) -> str:
    """Format `value` to the third significant digit of the interval's width, but never round it to zero."""
    if not math.isfinite(value):
        return str(value)
    width = observed.old.width or abs(value) or 1
    decimals = max(0, 2 - math.floor(math.log10(width)))
    text = f"{value:.{decimals}f}"
    if value and not float(text):
        return f"{value:.1g}"
    return text if len(text) <= 12 else f"{value:.6g}"


def format_bounds(observed: ObservedInterval, bounds: Bounds) -> str:
    return f"{format_number(bounds.lower, observed)} to {format_number(bounds.upper, observed)}"


def describe_interval(observed: ObservedInterval, side: VersionUnderTest) -> str:
    """Return text such as "mean 0.100, 89% equal-tailed interval 0.020 to 0.222, from 20,000 draws"."""
    bounds = observed.get_bounds(side)
    source = f"from {observed.draws:,} draws" if observed.draws else "of the distribution itself"
    return (
        f"mean {format_number(observed.mean, observed)}, "
        f"{format_percent(bounds.level)} {KIND_NAMES[bounds.kind]} "
        f"{format_bounds(observed, bounds)}, {source}"
    )
