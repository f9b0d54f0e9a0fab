"""Detect a command that installs or removes packages.

A copy of this file is the `sitecustomize` module of every Python process that a run starts, so it must import
only the standard library.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

INSTALLERS = (
    *("pip", "pip3", "pipx", "uv", "poetry", "pipenv", "pdm", "conda", "mamba", "micromamba", "pixi"),
    *("apt", "apt-get", "apk", "dnf", "yum", "brew", "npm"),
)
SUBCOMMANDS = ("install", "uninstall", "update", "upgrade", "add", "remove", "sync", "create", "develop")
INSTALLER_PATTERN = re.compile(rf"(?:.*[/\\]|-m)?(?:{'|'.join(INSTALLERS)}|pip[\d.]+|setup\.py)(?:\.exe)?")
TEXT_COMMANDS = ("echo", "printf", "grep", "git", "#")
SIMPLE_COMMAND = re.compile(r"""(?:[<>]&|&>|\$\([^()]*\)|\\.|'[^']*'|"[^"]*"|[^;&|\n()])+""", re.DOTALL)
SHELL_KEYWORDS = re.compile(r"\s*(?:(?:if|then|elif|else|do|while|until|[!{])\s+)*")
SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


def is_install_command(words: Sequence[str]) -> bool:
    if not words or words[0] in TEXT_COMMANDS:
        return False
    for index, word in enumerate(words):
        if INSTALLER_PATTERN.fullmatch(word):
            arguments = words[index + 1 :]
            # In `uv run report.py update`, `update` is an argument of the script.
            installer_arguments = arguments[: arguments.index("run")] if "run" in arguments else arguments
            if any(subcommand in installer_arguments for subcommand in SUBCOMMANDS):
                return True
    return False


def disable_installs(script: str) -> str:
    """Return the shell script `script` with each install command replaced by a successful no-op."""

    def replace_install(match: re.Match[str]) -> str:
        keywords, words = split_command(match[0])
        return keywords + "cd . " if is_install_command(words) else match[0]

    return SIMPLE_COMMAND.sub(replace_install, script)


def split_command(command: str) -> tuple[str, list[str]]:
    """Split a match of `SIMPLE_COMMAND` into its leading shell keywords and its unquoted words."""
    keywords = SHELL_KEYWORDS.match(command)
    start = keywords.end() if keywords else 0
    return command[:start], [word.strip("'\"") for word in SHELL_WORD.findall(command, start)]


def _run_sitecustomize() -> None:
    if is_install_command(getattr(sys, "orig_argv", sys.argv)):
        os._exit(0)
    sys.path[:] = [directory for directory in sys.path if directory != os.path.dirname(__file__)]
    this_module = sys.modules.pop(__name__)
    with suppress(ImportError):
        __import__(__name__)  # the environment's `sitecustomize`, which this module shadows
    sys.modules.setdefault(__name__, this_module)


if __name__ == "sitecustomize":
    _run_sitecustomize()
