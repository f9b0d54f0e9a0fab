"""Replay one statement under the defaults of one ArviZ major version.

Replayed code gets values only from `copy_value` and `get_attribute`: copies of data, known pure functions,
and rewritten user functions. Any other value is an `Unknown`, whose use raises `UnsafeOperation`.
"""

from __future__ import annotations

import builtins
import copy
import functools
import inspect
import io
import logging
import os
import pathlib
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterable
from itertools import chain
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..intervals.alternate_results import compute_alternate_result, convert_errors_to_unsafe
from ..intervals.call_parameters import bind_arguments
from ..intervals.observer import IntervalCall, Observer
from ..source_map import LineRange, SourceLine, SourceMap
from .ast_transform import DISPLAY_HOOK_NAME, EVALUATOR_NAME, compile_function, find_read_names
from .class_copies import ClassInspector, copy_class, get_original_class, is_class_copy
from .fakes import LOG_LEVELS, FakeConsole, FakeLogger, FakeMarkup, FakeStream, ReplayOutput, SerialExecutor
from .pure_functions import (
    FORBIDDEN_ATTRIBUTES,
    RENDER_METHODS,
    REPEATABLE_FUNCTIONS,
    call_pure_extract,
    describe_impure,
    is_pure_function,
    is_trusted_module,
    wrap_pure_method,
)
from .value_copies import (
    UNKNOWN_INPUT_REASON,
    Copier,
    Fake,
    FunctionStub,
    Unknown,
    UnsafeOperation,
    are_equal,
    copy_data,
    get_package_name,
    is_labelled_data,
    is_table,
)
from .virtual_files import READER_NAMES, AlternateFile, VirtualFilesystem

CPU_TIMEOUT_SECONDS = 3
MARKUP_CLASS_NAMES = ("Markdown", "HTML", "Latex", "Math")
LAZY_IMPORT_TYPE = getattr(types, "LazyImportType", None)  # from Python 3.15
CALLABLE_TYPES = (FunctionType, type, MethodType, np.ufunc, type(len), type(np.mean))


class ReplayTimeout(BaseException):
    pass


class SkippedStatement(NamedTuple):
    lines: LineRange
    stack: tuple[SourceLine, ...]
    reason: str
    inputs: Any
    may_differ: bool


class ReplayContext(NamedTuple):
    """The state that the control replay and the alternate replay of a statement share."""

    source_map: SourceMap
    observer: Observer
    inspector: ClassInspector
    alternate_files: dict[str, AlternateFile]
    calls: list[IntervalCall]  # made by the real statement
    user_globals: dict[str, Any]
    uses_tracked_value: Callable[[Iterable[str]], bool]  # in the functions with the given names


