"""Refer to a module by the name that the document binds it to, and add or remove imports."""

import ast
from itertools import chain

from arviz_audit.analysis.dataflow.bindings import get_name_index, is_binding
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.semantic_model import Use
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.model import MajorVersion, Span
from arviz_audit.documents.ast_utils import find_root_node
from arviz_audit.documents.python_parser import ParsedCode
from arviz_audit.editing.operations import CodeTemplate, make_dotted_name, make_template
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_snapshots import ROOTS
from arviz_audit.libraries.release_history import get_all_releases
from arviz_audit.migration.plan import PortWriter, is_marimo

CONVENTIONAL_ALIASES = {
    "arviz": "az",
    "matplotlib.pyplot": "plt",
    "numpy": "np",
    "pymc": "pm",
    "xarray": "xr",
}
Import = ast.Import | ast.ImportFrom
Position = tuple[int, int]


def get_position(context: LintContext, code: ParsedCode, statement: ast.stmt) -> Position:
    return _index_code_blocks(context)[code], statement.lineno


@cache_per_context
def _index_code_blocks(context: LintContext) -> dict[ParsedCode, int]:
    return {code: index for index, code in enumerate(context.model.parsed_blocks)}


@cache_per_context
def list_top_imports(context: LintContext) -> list[tuple[ParsedCode, Import]]:
    """Return the top-level imports that always run, in order, except those from `__future__`."""
    codes = (code for code in context.model.parsed_blocks if not code.block.is_display_only)
    imports = (
        (code, statement) for code in codes for statement in code.body if isinstance(statement, Import)
    )
    return [pair for pair in imports if getattr(pair[1], "module", "") != "__future__"]


def get_import_path(statement: Import, alias: ast.alias) -> str:
    return f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name


@cache_per_context
def index_imports(context: LintContext) -> dict[str, tuple[str, Position]]:
    """Map the dotted path of each top-level import to its bound name and its position."""
    imports: dict[str, tuple[str, Position]] = {}
    for code, statement in list_top_imports(context):
        for alias in statement.names:
            imports.setdefault(
                get_import_path(statement, alias),
                (alias.asname or alias.name, get_position(context, code, statement)),
            )
    return imports


def is_bound_only_to(context: LintContext, name: str, path: str, site: UseSite | None = None) -> bool:
    """Return whether only imports of `path` bind `name`, at the top level or in the scope of `site`."""
    index = get_name_index(context)
    bindings = filter(is_binding, index.find_variable(name, None))
    if site and site.function:
        bindings = filter(is_binding, [*bindings, *index.find_bindings(site, ast.Name(name))])
    return all(
        isinstance(statement := binding.use.statement, Import)
        and get_import_path(statement, binding.node) == path
        for binding in bindings
    )


def get_root_name(node: ast.expr) -> ast.Name | None:
    root = find_root_node(node, ast.Attribute, ast.Call)
    return root if isinstance(root, ast.Name) else None


def get_module_alias(context: LintContext, path: str) -> str:
    """Return the name that the document binds module `path` to, or else its conventional alias."""
    return index_imports(context)[path][0] if path in index_imports(context) else CONVENTIONAL_ALIASES[path]


def import_member(writer: PortWriter, path: str, member: str) -> CodeTemplate:
    """Return code that refers to `member` of module `path`, and add the import if it is missing."""
    site, context = writer.site, writer.site.context
    root = get_root_name(site.node) if isinstance(site.node, ast.expr) else None
    if root and any(map(is_rebound_import, get_name_index(context).find_bindings(site, root))):
        if root is site.node and member == "DataTree":  # the import's port binds it to that class
            return make_dotted_name(root.id)
        raise EditError(f"`{root.id}` is also bound by other code than its import")
    if root and isinstance(value := site.get_value(root), Ref) and value.path == path:
        return make_dotted_name(f"{root.id}.{member}")
    name, import_position = get_module_alias(context, path), index_imports(context).get(path, ("", None))[1]
    is_missing = import_position is None or import_position > get_position(
        context, site.code, site.use.statement
    )
    if is_marimo(context) and is_missing:
        raise EditError(f"it needs `{name}`, which a marimo cell must declare")
    if not is_bound_only_to(context, name.partition(".")[0], path, site):
        raise EditError(f"it needs {path}, and `{name}` also names something else")
    if is_missing:
        writer.port.imports.append(
            (f"import {path}" + f" as {name}" * (name != path), _find_anchor_import(site))
        )
    return make_template(f"{name}.{member}")


