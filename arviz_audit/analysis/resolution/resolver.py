"""Combine the evidence to determine the current kind and level of each interval."""

from collections import defaultdict

from msgspec import Struct
from packaging.version import Version

from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.model.values import UNKNOWN, IntervalSet
from arviz_audit.analysis.resolution.output_evidence import OutputMatcher, StaleOutput, is_v1_hdi_summary
from arviz_audit.analysis.resolution.pymc3 import resolve_pymc3_intervals
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.model import IntervalSpec, MajorVersion
from arviz_audit.documents.document import Block, Document
from arviz_audit.libraries.interval_functions.schema import DefaultChange
from arviz_audit.libraries.release_history import get_releases
from arviz_audit.libraries.releases import FIRST_TRUE_HDI
from arviz_audit.project.dependencies.constraints import Pins


class Resolution(Struct):
    intervals: list[Interval]
    by_block: dict[Block, set[Interval]]  # the intervals that each block computes or reads
    stale_outputs: list[StaleOutput]


def resolve_intervals(
    document: Document, model: SemanticModel, versions: VersionInfo, settings: FileSettings
) -> Resolution:
    intervals = [interval for interval in model.intervals if _has_interval(interval, versions)]
    interval_set: IntervalSet = frozenset(intervals)
    by_block: dict[Block, set[Interval]] = defaultdict(set)
    for record in model.statement_records.values():
        by_block[document.find_block(record.span)] |= record.intervals & interval_set
    resolution = Resolution(intervals, dict(by_block), [])
    resolve_pymc3_intervals(intervals, versions)
    table_intervals = [interval for interval in intervals if interval.table_entry]
    if not table_intervals:
        return resolution

    executed = {
        interval
        for block, block_intervals in by_block.items()
        if block.outputs
        for interval in block_intervals
    }
    runtime_version = (
        MajorVersion.V0 if not settings.arviz and _requires_old_version(versions) else versions.runs_on
    )
    for interval in table_intervals:
        interval.current_major_versions = _resolve_major_versions(
            interval, versions, runtime_version, interval in executed
        )
    for block in versions.outputs:
        if block_intervals := by_block.get(block):
            resolution.stale_outputs += OutputMatcher(
                document, versions, block, block_intervals
            ).match_outputs()
    for interval in filter(is_v1_hdi_summary, table_intervals):
        interval.mislabel_evidence = interval.mislabel_evidence or _find_mislabel_evidence(interval, versions)
        if interval.mislabel_evidence:
            interval.observed_spec = IntervalSpec("eti", interval.current_specs[0].level)
    return resolution


def _requires_old_version(versions: VersionInfo) -> bool:
    """Return whether the code runs only on 0.x, so that its text describes 0.x even under a 1.x pin."""
    return set(versions.strong_indicators) == {MajorVersion.V0} and versions.saved_with is not MajorVersion.V1


def _resolve_major_versions(
    interval: Interval, versions: VersionInfo, runtime_version: MajorVersion | None, has_run: bool
) -> frozenset[MajorVersion]:
    likely_version = versions.saved_with if has_run and versions.saved_with is not None else runtime_version
    if interval.table_entry and interval.table_entry.default_change:
        likely_version = _resolve_default_change(
            interval.table_entry.default_change, versions, likely_version, has_run
        )
    return (
        frozenset({likely_version})
        if likely_version is not None and likely_version in interval.major_versions
        else interval.major_versions
    )


def _resolve_default_change(
    change: DefaultChange, versions: VersionInfo, arviz_version: MajorVersion | None, has_run: bool
) -> MajorVersion | None:
    """Return V0 if the library predates its default `change`, V1 if it has it, or None if unknown."""
    printed_version = _collect_printed_versions(versions).get(change.package) if has_run else None
    pins = Pins("", {change.package: [Version(printed_version)]}) if printed_version else versions.pins
    if pins.is_within(change.package, "0", change.possible_since):
        return MajorVersion.V0
    is_after = pins.is_within(change.package, change.certain_since) or (
        change.is_implied_by_v1 and arviz_version is MajorVersion.V1
    )
    return MajorVersion.V1 if is_after else None


def _collect_printed_versions(versions: VersionInfo) -> dict[str, str]:
    outputs = (output for block_outputs in versions.outputs.values() for output in block_outputs)
    return {name: version for output in outputs for name, version in output.versions.items()}


def _has_interval(interval: Interval, versions: VersionInfo) -> bool:
    """Return False for a call of 0.x's `plot_dist` or plain `plot_lm`, which draw no interval."""
    call = interval.call
    if not call or call.name.is_preview or interval.function not in ("plot_dist", "plot_lm"):
        return True
    if (
        MajorVersion.V0 in interval.major_versions
        or {"ci_prob", "ci_kind", "var_names", "visuals"} & call.arguments.keywords.keys()
    ):
        return True
    if versions.written_for is not None:
        return versions.written_for is MajorVersion.V1
    data_type = (call.arguments.get_value("", 0) or UNKNOWN).inferred_type
    takes_data_array = not versions.target_releases.isdisjoint(get_releases("inputs", "plot_*(DataArray)"))
    if data_type is None or (data_type.kind is TypeKind.DATA_ARRAY and takes_data_array):
        return versions.runs_on is MajorVersion.V1 and not versions.indicators
    return data_type.kind is TypeKind.INFERENCE_DATA


def _find_mislabel_evidence(interval: Interval, versions: VersionInfo) -> str:
    if interval.observed_spec:
        printed_versions = _collect_printed_versions(versions)
        for name, first_fixed in (("arviz-stats", (1, 3, 2)), ("arviz", (1, 3))):
            if name in printed_versions:
                release = tuple(map(int, printed_versions[name].split(".")))
                return (
                    f"the saved output shows {name} {printed_versions[name]}" if release < first_fixed else ""
                )
    if (
        versions.pins.requires_stats_below(FIRST_TRUE_HDI)
        and MajorVersion.V0 not in interval.current_major_versions
    ):
        return f"{versions.pins.source} holds arviz-stats below {FIRST_TRUE_HDI}"
    return ""
