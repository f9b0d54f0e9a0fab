"""Extract the natural-language text of a document: Markdown, captions, comments, docstrings and strings."""

import ast
import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from arviz_audit.analysis.model.semantic_model import Definition, SemanticModel
from arviz_audit.analysis.model.string_labels import Label
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.document import Block, BlockRole, Document, mask_text
from arviz_audit.documents.lexer import STRING_OR_COMMENT, iter_comments
from arviz_audit.documents.markdown import iter_fences
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.lexicon.vocabulary import PADDING, KeywordPrefilter

UNKNOWN_FIELD = "\ufffc"
NON_PROSE = compile_lazily(
    r"<!--(?:[^-]++|-(?!->))*+(?:-->)?|\]\([^)\s]*+|(?:https?://|data:image)\S*+|`[^`\n]*+`"
    r"|~~[^~\s][^~\n]{0,500}+~~|</?[a-z][a-z\d]*+(?: [^<>\n]*+)?/?>"
)
COMMENTED_CODE = compile_lazily(
    r"#+ *+(?:[a-z_][\w.\[\]]*+(?:\(|(?:, ?\w++)*+ ?[-+]?= ?\S)|[\"'{]|f[\"']|arviz-audit:)"
)
DOCTEST = compile_lazily(r"(?m)^[ \t]*+>>>.*(?:\n[ \t]*+\S.*)*+")
# In Marp and Slidev, HTML comments contain speaker notes.
SLIDES_FRONT_MATTER = compile_lazily(
    r"---\s(?:.*\n){0,40}?(?:marp: true|transition:|drawings:|highlighter:|mdc:)"
)
FORMAT_FIELD = compile_lazily(r"\{\{|\}\}|\{(?:[^{}]++|\{[^{}]*+\})*+\}")


class TextSource(Enum):
    MARKDOWN = auto()
    CAPTION = auto()
    COMMENT = auto()
    DOCSTRING = auto()
    STRING = auto()


class TextSegment(Struct, eq=False):
    """A span of text in which everything but prose is replaced with spaces, which preserves offsets."""

    source: TextSource
    span: Span
    text: str
    block: Block
    label: Label | None = None
    definition: Definition | None = None  # for a docstring, its function or class

    def get_text(self, span: Span) -> str:
        return self.text[span.start - self.span.start : span.end - self.span.start]

    def get_span(self, start: int, end: int) -> Span:
        return Span(self.span.cell, self.span.start + start, self.span.start + end)


def iter_segments(
    document: Document, model: SemanticModel, keywords: KeywordPrefilter
) -> Iterator[TextSegment]:
    is_slides = bool(document.blocks) and SLIDES_FRONT_MATTER.match(document.blocks[0].text) is not None
    for block in document.blocks:
        if block.role is not BlockRole.CODE and keywords.matches_text(block.text):
            source = TextSource.MARKDOWN if block.role is BlockRole.MARKDOWN else TextSource.CAPTION
            text = (
                re.sub("<!--|-->", lambda marker: mask_text(marker[0]), block.text)
                if is_slides
                else block.text
            )
            yield TextSegment(source, block.get_span(), extract_markdown_prose(text), block)
    for code in model.parsed_blocks:
        if "#" in code.source and keywords.matches_text(code.source):
            yield from _iter_comment_segments(code, keywords)
        yield from _iter_docstring_segments(code, code.body, None, keywords)
    for definition, code in model.definitions.items():
        yield from _iter_docstring_segments(code, definition.body, definition, keywords)
    for label in model.labels:
        if not label.is_tested and (label.intervals or not label.is_key):
            yield build_label_segment(label)


def build_label_segment(label: Label) -> TextSegment:
    if isinstance(label.node, ast.keyword):
        text = label.node.arg or ""
    else:
        text = _extract_string_prose(label.code.get_text(label.node), label.fields)
    return TextSegment(TextSource.STRING, label.code.get_span(label.node), text, label.code.block, label)


