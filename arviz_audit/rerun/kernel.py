"""Execute cells in an instrumented kernel, and terminate every process that the run started."""

import asyncio
import json
import logging
import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import from_dict

from arviz_audit.core.rerun_results import RunStatus
from arviz_audit.rerun.cells import Cell
from arviz_audit.rerun.environment_variables import RUN_ID_VARIABLE, build_run_environment

POLL_SECONDS = 0.2
MAX_SOCKET_PATH_LENGTH = 100
MAX_CAUSE_LENGTH = 300
PACKAGE_DIRECTORY = Path(__file__).parent.parent / "instrumentation"
PACKAGE_NAME = "_arviz_audit_instrumentation"
SESSION_EXPRESSION = f"__import__({PACKAGE_NAME!r}).session"
BOOTSTRAP_CODE = f"""
import sys
from importlib import import_module, util
spec = util.spec_from_file_location({PACKAGE_NAME!r}, {str(PACKAGE_DIRECTORY / "__init__.py")!r})
sys.modules[spec.name] = util.module_from_spec(spec)
sys.modules[spec.name].session = import_module(spec.name + ".session").Session(settings_path)
"""
SYNTAX_ERROR_SUFFIX = re.compile(r" \((?:\d+\.py|<[^>]*>), line \d+\)$")
MARIMO_STOP_ERROR = "MarimoStopError"  # ends a cell on purpose; the instrumentation skips dependent cells
EROFS_TEXT = "Read-only file system"
SILENT_LOGGER = logging.Logger(__name__, logging.CRITICAL + 1)  # the runner writes its own failure messages


