"""Sanitized terminal output, and progress bars."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

# Control characters, line separators, bidirectional formatting characters and surrogates.
UNSAFE_CHARACTERS = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
PROGRESS_DELAY_SECONDS = 1.0


def sanitize_text(text: str) -> str:
    """Return `text` on one line, with control characters escaped so that a terminal cannot interpret them."""
    if text.isprintable():
        return text
    return re.sub(UNSAFE_CHARACTERS, lambda match: ascii(match[0])[1:-1], text).replace("\t", "    ")


def sanitize_lines(text: str) -> str:
    return "\n".join(map(sanitize_text, text.split("\n")))


def should_use_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def write_stream(stream: TextIO, content: str | bytes) -> None:
    """Write `content` to `stream`: bytes unchanged, and text with unencodable characters escaped."""
    if isinstance(content, str):
        content = content.encode(stream.encoding or "utf-8", "backslashreplace")
    stream.flush()
    remaining = memoryview(content)
    while remaining:  # with PYTHONUNBUFFERED, a write may be partial
        remaining = remaining[stream.buffer.write(remaining) :]
    stream.buffer.flush()


def write_diff(diff: str) -> None:
    """Write `diff` to stdout: sanitized on a terminal, and unchanged in a pipe so that it can be applied."""
    content = sanitize_lines(diff.replace("\r\n", "\n")) if sys.stdout.isatty() else diff.encode()
    write_stream(sys.stdout, content)


def print_stderr(text: str) -> None:
    """Write `text` to stderr, sanitized and followed by a newline."""
    write_stream(sys.stderr, sanitize_lines(text) + "\n")


@contextmanager
def show_progress(label: str, total: int, *, is_slow: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the number of newly finished files. Only a long run shows a bar."""
    if not total or not sys.stderr.isatty():
        yield lambda count: None
        return
    start_time, done_count = time.monotonic(), 0
    bar = None

    def advance_progress(count: int) -> None:
        nonlocal bar, done_count
        done_count += count
        if (
            bar is None
            and done_count < total
            and (is_slow or time.monotonic() - start_time > PROGRESS_DELAY_SECONDS)
        ):
            bar = stack.enter_context(_show_progress_bar(label, total, auto_refresh=is_slow))
        if bar:
            bar(done_count)

    with ExitStack() as stack:
        advance_progress(0)
        yield advance_progress


@contextmanager
def _show_progress_bar(label: str, total: int, *, auto_refresh: bool) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # `auto_refresh` starts a thread, which is unsafe while the process pool forks.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=auto_refresh) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done_count: bar.update(task, completed=done_count, refresh=True)
