"""Find the rcParams writes in a file: code that may change ArviZ's default interval kind or level."""

import ast
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from arviz_audit.analysis.rcparams.monkeypatches import iter_runtime_overrides, may_have_override
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.ast_utils import find_root_node, list_children, walk_ast
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.rcparams_keys import FIELD_BY_KEY, INTERVAL_FIELDS, IntervalField
from arviz_audit.project.file_index import resolve_import_path
from arviz_audit.project.module_index import Module, SourceCode, find_module, is_main_guard

RCPARAMS_NAMES = ("rcParams", "rc_context")
# Excludes matplotlib's rcParams, which have the same names and are far more common.
RCPARAMS_REFERENCE = compile_lazily(r"rc(?<!plt\.rc)(?<!mpl\.rc)(?<!plotlib\.rc)(?:Params|_context)\b")
# A string that names rcParams for `getattr` or `mock.patch`, or that is code for `eval`.
STRING_REFERENCE = compile_lazily(r"(?:arviz[\w.]*\.)?rcParams|(?:az|arviz)\w*\.rcParams\.(?:update|__set).*")
READ_METHODS = {"get", "keys", "values", "items", "copy", "find_all"}
WriteLocation = tuple[Path, int | None, int, int]  # path, cell index, block start offset, line


class WriteLifetime(Enum):
    """How long an rcParams write stays in effect."""

    PROCESS = auto()
    SCRIPT = auto()  # like `PROCESS`, but under a `__main__` guard, so an import does not execute it
    BLOCK = auto()  # a module-level `with` block, or a mock in a test
    CALL = auto()  # a `with` block in a function, which may run its caller's code
    CALLBACK = auto()  # like `CALL`, and the block calls a parameter or local variable of its function


FUNCTION_LIFETIMES = (WriteLifetime.CALL, WriteLifetime.CALLBACK)


class RcParamsWrite(Struct, frozen=True):
    location: WriteLocation
    fields: frozenset[IntervalField]
    lifetime: WriteLifetime = WriteLifetime.PROCESS
    function: str = ""  # the function that is monkeypatched, if any; other functions are unaffected
    is_opaque: bool = False  # interpreting the code would not reveal the new value
    runs_unknown_code: bool = False  # it executes unknown code, which may or may not write rcParams
    alias: str = ""  # set if it only imports rcParams under this name, which importers may then write to

    @property
    def is_scoped(self) -> bool:
        return self.lifetime is not WriteLifetime.PROCESS

    @property
    def affects_importers(self) -> bool:
        return self.lifetime in (WriteLifetime.PROCESS, WriteLifetime.CALLBACK)

    @property
    def is_interpretable(self) -> bool:
        return self.affects_importers and not self.is_opaque

    @property
    def path(self) -> Path:
        return self.location[0]


def get_write_location(path: Path, code: ParsedCode, node: ast.expr) -> WriteLocation:
    return path, code.block.cell, code.block.start, node.lineno


def may_write_rcparams(text: str) -> bool:
    return has_rcparams_reference(text) or may_have_override(text)


def has_rcparams_reference(text: str) -> bool:
    return any(name in text for name in RCPARAMS_NAMES) and RCPARAMS_REFERENCE.search(text) is not None


def iter_rcparams_writes(path: Path, source: SourceCode, code: ParsedCode) -> Iterator[RcParamsWrite]:
    """Yield the rcParams writes in `code`. `source` is the entire file, and supplies the imports."""
    for entry in iter_runtime_overrides(path, code):
        location = path, code.block.cell, code.block.start, entry.line
        yield RcParamsWrite(
            location,
            INTERVAL_FIELDS,
            WriteLifetime.BLOCK if entry.is_mock else WriteLifetime.PROCESS,
            entry.function,
            is_opaque=True,
            runs_unknown_code=not entry.function,
        )
    if not has_rcparams_reference(code.source):
        return
    arviz_names = {
        entry.local_name for entry in source.imports if _may_be_arviz(source.directory, entry.module)
    }
    other_names = source.imported_names - arviz_names
    aliases = {entry.local_name: entry.name for entry in source.imports if entry.name in RCPARAMS_NAMES}
    pending: list[tuple[ast.AST, ...]] = [(statement,) for statement in code.body]
    while pending:
        ancestry = pending.pop()
        node = ancestry[-1]
        if not code.may_contain(node, lambda text: any(name in text for name in (*RCPARAMS_NAMES, *aliases))):
            continue
        pending += [(*ancestry, child) for child in list_children(node)]
        name = aliases.get(node.id, node.id) if isinstance(node, ast.Name) else getattr(node, "attr", "")
        if isinstance(node, ast.Constant) and STRING_REFERENCE.fullmatch(str(node.value)):
            yield RcParamsWrite(get_write_location(path, code, node), INTERVAL_FIELDS)
        elif (
            name in RCPARAMS_NAMES and isinstance(node, ast.expr) and _get_root_name(node) not in other_names
        ):
            fields = (
                _get_rc_context_fields(ancestry) if name == "rc_context" else _get_written_fields(ancestry)
            )
            if fields:
                yield RcParamsWrite(get_write_location(path, code, node), fields, _infer_lifetime(ancestry))


