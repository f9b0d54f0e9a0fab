import ast
from collections.abc import Iterator

from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.recipes.datatree_methods import find_changed_uses


@define_rule("AZ408", "inference-data-method", Family.API)
def check_inference_data_method(context: LintContext) -> Iterator[Diagnostic]:
    """Code uses `InferenceData` in a way that the `DataTree` of ArviZ 1 does not allow.

    ```python
    idata.extend(prior)  # reported
    idata.to_netcdf("shared.nc", groups=["posterior"])  # reported
    idata.posterior = thinned  # reported: it sets an attribute, and leaves the group as it was
    idata["posterior"] = thinned  # fine
    ```

    Every attribute that only `InferenceData` had counts, and so do `groups=` and `inplace=`, `setattr` of a
    group, and `+`. The value must be known to be inference data: by where it came from, by its annotation, by
    a name such as `idata`, or because the code takes its `.posterior`.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html#datatree).
    """
    for use in find_changed_uses(context):
        is_attribute = isinstance(use.node, ast.Attribute)
        if (
            use.is_minor
            or use.is_copy
            or (use.is_silent and not (use.site.may_be_v0 if is_attribute else use.site.is_likely_v0))
        ):
            continue
        yield (report_change if use.is_silent else report_failure)(
            use.site, use.message, use.advice, use.port, use.node
        )


@define_rule("AZ428", "shallow-copy", Family.API)
def check_shallow_copy(context: LintContext) -> Iterator[Diagnostic]:
    """Code changes values in place after copying inference data, and in ArviZ 1 the copy shares them.

    ```python
    scaled = idata.copy(); scaled.posterior["rate"] *= 100  # reported
    scaled = idata.copy(deep=True); scaled.posterior["rate"] *= 100  # ArviZ 1
    ```

    `deep=True` needs ArviZ 1. Code that was written for 1.x is left alone.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html#datatree).
    """
    for use in find_changed_uses(context):
        if use.is_copy and not use.is_minor and use.site.is_likely_v0:
            yield report_change(use.site, use.message, use.advice, use.port, use.node)
