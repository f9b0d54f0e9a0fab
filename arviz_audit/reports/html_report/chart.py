"""The geometry of a posterior's chart. Positions are percentages of its width, so that text is not scaled."""

import math
from collections.abc import Sequence

from msgspec import Struct

from arviz_audit.core.rerun_results import Density, ObservedInterval

MARGIN_FRACTION = 0.04  # of the range, on each side
MAX_OVERHANG = 1.0  # of the axis past the two intervals, as a multiple of their combined width
MIN_DENSITY_POINTS = 6  # within the axis range; fewer would misrepresent the distribution
MAX_AXIS_CHARACTERS = 40  # total length of the tick labels that fits on a phone

Range = tuple[float, float]


class Chart(Struct, frozen=True):
    curve: str  # a polygon's points, with heights from 0 at the top to 100; empty if there is no density
    old: Range
    new: Range
    quoted: list[Range]
    ticks: list[tuple[float, str]]
    mean: float | None  # None if it lies outside the chart, as it may for a heavy tail
    zero: float | None


def build_chart(observed: ObservedInterval, quoted: Sequence[Range]) -> Chart | None:
    """Return the chart of `observed`, or None if its range is not finite or an interval of angles wraps."""
    axis_range = _compute_axis_range(observed, quoted)
    if axis_range is None or observed.old.is_wrapped or observed.new.is_wrapped:
        return None
    low, high = axis_range

    def to_x(value: float) -> float:
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    outline = _compute_outline(observed.density, low, high) if observed.density else []
    return Chart(
        curve=" ".join(f"{to_x(value)},{round(100 - 98 * height, 1)}" for value, height in outline),
        old=(to_x(observed.old.lower), to_x(observed.old.upper)),
        new=(to_x(observed.new.lower), to_x(observed.new.upper)),
        quoted=[(to_x(lower), to_x(upper)) for lower, upper in quoted],
        ticks=[(to_x(tick), label) for tick, label in _compute_ticks(low, high)],
        mean=to_x(observed.mean) if low < observed.mean < high else None,
        zero=to_x(0) if low < 0 < high else None,
    )


def _compute_axis_range(observed: ObservedInterval, quoted: Sequence[Range]) -> Range | None:
    """Return an axis range scaled to the intervals, so that outlying draws or `quoted` cannot shrink them."""
    endpoints = [end for bounds in (observed.old, observed.new) for end in (bounds.lower, bounds.upper)]
    width = max(endpoints) - min(endpoints) or abs(endpoints[0]) or 1
    if not all(map(math.isfinite, [*endpoints, 8 * width, 8 * max(map(abs, endpoints))])) or width < 1e-300:
        return None
    other_values = [observed.mean, *(end for pair in quoted for end in pair)]
    other_values += [observed.density.start, observed.density.end] if observed.density else []
    values = [*endpoints, *filter(math.isfinite, other_values)]
    low, high = (
        max(min(values), min(endpoints) - MAX_OVERHANG * width),
        min(max(values), max(endpoints) + MAX_OVERHANG * width),
    )
    margin = MARGIN_FRACTION * (high - low or width)
    return (low - margin, high + margin) if low - margin < high + margin else None


def _compute_outline(density: Density, low: float, high: float) -> list[Range]:
    step = (density.end - density.start) / max(len(density.heights) - 1, 1)
    points = [(density.start + step * index, height) for index, height in enumerate(density.heights)]
    visible = [point for point in points if low <= point[0] <= high]
    return [(visible[0][0], 0), *visible, (visible[-1][0], 0)] if len(visible) >= MIN_DENSITY_POINTS else []


def _compute_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Return round tick values between `low` and `high` with their labels, as many as fit on the axis."""
    unit: float = 10 ** math.floor(math.log10((high - low) / 6))
    for factor in (1, 2, 5, 10, 20, 50):
        step = unit * factor
        values = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
        ticks = [(value, f"{value:.12g}") for value in values]
        if (
            len(ticks) <= 7
            and len(ticks) * max((len(label) + 2 for _, label in ticks), default=0) <= MAX_AXIS_CHARACTERS
        ):
            break
    return ticks
