"""Convert DataFrames, arrays and labelled data to one JSON table format, which `verify` compares."""

from __future__ import annotations

import itertools
import math
import sys
import zlib
from collections.abc import Iterator
from typing import Any

Table = dict[str, Any]
MAX_CELL_COUNT = 20_000  # a larger table or array is recorded as checksums of its chunks
MAX_CHECKSUM_COUNT = 1000
DRAWS_CHECKSUM_COUNT = 8
SAMPLE_DIMENSIONS = {"chain", "draw", "sample"}
VALUE_COLUMN = ""  # the column name of a single-column table


def build_table(
    rows: Any, columns: dict[str, list[Any]] | list[tuple[str, list[Any]]], is_ordered: bool = True
) -> Table:
    pairs = list(columns.items() if isinstance(columns, dict) else columns)
    return {
        "rows": list(rows),
        "columns": [name for name, _ in pairs],
        "cells": [list(map(_serialize_cell, cells)) for _, cells in pairs],
        "is_ordered": is_ordered,
    }


def build_item_table(items: Any, is_ordered: bool = False) -> Table:
    pairs = list(items)
    return build_table(
        (label for label, _ in pairs), {VALUE_COLUMN: [value for _, value in pairs]}, is_ordered
    )


def to_table(value: Any) -> Table | None:
    """Return `value` as a table, or None if it is not a DataFrame, an array or labelled data."""
    class_names = {cls.__name__ for cls in type(value).__mro__}
    if "ELPDData" in class_names:
        return build_item_table(_iterate_elpd_items(value))
    if class_names & {"DataFrame", "Series"} and hasattr(value, "iloc"):
        return _convert_dataframe(value)
    if (
        class_names & {"InferenceData", "DataTree", "Dataset", "DataArray"}
        and "pymc" not in type(value).__module__
    ):
        return build_item_table(_iterate_labelled_items(value, class_names))
    if class_names & {"ndarray", "ArrayImpl"} and value.dtype.kind in "fiub" and value.ndim:
        return build_item_table(iterate_array_items("", sys.modules["numpy"].asarray(value)), is_ordered=True)
    return None


def _serialize_cell(value: Any) -> Any:
    value = value.item() if type(value).__module__ == "numpy" and not value.ndim else value
    if type(value) in (int, float):
        return value if abs(value) < (2**63 if type(value) is int else math.inf) else str(value)
    return str(value)


def _format_key(key: Any) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _iterate_elpd_items(result: Any) -> Iterator[tuple[str, Any]]:
    for name in ("elpd", "se", "p"):
        spellings = (name, f"{name}_loo", f"{name}_waic")
        yield f"loo {name}", next((getattr(result, key) for key in spellings if hasattr(result, key)), None)


def _convert_dataframe(table: Any) -> Table:
    frame = table.to_frame(VALUE_COLUMN if table.name is None else table.name) if table.ndim == 1 else table
    names = list(map(_format_key, frame.columns))
    columns = [frame.iloc[:, index] for index in range(len(names))]
    # Each major version rounds bounds differently, so their checksums would never match.
    if frame.size > MAX_CELL_COUNT and not any(word in " ".join(names) for word in ("hdi", "eti")):
        checksums = (
            item
            for name, column in zip(names, columns)
            for item in _iterate_checksums(name, column.to_numpy(), 50)
        )
        return build_item_table(checksums)
    return build_table(
        map(_format_key, frame.index), [(name, column.tolist()) for name, column in zip(names, columns)]
    )


def get_displayed_table(value: Any) -> Any:
    """Return the table that `value` displays. A summary of ArviZ 1 displays fewer digits than it stores."""
    if type(value).__name__ != "SummaryDataFrame" or not getattr(value, "_fmt_map", None):
        return value
    # arviz-stats 1.3 lacks this method, and displays the original values even after they are changed.
    if hasattr(value, "_fmt_is_current") and not value._fmt_is_current():
        return value
    return value._display_df().map(_parse_number)


def _parse_number(cell: Any) -> Any:
    try:
        return float(cell) if isinstance(cell, str) else cell
    except ValueError:
        return cell


def _iterate_labelled_items(data: Any, class_names: set[str]) -> Iterator[tuple[str, Any]]:
    if "DataTree" in class_names:
        groups = {node.name or "": node.to_dataset() for node in data.subtree if node.data_vars}
    else:
        groups = dict(data.items()) if "InferenceData" in class_names else {"": data}
    for group_name, group in groups.items():
        prefix = f"{group_name}/" if len(groups) > 1 else ""
        for array in [group] if "DataArray" in class_names else group.data_vars.values():
            yield from _iterate_variable_items(f"{prefix}{'x' if array.name is None else array.name}", array)


def _iterate_variable_items(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    # Dimension order is only presentation. The bounds dimension has a different name in each major version.
    array = array.transpose(*sorted(array.dims, key=lambda dim: (dim in ("hdi", "ci_bound"), str(dim))))
    if array.size > MAX_CELL_COUNT or SAMPLE_DIMENSIONS & set(array.dims):
        chunk_count = DRAWS_CHECKSUM_COUNT if SAMPLE_DIMENSIONS & set(array.dims) else MAX_CHECKSUM_COUNT
        yield from _iterate_checksums(f"{name} {array.shape}", array.values, chunk_count)
        return
    elements = itertools.product(*(map(_format_key, array.get_index(dim)) for dim in array.dims))
    for coordinates, value in zip(elements, array.values.ravel().tolist()):
        yield (f"{name}[{', '.join(coordinates)}]" if coordinates else name), value


def iterate_array_items(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    if array.size > MAX_CELL_COUNT:
        return _iterate_checksums(f"{name} {array.shape}".strip(), array, MAX_CHECKSUM_COUNT)
    labels = (f"{name}{list(index)}" for index in itertools.product(*map(range, array.shape)))
    return zip(labels, array.ravel().tolist())


def _iterate_checksums(name: str, array: Any, chunk_count: int) -> Iterator[tuple[str, Any]]:
    if array.dtype.kind not in "fiub":
        yield f"{name}, checksum", str(zlib.crc32(repr(array.tolist()).encode(errors="replace")))
        return
    sums = compute_checksums(array, chunk_count)
    yield from ((f"{name}, checksum {number} of {len(sums)}", total) for number, total in enumerate(sums, 1))


def compute_checksums(array: Any, chunk_count: int) -> list[float]:
    """Return a non-cancelling sum for each chunk, which depends on each value's size, sign and index."""
    numpy = sys.modules["numpy"]
    values = numpy.nan_to_num(numpy.asarray(array, float).ravel(), nan=1, posinf=2, neginf=-2)
    weighted = numpy.where(values < 0, -0.7 * values, values) * (1 + numpy.arange(values.size) % 7 / 7)
    return [
        float(chunk.sum()) for chunk in numpy.array_split(weighted, max(1, min(chunk_count, values.size)))
    ]
