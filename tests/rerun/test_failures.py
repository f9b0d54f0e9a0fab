"""Test that an incomplete run is reported as a failure and leaves no process or temporary file."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.rerun.notebooks import SETUP, mark_project_root, rerun_files, wait_until, write_notebook

# Each case is (cell source, expected status, failure line, failure cause).
FAILURE_CASES = {
    "exception": ("a = 1\nfor _ in 'a':\n    1 / 0", "error", 3, "ZeroDivisionError: division by zero"),
    "syntax": ("a = 1\nb = = 2", "error", 2, "SyntaxError: invalid syntax"),
    "captured": ("%%capture\n1 / 0", "error", 2, "ZeroDivisionError: division by zero"),
    "captured by name": ("%%capture out\n1 / 0", "error", 2, "ZeroDivisionError: division by zero"),
    "unknown magic": ("%nonesuch", "error", 1, "UsageError: Line magic function `%nonesuch` not found."),
    "input": ("a = 1\ninput()", "error", 2, "it waits for input()"),
    "exit code": ("raise SystemExit(3)", "error", 1, "SystemExit: 3"),
    "process exit": ("import os\nos._exit(1)", "died", 2, "the kernel died"),
    "quit": ("quit()\nimport time; time.sleep(1)", "died", None, "the kernel died"),
}
FAILING_REPR_SOURCE = "class Graph:\n    _repr_html_ = _repr_mimebundle_ = lambda *_, **__: 1 / 0\nGraph()"
HANGING_CELL_TEMPLATE = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
with open({report!r} + ".part", "w") as file:
    print(os.getpid(), child.pid, os.getcwd(), file=file)
os.rename({report!r} + ".part", {report!r})
time.sleep(600)
"""
RERUN_SCRIPT = """
import pathlib, signal, sys
from tests.rerun.notebooks import rerun_files
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
rerun_files(sys.argv[1], pathlib.Path(sys.argv[2]), dask=sys.argv[3])
"""


def assert_run_cleaned_up(process_info_path):
    *process_ids, directory = process_info_path.read_text().strip().split(maxsplit=2)
    for process_id in map(int, process_ids):
        wait_until(lambda process_id=process_id: has_exited(process_id))
    assert not os.path.exists(directory.partition("copy")[0])


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_rerun_reports_location_and_cause_of_each_failure_and_continues(defective_python, tmp_path, subtests):
    mark_project_root(tmp_path)
    paths = [
        write_notebook(tmp_path / f"{name}.ipynb", "1", case[0], "2") for name, case in FAILURE_CASES.items()
    ]
    tolerated_cells = [
        ("1 / 0", ["raises-exception"]),
        ("1 / 0", ["skip-execution"]),
        FAILING_REPR_SOURCE,
        "raise SystemExit",
        "1 / 0",
    ]
    *runs, successful_run = rerun_files(
        defective_python, *paths, write_notebook(tmp_path / "fine.ipynb", *tolerated_cells), jobs=2
    )
    assert (successful_run.status, successful_run.failure) == ("ok", None)
    for run, (name, (_, status, line, cause)) in zip(runs, FAILURE_CASES.items(), strict=True):
        with subtests.test(name):
            assert (run.path, run.status, run.failure.cause) == (
                str(tmp_path / f"{name}.ipynb"),
                status,
                cause,
            )
            assert line is None or (run.failure.cell, run.failure.line) == (2, line)


def test_observations_before_kernel_crash_are_kept(defective_python, tmp_path):
    path = write_notebook(
        mark_project_root(tmp_path) / "a.ipynb", SETUP, "print(az.hdi(x)[1] > 0.2)\nimport os\nos.abort()"
    )
    [run] = rerun_files(defective_python, path)
    assert (run.status, len(run.intervals), len(run.changed_outputs)) == ("died", 1, 1)


def test_timeout_kills_kernel_and_detached_children(defective_python, tmp_path):
    process_info_path = tmp_path / "report"
    path = write_notebook(
        mark_project_root(tmp_path / "project") / "a.ipynb",
        HANGING_CELL_TEMPLATE.format(report=str(process_info_path)),
    )
    for timeout in (4, 16, 64):  # on a busy machine, the kernel may not have started in time
        [run] = rerun_files(defective_python, path, timeout=timeout)
        if process_info_path.exists():
            break
    assert (run.status, run.failure.cell, run.failure.line) == ("timeout", 1, 6)
    assert_run_cleaned_up(process_info_path)


@pytest.mark.parametrize(
    ("signal_name", "use_dask"), [("SIGINT", False), ("SIGTERM", False), ("SIGINT", True)]
)
def test_signal_kills_kernel_and_removes_project_copy(
    defective_python, tmp_path, request, signal_name, use_dask
):
    address = request.getfixturevalue("cluster").scheduler_address if use_dask else ""
    process_info_path = tmp_path / "report"
    path = write_notebook(
        mark_project_root(tmp_path / "project") / "a.ipynb",
        HANGING_CELL_TEMPLATE.format(report=str(process_info_path)),
    )
    command = [sys.executable, "-c", RERUN_SCRIPT, defective_python, path, address]
    with subprocess.Popen(command, cwd=request.config.rootpath, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(process_info_path.exists)
        finally:
            process.send_signal(getattr(signal, signal_name))
    assert process.returncode != 0
    assert_run_cleaned_up(process_info_path)
