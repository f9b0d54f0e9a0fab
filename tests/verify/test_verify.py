"""Test `verify` with ArviZ, PyMC and Bambi. Each case is one cell, before and after its port."""

import json

import pytest

from arviz_audit import api
from tests.commandline import Project
from tests.environments import REQUIREMENTS, ensure_interpreter
from tests.rerun.notebooks import SETUP, commit_all, write_file, write_notebook
from tests.verify.ports import get_differences, verify_cells

HDI_ARGS = 'ci_kind="hdi", ci_prob=0.94'
ROUNDED_HDI_ARGS = f"{HDI_ARGS}, round_to=3"
IMPORTS = "import datetime, json, logging, random, sys, time, warnings\nimport matplotlib.pyplot as plt"
MODELS = """
fits = {}
for name, scale in (("narrow", 1), ("wide", 2)):
    mu = rng.normal(0, 0.2, (2, 500, 1))
    density = -0.5 * ((np.linspace(-2, 2, 30) - mu) / scale) ** 2 - np.log(scale)
    groups = {"posterior": {"mu": mu[..., 0]}, "log_likelihood": {"y": density}}
    fits[name] = az.from_dict(**groups) if az.__version__ < "1" else az.from_dict(groups)
"""
# Each case is a (before, after) pair of sources, or one source if the port does not change the cell.
EQUIVALENT_CASES = {
    "setup": SETUP + IMPORTS + MODELS,
    "summary": ("az.summary(data)", f"az.summary(data, {ROUNDED_HDI_ARGS})"),
    "printed summary": (
        "print('Fit:', az.summary(data).T)",
        f"print('Fit:', az.summary(data, {ROUNDED_HDI_ARGS}).T)",
    ),
    "default format with enough digits": ("print(az.summary(one))", f"print(az.summary(one, {HDI_ARGS}))"),
    "stored values as text": (
        "print(az.summary(data).to_csv())",
        f"print(az.summary(data, {HDI_ARGS}).to_csv())",
    ),
    "scaled summary": ("az.summary(one)[['mean']] * 2", f"az.summary(one, {ROUNDED_HDI_ARGS})[['mean']] * 2"),
    "one row": ("az.summary(data).loc['rate']", f"az.summary(data, {HDI_ARGS}).loc['rate']"),
    "look-up": (
        "print(az.summary(one)['hdi_97%'].iloc[0])",
        f"print(az.summary(one, {HDI_ARGS})['hdi94_ub'].iloc[0])",
    ),
    "labelled bounds": ("az.hdi(data)", "az.hdi(data, prob=0.94)"),
    "whole comparison": ("az.compare(fits)", "az.compare(fits, round_to='none')"),
    "bare diagnostics": (
        "print(int(az.summary(one, hdi_prob=0.94)['ess_tail'].min()), f\"{az.loo(fits['wide']).se:.3f}\")",
        f"print(int(az.summary(one, {HDI_ARGS})['ess_tail'].min()), f\"{{az.loo(fits['wide']).se:.3f}}\")",
    ),
    "printed attributes": (
        "print(fits['wide'].posterior.to_array().mean())",
        "print(fits['wide'].posterior.to_dataset().to_array().mean())",
    ),
    "tail ESS": "az.ess(one, method='tail')",
    "loo": "az.loo(fits['wide'])",
    "plot": (
        "az.plot_posterior(one)",
        f"az.plot_dist(one, {HDI_ARGS})\nplt.xlabel(f'94% HDI {{az.hdi(x, 0.94).round(3)}}');",
    ),
    "band": (
        "az.plot_hdi([0, 1], effect, smooth=False)",
        "band = az.hdi(effect, 0.94, axis=(0, 1))\nplt.fill_between([0, 1], *band.T)",
    ),
    "edge to edge": (
        "plt.vlines(1, *plt.gca().get_ylim());",
        "plt.ylim(0, 9)\nplt.vlines(1, *plt.gca().get_ylim());",
    ),
    "colour": ("print('\\x1b[1mBeta\\x1b[0m')", "print('Beta')"),
    "random": "print(np.random.rand(), np.random.default_rng().random(), random.random(), set('abcdef'))",
    "reseeded random": "np.random.seed()\nprint(np.random.rand())",
    "chosen draws": "az.extract(data, num_samples=5)['rate'].values",
    "timing": "start = time.time()\ntime.sleep(0.01)\nprint(time.time() - start, datetime.datetime.now())",
    "address and version": "print(object(), az.__version__)",
    "timeit and library warnings": ("%timeit -n1 -r1 1", "az.InferenceData, np.log(0.0)\n%timeit -n1 -r1 1"),
    "unchanged warning": "for _ in range(2):\n    warnings.warn('few draws', stacklevel=2)",
    "files": (
        "az.summary(data).to_csv('fit.csv')\nnp.save('a.npy', az.hdi(x))\none.to_netcdf('a.nc')",
        f"az.summary(data, {HDI_ARGS}).to_csv('fit.csv')\nnp.save('a.npy', az.hdi(x, 0.94))\n"
        "one.to_netcdf('a.nc')",
    ),
    "expected error": (("1 / 0", ["raises-exception"]),) * 2,
    "compat function definition": ("pass", "def legacy_axes():\n    return plt.figure().gca()"),
    "compat function figure": ("plt.figure().gca();", "legacy_axes();"),
    "ported module": "import helpers\nprint(helpers.top(x))",
}
# Each case is (source or pair of sources, substrings of the first difference's old and new values).
DIFFERING_CASES = {
    "moved bound": ("az.summary(one)", "rate lower 0.004 (94% HDI)", "rate lower 0.021 (89% ETI)"),
    "printed bound": ("print(f'upper {az.hdi(x)[1]:.3f}')", "upper 0.220", "upper 0.189"),
    "decision": ("print('wide' if az.hdi(x)[1] > 0.2 else 'narrow')", "wide", "narrow"),
    "flipped sign": (
        ("az.compare(fits)[['elpd_diff']]", "az.compare(fits, round_to='none')[['elpd_diff']]"),
        "wide elpd_diff 3.4",
        "wide elpd_diff -3.4",
    ),
    "lost digits": (
        ("az.summary(one * 1e4)", f"az.summary(one * 1e4, {HDI_ARGS}, round_to=None)"),
        "1011.",
        "1000",
    ),
    "printed with fewer digits": (
        (
            "print(az.summary(one + 8.9, kind='stats'))",
            f"print(az.summary(one + 8.9, kind='stats', {HDI_ARGS}))",
        ),
        "rate mean 9.001",
        "rate mean 9",
    ),
    "displayed with fewer digits": (
        ("az.summary(one + 1200)", f"az.summary(one + 1200, {HDI_ARGS})"),
        "rate lower 1200.004",
        "rate lower 1200 ",
    ),
    "new warning": ("if az.hdi(x)[1] < 0.2:\n    warnings.warn('narrow')", "", "UserWarning: narrow"),
    "filtered warning": (
        "with warnings.catch_warnings(action='ignore'):\n"
        "    warnings.warn(f'{az.hdi(x)[1]:.2f}', RuntimeWarning)",
        "RuntimeWarning: 0.22",
        "RuntimeWarning: 0.19",
    ),
    "lost column": (
        ("az.summary(one)", f"az.summary(one, {HDI_ARGS}, kind='stats')"),
        "columns mcse_mean",
        "no such",
    ),
    "other order": (("pd.Series({'a': 1, 'b': 2})", "pd.Series({'b': 2, 'a': 1})"), "rows a, b", "rows b, a"),
    "plotted interval": (("az.plot_posterior(one);", "az.plot_dist(one);"), "rate: 94% HDI", "rate: 89% ETI"),
    "drawn by hand": ("plt.hlines(0, *az.hdi(x));", "0.2203", "0.1892"),
    "axis label": ("plt.xlabel(f'{az.hdi(x)[1]:.2f}');", "0.22", "0.19"),
    "not a rounding": (("print(0.5, 10_000_000)", "print(0.5004, 10_000_001)"), "0.5 ", "0.5004"),
    "lost figure": (("plt.figure().gca();", "None"), "a figure", ""),
    "written": (
        "with open('a.json', 'w') as f:\n    json.dump({'top': az.hdi(x)[1]}, f)",
        "a.json: top 0.22",
        "0.189",
    ),
    "not written": (("open('b.txt', 'w').close()", "pass"), "b.txt: is written", ""),
    "logged": ("logging.getLogger('study').error('top %.2f', az.hdi(x)[1])", "top 0.22", "top 0.19"),
    "raised": ((("[][0]", ["raises-exception"]), ("{}[0]", ["raises-exception"])), "IndexError", "KeyError"),
    "a duration that is a result": ("print(f'{az.hdi(x)[1]:.2f} seconds')", "0.22 seconds", "0.19 seconds"),
}


