"""The interpreter's entry point, which visits a document's statements in execution order."""

import ast
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from arviz_audit.analysis.call_models.rcparams_state import RcParams, read_initial_rcparams
from arviz_audit.analysis.interpreter import (
    calls,
    control_flow,
    definitions,
    expressions,
    imports,
    statements,
)
from arviz_audit.analysis.interpreter.module_cache import ModuleCache
from arviz_audit.analysis.interpreter.state import Interpreter, NodeHandlers, RequestedMembers
from arviz_audit.analysis.interpreter.user_calls import enter_function
from arviz_audit.analysis.model.scope import Scope
from arviz_audit.analysis.model.semantic_model import SemanticModel
from arviz_audit.analysis.model.values import Arguments, Class, Function, Instance, Value
from arviz_audit.analysis.prefilter.document_filter import Prefilter
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Block, Document
from arviz_audit.documents.ipython_syntax import RUN_MAGIC, find_cell_magic, is_python_block
from arviz_audit.documents.python_parser import ParsedCode, ParseError, parse_block, parse_imports

MAX_CODE_SIZE = 2 * 2**20  # characters; a syntax tree needs over 100 bytes per character
MAX_CALLS = 20_000  # interpreted calls per document, plus one per ten characters of its code
MAX_CACHE_SIZE = 1_500_000  # characters of imported definitions that are kept parsed between documents
ATTRIBUTE_ASSIGNMENT = compile_lazily(r"self\.\w++(?:\[[^]]{1,80}\])? = ")

EVALUATORS: dict[type[ast.AST], Callable[[Any, Any], Value]] = {
    **dict.fromkeys(ast.expr.__subclasses__(), expressions.evaluate_children),
    ast.Constant: expressions.evaluate_constant,
    **dict.fromkeys((ast.JoinedStr, ast.TemplateStr), expressions.evaluate_fstring),
    ast.Attribute: expressions.evaluate_attribute,
    ast.Subscript: expressions.evaluate_subscript,
    ast.Call: calls.evaluate_call,
    ast.Slice: expressions.evaluate_slice,
    ast.Dict: expressions.evaluate_dict,
    ast.BinOp: expressions.evaluate_binary_op,
    ast.UnaryOp: expressions.evaluate_unary_op,
    ast.Compare: expressions.evaluate_comparison,
    ast.BoolOp: expressions.evaluate_bool_op,
    ast.IfExp: expressions.evaluate_conditional,
    ast.NamedExpr: expressions.evaluate_named_expr,
    ast.Lambda: definitions.create_function,
    ast.Yield: statements.evaluate_yield,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), expressions.evaluate_sequence),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), control_flow.evaluate_comprehension
    ),
}
EXECUTORS: dict[type[ast.AST], Callable[[Any, Any], object]] = {
    **dict.fromkeys(ast.stmt.__subclasses__(), statements.run_generic_statement),
    ast.Expr: statements.run_expression,
    ast.Assign: statements.run_assign,
    ast.AnnAssign: statements.run_annotated_assign,
    ast.AugAssign: statements.run_augmented_assign,
    ast.Assert: statements.run_assert,
    ast.Return: statements.run_return,
    ast.Global: statements.run_global,
    ast.Import: imports.run_import,
    ast.ImportFrom: imports.run_import_from,
    ast.If: control_flow.run_if,
    ast.Match: control_flow.run_match,
    ast.While: control_flow.run_while,
    ast.ClassDef: definitions.run_class_def,
    **dict.fromkeys((ast.Try, ast.TryStar), control_flow.run_try),
    **dict.fromkeys((ast.For, ast.AsyncFor), control_flow.run_for),
    **dict.fromkeys((ast.With, ast.AsyncWith), control_flow.run_with),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), definitions.run_function_def),
}
NODE_HANDLERS = NodeHandlers(
    EVALUATORS, EXECUTORS, statements.assign_target, imports.resolve_local_ref, imports.resolve_star_import
)


@cache_per_run()
def _get_cache_holder() -> list[ModuleCache]:
    return [ModuleCache(NODE_HANDLERS)]


def _get_module_cache() -> ModuleCache:
    holder = _get_cache_holder()
    if holder[0].parsed_size > MAX_CACHE_SIZE:
        holder.pop().free_syntax_trees()
        holder.append(ModuleCache(NODE_HANDLERS))
    return holder[0]


