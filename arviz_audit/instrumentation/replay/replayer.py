"""Propagate the effects of the alternate defaults from one statement to the next.

A statement that produces or reads a changed value is replayed twice, on copies. The control replay uses the
installed defaults and must reproduce the real run. The alternate replay uses the other version's defaults.
"""

from __future__ import annotations

import ast
import functools
import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..intervals.observer import OTHER_VERSION, Observer
from ..source_map import SourceLine
from .aliases import find_aliases
from .alternate_values import AlternateValues, Variables
from .ast_transform import (
    compile_statement,
    find_bound_names,
    find_definition_reads,
    find_mutated_names,
    find_read_names,
)
from .class_copies import ClassInspector, iterate_methods
from .evaluator import Evaluator, ReplayContext, ReplayTimeout
from .output_diff import (
    OutputChange,
    RealRun,
    compare_files,
    compare_outputs,
    find_differing_skips,
    select_differing_lines,
    truncate_texts,
)
from .value_copies import UNKNOWN_INPUT_REASON, UnsafeOperation, are_equal, copy_data, is_labelled_data
from .virtual_files import AlternateFile

if TYPE_CHECKING:
    from ..session import Session

MISMATCH_REASON = "its replay does not match the real run"
UNREACHED_CALL_REASON = "it computes an interval in code that the replay does not reach"
CHANGED_FILE_REASON = "it reads a file that would be different"
_get_cached_reads = functools.cache(find_read_names)


