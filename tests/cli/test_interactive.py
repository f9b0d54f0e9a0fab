"""Test `check --fix --interactive` by answering its prompts through a pseudo-terminal."""

import json
import sys

import pexpect
import pytest

from tests.commandline import Project
from tests.support import NEW_TABLE, build_executed_cell, build_markdown_cell, build_notebook, build_script

CLAIM = "The 94% HDI of `rate` excludes zero."
NOTEBOOK = build_notebook(build_executed_cell("az.summary(d)", NEW_TABLE), build_markdown_cell(CLAIM))
EXPLICIT_CALL = 'az.summary(d, ci_kind="eti", ci_prob=0.89)'


def send_prompt_answers(project, *keys, editor="true"):
    """Send one of `keys` per prompt. Return the output that preceded each prompt, and the exit code."""
    arguments = ["-m", "arviz_audit", "check", "--fix", "--interactive", "--arviz", "1.3"]
    command = ["env", f"VISUAL={editor}", sys.executable, *arguments]
    terminal = pexpect.spawn(command[0], command[1:], cwd=project.directory, encoding="utf-8", timeout=60)
    prompt_outputs = []
    for key in keys:
        terminal.expect_exact("Your choice")
        prompt_outputs.append(terminal.before)
        terminal.sendline(key)
    terminal.expect(pexpect.EOF)
    return prompt_outputs, terminal.wait()


def read_cell_sources(project):
    return ["".join(cell["source"]) for cell in json.loads(project.read_file("a.ipynb"))["cells"][1:]]


@pytest.mark.parametrize(
    ("key", "expected", "exit_code"),
    [
        ("c", ['az.summary(d, ci_kind="hdi", ci_prob=0.94)', CLAIM], 1),  # its saved output is now stale
        ("r", [EXPLICIT_CALL, CLAIM.replace("94% HDI", "89% ETI")], 0),
        ("i", ["az.summary(d)", f"{CLAIM} <!-- arviz-audit: ignore[AZ201] -->"], 1),
        ("s", ["az.summary(d)", CLAIM], 1),
        ("q", ["az.summary(d)", CLAIM], 1),
    ],
)
def test_each_prompt_answer_applies_its_edit(key, expected, exit_code, tmp_path):
    project = Project(tmp_path, {"a.ipynb": NOTEBOOK})
    [prompt_output], actual_exit_code = send_prompt_answers(project, key)
    assert (read_cell_sources(project), actual_exit_code) == (expected, exit_code)
    for expected_text in (
        CLAIM,
        "az.summary(d)",
        "rate: 0.02 to 0.222",
        "+ The 89% ETI of",
        "Take care: the passage",
    ):
        assert expected_text in prompt_output


def test_edit_answer_opens_paragraph_in_editor(tmp_path):
    project = Project(tmp_path, {"a.ipynb": NOTEBOOK})
    send_prompt_answers(project, "e", editor="sed -i 's/94% HDI.*/89% ETI is above./'")
    assert read_cell_sources(project) == [EXPLICIT_CALL, "The 89% ETI is above."]


def test_interactive_prompts_once_per_finding_and_escapes_control_characters(tmp_path):
    code = build_script(
        'q = np.quantile(x, [0.05, 0.95])\nprint("90% HDI \x1b[2J",\n  q)\nprint("90% HDI", q)\n'
    )
    project = Project(tmp_path, {"a.py": code.replace("\n", "\r\n")})
    prompt_outputs, _ = send_prompt_answers(project, "i", "s")
    assert "\x1b[2J" not in prompt_outputs[0]
    assert "We cannot change the code, since quantiles cannot give an HDI." in prompt_outputs[0]
    assert b"  q)  # arviz-audit: ignore[AZ201]\r\nprint(" in (tmp_path / "a.py").read_bytes()


def test_interactive_without_terminal_exits_2(tmp_path):
    result = Project(tmp_path).run_cli("check", "--fix", "--interactive")
    assert (result.exit_code, "needs a terminal" in result.stderr) == (2, True)
