"""The groups of inference data."""

# An object with one of these attributes is inference data. `prior` and `predictions` are too common as
# attribute names.
DISTINCTIVE_GROUPS = frozenset(
    {
        "posterior",
        "posterior_predictive",
        "prior_predictive",
        "sample_stats",
        "observed_data",
        "constant_data",
    }
)
DATA_GROUPS = frozenset({"observed_data", "constant_data", "predictions_constant_data"})  # without draws
GROUPS = DISTINCTIVE_GROUPS | DATA_GROUPS | {"prior", "predictions", "log_likelihood", "log_prior"}
GROUPS |= {"sample_stats_prior", "warmup_posterior", "warmup_sample_stats"}
# These groups have a single variable if the model has one observed variable, as most models do.
SINGLE_VARIABLE_GROUPS = DATA_GROUPS | {
    "posterior_predictive",
    "prior_predictive",
    "predictions",
    "log_likelihood",
}

DATATREE_TYPE = "xarray.DataTree"  # the type of inference data in ArviZ 1
DATATREE_MEMBERS = ("children", "dataset", "map_over_datasets")  # using one implies code for 1.x
