import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import click
import pytest
from click.testing import CliRunner

from arviz_audit.cli import options
from arviz_audit.cli.output import report_and_exit
from arviz_audit.commands import check_file
from arviz_audit.reports import FORMATS
from arviz_audit.reports.result import Result
from tests.commandline import (
    CLEAN_SOURCE,
    COMMAND,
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
            "bare.py": WARNING_SOURCE,
            "clean.py": CLEAN_SOURCE,
            "wrong.ipynb": build_notebook_json(ERROR_SOURCE),
        },
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_sets_exit_code_and_supports_output_file(project, format):
    assert project.run_check("clean.py", "--format", format).exit_code == 0
    stdout_result = project.run_check("--format", format)
    file_result = project.run_check("--format", format, "--output", "report")
    assert (stdout_result.exit_code, file_result.exit_code, file_result.stdout) == (1, 1, "")
    assert project.read_file("report") == stdout_result.stdout
    assert "Checked 3 files: 1 error, 1 warning." in file_result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.py"], "`nowhere.py` does not exist"),
        ([""], "does not exist"),
        (["--select", "AZ999"], "no rule `AZ999`"),
        (["--ignore", "wrong-intervall-claim"], "Did you mean `wrong-interval-claim`?"),
        (["--arviz", "2"], "not an ArviZ version"),
        (["--keep", "prose"], "--keep needs --fix"),
        (["--diff", "--format", "json"], "takes no --format"),
        (["--errors-only", "--fail-on", "warning"], "takes no --fail-on warning"),
        (["--exit-zero", "nowhere.py"], "does not exist"),
        (["--prune-baseline"], "needs --baseline"),
        (["-"], "needs --stdin-filename"),
        (["--stdin-filename", "a.py", "bare.py"], "no other PATH"),
        (["--output", "nowhere/report"], "folder does not exist"),
        (["--output", "wrong.ipynb"], "would be overwritten"),
        (["--write-baseline", "bare.py"], "would be overwritten"),
    ],
)
def test_check_usage_error_exits_2(project, arguments, message):
    result = project.run_check(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("audit.html", "html"),
        ("AUDIT.HTM", "html"),
        ("audit.json", "json"),
        ("audit.sarif", "sarif"),
        ("audit.sarif.json", "sarif"),
        ("audit.md", "markdown"),
        ("audit.txt", "text"),
        ("html", "text"),
    ],
)
def test_format_is_inferred_from_output_suffix(project, name, format):
    expected = project.run_check("--format", format).stdout
    project.run_check("--output", name)
    assert project.read_file(name) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_explicit_format_overrides_output_suffix(project, order):
    project.run_check(*["--format=text", "--output=audit.html"][::order])
    assert project.read_file("audit.html") == project.run_check().stdout


def test_shared_options_pass_format_and_paths_to_any_command(project, monkeypatch):
    @click.command()
    @options.paths
    @options.format
    @options.output
    def run_command(paths, format, output):
        report_and_exit(Result(verified=[]), format, output)

    monkeypatch.chdir(project.directory)
    CliRunner().invoke(run_command, ["bare.py", "--output", "audit.html"], catch_exceptions=False)
    assert "<code>arviz-audit verify bare.py</code>" in project.read_file("audit.html")


def test_exit_zero_changes_only_the_exit_code(project):
    result = project.run_check("--exit-zero")
    assert (result.exit_code, result.stdout) == (0, project.run_check().stdout)


def test_errors_only_counts_warnings_without_failing(project):
    report = project.get_json_report("--errors-only")
    assert [finding["code"] for finding in report["findings"]] == ["AZ201"]
    assert report["summary"]["hidden_warnings"] == 1
    assert project.run_check("--errors-only").exit_code == 1
    result = project.run_check("--errors-only", "bare.py")
    assert result.exit_code == 0
    assert result.stdout.startswith("Checked 1 file: no errors.\nNot shown: 1 warning.\n")


