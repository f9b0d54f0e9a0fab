import json
import re
from hashlib import sha256

import pytest

from tests.commandline import (
    CLEAN_SOURCE,
    ERROR_SOURCE,
    IMPORT,
    WARNING_SOURCE,
    Project,
    build_notebook_json,
    run_subprocess,
)

CLAIM = "The table shows the 50% HDI of each rate."
CELLS = (
    IMPORT,
    "az.summary(idata, var_names=['a'])",
    f"md:# Rates\nIt converged. {CLAIM} Good.",
    CLEAN_SOURCE,
)


@pytest.fixture
def project(tmp_path):
    files = {"a.py": WARNING_SOURCE, "sub/b.py": ERROR_SOURCE, "c.ipynb": build_notebook_json(*CELLS)}
    project = Project(tmp_path, files | {"arviz-audit.toml": 'baseline = "known.json"'})
    assert project.run_check("--write-baseline", "known.json").exit_code == 0
    return project


def read_baseline_entries(project):
    return [
        (entry["path"], entry["code"]) for entry in json.loads(project.read_file("known.json"))["findings"]
    ]


def test_baselined_findings_are_counted_and_exit_0(project):
    assert read_baseline_entries(project) == [
        ("a.py", "AZ101"),
        ("c.ipynb", "AZ101"),
        ("c.ipynb", "AZ201"),
        ("sub/b.py", "AZ201"),
    ]
    result = project.run_check()
    assert result.exit_code == 0
    assert "no new findings" in result.stdout
    assert "4 in the baseline" in result.stdout
    assert project.run_check(subdirectory="sub").exit_code == 0
    assert len(project.get_findings("--no-baseline")) == 4


def test_baseline_matches_after_moved_lines_new_cells_and_reformatting(project):
    cells = (
        "md:# New",
        IMPORT,
        'x = 1\naz.summary(\n    idata,\n    var_names=["a"],\n)  # a note',
        "md:# The rates\nSampling went well. The table shows\nthe **50% HDI** of each\nrate. Very good.",
        CLEAN_SOURCE,
    )
    project.write_files(
        {"a.py": "\ufeff\r\n" + WARNING_SOURCE.replace("\n", "\r\n"), "c.ipynb": build_notebook_json(*cells)}
    )
    report = project.get_json_report()
    assert (report["findings"], report["summary"]["stale"]) == ([], 0)


@pytest.mark.parametrize(
    ("content", "line"),
    [(WARNING_SOURCE + "az.summary(idata)\n", 3), (IMPORT + "az.summary(other)\naz.summary(idata)\n", 2)],
)
def test_additional_finding_in_baselined_file_is_reported(project, content, line):
    project.write_files({"a.py": content})
    assert project.get_findings(keys=("path", "line")) == [("a.py", line)]


def test_baselined_syntax_error_matches_when_reported_line_changes(tmp_path):
    invalid_source = "az.summary(idata, kind='stats', c\n    ombined=True,\n    other)"
    project = Project(tmp_path, {"a.ipynb": build_notebook_json(IMPORT, invalid_source, "x = 1")})
    [line] = project.get_findings(keys="line")
    other_line = invalid_source.split("\n")[line % 3]
    entry = {"path": "a.ipynb", "code": "AZ502", "count": 1}
    entry["digest"] = sha256(" ".join(re.findall(r"\w+", other_line)).encode()).hexdigest()[:16]
    project.write_files({"known.json": json.dumps({"arviz-audit-baseline": 1, "findings": [entry]})})
    report = project.get_json_report("--baseline", "known.json")
    assert (report["findings"], report["summary"]["stale"]) == ([], 0)
    project.write_files(
        {"a.ipynb": build_notebook_json(IMPORT, invalid_source.replace("c\n    omb", "comb"), "az.hdi(x y)")}
    )
    assert "AZ502" in project.get_finding_codes("--baseline", "known.json")


