"""The state of the abstract interpreter. The other modules of this package hold its node handlers."""

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from arviz_audit.analysis.call_models.quantiles import Tail
from arviz_audit.analysis.call_models.rcparams_state import RcParams
from arviz_audit.analysis.interpreter.call_filter import CallFilter
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.semantic_model import SemanticModel, StatementRecord, Use
from arviz_audit.analysis.model.string_labels import FigureState, Label
from arviz_audit.analysis.model.values import (
    NO_INTERVALS,
    UNKNOWN,
    Function,
    IntervalSet,
    LocalRef,
    Ref,
    Value,
    VersionTest,
    join_values,
    merge_intervals,
)
from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.analysis.reachability.search import ModuleMember
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Span
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.libraries.release_history import get_all_releases
from arviz_audit.project.module_index import Module

if TYPE_CHECKING:
    from arviz_audit.analysis.interpreter.function_summaries import FunctionSummary
    from arviz_audit.analysis.interpreter.module_cache import ModuleCache
    from arviz_audit.lexicon.vocabulary import KeywordPrefilter

CALLS_PER_STACK = 12
RequestedMembers = frozenset[ModuleMember] | None  # the imported definitions to analyze; None for all
KEY_PATTERN = compile_lazily(r"[^\s]*[_./][^\s]*|[a-z]+\d*")


class NodeHandlers(Struct, frozen=True):
    """The dispatch tables by node type, and the handlers that this module cannot import directly."""

    evaluators: Mapping[type[ast.AST], Callable[[Interpreter, Any], Value]]
    executors: Mapping[type[ast.AST], Callable[[Interpreter, Any], object]]
    assign_target: Callable[[Interpreter, ast.expr, Value], None]
    resolve_local_ref: Callable[[Interpreter, LocalRef], Value]
    resolve_star_import: Callable[[Interpreter, Module, str], Value | None]


class Frame:
    """A module's top level, or one call of a function."""

    def __init__(self, code: ParsedCode, scope: Scope, is_local: bool, may_have_claims: bool) -> None:
        self.code = code
        self.scope = scope
        self.is_local = is_local  # True in the document, False in an imported module
        self.may_have_claims = may_have_claims  # False if its strings need no scan for labels
        self.claim_keywords: KeywordPrefilter | None = (
            None  # set for an imported function that receives bounds
        )
        self.call_site: Span | None = None  # the call in the document that entered it
        self.return_values: list[Value] = []
        self.rc_at_returns: list[RcParams] = []  # the rcParams at each `return`
        self.unpaired_tails: list[Tail] = []
        self.figure_state = FigureState()


