"""Read a saved posterior with xarray, so that a file from either ArviZ major version opens in both."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from .intervals.estimators import IntervalSpec, SortedDraws, format_labels

SAMPLE_DIMENSIONS = ("chain", "draw")
FILE_SIGNATURES = (b"\x89HDF", b"CDF")
MAX_DENSITY_COUNT = 500


class SavedDrawsError(BaseException):
    """Saved draws are unusable. A BaseException, so that user code cannot catch it and then sample."""


def read_groups(path: str) -> dict[str, Any]:
    """Return each group of `path` as a lazy Dataset. A root Dataset of draws counts as the posterior."""
    file_name, xarray = os.path.basename(path), importlib.import_module("xarray")
    with open(path, "rb") as file:
        header = file.read(24)
    if not header.startswith(FILE_SIGNATURES):
        is_lfs_pointer = header.startswith(b"version https://git-lfs")
        raise SavedDrawsError(
            f"{file_name} is {'a Git LFS pointer' if is_lfs_pointer else 'not a NetCDF file'}"
        )
    try:
        if hasattr(xarray, "open_groups") and header.startswith(FILE_SIGNATURES[0]):
            groups = {group.strip("/"): data for group, data in xarray.open_groups(path).items()}
        else:
            groups = dict(importlib.import_module("arviz").from_netcdf(path).items())
    except (ValueError, ImportError) as error:
        raise SavedDrawsError(
            f"{file_name} could not be opened; are h5netcdf and h5py installed? ({error})"
        ) from error
    except OSError as error:
        raise SavedDrawsError(f"{file_name} is damaged or cut off ({error})") from error
    root_group = groups.pop("", None)
    posterior = groups.setdefault("posterior", root_group)
    if posterior is None or not set(SAMPLE_DIMENSIONS) <= set(posterior.dims):
        raise SavedDrawsError(f"{file_name} holds no posterior with chains and draws")
    return groups


def compute_saved_intervals(path: str, defaults: dict[str, tuple[str, float]]) -> Iterator[dict[str, Any]]:
    """Yield the summary interval of each posterior element in `path`, under the old and new `defaults`."""
    interval_count = 0
    for call_id, (name, data) in enumerate(read_groups(path)["posterior"].data_vars.items(), 1):
        if data.dtype.kind not in "fiub" or not set(SAMPLE_DIMENSIONS) <= set(data.dims) or not data.size:
            continue
        data = data.transpose(*SAMPLE_DIMENSIONS, ...)
        with np.errstate(all="ignore"):
            draws = SortedDraws(data.values, (0, 1))
            means, bounds = (
                draws.compute_means(),
                {version: draws.compute_bounds(IntervalSpec(*spec)) for version, spec in defaults.items()},
            )
        is_finite = np.isfinite(np.column_stack(list(bounds.values()))).all(axis=1)
        labels = format_labels(name, [list(data.get_index(dimension)) for dimension in data.dims[2:]])
        for row in np.flatnonzero(is_finite).tolist():
            interval_count += 1
            yield {
                "cell": None,
                "line": 1,
                "function": "posterior",
                "call": call_id,
                "variable": labels[row],
                **{
                    version: IntervalSpec(*defaults[version]).serialize_bounds(bounds[version][row])
                    for version in defaults
                },
                "mean": str(means[row]),
                "draws": int(draws.counts[row]),
                "density": draws.estimate_density(row)
                if interval_count <= MAX_DENSITY_COUNT or len(labels) == 1
                else None,
            }
