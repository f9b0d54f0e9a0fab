"""The ArviZ releases that have each name, keyword, rcParams key, accepted input and result field."""

from collections import defaultdict
from functools import cache
from pkgutil import get_data
from typing import Literal

import msgspec
from msgspec import Struct

from arviz_audit.core.model import MajorVersion
from arviz_audit.libraries.api_changes import DATA_PACKAGE

Release = tuple[int, int]  # the major and minor version
Releases = frozenset[Release]
HistoryTable = Literal["names", "keywords", "rc_keys", "inputs", "fields", "resources"]


class HistoryRow(Struct, forbid_unknown_fields=True):
    """Keys, separated by whitespace, that exist from release `since` up to but excluding `until`."""

    since: str = "0.0"
    until: str = "999.0"
    names: str = ""
    keywords: str = ""
    rc_keys: str = ""
    inputs: str = ""
    fields: str = ""
    resources: str = ""


class ReleaseHistory(Struct, forbid_unknown_fields=True):
    rows: list[HistoryRow]
    releases: list[str] = []


def parse_release(version: str) -> Release:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


def format_release(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


@cache
def _read_recorded_history() -> ReleaseHistory:
    return msgspec.json.decode(get_data(DATA_PACKAGE, "arviz-history.json") or b"", type=ReleaseHistory)


@cache
def get_latest_release() -> Release:
    return parse_release(_read_recorded_history().releases[-1])


@cache
def get_all_releases() -> Releases:
    """Return the recorded releases, and the one after them, which stands for all that are newer."""
    major, minor = get_latest_release()
    return frozenset({*map(parse_release, _read_recorded_history().releases), (major, minor + 1)})


def get_version_bounds(release: Release) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the lowest and the highest (major, minor, patch) version that `release` stands for."""
    major, minor = release
    return (major, minor, 0), (major, 999 if release > get_latest_release() else minor, 999)


@cache
def select_releases(since: str, until: str = "999.0") -> Releases:
    start, end = parse_release(since), parse_release(until)
    return frozenset(release for release in get_all_releases() if start <= release < end)


@cache
def get_major_releases(major_version: MajorVersion) -> Releases:
    return frozenset(release for release in get_all_releases() if release[0] == major_version)


@cache
def to_major_versions(releases: Releases) -> frozenset[MajorVersion]:
    return frozenset(MajorVersion(major) for major, _ in releases)


def is_before(releases: Releases, version: str) -> bool:
    return bool(releases) and max(releases) < parse_release(version)


def are_all_unrecorded(releases: Releases) -> bool:
    return bool(releases) and min(releases) > get_latest_release()


@cache
def read_rows() -> list[HistoryRow]:
    curated = msgspec.toml.decode(get_data(DATA_PACKAGE, "arviz-history.toml") or b"", type=ReleaseHistory)
    return _read_recorded_history().rows + curated.rows


@cache
def _index_table(table: HistoryTable) -> dict[str, Releases]:
    releases_by_key: dict[str, Releases] = defaultdict(frozenset)
    for row in read_rows():
        releases = select_releases(row.since, row.until)
        for key in getattr(row, table).split():
            releases_by_key[key] |= releases
    return dict(releases_by_key)


def get_releases(table: HistoryTable, key: object) -> Releases:
    """Return the releases that have `key`; empty if no row lists it."""
    return _index_table(table).get(str(key), frozenset())


def find_next_release(available: Releases, current: Releases) -> str:
    """Return the first release in `available` that is newer than all of `current`, or an empty string."""
    newer = [release for release in available if current and release > max(current)]
    return format_release(min(newer)) if newer else ""
