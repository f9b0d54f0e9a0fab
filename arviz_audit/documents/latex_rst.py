"""Read LaTeX and reStructuredText as Markdown with display-only code blocks.

Markup is replaced with text of the same length, which preserves every offset.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from pathlib import Path

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.document import Block, BlockRole, Document, mask_text, normalize_newlines

TEX_CODE_BLOCK = compile_lazily(
    r"(?s)\\begin\{(minted|lstlisting|verbatim|python|pyblock|pycode|comment)\}"
    r"([^\n]{0,500}+)\n(.*?)(?:\\end\{\1\}|\Z)"
)
TEX_COMMENT = compile_lazily(r"(?<!\\)%(?! ?arviz-audit:).*")
TEX_HEADING = compile_lazily(r"\\(?:chapter|(?:sub)*section)\*?(?=\{)")
TEX_TABLE = compile_lazily(r"(?s)\\begin\{(tabular[x*]?|longtable)\}[^\n]{0,500}+\n(.*?)(?=\\end\{\1\}|\Z)")
TEX_TABLE_RULE = compile_lazily(r"\\(?:hline|midrule)")
TEX_NON_TEXT_COMMAND = compile_lazily(
    r"\\(?:label|[a-z]*ref|url|includegraphics|begin|end)(?:\[[^]\n]{0,200}+\])?\{[^{}\n]*+\}"
)
TEX_STYLE_COMMAND = compile_lazily(
    r"\\(?:text[a-z]{0,4}|emph|math[a-z]{2}|SI|qty|num|caption|(?:top|bottom)rule)\b|\\[,;!]|~"
)

RST_CODE_BLOCK = compile_lazily(
    r"(?m)^( *)\.\. (?:(?:code-block|code|sourcecode|ipython):: *+(\w*+)"
    r"|(?:jupyter-execute|plot|testcode)::).*\n"
    r"(?:\1 ++:.*\n)*+((?:[ \t\r]*+\n|\1 ++\S.*\n?)++)"
)
RST_LITERAL_BLOCK = compile_lazily(r"(?m)^( *+)(?!\.\. )\S.*::\r?\n((?:[ \t\r]*+\n|\1 ++\S.*\n?)++)")
RST_COMMENT = compile_lazily(r"(?m)^( *)\.\.(?! [\w:-]+::| arviz-audit:)(?: .*)?\n(?:\1 ++\S.*\n?)*+")
RST_UNDERLINE = compile_lazily(
    r"(?m)(?<=\S\n)([=~^\"*+#-])\1{2,}+(?=\r?$)|(?<=\S\r\n)([=~^\"*+#-])\2{2,}+(?=\r?$)"
)
RST_MARKUP = compile_lazily(r"(?m)^ *+\.\. [\w:-]+::|:[\w:]{1,40}:(?=`)")


def _mask_match(match: re.Match[str]) -> str:
    return mask_text(match[0])


def _build_document(
    path: Path, raw: bytes, parse_markup: Callable[[str], tuple[str, Iterable[tuple[int, int]]]]
) -> Document:
    """Build a document with `parse_markup`, which returns the prose and the ranges of Python code."""
    encoding = "utf-8-sig" if raw.startswith(BOM_UTF8) else "utf-8"
    try:
        original_text = raw.decode(encoding)
    except UnicodeDecodeError:  # common in older papers; Latin-1 round-trips every byte
        original_text = raw.decode(encoding := "latin-1")
    text = normalize_newlines(original_text)
    prose, code_ranges = parse_markup(text)
    blocks, offset = [], 0
    for start, end in [*code_ranges, (len(text), len(text))]:
        blocks.append(Block(BlockRole.MARKDOWN, None, offset, prose[offset:start]))
        blocks.append(Block(BlockRole.CODE, None, start, text[start:end], is_display_only=True))
        offset = end
    return Document(
        path, raw, {None: original_text}, [block for block in blocks if block.text.strip()], encoding
    )


def _convert_tex_table(table: re.Match[str]) -> str:
    """Convert `table` to Markdown: `&` becomes `|`, and a horizontal rule becomes a delimiter row."""
    body = re.sub(r"\\\\(?=\s|$)", " |", re.sub(r"(?<!\\)&", "|", table[2]))
    body = TEX_TABLE_RULE.sub(lambda rule: "|" + "-" * (len(rule[0]) - 2) + "|", body)
    return mask_text(table[0][: table.start(2) - table.start()]) + body


def _parse_tex(text: str) -> tuple[str, list[tuple[int, int]]]:
    listings = TEX_CODE_BLOCK.finditer(text)
    code_ranges = [match.span(3) for match in listings if "py" in f"{match[1]} {match[2]}".lower()]
    prose = TEX_COMMENT.sub(_mask_match, TEX_CODE_BLOCK.sub(_mask_match, text))
    prose = TEX_NON_TEXT_COMMAND.sub(_mask_match, TEX_TABLE.sub(_convert_tex_table, prose))
    prose = TEX_HEADING.sub(lambda command: "#".ljust(len(command[0])), prose)
    prose = TEX_STYLE_COMMAND.sub(_mask_match, prose).replace("\\percent", "%       ")
    return re.sub(r"(?<=[\d$ ])--(?=[\d$ ])", " -", prose).replace("``", ' "').replace(
        "''", '" '
    ), code_ranges


def _parse_rst(text: str) -> tuple[str, list[tuple[int, int]]]:
    code_ranges = [match.span(3) for match in RST_CODE_BLOCK.finditer(text) if "py" in (match[2] or "py")]
    prose = RST_COMMENT.sub(_mask_match, RST_CODE_BLOCK.sub(_mask_match, text))
    prose = RST_LITERAL_BLOCK.sub(lambda block: block[0][: -len(block[2])] + mask_text(block[2]), prose)
    prose = RST_UNDERLINE.sub(lambda line: "#".ljust(len(line[0])), prose)
    return re.sub(r"``([^`\n]++)``", r" `\1` ", RST_MARKUP.sub(_mask_match, prose)), code_ranges


def read_tex(path: Path, raw: bytes) -> Document:
    return _build_document(path, raw, _parse_tex)


def read_rst(path: Path, raw: bytes) -> Document:
    return _build_document(path, raw, _parse_rst)
