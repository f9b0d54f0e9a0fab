"""API rules. In each example, a comment lists the codes expected on its line; other lines expect none."""

import re
import subprocess
import sys

import pytest

from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.model import FixMode, Severity
from arviz_audit.engine.runner import lint_document
from tests.support import (
    NEW_TABLE,
    OLD_TABLE,
    build_document,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    build_script,
)

SAMPLE_SETUP = "import pymc as pm, xarray as xr; fit = pm.sample()\n"

EXAMPLES = {
    "names": """
        az.plot_posterior(fit)  # AZ401
        pm.plot_posterior(fit)  # AZ401
        draw = az.plot_kde  # AZ401
        from arviz import waic  # AZ401
        az.InferenceData.from_netcdf("a.nc")  # AZ401
        def load() -> az.InferenceData: ...  # AZ401
        az.loo(fit), az.labels.MapLabeller, pm.stats.summary, model.plot_posterior(fit)
    """,
    "modules": """
        az.stats.ess(fit)  # AZ402
        import arviz.labels as azl  # AZ402
        from arviz.stats import ess, rhat  # AZ402
        from arviz import labels
        pm.stats.ess(fit), azl.MapLabeller
    """,
    "keywords": """
        az.summary(fit, hdi_prob=0.9)  # AZ403
        az.summary(fit, **{"hdi_prob": 0.9})  # AZ403
        az.plot_energy(fit, figsize=(3, 3))  # AZ403
        az.plot_autocorr(fit, ["a"])  # AZ403
        az.summary(fit, None, None, None, "wide")  # AZ403
        az.summary(fit, ["a"], round_to=2), az.hdi(fit, 0.9), az.ess(fit, prob=0.3)
    """,
    "wrappers": """
        from pymc_marketing.plot import plot_hdi
        def report(data, hdi_prob=0.9):
            return az.hdi(data, hdi_prob)
        report(fit, hdi_prob=0.5), plot_hdi(curve, hdi_prob=0.5), mmm.summary(hdi_prob=0.5)
    """,
    "inputs": """
        az.plot_dist(np.ones(9))  # AZ404
        az.plot_forest([fit, fit])  # AZ404
        az.plot_forest(fit.posterior["a"].values)  # AZ404
        az.summary(fit.prior)  # AZ404
        az.summary(np.ones(9))  # AZ404
        az.from_dict({"a": np.ones((2, 9))})  # AZ404
        az.plot_dist(fit), az.summary(fit.posterior), az.summary(np.ones((2, 9))), az.hdi(fit.prior)
    """,
    "guards": """
        if az.__version__.startswith("0"):
            az.plot_posterior(fit)
            az.eti(fit)  # AZ405
        else:
            az.plot_kde(draws)  # AZ401
            az.summary(fit, ci_prob=0.9)
        try:
            az.hdi(fit, hdi_prob=0.9)
        except TypeError:
            az.hdi(fit, prob=0.9)
    """,
    "settings": """
        az.rcParams["stats.hdi_prob"] = 0.9  # AZ406
        az.rcParams.update({"data.load": "eager"})  # AZ406
        az.rcParams["stats.ic_scale"] = "deviance"  # AZ406
        az.rcParams["plot.max_subplots"] = az.rcParams["stats.ci_prob"]
        plt.rcParams["stats.hdi_prob"], "stats.hdi_prob" in az.rcParams
    """,
    "styles": """
        az.style.use("arviz-doc")  # AZ407
        plt.style.use(["arviz-white", "ggplot"])  # AZ407
        az.style.use("default")  # AZ407
        az.style.use("arviz-darkgrid"), az.style.use("ggplot"), plt.style.context("default")
    """,
    "inference data": """
        fit.extend(other)  # AZ408
        unknown.extend(pm.sample_prior_predictive())  # AZ408
        self_made_idata.groups()  # AZ408
        fit.sel(draw=0, groups="posterior")  # AZ408
        fit.prior = other  # AZ408
        "prior" in fit.groups  # AZ408
        fits = [fit]
        fits.extend([fit]), idatas.extend(more), match.groups(), frame.stack(), fit.sel(draw=0), fit.groups
        model.prior = other
    """,
    "groups": """
        fit.posterior.stack(sample=["chain", "draw"])  # AZ409
        result.posterior.mean("draw").to_dataframe()  # AZ409
        fit["prior"][["a", "b"]]  # AZ409
        az.rhat(fit).to_array()  # AZ409
        isinstance(fit.posterior, xr.Dataset)  # AZ409
        fit.posterior["a"].stack(s=["chain"]), fit.posterior.to_dataset().stack()
        az.extract(fit).quantile(0.5), results["posterior"].quantile(0.5)
        fit.posterior.loc.mean(), fit.posterior.shift, term.prior.rename("a")
    """,
    "columns": """
        table = az.summary(fit)
        table["hdi_3%"]  # AZ410
        table.sort_values("hdi_97%")  # AZ410
        table.query("`hdi_3%` > 0")  # AZ410
        table.filter(regex="^hdi_")  # AZ410
        table[f"hdi_{low}%"]  # AZ410
        print("hdi_3% is the lower bound"), table["mean"].plot(label="hdi_3%"), other.filter(like="hdi")
    """,
    "own columns": """
        table = az.summary(fit, ci_kind="hdi", ci_prob=0.94)
        table.filter(like="hdi")
        table = table.rename(columns={"hdi94_lb": "hdi_3%"})
        table["hdi_3%"]
    """,
    "another library's columns": """
        library.summary()["hdi_97%"]
    """,
    "coordinate": """
        bounds = az.hdi(fit)
        bounds["a"].sel(hdi="lower")  # AZ411
        bounds["a"].loc[..., "higher"]  # AZ411
        passed_in.sel(hdi="higher")  # AZ411
        bounds["a"].sel(ci_bound="lower"), np.quantile(x, 0.5, method="higher"), countries.sel(hdi=0.8)
    """,
    "comparison": """
        table = az.compare(models)
        table.loc["a", "elpd_loo"]  # AZ412
        gap = table["elpd_diff"] / table["dse"]  # AZ412
        print(table["elpd_diff"]), table[["rank", "elpd_diff"]], abs(table.elpd_diff) > 4
        table.elpd_diff < -4
    """,
    "results": """
        az.hdi(fit.posterior["a"])["a"]  # AZ413
        az.extract(fit, group="posterior_predictive")["y"]  # AZ413
        az.loo(fit).p_loo  # AZ413
        grid, pdf = az.kde(draws)  # AZ413
        lowest = az.bfmi(fit).min()  # AZ413
        grid, pdf, width = az.kde(draws)
        az.hdi(fit)["a"], az.hdi(fit.posterior["a"])["school"], az.extract(fit)["a"], az.loo(fit).se
    """,
    "arrays": """
        draws = np.random.default_rng().normal(size=(4, 100, 3))
        az.hdi(draws)  # AZ421
        az.hdi(draws[0] * 2)  # AZ421
        az.hdi(fit.posterior["a"].values)  # AZ421
        az.hdi(draws.ravel()), az.hdi(draws[0, :, 1]), az.hdi(draws.mean(axis=(0, 2))), az.hdi(unknown)
    """,
    "positions": """
        table = az.summary(fit)
        table.iloc[:, -1]  # AZ422
        table.values[:, 6]  # AZ422
        table.loc["a"].iloc[8]  # AZ422
        table.loc[:, "mean":"r_hat"]  # AZ422
        table.columns = names  # AZ422
        cells = table.to_numpy()
        cells[:, -1]  # AZ422
        cells[0][-1]  # AZ422
        table.T.iloc[-1]  # AZ422
        *_, worst = table.loc["a"]  # AZ422
        [row.iloc[-1] for _, row in table.iterrows()]  # AZ422
        mean, sd, low, high, *_ = table.loc["a"]
        [row["r_hat"] for _, row in table.iterrows()], table.T.iloc[:, -1], cells[-1], table.T.columns[-1]
        table.iloc[0, :], table.iloc[:, 2:]
        table.iloc[:, :4], table.iloc[-1], table[["mean", "r_hat"]].iloc[:, -1], table.iloc[0, 3]
        az.summary(fit, kind="stats").iloc[:, -1]
    """,
    "plots and tails": """
        az.plot_trace(fit)  # AZ423
        az.plot_energy(fit).set_title("a")  # AZ423
        az.ess(fit, method="tail")  # AZ424
        az.plot_energy(fit), az.plot_forest(fit), az.ess(fit)
    """,
    "stale display": """
        np.exp(az.summary(fit))  # AZ426
        np.exp(az.summary(fit, round_to=3))
        az.summary(fit).round(2)
        doubled = az.summary(fit) * 2
    """,
    "written for 1.x": """
        az.plot_trace_dist(fit).get_target("a", {}).set_title("a")
        az.plot_trace(fit), az.plot_pair(fit), az.hdi(np.ones((9, 3))), az.ess(fit, method="tail")
        az.summary(fit).iloc[:, -1], az.compare(models).elpd_diff / 2, az.plot_dist(unknown)
        az.rcParams["stats.ci_prob"]
        az.compare(models).elpd_diff > 4  # AZ412
        az.summary(fit).filter(like="hdi")  # AZ410
        az.hdi(np.ones((9, 3)), dim=0)  # AZ421
    """,
    "inference data as a container": """
        fit.to_netcdf("a.nc", groups=["posterior"])  # AZ408
        setattr(fit, "posterior", thinned)  # AZ408
        delattr(fit, "prior")  # AZ408
        "prior" in fit._groups  # AZ408
        both = fit + other  # AZ408
        fit.to_dict()["posterior"]  # AZ408
        scaled = fit.copy()  # AZ428
        scaled.posterior["a"] *= 2
        def thin(result):
            result.extend(more)  # AZ408
            return result.posterior["a"]
        fit.to_netcdf("a.nc"), setattr(model, "posterior", a), fit.copy(deep=True)
        fit.attrs, idata_kwargs.copy()
    """,
    "groups of any name": """
        fit.survey.to_dataframe()  # AZ409
        fit[name].squeeze()  # AZ409
        np.exp(fit.posterior)  # AZ409
        xr.merge([fit.posterior, more])  # AZ409
        fit.posterior.depth  # AZ409
        az.plot_ppc(fit)  # AZ401
        fit.survey["trees"].to_dataframe(), np.exp(fit.posterior["a"])
        fit.posterior["depth"], fit.attrs.pop("a")
    """,
    "pymc": """
        pm.MutableData("x", x)  # AZ414
        pm.callbacks.Tracker()  # AZ414
        pm.invlogit(x)  # AZ414
        pm.no_such_name  # AZ414
        from pymc import floatX  # AZ414
        pm.sample_prior_predictive(samples=9)  # AZ415
        pm.sample_posterior_predictive(fit, model, ["y"])  # AZ415
        pm.sample(idata_kwargs={"log_likelihood": True})  # AZ415
        pm.math.invlogit(x), pm.Normal.dist(), pm.__version__, pm.sampling.jax.anything, pm.sample(draws=9)
    """,
    "frozen variables": """
        with pm.Model() as model:
            x = pm.Data("x", values)
            effect = pm.Normal("effect", 0, 1)
            pm.Normal("y", effect * x, observed=y)
        with model:
            pm.Normal("added", 0, 1)
        pm.sample_posterior_predictive(fit, var_names=["added"])
        pm.set_data({"x": others})
        pm.sample_posterior_predictive(fit, var_names=["effect", "y"])  # AZ427
        pm.sample_posterior_predictive(fit, var_names=["y"]), pm.sample_posterior_predictive(fit)
        pm.sample_posterior_predictive(fit, var_names=["effect"], sample_vars=["effect"])
    """,
    "bambi": """
        import bambi as bmb
        model.predict(fit, kind="pps")  # AZ415
        model.fit(inference_method="nuts_numpyro")  # AZ415
        bmb.interpret.plot_predictions(model, fit, "x", ax=ax)  # AZ403
        fig, axes = bmb.interpret.plot_slopes(model, fit, "x", "g")  # AZ415
        model.predict(fit, kind="response"), bmb.interpret.plot_predictions(model, fit, "x")
    """,
    "strings": """
        mock.patch("arviz.plot_posterior")  # AZ416
        monkeypatch.setattr(az, "waic", fake)  # AZ416
        def load() -> "az.InferenceData": ...  # AZ416
        mock.patch("arviz.summary"), print("arviz.plot_posterior"), mock.patch.object(az, "waic", create=True)
    """,
    "converters": """
        az.loo(az.from_numpyro(mcmc))  # AZ429
        az.from_numpyro(mcmc, log_likelihood=False)
    """,
    "compat function results": """
        def legacy_summary(data):
            "As in ArviZ  0.x."
        from compat import legacy_hdi
        legacy_summary(fit)["hdi_3%"], legacy_summary(fit).iloc[:, -1], legacy_hdi(fit).sel(hdi="lower")
    """,
    "previews": """
        import arviz_plots as azp, arviz_stats as azs
        azp.plot_trace(fit), azs.hdi(np.ones((9, 3))), azp.plot_dist(unknown), azs.summary(fit).iloc[:, -1]
    """,
}