@pytest.fixture(scope="module")
def output_verification(old_python, new_python, tmp_path_factory):
    module_template = "import arviz\ndef top(x):\n    return arviz.hdi(x, {}=0.9)[1]"
    files = {"helpers.py": (module_template.format("hdi_prob"), module_template.format("prob"))}
    cases = EQUIVALENT_CASES | {name: case[0] for name, case in DIFFERING_CASES.items()}
    return verify_cells(old_python, new_python, tmp_path_factory.mktemp("outputs"), cases, files)


@pytest.mark.parametrize("name", EQUIVALENT_CASES)
def test_equivalent_port_has_no_difference(output_verification, name):
    assert get_differences(output_verification, name) == []


@pytest.mark.parametrize("name", DIFFERING_CASES)
def test_difference_is_reported_at_its_cell(output_verification, name):
    old, new = get_differences(output_verification, name)[0]
    assert DIFFERING_CASES[name][1] in old and DIFFERING_CASES[name][2] in new, (old, new)


def test_equivalent_differences_are_listed_with_reasons(output_verification):
    [verified] = output_verification.result.verified
    reasons = {
        name: " ".join(difference.reason for difference in verified.harmless if difference.cell == cell)
        for name, cell in output_verification.cells.items()
    }
    assert "definition moved" in reasons["summary"] and "more digits" in reasons["look-up"]
    assert "time" in reasons["timing"] and "version" in reasons["address and version"]
    assert "must follow" in reasons["files"]


