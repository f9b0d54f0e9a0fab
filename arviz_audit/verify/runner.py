"""Run both versions of one file. `verify_job` is the entry point for threads and Dask workers."""

import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from arviz_audit.core.rerun_results import Run, RunFailure, RunStatus
from arviz_audit.core.verification_results import ComparisonRun, Difference, FigurePair, Verified
from arviz_audit.rerun.git import restore_commit
from arviz_audit.rerun.jobs import CancelEvent, Job
from arviz_audit.rerun.project_copy import TEMP_DIRECTORY_PREFIX
from arviz_audit.rerun.runner import Execution, SideConfig, execute_job
from arviz_audit.verify import figure_diff
from arviz_audit.verify.figure_log import FigureLog, read_figure_log
from arviz_audit.verify.line_mapping import LineMapper, build_line_mapper
from arviz_audit.verify.output_diff import find_output_differences
from arviz_audit.verify.text_diff import TextComparator
from arviz_audit.verify.tolerances import StatisticIndex

MAX_DIFFERENCES = 1000
VerifyOutcome = tuple[Verified, ComparisonRun]


class JobPair(Struct, frozen=True):
    old: Job
    new: Job
    commit: str


def verify_job(jobs: JobPair, cancel: CancelEvent) -> VerifyOutcome:
    map_line, start_time = build_line_mapper(jobs.old.cells, jobs.new.cells), datetime.now()
    for name, job in (("old", jobs.old), ("new", jobs.new)):
        if job.run.failure:
            return build_failure_outcome(
                jobs.new.run, "error", _label_failure(name, job.run.failure, map_line), jobs.old.run.arviz
            )
    with tempfile.TemporaryDirectory(
        prefix=TEMP_DIRECTORY_PREFIX, ignore_cleanup_errors=True
    ) as shared_directory:
        recording_directory = Path(shared_directory, "draws")

        def restore_old_revision(root: Path) -> None:
            shutil.rmtree(recording_directory, ignore_errors=True)  # left by an aborted attempt
            recording_directory.mkdir()
            restore_commit(jobs.old.root, jobs.commit, root)

        old = execute_job(jobs.old, cancel, SideConfig("old", str(recording_directory), restore_old_revision))
        if failure := _find_failure(old):
            run = replace(jobs.new.run, project_changes=old.run.project_changes)
            return build_failure_outcome(
                run, old.run.status, _label_failure("old", failure, map_line), old.run.arviz
            )
        new = execute_job(jobs.new, cancel, SideConfig("new", str(recording_directory)))
        old_log, new_log = (
            read_figure_log(Path(shared_directory, f"figures-{name}.jsonl")) for name in ("old", "new")
        )
    return _compare_executions(old, new, (old_log, new_log), map_line, start_time)


def build_failure_outcome(
    run: Run, status: RunStatus, failure: RunFailure, old_arviz: str | None = None
) -> VerifyOutcome:
    final_status = "error" if status == "ok" else status
    verified = Verified(run.path, final_status, cause=failure.cause, old_arviz=old_arviz, new_arviz=run.arviz)
    return verified, ComparisonRun(**asdict(replace(run, status=final_status, failure=failure, intervals=())))


def _find_failure(execution: Execution) -> RunFailure | None:
    if execution.run.failure:
        return execution.run.failure
    if stop_call := next((entry for entry in execution.run.not_replayed if "mo.stop" in entry.reason), None):
        return RunFailure("`mo.stop` kept some cells from running", stop_call.cell, stop_call.line)
    if not execution.is_complete:
        cell, line = next(
            (entry.location for entry in reversed(execution.events) if entry.location), (None, None)
        )
        return RunFailure("it exited before its end", cell, line)
    return None


def _label_failure(side_name: str, failure: RunFailure, map_line: LineMapper) -> RunFailure:
    cause = f"on the {side_name} side, {failure.cause}"
    if side_name == "new":
        return replace(failure, cause=cause)
    return RunFailure(
        cause, *map_line(failure.cell, failure.line), failure.advice.replace("--python", "--old-python")
    )


def _compare_executions(
    old: Execution,
    new: Execution,
    figure_logs: tuple[FigureLog, FigureLog],
    map_line: LineMapper,
    start_time: datetime,
) -> VerifyOutcome:
    old_log, new_log = figure_logs
    versions = [
        {name: version for event in execution.events for name, version in event.versions.items()}
        for execution in (old, new)
    ]
    statistic_index = StatisticIndex(
        *([event.statistics for event in execution.events if event.statistics] for execution in (old, new))
    )
    comparator = TextComparator(
        (old.temp_directory, new.temp_directory), (versions[0], versions[1]), start_time, statistic_index
    )
    figures = figure_diff.pair_figures(old_log.figures, new_log.figures, map_line)
    differences = [
        *(event.difference for event in new.events if event.difference),
        *(_map_difference(event.difference, map_line) for event in old.events if event.difference),
        *find_output_differences(old.events, new.events, comparator, map_line),
        *figure_diff.find_interval_differences(old.run.intervals, new.run.intervals, map_line),
        *figure_diff.find_content_differences(old_log.figures, new_log.figures, map_line),
        *figure_diff.find_element_differences(old_log.elements, new_log.elements, comparator, map_line),
        *figure_diff.find_missing_figures(figures),
    ]
    differences = sorted(
        dict.fromkeys(differences),
        key=lambda difference: (difference.line is None, difference.cell or 0, difference.line or 0),
    )
    run = replace(
        new.run, project_changes=tuple(sorted({*old.run.project_changes, *new.run.project_changes}))
    )
    if failure := _find_failure(new):
        verified, comparison = build_failure_outcome(
            run, run.status, _label_failure("new", failure, map_line), old.run.arviz
        )
        # Output that the new version did not reach before it failed is not a difference.
        differences = [
            difference
            for difference in differences
            if difference.old and difference.new and _is_before(difference, failure)
        ]
        figures = [pair for pair in figures if pair.new]
    else:
        verified = Verified(run.path, "same", old_arviz=old.run.arviz, new_arviz=run.arviz)
        comparison = ComparisonRun(**asdict(replace(run, intervals=())))
    return _add_differences(verified, comparison, differences, figures)


def _add_differences(
    verified: Verified, comparison: ComparisonRun, differences: list[Difference], figures: list[FigurePair]
) -> VerifyOutcome:
    significant = tuple(item for item in differences if not item.reason)[:MAX_DIFFERENCES]
    harmless = tuple(item for item in differences if item.reason)[:MAX_DIFFERENCES]
    status = "differs" if significant and verified.status == "same" else verified.status
    verified = replace(
        verified, status=status, differences=significant, harmless=harmless, figures=tuple(figures)
    )
    return verified, replace(comparison, differences=significant)


def _is_before(difference: Difference, failure: RunFailure) -> bool:
    return difference.line is not None and (difference.cell or 0, difference.line) < (
        failure.cell or 0,
        failure.line or 0,
    )


def _map_difference(difference: Difference, map_line: LineMapper) -> Difference:
    return Difference(
        *map_line(difference.cell, difference.line), difference.old, difference.new, difference.reason
    )
