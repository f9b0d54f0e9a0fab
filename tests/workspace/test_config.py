import pytest

from tests.commandline import CLEAN_SOURCE, ERROR_SOURCE, IMPORT, ROOT, WARNING_SOURCE, Project

FILES = {"bare.py": WARNING_SOURCE, "old/wrong.py": ERROR_SOURCE}


def create_configured_project(directory, config, files=FILES):
    return Project(directory, files | {"arviz-audit.toml": config})


@pytest.mark.parametrize(
    ("config", "flags", "codes"),
    [
        ("", [], ["AZ101", "AZ201"]),
        ('select = ["prose"]', [], ["AZ201"]),
        ('select = ["az1"]', [], ["AZ101"]),
        ("select = []", [], []),
        ('select = ["prose"]\nextend-select = ["AZ101"]', [], ["AZ101", "AZ201"]),
        ('ignore = ["default-interval"]', [], ["AZ201"]),
        ('per-file-ignores = { "old/" = ["prose"], "*.ipynb" = ["default"] }', [], ["AZ101"]),
        ('select = ["prose"]', ["--select", "default"], ["AZ101"]),
        ('ignore = ["AZ101"]', ["--select", "AZ101"], ["AZ101"]),
        ('ignore = ["AZ101"]', ["--ignore", "AZ201"], []),
        ("", ["--select", "AZ101, AZ2", "--ignore", "AZ101"], ["AZ201"]),
    ],
)
def test_select_and_ignore_determine_enabled_rules(tmp_path, config, flags, codes):
    assert create_configured_project(tmp_path, config).get_finding_codes(*flags) == codes


def test_documented_config_example_is_valid(tmp_path):
    example = (ROOT / "docs/configuration.md").read_text().split("```")[1].removeprefix("toml")
    files = dict.fromkeys(["a.py", "archive/a.py", "teaching/a.py"], WARNING_SOURCE)
    assert Project(tmp_path, files | {"pyproject.toml": example}).get_findings() == [("a.py", "AZ101")]


def test_select_does_not_hide_unreadable_file(tmp_path):
    project = Project(tmp_path, {"cut.ipynb": "{"})
    assert project.get_finding_codes("--select", "prose") == ["AZ501"]
    result = project.run_check("--ignore", "AZ501")
    assert result.exit_code == 0
    assert "could not read 1" in result.stdout


def test_house_style_rule_is_enabled_by_config_not_by_family(tmp_path):
    project = create_configured_project(
        tmp_path, 'house-style = { kind = "eti", level = 0.89 }', {"a.py": CLEAN_SOURCE}
    )
    assert project.get_finding_codes() == ["AZ204"]
    assert project.get_finding_codes("--select", "prose") == []


@pytest.mark.parametrize(
    ("config", "flags", "exit_code"),
    [("", [], 1), ('fail-on = "error"', [], 0), ('fail-on = "error"', ["--fail-on", "warning"], 1)],
)
def test_fail_on_determines_exit_code(tmp_path, config, flags, exit_code):
    project = create_configured_project(tmp_path, config)
    assert project.run_check("bare.py", *flags).exit_code == exit_code
    assert project.run_check(*flags).exit_code == 1


def test_version_precedence_is_flag_then_per_file_then_project(tmp_path):
    claim = IMPORT + "# The 94% HDI of each rate\naz.summary(idata)\n"
    config = 'select = ["prose"]\narviz = "1.x"\n[per-file-arviz]\n"old/" = "0.23"\n"old/ported.py" = "1.3"'
    project = create_configured_project(
        tmp_path, config, dict.fromkeys(["a.py", "old/b.py", "old/ported.py"], claim)
    )
    assert project.get_findings(keys="severity") == ["error", "warning", "error"]
    assert project.get_findings("--arviz", "0.23", keys="severity") == ["warning"] * 3


def test_nearest_config_applies_regardless_of_working_directory(tmp_path):
    files = {
        "pyproject.toml": '\ufeff[tool.arviz-audit]\r\nignore = ["AZ101"]\r\n',
        "own/arviz-audit.toml": "",
        "own/pyproject.toml": '[tool.arviz-audit]\nignore = ["AZ101"]',
        "other/pyproject.toml": 'dependencies = ["arviz-audit"]\nthis is not TOML',
        "dotted/pyproject.toml": "[tool]\narviz-audit.ignore = []",
    }
    project = Project(
        tmp_path,
        files | {f"{directory}/a.py": WARNING_SOURCE for directory in (".", "own", "other", "dotted")},
    )
    assert project.get_finding_paths() == ["dotted/a.py", "own/a.py"]
    assert project.get_finding_paths("..", subdirectory="other") == ["../dotted/a.py", "../own/a.py"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('fail_on = "error"', "no key `fail_on`. Did you mean `fail-on`?"),
        ("colour = true", "The keys are select,"),
        ('ignore = ["default-intervals"]', "Did you mean `default-interval`?"),
        ('per-file-ignores = { "nowhere/" = ["proze"] }', "Did you mean `prose`?"),
        ('select = "AZ101"', "Expected `array | null`, got `str` - at `select`"),
        ('fail-on = "never"', "at `fail-on`"),
        ("arviz = 0.23", "Expected `str | null`, got `float` - at `arviz`"),
        ('arviz = "latest"', "`latest` is not an ArviZ version"),
        ('per-file-arviz = { a = "5.1" }', "`5.1` is not an ArviZ version"),
        ("house-style = { level = 89 }", "level = 0.89"),
        ("house-style = { levle = 0.89 }", "Did you mean `level`?"),
        ("[tool.arviz_audit]", "Did you mean `tool.arviz-audit`?"),
        ("select = [", "arviz-audit.toml: "),
        (b"# caf\xe9", "can't decode"),
    ],
)
def test_invalid_config_exits_2_with_explanation(tmp_path, config, message):
    result = create_configured_project(tmp_path, config).run_check()
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "arviz-audit.toml" in result.stderr
