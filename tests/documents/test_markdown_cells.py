"""Code cells in MyST's colon fences and in marimo's Markdown."""

import pytest

from arviz_audit.rerun.cells import list_executed_blocks
from tests.commandline import Project
from tests.support import IMPORTS, build_context, build_document, run_lint

MARIMO_HEADER = "---\ntitle: Tides\nmarimo-version: 0.26.1\n---\n"


def build_marimo_markdown(*cells, header=MARIMO_HEADER):
    return header + "".join(f"```python {{.marimo}}\n{cell}\n```\n" for cell in cells)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        (":::{code-cell} python", ":::"),
        (":::{code-cell}python\n:tags: [hide-input]\n", ":::"),
        (":::: {code-cell} ipython3", "::::"),
        ("::::{exercise}\n:::{code-cell}", ":::\n::::"),
        ("````{dropdown}\n```{code-cell}", "```\n````"),
        (":::{note}\n```{code-cell}", "```\n:::"),
        ("```python {.marimo}", "```"),
        ('```python {.marimo hide_code="true" name="setup"}', "```"),
        ("```{.python.marimo}", "```"),
        ("```{marimo .python}", "```"),
        ("```{marimo} python\n:hide-code: true\n", "```"),
        (MARIMO_HEADER + "```{.python}", "```"),
    ],
)
def test_cell_and_following_text_are_checked(opening, closing, tmp_path):
    text = f"{opening}\n{IMPORTS}az.summary(fit)\n{closing}\n\nThe table gives the 94% HDI.\n"
    call_line = opening.count("\n") + 3
    expected = [("AZ101", call_line), ("AZ201", text.count("\n"))]
    assert run_lint(tmp_path, text, "tides.md", arviz="1.4") == expected


@pytest.mark.parametrize(
    "fence",
    [
        "````markdown\n:::{code-cell}\naz.hdi(x)\n:::\n````",
        "````md\n```python {.marimo}\naz.hdi(x)\n```\n````",
        "```sql {.marimo}\nSELECT hdi FROM t\n```",
        "```{marimo} sql\nSELECT hdi FROM t\n```",
        "```{marimo-config}\nhdi: a b\n```",
        "```python\naz.hdi(x)\n```",
    ],
)
def test_example_or_non_python_fence_is_not_parsed_as_cell(fence, tmp_path):
    assert run_lint(tmp_path, build_marimo_markdown(IMPORTS) + fence, "tides.md") == []


def test_marimo_cells_run_in_dependency_order(tmp_path):
    cells = ("print(describe(draws))", "def describe(x):\n    return az.hdi(x)", "x = draws = 1", IMPORTS)
    text = build_marimo_markdown(*cells)
    blocks = list_executed_blocks(build_document(tmp_path, text, "tides.md"))
    assert [block.text.strip() for block in blocks] == [cells[index].strip() for index in (2, 3, 1, 0)]
    assert run_lint(tmp_path, text, "tides.md") == [("AZ101", 10)]


def test_disabled_marimo_cell_and_its_dependents_do_not_run(tmp_path):
    text = build_marimo_markdown("a = 1", "b = a", "c = 2").replace(
        "{.marimo}", '{.marimo disabled="true"}', 1
    )
    assert [block.text for block in list_executed_blocks(build_document(tmp_path, text, "tides.md"))] == [
        "c = 2\n"
    ]


@pytest.mark.parametrize(
    "metadata",
    [
        'pyproject: |-\n  dependencies = [\n      "arviz==1.4.0",\n  ]\n',
        'header: |-\n  # /// script\n  # dependencies = ["arviz==1.4.0"]\n  # ///\n',
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_marimo_front_matter_pins_arviz(metadata, newline, tmp_path):
    text = build_marimo_markdown(IMPORTS, header=f"---\n{metadata}---\n").replace("\n", newline)
    assert build_context(tmp_path, text, "tides.md").versions.pins.is_within("arviz", "1.4", "1.5")


def test_migrate_puts_compat_functions_in_separate_marimo_cell(tmp_path):
    text = build_marimo_markdown("az.plot_posterior(fit)", "import arviz as az\nimport numpy as np")
    project = Project(tmp_path, {"tides.md": text})
    assert project.run_cli("migrate").exit_code == 0
    migrated = project.read_file("tides.md")
    assert migrated.startswith(MARIMO_HEADER) and migrated.count("{.marimo}") == 3
    assert migrated.count("\nimport ") == 2  # marimo rejects a name that two cells define
