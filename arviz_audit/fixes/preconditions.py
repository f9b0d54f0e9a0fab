"""Check whether a call may run under other rcParams than those in effect when it was analyzed."""

import ast

from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.semantic_model import Use
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.editing.text_edits import EditError, iter_statements_at
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.interval_functions.schema import DefaultSource
from arviz_audit.libraries.rcparams_keys import INTERVAL_FIELDS, IntervalField

REPEATABLE_STATEMENTS = ast.FunctionDef | ast.AsyncFunctionDef | ast.For | ast.AsyncFor | ast.While
DEFERRED_NODES = ast.Lambda | ast.GeneratorExp | ast.TypeAlias | ast.type_param  # annotations too, from 3.14


def explain_uncertain_default(context: LintContext, interval: Interval) -> str:
    """Return why the default of `interval` must not be made explicit, or "" if it is known to apply."""
    use = interval.call and interval.call.use
    if use and _may_run_later(use) and not _find_overridden_parts(context).isdisjoint(interval.default_parts):
        return "rcParams may hold another default when it runs"
    uses_rcparams = interval.table_entry and interval.table_entry.default_source is not DefaultSource.LIBRARY
    if interval.observed_spec or not (uses_rcparams and context.settings.is_editing):
        return ""
    return next(
        filter(None, (_explain_unknown_rcparams(context)[part] for part in interval.default_parts)), ""
    )


def require_known_default(context: LintContext, interval: Interval) -> None:
    if reason := explain_uncertain_default(context, interval):
        raise EditError(reason)


@cache_per_context
def _explain_unknown_rcparams(context: LintContext) -> dict[IntervalField, str]:
    from arviz_audit.analysis.rcparams.isolation import find_override_risk

    path = context.document.path.absolute()
    return {part: find_override_risk(path, context.prefilter.source, part) for part in INTERVAL_FIELDS}


@cache_per_context
def _find_overridden_parts(context: LintContext) -> set[IntervalField]:
    path = context.document.path.absolute()
    writes = (*context.model.rc_writes, *get_write_index_for_file(path).find_enclosing_rc_contexts(path))
    return {part for write in writes if not write.function for part in write.fields}


def _may_run_later(use: Use) -> bool:
    ancestors = [body[index] for body, index in iter_statements_at(use.code.body, use.node.lineno)]
    is_deferred = any(isinstance(node, DEFERRED_NODES) for node in walk_ast(use.statement)) or (
        isinstance(use.statement, ast.AnnAssign) and use.node in walk_ast(use.statement.annotation)
    )
    return is_deferred or any(isinstance(ancestor, REPEATABLE_STATEMENTS) for ancestor in ancestors)
