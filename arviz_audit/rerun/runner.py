"""Run one file in a temporary project copy. `run_job` is the entry point for threads and Dask workers."""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.core.rerun_results import Run, RunFailure
from arviz_audit.libraries import compat_index
from arviz_audit.rerun import instrumentation_config
from arviz_audit.rerun.cells import Cell
from arviz_audit.rerun.event_log import Event, read_event_log
from arviz_audit.rerun.jobs import CancelEvent, Job
from arviz_audit.rerun.kernel import POLL_SECONDS, SESSION_EXPRESSION, Kernel, RunAbortedError
from arviz_audit.rerun.options import RerunError
from arviz_audit.rerun.prefilter import KNOWN_PACKAGE_NAMES
from arviz_audit.rerun.project_copy import TEMP_DIRECTORY_PREFIX, CopyManifest, ProjectCopy, to_copy_path
from arviz_audit.rerun.python_environment import strip_environment_paths
from arviz_audit.rerun.ranking import rank_intervals

MAX_DENSITIES = 500
SAMPLER_TIMEOUT_ADVICE = (
    "Save the fit once with `to_netcdf` and pass it as `--draws FILE.nc`, or allow more with --timeout."
)


class SideConfig(Struct, frozen=True):
    """The settings for one version under test in `verify`. The defaults describe a plain rerun."""

    name: str = ""
    recording_directory: str = ""  # where the old version records draws for the new one to play back
    prepare_copy: Callable[[Path], None] = lambda root: None  # called with the copy's root before the run


class Execution(Struct, frozen=True):
    run: Run
    events: list[Event] = []
    temp_directory: str = ""  # already deleted
    is_complete: bool = False  # the last statement was executed


def run_job(job: Job, cancel: CancelEvent) -> Run:
    return execute_job(job, cancel, SideConfig()).run


def execute_job(job: Job, cancel: CancelEvent, side_config: SideConfig) -> Execution:
    if job.run.failure or cancel.is_set():
        return Execution(job.run)
    try:
        needs_copy = not (job.options.in_place or job.run.is_saved_posterior)
        manifest = CopyManifest(job.root, job.sibling_paths) if needs_copy else None
        with tempfile.TemporaryDirectory(
            prefix=TEMP_DIRECTORY_PREFIX, ignore_cleanup_errors=True
        ) as temp_directory:
            execution = _JobRunner(job, side_config, Path(temp_directory).resolve(), manifest).run_kernel(
                cancel
            )
        changes = [
            os.path.relpath(path, job.root) for path in (manifest.find_changed_files() if manifest else ())
        ]
        return replace(execution, run=replace(execution.run, project_changes=tuple(changes)))
    except (OSError, RerunError) as error:
        return Execution(
            replace(job.run, status="error", failure=RunFailure(f"it could not be set up ({error})"))
        )


