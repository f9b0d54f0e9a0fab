"""The interval functions of ArviZ, and those of Bambi that use ArviZ's rcParams."""

from msgspec.structs import replace

from arviz_audit.core.model import KINDS, Kind
from arviz_audit.libraries.interval_functions.schema import (
    BoundColumns,
    Condition,
    DefaultSource,
    IntervalFunction,
    make_defaults,
)

V0_LEVEL_KEYWORDS = ("hdi_prob", "credible_interval")
V1_LEVEL_KEYWORDS = ("ci_prob", "ci_probs", "prob")
# No release of these functions has the keyword, and their `**kwargs` discards it for a 1-D array.
IGNORED_LEVEL_KEYWORDS = {"hdi": "credible_interval"}
# A function that receives one of these keywords draws contours or markers at custom levels.
CUSTOM_BAND_KEYWORDS = ("hdi_probs", "quantiles")

_OFF = (False,)
_NO_BAND = (
    (Condition("hdi_prob", ("hide",)),),
    (Condition("visuals.credible_interval", _OFF),),
)
_BOUND_LINES = ("visuals.ci_bounds", "visuals.ci_vlines")  # opt-in visuals of `plot_lm`
_STATISTIC = IntervalFunction()
_R2 = IntervalFunction(hidden_when=((Condition("summary", _OFF),),))
_PLOT = IntervalFunction(is_figure=True, hidden_when=_NO_BAND)
_TWO_BANDS = replace(_PLOT, level_keywords=("hdi_prob", "ci_probs"), inner_levels=(0.5,))
_OPT_IN_PLOT = replace(_PLOT, shown_when=((), (Condition("visuals.credible_interval"),)))
_RCPARAMS_ONLY = replace(_OPT_IN_PLOT, level_keywords=("", ""))
_LEVEL_ONLY = replace(_PLOT, kind_keyword="", defaults=make_defaults(None))
_REFERENCE_BAND = IntervalFunction(is_reference_band=True)


def _make_kind_row(kind: Kind, position: int | None = None) -> IntervalFunction:
    return IntervalFunction(
        defaults=make_defaults(kind),
        kind_keyword="",
        level_keywords=("hdi_prob", "prob"),
        level_positions=None if position is None else (position, position),
    )


_BAMBI_COLUMNS = BoundColumns(r"lower_[\d.]+%", r"upper_([\d.]+)%")


def _make_bambi_row(old_position: int, new_position: int, *, is_figure: bool = False) -> IntervalFunction:
    return IntervalFunction(
        library="Bambi",
        defaults=make_defaults("hdi"),
        default_source=DefaultSource.ARVIZ_AT_IMPORT,
        kind_keyword="",
        hdi_flag="use_hdi",
        level_keywords=("prob", "prob"),
        level_positions=(old_position, new_position),
        is_figure=is_figure,
        columns=None if is_figure else _BAMBI_COLUMNS,
    )


ROWS = {
    "arviz.summary": IntervalFunction(
        has_headers=True,
        equal_tailed_when=(
            Condition("stat_focus", ("median",)),
            Condition("kind", ("all_median", "stats_median")),
        ),
        hidden_when=((Condition("kind", ("diagnostics", "diagnostics_median", "mc_diagnostics")),),),
    ),
    **{f"arviz.{kind}": _make_kind_row(kind) for kind in KINDS},
    **{f"arviz.azstats.{kind}": _make_kind_row(kind, 0) for kind in KINDS},
    **{f"arviz.array_stats.{kind}": _make_kind_row(kind, 1) for kind in KINDS},
    "arviz.ci_in_rope": _STATISTIC,
    "arviz.bayesian_r2": _R2,
    "arviz.residual_r2": _R2,
    "arviz.loo_r2": _R2,
    "arviz.plot_posterior": _PLOT,
    "arviz.plot_density": _PLOT,
    "arviz.plot_violin": _PLOT,
    "arviz.plot_dot": replace(_PLOT, shown_when=((Condition("point_interval", (True,)),), ())),
    "arviz.plot_hdi": replace(_make_kind_row("hdi"), is_figure=True, hidden_when=((Condition("hdi_data"),),)),
    "arviz.plot_dist": replace(_PLOT, shown_when=((), None)),
    "arviz.plot_lm": replace(
        _PLOT,
        shown_when=((Condition("kind_pp", ("hdi",)), Condition("kind_model", ("hdi",))), None),
        hidden_when=(
            (Condition("visuals.ci_band", _OFF), *(Condition(line, (None, False)) for line in _BOUND_LINES)),
        ),
    ),
    "arviz.plot_pair": _RCPARAMS_ONLY,
    "arviz.plot_prior_posterior": _RCPARAMS_ONLY,
    "arviz.plot_ppc_dist": replace(
        _RCPARAMS_ONLY, shown_when=((), (Condition("visuals.observed_interval"),)), summarizes_observed=True
    ),
    "arviz.plot_psense_dist": _PLOT,
    "arviz.plot_ppc_tstat": _OPT_IN_PLOT,
    "arviz.plot_convergence_dist": _OPT_IN_PLOT,
    "arviz.plot_forest": replace(
        _TWO_BANDS, hidden_when=((Condition("visuals.trunk", _OFF), Condition("visuals.twig", _OFF)),)
    ),
    "arviz.plot_ppc_interval": _TWO_BANDS,
    "arviz.plot_loo_interval": replace(_TWO_BANDS, ignores_hdi=True),
    "arviz.plot_ppc_pava": _LEVEL_ONLY,
    "arviz.plot_ppc_pava_residuals": _LEVEL_ONLY,
    "arviz.plot_loo_pava": _LEVEL_ONLY,
    "arviz.plot_ppc_rootogram": _LEVEL_ONLY,
    "arviz.plot_loo_pit": _REFERENCE_BAND,
    "arviz.plot_bpv": _REFERENCE_BAND,
    "arviz.plot_ecdf": _REFERENCE_BAND,
    "arviz.plot_ppc_pit": _REFERENCE_BAND,
    "arviz.plot_ecdf_pit": _REFERENCE_BAND,
    "arviz.plot_ppc_dist_pit": _REFERENCE_BAND,
    "arviz.plot_psense_quantities": _REFERENCE_BAND,
    "arviz.add_bands": _REFERENCE_BAND,
    "arviz.plot_ts": _REFERENCE_BAND,
    "bambi.interpret.plot_cap": replace(
        _make_bambi_row(6, 6, is_figure=True), level_keywords=("hdi_prob", "hdi_prob")
    ),
    # Up to Bambi 0.17, the columns are named `lower_3.0%` and `upper_97.0%` at any level.
    "bambi.interpret.predictions": replace(
        _make_bambi_row(7, 6), columns=replace(_BAMBI_COLUMNS, is_reliable=False)
    ),
    "bambi.interpret.comparisons": _make_bambi_row(7, 8),
    "bambi.interpret.slopes": _make_bambi_row(8, 9),
    "bambi.interpret.plot_predictions": _make_bambi_row(8, 6, is_figure=True),
    "bambi.interpret.plot_comparisons": _make_bambi_row(8, 8, is_figure=True),
    "bambi.interpret.plot_slopes": _make_bambi_row(9, 9, is_figure=True),
}
