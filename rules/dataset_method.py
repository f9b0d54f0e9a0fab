import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import UseSite, get_use_sites
from arviz_audit.analysis.model.inferred_type import TypeKind
from arviz_audit.analysis.model.values import ListValue
from arviz_audit.analysis.types.numpy_types import ELEMENTWISE_FUNCTIONS
from arviz_audit.core.model import Family, MajorVersion
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.plan import defer_to_source
from arviz_audit.migration.recipes.datatree_groups import (
    get_group_ports,
    is_dataset_only_use,
    is_masked_variable,
    is_model_variable,
)
from arviz_audit.migration.recipes.result_lookups import plan_producers

DATASET_TYPE_CHECK = ["isinstance", "xarray.Dataset"]
DATASET_FUNCTIONS = (
    "xarray.merge",
    "xarray.concat",
    "xarray.apply_ufunc",
    "xarray.where",
    "xarray.broadcast",
)
ADVICE = "Put `.to_dataset()` after the group."


@define_rule("AZ409", "dataset-method", Family.API)
def check_dataset_method(context: LintContext) -> Iterator[Diagnostic]:
    """Code treats a group as a Dataset, where ArviZ 1 gives a node of a `DataTree`.

    ```python
    idata.posterior.stack(sample=("chain", "draw"))  # reported
    np.exp(idata.posterior)  # reported
    idata.posterior["rate"].stack(sample=("chain", "draw"))  # fine
    ```

    `.sel`, `.mean` and `["name"]` still work, but a list of names does not. `isinstance(group, xr.Dataset)`
    becomes false, and a variable with a name such as `depth` is hidden by the node's own attribute. This
    holds for a group of any name, and for what `hdi`, `rhat` and `ess` give for inference data.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html#datatree).
    """
    for site in get_use_sites(context).by_type_kind[TypeKind.GROUP]:
        if site.runs_on_v1 and (misuse := _find_dataset_use(site)) and not is_model_variable(site):
            is_call_result = site.value.inferred_type and site.value.inferred_type.source_calls
            port = (
                plan_producers(site)
                if is_call_result
                else get_group_ports(context).by_node.get(site.node) or defer_to_source()
            )
            node, message, is_silent = misuse
            yield (report_change if is_silent else report_failure)(site, message, ADVICE, port, node)


def _find_dataset_use(site: UseSite) -> tuple[ast.expr, str, bool] | None:
    """Return the node that treats the group as a Dataset, a message, and whether the change is silent."""
    member, item = site.get_attribute(), site.get_subscript()
    if member and is_dataset_only_use(site, member):
        return member, f"In ArviZ 1 this is a DataTree node, which has no `{member.attr}`.", False
    if item and isinstance(site.get_value(item.slice), ListValue) and isinstance(item.ctx, ast.Load):
        return item, "In ArviZ 1 this is a DataTree node, which takes no list of names.", False
    if member and is_masked_variable(site, member) and site.context.versions.written_for is MajorVersion.V0:
        return member, f"In ArviZ 1, `{member.attr}` is the node's own attribute, and no variable.", True
    parent = site.get_parent()
    consumer = site.get_receiving_call(parent if isinstance(parent, ast.List | ast.Tuple) else None)
    function = site.get_dotted_name(consumer.func) if consumer else ""
    if (
        consumer
        and site.may_be_v0
        and list(map(site.get_dotted_name, [consumer.func, *consumer.args[1:]])) == DATASET_TYPE_CHECK
    ):
        return consumer, "In ArviZ 1 a group is no Dataset, so this test becomes false.", True
    is_ufunc = function.startswith("numpy.") and function.removeprefix("numpy.") in ELEMENTWISE_FUNCTIONS
    if consumer and (is_ufunc or function in DATASET_FUNCTIONS) and site.is_likely_v0:
        return (
            consumer,
            f"In ArviZ 1 a group is a DataTree node, which `{function}` does not take as a Dataset.",
            False,
        )
    return None
