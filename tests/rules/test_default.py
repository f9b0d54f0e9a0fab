import pytest

from arviz_audit.engine.runner import lint_document
from tests.support import (
    build_context,
    build_document,
    build_executed_cell,
    build_notebook,
    build_script,
    build_settings,
    run_lint,
)

REPORTED_CALLS = [
    "az.summary(d)",
    "az.summary(d, ci_prob=0.89)",
    "az.summary(d, ci_kind='eti')",
    "az.summary(d, stat_focus='median')",
    "az.hdi(d)",
    "az.hdi(d, prob=None)",
    "az.eti(d)",
    "az.stats.summary(d)",
    "az.plot_forest(d)",
    "az.plot_posterior(d)",
    "az.plot_hdi(x, y)",
    "az.plot_density(d)",
    "az.plot_violin(d)",
    "az.plot_dot(x, point_interval=True)",
    "az.plot_lm('y', d, kind_pp='hdi')",
    "az.plot_dist(d, var_names=['a'])",
    "az.plot_ppc_interval(d)",
    "az.plot_ppc_rootogram(d)",
    "az.ci_in_rope(d, (0, 1))",
    "az.bayesian_r2(d, 'mu')",
    "d.posterior.azstats.hdi()",
    "import arviz; arviz.summary(d)",
    "from arviz import summary as table; table(d)",
    "from arviz import *; hdi(d)",
    "import arviz_stats as azs; azs.summary(d)",
    "import arviz_plots as azp; azp.plot_dist(d)",
    "import pymc as pm; pm.summary(d)",
    "import pymc as pm; pm.stats.hdi(d)",
    "from pymc.plots import plot_forest; plot_forest(d)",
    "import bambi as bmb; bmb.interpret.plot_predictions(m, d, 'x')",
    "from bambi.interpret import slopes; slopes(m, d, 'x')",
    "from functools import partial; s = partial(az.summary, round_to=2); s(d)",
    "f = az.hdi; f(d)",
    "options = dict(round_to=2); az.summary(d, **options)",
    "az.rcParams['stats.ci_prob'] = 0.9; az.summary(d)",
    "import preliz as pz; pz.rcParams['stats.ci_prob'] = 0.9; az.hdi(d)",
    "def f(d, prob=None): return az.hdi(d, prob)",
    "g = lambda d: az.hdi(d)",
    "rows = [az.hdi(x) for x in xs]",
    "print(f'{az.hdi(x)}')",
    "%time az.summary(d)",
    "table = %time az.summary(d)",
]
UNREPORTED_CALLS = [
    "az.summary(d, ci_prob=0.89, ci_kind='eti')",
    "az.summary(d, kind='diagnostics')",
    "az.summary(d, None, None, None, 'wide', 'diagnostics')",
    "az.summary(d, kind='all_median', ci_prob=0.9)",
    "az.hdi(d, 0.9)",
    "az.hdi(d, prob=level)",
    "az.plot_hdi(x, y, 0.9)",
    "az.plot_hdi(x, hdi_data=band)",
    "az.plot_posterior(d, hdi_prob='hide')",
    "az.plot_dist(d, visuals={'credible_interval': False})",
    "az.plot_dist(np.array(x))",
    "az.plot_dot(x)",
    "az.plot_ppc_tstat(d)",
    "az.plot_trace(d); az.plot_pair(d); az.plot_loo_pit(d); az.ess(d, prob=0.1)",
    "d.azstats.eti(0.5)",
    "az.summary(d, **options)",
    "def f(d, **options): return az.summary(d, **options)",
    "def f(az): return az.summary(d)",
    "az = load(); az.summary(d)",
    "model.summary(); summary(d); fit.hdi()",
    "import preliz as pz; pz.Normal(0, 1).hdi(0.9); pz.summary(x)",
    "from numpyro.diagnostics import summary; summary(d)",
    "import pymc3 as pm; pm.summary(trace, alpha=0.1)",
    "options = {'ci_prob': 0.9}; options['ci_kind'] = 'hdi'; az.summary(d, **options)",
    "from functools import partial; h = partial(az.hdi, prob=0.9); h(d)",
    "az.rcParams.update({'stats.ci_prob': 0.9, 'stats.ci_kind': 'hdi'}); az.summary(d)",
    "az.rcParams['stats.hdi_prob'] = 0.9; az.hdi(d)",
    "import bambi as bmb; bmb.interpret.predictions(m, d, prob=0.9)",
    "text = 'az.summary(d)'  # az.summary(d)",
]


@pytest.mark.parametrize("code", REPORTED_CALLS)
def test_call_that_depends_on_default_is_reported(code, tmp_path):
    assert run_lint(tmp_path, build_notebook(code)) == [("AZ101", 2)]


@pytest.mark.parametrize("code", UNREPORTED_CALLS)
def test_call_independent_of_default_is_not_reported(code, tmp_path):
    assert run_lint(tmp_path, build_notebook(code)) == []


def test_rc_context_applies_only_inside_with_block(tmp_path):
    code = "with az.rc_context({'stats.ci_prob': 0.5}):\n    az.hdi(a)\naz.hdi(b)"
    assert run_lint(tmp_path, build_script(code)) == [("AZ101", 4)]


def test_rcparams_write_applies_only_to_later_calls(tmp_path):
    assert run_lint(
        tmp_path, build_notebook("az.hdi(a)", "az.rcParams['stats.ci_prob'] = 0.9", "az.hdi(b)")
    ) == [("AZ101", 2)]


