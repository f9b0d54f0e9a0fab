"""Run many documents concurrently, in local threads or on a Dask cluster."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from arviz_audit.core.rerun_results import Run, RunFailure
from arviz_audit.documents.document import Document
from arviz_audit.rerun.jobs import CancelEvent, Job, JobBuilder
from arviz_audit.rerun.options import RerunError, RerunOptions

CONNECT_TIMEOUT_SECONDS = 10
CLEANUP_TIMEOUT_SECONDS = 60


def run_documents(
    documents: Sequence[Document | Path], options: RerunOptions, on_done: Callable[[], None] = lambda: None
) -> list[Run]:
    """Return one run for each document or saved posterior, in order.

    Any `RerunError` is raised before code runs.
    """
    if not documents:
        return []
    from arviz_audit.rerun.runner import run_job

    def build_crash_run(job: Job, failure: RunFailure) -> Run:
        return replace(job.run, status="died", failure=failure)

    builder = JobBuilder(options)
    jobs = [
        builder.build_posterior_job(item) if isinstance(item, Path) else builder.build_job(item)
        for item in documents
    ]
    return run_jobs(run_job, jobs, options, on_done, build_crash_run)


def run_jobs[Work, Outcome](
    function: Callable[[Work, CancelEvent], Outcome],
    jobs: Sequence[Work],
    options: RerunOptions,
    on_done: Callable[[], None],
    on_worker_failure: Callable[[Work, RunFailure], Outcome],
) -> list[Outcome]:
    """Return `function`'s outcome for each job, or that of `on_worker_failure` if the job's worker failed."""
    workers = _connect_to_cluster(options.dask) if options.dask else _start_thread_pool(options.jobs)
    with _handle_termination_signals(), workers as (executor, create_event):
        cancel = create_event()
        futures: list[Future[Outcome]] = []
        try:
            futures.extend(executor.submit(_run_once, function, job, cancel, create_event()) for job in jobs)
            for _ in as_completed(futures):
                on_done()
        except BaseException:
            cancel.set()
            while True:  # ignore further Ctrl-C until each run has stopped its kernel and removed its files
                with suppress(KeyboardInterrupt):
                    wait(futures, CLEANUP_TIMEOUT_SECONDS)
                    break
            raise

    def get_outcome(job: Work, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except Exception as error:
            return on_worker_failure(job, RunFailure(f"its worker failed ({type(error).__name__}: {error})"))

    return list(map(get_outcome, jobs, futures, strict=True))


def _run_once[Work, Outcome](
    function: Callable[[Work, CancelEvent], Outcome], job: Work, cancel: CancelEvent, started: threading.Event
) -> Outcome:
    """Run `job` unless `started` is set: Dask's retry of a lost task would repeat its side effects."""
    if started.is_set():
        raise RerunError("the worker was lost during the run")
    started.set()
    return function(job, cancel)


@contextmanager
def _start_thread_pool(thread_count: int) -> Iterator[tuple[Executor, Callable[[], Any]]]:
    with ThreadPoolExecutor(thread_count) as executor:  # threads suffice, since the work is in the kernels
        yield executor, threading.Event


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[tuple[Executor, Callable[[], Any]]]:
    import distributed

    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise RerunError(f"--dask: no cluster with workers answers at {address} ({error}).") from error
    events = []

    def create_event() -> Any:
        events.append(dask.Event(client=client))
        return events[-1]

    with client:
        yield client.get_executor(pure=False), create_event
        for event in events:
            event.clear()  # the scheduler keeps an event while it is set


@contextmanager
def _handle_termination_signals() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM and SIGHUP, so that a cancelled CI job or closed terminal cleans up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    supported = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is already ignored, as under nohup, stays ignored.
    fatal_signals = [
        signal_number for signal_number in supported if signal.getsignal(signal_number) == signal.SIG_DFL
    ]
    for fatal_signal in fatal_signals:
        signal.signal(fatal_signal, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        yield
    finally:
        for fatal_signal in fatal_signals:
            signal.signal(fatal_signal, signal.SIG_DFL)
