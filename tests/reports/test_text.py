import re
from collections import Counter

import pytest
from msgspec.structs import replace

from arviz_audit.core.model import Confidence, FixMode, IntervalSpec, Severity
from arviz_audit.reports import FORMATS, render_report
from arviz_audit.reports.messages import MEDIUM_CONFIDENCE_NOTE
from tests.commandline import IMPORT, Project
from tests.reports.samples import (
    CALL_LOCATION,
    ERROR,
    INJECTION_RESULT,
    MANUAL_PORT_FINDING,
    RUN,
    UNREADABLE_FINDING,
    VERIFICATION,
    WARNING,
    build_result,
    locate_substring,
    move_to_line,
)


def test_text_report_matches_expected_layout():
    assumed = Counter({"ArviZ 1.x (pinned in pyproject.toml)": 2})
    assert build_result(ERROR, UNREADABLE_FINDING, suppressed=1, assumed=assumed).report() == (
        """\
error[AZ201]: The text says 94% HDI, but the table is an 89% ETI.
 --> rates.ipynb:cell 2:3:5
3 | The 94% HDI is wide.
  |     ^^^^^^^
 ::: rates.ipynb:cell 1:2:1
2 | az.summary(idata)
  | ----------------- this gives an 89% ETI
  = evidence: The saved output says so.
  = help: Correct the text or the call.
  = fix: `arviz-audit check --fix --keep numbers`

error[AZ501]: It is cut off.
 --> cut.ipynb:1:1

Checked 2 files: 2 errors, 0 warnings.
Not shown: 1 suppressed.
Assumed ArviZ 1.x (pinned in pyproject.toml) for 2 files.
Fixable: 1 with `arviz-audit check --fix --keep numbers`.
"""
    )


def test_keep_option_is_not_suggested_when_default_fix_applies():
    text = build_result(replace(WARNING, fixable=tuple(FixMode))).report()
    assert "= fix: `arviz-audit check --fix` or `arviz-audit migrate`\n" in text
    assert "--keep" not in text


def test_concise_format_prints_one_line_per_finding():
    assert build_result(WARNING, ERROR).report("concise").splitlines()[:3] == [
        "fit.py:1:5: warning[AZ101] `hdi` leaves its level to the default.",
        "rates.ipynb:cell 2:3:5: error[AZ201] The text says 94% HDI, but the table is an 89% ETI.",
        "Checked 2 files: 1 error, 1 warning.",
    ]


def test_long_text_report_shows_errors_in_full_and_groups_warnings():
    warnings = [move_to_line(WARNING, line, f"{line % 7}.py") for line in range(1, 151)]
    unreadable_findings = [
        move_to_line(replace(UNREADABLE_FINDING, severity=Severity.WARNING), 1, f"cut{index}.ipynb")
        for index in range(9)
    ]
    text = build_result(*warnings, ERROR, *unreadable_findings).report()
    assert "The 94% HDI is wide." in text
    assert "default-interval occurs 150 times in 7 files:\n      22  1.py\n" in text
    assert "... and 2 more files" in text
    assert all(f"cut{index}.ipynb:1:1: It is cut off." in text for index in range(9))
    assert len(text.splitlines()) < 50


@pytest.mark.parametrize(
    ("prefix", "columns"),
    [("", 0), ("\t", 4), ("区间是", 6), ("e\u0301", 1), ("\x1b", 4), ("x" * 1000, None)],
)
def test_underline_aligns_with_span_display_column(prefix, columns):
    finding = replace(
        WARNING, place=locate_substring("a.py", f"{prefix}94% HDI{'y' * 1000}", None, "94% HDI")
    )
    source, underline = build_result(finding).report().splitlines()[2:4]
    assert underline.index("^" * 7) == (source.index("94%") if columns is None else len("1 | ") + columns)
    assert len(source) < 120


def test_text_report_truncates_assumptions_by_frequency():
    lines = (
        build_result(assumed=Counter({f"reason {index}": index for index in range(1, 10)}))
        .report()
        .splitlines()
    )
    assert lines[1:3] == ["Assumed:", "  reason 9 for 9 files"]
    assert lines[6:] == ["  ... and 5 more; `--format json` lists them"]


def test_text_report_shows_old_and_new_bounds():
    text = build_result(runs=[RUN]).report()
    assert "0.003 to 0.219" in text
    assert "0.020 to 0.222" in text


