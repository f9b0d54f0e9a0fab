import ast
import re
from collections.abc import Iterator

from arviz_audit.analysis.call_models.arviz_calls import get_argument
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import InferredType, TypeKind
from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.result_schemas import DIAGNOSTIC_COLUMNS, LEADING_COLUMNS
from arviz_audit.migration.diagnostics import report_change
from arviz_audit.migration.incompatibilities import may_be_v0_call
from arviz_audit.migration.recipes.result_lookups import plan_producers

ADVICE = "Pick the columns by name."
DEFAULT_OPTIONS = {"kind": "all", "fmt": "wide", "stat_focus": "mean"}
Columns = tuple[str, ...]


@define_rule("AZ422", "summary-column-position", Family.API)
def check_summary_column_position(context: LintContext) -> Iterator[Diagnostic]:
    """Code picks a summary's columns by position, and ArviZ 1 reorders them.

    The last column was `r_hat` and is now `mcse_sd`, so a convergence check on it passes whatever the chains
    did. The first four keep their places. Code that was written for 1.x is left alone.

    ```python
    az.summary(idata).iloc[:, -1]  # reported
    az.summary(idata)["r_hat"]  # fine
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    use_sites = get_use_sites(context)
    for site in use_sites.by_type_kind[TypeKind.SUMMARY] + use_sites.by_type_kind[TypeKind.SUMMARY_ROW]:
        inferred_type = site.value.inferred_type
        if inferred_type is None or inferred_type.is_reshaped or not site.runs_on_v1:
            continue
        ordered_use, lookup = (
            _find_ordered_use(site, inferred_type),
            _find_positional_lookup(site, inferred_type),
        )
        calls = use_sites.find_producing_calls(inferred_type) if ordered_use or lookup else []
        if not (calls and all(map(may_be_v0_call, calls)) and (layouts := _get_column_layouts(calls))):
            continue
        if ordered_use:
            message = "This takes the summary's columns in their order, and ArviZ 1 reorders the diagnostics."
            yield report_change(site, message, ADVICE, plan_producers(site), ordered_use)
        elif lookup and (old_columns := _select_columns(site, lookup[1], layouts[0])):
            new_columns = _select_columns(site, lookup[1], layouts[1]) or ()
            # Reordered columns keep their labels, except in an array.
            is_same = old_columns == new_columns or (
                set(old_columns) == set(new_columns) and inferred_type.name != "values"
            )
            if not is_same and not (_has_added_columns(calls) and "-" in site.code.get_text(lookup[1])):
                message = (
                    f"This picks {', '.join(old_columns)} on ArviZ 0.x, "
                    f"but {', '.join(new_columns) or 'nothing'} on 1.x."
                )
                yield report_change(site, message, ADVICE, plan_producers(site), lookup[0])


def _has_added_columns(calls: list[CallSite]) -> bool:
    items = (use.get_subscript() for call in calls for use in call.results)
    return any(item and isinstance(item.ctx, ast.Store) and get_string_literal(item.slice) for item in items)


def _get_option(site: CallSite, name: str) -> object:
    value = get_argument(site.call, name, MajorVersion.V0)
    return get_constant(value) if value else DEFAULT_OPTIONS[name]


def _get_column_layouts(calls: list[CallSite]) -> tuple[Columns, Columns] | None:
    """Return the columns in 0.x and in 1.x, if all `calls` have one layout and 1.x reorders it."""
    options = {tuple(_get_option(call, name) for name in DEFAULT_OPTIONS) for call in calls}
    old, new = (DIAGNOSTIC_COLUMNS[major_version] for major_version in MajorVersion)
    if options == {("all", "wide", "mean")}:
        return LEADING_COLUMNS + old, LEADING_COLUMNS + new
    return (old, new) if options == {("diagnostics", "wide", "mean")} else None


def _find_positional_lookup(
    site: UseSite, inferred_type: InferredType
) -> tuple[ast.Subscript, ast.expr] | None:
    """Return the subscript that selects columns by position, and its column index expression."""
    member = site.get_attribute()
    name = member.attr if member else inferred_type.name
    item = site.get_subscript(member)
    if (
        item is None
        or name not in ("iloc", "iat", "loc", "columns", "values")
        or (member and name == "values")
    ):
        return None
    parts = item.slice.elts if isinstance(item.slice, ast.Tuple) else [item.slice]
    is_first_axis = inferred_type.kind is TypeKind.SUMMARY_ROW or (name == "columns") != (
        inferred_type.name == "T"
    )
    index = parts[0] if is_first_axis else parts[1] if len(parts) == 2 and name != "columns" else None
    return (item, index) if index and (name != "loc" or isinstance(index, ast.Slice)) else None


def _find_ordered_use(site: UseSite, inferred_type: InferredType) -> ast.expr | None:
    """Return the expression that assigns names to the columns, or unpacks a row, in column order."""
    member, parent = site.get_attribute(), site.get_parent()
    if member and member.attr == "columns" and isinstance(member.ctx, ast.Store):
        return None if inferred_type.name else member
    if isinstance(parent, ast.Assign) and inferred_type.kind is TypeKind.SUMMARY_ROW:
        return site.node if _is_unpacking_diagnostics(parent.targets[0]) else None
    loop = (
        site.get_parent(site.get_call(member))
        if member and member.attr in ("iterrows", "itertuples")
        else parent
    )
    if not isinstance(loop, ast.For | ast.comprehension) or (inferred_type.name == "values") == bool(member):
        return None
    row = loop.target
    if member and member.attr == "iterrows" and isinstance(row, ast.Tuple):
        row = row.elts[-1]
    is_indexed = isinstance(row, ast.Name) and re.search(
        rf"\b{row.id}(?:\.iloc|\.values)?\[(?:-[1-5]|[4-9])\]", site.code.get_text(site.use.statement)
    )
    return member or site.node if is_indexed or _is_unpacking_diagnostics(row) else None


def _is_unpacking_diagnostics(target: ast.expr) -> bool:
    names = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    starred = [index for index, name in enumerate(names) if isinstance(name, ast.Starred)]
    return (
        starred[0] < len(names) - 1 or starred[0] > len(LEADING_COLUMNS)
        if starred
        else len(names) > len(LEADING_COLUMNS)
    )


def _select_columns(site: UseSite, index: ast.expr, columns: Columns) -> Columns | None:
    def resolve_index(node: ast.expr | None, is_end: bool = False) -> int | None:
        name, value = get_string_literal(node), get_constant(site.get_value(node)) if node else None
        if name is not None:
            return (columns.index(name) if name in columns else 3) + is_end
        if node is not None and type(value) is not int:
            raise LookupError
        return value

    try:
        if isinstance(index, ast.Slice):
            return columns[
                resolve_index(index.lower) : resolve_index(index.upper, is_end=True) : resolve_index(
                    index.step
                )
            ]
        return tuple(
            columns[resolve_index(part) or 0]
            for part in (index.elts if isinstance(index, ast.List) else [index])
        )
    except LookupError, ValueError:
        return None
