"""Copy and compare data values, and define placeholders for the values that cannot be copied."""

from __future__ import annotations

import copy
import datetime
import decimal
import fractions
import functools
import pathlib
import sys
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from types import BuiltinMethodType, FunctionType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from .class_copies import get_instance_state, get_original_class, is_class_copy

SCALAR_TYPES = {type(None), type(...), bool, int, float, complex, str, bytes, range, slice} | {
    datetime.date,
    datetime.datetime,
    datetime.timedelta,
    decimal.Decimal,
    fractions.Fraction,
    type(pathlib.Path()),
}
MAPPING_TYPES = (dict, OrderedDict, Counter)
TABLE_CLASS_NAMES = ("DataFrame", "SummaryDataFrame", "Series")
LABELLED_CLASS_NAMES = ("DataArray", "Dataset", "DataTree", "InferenceData")
DATA_PACKAGES = ("pandas", "xarray", "arviz", "arviz_stats")
MAX_ARRAY_COPY_BYTES = 2**23  # a larger array gets a read-only view instead
MAX_TABLE_COPY_BYTES = 2**27
UNKNOWN_INPUT_REASON = "it needs a value from a statement that was not replayed"


class UnsafeOperation(BaseException):
    """An operation cannot be replayed safely. A BaseException, so that `except Exception` ignores it."""


