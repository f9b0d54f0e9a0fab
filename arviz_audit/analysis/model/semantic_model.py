"""What the interpreter records about a document's code."""

import ast
from typing import TYPE_CHECKING

from msgspec import Struct

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.values import UNKNOWN, Arguments, IntervalSet, Value
from arviz_audit.core.model import MajorVersion, Span
from arviz_audit.documents.ast_utils import NON_STATEMENT_TYPES, build_parent_map
from arviz_audit.documents.python_parser import ParsedCode, ParseError
from arviz_audit.libraries.api_snapshots import ArvizName
from arviz_audit.libraries.release_history import Releases, to_major_versions

if TYPE_CHECKING:
    from arviz_audit.analysis.model.string_labels import Label
    from arviz_audit.analysis.rcparams.writes import RcParamsWrite, WriteLocation
    from arviz_audit.analysis.reachability.search import ModuleMember

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Use(Struct, eq=False):
    """An expression or imported name that is part of ArviZ, or one of its results."""

    node: ast.expr | ast.alias
    code: ParsedCode
    statement: ast.stmt  # the innermost enclosing statement
    guard: Releases  # the releases on which its branch runs
    is_error_handled: bool  # in a `try` that catches the errors of the other major version

    @property
    def span(self) -> Span:
        return self.code.get_span(self.node)

    @property
    def major_versions(self) -> frozenset[MajorVersion]:
        return to_major_versions(self.guard)


class ArvizCall(Struct, eq=False):
    node: ast.Call
    name: ArvizName
    arguments: Arguments  # including those of a `partial`, and the items of known `*` and `**` arguments
    use: Use


class StatementRecord(Struct, eq=False):
    """A statement that computes or reads the bounds of `intervals`."""

    span: Span
    intervals: IntervalSet


class SemanticModel:
    def __init__(self) -> None:
        self.parsed_blocks: list[ParsedCode] = []
        self.failures: list[ParseError] = []
        self.syntax_errors: list[ParseError] = []  # a subset of `failures`
        # Maps each placeholder interval to the imported definition that was not analyzed.
        self.deferred: dict[Interval, ModuleMember] = {}
        self.values: dict[ast.AST, Value] = {}
        self.uses: dict[ast.AST, Use] = {}
        self.calls: dict[ast.Call, list[ArvizCall]] = {}  # one entry per evaluation of the call
        self.intervals: list[Interval] = []
        self.labels: list[Label] = []
        self.imported_labels: list[Label] = []  # in imported functions to which the document passes bounds
        self.deferred_with_bounds: set[ModuleMember] = (
            set()
        )  # deferred definitions that were called with bounds
        self.statement_records: dict[object, StatementRecord] = {}
        self.branch_reachability: dict[Span, bool] = {}  # False if constants always rule the branch out
        self.definitions: dict[Definition, ParsedCode] = {}
        self.rc_keys: dict[str, Use] = {}  # a use of each rcParams key that the code sets
        self.rc_writes: list[RcParamsWrite] = []  # in this and related files, until all defaults are invalid
        self.interpreted_writes: set[WriteLocation] = set()
        self.unordered_writes: set[WriteLocation] = (
            set()
        )  # interpreted, but in functions with no known caller
        self.has_lazy_write = False  # an rcParams write behind a lazy import, which may run at any time
        self._parents: dict[ast.AST, ast.AST] = {}
        self._indexed_statements: set[ast.stmt] = set()

    def free_syntax_trees(self) -> None:
        """Free the syntax trees now, which is much faster than garbage collection of their cycles."""
        for node in (*self.parsed_blocks, *self.definitions):
            node.body = []
        vars(self).clear()

    def get_value(self, node: ast.AST) -> Value:
        """Return the join of the values from all evaluations of `node`."""
        return self.values.get(node, UNKNOWN)

    def get_parent(self, use: Use, node: ast.AST | None = None) -> ast.AST:
        """Return the parent of `node`, which must be in `use.statement` and defaults to `use.node`."""
        if use.statement not in self._indexed_statements:
            self._indexed_statements.add(use.statement)
            self._parents |= build_parent_map(use.statement, node_types=NON_STATEMENT_TYPES)
        return self._parents.get(node or use.node, use.statement)

    def get_cached_parent(self, node: ast.AST) -> ast.AST | None:
        """Return the parent of `node` if `get_parent` has indexed its statement, else None."""
        return self._parents.get(node)
