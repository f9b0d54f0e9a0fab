"""Equivalent labels in the output of the two major versions, and the tolerances for their values."""

import math

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.libraries.result_schemas import RENAMED_LOO_FIELDS

BOUND_LABEL = compile_lazily(
    r"(?<![a-z])(?:(?P<kind>hdi|eti|hpd)_(?P<tail>\d+(?:\.\d+)?)%|(?P<new_kind>hdi|eti)(?P<level>\d+)_(?P<end>lb|ub)"
    r"|(?P<bambi>lower|upper)_\d[\d.]*%)"
)
EQUIVALENT_LABELS = RENAMED_LOO_FIELDS | {
    "elpd_waic": "elpd",
    "p_waic": "p",
    "higher": "upper",
    "ci_bound": "hdi",
}

# Relative tolerances for statistics whose definition changed. In 1.x the tail ESS depends on the level, the
# standard errors of LOO divide by n - 1, and its smoothing of the weights differs slightly.
DIAGNOSTIC_TOLERANCES = {"ess_tail": math.inf, "pareto_k": math.inf, "mcse_sd": 0.01}
COMPARISON_TOLERANCES = {"se": 0.1, "dse": 0.1, "elpd": 1e-3, "p": 0.05, "elpd_diff": 0.02, "weight": 0.02}
VERSION_SPECIFIC_COLUMNS = frozenset(
    {"scale", "warning", "p_worse", "diag_diff", "diag_elpd"}
)  # in `compare`
COLUMN_DECIMALS = {"ess_bulk": 0, "ess_tail": 0, "ess_median": 0, "r_hat": 2}  # in a 0.x summary
STATISTICS = frozenset(
    {"mean", "sd", "median", "mad", "lower", "upper", "r_hat", "mcse_mean", *DIAGNOSTIC_TOLERANCES}
)
# The attributes in which ArviZ records how a group was made, as xarray prints them.
METADATA_ATTRIBUTE = compile_lazily(
    r"Attributes:(?: \(\d+/\d+\))?$|(?:created_at|arviz_version|creation_library\w*|sample_dims):"
)
