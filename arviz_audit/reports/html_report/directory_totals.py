"""Compute the finding totals of each directory, and the project name, for the audit page."""

import os
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arviz_audit.project.file_index import find_project_root, list_ancestor_directories
from arviz_audit.reports.file_groups import FileReport


class DirectoryTotals(Struct):
    path: str  # ends with `/`
    parent: str  # the nearest listed ancestor; empty at the top level
    depth: int
    file_count: int
    error_count: int
    warning_count: int


def compute_directory_totals(files: Sequence[FileReport]) -> list[DirectoryTotals]:
    """Return each directory's recursive totals in pre-order, with siblings sorted most severe first."""
    files_under: dict[str, list[FileReport]] = defaultdict(list)
    for file in files:
        parts = file.path.split("/")
        for depth in range(1, len(parts)) if file.findings else ():
            files_under["/".join(parts[:depth]) + "/"].append(file)
    # Omit a directory whose findings are all in one subdirectory, since its row would be a duplicate.
    redundant = {
        _get_parent_directory(path)
        for path in files_under
        if len(files_under.get(_get_parent_directory(path), ())) == len(files_under[path])
    }
    children: dict[str, list[DirectoryTotals]] = defaultdict(list)
    for path in sorted(files_under.keys() - redundant):
        parent = _get_parent_directory(path)
        while parent in redundant:
            parent = _get_parent_directory(parent)
        error_count = sum(file.error_count for file in files_under[path])
        warning_count = sum(len(file.findings) for file in files_under[path]) - error_count
        children[parent].append(
            DirectoryTotals(path, parent, 0, len(files_under[path]), error_count, warning_count)
        )
    return _flatten_tree(children, "", 0)


def _get_parent_directory(directory: str) -> str:
    return directory[: directory.rfind("/", 0, -1) + 1]


def _flatten_tree(
    children: dict[str, list[DirectoryTotals]], parent: str, depth: int
) -> list[DirectoryTotals]:
    rows = []
    for directory in sorted(
        children.get(parent, ()), key=lambda directory: (-directory.error_count, -directory.warning_count)
    ):
        directory.depth = depth
        rows += [directory, *_flatten_tree(children, directory.path, depth + 1)]
    return rows


def find_project_name(paths: Sequence[str]) -> str:
    """Return the name in the nearest `pyproject.toml` that has one, or else the project root's name."""
    common_path = Path(os.path.commonpath([os.path.abspath(path) for path in paths or ["."]]))
    directory = common_path if common_path.is_dir() else common_path.parent
    for candidate in list_ancestor_directories(directory):
        with suppress(OSError, ValueError, LookupError, TypeError):
            pyproject = tomllib.loads((candidate / "pyproject.toml").read_text("utf-8-sig"))
            return str(pyproject["project"]["name"])
    return find_project_root(directory).name
