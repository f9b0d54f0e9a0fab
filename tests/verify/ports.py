"""Commit a notebook, port it, and verify the port."""

from typing import NamedTuple

from arviz_audit import api
from tests.rerun.notebooks import commit_all, write_file, write_notebook


class Verification(NamedTuple):
    result: api.Result
    cells: dict[str, int]


def verify_cells(old_python, new_python, directory, cases, files=None):
    """Commit the old cells and files, write the ported ones, and run `verify`.

    Each value of `cases` is a cell source or a (before, after) pair. Each value of `files` is such a pair.
    """
    for revision_index in (0, 1):
        cells = [case if isinstance(case, str) else case[revision_index] for case in cases.values()]
        path = write_notebook(directory / "a.ipynb", *["# The port adds a cell."] * revision_index, *cells)
        for name, texts in (files or {}).items():
            write_file(directory / name, texts[revision_index])
        if revision_index == 0:
            commit_all(directory)
    result = api.verify(path, old_python=old_python, python=new_python, timeout=600)
    [verified] = result.verified
    assert "old side" not in verified.cause and not result.failures, (verified.cause, result.failures)
    return Verification(result, {name: cell for cell, name in enumerate(cases, 2)})


def get_differences(verification, name):
    """Return the (old, new) differences of case `name`, asserting that the new version ran past its cell."""
    cell = verification.cells[name]
    failures = [finding for finding in verification.result.findings if finding.code == "AZ507"]
    assert all((failure.place.cell or 0) > cell for failure in failures), failures[0].message
    return [
        (difference.old, difference.new)
        for difference in verification.result.verified[0].differences
        if difference.cell == cell
    ]
