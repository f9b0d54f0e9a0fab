"""Find the variables of a document's PyMC models by syntactic analysis."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from msgspec import Struct

from arviz_audit.analysis.dataflow.use_sites import get_string_literal
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import STATEMENT_TYPES, walk_ast, walk_statement
from arviz_audit.editing.text_edits import get_ast_line, iter_statements_at
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.pymc_bambi import DATA_CONTAINERS, DISCRETE_DISTRIBUTIONS, WRAPPER_DISTRIBUTIONS

SIZE_KEYWORDS = {"shape", "size", "dims"}
NON_VARIABLE_CLASSES = {"Model", "Potential", "Minibatch", "Metropolis", "NUTS", "Slice", "Point"}
SAMPLING_CALL = compile_lazily(r"\.(?:sample|fit)\(")


class ModelVariable(Struct, eq=False):
    name: str | None  # None if the name is not a string literal
    constructor: str  # such as "Normal"
    node: ast.Call
    target: str  # the Python variable that it is assigned to
    is_sampled: bool  # it appears to be defined unconditionally, and before its model is sampled

    def get_keyword(self, name: str) -> ast.expr | None:
        return next((keyword.value for keyword in self.node.keywords if keyword.arg == name), None)

    @property
    def is_observed(self) -> bool:
        return self.get_keyword("observed") is not None

    @property
    def is_free(self) -> bool:
        return not (self.is_observed or self.constructor in (*DATA_CONTAINERS, "Deterministic"))

    @property
    def is_continuous(self) -> bool:
        return self.constructor not in DISCRETE_DISTRIBUTIONS | WRAPPER_DISTRIBUTIONS

    @property
    def is_scalar(self) -> bool:
        has_constant_arguments = all(
            isinstance(argument, ast.Constant)
            for argument in (*self.node.args, *(k.value for k in self.node.keywords))
        )
        return (
            self.is_free
            and has_constant_arguments
            and SIZE_KEYWORDS.isdisjoint(keyword.arg for keyword in self.node.keywords)
        )


@cache_per_context
def find_model_variables(context: LintContext) -> list[ModelVariable]:
    aliases = {
        entry.local_name
        for entry in context.prefilter.source.imports
        if entry.module == "pymc" and not entry.name
    }
    pattern = re.compile(rf"(?:{'|'.join(aliases)})\.[A-Z]")
    variables: list[ModelVariable] = []
    was_sampled = False
    for code in context.model.parsed_blocks if aliases else ():
        lines = {
            get_ast_line(code, code.block.start + match.start()) for match in pattern.finditer(code.source)
        }
        ancestries = {
            line: [body[index] for body, index in iter_statements_at(code.body, line)] for line in lines
        }
        statements = {ancestry[-1]: ancestry for _, ancestry in sorted(ancestries.items()) if ancestry}
        sampler_offsets = [code.block.start + match.start() for match in SAMPLING_CALL.finditer(code.source)]
        for statement, ancestry in statements.items():
            model = next(filter(_is_model_block, ancestry), None)
            model_start = code.get_span(model).start if model else 0
            is_after_sampling = (was_sampled and not model) or any(
                model_start <= offset < code.get_span(statement).start for offset in sampler_offsets
            )
            is_sampled = not (is_after_sampling or any(isinstance(ancestor, ast.If) for ancestor in ancestry))
            parsed = (
                _parse_variable(node, statement, aliases, is_sampled) for node in walk_statement(statement)
            )
            variables += filter(None, parsed)
        was_sampled = was_sampled or bool(sampler_offsets)
    return variables


def _is_model_block(statement: ast.stmt) -> bool:
    match statement:
        case ast.With([ast.withitem(ast.Call(ast.Attribute(attr="Model"))), *_]):
            return True
    return False


def _parse_variable(
    node: ast.AST, statement: ast.stmt, aliases: set[str], is_sampled: bool
) -> ModelVariable | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name(root), constructor), [name, *_]) if root in aliases:
            if (
                constructor[0].isupper()
                and constructor not in NON_VARIABLE_CLASSES
                and not isinstance(name, ast.List)
            ):
                targets = getattr(statement, "targets", [None])
                return ModelVariable(
                    get_string_literal(name), constructor, node, getattr(targets[0], "id", ""), is_sampled
                )
    return None


@cache_per_context
def _build_dependency_lookup(context: LintContext) -> Callable[[str], set[str]]:
    """Return a function that maps a Python variable to the names that its assignments read."""
    assigned_values = defaultdict(list)
    statements = (statement for code in context.model.parsed_blocks for statement in code.body)
    for node in walk_ast(*statements, node_types=STATEMENT_TYPES | {ast.ExceptHandler}):
        if isinstance(node, ast.Assign | ast.AugAssign):
            for name in _collect_names(*(node.targets if isinstance(node, ast.Assign) else [node.target])):
                assigned_values[name].append(node.value)
    return cache(lambda name: _collect_names(*assigned_values[name]))


def _collect_names(*nodes: ast.AST) -> set[str]:
    return {node.id for node in walk_ast(*nodes) if type(node) is ast.Name}


def find_ancestor_variables(context: LintContext, variable: ModelVariable) -> list[ModelVariable]:
    """Return the model variables that `variable` may depend on, directly or transitively."""
    names = list(_collect_names(variable.node))
    for name in names:  # `names` grows during the iteration
        names += _build_dependency_lookup(context)(name).difference(names)
    return [
        other
        for other in find_model_variables(context)
        if other.target in names and other.name != variable.name
    ]
