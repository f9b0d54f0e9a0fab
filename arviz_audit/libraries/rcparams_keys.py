"""The keys of ArviZ's `rcParams` that determine an interval's kind and level."""

from typing import Literal

IntervalField = Literal["kind", "level"]
INTERVAL_FIELDS: frozenset[IntervalField] = frozenset({"kind", "level"})
KIND_KEY = "stats.ci_kind"
OBSERVED_DISPLAY_KEY = "plot.prior_predictive_observed"  # "summary" draws an interval of the observed data
LEVEL_KEYS = ("stats.ci_prob", "stats.hdi_prob", "stats.credible_interval")
FIELD_BY_KEY: dict[object, IntervalField] = {KIND_KEY: "kind"}
FIELD_BY_KEY.update(dict.fromkeys(LEVEL_KEYS, "level"))
