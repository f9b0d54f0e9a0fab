"""Compute the interval of a call of a library other than ArviZ, from its table entry."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from arviz_audit.analysis.call_models.level_arguments import (
    is_percentile_bar,
    matches_condition,
    parse_levels,
)
from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.model.interval import Interval, LinkScope
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Arguments,
    LibraryObject,
    Ref,
    Value,
    get_constant,
    is_none,
)
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import KINDS, MAJOR_VERSIONS, Evidence, IntervalSpec, Kind, MajorVersion, Span
from arviz_audit.libraries.interval_functions.quantiles import SYMMETRIC
from arviz_audit.libraries.interval_functions.schema import (
    Condition,
    DefaultSource,
    IntervalFunction,
    LevelFormat,
)
from arviz_audit.libraries.interval_functions.third_party import BY_PACKAGE, FACTORY_FUNCTIONS

METHOD_PATH = compile_lazily(r"(?:.*\.)?([A-Z]\w+)\.(.+)")
# The objects of these packages are tracked as `LibraryObject`. Those of Bambi and SciPy have inferred types,
# which the API rules depend on.
OBJECT_TRACKED_PACKAGES = {"preliz", "causalpy", "pymc_marketing", "numpyro", "pyro", "cmdstanpy", "meridian"}
OBJECT_PATH_PREFIXES = tuple(f"{package}." for package in (*OBJECT_TRACKED_PACKAGES, "scipy.stats"))


class FunctionIndex:
    """The third-party table entries, indexed by the function names and attribute paths that code uses."""

    def __init__(self) -> None:
        self.functions: dict[tuple[str, str], IntervalFunction] = {}  # by package and name
        self.methods: dict[tuple[str, str], dict[str, IntervalFunction]] = defaultdict(dict)  # by path, class
        self.distinctive_methods: dict[str, list[tuple[str, IntervalFunction]]] = defaultdict(list)
        self.attribute_paths: set[tuple[str, str]] = set()  # the attributes that lead to a method
        for package, entries in BY_PACKAGE.items():
            for name, entry in entries.items():
                self._add_entry(package, name, entry)

    def _add_entry(self, package: str, name: str, entry: IntervalFunction) -> None:
        match = METHOD_PATH.fullmatch(name)
        if match is None:
            self.functions[package, name.rpartition(".")[2]] = entry
            return
        class_name, attribute_path = match.groups()
        self.methods[package, attribute_path][class_name] = entry
        self.attribute_paths |= {(package, attribute_path), (package, attribute_path.partition(".")[0])}
        if entry.is_distinctive:
            self.distinctive_methods[attribute_path].append((package, entry))


get_function_index = cache(FunctionIndex)


def get_object_attribute(owner: LibraryObject, name: str) -> Value:
    """Return the attribute `name` of `owner`, which is tracked only if it leads to an interval method."""
    attribute_path = f"{owner.attribute_path}.{name}".lstrip(".")
    is_tracked = (
        owner.package,
        attribute_path,
    ) in get_function_index().attribute_paths or name in FACTORY_FUNCTIONS.get(owner.package, ())
    if is_tracked:
        return LibraryObject(owner.package, owner.cls, attribute_path, intervals=owner.intervals)
    return Value(intervals=owner.intervals) if owner.intervals and name.startswith("plot") else UNKNOWN


def infer_returned_object(callee: Value) -> LibraryObject | None:
    """Return the object that `callee` creates if it is a tracked library's class or factory, else None."""
    if type(callee) is Ref:
        return _create_object(callee.path) if callee.path.startswith(OBJECT_PATH_PREFIXES) else None
    if type(callee) is LibraryObject and callee.attribute_path in FACTORY_FUNCTIONS.get(callee.package, ()):
        return LibraryObject(callee.package, "")
    return None


def _create_object(path: str) -> LibraryObject | None:
    package, _, member_path = path.partition(".")
    *_, owner, name = f".{member_path}".split(".")
    if package == "scipy":
        return LibraryObject(package, name) if name.lower() in SYMMETRIC else None
    if name[:1].isupper() or name in FACTORY_FUNCTIONS.get(package, ()):
        return LibraryObject(package, name)
    return LibraryObject(package, owner) if owner[:1].isupper() and name.startswith("load") else None


