"""Find the rcParams keys that a document reads or sets, in its code or through an `arvizrc`."""

import ast
from collections.abc import Iterator
from enum import Enum, auto

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.values import DictValue, get_constant
from arviz_audit.analysis.rcparams.arvizrc import read_arvizrc
from arviz_audit.engine.context import LintContext


class KeyAccess(Enum):
    READ = auto()
    WRITE = auto()
    ARVIZRC = auto()  # the node is the import that loads the `arvizrc`


KeyUse = tuple[UseSite, ast.expr, str, KeyAccess]


def iter_key_uses(context: LintContext) -> Iterator[KeyUse]:
    yield from _iter_code_keys(context)
    yield from _iter_arvizrc_keys(context)


def _iter_code_keys(context: LintContext) -> Iterator[KeyUse]:
    use_sites = get_use_sites(context)
    for site in use_sites.references:
        item = site.get_subscript() if site.get_dotted_name(site.node).endswith(".rcParams") else None
        if item and isinstance(key := get_constant(site.get_value(item.slice)), str):
            yield site, item.slice, key, KeyAccess.READ if isinstance(item.ctx, ast.Load) else KeyAccess.WRITE
            if isinstance(site.use.statement, ast.AugAssign) and site.use.statement.target is item:
                yield site, item.slice, key, KeyAccess.READ
    for call in use_sites.find_calls("rcParams.get"):
        for argument in call.node.args[:1]:
            if isinstance(key := get_constant(call.get_value(argument)), str):
                yield call, argument, key, KeyAccess.READ
    for call in use_sites.find_calls("rc_context", "rcParams.update"):
        for argument in [*call.node.args, *(keyword.value for keyword in call.node.keywords)]:
            value = call.get_value(argument)
            key_nodes = (
                {get_string_literal(node): node for node in argument.keys}
                if isinstance(argument, ast.Dict)
                else {}
            )
            for key in value.entries if isinstance(value, DictValue) else ():
                yield call, key_nodes.get(key) or argument, str(key), KeyAccess.WRITE


def _iter_arvizrc_keys(context: LintContext) -> Iterator[KeyUse]:
    imports = (use for use in get_use_sites(context).references if isinstance(use.node, ast.alias))
    if first_import := next(
        (use for use in imports if use.get_dotted_name(use.node).startswith("arviz")), None
    ):
        for key in read_arvizrc(context.document.path.absolute().parent):
            yield first_import, first_import.node, key, KeyAccess.ARVIZRC
