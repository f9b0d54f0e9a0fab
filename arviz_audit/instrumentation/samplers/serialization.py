"""Convert inference data to and from a format that both ArviZ major versions can read."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

SAMPLE_DIMENSIONS = ("chain", "draw", "sample")


def get_groups(data: Any) -> dict[str, Any] | None:
    """Return the groups of `data` without copying them, or None if it is not inference data."""
    name = type(data).__name__
    return (
        dict(data.children) if name == "DataTree" else dict(data.items()) if name == "InferenceData" else None
    )


def to_dataset(group: Any) -> Any:
    return group.to_dataset() if type(group).__name__ == "DataTree" else group


def build_inference_data(groups: dict[str, Any]) -> Any:
    """Return `groups` as an InferenceData or a DataTree, depending on the installed ArviZ."""
    arviz = importlib.import_module("arviz")
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return importlib.import_module("xarray").DataTree.from_dict(groups)


def serialize_groups(groups: dict[str, Any]) -> dict[str, Any]:
    return {name: to_dataset(group).to_dict(data="array") for name, group in groups.items()}


def deserialize_groups(groups: dict[str, Any]) -> dict[str, Any]:
    dataset_class = importlib.import_module("xarray").Dataset
    return {name: dataset_class.from_dict(group) for name, group in groups.items()}


class VariableDraws(NamedTuple):
    """The draws of one variable, in the shape that the sampler returned."""

    values: Any
    sample_axes: tuple[int, ...]

    def to_matrix(self) -> Any:
        """Return a 2-D array with a row for each draw and a column for each element."""
        values = np.moveaxis(self.values, self.sample_axes, range(len(self.sample_axes)))
        return values.reshape(int(np.prod(values.shape[: len(self.sample_axes)])), -1)


def iterate_variables(data: Any, group_names: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Yield the key `group/name` and the uncopied variable for each one in the groups `group_names`."""
    for group_name, group in (get_groups(data) or {}).items():
        for name in group.data_vars if group_name in group_names else ():
            yield f"{group_name}/{name}", group.variables[name]


def extract_draws(result: Any, group_names: tuple[str, ...], axis_count: int) -> dict[str, VariableDraws]:
    """Return the draws in a forward sampler's `result`: inference data, a dict, a list or an array."""
    if get_groups(result) is not None:
        return {
            key: VariableDraws(
                variable.values,
                tuple(variable.get_axis_num([dim for dim in variable.dims if dim in SAMPLE_DIMENSIONS])),
            )
            for key, variable in iterate_variables(result, group_names)
        }
    items = (
        result.items()
        if isinstance(result, dict)
        else enumerate(result)
        if type(result) is list
        else [("", result)]
    )
    arrays = {str(key): np.asarray(value) for key, value in items}
    return {
        key: VariableDraws(array, tuple(range(min(axis_count, array.ndim)))) for key, array in arrays.items()
    }


def replace_draws(result: Any, group_names: tuple[str, ...], draws: dict[str, Any]) -> Any:
    """Return the sampler's `result` with its values replaced by `draws`."""
    if get_groups(result) is not None:
        for key, variable in iterate_variables(result, group_names):
            variable.values = draws.get(key, variable.values)
        return result

    def get_replacement(key: object, original: Any) -> Any:
        values = draws.get(str(key), original)
        is_jax = type(original).__module__.startswith("jax")
        return importlib.import_module("jax.numpy").asarray(values) if is_jax else values

    if isinstance(result, dict):
        return {key: get_replacement(key, original) for key, original in result.items()}
    return (
        [get_replacement(*item) for item in enumerate(result)]
        if type(result) is list
        else get_replacement("", result)
    )
