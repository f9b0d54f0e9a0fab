"""Time `arviz-audit verify` against a budget based on running both versions, the new one without sampling.

The budget is 1.25 times `jupyter execute` of a PyMC notebook on the old libraries, plus `jupyter execute` of
the ported notebook on the new libraries, which reads the draws from a file instead of sampling.

From the repository's root, with the `test` extra: python -m benchmarks.verify [--rounds N] [--cpu]
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.rerun import CELLS, SCRIPTS_DIRECTORY, add_timing_options, measure_command
from tests.environments import KERNEL_NAME, ensure_interpreter, install_kernel
from tests.rerun.notebooks import commit_all, write_notebook

MAX_OLD_TIME_RATIO = 1.25
SAMPLE_CALL = "pm.sample(chains=2, cores=2, random_seed=1, progressbar=False)"
PREDICTION_CELL = "with model:\n    predicted = pm.sample_posterior_predictive(idata, progressbar=False)"
PORT_REPLACEMENTS = {
    "az.summary(idata)": 'az.summary(idata, ci_kind="hdi", ci_prob=0.94, round_to=3)',
    "combined=True": 'combined=True, ci_kind="hdi", ci_probs=(0.5, 0.94), point_estimate="median"',
    "az.hdi(idata)": "az.hdi(idata, prob=0.94)",
}


def apply_replacements(cells, replacements):
    for old, new in replacements.items():
        cells = [cell.replace(old, new) for cell in cells]
    return cells


def measure_jupyter_execute(path, python, kernel_directory, clock):
    environment = os.environ | install_kernel(python, kernel_directory)
    command = [SCRIPTS_DIRECTORY / "jupyter-execute", "--kernel_name", KERNEL_NAME, path]
    return measure_command(clock, command, env=environment, cwd=path.parent, check=True)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_timing_options(parser)
    arguments = parser.parse_args()
    rounds, clock = arguments.rounds, arguments.clock
    old_python, new_python = ensure_interpreter("old"), ensure_interpreter("new")
    original_cells = [*apply_replacements(CELLS, {"pm.Model():": "pm.Model() as model:"}), PREDICTION_CELL]
    ported_cells = apply_replacements(original_cells, PORT_REPLACEMENTS)
    with tempfile.TemporaryDirectory() as directory:
        reference_directory, project_directory, kernel_directory = (
            Path(directory, name) for name in ("plain", "project", "kernels")
        )
        measure_jupyter_execute(
            write_notebook(reference_directory / "save.ipynb", *original_cells, "idata.to_netcdf('fit.nc')"),
            old_python,
            kernel_directory,
            clock,
        )
        old_notebook = write_notebook(reference_directory / "old.ipynb", *original_cells)
        new_notebook = write_notebook(
            reference_directory / "new.ipynb",
            *apply_replacements(ported_cells, {SAMPLE_CALL: "az.from_netcdf('fit.nc')"}),
        )
        write_notebook(project_directory / "model.ipynb", *original_cells)
        commit_all(project_directory)
        write_notebook(project_directory / "model.ipynb", *ported_cells)
        python_options = ("--old-python", old_python, "--python", new_python)
        times = []
        for _ in range(rounds + 1):
            reference_times = (
                measure_jupyter_execute(old_notebook, old_python, kernel_directory, clock),
                measure_jupyter_execute(new_notebook, new_python, kernel_directory, clock),
            )
            seconds, process = measure_command(
                clock,
                [SCRIPTS_DIRECTORY / "arviz-audit", "verify", *python_options, "--format", "json"],
                cwd=project_directory,
            )
            if [file["status"] for file in json.loads(process.stdout)["verified"]] != ["same"]:
                raise SystemExit(f"The port was not found to be the same: {process.stdout}")
            times.append((*reference_times, seconds))
    old_time, new_time, verify_time = map(statistics.median, zip(*times[1:], strict=True))  # skip the warm-up
    ratio = (verify_time - new_time) / old_time
    print(
        f"old side {old_time:.1f} s, new side without fitting {new_time:.1f} s, verify {verify_time:.1f} s: "
        f"the new side plus {ratio:.2f} times the old"
    )
    if ratio > MAX_OLD_TIME_RATIO:
        raise SystemExit(f"Over the target of {MAX_OLD_TIME_RATIO}.")


if __name__ == "__main__":
    main()
