"""Test the GitHub action and the documented CI workflows locally, without GitHub."""

import re
import shutil
import sys
from pathlib import Path

import yaml

from tests.commandline import ERROR_SOURCE, ROOT, WARNING_SOURCE, Project, run_subprocess

ACTION = (ROOT / "action.yml").read_text()
STEPS = yaml.safe_load(ACTION)["runs"]["steps"]


def run_check_step(project, **inputs):
    """Run the action's last step like a runner, with the test environment in place of the installed one."""
    runner_temp = project.directory / ".git"
    (runner_temp / "arviz-audit").mkdir(exist_ok=True)
    (runner_temp / "arviz-audit/bin").unlink(missing_ok=True)
    (runner_temp / "arviz-audit/bin").symlink_to(Path(sys.executable).parent)
    inputs = {"paths": "."} | inputs
    env = {
        name: inputs.get(value.split()[1].removeprefix("inputs."), "")
        for name, value in STEPS[-1]["env"].items()
    }
    env |= {"RUNNER_TEMP": runner_temp, "GITHUB_STEP_SUMMARY": runner_temp / "summary"}
    result = run_subprocess(
        "bash", "-eo", "pipefail", "-c", STEPS[-1]["run"], cwd=project.directory, env=env, check=False
    )
    return result, project.read_file(".git/summary")


def test_actionlint_accepts_action_steps_and_documented_workflows(tmp_path):
    assert shutil.which("actionlint"), "Install actionlint, for instance from conda-forge."
    documented_workflows = re.findall(
        r"```yaml\n(# \.github/.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL
    )
    assert len(documented_workflows) == 2
    # actionlint checks only how a workflow calls an action, so wrap the action's steps in a workflow too.
    inputs = {name: {"type": "string"} for name in yaml.safe_load(ACTION)["inputs"]}
    steps_workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": STEPS}},
    }
    workflows = [
        yaml.dump(steps_workflow),
        *(re.sub(r"uses: OWNER/arviz-audit@\S+", "uses: ./", text) for text in documented_workflows),
    ]
    Project(
        tmp_path,
        {"action.yml": ACTION}
        | {f".github/workflows/{index}.yml": text for index, text in enumerate(workflows)},
    )
    run_subprocess("actionlint", cwd=tmp_path)


def test_action_scripts_contain_no_interpolated_expression():
    assert not any("${{" in step.get("run", "") for step in STEPS)


def test_action_emits_annotations_writes_summary_and_exits_1(tmp_path):
    project = Project(
        tmp_path, {"my fits/a.py": WARNING_SOURCE, "--b.py": ERROR_SOURCE, "c.py": WARNING_SOURCE}
    )
    result, summary = run_check_step(project, paths="my fits\n--b.py\n")
    assert result.returncode == 1
    assert re.findall(r"(?m)^::(\w+) .*?file=(.*?),", result.stdout) == [
        ("error", "--b.py"),
        ("warning", "my fits/a.py"),
    ]
    assert summary == project.run_check("--format", "markdown", "--", "my fits", "--b.py").stdout
    assert "Checked 2 files: 1 error, 1 warning." in summary
    assert run_check_step(project, paths="c.py", **{"fail-on": "error"})[0].returncode == 0


def test_action_inputs_are_not_evaluated_by_shell(tmp_path):
    result, summary = run_check_step(Project(tmp_path), paths="$(touch made)", arviz="1")
    assert result.returncode == 2
    assert "`$(touch made)` does not exist" in summary
    assert not (tmp_path / "made").exists()


def test_action_truncates_long_summary_and_keeps_totals(tmp_path):
    files = {f"{number}.py": WARNING_SOURCE + "az.hdi(x)\n" * 9 for number in range(60)}
    _, summary = run_check_step(Project(tmp_path, files))
    assert len(summary) < 65_536
    assert "0 errors, 600 warnings" in summary
    assert "The rest does not fit here" in summary
