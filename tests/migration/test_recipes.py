"""Test the source text that `migrate` writes or leaves unchanged. Other tests run the ported programs."""

import re

import pytest

from arviz_audit.libraries.api_changes import load_api_changes
from tests.commandline import Project

PREAMBLE = "import arviz as az\nimport pymc as pm\n\nfit = pm.sample()\n"
HDI_ARGS = 'ci_kind="hdi", ci_prob=0.94'
COMPAT_HEADER_PATTERN = re.compile(r"(?s)\A.*^(?=fit = pm\.sample\(\)\n)", re.MULTILINE)


def migrate_source(directory, text, name="a.py", files=None):
    project = Project(directory, {name: text} | (files or {}))
    cli_result = project.run_cli("migrate")
    ported = project.read_file(name)
    project.run_cli("migrate")
    assert project.read_file(name) == ported
    return ported, cli_result


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("az.summary(fit)", f"az.summary(fit, {HDI_ARGS}, round_to=3)"),
        ("az.summary(fit, kind='diagnostics')", "az.summary(fit, kind='diagnostics', round_to=3)"),
        (
            "az.summary(\n    fit,\n    hdi_prob=0.9,  # wide\n)",
            'az.summary(\n    fit,\n    ci_prob=0.9,  # wide\n    ci_kind="hdi",\n    round_to=3,\n)',
        ),
        (
            "t = az.summary(fit, hdi_prob=0.9)\nprint(t)\nlow = t.loc['a', 'hdi_5%']",
            "t = az.summary(fit, ci_prob=0.9, ci_kind='hdi', round_to='none').round(3)\nprint(t)\n"
            "low = t.loc['a', 'hdi90_lb']",
        ),
        (
            "table_of_estimates = az.summary(fit, var_names=['slope', 'intercept'], kind='stats')",
            "table_of_estimates = az.summary(\n    fit,\n    var_names=['slope', 'intercept'],\n"
            "    kind='stats',\n"
            "    ci_kind='hdi',\n    ci_prob=0.94,\n    round_to=3,\n)",
        ),
        (
            "f\"{az.summary(fit, round_to=1)['sd']}\"",
            "f\"{az.summary(fit, ci_kind='hdi', ci_prob=0.94, round_to='none').round(1)['sd']}\"",
        ),
        ("az.hdi(fit, 0.9)", "az.hdi(fit, 0.9)"),
        (
            'pm.Beta("a")\nends = az.hdi(fit.posterior["a"].values.ravel())',
            'pm.Beta("a")\nends = az.hdi(fit.posterior["a"].values.ravel(), prob=0.94)',
        ),
        ("band = az.hdi(draws.reshape(-1, 3), 0.5)", "band = az.hdi(draws.reshape(-1, 3), prob=0.5, axis=0)"),
        (
            'top = az.hdi(fit)["a"].sel(hdi="higher").item()',
            'top = az.hdi(fit, prob=0.94)["a"].sel(ci_bound="upper").item()',
        ),
        ("worst = az.rhat(fit).to_array().max()", "worst = az.rhat(fit).to_dataset().to_array().max()"),
        ("az.compare({'a': fit, 'b': fit}, 'LOO')", "az.compare({'a': fit, 'b': fit}, round_to='none')"),
        (
            "pm.summary(fit, kind='stats');",
            "az.summary(fit, kind='stats', ci_kind='hdi', ci_prob=0.94, round_to=3);",
        ),
        ("%time az.plot_trace(fit, ['a'])", "%time az.plot_trace_dist(fit, var_names=['a'])"),
        ('pm.Normal("a")\naz.plot_trace(fit, textsize=9)', 'pm.Normal("a")\naz.plot_trace_dist(fit)'),
        (
            'pm.Normal("y", observed=y)\naz.plot_ppc(fit)',
            'pm.Normal("y", observed=y)\naz.plot_ppc_dist(fit, kind="kde")',
        ),
        (
            "az.plot_forest(fit)",
            "az.plot_forest(\n"
            '    fit, ci_probs=(0.5, 0.94), ci_kind="hdi", point_estimate="median"\n).add_title("94% HDI")',
        ),
        ("post = fit.posterior\npost.stack(s=DIMS)", "post = fit.posterior.to_dataset()\npost.stack(s=DIMS)"),
        ("post = fit.posterior\npost['a'].mean()", "post = fit.posterior\npost['a'].mean()"),
        ('pm.Normal("a")\nnp.mean(fit["a"])', 'pm.Normal("a")\nnp.mean(fit["a"])'),
        ("report(fit.prior, len(fit.prior))", "report(fit.prior.to_dataset(), len(fit.prior))"),
        ("setattr(fit, name, thinned)\ndel fit.prior", 'fit[name] = thinned\ndel fit["prior"]'),
        ('"prior" in fit.groups()', '"prior" in fit.children'),
        ("import arviz.labels as azl", "import arviz_base.labels as azl"),
        ("pm.invlogit(x), pm.MutableData('x', x)", "pm.math.invlogit(x), pm.Data('x', x)"),
        (
            'with m:\n    new = pm.sample(idata_kwargs={"log_likelihood": True})  # slow',
            "with m:\n    new = pm.sample()  # slow\n    pm.compute_log_likelihood(new, progressbar=False)",
        ),
        (
            "import bambi as bmb\nbmb.interpret.slopes(m, fit, 'x')",
            "import bambi as bmb\nbmb.interpret.slopes(m, fit, 'x', prob=0.94).summary",
        ),
    ],
)
def test_migrate_rewrites_call_directly(tmp_path, before, after):
    ported, cli_result = migrate_source(tmp_path, PREAMBLE + before + "\n")
    assert (ported, cli_result.exit_code) == (PREAMBLE + after + "\n", 0)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("az.summary(fit).to_csv(path)", "legacy_summary(fit).to_csv(path)"),
        ("az.summary(fit)['r_hat'].max()", "legacy_summary(fit)['r_hat'].max()"),
        (
            "def f(**more):\n    az.summary(fit, **more)",
            "def f(**more):\n    legacy_full_summary(fit, **more)",
        ),
        (
            "def f(level):\n    az.hdi(fit, hdi_prob=level)",
            "def f(level):\n    az.hdi(fit, prob=legacy_level(level))",
        ),
        (
            "t = az.summary(fit)\nif x:\n    t = other\nt['hdi_3%']",
            "t = legacy_summary(fit)\nif x:\n    t = other\nt['hdi_3%']",
        ),
        (
            "if y:\n    post = fit.prior\nelse:\n    post = fit.posterior\npost['b'] = post[names]",
            "if y:\n    post = fit.prior\nelse:\n    post = fit.posterior\n"
            "post['b'] = legacy_group(post)[names]",
        ),
        ("frame.apply(az.hdi)", "frame.apply(legacy_full_hdi)"),
        ("az.hdi(draws, hdi_prob=0.9)", "legacy_hdi(draws, hdi_prob=0.9)"),
        ("fit.extend(\n    draw()  # prior\n)", "legacy_extend(\n    fit, draw()  # prior\n)"),
        ("fit.sel(chain=[1])", 'legacy_apply(fit, "sel", chain=[1])'),
        ("pm.plot_posterior(fit, ax=ax, backend='matplotlib');", "legacy_plot_posterior(fit, ax=ax);"),
        (
            "az.plot_trace(fit, ['a'])\naxes = az.plot_trace(fit)\naxes[0]",
            "legacy_plot_trace(fit, ['a'])\naxes = legacy_plot_trace(fit)\naxes[0]",
        ),
        (
            "az.plot_hdi(x, y, 0.9, None, 'k', False, False)",
            "legacy_plot_hdi(x, y, 0.9, None, 'k', smooth=False)",
        ),
        ("# The 95% HDI of each rate\naz.summary(fit)", "# The 95% HDI of each rate\nlegacy_summary(fit)"),
    ],
)
def test_migrate_rewrites_call_to_compat_function(tmp_path, before, after):
    ported, cli_result = migrate_source(tmp_path, PREAMBLE + before + "\n")
    assert (COMPAT_HEADER_PATTERN.sub("", ported), cli_result.exit_code) == (
        f"fit = pm.sample()\n{after}\n",
        0,
    )


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("az.plot_violin(fit)", "No rewrite"),
        ("az.plot_posterior(fit, backend='bokeh')", "this value of `backend`"),
        ("az.plot_posterior(fit, multimodal=True)", "this value of `multimodal`"),
        ("az.bayes_factor(fit, 'a')", "No rewrite"),
        ("az.utils.one_de(x)", "no public name"),
        ("fit.to_json(path)", "No rewrite"),
        ("pm.trace_to_dataframe(fit)", "no successor"),
        ("library.table(fit)['hdi_3%']", "no call in the project"),
        ("mock.patch('arviz.summary')", "Patch what"),
        ("import arviz.preview as azp\nazp.summary(fit)", "change it last"),
        ("from arviz import plot_ppc\n__all__ = ['plot_ppc']", "may need the name"),
        ("# The 89% ETI of each rate\naz.summary(fit)", "describes what ArviZ 1 gives"),
    ],
)
def test_migrate_leaves_unsupported_call_unchanged_and_reports_reason(tmp_path, code, reason):
    ported, cli_result = migrate_source(tmp_path, PREAMBLE + code + "\n")
    assert (ported, cli_result.exit_code) == (PREAMBLE + code + "\n", 1)
    assert reason in cli_result.stdout
    assert "=`." not in cli_result.stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from arviz import loo, plot_trace\nplot_trace(idata, ['a'])",
            "from arviz import loo, plot_trace\nimport arviz as az\n"
            "az.plot_trace_dist(idata, var_names=['a'])",
        ),
        (
            "if TYPE_CHECKING:\n    from arviz import InferenceData\ndef f(a: InferenceData): ...",
            "if TYPE_CHECKING:\n    import xarray as xr\ndef f(a: xr.DataTree): ...",
        ),
        (
            "def f(a):\n    import arviz as az\n    return isinstance(a, az.InferenceData)",
            "def f(a):\n    import arviz as az\n    import xarray as xr\n"
            "    return isinstance(a, xr.DataTree)",
        ),
        (
            "from pymc import Normal, logit, probit\n",
            "from pymc import Normal\nfrom pymc.math import logit, probit\n",
        ),
        (
            "import arviz as az\n\naz.plot_trace(idata)\n",
            "import arviz as az\n\n"
            'az.rcParams["plot.max_subplots"] = None  # ArviZ 1 raises past 40 panels\n\n'
            "az.plot_trace_dist(idata)\n",
        ),
    ],
)
def test_migrate_updates_imports(tmp_path, before, after):
    assert migrate_source(tmp_path, before)[0] == after


