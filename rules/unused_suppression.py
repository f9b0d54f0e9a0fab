from collections.abc import Iterator
from typing import TYPE_CHECKING

from arviz_audit.core.model import Family, Severity
from arviz_audit.engine.registry import Diagnostic, RuleInput, define_rule

if TYPE_CHECKING:
    from arviz_audit.engine.suppression import UnusedSuppression


@define_rule("AZ504", "unused-suppression", Family.INPUT, needs=RuleInput.SUPPRESSIONS)
def check_unused_suppression(suppressions: list[UnusedSuppression]) -> Iterator[Diagnostic]:
    """A suppression has nothing to suppress, or is misspelt.

    Left in place, it would hide the next real fault on that line. Remove it, or correct it.

    ```python
    az.hdi(draws, 0.94)  # arviz-audit: ignore[AZ101]  # reported
    ```

    A suppression is not called unused when its rule did not run, when part of the file could not be
    analysed, or when it names a `number` rule and the file has no saved outputs.
    """
    for suppression in suppressions:
        if suppression.error_message:
            message = f"This suppresses nothing. {suppression.error_message}"
            advice = "Write it as `arviz-audit: ignore[RULE]` or `arviz-audit: ignore-file[RULE]`."
        else:
            selector_text = f"`{suppression.selector}` " if suppression.selector else ""
            message, advice = f"There is no {selector_text}finding to suppress here.", "Remove it."
        yield Diagnostic(suppression.span, Severity.WARNING, message, advice=advice)
