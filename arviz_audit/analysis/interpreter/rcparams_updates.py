"""Apply the code's writes to ArviZ's `rcParams` to the interpreter state."""

import ast

from arviz_audit.analysis.interpreter.state import Interpreter
from arviz_audit.analysis.model.values import UNKNOWN, DictValue, LocalRef, Ref, Value, make_dict
from arviz_audit.analysis.rcparams.writes import get_write_location
from arviz_audit.documents.ast_utils import find_root_node


def is_rcparams(value: Value) -> bool:
    return isinstance(value, Ref) and value.arviz is not None and value.arviz.name == "rcParams"


def update_rcparams(interpreter: Interpreter, node: ast.expr, settings: Value, is_preview: bool) -> None:
    frame = interpreter.frame
    if frame.is_local and isinstance(settings, DictValue):
        interpreter.model.rc_keys |= dict.fromkeys(map(str, settings.entries), interpreter.record_use(node))
    if isinstance(settings, DictValue) and _has_shared_dict_argument(interpreter, node):
        settings = make_dict(settings.entries, UNKNOWN)
    if not interpreter.is_unreachable:
        interpreter.rc = interpreter.rc.apply_settings(settings, is_preview)
        interpreter.model.interpreted_writes.add(get_write_location(frame.scope.path, frame.code, node))


def _has_shared_dict_argument(interpreter: Interpreter, node: ast.expr) -> bool:
    """Return whether an argument of `node` is a project module's global, which others may have modified."""
    argument_nodes = (
        [*node.args, *(keyword.value for keyword in node.keywords)] if isinstance(node, ast.Call) else []
    )
    for root in (find_root_node(argument, ast.Attribute, ast.Subscript) for argument in argument_nodes):
        if isinstance(root, ast.Name):
            scope = interpreter.frame.scope
            is_module_global = not interpreter.frame.is_local and root.id not in scope.names
            if is_module_global or isinstance(scope.lookup_name(root.id), LocalRef):
                return True
    return False
