"""The rows of the interval function table that a run can observe, for the prefilter and the kernel."""

from typing import Any

from arviz_audit.core.model import DEFAULTS, IntervalSpec, MajorVersion
from arviz_audit.libraries.interval_functions import INTERVAL_FUNCTIONS
from arviz_audit.libraries.interval_functions.schema import IntervalFunction

# The instrumentation has hooks where each of these libraries computes bounds from draws or a distribution.
OBSERVED_LIBRARIES = ("arviz", "bambi", "numpyro", "preliz")


def get_observed_functions() -> dict[str, dict[str, IntervalFunction]]:
    """Return the table's rows for `OBSERVED_LIBRARIES`, keyed by library and then by unqualified name."""
    functions: dict[str, dict[str, IntervalFunction]] = {library: {} for library in OBSERVED_LIBRARIES}
    for name, row in INTERVAL_FUNCTIONS.items():
        if (library := name.partition(".")[0]) in functions:
            functions[library].setdefault(name.rpartition(".")[2], row)
    return functions


def serialize_functions() -> dict[str, dict[str, dict[str, Any]]]:
    """Return the observed functions as JSON data, each with the fields of `FunctionInfo` in the kernel."""
    return {
        library: {name: _serialize_function(row) for name, row in rows.items()}
        for library, rows in get_observed_functions().items()
    }


def serialize_defaults(
    specs: tuple[IntervalSpec, ...] = tuple(DEFAULTS.values()),
) -> dict[str, tuple[object, object]]:
    return {
        ("old", "new")[major_version]: (specs[major_version].kind, specs[major_version].level)
        for major_version in MajorVersion
    }


def _serialize_function(row: IntervalFunction) -> dict[str, Any]:
    return {
        "defaults": serialize_defaults(row.defaults),
        "level_keywords": row.level_keywords,
        "kind_keyword": row.kind_keyword,
        "hdi_switch": row.hdi_flag,
        "equal_tailed_when": {condition.argument: condition.values for condition in row.equal_tailed_when},
        "is_figure": row.is_figure,
        "is_reference_band": row.is_reference_band,
        "has_inner_bands": bool(row.inner_levels),
        "is_from_plain_draws": not row.ignores_hdi and row.defaults[MajorVersion.V1].kind is not None,
    }
