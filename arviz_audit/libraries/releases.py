"""The releases at which a library's behaviour changes."""

RECOMMENDED_RELEASE = "1.4"  # of ArviZ: the recommended minimum version, and the target of ports
FIRST_V1_RELEASE = "1.0.0.dev0"
FIRST_PREVIEW_AT_89 = "0.7"  # of arviz-stats and its siblings; earlier ones default to 94%
FIRST_WITH_ELPD_FIELDS = "0.13"  # of ArviZ: `elpd_loo` and `elpd_diff` replace `loo` and `d_loo`
FIRST_NUMERIC_SUMMARY = "1.3"  # of arviz-stats: a summary holds floats, not strings
FIRST_TRUE_HDI = "1.3.2"  # of arviz-stats, for `summary(ci_kind="hdi")`
FIRST_WITHOUT_STALE_REPR = "1.4"  # of arviz-stats: a modified summary displays its new values

# For each package: its version range for ArviZ 0.x, and its first version that requires 1.x. The first
# package whose pin determines the major version takes precedence.
COMPATIBLE_VERSIONS = {
    "arviz": (("0", FIRST_V1_RELEASE), FIRST_V1_RELEASE),
    "pymc": (("0", "6.0.0.dev0"), "6.0.0.dev0"),
    "pymc-base": (("0", "6.0.0.dev0"), "6.0.0.dev0"),
    "pymc3": (("0", "1000"), None),
    "bambi": (("0", "0.18"), "0.18"),
    "causalpy": (("0", "0.10"), None),
    "pymc-marketing": (("0", FIRST_V1_RELEASE), FIRST_V1_RELEASE),
    "pymc-extras": (None, "0.11"),
    "pymc-bart": (None, "0.12"),
    "google-meridian": (("0", "2.2"), None),
    "python": (("0", "3.12"), None),
}

# Before these releases, PyMC3 had its own statistics and plots, with the default level `PYMC3_LEVEL`.
PYMC3_NATIVE_STATS_BEFORE = "3.8"
PYMC3_NATIVE_PLOTS_BEFORE = "3.7"
PYMC3_LEVEL = 0.95
