"""Compute the interval of an ArviZ call under each major version, from its table entry."""

from arviz_audit.analysis.call_models.compat_calls import convert_to_compat_interval
from arviz_audit.analysis.call_models.level_arguments import matches_condition, parse_levels
from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import ArvizCall
from arviz_audit.analysis.model.values import (
    UNKNOWN,
    Const,
    DictValue,
    ListValue,
    Value,
    get_constant,
    is_none,
)
from arviz_audit.core.model import (
    BOTH_MAJOR_VERSIONS,
    KINDS,
    MAJOR_VERSIONS,
    Evidence,
    IntervalSpec,
    Kind,
    MajorVersion,
    Span,
)
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.interval_functions.arviz import (
    CUSTOM_BAND_KEYWORDS,
    IGNORED_LEVEL_KEYWORDS,
    V0_LEVEL_KEYWORDS,
    V1_LEVEL_KEYWORDS,
)
from arviz_audit.libraries.interval_functions.schema import Condition, DefaultSource, IntervalFunction

LEVEL_KEYWORDS = V0_LEVEL_KEYWORDS + V1_LEVEL_KEYWORDS


def get_argument(call: ArvizCall, keyword: str, *major_versions: MajorVersion) -> Value | None:
    """Return the argument `keyword`, by name or by its index in the first of `major_versions` with one."""
    for major_version in major_versions or MAJOR_VERSIONS:
        signature = api_snapshots.get_signature(call.name.canonical_name, major_version)
        if signature and keyword in signature.positional:
            return call.arguments.get_value(keyword, signature.positional.index(keyword))
    return call.arguments.get_value(keyword)


def matches_call_condition(condition: Condition, call: ArvizCall) -> bool:
    keyword, _, key = condition.argument.partition(".")
    value = get_argument(call, keyword)
    if key:
        value = value.entries.get(key) if isinstance(value, DictValue) else None
    return matches_condition(condition, value)


def _get_level_argument(
    call: ArvizCall, entry: IntervalFunction, major_version: MajorVersion
) -> Value | None:
    keywords = call.arguments.keywords
    ignored_keyword = IGNORED_LEVEL_KEYWORDS.get(call.name.name)
    by_keyword = next(
        (keywords[name] for name in LEVEL_KEYWORDS if name in keywords and name != ignored_keyword), None
    )
    if entry.level_positions:
        return by_keyword or call.arguments.get_value("", entry.level_positions[major_version])
    by_position = (
        get_argument(call, entry.level_keywords[version], version)
        for version in (major_version, MAJOR_VERSIONS[1 - major_version])
    )
    return by_keyword or next(filter(None, by_position), None)


def _get_versions_with_interval(
    call: ArvizCall, entry: IntervalFunction, rc: RcParams
) -> frozenset[MajorVersion]:
    """Return the major versions in which `call` runs unmodified and gives an interval."""
    if any(
        all(matches_call_condition(condition, call) for condition in group) for group in entry.hidden_when
    ):
        return frozenset()
    is_prior_check = (
        entry.summarizes_observed and get_constant(get_argument(call, "group")) == "prior_predictive"
    )
    if is_prior_check and get_constant(rc.observed_display) == "summary":
        return frozenset({MajorVersion.V1})
    if entry.shown_when != (None, None):
        requested = [
            major_version
            for major_version in MAJOR_VERSIONS
            if any(
                matches_call_condition(condition, call) for condition in entry.shown_when[major_version] or ()
            )
        ]
        return frozenset(
            requested
            or (major_version for major_version in MAJOR_VERSIONS if entry.shown_when[major_version] is None)
        )
    if call.name.is_preview:
        return frozenset({MajorVersion.V1})
    keywords = call.arguments.keywords.keys()
    if not keywords.isdisjoint((*V0_LEVEL_KEYWORDS, "stat_focus")):
        return frozenset({MajorVersion.V0})
    if not keywords.isdisjoint({*V1_LEVEL_KEYWORDS, "ci_kind"} - {entry.level_keywords[MajorVersion.V0]}):
        return frozenset({MajorVersion.V1})
    return api_snapshots.get_major_versions(call.name.canonical_name) or BOTH_MAJOR_VERSIONS


