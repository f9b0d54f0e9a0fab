"""Third-party interval functions: the inferred interval of each row, and its match to the real signature."""

import json
from pathlib import Path

import pytest

from arviz_audit.analysis.call_models.level_arguments import parse_levels
from arviz_audit.analysis.model.values import Const, make_list
from arviz_audit.libraries.interval_functions.third_party import ROWS
from tests.commandline import Project
from tests.support import (
    build_context,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    build_script,
    run_lint,
    run_prose_rules,
)

SIGNATURES = json.loads(Path(__file__).with_name("signatures.json").read_text())
IMPORTS = """import preliz as pz, bambi as bmb, pymc_bart as pmb, causalpy as cp, numpyro, pyro, corner, bilby
import seaborn as sns, cmdstanpy, empiricaldist, scipy
from pymc_marketing.mmm import MMM
from meridian.analysis import analyzer, visualizer
law, mmm, its = pz.Gamma(2, 1), MMM.load("mmm.nc"), cp.InterruptedTimeSeries(data)
# the HDI
"""
CHANGED_DEFAULT = "94% HDI / 89% ETI"
EXPECTED_INTERVALS = {
    "law.hdi()": "94% HDI / 89% HDI",
    "law.eti(0.5)": "50% ETI",
    "law.summary()": CHANGED_DEFAULT,
    "law.summary(0.8, 'hdi')": "80% HDI",
    "law.summary(interval=[0.05, 0.95])": "90% interval",
    "law.plot_pdf()": None,
    "law.plot_pdf(pointinterval=True)": CHANGED_DEFAULT,
    "law.plot_cdf(None, True, 'eti', [0.5, 0.9])": "90% ETI",
    "law.plot_interactive()": CHANGED_DEFAULT,
    "law.plot_interactive(pointinterval=False)": None,
    "pz.maxent(pz.Gamma(), 1, 5)": "94% interval / 89% interval",
    "pz.maxent(pz.Gamma(), 1, 5, 0.8)": "80% interval",
    "pz.rcParams['stats.ci_prob'] = level\nlaw.hdi()": "HDI",
    "model.plot_priors()": CHANGED_DEFAULT,
    "model.plot_priors(hdi_prob=0.9, ci_kind='hdi')": "90% HDI",
    "pmb.plot_pdp(mu, X, alpha=0.3)": "94% HDI / 89% HDI",
    "pmb.compute_variable_importance(idata, mu, X)": "94% HDI / 89% HDI",
    "pmb.plot_variable_importance(vi)": "94% HDI / 89% HDI",
    "its.print_coefficients()": "94% ETI",
    "its.summary()": "94% ETI",
    "its.plot()": "94% HDI",
    "its.plot(ci_prob=0.8, ci_kind='eti')": "80% ETI",
    "cp.StaggeredDifferenceInDifferences(data).plot()": "94% ETI",
    "result.effect_summary()": "95% HDI",
    "result.effect_summary(alpha=0.1)": "90% HDI",
    "its.get_plot_data(0.9)": "90% interval",
    "its.get_plot_data_bayesian()": "94% interval",
    "its.analyze_persistence()": "HDI",
    "mmm.plot.posterior_predictive()": "85% HDI",
    "mmm.plot.prior_predictive(hdi_prob=0.5)": "50% HDI",
    "mmm.plot_suite = 'new'\nmmm.plot.posterior_predictive()": "interval",
    "mmm.plot.contributions_over_time(['x'], 0.9)": "90% HDI",
    "mmm.plot.saturation_curves(curve, hdi_probs=[0.5, 0.9])": "90% HDI",
    "mmm.plot.sensitivity_analysis()": "94% HDI",
    "mmm.plot.uplift_curve()": "94% HDI",
    "mmm.plot.marginal_curve()": "94% HDI",
    "mmm.plot.channel_contribution_share_hdi(0.8)": "80% HDI",
    "mmm.plot.residuals_over_time()": "94% HDI",
    "mmm.plot_interactive.contributions()": "94% HDI",
    "mmm.plot_interactive.roas()": "94% HDI",
    "mmm.plot_interactive.posterior_predictive()": "94% HDI",
    "mmm.summary.roas()": "94% interval",
    "mmm.summary.contributions([0.8])": "80% interval",
    "mmm.summary.posterior_predictive()": "94% interval",
    "mmm.plot_posterior_predictive()": "94% HDI",
    "mmm.plot_prior_predictive(hdi_list=[0.9])": "90% HDI",
    "mmm.plot_channel_contribution_share_hdi()": "94% HDI",
    "adstock.plot_curve(curve)": "94% HDI / 89% HDI",
    "clv.fit_summary()": CHANGED_DEFAULT,
    "numpyro.diagnostics.hpdi(x)": "90% HDI",
    "numpyro.diagnostics.summary(x, 0.89)": "89% HDI",
    "numpyro.diagnostics.print_summary(x)": "90% HDI",
    "numpyro.infer.MCMC(kernel).print_summary(0.8)": "80% HDI",
    "fitted.print_summary()": "90% HDI",
    "pyro.ops.stats.hpdi(x, 0.89)": "89% HDI",
    "pyro.ops.stats.pi(x, prob=0.89)": "89% ETI",
    "pyro.infer.mcmc.util.summary(x)": "90% HDI",
    "pyro.infer.MCMC(kernel).summary(prob=0.5)": "50% HDI",
    "cmdstanpy.CmdStanModel(stan_file=f).sample(data).summary()": "90% ETI",
    "cmdstanpy.from_csv(f).summary(percentiles=(2.5, 50, 97.5))": "95% ETI",
    "analyzer.Analyzer(m).summary_metrics()": "90% ETI",
    "analyzer.Analyzer(m).response_curves(confidence_level=0.8)": "80% ETI",
    "analyzer.Analyzer(m).adstock_decay(0.8)": "80% ETI",
    "analyzer.Analyzer(m).hill_curves()": "90% ETI",
    "visualizer.ModelFit(m).plot_model_fit()": "90% ETI",
    "visualizer.MediaSummary(m, 0.8)": "80% ETI",
    "visualizer.MediaEffects(m).plot_response_curves()": "90% ETI",
    "visualizer.MediaEffects(m).plot_adstock_decay()": "90% ETI",
    "visualizer.MediaEffects(m).plot_hill_curves(0.5)": "50% ETI",
    "corner.corner(x)": None,
    "corner.corner(x, show_titles=True)": "68% ETI",
    "corner.corner(x, quantiles=[0.05, 0.5, 0.95])": "90% ETI",
    "corner.quantile(x, [0.05, 0.95])": "90% ETI",
    "result.get_one_dimensional_median_and_error_bar('m')": "68% ETI",
    "pmf.credible_interval(0.9)": "90% ETI",
    "scipy.stats.bayes_mvs(x)": "90% ETI",
    "scipy.stats.bayes_mvs(x, alpha=0.95)": "95% ETI",
    "scipy.stats.quantile(x, [0.1, 0.9])": "80% ETI",
    "sns.lineplot(data, errorbar='pi')": "95% ETI",
    "sns.barplot(data, errorbar=('pi', 89))": "89% ETI",
    "sns.pointplot(data, errorbar=('ci', 89))": "interval",
    "sns.catplot(data, errorbar=('pi', 50))": "50% ETI",
    "bmb.plots.plot_cap(model, idata, 'x', hdi_prob=0.9)": "90% HDI",
    "az.plot_pair(d, visuals={'credible_interval': True})": "89% ETI",
    "az.plot_pair(d)": None,
    "az.plot_prior_posterior(d, visuals={'credible_interval': {}})": "89% ETI",
    "az.plot_lm(d, ci_prob=0.8, visuals={'ci_band': False, 'ci_bounds': True})": "80% ETI",
    "az.plot_lm(d, ci_prob=0.8, visuals={'ci_band': False})": None,
    "az.plot_forest(d, prob=0.94)": "interval",  # raises on both major versions
    "az.summary(d, hdi_prob=0.9, ci_prob=0.9)": "interval",
}


