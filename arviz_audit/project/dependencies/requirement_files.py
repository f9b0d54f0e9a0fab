"""Find the files and notebook cells that declare version requirements."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from textwrap import dedent

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import Document, ReadError
from arviz_audit.documents.formats import read_bytes
from arviz_audit.project.dependencies import manifests
from arviz_audit.project.dependencies.specifiers import (
    PACKAGE,
    Requirements,
    normalize_package_name,
    parse_requirement_lines,
)
from arviz_audit.project.file_index import list_directory

RELEVANT_PACKAGE = compile_lazily(r"arviz|pymc|bambi|causalpy|meridian|preliz")
PACKAGE_URL = rf"/({PACKAGE})-(\d[\w.]*+)-"
LOCK_ENTRY_PATTERNS = {
    r"(?:uv|poetry|pdm)\.lock|pylock(?:\..+)?\.toml": rf'name = "({PACKAGE})"\r?\nversion = "([^"]++)"',
    r"pixi\.lock": PACKAGE_URL,
    r"(?:.*\.)?conda-lock\.ya?ml": rf"""- name: ({PACKAGE})\r?\n +version: ["']?([\w.]++)""",
    r"Pipfile\.lock": rf'"({PACKAGE})": \{{[^{{}}]*?"version": "==([^"]++)"',
}
# Conda prescribes no name for an explicit lock file, so its `@EXPLICIT` line identifies it.
EXPLICIT_LOCK_NAME = compile_lazily(r"(?i).*\.lock|.*(?:lock|spec|explicit|conda|env|req|package|-64).*\.txt")
MANIFEST_PARSERS: dict[str, Callable[[str], Requirements]] = {
    r"(?:pyproject|pixi)\.toml|Pipfile": manifests.parse_toml_manifest,
    r"setup\.py": manifests.parse_setup_py,
    r"setup\.cfg": manifests.parse_setup_cfg,
    r"(?!.*conda-lock)[^.].*\.ya?ml": manifests.parse_conda_environment,
}
PIP_FILE = compile_lazily(r".*(?:requirements|constraints).*\.(?:txt|in)")
REQUIREMENT_DIRECTORIES = ("requirements", "binder", ".binder")
# A file whose name has one of these words describes one of several environments, such as the oldest supported
# one.
ALTERNATIVE_ENVIRONMENT = compile_lazily(
    r"(?i)(?<![a-z])(?:min|minimum|minimal|oldest|lowest|old|legacy|compat|optional|extras?|nightly|upstream|next)"
    r"(?![a-z])"
)
INCLUDE = compile_lazily(r"(?m)^[ \t]*+(?:-[rc]|--requirement|--constraint)[ =]*+([^\s#]++)")
OPTIONS = r"(?: ++-\S++(?: ++(?!(?:install|add|pip) )[^\s-]\S*+)?)*+"  # each may take a value
INSTALL = compile_lazily(
    r"(?m)^[ \t]*+(?:![^#\n]{0,200}?&&|[%!]|get_ipython\(\)\.system\(.)? *+"
    r"(?:(?:\S*python\S*|\{\S*\}) -m )?"
    rf"(?:(?:uv{OPTIONS} ++)?pip[\d.]*+|conda|(?:micro)?mamba|uv){OPTIONS} ++(?:install|add) "
    r"""((?:"[^"\n]*+"|'[^'\n]*+'|\\\r?\n|[^\n#;&|])*+)"""
)
EXPORTED_INSTALL = compile_lazily(r"get_ipython\(\)\.run_line_magic\('(pip|conda|mamba)', .(.*).\)")
MARIMO_METADATA = compile_lazily(r"(?m)^(?:pyproject|header): *+\|.*\n((?: .*\n|\r?\n)++)")
SCRIPT_METADATA = compile_lazily(r"(?m)^# /// script\r?\n((?:#(?! ///).*\n)*+)# ///")