@pytest.mark.parametrize("format", ["text", "concise", "markdown", "html"])
def test_empty_report_mentions_disabled_rules(project, format):
    def get_report(*arguments):
        return project.run_check("--format", format, *arguments).stdout

    assert "Most rules were off" in get_report("--select", "prose", "bare.py")
    assert "Some rules were off" in get_report("--ignore", "default", "bare.py")
    assert "rules were off" not in get_report("--ignore", "default")
    assert "rules were off" not in get_report("clean.py")


def test_check_reports_directory_without_checkable_files(tmp_path):
    result = Project(
        tmp_path, {"README.md": "# Hello", "r.ipynb": build_notebook_json("x <- 1", language="R")}
    ).run_check()
    assert result.exit_code == 0
    assert result.stdout == "Nothing to check: found no Python script or notebook.\nSkipped 1 R notebook.\n"


def test_check_counts_skipped_non_python_cells(tmp_path):
    result = Project(tmp_path, {"a.ipynb": build_notebook_json(CLEAN_SOURCE, "%%R\nx <- 1")}).run_check()
    assert "Skipped 1 cell that is not Python." in result.stdout


def test_statistics_lists_finding_count_per_rule(project):
    project.write_files({"more.py": WARNING_SOURCE})
    assert project.run_check("--statistics").stdout.splitlines()[:3] == [
        "     2  AZ101  warning  default-interval",
        "     1  AZ201  error    wrong-interval-claim",
        "Checked 4 files: 1 error, 2 warnings.",
    ]
    result = project.run_check("--statistics", "--format", "json")
    assert len(json.loads(result.stdout)["findings"]) == 3
    assert "2  AZ101" in result.stderr


def test_stdin_is_checked_under_stdin_filename(project):
    project.write_files({"arviz-audit.toml": 'exclude = ["old"]'})
    assert project.get_findings("--stdin-filename", "clean.py", input=WARNING_SOURCE) == [
        ("clean.py", "AZ101")
    ]
    assert project.get_findings(
        "--stdin-filename", "new/a.ipynb", "-", input=build_notebook_json(ERROR_SOURCE)
    ) == [("new/a.ipynb", "AZ201")]
    assert project.get_findings("--stdin-filename", "old/a.py", "--force-exclude", input=WARNING_SOURCE) == []


def test_crash_in_one_file_exits_2_and_other_files_are_checked(project, monkeypatch):
    original_run_rules = check_file.run_rules
    monkeypatch.setattr(
        check_file,
        "run_rules",
        lambda context: 1 / 0 if context.document.path.name == "clean.py" else original_run_rules(context),
    )
    result = project.run_check("--format", "json")
    assert result.exit_code == 2
    assert [finding["code"] for finding in json.loads(result.stdout)["findings"]] == [
        "AZ101",
        "AZ501",
        "AZ201",
    ]
    assert "Traceback" in result.stderr
    assert project.run_check("--write-baseline", "known.json").exit_code == 2
    assert "AZ501" not in project.read_file("known.json")


def test_identical_crash_in_several_files_prints_one_traceback(project, monkeypatch):
    monkeypatch.setattr(check_file, "run_rules", None)
    stderr = project.run_check().stderr
    assert (stderr.count("failed on it"), stderr.count("Traceback")) == (3, 1)


def test_crash_in_report_rendering_exits_2(project, monkeypatch):
    monkeypatch.setattr("arviz_audit.reports.formats.text.render_report", None)
    result = project.run_check()
    assert result.exit_code == 2
    assert "a fault in the tool" in result.stderr


@pytest.mark.parametrize("arguments", [["check"], ["--version"], ["rules"]])
def test_broken_pipe_exits_141_without_error_output(project, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, *arguments], cwd=project.directory, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_closed_streams_do_not_change_the_exit_code(project):
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND, "check"]
    assert run_subprocess(*command, "clean.py", cwd=project.directory, check=False).returncode == 0
    assert run_subprocess(*command, "nowhere.py", cwd=project.directory, check=False).returncode == 2


