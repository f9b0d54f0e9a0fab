"""Split text into words, for prefilters that compare them with a set of names."""

import re

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.lexer import STRING_OR_COMMENT

NON_WORD_TO_SPACE = bytes(
    code if code > 127 or chr(code).isalnum() or code == ord("_") else ord(" ") for code in range(256)
)
FORMAT_FIELD = compile_lazily(r"\{[^{}]*+\}")


def strip_prose(code: str) -> str:
    """Remove docstrings, comments and messages, whose cross-references are not real dependencies."""
    return STRING_OR_COMMENT.sub(_strip_prose_token, code)


def _strip_prose_token(match: re.Match[str]) -> str:
    token = match[0]
    if " " not in token:
        return token
    return " ".join(FORMAT_FIELD.findall(token)) if token[0] != "#" and "{" in token else ""


def extract_words(text: str) -> frozenset[str]:
    return frozenset(text.encode(errors="replace").translate(NON_WORD_TO_SPACE).decode().split())
