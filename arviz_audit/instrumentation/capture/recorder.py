"""Record what user code prints, displays and raises. Tables are recorded by value, not as text."""

from __future__ import annotations

import functools
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..import_hooks import add_import_hook
from ..source_map import PACKAGE_DIRECTORY, iterate_frames
from . import output_files
from .determinism import DeterminismHooks
from .figures import FigureRecorder, is_graphic
from .statistics import install_statistics_hooks
from .tables import Table, build_item_table, get_displayed_table, to_table

if TYPE_CHECKING:
    from ..session import Session

# The output of these modules is not a result: progress bars, library warnings, timings and versions.
IGNORED_MODULES = (
    *("tqdm", "fastprogress", "rich.progress", "rich.live", "warnings", "_py_warnings"),
    *("watermark", "session_info", "IPython.core.magics.execution", "IPython.core.magics.extension"),
)
FORWARDING_MODULES = ("logging", "ipykernel", "traceback")  # these only forward their caller's output
TABLE_CLASSES = {
    "pandas": ("DataFrame", "Series"),
    "xarray": ("Dataset", "DataArray", "DataTree"),
    "arviz.data.inference_data": ("InferenceData",),
    "arviz.stats.stats_utils": ("ELPDData",),
    "arviz_stats.summary": ("SummaryDataFrame",),
    "arviz_stats.utils": ("ELPDData",),
}
RENDER_METHODS = ("__repr__", "__str__", "to_string", "to_markdown", "to_latex", "to_html", "to_csv")
MAX_RENDERED_TABLES = 100
MIN_RENDERED_LENGTH = 12  # a shorter text could be a substring of unrelated output
MARKUP_CLASS_NAMES = ("Markdown", "HTML", "Latex", "Math", "Pretty")
DATA_SUFFIXES = (*output_files.READERS, ".txt", ".md", ".tex")


def _get_thread_id() -> str:
    return f"{os.getpid()} {threading.get_ident()}"


