"""Bind imported names, and resolve the names of project modules on first use."""

import ast
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from arviz_audit.analysis.interpreter.call_filter import MAX_HELPER_SIZE
from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.interpreter.user_calls import copy_from_cache
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.values import UNKNOWN, ArvizVersion, Const, LocalRef, Ref, Value, derive_value
from arviz_audit.analysis.rcparams.write_scope import (
    get_write_index_for_file,
    get_write_search,
    may_reach_write,
)
from arviz_audit.analysis.rcparams.writes import has_rcparams_reference
from arviz_audit.analysis.reachability.labels import has_labels
from arviz_audit.analysis.reachability.search import get_arviz_search, get_interval_search
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.python_parser import is_lazy_import
from arviz_audit.documents.words import extract_words
from arviz_audit.libraries import api_snapshots, compat_index, pymc_bambi
from arviz_audit.libraries.interval_functions.quantiles import SCALES
from arviz_audit.project.file_index import resolve_import_path
from arviz_audit.project.import_scanner import Import
from arviz_audit.project.module_index import Module, find_module, is_main_guard

BAMBI_MODULE = Path("bambi")
LAZY_IMPORT_SWITCHES = ("__lazy_modules__", "set_lazy_imports")
STAR_IMPORT_NAMES = {"numpy": {*SCALES, "array"}}


@lru_cache(8192)
def make_reference(path: str) -> Value:
    if path == "arviz.__version__":
        return ArvizVersion()
    return Ref(path, api_snapshots.resolve_arviz_name(path), api_snapshots.may_change_on_upgrade(path))


def import_module(interpreter: Interpreter, module_name: str, *, is_lazy_import: bool = False) -> Value:
    """Return the value of the module `module_name`, and apply its import-time rcParams writes."""
    value, project_modules = _resolve_module(interpreter.frame.scope.path, module_name)
    if isinstance(value, Ref) and module_name.partition(".")[0] == "bambi":
        _import_bambi(interpreter, is_lazy_import)
    for module in project_modules if interpreter.prefilter else ():
        (_load_lazy_module if is_lazy_import else _load_module)(interpreter, module)
    return value


@cache_per_run()
def _resolve_module(importer: Path, module_name: str) -> tuple[Value, list[Module]]:
    """Return the value of `module_name`, and the project modules that its import runs, outermost first."""
    stem = resolve_import_path(importer.parent, module_name)
    if stem is None:
        return make_reference(module_name), []
    packages = [stem, *islice(stem.parents, module_name.lstrip(".").count("."))]
    return LocalRef(stem), list(filter(None, map(find_module, reversed(packages))))


def _import_bambi(interpreter: Interpreter, is_lazy_import: bool) -> None:
    """Record the level at the first import of Bambi, which uses it as its default since 0.18."""
    loaded, rc = interpreter.loaded_modules, interpreter.rc
    if BAMBI_MODULE not in loaded and is_lazy_import:
        interpreter.rc = replace(rc, import_time_level=UNKNOWN)
    elif BAMBI_MODULE not in loaded and rc.level is not rc.import_time_level:
        # A module of the project may have imported it already.
        interpreter.rc = replace(
            rc, import_time_level=UNKNOWN if loaded or not interpreter.frame.is_local else rc.level
        )
    loaded.add(BAMBI_MODULE)


def _bind_import(
    interpreter: Interpreter, alias: ast.alias, name: str, value: Value, imported: Value
) -> None:
    interpreter.frame.scope.bind_name(name, value)
    if isinstance(imported, Ref) and imported.is_watched:
        interpreter.model.values[alias] = imported
        interpreter.record_use(alias)


def _may_be_lazy(interpreter: Interpreter, node: ast.Import | ast.ImportFrom) -> bool:
    """Return whether the import `node` may be deferred until first use, as Python 3.15 allows."""
    prefilter = interpreter.prefilter if interpreter.frame.is_local else None
    source_words = prefilter.words if prefilter else interpreter.frame.code.source
    return is_lazy_import(node) or any(switch in source_words for switch in LAZY_IMPORT_SWITCHES)


