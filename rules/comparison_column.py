import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import get_number
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.release_history import get_releases
from arviz_audit.libraries.result_schemas import RENAMED_COMPARISON_COLUMNS, RENAMED_EARLY_FIELDS
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.incompatibilities import is_removed, may_be_v0_call
from arviz_audit.migration.recipes.result_lookups import iter_name_lookups, plan_producers


@define_rule("AZ412", "comparison-column", Family.API)
def check_comparison_column(context: LintContext) -> Iterator[Diagnostic]:
    """Code reads a column of `compare` that ArviZ 1 renames, drops or negates.

    `elpd_loo` is now `elpd`, and `p_loo` is `p`. Up to ArviZ 0.12, `elpd` was `loo` and `elpd_diff` was
    `d_loo`. `elpd_diff` turned negative for worse models, so a test for a large gap silently stops firing.

    ```python
    table = az.compare(models)
    table[table["elpd_diff"] > 4]  # reported
    table[abs(table["elpd_diff"]) > 4]  # fine
    ```

    In code written for 1.x, only a test for a positive difference is reported.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).by_type_kind[TypeKind.COMPARISON]:
        is_v0_result = all(
            map(may_be_v0_call, get_use_sites(context).find_producing_calls(site.value.inferred_type))
        )
        for name, node, value in iter_name_lookups(site) if site.runs_on_v1 else ():
            message = f"ArviZ 1's `compare` has no column `{name}`."
            is_missing = is_removed(site, get_releases("fields", f"compare.{name}")) and not _is_assigned(
                value
            )
            if is_missing and (new_name := (RENAMED_COMPARISON_COLUMNS | RENAMED_EARLY_FIELDS).get(name)):
                advice = (
                    f"Write `{new_name}`{', which is negative for worse models' * (new_name == 'elpd_diff')}."
                )
                yield report_failure(site, message, advice, plan_producers(site), node)
            elif is_missing and is_v0_result:
                advice = "It compares by LOO on the log scale, and warns in `diag_elpd`."
                yield report_failure(site, message, advice, plan_producers(site), node)
            elif name == "elpd_diff" and _is_sign_dependent(site, value, is_v0_result):
                message = "`elpd_diff` is positive for worse models in ArviZ 0.x, and negative from 1.1."
                advice = 'Take its `abs()`, and give `compare` `round_to="none"`, or its values come rounded.'
                report = report_change if is_v0_result else report_failure
                yield report(site, message, advice, plan_producers(site), value or node)


def _is_sign_dependent(site: UseSite, value: ast.expr | None, is_v0_result: bool) -> bool:
    if value is None:  # the column is named in a method, such as `sort_values`
        return is_v0_result and site.get_call(site.get_attribute()) is not None
    return not _is_sign_ignored(site, value) and (is_v0_result or _is_positive_threshold_test(site, value))


def _is_sign_ignored(site: UseSite, node: ast.expr) -> bool:
    member, call, parent = site.get_attribute(node), site.get_receiving_call(node), site.get_parent(node)
    if (
        member
        and member.attr in ("iloc", "loc", "values")
        and (inner := site.get_subscript(member) or member)
    ):
        return _is_sign_ignored(site, inner)
    is_negative = isinstance(parent, ast.Compare) and any(
        (get_number(site.get_value(operand)) or 0) < 0 for operand in (parent.left, *parent.comparators)
    )
    is_absolute = (member and member.attr == "abs") or (
        call and site.get_dotted_name(call.func).endswith("abs")
    )
    return bool(is_absolute or is_negative or site.is_only_displayed(node) or _is_assigned(node))


def _is_assigned(node: ast.expr | None) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _is_positive_threshold_test(site: UseSite, node: ast.expr) -> bool:
    match site.get_parent(node):
        case ast.Compare(left, [ast.Gt() | ast.GtE()], [limit]) if left is node:
            return (get_number(site.get_value(limit)) or 0) > 0
    return False