def run_api_rules(directory, text, arviz=None, **options):
    document = build_document(directory, text, **options)
    return document, [
        (rule.code, diagnostic)
        for rule, diagnostic in lint_document(document, FileSettings(arviz)).diagnostics
        if "AZ4" in rule.code
    ]


def assert_marked_findings(directory, code, **options):
    text = build_script(code).replace("\n", "; " + SAMPLE_SETUP, 1)
    document, findings = run_api_rules(directory, text, **options)
    lines = text.split("\n")
    expected = [(line, code) for line in lines for code in re.findall(r"AZ4\d\d", line)]
    actual = sorted(
        (document.get_line_number(None, diagnostic.span.start), code) for code, diagnostic in findings
    )
    assert [(lines[line_number - 1], code) for line_number, code in actual] == expected
    assert all(diagnostic.advice for _, diagnostic in findings)
    return [diagnostic for _, diagnostic in findings]


@pytest.mark.parametrize("name", EXAMPLES)
def test_only_marked_lines_are_reported(tmp_path, name):
    assert_marked_findings(tmp_path, EXAMPLES[name])


def test_1x_api_is_error_in_project_pinned_to_0x(tmp_path):
    code = """
        az.hdi(draws, prob=0.9)  # AZ405
        az.plot_trace_dist(fit)  # AZ405
        az.rcParams["stats.ci_kind"] = "hdi"  # AZ405
        az.from_dict({"posterior": draws})  # AZ405
        az.hdi(draws, 0.9), az.ess(fit, prob=0.5)
        if "stats.ci_kind" in az.rcParams:
            az.rcParams["stats.ci_kind"] = "hdi"
    """
    findings = assert_marked_findings(tmp_path, code, files={"requirements.txt": "arviz<1"})
    assert {diagnostic.severity for diagnostic in findings} == {Severity.ERROR}


