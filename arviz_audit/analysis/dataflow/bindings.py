"""Index the occurrences of each name, and find the loads that a given assignment may reach.

The interpreter discards a value wherever two control-flow paths merge. A port must know every use of a
result, so this analysis is purely syntactic, and reports where it is uncertain.
"""

import ast
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from arviz_audit.analysis.dataflow.use_sites import FunctionNode, UseSite
from arviz_audit.analysis.model.semantic_model import Use
from arviz_audit.analysis.model.values import NONE, Const
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import walk_ast, walk_statement
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.documents.words import extract_words
from arviz_audit.editing.text_edits import EditError, get_ast_line, iter_statements_at
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.release_history import get_all_releases
from arviz_audit.project.module_index import is_main_guard
from arviz_audit.project.text_search import find_dependent_paths, is_imported, is_run_as_script

DYNAMIC_LOOKUP = compile_lazily(r"(?<![\w.])(?:(?:globals|locals|vars)\(\)|(?:eval|exec)\()|%store|%%?R\b")
NAME_FIELDS: dict[type, str] = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}
MAX_LINEAR_SCAN_BLOCKS = 500  # up to this count, a scan per name is faster than building a word index
Position = tuple[int, int, int]


def _get_identifiers(node: ast.AST) -> Iterable[str | None]:
    if type(node) is ast.alias:
        return [node.asname or node.name.partition(".")[0]]
    if type(node) is ast.Global or type(node) is ast.Nonlocal:
        return set(node.names)
    return [getattr(node, NAME_FIELDS.get(type(node), "name"), None)]


class VariableUsage:
    """The bindings and loads of a variable, grouped once, since a notebook may rebind it in every cell."""

    def __init__(self, sites: list[UseSite], scope: FunctionNode | None) -> None:
        self.bindings = list(filter(is_binding, sites))
        self.loads = [site for site in sites if not is_binding(site)]
        self.local_loads = [load for load in self.loads if _get_scope(load) is scope]
        self.nested_loads = [load for load in self.loads if _get_scope(load) is not scope]
        self.has_only_local_bindings = all(_get_scope(binding) is scope for binding in self.bindings)
        self.has_scope_declaration = any(isinstance(site.node, ast.Global | ast.Nonlocal) for site in sites)
        self.has_augmented_assignment = any(
            isinstance(site.use.statement, ast.AugAssign) for site in self.bindings
        )


class NameIndex:
    def __init__(self, context: LintContext) -> None:
        self._context = context
        self._code_indexes = {code: index for index, code in enumerate(context.model.parsed_blocks)}
        self._get_nodes = cache(walk_statement)
        self.find_sites = cache(self._find_sites)
        self.find_variable = cache(self._find_variable)
        self.get_usage = cache(lambda name, scope: VariableUsage(self.find_variable(name, scope), scope))

    def _find_sites(self, name: str) -> list[UseSite]:
        """Return each variable, attribute, parameter, import and definition called `name`, in order."""
        pattern = re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)})\b")
        is_small = len(self._code_indexes) <= MAX_LINEAR_SCAN_BLOCKS
        codes = (
            [code for code in self._code_indexes if name in code.source]
            if is_small
            else self._codes_by_word[name]
        )
        return sorted(
            (site for code in codes for site in self._iter_sites(code, name, pattern)), key=self.get_position
        )

    @cached_property
    def _codes_by_word(self) -> dict[str, list[ParsedCode]]:
        index = defaultdict(list)
        for code in self._code_indexes:
            for word in extract_words(code.source):
                index[word].append(code)
        return index

    def _iter_sites(self, code: ParsedCode, name: str, pattern: re.Pattern[str]) -> Iterator[UseSite]:
        lines = {
            get_ast_line(code, code.block.start + match.start()) for match in pattern.finditer(code.source)
        }
        statements = {body[index] for line in lines for body, index in iter_statements_at(code.body, line)}
        uses = self._context.model.uses
        for statement in statements:
            nodes = self._get_nodes(statement)
            recorded_use = next((uses[node] for node in nodes if node in uses), None)
            guard, is_tolerated = (
                (recorded_use.guard, recorded_use.is_error_handled)
                if recorded_use
                else (get_all_releases(), False)
            )
            for node in (node for node in nodes if name in _get_identifiers(node)):
                yield UseSite(self._context, Use(node, code, statement, guard, is_tolerated))  # type: ignore[arg-type]

    def get_position(self, site: UseSite) -> Position:
        """Return the sort key of `site`. An assignment takes effect at the end of its statement."""
        node, statement = site.node, site.use.statement
        if isinstance(statement, ast.Assign) and isinstance(getattr(node, "ctx", None), ast.Store):
            return self._code_indexes[site.code], statement.end_lineno or 0, statement.end_col_offset or 0
        return self._code_indexes[site.code], node.lineno, node.col_offset

    def _find_variable(self, name: str, scope: FunctionNode | None) -> list[UseSite]:
        """Return the bindings and loads of the variable `name` of `scope`; None means module scope."""
        sites = [site for site in self.find_sites(name) if not isinstance(site.node, ast.Attribute)]
        declaring_scopes = {
            _get_scope(site) for site in sites if isinstance(site.node, ast.Global | ast.Nonlocal)
        }
        shadowing_scopes = (
            {_get_scope(site) for site in sites if is_binding(site)} - declaring_scopes - {scope, None}
        )
        return [
            site
            for site in sites
            if (scope is None or scope in _list_scopes(site))
            and shadowing_scopes.isdisjoint(_list_scopes(site, outer_scope=scope))
        ]

    def find_bindings(self, site: UseSite, node: ast.Name) -> list[UseSite]:
        """Return the bindings of the variable that `node` resolves to at `site`."""
        for scope in (*reversed(_list_scopes(site)), None):
            if bindings := self.get_usage(node.id, scope).bindings:
                return bindings
        return []


