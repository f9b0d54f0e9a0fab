"""The interval functions of other libraries.

A name that includes a class denotes a method. Its row also applies to methods of the same name in the
library's other classes, unless they have their own row.
"""

from msgspec.structs import replace

from arviz_audit.core.model import IntervalSpec, Kind
from arviz_audit.libraries.interval_functions.schema import (
    BoundColumns,
    Condition,
    DefaultChange,
    DefaultSource,
    IntervalFunction,
    LevelFormat,
    make_defaults,
)


def _set_level(base: IntervalFunction, keyword: str = "", position: int | None = None) -> IntervalFunction:
    """Return a copy of `base` whose level argument is `keyword` or is at `position`."""
    positions = None if position is None else (position, position)
    return replace(base, level_keywords=(keyword, keyword), level_positions=positions)


def _make_row(library: str, kind: Kind | None, level: float | None) -> IntervalFunction:
    """Return a row with a constant default that ignores rcParams. `level=None` means that it is required."""
    defaults = IntervalSpec(kind, level), IntervalSpec(kind, level)
    return _set_level(
        IntervalFunction(
            library=library, defaults=defaults, default_source=DefaultSource.LIBRARY, kind_keyword=""
        )
    )


def _mark_figure(row: IntervalFunction) -> IntervalFunction:
    return replace(row, is_figure=True)


_PRELIZ = IntervalFunction(
    library="PreliZ",
    default_source=DefaultSource.LIBRARY,
    default_change=DefaultChange("preliz", "0.23", "0.23"),
    override_pattern=r"(?:pz|preliz)\.rc(?:Params|_context)|from preliz\S* import .*rcParams|^prelizrc$",
    kind_keyword="interval",
)
_POINT_INTERVAL = (Condition("pointinterval", position=1),)
_PRELIZ_PLOT = replace(_set_level(_PRELIZ, "levels", 3), kind_position=2, inner_levels=(0.5,), is_figure=True)
_PRELIZ_DENSITY = replace(_PRELIZ_PLOT, shown_when=(_POINT_INTERVAL, _POINT_INTERVAL))
PRELIZ = {
    "Distribution.hdi": replace(
        _set_level(_PRELIZ, "mass", 0), defaults=make_defaults("hdi"), kind_keyword=""
    ),
    "Distribution.eti": replace(
        _set_level(_PRELIZ, "mass", 0), defaults=make_defaults("eti"), kind_keyword=""
    ),
    "Distribution.summary": replace(_set_level(_PRELIZ, "mass", 0), kind_position=1),
    "Distribution.plot_pdf": _PRELIZ_DENSITY,
    "Distribution.plot_cdf": _PRELIZ_DENSITY,
    "Distribution.plot_interactive": replace(
        _set_level(_PRELIZ_PLOT, "levels", 4),
        kind_position=3,
        hidden_when=((Condition("pointinterval", (False,), 2),),),
    ),
    # The level is the mass between two given bounds, which determines the returned prior. It has no kind.
    "maxent": replace(
        _set_level(_PRELIZ, "mass", 3), defaults=make_defaults(None), kind_keyword="", describes_prior=True
    ),
}

BAMBI = {
    "Model.plot_priors": replace(
        _set_level(
            IntervalFunction(library="Bambi", default_change=DefaultChange("bambi", "0.17", "0.17", True)),
            "ci_prob",
            5,
        ),
        level_aliases=("hdi_prob",),
        kind_position=4,
        is_figure=True,
        is_distinctive=True,
    ),
}

# From 0.10, pymc-bart uses the default of arviz-base, which changed while ArviZ was still at 0.x.
_BART = _set_level(
    IntervalFunction(
        library="pymc-bart",
        defaults=make_defaults("hdi"),
        default_change=DefaultChange("pymc-bart", "0.10", "0.12", is_implied_by_v1=True),
        kind_keyword="",
    )
)
PYMC_BART = {
    "plot_pdp": _mark_figure(_BART),
    "compute_variable_importance": _BART,
    "plot_variable_importance": _mark_figure(_BART),
}

