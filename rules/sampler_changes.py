import ast
from collections.abc import Iterator

from arviz_audit.analysis.model.values import get_constant
from arviz_audit.core.model import Family
from arviz_audit.documents.words import extract_words
from arviz_audit.editing.text_edits import EditError
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries import pymc_bambi
from arviz_audit.libraries.api_changes import load_api_changes
from arviz_audit.migration.diagnostics import join_words, report_change, report_failure
from arviz_audit.migration.plan import PortWriter, run_recipe
from arviz_audit.migration.recipes.pymc_bambi_calls import change_arguments, get_keyword
from arviz_audit.migration.sampler_calls import (
    PYMC_ONLY_DEFAULTS,
    PYMC_SAMPLER_ARGUMENTS,
    find_default_sampler_calls,
    find_dependent_calls,
    find_extra_keywords,
    find_overrides,
    find_sample_calls,
    find_statistic_reads,
    has_nutpie,
    has_unpacked_keywords,
)

EXTERNAL_SAMPLERS = ("nutpie", "numpyro", "blackjax")
KEEP_SAMPLER_ADVICE = 'Pass `nuts_sampler="pymc"` to `pm.sample` to keep the sampler.'


@define_rule("AZ419", "default-sampler", Family.API)
def check_default_sampler(context: LintContext) -> Iterator[Diagnostic]:
    """PyMC 6 samples with nutpie if that is installed, and the code depends on PyMC's own sampler.

    ```python
    import nutpie
    pm.sample().sample_stats["tree_depth"]  # reported: nutpie calls it "depth"
    pm.sample(max_treedepth=12)  # reported: it raises with nutpie
    pm.sample(nuts_sampler="pymc").sample_stats["tree_depth"]  # fine
    pm.sample().sample_stats["diverging"]  # fine
    ```

    `check` reports this only if the file or the project's requirements name nutpie. `migrate` adds
    `nuts_sampler="pymc"` in either case: if they name nutpie, or if the code depends on PyMC's own sampler.

    See the [change to PyMC](https://github.com/pymc-devs/pymc/pull/8248).
    """
    for call, site in find_dependent_calls(context).items():
        message = "If nutpie is installed, PyMC 6 samples with it here, with other options and statistics."
        yield report_change(
            site, message, KEEP_SAMPLER_ADVICE, run_recipe(site, _add_sampler_keyword, call), call
        )
    if context.settings.possible_major_versions is not None or not (
        find_default_sampler_calls(context) and has_nutpie(context)
    ):
        return
    renames = load_api_changes().nutpie_statistics
    for site, name in find_statistic_reads(context):
        if name in renames:
            message = f"PyMC 6 samples with nutpie by default, whose `sample_stats` have no `{name}`."
            alternative = f" Or read `{renames[name]}`." if renames[name] else ""
            yield report_change(site, message, KEEP_SAMPLER_ADVICE + alternative)


def _add_sampler_keyword(writer: PortWriter, call: ast.Call) -> None:
    if has_unpacked_keywords(call):
        raise EditError("its `**` argument may set `nuts_sampler`")
    change_arguments(writer, call, put=PYMC_SAMPLER_ARGUMENTS)


@define_rule("AZ420", "changed-sampler-statistic", Family.API)
def check_changed_sampler_statistic(context: LintContext) -> Iterator[Diagnostic]:
    """A variable of `sample_stats` has other values or dimensions in PyMC 6.

    ```python
    pm.sample(step=pm.Metropolis()).sample_stats["accept"]  # reported: it is now at most 1
    pm.sample_smc().sample_stats["beta"].isel(draw=-1)  # reported: its dimension is `beta_dim_0`
    pm.sample_smc().sample_stats["log_marginal_likelihood"].mean()  # fine
    ```

    Code that was written for ArviZ 1 is left alone.

    See the release notes of [PyMC](https://github.com/pymc-devs/pymc/releases).
    """
    for site, name in find_statistic_reads(context):
        if name == "accept":
            message = "In PyMC 6, Metropolis records `accept` as a probability, not as an unbounded ratio."
            yield report_change(site, message, "Check the results that use it, or read `accepted`.")
        elif (
            "sample_smc" in context.prefilter.code
            and name in pymc_bambi.SMC_STATISTICS
            and "draw" in extract_words(site.code.get_lines(site.node))
        ):
            message = f"In PyMC 6, `{name}` from `sample_smc` has no `draw` dimension."
            yield report_failure(site, message, f"The dimension of the stages is now `{name}_dim_0`.")


@define_rule("AZ432", "external-sampler-option", Family.API)
def check_external_sampler_option(context: LintContext) -> Iterator[Diagnostic]:
    """`pm.sample` has an option that PyMC 5 ignored with nutpie, NumPyro or BlackJAX, and PyMC 6 refuses.

    ```python
    pm.sample(nuts_sampler="numpyro", chain_method="vectorized")  # reported
    pm.sample(nuts_sampler="numpyro", nuts={"chain_method": "vectorized"})  # fine
    ```

    See the release notes of [PyMC](https://github.com/pymc-devs/pymc/releases).
    """
    for site, call in find_sample_calls(context):
        sampler_node = get_keyword(call, "nuts_sampler")
        sampler = get_constant(site.get_value(sampler_node)) if sampler_node else None
        if sampler not in EXTERNAL_SAMPLERS or not site.runs_on_v1 or site.may_use_earlier_release("pymc"):
            continue
        if options := find_extra_keywords(call) + find_overrides(call, PYMC_ONLY_DEFAULTS):
            message = f"PyMC 6 refuses {join_words([f'`{name}`' for name in options], 'and')} with {sampler}."
            advice = "PyMC 5 ignored it. Remove it, or pass an option of the sampler in `nuts={...}`."
            yield report_failure(site, message, advice, None, call)
