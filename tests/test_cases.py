"""Check each project in `fixtures/cases` against the required and forbidden findings in `expected.json`."""

import json
import shutil

import pytest

from tests.commandline import ROOT, Project

CASES = sorted(path.parent for path in (ROOT / "fixtures" / "cases").glob("*/expected.json"))


def matches_expectation(finding, expectation):
    is_same_cell_and_family = (finding["path"], finding["cell"], finding["family"]) == (
        expectation["file"],
        expectation["cell"],
        expectation["family"],
    )
    return (
        is_same_cell_and_family
        and finding["line"] == expectation["line"]
        and expectation.get("severity") in (None, finding["severity"])
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fixture_case_has_expected_findings(case, tmp_path):
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    findings = Project(shutil.copytree(case, tmp_path / "case")).get_json_report()["findings"]
    assert [
        expectation
        for expectation in expected["must_flag"]
        if not any(matches_expectation(finding, expectation) for finding in findings)
    ] == []
    assert [
        expectation
        for expectation in expected["must_not_flag"]
        if any(matches_expectation(finding, expectation) for finding in findings)
    ] == []
    restricted_findings = [
        finding
        for finding in findings
        if expected.get("quiet") or finding["family"] not in ("default", "api")
    ]
    assert [
        finding
        for finding in restricted_findings
        if not any(matches_expectation(finding, expectation) for expectation in expected["must_flag"])
    ] == []


def test_northgate_has_findings_and_corrected_version_has_none(tmp_path):
    project = Project(shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures"))
    assert project.get_findings("northgate", keys=("code", "cell")) == [("AZ101", 4), ("AZ201", 5)]
    assert project.get_findings("northgate-corrected") == []
