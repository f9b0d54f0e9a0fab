"""Analyse how code consumes an interval's bounds. A use counts as unsafe unless it is known to be safe."""

import ast
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.values import Const, Function, ListValue, Ref, Value, get_constant
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import build_parent_map, walk_ast
from arviz_audit.engine.context import LintContext, cache_per_context

# Side-effect-free members that return a table with the same columns, or a subset of them.
RESHAPING_MEMBERS = {
    "round",
    "copy",
    "head",
    "tail",
    "sort_values",
    "sort_index",
    "reset_index",
    "query",
    "dropna",
}
RESHAPING_MEMBERS |= {"nlargest", "nsmallest", "iterrows", "itertuples", "T", "loc", "iloc", "at", "iat"}
METADATA_ATTRIBUTES = {"empty", "columns", "index", "shape"}
POSITIONAL_MEMBERS = {
    "values",
    "to_numpy",
    "item",
    "tolist",
    "isel",
    "to_array",
    "ravel",
    "flatten",
    "squeeze",
    "append",
}
DISPLAY_FUNCTIONS = {
    "print",
    "display",
    "format",
    "to_string",
    "to_markdown",
    "float",
    "round",
    "str",
    "zip",
    "enumerate",
}
PLOT_FUNCTIONS = {
    "fill_between",
    "fill_betweenx",
    "errorbar",
    "plot",
    "scatter",
    "text",
    "annotate",
    "plot_hdi",
}
PLOT_FUNCTIONS |= {"axvline", "axhline", "vlines", "hlines", "axvspan", "axhspan", "set_title", "title"}
SAVE_FUNCTION = compile_lazily(r"save|tofile|dump")
BOUND_NAME = compile_lazily(r"(?i)hdi|eti|hpd|%|^0?\.\d")
PASS_THROUGH_NODES = (
    *(ast.Expr, ast.Return, ast.FormattedValue, ast.JoinedStr, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp),
    *(ast.Tuple, ast.List, ast.Dict, ast.Starred, ast.Assign, ast.AnnAssign, ast.For, ast.comprehension),
    *(ast.ListComp, ast.DictComp, ast.GeneratorExp, ast.Lambda, ast.Compare, ast.If),
)


