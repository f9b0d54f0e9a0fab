"""Test that a rerun reports changed conclusions as findings, and that the report matches the run."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from arviz_audit.core.rerun_results import Bounds, ObservedInterval, Run
from tests.commandline import Project, build_notebook_json
from tests.rerun.notebooks import SETUP
from tests.support import NEW_TABLE, OLD_TABLE, build_executed_cell, build_markdown_cell, run_lint
from tests.support import build_notebook as with_outputs

NORTHGATE = Path(__file__).parents[2] / "fixtures" / "northgate"
QUARTO = f"""```{{python}}
{SETUP}
low, high = az.hdi(x)
pd.Series({{"high": high}}).to_json("bounds.json")
print(high > 0.2)  # arviz-audit: ignore[changed-conclusion]
hidden = eval("az.hdi")(x)
```

We should `{{python}} "wait" if high > 0.2 else "order"` now.

Redemption could be as high as 22.0%.
"""
RATE_INTERVAL = ObservedInterval(
    2,
    1,
    "summary",
    "rate",
    0.1,
    4000,
    Bounds("hdi", 0.94, 0.0031, 0.2187),
    Bounds("eti", 0.89, 0.0201, 0.2224),
    call=1,
)


def test_changed_outputs_are_suppressible_findings(defective_python, tmp_path):
    result = Project(tmp_path, {"a.qmd": QUARTO}).run_cli(
        "rerun", "--python", defective_python, "--select", "number", "--format", "json"
    )
    report, lines = json.loads(result.stdout), QUARTO.split("\n")
    findings = [
        (
            finding["code"],
            finding["severity"],
            lines[finding["line"] - 1][finding["column"] - 1 : finding["end_column"] - 1],
        )
        for finding in report["findings"]
    ]
    assert findings == [
        ("AZ305", "warning", 'pd.Series({"high": high}).to_json("bounds.json")'),
        ("AZ304", "error", '"wait" if high > 0.2 else "order"'),
        ("AZ306", "warning", "22.0%"),
    ]
    assert (result.exit_code, report["summary"]["suppressed"]) == (1, 1)
    assert [output["file"] for output in report["runs"][0]["changed_outputs"]] == ["bounds.json", "", ""]
    assert not (tmp_path / "bounds.json").exists()


def test_findings_from_one_call_are_grouped(new_python):
    report = Project(NORTHGATE).run_cli("rerun", "--python", new_python).stdout
    assert report.count("findings come from this call") == 1
    assert "`rate 0.0034` with the old one, `rate 0.02` with the new" in report


def test_rerun_overrides_static_version_and_offers_only_applicable_fixes(python, major_version, tmp_path):
    cells = (
        SETUP,
        build_executed_cell(
            "az.summary(one)", NEW_TABLE if major_version == "old" else OLD_TABLE
        ),  # `check` would infer the other version from this output
        build_markdown_cell("# Another section"),
        "bounds = [vars(az)[name] for name in dir(az) if name == 'hdi'][0](x)",
        build_markdown_cell("The 50% HDI above is wide."),
    )
    project = Project(tmp_path, {"a.ipynb": with_outputs(*cells)})
    report = json.loads(project.run_cli("rerun", "--python", python, "--format", "json").stdout)
    assert report["summary"]["assumed"] == {}
    assert not any("--arviz" in finding["evidence"] for finding in report["findings"])
    fix_modes = {(finding["code"], finding["cell"]): finding["fixable"] for finding in report["findings"]}
    assert "migrate" not in fix_modes["AZ101", 3] or major_version == "old"
    assert fix_modes["AZ201", 6] == []  # only the rerun detects that call


def test_html_report_omits_interpreter_path(defective_python, tmp_path):
    files = {
        "absent.ipynb": build_notebook_json("import arviz as az, nonesuch\naz.hdi(x)"),
        "private.ipynb": build_notebook_json("from arviz import hdi, nonesuch"),
    }
    page = (
        Project(tmp_path, files)
        .run_cli("rerun", "--python", defective_python, "--jobs", 2, "--format", "html")
        .stdout
    )
    assert "No module named" in page and "cannot import name" in page
    assert str(defective_python.parent.parent.parent) not in page


def get_rerun_finding_codes(directory, text, output="", intervals=(RATE_INTERVAL,), select="AZ306"):
    document = with_outputs(build_executed_cell("az.summary(d)", output), build_markdown_cell(text))
    return [
        code
        for code, _ in run_lint(
            directory, document, run=Run("a", "ok", "python", "1.3.0", intervals), select=select
        )
    ]


@pytest.mark.parametrize(
    "text",
    [
        "It could be as high as 0.219.",
        "It could be as high as 21.9%.",
        "Il peut atteindre 21,9 %.",
        "Somewhere in 0.3–21.9 percent.",
        "At least 2.0% redeem.",
        "The `rate` is above 0.003.",
        "| rate | 0.02 | 0.22 |",
    ],
)
def test_number_matching_changed_bound_is_reported(tmp_path, text):
    assert get_rerun_finding_codes(tmp_path, text) == ["AZ306"]


@pytest.mark.parametrize(
    "text",
    [
        "It could be as high as 0.22, or 22%.",  # under both defaults
        "We asked 22 shops, in 2 towns, and 2% declined.",
        "The mean is 0.10, and version 0.219.1 is out.",
        "A step of 0.02 will do.",
        "See `x[0.219]` and https://example.org/0.219.",
    ],
)
def test_unrelated_numbers_are_not_reported(tmp_path, text):
    assert get_rerun_finding_codes(tmp_path, text) == []


@pytest.mark.parametrize(
    ("executed_version", "output", "text", "expected"),
    [
        ("old", OLD_TABLE, "A stamp costs 0.03 euros, and 67% of the shops took part.", []),
        ("old", "", "The `rate` is 0.030 to 0.670.", []),
        ("new", NEW_TABLE, "A stamp costs 0.01 euros, and 73% of the shops took part.", []),
        ("new", NEW_TABLE, "The `rate` could reach 73%.", ["AZ306"]),
        ("new", NEW_TABLE, "It is 0.01 to 0.73.", ["AZ306"]),
        ("old", NEW_TABLE.replace("0.222", "0.670"), "It could reach 67%.", ["AZ306"]),
    ],
)
def test_bound_of_an_unused_default_needs_more_evidence(tmp_path, executed_version, output, text, expected):
    old, new = Bounds("hdi", 0.94, 0.01, 0.726), Bounds("eti", 0.89, 0.03, 0.67)
    assert (
        get_rerun_finding_codes(
            tmp_path, text, output, (replace(RATE_INTERVAL, old=old, new=new, ran=executed_version),)
        )
        == expected
    )


def test_saved_interval_across_pi_matches_rerun(tmp_path):
    heading = replace(RATE_INTERVAL, old=Bounds("hdi", 0.94, 2.71, -2.81))
    table = OLD_TABLE.replace("0.003", "2.700").replace("0.219", "-2.80")
    assert get_rerun_finding_codes(tmp_path, "", table, (heading,), select="AZ307") == []


def test_single_match_among_many_bounds_is_not_reported(tmp_path):
    band = [
        ObservedInterval(
            2,
            1,
            "hdi",
            f"mu[{index}]",
            0,
            99,
            Bounds("hdi", 0.94, -1, 0.2 + index / 1000),
            Bounds("hdi", 0.89, -1, 0.1),
        )
        for index in range(40)
    ]
    assert (
        get_rerun_finding_codes(tmp_path, "It could be as high as 0.219, from -1.", intervals=tuple(band))
        == []
    )


def test_short_number_above_one_is_reported_only_in_range(tmp_path):
    sigma = ObservedInterval(
        2, 1, "hdi", "sigma", 2, 99, Bounds("hdi", 0.94, 1.2, 2.5), Bounds("hdi", 0.89, 1.4, 2.3)
    )
    assert get_rerun_finding_codes(tmp_path, "We simulate with `sigma` at 2.5.", intervals=(sigma,)) == []
    assert get_rerun_finding_codes(tmp_path, "It lies between 1.2 and 2.5.", intervals=(sigma,)) == ["AZ306"]


def test_number_matching_saved_output_bound_is_reported(tmp_path):
    assert get_rerun_finding_codes(tmp_path, "Up to 0.231.", OLD_TABLE.replace("0.219", "0.231")) == ["AZ306"]


@pytest.mark.parametrize(("upper", "expected"), [("0.231", []), ("0.600", ["AZ307"])])
def test_large_difference_from_saved_output_is_reported(tmp_path, upper, expected):
    assert (
        get_rerun_finding_codes(tmp_path, "", OLD_TABLE.replace("0.219", upper), select="AZ307") == expected
    )
