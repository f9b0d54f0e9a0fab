"""Test that jupytext still considers paired files in sync after `migrate`."""

import json
import os

import jupytext
import nbformat
import pytest
from jupytext.cli import jupytext as run_jupytext

from tests.commandline import IMPORT, Project, run_subprocess

CELLS = (
    f"%matplotlib inline\n{IMPORT.strip()}",
    'az.summary(idata, hdi_prob=0.9).to_csv("wait.csv")',
    "%time az.hdi(idata, hdi_prob=0.8)",
)
# The format, the text file's path, and whether jupytext.toml declares the pair rather than the notebook.
PAIRS = [
    ("ipynb,py:percent", "fit.py", False),
    ("ipynb,py:light", "fit.py", False),
    ("ipynb,md", "fit.md", False),
    ("ipynb,.myst.md:myst", "fit.myst.md", True),
    ("ipynb,scripts//py:percent", "scripts/fit.py", True),
]


def create_pair(directory, formats="ipynb,py:percent", has_config=False):
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    metadata |= {} if has_config else {"jupytext": {"formats": formats}}
    cells = [nbformat.v4.new_markdown_cell("# Waits"), *map(nbformat.v4.new_code_cell, CELLS)]
    files = {"fit.ipynb": nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata)) + "\n"}
    project = Project(directory, files | ({"jupytext.toml": f'formats = "{formats}"'} if has_config else {}))
    run_subprocess("git", "init", cwd=directory)
    run_jupytext(["--sync", str(directory / "fit.ipynb")])
    return project


def read_cells(path):
    return [(cell.cell_type, cell.source) for cell in jupytext.read(path).cells]


def get_statuses(result):
    return {file["path"]: file["status"] for file in json.loads(result.stdout)["migrated"]}


@pytest.mark.parametrize(("formats", "text_path", "has_config"), PAIRS)
def test_jupytext_hook_accepts_migrated_pair(tmp_path, monkeypatch, formats, text_path, has_config):
    project = create_pair(tmp_path, formats, has_config)
    result = project.run_cli("migrate", "--format", "json")
    assert get_statuses(result) == {"fit.ipynb": "ready", text_path: "ready"}
    assert "def legacy_summary(" in project.read_file(text_path)
    assert read_cells(tmp_path / text_path) == read_cells(tmp_path / "fit.ipynb")
    assert (tmp_path / text_path).stat().st_mtime >= (tmp_path / "fit.ipynb").stat().st_mtime
    run_subprocess("git", "add", ".", cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    assert run_jupytext(["--sync", "--pre-commit-mode", "fit.ipynb", text_path]) == 0
    assert project.run_cli("migrate", "--diff").exit_code == 0


def test_migrated_export_matches_jupytext_output(tmp_path):
    project = create_pair(tmp_path, "ipynb")
    arguments = ["--to", ".myst.md:myst", str(tmp_path / "fit.ipynb")]
    run_jupytext(arguments)
    assert project.run_cli("migrate").exit_code == 0
    ported = project.read_file("fit.myst.md")
    run_jupytext(arguments)
    assert "def legacy_summary(" in ported and project.read_file("fit.myst.md") == ported


@pytest.mark.parametrize("name", ["fit.ipynb", "fit.py"])
def test_migrate_ports_both_paired_files_when_one_is_named(tmp_path, name):
    project = create_pair(tmp_path)
    original = project.read_file("fit.py")
    assert "+++ b/fit.py\n" in project.run_cli("migrate", name, "--diff").stdout
    assert project.read_file("fit.py") == original
    assert project.run_cli("migrate", name).exit_code == 0
    assert "legacy_summary(idata" in project.read_file("fit.py")
    assert read_cells(tmp_path / "fit.py") == read_cells(tmp_path / "fit.ipynb")


def test_migrate_preserves_text_file_header_and_line_endings(tmp_path):
    project = create_pair(tmp_path)
    text = project.read_file("fit.py").replace(jupytext.__version__, "1.16.0").replace("\n", "\r\n")
    project.write_files({"fit.py": text})
    assert project.run_cli("migrate").exit_code == 0
    ported = project.read_file("fit.py")
    assert ported.startswith(text[: text.index("import arviz")])
    assert "\n" not in ported.replace("\r\n", "")
    assert read_cells(tmp_path / "fit.py") == read_cells(tmp_path / "fit.ipynb")


def test_migrate_preserves_edits_in_out_of_sync_pair(tmp_path):
    project = create_pair(tmp_path)
    original = project.read_file("fit.ipynb")
    project.write_files({"fit.py": project.read_file("fit.py") + "\n# %%\nprint('new cell')\n"})
    os.utime(tmp_path / "fit.ipynb", (0, 0))
    result = project.run_cli("migrate")
    assert (result.exit_code, project.read_file("fit.ipynb")) == (1, original)
    assert "run `jupytext --sync fit.py`" in result.stdout
    assert "legacy_summary(idata" in project.read_file("fit.py") and "new cell" in project.read_file("fit.py")


def test_migrate_leaves_text_file_unchanged_if_notebook_is_read_only(tmp_path):
    project = create_pair(tmp_path)
    original = project.read_file("fit.py")
    os.chmod(tmp_path / "fit.ipynb", 0o444)
    assert (project.run_cli("migrate").exit_code, project.read_file("fit.py")) == (2, original)


def test_migrate_does_not_execute_python_jupytext_config(tmp_path):
    project = create_pair(tmp_path)
    project.write_files({".jupytext.py": f"open({str(tmp_path / 'executed')!r}, 'w')\n"})
    assert project.run_cli("migrate", "fit.ipynb").exit_code == 0
    assert not (tmp_path / "executed").exists()