def test_prune_removes_stale_entries_and_adds_none(project):
    project.write_files({"a.py": CLEAN_SOURCE, "new.py": WARNING_SOURCE})
    (project.directory / "sub/b.py").unlink()
    assert "2 baseline entries no longer apply" in project.run_check().stdout
    assert project.get_json_report("c.ipynb")["summary"]["stale"] == 0
    assert project.run_check("--prune-baseline").exit_code == 1
    assert read_baseline_entries(project) == [("c.ipynb", "AZ101"), ("c.ipynb", "AZ201")]


@pytest.mark.parametrize("action", [["--prune-baseline"], ["--write-baseline", "known.json"]])
@pytest.mark.parametrize("scope_arguments", [["a.py"], ["--select", "prose"]])
def test_partial_run_preserves_entries_outside_its_scope(project, action, scope_arguments):
    before = project.read_file("known.json")
    assert project.run_check(*action, *scope_arguments).exit_code == 0
    assert project.read_file("known.json") == before


def test_prune_preserves_entries_of_unreadable_file(project):
    before = read_baseline_entries(project)
    project.write_files({"c.ipynb": "<<<<<<< HEAD"})
    assert project.get_finding_codes("--prune-baseline") == ["AZ501"]
    assert read_baseline_entries(project) == before


def test_write_baseline_preserves_entries_of_unparsable_cell(project):
    project.write_files({"c.ipynb": build_notebook_json(WARNING_SOURCE, WARNING_SOURCE)})
    project.run_check("--write-baseline", "known.json")
    project.write_files({"c.ipynb": build_notebook_json(WARNING_SOURCE, WARNING_SOURCE + "(")})
    project.run_check("--write-baseline", "known.json")
    project.write_files({"c.ipynb": build_notebook_json(WARNING_SOURCE, WARNING_SOURCE, WARNING_SOURCE)})
    assert project.get_findings(keys="cell") == [3]


def test_baseline_edits_on_two_branches_merge_without_conflict(project):
    original = project.read_file("known.json")
    project.write_files({"base": original, "a.py": CLEAN_SOURCE})
    project.run_check("--prune-baseline")
    project.write_files(
        {
            "ours": project.read_file("known.json"),
            "known.json": original,
            "a.py": WARNING_SOURCE,
            "d.py": WARNING_SOURCE,
        }
    )
    project.run_check("--write-baseline", "known.json")
    run_subprocess("git", "merge-file", "known.json", "base", "ours", cwd=project.directory)
    assert [path for path, _ in read_baseline_entries(project)] == ["c.ipynb", "c.ipynb", "d.py", "sub/b.py"]


def test_format_1_baseline_with_bom_and_crlf_still_matches(project):
    """The baseline is the first release's output, saved on Windows.

    If this test fails, add a new baseline format version. Do not edit this baseline.
    """
    project.write_files(
        {
            "known.json": """\ufeff{
  "arviz-audit-baseline": 1,
  "findings": [
    {"path": "a.py", "code": "AZ101", "digest": "0043175687adab14", "count": 1},
    {"path": "c.ipynb", "code": "AZ101", "digest": "84931902fc069089", "count": 1},
    {"path": "c.ipynb", "code": "AZ201", "digest": "d84032f62b8ca60b", "count": 1},
    {"path": "sub/b.py", "code": "AZ201", "digest": "9f12f5f820ab2008", "count": 1}
  ]
}
""".replace("\n", "\r\n")
        }
    )
    assert project.get_findings() == []