class RunAbortedError(Exception):
    def __init__(self, status: RunStatus, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.status, self.cause, self.advice = status, cause, advice


class _FixedKernelSpecManager(KernelSpecManager):
    """Always uses `python`. The notebook's kernel name may refer to another interpreter here, or to none."""

    python = settings_path = ""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        launcher_path = str(PACKAGE_DIRECTORY / "write_protection" / "launcher.py")
        options = ("-f", "{connection_file}", "--IPKernelApp.capture_fd_output=False")
        argv = [self.python, launcher_path, self.settings_path, *options]
        return KernelSpec(argv=argv, language="python")


class Kernel:
    def __init__(self, python: str, cwd: Path, temp_directory: Path, extra_env: dict[str, str]) -> None:
        """Sockets, logs and temporary files are written to `temp_directory`."""
        self.python, self.cwd, self.temp_directory = python, cwd, temp_directory
        self._extra_env = extra_env
        spec_manager = _FixedKernelSpecManager()
        spec_manager.python, spec_manager.settings_path = python, str(temp_directory / "instrumentation.json")
        self._settings_path = spec_manager.settings_path
        self._uses_project_copy = False
        socket_path = str(temp_directory / "k")
        # On loopback TCP, kernels that start together can pick the same port.
        uses_ipc = os.name == "posix" and len(os.fsencode(socket_path)) < MAX_SOCKET_PATH_LENGTH
        self._manager = AsyncKernelManager(
            kernel_spec_manager=spec_manager,
            connection_file=str(temp_directory / "kernel.json"),
            log=SILENT_LOGGER,
            **({"transport": "ipc", "ip": socket_path} if uses_ipc else {}),
        )
        notebook = from_dict({"cells": [None], "metadata": {}})  # type: ignore[no-untyped-call]
        self._client = NotebookClient(notebook, self._manager, log=SILENT_LOGGER, record_timing=False)
        self._client.store_widget_state = False
        self._client.allow_errors = True  # `_run_cell` inspects the reply
        self._client.on_cell_executed = self._store_reply
        self._reply: dict[str, Any] = {}

    async def run_cells(
        self,
        cells: Sequence[Cell],
        settings: dict[str, Any],
        timeout: float,
        is_cancelled: Callable[[], bool],
    ) -> bool:
        """Return False if the code exits before the last cell. Raise `RunAbortedError` on a failure."""
        Path(self._settings_path).write_text(json.dumps(settings), encoding="utf-8")
        self._uses_project_copy = bool(settings["copy_paths"])
        start_time, deadline = time.time(), time.monotonic() + timeout
        task = asyncio.create_task(self._execute_cells(cells))
        try:
            while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
                if time.monotonic() > deadline:
                    raise RunAbortedError(
                        "timeout", f"it was still running after {timeout:g} s", "Allow more with --timeout."
                    )
                if await asyncio.to_thread(is_cancelled):
                    raise RunAbortedError("error", "the run was interrupted")
            is_complete = task.result()
            if not self._uses_project_copy:  # let the kernel flush the files that the code left open
                await self._manager.shutdown_kernel()
            return is_complete
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await self._kill_processes(start_time)

    async def _execute_cells(self, cells: Sequence[Cell]) -> bool:
        await self._start_kernel()
        await self._run_cell(
            f"exec({BOOTSTRAP_CODE!r}, {{'settings_path': {self._settings_path!r}}})", store_history=False
        )
        assert self._client.kc is not None
        remaining_cells = list(reversed(cells))
        while remaining_cells:
            cell = remaining_cells.pop()
            arguments = (cell.number, cell.first_line, cell.is_captured)
            self._client.kc.execute(f"{SESSION_EXPRESSION}.register_cell{arguments!r}", silent=True)
            if not await self._run_cell(cell.source, cell.tags):
                break
        await self._run_cell(f"{SESSION_EXPRESSION}.finish_run()", store_history=False)
        return not remaining_cells

    async def _start_kernel(self) -> None:
        environment, log = (
            build_run_environment(self.python, self.cwd, self.temp_directory),
            self.temp_directory / "kernel.log",
        )
        try:
            with log.open("ab") as errors, (self.temp_directory / "stdout").open("ab") as output:
                await self._client.async_start_new_kernel(
                    cwd=self.cwd, env=environment | self._extra_env, stdout=output, stderr=errors
                )
            await self._client.async_start_new_kernel_client()
        except (RuntimeError, OSError) as error:
            last_log_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise RunAbortedError(
                "died", f"the kernel did not start ({_shorten_message(last_log_line or error)})"
            ) from error

    async def _run_cell(self, source: str, tags: Sequence[str] = (), store_history: bool = True) -> bool:
        """Execute `source`, and return False if it called `sys.exit` with a success status."""
        fields = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
        cell = from_dict(fields)  # type: ignore[no-untyped-call]
        self._client.nb.cells[0] = cell
        self._client.reset_execution_trackers()
        try:
            await self._client.async_execute_cell(cell, 0, store_history=store_history)
        except DeadKernelError as error:
            advice = "It may have run out of memory, or crashed in compiled code."
            raise RunAbortedError("died", "the kernel died", advice) from error
        # Under `%%capture` or `%run`, an exception produces an error output, but the reply's status is "ok".
        errors = [output for output in cell.outputs if output.output_type == "error"]
        errors += [self._reply] if self._reply["status"] != "ok" else []
        if "raises-exception" not in tags:
            self._check_denied_writes(cell.outputs)
        if not errors or "raises-exception" in tags or errors[0].get("ename") == MARIMO_STOP_ERROR:
            return True
        name, message = errors[0].get("ename", "the kernel refused the cell"), errors[0].get("evalue", "")
        if name == "SystemExit" and message in ("", "0", "None"):
            return False
        if name == "StdinNotImplementedError":
            raise RunAbortedError("error", "it waits for input()", "Set the value in the code.")
        message = SYNTAX_ERROR_SUFFIX.sub("", message)
        if name == "SavedDrawsError":
            raise RunAbortedError(
                "error", _shorten_message(message), "Give a posterior that `to_netcdf` saved from this model."
            )
        advice = f"Install it for {self.python}, or use --python." if name == "ModuleNotFoundError" else ""
        raise RunAbortedError("error", _shorten_message(f"{name}: {message}" if message else name), advice)

    def _check_denied_writes(self, outputs: Sequence[Any]) -> None:
        """Raise if a command was denied a write to the real project, which raises nothing in the kernel."""
        texts = [output.get("text", "") + output.get("evalue", "") for output in outputs]
        texts.append((self.temp_directory / "kernel.log").read_text(errors="replace"))
        line = next(
            (
                line
                for text in texts
                if EROFS_TEXT in text
                for line in text.splitlines()
                if EROFS_TEXT in line
            ),
            "",
        )
        if line and self._uses_project_copy:
            cause = f"it tried to change the project itself ({_shorten_message(line)})"
            raise RunAbortedError("error", cause, "Use a relative path, or `rerun --in-place`.")

    def _store_reply(self, execute_reply: dict[str, Any], **_: object) -> None:
        self._reply = execute_reply["content"]

    async def _kill_processes(self, start_time: float) -> None:
        if self._manager.has_kernel:
            with suppress(RuntimeError, OSError):
                # A shutdown first interrupts the kernel, which would change the last logged location.
                await self._manager.signal_kernel(getattr(signal, "SIGKILL", signal.SIGTERM))
            with suppress(RuntimeError, OSError):
                await self._manager.shutdown_kernel(now=True)
        if self._client.kc is not None:
            self._client.kc.stop_channels()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                # Allow 5 seconds of error, since creation times derive from a rounded boot time.
                if process.create_time() > start_time - 5 and process.environ().get(RUN_ID_VARIABLE) == str(
                    self.temp_directory
                ):
                    process.kill()


def _shorten_message(message: object) -> str:
    text = re.sub(r"\s+", " ", str(message)).strip()
    return text if len(text) <= MAX_CAUSE_LENGTH else text[:MAX_CAUSE_LENGTH] + "..."
