"""Verify that no unknown code can change rcParams, which is required to make a default explicit.

Findings assume that code is loaded only in the ways that the import graph models. That list cannot be
complete, so this module uses an allowlist instead: a program is isolated from an rcParams write only if
neither file names the other, and everything that the program uses is known to load no code.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path

from arviz_audit.analysis.rcparams.arvizrc import find_differing_arvizrcs
from arviz_audit.analysis.rcparams.dynamic_imports import DynamicImportUsage, read_text_or_empty
from arviz_audit.analysis.rcparams.write_scope import get_write_index
from arviz_audit.analysis.rcparams.writes import RcParamsWrite, WriteLifetime, has_rcparams_reference
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.words import extract_words
from arviz_audit.libraries.packages import STARTUP_MODULES
from arviz_audit.libraries.rcparams_keys import FIELD_BY_KEY, INTERVAL_FIELDS, IntervalField
from arviz_audit.project.file_index import find_project_root, iter_unparsed_scripts, list_project_files
from arviz_audit.project.import_graph import get_module_name, is_test_file, read_source_code
from arviz_audit.project.import_scanner import has_computed_import
from arviz_audit.project.module_index import SourceCode

PERSISTENT_LIFETIMES = (WriteLifetime.PROCESS, WriteLifetime.SCRIPT)
EXTERNAL_CODE_REASON = "`{}` may hold code from outside the project that sets another default"


class Risk(Enum):
    EXTERNAL_CODE = auto()
    IMPORT_PATH_CHANGE = auto()
    COMPUTED_IMPORT = auto()
    LOADER = auto()


# Maps each risk to a description of its cause. A field as the key means that a file which writes that field
# is run or named.
Risks = dict[Risk | IntervalField, str]
Graph = Mapping[Path, Iterable[Path]]


class IsolationAnalysis:
    """Propagates each risk through the import graph once, so that a query for a file is only a lookup."""

    def __init__(self, root: Path) -> None:
        index = get_write_index(root)
        self._graph = graph = index.import_graph
        self._scripts = {
            path: SourceCode(path.parent, read_text_or_empty(path)) for path in iter_unparsed_scripts(root)
        }
        dependencies = {path: graph.find_dependencies(path, source) for path, source in self._scripts.items()}
        files = sorted(
            graph.compute_closure(set(map(Path, list_project_files(root))).union(*dependencies.values()))
        )
        dependencies |= {
            path: graph.get_dependencies(path) for path in files
        }  # includes files of nested repositories
        writes = index.find_writes(files)
        self._writer_files = {field: self._index_writer_files(writes, field) for field in INTERVAL_FIELDS}

        self._runners = [write.path for write in writes if write.runs_unknown_code]
        self._runners += [path for path in files if has_computed_import(read_source_code(path).text)]
        runner_writes = index.find_writes(sorted(graph.compute_closure(self._runners)))
        self._runner_writes = [write for write in runner_writes if not write.is_opaque]

        modules = _group_paths((get_module_name(path), path) for path in files if path.suffix == ".py")
        direct_risks, entry_points = {}, dict(dependencies)
        for path in dependencies:
            source = self._scripts.get(path) or read_source_code(path)
            usage = DynamicImportUsage(graph, source)
            direct_risks[path] = self._find_direct_risks(path, usage)
            if path in self._scripts or usage.loaders:  # the file may run any module that it names
                words = extract_words(source.text) if path in self._scripts else usage.words
                named_modules = (
                    file for name in words & modules.keys() for file in modules[name] if file != path
                )
                entry_points[path] = dependencies[path].union(named_modules)
        for field, by_name in self._writer_files.items():
            for path in (path for paths in by_name.values() for path in paths):
                direct_risks[path][field] = path.name
        self._dependency_risks = _propagate_risks(
            direct_risks, _group_paths((file, path) for path in dependencies for file in dependencies[path])
        )
        inherited_risks: dict[Path, Risks] = defaultdict(dict)
        for path, risks in sorted(self._dependency_risks.items(), reverse=True):
            for file in entry_points[path]:
                inherited_risks[file] |= risks
        self._importer_risks = _propagate_risks(inherited_risks, dependencies)

    def _index_writer_files(self, writes: list[RcParamsWrite], field: IntervalField) -> dict[str, list[Path]]:
        """Return the files with a persistent write to `field`, keyed by module name."""
        persistent = (
            write
            for write in writes
            if write.lifetime in PERSISTENT_LIFETIMES and not write.runs_unknown_code
        )
        files = {write.path for write in persistent if field in write.fields}
        files.update(path for path, source in self._scripts.items() if _has_field_key(source, field))
        return _group_paths((get_module_name(path), path) for path in sorted(files))

    def _find_direct_risks(self, path: Path, usage: DynamicImportUsage) -> Risks:
        causes: dict[Risk | IntervalField, list[str]] = {
            Risk.EXTERNAL_CODE: [*map(EXTERNAL_CODE_REASON.format, usage.external_sources)]
            + ["it runs code that we cannot read, which may set another default"] * usage.runs_unknown_code,
            Risk.IMPORT_PATH_CHANGE: ["a change of the import path"] * usage.changes_import_path,
            Risk.COMPUTED_IMPORT: [path.name] * usage.has_computed_import,
            Risk.LOADER: [f"`{name}`" for name in usage.loaders + [path.name] * (path in self._scripts)]
            + ["the test runner"] * is_test_file(path),
        }
        for field, by_name in self._writer_files.items():
            names = sorted(usage.words.union(STARTUP_MODULES) & by_name.keys())
            causes[field] = [file.name for name in names for file in by_name[name] if file != path]
        return {risk: descriptions[0] for risk, descriptions in causes.items() if descriptions}

    def iter_risk_reasons(self, path: Path, source: SourceCode, field: IntervalField) -> Iterator[str]:
        is_script = path.suffix == ".py"
        if is_script:
            yield from self._iter_launch_risks(path, field)
        risks = dict(self._importer_risks.get(path, {}))
        for file in sorted(self._graph.find_dependencies(path, source) - {path}):
            risks |= self._dependency_risks.get(file, {})
        risks |= self._find_direct_risks(path, DynamicImportUsage(self._graph, source))
        if Risk.EXTERNAL_CODE in risks:
            yield risks[Risk.EXTERNAL_CODE]
        if Risk.COMPUTED_IMPORT in risks and Risk.IMPORT_PATH_CHANGE in risks:
            yield f"`{risks[Risk.COMPUTED_IMPORT]}` may import code from outside the project"
        if field in risks:
            yield f"`{risks[field]}` sets another default, and it may run in the same process"
        runner = f"`{self._runners[0].name}`" if self._runners and is_script else ""
        if mechanism := risks.get(Risk.LOADER) or risks.get(Risk.IMPORT_PATH_CHANGE) or runner:
            if _has_field_key(source, field):  # in a string or a magic, which may be executed
                yield f"it names that setting, and {mechanism} may run code that we did not read"
            for file in (file for files in self._writer_files[field].values() for file in files):
                if file.suffix == ".py" and file != path:
                    yield f"`{file.name}` sets another default, and {mechanism} may run it"

    def _iter_launch_risks(self, script: Path, field: IntervalField) -> Iterator[str]:
        for file in find_differing_arvizrcs(script.parent, field):
            yield f"it may be started in `{file.parent.name}`, whose `arvizrc` gives another default"
        for write in self._runner_writes:  # includes an `rc_context` in which the script may run
            if field in write.fields and write.path != script:
                yield f"`{write.path.name}` sets another default in a program that runs files by name"


def _group_paths[Key](pairs: Iterable[tuple[Key, Path]]) -> dict[Key, list[Path]]:
    groups = defaultdict(list)
    for key, path in pairs:
        groups[key].append(path)
    return dict(groups)


def _propagate_risks(initial: Mapping[Path, Risks], graph: Graph) -> dict[Path, Risks]:
    """Return for each file its `initial` risks plus those of all files that reach it in `graph`."""
    propagated = {path: dict(risks) for path, risks in initial.items() if risks}
    pending = sorted(propagated)
    for path in pending:  # `pending` grows during the iteration
        for successor in sorted(graph.get(path, ())):
            if not propagated[path].keys() <= propagated.setdefault(successor, {}).keys():
                propagated[successor] = propagated[path] | propagated[successor]
                pending.append(successor)
    return propagated


def _has_field_key(source: SourceCode, field: IntervalField) -> bool:
    keys = (str(key) for key, key_field in FIELD_BY_KEY.items() if key_field == field)
    return has_rcparams_reference(source.text) and any(key in source.text for key in keys)


_get_isolation_analysis = cache_per_run()(IsolationAnalysis)


def find_override_risk(path: Path, source: SourceCode, field: IntervalField) -> str:
    """Return why the default of `field` may differ at run time although no write was found, or ""."""
    return next(
        _get_isolation_analysis(find_project_root(path.parent)).iter_risk_reasons(path, source, field), ""
    )
