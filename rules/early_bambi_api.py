import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.pymc_bambi import BAMBI_MODEL_PATHS
from arviz_audit.migration.diagnostics import report_failure


@define_rule("AZ435", "early-bambi-api", Family.API)
def check_early_bambi_api(context: LintContext) -> Iterator[Diagnostic]:
    """A Bambi model gets only its data, and its formula later. Every Bambi that works with ArviZ 1 raises.

    ```python
    bmb.Model(data).fit("y ~ x")  # reported
    bmb.Model("y ~ x", data).fit()  # fine
    ```

    `migrate` leaves the call, because Bambi's default priors have changed since then too.

    See Bambi's [changelog](https://github.com/bambinos/bambi/blob/main/CHANGELOG.md).
    """
    for site in get_use_sites(context).pymc_bambi_references:
        call = site.get_call(site.node)
        if not (call and site.get_dotted_name(site.node) in BAMBI_MODEL_PATHS and site.runs_on_v1):
            continue
        keywords = {keyword.arg for keyword in call.keywords}
        has_unpacking = None in keywords or any(isinstance(argument, ast.Starred) for argument in call.args)
        if not has_unpacking and len(call.args) + len(keywords & {"formula", "data"}) == 1:
            advice = "Write `Model(formula, data)`, and move `family`, `link` and `priors` there from `fit`."
            yield report_failure(
                site, "In Bambi 0.18, `Model` requires both `formula` and `data`.", advice, None, call
            )
