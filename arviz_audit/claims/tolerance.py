"""Compare quoted bounds with an output's bounds, allowing for rounding and Monte Carlo error."""

import math
from collections.abc import Callable

from arviz_audit.analysis.model.interval import BoundsRow
from arviz_audit.claims.quoted_bounds import ParsedBounds, QuotedBounds

# The standard deviation of a normal's tail quantile between two runs, in standard errors of the mean.
QUANTILE_ERROR = 2.05 * math.sqrt(2)
MIN_MCSE = 0.014  # as a fraction of the interval's half-width; equivalent to 2,000 effective draws
MAX_SQUARED_ERROR = 8  # summed over both bounds; two runs of one model stay below it 98% of the time


def _compute_log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf


# Inverses of the other scales on which authors quote a parameter: percent, negation, odds and probability.
INVERSE_TRANSFORMS = (
    lambda x: x / 100,
    lambda x: -x,
    _compute_log,
    lambda x: _compute_log(1 + x / 100),
    lambda x: _compute_log(x) - _compute_log(1 - x),
)


def _get_center(row: BoundsRow) -> float:
    return (row.lower + row.upper) / 2 if row.mean is None else row.mean


def _estimate_bound_error(row: BoundsRow, bound: float) -> float:
    """Estimate the Monte Carlo error of `bound`, which is much larger in a long tail than in a short one."""
    half_width = (row.upper - row.lower) / 2
    skew = min(abs(bound - _get_center(row)) / half_width, 2) if half_width else 0
    return QUANTILE_ERROR * max(row.mcse, MIN_MCSE * half_width) * skew**3


def _compute_squared_error(
    candidate: ParsedBounds, row: BoundsRow, transform: Callable[[float], float]
) -> float:
    total, rounding = 0.0, 1.001 * candidate.rounding
    values = sorted((candidate.lower, candidate.upper), key=transform)
    for value, bound in zip(values, (row.lower, row.upper), strict=True):
        low, high = sorted((transform(value - rounding), transform(value + rounding)))
        excess = max(low - bound - row.rounding, bound - high - row.rounding, 0)
        z_score = excess / max(_estimate_bound_error(row, bound), 1e-300)
        total += z_score * z_score
    return total


def matches_row(bounds: QuotedBounds, row: BoundsRow, *, strict: bool = False) -> bool:
    """Return whether `bounds` match `row` on a common scale, within Monte Carlo error unless `strict`."""
    threshold = 0 if strict else MAX_SQUARED_ERROR
    return any(
        _compute_squared_error(candidate, row, transform) <= threshold
        for transform in (float, *INVERSE_TRANSFORMS)
        for candidate in bounds.candidates
    )


def is_same_quantity(bounds: QuotedBounds, row: BoundsRow) -> bool:
    """Return whether `bounds` and `row` are similar enough in width or location to share a unit."""
    width = row.upper - row.lower
    for candidate in bounds.candidates:
        for scale in (1, 100):
            lower, upper = candidate.lower / scale, candidate.upper / scale
            is_near = row.lower - width / 2 <= lower and upper <= row.upper + width / 2
            is_comparable = is_near and abs(lower + upper) / 2 > abs(_get_center(row)) / 5
            if width / 3 < upper - lower < width * 3 or (is_comparable and scale == 1):
                return True
    return False
