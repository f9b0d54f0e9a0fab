"""Map character offsets in a notebook's cells to byte offsets in its JSON."""

import json
import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice

import msgspec

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Edit, Span
from arviz_audit.documents.document import ReadError

JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"'
STRING_LITERAL = compile_lazily(JSON_STRING)
SOURCE_VALUE = compile_lazily(rb"\s*+:\s*+(%s|\[(?:[\s,]*+%s)*+\s*+\])" % (JSON_STRING, JSON_STRING))
JSON_CHARACTER = compile_lazily(
    rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.|[\xc0-\xff][\x80-\xbf]*|.", re.DOTALL
)
ESCAPED_NON_ASCII = compile_lazily(rb"\\u(?!00[0-7])")
# Characters with several JSON encodings. An escaped backslash is matched too, so that it does not start an
# escape.
ESCAPABLE_CHARACTER = compile_lazily(
    rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\[/\\]|[\xc0-\xff][\x80-\xbf]*"
)
FIRST_MINOR_WITH_IDS = 5  # the first minor version of nbformat 4 that has cell IDs


class _RawNotebook(msgspec.Struct):
    cells: list[msgspec.Raw]
    nbformat_minor: int = 0


def _decode_source(source: bytes) -> str:
    return "".join(json.loads(source)).encode(errors="replace").decode()


