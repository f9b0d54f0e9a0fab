import sys

from arviz_audit import __version__
from tests.commandline import WARNING_SOURCE, Project, run_subprocess


def test_version_and_help_print_version_and_commands(tmp_path):
    project = Project(tmp_path)
    assert project.run_cli("--version").stdout == f"arviz-audit {__version__}\n"
    commands_section = project.run_cli("--help").stdout.partition("Commands:\n")[2]
    assert [line.split()[0] for line in commands_section.splitlines()] == [
        "check",
        "migrate",
        "rerun",
        "rules",
        "verify",
    ]


def test_fast_exit_preserves_atexit_handlers_output_and_exit_code(tmp_path):
    Project(tmp_path, {"a.py": WARNING_SOURCE})
    program = (
        "import atexit; from arviz_audit.cli.main import main\n"
        "main.callback = lambda: atexit.register(print, 'tidied', end='')\nmain()"
    )
    result = run_subprocess(sys.executable, "-c", program, "check", cwd=tmp_path, check=False)
    assert (result.returncode, "AZ101" in result.stdout, result.stdout[-6:]) == (1, True, "tidied")