@pytest.mark.parametrize("code", EXPECTED_INTERVALS)
def test_call_resolves_to_expected_interval(code, tmp_path):
    intervals = build_context(tmp_path, build_script(IMPORTS + code)).resolution.intervals
    actual = [" / ".join(map(str, interval.current_specs)) for interval in intervals]
    assert actual == ([EXPECTED_INTERVALS[code]] if EXPECTED_INTERVALS[code] else [])


@pytest.mark.parametrize("name", ROWS)
def test_row_has_test_case_and_matches_recorded_signature(name):
    row, signature = ROWS[name], SIGNATURES[name]
    assert any(f"{name.rpartition('.')[2]}(" in code for code in EXPECTED_INTERVALS)
    parameters, keyword = signature["parameters"].split(), row.level_keywords[1]
    positions = {keyword: row.level_positions and row.level_positions[1], row.kind_keyword: row.kind_position}
    conditions = [
        *(row.shown_when[1] or ()),
        *(condition for group in row.hidden_when for condition in group),
    ]
    positions |= {condition.argument: condition.position for condition in conditions}
    for argument, position in positions.items() if not row.has_headers else ():  # forwarded to ArviZ
        assert not argument or argument in parameters
        assert position is None or parameters[position] == argument
    default = signature["defaults"].get(keyword)
    if default is not None and row.defaults[1].level:
        value = make_list(list(map(Const, default))) if isinstance(default, list) else Const(default)
        assert parse_levels(value, row.level_format)[-1] == row.defaults[1].level


