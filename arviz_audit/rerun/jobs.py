"""Build the job that a worker needs to run one file."""

import os
from functools import cache
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from arviz_audit.core.rerun_results import Run
from arviz_audit.documents.document import Document
from arviz_audit.rerun import python_environment
from arviz_audit.rerun.cells import Cell, build_cells, is_script
from arviz_audit.rerun.options import RerunError, RerunOptions
from arviz_audit.rerun.project_copy import ROOT_MARKERS, CopyManifest, find_copy_root, find_sibling_paths


class CancelEvent(Protocol):
    def is_set(self) -> bool: ...


class Job(Struct, frozen=True):
    run: Run  # with the fields that are known before execution
    path: Path  # absolute
    root: Path
    sibling_paths: list[Path]
    cells: list[Cell]
    is_script: bool
    options: RerunOptions


def resolve_parent(path: Path) -> Path:
    """Return `path` with symlinks resolved in its parent directories, but not in its last component."""
    return path.absolute().parent.resolve() / path.name


class JobBuilder:
    """Builds jobs. Raises `RerunError` if the interpreter is unusable or the project is too large to copy."""

    def __init__(self, options: RerunOptions, flag: str = "--python") -> None:
        self._options, self._flag = options, flag
        self._inspect_python = cache(python_environment.inspect_python)
        self._get_copy_error = cache(_get_copy_error)

    def build_job(self, document: Document) -> Job:
        path, cells = resolve_parent(document.path), build_cells(document)
        root = find_copy_root(path) if self._options.in_place else self._select_copy_root(path)
        sibling_paths = find_sibling_paths(path, root, "\n".join(cell.source for cell in cells))
        run = self._create_run(document.path, root)
        return Job(run, path, root, sibling_paths, cells, is_script(document), self._options)

    def build_posterior_job(self, path: Path) -> Job:
        run = self._create_run(path, find_copy_root(resolve_parent(path)), is_saved_posterior=True)
        return Job(run, resolve_parent(path), resolve_parent(path).parent, [], [], False, self._options)

    def _select_copy_root(self, path: Path) -> Path:
        """Return the project root of `path` or, if that is too large to copy, the nearest package root."""
        outer_root = find_copy_root(path)
        inner_roots = (
            directory
            for directory in path.parents
            if any((directory / marker).exists() for marker in ROOT_MARKERS)
        )
        for root in (outer_root, next(inner_roots, outer_root)):
            if not self._get_copy_error(root):
                return root
        raise RerunError(self._get_copy_error(outer_root))

    def _create_run(self, path: Path, root: Path, is_saved_posterior: bool = False) -> Run:
        python = python_environment.select_python(
            self._options.python, resolve_parent(path).parent, root, self._flag
        )
        python_info = self._inspect_python(python, self._flag)
        failure = python_environment.check_prerequisites(python, python_info)
        return Run(
            os.fspath(path),
            "error" if failure else "ok",
            python,
            python_info.arviz,
            failure=failure,
            is_saved_posterior=is_saved_posterior,
        )


def _get_copy_error(root: Path) -> str:
    try:
        CopyManifest(root)
    except RerunError as error:
        return str(error)
    return ""