class BoundConsumers:
    def __init__(self, context: LintContext) -> None:
        self._model = context.model

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return build_parent_map(*(statement for code in self._model.parsed_blocks for statement in code.body))

    def _get_parent(self, node: ast.AST) -> ast.AST | None:
        """Return the parent of `node`, or None if `node` is in another file."""
        use = self._model.uses.get(node)
        return (
            self._model.get_parent(use)
            if use
            else self._model.get_cached_parent(node) or self._parents.get(node)
        )

    @cached_property
    def _expressions(self) -> dict[Interval, list[ast.AST]]:
        """For each interval, the expressions whose value contains its bounds or is computed from them."""
        index = defaultdict(list)
        for node, value in self._model.values.items():
            for interval in value.intervals:
                index[interval].append(node)
        return index

    def find_consumers(self, interval: Interval) -> list[ast.AST]:
        """Return each node that has the bounds of `interval` as an operand, an argument or a receiver."""
        consumers = {}
        for node in self._expressions[interval]:
            parent = self._get_parent(node)
            if isinstance(parent, ast.keyword | ast.Starred):
                parent = self._get_parent(parent)
            elif isinstance(parent, ast.Attribute):
                call = self._get_parent(parent)
                parent = call if isinstance(call, ast.Call) and call.func is parent else parent
            if parent is not None:
                consumers[parent] = True
        return list(consumers)

    def are_bounds_used(self, interval: Interval) -> bool:
        """Return False only if all uses of the interval's table are known and none reads the bounds."""
        if not (interval.call and interval.table_entry and interval.table_entry.has_headers):
            return True
        pending, visited = [interval.call.node], set()
        while pending:
            if (node := pending.pop()) not in visited:
                visited.add(node)
                if (successors := self._find_successors(node, interval)) is None:
                    return True
                pending += successors  # type: ignore[arg-type]
        return False

    def _find_successors(self, node: ast.AST, interval: Interval) -> list[ast.AST] | None:
        """Return the expressions that the bounds in `node` flow to next; None if its parent uses them."""
        match parent := self._get_parent(node):
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                # Assume that a variable which this document never reads is used by unknown code.
                return [
                    load for load in self._expressions[interval] if getattr(load, "id", "") == name
                ] or None
            case ast.Call(ast.Name("len")):
                return []
            case ast.Subscript(table, key) if table is node and not self._has_bound_name(key):
                return [parent] if interval in self._model.get_value(parent).intervals else []
            case ast.Attribute(attr=name) if (
                isinstance(call := self._get_parent(parent), ast.Call) and call.func is parent
            ):
                keeps_bounds = name == "astype" or (
                    name in RESHAPING_MEMBERS and not self.may_reference_bound(call)
                )
                return [call] if keeps_bounds else None
            case ast.Attribute(attr=name) if name in RESHAPING_MEMBERS:
                return [parent]
            case ast.Attribute(attr=name) if (
                name in METADATA_ATTRIBUTES or not self._model.get_value(parent).intervals
            ):
                return []
        return None

    def _has_bound_name(self, node: ast.AST) -> bool:
        return any(
            BOUND_NAME.search(str(get_constant(self._model.get_value(part)))) for part in walk_ast(node)
        )

    def may_reference_bound(self, call: ast.Call) -> bool:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        return any(
            self._has_bound_name(node) or not _is_constant(self._model.get_value(node)) for node in arguments
        )

    def find_unsafe_use(
        self, interval: Interval, *, is_labelled: bool, renamed: Collection[ast.AST]
    ) -> ast.AST | None:
        """Return a use that may fail, or mislead outside this file, if the kind or level changes.

        `is_labelled` means that the result's columns or coordinates are named after its level. `renamed`
        contains the subscripts whose keys the fix also changes.
        """
        if interval.is_figure:  # a plot's result has the same members for every kind and level
            return None
        expressions = (
            node
            for node in self._expressions[interval]
            if (parent := self._get_parent(node)) and parent not in renamed
        )
        return next((node for node in expressions if not self._is_safe_use(node, is_labelled)), None)

    def _is_safe_use(self, node: ast.AST, is_labelled: bool) -> bool:
        parent = self._get_parent(node)
        if isinstance(parent, ast.keyword):
            if is_labelled and parent.arg is None:  # `**row` passes the columns by name
                return False
            parent = self._get_parent(parent)
        match parent:
            case ast.BinOp(_, ast.Mod(), right) if is_labelled and right is node:
                return False  # `"%(name)s" % row` also reads the columns by name
            case ast.Subscript(table, key):
                return table is not node or not is_labelled or self._is_safe_key(table, key)
            case ast.Attribute(attr=name):
                is_read = not (isinstance(call := self._get_parent(parent), ast.Call) and call.func is parent)
                if is_read and not is_labelled:
                    return True
                return self._is_safe_member(parent, name, is_labelled)
            case ast.Call(function):
                return function is node or self._is_safe_callee(parent)
            case ast.Compare(_, operators) if is_labelled:
                return not any(isinstance(operator, ast.In | ast.NotIn) for operator in operators)
        return isinstance(parent, PASS_THROUGH_NODES)

    def _is_safe_key(self, table: ast.expr, key: ast.expr) -> bool:
        if getattr(table, "attr", "") in ("iloc", "iat", "values"):
            return True
        parts = key.elts if isinstance(key, ast.Tuple) else [key]
        are_known = [
            isinstance(part, ast.Slice | ast.Compare) or _is_constant(self._model.get_value(part))
            for part in parts
        ]
        return all(are_known) and not self._has_bound_name(key)

    def _is_safe_member(self, member: ast.Attribute, name: str, is_labelled: bool) -> bool:
        call = self._get_parent(member)
        if not (isinstance(call, ast.Call) and call.func is member):
            return (
                name in RESHAPING_MEMBERS | POSITIONAL_MEMBERS or not self._model.get_value(member).intervals
            )
        if name == "sel":
            by_level = call.args or any(keyword.arg in ("quantile", None) for keyword in call.keywords)
            return not (is_labelled and by_level)
        is_known = name in RESHAPING_MEMBERS | POSITIONAL_MEMBERS | DISPLAY_FUNCTIONS | {
            "mean",
            "sum",
            "any",
            "all",
            "min",
            "max",
        }
        return is_known and not (is_labelled and name in RESHAPING_MEMBERS and self.may_reference_bound(call))

    def _is_safe_callee(self, call: ast.Call) -> bool:
        callee = self._model.get_value(call.func)
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        if isinstance(callee, Function):
            return callee.node in self._model.definitions
        if isinstance(callee, Ref) and callee.path.startswith("numpy."):
            return not SAVE_FUNCTION.search(name)
        writes_file = any(keyword.arg == "file" for keyword in call.keywords)
        return name in DISPLAY_FUNCTIONS | PLOT_FUNCTIONS | {"append", "len"} and not writes_file


def _is_constant(value: Value) -> bool:
    return isinstance(value, Const) or (
        isinstance(value, ListValue) and value.is_complete and all(map(_is_constant, value.items))
    )


get_bound_consumers = cache_per_context(BoundConsumers)
