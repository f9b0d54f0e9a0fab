"""Detect why a call fails on ArviZ 1 although its function still exists."""

import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import DictValue, ListValue, Value, get_constant
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import BOTH_MAJOR_VERSIONS, MAJOR_VERSIONS, MajorVersion
from arviz_audit.libraries import api_snapshots, release_history
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.libraries.inference_groups import GROUPS
from arviz_audit.libraries.releases import FIRST_WITH_ELPD_FIELDS
from arviz_audit.migration.call_arguments import get_data_node, map_arguments

POSTERIOR_FUNCTIONS = {"summary", "extract", "extract_dataset"}
CHAIN_DIMENSION_FUNCTIONS = {
    "summary",
    "ess",
    "rhat",
    "mcse",
    "convert_to_dataset",
    "convert_to_inference_data",
}
ARRAY_TYPES: dict[TypeKind | None, str] = {TypeKind.ARRAY: "ndarray", TypeKind.DATA_ARRAY: "DataArray"}
PLOTS_WITHOUT_GROUP = {"plot_compare", "plot_khat", "plot_lm", "plot_hdi", "plot_kde"}
EARLY_FIELD_PATTERN = compile_lazily(r"\.(?:loo|waic)_se\b|[.\"']d_(?:loo|waic)\b")
AXES_ATTRIBUTES = {
    "ravel",
    "flatten",
    "flat",
    "figure",
    "get_figure",
    "legend",
    "grid",
    "text",
    "plot",
    "shape",
}


def list_unique_keywords(site: CallSite, major_version: MajorVersion) -> list[str]:
    """Return the call's keywords that only `major_version` has; 1.x means the releases of `site`."""
    if api_snapshots.get_major_versions(site.name) != BOTH_MAJOR_VERSIONS and not site.name.startswith(
        "interpret."
    ):
        return []
    releases = {keyword: api_snapshots.get_keyword_releases(site.name, keyword) for keyword in site.keywords}
    if major_version is MajorVersion.V1:
        return [
            keyword
            for keyword in site.keywords
            if release_history.to_major_versions(releases[keyword]) == {MajorVersion.V1}
        ]
    return [keyword for keyword in site.keywords if is_removed(site, releases[keyword], MajorVersion.V0)]


def is_removed(
    site: UseSite, releases: release_history.Releases, major_version: MajorVersion | None = None
) -> bool:
    """Return whether a feature of `releases` was removed before all the 1.x releases of `site`.

    With `major_version`, only count earlier releases of that major version.
    """
    target_releases = site.target_releases or site.context.versions.target_releases
    earlier_releases = (
        releases if major_version is None else releases & release_history.get_major_releases(major_version)
    )
    return releases.isdisjoint(target_releases) and any(
        release < min(target_releases) for release in earlier_releases
    )


def uses_early_field(site: CallSite) -> bool:
    """Return whether code may read a result field that 0.13 renamed and no compat function provides."""
    if site.name not in ("loo", "waic", "compare"):
        return False
    fields = {
        getattr(use.get_attribute(), "attr", None)
        or get_string_literal(getattr(use.get_subscript(), "slice", None))
        for use in site.results
    }
    releases = (release_history.get_releases("fields", f"{site.name}.{field}") for field in fields)
    is_pinned_early = release_history.is_before(site.context.versions.pins.releases, FIRST_WITH_ELPD_FIELDS)
    return (
        any(release_history.is_before(field_releases, FIRST_WITH_ELPD_FIELDS) for field_releases in releases)
        or EARLY_FIELD_PATTERN.search(site.context.prefilter.code) is not None
        or (is_pinned_early and not site.is_only_displayed())
    )


def format_release_advice(site: UseSite, releases: release_history.Releases) -> str:
    """Return a sentence that names the later release that has the feature again, or an empty string."""
    release = release_history.find_next_release(releases, site.target_releases)
    return f"ArviZ {release} has it again: upgrade to `arviz>={release}`." if release else ""


def is_written_for_v1(site: CallSite) -> bool:
    data = site.call.arguments.get_value("", 0)
    has_groups = (
        site.name == "from_dict" and isinstance(data, DictValue) and bool(GROUPS & data.entries.keys())
    )
    is_v1_only = api_snapshots.get_major_versions(site.name) == {MajorVersion.V1}
    return (
        site.call.name.is_preview
        or is_v1_only
        or has_groups
        or bool(list_unique_keywords(site, MajorVersion.V1))
    )


def may_be_v0_call(site: CallSite) -> bool:
    """Return whether the call at `site` may rely on the semantics of ArviZ 0.x."""
    return not is_written_for_v1(site) and (
        site.may_be_v0 or bool(list_unique_keywords(site, MajorVersion.V0))
    )