def test_migrate_applies_rename_added_to_api_changes(tmp_path, monkeypatch):
    monkeypatch.setitem(load_api_changes().renamed, "numpy_to_data_array", "ndarray_to_dataarray")
    text = PREAMBLE + "az.numpy_to_data_array(x, **more)\nmap(az.numpy_to_data_array, xs)\n"
    assert migrate_source(tmp_path, text)[0] == text.replace("numpy_to_data_array", "ndarray_to_dataarray")


def test_migrate_preserves_columns_of_result_returned_to_other_module(tmp_path):
    module_source = "import arviz as az\ndef table(fit):\n    return az.summary(fit, hdi_prob=0.9)\n"
    text = "from tables import table\nprint(table(fit)['hdi_5%'])\n"
    ported, cli_result = migrate_source(tmp_path, text, "z.py", {"tables.py": module_source})
    assert (ported, cli_result.exit_code, Project(tmp_path, {}).get_finding_codes()) == (text, 0, [])


@pytest.mark.parametrize("call", ["az.summary(idata)", "bmb.interpret.slopes(m, idata, 'x')"])
def test_level_set_in_other_module_is_read_at_run_time(tmp_path, call):
    main_source = "import arviz as az, tables\naz.rcParams['stats.ci_prob'] = 0.5\ntables.show(fit)\n"
    module_source = f"import arviz as az\nimport bambi as bmb\ndef show(idata):\n    print({call})\n"
    ported, cli_result = migrate_source(tmp_path, module_source, "tables.py", {"main.py": main_source})
    assert (cli_result.exit_code, "prob=legacy_level()" in ported, "prob=0.94" in ported) == (0, True, False)


def test_migrate_respects_configured_line_length(tmp_path):
    ported, _ = migrate_source(
        tmp_path, PREAMBLE + "az.summary(fit)\n", files={"ruff.toml": "line-length = 50"}
    )
    assert ported == f"{PREAMBLE}az.summary(\n    fit, {HDI_ARGS}, round_to=3\n)\n"