def run_import(interpreter: Interpreter, node: ast.Import) -> None:
    import_by_name = partial(import_module, interpreter, is_lazy_import=_may_be_lazy(interpreter, node))
    for alias in node.names:
        root_package, module = alias.name.partition(".")[0], import_by_name(alias.name)
        binds_full_name = alias.asname or root_package == alias.name
        _bind_import(
            interpreter,
            alias,
            alias.asname or root_package,
            module if binds_full_name else import_by_name(root_package),
            module,
        )


def run_import_from(interpreter: Interpreter, node: ast.ImportFrom) -> None:
    is_lazy_import = _may_be_lazy(interpreter, node)
    module = import_module(interpreter, "." * node.level + (node.module or ""), is_lazy_import=is_lazy_import)
    for alias in node.names:
        if alias.name == "*":
            if interpreter.frame.is_local:
                interpreter.scope.fallbacks.append(partial(_lookup_star_name, interpreter, module))
        elif isinstance(module, Ref):
            value = make_reference(f"{module.path}.{alias.name}")
            _bind_import(interpreter, alias, alias.asname or alias.name, value, value)
        elif isinstance(module, LocalRef):
            interpreter.frame.scope.bind_name(alias.asname or alias.name, LocalRef(module.stem, alias.name))
            if interpreter.prefilter and (package := find_module(module.stem)):
                (_load_lazy_module if is_lazy_import else _load_module)(
                    interpreter, package.get_submodule(alias.name)
                )


def run_script(interpreter: Interpreter, path: str) -> None:
    """Load the names and rcParams writes of the script at `path`: `%run` acts like a star import."""
    module = LocalRef(interpreter.scope.path.parent / path.removesuffix(".py"))
    _load_module(interpreter, find_module(module.stem))
    interpreter.scope.fallbacks.append(partial(_lookup_star_name, interpreter, module))


def resolve_quarto_import(interpreter: Interpreter, imports: dict[str, Import], name: str) -> Value | None:
    """Return the value that another file of the same Quarto page imports as `name`, or None."""
    if (shared_import := imports.get(name)) is None:
        return None
    module_name = (
        name
        if shared_import.module.partition(".")[0] == name and not shared_import.name
        else shared_import.module
    )
    if stem := resolve_import_path(interpreter.scope.path.parent, module_name):
        return LocalRef(stem, shared_import.name)
    return make_reference(f"{module_name}.{shared_import.name}" if shared_import.name else module_name)


def _lookup_star_name(interpreter: Interpreter, module: Value, name: str) -> Value | None:
    if isinstance(module, LocalRef):
        project_module = find_module(module.stem)
        is_exported = project_module and (
            _has_binding(project_module, name) or resolve_star_import(interpreter, project_module, name)
        )
        return LocalRef(module.stem, name) if is_exported else None
    return _lookup_library_name(module.path, name) if isinstance(module, Ref) else None


def _lookup_library_name(library: str, name: str) -> Value | None:
    value = make_reference(f"{library}.{name}")
    is_arviz = isinstance(value, Ref) and value.arviz and api_snapshots.get_major_versions(name)
    is_changed = is_arviz or pymc_bambi.has_changed_calls(f"{library}.{name}")
    return value if is_changed or name in STAR_IMPORT_NAMES.get(library, ()) else None


def _has_binding(module: Module, name: str) -> bool:
    return name in module.definitions or (name in module.top_level_text and name in module.binding_statements)


def resolve_star_import(interpreter: Interpreter, module: Module, name: str) -> Value | None:
    """Return the value that the star imports of `module` bind to `name`, or None."""
    for source in module.transitive_star_sources:
        if isinstance(source, str):
            if value := _lookup_library_name(source, name):
                return value
        elif _has_binding(source, name):
            return LocalRef(source.stem, name)
    return None


def _may_reach_rc_write(interpreter: Interpreter, module: Module) -> bool:
    return interpreter.follows_rc_writes and get_write_index_for_file(
        interpreter.scope.path
    ).may_import_write(module.path)


