"""Find the variables that share a mutable object, so that a mutation through one affects the others."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from types import BuiltinMethodType
from typing import Any

import numpy as np

from .class_copies import get_instance_state
from .value_copies import is_labelled_data, is_table

MAX_DEPTH = 4
MAX_ITEM_COUNT = 2000  # a larger container is treated as data, and its items are not searched
IPYTHON_VARIABLE = re.compile(r"_{1,3}|_\d+|_[iod]h|In|Out|__\w+__")


def find_aliases(
    names: Iterable[str], variables: dict[str, Any], is_copyable: Callable[[type], bool]
) -> set[str]:
    """Return the names in `variables` that share a mutable object with any of `names`."""
    object_ids: set[int] = set()
    for name in names:
        object_ids |= _collect_mutable_ids(variables.get(name), is_copyable)
    return {
        name
        for name, value in variables.items()
        if object_ids
        and not IPYTHON_VARIABLE.fullmatch(name)
        and not object_ids.isdisjoint(_collect_mutable_ids(value, is_copyable))
    }


def _collect_mutable_ids(value: Any, is_copyable: Callable[[type], bool], depth: int = 0) -> set[int]:
    cls = type(value)
    if cls is np.ndarray:  # mutating a view mutates its base array
        return {id(value if value.base is None else value.base)}
    if cls is set or is_table(value) or is_labelled_data(value):
        return {id(value)}
    if issubclass(cls, (list, tuple, dict)):
        items = dict.values(value) if issubclass(cls, dict) else value
    elif cls is BuiltinMethodType:
        return (
            _collect_mutable_ids(value.__self__, is_copyable, depth)
            if type(value.__self__) in (list, dict, set)
            else set()
        )
    elif is_copyable(cls):
        items = get_instance_state(value).values()
    else:
        return set()
    object_ids = set() if issubclass(cls, tuple) else {id(value)}
    for item in items if depth < MAX_DEPTH and len(items) <= MAX_ITEM_COUNT else ():
        if type(item) not in (float, int, str):
            object_ids |= _collect_mutable_ids(item, is_copyable, depth + 1)
    return object_ids
