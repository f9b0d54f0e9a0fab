"""Confine a run to its project copy, although absolute paths and editable installs name the original."""

from __future__ import annotations

import errno
import functools
import os
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote

from ..import_hooks import add_import_hook
from .worker_hooks import protect_workers

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
# The audit events that modify a file, each with the slice of its arguments that are paths.
WRITE_EVENTS = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "shutil.rmtree"), slice(1)),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "sqlite3.connect"), slice(1)),
    **dict.fromkeys(("os.rename", "os.link"), slice(2)),
    "os.symlink": slice(1, 2),
}
WRITE_DENIED_MESSAGE = "rerun does not change the project; use a relative path, or --in-place"
STALE_READ_MESSAGE = "the run has changed its own copy of this file; use a relative path, or --in-place"
PATH_END = r"""[^\s'"`;|&<>(),:]*"""
PATH_IN_COMMAND = re.compile(rf"(?<![\w./}}~-])(?:~|\$\w+|\$\{{\w+\}}|(?=/)){PATH_END}")


class WriteGuard:
    def __init__(self, copy_paths: dict[str, str], temp_directory: str) -> None:
        """`copy_paths` maps each real file or directory to its path in the project copy."""
        self._copy_paths, self._temp_directory = copy_paths, temp_directory
        self._has_redirected = False  # if True, a command or database may have modified the copy
        # The project may contain the environment, and also caches if it is the home directory.
        directories = ((temp_directory, ""), (sys.prefix, ""), (os.path.expanduser("~"), "."))
        self._exemptions = [
            os.path.join(os.path.realpath(directory), start) for directory, start in directories
        ]

    def install_hooks(self) -> None:
        sys.path[:] = map(self._redirect_path, sys.path)
        for name, module in list(sys.modules.items()):
            if name.startswith("__editable__"):  # setuptools' finders
                mapping = getattr(module, "MAPPING", {})
                mapping.update({package: self._redirect_path(path) for package, path in mapping.items()})
        original_chdir = os.chdir
        os.chdir = lambda path: original_chdir(self._redirect_path(path))
        # These libraries write from compiled code, which raises no audit event.
        add_import_hook(["xarray"], self._patch_netcdf)
        add_import_hook(["h5py"], self._patch_hdf5)
        add_import_hook(["sqlite3"], self._patch_sqlite)
        protect_workers(self._copy_paths, self._temp_directory)
        sys.addaudithook(self._handle_audit_event)

    def redirect_command(self, command: str) -> str:
        """Return `command` with each path in the project replaced by the path of its copy."""

        def redirect_match(match: re.Match[str]) -> str:
            path = os.path.expanduser(os.path.expandvars(match[0].replace("\\ ", " ")))
            copy_path = self._get_copy_path(path) if os.path.isabs(path) else None
            self._has_redirected |= bool(copy_path)
            if not copy_path:
                return match[0]
            # `realpath` drops a trailing slash, which matters to `cp` and to a quoted name that follows.
            copy_path += "/" * path.endswith("/")
            return copy_path.replace(" ", "\\ ") if "\\ " in match[0] else copy_path

        for original in self._copy_paths:  # match these literally first, since they may contain spaces
            path_pattern = r"\\?\ ".join(map(re.escape, original.split(" ")))
            command = re.sub(rf"(?<![\w./}}~-]){path_pattern}{PATH_END}", redirect_match, command)
        return PATH_IN_COMMAND.sub(redirect_match, command)

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in WRITE_EVENTS:
            self._reject_writes(*arguments[WRITE_EVENTS[event]])
        elif event == "open" and arguments[2] & WRITE_FLAGS:
            self._reject_writes(arguments[0])
        elif event == "open" and self._has_redirected:
            copy_path = self._get_copy_path(arguments[0])
            if (
                copy_path
                and os.path.isfile(copy_path)
                and _get_signature(copy_path) != _get_signature(arguments[0])
            ):
                raise PermissionError(errno.EACCES, STALE_READ_MESSAGE, os.fsdecode(arguments[0]))

    def _get_copy_path(self, path: Any) -> str | None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return None
        real = os.path.realpath(os.fsdecode(path))
        for original, copy_path in self._copy_paths.items():
            prefix = os.path.join(original, "")
            exempt = tuple(directory for directory in self._exemptions if not prefix.startswith(directory))
            if os.path.join(real, "").startswith(prefix) and not os.path.join(real, "").startswith(exempt):
                return copy_path + real[len(original) :]
        return None

    def _redirect_path(self, path: Any) -> Any:
        copy_path = self._get_copy_path(path)
        return (
            copy_path
            if copy_path and (os.path.exists(copy_path) or os.path.exists(f"{copy_path}.py"))
            else path
        )

    def _reject_writes(self, *paths: Any) -> None:
        for path in filter(self._get_copy_path, paths):
            raise PermissionError(errno.EACCES, WRITE_DENIED_MESSAGE, os.fsdecode(path))

    def _patch_netcdf(self, xarray: ModuleType) -> None:
        def wrap_writer(write: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(write)
            def to_netcdf(data: Any, *args: Any, **kwargs: Any) -> Any:
                self._reject_writes(*args[:1], kwargs.get("path"), kwargs.get("filepath"))
                return write(data, *args, **kwargs)

            return to_netcdf

        for name in ("Dataset", "DataArray", "DataTree"):
            if owner := getattr(xarray, name, None):
                owner.to_netcdf = wrap_writer(owner.to_netcdf)

    def _patch_hdf5(self, h5py: ModuleType) -> None:
        original_init = h5py.File.__init__

        @functools.wraps(original_init)
        def check_and_open(file: Any, name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> None:
            if mode != "r":
                self._reject_writes(name)
            original_init(file, name, mode, *args, **kwargs)

        h5py.File.__init__ = check_and_open

    def _patch_sqlite(self, sqlite3: Any) -> None:
        """Redirect connections to the copy. They cannot be rejected, since even a read opens for writing."""
        connect = sqlite3.connect

        @functools.wraps(connect)
        def connect_to_copy(database: Any, *args: Any, **kwargs: Any) -> Any:
            uri_match = re.fullmatch(r"file:(?://)?([^?]*)(.*)", os.fsdecode(database))
            if copy_path := self._get_copy_path(unquote(uri_match[1]) if uri_match else database):
                database, self._has_redirected = (
                    f"file:{quote(copy_path)}{uri_match[2]}" if uri_match else copy_path,
                    True,
                )
            return connect(database, *args, **kwargs)

        sqlite3.connect = sqlite3.dbapi2.connect = connect_to_copy


def _get_signature(path: Any) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