class _JobRunner:
    def __init__(
        self, job: Job, side_config: SideConfig, temp_directory: Path, manifest: CopyManifest | None
    ) -> None:
        self._job, self._side_config, self._temp_directory = job, side_config, temp_directory
        code = "\n".join(cell.source for cell in job.cells)
        self._copy = manifest and ProjectCopy(manifest, temp_directory, lambda path: path.name in code)
        self._root = self._copy.root if self._copy else job.root
        self._path = self._root / job.path.relative_to(job.root)

    def find_unfilled_reads(self) -> list[Path]:
        return self._copy.find_unfilled_reads() if self._copy else []

    def run_kernel(self, cancel: CancelEvent) -> Execution:
        job, event_log_path = self._job, self._temp_directory / "journal"
        if self._copy:
            self._copy.copy_files(_ThrottledEvent(cancel).is_set)
            self._side_config.prepare_copy(self._root)
            self._copy.drop_replaced_placeholders()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        event_log_path.touch()
        cells, directory = job.cells, self._path.parent
        if job.run.is_saved_posterior:
            cells, directory = (
                [Cell(None, 1, f"{SESSION_EXPRESSION}.observe_saved_posterior({str(job.path)!r})", ())],
                self._temp_directory,
            )
        kernel = Kernel(
            job.run.python,
            directory,
            self._temp_directory,
            {"PYTHONHASHSEED": "0"} if self._side_config.name else {},
        )
        is_complete, stop_error = False, None
        try:
            is_complete = asyncio.run(
                kernel.run_cells(
                    cells,
                    self._build_settings(event_log_path),
                    job.options.timeout,
                    lambda: cancel.is_set() or bool(self.find_unfilled_reads()),
                )
            )
        except RunAbortedError as error:
            stop_error = error
        if unfilled_paths := self.find_unfilled_reads():  # results from a placeholder's zeros are invalid
            failure = RunFailure(
                f"`{os.path.relpath(unfilled_paths[0], self._root)}` was too large to copy in advance, "
                "and compiled code or another program used it",
                advice="Write its name in this file, even in a comment, so that it is copied first.",
            )
            return Execution(replace(job.run, status="error", failure=failure))
        events = read_event_log(event_log_path)
        run = self._add_failure(_add_observations(job.run, events), events, stop_error)
        is_complete &= not any(event.exited_early for event in events)
        return Execution(run, events, str(self._temp_directory), is_complete)

    def _build_settings(self, event_log_path: Path) -> dict[str, object]:
        return {
            "event_log_path": str(event_log_path),
            "temp_directory": str(self._temp_directory),
            "path": str(self._path),
            "root": str(self._root),
            "copy_paths": self._copy.copy_roots if self._copy else {},
            "placeholders": self._copy.placeholders if self._copy else {},
            "is_script": self._job.is_script,
            "compat_prefix": compat_index.COMPAT_PREFIX,
            "known_packages": KNOWN_PACKAGE_NAMES.split(),
            "defaults": instrumentation_config.serialize_defaults(),
            "interval_functions": instrumentation_config.serialize_functions(),
            "draws_paths": [] if self._job.run.is_saved_posterior else self._job.options.draws,
            "verify_version": self._side_config.name,
            "recording_directory": self._side_config.recording_directory,
        }

    def _add_failure(self, run: Run, events: list[Event], stop_error: RunAbortedError | None) -> Run:
        if not stop_error:
            unsupported_call = next((event.failure for event in events if event.failure), None)
            return replace(run, status="error", failure=unsupported_call) if unsupported_call else run
        cell, line = next((event.location for event in reversed(events) if event.location), (None, None))
        cause, advice = (self._strip_internal_paths(text) for text in (stop_error.cause, stop_error.advice))
        sampler = next((event.sampler for event in reversed(events) if event.sampler is not None), "")
        if stop_error.status == "timeout" and sampler:
            cause += f", in `{sampler}`"
            advice = (
                "Use fewer draws on both sides, or allow more with --timeout."
                if self._side_config.name
                else SAMPLER_TIMEOUT_ADVICE
            )
        failure = RunFailure(cause, cell, None if run.is_saved_posterior else line, advice)
        return replace(run, status=stop_error.status, failure=failure)

    def _strip_internal_paths(self, text: str) -> str:
        text = text.replace(str(self._temp_directory / to_copy_path(Path(self._root.anchor))), "")
        return strip_environment_paths(text, self._job.run.python)


def _add_observations(run: Run, events: list[Event]) -> Run:
    run = replace(
        run,
        # Deduplicate, since a loop may compute the same interval many times.
        intervals=tuple(dict.fromkeys(observed for event in events for observed in event.intervals)),
        changed_outputs=tuple(event.changed_output for event in events if event.changed_output),
        not_replayed=tuple(dict.fromkeys(event.not_replayed for event in events if event.not_replayed)),
        stood_in=tuple(event.substitution for event in events if event.substitution),
    )
    charted_ids = {id(observed) for observed in rank_intervals(run)[:MAX_DENSITIES]}
    intervals = (
        observed if id(observed) in charted_ids else replace(observed, density=None)
        for observed in run.intervals
    )
    return replace(run, intervals=tuple(intervals))


class _ThrottledEvent:
    """Polls an event at most every `POLL_SECONDS`, since a Dask round trip per copied file is too slow."""

    def __init__(self, event: CancelEvent) -> None:
        self._event, self._last_poll_time = event, time.monotonic()

    def is_set(self) -> bool:
        if time.monotonic() - self._last_poll_time < POLL_SECONDS:
            return False
        self._last_poll_time = time.monotonic()
        return self._event.is_set()
