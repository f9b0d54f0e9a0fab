"""Write small documents and rerun them."""

import textwrap
import time

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from arviz_audit.documents.formats import read_document
from arviz_audit.rerun.options import RerunOptions
from arviz_audit.rerun.scheduler import run_documents
from tests.commandline import run_subprocess

# This source runs on ArviZ 0.x and 1.x. `rate` is the reference sample, whose bounds are in `RATE_BOUNDS`.
# The lower bound of `effect[near]` is close to zero.
SETUP = """
import arviz as az, numpy as np, pandas as pd, xarray as xr
rng = np.random.default_rng(0)
rate = rng.beta(2, 18, size=(4, 1000))
effect = rng.normal([1.7, 0], 1, size=(4, 1000, 2))
data = xr.Dataset(
    {"rate": (("chain", "draw"), rate), "effect": (("chain", "draw", "place"), effect)},
    {"chain": range(4), "draw": range(1000), "place": ["near", "far"]},
)
x, one = rate.ravel(), data[["rate"]]
"""
RATE_BOUNDS = {
    "94% HDI": (0.003779, 0.220331),
    "89% ETI": (0.021116, 0.223332),
    "89% HDI": (0.006062, 0.189239),
    "94% ETI": (0.014392, 0.250832),
}


def load_document(path):
    return read_document(path, path.read_bytes())


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
    return path


def write_notebook(path, *cells):
    """Write a notebook to `path`. Each of `cells` is a source string or a (source, tags) pair."""
    pairs = [(cell, []) if isinstance(cell, str) else cell for cell in cells]
    code_cells = [
        new_code_cell(textwrap.dedent(source).removeprefix("\n"), metadata={"tags": tags})
        for source, tags in pairs
    ]
    kernelspec = {"name": "long-gone", "display_name": "Python", "language": "python"}
    return write_file(
        path, nbformat.writes(new_notebook(cells=code_cells, metadata={"kernelspec": kernelspec}))
    )


def mark_project_root(directory):
    write_file(directory / "pyproject.toml", "")
    return directory


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("It never happened.")


def commit_all(directory):
    """Commit all files in `directory`, running `git init` first, and return the commit hash."""
    author = ("-c", "user.name=A", "-c", "user.email=a@example.org")
    for command in (("init", "--quiet"), ("add", "--all"), (*author, "commit", "--message", "Save")):
        run_subprocess("git", *command, cwd=directory)
    return run_subprocess("git", "rev-parse", "HEAD", cwd=directory).stdout.strip()


def rerun_files(python, *paths, **options):
    return run_documents(
        [load_document(path) for path in paths], RerunOptions(str(python), **options), lambda: None
    )


def rerun_cases(python, directory, sources):
    """Rerun the values of `sources` as one notebook. Return the run and the cell number of each key."""
    [run] = rerun_files(
        python, write_notebook(mark_project_root(directory) / "cases.ipynb", SETUP, *sources.values())
    )
    assert (run.status, run.failure) == ("ok", None), run.failure
    return run, {name: cell for cell, name in enumerate(sources, 2)}