def test_arvizrc_and_an_imported_module_set_the_level(tmp_path):
    files = {"setup_plots.py": "import arviz as az\naz.rcParams['stats.ci_prob'] = 0.9"}
    assert run_lint(tmp_path, build_script("import setup_plots\naz.hdi(a)"), files=files) == []
    assert (
        run_lint(
            tmp_path, build_script("az.hdi(a)"), files={"arvizrc": "\ufeffstats.ci_prob : 0.9 # ours\r\n"}
        )
        == []
    )


def test_arviz_alias_is_resolved_through_local_star_import(tmp_path):
    files = {"common.py": "import arviz as az"}
    assert run_lint(tmp_path, "from common import *\naz.summary(d)\n", files=files) == [("AZ101", 2)]


def test_arviz_alias_is_resolved_through_run_magic(tmp_path):
    text = build_notebook("%run lib/setup.py", "az.summary(d)").replace("import arviz as az, ", "import ")
    assert run_lint(tmp_path, text, files={"lib/setup.py": "import arviz as az"}) == [("AZ101", 3)]


def test_level_narrowed_to_not_none_is_not_reported(tmp_path):
    code = "def f(x, prob=None):\n    if prob is not None:\n        return az.hdi(x, prob)"
    assert run_lint(tmp_path, build_script(code)) == []


def test_early_pymc3_summary_is_recognized_from_saved_output(tmp_path):
    table = "   mean  sd  mc_error  hpd_2.5  hpd_97.5\na   1.0 0.1       0.0      0.8       1.2"
    assert (
        run_lint(
            tmp_path, build_notebook("import pymc3 as pm", build_executed_cell("pm.summary(trace)", table))
        )
        == []
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pm.hpd(x, alpha=0.11)", ["89% HDI"]),
        ("pm.hpd(x)", ["95% HDI"]),
        ("pm.summary(t, varnames=['a']); pm.forestplot(t)", ["95% HDI", "95% HDI"]),
    ],
)
def test_early_pymc3_functions_use_pymc3_defaults(code, expected, tmp_path):
    text = build_notebook("import pymc3 as pm", code)
    assert [
        str(interval.current_specs[0]) for interval in build_context(tmp_path, text).resolution.intervals
    ] == expected
    assert run_lint(tmp_path, text) == []


def test_syntax_error_in_one_cell_does_not_affect_other_cells(tmp_path):
    text = build_notebook(
        "import arviz_stats as s\nx = (", "%%bash\naz.hdi(", "y = = 1", "!ls\ns.hdi(d)?\n", "s.hdi(d)"
    )
    assert run_lint(tmp_path, text) == [("AZ101", 6), ("AZ502", 2), ("AZ502", 5)]


@pytest.mark.parametrize(
    ("code", "expected_v0", "expected_v1"),
    [
        ("az.summary(d)", "94% HDI", "89% ETI"),
        ("az.hdi(d)", "94% HDI", "89% HDI"),
        ("P = 1 - 0.1; az.plot_hdi(x, y, P)", "90% HDI", "90% HDI"),
        ("az.rcParams['stats.ci_prob'] = 0.5; az.plot_forest(d)", "50% HDI", "50% ETI"),
        ("import bambi; bambi.interpret.slopes(m, d, use_hdi=False)", "94% ETI", "89% ETI"),
        ("az.plot_loo_interval(d, ci_kind='hdi', ci_probs=(0.5, 0.9))", "90% HDI", "90% ETI"),
    ],
)
def test_interval_is_resolved_for_each_major_version(code, expected_v0, expected_v1, tmp_path):
    (interval,) = build_context(tmp_path, build_script(code)).resolution.intervals
    assert (str(interval.old), str(interval.new)) == (expected_v0, expected_v1)


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ('assert az.summary(d)["r_hat"].max() < 1.01', False),
        ('t = az.summary(d).sort_values("r_hat"); print(t[["mean", "sd"]], len(t), t.r_hat)', False),
        ('t = az.summary(d); print(t.loc[t["r_hat"] > 1.01, "ess_bulk"], t.index)', False),
        ('t = az.summary(d).astype(float); print(t["r_hat"].max())', False),
        ("print(az.summary(d).astype(float))", True),
        ('t = az.summary(d); print(t[t["r_hat"] > 1.01])', True),
        ('t = az.summary(d); print(t["r_hat"]); t.to_csv("t.csv")', True),
        ('print(az.summary(d).sort_values("eti89_lb")["mean"])', True),
        ("print(az.summary(d)[column])", True),
        ("def f(): return az.summary(d)", True),
        ("t = az.summary(d)", True),
    ],
)
def test_default_is_reported_only_if_bounds_may_be_used(code, is_reported, tmp_path):
    assert run_lint(tmp_path, build_script(code), arviz="1.3") == [("AZ101", 2)] * is_reported


@pytest.mark.parametrize(
    ("plot", "expected_arguments"),
    [("plot_posterior", 'ci_kind="hdi", ci_prob=0.94'), ("plot_trace_dist", 'ci_kind="eti", ci_prob=0.89')],
)
def test_advice_preserves_interval_of_target_major_version(plot, expected_arguments, tmp_path):
    text = build_script(f"print(az.summary(d))\naz.{plot}(d)")
    (_, diagnostic), *_ = lint_document(
        build_document(tmp_path, text), build_settings("1.3", "AZ101")
    ).diagnostics
    assert expected_arguments in diagnostic.advice