def _resolve_kinds(
    call: ArvizCall, entry: IntervalFunction, rc: RcParams
) -> tuple[Kind | None, Kind | None, Evidence]:
    """Return the kind under 0.x, the kind under 1.x, and the evidence for them."""
    old, new = (default.kind for default in entry.defaults)
    if switch := call.arguments.get_value(entry.hdi_flag):
        kind = KINDS[not get_constant(switch)] if isinstance(switch, Const) else None
        return kind, kind, Evidence.ARGUMENT
    if not entry.kind_keyword:
        return old, new, Evidence.ARGUMENT
    if any(matches_call_condition(condition, call) for condition in entry.equal_tailed_when):
        return "eti", "eti", Evidence.ARGUMENT
    # Twelve or more positional arguments imply 0.x's `summary`, where the index of `ci_kind` is another
    # parameter.
    argument = get_argument(call, entry.kind_keyword) if len(call.arguments.positional) < 12 else None
    if is_none(argument) and call.arguments.may_have_more:
        return old, None, Evidence.ARGUMENT
    for value, evidence in ((argument, Evidence.ARGUMENT), (rc.kind, Evidence.RCPARAMS)):
        if not is_none(value):
            kind = next(
                (candidate for candidate in KINDS if candidate == str(get_constant(value)).lower()), None
            )
            return old, "eti" if kind and entry.ignores_hdi else kind, evidence
    return old, new, Evidence.DEFAULT


def _get_rc_level(entry: IntervalFunction, rc: RcParams, major_version: MajorVersion) -> Value | None:
    if entry.default_source is DefaultSource.LIBRARY:
        return None
    if major_version is MajorVersion.V0:
        return rc.old_level
    return rc.import_time_level if entry.default_source is DefaultSource.ARVIZ_AT_IMPORT else rc.level


def _resolve_levels(
    call: ArvizCall, entry: IntervalFunction, rc: RcParams, major_version: MajorVersion
) -> tuple[list[float], Evidence]:
    """Return the levels under `major_version` (ascending; empty if unknown) and the evidence for them."""
    argument = _get_level_argument(call, entry, major_version)
    if is_none(argument) and call.arguments.may_have_more:
        argument = UNKNOWN
    for value, evidence in (
        (argument, Evidence.ARGUMENT),
        (_get_rc_level(entry, rc, major_version), Evidence.RCPARAMS),
    ):
        if not is_none(value):
            return parse_levels(value, entry.level_format), evidence
    return [entry.defaults[major_version].level or 0], Evidence.DEFAULT


def _get_variable_names(call: ArvizCall) -> frozenset[str] | None:
    argument = get_argument(call, "var_names")
    names = list(
        map(
            get_constant,
            argument.items if isinstance(argument, ListValue) and argument.is_complete else [argument],
        )
    )
    has_exact_names = names and all(isinstance(name, str) and not name.startswith("~") for name in names)
    return frozenset(names) if has_exact_names and is_none(call.arguments.get_value("filter_vars")) else None


def _has_invalid_level_keywords(call: ArvizCall, entry: IntervalFunction) -> bool:
    """Return whether `call` has a level keyword that no major version accepts, or one of each version."""
    keywords = call.arguments.keywords.keys()
    new_keywords = keywords & {*V1_LEVEL_KEYWORDS}
    if not new_keywords:
        return False
    is_mixed = not keywords.isdisjoint(V0_LEVEL_KEYWORDS)
    return (
        is_mixed
        or not new_keywords <= {*entry.level_keywords}
        or api_snapshots.get_major_versions(call.name.canonical_name) == {MajorVersion.V0}
    )


def build_arviz_interval(call: ArvizCall, span: Span, rc: RcParams) -> Interval | None:
    interval = _build_interval(call, span, rc)
    return convert_to_compat_interval(interval) if interval and call.name.is_compat else interval


def _build_interval(call: ArvizCall, span: Span, rc: RcParams) -> Interval | None:
    name, entry, keywords = (
        call.name.canonical_name,
        call.name.interval_function,
        call.arguments.keywords.keys(),
    )
    if (entry and entry.is_reference_band) or not keywords.isdisjoint(CUSTOM_BAND_KEYWORDS):
        return Interval(span, name)
    if entry and _has_invalid_level_keywords(call, entry):
        return Interval(span, name)
    if entry is None or not (major_versions := _get_versions_with_interval(call, entry, rc)):
        return None
    old_kind, new_kind, kind_evidence = _resolve_kinds(call, entry, rc)
    (old_levels, _), (new_levels, level_evidence) = (
        _resolve_levels(call, entry, rc, major_version) for major_version in MAJOR_VERSIONS
    )
    return Interval(
        span,
        name,
        old=IntervalSpec(old_kind, old_levels[-1] if old_levels else None),
        new=IntervalSpec(new_kind, new_levels[-1] if new_levels else None),
        kind_evidence=kind_evidence,
        level_evidence=level_evidence,
        inner_levels=tuple(new_levels[:-1]) or entry.inner_levels,
        variables=_get_variable_names(call),
        call=call,
        table_entry=entry,
        major_versions=major_versions
        if call.name.is_preview
        else major_versions & call.use.major_versions or major_versions,
        is_figure=entry.is_figure,
        fails_on_upgrade=not keywords.isdisjoint(V0_LEVEL_KEYWORDS)
        or (MajorVersion.V1 not in major_versions and level_evidence is Evidence.ARGUMENT),
    )
