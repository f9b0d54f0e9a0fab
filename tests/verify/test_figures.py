"""Test that `verify` compares figure content between ArviZ 0.23 and 1.4. Each case is one cell."""

import pytest

from arviz_audit import api
from tests.commandline import Project
from tests.rerun.notebooks import commit_all, write_notebook
from tests.verify.ports import get_differences, verify_cells

SETUP = """
import arviz as az, matplotlib.pyplot as plt, numpy as np, xarray as xr
rng = np.random.default_rng(0)
def create_draws(chain_count, scale):
    shape = (chain_count, 150)
    return {
        "rate": scale * rng.beta(2, 18, shape),
        "shift": rng.normal(0.3, scale, shape),
        "count": rng.poisson(4 * scale, shape),
        "effect": rng.normal([1.7, 0, -1], scale, (*shape, 3)),
    }
def create_outcomes(shape, scale):
    return {"y": rng.normal(0, scale, (*shape, 40)), "hits": rng.poisson(3 * scale, (*shape, 40))}
def create_fit():
    groups = {
        "posterior": create_draws(2, 1),
        "prior": create_draws(1, 2),
        "posterior_predictive": create_outcomes((2, 150), 1),
        "prior_predictive": create_outcomes((1, 150), 1.1),
        "observed_data": create_outcomes((), 1),
        "sample_stats": {"diverging": np.zeros((2, 150), bool)},
        "log_likelihood": {"y": rng.normal(-1.5, 0.1, (2, 150, 40))},
    }
    labels = {"coords": {"site": ["north", "east", "south"]}, "dims": {"effect": ["site"]}}
    return CONVERSION
fit, other_fit = create_fit(), create_fit()
rate, shift = fit.posterior["rate"].values.ravel(), fit.posterior["shift"].values.ravel()
x = np.array([0.0, 3, 1, 2, 5, 4])
line = fit.posterior["shift"] + fit.posterior["rate"] * xr.DataArray(x, dims="point")
truth = np.array([1.5, 0.1, -0.8])
"""
OLD_SETUP = SETUP.replace("CONVERSION", "az.from_dict(**groups, **labels)")
NEW_SETUP = (
    SETUP.replace("CONVERSION", "az.from_dict(groups, **labels)")
    + """
HDI = {"ci_kind": "hdi", "ci_prob": 0.94}
FOREST = {"ci_kind": "hdi", "ci_probs": (0.5, 0.94), "point_estimate": "median"}
def label_interval(pc, level="94% HDI"):
    def label(bounds, target):
        target.set_xlabel("{} [{:.2f}, {:.2f}]".format(level, *bounds.values))
    pc.map(label, data=az.hdi(pc.data, prob=0.94), store_artist=False)
    return pc
def label_share(pc, value):
    def label(draws, target):
        target.text(value, 0, f"{float((draws > value).mean()):.0%} above")
    pc.map(label, store_artist=False)
    return pc
def plot_rate(**options):
    return label_interval(az.plot_dist(fit, var_names="rate", **HDI | options))
def plot_effects(**options):
    return az.plot_forest(fit, var_names="effect", **FOREST | options).get_target(None, {"column": "forest"})
def fill_band(prob=0.94, order=np.argsort(x)):
    plt.fill_between(x[order], *az.hdi(line, prob=prob).transpose("ci_bound", ...)[:, order])
"""
)
POSTERIOR = "az.plot_posterior(fit, var_names='rate'{});".format
FOREST = "(ax,) = az.plot_forest(fit, var_names='effect', combined=True{})\n".format
TRACE = "az.plot_trace(fit, var_names=['rate', 'effect', 'count']{});".format
NATIVE_TRACE = "az.plot_trace_dist(fit, var_names=['rate', 'effect', 'count'])"
PAIR = "az.plot_pair(fit, var_names=['rate', 'shift']{});".format
PPC = "az.plot_ppc(fit, var_names='{}', num_pp_samples=20{});".format
NATIVE_PPC = "az.plot_ppc_dist(fit, var_names='{}', num_samples=20{});".format
MARKERS = "ax.plot(truth[::-1], ax.get_yticks(), 'ro');"
ROPE, ROPE_SHARE = (0.05, 0.1), {"rope": {"ci_prob": 1}}
MODELS = "az.plot_forest([fit, other_fit], model_names=['pooled', 'split'], var_names='rate', combined=True);"
NATIVE_MODELS = (
    "pc = az.plot_forest({'pooled': fit, 'split': other_fit}, var_names='rate', combined=True, **FOREST)"
)
COMPARE = "az.plot_compare(az.compare({{'first': fit, 'second': other_fit}}{}){});".format

