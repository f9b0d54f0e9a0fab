import ast
from collections.abc import Iterator

from arviz_audit.analysis.dataflow.use_sites import get_use_sites
from arviz_audit.core.model import Family
from arviz_audit.engine.context import LintContext
from arviz_audit.engine.registry import Diagnostic, define_rule
from arviz_audit.libraries.pymc_bambi import PYTENSOR_CONFIG, find_moved_name
from arviz_audit.migration.diagnostics import report_change, report_failure
from arviz_audit.migration.recipes.pymc_bambi_calls import may_predate_pymc_6


@define_rule("AZ436", "removed-pytensor-flag", Family.API)
def check_removed_pytensor_flag(context: LintContext) -> Iterator[Diagnostic]:
    """Code sets a config flag that PyTensor 3, which PyMC 6 needs, no longer has.

    An assignment has no effect, and `change_flags` raises `KeyError`.

    ```python
    import pytensor
    pytensor.config.compute_test_value = "raise"  # reported
    pytensor.config.change_flags(compute_test_value="off")  # reported
    pytensor.config.floatX = "float32"  # fine
    ```

    See the release notes of [PyTensor](https://github.com/pymc-devs/pytensor/releases).
    """
    for site in get_use_sites(context).pymc_bambi_references:
        member = (
            site.get_attribute()
            if site.get_dotted_name(site.node) == PYTENSOR_CONFIG and site.runs_on_v1
            else None
        )
        if member is None:
            continue
        move = find_moved_name(f"{PYTENSOR_CONFIG}.{member.attr}")
        if move and isinstance(member.ctx, ast.Store) and may_predate_pymc_6(site):
            yield report_change(
                site, f"Setting `{member.attr}` has no effect in PyTensor 3.", move.advice, None, member
            )
        call = site.get_call(member) if member.attr == "change_flags" else None
        for keyword in call.keywords if call else ():
            if move := find_moved_name(f"{PYTENSOR_CONFIG}.{keyword.arg}"):
                yield report_failure(
                    site, f"PyTensor 3 has no flag `{keyword.arg}`.", move.advice, None, call
                )
