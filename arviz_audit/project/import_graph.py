"""The graph of which project files import or run which others."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.analysis.reachability.search import iter_reachable
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Block, FileSkipped, ReadError
from arviz_audit.documents.formats import is_documentation_file, read_bytes, read_document
from arviz_audit.documents.words import extract_words
from arviz_audit.project.file_index import (
    EXTERNAL_MODULES,
    list_ancestor_directories,
    list_directory,
    list_project_files,
    resolve_import_path,
)
from arviz_audit.project.import_scanner import (
    Import,
    has_computed_import,
    list_imported_notebooks,
    scan_dynamic_import_names,
    scan_executed_files,
)
from arviz_audit.project.module_index import Module, SourceCode, find_module, load_module
from arviz_audit.project.quarto_includes import find_include_group


class ImportGraph:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._dependencies: dict[Path, set[Path]] = {}

    def list_files(self, *, modules: bool) -> list[str]:
        return [name for name in list_project_files(self._root) if name.endswith(".py") == modules]

    @cached_property
    def _paths_by_name(self) -> Mapping[str, list[Path]]:
        """The project's files by file name, and its modules also by the last component of their name."""
        index = defaultdict(list)
        for path in map(Path, list_project_files(self._root)):
            index[path.name].append(path)
            if path.suffix == ".py":
                index[get_module_name(path)].append(path)
        return dict(index)

    def find_dependencies(self, path: Path, source: SourceCode) -> set[Path]:
        """Return the files that `source`, the code of `path`, imports or runs directly."""
        dependencies = {*_iter_package_inits(path), *_iter_conftests(path)}
        for dotted, name in {(imported.module, imported.name) for imported in source.imports}:
            dependencies.update(self._iter_imported_paths(source, dotted, name))
        for name in scan_dynamic_import_names(source.text):
            dependencies.update(self._resolve_string_import(source, name))
        names = scan_executed_files(source.text) + list_imported_notebooks(source.imports)
        dependencies.update(file for name in names for file in self._paths_by_name.get(name, ()))
        if has_computed_import(source.text):
            dependencies.update(
                Path(name)
                for name in self.list_files(modules=True)
                if name.startswith(f"{source.directory}{os.sep}")
            )
        return dependencies

    def is_project_import(self, source: SourceCode, imported: Import, words: frozenset[str]) -> bool:
        """Return whether `imported` is a project module on the path or in a directory named in `words`."""
        if imported.module[0] == "." or _contains_python_code(
            resolve_import_path(source.directory, imported.module)
        ):
            return True
        top_level = imported.module.partition(".")[0]
        stems = (
            path.parent if path.stem == "__init__" else path
            for path in self._paths_by_name.get(top_level, ())
        )
        return any(extract_words(stem.parent.name) <= words for stem in stems)

    def has_file(self, name: str) -> bool:
        return name in self._paths_by_name

    def _resolve_string_import(self, source: SourceCode, name: str) -> Iterable[Path]:
        if name.endswith(".py"):
            files = self._paths_by_name.get(name.rpartition("/")[2], ())
            return (file for file in files if file.as_posix().endswith(name.lstrip("./")))
        return (
            self._iter_imported_paths(source, name, "")
            if "/" not in name and resolve_import_path(source.directory, name)
            else ()
        )

    def _iter_imported_paths(self, source: SourceCode, dotted: str, name: str) -> Iterator[Path]:
        for module in self._iter_candidate_modules(source, dotted, name):
            yield module.path
            submodule_names = (
                module.submodule_names & extract_words(module.text) if name == "*" else [name]
            )  # may be in `__all__`
            yield from (
                submodule.path for submodule in map(module.get_submodule, submodule_names) if submodule
            )

    def _iter_candidate_modules(self, source: SourceCode, dotted: str, name: str) -> Iterator[Module]:
        directory, top_level = source.directory, dotted.partition(".")[0]
        nearest = (stem := resolve_import_path(directory, dotted)) and find_module(stem)
        if nearest:
            yield nearest
        is_unambiguous = (
            nearest and nearest.path.name in list_directory(nearest.directory) and not source.uses_sys_path
        )
        if top_level not in EXTERNAL_MODULES and not is_unambiguous:  # `sys.path` may include any directory
            yield from map(load_module, self._find_by_dotted_suffix(dotted, name))
        elif (
            top_level in EXTERNAL_MODULES
            and f"{top_level}.py" in list_directory(directory)
            and "__init__.py" not in list_directory(directory)
        ):
            yield load_module(directory / f"{top_level}.py")  # shadows the library for scripts in `directory`

    def _find_by_dotted_suffix(self, dotted: str, name: str) -> Iterator[Path]:
        for parts in (dotted.split("."), [*dotted.split("."), name]):
            for path in self._paths_by_name.get(parts[-1], ()):
                stem = path.parent if path.stem == "__init__" else path.with_suffix("")
                if list(stem.parts[-len(parts) :]) == parts:
                    yield path

    def get_dependencies(self, path: Path) -> set[Path]:
        if path not in self._dependencies:
            self._dependencies[path] = self.find_dependencies(path, read_source_code(path))
        return self._dependencies[path]

    def compute_closure(self, starts: Iterable[Path]) -> set[Path]:
        """Return `starts` and all the files that they transitively import or run."""
        return set(iter_reachable(starts, self.get_dependencies))

    @cached_property
    def _importers(self) -> Mapping[Path, list[Path]]:
        index = defaultdict(list)
        for path in map(Path, list_project_files(self._root)):
            for dependency in self.get_dependencies(path):
                index[dependency].append(path)
        return dict(index)

    def compute_reverse_closure(self, path: Path) -> set[Path]:
        """Return `path` and all the files that transitively import or run it."""
        return set(iter_reachable([path], lambda file: self._importers.get(file, ())))

    @cached_property
    def executed_scripts(self) -> set[Path]:
        """The files that another file executes in its own process other than by an import."""
        sources = (read_source_code(Path(name)) for name in list_project_files(self._root))
        names = {name for source in sources for name in scan_executed_files(source.text)}
        return {file for name in names for file in self._paths_by_name.get(name, ())}

    def has_importers(self, path: Path) -> bool:
        return bool(find_include_group(path)) or any(
            importer != path for importer in self._importers.get(path, ())
        )