# The first release wrote `known.json` for these files with `check --write-baseline`. Never edit them.
FORMAT_1_PROJECT = {
    "requirements.txt": "arviz==0.23.4\n",
    "fit.py": """\
import arviz as az
import numpy as np

# The 94% HDI of each rate
az.summary(idata)
az.plot_posterior(
    idata,
    var_names=["rate"],
)
band = az.hdi(idata, hdi_prob=0.9)
low, high = np.percentile(draws, [3, 97])
print(f"94% HDI: {low} to {high}")
az.summary(idata)
""",
    "sub/notes.qmd": """\
```{python}
import arviz as az
az.summary(idata)
```

It converged. The table shows the
50% HDI of each rate. Good.
""",
    "known.json": """\
{
  "arviz-audit-baseline": 1,
  "findings": [
    {"path": "fit.py", "code": "AZ101", "digest": "0043175687adab14", "count": 2},
    {"path": "fit.py", "code": "AZ201", "digest": "bceabcc365a7aa5c", "count": 1},
    {"path": "fit.py", "code": "AZ202", "digest": "a69e9a3bf35a1b84", "count": 1},
    {"path": "fit.py", "code": "AZ401", "digest": "fdb1ac33e2a81fe7", "count": 1},
    {"path": "fit.py", "code": "AZ403", "digest": "faff728fc3182487", "count": 1},
    {"path": "sub/notes.qmd", "code": "AZ101", "digest": "0043175687adab14", "count": 1},
    {"path": "sub/notes.qmd", "code": "AZ201", "digest": "d84032f62b8ca60b", "count": 1}
  ]
}
""",
    "arviz-audit.toml": 'baseline = "known.json"',
}
UPGRADED_REQUIREMENTS = {"requirements.txt": "arviz==1.3.0\n"}
REWRITE_NOTICE = "Before you upgrade ArviZ, write it again"


def test_format_1_baseline_matches_findings_and_prints_rewrite_notice(tmp_path):
    project = Project(tmp_path, FORMAT_1_PROJECT)
    report = project.get_json_report()
    assert (report["findings"], report["summary"]["baselined"], report["summary"]["stale"]) == ([], 8, 0)
    assert REWRITE_NOTICE in project.run_check().stdout
    assert project.read_file("known.json") == FORMAT_1_PROJECT["known.json"]
    project.write_files(UPGRADED_REQUIREMENTS)
    assert {"AZ401", "AZ403"}.isdisjoint(project.get_finding_codes())


def test_format_1_baseline_keeps_format_until_rewritten(tmp_path):
    project = Project(tmp_path, FORMAT_1_PROJECT)
    (tmp_path / "sub/notes.qmd").unlink()
    project.run_check("--prune-baseline")
    expected_lines = [line for line in FORMAT_1_PROJECT["known.json"].splitlines() if "notes.qmd" not in line]
    assert project.read_file("known.json").replace(",", "").splitlines() == [
        line.replace(",", "") for line in expected_lines
    ]
    assert REWRITE_NOTICE not in project.run_check("--write-baseline", "known.json").stdout
    assert json.loads(project.read_file("known.json"))["arviz-audit-baseline"] == 2


def test_rewrite_notice_persists_while_any_entry_lacks_severity(tmp_path):
    project = Project(tmp_path, FORMAT_1_PROJECT)
    project.run_check("--write-baseline", "known.json", "fit.py")
    result = project.run_check()
    assert (result.exit_code, REWRITE_NOTICE in result.stdout) == (0, True)


def test_baselined_warning_is_reported_when_upgrade_makes_it_an_error(tmp_path):
    project = Project(tmp_path, FORMAT_1_PROJECT)
    project.run_check("--write-baseline", "known.json")
    project.write_files(UPGRADED_REQUIREMENTS)
    assert {("AZ401", "error"), ("AZ403", "error")} <= set(project.get_findings(keys=("code", "severity")))
    result = project.run_check("--prune-baseline")
    assert result.exit_code == 1
    assert "2 findings that were accepted as warnings are now errors." in result.stdout
    assert project.run_check().exit_code == 1


def test_baselined_error_still_matches_as_warning(tmp_path):
    project = Project(tmp_path, {"a.py": IMPORT + "az.plot_posterior(idata)\n"})
    project.run_check("--arviz", "1", "--write-baseline", "known.json")
    assert '"error"' in project.read_file("known.json")
    report = project.get_json_report("--arviz", "0.23", "--baseline", "known.json")
    assert (report["findings"], report["summary"]["stale"]) == ([], 0)


