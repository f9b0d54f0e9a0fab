"""The interpreted project modules, shared by all documents that one process checks.

No cached value may depend on which document requested it first, or findings would depend on the command line.
"""

import ast
from functools import partial
from pathlib import Path

from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.interpreter.state import Interpreter, NodeHandlers
from arviz_audit.analysis.model.scope import ModuleScope
from arviz_audit.analysis.model.values import DictValue, Function, Instance, ListValue, Value, derive_value
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.release_history import get_all_releases
from arviz_audit.project.module_index import Module


class CycleDetector:
    """Detects mutually recursive functions as they are entered (Tarjan's algorithm).

    The result of such a function depends on the entry point of the cycle, so it is treated as unknown.
    """

    def __init__(self) -> None:
        self.cyclic_functions: set[Function] = set()
        self._index_by_function: dict[Function, int] = {}  # entered, and possibly part of a cycle
        self._lowlinks: list[int] = []  # for each running function, the lowest index that it reaches

    def detect_cycle(self, function: Function) -> bool:
        """Return whether a call of `function` from the running function is part of a cycle."""
        if function in self._index_by_function:
            self._lowlinks[-1] = min(self._lowlinks[-1], self._index_by_function[function])
        return function in self._index_by_function or function in self.cyclic_functions

    def enter_function(self, function: Function) -> None:
        self._index_by_function[function] = len(self._index_by_function)
        self._lowlinks.append(len(self._index_by_function))

    def exit_function(self, function: Function) -> bool:
        """Record that `function` has returned, and return whether it is part of a cycle."""
        lowlink, index = self._lowlinks.pop(), self._index_by_function[function]
        if lowlink < index:
            self._lowlinks[-1] = min(self._lowlinks[-1], lowlink)
            return True
        while len(self._index_by_function) > index:
            member, _ = self._index_by_function.popitem()
            if lowlink == index:
                self.cyclic_functions.add(member)
        return lowlink == index


class ModuleCache:
    def __init__(self, handlers: NodeHandlers) -> None:
        self.interpreter = Interpreter(handlers, self, Path(), None, follows_rc_writes=True)
        self.cycle_detector = CycleDetector()
        self.remaining_calls = 0  # the call budget of the current document
        self.call_depth = 0  # nested calls and imports, over this interpreter and the document's
        self.parsed_size = 0  # in characters, as an estimate of memory use
        self._scopes: dict[Module, ModuleScope] = {}

    def get_scope(self, module: Module) -> ModuleScope:
        if module not in self._scopes:
            self._scopes[module] = scope = ModuleScope(module.path)
            scope.fallbacks.append(partial(self._evaluate_name, module, set()))
        return self._scopes[module]

    def free_syntax_trees(self) -> None:
        for module in self._scopes:
            module.release_syntax_trees()
        self.interpreter.model.free_syntax_trees()
        vars(self.interpreter).clear()
        self._scopes.clear()

    def _evaluate_name(self, module: Module, visited_names: set[str], name: str) -> Value | None:
        scope = self._scopes[module]
        if name in visited_names:
            return None
        visited_names.add(name)
        if name in module.definitions and (code := module.parse_code(name)):
            self.parsed_size += len(module.definitions[name].text)
            self._run_in_module_scope(scope, code, code.body)
        if (
            name in module.top_level_text
            and name in module.binding_statements
            and (code := module.parse_code())
        ):
            self._run_in_module_scope(scope, code, module.binding_statements[name])
            is_container = isinstance(value := scope.names.get(name), ListValue | DictValue | Instance)
            if value and module.is_changed_by_functions(name, include_mutation=is_container):
                scope.names[name] = derive_value(value.intervals)
        if name not in scope.names and (
            star_imported := self.interpreter.handlers.resolve_star_import(self.interpreter, module, name)
        ):
            scope.names[name] = star_imported
        return scope.names.get(name)

    def _run_in_module_scope(self, scope: ModuleScope, code: ParsedCode, statements: list[ast.stmt]) -> None:
        interpreter = self.interpreter
        with interpreter.enter_frame(interpreter.create_frame(code, scope)):
            saved_state = (
                interpreter.rc,
                interpreter.is_unreachable,
                interpreter.call_stack,
                interpreter.dependencies,
                interpreter.model.interpreted_writes,
            )
            interpreter.rc, interpreter.is_unreachable, interpreter.call_stack, interpreter.dependencies = (
                RcParams(),
                False,
                [],
                [],
            )
            interpreter.guard, interpreter.model.interpreted_writes = get_all_releases(), set()
            was_in_annotation, interpreter.is_in_annotation = interpreter.is_in_annotation, False
            try:
                interpreter.run_statements(statements)
            finally:
                (
                    interpreter.rc,
                    interpreter.is_unreachable,
                    interpreter.call_stack,
                    interpreter.dependencies,
                ) = saved_state[:4]
                interpreter.model.interpreted_writes, interpreter.is_in_annotation = (
                    saved_state[4],
                    was_in_annotation,
                )
