"""Test where `migrate` inserts compat functions, and that later runs recognize the inserted copies."""

import ast
import json
import re
import subprocess
import sys
from textwrap import dedent

import nbformat
import pytest

from arviz_audit.libraries import compat_index
from arviz_audit.migration.vendoring import load_compat_functions
from tests.commandline import IMPORT, Project, build_notebook_json

SUMMARY_CALL = "save(az.summary(idata))\n"
PORTED_CALL = "save(legacy_summary(idata))\n"
RUNNABLE_SOURCE = (
    "idata = az.from_dict(posterior={'a': [1.0, 2, 4, 8]})\nprint(list(az.summary(idata, kind='stats')))\n"
)
EXPECTED_COLUMNS = "['mean', 'sd', 'hdi_3%', 'hdi_97%']\n"


def test_every_compat_function_is_recognized_and_fits_79_columns():
    for name, compat_function in load_compat_functions().items():
        assert compat_index.is_compat_definition(ast.parse(compat_function.source).body[0]), name
        assert max(map(len, compat_function.source.splitlines())) <= 79, name
    assert {
        compat_index.COMPAT_PREFIX + name for name in compat_index.ENTRY_POINT_NAMES
    } <= load_compat_functions().keys()


def test_compat_functions_are_inserted_once_after_script_imports(tmp_path):
    project = Project(
        tmp_path, {"a.py": f'"""Fit."""\n\n{IMPORT}import numpy as np\n\n{SUMMARY_CALL}{SUMMARY_CALL}'}
    )
    assert project.run_cli("migrate").exit_code == 0
    text = project.read_file("a.py")
    assert text.startswith(
        f'"""Fit."""\n\nfrom typing import Any\n\n{IMPORT}import numpy as np\nimport pandas as pd\n'
    )
    assert text.endswith(f"\n\n\n{PORTED_CALL}{PORTED_CALL}")
    assert (text.count("def legacy_summary("), text.count("import numpy"), "arviz_audit" in text) == (
        1,
        1,
        False,
    )


def test_compat_functions_adopt_quotes_indentation_and_line_endings(tmp_path):
    project = Project(tmp_path, {"a.py": f"{IMPORT}if x == 'a':\n\t{SUMMARY_CALL}".replace("\n", "\r\n")})
    project.run_cli("migrate")
    text = project.read_file("a.py")
    assert "\r\n\tlevel = legacy_level(hdi_prob)\r\n" in text and "kind: str = 'all'" in text
    assert "\n" not in text.replace("\r\n", "")


@pytest.mark.parametrize(("indent", "minor"), [(1, 4), (2, 5), (None, 5)])
def test_notebook_gains_one_compat_cell_and_keeps_other_bytes(tmp_path, indent, minor):
    def serialize_notebook(notebook_dict):
        return json.dumps(notebook_dict, indent=indent, separators=(",", ": " if indent else ":"))

    original = json.loads(build_notebook_json(IMPORT, "md:Text.", SUMMARY_CALL)) | {"nbformat_minor": minor}
    for index, cell in enumerate(original["cells"]):
        cell |= {"id": f"c{index}"} if minor == 5 else {}
    project = Project(tmp_path, {"n.ipynb": serialize_notebook(original)})
    assert "+++ b/n.ipynb:cell 2\n@@ -0,0" in project.run_cli("migrate", "--diff").stdout
    project.run_cli("migrate")
    ported = json.loads(project.read_file("n.ipynb"))
    nbformat.validate(ported)
    assert project.read_file("n.ipynb") == serialize_notebook(ported)
    assert "def legacy_summary(" in "".join(ported["cells"].pop(1)["source"])
    assert serialize_notebook(ported) == serialize_notebook(original).replace("az.summary", "legacy_summary")


def test_reformatted_compat_functions_are_not_inserted_again(tmp_path):
    project = Project(
        tmp_path, {"a.py": f"{IMPORT}{SUMMARY_CALL}print(az.summary(idata).filter(like='hdi')['hdi_3%'])\n"}
    )
    project.run_cli("migrate")
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length", "140", "a.py"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (project.get_finding_codes(), project.run_cli("migrate", "--diff").exit_code) == ([], 0)
    project.write_files(
        {"a.py": project.read_file("a.py") + "save(az.summary(idata, hdi_prob=0.5), az.hdi(draws))\n"}
    )
    project.run_cli("migrate")
    assert [
        project.read_file("a.py").count(f"def legacy_{name}(") for name in ("summary", "hdi", "level")
    ] == [
        1,
        1,
        1,
    ]


def test_user_function_with_compat_name_blocks_port(tmp_path):
    text = f"{IMPORT}def legacy_summary(fit): ...\n{SUMMARY_CALL}"
    project = Project(tmp_path, {"a.py": text})
    migration = project.run_cli("migrate")
    assert (
        migration.exit_code,
        project.read_file("a.py"),
        "something else of that name" in migration.stdout,
    ) == (
        1,
        text,
        True,
    )


