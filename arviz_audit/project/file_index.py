"""Find the root directory of a file's project, list its files, and resolve imports to paths."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arviz_audit.core.run_cache import cache_per_run

LIBRARIES = "arviz arviz_base arviz_stats arviz_plots pymc pymc3 bambi numpy pandas scipy xarray matplotlib"
EXTERNAL_MODULES = {*sys.stdlib_module_names, *LIBRARIES.split()}
PROJECT_MARKER = (
    r"(?:pyproject|pixi|arviz-audit)\.toml|setup\.(?:py|cfg)|Pipfile|requirements.*|environment.*"
)
CODE_SUFFIXES = (".py", ".ipynb", ".qmd", ".md", ".myst")
INDEXED_SUFFIXES = (*CODE_SUFFIXES, ".rst", ".tex", "arvizrc")
OTHER_SCRIPT_SUFFIXES = (".sh", ".ipy", ".pyw", ".Rmd")
TOOL_DIRECTORIES = frozenset(
    {".git", ".hg", ".svn", ".jj"}
    | {".ipynb_checkpoints", ".virtual_documents", ".jupyter_cache", ".quarto", "__pycache__"}
    | {".venv", ".tox", ".nox", ".pixi", "site-packages", "node_modules"}
)
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def is_environment(directory: str) -> bool:
    return any(os.path.exists(os.path.join(directory, marker)) for marker in ENVIRONMENT_MARKERS)


@cache_per_run()
def list_directory(directory: Path) -> frozenset[str]:
    try:
        return frozenset(os.listdir(directory))
    except OSError, ValueError:  # `ValueError` for a path with a null character
        return frozenset()


@cache_per_run()
def list_ancestor_directories(directory: Path) -> tuple[Path, ...]:
    """Return the absolute `directory` and its parents, nearest first, up to the repository root."""
    if directory.parent == directory or ".git" in list_directory(directory):
        return (directory,)
    return (directory, *list_ancestor_directories(directory.parent))


@cache_per_run()
def find_project_root(directory: Path) -> Path:
    """Return the repository root or, outside a repository, the highest directory with project files."""
    ancestors = list_ancestor_directories(directory)
    if ".git" in list_directory(ancestors[-1]):
        return ancestors[-1]
    from tempfile import gettempdir

    shared_directories = {Path.home(), *Path.home().parents, Path(gettempdir())}
    candidates = [parent for parent in ancestors[1:] if parent not in shared_directories]
    with_marker = [
        parent
        for parent in candidates
        if any(re.fullmatch(PROJECT_MARKER, name) for name in list_directory(parent))
    ]
    with_code = [
        parent
        for parent in candidates[:2]
        if any(name.endswith(CODE_SUFFIXES[:2]) for name in list_directory(parent))
    ]
    return min([directory, *with_marker, *with_code], key=lambda parent: len(parent.parts))


class _FileIndex(Struct):
    files: list[str] = []
    possible_scripts: list[str] = []
    has_repository: bool = False


def list_project_files(root: Path) -> Sequence[str]:
    """Return the code, `arvizrc` and documentation files. Git-ignored files count, since they can run."""
    return _build_file_index(root).files


def has_nested_repositories(root: Path) -> bool:
    """Return whether `root` has nested repositories, whose files are not indexed but can be imported."""
    return _build_file_index(root).has_repository


def iter_unparsed_scripts(root: Path) -> Iterator[Path]:
    """Yield the scripts under `root` that can start Python but are not parsed, such as shell scripts."""
    for path in map(Path, _build_file_index(root).possible_scripts):
        if path.is_file() and (path.suffix or path.name == "Makefile" or _has_shebang(path)):
            yield path


def _has_shebang(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"#!"
    return False


@cache_per_run()
def _build_file_index(root: Path) -> _FileIndex:
    index = _FileIndex()
    for directory, subdirectories, names in os.walk(root):
        entries = {*names, *subdirectories}
        if directory != str(root) and not entries.isdisjoint((".git", *ENVIRONMENT_MARKERS)):
            index.has_repository |= ".git" in entries
            subdirectories.clear()
            continue
        subdirectories[:] = [name for name in subdirectories if name not in TOOL_DIRECTORIES]
        for name in names:
            if name.endswith(INDEXED_SUFFIXES):
                index.files.append(os.path.join(directory, name))
            elif name.endswith(OTHER_SCRIPT_SUFFIXES) or ("." not in name and name[0].isalpha()):
                index.possible_scripts.append(os.path.join(directory, name))
    index.files.sort()
    return index


@cache_per_run()
def _find_import_root(directory: Path, top_level: str) -> Path | None:
    """Return the directory that contains the project module or package `top_level`, from `directory`."""
    for ancestor in list_ancestor_directories(directory):
        names = list_directory(ancestor)
        if top_level in names or f"{top_level}.py" in names:
            return ancestor
        if "src" in names and {top_level, f"{top_level}.py"} & list_directory(ancestor / "src"):
            return ancestor / "src"
    return None


@cache_per_run()
def resolve_import_path(directory: Path, dotted: str) -> Path | None:
    """Return the suffixless path that `dotted` imports from `directory`; None if it is not project code."""
    name = dotted.lstrip(".")
    parts, level = name.split(".") if name else [], len(dotted) - len(name)
    if level:
        return (directory, *directory.parents)[min(level - 1, len(directory.parents))].joinpath(*parts)
    import_root = (
        _find_import_root(directory, parts[0]) if parts and parts[0] not in EXTERNAL_MODULES else None
    )
    return import_root and import_root.joinpath(*parts)
