"""File selection, the files that a fix may edit, and the advice on findings that it skips."""

import pytest

from tests.commandline import Project

CALL = "import arviz as az\naz.summary(d)\n"
FIX_COMMAND = ("check", "--fix", "--arviz", "1.3")


@pytest.mark.parametrize("command", [FIX_COMMAND, ("migrate",)])
def test_git_submodule_is_edited_only_if_passed_explicitly(command, tmp_path):
    project = Project(
        tmp_path, {"own.py": CALL, "vendor/.git": "gitdir: ../.git/modules/v", "vendor/a.py": CALL}
    )
    project.run_cli(*command)
    assert (project.read_file("own.py") != CALL, project.read_file("vendor/a.py")) == (True, CALL)
    project.run_cli(*command, "vendor")
    assert project.read_file("vendor/a.py") != CALL


def test_keep_prose_skips_function_that_other_files_import(tmp_path):
    module_source = 'import arviz as az\ndef span(x):\n    """The 94% HDI."""\n    return az.hdi(x, 0.8)\n'
    project = Project(
        tmp_path, {"lib.py": module_source, "main.py": 'from lib import span\nprint("80% HDI", span(x))'}
    )
    [finding] = project.get_json_report("--fix", "--keep", "prose", "--arviz", "1.3")["findings"]
    assert project.read_file("lib.py") == module_source
    assert ("other files use this one" in finding["advice"], "keep prose" in str(finding["fixable"])) == (
        True,
        False,
    )


def test_advice_of_unfixed_finding_states_reason(tmp_path):
    code = CALL + 'az.hdi(x for x in y)\naz.plot_posterior(d)\nprint("50% HDI", az.hdi(x))\n'
    findings = Project(tmp_path, {"a.py": code}).get_json_report("--fix", "--arviz", "0.23")["findings"]
    assert len(findings) == 5
    assert all("`check --fix` leaves it, since" in finding["advice"] for finding in findings)
    assert not any("check --fix" in finding["fixable"] for finding in findings)


def test_exclude_option_extends_configured_patterns(tmp_path):
    files = dict.fromkeys(["a.py", "old/b.py", "c_draft.py", "d.py"], CALL)
    project = Project(tmp_path, files | {"arviz-audit.toml": 'exclude = ["d.py"]'})
    assert project.get_findings("--exclude", "old,*_draft.py", keys=("path",)) == [("a.py",)]


def test_config_option_overrides_discovered_config_file(tmp_path):
    files = {"arviz-audit.toml": 'exclude = ["a.py"]', "ci/gate.toml": 'exclude = ["b.py"]'}
    project = Project(tmp_path, files | {"a.py": CALL, "b.py": CALL})
    assert project.get_findings("--config", "ci/gate.toml", keys=("path",)) == [("a.py",)]


def test_backslash_in_config_pattern_is_path_separator(tmp_path):
    config = "exclude = ['old\\*.py']\n[per-file-arviz]\n'held\\deep' = '0.23'"
    project = Project(tmp_path, {"arviz-audit.toml": config, "old/a.py": CALL, "held/deep/b.py": CALL})
    project.run_cli("migrate")
    assert (project.read_file("old/a.py"), project.read_file("held/deep/b.py")) == (CALL, CALL)
    project.write_files({"arviz-audit.toml": 'exclude = ["old\\notes"]'})
    assert "control character" in project.run_cli("check").stderr
