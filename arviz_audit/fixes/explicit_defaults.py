"""`check --fix`: make a call's default kind and level explicit, where that does not change its result."""

import ast
from collections.abc import Sequence
from copy import copy

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.analysis.dataflow.sinks import SinkKind, find_bound_sinks
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.core.model import DEFAULTS, MajorVersion
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.engine.registry import Fix
from arviz_audit.fixes.call_arguments import get_target_version, plan_explicit_spec
from arviz_audit.fixes.preconditions import require_known_default
from arviz_audit.libraries.releases import FIRST_PREVIEW_AT_89

EXPORTING_NODES = ast.Return | ast.Yield | ast.Lambda | ast.Assign | ast.AnnAssign


def make_defaults_explicit(context: LintContext, intervals: Sequence[Interval]) -> Fix:
    """Plan the fix for one call, given the `intervals` of all its evaluations. Raises `EditError`."""
    interval = intervals[0]
    major_version = get_target_version(interval, context.versions)
    require_single_interval(intervals)
    if interval.current_specs != (interval.get_spec(major_version),):
        raise EditError("its saved output shows another interval than it would give now")
    is_preview = (
        interval.call and interval.call.name.is_preview and context.versions.runs_on is not MajorVersion.V1
    )
    if (
        is_preview
        and "level" in interval.default_parts
        and not (interval.observed_spec or _has_recent_preview(context))
    ):
        raise EditError(f"previews of ArviZ 1 before {FIRST_PREVIEW_AT_89} have another default level")
    if any(write.function == interval.function for write in context.model.rc_writes):
        raise EditError("a test replaces this function, and its stand-in may not take more arguments")
    require_known_default(context, interval)
    fix = plan_explicit_spec(interval, interval.get_spec(major_version), context.versions)
    _require_no_hidden_decision(context, intervals)
    return fix


def _require_no_hidden_decision(context: LintContext, intervals: Sequence[Interval]) -> None:
    """Raise `EditError` if an explicit default could hide a decision that the upgrade reversed."""
    interval = intervals[0]
    has_changed = interval.old != interval.new and not (interval.call and interval.call.name.is_preview)
    if (
        not has_changed
        or context.settings.arviz
        or context.versions.pins.major_version is not MajorVersion.V1
    ):
        return
    kinds = [sink.kind for item in intervals for sink in find_bound_sinks(context, item)]
    if not kinds and context.settings.is_editing and _is_exported(context, interval):
        kinds = [SinkKind.OTHER_MODULE]
    if kinds and not _is_written_for_v1(context):
        raise EditError(
            f"only {context.versions.pins.source} says ArviZ 1 and its bounds reach {kinds[0].value}, so the "
            "upgrade may have changed a result: compare both defaults with `arviz-audit rerun`, and then "
            "pass `--arviz 1` to accept the new one"
        )


def _is_exported(context: LintContext, interval: Interval) -> bool:
    """Return whether the bounds are returned or stored in a file that another one imports or runs."""
    path, consumers = context.document.path.absolute(), get_bound_consumers(context).find_consumers(interval)
    is_stored = any(isinstance(node, EXPORTING_NODES) for node in consumers) and not interval.is_figure
    return is_stored and get_write_index_for_file(path).import_graph.has_importers(path)


@cache_per_context
def _is_written_for_v1(context: LintContext) -> bool:
    """Return whether the file targets ArviZ 1, ignoring calls that a fix may have made explicit.

    If those calls counted, a second pass would edit the calls that the first one skipped.
    """
    claimed = {interval for claim in context.claims for interval in claim.intervals}
    explicit_calls = {
        interval.call.node
        for interval in context.resolution.intervals
        if interval.call
        and not interval.default_parts
        and (interval.new.level == DEFAULTS[MajorVersion.V1].level or interval in claimed)
    }
    model = copy(context.model)
    model.calls = {node: calls for node, calls in model.calls.items() if node not in explicit_calls}
    return VersionInfo(context.document, model, context.settings).written_for is MajorVersion.V1


def _has_recent_preview(context: LintContext) -> bool:
    return context.versions.pins.is_within("arviz-stats", FIRST_PREVIEW_AT_89)


def require_single_interval(intervals: Sequence[Interval]) -> None:
    if len({(interval.old, interval.new, interval.default_parts) for interval in intervals}) > 1:
        raise EditError("the call gives different intervals at different times")
