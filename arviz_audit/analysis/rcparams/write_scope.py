"""Find the rcParams writes in other files that may run in the same process as a given file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.analysis.rcparams.arvizrc import read_configured_fields
from arviz_audit.analysis.rcparams.writes import (
    FUNCTION_LIFETIMES,
    RcParamsWrite,
    WriteLifetime,
    iter_rcparams_aliases,
    iter_rcparams_writes,
    may_write_rcparams,
)
from arviz_audit.analysis.reachability.search import (
    ModuleMember,
    ReachabilitySearch,
    create_member_search,
    iter_referenced_members,
)
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import ReadError
from arviz_audit.documents.formats import is_documentation_file, read_bytes
from arviz_audit.documents.ipython_syntax import is_python_block
from arviz_audit.documents.python_parser import ParseError, parse_block
from arviz_audit.documents.words import extract_words
from arviz_audit.libraries.rcparams_keys import INTERVAL_FIELDS
from arviz_audit.project.file_index import find_project_root, has_nested_repositories, list_project_files
from arviz_audit.project.import_graph import ImportGraph, read_code_blocks, read_source_code
from arviz_audit.project.import_scanner import list_imported_notebooks, scan_executed_files
from arviz_audit.project.module_index import Module, SourceCode, load_module
from arviz_audit.project.quarto_includes import find_include_group


class RcParamsWriteIndex:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.import_graph = ImportGraph(root)
        self._resolve_write = cache(self._apply_usage)
        self._get_process_files = cache(self._find_process_files)
        self._write_search: ReachabilitySearch[Path] = ReachabilitySearch(
            lambda path: None if self.find_writes([path]) else self.import_graph.get_dependencies(path)
        )

    def find_writes(self, files: Iterable[Path | str]) -> list[RcParamsWrite]:
        writes = (write for file in files for write in _find_file_writes(str(file)))
        return list(filter(None, map(self._resolve_write, writes)))

    def _apply_usage(self, write: RcParamsWrite) -> RcParamsWrite | None:
        """Return `write`, adjusted for how other files use its file; None if it is an unused alias."""
        if write.lifetime is WriteLifetime.SCRIPT and write.path in self.import_graph.executed_scripts:
            return replace(write, lifetime=WriteLifetime.PROCESS, is_opaque=True)
        if not write.alias:
            return write
        importers = self.import_graph.compute_reverse_closure(write.path) - {write.path}
        return (
            write
            if any(write.alias in extract_words(read_source_code(importer).text) for importer in importers)
            else None
        )

    @cached_property
    def module_writes(self) -> list[RcParamsWrite]:
        return self.find_writes(self.import_graph.list_files(modules=True))

    @cached_property
    def has_import_time_writes(self) -> bool:
        """True if some module may change the rcParams of code that imports it."""
        return any(write.affects_importers for write in self.module_writes)

    @cached_property
    def has_interpretable_writes(self) -> bool:
        """True if interpreting imported code may reveal the values that are written."""
        return any(write.is_interpretable for write in self.module_writes)

    @cached_property
    def _non_module_writes(self) -> list[RcParamsWrite]:
        """The writes in notebooks, plus one for each file whose directory has an `arvizrc`."""
        names = self.import_graph.list_files(modules=False)
        fields = {
            os.path.dirname(name): read_configured_fields(Path(name))
            for name in names
            if name.endswith("arvizrc")
        }
        return self.find_writes(names) + [
            RcParamsWrite((Path(name), None, 0, 0), fields[directory], WriteLifetime.BLOCK)
            for name in list_project_files(self._root)
            if fields.get(directory := os.path.dirname(name))
        ]

    def _find_process_files(self, path: Path, include_importers: bool) -> set[Path]:
        """Return the files that `path` runs and, with `include_importers`, all that its importers run."""
        return self.import_graph.compute_closure(
            self.import_graph.compute_reverse_closure(path) if include_importers else [path]
        )

    def may_import_write(self, path: Path) -> bool:
        """Return whether importing the module at `path` runs a module that has an rcParams write."""
        return self.has_interpretable_writes and self._write_search.can_reach_goal([path])

    def find_enclosing_rc_contexts(self, path: Path) -> list[RcParamsWrite]:
        """Return the `with` blocks in other files' functions that may call a function of `path`."""
        blocks = (write for write in self.module_writes if write.lifetime in FUNCTION_LIFETIMES)
        return [
            block
            for block in blocks
            if block.path != path and path in self._get_process_files(block.path, True)
        ]

    def _may_share_process(self, write: RcParamsWrite, path: Path) -> bool:
        if path in self._get_process_files(write.path, False):  # fast path: needs no reverse index
            return True
        return not write.is_scoped and path in self._get_process_files(write.path, True)

    def iter_external_writes(
        self, path: Path, source: SourceCode, functions: set[str], *, may_be_run_by_others: bool
    ) -> Iterator[RcParamsWrite]:
        """Yield the writes in other files that may affect `functions` in `path`, cheapest to find first."""

        def is_relevant(write: RcParamsWrite) -> bool:
            is_local_arvizrc = (
                not write.location[3] and write.path.parent == path.parent
            )  # its values are known
            return write.path != path and not is_local_arvizrc and write.function in ("", *functions)

        yield from filter(is_relevant, self._find_imported_writes(path, source))
        for write in filter(is_relevant, self._iter_all_writes()) if may_be_run_by_others else ():
            if self._may_share_process(write, path):
                yield write

    def _iter_all_writes(self) -> Iterator[RcParamsWrite]:
        yield from self.module_writes
        yield from self._non_module_writes

    def _find_imported_writes(self, path: Path, source: SourceCode) -> list[RcParamsWrite]:
        writes = self.find_writes(find_include_group(path))
        runs_notebook = scan_executed_files(source.text) or list_imported_notebooks(source.imports)
        if self.has_import_time_writes or runs_notebook or has_nested_repositories(self._root):
            direct_imports = self.import_graph.find_dependencies(path, source)
            if self._write_search.can_reach_goal(direct_imports):
                writes += self.find_writes(sorted(self.import_graph.compute_closure(direct_imports) - {path}))
        writes = [write for write in writes if write.affects_importers]
        if any(write.is_scoped for write in writes) and not may_reach_write(
            source, extract_words(source.text)
        ):
            return [write for write in writes if not write.is_scoped]
        return writes