def test_compat_function_figure_is_located_at_call_site(output_verification):
    cells = {pair.cell for pair in output_verification.result.verified[0].figures if pair.old and pair.new}
    assert (
        output_verification.cells["compat function figure"] in cells
        and output_verification.cells["compat function definition"] not in cells
    )


def test_verification_appears_in_json_text_and_html_with_figures(output_verification):
    result = output_verification.result
    [verified] = json.loads(result.report("json"))["verified"]
    assert (verified["path"].rpartition("/")[2], verified["status"], result.exit_code) == (
        "a.ipynb",
        "differs",
        1,
    )
    assert {
        "cell": output_verification.cells["printed bound"],
        "line": 1,
        "old": "upper 0.220",
        "new": "upper 0.189",
        "reason": "",
    } in verified["differences"]
    assert {finding.code for finding in result.findings} == {"AZ308"}
    assert {finding.place.cell for finding in result.findings} == {
        output_verification.cells[name] for name in DIFFERING_CASES
    }
    pair = result.verified[0].figures[0]
    assert pair.cell == output_verification.cells["plot"] and pair.old != pair.new
    assert all(f"data:image/png;base64,{image}" in result.report("html") for image in (pair.old, pair.new))
    assert "a.ipynb: differs (ArviZ 0.23" in result.report()