EQUIVALENT_PORTS = {
    "posterior": (POSTERIOR(""), "plot_rate();"),
    "all variables": ("az.plot_posterior(fit);", "label_interval(az.plot_dist(fit, **HDI));"),
    "prior": (POSTERIOR(", group='prior'"), "plot_rate(group='prior');"),
    "median": (POSTERIOR(", point_estimate='median'"), "plot_rate(point_estimate='median');"),
    "mode": (POSTERIOR(", point_estimate='mode'"), "plot_rate(point_estimate='mode');"),
    "ref_val": (POSTERIOR(", ref_val=0.1"), "az.add_lines(label_share(plot_rate(), 0.1), 0.1);"),
    "share as a fraction": (
        POSTERIOR(", ref_val=0.1"),
        "az.add_lines(plot_rate(), 0.1); plt.title(f'P(rate > 0.1) = {(rate > 0.1).mean():.2f}');",
    ),
    "small share": (POSTERIOR(", ref_val=0.27"), "az.add_lines(label_share(plot_rate(), 0.27), 0.27);"),
    "rope": (POSTERIOR(f", rope={ROPE}"), f"plot_rate(rope={ROPE}, stats={ROPE_SHARE});"),
    "array": (
        "az.plot_posterior(rate);",
        "label_interval(az.plot_dist(az.convert_to_datatree(rate.reshape(1, -1)), **HDI));",
    ),
    "replaced title": (POSTERIOR("") + "plt.title('Result');", "plot_rate(); plt.title('Result');"),
    "forest": ("az.plot_forest(fit);", "az.plot_forest(fit, **FOREST);"),
    "forest of models": (MODELS, NATIVE_MODELS + "\npc.add_legend('model');"),
    "forest rope": (FOREST(", rope=(-0.1, 0.1)"), "plot_effects(combined=True).axvspan(-0.1, 0.1);"),
    "markers at ticks": (
        FOREST("") + MARKERS,
        "ax = plot_effects(combined=True)\n"
        "ax.set_yticks(sorted({y for one in ax.lines for y in one.get_ydata()}))\n" + MARKERS,
    ),
    "lines at rows": (
        "(ax,) = az.plot_forest(fit, var_names='effect')\n"
        "for y, value in zip(ax.get_yticks(), truth[::-1]):\n    ax.vlines(value, y - 0.45, y + 0.45)",
        "ax = plot_effects()\n"
        "for y, value in zip([1.8, 0.8, -0.2], truth):\n    ax.vlines(value, y - 0.45, y + 0.45)",
    ),
    "trace": (TRACE(""), NATIVE_TRACE),
    "trace lines": (
        "az.plot_trace(fit, var_names='rate', lines=[('rate', {}, 0.1)]);",
        "az.plot_trace_dist(fit, var_names='rate').get_target('rate', {'column': 'dist'}).axvline(0.1);",
    ),
    "ppc": (PPC("y", ""), NATIVE_PPC("y", ", kind='kde'")),
    "ppc of counts": (PPC("hits", ""), NATIVE_PPC("hits", ", kind='hist'")),
    "cumulative ppc": (PPC("y", ", kind='cumulative'"), NATIVE_PPC("y", ", kind='ecdf'")),
    "prior ppc": (PPC("y", ", group='prior'"), NATIVE_PPC("y", ", kind='kde', group='prior_predictive'")),
    "pair": (PAIR(""), PAIR(", marginal=False")),
    "pair with divergences": (PAIR(", divergences=True"), PAIR(", visuals={'divergence': True}")),
    "pair with marginals": (PAIR(", marginals=True"), PAIR("")),
    "pair contours": (PAIR(", kind='kde'"), PAIR(", visuals={'contour': True, 'scatter': False}")),
    "smoothed band": ("az.plot_hdi(x, line);", "fill_band()"),
    "given band": ("az.plot_hdi(x, hdi_data=az.hdi(line.rename('mu')));", "fill_band()"),
    "kde": (
        "az.plot_kde(rate, label='control');",
        "plt.plot(*az.kde(rate)[:2], label='control'); plt.legend();",
    ),
    "integer dist": (
        "az.plot_dist(fit.posterior['count']);",
        "plt.hist(fit.posterior['count'].values.ravel());",
    ),
    "prior and posterior": (
        "az.plot_dist_comparison(fit, var_names=['rate']);",
        "az.plot_prior_posterior(fit, var_names=['rate']);",
    ),
    "rank": "az.plot_rank(fit, var_names='rate');",
    "autocorrelation": "az.plot_autocorr(fit, var_names='rate');",
    "ess": "az.plot_ess(fit, var_names='effect');",
    "parallel": "az.plot_parallel(fit, var_names=['rate', 'shift']);",
    "bayes factor": ("az.plot_bf(fit, var_name='shift');", "az.plot_bf(fit, var_names='shift');"),
    "comparison": (COMPARE("", ""), COMPARE(", round_to='none'", ", relative_scale=False")),
}
# Each case is (source before the port, source after it, substrings of one difference's old and new values).
DIFFERING_PORTS = {
    "other variable": (
        POSTERIOR(", hdi_prob='hide'"),
        "az.plot_dist(fit, var_names='shift');",
        "`rate` in posterior",
        "`shift` in posterior",
    ),
    "other group": (
        "az.plot_pair(fit, var_names=['rate', 'shift'], group='prior');",
        PAIR(""),
        "`rate` in prior",
        "`rate` in posterior",
    ),
    "other fit": (TRACE(""), NATIVE_TRACE.replace("fit", "other_fit"), "`rate`", "`rate`"),
    "added variable": (TRACE(""), "az.plot_trace_dist(fit);", "without", "`shift`"),
    "other predictive group": (
        PPC("hits", ", group='prior'"),
        NATIVE_PPC("hits", ", kind='hist'"),
        "`hits` in prior_predictive",
        "`hits` in posterior_predictive",
    ),
    "other parallel variable": (
        "az.plot_parallel(fit, var_names=['rate', 'shift']);",
        "az.plot_parallel(fit, var_names=['rate', 'count']);",
        "`shift`",
        "`count`",
    ),
    "other array": ("az.plot_kde(rate);", "plt.plot(*az.kde(shift)[:2]);", "300 values", "without"),
    "dropped observations": (
        PPC("y", ", group='prior', observed=True"),
        NATIVE_PPC("y", ", group='prior_predictive'"),
        "distribution of `y` in observed_data",
        "without",
    ),
    "dropped ref_val": (POSTERIOR(", ref_val=0"), "plot_rate();", "`ref_val` marked at 0", "without"),
    "dropped rope": (POSTERIOR(f", rope={ROPE}"), "plot_rate();", "`rope` marked at 0.05", "without"),
    "dropped forest rope": (
        FOREST(", rope=(-0.1, 0.1)"),
        "plot_effects(combined=True);",
        "`rope`",
        "without",
    ),
    "dropped trace lines": (TRACE(", lines=[('rate', {}, 0.1)]"), NATIVE_TRACE, "`lines`", "without"),
    "dropped reference point": (
        PAIR(", reference_values={'rate': 0.1, 'shift': 0.3}"),
        PAIR(", marginal=False"),
        "`reference_values` marked at 0.1",
        "without",
    ),
    "dropped share": (POSTERIOR(", ref_val=0.1"), "az.add_lines(plot_rate(), 0.1);", "<0.1<", "not print"),
    "dropped share of zero": (
        "az.plot_posterior(fit, var_names='count', ref_val=-1, point_estimate=None);",
        "az.add_lines(label_interval(az.plot_dist(fit, var_names='count', **HDI)), -1);",
        "<-1<",
        "not print",
    ),
    "share of the interval": (
        POSTERIOR(f", rope={ROPE}"),
        f"plot_rate(rope={ROPE});",
        "in ROPE",
        "not print",
    ),
    "dropped bounds": (POSTERIOR(""), "az.plot_dist(fit, var_names='rate', **HDI);", "bound", "not print"),
    "wrong level label": (POSTERIOR(""), "label_interval(plot_rate(), '89% ETI');", "94% HDI", "89% ETI"),
    "mean for median": (
        POSTERIOR(", point_estimate='median'"),
        "plot_rate();",
        "the median 0.0",
        "the mean instead",
    ),
    "forest mean": (
        FOREST(""),
        "plot_effects(combined=True, point_estimate=None);",
        "the median",
        "the mean instead",
    ),
    "dropped r_hat": (
        FOREST(", r_hat=True").replace("(ax,)", "_"),
        "plot_effects(combined=True);",
        "r_hat",
        "without",
    ),
    "dropped model names": (MODELS, NATIVE_MODELS, "label `pooled`", "without"),
    "dropped legend": (
        "az.plot_kde(rate, label='control');",
        "plt.plot(*az.kde(rate)[:2]);",
        "`control`",
        "without",
    ),
    "dropped marginals": (
        PAIR(", marginals=True"),
        PAIR(", marginal=False"),
        "distribution of `rate`",
        "without",
    ),
    "dropped densities": (TRACE(""), TRACE(""), "distribution of `rate`", "without"),
    "dropped traces": (
        "az.plot_trace(fit, var_names='rate');",
        "az.plot_dist(fit, var_names='rate');",
        "each draw of `rate`",
        "without",
    ),
    "band of another level": (
        "az.plot_hdi(x, hdi_data=az.hdi(line.rename('mu')));",
        "fill_band(None)",
        "band",
        "without",
    ),
    "unsorted band": ("az.plot_hdi(x, line);", "fill_band(order=np.arange(6))", "band", "without"),
    "relative comparison": (COMPARE("", ""), COMPARE(", round_to='none'", ""), "ELPD -6", "without"),
    "markers on other rows": (
        FOREST("") + MARKERS,
        "plot_effects(combined=True).plot(truth, [0, 1, 2], 'ro');",
        "plot(-0.8, 0.1, 1.5",
        "plot(1.5, 0.1, -0.8",
    ),
    # This case must be last, since it changes the Matplotlib backend.
    "figure that is never displayed": (
        "%matplotlib agg\n" + POSTERIOR(", ref_val=0"),
        "%matplotlib agg\nplot_rate();",
        "`ref_val`",
        "without",
    ),
}
MIGRATED_CELLS = [
    POSTERIOR(f", ref_val=0.1, rope={ROPE}, point_estimate='median'"),
    "az.plot_posterior(fit, ref_val={'effect': [{'site': 'east', 'ref_val': 0}]}, point_estimate='mode');",
    FOREST(", rope=(-0.1, 0.1)") + MARKERS,
    "az.plot_forest(fit, r_hat=True, ess=True);",
    "az.plot_forest(fit, var_names='effect', kind='ridgeplot');",
    MODELS,
    TRACE(", lines=[('rate', {}, 0.1)]"),
    TRACE(", compact=False, combined=True, kind='rank_bars'"),
    PAIR(", marginals=True, point_estimate='median', reference_values={'rate': 0.1, 'shift': 0.3}"),
    PAIR(", kind=['hexbin', 'kde']"),
    PPC("y", "") + "print(np.random.rand())",
    PPC("hits", ", group='prior', observed=True"),
    PPC("y", ", kind='cumulative'"),
    "az.plot_bpv(fit, var_names='y', kind='t_stat');",
    "az.plot_bpv(fit);",
    "az.plot_hdi(x, line);",
    "az.plot_kde(rate, label='control'); az.plot_dist(shift, label='treated');",
    "az.plot_kde(np.tile(rate, 30) + rng.normal(0, 0.01, 9000), np.tile(shift, 30));",
    "az.plot_dist(fit.posterior['count']);",
    "az.plot_density([fit, other_fit], data_labels=['pooled', 'split'], var_names=['rate']);",
    "az.plot_dist_comparison(fit, var_names=['rate']);",
    "az.plot_bf(fit, var_name='shift', ref_val=0);",
    "az.plot_rank(fit, var_names='rate'); az.plot_autocorr(fit, var_names='rate');",
    "az.plot_ess(fit, var_names='rate'); az.plot_parallel(fit, var_names=['rate', 'shift']);",
    COMPARE("", ""),
]