class Evaluator:
    UnsafeOperation = UnsafeOperation

    def __init__(
        self, context: ReplayContext, variables: dict[str, Any], control: Evaluator | None = None
    ) -> None:
        """`control` is the finished replay under the installed defaults, or None if this is that replay."""
        self.console = FakeConsole(context.source_map)
        self.error: Exception | None = None
        self.skips: dict[LineRange, list[SkippedStatement]] = {}
        self.copy_value = Copier(self._copy_non_data, self._get_class_copy)
        self.filesystem = VirtualFilesystem(
            context.alternate_files, control is not None, context.source_map.get_stack
        )
        self.unreached_calls = list(context.calls)  # made by the real run, but not yet by this replay
        self._context, self._initial_variables, self._control = context, variables, control
        self._call_log: list[tuple[Any, IntervalCall]] = []
        self._namespaces: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self._deadline = time.thread_time() + CPU_TIMEOUT_SECONDS

    def run_code(self, code: CodeType, names: Iterable[str]) -> None:
        try:
            exec(code, self.load_namespace(self._context.user_globals, names))
        except SystemExit as system_exit:
            self.console.outputs += [self.format_error(system_exit)] if system_exit.code else []
        except Exception as error:
            self.error = error

    @property
    def variables(self) -> dict[str, Any]:
        return self.load_namespace(self._context.user_globals, ())

    def format_error(self, error: BaseException) -> ReplayOutput:
        frames = traceback.walk_tb(error.__traceback__)
        stack = tuple(SourceLine(frame.f_code.co_filename, line_number) for frame, line_number in frames)
        return ReplayOutput(stack, f"{type(error).__name__}: {error}".removesuffix(": ") + "\n")

    def load_namespace(self, real_globals: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
        """Return this replay's copy of the module globals `real_globals`, with at least `names` loaded."""
        initial_globals = {
            EVALUATOR_NAME: self,
            DISPLAY_HOOK_NAME: self.console.display_result,
            "__builtins__": {"__import__": _import_loaded_module},
        }
        namespace, loaded_names = self._namespaces.setdefault(id(real_globals), (initial_globals, set()))
        source = self._initial_variables if real_globals is self._context.user_globals else real_globals
        for name in set(names) - loaded_names:
            loaded_names.add(name)
            if name in source:
                # If the real statement used a lazy import, the real globals now hold the resolved object.
                is_lazy = type(source[name]) is LAZY_IMPORT_TYPE
                namespace.setdefault(
                    name, self.copy_value(real_globals.get(name) if is_lazy else source[name])
                )
            elif hasattr(builtins, name):
                namespace["__builtins__"][name] = self.copy_value(getattr(builtins, name))
        return namespace

    def check_deadline(self) -> None:
        if time.thread_time() > self._deadline:
            raise ReplayTimeout("its replay takes too long")

    def get_attribute(self, owner: Any, name: str) -> Any:
        if is_class_copy(owner) and not name.startswith("__"):
            return getattr(owner, name)  # its attributes are already copies
        if (name.startswith("_") and name not in ("__name__", "__version__")) or name in FORBIDDEN_ATTRIBUTES:
            raise UnsafeOperation(describe_impure(name))
        if type(owner) is Unknown:
            return self._get_unknown_attribute(owner, name)
        if isinstance(owner, ModuleType):
            return self.copy_value(getattr(owner, name))
        value = getattr(owner, name)
        if getattr(value, "__func__", None) in self._context.observer.wrappers:
            return functools.partial(self._replay_interval_call, value.__func__, owner)
        if callable(value) and type(value) is not Unknown:
            return self._get_safe_method(owner, name, value) or Unknown(name, describe_impure(name))
        return Unknown(name, describe_impure(name)) if name == "style" else value

    def _get_safe_method(
        self, owner: Any, name: str, method: Callable[..., Any]
    ) -> Callable[..., Any] | None:
        if isinstance(owner, (Fake, SimpleNamespace)):
            return method
        if isinstance(owner, pathlib.Path):
            return self.filesystem.get_path_method(owner, name)
        if not is_trusted_module(owner.__module__ if isinstance(owner, type) else get_package_name(owner)):
            return None
        if name in RENDER_METHODS and not isinstance(owner, type):
            return functools.partial(self.filesystem.call_renderer, method)
        return wrap_pure_method(owner, name, method)

    def require_writable(self, owner: Any, name: str) -> Any:
        is_record = type(owner) is SimpleNamespace or (is_class_copy(owner) and not isinstance(owner, type))
        is_data = is_table(owner) or is_labelled_data(owner) or get_package_name(owner) == "pandas"
        if not (is_record or (is_data and not name.startswith("_"))):
            raise UnsafeOperation(f"it sets `{name}` on an object that cannot be copied")
        return owner

    def skip_statement(self, first: int, last: int, reads: list[str], mutations: list[str]) -> Unknown:
        """Record a statement that raised `UnsafeOperation`, and return the `Unknown` for its targets."""
        frame, reason = sys._getframe(1), str(sys.exc_info()[1])
        local = {} if frame.f_locals is frame.f_globals else frame.f_locals
        if any(name in local and type(local[name]) is not Unknown for name in mutations):
            raise UnsafeOperation(reason)  # the object may have aliases, so skip the whole function
        lines = LineRange(frame.f_code.co_filename, first, last)
        values = [
            local[name] if name in local else frame.f_globals.get(name)
            for name in reads
            if name != DISPLAY_HOOK_NAME
        ]
        inputs = [copy.copy(value) if type(value) in (list, dict, set) else value for value in values]
        previous_skips = self.skips.setdefault(lines, [])
        may_differ = self._control is not None and (
            not any(
                are_equal(inputs, control_skip.inputs)
                for control_skip in self._control.skips.get(lines, [])[
                    len(previous_skips) : len(previous_skips) + 1
                ]
            )
            or any(call.has_difference and call.may_originate_in(lines) for call in self._context.calls)
            or self._context.uses_tracked_value(reads)
        )
        stack = (*self._context.source_map.get_stack()[:-1], SourceLine(lines.file, first))
        previous_skips.append(SkippedStatement(lines, stack, reason, inputs, may_differ))
        unknown = Unknown((lines, len(previous_skips), may_differ), UNKNOWN_INPUT_REASON)
        for name in mutations:
            value = frame.f_globals.get(name)
            if name not in local and type(value) is not Unknown and not isinstance(value, ModuleType):
                frame.f_globals[name] = unknown
        return unknown

    def _get_unknown_attribute(self, owner: Unknown, name: str) -> Any:
        """Return the attribute `name` of the object that `owner` wraps, without running any of its code."""
        if owner.wrapped is None:
            return Unknown((owner.token, name), owner.reason)
        attribute = inspect.getattr_static(owner.wrapped, name, None)
        is_on_class = attribute is inspect.getattr_static(type(owner.wrapped), name, None)
        if (
            is_on_class
            and type(attribute) is FunctionType
            and self._context.source_map.find_definition(attribute.__code__)
        ):
            return functools.partial(self.copy_value(attribute), owner)
        if (
            type(attribute) is FunctionType and attribute in self._context.observer.wrappers
        ):  # a distribution's `hdi`
            return functools.partial(self._replay_interval_call, attribute, owner)
        if attribute is None or (is_on_class and hasattr(type(attribute), "__get__")):
            return Unknown((owner.token, name), describe_impure(name))
        return self.copy_value(attribute)

    def _get_class_copy(self, cls: type) -> type | None:
        return (
            self.copy_value(get_original_class(cls))
            if self._context.inspector.is_copyable(get_original_class(cls))
            else None
        )

    def _copy_non_data(self, value: Any) -> Any:
        cls, inspector = type(value), self._context.inspector
        if isinstance(value, ModuleType) or cls is FakeMarkup or cls.__name__ == "BaseArray":
            return value
        if cls is FunctionStub:  # from an earlier replay
            return self.copy_value(value.original)
        if cls is functools.partial:
            return functools.partial(
                self.copy_value(value.func), *self.copy_value(value.args), **self.copy_value(value.keywords)
            )
        if inspector.is_constant_enum(value if isinstance(value, type) else cls):
            return value
        if isinstance(value, type) and inspector.is_copyable(original_class := get_original_class(value)):
            return (
                copy_class(value, inspector, self.copy_value)
                if original_class is value
                else self.copy_value(original_class)
            )
        if cls in CALLABLE_TYPES or isinstance(value, type):
            return self._wrap_callable(value)
        return self._create_fake(value)

    def _create_fake(self, value: Any) -> Any:
        """Return a fake for an open file, a stream, a logger or a thread pool, and otherwise `Unknown`."""
        cls = type(value)
        if (
            cls is io.TextIOWrapper
            and not value.closed
            and value.writable()
            and os.path.isfile(str(value.name))
        ):
            value.flush()  # so that the replay can be compared with the real file
            return self.filesystem.open_file(value.name, "a")
        if cls.__name__ == "ThreadPoolExecutor":
            return SerialExecutor()
        if isinstance(value, logging.Logger):
            return FakeLogger(self.console)
        if value is sys.stdout or value is sys.stderr:
            return FakeStream(self.console)
        return Unknown(id(value), f"it uses a `{cls.__name__}`, which cannot be copied safely", value)

    def _wrap_callable(self, value: Any) -> Any:
        name, package = value.__name__, str(getattr(value, "__module__", "")).partition(".")[0]
        if package == "IPython" and name in MARKUP_CLASS_NAMES:
            return FakeMarkup
        if implementation := self._find_replacement(value, package, name):
            return FunctionStub(value, implementation)
        return value if is_pure_function(value) else Unknown(id(value), describe_impure(name), value)

    def _find_replacement(self, value: Any, package: str, name: str) -> Callable[..., Any] | None:
        """Return the function that the replay calls instead of `value`, or None if there is none."""
        if value in self._context.observer.wrappers and not name.startswith("plot_"):
            return functools.partial(self._replay_interval_call, value)
        if (
            type(value) is FunctionType
            and not value.__closure__
            and self._context.source_map.find_definition(value.__code__)
        ):
            return functools.partial(self._call_user_function, value)
        if package in ("pandas", "numpy") and name in READER_NAMES:
            return functools.partial(self.filesystem.call_reader, value)
        if package == "preliz" and hasattr(value, "hdi"):  # the constructor only stores its parameters
            return lambda *args, **kwargs: Unknown(
                (name, repr((args, kwargs))), describe_impure(name), value(*args, **kwargs)
            )
        replacements: dict[tuple[str, str], Callable[..., Any]] = {
            ("builtins", "print"): self.console.print_values,
            ("IPython", "display"): self.console.display_values,
            ("pprint", "pprint"): self.console.print_pretty,
            **{("logging", level): getattr(FakeLogger(self.console), level) for level in LOG_LEVELS},
            **{
                (library, "extract"): functools.partial(call_pure_extract, value)
                for library in ("arviz", "arviz_base")
            },
            **{(module, "open"): self.filesystem.open_file for module in ("io", "_io")},
            ("numpy", "savetxt"): self.filesystem.save_array,
            ("os", "makedirs"): lambda *args, **kwargs: None,
            ("concurrent", "ThreadPoolExecutor"): SerialExecutor,
            ("concurrent", "as_completed"): iter,
        }
        return replacements.get((package, name))

    def _call_user_function(self, function: FunctionType, /, *args: Any, **kwargs: Any) -> Any:
        definition = self._context.source_map.find_definition(function.__code__)
        assert definition is not None
        namespace = self.load_namespace(function.__globals__, find_read_names(definition))
        function_copy = FunctionType(_compile_cached(definition, function.__code__.co_filename), namespace)
        function_copy.__defaults__, function_copy.__kwdefaults__ = map(
            self.copy_value, (function.__defaults__, function.__kwdefaults__)
        )
        return function_copy(*args, **kwargs)

    def _replay_interval_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Return the recorded or alternate result. Compute one only if the real run never made the call."""
        start_time, observer = time.thread_time(), self._context.observer
        stack = self._context.source_map.get_stack(function.__name__)
        call_arguments = [
            copy.copy(argument) if type(argument) is list else argument
            for argument in (*args, *kwargs, *kwargs.values())
        ]
        candidates: Iterable[tuple[Any, IntervalCall]] = (
            (call_arguments, call) for call in self.unreached_calls
        )
        if self._control:  # try the call at the same index first
            candidates = chain(
                self._control._call_log[len(self._call_log) : len(self._call_log) + 1],
                self._control._call_log,
            )

        def matches_call(call: IntervalCall) -> bool:
            if not call.is_threaded:
                return call.stack == stack
            # Threads run in any order, and their stacks start at their target function.
            is_stack_suffix = stack[len(stack) - len(call.stack) :] == call.stack
            return is_stack_suffix and are_equal(bind_arguments(function, args, kwargs), call.arguments)

        matches = (
            call
            for arguments, call in candidates
            if call.function is function and matches_call(call) and are_equal(call_arguments, arguments)
        )
        call = next(matches, None)
        if call is None:
            if self._control is None or function.__name__ not in REPEATABLE_FUNCTIONS:
                raise UnsafeOperation(f"`{function.__name__}` would have to run again")
            with convert_errors_to_unsafe(function.__name__):
                call = observer.record_new_call(function, args, kwargs)
        elif self._control is None:
            self.unreached_calls.remove(call)
        self._call_log.append((call_arguments, call))
        result = compute_alternate_result(call, observer) if self._control else call.result
        self._deadline += time.thread_time() - start_time
        return self.copy_value(copy_data(result))


_compile_cached = functools.cache(compile_function)


def _import_loaded_module(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """Implement `__import__` for loaded modules only, since loading a module runs its code."""
    if level or name not in sys.modules:
        raise UnsafeOperation("it imports a module")
    return sys.modules[name if fromlist else name.partition(".")[0]]
