"""Distinguish a `try` that supports both major versions from one that only makes ArviZ optional."""

import ast

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import MajorVersion
from arviz_audit.documents.ast_utils import walk_ast
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.incompatibilities import is_broken_on_v1

LIBRARY_NAME = compile_lazily(r"az[ps]?|arviz[\w.]*|pm|pymc\b.*|xr|xarray\b.*")
DATATREE_ATTRIBUTES = ("update", "children", "to_dataset")
IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def has_version_fallback(site: UseSite, statement: ast.Try) -> bool:
    """Return whether ArviZ 1 runs another branch of `statement` in place of the one that contains `site`."""
    body = statement.body + statement.orelse
    handlers = [handler.body for handler in statement.handlers]
    is_in_body = site.use.statement.lineno < statement.handlers[0].lineno if handlers else False
    caught = {ast.unparse(node) for handler in statement.handlers for node in _get_exception_types(handler)}
    has_failing_import = any(_is_removed_import(site, node) for node in walk_ast(*body))
    if is_in_body and caught <= IMPORT_ERRORS and not has_failing_import:
        return False
    return any(_is_v1_branch(site, branch) for branch in (handlers if is_in_body else [body]))


def _get_exception_types(handler: ast.ExceptHandler) -> list[ast.AST]:
    return list(handler.type.elts) if isinstance(handler.type, ast.Tuple) else [handler.type or handler]


def _is_v1_branch(site: UseSite, branch: list[ast.stmt]) -> bool:
    nodes = walk_ast(*(statement for statement in branch if not isinstance(statement, ast.Raise)))
    calls = get_use_sites(site.context).calls
    is_failing = any(
        _is_removed_import(site, node) or (node in calls and is_broken_on_v1(calls[node])) for node in nodes
    )
    return any(map(_is_library_reference, nodes)) and not is_failing


def _is_library_reference(node: ast.AST) -> bool:
    match node:
        case ast.Name(name) | ast.alias(name) | ast.ImportFrom(str(name)):
            return LIBRARY_NAME.fullmatch(name) is not None
        case ast.Attribute(attr=attribute):
            return attribute in DATATREE_ATTRIBUTES
    return False


def _is_removed_import(site: UseSite, node: ast.AST) -> bool:
    value = site.get_value(node) if isinstance(node, ast.alias) else None
    if not isinstance(value, Ref):
        return False
    module = ".".join(value.path.split(".")[:2])
    is_removed_module = module in load_api_changes().modules and value.path != "arviz.labels"
    return is_removed_module or bool(
        value.arviz and api_snapshots.get_major_versions(value.arviz.name) == {MajorVersion.V0}
    )
