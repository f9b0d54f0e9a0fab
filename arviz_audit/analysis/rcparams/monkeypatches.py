"""Detect code whose effect on intervals cannot be analysed: dynamic execution and monkeypatches."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import list_children
from arviz_audit.documents.ipython_syntax import RUN_MAGIC
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.interval_functions import KNOWN_FUNCTION_NAMES
from arviz_audit.project.file_index import find_project_root, list_project_files
from arviz_audit.project.import_scanner import EXECUTION_MARKERS, scan_executed_files

# Matches `az.hdi = ...`, `patch("arviz.hdi")` or `setattr(az, "hdi", ...)`. The pattern starts at the rare
# letter `z` for speed.
PATCH_TARGET = compile_lazily(r"""z[sp]?(?:_stats|_plots)?(?:\.(\w++)(?: ?= |["'])|,\s*+["'](\w++)["'])""")
ARVIZ_FUNCTION = compile_lazily(r"(?:.*\.)?(?:az[sp]?|arviz\w*)\.(\w+)")
PATCH_FUNCTION = compile_lazily(r"(?:patch|patch\.object|setattr)$")


class RuntimeOverride(Struct, frozen=True):
    line: int
    function: str = ""  # the patched function; empty for dynamic execution, which may affect any function
    is_mock: bool = False  # a mock is undone when its test ends


def may_have_override(text: str) -> bool:
    patched = map("".join, PATCH_TARGET.findall(text))
    return any(marker in text for marker in EXECUTION_MARKERS) or not KNOWN_FUNCTION_NAMES.isdisjoint(patched)


def iter_runtime_overrides(path: Path, code: ParsedCode) -> Iterator[RuntimeOverride]:
    text = code.block.text
    if not may_have_override(text):
        return
    for magic in find_unresolved_run_magics(path, text):
        yield RuntimeOverride(text.count("\n", 0, magic.start()) + 1)
    for node in _iter_candidate_nodes(code):
        match node:
            case ast.Call(ast.Name("exec" | "run_path") | ast.Attribute(attr="run_path")):
                if not _is_running_project_file(path, code.get_text(node)):
                    yield RuntimeOverride(node.lineno)
            case ast.Attribute(ctx=ast.Store()) if function := _parse_interval_function(code.get_text(node)):
                yield RuntimeOverride(node.lineno, function)
            case ast.Call(callee, [_, *_]) if PATCH_FUNCTION.search(callee_text := code.get_text(callee)):
                if function := _parse_interval_function(_get_patch_target(code, node)):
                    yield RuntimeOverride(node.lineno, function, is_mock="patch" in callee_text)


def find_unresolved_run_magics(path: Path, text: str) -> list[re.Match[str]]:
    """Return each `%run` in `text`, which is code of the file at `path`, that names no project file."""
    return [magic for magic in RUN_MAGIC.finditer(text) if not _is_running_project_file(path, magic[0])]


def _iter_candidate_nodes(code: ParsedCode) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [*code.body]
    for node in pending:  # `pending` grows during the iteration
        if code.may_contain(node, may_have_override):
            pending += list_children(node)
            yield node


def _is_running_project_file(path: Path, statement: str) -> bool:
    """Return whether `statement` runs a project file, in which case the import graph covers it."""
    names = (f"{name}{suffix}" for name in scan_executed_files(statement) for suffix in ("", ".py", ".ipynb"))
    path_suffixes = tuple(os.sep + name for name in names)
    return any(file.endswith(path_suffixes) for file in list_project_files(find_project_root(path.parent)))


def _get_patch_target(code: ParsedCode, call: ast.Call) -> str:
    match call.args:
        case [ast.Constant(str(dotted)), *_]:
            return dotted
        case [owner, ast.Constant(str(name)), *_]:
            return f"{code.get_text(owner)}.{name}"
    return ""


def _parse_interval_function(dotted: str) -> str:
    match = ARVIZ_FUNCTION.fullmatch(dotted)
    return match[1] if match and match[1] in KNOWN_FUNCTION_NAMES else ""