def is_library_import(statement: Import) -> bool:
    """Return whether `statement` imports ArviZ, PyMC or Bambi."""
    return any(get_import_path(statement, alias).startswith(ROOTS) for alias in statement.names)


def create_import_site(context: LintContext, code: ParsedCode, statement: Import) -> UseSite:
    return UseSite(context, Use(statement.names[0], code, statement, get_all_releases(), False))


def _find_anchor_import(site: UseSite) -> UseSite:
    """Return an import, preferably of ArviZ or PyMC, that has always run before `site`."""
    context, root = site.context, get_root_name(site.node)
    site_position = get_position(context, site.code, site.use.statement)
    enclosing_statements = (
        (site.code, child) for parent in site.ancestors for child in getattr(parent, "body", ())
    )
    earlier_imports = [
        (code, statement)
        for code, statement in chain(list_top_imports(context), enclosing_statements)
        if isinstance(statement, Import) and get_position(context, code, statement) < site_position
    ]
    for code, statement in earlier_imports:
        if is_library_import(statement):
            return create_import_site(context, code, statement)
    # Otherwise use the import that binds `root`, such as one under `if TYPE_CHECKING:`.
    for reference in get_use_sites(context).references:
        alias = reference.node if isinstance(reference.node, ast.alias) else None
        if root and alias and (alias.asname or alias.name) == root.id and not reference.function:
            return reference
    if earlier_imports:
        return create_import_site(context, *earlier_imports[0])
    raise EditError("it needs an import, and there is none to put it beside")


def get_lines_span(code: ParsedCode, context: LintContext, statement: ast.stmt) -> Span:
    """Return the span of the full lines of `statement`, including the last line ending."""
    document, span = context.document, code.get_span(statement)
    line_starts = [*document.get_line_starts(span.cell), len(document.texts[span.cell])]
    first, last = (document.get_line_number(span.cell, offset) for offset in (span.start, span.end))
    return Span(span.cell, line_starts[first - 1], line_starts[last])


def is_rebound_import(site: UseSite) -> bool:
    """Return whether the site imports an ArviZ function under a name that is also bound to something else.

    The other binding is usually the fallback of an optional import, which takes 0.x's arguments.
    """
    value = site.value
    if not (isinstance(site.node, ast.alias) and isinstance(value, Ref) and value.arviz):
        return False
    if not api_snapshots.get_signature(value.arviz.canonical_name, MajorVersion.V0):
        return False
    bindings = get_name_index(site.context).find_bindings(site, ast.Name(site.node.asname or site.node.name))
    return any(
        not isinstance(binding.node, ast.alias) or getattr(binding.value, "arviz", None) != value.arviz
        for binding in bindings
    )


def drop_imports(writer: PortWriter, aliases: list[ast.alias]) -> None:
    """Remove `aliases` from the `from ... import` statement at the writer's site."""
    site, statement = writer.site, writer.site.use.statement
    assert isinstance(statement, Import)
    spans, keep_flags = (
        list(map(site.code.get_span, statement.names)),
        [alias not in aliases for alias in statement.names],
    )
    rebound_sites = [candidate for alias in aliases if is_rebound_import(candidate := site.get_site(alias))]  # type: ignore[arg-type]
    for alias_site in rebound_sites:
        from arviz_audit.migration.compat_calls import port_function_reference  # circular import

        port_function_reference(writer.bind_site(alias_site), alias_site.value.arviz)  # type: ignore[attr-defined]
    if rebound_sites and not any(keep_flags):  # the statement must still raise ImportError
        writer.replace_span(site.code.get_span(statement), "import arviz  # noqa: F401")
        return
    if not any(keep_flags):
        indent = writer.get_statement_separator().lstrip("\r\n")
        anchors = (anchor for part in writer.port.iter_parts() for _, anchor in part.imports)
        if indent and not any(anchor.ancestors == site.ancestors for anchor in anchors):
            writer.replace_span(site.code.get_span(statement), "pass")
        else:
            writer.replace_span(get_lines_span(site.code, site.context, statement), "")
        return
    last_kept_index = max(index for index, is_kept in enumerate(keep_flags) if is_kept)
    for index in (index for index in range(last_kept_index) if not keep_flags[index]):
        writer.replace_span(Span(spans[0].cell, spans[index].start, spans[index + 1].start), "")
    if last_kept_index + 1 < len(spans):
        writer.replace_span(Span(spans[0].cell, spans[last_kept_index].end, spans[-1].end), "")
