"""Find jupytext pairs, and apply the changes of one file to the others."""

import json
import warnings
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from msgspec import Struct
from yaml import YAMLError

from arviz_audit.documents.document import LINE_END
from arviz_audit.project.file_index import list_directory

# jupytext needs an external program to read these formats.
EXTERNAL_FORMATS = ("quarto", "pandoc", "marimo")
READ_ERRORS = (OSError, ValueError, YAMLError)


class PairOutOfSync(Exception):
    """The changes of one file cannot be applied to another; the message is the cause."""


class JupytextPair(Struct):
    formats: dict[Path, dict[str, str]]  # the jupytext format of each existing file, notebook first
    config: Any

    def check_in_sync(self) -> None:
        """Raise `PairOutOfSync` unless all files have the same cells."""
        primary, *others = self.formats
        for path, format in self.formats.items():
            if path.suffix == ".qmd" or format.get("format_name") in EXTERNAL_FORMATS:
                raise PairOutOfSync(f"jupytext needs another program to write {path.name}")
        for path in others:
            try:
                texts = self._convert_to_format(primary.read_bytes(), path), path.read_text("utf-8-sig")
                expected, actual = (self._read_cells(text, path) for text in texts)
            except READ_ERRORS as error:
                raise PairOutOfSync(f"jupytext cannot read {primary.name} or {path.name}") from error
            if expected != actual:
                raise PairOutOfSync(f"the cells of {primary.name} and {path.name} differ")

    def apply_changes(self, ported_content: bytes, path: Path) -> bytes:
        """Return the content of `path` with the diff from the first file to `ported_content` applied."""
        primary, text = next(iter(self.formats)), path.read_bytes().decode()
        old, new = (self._convert_to_format(raw, path) for raw in (primary.read_bytes(), ported_content))
        bom, newline = "\ufeff" * text.startswith("\ufeff"), (LINE_END.search(text) or ["\n"])[0]
        lines = _merge_lines(old.split("\n"), new.split("\n"), LINE_END.split(text.removeprefix(bom)))
        if self._read_cells("\n".join(lines), path) != self._read_cells(new, path):
            lines = new.split("\n")
        return (bom + newline.join(lines)).encode()

    def _convert_to_format(self, raw: bytes, path: Path) -> str:
        import jupytext

        with warnings.catch_warnings(action="ignore"):
            format = next(iter(self.formats.values()))
            notebook = jupytext.reads(raw.decode("utf-8-sig"), format, config=self.config)
            return str(jupytext.writes(notebook, self.formats[path], config=self.config)).rstrip("\n") + "\n"

    def _read_cells(self, text: str, path: Path) -> list[tuple[str, str]]:
        import jupytext

        with warnings.catch_warnings(action="ignore"):
            notebook = jupytext.reads(text, self.formats[path], config=self.config)
        return [(cell.cell_type, cell.source) for cell in notebook.cells]


def _merge_lines(base: list[str], edited: list[str], target: list[str]) -> list[str]:
    """Apply the changes from `base` to `edited` to `target`, whose header and spacing may differ."""
    blocks = SequenceMatcher(None, base, target).get_matching_blocks()
    indices = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
    indices[len(base)] = len(target)
    merged = list(target)
    for tag, start, end, new_start, new_end in reversed(SequenceMatcher(None, base, edited).get_opcodes()):
        if tag != "equal" and start in indices:
            merged[indices[start] : indices[start] + end - start] = edited[new_start:new_end]
    return merged


def find_pair(path: Path) -> JupytextPair | None:
    """Return the pair that `path` is part of, by its metadata, jupytext's configuration or its cells."""
    if not _may_be_paired(path):
        return None
    from jupytext import config as configuration
    from jupytext.paired_paths import find_base_path_and_format, paired_paths

    # jupytext also rejects an invalid configuration or pairing, so there is then no pair to synchronize.
    with suppress(*READ_ERRORS), warnings.catch_warnings(action="ignore"):
        config_path = configuration.find_jupytext_configuration_file(path)
        is_data_file = config_path and not config_path.endswith(".py")  # loading a .py config executes it
        config = configuration.load_jupytext_configuration_file(config_path) if is_data_file else None
        notebook: Any = {"metadata": _read_metadata(path)}
        formats = configuration.notebook_formats(notebook, config, str(path))
        _, file_format = find_base_path_and_format(str(path), formats)
        members = sorted(
            paired_paths(str(path), file_format, formats), key=lambda member: not member[0].endswith(".ipynb")
        )
        existing = {Path(name): format for name, format in members if Path(name).is_file()}
        return JupytextPair(existing, config) if len(existing) > 1 else _find_export_pair(path, config)
    return None


def _find_export_pair(path: Path, config: Any) -> JupytextPair | None:
    """Return a notebook with its up-to-date exports, which a hook such as `jupytext --to myst` writes."""
    formats: dict[Path, dict[str, str]] = {}
    for sibling in _find_siblings(path):
        representation = _read_metadata(sibling).get("jupytext", {}).get("text_representation", {})
        if sibling.suffix == ".ipynb":
            formats[sibling] = {"extension": sibling.suffix}
        elif "format_name" in representation:
            formats[sibling] = {"extension": sibling.suffix, "format_name": representation["format_name"]}
    with suppress(PairOutOfSync):
        if path in formats and len(formats) > 1:
            pair = JupytextPair(formats, config)
            pair.check_in_sync()
            return pair
    return None


def _find_siblings(path: Path) -> list[Path]:
    """Return the notebook whose stem starts the name of `path`, and then the text files with that stem."""
    names = sorted(list_directory(path.parent))
    prefixes = (name.removesuffix("ipynb") for name in names if name.endswith(".ipynb"))
    prefix = max((prefix for prefix in prefixes if path.name.startswith(prefix)), key=len, default="")
    texts = [name for name in names if prefix and name.startswith(prefix) and name.endswith((".py", ".md"))]
    return [path.with_name(name) for name in (f"{prefix}ipynb", *texts)] if texts else []


def _read_metadata(path: Path) -> Any:
    from jupytext.formats import read_metadata

    text = path.read_text("utf-8-sig")
    return (
        json.loads(text).get("metadata", {}) if path.suffix == ".ipynb" else read_metadata(text, path.suffix)
    )


def _may_be_paired(path: Path) -> bool:
    """Return False if `path` is certainly unpaired. This prefilter avoids importing jupytext."""
    configs = ("jupytext" in name for parent in path.parents for name in list_directory(parent))
    manifests = (
        parent / "pyproject.toml" for parent in path.parents if "pyproject.toml" in list_directory(parent)
    )
    if _find_siblings(path) or any(configs):
        return True
    with suppress(OSError):
        return any(b"jupytext" in file.read_bytes() for file in (path, *manifests))
    return False
