"""Plan the edit that makes a call state a kind and a level. Each planner raises `EditError` on failure."""

import ast
from functools import partial

from arviz_audit.analysis.call_models.arviz_calls import matches_call_condition
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import ArvizCall
from arviz_audit.analysis.versions.detection import VersionInfo
from arviz_audit.core.model import KINDS, Edit, IntervalSpec, MajorVersion
from arviz_audit.editing import text_edits
from arviz_audit.editing.call_editor import ArgumentKey, edit_call, get_value_spans
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.registry import Fix
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.interval_functions.quantiles import SCALES
from arviz_audit.libraries.interval_functions.schema import IntervalFunction
from arviz_audit.libraries.releases import FIRST_TRUE_HDI

REQUIRES_V1 = "ArviZ 0.x has no way to state it that 1.x accepts too"


def get_target_version(interval: Interval, versions: VersionInfo) -> MajorVersion:
    if interval.origin_label:
        raise EditError("the call is in another file")
    if interval.call is None:
        raise EditError("we do not know how to change this function's interval")
    if interval.call.use.code.block.is_display_only:
        raise EditError("the code is only displayed")
    major_version = MajorVersion.V1 if interval.call.name.is_preview else versions.runs_on
    if major_version is None:
        raise EditError("nothing says which ArviZ it runs on, which `--arviz` can")
    if major_version not in interval.major_versions or (
        major_version is MajorVersion.V1
        and (MajorVersion.V0 in versions.indicators or versions.partial_migration_marker)
    ):
        raise EditError("the file needs porting first")
    return major_version


def needs_newer_stats(interval: Interval, target: IntervalSpec, versions: VersionInfo) -> bool:
    return (
        interval.function == "summary"
        and target.kind == "hdi"
        and versions.pins.requires_stats_below(FIRST_TRUE_HDI)
    )


def plan_explicit_spec(interval: Interval, target: IntervalSpec, versions: VersionInfo) -> Fix:
    """Return a fix after which the call computes `target` and depends on no default."""
    major_version, call, function = (
        get_target_version(interval, versions),
        interval.call,
        interval.table_entry,
    )
    assert call and function
    if not function.level_keywords[MajorVersion.V1]:
        raise EditError("it takes its kind and level from rcParams alone")
    node, current = call.node, interval.get_spec(major_version)
    is_starred = any(isinstance(value, ast.Starred) for value in node.args)
    if is_starred or any(keyword.arg is None for keyword in node.keywords):
        raise EditError("some of its arguments are passed from elsewhere")
    new_values: dict[ArgumentKey, str] = {}
    new_name = None
    if target.kind != current.kind and function.fixed_kind:
        new_name = _get_alternate_function(call, function, major_version, target)
    elif target.kind != current.kind or "kind" in interval.default_parts:
        if needs_newer_stats(interval, target, versions):
            raise EditError(f"arviz-stats before {FIRST_TRUE_HDI} gives equal-tailed numbers for an HDI")
        new_values[_get_kind_key(call, function, major_version, target)] = str(target.kind)
    if target.level != current.level or "level" in interval.default_parts:
        new_values[_get_level_key(call, function, major_version)] = _format_level_argument(interval, target)
    if not (new_values or new_name):
        raise EditError("the call states that already")
    if not all(_is_replaceable(call, key) for key in new_values):
        raise EditError("its kind or level is a variable, which other code may use or set")
    get_value_spans(call.use.code, node)  # fail at planning time, not when the fix is applied
    return partial(_build_call_edits, call, new_name, new_values)


def _build_call_edits(
    call: ArvizCall, new_name: str | None, new_values: dict[ArgumentKey, str]
) -> list[Edit]:
    code, node = call.use.code, call.node
    sources = {
        key: text_edits.format_literal(code, node, text) if text in KINDS else text
        for key, text in new_values.items()
    }
    return edit_call(code, node, new_name=new_name, values=sources)


