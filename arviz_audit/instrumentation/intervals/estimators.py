"""Compute HDIs and ETIs from draws, using ArviZ's definitions."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

DENSITY_POINT_COUNT = 64
SMOOTHING_KERNEL = np.array([1, 4, 6, 4, 1])


class IntervalSpec(NamedTuple):
    kind: str
    level: float

    def serialize_bounds(self, bounds: Any) -> dict[str, Any]:
        """Return this interval with the lower and upper `bounds`, in the format of the event log."""
        return {"kind": self.kind, "level": self.level, "lower": float(bounds[0]), "upper": float(bounds[1])}


class SortedDraws:
    """The draws of a variable, as one sorted row for each element. NaNs are ignored."""

    def __init__(self, values: Any, axes: Sequence[int], circular: bool = False) -> None:
        values = np.moveaxis(np.asarray(values), list(axes), range(-len(axes), 0))
        rows = values.reshape(-1, int(np.prod(values.shape[-len(axes) :])))
        self._circular_means = np.angle(np.nanmean(np.exp(1j * rows), axis=1))[:, None] if circular else None
        rows = rows if self._circular_means is None else _wrap_angles(rows - self._circular_means)
        self.rows = np.array(rows, dtype=rows.dtype if rows.dtype.kind == "f" else float, order="C")
        self.rows.sort(axis=1)  # NaNs last
        has_nans = np.isnan(self.rows[:, -1]).any()
        self.counts = (~np.isnan(self.rows)).sum(axis=1) if has_nans else np.full(len(rows), rows.shape[1])

    def compute_means(self) -> Any:
        if self._circular_means is not None:
            return self._circular_means[:, 0]
        return (np.nanmean if self.counts.min() < self.rows.shape[1] else np.mean)(self.rows, 1, np.float64)

    def compute_bounds(self, spec: IntervalSpec) -> Any:
        """Return an array with the lower and upper bound of `spec` for each row."""
        bounds = np.full((len(self.rows), 2), np.nan)
        for count in np.unique(self.counts[self.counts > 0]):
            row_mask = self.counts == count
            rows = (self.rows if row_mask.all() else self.rows[row_mask])[:, :count]
            bounds[row_mask] = (_compute_hdi if spec.kind == "hdi" else _compute_eti)(rows, spec.level)
        return bounds if self._circular_means is None else _wrap_angles(bounds + self._circular_means)

    def estimate_density(self, index: int) -> dict[str, Any] | None:
        row = self.rows[index, : self.counts[index]]
        row = row if np.isfinite(row[[0, -1]]).all() else row[np.isfinite(row)]
        trim_count = len(row) // 1000  # without trimming, a few outliers would put all other draws in one bin
        start, end = float(row[trim_count]), float(row[-1 - trim_count])
        if self._circular_means is not None or not 0 < end - start < np.inf:
            return None
        step = (end - start) / (DENSITY_POINT_COUNT - 1)
        counts = np.diff(row.searchsorted(start + step * (np.arange(DENSITY_POINT_COUNT + 1) - 0.5)))
        heights = np.convolve(counts, SMOOTHING_KERNEL, "same")
        return {"start": start, "end": end, "heights": (heights / (heights.max() or 1)).round(3).tolist()}


def _compute_hdi(rows: Any, level: float) -> Any:
    count = rows.shape[1]
    window_size = min(int(np.floor(level * count)), count - 1)
    first = np.subtract(rows[:, window_size:], rows[:, : count - window_size], dtype=np.float64).argmin(
        axis=1
    )
    return np.take_along_axis(rows, np.stack([first, first + window_size], axis=1), axis=1)


def _compute_eti(rows: Any, level: float) -> Any:
    """Return the same bounds as `np.quantile`, without sorting the already sorted `rows` again."""
    tail = (1 - level) / 2
    positions = np.array([tail, 1 - tail]) * (rows.shape[1] - 1)
    below, above = rows[:, np.floor(positions).astype(int)], rows[:, np.ceil(positions).astype(int)]
    return below + (above - below) * (positions % 1)


def _wrap_angles(values: Any) -> Any:
    return np.arctan2(np.sin(values), np.cos(values))


def format_label(name: object, coordinates: Sequence[object]) -> str:
    """Return the label of an element as in a summary table, such as `theta[a, b]`."""
    return f"{name}[{', '.join(map(str, coordinates))}]" if coordinates else str(name)


def format_labels(name: object, coordinates: Sequence[Sequence[object]]) -> list[str]:
    return [format_label(name, element) for element in itertools.product(*coordinates)]
