"""Find the lines of a project's requirement files that must change for the ported code to run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.migration_results import RequirementChange
from arviz_audit.documents.document import LINE_END, Document
from arviz_audit.libraries.requirements import MIN_VERSIONS, V0_ONLY_PACKAGES, get_required_packages
from arviz_audit.project.dependencies import requirement_files
from arviz_audit.project.dependencies.specifiers import Requirements, parse_requirement_lines
from arviz_audit.project.file_index import list_ancestor_directories

VERSION_SPECIFIERS = r"(?:[=<>!~^]=?=? ?[\w.*]++(?:=\w++)?(?: ?, ?(?=[=<>!~]))?)*+"
# These match `name>=1` in a list or on its own line, and `name = "^1"` in a TOML table.
LIST_REQUIREMENT = (
    rf"""(?i)(?:^|(?<=["'\s]))(?P<name>NAME(?:\[[\w,-]*\])?)(?P<versions> ?{VERSION_SPECIFIERS})"""
    r"""(?=\s*(?:$|["';#,\\]|--|\w))"""
)
TABLE_REQUIREMENT = (
    r"""(?i)^\s*["']?(?P<name>NAME)["']?\s*=\s*(?:\{.*?version\s*=\s*)?["'](?P<versions>[^"']*)["']"""
)
INLINE_PIN = compile_lazily(r"""# .*["'][\w-]+[=<>~]|\s*[%!].* install """)


def find_requirement_changes(ported_files: Iterable[tuple[str, frozenset[str]]]) -> list[RequirementChange]:
    """Return the changes needed by `ported_files`, which are pairs of a path and the libraries it imports."""
    required: dict[Path | None, dict[str, str]] = defaultdict(dict)
    has_requirements = cache(_has_requirements)
    for path, libraries in ported_files:
        required[next(filter(has_requirements, list_ancestor_directories(Path(path).parent)), None)] |= (
            get_required_packages(libraries)
        )
    return [
        change
        for directory, packages in required.items()
        for change in _find_directory_changes(directory, packages)
    ]


def find_inline_pin_changes(document: Document, display_path: str) -> list[RequirementChange]:
    """Return the changes needed in a script's inline metadata or a notebook's `%pip install` lines."""
    is_pinned = any(requirements for _, requirements in requirement_files.iter_inline_requirements(document))
    pin_changes = []
    for cell, text in document.texts.items() if is_pinned else ():
        lines = [line if INLINE_PIN.match(line) else "" for line in LINE_END.split(text)]
        changes = find_line_changes(display_path if cell is None else f"{display_path}:cell {cell}", lines)
        pin_changes += [change for change in changes if re.search(r"[=<]\d", change.old)]
    return pin_changes


def _has_requirements(directory: Path) -> bool:
    return any(
        name != "python"
        for _, requirements in requirement_files.iter_manifest_requirements(directory)
        for name, _ in requirements
    )


def _find_directory_changes(directory: Path | None, packages: dict[str, str]) -> Iterator[RequirementChange]:
    files = (
        [
            (name, requirements)
            for name, requirements in requirement_files.iter_manifest_requirements(directory)
            if requirements
        ]
        if directory
        else []
    )
    declared: set[str] = set()
    for name, _ in files:
        assert directory
        lines = (directory / name).read_text("utf-8-sig", "replace").splitlines()
        yield from find_line_changes(_to_display_path(directory / name), lines)
        declared |= {package for package in packages for line in lines if _match_requirement(package, line)}
    manifest_names = [
        name for name, requirements in files if any(package != "python" for package, _ in requirements)
    ]
    first_manifest = _to_display_path(directory / manifest_names[0]) if directory and manifest_names else ""
    for package, reason in packages.items():
        if package not in declared:
            yield RequirementChange(
                first_manifest, None, "", package + _format_minimum_version(package), reason
            )
    for name, requirements in requirement_files.iter_lock_requirements(directory) if directory else ():
        if directory and any(
            package in MIN_VERSIONS and _may_resolve_too_low(package, pin)
            for package, pin in requirements
            if package != "python"
        ):
            yield RequirementChange(
                _to_display_path(directory / name), None, "", "", "make it again once the others are changed"
            )


def _to_display_path(path: Path) -> str:
    return Path(os.path.relpath(path)).as_posix()


def _format_minimum_version(package: str) -> str:
    return f">={MIN_VERSIONS[package][0]}" if package in MIN_VERSIONS else ""


def _match_requirement(package: str, line: str) -> re.Match[str] | None:
    code = line.partition("#")[0] if not line.startswith("# ") or '"' not in line else line
    name = re.escape(package).replace(r"\-", "[-_]")
    if package == "python":
        return re.search(TABLE_REQUIREMENT.replace("NAME", "(?:requires-)?python"), code) or re.search(
            rf"^\s*- (?P<name>python)(?P<versions> ?{VERSION_SPECIFIERS})\s*$", code
        )
    is_metadata = re.match(r"\s*(?:name|description|keywords)\s*[=:]", code)
    list_match = (
        None if is_metadata else re.search(LIST_REQUIREMENT.replace("NAME", name + r"(?![\w.-])"), code)
    )
    return re.search(TABLE_REQUIREMENT.replace("NAME", name), code) or list_match


def _may_resolve_too_low(package: str, specifiers: str) -> bool:
    """Return whether `specifiers` allow a release of `package` below the minimum required version."""
    pins: Requirements = parse_requirement_lines(
        [f"arviz{specifiers.strip()}" if specifiers.strip()[:1] in "=<>!~^" else f"arviz {specifiers}"]
    )
    try:
        specifier_set = SpecifierSet(pins[0][1] if pins else "")
        lower_bounds = [
            Version(pin.version.removesuffix(".*")) for pin in specifier_set if pin.operator[0] in "=>~"
        ]
    except InvalidSpecifier, InvalidVersion:
        return True
    return not lower_bounds or max(lower_bounds) < Version(MIN_VERSIONS[package][0])


def find_line_changes(path: str, lines: list[str]) -> Iterator[RequirementChange]:
    for line_number, line in enumerate(lines, 1):
        new_line, reasons = line, []
        for package, (min_version, reason) in MIN_VERSIONS.items():
            match = _match_requirement(package, new_line) if package[:4] in line.lower() else None
            if match and _may_resolve_too_low(package, match["versions"]):
                pin = f">={min_version}"
                is_bare_in_shell = " install " in line and new_line[match.start("name") - 1] not in "\"'"
                start, end = match.start("name" if is_bare_in_shell else "versions"), match.end("versions")
                padding = " " * match["versions"].endswith(" ")
                new_line = (
                    new_line[:start]
                    + (f'"{match["name"]}{pin}"' if is_bare_in_shell else pin)
                    + padding
                    + new_line[end:]
                )
                reasons.append(reason)
        if reasons:
            yield RequirementChange(
                path, line_number, line.strip(), new_line.strip(), "; ".join(filter(None, reasons))
            )
        for package in (
            package
            for package in V0_ONLY_PACKAGES
            if package[:4] in line.lower() and _match_requirement(package, line)
        ):
            yield RequirementChange(
                path, line_number, line.strip(), "", f"we know of no release of {package} for ArviZ 1"
            )
