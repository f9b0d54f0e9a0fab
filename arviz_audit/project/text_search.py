"""Search the text of the other project files. Few documents need this, so no index is built in advance."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import FileSkipped, ReadError
from arviz_audit.documents.formats import read_bytes, read_document
from arviz_audit.documents.words import extract_words
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.project.file_index import find_project_root, list_project_files
from arviz_audit.project.import_graph import read_source_code
from arviz_audit.project.quarto_includes import find_include_group

MAX_CACHED_CONTEXTS = 256


def _iter_file_contents(root: Path) -> Iterator[tuple[str, bytes]]:
    for name in sorted(list_project_files(root), key=lambda name: not name.endswith(".py")):
        with suppress(ReadError):
            yield name, read_bytes(Path(name))


@cache_per_run()
def _find_files_containing(root: Path, word: str, line_prefix_pattern: str) -> tuple[str, ...]:
    """Return up to two files in which `word` follows a match of `line_prefix_pattern` on the same line.

    Two are enough to find one other than the file being checked.
    """
    matches: list[str] = []
    for name, raw in _iter_file_contents(root):
        offset = raw.find(word.encode())
        while offset >= 0 and not re.search(
            line_prefix_pattern.encode(), raw[max(offset - 200, 0) : offset].rpartition(b"\n")[2]
        ):
            offset = raw.find(word.encode(), offset + 1)
        matches += [name] if offset >= 0 else []
        if matches[1:]:
            break
    return tuple(matches)


def is_in_another_file(path: Path, word: str, line_prefix_pattern: str = "") -> bool:
    return any(
        name != str(path)
        for name in _find_files_containing(find_project_root(path.parent), word, line_prefix_pattern)
    )


def is_imported(path: Path) -> bool:
    """Return whether another file may import or run the module at `path`."""
    return path.stem == "__init__" or is_in_another_file(path, path.stem, r"import|from|run")


@cache_per_run()
def _get_words(path: Path) -> frozenset[str]:
    return extract_words(read_source_code(path).text)


@cache_per_run()
def _find_dependent_paths(path: Path) -> list[Path]:
    """Return the files that can read the globals of `path`: its importers, and the scripts they run."""
    graph = get_write_index_for_file(path).import_graph
    importers = graph.compute_reverse_closure(path)
    runners = importers if path in graph.executed_scripts else [path]
    scripts = graph.compute_closure(runners) & graph.executed_scripts
    return sorted((importers | scripts | set(find_include_group(path))) - {path})


def find_dependent_paths(context: LintContext, word: str) -> list[Path]:
    """Return the document's dependents that contain `word`. Only editing commands build the import graph."""
    paths = _find_dependent_paths(context.document.path.absolute()) if context.settings.is_editing else []
    return [path for path in paths if word in _get_words(path)]


def is_run_as_script(context: LintContext) -> bool:
    """Return whether another file runs this one as `__main__`, as `%run` does."""
    path = context.document.path.absolute()
    return (
        context.settings.is_editing and path in get_write_index_for_file(path).import_graph.executed_scripts
    )


def load_dependents(context: LintContext, word: str) -> list[LintContext]:
    """Return the contexts of the files that can read this file's globals and contain `word`."""
    return _load_contexts(context, find_dependent_paths(context, word))


def load_dependencies(context: LintContext, word: str, *, is_definition: bool = False) -> list[LintContext]:
    """Return the contexts of the files that this one imports or runs, and that contain or define `word`."""
    paths = [path for path in _find_dependency_paths(context) if word in _get_words(path)]
    if is_definition:
        paths = [
            path for path in paths if re.search(rf"(?:def|class) +{word}\b", read_source_code(path).text)
        ]
    return _load_contexts(context, paths)


@cache_per_context
def _find_dependency_paths(context: LintContext) -> list[Path]:
    path = context.document.path.absolute()
    return (
        sorted(get_write_index_for_file(path).import_graph.compute_closure([path]) - {path})
        if context.settings.is_editing
        else []
    )


def _load_contexts(context: LintContext, paths: Iterable[Path]) -> list[LintContext]:
    return [other for path in paths if (other := _load_context(path, context.settings))]


@cache_per_run(MAX_CACHED_CONTEXTS)
def _load_context(path: Path, settings: FileSettings) -> LintContext | None:
    with suppress(ReadError, FileSkipped):
        return LintContext(read_document(path, read_bytes(path)), settings)
    return None