def list_moved_positionals(site: CallSite) -> list[str]:
    """Return the parameters that are passed at an index which 1.x lacks or assigns to another."""
    old_signature, new_signature = (
        api_snapshots.get_signature(site.name, major_version) for major_version in MAJOR_VERSIONS
    )
    if not (old_signature and new_signature) or site.name.startswith("interpret.") or is_written_for_v1(site):
        return []
    positionals = list(enumerate(old_signature.positional[: len(site.node.args)]))[
        2 if site.name in ("hdi", "plot_bf") else 1 :
    ]
    if len(site.node.args) <= len(new_signature.positional) and not site.may_be_v0:
        return []
    return [name for index, name in positionals if new_signature.positional[index : index + 1] != (name,)]


def is_non_posterior_group(site: UseSite, node: ast.expr | None) -> bool:
    inferred_type = site.get_type(node)
    return bool(
        inferred_type and inferred_type.kind is TypeKind.GROUP and inferred_type.name not in ("posterior", "")
    )


def has_flat_draws(value: Value) -> bool:
    """Return whether `value` is or contains draws with no chain dimension (one chain in 0.x)."""
    if isinstance(value, DictValue):
        return any(map(has_flat_draws, value.entries.values()))
    return bool(
        value.inferred_type and value.inferred_type.kind is TypeKind.ARRAY and value.inferred_type.rank == 1
    )


def is_v0_plot_dist(site: CallSite) -> bool:
    """Return whether `site` calls 0.x's `plot_dist`, which draws an array and not inference data."""
    if site.name != "plot_dist" or is_written_for_v1(site):
        return False
    kind = site.get_type_kind(get_data_node(site))
    is_unsupported = is_removed(
        site, release_history.get_releases("inputs", f"plot_*({ARRAY_TYPES.get(kind)})")
    )
    if is_unsupported or list_unique_keywords(site, MajorVersion.V0):
        return True
    if kind is TypeKind.DATA_ARRAY:  # both major versions accept it
        return site.is_likely_v0
    return (
        kind in (None, TypeKind.XARRAY)
        and site.context.versions.written_for is MajorVersion.V0
        and site.may_be_v0
    )


def find_unsupported_input(site: CallSite) -> tuple[str, str] | None:
    """Return a description of the input that 1.x rejects, and the advice; None if it is accepted."""
    name, data = site.name, get_data_node(site)
    if (
        data is None
        or api_snapshots.get_major_versions(name) != BOTH_MAJOR_VERSIONS
        or is_written_for_v1(site)
    ):
        return None
    value, is_plot = site.get_value(data), name.startswith("plot_") and name not in PLOTS_WITHOUT_GROUP
    if is_v0_plot_dist(site):
        return "an array", "Draw the result of `kde` with `ax.plot`, or use `ax.hist`."
    if name == "from_dict" and _is_single_group(site, value):
        return "the posterior's variables", 'Write `from_dict({"posterior": ...})`.'
    input_type = (
        "list"
        if isinstance(value, ListValue) and not value.inferred_type
        else ARRAY_TYPES.get(site.get_type_kind(data))
    )
    releases = release_history.get_releases("inputs", f"plot_*({input_type})")
    if is_plot and is_removed(site, releases):
        if input_type == "list":
            return "a list of models", "Pass a dict of them."
        return (
            "an array",
            f"Pass `az.convert_to_dataset(...)` of it. {format_release_advice(site, releases)}".strip(),
        )
    if (
        (is_plot or name in POSTERIOR_FUNCTIONS)
        and is_non_posterior_group(site, data)
        and "group" not in map_arguments(site)
    ):
        return "a group other than the posterior", "Add `.to_dataset()` to the group."
    if name in CHAIN_DIMENSION_FUNCTIONS and has_flat_draws(value):
        return "draws without a chain dimension", "Pass each array as (chain, draw), such as `draws[None]`."
    return None


def _is_single_group(site: CallSite, data: Value) -> bool:
    if isinstance(data, DictValue) and data.entries:
        return not GROUPS & data.entries.keys() and not any(
            isinstance(entry, DictValue) for entry in data.entries.values()
        )
    return (
        site.may_be_v0 and site.context.versions.written_for is MajorVersion.V0 and get_constant(data) is None
    )


def iter_axes_uses(site: CallSite) -> Iterator[UseSite]:
    """Yield the sites that use a plot's result as matplotlib axes, which 0.x returned."""
    for result in site.results:
        member = result.get_attribute()
        is_method = member and (
            member.attr in AXES_ATTRIBUTES or member.attr.startswith(("set_", "axv", "axh", "get_x", "get_y"))
        )
        is_unpacked = isinstance(parent := result.get_parent(), ast.Assign) and isinstance(
            parent.targets[0], ast.Tuple
        )
        if is_method or is_unpacked or result.get_subscript():
            yield result


def is_broken_on_v1(site: CallSite) -> bool:
    """Return whether a rule for removed names, keywords or inputs reports the call at `site`."""
    is_name_removed = (
        api_snapshots.get_major_versions(site.name) == {MajorVersion.V0}
        or site.name in load_api_changes().renamed
    )
    return bool(
        is_name_removed
        or list_unique_keywords(site, MajorVersion.V0)
        or list_moved_positionals(site)
        or find_unsupported_input(site)
    )