class Interpreter:
    """The state for one document. The module cache has its own instance, which has no `prefilter`."""

    frame: Frame = None  # type: ignore[assignment]  # set before anything runs
    statement: ast.stmt = ast.Pass()
    receiver: Value  # the object whose attribute was evaluated last

    def __init__(
        self,
        handlers: NodeHandlers,
        module_cache: ModuleCache,
        path: Path,
        prefilter: Prefilter | None,
        follows_rc_writes: bool,
    ) -> None:
        self.handlers = handlers
        self._evaluators = handlers.evaluators
        self.module_cache = module_cache
        self.prefilter = prefilter
        self.scope = Scope(path)
        self.tracks_intervals = prefilter is None or prefilter.has_claims
        self.follows_rc_writes = follows_rc_writes  # applies to writes in imported code
        self.call_filter = CallFilter(prefilter, self.scope, follows_rc_writes)

        # State at the current point of the code.
        self.rc = RcParams()
        self.guard = get_all_releases()
        self.is_error_handled = False
        self.is_unreachable = False  # in a branch that constants rule out
        self.unroll_depth = 0  # the number of enclosing loops that are unrolled
        self.call_stack: list[Function] = []
        self.call_site = Span(None, 0, 0)  # the document's latest call of an interpreted function
        self.dependencies: list[IntervalSet] = []  # computed or read by the running statements

        # Results accumulated so far.
        self.model = SemanticModel()
        self.values = self.model.values
        self.summaries: dict[Hashable, dict[Span | None, FunctionSummary]] = {}  # by key, then by call site
        self.site_record_count = 0  # of intervals and labels recorded at a call site
        # Each function with its defining statement and the length of `rc_history` at its definition.
        self.defined_functions: list[tuple[Function, ast.stmt, int]] = []
        self.rc_history: list[RcParams] = []
        self.resolved_imports: dict[tuple[Path, str], Value] = {}
        self.requested_members: RequestedMembers = None
        self.is_in_annotation = False
        self.loaded_modules: set[Path] = set()
        self.mutated_imports: set[str] = set()  # names in imported modules that the document modifies
        self._block_has_claims: dict[ParsedCode, bool] = {}
        self._interval_by_key: dict[Hashable, Interval] = {}

    def evaluate_node(self, node: ast.expr) -> Value:
        if type(node) is ast.Name:  # inlined for speed: a third of all nodes are names
            scope = self.frame.scope
            value = scope.names.get(node.id) or scope.lookup_name(node.id) or UNKNOWN
            if type(value) is LocalRef:
                value = self.handlers.resolve_local_ref(self, value)
        else:
            value = self._evaluators[type(node)](self, node)
        previous = self.values.setdefault(node, value)
        if previous is not value and self.frame.is_local:
            self.values[node] = join_values(previous, value)
        if value is not UNKNOWN and (
            value.labels
            or (value.inferred_type and value.inferred_type.is_arviz)
            or (type(value) is Ref and value.is_watched)
        ):
            self.record_use(node)
        return value

    def run_statements(self, statements: list[ast.stmt]) -> bool:
        """Run `statements`, and return whether they always exit their block, as `return` or `raise` do."""
        guard, always_exits, executors = self.guard, False, self.handlers.executors
        for statement in statements:
            self.statement = statement
            always_exits = bool(executors[type(statement)](self, statement)) or always_exits
        self.guard = guard
        return always_exits

    def assign_target(self, target: ast.expr, value: Value) -> None:
        self.handlers.assign_target(self, target, value)

    def evaluate_and_record(self, node: ast.expr) -> Value:
        """Evaluate `node`, and record the intervals that it computes or reads for the current statement."""
        statement, start = self.statement, len(self.dependencies)
        value = self.evaluate_node(node)
        intervals = value.intervals
        if intervals or len(self.dependencies) > start:
            intervals = merge_intervals(intervals, self.merge_dependencies(start))
            self.dependencies[start:] = [intervals] if self.call_stack else []
            self.record_statement(statement, node, intervals)
        return value

    def merge_dependencies(self, start: int) -> IntervalSet:
        intervals = NO_INTERVALS
        for dependency in self.dependencies[start:]:
            intervals = merge_intervals(intervals, dependency)
        return intervals

    def record_statement(self, statement: ast.stmt, node: ast.expr, intervals: IntervalSet) -> None:
        if intervals and self.frame.is_local:
            record = self.model.statement_records.get(statement)
            if record is None:
                span = self.frame.code.get_span(node if hasattr(statement, "body") else statement)
                record = self.model.statement_records[statement] = StatementRecord(span, NO_INTERVALS)
            record.intervals = merge_intervals(record.intervals, intervals)

    def record_mutation(self, container: ast.expr) -> None:
        """Record that `container` was mutated, which invalidates the function summaries that read it."""
        names = []
        while isinstance(container, ast.Attribute | ast.Subscript):
            names.append(getattr(container, "attr", ""))
            container = container.value
        if isinstance(container, ast.Name):
            self.frame.scope.mark_mutated(container.id)
            if self.frame.is_local and isinstance(
                imported := self.frame.scope.lookup_name(container.id), LocalRef
            ):
                self.mutated_imports.update(filter(None, [imported.name, *names]))

    def narrow_guard(self, test: Value, outcome: bool) -> None:
        """Restrict `guard` to the releases on which `test` has `outcome`, if it is a version test."""
        if isinstance(test, VersionTest):
            self.guard = self.guard & test.get_releases(outcome) or test.get_releases(outcome)

    def is_local(self, function: Function) -> bool:
        return function.scope.root is self.scope

    def create_frame(self, code: ParsedCode, scope: Scope) -> Frame:
        is_local = scope.root is self.scope
        if is_local and self.prefilter and code not in self._block_has_claims:
            self._block_has_claims[code] = self._may_contain_claim(code.source)
        return Frame(code, scope, is_local, is_local and self._block_has_claims[code])

    @contextmanager
    def enter_frame(self, frame: Frame) -> Iterator[None]:
        """Make `frame` the current frame within the `with` block, and then restore the previous state."""
        saved_state = self.frame, self.statement, self.guard, self.unroll_depth
        self.frame, self.unroll_depth = frame, 0
        try:
            yield
        finally:
            self.frame, self.statement, self.guard, self.unroll_depth = saved_state

    def run_nested[T](self, callback: Callable[[], T]) -> T:
        """Call `callback`, in a new thread at every `CALLS_PER_STACK` levels to avoid the recursion limit."""
        module_cache = self.module_cache
        module_cache.call_depth += 1
        try:
            if module_cache.call_depth % CALLS_PER_STACK:
                return callback()
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(1) as executor:
                return executor.submit(callback).result()
        finally:
            module_cache.call_depth -= 1

    def _may_contain_claim(self, text: str) -> bool:
        return "hdi" in text or (
            self.prefilter is not None and self.prefilter.claim_keywords.matches_text(text)
        )

    def create_labels(self, node: ast.expr | ast.keyword, text: str) -> frozenset[Label]:
        frame = self.frame
        keywords = frame.claim_keywords
        if not (
            frame.may_have_claims
            and (keywords.matches_text(text) if keywords else self._may_contain_claim(text))
        ):
            return UNKNOWN.labels
        label = Label(node, frame.code, KEY_PATTERN.fullmatch(text) is not None, call_site=frame.call_site)
        if keywords:
            label.origin = frame.scope.path
            self.site_record_count += 1
        (self.model.imported_labels if keywords else self.model.labels).append(label)
        return frozenset({label})

    def record_use(self, node: ast.expr | ast.alias) -> Use:
        use = self.model.uses.get(node)
        if use is None:
            use = Use(node, self.frame.code, self.statement, self.guard, self.is_error_handled)
            if self.frame.is_local:
                self.model.uses[node] = use
        elif use.guard is not self.guard:
            use.guard |= self.guard
        return use

    def get_span(self, node: ast.expr) -> Span:
        return self.frame.code.get_span(node) if self.frame.is_local else self.call_site

    def get_statement_span(self) -> Span:
        return self.frame.code.get_span(self.statement) if self.frame.is_local else self.call_site

    def record_interval(self, interval: Interval, node: ast.expr, deduplicate: bool = True) -> IntervalSet:
        """Record `interval` as a dependency. With `deduplicate`, reuse an equal interval of `node`."""
        if not self.frame.is_local:
            interval.origin = self.frame.scope.path, node.lineno
        self.dependencies.append(
            frozenset({self.register_interval(interval, node if deduplicate else interval)})
        )
        return self.dependencies[-1]

    def register_interval(self, interval: Interval, source_key: Hashable) -> Interval:
        key = (
            source_key,
            interval.span,
            interval.old,
            interval.new,
            interval.default_parts,
            interval.variables,
        )
        registered = self._interval_by_key.setdefault(key, interval)
        self.site_record_count += 1
        if registered is interval:
            self.model.intervals.append(interval)
        return registered

    def record_opaque_interval(self, node: ast.expr, function_name: str) -> IntervalSet:
        return self.record_interval(Interval(self.get_span(node), function_name), node)
