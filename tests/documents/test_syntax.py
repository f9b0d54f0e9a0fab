"""Calls are detected in IPython syntax, and in syntax that is newer than the running interpreter."""

import json

import pytest

from tests.commandline import Project
from tests.support import build_notebook, build_script, run_lint

NEWER_SYNTAX_SAMPLES = [
    'print(f"{"\\n".join(map(str, az.hdi(x)))}")',
    'print(f"β {d["é"]:>{width}} " "and " f"{az.hdi(x)!r}")',
    'print(f"{f"{az.hdi(x)}"}")',
    'shown = t"{az.hdi(x)}"',
    "type Pair[T] = tuple[T, T]; az.hdi(x)",
    "def spans[T: int](x: T): return az.hdi(x)",
    "class Box[\n    T = float,\n]: span = az.hdi(x)",
    "try: pass\nexcept ValueError, KeyError: az.hdi(x)",
    "lazy import os; az.hdi(x)",
    "import os; lazy  from arviz import (\n    hdi,\n); hdi(x)",
    "ends = [*az.hdi(x) for x in rows]",
    "print(*(  # both ends\n    *(az.hdi(x)) for x in rows))",
    "ends = {\n    **dict(β=az.hdi(x)) for x in rows}",
    "match a:\n    case +1: az.hdi(x)",
    'if a: pass\nelif f"{d["k"]}":\n    az.hdi(x)',
]


@pytest.mark.parametrize("code", NEWER_SYNTAX_SAMPLES)
def test_call_in_newer_syntax_is_reported(code, tmp_path):
    assert run_lint(tmp_path, build_script(code)) == [("AZ101", 2 + code.count("\n"))]


@pytest.mark.parametrize("prefix", ["f", "t"])
def test_claim_in_string_with_nested_quotes_is_reported(prefix, tmp_path):
    code = 'q = {"a": np.quantile(x, [0.03, 0.97])}\nprint(' + prefix + '"94% HDI: {q["a"]}")'
    assert run_lint(tmp_path, build_script(code)) == [("AZ201", 3)]


def test_syntax_invalid_in_every_python_version_is_reported(tmp_path):
    assert run_lint(tmp_path, build_script('print(f"{az.hdi(x)")')) == [("AZ502", 2)]


@pytest.mark.parametrize(
    "cell",
    [
        "%prun -s cumulative az.hdi(x)",
        "%time --no-raise-error az.hdi(x)",
        'd["a"] = %time az.hdi(x)',
        "%lprun -f slow az.hdi(x)",
        "%debug az.hdi(x)",
        "%%timeit -n 3 span = az.hdi(x)\nspan.sum()",
        "@register(az.hdi(x))\ndef f(): pass",
        "match x:\n    case _ if az.hdi(x)[0] > 0: pass",
    ],
)
def test_call_in_magic_decorator_or_case_guard_is_reported(cell, tmp_path):
    assert run_lint(tmp_path, build_notebook(cell)) == [("AZ101", 2)]


@pytest.mark.parametrize("cell", ["%md\nThe az summary, in words", "%sql\nSELECT summary FROM az"])
def test_non_python_databricks_cell_is_not_reported(cell, tmp_path):
    assert run_lint(tmp_path, build_notebook(cell)) == []


def test_code_over_size_limit_is_rejected_before_parsing(tmp_path):
    project = Project(tmp_path, {"flat.py": build_script("x = az.hdi(y, 0.9)\n" * 120_000)})
    [finding] = json.loads(project.run_cli("check", "--format", "json").stdout)["findings"]
    assert (finding["code"], "size limit of 2 MB" in finding["message"]) == ("AZ502", True)
