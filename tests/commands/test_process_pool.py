import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from arviz_audit.commands import process_pool
from arviz_audit.commands.process_pool import Crash, map_files
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.workspace.targets import Target
from tests.commandline import ERROR_SOURCE, ROOT, WARNING_SOURCE, Project, build_notebook_json


def create_targets(count, size=0):
    return [Target(f"/{index}", str(index), FileSettings(), size=size + index) for index in range(count)]


def get_process_id(target):
    return os.getpid()


def fail_for_selected_targets(target):
    if target.display_path in ("7", "8", "150"):
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / (int(target.display_path) - 20)


def test_map_files_runs_small_input_in_process_and_large_input_on_all_cores(monkeypatch):
    monkeypatch.setattr(process_pool, "count_cpu_cores", lambda: 3)
    assert set(map_files(get_process_id, create_targets(10))) == {os.getpid()}
    assert set(map_files(get_process_id, create_targets(1, size=10**9))) == {os.getpid()}
    assert len(set(map_files(get_process_id, create_targets(500))) - {os.getpid()}) == 3


def test_map_files_returns_crash_only_for_failed_targets():
    counts = []
    results = map_files(fail_for_selected_targets, create_targets(300), processes=2, on_done=counts.append)
    crashes = {index: result.cause for index, result in enumerate(results) if isinstance(result, Crash)}
    assert list(crashes) == [7, 8, 20, 150]
    assert "died (exit code -9)" in crashes[7]
    assert "ZeroDivisionError" in crashes[20]
    assert all(result == 1 / (index - 20) for index, result in enumerate(results) if index not in crashes)
    assert sum(counts) == 300
    assert multiprocessing.active_children() == []


def test_map_files_terminates_workers_on_keyboard_interrupt():
    def raise_interrupt(count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as exception_info:  # its traceback keeps the pool's frames alive
        map_files(get_process_id, create_targets(300), processes=2, on_done=raise_interrupt)
    assert multiprocessing.active_children() == [], exception_info


def test_backlog_assigns_contiguous_targets_to_each_worker():
    backlog = process_pool._BatchScheduler(create_targets(1000), 2)
    queues, assigned_indices = [], [[], []]
    while backlog:
        for worker_index in (0, 1):
            queues += [backlog.create_queue()] if len(queues) == worker_index else []
            assigned_indices[worker_index] += backlog.pop_batch(queues[worker_index]) if backlog else []
    assert sorted(assigned_indices[0] + assigned_indices[1]) == list(range(1000))
    assert assigned_indices[0][:400] == list(range(400))


def test_busy_worker_exits_when_parent_terminates(tmp_path):
    code = (
        "import os, time\nfrom tests.commands.test_process_pool import create_targets, map_files\n"
        "def work(target):\n    os.write(1, b'%d\\n' % os.getpid())\n    time.sleep(600)\n"
        "map_files(work, create_targets(2), processes=2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        assert all(int(parent.stdout.readline()) != parent.pid for _ in range(2))
        parent.terminate()
        assert parent.communicate(timeout=30)[0] == b""  # EOF means that both workers have exited


@pytest.mark.parametrize("start_method", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_report_is_identical_with_process_pool(tmp_path, monkeypatch, start_method):
    files = {
        "a.py": WARNING_SOURCE,
        "b.py": ERROR_SOURCE,
        "c.ipynb": build_notebook_json(WARNING_SOURCE),
        "d.ipynb": "{",
        "e.md": "# Notes",
    }
    project = Project(tmp_path, files | {"r.ipynb": build_notebook_json("x <- 1", language="R")})
    sequential_report = project.get_json_report()
    monkeypatch.setattr(process_pool, "MIN_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(process_pool, "START_METHOD", start_method)
    monkeypatch.setattr(process_pool, "count_cpu_cores", lambda: 2)
    assert project.get_json_report() == sequential_report
    assert len(sequential_report["findings"]) == 4
