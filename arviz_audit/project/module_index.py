"""Index the project's modules. Each is split into top-level statements, which are parsed lazily.

Parsing entire modules would more than double the time that `check` takes on a large library.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.ast_utils import list_children, walk_ast
from arviz_audit.documents.document import Block, BlockRole, FileSkipped, ReadError, normalize_newlines
from arviz_audit.documents.formats import read_bytes, read_document
from arviz_audit.documents.ipython_syntax import is_python_block
from arviz_audit.documents.lexer import iter_top_level_ranges
from arviz_audit.documents.python_parser import ParsedCode, ParseError, parse_block
from arviz_audit.project.file_index import list_directory, resolve_import_path
from arviz_audit.project.import_scanner import Import, scan_imports

DEFINITION_HEADER = compile_lazily(r"(?:async[ \t]++)?(?:def|class)[ \t]++(\w++)")
GLOBAL_STATEMENT = compile_lazily(r"global(?<=\sglobal) ++([\w, ]++)")


class DefinitionSource(Struct, frozen=True):
    """A top-level function or class, with its decorators."""

    start: int
    text: str


class SourceCode:
    """The code of a module or of a document's cells, with the directory that its imports resolve from."""

    def __init__(self, directory: Path, text: str) -> None:
        self.directory = directory
        self.text = text

    @cached_property
    def imports(self) -> list[Import]:
        return scan_imports(self.text)

    @cached_property
    def uses_sys_path(self) -> bool:
        return "sys.path" in self.text

    @cached_property
    def imported_names(self) -> frozenset[str]:
        return frozenset(imported.local_name for imported in self.imports)

    @cached_property
    def local_imports(self) -> dict[str, list[tuple[Module, str]]]:
        """For each imported name, or "*": the project module and its member ("" for the module itself)."""
        targets: dict[str, list[tuple[Module, str]]] = defaultdict(list)
        for imported in self.imports:
            if (stem := resolve_import_path(self.directory, imported.module)) and (
                module := find_module(stem)
            ):
                submodule = module.get_submodule(imported.name)
                targets[imported.local_name] += [
                    (module, imported.name),
                    *([(submodule, "")] if submodule else []),
                ]
        return dict(targets)


