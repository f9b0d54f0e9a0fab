"""The `rerun` command's steps: run files that may compute an interval, then lint with the observations."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.analysis.resolution.rerun_evidence import has_pin_mismatch
from arviz_audit.commands.aggregation import zip_results
from arviz_audit.commands.check import CheckRun
from arviz_audit.commands.check_file import FileResult, check_document, load_document
from arviz_audit.commands.process_pool import Crash, call_safely
from arviz_audit.core.errors import SetupError
from arviz_audit.core.model import FixMode
from arviz_audit.core.rerun_results import Run, UnexecutedFile
from arviz_audit.documents.document import Document
from arviz_audit.engine.runner import create_lint_context
from arviz_audit.project.dependencies.constraints import parse_version_pin, resolve_document_pins
from arviz_audit.reports.result import Result
from arviz_audit.rerun.options import RerunError, RerunOptions
from arviz_audit.workspace.targets import Flags, StrPath, Target, find_targets

MODULES_BY_EXTRA = {"rerun": ("nbclient", "psutil"), "dask": ("distributed",)}
POSTERIOR_SUFFIXES = (".nc", ".nc4", ".netcdf", ".cdf", ".h5", ".hdf5", ".idata")
ProgressFactory = Callable[[int], AbstractContextManager[Callable[[int], None]]]


def make_null_progress(total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)


def rerun_paths(
    paths: Sequence[StrPath],
    flags: Flags,
    options: RerunOptions,
    progress: ProgressFactory = make_null_progress,
) -> Result:
    require_extra("dask" if options.dask else "rerun")
    from arviz_audit.rerun.scheduler import run_documents

    if missing_files := [file for file in options.draws if not os.path.isfile(file)]:
        raise SetupError(f"--draws: `{missing_files[0]}` is not a file.")
    check_run = CheckRun(find_targets(paths, flags), paths)
    outcomes: dict[Target, FileResult | Crash] = {}
    runnable: dict[Target, Document | Path] = {}
    not_run: list[UnexecutedFile] = []
    for target in check_run.targets:
        loaded = call_safely(_load_or_check, target)
        if isinstance(loaded, Document | Path):
            runnable[target] = loaded
        elif isinstance(loaded, tuple):
            outcomes[target], reason = loaded
            not_run.append(UnexecutedFile(target.display_path, reason))
        else:
            outcomes[target] = loaded
    draws_paths = {os.path.abspath(file): file for file in options.draws}
    try:
        with progress(len(runnable)) as advance:
            runs = run_documents(
                list(runnable.values()), replace(options, draws=tuple(draws_paths)), lambda: advance(1)
            )
    except RerunError as error:
        raise SetupError(str(error)) from error
    runs = [
        replace(
            run,
            path=target.display_path,
            stood_in=tuple(
                replace(sampler_call, file=draws_paths[sampler_call.file]) for sampler_call in run.stood_in
            ),
        )
        for target, run in zip(runnable, runs, strict=True)
    ]
    for index, (target, item) in enumerate(runnable.items()):
        document = Document(item, b"", {None: ""}, []) if isinstance(item, Path) else item
        outcome = call_safely(partial(_check_with_run, document, runs[index]), target)
        outcomes[target], runs[index] = (outcome, runs[index]) if isinstance(outcome, Crash) else outcome
    result = check_run.build_result(
        zip_results(check_run.targets, [outcomes[target] for target in check_run.targets])
    )
    result.runs, result.not_run = runs, not_run
    result.stale = 0  # a baseline records the findings of `check`, so only `check` can mark entries stale
    return result


def require_extra(extra: str) -> None:
    if missing := [
        name for name in {*MODULES_BY_EXTRA["rerun"], *MODULES_BY_EXTRA[extra]} if find_spec(name) is None
    ]:
        raise SetupError(
            f"This needs the `{extra}` extra ({min(missing)} is missing). "
            f'In a clone of arviz-audit, run: pip install ".[{extra}]"'
        )


def _load_or_check(target: Target) -> Document | Path | FileResult | tuple[FileResult, str]:
    """Return the document or posterior to run, or else the file's result and any reason to skip it."""
    from arviz_audit.rerun.prefilter import get_skip_reason

    if target.path.lower().endswith(POSTERIOR_SUFFIXES):
        return Path(target.path)
    document = load_document(target)
    if isinstance(document, Document) and (reason := get_skip_reason(document)):
        return check_document(document, target), reason
    return document


def _check_with_run(document: Document, run: Run, target: Target) -> tuple[FileResult, Run]:
    """Return the findings and the run to report. If the pins exclude the ArviZ that ran, the pins prevail."""
    from arviz_audit.rerun.pin_conflicts import convert_to_pinned_version, drop_misread_calls

    pins = (
        parse_version_pin(target.settings.arviz) if target.settings.arviz else resolve_document_pins(document)
    )
    if pins.major_version is None or not has_pin_mismatch(run, pins):
        return _check_on_observed_version(document, run, target), run
    context = create_lint_context(document, replace(target.settings, needs_all_intervals=True))
    run = drop_misread_calls(run, document, context.resolution.intervals, pins.major_version)
    result = check_document(document, target, convert_to_pinned_version(run, pins.major_version))
    _drop_unavailable_fixes(result, check_document(document, target), run)
    return result, run


def _check_on_observed_version(document: Document, run: Run, target: Target) -> FileResult:
    """Check `document` with `run`. If the run succeeded, use its ArviZ version, not an assumed one."""
    if run.status == "ok" and run.arviz:
        version = ".".join(run.arviz.split(".")[:2])
        result = check_document(
            document, replace(target, settings=replace(target.settings, arviz=version)), run
        )
        pin_evidence, run_evidence = f"set by {parse_version_pin(version).source}", "which the rerun used"
        result.findings = [
            replace(finding, evidence=finding.evidence.replace(pin_evidence, run_evidence))
            for finding in result.findings
        ]
    else:
        result = check_document(document, target, run)
    if run.status == "ok" or run.intervals:
        result.assumed_version = ""
    if any(finding.fixable for finding in result.findings):
        _drop_unavailable_fixes(result, check_document(document, target), run)
    return result


def _drop_unavailable_fixes(result: FileResult, static_result: FileResult, run: Run) -> None:
    """Keep only the fix modes in `static_result`, because `check --fix` and `migrate` do not execute code."""
    static_modes = {(finding.place, finding.code): set(finding.fixable) for finding in static_result.findings}
    redundant_modes = (
        {FixMode.MIGRATE} if run.status == "ok" and not (run.arviz or "0.").startswith("0.") else set()
    )
    result.findings = [
        replace(
            finding,
            fixable=tuple(
                mode
                for mode in finding.fixable
                if mode in static_modes.get((finding.place, finding.code), set()) - redundant_modes
            ),
        )
        for finding in result.findings
    ]
