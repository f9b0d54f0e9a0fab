"""Walk a directory for supported files, and test whether a walk would include a given path."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from arviz_audit.documents.formats import READERS
from arviz_audit.project.file_index import (
    TOOL_DIRECTORIES,
    is_environment,
    list_ancestor_directories,
    list_directory,
)
from arviz_audit.workspace.config import ConfigResolver
from arviz_audit.workspace.gitignore import PathPatterns


class DiscoveredPath(Struct, frozen=True):
    path: str  # absolute
    read_error: str = ""  # why this directory could not be listed
    is_in_nested_repo: bool = False  # in a repository nested under the walked directory


class DirectoryFilter(Struct, frozen=True):
    """The patterns that exclude entries of one directory."""

    gitignores: tuple[PathPatterns, ...] = ()  # innermost first
    excludes: tuple[PathPatterns, ...] = ()

    def is_excluded(self, path: str, *, is_directory: bool) -> bool:
        if is_directory:
            if os.path.basename(path) in TOOL_DIRECTORIES:
                return True
            if is_environment(path):
                return True
        elif os.path.splitext(path)[1].lower() not in READERS:
            return True
        if any(patterns.match_path(path, is_directory=is_directory) for patterns in self.excludes):
            return True
        matches = (patterns.match_path(path, is_directory=is_directory) for patterns in self.gitignores)
        return next((match for match in matches if match is not None), False)


class FileWalker:
    def __init__(self, config_resolver: ConfigResolver) -> None:
        self._config_resolver = config_resolver
        self._filters: dict[str, DirectoryFilter] = {}

    def iter_files(self, root: str) -> Iterator[DiscoveredPath]:
        """Yield the files under the absolute `root`. Directory symlinks are not followed, to avoid cycles."""
        pending = [(root, False)]
        while pending:
            directory, is_in_nested_repo = pending.pop()
            try:
                with os.scandir(directory) as scanner:
                    entries = [(entry.path, entry.is_dir(follow_symlinks=False)) for entry in scanner]
            except OSError as error:
                yield DiscoveredPath(directory, f"it is a folder that cannot be listed ({error.strerror})")
                continue
            directory_filter = self._get_filter(directory)
            for path, is_directory in entries:
                if directory_filter.is_excluded(path, is_directory=is_directory):
                    continue
                if is_directory:
                    pending.append((path, is_in_nested_repo or _is_nested_repository(path, root)))
                else:
                    yield DiscoveredPath(path, is_in_nested_repo=is_in_nested_repo)

    def is_included(self, path: str) -> bool:
        """Return whether a walk from the repository root would reach the absolute `path`."""
        is_directory = os.path.isdir(path)
        while not (is_directory and _is_root_directory(path)):
            directory = os.path.dirname(path)
            if self._get_filter(directory).is_excluded(path, is_directory=is_directory):
                return False
            path, is_directory = directory, True
        return True

    def _get_filter(self, directory: str) -> DirectoryFilter:
        if directory not in self._filters:
            inherited = (
                ()
                if _is_root_directory(directory)
                else self._get_filter(os.path.dirname(directory)).gitignores
            )
            # A walk enters an ignored directory only if the user named it, so drop the patterns that ignore
            # it.
            applicable = (
                patterns for patterns in inherited if not patterns.match_path(directory, is_directory=True)
            )
            self._filters[directory] = DirectoryFilter(
                (*_read_gitignore(directory), *applicable), self._config_resolver.get_excludes(directory)
            )
        return self._filters[directory]


def _is_root_directory(directory: str) -> bool:
    return os.path.dirname(directory) == directory or os.path.lexists(os.path.join(directory, ".git"))


def _is_nested_repository(directory: str, root: str) -> bool:
    """Return whether `directory` is a repository within the one at `root`. Sibling clones are not nested."""
    return _is_root_directory(directory) and ".git" in list_directory(
        list_ancestor_directories(Path(root))[-1]
    )


def _read_gitignore(directory: str) -> tuple[PathPatterns, ...]:
    path = os.path.join(directory, ".gitignore")
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ()
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return (PathPatterns(directory, file.read().split("\n")),)
