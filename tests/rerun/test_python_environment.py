import ast
import sys
import venv
from pathlib import Path

import pytest

import arviz_audit.rerun
from arviz_audit.rerun.options import RerunError
from arviz_audit.rerun.python_environment import MIN_PYTHON_VERSION, select_python
from tests.rerun.notebooks import mark_project_root, rerun_files, write_file, write_notebook


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)


def create_environment(directory):
    venv.create(directory, symlinks=True)
    return str(directory / "bin" / "python")


def test_interpreter_precedence_is_option_active_project_then_current(tmp_path, monkeypatch):
    def choose_interpreter(requested=None):
        return select_python(requested, tmp_path / "project/notebooks", tmp_path / "project")

    assert choose_interpreter() == sys.executable
    project_python, active_python, requested_python = (
        create_environment(tmp_path / name) for name in ("project/.venv", "active", "asked")
    )
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "active"))
    assert choose_interpreter() == active_python
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert choose_interpreter() == project_python
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.chdir(tmp_path)
    assert (choose_interpreter(), choose_interpreter("asked/bin/python"), choose_interpreter("asked")) == (
        active_python,
        requested_python,
        requested_python,
    )


def test_missing_packages_advice_contains_install_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    python = create_environment(mark_project_root(tmp_path) / ".venv")
    [run] = rerun_files(python, write_notebook(tmp_path / "a.ipynb", "import arviz"))
    assert (run.status, run.python, run.arviz, run.failure.line) == ("error", python, None, None)
    assert "uv pip install --python .venv/bin/python ipykernel arviz" in run.failure.advice


def test_invalid_interpreter_raises_rerun_error(tmp_path):
    path = write_notebook(mark_project_root(tmp_path) / "a.ipynb", "import arviz")
    write_file(tmp_path / "not-python", "#!/bin/sh\necho hello").chmod(0o755)
    for name in ("missing", "not-python"):
        with pytest.raises(RerunError, match="--python"):
            rerun_files(tmp_path / name, path)


@pytest.mark.parametrize(
    "path", sorted(Path(arviz_audit.__file__).parent.glob("instrumentation/**/*.py")), ids=lambda p: p.name
)
def test_instrumentation_requires_only_oldest_python_and_numpy(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=MIN_PYTHON_VERSION)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names | {"numpy"}
