"""Test that a statement that dispatches work to another process is listed as not replayed."""

import pytest

from arviz_audit.reports.rerun_summary import render_run
from tests.rerun.notebooks import mark_project_root, rerun_cases, rerun_files, write_file, write_notebook

DECISIONS_MODULE = """
import arviz as az, numpy as np
def decide(seed):
    draws = np.random.default_rng(seed).beta(2, 18, 4000)
    return "wide" if az.hdi(draws)[1] > 0.2 else "narrow"
"""
IMPORTS = """
import joblib, multiprocessing, multiprocessing.pool, os, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
from decisions import decide
"""
JOBS = "(joblib.delayed(decide)(seed) for seed in (0, 1))"
# Each case is (cell source, line numbers expected in `not_replayed`).
NOT_REPLAYED_CASES = {
    "joblib": (f"print(joblib.Parallel(2){JOBS})", [1]),
    "joblib, reused workers": (f"count = 2\nprint(joblib.Parallel(count){JOBS})", [2]),
    **{
        method: (
            f"with multiprocessing.get_context({method!r}).Pool(1) as pool:\n    pool.map(decide, [0])",
            [2],
        )
        for method in ("fork", "forkserver", "spawn")
    },
    "executor": ("executor = ProcessPoolExecutor(1)\nexecutor.submit(decide, 0).result()", [2]),
    "process": ("worker = multiprocessing.Process(target=print)\nworker.start()\nworker.join()", [2]),
    "subprocess": ("subprocess.run([sys.executable, 'empty.py'], check=True)", [1]),
    "shell escape": ("!ls && PYTHONPATH=. python empty.py", [1]),
    "shell script": ("os.system('sh empty.sh')", [1]),
    "bash cell": ("%%bash\npython empty.py", [1]),
    "python cell": ("%%python\nprint(1)", [1]),
}
UNREPORTED_SOURCES = {
    "utilities": "!ls | head -1\nsubprocess.run(['git', '--version'], check=True);",
    "utilities in a bash cell": "%%bash\n# Make the directory\nset -e\nmkdir -p out",
    "install": "!pip install seaborn\nsubprocess.run([sys.executable, '-m', 'pip', 'install', 'seaborn']);",
    "thread pool": "multiprocessing.pool.ThreadPool(1).map(abs, [1]);",
    "sequential joblib": "joblib.Parallel(1)([joblib.delayed(abs)(1)]);",
    "command of a library": "import ctypes.util\nctypes.util.find_library('m');",
}


@pytest.fixture(scope="module")
def not_replayed_lines(joblib_python, tmp_path_factory):
    directory = tmp_path_factory.mktemp("subprocesses")
    for name, text in {"decisions.py": DECISIONS_MODULE, "empty.py": "", "empty.sh": ""}.items():
        write_file(directory / name, text)
    sources = (
        {"imports": IMPORTS}
        | {name: case[0] for name, case in NOT_REPLAYED_CASES.items()}
        | UNREPORTED_SOURCES
    )
    run, cells = rerun_cases(joblib_python, directory, sources)
    return {
        name: [entry.line for entry in run.not_replayed if entry.cell == cell] for name, cell in cells.items()
    }


@pytest.mark.parametrize("name", NOT_REPLAYED_CASES)
def test_statement_that_dispatches_work_is_listed(not_replayed_lines, name):
    assert not_replayed_lines[name] == NOT_REPLAYED_CASES[name][1]


@pytest.mark.parametrize("name", ["imports", *UNREPORTED_SOURCES])
def test_statement_without_unobserved_work_is_not_listed(not_replayed_lines, name):
    assert not_replayed_lines[name] == []


def test_report_lists_worker_call_as_not_replayed(joblib_python, tmp_path):
    path = write_notebook(
        mark_project_root(tmp_path) / "a.ipynb", DECISIONS_MODULE, f"import joblib\njoblib.Parallel(2){JOBS}"
    )
    [run] = rerun_files(joblib_python, path)
    assert list(render_run(run))[1:] == [
        "  No interval was observed.",
        "  Not replayed, so their results may change too:",
        "    cell 2, line 2: its work went to a worker process, whose results cannot be observed",
    ]