@cache_per_run()
def _find_file_writes(name: str) -> tuple[RcParamsWrite, ...]:
    path = Path(name)
    if path.suffix != ".ipynb" and not _may_have_write(path):  # notebooks are faster to decode than to scan
        return ()
    if path.suffix == ".py":
        return find_module_writes(load_module(path))
    source, writes = read_source_code(path), list[RcParamsWrite]()
    for block in read_code_blocks(path):
        if may_write_rcparams(block.text) and is_python_block(block):
            with suppress(ParseError):  # a cell with a syntax error writes nothing
                writes += iter_rcparams_writes(path, source, parse_block(block))
    return tuple(writes)


def _may_have_write(path: Path) -> bool:
    with suppress(ReadError):
        raw = read_bytes(path)
        return not is_documentation_file(path, raw) and may_write_rcparams(raw.decode(errors="replace"))
    return False


@cache_per_run()
def find_module_writes(module: Module) -> tuple[RcParamsWrite, ...]:
    if not may_write_rcparams(module.text):
        return ()
    writes = list(iter_rcparams_aliases(module))
    sources = {"": module.top_level_text} | {
        name: definition.text for name, definition in module.definitions.items()
    }
    for name in (name for name, text in sources.items() if may_write_rcparams(text)):
        code = module.parse_code(name)
        writes += (
            iter_rcparams_writes(module.path, module, code)
            if code
            else [RcParamsWrite((module.path, None, 0, 1), INTERVAL_FIELDS)]
        )
    return tuple(writes)


@cache_per_run()
def get_write_search() -> ReachabilitySearch[ModuleMember]:
    return create_member_search(
        lambda module, features: (
            features.has_rcparams_reference
            and any(write.is_interpretable for write in find_module_writes(module))
        )
    )


def may_reach_write(source: SourceCode, words: frozenset[str]) -> bool:
    """Return whether code in `source` that contains `words` may call a function that writes rcParams."""
    return get_write_search().can_reach_goal(iter_referenced_members(source, words))


@cache_per_run()
def get_write_index(root: Path) -> RcParamsWriteIndex:
    return RcParamsWriteIndex(root)


@cache_per_run()
def get_write_index_for_file(path: Path) -> RcParamsWriteIndex:
    return get_write_index(find_project_root(path.parent))