@pytest.fixture(scope="module")
def verification(old_python, new_python, tmp_path_factory):
    cases = {"setup": (OLD_SETUP, NEW_SETUP)} | EQUIVALENT_PORTS
    cases |= {name: case[:2] for name, case in DIFFERING_PORTS.items()}
    return verify_cells(old_python, new_python, tmp_path_factory.mktemp("figures"), cases)


@pytest.mark.parametrize("name", EQUIVALENT_PORTS)
def test_native_port_with_the_same_content_has_no_difference(verification, name):
    assert get_differences(verification, name) == []


@pytest.mark.parametrize("name", DIFFERING_PORTS)
def test_port_that_changes_content_differs(verification, name):
    expected_old, expected_new = DIFFERING_PORTS[name][2:]
    reported = get_differences(verification, name)
    assert any(expected_old in old and expected_new in new for old, new in reported), reported


def test_figures_ported_by_migrate_are_the_same(old_python, new_python, tmp_path):
    path = write_notebook(tmp_path / "plots.ipynb", OLD_SETUP, *MIGRATED_CELLS)
    commit_all(tmp_path)
    Project(tmp_path, {}).run_cli("migrate")
    [verified] = api.verify(path, old_python=old_python, python=new_python).verified
    assert (verified.status, verified.cause, verified.differences) == ("same", "", ())
    assert len(verified.figures) > len(MIGRATED_CELLS)
