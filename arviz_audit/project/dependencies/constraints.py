"""Determine the ArviZ versions that the pins of a project or a document allow."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path

from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from arviz_audit.core.model import MajorVersion
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Document
from arviz_audit.libraries import release_history
from arviz_audit.libraries.releases import COMPATIBLE_VERSIONS, FIRST_TRUE_HDI
from arviz_audit.project.dependencies import requirement_files
from arviz_audit.project.dependencies.specifiers import Requirements
from arviz_audit.project.file_index import list_ancestor_directories

MAX_COMBINATIONS = 256  # of the alternatives in specifiers with `||`
_parse_version = cache(Version)


class Pins(Struct, frozen=True, dict=True):
    source: str = ""
    allowed_versions: dict[str, list[Version]] = {}  # per package, samples that span the allowed range

    def is_within(self, package: str, start: str, end: str = "1000") -> bool:
        versions = self.allowed_versions.get(package)
        return (
            versions is not None
            and bool(versions)
            and _parse_version(start) <= min(versions)
            and max(versions) < _parse_version(end)
        )

    @cached_property
    def major_version(self) -> MajorVersion | None:
        for package, (v0_range, first_v1) in COMPATIBLE_VERSIONS.items():
            if v0_range and self.is_within(package, *v0_range):
                return MajorVersion.V0
            if first_v1 and self.is_within(package, first_v1):
                return MajorVersion.V1
        return None

    @cached_property
    def releases(self) -> release_history.Releases:
        """The ArviZ releases that the pins allow. An unrecorded version counts as the nearest release."""
        releases = (
            release_history.get_all_releases()
            if self.major_version is None
            else release_history.get_major_releases(self.major_version)
        )
        # From 1.0, each ArviZ release requires the arviz-stats with the same minor version.
        for package in ("arviz", "arviz-stats") if self.major_version is MajorVersion.V1 else ("arviz",):
            if versions := self.allowed_versions.get(package):
                first, last = (
                    max(min(releases), min(max(releases), (version.major, version.minor)))
                    for version in (min(versions), max(versions))
                )
                releases = frozenset(release for release in releases if first <= release <= last) or releases
        return releases

    def requires_stats_below(self, version: str) -> bool:
        """Return whether the pins allow only arviz-stats releases earlier than `version`."""
        minor = ".".join(version.split(".")[:2])  # ArviZ requires arviz-stats of the same minor version
        return self.is_within("arviz-stats", "0", version) or self.is_within("arviz", "1.0.0.dev0", minor)

    def requires_stats_at_least(self, minor: str) -> bool:
        return self.is_within("arviz-stats", minor) or self.is_within("arviz", minor)


def _sample_allowed_versions(specifier: str) -> list[Version]:
    try:
        specifier_set = SpecifierSet(specifier, prereleases=True)
        boundaries = [Version(clause.version.removesuffix(".*")) for clause in specifier_set]
    except InvalidSpecifier, InvalidVersion:
        return []
    candidates = [Version("0.0.1"), Version("999"), *boundaries]
    for major, minor, micro in ((version.major, version.minor, version.micro) for version in boundaries):
        adjacent = [(major, minor, micro + 1), (major, minor, micro - 1), (major, minor, 99), (major, 99, 0)]
        adjacent += [(major, minor - 1, 99), (major - 1, 99, 0)]
        candidates += [Version(".".join(map(str, parts))) for parts in adjacent if min(parts) >= 0]
    return [version for version in candidates if version in specifier_set]


def _build_pins(source: str, requirements: Requirements, is_lock: bool = False) -> Pins:
    """Build pins from `requirements`: per-platform alternatives in a lock file, or else a conjunction."""
    allowed = {}
    for package in {name for name, _ in requirements}:
        specifiers = [specifier for name, specifier in requirements if name == package and specifier]
        combinations = islice(product(*(specifier.split("||") for specifier in specifiers)), MAX_COMBINATIONS)
        groups = specifiers if is_lock else map(",".join, combinations)
        allowed[package] = [version for group in groups for version in _sample_allowed_versions(group)]
    return Pins(source, allowed)


def _merge_pins(candidates: Iterable[Pins]) -> Pins | None:
    """Merge `candidates`, preferring one that determines the major version; empty pins if they conflict."""
    relevant = [pins for pins in candidates if pins.allowed_versions.keys() - {"python"}]
    major_versions = {pins.major_version for pins in relevant} - {None}
    if not relevant or len(major_versions) > 1:
        return Pins() if relevant else None
    relevant.sort(key=lambda pins: pins.major_version is None)
    allowed: dict[str, list[Version]] = {}
    for pins in relevant:
        for package, versions in pins.allowed_versions.items():
            if versions and (package not in allowed or max(versions) < max(allowed[package])):
                allowed[package] = versions
    return Pins(relevant[0].source, allowed)


@cache_per_run()
def read_project_pins(directory: Path) -> Pins:
    """Return the pins of the nearest directory whose files list ArviZ or a library that depends on it."""
    locks = _merge_pins(
        _build_pins(name, requirements, is_lock=True)
        for name, requirements in requirement_files.iter_lock_requirements(directory)
    )
    if locks and locks.major_version is not None:
        return locks
    declared = _merge_pins(
        _build_pins(name, requirements)
        for name, requirements in requirement_files.iter_manifest_requirements(directory)
    )
    parents = list_ancestor_directories(directory)[1:2]
    return declared or locks or (read_project_pins(parents[0]) if parents else Pins())


def parse_version_pin(version: str) -> Pins:
    """Return the pins for `version` from `--arviz` or the config, where "1.2" means any 1.2 release."""
    release = re.sub(r"\.[x*]$", "", version)
    return _build_pins("--arviz or the config", [("arviz", f"=={release}.*")])


def resolve_document_pins(document: Document) -> Pins:
    inline_pins = _merge_pins(
        _build_pins(name, requirements)
        for name, requirements in requirement_files.iter_inline_requirements(document)
    )
    is_decisive = inline_pins and (
        inline_pins.major_version is not None or inline_pins.requires_stats_below(FIRST_TRUE_HDI)
    )
    return inline_pins if inline_pins and is_decisive else read_project_pins(document.path.absolute().parent)