get_name_index = cache_per_context(NameIndex)


def is_binding(site: UseSite) -> bool:
    return not isinstance(getattr(site.node, "ctx", None), ast.Load)


def _list_scopes(site: UseSite, outer_scope: FunctionNode | None = None) -> list[FunctionNode]:
    """Return the functions around `site`, outermost first; only those in `outer_scope` if it is one."""
    ancestors = [*site.ancestors, *([site.use.statement] if isinstance(site.node, ast.arg) else [])]
    scopes = [ancestor for ancestor in ancestors if isinstance(ancestor, FunctionNode)]
    return scopes[scopes.index(outer_scope) + 1 :] if outer_scope in scopes else scopes


def _get_scope(site: UseSite) -> FunctionNode | None:
    return next(reversed(_list_scopes(site)), None)


def get_assignment_target(site: UseSite, node: ast.AST) -> ast.Name | None:
    """Return the variable that `node` is assigned to, if it is the only target of the assignment."""
    match site.get_parent(node):
        case ast.Assign([ast.Name() as target], value) | ast.AnnAssign(ast.Name() as target, _, value):
            return target if value is node else None
    return None


def _list_branches(site: UseSite) -> list[object]:
    """Return the IDs of the blocks around `site` that may be skipped or repeated, unlike a `with` block."""
    branches: list[object] = []
    for body, index in iter_statements_at(site.code.body, site.use.statement.lineno):
        runs_once = body is site.code.body or any(
            isinstance(ancestor, ast.With) and ancestor.body is body for ancestor in site.ancestors
        )
        branches += [] if runs_once or id(body) in branches else [id(body)]
        if body[index] is site.use.statement:
            break
    return branches


def find_reached_loads(site: UseSite, target: ast.Name) -> Iterator[tuple[UseSite, bool]]:
    """Yield each load that may read `target`, and whether this is the only assignment that reaches it.

    Raise `EditError` if code that cannot be analysed may read the variable.
    """
    index, scope = get_name_index(site.context), site.function
    usage, get_position = index.get_usage(target.id, scope), index.get_position
    _reject_external_reads(site, target.id, usage)
    if len(usage.bindings) == 1:
        yield from ((load, True) for load in usage.loads)
        return
    start, branches = get_position(site.get_site(target)), _list_branches(site)
    later_bindings = usage.bindings[bisect_right(usage.bindings, start, key=get_position) :]
    loads = usage.local_loads
    if not any(isinstance(ancestor, ast.For | ast.While) for ancestor in site.ancestors):
        rebinding = next((site for site in later_bindings if _is_definite_rebinding(site, branches)), None)
        end = bisect_right(loads, get_position(rebinding), key=get_position) if rebinding else None
        loads = loads[bisect_left(loads, start, key=get_position) : end]
    yield from ((load, False) for load in usage.nested_loads)
    for load in loads:
        is_next = get_position(load) > start and not (
            later_bindings and get_position(later_bindings[0]) < get_position(load)
        )
        cell_bindings = later_bindings[
            : bisect_right(later_bindings, get_position(load)[0], key=lambda other: get_position(other)[0])
        ]
        shares_loop = is_next and any(_is_in_same_loop(load, other, site) for other in cell_bindings)
        is_in_branch = _list_branches(load)[: len(branches)] == branches
        yield load, is_next and usage.has_only_local_bindings and is_in_branch and not shares_loop