def get_module_name(path: Path) -> str:
    """Return the last component of the dotted module name of `path`."""
    return path.parent.name if path.stem == "__init__" else path.stem


def _contains_python_code(stem: Path | None) -> bool:
    """Return whether `stem` is a module or has modules. A data directory shadows no installed package."""
    if stem is None:
        return False
    return f"{stem.name}.py" in list_directory(stem.parent) or any(
        name.endswith(".py") for name in list_directory(stem)
    )


def _iter_package_inits(path: Path) -> Iterator[Path]:
    for directory in list_ancestor_directories(path.parent) if path.suffix == ".py" else ():
        if "__init__.py" not in list_directory(directory):
            return
        yield directory / "__init__.py"


def is_test_file(path: Path) -> bool:
    return path.name.startswith("test") or path.stem.endswith("_test") or path.name == "conftest.py"


def _iter_conftests(path: Path) -> Iterator[Path]:
    if is_test_file(path):
        yield from (
            directory / "conftest.py"
            for directory in list_ancestor_directories(path.parent)
            if "conftest.py" in list_directory(directory)
        )


@cache_per_run()
def read_code_blocks(path: Path) -> list[Block]:
    """Return the executable blocks of `path`, without outputs, which would keep the file in memory."""
    with suppress(ReadError, FileSkipped):
        raw = read_bytes(path)
        blocks = (
            read_document(path, raw).code_blocks
            if path.suffix and not is_documentation_file(path, raw)
            else []
        )
        return [replace(block, outputs=()) for block in blocks if not block.is_display_only]
    return []


def read_source_code(path: Path) -> SourceCode:
    if path.suffix == ".py":
        return load_module(path)
    return SourceCode(path.parent, "\n".join(block.text for block in read_code_blocks(path)))