class _SourceLiterals:
    """The JSON string literals of one cell's `source`, which is a string or a list of strings."""

    def __init__(self, raw: bytes, start: int, end: int) -> None:
        self.raw = raw
        self.start, self.end = start, end
        self.literals = list(STRING_LITERAL.finditer(raw, start, end))
        self.offsets = [0]
        for literal in self.literals[:-1]:
            self.offsets.append(self.offsets[-1] + len(_decode_source(literal[0])))
        self._byte_offsets: dict[int, list[int]] = {}

    def find_literal_index(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def find_byte_offset(self, offset: int, index: int) -> int:
        """Return the file offset of the character at cell `offset`, within the literal at `index`."""
        if index not in self._byte_offsets:
            start, end = self.literals[index].span()
            matches = JSON_CHARACTER.finditer(self.raw, start + 1, end - 1)
            self._byte_offsets[index] = [*(match.start() for match in matches), end - 1]
        return self._byte_offsets[index][offset - self.offsets[index]]

    def get_item_separator(self) -> bytes:
        """Return the bytes between two list items in this cell, or nothing if `source` is one string."""
        prefix = self.raw[self.start : self.literals[0].start()]
        return b'",' + prefix[1:] + b'"' if prefix else b""


class NotebookSourceMap:
    def __init__(self, raw: bytes, texts: dict[int | None, str]) -> None:
        self.raw = raw
        self._location_iterator = self._locate_sources(texts)
        self._locations: list[tuple[int, int, int]] = []
        self._literals_by_cell: dict[int, tuple[_SourceLiterals, list[int]]] = {}

    def _locate_sources(self, texts: dict[int | None, str]) -> Iterator[tuple[int, int, int]]:
        """Yield the start, end and line number of each cell's `source` value.

        The key cannot match inside a string, where its quotes would be escaped.
        """
        raw, position, line_offset, line = self.raw, 0, 0, 1
        for text in texts.values():
            while (position := raw.find(b'"source"', position + 1)) > 0:
                match = SOURCE_VALUE.match(raw, position + len(b'"source"'))
                if match and _decode_source(match[1]) == text:  # metadata may have such a key too
                    line += raw.count(b"\n", line_offset, match.start(1))
                    line_offset = match.start(1)
                    yield *match.span(1), line
                    break
            else:
                raise ReadError("its JSON spells a cell's `source` in a way that we cannot locate")

    def _get_literals(self, cell: int | None) -> tuple[_SourceLiterals, list[int]]:
        """Return the string literals of `cell`, and the line number of each in the file."""
        assert cell is not None
        if cell not in self._literals_by_cell:
            self._locations += islice(self._location_iterator, max(cell - len(self._locations), 0))
            offset, end, line = self._locations[cell - 1]
            source, line_numbers = _SourceLiterals(self.raw, offset, end), []
            for start in [literal.start() for literal in source.literals] or [offset]:
                line += self.raw.count(b"\n", offset, start)
                line_numbers.append(line)
                offset = start
            self._literals_by_cell[cell] = source, line_numbers
        return self._literals_by_cell[cell]

    def get_file_line(self, span: Span) -> int:
        source, line_numbers = self._get_literals(span.cell)
        return line_numbers[source.find_literal_index(span.start)]

    def apply_edits(self, edits: Iterable[Edit]) -> bytes:
        edits_by_cell = defaultdict(list)
        for edit in edits:
            edits_by_cell[edit.span.cell or 0].append(edit)
        parts, offset = [], 0
        for cell in sorted(edits_by_cell):
            source, _ = self._get_literals(cell)
            for edit in sorted(edits_by_cell[cell], key=lambda edit: (edit.span.start, edit.span.end)):
                first = source.find_literal_index(edit.span.start)
                last = max(first, source.find_literal_index(edit.span.end))
                start, end = (
                    source.find_byte_offset(edit.span.start, first),
                    source.find_byte_offset(edit.span.end, last),
                )
                encodings = {
                    _decode_source(b'"%s"' % encoded): encoded
                    for encoded in ESCAPABLE_CHARACTER.findall(self.raw, start, end)
                }
                lines = (self._encode_text(line, encodings) for line in re.split(r"(?<=\n)", edit.text))
                parts += [self.raw[offset:start], source.get_item_separator().join(lines)]
                offset = end
        return b"".join([*parts, memoryview(self.raw)[offset:]])

    def _encode_text(self, text: str, encodings: dict[str, bytes]) -> bytes:
        """Encode `text` for JSON, reusing the `encodings` of characters in the replaced text."""
        if encodings.keys() & set(text) and len(text) > 1:
            return b"".join(self._encode_text(character, encodings) for character in text)
        ensure_ascii = not text.isascii() and self.raw.isascii() and bool(ESCAPED_NON_ASCII.search(self.raw))
        return encodings.get(text) or json.dumps(text, ensure_ascii=ensure_ascii)[1:-1].encode()


def insert_code_cell(raw: bytes, after_cell: int, source: str) -> bytes:
    """Insert a collapsed code cell after cell number `after_cell`, in the same JSON layout."""
    notebook = msgspec.json.decode(
        memoryview(raw)[len(BOM_UTF8) * raw.startswith(BOM_UTF8) :], type=_RawNotebook
    )
    start = end = 0
    for cell in notebook.cells[:after_cell]:
        start = raw.index(cell, end)
        end = start + len(cell)
    previous_cell = raw[start:end]
    separator = raw[len(raw[max(start - 200, 0) : start].rstrip()) + max(start - 200, 0) : start]
    new_cell: dict[str, object] = {"cell_type": "code", "execution_count": None}
    if notebook.nbformat_minor >= FIRST_MINOR_WITH_IDS:
        new_cell["id"] = next(
            cell_id for number in count() if (cell_id := f"helpers-{number}").encode() not in raw
        )
    lines = source.splitlines(keepends=True)
    new_cell |= {"metadata": {"jupyter": {"source_hidden": True}}, "outputs": [], "source": lines}
    key_prefix = previous_cell[1 : len(previous_cell) - len(previous_cell[1:].lstrip())]
    indent = key_prefix[len(separator) :].decode() if b"\n" in key_prefix else None
    text = json.dumps(
        new_cell, indent=indent, separators=(",", ": " if b'": ' in previous_cell[:40] else ":")
    ).encode()
    return b"".join([raw[:end], b",", separator, text.replace(b"\n", separator), memoryview(raw)[end:]])
