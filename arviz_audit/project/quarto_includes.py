"""Resolve Quarto's `{{< include >}}`, which runs several files in one kernel with shared imports."""

import os
from contextlib import suppress
from pathlib import Path

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import ReadError
from arviz_audit.documents.formats import read_bytes
from arviz_audit.project.file_index import find_project_root, list_project_files
from arviz_audit.project.import_scanner import Import, scan_imports

INCLUDE = compile_lazily(r"""\{\{< *+include ++["']?([^"'>\n]+?)["']? *+>\}\}""")


@cache_per_run()
def _read_text(path: Path) -> str:
    with suppress(ReadError, ValueError):
        return read_bytes(path).decode("utf-8-sig", "replace")
    return ""


@cache_per_run()
def _build_include_graph(root: Path) -> dict[Path, set[Path]]:
    """Return, for each Quarto file under `root` that has includes, the files that it includes."""
    files = (Path(name) for name in list_project_files(root) if name.endswith(".qmd"))
    return {
        file: {
            _normalize_path(root / name[1:] if name.startswith("/") else file.parent / name) for name in names
        }
        for file in files
        if (names := INCLUDE.findall(_read_text(file)))
    }


def find_include_group(path: Path) -> list[Path]:
    """Return the files that `path` includes, the files that include it, and their other includes."""
    if path.suffix != ".qmd":
        return []
    graph = _build_include_graph(find_project_root(path.parent))
    group = [path]
    for file in group:  # `group` grows during the iteration; this loop adds the including files
        group += [other for other, included in graph.items() if file in included and other not in group]
    for file in group:
        group += sorted(graph.get(file, set()).difference(group))
    return group[1:]


def collect_shared_imports(path: Path) -> dict[str, Import]:
    """Return the imports of the other files in the include group of `path`, keyed by local name."""
    return {
        imported.local_name: imported
        for file in find_include_group(path)
        for imported in scan_imports(_read_text(file))
    }


def _normalize_path(path: Path) -> Path:
    return Path(os.path.normpath(path))
