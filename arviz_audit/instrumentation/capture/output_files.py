"""Read the files that a run wrote, so that they can be compared by value."""

from __future__ import annotations

import csv
import hashlib
import importlib
import io
import json
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from .tables import Table, build_item_table, build_table, iterate_array_items, to_table

MAX_TEXT_BYTES = 2**25  # a larger file is compared by its checksum
IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".svg",
    ".pdf",
    ".eps",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".mp4",
    ".gv",
    ".dot",
)
IGNORED_DIRECTORIES = ("__pycache__", ".git", ".ipynb_checkpoints")


def collect_signatures(directory: str) -> dict[str, tuple[int, int]]:
    signatures = {}
    for parent, directories, names in os.walk(directory):
        directories[:] = [name for name in directories if name not in IGNORED_DIRECTORIES]
        for path in filter(os.path.isfile, (os.path.join(parent, name) for name in names)):
            status = os.stat(path)
            signatures[path] = status.st_size, status.st_mtime_ns
    return signatures


def read_content(path: str) -> Table | str:
    """Return a table for a data file, the text of a text file, and a one-line description otherwise."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in IMAGE_SUFFIXES:
        return "a picture"
    try:
        value = READERS[suffix](path) if suffix in READERS else None
    except Exception:  # the content does not match the suffix, so compare the bytes
        value = None
    if value is not None:
        return value if isinstance(value, (str, dict)) else to_table(value) or repr(value)
    with open(path, "rb") as file:
        raw_bytes = file.read(MAX_TEXT_BYTES + 1)
        if len(raw_bytes) <= MAX_TEXT_BYTES and b"\0" not in raw_bytes:
            return raw_bytes.decode(errors="replace")
        checksum = hashlib.sha256(raw_bytes)
        for block in iter(lambda: file.read(MAX_TEXT_BYTES), b""):
            checksum.update(block)
    return f"bytes with checksum x{checksum.hexdigest()[:16]}"


def parse_csv(text: str, delimiter: str = ",") -> Table | None:
    """Return the table in `text`, or None unless it has a header and rows of the header's length."""
    header, *rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))
    if not rows or any(len(row) != len(header) for row in rows) or all(map(_is_number, header)):
        return None
    columns = list(zip(header, map(list, zip(*rows))))
    has_labels = len(columns) > 1 and (not header[0] or not any(map(_is_number, columns[0][1])))
    labels = columns.pop(0)[1] if has_labels else list(map(str, range(len(rows))))
    return build_table(
        labels,
        [(name, [float(cell) if _is_number(cell) else cell for cell in cells]) for name, cells in columns],
    )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _read_csv(path: str) -> Table | None:
    if os.path.getsize(path) > MAX_TEXT_BYTES:
        return None
    with open(path, encoding="utf-8-sig", newline="") as file:
        text = file.read()
    return parse_csv(text, max(",;\t", key=text.partition("\n")[0].count))


def _read_json(path: str) -> Table:
    with open(path, "rb") as file:
        return build_item_table(_flatten_items("", json.load(file)))


def _flatten_items(label: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (dict, list, tuple)) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten_items(f"{label}, {key}" if label else str(key), item)
    elif table := to_table(value):
        for column, cells in zip(table["columns"], table["cells"]):
            yield from (
                (", ".join(filter(None, (label, row, column))), cell)
                for row, cell in zip(table["rows"], cells)
            )
    else:
        yield label, value


def _read_pickle(path: str) -> Table:
    with open(path, "rb") as file:
        value = pickle.load(file)  # trusted, since this run wrote it
    return to_table(value) or build_item_table(_flatten_items("", value))


def _read_netcdf(path: str) -> Any:
    return importlib.import_module("xarray").open_datatree(path)


def _read_arrays(path: str) -> Table:
    loaded = importlib.import_module("numpy").load(path)
    arrays = loaded if hasattr(loaded, "files") else {"": loaded}
    return build_item_table(item for name in arrays for item in iterate_array_items(name, arrays[name]))


def _read_database(path: str) -> str:
    with closing(importlib.import_module("sqlite3").connect(path)) as database:
        return "\n".join(database.iterdump())


def _create_pandas_reader(function_name: str, **options: Any) -> Callable[[str], Any]:
    return lambda path: build_item_table(
        _flatten_items("", getattr(importlib.import_module("pandas"), function_name)(path, **options))
    )


READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys((".csv", ".tsv"), _read_csv),
    **dict.fromkeys((".nc", ".nc4", ".netcdf"), _read_netcdf),
    **dict.fromkeys((".npy", ".npz"), _read_arrays),
    **dict.fromkeys((".pkl", ".pickle"), _read_pickle),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), _read_database),
    ".json": _read_json,
    ".parquet": _create_pandas_reader("read_parquet"),
    ".feather": _create_pandas_reader("read_feather"),
    ".xlsx": _create_pandas_reader("read_excel", sheet_name=None, index_col=0),
}
