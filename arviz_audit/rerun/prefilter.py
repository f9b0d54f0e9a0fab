"""Decide whether running a document could compute an interval, so that costly runs can be skipped."""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arviz_audit.documents.document import Document, FileSkipped, ReadError
from arviz_audit.documents.formats import read_bytes, read_document
from arviz_audit.documents.ipython_syntax import RUN_MAGIC
from arviz_audit.documents.python_parser import ParseError, parse_block
from arviz_audit.libraries.rcparams_keys import OBSERVED_DISPLAY_KEY
from arviz_audit.project.import_scanner import has_computed_import, scan_executed_files, scan_imports
from arviz_audit.rerun.cells import is_script, list_executed_blocks
from arviz_audit.rerun.instrumentation_config import get_observed_functions
from arviz_audit.rerun.project_copy import find_copy_root


def _compile_word_pattern(words: Iterable[str]) -> re.Pattern[str]:
    """Compile a pattern that matches any of `words`, also as part of a name such as `fit_summary`."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(sorted(words))})(?![a-z])")


def _collect_interval_keywords(*libraries: str) -> set[str]:
    """Return the names of interval functions or, for an opt-in interval, the parameters that enable it."""
    keywords = set()
    for name, function in (
        item for library in libraries for item in get_observed_functions()[library].items()
    ):
        if None in function.shown_when:
            keywords |= set() if function.is_reference_band else {name}
        else:
            keywords |= {
                condition.argument.rpartition(".")[2]
                for conditions in function.shown_when
                for condition in conditions or ()
            }
    return keywords


# For each pattern of library names, the keywords of which one must occur for an interval to be computed.
KEYWORDS_BY_LIBRARY = {
    re.compile(r"\b(?:arviz\w*|pymc3?|bambi|azstats)\b"): _compile_word_pattern(
        _collect_interval_keywords("arviz", "bambi")
        | {"getattr", "combine_plots", re.escape(OBSERVED_DISPLAY_KEY)}
    ),
    **{
        re.compile(rf"\b{name}\b"): _compile_word_pattern(_collect_interval_keywords(name))
        for name in ("numpyro", "preliz")
    },
}
INTERVAL_KEYWORD = re.compile("|".join(words.pattern for words in KEYWORDS_BY_LIBRARY.values()))
WRAPPER_LIBRARY = re.compile(r"\b(?:causalpy|pymc_\w+|kulprit)\b")
# Code that never names ArviZ may still use it through an unknown wrapper library.
BAYESIAN_KEYWORD = re.compile(r"(?:\b|_)(?:hdi|eti|posterior|idata)(?:\b|_)|\b(?:draws|chains|tune) ?=")
# Packages that never compute an ArviZ interval implicitly. Any other package might.
KNOWN_PACKAGE_NAMES = """
    numpy scipy pandas polars xarray matplotlib seaborn plotly bokeh altair IPython ipywidgets tqdm graphviz
    sklearn statsmodels patsy pytensor aesara theano jax numba numpyro nutpie preliz marimo
    arviz arviz_base arviz_stats arviz_plots pymc pymc3 bambi
