"""Find calls into unknown libraries, which may display the interval that nearby text describes."""

import ast
import sys
from functools import cached_property

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.model.values import LibraryObject, Ref
from arviz_audit.documents.ast_utils import find_root_node, walk_ast
from arviz_audit.documents.document import Block
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.interval_functions.third_party import PACKAGES_WITHOUT_INTERVALS


class UnknownCallIndex:
    """Indexes unknown library calls lazily, only when a claim would otherwise be reported as wrong."""

    def __init__(self, model: SemanticModel) -> None:
        self._model = model
        self._known_calls = {
            (interval.span.cell, interval.span.end) for interval in model.intervals if interval.table_entry
        }
        self._result_names: set[str] = set()  # variables assigned from unknown library calls

    def get_displayed_intervals(self, block: Block) -> list[Interval]:
        """Return an opaque interval for each statement that may display an unknown library's result."""
        return self._intervals_by_block.get(block, [])

    @cached_property
    def _intervals_by_block(self) -> dict[Block, list[Interval]]:
        return {code.block: self._scan_statements(code, code.body) for code in self._model.parsed_blocks}

    def _scan_statements(self, code: ParsedCode, body: list[ast.stmt]) -> list[Interval]:
        intervals = []
        for statement in body:
            if isinstance(statement, ast.Assign) and self._is_from_unknown_library(statement.value):
                names = [name.id for name in walk_ast(statement.targets[0]) if isinstance(name, ast.Name)]
                self._result_names.update(names)
                if "plot" in code.get_text(statement.value):
                    intervals += self._build_opaque_intervals(code, statement.value)
            elif isinstance(statement, ast.Expr):
                is_printed = getattr(getattr(statement.value, "func", None), "id", "") in ("print", "display")
                displayed = getattr(statement.value, "args", []) if is_printed else [statement.value]
                intervals += [
                    interval
                    for value in displayed
                    if self._is_from_unknown_library(value)
                    for interval in self._build_opaque_intervals(code, value)
                ]
            elif not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                intervals += self._scan_statements(code, getattr(statement, "body", []))
        return intervals

    def _build_opaque_intervals(self, code: ParsedCode, node: ast.expr) -> list[Interval]:
        span = code.get_span(node)
        return [] if (span.cell, span.end) in self._known_calls else [Interval(span, "call")]

    def _is_from_unknown_library(self, node: ast.expr) -> bool:
        root = find_root_node(node, ast.Attribute, ast.Subscript, ast.Call)
        value = self._model.get_value(root)
        if isinstance(value, Ref | LibraryObject):
            package = value.path.partition(".")[0] if isinstance(value, Ref) else value.package
            is_known = package in PACKAGES_WITHOUT_INTERVALS or package in sys.stdlib_module_names
            return not is_known and isinstance(node, ast.Call)
        # InferenceData and tracked bounds are not an unknown library's output, whichever call returned them.
        return getattr(root, "id", "") in self._result_names and not (value.inferred_type or value.intervals)