class OutputRecorder:
    def __init__(self, session: Session, shell: Any) -> None:
        self.session, self.is_disabled = session, False
        self._shell = shell
        self._is_rendering = False
        self._main_thread_id = _get_thread_id()
        self._stdout_path = os.path.join(session.settings["temp_directory"], "stdout")  # subprocess output
        self._stdout_offset = os.path.getsize(self._stdout_path)
        self._prints: list[tuple[dict[str, Any], list[str]]] = []
        self._last_print_site: object = None  # the calling frame and its instruction offset
        self._renderings: deque[tuple[str, Table]] = deque(maxlen=MAX_RENDERED_TABLES)
        self._copy_directory = os.path.join(session.settings["temp_directory"], "copy")
        self._initial_signatures = output_files.collect_signatures(self._copy_directory)
        self._write_sites: dict[str, dict[str, Any]] = {}  # where each file was opened for writing
        self._figures, self._determinism = FigureRecorder(self), DeterminismHooks(session)
        shell.display_formatter.format = self._record_display
        add_import_hook(TABLE_CLASSES, self._patch_table_classes)
        add_import_hook(["pymc.printing"], self._patch_model_printing)
        install_statistics_hooks(self)
        self._patch_warn()
        sys.addaudithook(self._record_write_location)

    @contextmanager
    def disable_capture(self) -> Iterator[None]:
        was_disabled, self.is_disabled = self.is_disabled, True
        try:
            yield
        finally:
            self.is_disabled = was_disabled

    def finish_statement(self, error: BaseException | None) -> None:
        self._flush_prints()
        self._determinism.wrap_compat_plots(self._shell.user_ns)
        if error and not (isinstance(error, SystemExit) and not error.code):
            self._write_output("raised", self.session.get_location(), f"{type(error).__name__}: {error}")

    def finish_run(self) -> None:
        self._flush_prints()
        for value in list(self._shell.user_ns.values()):
            if type(value).__name__ in ("TextIOWrapper", "BufferedWriter") and not value.closed:
                value.flush()
        changed_paths = [
            path
            for path, signature in output_files.collect_signatures(self._copy_directory).items()
            if self._initial_signatures.get(path) != signature
        ]
        with self.disable_capture():
            for path in sorted(
                {*changed_paths, *filter(os.path.isfile, filter(self._is_external_result, self._write_sites))}
            ):
                is_in_copy = path.startswith(self._copy_directory)
                name = (
                    os.path.relpath(path, self.session.directory).replace(os.sep, "/") if is_in_copy else path
                )
                self._write_output(
                    name,
                    self._write_sites.get(path, {"cell": None, "line": None}),
                    output_files.read_content(path),
                    True,
                )
        self._determinism.save_recording()
        self._figures.record_open_figures()
        with open(self._stdout_path, "rb") as file:
            self.session.write_event(
                background_output=["", file.read()[self._stdout_offset :].decode(errors="replace")]
            )
        versions = {
            name: vars(module).get("__version__")
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType)
        }
        package_versions = {
            name: version
            for name, version in versions.items()
            if isinstance(version, str) and "." not in name
        }
        self.session.write_event(
            versions={
                **package_versions,
                "python": sys.version.split()[0],
                "python (in full)": sys.version,
                "prefix": sys.prefix,
            }
        )

    def _is_external_result(self, path: str) -> bool:
        """Return whether `path` is a data file outside the project, as opposed to a library's cache."""
        is_internal = path.startswith((self.session.settings["temp_directory"], sys.prefix))
        return not is_internal and path.endswith(DATA_SUFFIXES) and f"{os.sep}." not in path

    def _record_write_location(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write and not (isinstance(arguments[0], int) or self.is_disabled):
            self._write_sites[os.path.abspath(os.fsdecode(arguments[0]))] = self.session.get_location()

    def _patch_warn(self) -> None:
        """Record each `warnings.warn` call in user code, since imported libraries change the filters."""
        original_warn = warnings.warn

        @functools.wraps(original_warn)
        def record_and_warn(
            message: Any, category: Any = None, stacklevel: int = 1, *args: Any, **kwargs: Any
        ) -> None:
            if (
                self.session.source_map.is_user_file(sys._getframe(1).f_code.co_filename)
                and self._is_user_output()
            ):
                warning_class = type(message) if isinstance(message, Warning) else category or UserWarning
                text = f"{warning_class.__name__}: {message}\n"
                if _get_thread_id() == self._main_thread_id:
                    self._prints.append((self.session.get_location(), [text]))
                    self._last_print_site = None
                else:
                    self.session.write_event(background_output=[_get_thread_id(), text])
            original_warn(message, category, max(stacklevel, 1) + 1, *args, **kwargs)

        record_and_warn.__module__ = "warnings"  # so that it is pickled by reference
        warnings.warn = record_and_warn

    def record_write(self, text: str, is_stderr: bool = False) -> None:
        """Record `text`, which was written to standard output or standard error."""
        caller = sys._getframe(2)
        if self._prints and (caller, caller.f_lasti) == self._last_print_site:  # the same `print` call
            self._prints[-1][1].append(text)
            return
        if not self._is_user_output(is_stderr):
            return
        if _get_thread_id() != self._main_thread_id:  # the order across threads is not deterministic
            self.session.write_event(background_output=[_get_thread_id(), text])
            return
        location = self.session.get_location()
        if not self._prints or (self._prints[-1][0] != location and self._prints[-1][1][-1].endswith("\n")):
            self._prints.append((location, []))
        self._prints[-1][1].append(text)
        is_user_call = self.session.source_map.is_user_file(caller.f_code.co_filename)
        self._last_print_site = (caller, caller.f_lasti) if is_user_call else None

    def _is_user_output(self, is_stderr: bool = False) -> bool:
        """Return whether the current output is a result. Stderr and logging count only from user code."""
        if self.is_disabled or self.session.samplers.thread_state.is_sampling:
            return False
        for frame in iterate_frames():
            module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
            if self.session.source_map.is_user_file(file):
                return True
            is_stderr |= module.startswith("logging")
            is_forwarding = module.startswith(FORWARDING_MODULES) or file.startswith(PACKAGE_DIRECTORY)
            if module.startswith(IGNORED_MODULES) or (is_stderr and not is_forwarding):
                return False
        return False

    def _record_display(self, value: Any, *args: Any, **kwargs: Any) -> tuple[dict[str, str], dict[str, str]]:
        if is_graphic(value):
            self._figures.record_figure(value)
        elif type(value) is str and value.endswith(".nc") and os.path.isfile(value):
            pass  # `to_netcdf` returned the file's name in ArviZ 0.x
        elif self._is_user_output():
            self._flush_prints()
            data = value.data if type(value).__name__ in (*MARKUP_CLASS_NAMES, "Styler") else value
            with self.disable_capture():
                table = to_table(get_displayed_table(data) if data is value else data)
            self._write_output(
                "displayed",
                self.session.get_location(),
                table or (data if data is not value else repr(value)),
            )
        return {"text/plain": ""}, {}

    def _flush_prints(self) -> None:
        pending_prints, self._prints, self._last_print_site = self._prints, [], None
        for location, chunks in pending_prints:
            self._write_output("printed", location, "".join(chunks))

    def _write_output(
        self, kind_or_path: str, location: dict[str, Any], value: Any, is_file: bool = False
    ) -> None:
        for segment in [value] if isinstance(value, dict) else self._split_at_tables(str(value)):
            content = {"table": segment} if isinstance(segment, dict) else {"text": segment}
            self.session.write_event(
                output={
                    **location,
                    "kind": "written" if is_file else kind_or_path,
                    "file": kind_or_path if is_file else "",
                    **content,
                }
            )

    def _split_at_tables(self, text: str) -> list[Any]:
        """Split `text` into segments, replacing the text of each rendered table with its values."""
        segments: list[Any] = [text]
        # Try the longest first, since one table's text may contain another's. On a tie, the latest wins.
        for table_text, table in sorted(self._renderings, key=lambda pair: -len(pair[0])):
            if table_text in text:
                split_segments: list[Any] = []
                for segment in segments:
                    first, *rest = segment.split(table_text) if isinstance(segment, str) else [segment]
                    split_segments += [first, *(part for suffix in rest for part in (table, suffix))]
                segments = split_segments
        return segments

    def _patch_table_classes(self, module: ModuleType) -> None:
        for cls in filter(None, (getattr(module, name, None) for name in TABLE_CLASSES[module.__name__])):
            for owner in (cls, *cls.__subclasses__()):
                for name in RENDER_METHODS:
                    if name in vars(owner) or (
                        owner is cls and name.startswith("to_") and hasattr(cls, name)
                    ):
                        setattr(owner, name, self._wrap_renderer(getattr(owner, name)))

    def _patch_model_printing(self, printing: Any) -> None:
        """Mask model descriptions, which PyMC 6 formats differently. Models are compared when fitted."""

        def wrap_formatter(describe: Callable[..., str]) -> Any:
            @functools.wraps(describe)
            def describe_and_record(*args: Any, **kwargs: Any) -> str:
                if len(text := describe(*args, **kwargs)) >= MIN_RENDERED_LENGTH:
                    self._renderings.appendleft(
                        (text, build_item_table([("PyMC's description of a model", "")]))
                    )
                return text

            return describe_and_record

        printing.str_for_model = wrap_formatter(printing.str_for_model)

    def _wrap_renderer(self, render: Callable[..., Any]) -> Any:
        @functools.wraps(render)
        def render_and_record(table: Any, *args: Any, **kwargs: Any) -> Any:
            if self.is_disabled or self._is_rendering:
                return render(table, *args, **kwargs)
            self._is_rendering = True
            try:
                text = render(table, *args, **kwargs)
                if isinstance(text, str) and len(text) >= MIN_RENDERED_LENGTH:
                    with suppress(Exception):  # on failure, the table is compared as text
                        # Inherited renderers, such as `to_csv`, write the stored values.
                        is_formatted = render.__qualname__.startswith("SummaryDataFrame.")
                        displayed = get_displayed_table(table) if is_formatted else table
                        displayed = (
                            displayed if kwargs.get("columns") is None else displayed[list(kwargs["columns"])]
                        )
                        if values := to_table(displayed):
                            self._renderings.appendleft((text.strip("\n"), values))
                return text
            finally:
                self._is_rendering = False

        return render_and_record
