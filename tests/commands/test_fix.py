import pytest

from arviz_audit.editing.atomic_write import WriteError
from tests.commandline import (
    CLEAN_SOURCE,
    ERROR_SOURCE,
    WARNING_SOURCE,
    Project,
    build_notebook_json,
    run_subprocess,
)


@pytest.fixture
def project(tmp_path):
    return Project(
        tmp_path,
        {
            "arviz-audit.toml": 'arviz = "1"',
            "a.py": WARNING_SOURCE,
            "b.py": ERROR_SOURCE,
            "c.py": CLEAN_SOURCE,
        },
    )


def has_explicit_interval(text):
    return "ci_prob=0.89" in text and "ci_kind=" in text


def test_fix_writes_files_and_reports_remaining_findings(project):
    assert "Fixable: 1 with `arviz-audit check --fix`" in project.run_check().stdout
    report = project.get_json_report("--fix")
    assert [finding["path"] for finding in report["findings"]] == ["b.py"]
    assert report["summary"]["fixed"] == 1
    assert has_explicit_interval(project.read_file("a.py"))
    assert project.read_file("b.py") == ERROR_SOURCE


@pytest.mark.parametrize(("keep", "level"), [("prose", 50), ("numbers", 90)])
def test_keep_option_selects_whether_code_or_prose_is_edited(project, keep, level):
    assert project.run_check("--fix", "--keep", keep).exit_code == 0
    assert project.read_file("b.py") == ERROR_SOURCE.replace("50%", f"{level}%").replace(
        "0.9", str(level / 100)
    )


def test_check_diff_writes_nothing_and_applies_with_git(project):
    result = project.run_check("--diff", "--fail-on", "error", "a.py")
    assert (result.exit_code, project.read_file("a.py")) == (1, WARNING_SOURCE)
    assert "Would make 1 fix" in result.stderr
    run_subprocess("git", "init", cwd=project.directory)
    run_subprocess("git", "apply", cwd=project.directory, input=result.stdout)
    assert has_explicit_interval(project.read_file("a.py"))
    second_result = project.run_check("--diff", "a.py")
    assert (second_result.exit_code, second_result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("name", "content"), [("c.py", WARNING_SOURCE), ("n.ipynb", build_notebook_json(WARNING_SOURCE))]
)
def test_fix_with_stdin_prints_result_without_writing_file(project, name, content):
    assert has_explicit_interval(project.run_check("--fix", "--stdin-filename", name, input=content).stdout)
    assert project.read_file("c.py") == CLEAN_SOURCE
    assert not (project.directory / "n.ipynb").exists()


@pytest.mark.parametrize(
    ("name", "content"), [("a.py", CLEAN_SOURCE), ("cut.ipynb", "{"), (".venv/a.py", WARNING_SOURCE)]
)
def test_fix_with_stdin_echoes_unchanged_input(project, name, content):
    assert (
        project.run_check("--fix", "--force-exclude", "--stdin-filename", name, input=content).stdout
        == content
    )


def test_fix_skips_suppressed_call(project):
    suppressed = WARNING_SOURCE.rstrip() + "  # arviz-audit: ignore[AZ101]\n"
    project.write_files({"a.py": suppressed + "az.summary(other)\n"})
    assert project.run_check("--fix", "a.py").exit_code == 0
    assert project.read_file("a.py").startswith(suppressed)


def test_fix_write_failure_exits_2_and_keeps_finding(project, monkeypatch):
    def reject_write(original, edited):
        raise WriteError("it is read-only")

    monkeypatch.setattr("arviz_audit.commands.fix.save_document", reject_write)
    result = project.run_check("--fix", "a.py")
    assert result.exit_code == 2
    assert "AZ101" in result.stdout
    assert project.run_check("--fix", "--exit-zero", "a.py").exit_code == 2
    assert "a.py: not fixed: it is read-only" in result.stderr


def test_check_diff_prints_totals_without_findings(project):
    result = project.run_check("--diff")
    assert "Checked 3 files: 1 error, 1 warning." in result.stderr
    assert "AZ" not in result.stdout + result.stderr
    assert project.run_check("--diff", "--exit-zero").exit_code == 0
