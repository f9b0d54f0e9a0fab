"""The columns and coordinates of ArviZ's results in each major version."""

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.model import MajorVersion

MAX_PANELS = 40  # above this count, 0.x drops panels and 1.x raises an error
MIN_VALUES_FOR_KDE = 100  # with fewer values, 1.x draws an ECDF by default

ESTIMATE_COLUMNS = ("mean", "sd", "median", "mad")
BOUND_COLUMNS = ("lower bound", "upper bound")  # placeholders: the real headers depend on the level
LEADING_COLUMNS = (*ESTIMATE_COLUMNS[:2], *BOUND_COLUMNS)
DIAGNOSTIC_COLUMNS = {
    MajorVersion.V0: ("mcse_mean", "mcse_sd", "ess_bulk", "ess_tail", "r_hat"),
    MajorVersion.V1: ("ess_bulk", "ess_tail", "r_hat", "mcse_mean", "mcse_sd"),
}
V0_HEADER = compile_lazily(r"(hdi|eti)_(\d{1,2}(?:\.\d{1,4})?)%")
V1_HEADER = compile_lazily(r"(?:hdi|eti)\d\d_[lu]b")
SUMMARY_COLUMN = compile_lazily(rf"sd|mad|r_hat|(?:ess|mcse)_[a-z]+|{V1_HEADER.pattern}")
V0_DECIMALS = 3

RENAMED_BOUND_NAMES = {"hdi": "ci_bound", "higher": "upper"}
RENAMED_LOO_FIELDS = {"elpd_loo": "elpd", "p_loo": "p", "loo_i": "elpd_i"}
RENAMED_COMPARISON_COLUMNS = {"elpd_loo": "elpd", "p_loo": "p"}
# Maps the field names used before 0.13 to their names in ArviZ 1.
RENAMED_EARLY_FIELDS = {"loo": "elpd", "loo_se": "se", "d_loo": "elpd_diff"}


def convert_percentile_to_level(percentile: float) -> float:
    """Return the interval level of the 0.x column that is named after `percentile`."""
    return round(abs(100 - 2 * percentile) / 100, 6)


def to_v1_header(old_header: str, level: float | None = None) -> str | None:
    """Return the 1.x name of `old_header`. 1.x truncates the level, so the call's exact `level` matters."""
    match = V0_HEADER.fullmatch(old_header)
    header_level = match and convert_percentile_to_level(float(match[2]))
    if not (match and header_level) or abs((level or header_level) - header_level) > 1e-9:
        return None
    return f"{match[1]}{int((level or header_level) * 100)}_{'lb' if float(match[2]) < 50 else 'ub'}"