def iter_rcparams_aliases(module: Module) -> Iterator[RcParamsWrite]:
    """Yield an opaque write for each renaming import of rcParams, since importers may use the alias."""
    for imported in module.imports:
        if (
            imported.name in RCPARAMS_NAMES
            and imported.local_name not in RCPARAMS_NAMES
            and _may_be_arviz(module.directory, imported.module)
        ):
            yield RcParamsWrite(
                (module.path, None, 0, 1), INTERVAL_FIELDS, is_opaque=True, alias=imported.local_name
            )


def _may_be_arviz(directory: Path, dotted: str) -> bool:
    stem = resolve_import_path(directory, dotted)
    module = find_module(stem) if stem else None
    if module is None:
        return dotted.startswith("arviz")
    # Another library may define its own `rcParams`, with the same keys.
    return "arviz" in module.text or not ("class RcParams" in module.text or "rcParams = " in module.text)


def _get_root_name(node: ast.expr) -> str:
    return getattr(find_root_node(node, ast.Attribute), "id", "")


def _get_key_fields(key: ast.expr | None) -> frozenset[IntervalField]:
    if not isinstance(key, ast.Constant):
        return INTERVAL_FIELDS
    return frozenset({FIELD_BY_KEY[key.value]} if key.value in FIELD_BY_KEY else ())


def _get_call_fields(call: ast.Call) -> frozenset[IntervalField]:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    dicts = [value for value in arguments if isinstance(value, ast.Dict)]
    if len(dicts) < len(arguments):
        return INTERVAL_FIELDS
    return frozenset(field for value in dicts for key in value.keys for field in _get_key_fields(key))


def _get_rc_context_fields(ancestry: tuple[ast.AST, ...]) -> frozenset[IntervalField]:
    parent = ancestry[-2]
    return (
        _get_call_fields(parent)
        if isinstance(parent, ast.Call) and parent.func is ancestry[-1]
        else INTERVAL_FIELDS
    )


def _get_written_fields(ancestry: tuple[ast.AST, ...]) -> frozenset[IntervalField]:
    """Return the fields that a use of `rcParams` may write. Any use but a known read counts as a write."""
    match ancestry[-3:]:
        case (*_, ast.Subscript(_, key, context), _):
            return frozenset() if isinstance(context, ast.Load) else _get_key_fields(key)
        case (ast.Call() as call, ast.Attribute(attr="update"), _):
            return _get_call_fields(call)
        case (*_, ast.Attribute(attr=method), _) if method in READ_METHODS:
            return frozenset()
        case (*_, ast.Compare() | ast.Expr() | ast.FormattedValue() | ast.For() | ast.comprehension(), _):
            return frozenset()
        case (*_, ast.Call(ast.Name("print" | "dict" | "display" | "list" | "sorted" | "len")), _):
            return frozenset()
    return INTERVAL_FIELDS


def _infer_lifetime(ancestry: tuple[ast.AST, ...]) -> WriteLifetime:
    match ancestry[-4:]:
        case (ast.With() as block, ast.withitem(), ast.Call(), _):
            body_nodes = walk_ast(*block.body)
        case _:
            return WriteLifetime.SCRIPT if is_main_guard(ancestry[0]) else WriteLifetime.PROCESS
    if any(isinstance(node, ast.Yield) for node in body_nodes):
        return WriteLifetime.PROCESS
    function = next(
        (node for node in ancestry if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)), None
    )
    if function is None:
        return WriteLifetime.BLOCK
    callees = (node.func for node in body_nodes if isinstance(node, ast.Call))
    has_callback = any(
        isinstance(name, ast.Name) and name.id in _collect_local_names(function) for name in callees
    )
    return WriteLifetime.CALLBACK if has_callback else WriteLifetime.CALL


@cache_per_run(1)  # consecutive calls are often for `with` blocks of the same function
def _collect_local_names(function: ast.AST) -> set[str]:
    nodes = walk_ast(function)
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
