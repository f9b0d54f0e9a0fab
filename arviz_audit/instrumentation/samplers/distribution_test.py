"""Test whether two sets of draws could come from the same distribution."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

FALSE_POSITIVE_RATE = 1e-6  # for each variable
MAX_ELEMENT_COUNT = 200
MAX_DRAW_COUNT = 4000


def compare_distributions(old: Any, new: Any) -> tuple[str, str] | None:
    """Return descriptions of `old` and `new`, which have a row for each draw, if they clearly differ.

    A Kolmogorov-Smirnov test is applied to each element, and to each draw's mean rank over the elements,
    which detects a small shift that all elements share.
    """
    if old.dtype.kind not in "fiub" or new.dtype.kind not in "fiub" or not old.size:
        return None
    columns = np.unique(np.linspace(0, old.shape[1] - 1, MAX_ELEMENT_COUNT).astype(int))
    old, new = (rows[:: -(-len(rows) // MAX_DRAW_COUNT), columns].astype(float) for rows in (old, new))
    # Two compilers may round a constant differently, and ranks would amplify that difference.
    is_different = ~np.isclose(old, new, rtol=1e-5, atol=1e-12, equal_nan=True).all(axis=0)
    if not is_different.any():
        return None
    old, new = old[:, is_different], new[:, is_different]
    ranks = np.column_stack([np.sort(pooled).searchsorted(pooled) for pooled in np.concatenate([old, new]).T])
    mean_ranks = ranks.mean(axis=1)
    distances = [_compute_ks_statistic(*pair) for pair in zip(old.T, new.T)]
    critical_value = math.sqrt(-math.log(FALSE_POSITIVE_RATE / 2 / (len(distances) + 1)) / len(old))
    if max(distances) > critical_value:
        worst_index = int(np.argmax(distances))
        return _describe_values(old[:, worst_index]), _describe_values(new[:, worst_index])
    if _compute_ks_statistic(mean_ranks[: len(old)], mean_ranks[len(old) :]) > critical_value:
        return _describe_values(old), _describe_values(new)
    return None


def _compute_ks_statistic(left: Any, right: Any) -> float:
    pooled = np.concatenate([left, right])
    cumulative_counts = [np.sort(sample).searchsorted(pooled, side="right") for sample in (left, right)]
    return float(np.abs(cumulative_counts[0] - cumulative_counts[1]).max() / len(left))


def _describe_values(values: Any) -> str:
    with np.errstate(all="ignore"):
        return f"mean {values.mean():.3g}, sd {values.std():.3g}"
