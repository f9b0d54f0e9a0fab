"""The names and signatures of both ArviZ major versions, and the resolution of dotted paths to them."""

from functools import cache
from pkgutil import get_data

import msgspec
from msgspec import Struct

from arviz_audit.core.model import MajorVersion
from arviz_audit.libraries import compat_index, pymc_bambi, release_history
from arviz_audit.libraries.api_changes import DATA_PACKAGE
from arviz_audit.libraries.interval_functions import INTERVAL_FUNCTIONS
from arviz_audit.libraries.interval_functions.schema import IntervalFunction

PREVIEW_PACKAGES = ("arviz_base", "arviz_stats", "arviz_plots")
ROOTS = ("arviz", *PREVIEW_PACKAGES, "pymc", "pymc3", "bambi")
SUBMODULES = {"stats", "plots", "data", "rcparams", "preview", "diagnostics", "visualization", "base"}
SUBMODULES |= {"inference_data"}
# Maps the names of early ArviZ releases, and PyMC3's aliases, to their names in the last 0.x release.
EARLY_ALIASES = {
    "hpd": "hdi",
    "plot_hpd": "plot_hdi",
    "forestplot": "plot_forest",
    "densityplot": "plot_density",
    "traceplot": "plot_trace",
}
PYMC_EXPORTS = {
    *("summary", "hdi", "eti", "loo", "waic", "compare", "ess", "rhat", "mcse", "bfmi", "kde", "r2_score"),
    *("psislw", "loo_pit", "autocorr", "ci_in_rope", "bayesian_r2", "residual_r2", "loo_r2"),
    *("hpd", "forestplot", "densityplot", "traceplot"),
}


class Signature(Struct, frozen=True):
    positional: tuple[str, ...]
    keywords: frozenset[str]  # every name that can be passed by keyword
    has_var_keyword: bool


class ApiSnapshot(Struct):
    """The top-level namespace of one major version, as `tools/snapshot_api.py` records it."""

    names: dict[str, str | None]
    inference_data: str = ""  # the attribute names of inference data, separated by spaces
    group: str = ""  # the attribute names of a group, separated by spaces


class ArvizName(Struct, frozen=True):
    """A resolved ArviZ path. `name` is relative to the top level, such as "summary" or "style.use"."""

    name: str
    root: str
    is_preview: bool  # behaves as in 1.x whichever ArviZ is installed

    @property
    def canonical_name(self) -> str:
        """The name in the last 0.x release."""
        return EARLY_ALIASES.get(self.name, self.name)

    @property
    def interval_function(self) -> IntervalFunction | None:
        """The entry in `INTERVAL_FUNCTIONS`, or None if the function computes no interval."""
        return INTERVAL_FUNCTIONS.get(
            f"{'bambi' if self.name.startswith('interpret.') else 'arviz'}.{self.canonical_name}"
        )

    @property
    def is_compat(self) -> bool:
        """True for a compat function that `migrate` copied; `name` is then the function it replaces."""
        return self.root == compat_index.COMPAT_ROOT


@cache
def load_arviz_snapshot(major_version: MajorVersion) -> ApiSnapshot:
    return msgspec.json.decode(
        get_data(DATA_PACKAGE, f"arviz-{major_version.value}.json") or b"", type=ApiSnapshot
    )


@cache
def get_signature(name: str, major_version: MajorVersion) -> Signature | None:
    is_bambi = name.startswith("interpret.")
    return parse_signature(
        pymc_bambi.get_parameters(f"bambi.{name}", major_version)
        if is_bambi
        else load_arviz_snapshot(major_version).names.get(name)
    )


def parse_signature(parameters: str | None) -> Signature | None:
    if parameters is None:
        return None
    keywords = frozenset(parameters.split()) - {"*", "**"}
    return Signature(tuple(parameters.partition("*")[0].split()), keywords, parameters.endswith("**"))


@cache
def get_major_versions(name: str) -> frozenset[MajorVersion]:
    """Return the major versions whose top-level namespace has `name`."""
    return release_history.to_major_versions(release_history.get_releases("names", name))


@cache
def get_keyword_releases(function: str, keyword: str) -> release_history.Releases:
    """Return the releases in which `function` takes `keyword`; empty if no row lists it."""
    if function.startswith("interpret."):  # Bambi has only one snapshot per major version
        major_versions = [
            major_version
            for major_version in MajorVersion
            if (signature := get_signature(function, major_version)) and keyword in signature.keywords
        ]
        releases = frozenset().union(*map(release_history.get_major_releases, major_versions))
    else:
        releases = release_history.get_releases("keywords", f"{function}({keyword})")
    return releases or release_history.get_releases("keywords", f"*({keyword})")


@cache
def resolve_arviz_name(dotted: str) -> ArvizName | None:
    root, *path = dotted.split(".")
    if root not in ROOTS:
        return resolve_compat_name(path[-1]) if path and path[-1] in compat_index.REPLACED_FUNCTIONS else None
    if root == "bambi":
        is_interpret = len(path) > 1 and path[0] in ("interpret", "plots")
        is_interpret = is_interpret and f"bambi.interpret.{path[-1]}" in INTERVAL_FUNCTIONS
        return ArvizName(f"interpret.{path[-1]}", root, False) if is_interpret else None
    is_preview = root in PREVIEW_PACKAGES or path[:1] == ["preview"]
    while len(path) > 1 and path[0] in SUBMODULES:
        del path[0]
    name = ".".join(path)
    if (
        root.startswith("pymc")
        and name not in PYMC_EXPORTS
        and not (name.startswith("plot_") and get_major_versions(name))
    ):
        return None
    return ArvizName(name, root, is_preview)


def resolve_compat_name(function: str) -> ArvizName:
    return ArvizName(compat_index.REPLACED_FUNCTIONS.get(function, function), compat_index.COMPAT_ROOT, False)


@cache
def may_change_on_upgrade(dotted: str) -> bool:
    """Return whether upgrading to ArviZ 1 may change the object that `dotted` refers to."""
    return bool(
        resolve_arviz_name(dotted)
        or pymc_bambi.find_moved_name(dotted)
        or pymc_bambi.has_changed_calls(dotted)
    )


@cache
def get_data_members(major_version: MajorVersion, *, of_group: bool = False) -> frozenset[str]:
    """Return the attributes of inference data or, with `of_group`, of a group. In 1.x both are trees."""
    return frozenset(
        (
            load_arviz_snapshot(major_version).group
            if of_group
            else load_arviz_snapshot(major_version).inference_data
        ).split()
    )


@cache
def get_exclusive_members(major_version: MajorVersion, *, of_group: bool = False) -> frozenset[str]:
    return get_data_members(major_version, of_group=of_group) - get_data_members(
        MajorVersion(1 - major_version), of_group=of_group
    )
