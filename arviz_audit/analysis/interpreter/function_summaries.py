"""Function summaries: the cached effects of a call, reused for calls with equivalent arguments."""

from collections.abc import Callable, Hashable

from msgspec import Struct
from msgspec.structs import astuple, replace

from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    Class,
    Const,
    DictValue,
    DrawFraction,
    Function,
    Instance,
    IntervalSet,
    ListValue,
    Partial,
    Ref,
    Value,
)
from arviz_audit.analysis.rcparams.writes import WriteLocation

MAX_KEY_DEPTH = 4
MAX_KEY_WIDTH = 64  # a larger or deeper container is keyed by its identity
Container = ListValue | DictValue | Instance | Partial
IntervalConverter = Callable[[IntervalSet], IntervalSet]


class FunctionSummary(Struct, frozen=True):
    result: Value
    dependencies: IntervalSet
    rc: RcParams  # after the call
    mutated_arguments: dict[int, Value] = {}  # by their index in `Arguments.list_values()`
    rc_writes: frozenset[WriteLocation] = frozenset()


def make_value_key(value: Value | None, depth: int = MAX_KEY_DEPTH) -> Hashable:
    """Return a cache key that is equal for two values if no function can distinguish them."""
    if value is None or value is UNKNOWN:
        return value
    if type(value) is Const:
        return type(value.value).__name__, value.value, value.labels
    if type(value) is Ref:
        return value.path
    if type(value) is DrawFraction:
        return DrawFraction, make_value_key(value.fraction)
    if type(value) is Function:
        return value, value.scope.version
    if type(value) is Class:
        return value
    if isinstance(value, Container):
        return _make_container_key(value, depth)
    return type(value), *astuple(value)


def _make_container_key(value: Container, depth: int) -> Hashable:
    children = get_children(value)
    if not depth or len(children) > MAX_KEY_WIDTH:
        return value, len(children), value.intervals
    keys = [make_value_key(child, depth - 1) for child in children]
    if type(value) is ListValue and not value.is_complete:  # so that each `append` gives no new key
        keys = list(dict.fromkeys(keys))
    return _get_container_layout(value), value.intervals, value.inferred_type, *keys


def _get_container_layout(value: Container) -> Hashable:
    if isinstance(value, ListValue):
        return value.is_complete
    if isinstance(value, Partial):
        return tuple(value.arguments.keywords), value.arguments.may_have_more
    return (value.cls, *value.attributes) if isinstance(value, Instance) else tuple(value.entries)


def get_children(value: Value) -> list[Value]:
    if isinstance(value, ListValue):
        return value.items
    if isinstance(value, DictValue):
        return [*value.entries.values(), *filter(None, [value.other_value])]
    if isinstance(value, Partial):
        return [value.function, *value.arguments.list_values()]
    return list(value.attributes.values()) if isinstance(value, Instance) else []


def make_rc_key(rc: RcParams) -> Hashable:
    return tuple(map(make_value_key, astuple(rc)))


def copy_value(value: Value, convert: IntervalConverter = lambda intervals: intervals) -> Value:
    """Return a deep copy of `value`, with `convert` applied to each set of intervals in it."""
    copies: dict[Value, Value] = {}

    def copy_recursively(original: Value) -> Value:
        if not (original.intervals or isinstance(original, Container)):
            return original
        if original not in copies:
            copies[original] = duplicate = replace(original, intervals=convert(original.intervals))
            _map_children(duplicate, copy_recursively)
        return copies[original]

    return copy_recursively(value)


def _map_children(value: Value, transform: Callable[[Value], Value]) -> None:
    if isinstance(value, ListValue):
        value.items = list(map(transform, value.items))
    elif isinstance(value, DictValue):
        value.entries = {key: transform(entry) for key, entry in value.entries.items()}
        value.other_value = value.other_value and transform(value.other_value)
    elif isinstance(value, Instance):
        value.attributes = {name: transform(attribute) for name, attribute in value.attributes.items()}
    elif isinstance(value, Partial):
        value.function, value.arguments = transform(value.function), map_arguments(value.arguments, transform)


def map_arguments(arguments: Arguments, transform: Callable[[Value], Value]) -> Arguments:
    keywords = {name: transform(value) for name, value in arguments.keywords.items()}
    return Arguments(list(map(transform, arguments.positional)), keywords, arguments.may_have_more)


def overwrite_fields(target: Value, source: Value) -> None:
    """Set each field of `target` to that of `source`, which has the same class."""
    for name in source.__struct_fields__:
        setattr(target, name, getattr(source, name))