MODEL = """
import arviz as az, bambi as bmb, numpy as np, pandas as pd, pymc as pm
rng = np.random.default_rng(1)
def normal(scale=1):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, scale)
        pm.Deterministic("double", 2 * mu)
        pm.Normal("y", mu, 1, observed=[2.0, 3, 4])
    return model
FEW = dict(draws=150, tune=50, chains=2, cores=1)
model = normal()
with model:
    idata = pm.sample(**FEW, random_seed=rng, idata_kwargs={"log_likelihood": True})
print(idata.posterior["double"].mean().item(), rng.random(), idata.log_likelihood["y"].sum().item())
"""
PREDICT_TEMPLATE = (
    "print(pm.sample_posterior_predictive(idata, model, {}).posterior_predictive['{}'].mean().item())"
)
REGRESSION = """
regression = bmb.Model("y ~ x", pd.DataFrame({"x": np.arange(9.0), "y": np.arange(9.0) % 4}))
fitted = regression.fit(**FEW)
regression.predict(fitted, kind="response")
print(fitted.posterior["Intercept"].mean().item(), fitted.posterior_predictive["y"].mean().item())
"""
EQUIVALENT_SAMPLER_CASES = {
    "fit": MODEL,
    "posterior predictive": PREDICT_TEMPLATE.format("", "y"),
    "resampled as before": (
        PREDICT_TEMPLATE.format("var_names=['mu']", "mu"),
        PREDICT_TEMPLATE.format("var_names=['mu'], sample_vars=['mu']", "mu"),
    ),
    "prior predictive": "print(pm.sample_prior_predictive(100, model).prior['mu'].mean().item())",
    "draw": "print(pm.draw(model['mu'], 3), pm.Normal.dist().eval())",
    "optimum": "print(pm.find_MAP(model=normal())['mu'])",
    "variational": "approx = pm.fit(200, model=normal())\n"
    "print(approx.hist[-1], approx.sample(100).posterior['mu'].mean().item())",
    "plain trace": "print(pm.sample(**FEW, model=normal(), return_inferencedata=False)['mu'].mean())",
    "bambi": REGRESSION,
    "equivalent settings": (
        "pm.sample(50, chains=1, model=normal(), target_accept=0.9);",
        "pm.sample(50, chains=1, model=normal(), nuts={'target_accept': 0.9}, nuts_sampler='pymc');",
    ),
    "explicit defaults": (
        "pm.sample(50, cores=1, model=normal());",
        "pm.sample(50, tune=1000, chains=2, model=normal(), target_accept=0.8);",
    ),
}
DIFFERING_SAMPLER_CASES = {
    "var_names": (
        PREDICT_TEMPLATE.format("var_names=['mu']", "mu"),
        "`mu` is drawn afresh",
        "`mu` is copied from the trace",
    ),
    "other prior": (
        ("pm.sample(**FEW, model=normal());", "pm.sample(**FEW, model=normal(2));"),
        "density of `mu`",
        "density of `mu`",
    ),
    "other predictions": (
        ("pm.draw(model['mu'], 300);", "pm.draw(model['mu'] + 1, 300);"),
        "is drawn with mean",
        "is drawn with mean",
    ),
    "other tune": (
        ("pm.sample(**FEW, model=normal());", "pm.sample(**FEW | {'tune': 5}, model=normal());"),
        "tune=50)",
        "tune=5)",
    ),
    "dropped target_accept": (
        ("pm.sample(**FEW, model=normal(), target_accept=0.95);", "pm.sample(**FEW, model=normal());"),
        "target_accept=0.95",
        "target_accept=0.8",
    ),
    "dropped step method": (
        ("with normal(): pm.sample(**FEW, step=pm.Metropolis())", "with normal(): pm.sample(**FEW)"),
        "step=Metropolis",
        "step=None",
    ),
    # This call would time out if it were executed.
    "more draws": (
        ("pm.sample(**FEW, model=normal());", "pm.sample(**FEW | {'draws': 10**9}, model=normal());"),
        "draws=150",
        "draws=1000000000",
    ),
}


@pytest.fixture(scope="module")
def sampler_verification(old_python, new_python, tmp_path_factory):
    cases = EQUIVALENT_SAMPLER_CASES | {name: case[0] for name, case in DIFFERING_SAMPLER_CASES.items()}
    cases["misspelt"] = ("pm.sample(**FEW, model=normal());", "pm.sample(**FEW, model=normal(), sed=1);")
    return verify_cells(old_python, new_python, tmp_path_factory.mktemp("sampled"), cases)


@pytest.mark.parametrize("name", EQUIVALENT_SAMPLER_CASES)
def test_new_version_plays_back_recorded_draws(sampler_verification, name):
    assert get_differences(sampler_verification, name) == []


@pytest.mark.parametrize("name", DIFFERING_SAMPLER_CASES)
def test_playback_reports_changed_model_or_sampler_arguments(sampler_verification, name):
    [(old, new)] = get_differences(sampler_verification, name)
    assert DIFFERING_SAMPLER_CASES[name][1] in old and DIFFERING_SAMPLER_CASES[name][2] in new, (old, new)


def test_playback_rejects_invalid_sampler_arguments(sampler_verification):
    [verified], [incomplete_finding] = (
        sampler_verification.result.verified,
        [finding for finding in sampler_verification.result.findings if finding.code == "AZ507"],
    )
    assert (verified.status, incomplete_finding.place.cell) == (
        "error",
        sampler_verification.cells["misspelt"],
    )
    assert (
        verified.cause == "on the new side, TypeError: pm.sample() got an unexpected keyword argument 'sed'"
    )
    assert not any("not compared" in difference.reason for difference in verified.harmless)


def test_verify_reports_nutpie_as_changed_default_sampler(old_python, tmp_path):
    nutpie_python = ensure_interpreter("nutpie-new", [*REQUIREMENTS["new"], "nutpie==0.16.11"])
    cases = {
        "default": MODEL,
        "explicit": "pm.sample(**FEW, model=normal(), nuts_sampler='pymc');",
        "unsupported by nutpie": "pm.sample(**FEW, model=normal(), init='adapt_diag');",
    }
    verification = verify_cells(old_python, nutpie_python, tmp_path, cases)
    assert {name: get_differences(verification, name) for name in cases} == {
        "default": [("pm.sample(nuts_sampler='pymc')", "pm.sample(nuts_sampler='nutpie')")],
        "explicit": [],
        "unsupported by nutpie": [],
    }


