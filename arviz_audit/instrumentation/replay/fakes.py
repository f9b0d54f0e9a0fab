"""The fakes that a replay uses for the console, loggers and thread pools."""

from __future__ import annotations

import pprint
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from ..source_map import SourceLine, SourceMap
from .value_copies import Fake, UnsafeOperation

MAX_ROW_COUNT = 200  # ArviZ 1 takes seconds to print thousands of rows
MAX_COLUMN_COUNT = 40
MAX_LINE_WIDTH = 1000
LOG_LEVELS = ("debug", "info", "warning", "error", "critical")


class ReplayOutput(NamedTuple):
    stack: tuple[SourceLine, ...]
    text: str
    expected_stdout: str = ""  # the text that the real run must have printed, if known


class FakeConsole:
    """Collects what a replay prints and displays."""

    def __init__(self, source_map: SourceMap) -> None:
        self.outputs: list[ReplayOutput] = []
        self.cell_results: list[Any] = []
        self._source_map = source_map

    def add_output(self, text: str, expected_stdout: str = "", callee: str = "") -> None:
        self.outputs.append(ReplayOutput(self._source_map.get_stack(callee), text, expected_stdout))

    def print_values(
        self, *values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: bool = False
    ) -> None:
        if file is not None and not isinstance(file, Fake):
            raise UnsafeOperation("it prints to a stream")
        items = values if file is not None else [_convert_long_summary(value) for value in values]

        def join_values() -> str:
            return str((" " if sep is None else sep).join(map(str, items)) + ("\n" if end is None else end))

        if file is not None:
            file.write(join_values())  # type: ignore[attr-defined]
            return
        expected_stdout = join_values() if all(item is value for item, value in zip(items, values)) else ""
        with _disable_line_wrapping():
            self.add_output(join_values(), expected_stdout, "print")

    def print_pretty(self, value: Any, **options: Any) -> None:
        self.print_values(
            pprint.pformat(value, **{name: option for name, option in options.items() if name != "stream"}),
            file=options.get("stream"),
        )

    def display_values(self, *values: Any) -> None:
        with _disable_line_wrapping():
            for value in values:
                self.add_output(f"{_convert_long_summary(value)!r}\n")

    def display_result(self, value: Any) -> None:
        if value is not None:
            self.display_values(value)
        self.cell_results.append(value)


def _disable_line_wrapping() -> ExitStack:
    """Stop tables from wrapping at different columns, as the old and new bound names differ in width."""
    options = ExitStack()
    if pandas := sys.modules.get("pandas"):
        options.enter_context(
            pandas.option_context("display.expand_frame_repr", False, "display.max_columns", MAX_COLUMN_COUNT)
        )
    if xarray := sys.modules.get("xarray"):
        options.enter_context(xarray.set_options(display_width=MAX_LINE_WIDTH))
    return options


def _convert_long_summary(value: Any) -> Any:
    is_long = type(value).__name__ == "SummaryDataFrame" and len(value) > MAX_ROW_COUNT
    return sys.modules["pandas"].DataFrame(value) if is_long else value


class FakeStream(Fake):
    """A fake for `sys.stdout` and `sys.stderr`."""

    def __init__(self, console: FakeConsole) -> None:
        self._console = console

    def write(self, text: str) -> int:
        self._console.add_output(text)
        return len(text)

    def flush(self) -> None:
        pass


class FakeLogger(Fake):
    """A fake logger that records messages of level `info` and above as output."""

    def __init__(self, console: FakeConsole) -> None:
        self._console = console

    def info(self, message: Any, *args: Any, **kwargs: Any) -> None:
        self._console.add_output(f"{str(message) % args if args else message}\n")

    warning = error = critical = info

    def debug(self, *args: Any, **kwargs: Any) -> None:
        pass


class FakeMarkup(str):
    """A fake for IPython's `Markdown` and similar classes, which can fetch files."""

    def __repr__(self) -> str:
        return str(self)


class CompletedFuture(Fake):
    def __init__(self, value: Any) -> None:
        self._value = value

    def result(self, timeout: Any = None) -> Any:
        return self._value

    def get_identity(self) -> object:
        return id(self)


class SerialExecutor(Fake):
    """A fake thread pool that runs each task immediately, in the calling thread."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> CompletedFuture:
        return CompletedFuture(function(*args, **kwargs))

    def map(self, function: Callable[..., Any], *items: Iterable[Any], **options: Any) -> Iterator[Any]:
        return iter(list(map(function, *items)))

    def shutdown(self, *args: Any, **kwargs: Any) -> None:
        pass