def _read_text(path: Path) -> str:
    try:
        raw = read_bytes(path)
    except ReadError, ValueError:  # `ValueError` for a path with a null character
        return ""
    # `pip freeze >` in PowerShell writes UTF-16, and pip reads it.
    return raw.decode("utf-16" if raw.startswith(b"\xff\xfe") else "utf-8-sig", "replace")


def iter_lock_requirements(directory: Path) -> Iterator[tuple[str, Requirements]]:
    for name in sorted(name for name in list_directory(directory) if "lock" in name or name.endswith(".txt")):
        if not ALTERNATIVE_ENVIRONMENT.search(name) and (entries := _read_lock_entries(directory / name)):
            yield (
                name,
                sorted({(normalize_package_name(package), f"=={version}") for package, version in entries}),
            )


def _read_lock_entries(path: Path) -> list[tuple[str, str]]:
    """Return the package names and versions in the file at `path`; empty if it is not a lock file."""
    for name_pattern, entry_pattern in LOCK_ENTRY_PATTERNS.items():
        if re.fullmatch(name_pattern, path.name):
            return re.findall(entry_pattern, _read_text(path))
    text = _read_text(path) if EXPLICIT_LOCK_NAME.fullmatch(path.name) else ""
    return re.findall(PACKAGE_URL, text) if "@EXPLICIT" in text else []


def _list_manifest_candidates(directory: Path) -> Iterable[str]:
    names = list_directory(directory)
    nested_names = (
        f"{sub}/{name}"
        for sub in REQUIREMENT_DIRECTORIES
        if sub in names
        for name in sorted(list_directory(directory / sub))
    )
    is_candidate = re.compile(r".*\.(?:toml|ya?ml|txt|in|cfg)|(?:.*/)?(?:Pipfile|setup\.py)").fullmatch
    return [
        name
        for name in (*sorted(names), *nested_names)
        if is_candidate(name) and not ALTERNATIVE_ENVIRONMENT.search(name)
    ]


def iter_manifest_requirements(directory: Path) -> Iterator[tuple[str, Requirements]]:
    """Yield the path, relative to `directory`, and the requirements of each manifest."""
    for name in _list_manifest_candidates(directory):
        base_name = name.rpartition("/")[2]
        if PIP_FILE.fullmatch(name):
            yield name, parse_requirement_lines(_iter_lines_with_includes(directory / name))
        elif parser := next(
            (parse for pattern, parse in MANIFEST_PARSERS.items() if re.fullmatch(pattern, base_name)), None
        ):
            text = _read_text(directory / name)
            yield name, parser(text) if RELEVANT_PACKAGE.search(text.lower()) else []


def _iter_lines_with_includes(root_file: Path) -> Iterator[str]:
    files = [root_file]
    for file in files:  # `files` grows during the iteration
        text = _read_text(file)
        yield from text.splitlines()
        included = (Path(os.path.normpath(file.parent / name)) for name in INCLUDE.findall(text))
        files += [path for path in included if path not in files]


def iter_inline_requirements(document: Document) -> Iterator[tuple[str, Requirements]]:
    text = document.texts.get(None, "")
    if document.is_marimo and (front_matter := MARIMO_METADATA.search(text)):
        text = dedent(front_matter[1].replace("\r", ""))
        yield "the notebook's front matter", manifests.parse_toml_manifest(text)
    if "# /// script" in text and (metadata := SCRIPT_METADATA.search(text)):
        yield "the script's metadata", manifests.parse_toml_manifest(re.sub(r"(?m)^# ?", "", metadata[1]))
    lines = [
        line
        for block in document.code_blocks
        if "install " in block.text or "uv add " in block.text
        for line in INSTALL.findall(EXPORTED_INSTALL.sub(r"%\1 \2", block.text))
    ]
    words = [word for line in lines for word in re.findall(r""""[^"]*+"|'[^']*+'|[^\s"']++""", line)]
    if words:
        yield "an install line", parse_requirement_lines(words)
