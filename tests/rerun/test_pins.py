"""Test that rerun reports an interpreter that contradicts the pins, and bases its findings on the pins."""

import json

import pytest

from arviz_audit.core.rerun_results import Run
from arviz_audit.engine.runner import lint_document
from tests.commandline import Project
from tests.support import build_document, build_settings

DRAWS = "import arviz as az, numpy as np\ndraws = np.random.default_rng(0).beta(2, 18, 4000)\n"
DECISION = "print('wide' if upper > 0.2 else 'narrow')\n"


def get_report(directory, python, files):
    return json.loads(
        Project(directory, files).run_cli("rerun", "--python", python, "--format", "json").stdout
    )


def test_code_for_pinned_version_reports_only_pin_mismatch(old_python, tmp_path):
    files = {
        "requirements.txt": "arviz==1.4.0",
        "direct.py": f"{DRAWS}_, upper = az.hdi(draws, prob=0.95)\nprint(f'95% HDI: {{upper}}')\n{DECISION}",
        "imported.py": f"{DRAWS}from bounds import get_upper\nupper = get_upper(draws)\n{DECISION}",
        "bounds.py": "import arviz as az\ndef get_upper(draws):\n    return az.hdi(draws, prob=0.95)[1]\n",
    }
    report = get_report(tmp_path, old_python, files)
    findings = report["findings"]
    assert [(finding["path"], finding["code"], finding["severity"]) for finding in findings] == [
        ("direct.py", "AZ508", "warning"),
        ("imported.py", "AZ508", "warning"),
    ]
    assert "ArviZ 0.23.4, which contradicts the pins in requirements.txt" in findings[0]["message"]
    assert [(run["changed_outputs"], len(run["not_replayed"])) for run in report["runs"]] == [([], 1)] * 2


def test_code_for_both_versions_still_reports_changed_conclusion(new_python, tmp_path):
    source = f"{DRAWS}# The 94% HDI of the draws\nlower, upper = az.hdi(draws)\n{DECISION}"
    report = get_report(tmp_path, new_python, {"requirements.txt": "arviz==0.23.4", "a.py": source})
    assert {finding["code"] for finding in report["findings"]} == {"AZ508", "AZ202", "AZ101", "AZ304"}
    assert [interval["ran"] for interval in report["runs"][0]["intervals"]] == ["new"]


@pytest.mark.parametrize(
    ("pins", "installed_version", "is_reported"),
    [
        ("arviz==1.4.0", "0.23.4", True),
        ("pymc>=6", "0.23.4", True),
        ("arviz<1", "1.4.0", True),
        ("arviz>=1.4", "1.3.0", True),
        ("arviz>=1.4", "1.4.0", False),
        ("arviz==1.3.0", "1.4.0", False),
        ("arviz==0.22.0", "0.23.4", False),
        ("arviz>=0.20", "1.4.0", False),
        ("", "0.23.4", False),
    ],
)
def test_pin_mismatch_requires_other_major_version_or_older_release(
    pins, installed_version, is_reported, tmp_path
):
    script = build_document(tmp_path, "import arviz", "a.py", {"requirements.txt": pins})
    diagnostics = lint_document(
        script, build_settings(), Run("a.py", "ok", "python", installed_version)
    ).diagnostics
    assert [rule.code for rule, _ in diagnostics] == ["AZ508"] * is_reported
