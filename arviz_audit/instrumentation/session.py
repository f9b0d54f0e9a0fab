"""Run each cell statement by statement, and write the instrumentation's events to the event log."""

from __future__ import annotations

import ast
import importlib
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .import_hooks import add_import_hook
from .samplers.hooks import SamplerHooks
from .source_map import Location, SourceLine, SourceMap
from .subprocesses import SubprocessMonitor
from .write_protection.filesystem_hooks import WriteGuard
from .write_protection.lazy_copy import PlaceholderFiller
from .write_protection.subprocess_hooks import CommandRewriter

if TYPE_CHECKING:
    from .capture.recorder import OutputRecorder
    from .intervals.observer import Observer
    from .replay.replayer import Replayer

ARVIZ_SUBPACKAGES = ("arviz_base", "arviz_stats", "arviz_plots")


class Session:
    def __init__(self, settings_path: str) -> None:
        """`settings_path` is the JSON file that the runner wrote for this run."""
        with open(settings_path, encoding="utf-8") as file:
            self.settings = settings = json.load(file)
        self.source_map = SourceMap(settings["root"])
        self.directory = os.path.dirname(settings["path"])
        self.defaults: dict[str, tuple[str, float]] = settings["defaults"]
        self.location: Location = (None, 1)
        self._event_log = os.open(settings["event_log_path"], os.O_WRONLY | os.O_APPEND)
        self._next_cell: Location | None = None
        self._is_captured = False
        self._stopped_names: set[str] = set()
        self._observer: Observer | None = None
        self._replayer: Replayer | None = None
        self._recorder: OutputRecorder | None = None
        self._shell = importlib.import_module("IPython").get_ipython()
        self._patch_shell()
        self._install_write_protection()
        self.samplers = SamplerHooks(self)
        if settings["verify_version"]:
            from .capture import recorder

            self._recorder = recorder.OutputRecorder(self, self._shell)
        add_import_hook([*settings["interval_functions"], *ARVIZ_SUBPACKAGES], self._patch_library)

    def _patch_shell(self) -> None:
        shell, path = self._shell, self.settings["path"]
        self._run_ast_nodes, shell.run_ast_nodes = shell.run_ast_nodes, self._run_cell
        shell.events.register("post_run_cell", self._log_syntax_error_location)
        # Outputs are never displayed. Rendering them is slow, and fails without Graphviz or Jinja2.
        shell.display_formatter.format = lambda *args, **kwargs: ({"text/plain": ""}, {})
        if path.endswith(".py"):
            shell.user_ns["__file__"] = path
            sys.argv[:] = [path]
        if self.settings["is_script"]:
            sys.path.insert(0, self.directory)

    def _install_write_protection(self) -> None:
        write_guard = WriteGuard(self.settings["copy_paths"], self.settings["temp_directory"])
        if self.settings["copy_paths"]:
            write_guard.install_hooks()
        monitor = SubprocessMonitor(self)
        monitor.install_hooks()
        command_listeners: list[Callable[[list[str]], None]] = [monitor.report_command]
        if self.settings["placeholders"]:
            filler = PlaceholderFiller(self.settings["placeholders"], self.settings["temp_directory"])
            filler.install_hooks()
            command_listeners.append(filler.fill_for_command)
        CommandRewriter(write_guard.redirect_command, command_listeners).install_hooks(self._shell)

    def finish_run(self) -> None:
        """Finalize the sampler hooks and the recorder. The runner calls this after the last cell."""
        self.samplers.finish_run()
        if self._recorder:
            self._recorder.finish_run()

    def observe_saved_posterior(self, path: str) -> None:
        from .netcdf_reader import compute_saved_intervals

        self.write_event(intervals=list(compute_saved_intervals(path, self.defaults)))

    def get_location(self) -> dict[str, Any]:
        """Return the innermost running line of the document that is outside the compat functions."""
        stack = self.source_map.get_stack(stop_prefix=self.settings["compat_prefix"])
        cell, line = [self.location, *self.source_map.get_locations(stack)][-1]
        return {"cell": cell, "line": line}

    def register_cell(self, cell: int | None, first_line: int, is_captured: bool) -> None:
        """Set the document location of the next cell. The runner calls this before each cell."""
        self._next_cell, self._is_captured = (cell, first_line + is_captured), is_captured
        self.location = (cell, first_line)
        self.write_event(location=self.location)

    def write_event(self, **event: Any) -> None:
        """Append `event` to the event log without buffering, so that it survives a kernel crash."""
        text = json.dumps(event, ensure_ascii=False, allow_nan=False, default=str) + "\n"
        os.write(self._event_log, text.encode("utf-8", "replace"))

    def _patch_library(self, module: ModuleType) -> None:
        # Imported lazily, since NumPy must load after the user's code has set its thread counts.
        from .intervals.arviz_hooks import patch_library
        from .intervals.observer import Observer
        from .replay.replayer import Replayer

        if self._observer is None:
            self._observer = Observer(self, should_keep_results=not self._recorder)
            if not self._recorder:
                self._replayer = Replayer(self, self._observer, self._shell.user_ns)
        with self._observer.report_errors(f"the calls of {module.__name__}"):
            patch_library(module, self.settings["interval_functions"], self._observer)

    async def _run_cell(
        self, nodes: list[ast.stmt], file: str, interactivity: str = "last_expr", **options: Any
    ) -> Any:
        if self._next_cell is None or self._is_captured:  # runner code, or a wrapping magic
            self._is_captured = False
            return await self._run_ast_nodes(nodes, file, interactivity, **options)
        self.source_map.add_cell(file, self._next_cell, nodes)
        self._next_cell = None
        if self._stopped_names and self._skip_stopped_cell(nodes):
            return False
        for node in nodes:
            displays_result = interactivity == "all" or (node is nodes[-1] and interactivity != "none")
            node_interactivity = (
                interactivity if displays_result and not self.settings["is_script"] else "none"
            )
            if await self._run_statement(node, file, node_interactivity, options):
                error = options["result"].error_in_exec
                if type(error).__name__ == "MarimoStopError":
                    self._skip_stopped_cell(nodes, has_called_stop=True)
                elif isinstance(error, SystemExit) and node is not nodes[-1]:
                    self.write_event(exited_early=True)
                return True
        return False

    async def _run_statement(self, node: ast.stmt, file: str, interactivity: str, options: Any) -> Any:
        """Run the top-level statement `node`, and return True if it raised an exception."""
        self._set_location(SourceLine(file, node.lineno))
        snapshot = self._replayer.snapshot_variables(node) if self._replayer else dict(self._shell.user_ns)
        printed_chunks: list[str] = []
        with ExitStack() as listeners:
            listeners.enter_context(
                _intercept_writes(
                    sys.stdout, self._recorder.record_write if self._recorder else printed_chunks.append
                )
            )
            if self._recorder:
                listeners.enter_context(
                    _intercept_writes(sys.stderr, partial(self._recorder.record_write, is_stderr=True))
                )
            has_failed = await self._run_ast_nodes([node], file, interactivity, **options)
        result = options["result"]
        if has_failed:
            self._set_error_location(result.error_in_exec)
        if self._recorder:
            self._recorder.finish_statement(result.error_in_exec if has_failed else None)
        if self._replayer and (not has_failed or isinstance(result.error_in_exec, SystemExit)):
            displays_result = (
                interactivity != "none" and isinstance(node, ast.Expr) and not self._shell.displayhook.quiet()
            )
            self._replayer.replay_statement(
                node, file, snapshot, "".join(printed_chunks), [result.result] if displays_result else []
            )
        return has_failed

    def _skip_stopped_cell(self, nodes: list[ast.stmt], has_called_stop: bool = False) -> bool:
        """Return whether the cell called `mo.stop` or depends on one that did, and if so log the skip."""
        from .replay.ast_transform import find_bound_names, find_read_names

        if not has_called_stop and not any(self._stopped_names & find_read_names(node) for node in nodes):
            return False
        self._stopped_names.update(
            name for node in nodes for name in find_bound_names(node) if not name.startswith("_")
        )
        cell, line = self.location
        self.write_event(
            not_replayed={"cell": cell, "line": line, "reason": "`mo.stop` kept it from running"}
        )
        return True

    def _set_location(self, line: SourceLine) -> None:
        self.location = self.source_map.get_location(line) or self.location
        self.write_event(location=self.location)

    def _log_syntax_error_location(self, result: Any) -> None:
        if self._next_cell and isinstance(error := getattr(result, "error_before_exec", None), SyntaxError):
            self.write_event(location=(self._next_cell[0], self._next_cell[1] + (error.lineno or 1) - 1))

    def _set_error_location(self, error: BaseException | None) -> None:
        for frame, line_number in traceback.walk_tb(error.__traceback__ if error else None):
            if self.source_map.get_location(line := SourceLine(frame.f_code.co_filename, line_number)):
                return self._set_location(line)
        return None


@contextmanager
def _intercept_writes(stream: Any, listener: Callable[[str], None]) -> Iterator[None]:
    """Pass writes on `stream` to `listener` for one statement. IPython resets `write` after each cell."""
    original_write = stream.write

    def notify_and_write(text: str) -> Any:
        listener(str(text))
        return original_write(text)

    with suppress(AttributeError):  # the user's code installed a stream with read-only attributes
        stream.write = notify_and_write
    try:
        yield
    finally:
        if stream.write is notify_and_write:
            stream.write = original_write