def mask_fences(text: str) -> str:
    parts, offset = [], 0
    for fence in iter_fences(text):
        parts += [text[offset : fence.start], mask_text(text[fence.start : fence.end])]
        offset = fence.end
    return "".join([*parts, text[offset:]])


def extract_markdown_prose(text: str) -> str:
    return NON_PROSE.sub(_mask_non_prose, mask_fences(text))


def _mask_non_prose(match: re.Match[str]) -> str:
    """Mask `match`, unless it is inline code that is a name, such as that of a variable or column."""
    if match[0].endswith(">") and not match[0].startswith("<!"):  # an HTML tag
        return mask_text(match[0])
    is_name = match[0].startswith("`") and not re.search(r"[(=]|[a-z]\.[a-z]|^`(?:hdi|eti|hpd)`", match[0])
    return match[0] if is_name else UNKNOWN_FIELD + mask_text(match[0][1:])


def _iter_comment_segments(code: ParsedCode, keywords: KeywordPrefilter) -> Iterator[TextSegment]:
    """Yield one segment for each run of consecutive comment lines."""
    text, runs = code.source, list[list[int]]()
    for comment in iter_comments(text):
        if COMMENTED_CODE.match(comment[0]):
            continue
        if runs and runs[-1][2] and re.fullmatch(r"\n[ \t]*|\r\n[ \t]*", text[runs[-1][1] : comment.start()]):
            runs[-1][1] = comment.end()
        else:
            line_start = text.rfind("\n", 0, comment.start()) + 1
            runs.append([*comment.span(), not text[line_start : comment.start()].strip()])
    for start, end, _ in runs:
        if keywords.matches_text(text[start:end]):
            prose = NON_PROSE.sub(_mask_non_prose, text[start:end].replace("#", " "))
            yield TextSegment(TextSource.COMMENT, code.block.get_span(start, end), prose, code.block)


def _iter_docstring_segments(
    code: ParsedCode, body: list[ast.stmt], definition: Definition | None, keywords: KeywordPrefilter
) -> Iterator[TextSegment]:
    match body:
        case [ast.Expr(ast.Constant(str() as text) as node), *_] if keywords.matches_text(text):
            prose = DOCTEST.sub(
                lambda example: mask_text(example[0]), _extract_string_prose(code.get_text(node), ())
            )
            prose = NON_PROSE.sub(_mask_non_prose, re.sub(r"``([^`\n]++)``", r" `\1` ", prose))
            yield TextSegment(
                TextSource.DOCSTRING, code.get_span(node), prose, code.block, definition=definition
            )


def _extract_string_prose(literal: str, fields: tuple[str | None, ...]) -> str:
    """Return `literal` with its quotes and escapes masked and the known values of `fields` substituted."""
    values = iter(fields)

    def substitute_field(match: re.Match[str]) -> str:
        if match[0] in ("{{", "}}"):
            return match[0]
        value = next(values, None)
        value = re.sub(r"\.0+(?=%?$)", "", value) if value else UNKNOWN_FIELD
        return (value if len(value) <= len(match[0]) else UNKNOWN_FIELD).ljust(len(match[0]), PADDING)

    parts, offset = [], 0
    for token in STRING_OR_COMMENT.finditer(literal):
        prefix = literal[offset : token.start()][-2:].lower()
        quote_length = len(token[0]) if token[0][0] == "#" else 3 if token[0][:3] in ('"""', "'''") else 1
        content = token[0][quote_length:-quote_length]
        content = FORMAT_FIELD.sub(substitute_field, content) if "f" in prefix else content
        content = content if "r" in prefix else re.sub(r"\\[ntr]", "  ", content)
        padding = mask_text(literal[offset : token.start()]) + " " * quote_length
        parts.append((padding + content).ljust(token.end() - offset))
        offset = token.end()
    return "".join(parts)
