"""Time `arviz-audit rerun` against one plain `jupyter execute` of the same PyMC notebook.

From the repository's root, with the `test` extra:
python -m benchmarks.rerun [--rounds N] [--cpu] [old|new ...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from tests.environments import KERNEL_NAME, ensure_interpreter, install_kernel
from tests.rerun.notebooks import mark_project_root, write_notebook

MAX_TIME_RATIO = 1.1
SCRIPTS_DIRECTORY = Path(sysconfig.get_path("scripts"))
CELLS = (
    "import arviz as az, numpy as np, pymc as pm",
    """
    rng = np.random.default_rng(1)
    handed_out = rng.integers(15, 900, 12)
    redeemed = rng.binomial(handed_out, 0.12)
    with pm.Model():
        typical = pm.Normal("typical", -2, 1)
        offset = pm.ZeroSumNormal("offset", 0.3, shape=12)
        pm.Binomial("redeemed", handed_out, logit_p=typical + offset, observed=redeemed)
        idata = pm.sample(chains=2, cores=2, random_seed=1, progressbar=False)
    """,
    "table = az.summary(idata)\ntable",
    "print(list(table[table.iloc[:, 2] > 0].index))",
    "az.plot_forest(idata, combined=True);",
    "az.hdi(idata)",
)


def get_child_cpu_time():
    return sum(os.times()[2:4])  # user and system time of terminated child processes


def add_timing_options(parser):
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const=get_child_cpu_time,
        default=time.perf_counter,
        help="Count processor time, which is steadier on a busy machine.",
    )


def measure_command(clock, command, **options):
    """Run `command`, and return the seconds elapsed on `clock` and the completed process."""
    start = clock()
    process = subprocess.run(command, capture_output=True, text=True, **options)
    return clock() - start, process


def measure_time_ratio(major_version, rounds, clock):
    python = ensure_interpreter(major_version)
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryDirectory() as kernel_directory:
        path = write_notebook(mark_project_root(Path(directory)) / "model.ipynb", *CELLS)
        environment = os.environ | install_kernel(python, kernel_directory)
        jupyter_command = [SCRIPTS_DIRECTORY / "jupyter-execute", "--kernel_name", KERNEL_NAME, path]
        rerun_command = [
            SCRIPTS_DIRECTORY / "arviz-audit",
            "rerun",
            "--python",
            python,
            "--format",
            "json",
            path,
        ]
        times = []
        for _ in range(rounds + 1):
            jupyter_time, _ = measure_command(
                clock, jupyter_command, env=environment, cwd=directory, check=True
            )
            rerun_time, process = measure_command(clock, rerun_command, cwd=directory)
            [run] = json.loads(process.stdout)["runs"]
            if run["status"] != "ok" or not run["intervals"]:
                raise SystemExit(f"The rerun did not do its work: {process.stdout}")
            times.append((jupyter_time, rerun_time))
    jupyter_time, rerun_time = map(statistics.median, zip(*times[1:], strict=True))  # skip the warm-up round
    ratio = rerun_time / jupyter_time
    print(
        f"ArviZ {run['arviz']}: jupyter execute {jupyter_time:.1f} s, "
        f"rerun {rerun_time:.1f} s, ratio {ratio:.2f}"
    )
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("major_versions", nargs="*", default=["old", "new"])
    add_timing_options(parser)
    arguments = parser.parse_args()
    if (
        max(
            measure_time_ratio(major_version, arguments.rounds, arguments.clock)
            for major_version in arguments.major_versions
        )
        > MAX_TIME_RATIO
    ):
        raise SystemExit(f"Over the target of {MAX_TIME_RATIO}.")


if __name__ == "__main__":
    main()
