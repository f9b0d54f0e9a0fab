"""Build documents from text and lint them in process, without the CLI."""

import json
from textwrap import dedent

from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.run_cache import clear_run_caches
from arviz_audit.documents.formats import read_document
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import load_rules
from arviz_audit.engine.runner import lint_document

IMPORTS = "import arviz as az, numpy as np, pandas as pd, matplotlib.pyplot as plt; from scipy import stats\n"
OLD_TABLE = "       mean     sd  hdi_3%  hdi_97%\nrate  0.100  0.065   0.003    0.219"
NEW_TABLE = "       mean     sd  eti89_lb  eti89_ub\nrate  0.100  0.065     0.020     0.222"


def build_executed_cell(source, output_text, output_html=None):
    data = {"text/plain": output_text} | ({"text/html": output_html} if output_html else {})
    output = {"output_type": "execute_result", "data": data, "metadata": {}, "execution_count": 1}
    return {"cell_type": "code", "source": source, "outputs": [output], "metadata": {}, "execution_count": 1}


def build_markdown_cell(source):
    return {"cell_type": "markdown", "source": source, "metadata": {}}


def build_notebook(*cells):
    """Return notebook JSON with `IMPORTS` as cell 1. A string in `cells` is an unexecuted code cell."""
    cell_dicts = [
        cell if isinstance(cell, dict) else build_executed_cell(cell, "") | {"outputs": []}
        for cell in (IMPORTS, *cells)
    ]
    return json.dumps({"cells": cell_dicts, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def build_script(code):
    """Return the dedented `code` with `IMPORTS` as line 1."""
    return IMPORTS + dedent(code).lstrip("\n")


def build_document(directory, text, name=None, files=None):
    clear_run_caches()
    (directory / ".git").mkdir(exist_ok=True)
    for relative_path, content in (files or {}).items():
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (directory / relative_path).write_text(dedent(content), encoding="utf-8")
    name = name or ("study.ipynb" if text.startswith("{") else "study.py")
    return read_document(directory / name, text.encode())


def build_settings(arviz=None, select="AZ1 AZ201 AZ202 AZ3 AZ5", **options):
    return FileSettings(
        arviz, frozenset(code for code in load_rules() if code.startswith(tuple(select.split()))), **options
    )


def build_context(directory, text, name=None, files=None, arviz=None):
    return LintContext(build_document(directory, text, name, files), FileSettings(arviz))


def run_lint(directory, text, name=None, files=None, run=None, **options):
    """Return sorted (rule code, location) pairs. A location is a notebook's cell number, or a line number."""
    document = build_document(directory, text, name, files)
    diagnostics = lint_document(document, build_settings(**options), run).diagnostics
    return sorted(
        (rule.code, diagnostic.span.cell or document.get_line_number(None, diagnostic.span.start))
        for rule, diagnostic in diagnostics
    )


def run_prose_rules(directory, text, **options):
    return run_lint(directory, text, **{"select": "AZ201 AZ202"} | options)
