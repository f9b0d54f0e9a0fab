"""Copy a large file into the project copy lazily, when the user's code opens its placeholder."""

from __future__ import annotations

import glob
import os
import shutil
import sys
import threading
from typing import Any

from ..import_hooks import add_import_hook, add_pre_call_hook

UNREAD_ATIME = 1  # a placeholder's access time, in seconds, until it is read
METADATA_PROGRAMS = ("ls", "du", "find", "echo")  # these programs read no file content


def is_placeholder_unused(placeholder: str, original: str) -> bool:
    try:
        status = os.stat(placeholder)
        return status.st_atime == UNREAD_ATIME and status.st_mtime_ns == os.stat(original).st_mtime_ns
    except OSError:
        return False


def get_marker_path(temp_directory: str, index: int) -> str:
    """Return the path of the file that marks placeholder `index` as filled before it was first read."""
    return os.path.join(temp_directory, f"filled-{index}")


class PlaceholderFiller:
    def __init__(self, originals: dict[str, str], temp_directory: str) -> None:
        """`originals` maps the path of each placeholder to the path of the real file."""
        self._originals, self._temp_directory = originals, temp_directory
        self._pending_indices = {placeholder: index for index, placeholder in enumerate(originals)}
        self._file_names = set(map(os.path.basename, originals))
        self._lock = threading.RLock()

    def install_hooks(self) -> None:
        def fill_arguments(*arguments: Any) -> None:
            for argument in arguments:
                self._fill_path(argument)

        sys.addaudithook(self._handle_audit_event)
        # These libraries open files from compiled code, which raises no audit event.
        add_import_hook(["h5py"], lambda module: add_pre_call_hook(module.File, "__init__", fill_arguments))
        add_import_hook(
            ["xarray.backends.file_manager"],
            lambda module: add_pre_call_hook(module.CachingFileManager, "__init__", fill_arguments),
        )

    def fill_for_command(self, words: list[str]) -> None:
        """Fill the placeholders that the arguments of a command name, literally or by a pattern."""
        for word in words[1:] if os.path.basename(words[0]) not in METADATA_PROGRAMS else ():
            for path in [word, *glob.glob(word)]:
                self._fill_path(path)

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.rename", "os.remove", "sqlite3.connect"):
            is_truncated = event == "open" and bool(arguments[2] & os.O_TRUNC)
            self._fill_path(arguments[0], is_discarded=is_truncated or event == "os.remove")

    def _fill_path(self, path: Any, is_discarded: bool = False) -> None:
        if (
            isinstance(path, (str, bytes, os.PathLike))
            and os.path.basename(os.fsdecode(path)) in self._file_names
        ):
            placeholder = os.path.realpath(os.fsdecode(path))
            with self._lock:
                if (index := self._pending_indices.pop(placeholder, None)) is not None:
                    _fill_placeholder(
                        placeholder,
                        self._originals[placeholder],
                        get_marker_path(self._temp_directory, index),
                        is_discarded,
                    )


def _fill_placeholder(placeholder: str, original: str, marker_path: str, is_discarded: bool) -> None:
    if not is_placeholder_unused(placeholder, original):
        return  # the runner detects the missing marker and aborts the run
    staged_path = None if is_discarded else shutil.copy2(original, f"{marker_path}-{os.getpid()}")
    open(marker_path, "w").close()
    if staged_path:
        os.replace(staged_path, placeholder)
