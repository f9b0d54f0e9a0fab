"""Test the Markdown report, parsed as CommonMark with GitHub's table extension."""

import re
import shlex

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from arviz_audit.reports.line_diff import MAX_CHANGED_ROWS, diff_lines
from tests.commandline import ERROR_SOURCE, IMPORT, WARNING_SOURCE, Project
from tests.reports.samples import (
    ERROR,
    INJECTION_RESULT,
    MIGRATION,
    RUN,
    VERIFICATION,
    build_large_result,
    build_result,
    move_to_line,
)


def render_markdown_as_html(result):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(result.report("markdown"))


def test_markdown_groups_claims_under_their_call():
    html = render_markdown_as_html(build_result(ERROR, move_to_line(ERROR, 9)))
    assert "2 passages misstate their interval; they come from 1 call." in html
    assert html.count("az.summary(idata)") == html.count(ERROR.message) == 1
    assert "at cell 2, line 3; cell 2, line 9" in html


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_related_call_in_other_file_includes_path(format):
    assert re.search(
        r"rates\.ipynb\S+, cell 1, line 2", build_result(move_to_line(ERROR, 1, "paper.md")).report(format)
    )


def test_markdown_escapes_user_text():
    html = render_markdown_as_html(INJECTION_RESULT)
    expected_tags = {
        "h2",
        "h3",
        "p",
        "br",
        "ul",
        "ol",
        "li",
        "pre",
        "code",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
    }
    assert set(re.findall(r"</?(\w+)", html)) == expected_tags | {"th", "td"}
    assert "<strong>bold" not in html
    assert all(row.count("<td>") == 4 for row in re.findall(r"(?s)<tr>\n<td>.*?</tr>", html))
    outside_code = re.sub(r"(?s)<code.*?</code>", "", html)
    assert "team" in outside_code
    assert not re.search(r"@team|#12|www\.", outside_code)


def test_long_markdown_fits_github_comment_and_sorts_files_by_error_count():
    report = build_large_result(400, 5).report("markdown")
    assert 55_000 < len(report) < 65_536
    assert "fit_399.py</code>: 3 errors" in report.partition("<details>")[2].partition("\n")[0]
    assert report.count("<details>") == report.count("</details>")
    assert report.endswith("gives the whole report.\n")


def test_markdown_shows_rerun_result():
    report = build_result(runs=[RUN]).report("markdown")
    assert "```diff\n- keep the wax\n+ new wax\n```" in report
    assert "| `rate` | cell 1, line 2 | 94% HDI 0.003 to 0.219 | 89% ETI 0.020 to 0.222 |" in report


@pytest.mark.parametrize(
    "expected",
    [
        "Ported and ready: 1 of 2 files",
        "`requirements.txt`, line 4: It needs Python 3.12.\n\n```diff\n- arviz<1\n+ arviz>=1.3\n```",
        "```python\nif x:\n    y()\n```",
        "Medium confidence",
        "Helpers copied in: `old_summary`",
        "Worth a look at cell 1, line 2: The curve is smoother.",
        "1 file skipped: it is written for ArviZ 1 (`new.py`)",
    ],
)
def test_markdown_shows_migration_result(expected):
    assert expected in MIGRATION.report("markdown")


def test_markdown_shows_verification_result():
    report = VERIFICATION.report("markdown")
    assert "The same after the port: 1 of 3 files" in report
    assert "at cell 6, line 2:\n\n```diff\n- upper 0.218\n+ upper 0.221\n```" in report
    assert "not compared: it timed out\n\nThe old side took more than 600 s." in report
    assert "shows 2 figures before and after (cell 7, line 1; cell 8)" in report


def test_suggested_commands_run_and_fix_only_reported_paths(tmp_path):
    v0_source = IMPORT + "az.hdi(idata, hdi_prob=0.9)\n"
    files = {
        "-my fits/old.py": v0_source,
        "-my fits/wrong.py": ERROR_SOURCE,
        "other.py": v0_source,
        "bare.py": WARNING_SOURCE,
    }
    project = Project(tmp_path, files)
    report = project.run_check("--format", "markdown", "--arviz", "0.23", "--", "-my fits").stdout
    steps = re.findall(r"(?m)^\d\. `arviz-audit (.*?)`", report)
    assert [step.split()[0] for step in steps] == ["migrate", "verify", "check"]
    project.run_cli(*shlex.split(steps[0]))
    assert "--interactive" in steps[2]
    project.run_cli(*shlex.split(re.search(r"`arviz-audit (check --fix --keep numbers.*?)`", report)[1]))
    assert project.get_findings("--", "-my fits") == []
    assert project.read_file("other.py") == v0_source


def test_markdown_for_failed_rerun_shows_unknown_result():
    failed_run = replace(RUN, status="error", intervals=(), changed_outputs=())
    assert "Changed by the defaults: not known" in build_result(runs=[failed_run]).report("markdown")


def test_line_diff_marks_only_inserted_line():
    rows = diff_lines("a\nb\nc", "a\nnew\nb\nc")
    assert [(row.old, row.new) for row in rows if row.kind == "changed"] == [(None, "new")]


def test_line_diff_truncates_long_input_and_counts_omitted_lines():
    rows = diff_lines("x\n" * 50_000, "y\n" * 50_001)
    assert len(rows) < MAX_CHANGED_ROWS + 5
    assert rows[-1].old == "… 49,939 more lines, 49,939 differing"


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_migrate_diff_report_uses_preview_wording(tmp_path, format):
    project = Project(tmp_path, {"a.py": f"{IMPORT}az.plot_posterior(idata)\n"})
    for flags, is_preview in ((["--diff"], True), ([], False)):
        project.run_cli("migrate", *flags, "--format", format, "--output", "report.txt")
        report = project.read_file("report.txt")
        for phrase in ("Nothing was written", "would be ready", "Helpers to copy in", "Makes these changes"):
            assert (phrase in report) == is_preview, phrase
        for phrase in ("Ported and ready", "The port is", "Helpers copied in"):
            assert (phrase in report) != is_preview, phrase


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_report_shows_note_for_unchanged_file(tmp_path, format):
    project = Project(tmp_path, {"a.py": f"{IMPORT}az.plot_energy(idata)\n"})
    assert "shows the BFMI" in project.run_cli("migrate", "--format", format).stdout


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_saved_posterior_report_omits_line_numbers_and_run_status(format):
    changed_interval = replace(RUN.intervals[0], cell=None, line=1)
    zero_crossing_interval = replace(changed_interval, old=replace(changed_interval.old, lower=-0.1))
    intervals = (zero_crossing_interval, *[changed_interval] * 11)
    run = replace(RUN, path="fit.nc", intervals=intervals, changed_outputs=(), is_saved_posterior=True)
    report = replace(build_result(runs=[run]), files=1).report(format)
    assert not re.search(r"\bline 1|It ran|ran to the end|reran|defaults: none", report)
    assert "Read 1 saved posterior" in report and "change: 12 of 12" in report and "For 1 of them" in report


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_changed_output_shows_escaped_output_file_name(format):
    run = replace(RUN, changed_outputs=(replace(RUN.changed_outputs[0], file="<b>.csv"),))
    report = build_result(runs=[run]).report(format)
    assert ("writes `<b>.csv`" if format == "markdown" else "writes <code>&lt;b&gt;.csv</code>") in report


def test_failed_verification_suggests_verify_as_next_step():
    report = VERIFICATION.report("markdown")
    assert "1. `arviz-audit verify" in report and "arviz-audit check" not in report