def test_sigint_exits_130(project):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "check", "--stdin-filename", "a.py"],
        cwd=project.directory,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
        **pipes,
    ) as process:
        process.stdin.write(b"#" * 2**21)  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"Interrupted.\n"
    assert process.returncode == 130


def run_in_terminal(project, command, **variables):
    master_fd, slave_fd = pty.openpty()
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {"TERM": "xterm"}
    output = b""
    with subprocess.Popen(
        command, cwd=project.directory, env=env | variables, stdout=slave_fd, stderr=slave_fd
    ):
        os.close(slave_fd)
        with open(master_fd, "rb", buffering=0) as terminal, suppress(OSError):  # Linux raises OSError at EOF
            while chunk := terminal.read(4096):
                output += chunk
    return output.decode()


def test_color_requires_terminal_and_respects_no_color(project):
    assert "\x1b[31m" in run_in_terminal(project, [*COMMAND, "check"])
    assert "\x1b" not in run_in_terminal(project, [*COMMAND, "check"], NO_COLOR="1")
    assert "\x1b" not in project.run_check(env={"FORCE_COLOR": None}).stdout


def test_progress_bar_requires_terminal_and_long_run(project):
    def build_command(threshold):
        code = f"from arviz_audit.reports import terminal; terminal.PROGRESS_DELAY_SECONDS = {threshold}\n"
        code += "from arviz_audit.cli.main import main; main()"
        return [sys.executable, "-c", code, "check"]

    assert "Checking" in run_in_terminal(project, build_command(-1))
    assert "Checking" not in run_in_terminal(project, build_command(1e9))
    assert run_subprocess(*build_command(-1), cwd=project.directory, check=False).stderr == ""


def test_cp1252_stdout_escapes_text_report_and_keeps_json_utf8(tmp_path):
    project = Project(tmp_path, {"μ.py": WARNING_SOURCE})
    assert (
        "\\u03bc.py"
        in run_subprocess(
            *COMMAND, "check", cwd=tmp_path, check=False, env={"PYTHONIOENCODING": "cp1252"}
        ).stdout
    )
    result = run_subprocess(
        *COMMAND,
        "check",
        "--format=json",
        cwd=project.directory,
        check=False,
        env={"PYTHONIOENCODING": "cp1252"},
    )
    assert json.loads(result.stdout)["findings"][0]["path"] == "μ.py"


def test_check_without_interval_calls_imports_no_slow_module(tmp_path):
    files = {
        "a.py": "import os\n",
        "b.ipynb": build_notebook_json("x = 1"),
        "pyproject.toml": "[project]\nname = 'a'",
    }
    Project(tmp_path, files | {"README.md": "# Hello", ".gitignore": "*.py[cod]\nbuild/\n"})
    command = [
        sys.executable,
        "-X",
        "importtime",
        *COMMAND[1:],
        "check",
        "--force-exclude",
        "a.py",
        "b.ipynb",
        "README.md",
    ]
    imported_modules = {
        line.split("|")[-1].strip() for line in run_subprocess(*command, cwd=tmp_path).stderr.splitlines()
    }
    slow_modules = "libcst nbformat rich jinja2 yaml packaging markdown_it multiprocessing arviz_audit.rules"
    assert "arviz_audit.commands.check_file" in imported_modules
    assert imported_modules.isdisjoint(slow_modules.split())


def test_shell_completion_suggests_rule_names(project):
    completion_env = {
        "_ARVIZ_AUDIT_COMPLETE": "bash_complete",
        "COMP_WORDS": "x check --select default-",
        "COMP_CWORD": "3",
    }
    assert (
        project.run_cli(env=completion_env, prog_name="arviz-audit").stdout
        == "plain,default-interval\nplain,default-sampler\n"
    )
