"""Lower Python 3.15 syntax to a form that the `ast` module of 3.14 accepts, using libcst to parse it.

Every character keeps its offset, and `restore_nodes` then adds the removed syntax back to the tree.
"""

import ast
import re
from collections.abc import Iterator, Mapping

import libcst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.documents.document import find_line_starts
from arviz_audit.documents.lexer import STRING_OR_COMMENT, find_logical_line_end
from arviz_audit.documents.python_parser import PYTHON_315_SYNTAX, ParsedCode

MAX_OPERATORS = 500  # per line; libcst can crash the process on much deeper nesting
# The prefix and suffix that turn a line starting with each keyword into a complete statement.
CLAUSE_WRAPPERS = {
    "elif": ("if 1: pass\n", "\n pass"),
    "except": ("try: pass\n", "\n pass"),
    "match": ("", "\n case _: pass"),
    "case": ("match 1:\n ", "\n  pass"),
}
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


class LoweredSource:
    def __init__(self, source: str) -> None:
        self._characters = list(source)
        self.lazy_import_offsets: set[int] = set()  # of the start of each statement
        self._star_offsets: set[int] = set()  # of each unpacking operator in a comprehension
        for start, line in _iter_logical_lines(source):
            if PYTHON_315_SYNTAX.search(line) and len(re.findall(r"[-+*/|&.(\[{]", line)) < MAX_OPERATORS:
                prefix, suffix = _get_clause_wrapper(line)
                if not _can_parse_statement(prefix + line + suffix):
                    self._lower_statement(prefix + line + suffix, start - len(prefix))
        self.text = "".join(self._characters)

    def _lower_statement(self, statement: str, offset: int) -> None:
        try:
            wrapper = MetadataWrapper(libcst.parse_module(statement), unsafe_skip_copy=True)
            if wrapper.module.code == statement:  # otherwise libcst's positions are incorrect
                wrapper.module.visit(
                    _LoweringVisitor(self, wrapper.resolve(PositionProvider), statement, offset)
                )
        except libcst.ParserSyntaxError, libcst.CSTValidationError, RecursionError:
            return  # a syntax error in any version, which `ast` then reports

    def replace_text(self, start: int, text: str) -> None:
        self._characters[start : start + len(text)] = text

    def replace_star(self, offset: int, placeholder: str) -> None:
        self.replace_text(offset, placeholder)
        self._star_offsets.add(offset)

    def restore_nodes(self, code: ParsedCode) -> None:
        def get_offset(node: ast.expr | ast.stmt) -> int:
            return code.get_offset(node.lineno, node.col_offset)

        for node in walk_ast(*code.body):
            if isinstance(node, ast.Import | ast.ImportFrom) and get_offset(node) in self.lazy_import_offsets:
                vars(node)["is_lazy"] = 1
            elif isinstance(node, ast.DictComp) and get_offset(node.key) in self._star_offsets:
                vars(node).update(key=node.value, value=None)
            elif isinstance(node, COMPREHENSIONS) and self._star_offsets.intersection(
                range(get_offset(node), get_offset(node.elt))
            ):
                node.elt = ast.copy_location(ast.Starred(node.elt), node.elt)


def _iter_logical_lines(source: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(source):
        end = find_logical_line_end(source, start)
        yield end - len(source[start:end].lstrip()), source[start:end].strip()
        start = end


def _get_clause_wrapper(line: str) -> tuple[str, str]:
    if line.startswith("@"):
        return "", "\ndef f(): pass"
    is_header = STRING_OR_COMMENT.sub("", line).rstrip().endswith(":")
    keyword = re.split(r"\W", line, maxsplit=1)[0]
    prefix, suffix = CLAUSE_WRAPPERS.get(keyword, ("", "\n pass"))
    return (prefix, suffix) if is_header else (prefix * (keyword in ("elif", "except", "case")), "")


def _can_parse_statement(statement: str) -> bool:
    try:
        ast.parse(statement)
    except SyntaxError, ValueError:
        return False
    return True


class _LoweringVisitor(libcst.CSTVisitor):
    def __init__(
        self, result: LoweredSource, ranges: Mapping[libcst.CSTNode, CodeRange], text: str, offset: int
    ) -> None:
        self._result, self._ranges, self._offset = result, ranges, offset
        self._line_starts = find_line_starts(text)

    def _get_offset(self, node: libcst.CSTNode) -> int:
        position = self._ranges[node].start
        return self._offset + self._line_starts[position.line - 1] + position.column

    def on_visit(self, node: libcst.CSTNode) -> bool:
        match node:
            case libcst.LazyImport() | libcst.LazyImportFrom():
                keyword = "import" if isinstance(node, libcst.LazyImport) else "from"
                whitespace = node.whitespace_after_lazy.value
                self._result.replace_text(self._get_offset(node), keyword + whitespace + " " * len("lazy"))
                self._result.lazy_import_offsets.add(self._get_offset(node))
            case libcst.StarredDictComp():
                star_end = self._get_offset(node.whitespace_before_value)
                self._result.replace_star(star_end - len("**"), "0:")
            case libcst.ListComp() | libcst.SetComp() | libcst.GeneratorExp():
                if isinstance(node.elt, libcst.StarredElement):
                    self._result.replace_star(self._get_offset(node.elt), " ")
            case libcst.MatchValue(value=libcst.UnaryOperation(operator=libcst.Plus())):
                self._result.replace_text(self._get_offset(node.value), " ")
        return True
