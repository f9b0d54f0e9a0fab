"""Find the compat functions that a document already has."""

from arviz_audit.analysis.dataflow.bindings import get_name_index, is_binding
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext, cache_per_context
from arviz_audit.libraries.compat_index import COMPAT_PREFIX, is_compat_definition
from arviz_audit.migration.vendoring import expand_dependencies, load_compat_functions


@cache_per_context
def _has_compat_prefix(context: LintContext) -> bool:
    return COMPAT_PREFIX in context.prefilter.code


@cache_per_context
def find_compat_copies(context: LintContext) -> frozenset[str]:
    """Return the names of the compat functions that the document already defines or imports."""
    if not _has_compat_prefix(context):
        return frozenset()
    defined = (node for node in context.model.definitions if is_compat_definition(node))
    imported = (
        record.local_name
        for record in context.prefilter.source.imports
        if record.local_name in load_compat_functions()
    )
    return frozenset({*(node.name for node in defined), *imported})


def check_name_available(context: LintContext, compat_name: str) -> None:
    for name in expand_dependencies([compat_name]) if _has_compat_prefix(context) else ():
        if name not in find_compat_copies(context) and any(
            map(is_binding, get_name_index(context).find_variable(name, None))
        ):
            raise EditError(f"it needs the helper `{name}`, and the file has something else of that name")
