"""Read Markdown with Python code fences: Quarto, R Markdown, MyST, jupytext and plain Markdown."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from msgspec import Struct

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.chunk_options import (
    DISABLED,
    INLINE,
    MAY_FAIL,
    extract_options_header,
    find_project_option,
    parse_boolean_option,
    parse_tags,
)
from arviz_audit.documents.document import (
    Block,
    BlockRole,
    Document,
    FileSkipped,
    mask_text,
    normalize_newlines,
    replace_ranges,
)

FENCE_LINE = compile_lazily(r"(?m)^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?(`{3,}+|~{3,}+|:{3,}+)(.*)\n?")
# MyST directives: the body of a container is Markdown and may contain cells; that of a code directive is
# code.
CONTAINER_DIRECTIVE = compile_lazily(
    r"\{(?:note|tip|hint|admonition|figure|table|warning|caution|important|margin|dropdown|tab-|solution)"
)
CODE_DIRECTIVE = compile_lazily(r"\{(?:code(?:-cell|-block)?|marimo)\}")
FRONT_MATTER = compile_lazily(r"---[ \t]*+\r?\n.*?^(?:---|\.\.\.)[ \t]*+\r?$", re.DOTALL | re.MULTILINE)
NOTEBOOK_KEY = compile_lazily(r"(?m)^(?:jupytext|kernelspec|jupyter):")
KERNEL_LANGUAGE = compile_lazily(r"(?m)^[ \t]++language: *+[\"']?+(\w+)")
CAPTION = compile_lazily(r"(?m)^[ \t]*+#\s?\|[^\S\n]*+(?:fig|tbl)-(?:sub)?cap:.*(?:\n[ \t]*+# ?\|  +.*)*+")
PYTHON_FENCE_INFO = compile_lazily(r"(?i)(?:i?python3?|py|pycon)\b")
CHUNK_INFO = compile_lazily(r"\{python[ ,}]|\{code-cell\}")
# `python {.marimo}`, `{.python.marimo}`, `{marimo .python}` and `{marimo} python`, but no SQL or Markdown.
MARIMO_CELL = compile_lazily(
    r"(?:python *+)?\{[ .]*+(?:python[ .]++)?marimo(?![\w-])(?![ .}]++(?:sql|markdown))"
)
CHUNK_SUFFIXES = (".qmd", ".rmd")  # in these, a plain `python` fence is always display-only
JUPYTEXT_CELL = compile_lazily(r"`{3,}+[ \t]*+i?python[23]?(?!\S)(?!.*\s\.noeval\b)", re.IGNORECASE)
JUPYTEXT_REGION = compile_lazily(r"(?ms)^<!--\s*+#(region|markdown|md|raw)\b.*?(?:^<!--\s*+#end\1\b|\Z)")
INLINE_CODE = compile_lazily(r"(?<!`)`\{python\}[ \t]++([^`\r\n]++)`|<!--(?s:.*?)(?:-->|\Z)")
BLANK_LINE = compile_lazily(r"\n[ \t\r]*+\n")


class Fence(Struct):
    info: str
    start: int
    body_start: int
    body_end: int
    end: int


def iter_fences(text: str) -> Iterator[Fence]:
    """Yield the code fences at any indentation, including those in block quotes and containers.

    An unclosed fence extends to the end of `text`.
    """
    if "```" not in text and "~~~" not in text and ":::" not in text:
        return
    opening, containers = None, list[str]()
    for line in FENCE_LINE.finditer(text):
        delimiter, info = line[1], line[2].strip()
        if opening:
            if not info and delimiter.startswith(opening[1]):
                yield Fence(opening[2].strip(), opening.start(), opening.end(), line.start(), line.end())
                opening = None
        elif delimiter[0] == ":":
            opening = line if CODE_DIRECTIVE.match(info) else None
        elif CONTAINER_DIRECTIVE.match(info):
            containers.append(delimiter)
        elif containers and not info and delimiter.startswith(containers[-1]):
            containers.pop()
        elif delimiter[0] != "`" or "`" not in info:
            opening = line
    if opening:
        yield Fence(opening[2].strip(), opening.start(), opening.end(), len(text), len(text))


def is_notebook(path: Path, text: str) -> bool:
    header = FRONT_MATTER.match(text := normalize_newlines(text))
    if path.suffix.lower() in CHUNK_SUFFIXES or (header and NOTEBOOK_KEY.search(header[0])):
        return True
    return ("{code-cell}" in text or "marimo" in text) and any(
        fence.info.startswith("{code-cell}") or _is_marimo_cell(fence, header[0] if header else "")
        for fence in iter_fences(text)
    )


def _is_marimo_cell(fence: Fence, front_matter: str) -> bool:
    """Return whether `fence` is a marimo cell, as `{python}` is if marimo wrote `front_matter`."""
    is_plain_cell = "\nmarimo-version:" in front_matter and re.match(r"\{\.?python[ }]", fence.info)
    return bool(is_plain_cell or MARIMO_CELL.match(fence.info))


class MarkdownDocument(Document):
    """A Markdown file. Each inline expression is a block that follows the prose block containing it."""

    def find_block_index(self, span: Span) -> int:
        index = super().find_block_index(span)
        if (
            self.blocks
            and INLINE in self.blocks[index].tags
            and not self.blocks[index].get_span().contains_span(span)
        ):
            while INLINE in self.blocks[index].tags:
                index -= 1
        return index


class _CellDefaults(Struct):
    """The options of code that sets none of its own."""

    is_display_only: bool
    tags: tuple[str, ...] = ()


def read_markdown(path: Path, raw: bytes) -> Document:
    encoding = "utf-8-sig" if raw.startswith(BOM_UTF8) else "utf-8"
    original_text = raw.decode(encoding)
    text = normalize_newlines(original_text)
    front_matter = match[0] if (match := FRONT_MATTER.match(text)) else ""
    language = KERNEL_LANGUAGE.search(front_matter) if "kernelspec" in front_matter else None
    if language and "python" not in language[1].lower():
        raise FileSkipped(f"{language[1]} notebook")
    all_fences = list(iter_fences(mask_text(front_matter) + text[len(front_matter) :]))
    cells = [
        fence for fence in all_fences if CHUNK_INFO.match(fence.info) or _is_marimo_cell(fence, front_matter)
    ]
    has_chunks = bool(cells) or path.suffix.lower() in CHUNK_SUFFIXES
    defaults = _read_defaults(path, front_matter)
    display_only_starts: set[int] = set()
    if not has_chunks:
        cells = [fence for fence in all_fences if PYTHON_FENCE_INFO.match(fence.info)]
        is_jupytext = "jupytext" in front_matter and "format_name: myst" not in front_matter
        display_only_starts = {fence.start for fence in cells} - (
            _find_jupytext_cells(text, cells) if is_jupytext else set()
        )

    blocks, offset = list[Block](), 0
    text = _mask_container_fences(text, all_fences) if cells else text
    for fence in [*cells, Fence("", *[len(text)] * 4)]:
        blocks += _iter_prose_blocks(text[offset : fence.start], offset, defaults if has_chunks else None)
        blocks += _iter_cell_blocks(text, fence, defaults, fence.start in display_only_starts)
        offset = fence.end
    document = MarkdownDocument(
        path, raw, {None: original_text}, [block for block in blocks if block.text.strip()], encoding
    )
    if any(_is_marimo_cell(fence, front_matter) for fence in cells):
        from arviz_audit.documents.marimo import schedule_markdown_cells

        document.is_marimo = True
        schedule_markdown_cells([block for block in document.blocks if block.role is BlockRole.CODE])
    return document


def _mask_container_fences(text: str, code_fences: list[Fence]) -> str:
    """Mask container delimiters, since a cell splits its container and the rest would open a fence."""
    boundaries = [0, *(offset for fence in code_fences for offset in (fence.start, fence.end)), len(text)]
    lines = (
        line
        for start, end in batched(boundaries, 2, strict=True)
        for line in FENCE_LINE.finditer(text, start, end)
    )
    return replace_ranges(
        text,
        [(*line.span(1), mask_text(line[1])) for line in lines if line[1][0] != ":" and "`" not in line[2]],
    )


def _read_defaults(path: Path, front_matter: str) -> _CellDefaults:
    should_run, may_fail = (
        parse_boolean_option("eval", front_matter),
        parse_boolean_option("error", front_matter),
    )
    tags: tuple[str, ...] = ()
    if path.suffix.lower() == ".qmd":
        directory = path.absolute().parent
        # A project often disables execution for a fast render, so its code is still checked and ported.
        tags += (DISABLED,) if should_run is None and find_project_option("eval", directory) is False else ()
        may_fail = find_project_option("error", directory) if may_fail is None else may_fail
    return _CellDefaults(should_run is False, (*tags, MAY_FAIL) if may_fail else tags)


def _find_jupytext_cells(text: str, candidates: list[Fence]) -> set[int]:
    """Return the start offsets of the `candidates` that jupytext converts to code cells, not to prose."""
    boundaries = [offset for region in JUPYTEXT_REGION.finditer(text) for offset in region.span()]
    return {
        fence.start
        for fence in candidates
        if JUPYTEXT_CELL.match(text, fence.start, fence.body_start)
        and not bisect_right(boundaries, fence.start) % 2
    }


def _iter_prose_blocks(prose: str, start: int, defaults: _CellDefaults | None) -> Iterator[Block]:
    """Yield the blocks of `prose`, split only after a paragraph with inline code, never mid-sentence."""
    offset, pending = 0, list[Block]()
    for match in _iter_inline_code(prose) if defaults else ():
        assert defaults is not None
        if match.start() >= offset:
            yield from pending
            end = blank_line.end() if (blank_line := BLANK_LINE.search(prose, match.end())) else len(prose)
            pending, offset = [Block(BlockRole.MARKDOWN, None, start + offset, prose[offset:end])], end
        tags = (INLINE, *defaults.tags)
        pending.append(
            Block(BlockRole.CODE, None, start + match.start(1), match[1], defaults.is_display_only, tags)
        )
    yield from pending
    yield Block(BlockRole.MARKDOWN, None, start + offset, prose[offset:])


def _iter_inline_code(prose: str) -> Iterator[re.Match[str]]:
    """Yield the inline expressions that are evaluated, which excludes those in fences and comments."""
    if "`{python}" in prose:
        boundaries = [offset for fence in iter_fences(prose) for offset in (fence.start, fence.end)]
        for match in INLINE_CODE.finditer(prose):
            if match[1] and not bisect_right(boundaries, match.start()) % 2:
                yield match


def _iter_cell_blocks(text: str, fence: Fence, defaults: _CellDefaults, is_example: bool) -> Iterator[Block]:
    start = fence.body_start
    body = text[start : fence.body_end]
    if text[fence.start : start].lstrip().startswith(">"):
        body = re.sub(r"(?m)^[ \t]*+>", lambda prefix: mask_text(prefix[0]), body)
    header = extract_options_header(body)
    should_run, may_fail = (parse_boolean_option(name, header, fence.info) for name in ("eval", "error"))
    if parse_boolean_option("eval", header) is False:
        return
    for caption in CAPTION.finditer(header):
        caption_text = re.sub(r"# ?\|(?: *+[\w-]++cap:)?", lambda key: mask_text(key[0]), caption[0])
        yield Block(BlockRole.CAPTION, None, start + caption.start(), caption_text)
    tag_overrides = {DISABLED: None if should_run is None else not should_run, MAY_FAIL: may_fail}
    tags = [
        tag for tag, is_set in tag_overrides.items() if (tag in defaults.tags if is_set is None else is_set)
    ]
    is_display_only = (
        is_example or (defaults.is_display_only and not should_run) or 'unparsable="true"' in fence.info
    )
    yield Block(
        BlockRole.CODE,
        None,
        start + len(header),
        body[len(header) :],
        is_display_only,
        (*parse_tags(fence.info, header), *tags),
    )