@pytest.mark.parametrize("format", FORMATS)
def test_reports_contain_no_control_characters_from_user_text(format):
    assert not re.search("[\x1b\x9b\r]", INJECTION_RESULT.report(format))


@pytest.mark.parametrize("format", ["text", "concise"])
def test_colored_report_equals_plain_report_without_escape_codes(format):
    colored = render_report(INJECTION_RESULT, format, color=True)
    assert "\x1b[31m" in colored
    assert re.sub(r"\x1b\[\d+m", "", colored) == render_report(INJECTION_RESULT, format)
    assert "\n::error" not in colored


def test_text_report_groups_claims_under_their_call():
    default_finding = replace(WARNING, place=CALL_LOCATION)
    medium_confidence_finding = replace(move_to_line(ERROR, 9), confidence=Confidence.MEDIUM, fixable=())
    assert build_result(default_finding, ERROR, medium_confidence_finding).report().partition("\nChecked")[
        0
    ] == (
        f"""\
error: 3 findings come from this call.
 --> rates.ipynb:cell 1:2:1
2 | az.summary(idata)
  | ----------------- this gives an 89% ETI
  error[AZ201]: The text says 94% HDI, but the table is an 89% ETI.
    cell 2, line 3 | The 94% HDI is wide.
    cell 2, line 9 (less sure) | The 94% HDI is wide.
  = evidence: The saved output says so.
  = confidence: medium. {MEDIUM_CONFIDENCE_NOTE}
  = help: Correct the text or the call.
  = fix: `arviz-audit check --fix --keep numbers`, for 1 of these 2
  warning[AZ101]: `hdi` leaves its level to the default.
  = help: Write it out.
  = fix: `arviz-audit check --fix`
"""
    )


def test_claims_are_grouped_in_text_and_separate_in_json_and_concise(tmp_path):
    labels = "".join(f"print('50% HDI', {name})\n" for name in "aaab")
    project = Project(tmp_path, {"a.py": f"{IMPORT}a = az.hdi(x, 0.9)\nb = az.hdi(y, 0.8)\n{labels}"})
    text = project.run_check().stdout
    assert re.findall(r"(?m)^error.*?:", text) == ["error:", "error[AZ201]:"]
    assert text.count("az.hdi(x, 0.9)") == 1
    assert project.get_findings(keys="line") == [4, 5, 6, 7]
    assert project.run_check("--format", "concise").stdout.count("error[AZ201]") == 4


def test_text_report_preserves_line_breaks_in_suggestion():
    assert "  = paste:\n      if x:\n          y()\n" in build_result(MANUAL_PORT_FINDING).report()


@pytest.mark.parametrize("format", ["text", "concise", "markdown", "html"])
def test_report_notes_when_fix_and_migrate_produce_different_intervals(format):
    def has_difference_note(*modes, actual):
        report = build_result(replace(WARNING, fixable=modes, actual=actual)).report(format)
        return bool(re.search("For 1 call.* differ: .*restores", report))

    assert has_difference_note(FixMode.PIN, FixMode.MIGRATE, actual=IntervalSpec("eti", 0.89))
    assert not has_difference_note(FixMode.PIN, FixMode.MIGRATE, actual=IntervalSpec("hdi", 0.94))
    assert not has_difference_note(FixMode.PIN, actual=IntervalSpec("eti", 0.89))


def test_finding_note_names_fix_and_migrate_intervals():
    text = build_result(replace(WARNING, fixable=tuple(FixMode), actual=IntervalSpec("eti", 0.89))).report()
    assert re.search("note: They differ: `check --fix` .* 89% ETI; `migrate` .* 94% HDI", text)


def test_text_report_describes_failed_rerun_as_attempted():
    text = build_result(runs=[replace(RUN, status="error")]).report()
    assert "Checked 2 files and tried to rerun 1" in text
    assert "1 rerun stopped early" in text


@pytest.mark.parametrize("format", ["text", "concise"])
def test_text_report_shows_verification_result(format):
    assert "b.ipynb: differs\n  cell 6, line 2\n    old: upper 0.218" in VERIFICATION.report(format)
    assert VERIFICATION.report(format).endswith("\nCompared 3 files: 1 ran the same.\n")
