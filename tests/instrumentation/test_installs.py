"""Test that rerun blocks every form of install command. The installers are stubs that write to a log."""

import os

import pytest

from arviz_audit.instrumentation.write_protection.install_detection import disable_installs
from tests.rerun.notebooks import mark_project_root, rerun_files, write_file, write_notebook

PIP_STUB_TEMPLATE = (
    "import sys\ndef main(args=None):\n    print(*(args or sys.argv[1:]), file=open({log!r}, 'a'))\n"
)
CELLS = [
    "import os, subprocess, sys",
    "get_ipython().system('pip install a')",
    "get_ipython().run_line_magic('pip', 'install b')",
    "said = !pip install c",
    "%%bash\nset -e\nif true; then uv pip install -q 'd>1' 2>&1 | tail -1; fi\necho on > after-bash",
    "!cd . && pip install e && echo on > after-and",
    "%%capture\ntool = 'conda'\n!{tool} install -y f",
    "os.system('pip uninstall -y g')",
    "subprocess.check_call([sys.executable, '-m', 'pip', 'install', 'h'])",
    "subprocess.run('sh setup.sh', shell=True, check=True)",
    "from pip._internal.cli.main import main\nmain(['install', 'k'])",
    "!pip list && conda info",
    "assert os.path.exists('after-bash') and os.path.exists('after-and')",
]


def test_rerun_blocks_install_commands_and_runs_other_commands(defective_python, tmp_path, monkeypatch):
    log_path, stub_directory, root = (
        tmp_path / "log",
        tmp_path / "tools",
        mark_project_root(tmp_path / "project"),
    )
    for name in ("pip", "uv", "conda"):
        write_file(stub_directory / name, f'#!/bin/sh\necho "$@" >> {log_path}\n').chmod(0o755)
    write_file(
        stub_directory / "modules/pip/_internal/cli/main.py", PIP_STUB_TEMPLATE.format(log=str(log_path))
    )
    write_file(stub_directory / "modules/pip/__main__.py", "from pip._internal.cli.main import main\nmain()")
    write_file(stub_directory / "modules/pip/__init__.py", "")
    write_file(root / "setup.sh", "conda install i\npython -m pip install j\n")
    monkeypatch.setenv("PATH", f"{stub_directory}{os.pathsep}/usr/bin{os.pathsep}/bin")
    monkeypatch.setenv("PYTHONPATH", str(stub_directory / "modules"))
    [run] = rerun_files(defective_python, write_notebook(root / "a.ipynb", *CELLS))
    assert (run.failure, log_path.read_text().split()) == (None, ["list", "info"])


@pytest.mark.parametrize(
    "command",
    [
        "sudo -E apt-get -y install graphviz",
        "/opt/env/bin/pip3.12 --quiet install \\\n  a b",
        "X=1 python -mpip install 'a; python_version < \"4\"'",
        "conda run -n base pip install a",
        "conda env update -f environment.yml",
        "python setup.py develop",
        '"$(which python)" -m pip install a',
    ],
)
def test_install_command_is_removed_from_command_list(command):
    assert disable_installs(f"ls && {command}; ls") == "ls && cd . ; ls"


@pytest.mark.parametrize(
    "command",
    ["pip freeze > used.txt", "echo pip install a", "uv run report.py update", "git add pip", "./add pip"],
)
def test_non_install_command_is_unchanged(command):
    assert disable_installs(command) == command