BASE_SCRIPT = "if False:\n    import arviz\nprint(1)\n"
STATUS_CASES = {
    "fine.py": (BASE_SCRIPT, BASE_SCRIPT + "raise SystemExit\n", "same", ""),
    "fails_before.py": (BASE_SCRIPT + "1 / 0", BASE_SCRIPT, "error", "on the old side, ZeroDivisionError"),
    "dies.py": (
        BASE_SCRIPT,
        BASE_SCRIPT + "import os\nos._exit(1)",
        "died",
        "on the new side, the kernel died",
    ),
    "leaves.py": (*[BASE_SCRIPT + "raise SystemExit\nprint(2)"] * 2, "error", "exited before its end"),
    "walks.py": (
        *[BASE_SCRIPT + "import emcee\nemcee.Sampler().run_mcmc()"] * 2,
        "error",
        "draws from emcee",
    ),
    "untracked.py": (None, BASE_SCRIPT, "error", "git has no such file in `HEAD~1`"),
    "cut.ipynb": ("{", "{", "error", "could not be read"),
    "starts_another.py": (
        BASE_SCRIPT + "import os\nos.system('echo 1')",
        BASE_SCRIPT + "import os\nos.system('echo 2')",
        "differs",
        "",
    ),
}


def test_status_same_requires_complete_run_with_supported_samplers(defective_python, tmp_path, cluster):
    unrelated = {"emcee.py": "class Sampler:\n    def run_mcmc(self):\n        pass", "other.py": "1 / 0"}
    project = Project(tmp_path, unrelated | {"module.py": "import arviz\ndef f():\n    pass"})
    for revision_index in (0, 1):
        project.write_files(
            {name: case[revision_index] for name, case in STATUS_CASES.items() if case[revision_index]}
        )
        commit_all(tmp_path)
    interpreter_options = ("--old-python", defective_python, "--python", defective_python)
    result = project.run_cli(
        "verify",
        *interpreter_options,
        "--against",
        "HEAD~1",
        "--dask",
        cluster.scheduler_address,
        "--format",
        "json",
    )
    report = json.loads(result.stdout)
    assert {file["path"]: file["status"] for file in report["verified"]} == {
        name: case[2] for name, case in STATUS_CASES.items()
    }
    assert all(STATUS_CASES[file["path"]][3] in file["cause"] for file in report["verified"])
    assert (result.exit_code, report["summary"]["skipped"]) == (
        1,
        {"ArviZ-free file": 2, "definitions-only module": 1},
    )
    assert project.run_cli("verify", "fine.py", *interpreter_options).exit_code == 0
    paths = ("fine.py", "fails_before.py", "starts_another.py")
    html_result = project.run_cli(
        "verify", *paths, *interpreter_options, "--against", "HEAD~1", "--output", "verify.html"
    )
    assert "fails_before.py: error: on the old side, ZeroDivisionError" in html_result.stderr
    assert "starts_another.py: differs: in the whole file\n    old: 1\n    new: 2\n" in html_result.stderr
    assert "fine.py" not in html_result.stderr
    assert project.run_cli("verify", "fine.py", *interpreter_options, "--timeout", 0.01).exit_code == 1


def test_verify_raises_setup_error_before_running(defective_python, old_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", str(old_python.parent.parent))
    write_file(tmp_path / "other.py", "1")
    with pytest.raises(api.SetupError, match="Nothing to verify"):
        api.verify(old_python=old_python)
    write_notebook(tmp_path / "a.ipynb", "import arviz")
    with pytest.raises(api.SetupError, match="not in a git repository"):
        api.verify(old_python=old_python, python=defective_python)
    commit_all(tmp_path)
    with pytest.raises(api.SetupError, match=r"has ArviZ 0.23.* --python"):
        api.verify(old_python=old_python)
    with pytest.raises(api.SetupError, match="no commit `--help`"):
        api.verify(old_python=old_python, python=defective_python, against="--help")
    with pytest.raises(api.SetupError, match="--old-python: nowhere"):
        api.verify(old_python="nowhere", python=defective_python)
