"""An unreadable file is reported with the cause, and the other files are still checked."""

import json
import random
import subprocess
import sys

import pytest

from arviz_audit.documents import formats
from arviz_audit.documents.document import FileSkipped, ReadError
from arviz_audit.engine.runner import lint_document
from tests.commandline import ROOT, WARNING_SOURCE, Project
from tests.fuzz import run_fuzzer
from tests.support import IMPORTS, build_markdown_cell, build_notebook, build_settings

VALID_NOTEBOOK = build_notebook("az.hdi(x)")
INVALID_FILES = [
    ("a.ipynb", "", "empty"),
    ("a.ipynb", VALID_NOTEBOOK[:200], "cut off"),
    ("a.ipynb", VALID_NOTEBOOK.replace(' "nbformat"', '<<<<<<< HEAD\n "nbformat"'), "merge conflict"),
    ("a.ipynb", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "Git LFS"),
    ("a.ipynb", "[]", "not shaped like a notebook"),
    ("a.ipynb", "{}", "not shaped like a notebook"),
    ("a.ipynb", '{"cells": [{"cell_type": "code", "source": null}]}', "not shaped like a notebook"),
    ("a.ipynb", '{"worksheets": [3], "nbformat": 3}', "nbformat 3"),
    ("a.ipynb", '{"cells": [], "x": ' + "[" * 5_000_000, "nested too deeply"),
    ("a.ipynb", VALID_NOTEBOOK.replace("(x)", "(é)").encode("latin-1"), "encoding"),
    ("a.ipynb", VALID_NOTEBOOK.encode("utf-16"), "UTF-16"),
    ("a.ipynb", build_notebook("az.hdi(x"), "syntax error"),
    ("a.qmd", "é".encode("latin-1"), "encoding"),
    ("a.py", f"{IMPORTS}é".encode("latin-1"), "encoding"),
    ("a.py", "# coding: nonsense\n", "encoding"),
    ("a.py", f"{IMPORTS}\0", "null bytes"),
    ("a.py", f"{IMPORTS}<<<<<<< HEAD\nx = 1\n=======\n", "merge conflict"),
    ("a.py", f"{IMPORTS}x = {'[' * 5000}{']' * 5000}", "nested"),
    ("a.py", f"{IMPORTS}x = az.hdi(y){' + 1' * 10_000}", "nested too deeply"),
    ("a.py", f"{IMPORTS}x = az.hdi(y){' + 1' * 800}", "nested too deeply"),
    ("a.py", f"{IMPORTS}x = az.hdi(y){'.a()' * 700}", "nested too deeply"),
    ("a.py", f"{IMPORTS}x = f'{{a['b']}}'{' + 1' * 10_000} = (", "syntax error"),
]


@pytest.mark.parametrize(
    ("name", "content", "cause"), INVALID_FILES, ids=[f"{case[0]} {case[2]}" for case in INVALID_FILES]
)
def test_unreadable_file_finding_names_cause(name, content, cause, tmp_path):
    findings = Project(tmp_path, {name: content, "z.py": WARNING_SOURCE}).get_json_report()["findings"]
    assert [(finding["path"], finding["family"]) for finding in findings] == [
        (name, "input"),
        ("z.py", "default"),
    ]
    assert cause in findings[0]["message"]


def test_file_over_size_limit_is_reported(tmp_path):
    project = Project(tmp_path, {"long.py": "#" * (formats.MAX_TEXT_BYTES + 1)})
    with (tmp_path / "huge.ipynb").open("wb") as file:
        file.truncate(formats.MAX_FILE_BYTES + 1)
    assert ["size limit" in message for message in project.get_findings(keys="message")] == [True, True]


def test_syntax_error_in_irrelevant_code_is_not_reported(tmp_path):
    assert (
        Project(tmp_path, {"a.py": "print 'hello'", "b.ipynb": build_notebook("x = (")}).get_findings() == []
    )


def test_notebook_with_non_python_kernel_is_skipped(tmp_path):
    text = json.dumps(json.loads(VALID_NOTEBOOK) | {"metadata": {"kernelspec": {"language": "julia"}}})
    with pytest.raises(FileSkipped, match="julia"):
        formats.read_document(tmp_path / "a.ipynb", text.encode())


REPEATED_TOKENS = [
    *(
        "94% ",
        "HDI ",
        "hdi_",
        "9",
        "0.",
        "1,",
        " ",
        "\t",
        "`",
        "``a",
        "$",
        "|",
        "| HDI ",
        "(",
        "[",
        "{",
        "{a",
        "f'{",
        "'",
        '"',
    ),
    *(
        "\\",
        "<!--",
        "](",
        "# ",
        "%",
        "%time ",
        "a=",
        "a,",
        "-",
        "the ",
        "interval ",
        "区间",
        "?",
        ". ",
        "az.",
        "tags=[",
    ),
    *(
        "from pymc import ",
        "pip install ",
        ".sel(",
        "<tr",
        "<td ",
        "> ",
        ">>> ",
        "hdi_3% ",
        "1 to ",
        "\n",
        "\n\n",
        "\n#",
    ),
]
LONG_LINES_SCRIPT = """
import resource, sys
from tests.documents.test_bad_input import lint_long_lines
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
lint_long_lines(sys.argv[1], 2**17)
"""


def generate_long_documents(token, size):
    line = token * (size // len(token.encode()))
    output = {
        "output_type": "execute_result",
        "data": {"text/plain": f" hdi_3% hdi_97%\n{line}", "text/html": f"<table{line}"},
    }
    table_cell = {"cell_type": "code", "source": "az.summary(d)", "outputs": [output]}
    yield "a.ipynb", build_notebook(table_cell, build_markdown_cell(f"The 94% HDI {line}"))
    yield "a.py", f"{IMPORTS}# %%\naz.hdi(x)  # 94% HDI {line}\n# %% {line}\n{line}"
    yield (
        "a.qmd",
        f"```{{python}}\n#| fig-cap: HDI {line}\n{IMPORTS}print('''HDI {line}''', az.hdi(x))\n```\n{line}",
    )


def lint_long_lines(directory, size):
    from pathlib import Path

    for token in REPEATED_TOKENS:
        for name, text in generate_long_documents(token, size):
            try:
                lint_document(
                    formats.read_document(Path(directory, name), text.encode()), build_settings(select="AZ")
                )
            except ReadError:
                continue


def test_long_lines_are_linted_within_memory_and_cpu_limits(tmp_path):
    """An algorithm that is quadratic in the line length would take hours on these inputs."""
    (tmp_path / ".git").mkdir()
    assert subprocess.run([sys.executable, "-c", LONG_LINES_SCRIPT, tmp_path], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("seed", range(4))
def test_mutated_fixtures_satisfy_fuzzer_invariants(seed, tmp_path):
    outcomes = run_fuzzer(random.Random(seed), tmp_path, round_count=150)
    assert outcomes["read"] and outcomes["refused"] and outcomes["edited"]


def test_fstring_that_ast_cannot_unparse_is_checked(tmp_path):
    code = f"{IMPORTS}print(f\"HDI {{az.summary(d)['\x1b']}}\")\n"
    assert Project(tmp_path, {"a.py": code}).get_finding_codes() == ["AZ202", "AZ101"]