@pytest.mark.parametrize(("pin", "marker"), [("==1.2.0", "  # AZ425"), (">=1.3", ""), ("<1", "")])
def test_summary_strings_are_reported_only_under_affected_pins(tmp_path, pin, marker):
    code = f"""
        table = az.summary(fit)
        table["r_hat"].max(){marker}
        f"{{table.loc['a', 'mean']:.2f}}"{marker}
        table["ess_bulk"] > 400, table["mean"].astype(float) * 2, az.summary(fit, round_to=3)["sd"] * 2
    """
    assert_marked_findings(tmp_path, code, files={"requirements.txt": f"arviz{pin}"})


def test_valid_code_under_1x_pins_has_no_behaviour_change_findings(tmp_path):
    code = """
        az.plot_trace(fit), az.plot_pair(fit), az.plot_rank(fit), az.loo(az.from_numpyro(mcmc))
        effect = pm.Normal("effect")
        pm.sample_posterior_predictive(fit, var_names=["effect"]), pm.name_of_a_later_release
        scaled = fit.copy()
        scaled.posterior["a"] *= 2
        xr.merge([fit.posterior, other.posterior]), fit.to_dict(), fit.posterior.name
        pm.gp.HSGP(m, drop_first=True), pm.model.fgraph.ModelNamed
    """
    assert_marked_findings(tmp_path, code, files={"requirements.txt": "arviz>=1.3"})