class Module(SourceCode):
    def __init__(self, path: Path, text: str) -> None:
        super().__init__(path.parent, text)
        self.path = path
        self.stem = (
            path.parent if path.name == "__init__.py" else path.with_name(path.name.removesuffix(".py"))
        )
        self._parsed: dict[str, ParsedCode | None] = {}

    @cached_property
    def submodule_names(self) -> frozenset[str]:
        """The names of a package's submodules."""
        names = list_directory(self.directory) if self.path.name == "__init__.py" else ()
        return frozenset(name.removesuffix(".py") for name in names) - {"__init__", "__pycache__"}

    def get_submodule(self, name: str) -> Module | None:
        return find_module(self.directory / name) if name in self.submodule_names else None

    @cached_property
    def _outline(self) -> tuple[dict[str, DefinitionSource], str]:
        """The definitions by name, and the remaining text with its line numbers preserved."""
        definitions, remainder = dict[str, DefinitionSource](), []
        definition_start = None  # includes the decorators
        for start, end in iter_top_level_ranges(self.text):
            definition_start = start if definition_start is None else definition_start
            if self.text[start] == "@":
                continue
            text = self.text[definition_start:end]
            if match := DEFINITION_HEADER.match(self.text, start):
                if previous := definitions.get(match[1]):  # it may run before it is redefined
                    definitions[f"{match[1]} at {previous.start}"] = previous
                definitions[match[1]] = DefinitionSource(definition_start, text)
            remainder.append("\n" * text.count("\n") if match else text)
            definition_start = None
        return definitions, "".join(remainder)

    @property
    def definitions(self) -> dict[str, DefinitionSource]:
        return self._outline[0]

    @property
    def top_level_text(self) -> str:
        return self._outline[1]

    def parse_code(self, name: str = "") -> ParsedCode | None:
        """Parse the definition `name`, or by default all other top-level code; None on a syntax error."""
        if name not in self._parsed:
            definition = self.definitions.get(name)
            text = (
                "\n" * self.text.count("\n", 0, definition.start) + definition.text
                if definition
                else self.top_level_text
            )
            try:
                self._parsed[name] = parse_block(Block(BlockRole.CODE, None, 0, text))
            except ParseError:
                self._parsed[name] = None
        return self._parsed[name]

    def release_syntax_trees(self) -> None:
        self._parsed.clear()
        vars(self).pop("binding_statements", None)

    @cached_property
    def transitive_star_sources(self) -> list[Module | str]:
        """The project modules and library names that the module star-imports, directly or transitively."""
        sources: dict[Module | str, None] = {}
        pending = [self]
        for module in pending:  # `pending` grows during the iteration
            for source in module.star_sources:
                if source not in sources and source is not self:
                    sources[source] = None
                    pending += [source] if isinstance(source, Module) else []
        return list(sources)

    @cached_property
    def star_sources(self) -> list[Module | str]:
        """The sources of the module's star imports in reverse order, since later ones take precedence."""
        module_names = [imported.module for imported in reversed(self.imports) if imported.name == "*"]
        return [
            ((stem := resolve_import_path(self.directory, name)) and find_module(stem)) or name
            for name in module_names
        ]

    @cached_property
    def binding_statements(self) -> dict[str, list[ast.stmt]]:
        """For each name, the top-level statements other than definitions that bind or mutate it."""
        index, code = defaultdict(list), self.parse_code()
        for statement in code.body if code else ():
            for name in set(_iter_bound_names(statement)):
                index[name].append(statement)
        return dict(index)

    def is_changed_by_functions(self, name: str, *, include_mutation: bool) -> bool:
        """Return whether a function may rebind the global `name` or, with `include_mutation`, mutate it."""
        if any(
            name in global_names.replace(",", " ").split()
            for global_names in GLOBAL_STATEMENT.findall(self.text)
        ):
            return True
        mutation = (
            rf"{name}(?<=[ \t]{name})(?:(?:\[[^\n]*\]|\.\w++) ?[-+|]?= |\.(?:update|append|extend|pop)\()"
        )
        return include_mutation and bool(re.search(mutation, self.text))


def is_main_guard(statement: ast.AST) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]):
            return True
    return False


def _iter_bound_names(statement: ast.AST) -> Iterator[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield statement.name
        case ast.Import() | ast.ImportFrom():
            yield from (alias.asname or alias.name.partition(".")[0] for alias in statement.names)
        case ast.Name(ctx=ast.Store()) | ast.Subscript(ast.Name(), ctx=ast.Store()):
            yield next(node.id for node in walk_ast(statement) if isinstance(node, ast.Name))
        case ast.Call() | ast.Dict():
            pass
        case _ if not is_main_guard(statement):
            for child in list_children(statement):
                yield from _iter_bound_names(child)


@cache_per_run()
def find_module(stem: Path) -> Module | None:
    """Return the module or package at `stem`, a path without a suffix, or the notebook that `%run` names."""
    if stem.suffix == ".ipynb":
        return load_module(stem) if stem.name in list_directory(stem.parent) else None
    if f"{stem.name}.py" in list_directory(stem.parent) and "__init__.py" not in list_directory(stem):
        return load_module(stem.parent / f"{stem.name}.py")
    return load_module(stem / "__init__.py") if list_directory(stem) else None


@cache_per_run()
def load_module(path: Path) -> Module:
    try:
        document = read_document(path, read_bytes(path))
        cells = (block.text for block in document.code_blocks if is_python_block(block))
        text = "\n".join(cells) if path.suffix == ".ipynb" else document.texts[None]
        return Module(path, normalize_newlines(text))
    except ReadError, FileSkipped:
        return Module(path, "")
