"""Each wrong label in a paragraph is reported, unless the paragraph contrasts it with the correct label."""

import pytest

from tests.commandline import Project
from tests.support import build_executed_cell, build_markdown_cell, build_notebook, run_prose_rules

TABLE = """       mean     sd  hdi_3%  hdi_97%
base   4.112  0.210   3.717    4.507
slope  0.352  0.051   0.256    0.448"""
SUMMARY_CELL = build_executed_cell("az.summary(fit)", TABLE)
RESULTS_TEMPLATE = "The base was 4.112 ({}% HDI [3.717, 4.507]) and the slope 0.352 ({}% HDI [0.256, 0.448])."


@pytest.mark.parametrize(
    ("text", "error_count"),
    [
        (RESULTS_TEMPLATE.format(95, 95), 2),
        (RESULTS_TEMPLATE.format(94, 95), 1),
        (RESULTS_TEMPLATE.format(95, 94), 1),
        (RESULTS_TEMPLATE.format(94, 94), 0),
        ("The 94% HDI of `base` is wide. The 95% HDI of `slope` is narrow.", 1),
        ("The 94% HDI of `base` is wide. The 50% HDI of `base` is narrow.", 0),
        ("The table shows the 94% HDI. The 50% HDI is narrower.", 0),
        ("See `hdi_2.5%` and `hdi_97.5%` in the table above.", 1),
    ],
)
def test_each_wrong_label_in_paragraph_is_reported(text, error_count, tmp_path):
    assert (
        run_prose_rules(tmp_path, build_notebook(SUMMARY_CELL, build_markdown_cell(text)), select="AZ201")
        == [("AZ201", 3)] * error_count
    )


def test_finding_in_documentation_file_relates_to_notebook_call(tmp_path):
    project = Project(
        tmp_path,
        {"fit.ipynb": build_notebook(SUMMARY_CELL), "text/paper.md": RESULTS_TEMPLATE.format(95, 95)},
    )
    related = project.get_findings("paper.md", keys="related", subdirectory="text")
    assert [(location["path"], location["cell"], location["line"]) for (location,) in related] == [
        ("../fit.ipynb", 2, 1)
    ] * 2
