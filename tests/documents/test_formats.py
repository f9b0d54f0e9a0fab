"""Every format gives the same findings, regardless of BOM, line endings and Unicode normalization."""

import json
import unicodedata
from codecs import BOM_UTF8

import pytest

from tests.commandline import Project
from tests.support import IMPORTS, build_markdown_cell, build_notebook, run_lint

CALL, CLAIM = "café = az.hdi(données)", "Voilà : the 95% HDI is wide."
MARIMO = f'''import marimo
app = marimo.App()

@app.cell
def _(az, données):
    {CALL}
    return (café,)

@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    {CLAIM}
    """)
    return

@app.cell
def _():
    import arviz as az
    import marimo as mo
    return az, mo
'''
FORMATS = {
    "script.py": f"{IMPORTS}{CALL}\n# {CLAIM}\n",
    "percent.py": f"# %%\n{IMPORTS}# %time {CALL}\n\n# %% [markdown]\n# {CLAIM}\n",
    "marimo_app.py": MARIMO,
    "jupyter.ipynb": build_notebook(f"%%time\n!ls\n{CALL}", build_markdown_cell(CLAIM)),
    "quarto.qmd": f"---\ntitle: T\n---\n```{{python}}\n#| echo: false\n{IMPORTS}{CALL}\n```\n\n{CLAIM}\n",
    "myst.md": f"````{{code-cell}} ipython3\n:tags: [hide]\n{IMPORTS}{CALL}\n````\n{CLAIM}\n",
    "options.md": f"```{{code-cell}}\n---\ntags: [hide]\n---\n{IMPORTS}{CALL}\n```\n{CLAIM}\n",
    "jupytext.md": f"---\njupyter:\n  jupytext: {{}}\n---\n```python\n{IMPORTS}{CALL}\n```\n{CLAIM}\n",
    "listed.qmd": f"1. Step\n\n   ```{{python}}\n   {IMPORTS}   {CALL}\n   ```\n\n   {CLAIM}\n",
}
ENCODERS = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
    "cr": lambda text: text.replace("\n", "\r" if text[0] != "{" else "\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.mark.parametrize("encoder_name", ENCODERS)
@pytest.mark.parametrize("name", FORMATS)
def test_finding_locations_match_call_and_claim(name, encoder_name, tmp_path):
    text = FORMATS[name]
    project = Project(tmp_path, {f"étude/{name}": ENCODERS[encoder_name](text)})
    call, claim = project.get_json_report()["findings"]
    assert (call["code"], claim["code"]) == ("AZ101", "AZ201")
    lines = text.split("\n")
    assert "az.hdi(" in lines[call["file_line"] - 1] and "95% HDI" in lines[claim["file_line"] - 1]
    if encoder_name != "decomposed" and not name.endswith(".ipynb"):
        assert lines[call["line"] - 1][call["column"] - 1 :].startswith("az.hdi")
        assert lines[claim["line"] - 1][claim["column"] - 1 :].startswith("95% HDI")


@pytest.mark.parametrize("name", FORMATS)
def test_fix_preserves_bytes_outside_edit(name, tmp_path):
    raw = BOM_UTF8 + ENCODERS["crlf"](FORMATS[name])
    project = Project(tmp_path, {name: raw})
    assert project.run_check("--fix", "--keep", "prose", "--arviz", "0.23").exit_code == 0
    assert (tmp_path / name).read_bytes().replace(b"es, 0.95)", b"es)") == raw


@pytest.mark.parametrize(
    "fence", ["```python\n{}\n```", "```{{{{python}}}}\n{}\n```", "```{{python}}\n#| eval: false\n{}\n```"]
)
def test_unexecuted_quarto_block_is_not_checked(fence, tmp_path):
    text = f"```{{python}}\n{IMPORTS}```\n{fence.format('az.hdi(x)')}\n"
    assert run_lint(tmp_path, text, "report.qmd") == []


def test_quarto_caption_is_linked_to_its_chunk(tmp_path):
    chunks = ("az.hdi(x, 0.5)", '#| fig-cap: "The\n#|   50% HDI"\naz.plot_hdi(t, y, 0.9)')
    text = "".join(f"```{{python}}\n{IMPORTS if chunk[0] == 'a' else ''}{chunk}\n```\n" for chunk in chunks)
    assert run_lint(tmp_path, text, "report.qmd") == [("AZ201", 7)]


def test_cell_marker_in_string_literal_is_ignored(tmp_path):
    assert run_lint(tmp_path, f'{IMPORTS}# %%\ntext = """\n# %% [markdown]\n"""\naz.hdi(x)\n') == [
        ("AZ101", 6)
    ]


@pytest.mark.parametrize(
    "code",
    [
        "if ready:\n    !echo 'it\n    az.hdi(x)",
        "files = !ls\naz.summary?\naz.hdi(x)",
        "!echo a \\\n  b\naz.hdi(x)",
        "pip install arviz\naz.hdi(x)",
        "\n%%capture\naz.hdi(x)",
        "    az.hdi(x)\n    y = 1",
        ">>> az.hdi(x)\narray([1, 2])",
        "y = (1\n% 2)\nawait az.hdi(x)",
        'print(f"{row["a"]} {az.hdi(x)}")',
        "def first[T](x: T):\n    return az.hdi(x)\ntype Pair = tuple",
    ],
)
def test_call_next_to_ipython_or_newer_syntax_is_reported(code, tmp_path):
    assert run_lint(tmp_path, build_notebook(code)) == [("AZ101", 2)]


def test_script_is_decoded_with_declared_encoding(tmp_path):
    project = Project(tmp_path, {"old.py": f"# coding: latin-1\n{IMPORTS}{CALL}\n".encode("latin-1")})
    assert project.get_findings(keys=("code", "column")) == [("AZ101", 8)]


def test_nbformat_3_is_checked_but_not_edited(tmp_path):
    cell = {
        "cell_type": "code",
        "input": [IMPORTS, CALL],
        "language": "python",
        "outputs": [],
        "metadata": {},
    }
    text = json.dumps(
        {
            "worksheets": [{"cells": [cell], "metadata": {}}],
            "metadata": {},
            "nbformat": 3,
            "nbformat_minor": 0,
        }
    )
    project = Project(tmp_path, {"old.ipynb": text})
    assert project.get_findings("--fix", "--arviz", "0.23", keys=("code", "cell", "line")) == [
        ("AZ101", 1, 2)
    ]
    assert project.read_file("old.ipynb") == text


def test_notebook_with_nan_and_lone_surrogate_is_parsed(tmp_path):
    text = build_notebook(CALL).replace(
        '"metadata": {},\n "nbformat"', '"metadata": {"x": NaN, "y": "\\ud83d"},\n "nbformat"'
    )
    assert "NaN" in text and run_lint(tmp_path, text) == [("AZ101", 2)]