def find_table_entry(name: str, callee: Value, get_file_code: Callable[[], str]) -> IntervalFunction | None:
    """Return the table entry for `callee`, or None. `get_file_code` returns the calling file's code."""
    if isinstance(callee, Ref):
        return get_function_index().functions.get((callee.path.partition(".")[0], name))
    if isinstance(callee, LibraryObject):
        by_class = get_function_index().methods.get((callee.package, callee.attribute_path), {})
        return by_class.get(callee.cls) or next(iter(by_class.values()), None)
    return next(
        (
            entry
            for package, entry in get_function_index().distinctive_methods.get(name, ())
            if package in get_file_code()
        ),
        None,
    )


def build_third_party_interval(
    entry: IntervalFunction, name: str, arguments: Arguments, span: Span, rc: RcParams, is_overridden: bool
) -> Interval | None:
    """Return the interval of the call, or None if it gives none with these `arguments`."""
    if not _has_interval(entry, arguments):
        return None
    if is_overridden and entry.default_source is DefaultSource.LIBRARY and not entry.default_change:
        return Interval(span, name)  # even its positional parameters may differ
    kinds, kind_evidence = _resolve_kinds(entry, arguments, rc, is_overridden)
    levels, level_evidence = _resolve_levels(entry, arguments, rc, is_overridden)
    old, new = (
        IntervalSpec(kinds[major_version], levels[major_version][-1] if levels[major_version] else None)
        for major_version in MAJOR_VERSIONS
    )
    return Interval(
        span,
        name,
        old,
        new,
        kind_evidence,
        level_evidence,
        inner_levels=tuple(levels[MajorVersion.V1][:-1]),
        table_entry=entry,
        is_figure=entry.is_figure,
        link_scope=LinkScope.ADJACENT if entry.describes_prior else LinkScope.FULL,
    )


def _has_interval(entry: IntervalFunction, arguments: Arguments) -> bool:
    def is_satisfied(condition: Condition) -> bool:
        return matches_condition(condition, arguments.get_value(condition.argument, condition.position))

    if entry.level_format is LevelFormat.ERROR_BAR:
        return is_percentile_bar(arguments.get_value(entry.level_keywords[MajorVersion.V1]))
    conditions = entry.shown_when[MajorVersion.V1]
    is_hidden = any(all(map(is_satisfied, group)) for group in entry.hidden_when)
    return not is_hidden and (conditions is None or any(map(is_satisfied, conditions)))


def _resolve_kinds(
    entry: IntervalFunction, arguments: Arguments, rc: RcParams, is_overridden: bool
) -> tuple[list[Kind | None], Evidence]:
    defaults = [default.kind for default in entry.defaults]
    if not entry.kind_keyword:
        return defaults, Evidence.ARGUMENT
    argument = arguments.get_value(entry.kind_keyword, entry.kind_position)
    if not is_none(argument) or arguments.may_have_more:
        kind = next((kind for kind in KINDS if kind == get_constant(argument)), None)
        return [kind, kind], Evidence.ARGUMENT
    if is_overridden or (entry.default_source is not DefaultSource.LIBRARY and rc.kind):
        return [None, None], Evidence.RCPARAMS
    return defaults, Evidence.DEFAULT if defaults[0] != defaults[1] else Evidence.ARGUMENT


def _resolve_levels(
    entry: IntervalFunction, arguments: Arguments, rc: RcParams, is_overridden: bool
) -> tuple[list[list[float]], Evidence]:
    """Return the levels for each major version (ascending; empty if unknown) and the evidence for them."""
    position = entry.level_positions[MajorVersion.V1] if entry.level_positions else None
    candidates = (
        arguments.get_value(entry.level_keywords[MajorVersion.V1], position),
        *map(arguments.get_value, entry.level_aliases),
    )
    argument = next((value for value in candidates if not is_none(value)), None)
    kind = arguments.get_value(entry.kind_keyword, entry.kind_position)
    if not (is_none(kind) or get_constant(kind) in KINDS):  # PreliZ also accepts quantiles as the kind
        return [parse_levels(kind, LevelFormat.QUANTILES)] * 2, Evidence.ARGUMENT
    if argument or (arguments.may_have_more and entry.level_keywords[MajorVersion.V1]):
        return [
            parse_levels(argument, entry.level_format, entry.defaults[MajorVersion.V1].level)
        ] * 2, Evidence.ARGUMENT
    # The effect of ArviZ's rcParams on such a library depends on the releases of both.
    if is_overridden or (entry.default_source is not DefaultSource.LIBRARY and rc.level):
        return [[], []], Evidence.RCPARAMS
    old, new = ([*entry.inner_levels, default.level] if default.level else [] for default in entry.defaults)
    return [old, new], Evidence.DEFAULT if old != new else Evidence.ARGUMENT