class Replayer:
    def __init__(self, session: Session, observer: Observer, user_globals: Variables) -> None:
        self._session, self._observer, self._globals = session, observer, user_globals
        self._alternates = AlternateValues(user_globals)
        self._inspector = ClassInspector(session.source_map)
        self._alternate_files: dict[str, AlternateFile] = {}
        self._open_events: list[tuple[Any, int]] = []  # the current statement's paths and flags
        self._prior_globals: Variables = {}  # a shallow copy from before the current statement
        sys.addaudithook(self._record_open_event)

    def _record_open_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self._open_events.append((arguments[0], arguments[2]))

    def snapshot_variables(self, statement: ast.stmt) -> Variables:
        """Return the variables before `statement` runs, with copies of those that it may mutate."""
        self._observer.calls.clear()
        self._prior_globals = dict(self._globals)
        snapshot = dict(self._globals)
        with suppress(Exception):  # without a copy, the control replay fails its check
            mutable_names = self._find_aliases(self._find_mutable_names(statement), snapshot)
            snapshot.update(
                copy_data({name: snapshot[name] for name in mutable_names}, self._inspector.is_copyable)
            )
        self._open_events.clear()
        return snapshot

    def _find_mutable_names(self, statement: ast.stmt) -> set[str]:
        """Return the names that `statement` may mutate, except array arguments, which may be too large."""
        reads = self._find_required_names(statement, set(), self._globals)
        is_unaffected = not self._alternates.get_site_ids(reads) and not self._may_call_user_code(reads)
        return find_mutated_names(statement) | set(
            filter(self._is_cheap_to_copy, () if is_unaffected else reads)
        )

    def _is_cheap_to_copy(self, name: str) -> bool:
        value = self._globals.get(name)
        return type(value) is not np.ndarray and not is_labelled_data(value)

    def _may_call_user_code(self, names: set[str]) -> bool:
        values = (self._globals.get(name) for name in names)
        return any(
            self._inspector.is_user_function(value)
            if type(value) is FunctionType
            else self._inspector.is_copyable(type(value))
            for value in values
        )

    def _find_aliases(self, names: Iterable[str], variables: Variables) -> set[str]:
        return find_aliases(names, variables, self._inspector.is_copyable)

    def replay_statement(
        self, statement: ast.stmt, file: str, snapshot: Variables, stdout: str, cell_results: list[object]
    ) -> None:
        real_run = RealRun(stdout, cell_results, *self._get_opened_files())
        bindings = find_bound_names(statement) | self._alternates.find_rebound_names(self._prior_globals)
        reads = self._find_required_names(statement, bindings, snapshot)
        site_ids = frozenset(
            {call.site_id for call in self._observer.calls if call.has_difference}
            | self._alternates.get_site_ids(reads)
            | {
                site_id
                for path in real_run.read_paths & set(self._alternate_files)
                for site_id in self._alternate_files[path].site_ids
            }
        )
        if not site_ids:
            self._alternates.remove_names(bindings)
            self._update_files(real_run, [], site_ids)
            return
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                reads |= self._find_aliases(reads, snapshot)
                control, alternate = self._run_replays(
                    compile_statement(statement, file, bool(cell_results)), snapshot, reads
                )
                is_complete = self._report_differences(control, alternate, real_run, site_ids)
                self._alternates.update_values(control.variables, alternate.variables, bindings, site_ids)
            if is_complete:
                self._update_aliases(
                    reads | bindings, find_mutated_names(statement), control, alternate, site_ids
                )
                return
        except (Exception, UnsafeOperation, ReplayTimeout) as error:
            reason = MISMATCH_REASON if isinstance(error, Exception) else str(error)
            self._write_event([SourceLine(file, statement.lineno)], "not_replayed", reason=reason)
            self._mark_files_unknown(real_run.written_paths, site_ids)
        mutations = find_mutated_names(statement)
        self._alternates.mark_unknown(
            bindings | mutations | self._find_aliases(mutations, self._globals), site_ids
        )

    def _update_aliases(
        self,
        used_names: set[str],
        mutations: set[str],
        control: Evaluator,
        alternate: Evaluator,
        site_ids: frozenset[int],
    ) -> None:
        tracked = {name for name in used_names if name in self._alternates}
        unknown = set(filter(self._alternates.is_unknown, tracked))
        # A view's copy does not share memory with its base array's copy, so a replay misses that mutation.
        mutated = self._find_aliases(tracked & mutations, self._globals)
        stale = {name for name in mutated if not are_equal(control.variables.get(name), self._globals[name])}
        aliases = filter(self._is_cheap_to_copy, self._find_aliases(tracked - unknown, self._globals))
        self._alternates.track_aliases(aliases, control.variables, alternate.variables, site_ids)
        self._alternates.mark_unknown(
            stale | self._find_aliases(unknown & mutations, self._globals), site_ids
        )

    def _get_opened_files(self) -> tuple[set[str], dict[str, bool]]:
        read_paths, written_paths = set(), {}
        for name, flags in list(self._open_events):
            path = os.path.abspath(os.fsdecode(name))
            if flags & (os.O_WRONLY | os.O_RDWR):
                written_paths[path] = bool(flags & os.O_TRUNC)
            elif not written_paths.get(path):
                read_paths.add(path)
        return read_paths, written_paths

    def _find_required_names(self, statement: ast.stmt, bindings: set[str], variables: Variables) -> set[str]:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            return find_definition_reads(statement)
        # A name that only some branches assign keeps its alternate value in the other branches.
        conditional_names = bindings if hasattr(statement, "body") else set()
        return self._add_callee_reads(find_read_names(statement), variables) | conditional_names

    def _add_callee_reads(self, names: Iterable[str], variables: Variables) -> set[str]:
        """Return `names` and, transitively, the names that their user-defined functions and classes read."""
        worklist = list(names)
        for name in worklist:  # the loop appends to this list
            value = variables.get(name)
            owner: Any = value if issubclass(type(value), type) else type(value)
            methods = iterate_methods(owner) if owner.__module__ == "__main__" else ()
            for function in [value, *methods]:
                if type(function) is FunctionType and function.__globals__ is self._globals:
                    definition = self._session.source_map.find_definition(function.__code__)
                    callee_reads = (
                        _get_cached_reads(definition) if definition else set(function.__code__.co_names)
                    )
                    worklist += callee_reads - set(worklist)
        return set(worklist)

    def _run_replays(
        self, code: CodeType, snapshot: Variables, reads: set[str]
    ) -> tuple[Evaluator, Evaluator]:
        def uses_tracked_value(names: Iterable[str]) -> bool:
            return any(
                name in self._alternates for name in self._add_callee_reads(names, snapshot) - set(names)
            )

        calls = list(self._observer.calls)
        source_map, files = self._session.source_map, dict(self._alternate_files)
        context = ReplayContext(
            source_map, self._observer, self._inspector, files, calls, self._globals, uses_tracked_value
        )
        control_variables, alternate_variables = self._alternates.build_variables(snapshot, reads)
        control = Evaluator(context, control_variables)
        control.run_code(code, reads)
        if control.error:
            raise control.error
        alternate = Evaluator(context, alternate_variables, control)
        alternate.run_code(code, reads)
        # An error that the replay itself may have caused must not be attributed to the defaults.
        if alternate.error and (
            any(find_differing_skips(control, alternate)) or "read-only" in str(alternate.error)
        ):
            raise UnsafeOperation(UNKNOWN_INPUT_REASON)
        return control, alternate

    def _report_differences(
        self, control: Evaluator, alternate: Evaluator, real_run: RealRun, site_ids: frozenset[int]
    ) -> bool:
        """Log how the replays differ, and return False if their final variables are unreliable."""
        skips = list(find_differing_skips(control, alternate))
        reasons = (
            [CHANGED_FILE_REASON]
            if real_run.read_paths & set(self._alternate_files) - control.filesystem.read_paths
            else []
        )
        reasons += (
            [UNREACHED_CALL_REASON]
            if not skips and any(call.has_difference for call in control.unreached_calls)
            else []
        )
        for skip in skips:
            self._write_event(skip.stack, "not_replayed", reason=skip.reason)
        for reason in reasons:
            self._write_event((), "not_replayed", reason=reason)
        output_change = compare_outputs(
            control, alternate, real_run, not any(call.is_threaded for call in self._observer.calls)
        )
        # Ignore the files that skipped statements wrote, which are incomplete.
        skipped_lines = [*control.skips, *alternate.skips]
        file_changes = [
            change
            for change in compare_files(control, alternate)
            if not any(lines.overlaps_stack(change.stack) for lines in skipped_lines)
        ]
        for change in [*filter(None, [output_change]), *file_changes]:
            versions = (self._observer.installed_version, OTHER_VERSION[self._observer.installed_version])
            texts = dict(
                zip(
                    versions,
                    truncate_texts(select_differing_lines([change.control_text, change.alternate_text])),
                )
            )
            file = change.file and os.path.relpath(change.file, self._session.directory).replace(os.sep, "/")
            self._write_event(
                change.stack,
                "changed_output",
                **texts,
                decisive=change.is_decisive,
                calls=sorted(site_ids),
                file=file,
            )
        self._update_files(real_run, file_changes, site_ids)
        if skips or reasons or alternate.error:
            self._mark_files_unknown(
                set(real_run.written_paths) - {change.file for change in file_changes}, site_ids
            )
        return not (reasons or alternate.error)

    def _update_files(self, real_run: RealRun, changes: list[OutputChange], site_ids: frozenset[int]) -> None:
        for path, is_truncated in real_run.written_paths.items():
            if is_truncated:
                self._alternate_files.pop(path, None)
        for change in changes:
            previous = self._alternate_files.get(change.file, AlternateFile((), site_ids))
            segments = (
                None
                if previous.segments is None
                else (*previous.segments, (change.control_text, change.alternate_text))
            )
            self._alternate_files[change.file] = AlternateFile(segments, previous.site_ids | site_ids)

    def _mark_files_unknown(self, paths: Iterable[str], site_ids: frozenset[int]) -> None:
        """Mark the project files among `paths` as unknown. Library caches do not depend on an interval."""
        for path in filter(self._session.source_map.is_user_file, paths):
            self._alternate_files[path] = AlternateFile(None, site_ids)

    def _write_event(self, stack: Iterable[SourceLine], event_type: str, **fields: object) -> None:
        cell, line = [self._session.location, *self._session.source_map.get_locations(stack)][-1]
        self._session.write_event(**{event_type: {"cell": cell, "line": line, **fields}})
