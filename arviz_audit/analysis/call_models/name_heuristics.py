"""Name patterns for opaque calls that may compute or draw an interval."""

from functools import lru_cache

from arviz_audit.analysis.model.values import Arguments
from arviz_audit.core.lazy_regex import compile_lazily

FILL_FUNCTIONS = {"fill_between", "fill_betweenx"}
BAND_FUNCTIONS = {*FILL_FUNCTIONS, "errorbar", "varea", "harea", "fill"}
LINE_AND_POINT_FUNCTIONS = {
    "vlines",
    "hlines",
    "axvspan",
    "axhspan",
    "axvline",
    "axhline",
    "plot",
    "bar",
    "barh",
    "scatter",
}
INTERVAL_NAME = compile_lazily(
    r"hdi|hpd|hdr|interval|credib|conf_?int|summar|quantile|percentile|bootstrap|maxent|get_prediction"
    r"|(?:^|_)(?:eti|ci|cri|bands?|bounds)(?:\d|_|$)|^plot_|._plot$|(?:reg|lm|line|bar|point|rel|cat|box)plot"
)
FREQUENTIST_NAME = compile_lazily(
    r"conf_?int|bootstrap|get_prediction|(?:reg|lm|line|bar|point|rel|cat|box)plot"
)
USER_INTERVAL_FUNCTION = compile_lazily(
    r"(?i)^(?!.*(?:label|name|format|pct))(?:.*(?:hdi|hpd|hdr|interval|credib)|(?:.*_)?ci$)"
)
HDI_VARIABLE_NAME = compile_lazily(
    r"(?i)(?!.*(?:prob|pct|perc|level|mass|label|name|col|kw|plot|ax|idx))(?:\w*_)?(?:hdi|hpdi?)s?(?:[_\d]\w*)?"
)
INTERVAL_KEYWORDS = {"hdi_prob", "hdi_probs", "hdi", "ci", "ci_prob", "ci_kind", "mass", "yerr", "xerr"}
DATA_KEYWORDS = {"x", "y", "kind", "data", "label", "color", "alpha", "style"}


@lru_cache(4096)
def is_interval_function_name(function_name: str) -> bool:
    return function_name in BAND_FUNCTIONS or INTERVAL_NAME.search(function_name.lower()) is not None


@lru_cache(4096)
def is_hdi_variable_name(variable_name: str) -> bool:
    return HDI_VARIABLE_NAME.fullmatch(variable_name) is not None


def is_frequentist(function_name: str) -> bool:
    return FREQUENTIST_NAME.search(function_name.lower()) is not None


def may_return_interval(function_name: str, arguments: Arguments) -> bool:
    if is_interval_function_name(function_name) or not INTERVAL_KEYWORDS.isdisjoint(arguments.keywords):
        return True
    # A fitted model's own `.plot()`, as opposed to matplotlib's or pandas'.
    return (
        function_name == "plot" and not arguments.positional and DATA_KEYWORDS.isdisjoint(arguments.keywords)
    )