def test_same_named_method_of_unrelated_object_is_ignored(tmp_path):
    code = "import causalpy, preliz\nprint('80% HDI', table.summary(), table.hdi(), fit.print_summary())"
    assert run_prose_rules(tmp_path, build_script(code)) == []


@pytest.mark.parametrize(
    ("pin", "code", "expected"),
    [
        ("preliz>=0.23", "pz.Gamma(2, 1).hdi()  # the 94% HDI", ["AZ101", "AZ201"]),
        ("preliz==0.22.0", "pz.Gamma(2, 1).hdi()  # the 94% HDI", ["AZ101", "AZ202"]),
        ("preliz", "pz.Gamma(2, 1).hdi()  # the 95% HDI", ["AZ101", "AZ201"]),
        ("preliz>=0.23", "az.rcParams['stats.ci_prob'] = 0.94; pz.Gamma(2, 1).hdi()", ["AZ101"]),
        ("preliz>=0.23", "pz.Gamma(2, 1).hdi(0.94)  # the 94% HDI", []),
        ("pymc-bart==0.9.2", "pmb.plot_pdp(mu, X)  # the 94% HDI", ["AZ101", "AZ202"]),
        ("arviz>=1.3", "pmb.plot_pdp(mu, X)  # the 94% HDI", ["AZ101", "AZ201"]),
        ("arviz>=1.3", "az.rcParams['stats.ci_prob'] = 0.94; pmb.plot_pdp(mu, X)  # the 94% HDI", []),
        ("numpyro", "numpyro.diagnostics.hpdi(x)", []),
    ],
)
def test_only_changed_default_is_reported(pin, code, expected, tmp_path):
    text = build_script(f"import preliz as pz, pymc_bart as pmb, numpyro\n{code}")
    assert [rule for rule, _ in run_lint(tmp_path, text, files={"requirements.txt": pin})] == expected


@pytest.mark.parametrize(
    "code", ["pz.Gamma(2, 1).summary()", "def show():\n    pz.Gamma(2, 1).plot_interactive()"]
)
def test_changed_default_is_reported_without_arviz_import_or_claim(code, tmp_path):
    report = Project(tmp_path, {"a.py": f"import preliz as pz\n{code}\n"}).get_json_report()
    assert [finding["code"] for finding in report["findings"]] == ["AZ101"]


def test_prelizrc_overrides_default_level(tmp_path):
    text = build_script("import preliz as pz\npz.Gamma(2, 1).hdi()  # the 80% HDI")
    assert run_lint(tmp_path, text, files={"prelizrc": "stats.ci_prob: 0.8"}) == []


