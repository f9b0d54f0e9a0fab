"""PyMC3's own interval functions. Up to 3.7 they gave a 95% HDI; later the same names were ArviZ's."""

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import ArvizCall
from arviz_audit.analysis.model.values import Value, get_number
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.core.model import DEFAULTS, Evidence, IntervalSpec, MajorVersion
from arviz_audit.libraries.releases import PYMC3_LEVEL, PYMC3_NATIVE_PLOTS_BEFORE, PYMC3_NATIVE_STATS_BEFORE

EXPLANATION = (
    f"PyMC3's functions give an HDI, by default at 95% before {PYMC3_NATIVE_STATS_BEFORE} and then at 94%"
)


def resolve_pymc3_intervals(intervals: list[Interval], versions: VersionInfo) -> None:
    """Update the specs of the `intervals` whose calls may go to PyMC3's own functions, not to ArviZ."""
    calls = {
        interval: interval.call
        for interval in intervals
        if interval.call and interval.call.name.root.startswith("pymc")
    }
    if not calls:
        return
    has_early_stats = _has_early_stats(versions)
    has_early_keyword = any("varnames" in call.arguments.keywords for call in calls.values())
    for interval, call in calls.items():
        is_early = has_early_stats
        if interval.is_figure and is_early is not False:
            is_early = _is_pinned_before(versions, PYMC3_NATIVE_PLOTS_BEFORE)
        explicit_level = _get_explicit_level(call, is_early)
        may_be_early = is_early is None and (has_early_stats or has_early_keyword)
        if explicit_level is not None:
            _set_pymc3_spec(interval, [explicit_level or None])
        elif call.name.name == "hpd" or (interval.default_parts and (is_early or may_be_early)):
            defaults = {True: PYMC3_LEVEL, False: DEFAULTS[MajorVersion.V0].level}
            default_levels = [level for early, level in defaults.items() if is_early in (early, None)]
            _set_pymc3_spec(
                interval, default_levels if "level" in interval.default_parts else [interval.old.level]
            )


def _is_pinned_before(versions: VersionInfo, release: str) -> bool | None:
    pins = versions.pins
    return (
        True if pins.is_within("pymc3", "0", release) else False if pins.is_within("pymc3", release) else None
    )


def _has_early_stats(versions: VersionInfo) -> bool | None:
    """Return whether saved tables, or else pins, show PyMC3's own statistics; None if neither decides."""
    is_pymc_flags = {
        header.is_pymc3_native
        for outputs in versions.outputs.values()
        for output in outputs
        for header in output.headers
    }
    return True in is_pymc_flags if is_pymc_flags else _is_pinned_before(versions, PYMC3_NATIVE_STATS_BEFORE)


def _get_explicit_level(call: ArvizCall, is_early: bool | None) -> float | None:
    """Return the level from an early PyMC3 argument of `call`: None if there is none, 0 if it is unknown."""
    keywords = call.arguments.keywords
    is_opacity = call.name.canonical_name in ("plot_posterior", "plot_hdi", "plot_density")
    alpha: Value | None = keywords.get("alpha_level") or (None if is_opacity else keywords.get("alpha"))
    if alpha is None and call.name.name == "hpd" and (second_argument := call.arguments.get_value("", 1)):
        if (number := get_number(second_argument)) and number >= 0.5 and not is_early:
            return number
        alpha = second_argument
    if alpha is None:
        return None
    return round(1 - number, 6) if (number := get_number(alpha)) and 0 < number < 1 else 0


def _set_pymc3_spec(interval: Interval, levels: list[float | None]) -> None:
    """Make `interval` an HDI at `levels`. With two levels, either may apply."""
    interval.old, interval.new = IntervalSpec("hdi", levels[0]), IntervalSpec("hdi", levels[-1])
    interval.kind_evidence = interval.level_evidence = Evidence.ARGUMENT
    interval.call = interval.table_entry = None
    interval.explanation, interval.fails_on_upgrade = EXPLANATION, True
