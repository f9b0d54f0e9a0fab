"""Abstract values: what the interpreter knows about an expression without executing it."""

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.core.model import KINDS
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.api_snapshots import ArvizName
from arviz_audit.libraries.release_history import Releases

if TYPE_CHECKING:
    from arviz_audit.analysis.model.inferred_type import InferredType
    from arviz_audit.analysis.model.scope import Scope
    from arviz_audit.analysis.model.string_labels import Label

IntervalSet = frozenset[Interval]
NO_INTERVALS: IntervalSet = frozenset()
MAX_SOURCES = 64  # per value; an accumulator in a long notebook would otherwise grow with every cell


class Value(Struct, kw_only=True, eq=False):
    """An unknown value, with the intervals and labels that flow into it."""

    intervals: IntervalSet = NO_INTERVALS  # source intervals: it holds or derives from their bounds
    labels: frozenset[Label] = frozenset()  # the strings in it that may contain a claim
    inferred_type: InferredType | None = None


UNKNOWN = Value()


class Const(Value):
    value: Any


NONE = Const(None)


class LinearTerm(Value):
    """`slope * symbol + intercept` for an unknown number, which suffices to detect two equal tails."""

    symbol: str
    slope: float = 1
    intercept: float = 0


class DrawFraction(Value):
    """A fraction of an unknown number of draws, such as `int(0.05 * n)` or `int(alpha / 2 * n)`."""

    fraction: Value


class SortedDraws(Value):
    """Draws in ascending order."""


class StdMultiple(Value):
    """A multiple of a standard deviation. `is_certain` is False if only a variable name suggests one."""

    multiplier: float
    is_certain: bool = True


class Quantiles(Value):
    """The unmodified result of a quantile function, which the code may use as indices."""


class LibraryObject(Value):
    """An object of a supported library, or an attribute of one, such as `plot.posterior_predictive`."""

    package: str
    cls: str
    attribute_path: str = ""


class Ref(Value):
    """A reference to an imported module or name, identified by its dotted `path`."""

    path: str
    arviz: ArvizName | None = None
    is_watched: bool = False  # the upgrade may change it, so its uses are recorded


class LocalRef(Value):
    """A reference to a project module or, if `name` is set, to an unresolved name in that module."""

    stem: Path
    name: str = ""


class ListValue(Value):
    """A tuple, list or array. Unless `is_complete`, it may contain other items, in any order."""

    items: list[Value]
    is_complete: bool = True


class DictValue(Value):
    """A dict, or a table keyed by column. `other_value` covers all other keys; None if there are none."""

    entries: dict[Any, Value]
    other_value: Value | None = None


class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    code: ParsedCode
    scope: Scope
    defaults: dict[str, Value]
    guard: Releases
    owner: Class | None = None
    was_called: bool = False


class Class(Value):
    members: dict[str, Value]
    bases: list[Class]
    is_local: bool = True  # defined in the document, not in an imported module

    def get_member(self, name: str) -> Value | None:
        inherited = (base.get_member(name) for base in self.bases)
        return self.members.get(name) or next((member for member in inherited if member), None)

    def get_method(self, name: str) -> Function | None:
        return member if isinstance(member := self.get_member(name), Function) else None


class Instance(Value):
    cls: Class
    attributes: dict[str, Value]


class Arguments(Struct):
    positional: list[Value]
    keywords: dict[str, Value]
    may_have_more: bool = False  # True if an unknown `*` or `**` argument is passed

    def get_value(self, name: str, index: int | None = None) -> Value | None:
        if index is not None and index < len(self.positional):
            return self.positional[index]
        return self.keywords.get(name)

    def list_values(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]


class Partial(Value):
    """A callable with some arguments supplied: a `functools.partial` or a bound method."""

    function: Value
    arguments: Arguments


class ArvizVersion(Value):
    """ArviZ's version, or a value derived from it."""


class VersionTest(Value):
    """A condition on ArviZ's version. A minor release is in both sets if its patch version decides."""

    true_in: Releases
    false_in: Releases

    def get_releases(self, outcome: bool) -> Releases:
        return self.true_in if outcome else self.false_in


def get_constant(value: Value | None) -> Any:
    """Return the Python value of `value` if it is a `Const`, else None."""
    return value.value if type(value) is Const else None


def get_number(value: Value | None) -> float | None:
    constant = value.value if type(value) is Const else None
    return (
        float(constant)
        if (type(constant) is int or type(constant) is float) and abs(constant) < 1e15
        else None
    )


def get_numbers(value: Value | None) -> list[float] | None:
    """Return the numbers in `value`, a number or a complete sequence; None if any is unknown."""
    numbers = [
        get_number(item)
        for item in (value.items if isinstance(value, ListValue) and value.is_complete else [value])
    ]
    return None if None in numbers else [item for item in numbers if item is not None]


def is_none(value: Value | None) -> bool:
    return value is None or (type(value) is Const and value.value is None)


def collect_intervals(values: Iterable[Value]) -> IntervalSet:
    intervals = NO_INTERVALS
    for value in values:
        if value.intervals and value.intervals is not intervals:
            intervals = merge_intervals(intervals, value.intervals)
    return intervals


