import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.bindings import get_name_index
from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.values import Ref
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule
from arviz_audit.libraries import api_snapshots
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.call_rewriter import is_user_variable
from arviz_audit.migration.compat_calls import port_function_reference
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.import_editor import is_rebound_import
from arviz_audit.migration.incompatibilities import is_broken_on_v1, may_be_v0_call
from arviz_audit.migration.plan import PortPlan, run_recipe
from arviz_audit.migration.planner import get_planner, needs_port, plan_port
from arviz_audit.migration.vendored_copies import find_compat_copies

CHANGES_BY_FUNCTION = {
    "summary": ("its interval and its rounding", 'Pass `ci_kind="hdi", ci_prob=0.94, round_to=3`.'),
    "hdi": (
        "its level, or the axis that it reduces",
        "Pass `prob=0.94`, and for an array the `axis` of its draws.",
    ),
    "plot_forest": ("its interval and its marker", 'Pass `ci_kind="hdi", ci_probs=(0.5, 0.94)`.'),
    "compare": ("its columns and its rounding", 'Pass `round_to="none"`, and read the new columns.'),
    "extract": ("what it gives for a single variable", "Pass `keep_dataset=True`."),
}
GENERIC_CHANGE = ("what it takes or gives", "Compare the call with the function's documentation for ArviZ 1.")


@define_rule(
    "AZ430",
    "unported-default",
    Family.API,
    on_by_default=False,
    needs=RuleInput.DOCUMENT,
    substitutes_for="AZ101",
)
def check_unported_default(context: LintContext) -> Iterator[Diagnostic]:
    """A call may still run on ArviZ 1, but is not known to give what it gave.

    `migrate` turns this rule on to keep what such calls did in 0.x: the 94% HDI, three decimals, the order
    of the columns, the unrounded comparison. `check` reports the intervals among them as AZ101.

    ```python
    az.summary(idata)  # reported, unless the file was written for 1.x
    az.summary(idata, ci_kind="hdi", ci_prob=0.94, round_to=3)  # ArviZ 1
    ```

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).calls.values():
        if may_be_v0_call(site) and not is_broken_on_v1(site) and needs_port(site):
            port = get_planner(context).select_port(site)
            if port.unsupported_reason or port.has_actions:
                yield _report_changed_call(site, site.name, plan_port(site))
    for use in get_use_sites(context).references:
        name = use.value.arviz if isinstance(use.value, Ref) else None
        if name and not name.is_preview and use.may_be_v0 and _is_passed_as_value(use, name):
            yield _report_changed_call(use, name.name, run_recipe(use, port_function_reference, name))


def _report_changed_call(site: UseSite, function: str, port: PortPlan) -> Diagnostic:
    change, advice = CHANGES_BY_FUNCTION.get(function, GENERIC_CHANGE)
    if not (api_snapshots.get_major_versions(function) or function.startswith("interpret.")):
        return report_failure(site, f"`{function}` is no public name of ArviZ 1.", "Replace it with one.")
    return report_change(site, f"In ArviZ 1, `{function}` changes {change}.", advice, port)


def _is_passed_as_value(site: UseSite, name: api_snapshots.ArvizName) -> bool:
    """Return whether a function of both major versions is stored or passed at `site`, and not called."""
    is_function = (
        all(api_snapshots.get_signature(name.name, major_version) for major_version in MajorVersion)
        and name.name not in load_api_changes().unchanged
    )
    is_alias = isinstance(site.node, ast.Name) and is_user_variable(site, site.node)
    if isinstance(site.node, ast.alias):
        return is_function and is_rebound_import(site) and not _is_bound_to_compat(site)
    is_used = site.get_call(site.node) or site.get_attribute() or is_alias
    return is_function and not (
        is_used
        or site.is_only_displayed()
        or site.get_dotted_name(getattr(site.get_receiving_call(), "func", site.node)) == "help"
    )


def _is_bound_to_compat(site: UseSite) -> bool:
    bindings = get_name_index(site.context).find_bindings(site, ast.Name(site.node.asname or site.node.name))
    values = (getattr(binding.use.statement, "value", None) for binding in bindings)
    return any(getattr(value, "id", "") in find_compat_copies(site.context) for value in values)
