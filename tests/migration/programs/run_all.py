"""Run `main.py` in each subdirectory of `sys.argv[1]`, and write their output to `outputs.json`.

The programs share one process, so that the libraries are imported and compiled only once.
"""

import io
import json
import os
import runpy
import shutil
import sys
import warnings
from contextlib import chdir, redirect_stdout
from itertools import product
from pathlib import Path

import arviz
import matplotlib as mpl
import matplotlib.pyplot as plt

SCORE_SCRIPT_PATH = Path(__file__).parents[3] / "benchmarks" / "score_programs.py"


def run_program(directory):
    stdout = io.StringIO()
    sys.path.insert(0, str(directory))
    with (
        chdir(directory),
        arviz.rc_context(),
        mpl.rc_context(),
        warnings.catch_warnings(),
        redirect_stdout(stdout),
    ):
        try:
            runpy.run_path("main.py", run_name="__main__")
        except Exception as error:
            print("CRASH", repr(error))
    plt.close("all")
    sys.path.remove(str(directory))
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(directory) + os.sep):
            del sys.modules[name]
    return stdout.getvalue()


def main(root):
    warnings.simplefilter("ignore")
    mpl.use("agg")
    sys.argv[1:] = []
    directories = sorted(path.parent for path in root.glob("*/main.py"))
    runpy.run_path(str(SCORE_SCRIPT_PATH))["write_draws"](root)
    for draws_path, directory in product(root.glob("*.nc"), directories):
        shutil.copy(draws_path, directory)
    (root / "outputs.json").write_text(
        json.dumps({directory.name: run_program(directory) for directory in directories})
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
