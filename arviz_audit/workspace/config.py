"""Load `arviz-audit.toml` or `[tool.arviz-audit]` in `pyproject.toml`. The nearest one applies to a file."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from arviz_audit.core.errors import SetupError, suggest_spelling
from arviz_audit.core.model import IntervalSpec, Severity
from arviz_audit.workspace.gitignore import PathPatterns

CONFIG_FILE_NAME = "arviz-audit.toml"
PYPROJECT_FILE_NAME = "pyproject.toml"
CONFIG_TABLE_PATTERN = rb"(?m)^[ \t\[]*+(?:tool[ .]++)?[\"']?arviz[-_]audit[\"' ]*+[].=]"


class ConfigTable(Struct, frozen=True, rename="kebab"):
    """The schema of the config file, with paths and patterns not yet resolved."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    arviz: str | None = None
    per_file_arviz: dict[str, str] = {}
    house_style: IntervalSpec | None = None
    fail_on: Severity = Severity.WARNING
    baseline: str | None = None


class Config:
    """A `ConfigTable` whose paths are resolved against the directory of its file."""

    def __init__(self, table: ConfigTable, directory: str) -> None:
        self.table = table
        self.baseline = os.path.normpath(os.path.join(directory, table.baseline)) if table.baseline else None
        self.include = PathPatterns(directory, table.include) if table.include else None
        self.exclude = _parse_patterns(directory, table.exclude) if table.exclude else None
        self._ignores = [
            (_parse_patterns(directory, [key]), rules) for key, rules in table.per_file_ignores.items()
        ]
        self._versions = [
            (_parse_patterns(directory, [key]), arviz) for key, arviz in table.per_file_arviz.items()
        ]

    def get_ignored_rules(self, path: str) -> tuple[str, ...]:
        return tuple(
            rule for patterns, rules in self._ignores if patterns.matches_file(path) for rule in rules
        )

    def get_arviz_version(self, path: str) -> str | None:
        versions = (arviz for patterns, arviz in reversed(self._versions) if patterns.matches_file(path))
        return next(versions, self.table.arviz)


class ConfigResolver:
    """Finds the config that applies to each directory, and reads each config file once."""

    def __init__(self, config_path: str | None = None, exclude: Sequence[str] = ()) -> None:
        """Resolve `exclude`, and the paths in the file `config_path`, against the working directory."""
        self._by_directory: dict[str, Config] = {}
        self._explicit_config = Config(_require_table(config_path), os.getcwd()) if config_path else None
        self._exclude = _parse_patterns(os.getcwd(), exclude) if exclude else None

    def get_excludes(self, directory: str) -> tuple[PathPatterns, ...]:
        return tuple(filter(None, (self._exclude, self.find_config(directory).exclude)))

    def find_config(self, directory: str) -> Config:
        if self._explicit_config:
            return self._explicit_config
        if directory not in self._by_directory:
            parent = os.path.dirname(directory)
            table = _find_table(directory)
            if table is None and parent != directory:
                self._by_directory[directory] = self.find_config(parent)
            else:
                self._by_directory[directory] = Config(table or ConfigTable(), directory)
        return self._by_directory[directory]


def normalize_version(version: str) -> str:
    """Validate `version` and strip a wildcard or pre-release suffix: "1.x" becomes "1"."""
    if match := re.fullmatch(r"([01](?:\.\d+)*)(?:\.[x*]|\.?(?:a|b|rc|dev|post)\d*)?", version):
        return match[1]
    raise SetupError(f"`{version}` is not an ArviZ version. Write one such as 0.23 or 1.")


def _parse_patterns(directory: str, patterns: Sequence[str]) -> PathPatterns:
    """Parse `patterns`. A backslash is a Windows path separator, unless it precedes `[]#!` or a space."""
    for pattern in patterns:
        if not pattern.isprintable():
            raise SetupError(f"The pattern {pattern!r} holds a control character. Write `/` between folders.")
    return PathPatterns(directory, [re.sub(r"\\(?![][#! ])", "/", pattern) for pattern in patterns])


def _find_table(directory: str) -> ConfigTable | None:
    paths = (os.path.join(directory, name) for name in (CONFIG_FILE_NAME, PYPROJECT_FILE_NAME))
    return next(filter(None, (_load_table(path) for path in paths if os.path.isfile(path))), None)


def _require_table(path: str) -> ConfigTable:
    if (table := _load_table(path)) is None:
        raise SetupError(f"{path} has no `[tool.arviz-audit]` table.")
    return table


def _load_table(path: str) -> ConfigTable | None:
    try:
        return None if (raw_table := _read_raw_table(path)) is None else _validate_table(raw_table)
    except (OSError, ValueError, msgspec.ValidationError, SetupError) as error:
        raise SetupError(f"{path}: {str(error).replace('`$.', '`')}") from error


def _read_raw_table(path: str) -> Any:
    with open(path, "rb") as file:
        raw = file.read().removeprefix(b"\xef\xbb\xbf")
    is_config_file = os.path.basename(path) != PYPROJECT_FILE_NAME
    # Skip a pyproject.toml without the arviz-audit table: that is faster, and its syntax errors are
    # irrelevant.
    if not is_config_file and not (b"audit" in raw and re.search(CONFIG_TABLE_PATTERN, raw)):
        return None
    import tomllib

    raw_table = tomllib.loads(raw.decode())
    tools = raw_table["tool"] if isinstance(raw_table.get("tool"), dict) else {}
    if "arviz_audit" in tools:
        raise SetupError("There is no table `tool.arviz_audit`. Did you mean `tool.arviz-audit`?")
    return tools.get("arviz-audit", raw_table if is_config_file else None)


def _validate_table(raw_table: Any) -> ConfigTable:
    _reject_unknown_keys(raw_table, ConfigTable.__struct_encode_fields__)
    table = msgspec.convert(raw_table, ConfigTable)
    if style := table.house_style:
        _reject_unknown_keys(raw_table["house-style"], IntervalSpec.__struct_fields__)
        if style == IntervalSpec() or not (style.level is None or 0 < style.level < 1):
            raise SetupError('Write `house-style` as { kind = "eti", level = 0.89 }, with either or both.')
    per_file_selectors = [rule for rules in table.per_file_ignores.values() for rule in rules]
    if selectors := [*(table.select or ()), *table.extend_select, *table.ignore, *per_file_selectors]:
        from arviz_audit.engine.selection import match_codes

        match_codes(selectors)
    return msgspec.structs.replace(
        table,
        arviz=None if table.arviz is None else normalize_version(table.arviz),
        per_file_arviz={key: normalize_version(arviz) for key, arviz in table.per_file_arviz.items()},
    )


def _reject_unknown_keys(raw_table: Any, valid_keys: Iterable[str]) -> None:
    for key in raw_table if isinstance(raw_table, dict) else ():
        if key not in valid_keys:
            hint = suggest_spelling(key, valid_keys) or f" The keys are {', '.join(valid_keys)}."
            raise SetupError(f"There is no key `{key}`.{hint}")
