import ast
from collections.abc import Iterator

from arviz_audit.analysis.call_models.arviz_calls import get_argument
from arviz_audit.analysis.dataflow.use_sites import CallSite, UseSite, get_string_literal, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import get_constant, get_number
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.releases import (
    FIRST_NUMERIC_SUMMARY,
    FIRST_WITHOUT_STALE_REPR,
    RECOMMENDED_RELEASE,
)
from arviz_audit.migration.diagnostics import create_diagnostic
from arviz_audit.migration.planner import plan_port

NUMERIC_METHODS = {
    "max",
    "min",
    "mean",
    "sum",
    "abs",
    "idxmax",
    "idxmin",
    "sort_values",
    "gt",
    "lt",
    "ge",
    "le",
}
ORDERING_OPERATORS = ast.Gt | ast.GtE | ast.Lt | ast.LtE


def _iter_auto_rounded_calls(context: LintContext) -> Iterator[CallSite]:
    """Yield the `summary` calls that use the automatic rounding of ArviZ 1."""
    for site in get_use_sites(context).find_calls("summary"):
        digits = get_argument(site.call, "round_to", MajorVersion.V1)
        is_auto = not site.call.arguments.may_have_more if digits is None else get_constant(digits) == "auto"
        if is_auto and site.runs_on_v1 and get_constant(site.call.arguments.get_value("fmt")) != "xarray":
            yield site


@define_rule("AZ425", "summary-strings", Family.API)
def check_summary_strings(context: LintContext) -> Iterator[Diagnostic]:
    """Code computes with a summary's values, which are strings under the project's pins.

    In arviz-stats 1.0 to 1.2 the default rounding turns every column but the ESS into text: `"0.101" * 2`
    repeats it, 9.1 sorts after 100.1, and a comparison raises.

    ```python
    az.summary(idata)["r_hat"] > 1.01  # reported, under `arviz==1.2.*`
    az.summary(idata, round_to="none")["r_hat"] > 1.01  # fine
    ```

    See the [change of rounding](https://github.com/arviz-devs/arviz-stats/pull/294) and the
    [report of the strings](https://github.com/arviz-devs/arviz/issues/2591).
    """
    pins = context.versions.pins
    for call in (
        _iter_auto_rounded_calls(context)
        if pins.major_version is MajorVersion.V1 and pins.requires_stats_below(FIRST_NUMERIC_SUMMARY)
        else ()
    ):
        for site in call.results:
            if _is_used_as_number(site):
                message = f"Under the arviz-stats that {pins.source} allows, these values are strings."
                yield create_diagnostic(
                    site,
                    True,
                    message,
                    f'Pass `round_to="none"` to `summary`, or upgrade to `arviz>={RECOMMENDED_RELEASE}`.',
                )


def _is_used_as_number(site: UseSite) -> bool:
    inferred_type, parent, member = site.value.inferred_type, site.get_parent(), site.get_attribute()
    if inferred_type is None or inferred_type.kind is not TypeKind.SUMMARY_VALUES:
        call = site.get_call(member) if member and member.attr == "sort_values" else None
        keys = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
        return any(not name.startswith("ess_") for key in keys if (name := get_string_literal(key)))
    if inferred_type.name.startswith("ess_"):
        return False
    if isinstance(parent, ast.FormattedValue):
        return parent.format_spec is not None and ast.unparse(parent.format_spec)[-2:-1] in "feg%"
    is_ordered = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ORDERING_OPERATORS)
    is_arithmetic = isinstance(parent, ast.BinOp) and not (
        get_string_literal(parent.left) or get_string_literal(parent.right)
    )
    return is_ordered or is_arithmetic or bool(member and member.attr in NUMERIC_METHODS)


@define_rule("AZ426", "stale-summary", Family.API)
def check_stale_summary(context: LintContext) -> Iterator[Diagnostic]:
    """A summary is transformed and then shown, and arviz-stats 1.3 still shows the old values.

    With the default rounding the table remembers its text: after `np.exp(table)`, `table * 100` or setting a
    column, it holds the new numbers and displays the old. This is mended in 1.4.

    ```python
    np.exp(az.summary(idata))              # reported
    np.exp(az.summary(idata, round_to=3))  # fine on 0.x and 1.x
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    if context.versions.pins.requires_stats_at_least(FIRST_WITHOUT_STALE_REPR):
        return
    is_affected = (
        context.versions.runs_on is MajorVersion.V1
        and not context.versions.pins.requires_stats_below(FIRST_NUMERIC_SUMMARY)
    )
    for call in (
        _iter_auto_rounded_calls(context)
        if is_affected or context.versions.runs_on is not MajorVersion.V1
        else ()
    ):
        tables = [use for use in call.results if use.get_type_kind(use.node) is TypeKind.SUMMARY]
        for index, site in enumerate(tables):
            if (transform := _find_value_transform(site)) and any(
                use.is_only_displayed() for use in tables[index + 1 :]
            ):
                message = (
                    "On ArviZ 1.3 this changes the summary's values, but it goes on showing the old ones."
                )
                yield create_diagnostic(
                    site, is_affected, message, "Pass `round_to=3` to `summary`.", plan_port(call), transform
                )
                break


def _find_value_transform(site: UseSite) -> ast.expr | None:
    parent, item = site.get_parent(), site.get_subscript()
    if item and isinstance(item.ctx, ast.Store):
        return item if get_string_literal(item.slice) in ("mean", "sd", "median") else None
    is_scaled = isinstance(parent, ast.BinOp) and any(
        get_number(site.get_value(operand)) for operand in (parent.left, parent.right)
    )
    is_mapped = isinstance(parent, ast.Call) and site.get_dotted_name(parent.func) in (
        "numpy.exp",
        "numpy.log",
        "numpy.sqrt",
    )
    return parent if isinstance(parent, ast.expr) and (is_scaled or is_mapped) else None
