import socket

import pytest

from arviz_audit.rerun import scheduler
from arviz_audit.rerun.options import RerunError, RerunOptions
from tests.rerun.notebooks import SETUP, load_document, mark_project_root, rerun_files, write_notebook


def test_dask_cluster_and_thread_pool_produce_same_runs(defective_python, tmp_path, cluster):
    paths = [
        write_notebook(mark_project_root(tmp_path) / "fine.ipynb", SETUP, "print(az.hdi(x)[1] > 0.2)"),
        write_notebook(tmp_path / "parent.ipynb", "import os\nraise Exception(os.getppid())"),
    ]
    completions = []
    options = RerunOptions(str(defective_python), dask=cluster.scheduler_address)
    successful_run, parent_pid_run = scheduler.run_documents(
        [load_document(path) for path in paths], options, lambda: completions.append(1)
    )
    worker_causes = {f"Exception: {worker.pid}" for worker in cluster.workers.values()}
    assert parent_pid_run.failure.cause in worker_causes
    assert (len(completions), len(successful_run.changed_outputs)) == (2, 1)
    assert [successful_run] == rerun_files(defective_python, paths[0])


def test_file_is_not_retried_after_worker_crash(defective_python, tmp_path, cluster):
    starts_path = tmp_path / "starts"
    source = f"import os\nprint(end='x', file=open({str(starts_path)!r}, 'a'), flush=True)\n"
    source += "os.kill(os.getppid(), 9)\nos._exit(1)"  # the parent is a worker of this test's cluster
    path = write_notebook(mark_project_root(tmp_path / "project") / "a.ipynb", source)
    [run] = rerun_files(defective_python, path, dask=cluster.scheduler_address)
    assert (run.status, starts_path.read_text()) == ("died", "x")


def test_unreachable_scheduler_raises_rerun_error(defective_python, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as unused_socket, pytest.raises(RerunError, match="--dask"):
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        rerun_files(
            defective_python, write_notebook(mark_project_root(tmp_path) / "a.ipynb", "1"), dask=address
        )
