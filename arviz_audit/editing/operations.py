"""Describe code changes as data. `renderer` builds the code, so only that module needs libcst."""

import ast
from collections.abc import Collection, Mapping

from msgspec import Struct

from arviz_audit.core.model import Span
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.editing.call_editor import ArgumentKey

# An original AST node, which keeps its text; a `CodeTemplate`; or a literal, which may contain other parts.
CodePart = object


class CodeTemplate(Struct, frozen=True):
    """New code: a format string, and the parts that fill its placeholders `{0}`, `{1}` and so on."""

    template: str
    parts: tuple[CodePart, ...] = ()


def make_template(template: str, *parts: CodePart) -> CodeTemplate:
    return CodeTemplate(template, parts)


def make_dotted_name(name: str) -> CodeTemplate:
    """Return code for a dotted `name` such as `az.summary`, as opposed to a string literal."""
    return CodeTemplate(name)


class Replacement(Struct, frozen=True, eq=False):
    """Replaces `node` with `new_code`, which may contain `node` or others, each with its own changes."""

    code: ParsedCode
    node: ast.expr
    new_code: CodePart


class CallChange(Struct, frozen=True, eq=False):
    """Changes the arguments of a call and preserves its layout. See `edit_call` for the fields."""

    code: ParsedCode
    node: ast.Call
    renames: Mapping[ArgumentKey, str] = {}
    removals: Collection[ArgumentKey] = ()
    values: Mapping[ArgumentKey, CodePart] = {}
    prepended: tuple[CodePart, ...] = ()


class TextChange(Struct, frozen=True, eq=False):
    """Edits text that is not an expression: a keyword, part of an import, or an inserted statement."""

    code: ParsedCode
    span: Span
    parts: tuple[str | CodeTemplate, ...]


Change = Replacement | CallChange | TextChange