@pytest.mark.parametrize(("module", "path"), [("compat", "compat.py"), ("study.compat", "study/compat.py")])
def test_helpers_option_imports_compat_functions_from_module(tmp_path, new_python, module, path):
    files = {
        "a.py": IMPORT + RUNNABLE_SOURCE,
        "n.ipynb": build_notebook_json(IMPORT, "save(az.hdi(x))"),
        "study/__init__.py": "",
    }
    project = Project(tmp_path, files)
    assert f"+++ b/{path}" in project.run_cli("migrate", "--helpers", module, "--diff").stdout
    assert not (tmp_path / path).exists()
    assert project.run_cli("migrate", "--helpers", module).exit_code == 0
    assert f"from {module} import legacy_from_dict, legacy_summary\n" in project.read_file("a.py")
    assert "def " not in project.read_file("a.py") + project.read_file("n.ipynb")
    project.write_files({"b.py": IMPORT + "save(az.waic(idata))\n"})
    assert project.run_cli("migrate", "--helpers", module).exit_code == 0
    assert [project.read_file(path).count(f"def legacy_{name}(") for name in ("hdi", "level", "waic")] == [
        1,
        1,
        1,
    ]
    assert project.get_finding_codes("--select", "api") == []
    assert (
        subprocess.run([new_python, "a.py"], cwd=tmp_path, capture_output=True, text=True).stdout
        == EXPECTED_COLUMNS
    )


@pytest.mark.parametrize("module", ["no-name", "missing.compat", "own"])
def test_invalid_helpers_module_exits_2_before_any_edit(tmp_path, module):
    project = Project(tmp_path, {"a.py": IMPORT + SUMMARY_CALL, "own.py": "def legacy_summary(): ...\n"})
    assert (project.run_cli("migrate", "--helpers", module).exit_code, project.read_file("a.py")) == (
        2,
        IMPORT + SUMMARY_CALL,
    )


def test_function_level_arviz_import_is_not_moved_to_module_level(tmp_path):
    project = Project(tmp_path, {"a.py": f"import os\n\n\ndef run(idata):\n    {IMPORT}    {SUMMARY_CALL}"})
    project.run_cli("migrate")
    imports = [
        ast.unparse(node)
        for node in ast.parse(project.read_file("a.py")).body
        if "import" in ast.unparse(node)[:20]
    ]
    assert imports == ["from typing import Any", "import os"]


def test_marimo_notebook_gets_compat_functions_as_app_functions(tmp_path):
    text = dedent("""
        import marimo
        app = marimo.App()
        @app.cell
        def _():
            import arviz as az
            return (az,)
        @app.cell
        def _(az, idata):
            az.plot_kde(idata.posterior["a"])
            return
    """)
    project = Project(tmp_path, {"a.py": text})
    assert (project.run_cli("migrate").exit_code, project.run_cli("migrate", "--diff").exit_code) == (0, 0)
    ported = project.read_file("a.py")
    assert (
        "@app.function\ndef legacy_plot_kde(" in ported and "    import matplotlib.pyplot as plt\n" in ported
    )
    assert ported.endswith(text[text.index("@app.cell") :].replace("az.plot_kde", "legacy_plot_kde"))


def test_every_compat_function_reads_all_parameters():
    for name, compat_function in load_compat_functions().items():
        function = ast.parse(compat_function.source).body[0]
        loaded_names = {
            node.id
            for node in ast.walk(function)
            if isinstance(getattr(node, "ctx", None), ast.Load) and hasattr(node, "id")
        }
        assert {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} <= loaded_names, (
            name
        )


PATH_INSERT = "import sys\nsys.path.insert(0, '..')\n"


@pytest.mark.parametrize(
    ("module", "path", "header", "command", "expected_import"),
    [
        ("compat", "study/report.py", "", ["study", "report.py"], None),
        ("compat", "study/report.py", "", [".", "-m", "study.report"], None),
        ("study.compat", "study/report.py", "", ["study", "report.py"], None),
        ("study.compat", "study/report.py", "from . import names\n", [".", "-m", "study.report"], ".compat"),
        ("study.compat", "study/report.py", "import study\n", [".", "-m", "study.report"], "study.compat"),
        ("study.compat", "scripts/report.py", "", ["scripts", "report.py"], None),
        (
            "study.compat",
            "scripts/report.py",
            f"{PATH_INSERT}import study\n",
            ["scripts", "report.py"],
            "study.compat",
        ),
        ("scripts.compat", "scripts/report.py", "", ["scripts", "report.py"], "compat"),
    ],
)
def test_compat_module_is_imported_only_where_importable(
    tmp_path, new_python, module, path, header, command, expected_import
):
    files = {
        path: IMPORT + header + RUNNABLE_SOURCE,
        "study/__init__.py": "",
        "study/names.py": "",
        ".git/HEAD": "",
    }
    project = Project(tmp_path, files)
    migration = project.run_cli("migrate", "--helpers", module)
    assert migration.exit_code == 0
    imports = re.findall(r"from (\S+) import legacy_", project.read_file(path))
    assert imports == ([expected_import] if expected_import else [])
    assert ("has its own helpers" in migration.stdout) == (expected_import is None)
    directory, *arguments = command
    result = subprocess.run(
        [new_python, *arguments], cwd=tmp_path / directory, capture_output=True, text=True
    )
    assert result.stdout == EXPECTED_COLUMNS, result.stderr


def test_compat_module_is_importable_without_arviz(tmp_path):
    source = (
        f"import os\ntry:\n    {IMPORT}except ImportError:\n    az = None\n"
        f"def report(idata):\n    {SUMMARY_CALL}"
    )
    project = Project(tmp_path, {"store.py": source})
    assert project.run_cli("migrate", "--helpers", "compat").exit_code == 0
    assert "from compat import legacy_summary\n" in project.read_file("store.py")
    program = "import sys; sys.modules['arviz'] = None; import store; print(store.az)"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "None\n", result.stderr
