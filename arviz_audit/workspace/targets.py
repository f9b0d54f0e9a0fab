"""Resolve paths and flags to the target files, each with its settings."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from arviz_audit.core.errors import SetupError
from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.model import ALL_LOCATION_FIELDS, LocationFields, Severity
from arviz_audit.core.run_cache import clear_run_caches
from arviz_audit.documents.document import FileSkipped, ReadError
from arviz_audit.documents.formats import is_documentation_file, read_bytes, read_document
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.runner import create_lint_context
from arviz_audit.workspace.config import Config, ConfigResolver, normalize_version
from arviz_audit.workspace.file_discovery import DiscoveredPath, FileWalker

StrPath = str | os.PathLike[str]


class Flags(Struct, frozen=True, kw_only=True):
    """The options from the command line or the API, which override the config."""

    arviz: str | None = None
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fail_on: Severity | None = None
    baseline: str | None = None
    no_baseline: bool = False
    config: str | None = None
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    details: LocationFields = ALL_LOCATION_FIELDS


class Target(Struct, frozen=True):
    path: str  # absolute
    display_path: str  # relative to the working directory, with `/`
    settings: FileSettings
    details: LocationFields = ALL_LOCATION_FIELDS
    fail_on: Severity = Severity.WARNING
    baseline: str | None = None  # absolute
    is_discovered: bool = False  # selected by the discovery rules, not named explicitly
    is_in_nested_repo: bool = False  # discovered in a submodule or another work tree; never edited
    size: int = 0
    read_error: str = ""  # the cause, if discovery already found the path unreadable
    content: bytes | None = None  # from standard input; replaces the content on disk

    def create_context(self) -> LintContext | None:
        """Return the file's `LintContext`, or None for a discovered documentation file with nothing to
        compare.

        Raises `ReadError` or `FileSkipped`.
        """
        if self.read_error:
            raise ReadError(self.read_error)
        path = Path(self.path)
        raw = read_bytes(path) if self.content is None else self.content
        if not is_documentation_file(path, raw):
            return self._parse_to_context(raw)
        if not (self.settings.is_included or _may_contain_claims(raw, self.settings)):
            return None
        from arviz_audit.workspace.documentation_files import is_comparable

        if is_comparable(context := self._parse_to_context(raw)):
            return context
        context.release_results()
        if self.is_discovered:
            return None
        raise FileSkipped("text-only file")

    def _parse_to_context(self, raw: bytes) -> LintContext:
        document = read_document(Path(self.path), raw)
        if self.is_in_nested_repo:
            document.is_editable = False
        return create_lint_context(document, self.settings)


def _may_contain_claims(raw: bytes, settings: FileSettings) -> bool:
    from arviz_audit.lexicon.vocabulary import KeywordPrefilter

    if settings.uses_prefilters and not KeywordPrefilter(raw.decode(errors="replace")):
        return False
    from arviz_audit.engine.selection import filter_documentation_codes

    return settings.codes is None or bool(filter_documentation_codes(settings.codes))


def to_relative_path(path: str, start: str) -> str:
    if path.startswith(start + os.sep):
        relative = path[len(start) + 1 :]
    elif os.path.splitdrive(path)[0] == os.path.splitdrive(start)[0]:
        relative = os.path.relpath(path, start)
    else:
        relative = path
    return os.fsencode(relative.replace(os.sep, "/")).decode(errors="backslashreplace")


def find_targets(paths: Iterable[StrPath], flags: Flags) -> list[Target]:
    """Return the files in or under `paths`, deduplicated and sorted. Raises `SetupError`."""
    finder = _TargetFinder(flags)
    targets: dict[object, Target] = {}
    entries = [entry for path in list(paths) or ["."] for entry in finder.expand_path(path)]
    # Sort symlinks last, so that a file reached by two paths is reported under its real name.
    for entry, is_discovered in sorted(
        entries, key=lambda pair: (os.path.islink(pair[0].path), pair[1], pair[0].path)
    ):
        try:
            status = os.stat(entry.path)
        except OSError as error:
            if (
                is_discovered
                and entry.path.lower().endswith((".md", ".rst", ".tex"))
                and isinstance(error, FileNotFoundError)
            ):
                continue  # a broken symlink to a documentation file is not worth a finding
            targets.setdefault(entry.path, finder.build_target(entry, is_discovered, 0))
            continue
        if not (is_discovered and stat.S_ISDIR(status.st_mode) and not entry.read_error):
            targets.setdefault(
                finder.resolve_path(entry.path), finder.build_target(entry, is_discovered, status.st_size)
            )
    return sorted(targets.values(), key=lambda target: target.display_path)


def build_stdin_targets(name: StrPath, content: bytes, flags: Flags) -> list[Target]:
    """Return a target with `content` for the path `name`, which need not exist, unless it is excluded."""
    finder = _TargetFinder(flags)
    path = os.path.abspath(name)
    if flags.force_exclude and not finder.walker.is_included(path):
        return []
    return [finder.build_target(DiscoveredPath(path), flags.force_exclude, len(content), content)]


class _TargetFinder:
    def __init__(self, flags: Flags) -> None:
        clear_run_caches()
        self.flags = flags
        self.config_resolver = ConfigResolver(flags.config, flags.exclude)
        self.walker = FileWalker(self.config_resolver)
        self._cwd = os.getcwd()
        self._arviz = None if flags.arviz is None else normalize_version(flags.arviz)
        self._baseline = flags.baseline and os.path.abspath(flags.baseline)
        self._codes_cache: dict[tuple[Config, tuple[str, ...]], frozenset[str] | None] = {}
        self._real_directories: dict[str, str] = {}
        self._get_rule_codes(
            self.config_resolver.find_config(self._cwd), ()
        )  # validates the flags even with no files

    def expand_path(self, argument: StrPath) -> Iterator[tuple[DiscoveredPath, bool]]:
        """Yield each file for the path `argument`, and whether the discovery rules apply to it."""
        path = os.path.abspath(argument)
        if not os.path.lexists(argument):
            raise SetupError(f"`{os.fspath(argument)}` does not exist.")
        if self.flags.force_exclude and not self.walker.is_included(path):
            return
        if os.path.isdir(path):
            yield from ((entry, True) for entry in self.walker.iter_files(path))
        else:
            yield DiscoveredPath(path), self.flags.force_exclude

    def resolve_path(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        directory, name = os.path.split(path)
        if directory not in self._real_directories:
            self._real_directories[directory] = os.path.realpath(directory)
        return os.path.join(self._real_directories[directory], name)

    def build_target(
        self, entry: DiscoveredPath, is_discovered: bool, size: int, content: bytes | None = None
    ) -> Target:
        config = self.config_resolver.find_config(os.path.dirname(entry.path))
        config_version = config.get_arviz_version(entry.path)
        codes = self._get_rule_codes(config, config.get_ignored_rules(entry.path))
        is_pinned_to_v0 = config_version is not None and config_version.startswith("0")
        is_included = not is_discovered or bool(config.include and config.include.matches_file(entry.path))
        return Target(
            entry.path,
            to_relative_path(entry.path, self._cwd),
            FileSettings(
                self._arviz or config_version,
                codes,
                config.table.house_style,
                is_pinned_to_v0,
                is_included=is_included,
            ),
            details=self.flags.details,
            fail_on=self.flags.fail_on or config.table.fail_on,
            baseline=self._baseline or (None if self.flags.no_baseline else config.baseline),
            is_discovered=is_discovered,
            is_in_nested_repo=entry.is_in_nested_repo,
            size=size,
            read_error=entry.read_error,
            content=content,
        )

    def _get_rule_codes(self, config: Config, per_file_ignores: tuple[str, ...]) -> frozenset[str] | None:
        if (config, per_file_ignores) not in self._codes_cache:
            self._codes_cache[config, per_file_ignores] = _select_rule_codes(
                config, self.flags, per_file_ignores
            )
        return self._codes_cache[config, per_file_ignores]


def _select_rule_codes(
    config: Config, flags: Flags, per_file_ignores: tuple[str, ...]
) -> frozenset[str] | None:
    table = config.table
    select, ignore = flags.select, (*flags.ignore, *per_file_ignores)
    if not select:
        house_style: tuple[str, ...] = ()
        if table.house_style:
            from arviz_audit.engine.selection import get_codes_enabled_by

            house_style = get_codes_enabled_by("house-style")
        select = (*(("AZ",) if table.select is None else table.select), *table.extend_select, *house_style)
        ignore += table.ignore
    if select == ("AZ",) and not ignore:
        return None  # the default selection, which needs no import of the rules
    from arviz_audit.engine.selection import match_codes, select_codes

    return select_codes(select) - match_codes(ignore)
