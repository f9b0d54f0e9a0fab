"""Create a temporary copy of the project, which a run can modify."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from arviz_audit.instrumentation.write_protection.lazy_copy import (
    UNREAD_ATIME,
    get_marker_path,
    is_placeholder_unused,
)
from arviz_audit.project.file_index import is_environment
from arviz_audit.rerun.git import create_linked_repository
from arviz_audit.rerun.options import RerunError

LARGE_FILE_BYTES = 16 * 2**20  # larger files do not count towards the project's size limit
MAX_COPY_BYTES = 2 * 2**30  # total size of the files that are copied eagerly
MAX_FILE_COUNT = 100_000
TEMP_DIRECTORY_PREFIX = "arviz-audit-run-"
ROOT_MARKERS = (".git", "pyproject.toml")
EXCLUDED_NAMES = {".git", ".hg", ".svn", ".jj", ".pixi", ".tox", ".nox", "node_modules", "__pycache__"} | {
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".ruff_cache",
}
PARENT_RELATIVE_PATH = re.compile(r"""["']((?:\.\./)++|\.\.["']\)? ?[/,] ?["'])([^"'/{*\n]++)""")


def find_copy_root(path: Path) -> Path:
    """Return the repository root, or else the nearest package root. `path` must have resolved parents."""
    candidates = [
        directory
        for directory in path.parents
        if any((directory / marker).exists() for marker in ROOT_MARKERS)
    ]
    for index, directory in enumerate(candidates):
        if (directory / ".git").exists():
            is_dotfiles_repo = index and directory == Path.home().resolve()
            return candidates[index - 1] if is_dotfiles_repo else directory
    if candidates:
        return candidates[0]
    return Path.cwd().resolve() if path.is_relative_to(Path.cwd().resolve()) else path.parent


def find_sibling_paths(path: Path, root: Path, code: str) -> list[Path]:
    """Return the existing paths outside `root` that `code` references with a literal such as `../data`."""
    referenced = {
        Path(os.path.normpath(path.parent.joinpath(*[".."] * prefix.count(".."), name)))
        for prefix, name in PARENT_RELATIVE_PATH.findall(code)
    }
    external = (
        candidate
        for candidate in referenced
        if not (candidate.is_relative_to(root) or root.is_relative_to(candidate))
    )
    return sorted(filter(os.path.exists, external))


def to_copy_path(path: Path) -> Path:
    """Return the copy's relative path for `path`, at the same depth so that `../` cannot escape the copy."""
    return Path("copy", *path.parts[1:])


class CopyManifest:
    """The paths to copy, keyed by their destination in `temp_directory`. No symlink points outside the copy.

    Raises `RerunError` as soon as the project exceeds a size limit.
    """

    def __init__(self, root: Path, sibling_paths: Iterable[Path] = ()) -> None:
        self.root, self.sibling_paths = root, tuple(sibling_paths)
        self.directories: list[Path] = []
        self.files: dict[Path, Path] = {}
        self.symlinks: dict[Path, Path] = {}
        self.copy_roots = {root: to_copy_path(root)}  # `root`, sibling paths and external symlink targets
        self.file_stats: dict[Path, os.stat_result] = {}  # by source path
        self._total_bytes = 0
        self._pending = [(root, to_copy_path(root))]
        self._scan_pending()
        for sibling in self.sibling_paths:
            self._add_path(sibling, to_copy_path(sibling), is_external=True)
            self._scan_pending()

    def _scan_pending(self) -> None:
        while self._pending:
            directory, copy_path = self._pending.pop()
            self.directories.append(copy_path)
            with suppress(OSError):  # the run could not read an unreadable directory either
                for source in list(directory.iterdir()):
                    with suppress(OSError):
                        self._add_path(source, copy_path / source.name)

    def _add_path(self, source: Path, copy_path: Path, is_external: bool = False) -> None:
        if source.name in EXCLUDED_NAMES or source.name.startswith(TEMP_DIRECTORY_PREFIX):
            return
        is_link = is_external or source.is_symlink() or source in self.copy_roots
        if is_link:
            source = Path(os.path.realpath(source))
            if ancestor := next(
                (path for path in (source, *source.parents) if path in self.copy_roots), None
            ):
                self.symlinks[copy_path] = self.copy_roots[ancestor] / source.relative_to(ancestor)
                return
        if source.is_file():
            self.files[copy_path] = source
            self.file_stats[source] = stat = source.stat()
            self._total_bytes += stat.st_size if stat.st_size <= LARGE_FILE_BYTES else 0
        elif source.is_dir() and not is_environment(str(source)):
            self._pending.append((source, copy_path))
        else:
            return
        if is_link:
            self.copy_roots[source] = copy_path
        if self._total_bytes > MAX_COPY_BYTES or len(self.files) + len(self.directories) > MAX_FILE_COUNT:
            raise RerunError(
                f"The project at {self.root} is too large to copy: it has over {MAX_FILE_COUNT:,} files, or "
                f"{MAX_COPY_BYTES / 2**30:g} GB in files of up to {LARGE_FILE_BYTES // 2**20} MB. "
                "`rerun --in-place` runs without a copy, and lets the code overwrite files."
            )

    def find_changed_files(self) -> list[Path]:
        """Return the source files that were added, changed or removed since this manifest was built."""
        current_stats = CopyManifest(self.root, self.sibling_paths).file_stats

        def get_signature(stat: os.stat_result | None) -> object:
            return stat and (stat.st_size, stat.st_mtime_ns, stat.st_mode)

        changed = [
            path
            for path in {*self.file_stats, *current_stats}
            if get_signature(self.file_stats.get(path)) != get_signature(current_stats.get(path))
        ]
        return sorted(
            path
            for path in changed
            if not (path in current_stats and _is_redirected_output(current_stats[path]))
        )


def _is_redirected_output(stat: os.stat_result) -> bool:
    """Return whether `stat` is that of this process's stdout or stderr, as with `2> log.txt`."""
    with suppress(OSError):
        return any(os.path.samestat(stat, os.fstat(descriptor)) for descriptor in (1, 2))
    return False


class ProjectCopy:
    """The files of a `CopyManifest`, copied to a temporary directory.

    Files are copied smallest first, up to `MAX_COPY_BYTES` in total. Each remaining file that the code does
    not name gets a sparse placeholder of its size, which the instrumentation fills when the code opens it. If
    anything else reads a placeholder, its access time shows that the run is invalid.
    """

    def __init__(
        self, manifest: CopyManifest, temp_directory: Path, is_referenced: Callable[[Path], bool]
    ) -> None:
        self.root = temp_directory / to_copy_path(manifest.root)
        self.copy_roots = {
            str(source): str(temp_directory / copy_path) for source, copy_path in manifest.copy_roots.items()
        }
        self.placeholders: dict[str, str] = {}  # source path by placeholder path
        self._manifest, self._temp_directory, self._is_referenced = manifest, temp_directory, is_referenced

    def copy_files(self, is_cancelled: Callable[[], bool]) -> None:
        manifest, temp_directory = self._manifest, self._temp_directory
        for directory in [
            *manifest.directories,
            *(copy_path.parent for copy_path in manifest.copy_roots.values()),
        ]:
            (temp_directory / directory).mkdir(parents=True, exist_ok=True)
        can_defer = _supports_access_times(temp_directory)
        total_bytes = 0
        for copy_path, source in sorted(
            manifest.files.items(), key=lambda item: manifest.file_stats[item[1]].st_size
        ):
            if is_cancelled():
                return
            stat = manifest.file_stats[source]
            total_bytes += stat.st_size
            if can_defer and total_bytes > MAX_COPY_BYTES and not self._is_referenced(copy_path):
                _make_placeholder(temp_directory / copy_path, stat.st_size, stat.st_mtime_ns)
                self.placeholders[str(temp_directory / copy_path)] = str(source)
            else:
                with suppress(PermissionError, FileNotFoundError):
                    shutil.copy2(source, temp_directory / copy_path)
        for copy_path, target in manifest.symlinks.items():
            (temp_directory / copy_path).parent.mkdir(parents=True, exist_ok=True)
            (temp_directory / copy_path).symlink_to(
                temp_directory / target, target_is_directory=(temp_directory / target).is_dir()
            )
        if (manifest.root / ".git").exists():
            create_linked_repository(manifest.root, self.root)

    def drop_replaced_placeholders(self) -> None:
        """Stop tracking the placeholders that were overwritten while the run was prepared."""
        self.placeholders = {
            path: source for path, source in self.placeholders.items() if is_placeholder_unused(path, source)
        }

    def find_unfilled_reads(self) -> list[Path]:
        """Return the placeholders that the run used without their being filled with the real content."""
        return [
            Path(path)
            for index, (path, source) in enumerate(self.placeholders.items())
            if not is_placeholder_unused(path, source)
            and not os.path.exists(get_marker_path(str(self._temp_directory), index))
        ]


def _make_placeholder(path: Path, size: int, mtime_ns: int) -> None:
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, ns=(UNREAD_ATIME * 10**9, mtime_ns))


def _supports_access_times(directory: Path) -> bool:
    test_file = directory / "trial"
    _make_placeholder(test_file, 1, 2 * UNREAD_ATIME * 10**9)
    test_file.read_bytes()
    return test_file.stat().st_atime != UNREAD_ATIME