def move_file(project, old_path, new_path):
    project.write_files({new_path: project.read_file(old_path)})
    (project.directory / old_path).unlink()


@pytest.mark.parametrize("paths", [[], ["book/notes.qmd"], ["sub"]])
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_moved_file_keeps_entries_and_prune_records_new_path(tmp_path, paths, is_rewritten):
    project = Project(tmp_path, FORMAT_1_PROJECT | {"sub/clean.py": CLEAN_SOURCE})
    if is_rewritten:
        project.run_check("--write-baseline", "known.json")
    move_file(project, "sub/notes.qmd", "book/notes.qmd")
    report = project.get_json_report(*paths)
    assert (report["findings"], report["summary"]["stale"]) == ([], 0)
    assert "sub/notes.qmd is now book/notes.qmd" in report["notes"][0]
    project.run_check("--prune-baseline", *paths)
    assert read_baseline_entries(project)[:2] == [("book/notes.qmd", "AZ101"), ("book/notes.qmd", "AZ201")]
    assert "is now" not in project.run_check().stdout


def test_renamed_and_edited_file_reports_only_new_findings(project):
    (project.directory / "c.ipynb").unlink()
    project.write_files({"rates.ipynb": build_notebook_json("md:# Introduction", *CELLS, "az.hdi(other)")})
    assert project.get_findings(keys=("path", "cell")) == [("rates.ipynb", 6)]


def test_copied_file_does_not_inherit_baseline_entries(project):
    project.write_files({"copy.py": project.read_file("a.py")})
    assert project.get_finding_paths() == project.get_finding_paths("copy.py") == ["copy.py"]


def test_only_one_of_renamed_file_and_copy_inherits_entries(project):
    move_file(project, "sub/b.py", "moved/b.py")
    project.write_files({"another.py": project.read_file("moved/b.py")})
    assert project.get_finding_paths() == project.get_finding_paths("another.py") == ["another.py"]


def test_unrelated_file_with_same_call_is_not_a_rename(project):
    project.write_files(
        {"a.py": WARNING_SOURCE + "".join(f"bees_{index} = count({index})\n" for index in range(30))}
    )
    project.run_check("--write-baseline", "known.json")
    (project.directory / "a.py").unlink()
    project.write_files(
        {"tides.py": WARNING_SOURCE + "".join(f"tide_{index} = measure({index})\n" for index in range(30))}
    )
    assert project.get_finding_paths() == ["tides.py"]


def test_files_in_renamed_directory_keep_their_own_entries(project):
    project.write_files(
        {f"old/{name}.py": WARNING_SOURCE + "az.hdi(x)\n" * index for index, name in enumerate("pqr")}
    )
    project.run_check("--write-baseline", "known.json")
    (project.directory / "old").rename(project.directory / "new")
    report = project.get_json_report()
    assert (report["findings"], report["summary"]["stale"]) == ([], 0)


def test_prune_with_select_preserves_entries_of_renamed_file(project):
    move_file(project, "a.py", "z.py")
    project.run_check("--prune-baseline", "--select", "prose")
    assert project.get_findings() == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"arviz-audit-baseline": 3, "findings": {}}', "from a newer arviz-audit"),
        ("{\n<<<<<<< HEAD\n", "merge conflict markers"),
        ('{"name": "package.json"}', "not a valid baseline"),
        (b"\xff", "not a valid baseline"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--write-baseline", "known.json"]])
def test_invalid_baseline_exits_2_and_is_not_overwritten(project, content, message, flags):
    project.write_files({"known.json": content})
    before = (project.directory / "known.json").read_bytes()
    result = project.run_check(*flags)
    assert result.exit_code == 2
    assert message in result.stderr
    assert (project.directory / "known.json").read_bytes() == before


def test_missing_baseline_error_suggests_write_baseline(project):
    result = project.run_check("--baseline", "other.json")
    assert result.exit_code == 2
    assert "--write-baseline" in result.stderr