_CAUSALPY = _make_row("CausalPy", "hdi", 0.94)
_CAUSALPY_PLOT = replace(
    _set_level(_CAUSALPY, "ci_prob"), level_aliases=("hdi_prob",), kind_keyword="ci_kind", is_figure=True
)
_PLOT_DATA = replace(
    _set_level(_make_row("CausalPy", None, 0.94), "hdi_prob", 0),  # an HDI, except for one design's impact
    columns=BoundColumns(r"impact_hdi_lower_\d+", r"impact_hdi_upper_(\d+)", captures_level=True),
    is_distinctive=True,
)
CAUSALPY = {
    # These two print equal-tailed bounds, though they call the coefficients' bounds an HDI.
    "BaseExperiment.print_coefficients": replace(_make_row("CausalPy", "eti", 0.94), is_distinctive=True),
    "DifferenceInDifferences.summary": _make_row("CausalPy", "eti", 0.94),
    "InterruptedTimeSeries.plot": _CAUSALPY_PLOT,
    "StaggeredDifferenceInDifferences.plot": _mark_figure(
        _set_level(_make_row("CausalPy", "eti", 0.94), "hdi_prob")
    ),
    "BaseExperiment.effect_summary": replace(
        _set_level(_make_row("CausalPy", "hdi", 0.95), "alpha"),
        level_format=LevelFormat.ALPHA,
        columns=BoundColumns("hdi_lower", "hdi_upper"),
        is_distinctive=True,
    ),
    "InterruptedTimeSeries.get_plot_data": _PLOT_DATA,
    "InterruptedTimeSeries.get_plot_data_bayesian": _PLOT_DATA,
    # 95% in 0.8, and 94% in 0.9.
    "InterruptedTimeSeries.analyze_persistence": _set_level(
        _make_row("CausalPy", "hdi", None), "hdi_prob", 0
    ),
}

_MARKETING = _mark_figure(_make_row("pymc-marketing", "hdi", 0.94))
_LEGACY_PLOT_SUITE = replace(
    _mark_figure(_make_row("pymc-marketing", "hdi", 0.85)), override_pattern="plot_suite"
)
_MARKETING_TABLE = replace(
    _set_level(
        _make_row("pymc-marketing", None, 0.94), "hdi_probs", 0
    ),  # equal-tailed if the draws are stacked
    columns=BoundColumns(r"abs_error_\d+_lower", r"abs_error_(\d+)_upper", captures_level=True),
)
_TWO_BANDS = replace(_set_level(_MARKETING, "hdi_list", 1), inner_levels=(0.5,))
_ARVIZ_WRAPPER = IntervalFunction(library="pymc-marketing")
PYMC_MARKETING = {
    "MMM.plot.posterior_predictive": _set_level(_LEGACY_PLOT_SUITE, "hdi_prob", 2),
    "MMM.plot.prior_predictive": _set_level(_LEGACY_PLOT_SUITE, "hdi_prob", 2),
    "MMM.plot.contributions_over_time": _set_level(_LEGACY_PLOT_SUITE, "hdi_prob", 1),
    "MMM.plot.saturation_curves": replace(
        _mark_figure(_set_level(_make_row("pymc-marketing", "hdi", None), "hdi_probs", 3)),
        override_pattern="plot_suite",
    ),
    **dict.fromkeys(
        (
            *("MMM.plot.sensitivity_analysis", "MMM.plot.uplift_curve", "MMM.plot.marginal_curve"),
            *("MMM.plot.channel_contribution_share_hdi", "MMM.plot.residuals_over_time"),
            *("MMM.plot_interactive.contributions", "MMM.plot_interactive.roas"),
            *("MMM.plot_interactive.posterior_predictive", "MMM.plot_channel_contribution_share_hdi"),
        ),
        _set_level(_MARKETING, "hdi_prob", 0),
    ),
    **dict.fromkeys(
        ("MMM.summary.roas", "MMM.summary.contributions", "MMM.summary.posterior_predictive"),
        _MARKETING_TABLE,
    ),
    "MMM.plot_posterior_predictive": _TWO_BANDS,
    "MMM.plot_prior_predictive": _TWO_BANDS,
    "Transformation.plot_curve": replace(
        _set_level(_ARVIZ_WRAPPER, "hdi_probs", 2),
        defaults=make_defaults("hdi"),
        kind_keyword="",
        is_figure=True,
        is_distinctive=True,
    ),
    "CLVModel.fit_summary": replace(
        _set_level(_ARVIZ_WRAPPER, "ci_prob"),
        level_aliases=("hdi_prob",),
        has_headers=True,
        is_distinctive=True,
    ),
}

# NumPyro and Pyro print an HDI under headers that look like percentiles.
_PERCENTILE_COLUMNS = BoundColumns(r"[0-4]?\d(?:\.\d+)?%", r"((?:5[1-9]|[6-9]\d)(?:\.\d+)?)%")
_NUMPYRO = replace(_make_row("NumPyro", "hdi", 0.9), columns=_PERCENTILE_COLUMNS)
NUMPYRO = {
    "diagnostics.hpdi": replace(_set_level(_NUMPYRO, "prob", 1), columns=None),
    "diagnostics.summary": _set_level(_NUMPYRO, "prob", 1),
    "diagnostics.print_summary": _set_level(_NUMPYRO, "prob", 1),
    "infer.MCMC.print_summary": replace(_set_level(_NUMPYRO, "prob", 0), is_distinctive=True),
}
_PYRO = replace(_NUMPYRO, library="Pyro")
PYRO = {
    "ops.stats.hpdi": _set_level(_make_row("Pyro", "hdi", None), "prob", 1),
    "ops.stats.pi": _set_level(_make_row("Pyro", "eti", None), "prob", 1),
    "infer.mcmc.util.summary": _set_level(_PYRO, "prob", 1),
    "infer.MCMC.summary": _set_level(_PYRO, "prob", 0),
}
CMDSTANPY = {
    "CmdStanMCMC.summary": replace(
        _set_level(_make_row("CmdStanPy", "eti", 0.9), "percentiles", 0),
        level_format=LevelFormat.PERCENTILES,
        columns=_PERCENTILE_COLUMNS,
    ),
}

