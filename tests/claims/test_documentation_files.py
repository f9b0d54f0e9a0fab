"""Claims in documentation files, linked to the file's code blocks or, by quoted bounds, to a saved output."""

import pytest

from tests.commandline import Project
from tests.support import NEW_TABLE, build_executed_cell, build_notebook

PRINTED_OUTPUT = "weekly gain 12.37 48.91"
NOTEBOOK_FILES = {
    "study.ipynb": build_notebook(
        build_executed_cell("az.summary(d, ci_prob=0.89, ci_kind='eti')", NEW_TABLE),
        build_executed_cell("print('weekly gain', *np.percentile(gain, [5, 95]))", PRINTED_OUTPUT),
    )
}
CODE = "import arviz as az\naz.hdi(draws, 0.9)\n"
REPORTED_FILES = {
    "fence.md": f"```python\n{CODE}```\n\nThe 95% HDI is wide.\n",
    "bounds.md": "The 94% HDI of `rate` is 2.0% to 22.2%.\n",
    "printed.md": "We gained 30 a week (90% HDI 12.4 to 48.9).\n",
    "code.rst": "Title\n=====\n\n.. code-block:: python\n\n"
    "   import arviz as az\n   az.hdi(draws, 0.9)\n\nThe **95%** HDI.\n",
    "bounds.rst": ".. note::\n   The 94% HDI of ``rate`` is :math:`[0.020, 0.222]`.\n",
    "code.tex": f"\\begin{{minted}}{{python}}\n{CODE}\\end{{minted}}\nThe \\textbf{{95\\%}}~HDI is wide.\n",
    "bounds.tex": "The rate is 0.1 (\\SI{94}{\\percent} HDI 0.020--0.222).\n",
    "table.tex": "\\begin{tabular}{ll}\nName & 94\\% HDI \\\\\n"
    "\\hline\nrate & [0.020, 0.222] \\\\\n\\end{tabular}\n",
    "latin.tex": "Le taux, très bas (HDI 94\\% $[0.020, 0.222]$).\r\n".encode("latin-1"),
}
UNREPORTED_FILES = {
    "true.md": "The 89% ETI of `rate` is 0.020 to 0.222.\n",
    "other.md": "The 94% HDI of `rate` is 0.120 to 0.522.\n",
    "coarse.md": "The 94% HDI is 12 to 49.\n",
    "chance.md": "| Set | 95% CI |\n|---|---|\n| a | [12.37, 48.91] |\n"
    "| b | [1.11, 7.42] |\n| c | [3.18, 9.25] |\n",
    "far.md": "All our tables show the 94% HDI.\n",
    "default.md": "```python\nimport arviz as az\naz.plot_posterior(d)\n```\n\nThe plot shows the 94% HDI.\n",
    "comment.tex": "% The 94\\% HDI is 0.020 to 0.222.\n",
    "comment.rst": ".. The 94% HDI is 0.020 to 0.222.\n",
    "literal.rst": "It printed::\n\n   94% HDI 0.020 to 0.222\n",
    "ignored.tex": "% arviz-audit: ignore[AZ201]\nThe 94\\% HDI is 0.020 to 0.222.\n",
    "ignored.rst": ".. arviz-audit: ignore[AZ201]\n\nThe 94% HDI is 0.020 to 0.222.\n",
}


def list_paths_and_codes(project, *arguments):
    return [(finding["path"], finding["code"]) for finding in project.get_json_report(*arguments)["findings"]]


@pytest.mark.parametrize("name", REPORTED_FILES)
def test_wrong_claim_is_reported_in_directory_scan_and_hook_mode(name, tmp_path):
    project = Project(tmp_path, {**NOTEBOOK_FILES, name: REPORTED_FILES[name]})
    assert (
        list_paths_and_codes(project)
        == list_paths_and_codes(project, "--force-exclude", name)
        == [(name, "AZ201")]
    )


@pytest.mark.parametrize("name", UNREPORTED_FILES)
def test_directory_scan_ignores_correct_or_unlinked_claim(name, tmp_path):
    assert list_paths_and_codes(Project(tmp_path, {**NOTEBOOK_FILES, name: UNREPORTED_FILES[name]})) == []


def test_finding_message_names_notebook_and_cell(tmp_path):
    (finding,) = Project(tmp_path, {**NOTEBOOK_FILES, "a.md": REPORTED_FILES["bounds.md"]}).get_json_report()[
        "findings"
    ]
    assert "`summary` in study.ipynb, cell 2, gives an 89% ETI" in finding["message"]
    assert finding["confidence"] == "high"


@pytest.mark.parametrize(("name", "expected"), [("far.md", ["AZ201"]), ("default.md", ["AZ101", "AZ202"])])
def test_all_rules_apply_to_explicit_or_included_file(name, expected, tmp_path):
    project = Project(tmp_path, {**NOTEBOOK_FILES, name: UNREPORTED_FILES[name]})
    explicit_findings = list_paths_and_codes(project, "--ignore", "api", name)
    project.write_files({"arviz-audit.toml": 'include = ["*.md"]'})
    assert (
        explicit_findings
        == list_paths_and_codes(project, "--ignore", "api")
        == [(name, code) for code in expected]
    )


def test_matching_interval_anywhere_in_project_satisfies_claim(tmp_path):
    files = {
        **NOTEBOOK_FILES,
        "far.md": UNREPORTED_FILES["far.md"],
        "src/band.py": "import arviz as az\naz.hdi(x, 0.94)\n",
    }
    assert list_paths_and_codes(Project(tmp_path, files), "far.md") == []


def test_text_only_file_without_intervals_counts_as_skipped(tmp_path):
    project = Project(tmp_path, {"a.md": UNREPORTED_FILES["far.md"], "b.tex": "No interval here."})
    assert project.get_json_report()["files"] == project.get_json_report("a.md", "b.tex")["files"] == 0
    result = project.run_cli("check", "a.md", "b.tex")
    assert "Skipped 2 text-only files" in result.stdout + result.stderr


def test_migrate_skips_discovered_documentation_file(tmp_path):
    project = Project(tmp_path, {"a.md": REPORTED_FILES["fence.md"].replace("0.9)", "hdi_prob=0.9)")})
    result = project.run_cli("migrate")
    assert result.exit_code == 0 and "a.md" not in result.stdout + result.stderr
