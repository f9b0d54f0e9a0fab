"""Detect from a file's text how it may load or execute other code."""

import os
from contextlib import suppress
from pathlib import Path

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import ReadError
from arviz_audit.documents.formats import read_bytes
from arviz_audit.documents.words import extract_words, strip_prose
from arviz_audit.libraries import packages
from arviz_audit.project.file_index import find_project_root
from arviz_audit.project.import_graph import ImportGraph
from arviz_audit.project.import_scanner import (
    has_computed_import,
    may_load_unknown_file,
    scan_executed_files,
    scan_imports,
)
from arviz_audit.project.module_index import SourceCode

EVAL_CALL = compile_lazily(r"e(?<![\w.]e)(?:val|xec)(?=\()")
SOURCE_EXECUTION = compile_lazily(r"""["']exec["']|\.run_cell\(""")
MAGIC = compile_lazily(r"(?m)^[ \t]*+(?:%%?(?!(?:re)?load_ext)(\w++)|(run) ++[\w./~-])")
EXTENSION = compile_lazily(r"load_ext ++([\w.]++)")
IMPORT_PATH_CHANGE = compile_lazily(
    r"sys\.path|__path__|path(?:\.(?:append|insert|extend)\(|\[[\d:]{1,3}\] = )|PYTHONPATH"
    r"|addsitedir|chdir\(|%cd\b|git clone"
)
LOADER_CALL = compile_lazily(
    r"(?:path\.(?:append|insert)|run_path|_location|Loader|exec)\([^)]{0,300}|%run .*"
)
PATH_LITERAL = compile_lazily(r"""(?<![\w./~})])(?<![+/] ["'])(?:\.\.|~/|/\w|[A-Z]:[\\/])[^\s"']*+""")


class DynamicImportUsage:
    def __init__(self, graph: ImportGraph, source: SourceCode) -> None:
        text = strip_prose(source.text)
        self.words = extract_words(text)
        self.runs_unknown_code = SOURCE_EXECUTION.search(text) is not None or may_load_unknown_file(text)
        self.has_computed_import = has_computed_import(text)
        self.changes_import_path = IMPORT_PATH_CHANGE.search(text) is not None
        external = [
            entry.module
            for entry in scan_imports(text)
            if not graph.is_project_import(source, entry, self.words)
        ]
        package_names = sorted({dotted.partition(".")[0] for dotted in external + EXTENSION.findall(text)})
        magics = ("".join(entry) for entry in MAGIC.findall(text))
        self.loaders = [  # the packages, functions and magics that may load project code
            *(package for package in package_names if package not in packages.SELF_CONTAINED_PACKAGES),
            *(word for word in packages.LOADER_KEYWORDS if word in text),
            *EVAL_CALL.findall(text),
            *(f"%{magic}" for magic in magics if magic not in packages.SELF_CONTAINED_MAGICS),
        ]
        paths = (path for call in LOADER_CALL.findall(text) for path in PATH_LITERAL.findall(call))
        self.external_sources = [  # loaded paths and modules outside the project and the known packages
            *(path for path in paths if _is_outside_project(source.directory, path)),
            *(name for name in scan_executed_files(text) if not graph.has_file(name)),
            *(name for name in package_names if name not in packages.KNOWN_PACKAGES),
        ]


def _is_outside_project(directory: Path, path_text: str) -> bool:
    resolved = Path(os.path.normpath(directory / os.path.expanduser(path_text)))
    return ":" in path_text or not resolved.is_relative_to(find_project_root(directory))


def read_text_or_empty(path: Path) -> str:
    with suppress(ReadError):
        return read_bytes(path).decode(errors="replace")
    return ""