_MERIDIAN = _make_row("Meridian", "eti", 0.9)
_CHARTS = replace(_MERIDIAN, override_pattern="update_confidence_level|update_summary_metrics")
MERIDIAN = {
    "Analyzer.summary_metrics": _set_level(_MERIDIAN, "confidence_level", 9),
    "Analyzer.response_curves": _set_level(_MERIDIAN, "confidence_level", 8),
    "Analyzer.adstock_decay": _set_level(_MERIDIAN, "confidence_level", 0),
    "Analyzer.hill_curves": _set_level(_MERIDIAN, "confidence_level", 0),
    "ModelFit": _set_level(_CHARTS, "confidence_level", 2),
    "MediaSummary": _set_level(_CHARTS, "confidence_level", 1),
    **dict.fromkeys(
        (f"MediaEffects.plot_{curves}" for curves in ("response_curves", "adstock_decay", "hill_curves")),
        _mark_figure(_set_level(_MERIDIAN, "confidence_level", 0)),
    ),
}

_QUANTILE_CONDITIONS = (Condition("quantiles"), Condition("show_titles"))
CORNER = {
    "corner": replace(
        _mark_figure(_set_level(_make_row("corner", "eti", 0.68), "title_quantiles")),
        level_aliases=("quantiles",),
        level_format=LevelFormat.QUANTILES,
        shown_when=(_QUANTILE_CONDITIONS, _QUANTILE_CONDITIONS),
    ),
}
BILBY = {
    "Result.get_one_dimensional_median_and_error_bar": replace(
        _set_level(_make_row("Bilby", "eti", 0.68), "quantiles", 2),
        level_format=LevelFormat.QUANTILES,
        is_distinctive=True,
    ),
}
EMPIRICALDIST = {
    "Distribution.credible_interval": replace(
        _set_level(_make_row("empiricaldist", "eti", None), "p", 0), is_distinctive=True
    ),
}
SCIPY = {
    "stats.bayes_mvs": _set_level(_make_row("SciPy", "eti", 0.9), "alpha", 1)
}  # its `alpha` is the level

# Seaborn's default is a bootstrap confidence interval of the mean, which is neither an HDI nor an ETI.
_PERCENTILE_BARS = (Condition("errorbar"),)
SEABORN = dict.fromkeys(
    ("lineplot", "barplot", "pointplot", "catplot"),
    replace(
        _mark_figure(_set_level(_make_row("seaborn", "eti", 0.95), "errorbar")),
        level_format=LevelFormat.ERROR_BAR,
        shown_when=(_PERCENTILE_BARS, _PERCENTILE_BARS),
    ),
)

BY_PACKAGE = {
    "preliz": PRELIZ,
    "bambi": BAMBI,
    "pymc_bart": PYMC_BART,
    "causalpy": CAUSALPY,
    "pymc_marketing": PYMC_MARKETING,
    "numpyro": NUMPYRO,
    "pyro": PYRO,
    "cmdstanpy": CMDSTANPY,
    "meridian": MERIDIAN,
    "corner": CORNER,
    "bilby": BILBY,
    "empiricaldist": EMPIRICALDIST,
    "scipy": SCIPY,
    "seaborn": SEABORN,
}
ROWS = {f"{package}.{name}": row for package, rows in BY_PACKAGE.items() for name, row in rows.items()}
NAMES = frozenset(name.rpartition(".")[2] for name in ROWS)
# Functions and methods that return an instance of one of their library's classes.
FACTORY_FUNCTIONS = {
    "preliz": ("maxent", "quartile", "match_moments"),
    "cmdstanpy": ("sample", "from_csv", "from_output_files", "from_files"),
}

# Packages that display no interval, except through the functions above. Any other package might.
_PACKAGES_WITHOUT_INTERVALS = """
    arviz arviz_base arviz_stats arviz_plots pymc pymc3 bambi preliz numpyro pyro empiricaldist corner
    pytensor aesara theano jax torch numba nutpie blackjax numpy scipy pandas polars xarray sklearn patsy
    matplotlib mpl_toolkits pylab seaborn plotly bokeh altair graphviz networkx formulae
    IPython ipywidgets marimo streamlit tqdm rich watermark joblib cloudpickle dill yaml requests
    google pytest
"""
PACKAGES_WITHOUT_INTERVALS = frozenset(_PACKAGES_WITHOUT_INTERVALS.split())
