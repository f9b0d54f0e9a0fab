"""`check --fix` preserves the output, on real ArviZ 1, of projects that write rcParams in various ways."""

import json
import random
import shutil
from itertools import compress

from tests.commandline import Project, run_subprocess

IMPORTS = "import arviz as az\nimport numpy as np\n"
DATA_SETUP = 'FIT = az.from_dict({"posterior": {"a": np.random.default_rng(0).gamma(2, 1, (2, 200))}})\n'
CALLS = [
    'az.summary(FIT, kind="stats", round_to=5).to_numpy().tolist()',
    'az.hdi(FIT)["a"].to_numpy().tolist()',
    'az.eti(FIT.posterior["a"]).to_numpy().tolist()',
]
RC_ITEMS = [("stats.ci_prob", 0.5), ("stats.ci_prob", 0.94), ("stats.ci_kind", "hdi")]
RC_WRITE_TEMPLATES = [
    "az.rcParams[{key!r}] = {value!r}",
    "az.rcParams.update({{{key!r}: {value!r}}})",
    "rc = az.rcParams; rc[{key!r}] = {value!r}",
    "from arviz import rcParams as options; options[{key!r}] = {value!r}",
    "getattr(az, 'rcParams')[{key!r}] = {value!r}",
    "[az.rcParams.__setitem__(*pair) for pair in [({key!r}, {value!r})]]",
    "import json; az.rcParams.update(json.loads({as_json!r}))",
    "if np.ones(1).any(): az.rcParams[{key!r}] = {value!r}",
]
# Each location is (extra files, code that `main.py` runs between its two groups of calls).
RC_WRITE_LOCATIONS = [
    ({}, "{set}"),
    ({}, "def setup():\n    {set}\nglobals()['setup']()"),
    ({"style.py": IMPORTS + "{set}"}, "import style"),
    ({"style.py": IMPORTS + "def setup():\n    {set}"}, "from style import setup\nsetup()"),
    (
        {"style.py": IMPORTS + "class Style:\n    def __init__(self):\n        {set}"},
        "import style\nstyle.Style()",
    ),
    (
        {"style.py": IMPORTS + "{set}", "outer.py": "def load():\n    import style"},
        "import outer\nouter.load()",
    ),
    ({"style.py": IMPORTS + "{set}"}, "import importlib\nimportlib.import_module('sty' + 'le')"),
    ({"style.py": IMPORTS + "{set}"}, "import runpy\nrunpy.run_path('style.py')"),
    ({"extra/style.py": IMPORTS + "{set}"}, "import sys\nsys.path.append('extra')\nimport style"),
    ({"pkg/__init__.py": IMPORTS + "{set}"}, ""),
    ({"arvizrc": "{key} : {value}"}, ""),
    ({}, "with az.rc_context({{{key!r}: {value!r}}}):\n    report()"),
    ({}, "kept = az.rc_context({{{key!r}: {value!r}}})\nkept.__enter__()"),
]
UNREACHABLE_LOCATION = ({"other.py": IMPORTS + "{set}"}, "")
# ArviZ reads `arvizrc` at import time, so each child process imports it; only its dependencies are preloaded.
RUNNER_SCRIPT = """
import os, runpy, sys, matplotlib.pyplot, scipy.signal, scipy.stats, xarray
sys.dont_write_bytecode = True
for directory in sys.argv[1:]:
    if not os.fork():
        os.chdir(directory)
        sys.path.insert(0, directory)
        runpy.run_path("main.py", run_name="__main__")
        print(flush=True)
        os._exit(0)
    assert os.wait()[1] == 0, directory
"""


def generate_project_files(rng, location):
    key, value = rng.choice(RC_ITEMS)
    fields = {"key": key, "value": value, "as_json": json.dumps({key: value})}
    fields["set"] = rng.choice(RC_WRITE_TEMPLATES).format(**fields)
    files, setup = location
    calls = f"report()\nprint({rng.choice(CALLS)}, end=' ')\n"
    report_source = f"def report():\n    print({CALLS[0]}, {rng.choice(CALLS)}, end=' ')\n"
    main_source = f"{IMPORTS}from pkg.tables import report\n{DATA_SETUP}"
    main_source += f"{calls}{setup.format(**fields)}\n{calls}"
    return {
        "pkg/__init__.py": "",
        "pkg/tables.py": IMPORTS + DATA_SETUP + report_source,
        "main.py": main_source,
    } | {name: text.format(**fields) for name, text in files.items()}


def test_fix_preserves_program_output(tmp_path, new_python):
    rng = random.Random(11)
    locations = [UNREACHABLE_LOCATION, *RC_WRITE_LOCATIONS, *RC_WRITE_LOCATIONS]
    projects = [
        Project(tmp_path / str(index), generate_project_files(rng, location))
        for index, location in enumerate(locations)
    ]

    original_directories = [
        shutil.copytree(project.directory, f"{project.directory}-before") for project in projects
    ]
    fix_counts = [
        project.get_json_report("--fix", "--arviz", "1.4")["summary"]["fixed"] for project in projects
    ]
    assert fix_counts[0] == 4  # an rcParams write in an unrelated script blocks no fix

    def collect_outputs(directories):
        edited_directories = compress(directories, fix_counts)
        return run_subprocess(
            new_python, "-c", RUNNER_SCRIPT, *edited_directories, cwd=tmp_path
        ).stdout.splitlines()

    expected_outputs = collect_outputs(original_directories)
    assert collect_outputs(project.directory for project in projects) == expected_outputs
    assert len(expected_outputs) == sum(map(bool, fix_counts)) > len(RC_WRITE_LOCATIONS) // 2