@pytest.mark.parametrize(
    ("text", "expected_codes"),
    [("The left panels show the densities.", ["AZ423"]), ("The chains mix well.", [])],
)
def test_changed_plot_is_reported_on_1x_if_text_describes_0x_layout(tmp_path, text, expected_codes):
    _, findings = run_api_rules(
        tmp_path, build_notebook("az.plot_trace(fit)", build_markdown_cell(text)), "1.3"
    )
    assert [(code, diagnostic.fixes) for code, diagnostic in findings] == [
        (code, {}) for code in expected_codes
    ]


@pytest.mark.parametrize(
    ("pins", "expected_codes"),
    [
        ("pymc==5.28.0\narviz==1.2.0", ["AZ417"]),
        ("pymc>=6\narviz<1", ["AZ417"]),
        ("pymc>=5\narviz>=1.3\ncausalpy==0.8.0", []),
        ("pymc<6\narviz<1", []),
    ],
)
def test_conflicting_pins_are_reported_as_error(tmp_path, pins, expected_codes):
    _, findings = run_api_rules(tmp_path, "import pymc as pm\n", files={"requirements.txt": pins})
    assert [(code, diagnostic.severity) for code, diagnostic in findings] == [
        (code, "error") for code in expected_codes
    ]


def test_compat_function_resolves_to_0x_interval(tmp_path):
    cells = ("from compat import legacy_plot_posterior", "legacy_plot_posterior(fit)")
    for text, expected_codes in (
        ("The plot shows the 94% HDI.", []),
        ("The plot shows the 89% ETI.", ["AZ201"]),
    ):
        findings = lint_document(
            build_document(tmp_path, build_notebook(*cells, build_markdown_cell(text))), FileSettings("1.3")
        ).diagnostics
        assert [rule.code for rule, _ in findings] == expected_codes


