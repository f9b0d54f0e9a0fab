"""Read Jupyter notebooks without decoding their images."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Raw, Struct, field

from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.chunk_options import DISABLED
from arviz_audit.documents.document import Block, BlockRole, Document, FileSkipped, ReadError
from arviz_audit.documents.ipython_syntax import OTHER_LANGUAGE_TAG

if TYPE_CHECKING:
    from arviz_audit.documents.ipynb_source_map import NotebookSourceMap

ROLE_BY_CELL_TYPE = {"code": BlockRole.CODE, "markdown": BlockRole.MARKDOWN}
EMPTY_STRING = Raw(b'""')


def _join_source(source: Any) -> str:
    """Return `source` as one string. Jupyter stores text as a string or as a list of strings."""
    return (
        "".join(map(str, source)) if isinstance(source, list) else source if isinstance(source, str) else ""
    )


def _decode_text(raw: Raw) -> str:
    return _join_source(msgspec.json.decode(str(raw, "utf-8", "replace")))


class _MimeBundle(Struct, gc=False):
    plain: Raw = field(name="text/plain", default=EMPTY_STRING)
    html: Raw = field(name="text/html", default=EMPTY_STRING)


class _Output(Struct, gc=False):
    text: Raw = EMPTY_STRING
    data: _MimeBundle | None = None

    @property
    def plain(self) -> str:
        return _decode_text(self.data.plain if self.data else self.text)

    @property
    def html(self) -> str:
        return _decode_text(self.data.html) if self.data else ""


class _CellMetadata(Struct, gc=False):
    tags: Any = None
    run_control: Any = None
    vscode: Any = None

    @property
    def all_tags(self) -> tuple[str, ...]:
        """The cell's tags, plus `DISABLED` if the Freeze extension has frozen it, as it never runs."""
        is_frozen = isinstance(self.run_control, dict) and self.run_control.get("frozen") is True
        tags = tuple(map(str, self.tags)) if isinstance(self.tags, list) else ()
        return (*tags, DISABLED) if is_frozen else tags


class _Cell(Struct, gc=False):
    cell_type: str
    source: str | list[str]
    outputs: tuple[_Output, ...] = ()
    metadata: _CellMetadata | None = None


class _LanguageInfo(Struct):
    name: str | None = None
    language: str | None = None


class _NotebookMetadata(Struct):
    kernelspec: _LanguageInfo = field(default_factory=_LanguageInfo)
    language_info: _LanguageInfo = field(default_factory=_LanguageInfo)


class _NotebookJson(Struct):
    cells: list[_Cell] | None = None
    worksheets: Raw = Raw()
    metadata: _NotebookMetadata = field(default_factory=_NotebookMetadata)


class Notebook(Document):
    is_converted = False  # converted from nbformat 3, so its cells do not map to its bytes

    @cached_property
    def _source_map(self) -> NotebookSourceMap:
        from arviz_audit.documents.ipynb_source_map import NotebookSourceMap

        return NotebookSourceMap(self.raw, self.texts)

    def get_file_line(self, span: Span) -> int:
        return 1 if self.is_converted else self._source_map.get_file_line(span)

    def apply_edits(self, edits: Iterable[Edit]) -> bytes:
        return self._source_map.apply_edits(edits)


def read_notebook(path: Path, raw: bytes) -> Notebook:
    try:
        content = _decode_notebook(raw)
        is_version_3 = content.cells is None and len(content.worksheets) > 0
        if is_version_3:
            content = _convert_version_3(raw)
    except msgspec.ValidationError as error:
        raise ReadError(f"its JSON is not shaped like a notebook ({error})") from error
    except (ValueError, RecursionError) as error:
        raise ReadError(_describe_json_error(raw, error)) from error
    if content.cells is None:
        raise ReadError("its JSON is not shaped like a notebook (it has no `cells`)")
    language = content.metadata.kernelspec.language or content.metadata.language_info.name or "python"
    if "python" not in language.lower():
        raise FileSkipped(f"{language} notebook")

    texts: dict[int | None, str] = {}
    blocks = []
    for cell_number, cell in enumerate(content.cells, 1):
        texts[cell_number] = text = _join_source(cell.source)
        if role := ROLE_BY_CELL_TYPE.get(cell.cell_type):
            tags = cell.metadata.all_tags if cell.metadata else ()
            if role is BlockRole.CODE and cell.metadata and _is_other_language(cell.metadata, text):
                tags += (OTHER_LANGUAGE_TAG,)
            blocks.append(Block(role, cell_number, 0, text, tags=tags, outputs=cell.outputs))
    notebook = Notebook(path, raw, texts, blocks)
    notebook.is_editable, notebook.is_converted = not is_version_3, is_version_3
    return notebook


def _is_other_language(metadata: _CellMetadata, source: str) -> bool:
    """Return whether both VS Code's `languageId` and `source` indicate a language other than Python.

    VS Code guesses `languageId`, and often labels Python as Ruby.
    """
    if not isinstance(metadata.vscode, dict) or metadata.vscode.get("languageId", "python") == "python":
        return False
    from arviz_audit.documents.python_parser import is_python

    return not (re.search(r"\baz\.\w+\(|import arviz", source) or is_python(source))


def _decode_notebook(raw: bytes) -> _NotebookJson:
    try:
        return msgspec.json.decode(
            memoryview(raw)[len(BOM_UTF8) * raw.startswith(BOM_UTF8) :], type=_NotebookJson
        )
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise
    import json  # Jupyter's parser, which accepts NaN and lone surrogates, unlike strict JSON

    content = json.loads(raw.decode("utf-8-sig"), parse_constant=str)
    return msgspec.json.decode(
        json.dumps(content, ensure_ascii=False).encode(errors="replace"), type=_NotebookJson
    )


def _convert_version_3(raw: bytes) -> _NotebookJson:
    import nbformat

    try:
        converted = nbformat.reads(raw.decode("utf-8-sig"), as_version=4)  # type: ignore[no-untyped-call]
    except Exception as error:  # nbformat raises arbitrary exceptions for a malformed notebook
        raise ReadError(f"it is not a valid nbformat 3 notebook ({error})") from error
    return msgspec.json.decode(msgspec.json.encode(converted), type=_NotebookJson)


def _describe_json_error(raw: bytes, error: Exception) -> str:
    if re.search(rb"(?m)^<{7} ", raw):
        return "it holds merge conflict markers"
    if not raw.removeprefix(BOM_UTF8).strip():
        return "it is empty"
    if isinstance(error, UnicodeDecodeError):
        return f"its encoding is not UTF-8 ({error.reason})"
    if isinstance(error, RecursionError):
        return "its JSON is nested too deeply"
    if "truncated" in str(error):
        return "its JSON is cut off"
    return f"it is not valid JSON ({error})"
