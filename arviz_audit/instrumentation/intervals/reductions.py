"""Split a primitive's input draws and output bounds by variable, for both NumPy and xarray data."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .estimators import format_labels

DEFAULT_NAME = "x"  # ArviZ's name for an unlabelled array


class Reduction(NamedTuple):
    data: Any
    axes: Any  # dimensions of xarray data, axes of an array, or None for all
    kind: str
    level: float
    circular: bool = False
    multimodal: bool = False
    unused: Collection[str] = ()  # the caller discards their bounds
    name: str = DEFAULT_NAME  # used if `data` is an array
    center: Any = None  # if not None, `data` and the bounds are deviations from this circular mean


class ReducedVariable(NamedTuple):
    """One variable of a reduction. `labels` and `bounds` have a row for each element."""

    name: object
    labels: list[str]
    values: Any
    axes: Sequence[int]
    bounds: Any


def hash_array(values: Any) -> int:
    return hash(np.asarray(values).tobytes())


def split_by_variable(
    reduction: Reduction, result: Any, array_labels: dict[int, str]
) -> Iterator[ReducedVariable]:
    if not hasattr(result, "dims"):
        values = np.asarray(reduction.data)
        axes = range(values.ndim) if reduction.axes is None else np.atleast_1d(reduction.axes).tolist()
        name = array_labels.get(hash_array(values), reduction.name) if array_labels else reduction.name
        labels = format_labels(name, [range(size) for size in result.shape[:-1]])
        yield ReducedVariable(name, labels, values, axes, np.array(result, float).reshape(-1, 2))
        return
    for data, bounds in zip(_list_variables(reduction.data, result), _list_variables(result, result)):
        kept_dims = [dim for dim in data.dims if dim in bounds.dims]
        name = DEFAULT_NAME if data.name is None else data.name
        labels = format_labels(name, [list(data.get_index(dim)) for dim in kept_dims])
        axes = [axis for axis, dim in enumerate(data.dims) if dim not in kept_dims]
        if axes:
            yield ReducedVariable(
                name,
                labels,
                data.values,
                axes,
                _transpose_bounds(data, bounds).values.astype(float).reshape(-1, 2),
            )


def replace_bounds(reduction: Reduction, result: Any, new_bounds: list[Any]) -> Any:
    """Return a copy of `result` with `new_bounds`, which are in the order of `split_by_variable`."""
    if not hasattr(result, "dims"):
        return new_bounds[0].reshape(result.shape)
    bounds_iterator, variables = iter(new_bounds), []
    for data, bounds in zip(_list_variables(reduction.data, result), _list_variables(result, result)):
        if set(data.dims) - set(bounds.dims):
            ordered = _transpose_bounds(data, bounds)
            bounds = ordered.copy(data=next(bounds_iterator).reshape(ordered.shape)).transpose(*bounds.dims)
        variables.append(bounds)
    return (
        result.assign({bounds.name: bounds for bounds in variables})
        if hasattr(type(result), "data_vars")
        else variables[0]
    )


def _list_variables(data: Any, result: Any) -> list[Any]:
    return [data[name] for name in result.data_vars] if hasattr(type(result), "data_vars") else [data]


def _transpose_bounds(data: Any, bounds: Any) -> Any:
    """Return `bounds` with its dimensions in the order of `data`, and the lower/upper dimension last."""
    return bounds.transpose(*(dim for dim in data.dims if dim in bounds.dims), ...)
