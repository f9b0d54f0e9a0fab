"""Apply a function to many files in parallel, isolating each file's failure from the others."""

import gc
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from arviz_audit.workspace.targets import Target

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # forking is not safe on other platforms
STOP_TIMEOUT_SECONDS = 2  # after which a worker is killed
RETAINED_HEAP_BYTES = 30 * 2**20

# Cost is measured in bytes. Opening and prefiltering a file costs about as much as reading this many.
FILE_OVERHEAD_BYTES = 50_000
MIN_BYTES_PER_PROCESS = 2_000_000  # below this, starting a process costs more than it saves
BATCHES_PER_PROCESS = 32  # balances the load while keeping the IPC overhead negligible


class Crash(Struct, frozen=True):
    """The result for a file on which arviz-audit itself failed."""

    cause: str
    traceback: str = ""


def count_cpu_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_files[T](
    function: Callable[[Target], T],
    targets: Sequence[Target],
    *,
    processes: int | None = None,
    on_done: Callable[[int], None] = lambda count: None,
) -> list[T | Crash]:
    """Return `function(target)` for each target, in order. `function` and its results must be picklable.

    `processes` defaults to a count based on the total file size; 1 runs in the current process. `on_done`
    receives the number of newly finished files.
    """
    if processes is None:
        processes = min(
            count_cpu_cores(), len(targets), sum(map(_estimate_cost, targets)) // MIN_BYTES_PER_PROCESS
        )
    results: dict[int, T | Crash] = {}
    if processes > 1:
        batches = _run_in_workers(function, targets, processes)
    else:
        batches = ({index: call_safely(function, target)} for index, target in enumerate(targets))
    with closing(batches):
        for batch_results in batches:
            results |= batch_results
            on_done(len(batch_results))
    return [results[index] for index in range(len(targets))]


def call_safely[T](function: Callable[[Target], T], target: Target) -> T | Crash:
    if not gc.isenabled():
        gc.collect(0)  # few objects are alive between files, so collection is cheap here
    try:
        return function(target)
    except Exception as error:
        from traceback import format_exc

        return Crash(f"arviz-audit failed on it ({type(error).__name__}: {error})", format_exc(limit=-20))


def _estimate_cost(target: Target) -> int:
    return target.size + FILE_OVERHEAD_BYTES


class _BatchScheduler:
    """The pending batches. Each worker gets adjacent files, which tend to import the same modules."""

    def __init__(self, targets: Sequence[Target], processes: int) -> None:
        max_batch_cost = sum(map(_estimate_cost, targets)) / (processes * BATCHES_PER_PROCESS)
        batches: list[list[int]] = []
        batch_cost = max_batch_cost
        for index, target in enumerate(targets):
            if batch_cost >= max_batch_cost:
                batches.append([])
                batch_cost = 0
            batches[-1].append(index)
            batch_cost += _estimate_cost(target)
        self._queues = [batches]

    def __bool__(self) -> bool:
        return any(self._queues)

    def create_queue(self) -> list[list[int]]:
        self._queues.append([])
        return self._queues[-1]

    def pop_batch(self, queue: list[list[int]]) -> list[int]:
        """Pop the next batch of `queue`. If it is empty, first steal the second half of the longest queue."""
        if not queue:
            longest = max(self._queues, key=len)
            middle = 0 if longest is self._queues[0] and len(self._queues) == 2 else len(longest) // 2
            queue += longest[middle:]
            del longest[middle:]
        return queue.pop(0)


class _Worker:
    def __init__(
        self, function: Callable[[Target], Any], targets: Sequence[Target], queue: list[list[int]]
    ) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context(START_METHOD)
        self.pipe, child_end = context.Pipe()
        self.process = context.Process(
            target=_run_worker_loop, args=(function, targets, child_end, self.pipe)
        )
        self.process.start()
        child_end.close()
        self.batch: list[int] = []
        self.queue = queue

    def send_batch(self, batch: list[int]) -> None:
        self.batch = batch
        with suppress(OSError):  # the worker died, which `receive_results` detects
            self.pipe.send(batch)

    def receive_results(self) -> tuple[dict[int, Any], bool]:
        """Return the batch's results and whether the worker is alive. Requeue a fatal batch file by file."""
        try:
            return self.pipe.recv(), True
        except EOFError, OSError:
            self.process.join(STOP_TIMEOUT_SECONDS)
        if len(self.batch) > 1:
            self.queue[:0] = ([index] for index in self.batch)
            return {}, False
        cause = f"the process that was reading it died (exit code {self.process.exitcode})"
        return {self.batch[0]: Crash(cause)}, False

    def stop_process(self) -> None:
        self.process.terminate()
        self.process.join(STOP_TIMEOUT_SECONDS)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _run_in_workers[T](
    function: Callable[[Target], T], targets: Sequence[Target], processes: int
) -> Generator[dict[int, T | Crash]]:
    # In concurrent.futures, one dead worker breaks the pool, and the file that caused it is unknown.
    from multiprocessing.connection import wait

    scheduler = _BatchScheduler(targets, processes)
    workers: dict[Any, _Worker] = {}
    try:
        while scheduler or workers:
            while scheduler and len(workers) < processes:
                worker = _Worker(function, targets, scheduler.create_queue())
                workers[worker.pipe] = worker
                worker.send_batch(scheduler.pop_batch(worker.queue))
            for pipe in wait(list(workers)):
                results, is_alive = workers[pipe].receive_results()
                if is_alive and scheduler:
                    workers[pipe].send_batch(scheduler.pop_batch(workers[pipe].queue))
                else:
                    workers.pop(pipe).stop_process()
                yield results
    finally:
        for worker in workers.values():
            worker.stop_process()


def _run_worker_loop(
    function: Callable[[Target], Any], targets: Sequence[Target], pipe: Connection, parent_end: Connection
) -> None:
    import signal
    from threading import Thread

    parent_end.close()  # otherwise `recv` would block forever after the parent is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C and stops the workers
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # lets a fix remove its temporary file
    Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()
    bytes(RETAINED_HEAP_BYTES)  # after freeing a block this large, glibc reuses memory across files
    with suppress(EOFError, OSError):
        while True:
            pipe.send({index: call_safely(function, targets[index]) for index in pipe.recv()})


def _exit_with_parent() -> None:
    """Terminate this worker when its parent dies, which a busy worker would not detect from its pipe."""
    import signal
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