class Unknown:
    """A value that is unavailable to the replay. Equal tokens mean equal values under both defaults."""

    def __init__(self, token: Hashable, reason: str, wrapped: Any = None) -> None:
        self.token, self.reason, self.wrapped = token, reason, wrapped

    def raise_unsafe(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsafeOperation(self.reason)

    def __getitem__(self, key: Any) -> Unknown:
        if type(key) is not str or self.wrapped is not None:
            self.raise_unsafe()
        return Unknown((self.token, key), self.reason)

    __getattr__ = raise_unsafe


OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor"
PROTOCOLS = (
    "call bool iter next len contains setitem delitem str repr format int float index round neg pos abs"
)
for _name in f"{PROTOCOLS} invert eq ne lt le gt ge hash {OPERATORS} r{OPERATORS.replace(' ', ' r')}".split():
    setattr(Unknown, f"__{_name}__", Unknown.raise_unsafe)


class FunctionStub:
    """A callable that replaces the function `original` in a replay."""

    def __init__(self, original: Any, implementation: Callable[..., Any]) -> None:
        self.original, self._implementation, self.__name__ = original, implementation, original.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._implementation(*args, **kwargs)


class Fake:
    """The base class of fakes, such as files and thread pools. A replay may call any public method."""

    def get_identity(self) -> object:
        """Return a key that is equal for two fakes of the same resource."""
        return None


def get_package_name(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def _is_data_type(value: Any, class_names: tuple[str, ...]) -> bool:
    return type(value).__name__ in class_names and get_package_name(value) in DATA_PACKAGES


def is_table(value: Any) -> bool:
    return _is_data_type(value, TABLE_CLASS_NAMES)


def is_labelled_data(value: Any) -> bool:
    return _is_data_type(value, LABELLED_CLASS_NAMES)


def _is_index(value: Any) -> bool:
    return get_package_name(value) == "pandas" and isinstance(value, sys.modules["pandas"].Index)


def _is_scalar(cls: type) -> bool:
    return (
        cls in SCALAR_TYPES
        or issubclass(cls, (np.number, np.bool_, np.character, np.datetime64, np.timedelta64, np.dtype))
        or (
            cls.__module__.startswith("pandas")
            and cls.__name__ in ("Timestamp", "Timedelta", "NAType", "NaTType")
        )
    )


def _contains_only_scalars(values: Any) -> bool:
    return all(map(_is_scalar, set(map(type, values))))


class Copier:
    """Copies data so that mutating the copy cannot affect the original. `fallback` handles non-data."""

    def __init__(
        self, fallback: Callable[[Any], Any], get_copy_class: Callable[[type], type | None] = lambda cls: None
    ) -> None:
        """`get_copy_class` maps a user-defined class to the class of its copies, and any other to None."""
        self._fallback, self._get_copy_class = fallback, get_copy_class
        self._copies: dict[int, Any] = {}
        self._originals: list[Any] = []  # kept alive, so that their IDs are not reused

    def __call__(self, value: Any) -> Any:
        if _is_scalar(type(value)) or type(value) is Unknown:
            return value
        if id(value) not in self._copies:
            self._originals.append(value)
            self._copies[id(value)] = self._copy_value(value)
        return self._copies[id(value)]

    def _copy_value(self, value: Any) -> Any:
        cls = type(value)
        if cls in (list, tuple, set, frozenset):
            return cls(value if _contains_only_scalars(value) else map(self, value))
        if issubclass(cls, tuple) and hasattr(cls, "_make"):
            return tuple.__new__(self._get_copy_class(cls) or cls, map(self, tuple.__iter__(value)))
        if cls is BuiltinMethodType and type(value.__self__) in (list, dict, set):
            return getattr(self(value.__self__), value.__name__)
        if cls in MAPPING_TYPES or (
            cls is defaultdict and value.default_factory in (list, dict, set, int, float)
        ):
            mapping = self._copies[id(value)] = copy.copy(value)
            for key, item in value.items():
                mapping[key] = self(item)
            return mapping
        if not issubclass(cls, (type, tuple)) and (copy_class := self._get_copy_class(cls)):
            instance = self._copies[id(value)] = (
                SimpleNamespace() if copy_class is SimpleNamespace else object.__new__(copy_class)
            )
            for name, item in get_instance_state(value).items():
                object.__setattr__(instance, name, self(item))
            return instance
        return self._copy_array_data(value)

    def _copy_array_data(self, value: Any) -> Any:
        if type(value) is np.ndarray and (not value.dtype.hasobject or _contains_only_scalars(value.flat)):
            if value.nbytes <= MAX_ARRAY_COPY_BYTES:
                return value.copy()
            view = value.view()
            view.flags.writeable = False
            return view
        if _is_index(value) or (is_table(value) and _is_copyable_table(value)):
            return value.copy(deep=True)
        if is_labelled_data(value):
            for array in _collect_arrays(value):
                self(array)  # fills the memo that `deepcopy` uses
            return copy.deepcopy(value, self._copies)
        return self._fallback(value)


def copy_data(value: Any, is_copyable: Callable[[type], bool] = lambda cls: False) -> Any:
    """Return a deep copy of the data in `value`. Other objects are shared with the original."""
    return Copier(lambda non_data: non_data, lambda cls: cls if is_copyable(cls) else None)(value)


def _is_copyable_table(table: Any) -> bool:
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    return table.size * 8 <= MAX_TABLE_COPY_BYTES and all(
        _contains_only_scalars(column) for column in columns if column.dtype == object
    )


def _collect_arrays(data: Any) -> list[Any]:
    name = type(data).__name__
    if name in ("DataTree", "InferenceData"):
        groups = [node.to_dataset() for node in data.subtree] if name == "DataTree" else data.values()
        return [array for group in groups for array in _collect_arrays(group)]
    variables = [data.variable] if name == "DataArray" else data.variables.values()
    return [
        array._data for array in variables if type(array._data) is np.ndarray and not array.dtype.hasobject
    ]


def are_equal(left: Any, right: Any) -> bool:
    """Return whether `left` and `right` are equal, or False if that cannot be determined."""
    left, right = (
        value.original if type(value) is FunctionStub else get_original_class(value)
        for value in (left, right)
    )
    if left is right:
        return True
    if type(left) is Unknown or type(right) is Unknown:
        left, right = (value.token if type(value) is Unknown else id(value) for value in (left, right))
        return bool(left == right)
    if get_original_class(type(left)) is not get_original_class(type(right)):
        return False
    if _is_scalar(type(left)):
        return (left == right) is True or repr(left) == repr(right)
    if isinstance(left, (list, tuple)):
        return len(left) == len(right) and all(map(are_equal, left, right))
    if isinstance(left, dict) or type(left).__name__ == "InferenceData":
        return are_equal(list(left.items()), list(right.items()))
    if isinstance(left, (set, frozenset)):
        return bool(left == right)
    if type(left) is np.ndarray:
        return np.array_equal(left, right, equal_nan=left.dtype.kind == right.dtype.kind == "f")
    if is_table(left) or is_labelled_data(left) or _is_index(left):
        return bool(left.equals(right))
    return _are_objects_equal(left, right)


def _are_objects_equal(left: Any, right: Any) -> bool:
    if type(left) is SimpleNamespace or is_class_copy(left) or is_class_copy(right):
        return not isinstance(left, type) and are_equal(_get_sorted_state(left), _get_sorted_state(right))
    if isinstance(left, Fake):
        return bool(left.get_identity() == right.get_identity())
    if type(left) is FunctionType:
        return (
            left.__code__ == right.__code__
            and not left.__closure__
            and are_equal(left.__defaults__, right.__defaults__)
        )
    if type(left) is BuiltinMethodType:
        return left.__name__ == right.__name__ and are_equal(left.__self__, right.__self__)
    if type(left) is functools.partial:
        return are_equal([left.func, left.args, left.keywords], [right.func, right.args, right.keywords])
    if get_package_name(left) == "arviz_stats" and hasattr(left, "_obj"):  # an `.azstats` accessor
        return are_equal(left._obj, right._obj)
    return False


def _get_sorted_state(instance: Any) -> list[tuple[str, Any]]:
    return sorted(get_instance_state(instance).items(), key=lambda item: item[0])
