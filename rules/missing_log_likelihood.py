from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.migration.diagnostics import report_change
from arviz_audit.migration.incompatibilities import may_be_v0_call
from arviz_audit.migration.planner import plan_port

LOG_LIKELIHOOD_USE_PATTERN = compile_lazily(
    r"\b(?:loo|waic|compare|loo_pit|plot_loo_pit|plot_khat)\(|log_likelihood"
)


@define_rule("AZ429", "missing-log-likelihood", Family.API)
def check_missing_log_likelihood(context: LintContext) -> Iterator[Diagnostic]:
    """A converter no longer adds the log likelihood unasked, and the code goes on to need it.

    ```python
    az.loo(az.from_numpyro(mcmc))  # reported
    az.loo(az.from_numpyro(mcmc, log_likelihood=True))  # fine
    ```

    `from_cmdstanpy` changed likewise. Code that was written for 1.x is left alone.

    See the [migration guide](https://python.arviz.org/en/latest/user_guide/migration_guide.html).
    """
    for site in get_use_sites(context).find_calls("from_numpyro", "from_cmdstanpy"):
        is_explicit = "log_likelihood" in site.keywords or site.call.arguments.may_have_more
        if (
            not is_explicit
            and may_be_v0_call(site)
            and site.is_likely_v0
            and LOG_LIKELIHOOD_USE_PATTERN.search(context.prefilter.code)
        ):
            message = f"In ArviZ 1, `{site.name}` leaves out the log likelihood."
            yield report_change(site, message, "Pass `log_likelihood=True`.", plan_port(site))