"""
KNOWN_PACKAGES = sys.stdlib_module_names | set(KNOWN_PACKAGE_NAMES.split())
SYS_PATH_ENTRY = re.compile(r"""sys\.path\b[^\n"']{0,200}+["']([^"'\n]++)""")
COMMENT_LINE = re.compile(r"(?m)^[ \t]*+#.*")
CODE_RUNNER_MODULES = {"runpy", "unittest", "doctest", "timeit", "cProfile", "profile", "importlib"}
SETUP_FUNCTIONS = {
    "getLogger",
    "TypeVar",
    "Path",
    "resolve",
    "dataclass",
    "field",
    "compile",
    "use",
    "default_rng",
}
LOCAL_ORIGIN = "the module itself"
MAX_MODULES = 300


def get_skip_reason(document: Document) -> str:
    """Return why `rerun` does not run `document`, or an empty string if it runs it."""
    if not list_executed_blocks(document):
        return "no code to run"
    if has_only_definitions(document, _is_interval_free_call):
        return "only definitions"
    return "" if may_compute_interval(document) else "no interval call found"


def may_compute_interval(document: Document) -> bool:
    code, imports_unknown = _collect_reachable_code(document)
    if WRAPPER_LIBRARY.search(code):
        return True
    if keyword_patterns := [words for library, words in KEYWORDS_BY_LIBRARY.items() if library.search(code)]:
        return imports_unknown or any(words.search(code) for words in keyword_patterns)
    return imports_unknown and BAYESIAN_KEYWORD.search(code) is not None


def uses_changed_library(document: Document) -> bool:
    """Return whether `document` may use a library whose behavior changes with the upgrade."""
    code, imports_unknown = _collect_reachable_code(document)
    names_library = any(library.search(code) for library in (*KEYWORDS_BY_LIBRARY, WRAPPER_LIBRARY))
    return names_library or (imports_unknown and BAYESIAN_KEYWORD.search(code) is not None)


def is_library_module(document: Document) -> bool:
    """Return whether `document` only has definitions, which running it would not exercise."""

    def is_setup_call(call: ast.Call, origins: dict[str, str]) -> bool:
        return ast.unparse(call.func).rpartition(".")[2] in SETUP_FUNCTIONS

    definition = re.search(r"(?m)^(?:def|class) ", document.blocks[0].text) if document.blocks else None
    return definition is not None and has_only_definitions(document, is_setup_call)


def _is_interval_free_call(call: ast.Call, origins: dict[str, str]) -> bool:
    origin = origins.get(ast.unparse(call.func).partition(".")[0], "")
    # The callee may call its arguments: `Series.map(report)` runs `report`.
    referenced_names = (node.id for node in ast.walk(call) if isinstance(node, ast.Name))
    return (
        origin.partition(".")[0] in KNOWN_PACKAGES - CODE_RUNNER_MODULES
        and not INTERVAL_KEYWORD.search(f"{origin} {ast.unparse(call)}")
        and not any(
            origins.get(name) == LOCAL_ORIGIN
            or origins.get(name, "os").partition(".")[0] not in KNOWN_PACKAGES
            for name in referenced_names
        )
    )


def has_only_definitions(
    document: Document, is_safe_call: Callable[[ast.Call, dict[str, str]], bool]
) -> bool:
    """Return whether `document` is a script whose import-time calls all satisfy `is_safe_call`.

    `is_safe_call` receives the call and the origin of each name in the module.
    """
    try:
        body = parse_block(document.blocks[0]).body if is_script(document) else None
    except ParseError:
        return False
    if body is None:
        return False
    nodes, origins = list(_iter_import_time_nodes(body)), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            origins.update(
                {alias.asname or alias.name.partition(".")[0]: prefix + alias.name for alias in node.names}
            )
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            origins[node.name] = LOCAL_ORIGIN
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            origins.update(dict.fromkeys(map(ast.unparse, node.targets), LOCAL_ORIGIN))
    return all(is_safe_call(node, origins) for node in nodes if isinstance(node, ast.Call))


def _iter_import_time_nodes(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Yield the nodes that run at import: all except function bodies and function decorators."""
    pending: list[ast.AST] = list(body)
    for node in pending:  # the list grows during iteration
        yield node
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        pending += [node.args] if is_function else ast.iter_child_nodes(node)  # type: ignore[attr-defined]


def _collect_reachable_code(document: Document) -> tuple[str, bool]:
    """Return the code of `document` and its project imports, and whether any import is unresolved."""
    directory = document.path.absolute().parent.resolve()
    root = find_copy_root(directory / document.path.name)
    search_path = [parent for parent in (directory, *directory.parents) if parent.is_relative_to(root)] + [
        root / "src"
    ]
    texts = [(directory, _extract_code(document))]
    visited: set[Path] = set()
    imports_unknown = False
    for file_directory, text in texts:  # the list grows during iteration
        search_path += [directory / entry for entry in SYS_PATH_ENTRY.findall(text)]
        imports_unknown |= has_computed_import(text)
        for package, files in _iter_import_candidates(text, file_directory, search_path):
            existing = {file.resolve() for file in files if _is_file(file)}
            imports_unknown |= not existing and package not in KNOWN_PACKAGES
            for file in existing - visited:
                visited.add(file)
                with suppress(ReadError, FileSkipped):
                    texts.append((file.parent, _extract_code(read_document(file, read_bytes(file)))))
        if len(visited) > MAX_MODULES:
            imports_unknown = True
            break
    return "\n".join(text for _, text in texts), imports_unknown


def _is_file(path: Path) -> bool:
    with suppress(OSError, ValueError):  # the name is too long, or contains a null byte
        return path.is_file()
    return False


def _extract_code(document: Document) -> str:
    return COMMENT_LINE.sub("", "\n".join(block.text for block in list_executed_blocks(document)))


def _iter_import_candidates(
    text: str, directory: Path, search_path: list[Path]
) -> Iterator[tuple[str, list[Path]]]:
    """Yield the top-level package of each import in `text`, with the project files that could define it."""
    for script in (*RUN_MAGIC.findall(text), *scan_executed_files(RUN_MAGIC.sub("", text))):
        yield script, [directory / script, directory / f"{script}.py"]
    for imported in scan_imports(text):
        level = len(imported.module) - len(imported.module.lstrip("."))
        parts = [part for part in (*imported.module.split("."), imported.name) if part not in ("", "*")]
        parts = parts or ["__init__"]
        if level or parts[0] not in KNOWN_PACKAGES:
            bases = [directory.joinpath(*[".."] * (level - 1))] if level else search_path
            stems = ["/".join(parts[: end + 1]) for end in range(len(parts))]
            suffixes = (".py", "/__init__.py")
            yield parts[0], [base / (stem + end) for base in bases for stem in stems for end in suffixes]
