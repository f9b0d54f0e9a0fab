import json

import pytest

from arviz_audit import api
from tests.commandline import WARNING_SOURCE, Project, build_notebook_json
from tests.rerun.notebooks import write_file

DRAWS = "import arviz as az\nimport numpy as np\ndraws = np.random.default_rng(1).beta(2, 18, 20_000)"


def test_rerun_reports_each_run_and_continues_after_failure(tmp_path, new_python):
    files = {
        "sub/good.ipynb": build_notebook_json(DRAWS, "az.hdi(draws)"),
        "bad.ipynb": build_notebook_json(DRAWS, "1 / 0", "az.hdi(draws, 0.9)"),
        "other.ipynb": build_notebook_json("raise SystemExit('this holds no interval, so it is not run')"),
        "cut.ipynb": "{",
    }
    result = Project(tmp_path, files).run_cli(
        "rerun", "--python", new_python, "--jobs", 2, "--format", "json"
    )
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [(entry["path"], entry["status"]) for entry in report["runs"]] == [
        ("bad.ipynb", "error"),
        ("sub/good.ipynb", "ok"),
    ]
    findings = [(entry["path"], entry["cell"], entry["code"]) for entry in report["findings"]]
    assert findings == [
        ("bad.ipynb", 2, "AZ503"),
        ("cut.ipynb", None, "AZ501"),
        ("sub/good.ipynb", 2, "AZ101"),
    ]
    (interval,) = report["runs"][1]["intervals"]
    assert (interval["old"]["level"], interval["new"]["level"]) == (0.94, 0.89)
    assert interval["new"]["upper"] == pytest.approx(0.18756, abs=0.01)
    assert "Checked 3 files and reran 2, and could not read 1" in result.stderr


def test_rerun_without_runnable_files_reports_empty_runs_list(tmp_path):
    result = Project(tmp_path, {"a.py": "x = 1"}).run_cli("rerun", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["runs"]) == (0, [])


def test_rerun_lists_each_skipped_file_with_reason(tmp_path):
    files = {f"plain{index}.py": "print(1)" for index in range(4)} | {
        "library.py": "import arviz as az\ndef show(draws):\n    az.hdi(draws, 0.9)",
        "empty.ipynb": build_notebook_json("md:Text"),
    }
    project = Project(tmp_path, files)
    assert json.loads(project.run_cli("rerun", "--format", "json").stdout)["not_run"] == [
        {"path": "empty.ipynb", "reason": "no code to run"},
        {"path": "library.py", "reason": "only definitions"},
        *({"path": f"plain{index}.py", "reason": "no interval call found"} for index in range(4)),
    ]
    for report_format in ("text", "concise", "markdown", "html"):
        output = project.run_cli("rerun", "--format", report_format).output.replace("\\", "")
        assert "Did not run 1 file (only definitions): library.py." in output
        assert "plain0.py, plain1.py, plain2.py and 1 more" in output


def test_rerun_reports_omit_unchanged_output_lines(tmp_path, new_python):
    source = f"""{DRAWS}
def report():
    token = "-".join(["top", "secret"])
    decision = "wide" if az.hdi(draws)[1] > 0.2 else "narrow"
    print(token)
    print(decision)
    print(token)
    with open("log.txt", "w") as file:
        file.write(token + "\\n" + decision)
report()
"""
    result = api.rerun(write_file(Project(tmp_path).directory / "a.py", source), python=str(new_python))
    outputs = [(output.file, output.old, output.new) for output in result.runs[0].changed_outputs]
    assert outputs == [("", "wide", "narrow"), ("log.txt", "wide", "narrow")]
    assert not any("top-secret" in result.report(name) for name in ("text", "json", "html", "markdown"))


def test_rerun_errors_only_and_exit_zero_exit_0_on_warnings(tmp_path):
    project = Project(tmp_path, {"a.py": "import arviz as az\ndef show(draws):\n    az.hdi(draws)"})
    flag_sets = ([], ["--errors-only"], ["--exit-zero"])
    assert [project.run_cli("rerun", *flags).exit_code for flags in flag_sets] == [1, 0, 0]


@pytest.mark.parametrize(
    "arguments", [["--python", "nowhere"], ["--jobs", "0"], ["--timeout", "0"], ["nowhere.py"]]
)
def test_rerun_usage_error_exits_2(tmp_path, arguments):
    result = Project(tmp_path, {"a.py": WARNING_SOURCE}).run_cli("rerun", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Traceback" not in result.stderr
