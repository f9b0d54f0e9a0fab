"""Per-format options that disable a code block or allow it to raise an exception."""

import json
from pathlib import Path

import pytest

from arviz_audit.documents.markdown import read_markdown
from arviz_audit.rerun.cells import build_cells
from tests.commandline import Project, build_notebook_json
from tests.support import IMPORTS, build_document, build_executed_cell, run_lint

JUPYTEXT = "---\njupyter:\n  jupytext: {}\n---\n```python\nyes\n```\n"
QUARTO = "```{python}\nyes\n```\n"
MYST = "```{code-cell}\nyes\n```\n"
MARIMO = """import marimo
app = marimo.App()

@app.cell
def _(made):
    derived = no
    return (derived,)

@app.cell
def _(derived):
    no

@app.cell(hide_code=True, disabled=True)
def _():
    made = no
    return (made,)

@app.cell(disabled=False)
def _():
    yes
"""
FROZEN_CELL = build_executed_cell("no", "") | {"metadata": {"run_control": {"frozen": True}}}


def list_executed_sources(directory, name, text, files=None):
    return [cell.source.strip() for cell in build_cells(build_document(directory, text, name, files))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", JUPYTEXT + "```python .noeval\nno\n```\n"),
        ("a.md", JUPYTEXT + "~~~python\nno\n~~~\n"),
        ("a.md", JUPYTEXT + "```pycon\nno\n```\n"),
        ("a.md", JUPYTEXT + "- Try:\n\n  ```python\n  no\n  ```\n"),
        ("a.md", JUPYTEXT + '```python active="md"\nno\n```\n'),
        ("a.md", JUPYTEXT + '```python tags=["active-py"]\nno\n```\n'),
        ("a.md", JUPYTEXT + "<!-- #region -->\n```python\nno\n```\n<!-- #endregion -->\n"),
        ("a.md", JUPYTEXT.replace("```p", "<!-- #raw -->\n```python\nno\n```\n<!-- #endraw -->\n```p")),
        ("a.md", MYST + "```{code-cell}\n---\ntags:\n  - hide-input\n  - skip-execution\n---\nno\n```\n"),
        ("a.md", MYST + "```{code-cell}\n:tags: skip-execution\nno\n```\n"),
        ("a.qmd", QUARTO + "```{python, eval=FALSE}\nno\n```\n"),
        (
            "a.qmd",
            QUARTO + "`{{python}} no`, ``{python} no``, <!-- `{python} no` -->\n```\n`{python} no`\n```",
        ),
        (
            "a.qmd",
            "---\nexecute:\n  eval: false\n---\n```{python}\nno\n```\n```{python}\n#| eval: true\nyes\n```",
        ),
        ("a.ipynb", build_notebook_json("#| eval: false\nno", "yes")),
        ("a.py", MARIMO),
        ("a.py", 'yes\n# %% active="py"\nno\n'),
        ("a.ipynb", json.dumps({"cells": [FROZEN_CELL, build_executed_cell("yes", "")]})),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_disabled_block_is_not_executed(tmp_path, name, text, newline):
    assert list_executed_sources(tmp_path, name, text.replace("\n", newline)) == ["yes"]


def test_innermost_quarto_eval_option_takes_precedence(tmp_path):
    eval_disabled, eval_enabled = "execute:\n  eval: false\n", "execute: {eval: true}\n"
    files = {
        "_quarto.yml": eval_disabled,
        "on/_metadata.yml": eval_enabled,
        "other/_metadata.yml": "title: T\n",
    }
    assert list_executed_sources(tmp_path, "other/a.qmd", QUARTO + "`{python} yes`", files) == []
    assert list_executed_sources(tmp_path, "on/a.qmd", QUARTO) == ["yes"]
    assert list_executed_sources(
        tmp_path, "a.qmd", f"---\n{eval_enabled}---\n{QUARTO}".replace("{eval: true}", "\n  eval: true")
    ) == ["yes"]
    assert list_executed_sources(tmp_path, "a.qmd", QUARTO.replace("yes", "#| eval: true\nyes")) == ["yes"]
    assert list_executed_sources(tmp_path, "a.qmd", QUARTO, {"_quarto.yml": "execute: ["}) == ["yes"]


def test_chunk_disabled_by_project_config_is_still_checked(tmp_path):
    files = {"_quarto.yml": "execute:\n  eval: false\n"}
    assert run_lint(tmp_path, f"```{{python}}\n{IMPORTS}az.hdi(x)\n```\n", "a.qmd", files) == [("AZ101", 3)]


def test_quarto_error_option_adds_raises_exception_tag(tmp_path):
    chunks = QUARTO + "".join(QUARTO.replace("yes", f"#| error: {value}\nyes") for value in ("true", "false"))
    for front_matter, expected in (
        ("", [False, True, False]),
        ("---\nerror: true\n---\n", [True, True, False]),
    ):
        cells = build_cells(build_document(tmp_path, front_matter + chunks, "a.qmd"))
        assert ["raises-exception" in cell.tags for cell in cells] == expected


def test_r_markdown_executes_only_python_chunks():
    chunks = ("{r}\nno <- 1", "python\nno", "{python fit, eval=F}\nno", "{python fit}\nyes")
    text = "".join(f"```{chunk}\n```\n" for chunk in chunks)
    assert [cell.source for cell in build_cells(read_markdown(Path("a.Rmd"), text.encode()))] == ["yes\n"]


def test_inline_code_executes_in_document_order(tmp_path):
    text = f"{QUARTO}It is `{{python}} one` or\n`{{python}} two`.\n\nThen `{{python}} three`.\n{QUARTO}"
    cells = build_cells(build_document(tmp_path, text, "a.qmd"))
    expected = [(2, "yes"), (4, "one"), (5, "two"), (7, "three"), (9, "yes")]
    assert [(cell.first_line, cell.source.strip()) for cell in cells] == expected


def test_inline_code_is_checked_and_fixed_without_splitting_sentence(tmp_path):
    text = f"```{{python}}\n{IMPORTS}```\n\nAs we see, `{{python}} az.hdi(x)[0]` starts the 95% HDI.\n"
    assert run_lint(tmp_path, text, "a.qmd") == [("AZ101", 5), ("AZ201", 5)]
    project = Project(tmp_path, {"a.qmd": text})
    assert project.run_check("--fix", "--keep", "prose", "--arviz", "0.23").exit_code == 0
    assert project.read_file("a.qmd") == text.replace("(x)", "(x, 0.95)")