def _load_lazy_module(interpreter: Interpreter, module: Module | None) -> None:
    """Make the rcParams unknown if `module` may write them, since a lazy import may run at any time."""
    if module and module.path not in interpreter.loaded_modules and _may_reach_rc_write(interpreter, module):
        interpreter.rc = interpreter.rc.apply_settings(UNKNOWN)
        interpreter.model.has_lazy_write = True


def _load_module(interpreter: Interpreter, module: Module | None) -> None:
    """Run, once, the top-level statements of `module` that may write rcParams."""
    if module is None or module.path in interpreter.loaded_modules:
        return
    interpreter.loaded_modules.add(module.path)
    if not _may_reach_rc_write(interpreter, module) or not (code := module.parse_code()):
        return
    relevant_statements = [
        statement
        for statement in code.body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        or (not is_main_guard(statement) and _may_write_rcparams(module, code.get_text(statement)))
    ]
    interpreter.call_site = interpreter.get_statement_span()
    scope = Scope(module.path, interpreter.module_cache.get_scope(module))  # do not modify the cached scope
    with interpreter.enter_frame(interpreter.create_frame(code, scope)):
        interpreter.run_nested(partial(interpreter.run_statements, relevant_statements))


def _may_write_rcparams(module: Module, statement_text: str) -> bool:
    return has_rcparams_reference(statement_text) or may_reach_write(module, extract_words(statement_text))


def resolve_local_ref(interpreter: Interpreter, value: LocalRef) -> Value:
    if not value.name:
        return value
    key = value.stem, value.name
    if key not in interpreter.resolved_imports:
        target = _resolve_reexports(interpreter, value)
        if interpreter.prefilter is None:
            return target  # possibly incomplete, in an import cycle
        is_deferred = not interpreter.model.deferred.keys().isdisjoint(target.intervals)
        interpreter.resolved_imports[key] = target if is_deferred else copy_from_cache(interpreter, target)
    is_changed = value.name in interpreter.mutated_imports and isinstance(
        interpreter.resolved_imports[key], Const
    )
    return UNKNOWN if is_changed else interpreter.resolved_imports[key]


def _resolve_reexports(interpreter: Interpreter, start: LocalRef) -> Value:
    """Follow `start` through re-exports, and return the value that it finally refers to."""
    value: Value = start
    seen = set()
    while isinstance(value, LocalRef) and value.name:
        stem, name = value.stem, value.name
        module = find_module(stem)
        target = (
            None if module is None or (stem, name) in seen else _resolve_member(interpreter, module, name)
        )
        seen.add((stem, name))
        if target is None:
            target = (
                LocalRef(stem / name) if module and module.get_submodule(name) else Ref(f"{stem.name}.{name}")
            )
        value = target
    return value


def _may_come_from_library(module: Module, name: str) -> bool:
    return name not in module.definitions and (
        not module.imported_names.isdisjoint((name, "*"))
        or get_arviz_search().can_reach_goal([(module, name)])
    )


def _resolve_member(interpreter: Interpreter, module: Module, name: str) -> Value | None:
    if interpreter.is_in_annotation and not _may_come_from_library(module, name):
        return None
    scope = interpreter.module_cache.get_scope(module)
    if name not in module.definitions:
        return scope.lookup_name(name)
    if interpreter.follows_rc_writes and get_write_search().can_reach_goal([(module, name)]):
        return scope.lookup_name(name)
    if name.startswith(compat_index.COMPAT_PREFIX) and isinstance(
        compat_function := scope.lookup_name(name), Ref
    ):
        return compat_function
    text = module.definitions[name].text
    if not interpreter.tracks_intervals:
        return None
    if not get_interval_search().can_reach_goal(
        [(module, name)]
    ):  # it may still label bounds that it receives
        return scope.lookup_name(name) if len(text) < MAX_HELPER_SIZE and has_labels(text) else None
    if interpreter.requested_members is None or (module, name) in interpreter.requested_members:
        return scope.lookup_name(name)
    interval = interpreter.register_interval(
        Interval(interpreter.get_statement_span(), name, is_deferred=True), (module, name)
    )
    interpreter.model.deferred[interval] = module, name
    return derive_value(frozenset({interval}))