def test_version_in_saved_output_determines_default_level(tmp_path):
    cells = (
        build_executed_cell("import preliz as pz\nprint('94% HDI', pz.Gamma(2, 1).hdi())", ""),
        build_executed_cell("", "preliz: 0.24.0"),
    )
    assert run_prose_rules(tmp_path, build_notebook(*cells)) == [("AZ201", 2)]


NUMPYRO_TABLE = """
                mean       std    median      5.0%     95.0%     n_eff     r_hat
     slope      0.51      0.10      0.51      0.35      0.67    900.12      1.00
"""
STAN_TABLE = "        Mean   MCSE  StdDev    5%   50%   95%\nslope   0.51  0.002    0.10  0.35  0.51  0.67"
BAMBI_TABLE = "       estimate  lower_3.0%  upper_97.0%\nslope      0.51        0.35         0.67"


@pytest.mark.parametrize(
    ("code", "table", "text", "expected"),
    [
        ("m.print_summary(level)", NUMPYRO_TABLE, "The table shows the 95% HDI.", ["AZ201"]),
        ("m.print_summary(level)", NUMPYRO_TABLE, "The table shows the 90% HDI.", []),
        ("m.print_summary(0.8)", NUMPYRO_TABLE, "The table shows the 90% HDI.", ["AZ302"]),
        ("m.print_summary()", NUMPYRO_TABLE, "The 90% HDI of `slope` is 0.62 to 0.95.", ["AZ301"]),
        ("cmdstanpy.from_csv(f).summary()", STAN_TABLE, "The 90% HDI of `slope` is 0.35 to 0.67.", ["AZ201"]),
        ("bmb.interpret.slopes(m, d, 'x', prob=p)", BAMBI_TABLE, "The table shows the 95% HDI.", ["AZ201"]),
        ("bmb.interpret.predictions(m, d, prob=0.5)", BAMBI_TABLE, "The table shows the 50% HDI.", []),
    ],
)
def test_claim_is_checked_against_saved_third_party_table(code, table, text, expected, tmp_path):
    cells = (
        "import numpyro, cmdstanpy, bambi as bmb",
        build_executed_cell(code, table),
        build_markdown_cell(text),
    )
    assert [rule for rule, _ in run_lint(tmp_path, build_notebook(*cells))] == expected


@pytest.mark.parametrize(
    ("pin", "code", "expected"),
    [
        ("pymc3==3.6", "pm.plot_posterior(t)", "95% HDI"),
        ("pymc3==3.7", "pm.plot_posterior(t)", "94% HDI"),
        ("pymc3==3.7", "pm.summary(t)", "95% HDI"),
        ("pymc3==3.7", "pm.hpd(x)", "95% HDI"),
        ("pymc3==3.7", "pm.hpd(x, 0.11)", "89% HDI"),
        ("pymc3==3.8", "pm.summary(t, varnames=['a'])", "94% HDI"),
        ("pymc3==3.8", "pm.hpd(x)", "94% HDI"),
        ("pymc3", "pm.hpd(x, 0.89)", "89% HDI"),
        ("pymc3", "pm.hpd(x, credible_interval=0.5)", "50% HDI"),
        ("pymc3", "pm.hpd(x)", "95% HDI / 94% HDI"),
        ("pymc3", "pm.summary(t, varnames=['a'])", "95% HDI / 94% HDI"),
    ],
)
def test_pymc3_interval_depends_on_pinned_release(pin, code, expected, tmp_path):
    text = build_script(f"import pymc3 as pm\n{code}")
    (interval,) = build_context(tmp_path, text, files={"requirements.txt": pin}).resolution.intervals
    assert " / ".join(map(str, interval.current_specs)) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("az.rcParams['stats.ci_prob'] = 0.8\nimport bambi as bmb", "80% HDI"),
        ("import bambi as bmb\naz.rcParams['stats.ci_prob'] = 0.8", "89% HDI"),
    ],
)
def test_bambi_reads_default_level_at_import_time(code, expected, tmp_path):
    text = build_script(f"{code}\nbmb.interpret.predictions(model, idata)")
    assert [
        str(interval.current_specs[0])
        for interval in build_context(tmp_path, text, arviz="1").resolution.intervals
    ] == [expected]
