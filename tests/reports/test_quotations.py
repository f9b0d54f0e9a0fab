"""Test the source context that a report quotes around a finding."""

import pytest

from arviz_audit.documents.excerpts import MAX_CONTEXT, MAX_SPAN_LENGTH
from tests.commandline import build_notebook_json
from tests.reports.samples import locate_substring


def format_quotation(name, content, substring, cell=None):
    quotation = locate_substring(name, content, cell, substring).quotation
    return f"{quotation.before}«{quotation.marked}»{quotation.after}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("code", "substring", "expected"),
    [
        (
            "a = 1\nt = az.summary(\n    fit,\n\n    x=')',\n)\nb = 2\n",
            "fit",
            "t = az.summary(\n    «fit»,\n\n    x=')',\n)",
        ),
        ("def f():\n    g(\n        1,\n    )\n    h()\n", "1", "g(\n    «1»,\n)"),
        ("x = 1 + \\\n    hdi(y)  # why\nz = 2", "hdi(y)", "x = 1 + \\\n    «hdi(y)»  # why"),
        ("a = 1\n# We give the 94%\n# HDI here.\nb = 2\n", "HDI", "# We give the 94%\n# «HDI» here."),
        ('def f():\n    """Fit.\n\n    The 94%\n    HDI.\n\n    More.\n    """\n', "94%", "The «94%»\nHDI."),
        ("hdi(x)", "hdi(x)", "«hdi(x)»"),
    ],
)
def test_code_quotation_spans_enclosing_statement(code, substring, expected, line_end):
    assert format_quotation("a.py", code.replace("\n", line_end), substring) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "# Title\nWe give, e.g. here, the\n94% HDI of each\nrate.\n\nMore.",
            "We give, e.g. here, the\n«94% HDI» of each\nrate.",
        ),
        ("- one\n- the 94% HDI\n  of it\n- three", "- the «94% HDI»\n  of it"),
        ("| a | b |\n| 94% HDI | 1 |\n| c | d |", "| «94% HDI» | 1 |"),
        ("## The 94% HDI\nIt is wide.", "## The «94% HDI»"),
        (f"So {'long ' * 50}ago. The 94% HDI is wide. So {'long ' * 50}after.", "The «94% HDI» is wide."),
        (f"So {'long ' * 50}is the 94% HDI.", f"So {'long ' * 50}is the «94% HDI»."),
    ],
)
def test_prose_quotation_spans_enclosing_sentence(text, expected):
    assert format_quotation("a.ipynb", build_notebook_json(f"md:{text}"), "94% HDI", cell=1) == expected


def test_long_quotation_is_truncated_with_ellipsis():
    numbers = "1, " * 10_000
    text = format_quotation("a.py", f"f({numbers}hdi(x), {numbers})", "hdi(x)")
    assert (text[0], text[-1], len(text)) == ("…", "…", 2 * MAX_CONTEXT + len("…«hdi(x)»…"))
    assert len(format_quotation("a.py", f"f({numbers})", f"f({numbers})")) == MAX_SPAN_LENGTH + len("«»…")