def _get_alternate_function(
    call: ArvizCall, function: IntervalFunction, major_version: MajorVersion, target: IntervalSpec
) -> str | None:
    """Return the name of the function that computes `target.kind`: `hdi` or `eti`."""
    is_direct_call = (
        call.name.name.rpartition(".")[2] in KINDS and getattr(call.node.func, "attr", "") in KINDS
    )
    has_hdi_options = call.arguments.keywords.keys() & {"circular", "method", "max_modes"}
    if (
        major_version is MajorVersion.V0
        or not is_direct_call
        or has_hdi_options
        or not call.name.root.startswith("arviz")
    ):
        raise EditError(f"this function gives only {IntervalSpec(function.fixed_kind).with_article}")
    return target.kind


def _get_kind_key(
    call: ArvizCall, function: IntervalFunction, major_version: MajorVersion, target: IntervalSpec
) -> ArgumentKey:
    if major_version is MajorVersion.V0:
        raise EditError(REQUIRES_V1)
    is_forced = any(matches_call_condition(condition, call) for condition in function.equal_tailed_when)
    if (
        not (function.kind_keyword and target.kind)
        or is_forced
        or (function.ignores_hdi and target.kind == "hdi")
    ):
        raise EditError(f"this call cannot be made to give {IntervalSpec(target.kind).with_article}")
    return _get_argument_key(call, function.kind_keyword, major_version)


def _get_argument_key(call: ArvizCall, keyword: str, major_version: MajorVersion) -> ArgumentKey:
    signature = api_snapshots.get_signature(call.name.name, major_version)
    positional = signature.positional[: len(call.node.args)] if signature else ()
    return positional.index(keyword) if keyword in positional else keyword


def _get_level_key(call: ArvizCall, function: IntervalFunction, major_version: MajorVersion) -> ArgumentKey:
    count, keyword = len(call.node.args), function.level_keywords[major_version]
    if count != len(call.arguments.positional):
        raise EditError("a `partial` passes some of its arguments")
    if function.level_positions and (
        major_version is MajorVersion.V1 or keyword == function.level_keywords[MajorVersion.V1]
    ):
        return (
            function.level_positions[major_version]
            if count > function.level_positions[major_version]
            else keyword
        )
    if major_version is MajorVersion.V1:
        return _get_argument_key(call, keyword, major_version)
    if call.name.name == "hdi" and count and keyword not in call.arguments.keywords:
        return 1
    raise EditError(REQUIRES_V1)


def _format_level_argument(interval: Interval, target: IntervalSpec) -> str:
    inner_levels = interval.inner_levels
    if target.level is None or any(level >= target.level for level in inner_levels):
        raise EditError("that level does not fit its other bands")
    return repr((*inner_levels, target.level) if inner_levels else target.level)


def _is_replaceable(call: ArvizCall, key: ArgumentKey) -> bool:
    """Return whether the argument `key` is absent or a literal.

    A variable is not replaceable, since other calls may use it or a caller may set it.
    """
    arguments = dict(enumerate(call.node.args)) | {item.arg or "": item.value for item in call.node.keywords}
    if key not in arguments:
        return key not in call.arguments.keywords  # a `partial` may supply it
    return all(
        isinstance(node, ast.Constant | ast.Tuple | ast.List | ast.Load) for node in ast.walk(arguments[key])
    )


def plan_quantile_change(interval: Interval, target: IntervalSpec) -> Fix:
    """Return a fix that changes the literal quantile pair of `interval` to the level of `target`."""
    if target.kind != interval.new.kind:
        raise EditError(f"quantiles cannot give {IntervalSpec(target.kind).with_article}")
    if not interval.tail_spans or target.level is None:
        raise EditError("its quantiles are not written out as one pair")
    scale, quantiles = SCALES[interval.function], [(1 - target.level) / 2, (1 + target.level) / 2]
    edits = [
        Edit(span, f"{tail * scale:.10g}") for span, tail in zip(interval.tail_spans, quantiles, strict=True)
    ]
    return lambda: edits