def _is_definite_rebinding(binding: UseSite, branches: list[object]) -> bool:
    """Return whether `binding` always runs after the code in `branches` and overwrites the variable."""
    binding_branches = _list_branches(binding)
    is_target = binding.node in getattr(binding.use.statement, "targets", ())
    return is_target and binding_branches == branches[: len(binding_branches)]


def _is_in_same_loop(load: UseSite, other: UseSite, assignment: UseSite) -> bool:
    ancestors = {*load.ancestors, load.use.statement} & {*other.ancestors, other.use.statement}
    return any(isinstance(loop, ast.For | ast.While) for loop in ancestors - {*assignment.ancestors})


def _reject_external_reads(site: UseSite, name: str, usage: VariableUsage) -> None:
    context = site.context
    scope = next(
        (node for node in reversed(site.ancestors) if isinstance(node, FunctionNode | ast.ClassDef)), None
    )
    if (
        isinstance(scope, ast.ClassDef)
        or usage.has_scope_declaration
        or usage.has_augmented_assignment
        or _has_dynamic_lookup(context)
    ):
        raise EditError(f"other code may read `{name}`")
    if scope or (any(map(is_main_guard, site.ancestors)) and not is_run_as_script(context)):
        return
    is_module = context.document.path.suffix == ".py" and is_imported(context.document.path.absolute())
    if is_module or find_dependent_paths(context, name):
        raise EditError(f"another file may read `{name}`")


@cache_per_context
def _has_dynamic_lookup(context: LintContext) -> bool:
    return bool(context.model.failures) or DYNAMIC_LOOKUP.search(context.prefilter.code) is not None


def resolve_variable(site: UseSite, node: ast.expr) -> tuple[UseSite, ast.expr]:
    """Return the site and value of the only assignment to `node`, or else `site` and `node` unchanged."""
    for _ in range(4):
        bindings = (
            get_name_index(site.context).find_bindings(site, node) if isinstance(node, ast.Name) else []
        )
        statement = bindings[0].use.statement if len(bindings) == 1 else None
        if not (isinstance(statement, ast.Assign) and bindings[0].node in statement.targets):
            break
        site, node = bindings[0], statement.value
    return site, node


def may_depend_on_callers(site: UseSite, node: ast.AST, depth: int = 3) -> bool:
    """Return whether the value of `node` may depend on the arguments of callers that were not analysed."""
    for child in walk_ast(node) if site.function else ():
        for binding in (
            get_name_index(site.context).find_bindings(site, child) if isinstance(child, ast.Name) else ()
        ):
            statement = binding.use.statement
            assigned = getattr(statement, "value", None) or getattr(statement, "iter", None)
            if isinstance(binding.node, ast.arg) or not depth:
                return True
            if assigned and binding.function and may_depend_on_callers(binding, assigned, depth - 1):
                return True
    return False


def get_invariant_constant(site: UseSite, node: ast.expr | None) -> object:
    """Return the constant that `node` has for every caller; None if that is not known."""
    value = site.get_value(node) if node else NONE
    is_invariant = isinstance(value, Const) and node is not None and not may_depend_on_callers(site, node)
    return value.value if isinstance(value, Const) and is_invariant else None


def get_parameter_annotation(site: UseSite, node: ast.expr) -> str:
    """Return the annotation of the parameter `node`; empty if it is reassigned or defaults to None."""
    bindings = get_name_index(site.context).find_bindings(site, node) if isinstance(node, ast.Name) else []
    match bindings:
        case [binding] if isinstance(binding.node, ast.arg) and binding.node.annotation:
            is_optional = re.search(
                rf"{binding.node.arg}:[^,=]*= ?None", binding.code.get_lines(binding.node)
            )
            return "" if is_optional else binding.code.get_text(binding.node.annotation)
    return ""
