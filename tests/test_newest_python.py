"""Test the tool and users' notebooks on Python 3.15, since the test suite itself runs on 3.14."""

import shutil

import pytest
from uv import find_uv_bin

from tests.commandline import COMMAND, ROOT, Project, copy_package_source, run_subprocess
from tests.documents.test_syntax import NEWER_SYNTAX_SAMPLES
from tests.rerun.notebooks import RATE_BOUNDS, mark_project_root, rerun_files, write_notebook

DRAWS = "import numpy as np\nx = np.random.default_rng(0).beta(2, 18, 4000)\n"
PRINT_HDI = "print(az.hdi(x))\n"
RCPARAMS_WRITE_TEMPLATE = "import arviz\narviz.rcParams['stats.ci_prob'] = {}\n"
MODULES = {
    "style.py": RCPARAMS_WRITE_TEMPLATE.format(0.5) + "COLOUR = 'red'\n",
    "looks.py": "lazy import style\ndef colour():\n    return style.COLOUR\n",
    "house/__init__.py": "",
    "house/theme.py": RCPARAMS_WRITE_TEMPLATE.format(0.5),
    "plain.py": "COLOUR = 'red'\n",
}
# Each comment states the level that applies at run time, not the one that the import order suggests.
LAZY_IMPORT_PROGRAMS = [
    "lazy import style\n# The 89% HDI\n" + PRINT_HDI,
    "lazy from style import COLOUR\n# The 89% HDI\n" + PRINT_HDI + "COLOUR\n" + PRINT_HDI,
    "lazy from house import theme\n# The 89% HDI\n" + PRINT_HDI,
    "__lazy_modules__ = ['style']\nimport style\n# The 89% HDI\n" + PRINT_HDI,
    "import sys\nsys.set_lazy_imports('all')\nimport style\n# The 89% HDI\n" + PRINT_HDI,
    "import looks\n# The 89% HDI\n" + PRINT_HDI + "looks.colour()\n" + PRINT_HDI,
    "lazy import style\n" + RCPARAMS_WRITE_TEMPLATE.format(0.8) + "style.COLOUR\n# The 50% HDI\n" + PRINT_HDI,
    "lazy import style\n# The 89% HDI\n" + PRINT_HDI + "import style\n" + PRINT_HDI,
]


@pytest.fixture(scope="module")
def newest_command(newest_python, tmp_path_factory):
    """Install the tool on Python 3.15 and return the command that runs it."""
    source = copy_package_source(tmp_path_factory.mktemp("source"))
    run_subprocess(find_uv_bin(), "venv", "--python", newest_python, "env", cwd=source)
    run_subprocess(find_uv_bin(), "pip", "install", "--python", "env", ".", cwd=source)
    return [source / "env/bin/python", "-W", "error", "-m", "arviz_audit"]


@pytest.mark.parametrize(
    "arguments", ["check --format json", "check --fix --diff --arviz 1.3", "migrate --diff --arviz 0.23"]
)
def test_report_is_identical_on_both_python_versions(arguments, newest_command, tmp_path):
    shutil.copytree(ROOT / "fixtures/cases", tmp_path / "cases")
    for name, programs, modules in (
        ("newer", NEWER_SYNTAX_SAMPLES, {}),
        ("postponed", LAZY_IMPORT_PROGRAMS, MODULES),
    ):
        scripts = {f"p{index}.py": f"import arviz as az\n{code}\n" for index, code in enumerate(programs)}
        Project(tmp_path / name, modules | scripts)
    current, newest = (
        run_subprocess(*command, *arguments.split(), cwd=tmp_path, check=False)
        for command in (COMMAND, newest_command)
    )
    assert "newer/p0.py" in current.stdout
    assert (newest.stdout, newest.stderr, newest.returncode) == (
        current.stdout,
        current.stderr,
        current.returncode,
    )


@pytest.mark.parametrize("code", LAZY_IMPORT_PROGRAMS)
def test_rcparams_write_behind_lazy_import_makes_default_unknown(code, newest_python, tmp_path):
    project = Project(tmp_path, MODULES | {"study.py": "import arviz as az\n" + DRAWS + code})
    assert "AZ201" not in project.get_finding_codes("--arviz", "1.3")
    original_output = run_subprocess(newest_python, "study.py", cwd=tmp_path).stdout
    project.run_check("--fix", "--keep", "numbers", "--arviz", "1.3")
    assert project.read_file("study.py").endswith(code)
    assert run_subprocess(newest_python, "study.py", cwd=tmp_path).stdout == original_output


def test_lazy_import_without_rcparams_write_does_not_block_fix(tmp_path):
    code = "lazy import arviz as az\nlazy import plain\n" + DRAWS + PRINT_HDI
    project = Project(tmp_path, MODULES | {"study.py": code})
    project.run_check("--fix", "--arviz", "1.3")
    assert project.read_file("study.py") == code.replace("hdi(x)", "hdi(x, prob=0.89)")


def test_migrate_ports_lazy_import(newest_python, tmp_path):
    code = "lazy import arviz as az\nlazy from arviz.labels import MapLabeller\nMapLabeller()\n"
    project = Project(tmp_path, {"study.py": code + DRAWS + PRINT_HDI})
    assert project.run_cli("migrate", "--arviz", "0.23").exit_code == 0
    assert "lazy from arviz_base.labels import MapLabeller" in project.read_file("study.py")
    printed_bounds = run_subprocess(newest_python, "study.py", cwd=tmp_path).stdout.strip("[]\n").split()
    assert list(map(float, printed_bounds)) == pytest.approx(RATE_BOUNDS["94% HDI"], abs=1e-6)


def test_rerun_supports_notebook_with_lazy_imports(newest_python, tmp_path):
    cells = (
        "lazy import arviz as az\nlazy from arviz import hdi\n" + DRAWS,
        "print([*az.hdi(row) for row in [x]][1] > 0.2)",
        "lazy import math\nprint({**dict(high=math.fabs(hdi(row)[1])) for row in [x]}['high'] > 0.2)",
    )
    [run] = rerun_files(newest_python, write_notebook(mark_project_root(tmp_path) / "study.ipynb", *cells))
    assert (run.status, run.failure) == ("ok", None)
    changes = [(change.cell, change.old, change.new) for change in run.changed_outputs]
    assert changes == [(2, "True", "False"), (3, "True", "False")]


@pytest.mark.parametrize(
    "code", ["class Box:\n    ends: az.hdi(x)", "type Ends = az.hdi(x)", "class Box[T: az.hdi(x)]: pass"]
)
def test_fix_skips_lazily_evaluated_call_before_rcparams_write(code, tmp_path):
    text = f"import arviz as az\n{DRAWS}{code}\n{RCPARAMS_WRITE_TEMPLATE.format(0.5)}"
    project = Project(tmp_path, {"study.py": text})
    project.run_check("--fix", "--arviz", "1.3")
    assert project.read_file("study.py") == text
