"""Lexical scopes, which map names to abstract values."""

from collections.abc import Callable
from pathlib import Path

from arviz_audit.analysis.model.values import Value

UndoLog = dict[str, Value | None]


class Scope:
    def __init__(self, path: Path, parent: Scope | None = None) -> None:
        self.path = path  # of the source file, for resolving its imports
        self.parent = parent
        self.names: dict[str, Value] = {}
        self.globals: set[str] = set()
        self.fallbacks: list[Callable[[str], Value | None]] = []  # for star imports and lazily read modules
        self.root: Scope = parent.root if parent else self
        self._captured: set[str] = set()  # the names that inner scopes have looked up
        self._change_count = 0  # of changes to captured names
        self._undo_log: UndoLog | None = None

    def lookup_name(self, name: str) -> Value | None:
        scope = self
        while (value := scope.names.get(name)) is None:
            if scope.parent is None:
                return scope._lookup_in_fallbacks(name) if scope.fallbacks else None
            scope = scope.parent
            scope._captured.add(name)
        return value

    def _lookup_in_fallbacks(self, name: str) -> Value | None:
        return next(filter(None, (fallback(name) for fallback in reversed(self.fallbacks))), None)

    def bind_name(self, name: str, value: Value) -> None:
        if name in self.globals and self.parent:
            self.root._captured.add(name)
            self.root.bind_name(name, value)
            return
        if self._undo_log is not None and name not in self._undo_log:
            self._undo_log[name] = self.names.get(name)
        if name in self._captured and self.names.get(name) is not value:
            self._change_count += 1
        self.names[name] = value

    def mark_mutated(self, name: str) -> None:
        """Record that the value of `name` was mutated in place."""
        if name in self.names:
            self._change_count += name in self._captured
        elif self.parent:
            self.parent.mark_mutated(name)

    @property
    def version(self) -> int:
        """A counter that changes whenever a value visible to the functions of this scope changes."""
        return self._change_count + (self.parent.version if self.parent else 0)

    def run_and_roll_back(self, run_branch: Callable[[], bool]) -> tuple[bool, dict[str, Value]]:
        """Call `run_branch` and undo its bindings. Return its result and the undone bindings."""
        outer_log = self._undo_log
        self._undo_log = undo_log = dict[str, Value | None]()
        try:
            return run_branch(), {name: self.names[name] for name in undo_log}
        finally:
            self._undo_log = outer_log
            self._change_count += not self._captured.isdisjoint(undo_log)
            for name, value in undo_log.items():
                if value is None:
                    del self.names[name]
                else:
                    self.names[name] = value


class ModuleScope(Scope):
    """The top level of an imported module. Its names are evaluated lazily, and then never change."""

    @property
    def version(self) -> int:
        return 0
