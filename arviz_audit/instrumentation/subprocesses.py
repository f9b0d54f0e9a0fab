"""Report as `not_replayed` each statement that sends work to another process, which cannot be replayed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .import_hooks import add_import_hook, add_pre_call_hook
from .source_map import PACKAGE_DIRECTORY, iterate_frames
from .words import parse_names

if TYPE_CHECKING:
    from .session import Session

POOL_METHODS = ("Pool", ("apply_async", "_map_async", "imap", "imap_unordered"))
# For each module, the class and the methods that dispatch every task.
DISPATCH_METHODS = {
    "multiprocessing.pool": POOL_METHODS,
    "multiprocess.pool": POOL_METHODS,
    "concurrent.futures.process": ("ProcessPoolExecutor", ("submit",)),
    "joblib.externals.loky.process_executor": ("ProcessPoolExecutor", ("submit",)),
    "distributed.client": ("Client", ("submit", "map", "compute", "persist", "get", "run")),
}
# These packages only forward the user's request, so a call through them counts as a direct call.
FORWARDING_PACKAGES = parse_names("subprocess os asyncio IPython ipykernel decorator pexpect ptyprocess tqdm")
PROGRAMS_WITHOUT_INTERVALS = parse_names("""
    awk cat cd chmod cp curl cut date df dir dot du echo export false file find free gdown git grep gunzip
    gzip head hostname ln ls lscpu mkdir mv nproc nvidia-smi printf pwd rm rmdir sed set sleep sort tail tar
    tee test touch tree true uname uniq unzip wc wget which whoami zip [ done fi
    apt apt-get brew conda mamba micromamba pip pip3
""")
EXEC_OPTION = re.compile(r"run|-exec")  # as in `conda run` and `find -exec`
PYTHON_PROGRAM = re.compile(r"python[\d.]*(?:\.exe)?")
WORKER_REASON = "its work went to a worker process, whose results cannot be observed"


class SubprocessMonitor:
    def __init__(self, session: Session) -> None:
        self._session = session
        # The subprocesses of these packages are internal, such as the chains of PyMC's sampler.
        self._known_packages = frozenset(session.settings["known_packages"]) - FORWARDING_PACKAGES
        self._reported: set[tuple[object, ...]] = set()

    def install_hooks(self) -> None:
        add_import_hook(DISPATCH_METHODS, self._patch_dispatch_methods)
        add_import_hook(["multiprocessing.process"], self._patch_process_start)

    def report_command(self, command: Sequence[str]) -> None:
        """Log `command`, the arguments of a simple command about to run, if it may run the user's code."""
        program = os.path.basename(command[0])
        is_utility = program in PROGRAMS_WITHOUT_INTERVALS and not any(
            map(EXEC_OPTION.fullmatch, command[1:])
        )
        callers = None if is_utility else self._get_calling_packages()
        if callers is None:
            return
        # Libraries start compilers and other tools. Only a Python, such as papermill's, may run user code.
        is_python = PYTHON_PROGRAM.fullmatch(program)
        if callers <= FORWARDING_PACKAGES or (is_python and callers.isdisjoint(self._known_packages)):
            self._report_not_replayed("its work went to another program, whose results cannot be observed")

    def _patch_dispatch_methods(self, module: ModuleType) -> None:
        def report_task(pool: Any, *arguments: Any) -> None:
            callers = None if type(pool).__name__ == "ThreadPool" else self._get_calling_packages()
            if callers is not None and callers.isdisjoint(self._known_packages):
                self._report_not_replayed(WORKER_REASON)

        class_name, method_names = DISPATCH_METHODS[module.__name__]
        for method_name in method_names:
            add_pre_call_hook(getattr(module, class_name), method_name, report_task)

    def _patch_process_start(self, module: ModuleType) -> None:
        def report_start(*arguments: Any) -> None:
            if self._get_calling_packages() == set():  # a pool's workers start without a task
                self._report_not_replayed(WORKER_REASON)

        add_pre_call_hook(module.BaseProcess, "start", report_start)

    def _get_calling_packages(self) -> set[str] | None:
        """Return the packages that the user's innermost frame has called, or None without such a frame."""
        packages: set[str] = set()
        for frame in iterate_frames():
            if self._session.source_map.is_user_file(frame.f_code.co_filename):
                return packages
            if not frame.f_code.co_filename.startswith(PACKAGE_DIRECTORY):
                packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
        return None

    def _report_not_replayed(self, reason: str) -> None:
        location = self._session.get_location()
        if (key := (*location.values(), reason)) not in self._reported:
            self._reported.add(key)
            self._session.write_event(not_replayed={**location, "reason": reason})
