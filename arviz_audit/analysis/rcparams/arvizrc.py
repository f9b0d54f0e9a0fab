"""Find the `arvizrc` files that may apply. ArviZ reads the first it finds, from the working directory on."""

import os
from pathlib import Path

from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.libraries.rcparams_keys import FIELD_BY_KEY, INTERVAL_FIELDS, IntervalField
from arviz_audit.project.file_index import (
    find_project_root,
    list_ancestor_directories,
    list_directory,
    list_project_files,
)


@cache_per_run()
def read_arvizrc(directory: Path) -> dict[str, str]:
    """Return the settings of the `arvizrc` in `directory`; empty if it is missing or unreadable."""
    path = directory / "arvizrc"
    try:
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError:
        return {}
    pairs = (line.partition("#")[0].partition(":") for line in text.splitlines())
    return {key.strip(): value.strip() for key, colon, value in pairs if colon}


def _read_interval_fields(directory: Path) -> dict[IntervalField, str]:
    return {FIELD_BY_KEY[key]: value for key, value in read_arvizrc(directory).items() if key in FIELD_BY_KEY}


def read_configured_fields(file: Path) -> frozenset[IntervalField]:
    return frozenset(_read_interval_fields(file.parent))


@cache_per_run()
def find_conflicting_arvizrcs(directory: Path) -> dict[IntervalField, Path]:
    """Return, per field, another `arvizrc` that may apply to `directory` and gives a different value."""
    root, local_values = find_project_root(directory), _read_interval_fields(directory)
    candidates = [
        parent for parent in list_ancestor_directories(directory)[1:] if parent.is_relative_to(root)
    ]
    if "arvizrc" not in list_directory(directory):
        candidates += _list_user_directories()
    return {
        field: candidate / "arvizrc"
        for candidate in candidates
        for field in INTERVAL_FIELDS
        if "arvizrc" in list_directory(candidate)
        and _read_interval_fields(candidate).get(field) != local_values.get(field)
    }


def find_differing_arvizrcs(directory: Path, field: IntervalField) -> list[Path]:
    """Return the project's `arvizrc` files whose value for `field` differs from that in `directory`."""
    files = _list_arvizrcs(find_project_root(directory))
    return [
        file
        for file in files
        if _read_interval_fields(file.parent).get(field) != _read_interval_fields(directory).get(field)
    ]


@cache_per_run()
def _list_arvizrcs(root: Path) -> list[Path]:
    return [Path(name) for name in list_project_files(root) if name.endswith("arvizrc")]


def _list_user_directories() -> list[Path]:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    data = [Path(os.environ["ARVIZ_DATA"])] if os.environ.get("ARVIZ_DATA") else []
    return [*data, Path(config, "arviz"), Path.home() / ".arviz"]
