"""The table of interval functions and their defaults, keyed by qualified name.

The analysis, prefilters, fixes and instrumentation all read it. To add a function, add a row and a test.
"""

from arviz_audit.libraries.interval_functions import arviz, quantiles, third_party
from arviz_audit.libraries.interval_functions.schema import IntervalFunction

INTERVAL_FUNCTIONS: dict[str, IntervalFunction] = {**arviz.ROWS, **third_party.ROWS}
# Unqualified names, for the prefilters: code that contains none of them has no detectable interval.
KNOWN_FUNCTION_NAMES = frozenset(name.rpartition(".")[2] for name in INTERVAL_FUNCTIONS) | quantiles.NAMES
