"""The compat functions that `migrate` copies into users' files, and the 0.x function that each replaces."""

import ast

COMPAT_PREFIX = "legacy_"
DOCSTRING_MARKER = "ArviZ 0.x"  # distinguishes a compat function from a user's own `legacy_summary`
COMPAT_ROOT = "legacy"  # the value of `ArvizName.root` for a compat function

_ARVIZ_FUNCTIONS = """
    autocorr autocov bfmi compare concat ess extract from_dict from_numpyro hdi kde loo loo_pit mcse
    r2_samples r2_score rhat summary to_netcdf waic
    plot_autocorr plot_bf plot_bpv plot_compare plot_density plot_dist plot_dist_comparison plot_energy
    plot_ess plot_forest plot_hdi plot_kde plot_khat plot_pair plot_parallel plot_posterior plot_ppc
    plot_rank plot_trace
"""
_BAMBI_FUNCTIONS = "predictions plot_comparisons plot_predictions plot_slopes"
# For each 0.x function, the compat function with the same arguments and result.
COMPAT_FUNCTIONS = {
    **{function: COMPAT_PREFIX + function for function in _ARVIZ_FUNCTIONS.split()},
    **{f"interpret.{function}": COMPAT_PREFIX + function for function in _BAMBI_FUNCTIONS.split()},
    "InferenceData": "legacy_inference_data",
    "convert_to_dataset": "legacy_dataset",
    "convert_to_inference_data": "legacy_convert",
    "dict_to_dataset": "legacy_dict_to_dataset",
}
# Longer compat functions, which support the options that the default one omits.
FULL_VARIANTS = {"summary": "legacy_full_summary", "hdi": "legacy_full_hdi"}
REPLACED_FUNCTIONS = {
    compat_name: function
    for table in (COMPAT_FUNCTIONS, FULL_VARIANTS)
    for function, compat_name in table.items()
}
REPLACED_FUNCTIONS["legacy_hdi_modes"] = "hdi"
_UTILITY_NAMES = """
    add_groups apply extend group groups interpret level map sample_posterior_predictive to_dataframe to_dict
"""
# The compat functions that ported code calls, without the prefix. The others are internal.
ENTRY_POINT_NAMES = (
    *(compat_name.removeprefix(COMPAT_PREFIX) for compat_name in REPLACED_FUNCTIONS),
    *_UTILITY_NAMES.split(),
)


def is_compat_definition(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Return whether `definition` is a copied compat function, even if it has been reformatted."""
    has_prefix = definition.name.startswith(COMPAT_PREFIX)
    return has_prefix and DOCSTRING_MARKER in " ".join((ast.get_docstring(definition) or "").split())
