"""Virtual text files for a replay: writes stay in memory, and reads return that replay's content."""

from __future__ import annotations

import io
import os
import pathlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..source_map import SourceLine
from ..words import parse_names
from .value_copies import UNKNOWN_INPUT_REASON, Fake, UnsafeOperation

MAX_FILE_BYTES = 2**22
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zip", ".xz", ".zst", ".tar")
PURE_PATH_METHODS = parse_names("""
    absolute as_posix exists is_dir is_file joinpath relative_to resolve with_name with_stem with_suffix
""")
READER_NAMES = frozenset(("read_csv", "read_table", "read_json", "loadtxt", "genfromtxt"))
TARGET_KEYWORDS = ("path_or_buf", "buf")


class AlternateFile(NamedTuple):
    """The differences in a file's content under the alternate defaults."""

    segments: tuple[tuple[str, str], ...] | None  # pairs of real and alternate text; None if unknown
    site_ids: frozenset[int]


class WritableFile(Fake):
    """An in-memory file that is open for writing."""

    def __init__(self, path: str, stack: tuple[SourceLine, ...], is_truncated: bool) -> None:
        self.path, self.stack, self.is_truncated = path, stack, is_truncated
        self._chunks: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._chunks).replace("\r\n", "\n")

    def write(self, text: str) -> int:
        self._chunks.append("" + text)
        return len(text)

    def writelines(self, lines: Any) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        pass

    close = flush

    def get_identity(self) -> object:
        return self.path


class ReadableFile(io.StringIO, Fake):
    """An in-memory file that is open for reading."""


class VirtualFilesystem:
    def __init__(
        self,
        alternate_files: dict[str, AlternateFile],
        is_alternate: bool,
        get_stack: Callable[[], tuple[SourceLine, ...]],
    ) -> None:
        self.writes: dict[str, WritableFile] = {}
        self.read_paths: set[str] = set()
        self._alternate_files, self._is_alternate, self._get_stack = alternate_files, is_alternate, get_stack

    def open_file(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if type(file) in (WritableFile, ReadableFile):
            return file
        if not isinstance(file, (str, pathlib.PurePath)) or mode.replace("t", "") not in ("r", "w", "a", "x"):
            raise UnsafeOperation("it opens a file that is not plain text")
        path = os.path.abspath(os.path.expanduser(file))
        if path.endswith(COMPRESSED_SUFFIXES):
            raise UnsafeOperation("it opens a compressed file")
        if "r" in mode:
            return ReadableFile(self._read_content(path))
        if "a" not in mode or path not in self.writes:
            self.writes[path] = WritableFile(path, self._get_stack(), is_truncated="a" not in mode)
        return self.writes[path]

    def _read_content(self, path: str) -> str:
        written_file, alternate_file = self.writes.get(path), self._alternate_files.get(path)
        if written_file and written_file.is_truncated:
            return written_file.text
        if written_file or (alternate_file and alternate_file.segments is None):
            raise UnsafeOperation(UNKNOWN_INPUT_REASON)
        text = read_real_file(path)
        self.read_paths.add(path)
        if not (alternate_file and alternate_file.segments and self._is_alternate):
            return text
        chunks, offset = [], 0
        for real_text, alternate_text in alternate_file.segments:
            start = text.find(real_text, offset) if real_text else -1 if text else 0
            if start < 0:  # untracked code has modified the file
                raise UnsafeOperation(UNKNOWN_INPUT_REASON)
            chunks += [text[offset:start], alternate_text]
            offset = start + len(real_text)
        return "".join([*chunks, text[offset:]])

    def get_path_method(self, path: pathlib.Path, name: str) -> Callable[..., Any] | None:
        methods: dict[str, Callable[..., Any]] = {
            "open": lambda *args, **kwargs: self.open_file(path, *args, **kwargs),
            "read_text": lambda *args, **kwargs: self.open_file(path).read(),
            "write_text": lambda data, *args, **kwargs: self.open_file(path, "w").write(data),
            "mkdir": lambda *args, **kwargs: None,
        }
        return getattr(path, name) if name in PURE_PATH_METHODS else methods.get(name)

    def call_renderer(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a table method such as `to_csv`. Return its text, or write it to the given virtual file."""
        keyword_targets = [kwargs.pop(key, None) for key in TARGET_KEYWORDS]
        target = next((argument for argument in (*args[:1], *keyword_targets) if argument is not None), None)
        mode = kwargs.pop("mode", "w")
        kwargs.pop("encoding", None)
        text = method(None, *args[1:], **kwargs)
        if target is None:
            return text
        self.open_file(target, mode).write(text)
        return None

    def call_reader(self, reader: Callable[..., Any], source: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a reader such as `pd.read_csv` on the virtual file `source`."""
        return reader(self.open_file(source), *args, **kwargs)

    def save_array(self, fname: Any, *args: Any, **kwargs: Any) -> None:
        np.savetxt(self.open_file(fname, "w"), *args, **kwargs)


def read_real_file(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        raise UnsafeOperation("it uses a file that is too large to compare, or is gone")
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
