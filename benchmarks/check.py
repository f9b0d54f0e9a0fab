"""Time `arviz-audit` against comparable tools on any tree, in interleaved rounds without caches.

    python benchmarks/check.py TREE [--repository DIRECTORY] [--notebook FILE] [--only PART]

Needs the `benchmark` extra, and Linux for the memory figures.
"""

import compileall
import gc
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import arviz_audit.rules
import click

from arviz_audit.commands.check_file import check_file
from arviz_audit.commands.process_pool import call_safely
from arviz_audit.documents.formats import READERS
from arviz_audit.reports import get_required_details
from arviz_audit.workspace.targets import Flags, find_targets

FORMATS = ("concise", "json", "github", "gitlab", "sarif", "markdown", "html")
PARTS = ("tree", "repository", "commits", "scripts", "growth", "slowest")
SCALING_DIMENSIONS = ("cells", "calls", "claims", "files", "ports")
SCRIPTS_DIRECTORY = Path(sys.executable).parent
MEGABYTE = 2**20


def measure_commands(commands, directory):
    """Return the total seconds of `commands`, and the highest peak memory of any one process in bytes."""
    environment = os.environ | {"PATH": f"{SCRIPTS_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
    start, peak_memory = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if command[0] == "arviz-audit" and process.returncode not in (0, 1):
            raise click.ClickException(f"`{' '.join(map(str, command))}` failed")
        peak_memory = max(peak_memory, usage.ru_maxrss * 1024)
    return time.perf_counter() - start, peak_memory


def measure_interleaved(candidates, directory, rounds, restore=lambda: None):
    """Return the median seconds of each candidate. `restore` reverts files that a candidate rewrote."""
    times = {name: [] for name in candidates}
    for _ in range(rounds):
        for name, commands in candidates.items():
            restore()
            times[name].append(measure_commands(commands, directory)[0])
    return {name: statistics.median(durations) for name, durations in times.items()}


def print_comparison(label, reference, seconds, reference_seconds):
    ratio = seconds / reference_seconds
    print(
        f"{label:<34} {seconds:6.3f} s  {reference:<28} {reference_seconds:7.3f} s  ratio {ratio:5.2f}",
        flush=True,
    )


def build_check_commands(*arguments):
    return [["arviz-audit", "check", *arguments]]


def benchmark_tree(tree, rounds):
    candidates = {"check": build_check_commands(), "ruff": [["ruff", "check", "--isolated", "--no-cache"]]}
    candidates["migrate --diff"] = [["arviz-audit", "migrate", "--diff"]]
    candidates |= {f"--format {name}": build_check_commands("--format", name) for name in FORMATS}
    times = measure_interleaved(candidates, tree, rounds)
    check_seconds = times.pop("check")
    print_comparison("check, whole tree", "ruff", check_seconds, times.pop("ruff"))
    for name, seconds in times.items():
        print_comparison(name, "check", seconds, check_seconds)
    print(
        f"largest process on the tree: {measure_commands(build_check_commands(), tree)[1] / MEGABYTE:.0f} MB"
    )


def benchmark_repository(repository, temp_directory, rounds):
    repository_copy = temp_directory / "repository"

    def restore_files():
        shutil.rmtree(repository_copy, ignore_errors=True)
        repository_copy.mkdir()
        for path in repository.rglob("*"):
            if path.is_file() and (path.suffix in READERS or path.name == "pyproject.toml"):
                (repository_copy / path.relative_to(repository)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, repository_copy / path.relative_to(repository))

    restore_files()
    pyupgrade_commands = [["pyupgrade", *repository_copy.rglob("*.py")], ["nbqa", "pyupgrade", "."]]
    fixit_commands = [["fixit", "--rules", "fixit.rules.no_inherit_from_object", "lint", "."]]
    times = measure_interleaved(
        {"check": build_check_commands(), "pyupgrade": pyupgrade_commands, "fixit": fixit_commands},
        repository_copy,
        rounds,
        restore_files,
    )
    print_comparison(
        "check, one repository", "pyupgrade + nbqa pyupgrade", times["check"], times["pyupgrade"]
    )
    print_comparison("check, one repository", "Fixit, one rule", times["check"], times["fixit"])


def benchmark_small_commits(notebook, temp_directory, rounds):
    candidates = {
        "check": build_check_commands(notebook.name),
        "nbqa": [["nbqa", "pyupgrade", notebook.name]],
    }
    times = measure_interleaved(
        candidates, temp_directory, rounds, lambda: shutil.copy(notebook, temp_directory)
    )
    print_comparison("check, one notebook", "nbqa pyupgrade", times["check"], times["nbqa"])
    (temp_directory / "tidy.py").write_text(
        "import pandas as pd\n\nprint(pd.read_csv('sales.csv').describe())\n"
    )
    write_notebook(temp_directory / "tidy.ipynb", ["import pandas as pd", "pd.read_csv('sales.csv')"])
    candidates = {
        "check": build_check_commands("tidy.py", "tidy.ipynb"),
        "click": [[sys.executable, "-c", "import click"]],
    }
    times = measure_interleaved(candidates, temp_directory, rounds)
    print_comparison("check, a commit with no interval", "import click", times["check"], times["click"])


def write_notebook(path, sources, image=""):
    """Write one cell at a time, to keep this process's memory low. A source starting with `#` is Markdown."""
    outputs = [{"output_type": "display_data", "metadata": {}, "data": {"image/png": image}}] * bool(image)
    with path.open("w") as file:
        for index, source in enumerate(sources):
            cell = (
                {"cell_type": "markdown"} if source[0] == "#" else {"cell_type": "code", "outputs": outputs}
            )
            file.write(",\n" if index else '{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [')
            json.dump(cell | {"metadata": {}, "source": source.splitlines(True)}, file, indent=1)
        file.write("]}")


def write_scaling_inputs(directory, count):
    calls = [f"bounds_{index} = az.hdi(draws[{index}])\n" for index in range(count)]
    claims = [f"print('94% HDI', bounds_{index})  # the 95% HDI\n" for index in range(count)]
    for name in SCALING_DIMENSIONS:
        (directory / name).mkdir(parents=True)
    cells = [cell for call in calls for cell in (call, "# Result\n\nThe 94% HDI is wide.")]
    write_notebook(directory / "cells" / "study.ipynb", ["import arviz as az", *cells])
    v0_cell = "fit = pm.sample()\ntable = az.summary(fit.copy(), hdi_prob=0.9)\nprint(table['hdi_5%'])"
    write_notebook(
        directory / "ports" / "study.ipynb", ["import arviz as az, pymc as pm", *[v0_cell] * count]
    )
    (directory / "calls" / "study.py").write_text("".join(["import arviz as az\n", *calls]))
    (directory / "claims" / "study.py").write_text("".join(["import arviz as az\n", *calls, *claims]))
    for index, call in enumerate(calls):
        (directory / "files" / f"study_{index}.py").write_text(f"import arviz as az\n{call}")


def write_import_cycles(directory, count):
    """Write `count` modules that import and call each other, each with one interval and one claim."""
    directory.mkdir(parents=True)
    for index in range(count):
        imported_indices = [(index + step) % count for step in (1, 7, count - 1)]
        lines = [
            "import arviz as az",
            *(f"import part_{imported_index}" for imported_index in imported_indices),
            "def table(fit):",
        ]
        lines += [f"    part_{imported_index}.table(fit)" for imported_index in imported_indices]
        lines += [
            "    return az.summary(fit)",
            "def show(fit):",
            f"    print('94% HDI', part_{imported_indices[0]}.table(fit))",
        ]
        (directory / f"part_{index}.py").write_text("\n".join(lines))


def benchmark_large_scripts(tree, temp_directory, rounds):
    """Time each script of over 1,000 lines. pyupgrade runs on a copy, because it rewrites its input."""
    ratios = {}
    for path in (path for path in tree.rglob("*.py") if path.read_bytes().count(b"\n") > 1000):
        candidates = {
            "check": build_check_commands(path),
            "pyupgrade": [["pyupgrade", temp_directory / "copy.py"]],
        }
        times = measure_interleaved(
            candidates, tree, rounds, partial(shutil.copy, path, temp_directory / "copy.py")
        )
        ratios[path.relative_to(tree)] = times["check"] / times["pyupgrade"]
    if ratios:
        median = statistics.median(ratios.values())
        print(f"check over pyupgrade, {len(ratios)} scripts of over 1,000 lines: median {median:.2f}")
    for path in sorted(ratios, key=ratios.get, reverse=True)[:20]:
        print(f"  {ratios[path]:5.2f}  {path}", flush=True)


def print_slowest_files(tree):
    """Time each file in one process, so the first importer of a module includes the time to parse it."""
    gc.disable()
    seconds = {}
    for target in find_targets([tree], Flags(details=get_required_details("text"))):
        start = time.process_time()
        call_safely(check_file, target)
        seconds[os.path.relpath(target.path, tree)] = time.process_time() - start
    print(f"the slowest of {len(seconds)} files, which take {sum(seconds.values()):.1f} s in all:")
    for path in sorted(seconds, key=seconds.get, reverse=True)[:10]:
        print(f"  {seconds[path]:6.3f} s  {path}")


def benchmark_scaling(temp_directory, rounds):
    for count in (1000, 10_000):
        write_scaling_inputs(temp_directory / str(count), count)
    for name in SCALING_DIMENSIONS:
        times = measure_interleaved(
            {count: build_check_commands(f"{count}/{name}") for count in (1000, 10_000)},
            temp_directory,
            rounds,
        )
        print_comparison(f"check, 10,000 {name}", f"1,000 {name}", times[10_000], times[1000])
    for count in (60, 600):
        write_import_cycles(temp_directory / f"circle-{count}", count)
    times = measure_interleaved(
        {count: build_check_commands(f"circle-{count}") for count in (60, 600)}, temp_directory, rounds
    )
    print_comparison("check, 600 modules in circles", "60 modules", times[600], times[60])
    path = temp_directory / "images.ipynb"
    write_notebook(path, ["import arviz as az", *["az.plot_forest(fit)"] * 199], "A" * MEGABYTE)
    peak_memory = measure_commands(build_check_commands(path.name), temp_directory)[1]
    print(f"a notebook of {path.stat().st_size / MEGABYTE:.0f} MB of images: {peak_memory / MEGABYTE:.0f} MB")


def find_median_notebook(tree):
    """Return the notebook of median size among those that call `az.summary`."""
    paths = [path for path in tree.rglob("*.ipynb") if b"az.summary" in path.read_bytes()]
    if not paths:
        raise click.UsageError("No notebook there calls `az.summary`; name one with --notebook.")
    return sorted(paths, key=lambda path: path.stat().st_size)[len(paths) // 2]


@click.command(help=__doc__)
@click.argument("tree", type=click.Path(exists=True, path_type=Path, resolve_path=True))
@click.option("--repository", type=click.Path(exists=True, path_type=Path), help="For the slow peers.")
@click.option("--notebook", type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=5, show_default=True)
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run just this part.")
def main(tree, repository, notebook, rounds, only):
    # Precompile bytecode, which the reference tools have and an editable install may lack.
    for package in (arviz_audit, arviz_audit.rules):
        compileall.compile_dir(package.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as temp_path:
        temp_directory = Path(temp_path)
        benchmarks = {
            "tree": lambda: benchmark_tree(tree, rounds),
            "repository": lambda: benchmark_repository(repository or tree, temp_directory, min(rounds, 3)),
            "commits": lambda: benchmark_small_commits(
                notebook or find_median_notebook(tree), temp_directory, rounds * 3
            ),
            "scripts": lambda: benchmark_large_scripts(tree, temp_directory, min(rounds, 3)),
            "growth": lambda: benchmark_scaling(temp_directory, min(rounds, 3)),
            "slowest": lambda: print_slowest_files(tree),  # last, because it grows this process's memory
        }
        for part in only or PARTS:
            benchmarks[part]()


if __name__ == "__main__":
    main()