def test_removed_arvizrc_key_is_reported_at_import(tmp_path):
    _, findings = run_api_rules(tmp_path, "import arviz as az\n", files={"arvizrc": "stats.hdi_prob : 0.9"})
    assert [(code, "`import arviz` fails" in diagnostic.message) for code, diagnostic in findings] == [
        ("AZ406", True)
    ]


@pytest.mark.parametrize(
    ("code", "arviz", "severity"),
    [
        ("az.plot_ppc(fit)", None, "warning"),
        ("az.plot_ppc(fit)", "0.23", "warning"),
        ("az.plot_ppc(fit)", "1", "error"),
        ("x: az.InferenceData", "1.3", "warning"),
        ("x: az.InferenceData", "1.0", "error"),
        ("az.style.use('arviz-darkgrid')", "1.1", "error"),
        ("az.plot_trace(fit)", None, "warning"),
    ],
)
def test_severity_is_error_only_if_code_fails_on_configured_version(tmp_path, code, arviz, severity):
    assert [
        diagnostic.severity for _, diagnostic in run_api_rules(tmp_path, build_script(code), arviz)[1]
    ] == [severity]


@pytest.mark.parametrize(("table", "severities"), [(OLD_TABLE, ["error"]), (NEW_TABLE, [])])
def test_saved_output_determines_whether_changed_plot_is_reported(tmp_path, table, severities):
    text = build_notebook(build_executed_cell("az.summary(fit)", table), "az.plot_trace(fit)")
    assert [diagnostic.severity for _, diagnostic in run_api_rules(tmp_path, text, "1.3")[1]] == severities


def test_finding_is_fixable_only_if_migrate_can_port_it(tmp_path):
    _, findings = run_api_rules(tmp_path, build_script("az.plot_ppc(fit)\naz.plot_ppc(fit, animated=True)"))
    assert [FixMode.MIGRATE in diagnostic.fixes for _, diagnostic in findings] == [True, False]
    assert "this value of `animated`" in findings[1][1].advice
    assert findings[1][1].suggestion == "az.plot_ppc_dist(fit, kind='kde')"


def test_check_plans_ports_without_libcst(tmp_path):
    (tmp_path / "a.py").write_text(build_script("az.summary(fit, hdi_prob=0.9)['hdi_5%']"))
    command = [sys.executable, "-X", "importtime", "-m", "arviz_audit", "check", "a.py"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 with `arviz-audit migrate`" in process.stdout
    assert "libcst" not in process.stderr
