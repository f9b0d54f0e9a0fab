import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.result_schemas import RENAMED_BOUND_NAMES
from arviz_audit.migration.diagnostics import report_failure
from arviz_audit.migration.plan import PortPlan
from arviz_audit.migration.recipes.result_lookups import (
    find_source_intervals,
    has_compat_source,
    plan_producers,
    plan_sources,
    plan_unknown_source,
)
from arviz_audit.migration.vendored_copies import find_compat_copies

RESULT_KINDS = (
    TypeKind.REDUCED,
    TypeKind.DERIVED,
    TypeKind.GROUP,
    TypeKind.DATASET,
    TypeKind.DATA_ARRAY,
    TypeKind.XARRAY,
)
# Matches code that defines its own `hdi` coordinate, or renames `ci_bound` back.
USER_COORDINATE_PATTERN = compile_lazily(
    r"""rename\([^()]{0,200}ci_bound|["']hdi["']: *\[ *["']lower|\bhdi *= *\[ *["']lower"""
)
CONTAINER_NODES = ast.Dict | ast.List | ast.Tuple
MESSAGE = "In ArviZ 1 an interval's bounds lie along `ci_bound`, as `lower` and `upper`."
ADVICE = 'Write `ci_bound` for `hdi`, and `"upper"` for `"higher"`.'


@define_rule("AZ411", "hdi-coordinate", Family.API)
def check_hdi_coordinate(context: LintContext) -> Iterator[Diagnostic]:
    """Code selects a bound along the `hdi` coordinate, which ArviZ 1 calls `ci_bound`.

    ```python
    bounds = az.hdi(idata, 0.9)
    bounds.sel(hdi="higher")  # reported
    bounds.sel(ci_bound="upper")  # fine
    ```

    The result of the helper `legacy_hdi` keeps the old names, and is not reported.

    See the [migration guide](https://python.arviz.org/en/stable/user_guide/migration_guide.html#hdi-function-changes).
    """
    use_sites, code = get_use_sites(context), context.prefilter.code
    results = [
        site for kind in RESULT_KINDS for site in use_sites.by_type_kind.get(kind, ()) if site.runs_on_v1
    ]
    if not results or "hdi" not in code:
        return
    diagnostics: dict[ast.AST, Diagnostic] = {}
    for site in results:
        is_hdi_result = any(
            producer.name == "hdi" for producer in use_sites.find_producing_calls(site.value.inferred_type)
        )
        if is_hdi_result and (node := _find_old_name_lookup(site)):
            diagnostics[node] = report_failure(site, MESSAGE, ADVICE, plan_producers(site), node)
        elif (
            _is_bound_selection(site)
            and use_sites.references
            and site.node not in diagnostics
            and (port := _plan_untraced_port(site))
        ):
            diagnostics[site.node] = report_failure(site, MESSAGE, ADVICE, port)
    if diagnostics and (find_compat_copies(context) or not USER_COORDINATE_PATTERN.search(code)):
        yield from diagnostics.values()


def _plan_untraced_port(site: UseSite) -> PortPlan | None:
    if intervals := find_source_intervals(site, [site.node], "hdi"):
        return plan_sources(site, [interval.call.node for interval in intervals if interval.call])
    return None if has_compat_source(site, "hdi") else plan_unknown_source(site, "hdi")


def _has_old_name(node: ast.expr | None) -> bool:
    if isinstance(node, CONTAINER_NODES):
        return any(map(_has_old_name, node.keys + node.values if isinstance(node, ast.Dict) else node.elts))
    return get_string_literal(node) in RENAMED_BOUND_NAMES


def _find_old_name_lookup(site: UseSite) -> ast.expr | None:
    """Return the expression that reads the value at `site`, if it contains a 0.x coordinate name."""
    if item := site.get_subscript():
        return item if _has_old_name(item.slice) else None
    member = site.get_attribute()
    if member and (call := site.get_call(member)):
        arguments = [
            *call.args,
            *(keyword.value for keyword in call.keywords if keyword.arg not in ("label", "name", "method")),
        ]
        has_old_keyword = any(keyword.arg in RENAMED_BOUND_NAMES for keyword in call.keywords)
        return call if has_old_keyword or any(map(_has_old_name, arguments)) else None
    return member if member and member.attr in RENAMED_BOUND_NAMES else None


def _is_bound_selection(site: UseSite) -> bool:
    """Return whether `site` is a call such as `.sel(hdi="lower")`, whatever its receiver is."""
    match site.node:
        case ast.Call(ast.Attribute(attr="sel"), _, keywords):
            return any(
                keyword.arg == "hdi" and get_string_literal(keyword.value) in ("lower", "higher")
                for keyword in keywords
            )
    return False
