"""Identify the draws that a figure shows by their count, mean and standard deviation.

These moments do not depend on the order, shape or container of the draws, all of which a port may change.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any

SAMPLE_DIMENSIONS = ("chain", "draw", "sample")
OVERLAY_DIMENSIONS = ("model", "group")  # ArviZ 1 adds these to overlay fits, or a prior and a posterior
Moments = list[float]


def compute_row_moments(rows: Any) -> list[Moments]:
    """Return the moments of the finite values in each row of the 2-D array `rows`."""
    numpy = sys.modules["numpy"]
    rows = numpy.asarray(rows, float)
    is_finite = numpy.isfinite(rows)
    counts = is_finite.sum(1)
    with numpy.errstate(all="ignore"):  # a row may have no finite value
        means = rows.sum(1, where=is_finite) / counts
        variances = numpy.square(rows - means[:, None]).sum(1, where=is_finite) / counts
    return list(numpy.nan_to_num(numpy.column_stack([counts, means, variances**0.5])).tolist())


def compute_moments(values: Any) -> Moments:
    return compute_row_moments(sys.modules["numpy"].reshape(values, (1, -1)))[0]


def describe_variables(data: Any, variable_names: Any, is_pooled: bool) -> Iterator[dict[str, Any]]:
    """Yield a sample for each element of the variables `variable_names` in the xarray object `data`.

    If `is_pooled`, yield one sample for each variable, whose `parts` are its draws instead of its chains.
    """
    arrays = (
        [data[name] for name in variable_names or data.data_vars] if hasattr(data, "data_vars") else [data]
    )
    for array in arrays:
        sample_dimensions = [dimension for dimension in SAMPLE_DIMENSIONS if dimension in array.dims]
        if array.dtype.kind not in "fiub" or not array.size:
            continue
        array = array.transpose(*sample_dimensions, ...)
        draw_shape = array.shape[: len(sample_dimensions)]
        if is_pooled or not sample_dimensions:
            rows = array.values.reshape(*draw_shape, -1)
            parts = compute_row_moments(rows.reshape(-1, rows.shape[-1])) if sample_dimensions else []
            yield {"name": str(array.name), "moments": compute_moments(rows), "parts": parts}
            continue
        dimensions = array.dims[len(sample_dimensions) :]
        elements = array.values.reshape(-1, draw_shape[-1], array.size // math.prod(draw_shape))
        for index, coordinates in enumerate(itertools.product(*map(array.get_index, dimensions))):
            labels = [
                str(label)
                for dimension, label in zip(dimensions, coordinates)
                if dimension not in OVERLAY_DIMENSIONS
            ]
            yield {
                "name": f"{array.name}[{', '.join(labels)}]" if labels else str(array.name),
                "moments": compute_moments(elements[..., index]),
                "parts": compute_row_moments(elements[..., index]),
            }
