"""Find the sinks of an interval's bounds: comparisons, file writes and code in other files."""

import ast
from enum import Enum

from msgspec import Struct

from arviz_audit.analysis.dataflow.consumers import get_bound_consumers
from arviz_audit.analysis.model.interval import Interval
from arviz_audit.analysis.model.values import Function, Ref
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.documents.ast_utils import find_root_node
from arviz_audit.engine.context import LintContext
from arviz_audit.project.file_index import resolve_import_path

COMPARING_FUNCTION = compile_lazily(
    r"[gl][te]|eq|ne|between|is_between|sign|signbit|isclose|allclose|(?:greater|less)(?:_equal)?"
    r"|assert_\w++|assert(?:Greater|Less|Almost|Equal)\w*+"
)
WRITING_FUNCTION = compile_lazily(r"save(?!fig)\w*+|dump|tofile|write\w*+|to_(?:sql|hdf|netcdf|zarr)")
# These write a file if they are given a destination, and otherwise return text.
EXPORT_METHOD = compile_lazily(
    r"to_(?:csv|excel|parquet|feather|pickle|stata|json|xml|latex|html|markdown|string)"
)
DESTINATION_KEYWORD = compile_lazily(r"path\w*+|buf|excel_writer")
CONSOLE_MODULES = {"st", "streamlit", "tqdm", "sys"}  # their `write` displays text
IDENTITY_OPERATORS = ast.Is | ast.IsNot | ast.In | ast.NotIn


class SinkKind(Enum):
    COMPARISON = "a comparison"
    FILE = "a file"
    OTHER_MODULE = "code in another file"  # that code may compare or save the bounds


class Sink(Struct, frozen=True):
    kind: SinkKind
    node: ast.AST


def find_bound_sinks(context: LintContext, interval: Interval) -> list[Sink]:
    """Return the expressions of the document that compare, save or pass on the bounds of `interval`.

    Values computed from the bounds count as bounds. Printed text and figures, saved or not, are not sinks.
    """
    if interval.call and interval.function == "ci_in_rope":  # its result is a comparison with the ROPE
        return [Sink(SinkKind.COMPARISON, interval.call.node)]
    consumers = () if interval.is_figure else get_bound_consumers(context).find_consumers(interval)
    return [Sink(kind, node) for node in consumers if (kind := _classify_consumer(context, node))]


def _classify_consumer(context: LintContext, node: ast.AST) -> SinkKind | None:
    if isinstance(node, ast.Compare):
        is_by_value = not all(isinstance(operator, IDENTITY_OPERATORS) for operator in node.ops)
        return SinkKind.COMPARISON if is_by_value else None
    if not isinstance(node, ast.Call):
        return None
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    callee = context.model.get_value(node.func)
    if isinstance(callee, Function) and callee.node in context.model.definitions:
        return None  # the interpreter followed the bounds into its body
    if COMPARING_FUNCTION.fullmatch(name) or (
        name == "query" and get_bound_consumers(context).may_reference_bound(node)
    ):
        return SinkKind.COMPARISON
    if _is_file_write(node, name):
        return SinkKind.FILE
    package = callee.path.partition(".")[0] if isinstance(callee, Ref) else ""
    is_project_code = (
        isinstance(callee, Function)
        or _get_root_name(node.func) in context.prefilter.source.local_imports
        or resolve_import_path(context.prefilter.source.directory, package)
    )
    return SinkKind.OTHER_MODULE if is_project_code else None


def _is_file_write(call: ast.Call, name: str) -> bool:
    keywords = {keyword.arg or "": keyword.value for keyword in call.keywords}
    if EXPORT_METHOD.fullmatch(name):
        return bool(call.args) or any(map(DESTINATION_KEYWORD.fullmatch, keywords))
    if name == "print":
        return "file" in keywords and _get_root_name(keywords["file"]) not in CONSOLE_MODULES
    return WRITING_FUNCTION.fullmatch(name) is not None and _get_root_name(call.func) not in CONSOLE_MODULES


def _get_root_name(node: ast.expr) -> str:
    return getattr(find_root_node(node, ast.Attribute), "id", "")
