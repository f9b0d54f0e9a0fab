"""Find strings, comments and logical lines in Python source, which may have syntax errors."""

import re
from collections.abc import Iterator
from functools import cache

from arviz_audit.core.lazy_regex import compile_lazily

# Each alternative also ends at the end of its line or text, so that nothing is scanned twice.
_STRING_PATTERNS = (
    r'"""(?:[^"\\]++|\\.?|"(?!""))*+(?:""")?',
    r"'''(?:[^'\\]++|\\.?|'(?!''))*+(?:''')?",
    # From Python 3.12, an f-string's fields may contain its own quote character and line breaks.
    r"""(?<=[fFtT])(?P<quote>["'])(?:[^"'\\{\r\n]{1,200}+|\\.|\{\{|\{(?:[^{}]{1,300}+|\{[^{}]{0,99}+\}){1,9}+\}){0,30}+(?P=quote)""",
    r'"(?:[^"\\\r\n]++|\\\r\n|\\.?)*+"?',
    r"'(?:[^'\\\r\n]++|\\\r\n|\\.?)*+'?",
)
STRING = "|".join(_STRING_PATTERNS)
STRING_OR_COMMENT = compile_lazily(rf"{STRING}|#[^\r\n]*", re.DOTALL)
_DOCSTRING_PREFIX = compile_lazily(r":[ \t\r]*+\n\s*+[rRuU]?\Z")
_STRUCTURE_TOKEN = compile_lazily(rf"{STRING}|#[^\r\n]*|\\\r?\n|[][(){{}}]|\r\n?|\n", re.DOTALL)


def iter_comments(code: str) -> Iterator[re.Match[str]]:
    return (token for token in STRING_OR_COMMENT.finditer(code) if code[token.start()] == "#")


def iter_string_literals(code: str) -> Iterator[str]:
    """Yield the source text of each string literal in `code`, except docstrings."""
    for token in STRING_OR_COMMENT.finditer(code):
        text, start = token[0], token.start()
        is_triple_quoted = text.startswith(('"""', "'''"))
        if text[0] != "#" and not (
            is_triple_quoted and _DOCSTRING_PREFIX.search(code, max(start - 80, 0), start)
        ):
            yield text


def find_logical_line_end(code: str, start: int) -> int:
    """Return the offset just past the logical line that begins at `start`."""
    depth = 0
    for token in _STRUCTURE_TOKEN.finditer(code, start):
        character = code[token.start()]
        depth += (character in "([{") - (character in ")]}")
        if character in "\r\n" and depth <= 0:
            return token.end()
    return len(code)


def iter_top_level_ranges(code: str) -> Iterator[tuple[int, int]]:
    """Yield the range of each section of `code` that begins with a name or a decorator in column 0."""
    return (
        match.span() for match in _compile_top_level_pattern().finditer(code) if match.end() > match.start()
    )


@cache
def _compile_top_level_pattern() -> re.Pattern[str]:
    # The f-string pattern is omitted, since the plain string patterns suffice to find line starts.
    string_pattern = "|".join(part for part in _STRING_PATTERNS if "?P" not in part)
    return re.compile(rf"""(?:[^"'#\n]++|\n(?![\w@])|{string_pattern}|#[^\n]*+)*+\n?""", re.DOTALL)
