"""Copy user-defined classes, such as a dataclass that holds a result, for use in a replay.

A replay never uses the real class, whose methods would run unchecked on `==` or `print`. It uses a copy in
which each user-defined method is replaced by its rewritten version.
"""

from __future__ import annotations

import abc
import enum
import functools
from collections.abc import Callable, Iterator
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

from ..source_map import SourceMap

ORIGINAL_ATTRIBUTE = "__original_class__"
SAFE_BASES = (object, tuple, abc.ABC)
SAFE_FACTORIES = (list, dict, set, tuple, str, int, float)
GENERATOR_MODULES = ("collections", "dataclasses", "reprlib")  # their methods are pure
ANNOTATION_NAMES = ("__annotate_func__", "__classdictcell__")  # from Python 3.14, for lazy annotations
EXCLUDED_NAMES = ("__slots__", "__init_subclass__", "__abstractmethods__", "_abc_impl", *ANNOTATION_NAMES)


def get_original_class(cls: Any) -> Any:
    return vars(cls).get(ORIGINAL_ATTRIBUTE, cls) if isinstance(cls, type) else cls


def is_class_copy(value: Any) -> bool:
    """Return whether `value` is a class made by `copy_class`, or an instance of one."""
    return ORIGINAL_ATTRIBUTE in vars(value if isinstance(value, type) else type(value))


def get_instance_state(instance: Any) -> dict[str, Any]:
    """Return the stored attributes of `instance`, without running any of its code."""
    attributes = {}
    for cls in type(instance).__mro__[:-1]:
        for name, member in vars(cls).items():
            if name == "__dict__":
                attributes.update(member.__get__(instance))
            elif type(member) is MemberDescriptorType and _is_slot_set(member, instance):
                attributes[name] = member.__get__(instance)
    return attributes


def _is_slot_set(slot: Any, instance: Any) -> bool:
    try:
        slot.__get__(instance)
    except AttributeError:
        return False
    return True


class ClassInspector:
    """Determines which classes a replay can safely copy."""

    def __init__(self, source_map: SourceMap) -> None:
        self._source_map = source_map
        self.is_copyable: Callable[[type], bool] = functools.cache(self._is_copyable)

    def is_constant_enum(self, cls: type) -> bool:
        """Return whether `cls` is an enumeration without user-defined methods."""
        return issubclass(cls, enum.Enum) and not any(map(self.is_user_function, iterate_methods(cls)))

    def is_user_function(self, function: FunctionType) -> bool:
        return self._source_map.is_user_file(function.__code__.co_filename)

    def _is_copyable(self, cls: type) -> bool:
        if cls is SimpleNamespace:
            return True
        if type(cls) not in (type, abc.ABCMeta) or hasattr(cls, "__del__") or cls in SAFE_BASES:
            return False
        fields = getattr(cls, "__dataclass_fields__", {}).values()
        return (
            self._source_map.is_user_module(cls.__module__)
            and all(base in SAFE_BASES or self.is_copyable(base) for base in cls.__bases__)
            and all(
                _is_safe_factory(field.default_factory) for field in fields if callable(field.default_factory)
            )
            and all(
                self.is_user_function(function) or _is_generated_method(cls, function)
                for function in iterate_methods(cls)
            )
        )


def _is_safe_factory(factory: Any) -> bool:
    """Return whether `factory` is a builtin or returns a literal, since `__init__` calls it unchecked."""
    code = getattr(factory, "__code__", None)
    is_literal = code and not (
        code.co_names or code.co_freevars or any(hasattr(part, "co_code") for part in code.co_consts)
    )
    return factory in SAFE_FACTORIES or bool(is_literal)


def iterate_methods(cls: type) -> Iterator[FunctionType]:
    for member in (member for name, member in vars(cls).items() if name not in ANNOTATION_NAMES):
        functions = [member.fget, member.fset] if type(member) is property else [member]
        functions = [member.__func__] if type(member) in (staticmethod, classmethod) else functions
        yield from (function for function in functions if type(function) is FunctionType)


def _is_generated_method(cls: type, function: FunctionType) -> bool:
    is_record = hasattr(cls, "__dataclass_fields__") or hasattr(cls, "_fields")
    module_name = function.__globals__.get("__name__")
    return is_record and (function.__code__.co_filename.startswith("<") or module_name in GENERATOR_MODULES)


def copy_class(cls: type, inspector: ClassInspector, copy_value: Callable[[Any], Any]) -> type:
    """Return a copy of `cls` for a replay. `copy_value` returns the replay's version of any value."""
    if cls is SimpleNamespace:
        return cls

    def wrap_method(function: Any) -> Any:
        if type(function) is not FunctionType or not inspector.is_user_function(function):
            return function
        return lambda *args, **kwargs: copy_value(function)(*args, **kwargs)

    members: dict[str, Any] = {ORIGINAL_ATTRIBUTE: cls, "__qualname__": cls.__qualname__}
    for name, member in vars(cls).items():
        if name in EXCLUDED_NAMES or type(member) in (GetSetDescriptorType, MemberDescriptorType):
            continue
        if type(member) is property:
            members[name] = property(wrap_method(member.fget), wrap_method(member.fset))
        elif type(member) in (staticmethod, classmethod):
            members[name] = type(member)(wrap_method(member.__func__))
        elif type(member) is FunctionType or name.startswith("__") or name in getattr(cls, "_fields", ()):
            members[name] = wrap_method(member)
        elif type(member) is not cls:  # an instance cannot be copied before its class
            members[name] = copy_value(member)
    bases = tuple(base if base in SAFE_BASES else copy_value(base) for base in cls.__bases__)
    return type(cls.__name__, bases, members)
