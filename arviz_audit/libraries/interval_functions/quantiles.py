"""The names of the functions and methods, of any library, that compute quantiles."""

# The scale of each function's argument: 1 for fractions, 100 for percentages.
SCALES = {
    **dict.fromkeys(("quantile", "nanquantile", "mquantiles", "ppf", "icdf"), 1),
    **dict.fromkeys(("percentile", "nanpercentile", "scoreatpercentile"), 100),
}
KEYWORDS = ("q", "quantile", "prob", "probs", "per", "p")
INTERVAL_METHOD = "interval"  # a distribution's method, which takes the level itself
NAMES = frozenset({*SCALES, INTERVAL_METHOD})
# In these libraries, the first argument is the data and the second is the quantiles.
ARRAY_LIBRARIES = (
    *("numpy", "jax", "torch", "cupy", "dask", "corner", "pyro.ops", "tensorflow_probability"),
    *("scipy.stats.mstats", "scipy.stats.scoreat", "scipy.stats.quantile"),
)
# For these distributions the equal-tailed interval is also the HDI.
SYMMETRIC = frozenset({"norm", "normal", "t", "studentt", "logistic", "laplace", "cauchy", "uniform"})

# For manual intervals: sorted draws indexed at the tails, or a mean ± a multiple of the standard deviation.
SORT_FUNCTIONS = frozenset({"sort", "sorted", "sort_values"})
STD_FUNCTIONS = frozenset({"std", "nanstd", "stdev"})
NORMAL_MULTIPLIERS = frozenset({1.28, 1.282, 1.598, 1.64, 1.645, 1.65, 1.88, 1.96, 2.326, 2.576, 2.58})