def interpret_document(
    document: Document,
    prefilter: Prefilter,
    requested_members: RequestedMembers,
    previous_model: SemanticModel | None,
    *,
    follows_rc_writes: bool,
) -> SemanticModel:
    """Build the semantic model of `document`, reusing the syntax trees of `previous_model` if given."""
    interpreter = Interpreter(
        NODE_HANDLERS, _get_module_cache(), document.path.absolute(), prefilter, follows_rc_writes
    )
    interpreter.rc, interpreter.requested_members = read_initial_rcparams(document.path), requested_members
    if prefilter.shared_imports:
        interpreter.scope.fallbacks.append(
            partial(imports.resolve_quarto_import, interpreter, prefilter.shared_imports)
        )
    interpreter.module_cache.remaining_calls = MAX_CALLS + len(prefilter.code) // 10
    model, blocks = interpreter.model, list(filter(is_python_block, document.code_blocks))
    if len(prefilter.code) > MAX_CODE_SIZE:
        cause = f"its code is past the size limit of {MAX_CODE_SIZE // 2**20} MB"
        model.failures.append(ParseError(cause, blocks[0].get_span(0, 0), is_whole_file=True))
        return model
    model.parsed_blocks, model.syntax_errors = (
        (previous_model.parsed_blocks, previous_model.syntax_errors)
        if previous_model
        else _parse_blocks(blocks)
    )
    model.failures += model.syntax_errors
    for code in model.parsed_blocks:
        _run_block(interpreter, code)
    _run_uncalled_functions(interpreter)
    if interpreter.module_cache.remaining_calls < 0:
        cause = "its functions call each other in too many different ways to follow"
        model.failures.append(ParseError(cause, blocks[0].get_span(0, 0), is_whole_file=True))
    vars(interpreter).clear()  # break its reference cycles, to free the memory now
    return model


def _parse_blocks(blocks: list[Block]) -> tuple[list[ParsedCode], list[ParseError]]:
    parsed_blocks, failures = [], []
    for block in blocks:
        try:
            parsed_blocks.append(parse_block(block))
        except ParseError as failure:
            failures.append(failure)
            parsed_blocks.append(parse_imports(block))
    return parsed_blocks, failures


def _run_block(interpreter: Interpreter, code: ParsedCode) -> None:
    # Names bound in a `%%timeit` cell are local to that cell.
    is_timed = find_cell_magic(code.block.text) == "timeit"
    interpreter.frame = interpreter.create_frame(
        code, Scope(interpreter.scope.path, interpreter.scope) if is_timed else interpreter.scope
    )
    for path in RUN_MAGIC.findall(code.block.text) if code.body and "%run" in code.block.text else ():
        interpreter.statement = code.body[0]
        imports.run_script(interpreter, path)
    _run_with_recursion_guard(interpreter, code, partial(_run_top_level, interpreter, code.body))


def _run_top_level(interpreter: Interpreter, body: list[ast.stmt]) -> None:
    guard = interpreter.guard
    for interpreter.statement in body:
        EXECUTORS[type(interpreter.statement)](interpreter, interpreter.statement)
        if interpreter.defined_functions:
            interpreter.call_filter.clear_negative_cache()
        if not interpreter.rc_history or interpreter.rc is not interpreter.rc_history[-1]:
            interpreter.rc_history.append(interpreter.rc)
    interpreter.guard = guard


def _run_uncalled_functions(interpreter: Interpreter) -> None:
    """Run each relevant uncalled function with its defaults. A class's methods share one instance."""
    instances: dict[Class, Instance] = {}
    entered_nodes = set()
    earlier_writes = set(interpreter.model.interpreted_writes)
    while pending := interpreter.defined_functions:
        interpreter.defined_functions = []
        uncalled = [
            entry
            for entry in pending
            if not entry[0].was_called and _should_run_uncalled(interpreter, entry[0])
        ]
        for function, statement, rc_index in sorted(
            uncalled, key=lambda entry: not _has_attribute_assignment(entry[0])
        ):
            if function.was_called or function.node in entered_nodes:
                continue
            entered_nodes.add(function.node)
            owner, positional = function.owner, list[Value]()
            if owner and [parameter.arg for parameter in function.node.args.args[:1]] == ["self"]:
                positional.append(instances.setdefault(owner, Instance(owner, {})))
            # The function may be called in any rcParams state that follows its definition.
            interpreter.rc = reduce(
                RcParams.join_with, interpreter.rc_history[max(rc_index - 1, 0) :] or [interpreter.rc]
            )
            interpreter.statement = statement
            _run_with_recursion_guard(
                interpreter,
                function.code,
                partial(enter_function, interpreter, function, Arguments(positional, {})),
            )
            interpreter.dependencies.clear()
    interpreter.model.unordered_writes = interpreter.model.interpreted_writes - earlier_writes


def _should_run_uncalled(interpreter: Interpreter, function: Function) -> bool:
    # Intervals from another module matter only if `function` stores them for other methods.
    return interpreter.call_filter.is_relevant(function, through_imports=_has_attribute_assignment(function))


def _has_attribute_assignment(function: Function) -> bool:
    return function.owner is not None and bool(
        ATTRIBUTE_ASSIGNMENT.search(function.code.get_lines(function.node))
    )


def _run_with_recursion_guard(
    interpreter: Interpreter, code: ParsedCode, callback: Callable[[], object]
) -> None:
    saved_state = (
        interpreter.guard,
        interpreter.is_unreachable,
        interpreter.is_error_handled,
        interpreter.unroll_depth,
    )
    try:
        callback()
    except RecursionError:
        (
            interpreter.guard,
            interpreter.is_unreachable,
            interpreter.is_error_handled,
            interpreter.unroll_depth,
        ) = saved_state
        interpreter.model.failures.append(ParseError("it is nested too deeply", code.block.get_span(0, 0)))
        interpreter.module_cache.parsed_size = MAX_CACHE_SIZE + 1  # discard possibly partial results
