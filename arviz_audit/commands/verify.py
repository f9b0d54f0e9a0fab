"""The `verify` command's steps: run each file before and after its port, and report the differences."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arviz_audit.commands.aggregation import merge_results, zip_results
from arviz_audit.commands.check_file import FileResult, check_document, load_document
from arviz_audit.commands.process_pool import Crash, call_safely
from arviz_audit.commands.rerun import ProgressFactory, make_null_progress, require_extra
from arviz_audit.core.errors import SetupError
from arviz_audit.core.rerun_results import RunFailure
from arviz_audit.core.verification_results import Verified
from arviz_audit.documents.document import Document, FileSkipped, ReadError
from arviz_audit.documents.formats import read_document
from arviz_audit.engine.registry import RuleInput
from arviz_audit.engine.selection import get_rules_by_input
from arviz_audit.reports.result import Result
from arviz_audit.rerun.options import RerunError, RerunOptions
from arviz_audit.workspace.targets import Flags, StrPath, Target, find_targets

if TYPE_CHECKING:
    from arviz_audit.verify.runner import JobPair, VerifyOutcome

DEFINITIONS_ONLY_REASON = "definitions-only module"


def verify_paths(
    paths: Sequence[StrPath],
    old_python: str,
    against: str,
    options: RerunOptions,
    progress: ProgressFactory = make_null_progress,
) -> Result:
    require_extra("dask" if options.dask else "rerun")
    targets = find_targets(paths, Flags(no_baseline=True))
    loaded = {target: call_safely(_load_if_runnable, target) for target in targets}
    runnable = {target: item for target, item in loaded.items() if isinstance(item, Document)}
    try:
        outcomes = dict(
            zip(
                runnable,
                _verify_documents(list(runnable.values()), old_python, against, options, progress),
                strict=True,
            )
        )
    except RerunError as error:
        raise SetupError(str(error)) from error
    files: list[FileResult | Crash] = []
    for target, item in loaded.items():
        if isinstance(item, Document):
            item = call_safely(
                partial(check_document, item, run=outcomes[target][1]), _select_run_rules(target)
            )
        files.append(item)
    file_results = zip_results(targets, files)
    result = merge_results(file_results)
    result.assumed.clear()  # no ArviZ version is assumed for a file that ran
    result.rules_on = result.rules_off = 0
    result.verified = [
        replace(outcomes[target][0], path=target.display_path)
        if target in outcomes
        else Verified(target.display_path, "error", cause="it could not be read")
        for target, file in file_results
        if target in outcomes or file.is_unread
    ]
    if not result.verified:
        raise SetupError(
            "Nothing to verify: found no notebook or script that runs ArviZ, PyMC, Bambi or NumPyro."
        )
    # A file passes only with the status "same", even if the config hides its findings.
    result.failing = max(result.failing, sum(file.status != "same" for file in result.verified))
    return result


def _load_if_runnable(target: Target) -> Document | FileResult:
    from arviz_audit.rerun.cells import list_executed_blocks
    from arviz_audit.rerun.prefilter import is_library_module, uses_changed_library

    document = load_document(target)
    if not isinstance(document, Document):
        return document
    if target.is_discovered and not uses_changed_library(document):
        return FileResult(is_counted=False, skip_reason="ArviZ-free file")
    if is_library_module(document) or not list_executed_blocks(document):
        return FileResult(is_counted=False, skip_reason=DEFINITIONS_ONLY_REASON)
    return document


def _select_run_rules(target: Target) -> Target:
    codes = frozenset(rule.code for rule in get_rules_by_input(RuleInput.RUN, target.settings.codes))
    return replace(target, settings=replace(target.settings, codes=codes))


def _verify_documents(
    documents: list[Document], old_python: str, against: str, options: RerunOptions, progress: ProgressFactory
) -> list[VerifyOutcome]:
    from arviz_audit.rerun.git import resolve_commit
    from arviz_audit.rerun.jobs import JobBuilder
    from arviz_audit.rerun.python_environment import shorten_python_path
    from arviz_audit.rerun.scheduler import run_jobs
    from arviz_audit.verify.runner import JobPair, build_failure_outcome, verify_job

    old_planner, new_planner = (
        JobBuilder(replace(options, python=old_python), "--old-python"),
        JobBuilder(options),
    )
    jobs = []
    for document in documents:
        new_job = new_planner.build_job(document)
        if not (new_job.root / ".git").exists():
            raise RerunError(
                f"{document.path} is not in a git repository, or in one that is too large to copy."
            )
        if not options.python and (new_job.run.arviz or "").startswith("0."):
            raise RerunError(
                f"{shorten_python_path(new_job.run.python)} has ArviZ {new_job.run.arviz}. "
                "Name ArviZ 1 with --python."
            )
        commit = resolve_commit(new_job.root, against)
        old_document = _read_at_commit(new_job.path, new_job.root, commit, against)
        old_job = old_planner.build_job(old_document if isinstance(old_document, Document) else document)
        if isinstance(old_document, RunFailure):
            old_job = replace(old_job, run=replace(old_job.run, failure=old_document))
        jobs.append(JobPair(old_job, new_job, commit))

    def build_crash_outcome(job_pair: JobPair, failure: RunFailure) -> VerifyOutcome:
        return build_failure_outcome(job_pair.new.run, "died", failure)

    with progress(len(jobs)) as advance:
        return run_jobs(verify_job, jobs, options, lambda: advance(1), build_crash_outcome) if jobs else []


def _read_at_commit(path: Path, root: Path, commit: str, against: str) -> Document | RunFailure:
    from arviz_audit.rerun.git import read_file_at_commit

    real_path = path.resolve() if path.resolve().is_relative_to(root) else path
    try:
        return read_document(path, read_file_at_commit(root, commit, real_path.relative_to(root).as_posix()))
    except RerunError:
        return RunFailure(
            f"git has no such file in `{against}`", advice="Name a revision that has it with --against."
        )
    except (ReadError, FileSkipped) as error:
        return RunFailure(f"the file in `{against}` cannot be read: {error}")
