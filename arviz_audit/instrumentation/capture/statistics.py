"""Record the statistics whose rounding or definition differs between the ArviZ major versions.

`verify` uses them to identify a number in printed text as such a statistic, and to explain why it changed.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..import_hooks import add_import_hook, replace_references
from .tables import to_table

if TYPE_CHECKING:
    from .recorder import OutputRecorder

STATISTIC_FUNCTIONS = ("summary", "compare", "loo", "ess")


def install_statistics_hooks(recorder: OutputRecorder) -> None:
    wrappers: set[Any] = set()

    def patch_module(module: ModuleType) -> None:
        functions = {vars(module).get(name) for name in STATISTIC_FUNCTIONS} - wrappers
        replacements = {
            function: _wrap_statistic(function, recorder) for function in functions if callable(function)
        }
        wrappers.update(replacements.values())
        replace_references(replacements)

    add_import_hook(["arviz", "arviz_stats"], patch_module)


def _wrap_statistic(function: Callable[..., Any], recorder: OutputRecorder) -> Any:
    @functools.wraps(function)
    def compute_and_record(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        is_tail_ess = function.__name__ == "ess" and kwargs.get("method") == "tail"
        if (is_tail_ess or function.__name__ != "ess") and (table := to_table(result)):
            recorder.session.write_event(
                statistics={**table, "columns": ["ess_tail"]} if is_tail_ess else table
            )
        return result

    return compute_and_record