def merge_intervals(first: IntervalSet, second: IntervalSet) -> IntervalSet:
    if not first or not second:
        return first or second
    intervals = first | second
    if len(intervals) <= MAX_SOURCES:
        return intervals
    # Keep one interval per function and pair of specs, which is enough to check a claim.
    ordered = sorted(intervals, key=lambda interval: interval.span.position)
    return frozenset(
        {(interval.old, interval.new, interval.function): interval for interval in ordered}.values()
    )


def collect_labels(values: Iterable[Value]) -> frozenset[Label]:
    labels = UNKNOWN.labels
    for value in values:
        if value.labels and len(labels) < MAX_SOURCES:
            labels |= value.labels
    return labels


def derive_value(intervals: IntervalSet, inferred_type: InferredType | None = None) -> Value:
    return Value(intervals=intervals, inferred_type=inferred_type) if intervals or inferred_type else UNKNOWN


def attach_type(value: Value, inferred_type: InferredType | None) -> Value:
    return (
        replace(value, inferred_type=inferred_type)
        if inferred_type and value.inferred_type is None
        else value
    )


def make_list(items: list[Value], is_complete: bool = True) -> ListValue:
    for item in items:
        if item.intervals or item.labels:
            return ListValue(
                items, is_complete, intervals=collect_intervals(items), labels=collect_labels(items)
            )
    return ListValue(items, is_complete)


def make_dict(entries: dict[Any, Value], other_value: Value | None = None) -> DictValue:
    values = [*entries.values(), other_value or UNKNOWN]
    return DictValue(entries, other_value, intervals=collect_intervals(values), labels=collect_labels(values))


def join_values(first: Value, second: Value, depth: int = 3) -> Value:
    """Return the most precise value that covers both `first` and `second`, nested up to `depth`."""
    if first is second:
        return first
    inferred_type = (
        first.inferred_type.join_with(second.inferred_type)
        if first.inferred_type
        else second.inferred_type and second.inferred_type.join_with(None)
    )
    first_class, second_class = type(first), type(second)
    if first_class is second_class:
        if first_class is not Value and depth and (joined := _join_same_class(first, second, depth - 1)):
            return joined
    elif first is NONE or second is NONE:  # assume that None only initializes a variable
        return second if first is NONE else first
    if not (first.intervals or second.intervals or first.labels or second.labels or inferred_type):
        return UNKNOWN
    return Value(
        intervals=merge_intervals(first.intervals, second.intervals),
        labels=collect_labels((first, second)),
        inferred_type=inferred_type,
    )


def _join_same_class(first: Any, second: Any, depth: int) -> Value | None:
    match first:
        case Const() if first.value == second.value:
            return Const(first.value, labels=collect_labels((first, second)))
        case Ref() if first.path == second.path or (first.arviz and first.arviz == second.arviz):
            return first
        case LibraryObject() if (first.package, first.attribute_path) == (
            second.package,
            second.attribute_path,
        ):
            return (
                first if first.cls == second.cls else LibraryObject(first.package, "", first.attribute_path)
            )
        case ListValue() if (
            first.inferred_type == second.inferred_type
            and len(first.items) + len(second.items) <= MAX_SOURCES
        ):
            if first.is_complete and second.is_complete and len(first.items) == len(second.items):
                joined = make_list(
                    [
                        join_values(left, right, depth)
                        for left, right in zip(first.items, second.items, strict=True)
                    ]
                )
            else:
                joined = make_list([*first.items, *second.items], is_complete=False)
            joined.inferred_type = first.inferred_type
            return joined
        case DictValue() if first.inferred_type == second.inferred_type and len(first.entries) <= MAX_SOURCES:
            entries = first.entries | second.entries
            for key in first.entries.keys() & second.entries.keys():
                entries[key] = join_values(first.entries[key], second.entries[key], depth)
            is_exact = first.entries.keys() == second.entries.keys() and not (
                first.other_value or second.other_value
            )
            table = make_dict(
                entries,
                None
                if is_exact
                else join_values(first.other_value or UNKNOWN, second.other_value or UNKNOWN, 0),
            )
            table.inferred_type = first.inferred_type
            return table
    return None


def join_all(values: Iterable[Value]) -> Value:
    result = None
    for value in values:
        result = value if result is None else join_values(result, value)
    return result or UNKNOWN


def is_tracked(value: Value) -> bool:
    """Return whether `value` refers to a watched library, or holds a library result, interval or label."""
    if isinstance(value, Partial):
        return is_tracked(value.function)
    is_arviz = (isinstance(value, Ref) and value.is_watched) or (
        value.inferred_type and value.inferred_type.is_arviz
    )
    return bool(value.intervals or value.labels or is_arviz or type(value) is LibraryObject)


def may_contain_level(value: Value, depth: int = 2) -> bool:
    """Return whether `value` is or contains a constant that may be an interval's level or kind."""
    if isinstance(value, ListValue):
        return depth > 0 and any(may_contain_level(item, depth - 1) for item in value.items)
    level = get_number(value)
    return (level is not None and (0 < level < 1 or 50 <= level < 100)) or get_constant(value) in KINDS
