"""Find imports with regular expressions instead of a parser, so that a project can be indexed quickly.

An import inside a string or comment also matches. That may add a module to inspect, but never omits one.
"""

from collections.abc import Iterator

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily

# The pattern starts with a literal, which the regular expression engine finds quickly.
IMPORT_STATEMENT = compile_lazily(
    r"import(?<![^\s;:.]import)(?:[ \t]*+\(([^)]{0,20000}+)|\b[ \t]*+((?:\\\r?\n|[^\n#;])*+))"
)
IMPORT_LIST = compile_lazily(
    r"(?:[\s\\]*+(?:[\w.]++|\*)(?:[\s\\]++as[\s\\]++\w++)?[\s\\]*+(?:,|$|(?=[\"'])))++"
)
FROM_CLAUSE = compile_lazily(r"from[ \t]++([\w.]++)[\s\\]*+$")
IMPORTED_NAME = compile_lazily(r"#.*|([\w.]++|\*)(?:\s++as\s++(\w++))?")
# The functions that import the module that their first argument names.
IMPORT_FUNCTIONS = frozenset(
    {
        "pytest.importorskip",
        "importlib.import_module",
        "__import__",
        "lazy_loader.load",
        "lazy_import.lazy_module",
    }
)
IMPORT_CALL = compile_lazily(
    r"""(?:(\w++) *+= *+[\w.]{0,30}?)?"""
    r"""(?:importorskip|import_module|__import__|lazy\w*+\.load|lazy_module|run_module)\(\s*+["']([\w.]++)"""
)
IMPORT_CALL_MARKERS = ("importorskip(", "import_module(", "__import__(", "lazy", "run_module(")
EXECUTION_MARKERS = ("exec(", "run_path(", "%run")
FILE_EXECUTION = compile_lazily(
    r"""%run(?: ++-\w++)*+ ++["'](?:[^"'\n]{0,200}/)?([^"'/\n]{1,200}\.(?:py|ipynb))["']"""
    r"|(?:run_path\(|exec\(|%run\b)[^\n]{0,200}?([\w-]++\.(?:py|ipynb))\b"
    r"|%run(?: ++-\w++)*+ ++(?:\S*/)?([\w-]++)(?!\S)"
)
MODULE_EXECUTION = compile_lazily(r"""run_module\(\s*+["'](?:\w++\.)*+(\w++)""")
DYNAMIC_IMPORT_API = compile_lazily(
    r"importlib(?![. ]++(?:import )?(?:metadata|resources))|pkgutil|runpy|__import__"
)
QUOTED_NAME = compile_lazily(r"""["'}]([\w./-]++)(?=(?::[\w.]++)?["'])""")
NOTEBOOK_IMPORTERS = frozenset({"import_ipynb", "importnb", "ipynb", "nbimporter"})
FILE_LOADER_MARKERS = ("spec_from_file_location(", "FileLoader(", "load_source(")
FILE_NAME = compile_lazily(r"""["'/]([\w-]++\.py)["']""")
COMPUTED_NAME = compile_lazily(
    r"""(?:import_module|__import__|run_module|run_path)\(\s*+(?!["'][\w./-]++["']\s*+[,)])"""
)


class Import(Struct, frozen=True):
    module: str  # the module name as in the source, with any leading dots
    name: str  # the imported member: "*" for all members, and "" for the module itself
    local_name: str  # the name that the import binds in the importing file


def scan_imports(code: str) -> list[Import]:
    """Return the imports in `code`, including those nested in functions and those made by a call."""
    imports = list(_scan_import_statements(code))
    if any(marker in code for marker in IMPORT_CALL_MARKERS):
        lines = (line for line in code.split("\n") if any(marker in line for marker in IMPORT_CALL_MARKERS))
        imports += [
            Import(module, "", local_name)
            for line in lines
            for local_name, module in IMPORT_CALL.findall(line[:500])
        ]
    return imports


def _scan_import_statements(code: str) -> Iterator[Import]:
    for statement in IMPORT_STATEMENT.finditer(code):
        name_list = IMPORT_LIST.match(statement[2] or "")  # rejects prose such as "we import the data"
        start = statement.start()
        from_clause = FROM_CLAUSE.search(
            code, max(code.rfind("\n", max(start - 300, 0), start), start - 300, 0), start
        )
        for name, alias in IMPORTED_NAME.findall(statement[1] or (name_list[0] if name_list else "")):
            if name and from_clause:
                yield Import(from_clause[1], name, alias or name)
            elif name:
                yield Import(name, "", alias or name.partition(".")[0])


def scan_executed_files(code: str) -> list[str]:
    """Return the base names of the files that `code` executes in its own process."""
    may_run = any(marker in code for marker in EXECUTION_MARKERS)
    names = ["".join(groups) for groups in FILE_EXECUTION.findall(code)] if may_run else []
    modules = MODULE_EXECUTION.findall(code) if "run_module(" in code else []
    return names + modules + _scan_loader_files(code)


def _scan_loader_files(code: str) -> list[str]:
    """Return all quoted `.py` names if `code` uses a file loader, whose path is usually built earlier."""
    return FILE_NAME.findall(code) if any(marker in code for marker in FILE_LOADER_MARKERS) else []


def may_load_unknown_file(code: str) -> bool:
    return any(marker in code for marker in FILE_LOADER_MARKERS) and not _scan_loader_files(code)


def scan_dynamic_import_names(code: str) -> set[str]:
    """Return the strings in `code` that may name a module, if it uses a dynamic import API."""
    may_use = any(marker in code for marker in ("importlib", "pkgutil", "runpy", "__import__"))
    if not (may_use and DYNAMIC_IMPORT_API.search(code)):
        return set()
    return set(QUOTED_NAME.findall(code))


def list_imported_notebooks(imports: list[Import]) -> list[str]:
    """Return the notebook file names that `imports` may refer to, if one of them is a notebook importer."""
    if NOTEBOOK_IMPORTERS.isdisjoint(imported.module.partition(".")[0] for imported in imports):
        return []
    return [
        f"{name}.ipynb"
        for imported in imports
        for name in (imported.module.rpartition(".")[2], imported.name)
    ]


def has_computed_import(code: str) -> bool:
    if may_load_unknown_file(code):
        return True
    may_import = "_module(" in code or "__import__(" in code or "run_path(" in code
    return may_import and COMPUTED_NAME.search(code) is not None
