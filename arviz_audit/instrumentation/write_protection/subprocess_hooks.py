"""Rewrite each command that the user's code starts: disable installs, and redirect paths to the copy."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ..import_hooks import add_import_hook
from .install_detection import SIMPLE_COMMAND, disable_installs, is_install_command, split_command

SHELLS = ("sh", "bash", "zsh", "dash")
SCRIPT_MAGICS = ("script", "sx", "system", "!", *SHELLS)
COMMENT_LINE = re.compile(r"(?m)^[ \t]*#.*")
SCRIPT_OPTION = re.compile(r"-\w*c")  # the next argument of the shell is a script
NO_OP_COMMAND = (sys.executable, "-c", "")


class CommandRewriter:
    def __init__(
        self, redirect: Callable[[str], str], listeners: Sequence[Callable[[list[str]], None]]
    ) -> None:
        """Each of `listeners` is called with the words of each simple command that is about to run."""
        self._redirect, self._listeners = redirect, listeners

    def install_hooks(self, shell: Any) -> None:
        system, popen_init, run_cell_magic = os.system, subprocess.Popen.__init__, shell.run_cell_magic

        @functools.wraps(popen_init)
        def initialize_process(process: Any, args: Any, *rest: Any, **options: Any) -> None:
            if options.get("cwd"):
                options["cwd"] = self._redirect(os.fsdecode(options["cwd"]))
            is_text = isinstance(args, (str, bytes, os.PathLike))
            popen_init(
                process,
                self._rewrite_script(args) if is_text else self._rewrite_arguments(args),
                *rest,
                **options,
            )

        def run_rewritten_magic(name: str, line: str, cell: str) -> Any:
            if name.startswith("python"):  # IPython starts this process from another thread
                self._notify_listeners([name])
            return run_cell_magic(name, line, self._rewrite_script(cell) if name in SCRIPT_MAGICS else cell)

        os.system = lambda command: system(self._rewrite_script(command))
        subprocess.Popen.__init__ = initialize_process  # type: ignore[assignment, method-assign]
        shell.run_cell_magic = run_rewritten_magic
        add_import_hook(["ptyprocess"], self._patch_ptyprocess)
        add_import_hook(["pip._internal.cli.main"], _patch_pip)

    def _rewrite_script(self, script: Any) -> str:
        rewritten = self._redirect(disable_installs(os.fsdecode(script)))
        for command in SIMPLE_COMMAND.findall(COMMENT_LINE.sub("", rewritten)):
            self._notify_listeners(split_command(command)[1])
        return rewritten

    def _notify_listeners(self, words: list[str]) -> None:
        for listener in self._listeners if words else ():
            listener(words)

    def _rewrite_arguments(self, arguments: Any) -> list[str]:
        words = [os.fsdecode(word) for word in arguments]
        if is_install_command(words):
            return list(NO_OP_COMMAND)
        is_shell = bool(words) and os.path.basename(words[0]) in SHELLS
        if is_shell and len(words) > 2 and SCRIPT_OPTION.fullmatch(words[-2]):
            return [*words[:-1], self._rewrite_script(words[-1])]
        rewritten = [self._redirect(disable_installs(word) if is_shell else word) for word in words]
        self._notify_listeners(rewritten)
        return rewritten

    def _patch_ptyprocess(self, ptyprocess: ModuleType) -> None:
        """Patch `PtyProcess.spawn`, with which IPython runs `!command` in a pseudo-terminal."""
        spawn = ptyprocess.PtyProcess.spawn.__func__

        def spawn_rewritten(cls: type, argv: Any, *args: Any, **kwargs: Any) -> Any:
            return spawn(cls, self._rewrite_arguments(argv), *args, **kwargs)

        ptyprocess.PtyProcess.spawn = classmethod(spawn_rewritten)


def _patch_pip(module: Any) -> None:
    original_main = module.main
    module.main = lambda args=None: (
        0 if is_install_command(["pip", *(args or sys.argv[1:])]) else original_main(args)
    )
