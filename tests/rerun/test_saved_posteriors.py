"""Test computing intervals from a saved posterior, and using its draws in place of the model's sampler."""

import json

import numpy as np
import pytest
import xarray as xr

from arviz_audit import api
from tests.commandline import Project
from tests.rerun.notebooks import RATE_BOUNDS, mark_project_root, rerun_files, write_file, write_notebook

RNG = np.random.default_rng(0)
RATE_DRAWS = RNG.beta(2, 18, size=(4, 1000))
MODEL = """
import arviz as az, bambi as bmb, pandas as pd, pymc as pm
with pm.Model():
    rate = pm.Beta("rate", 1, 1)
    pm.Deterministic("percent", 100 * rate)
    pm.Binomial("redeemed", n=18, p=rate, observed=1)
    idata = pm.sample(10**9, idata_kwargs={"log_likelihood": True})
table = az.summary(idata)
print("order" if table.iloc[0, 2] > 0.01 else "keep")
assert idata.log_likelihood["redeemed"].shape[:2] == (4, 1000) and "observed_data" in idata
"""
BAMBI = """
model = bmb.Model("y ~ x", pd.DataFrame({"x": [0.0, 1, 2], "y": [0.0, 1, 3]}))
fitted = model.fit(10**9)
model.predict(fitted)
az.hdi(fitted.posterior["mu"]);
"""
OTHER_MODEL = """
with pm.Model():
    pm.Normal("slope")
    try:
        pm.sample(10**9)
    except Exception:
        pass
"""


def save_posterior(path, observed=None, **draws):
    groups = {
        "posterior": xr.Dataset(
            {name: (("chain", "draw", "place")[: values.ndim], values) for name, values in draws.items()}
        )
    }
    groups["posterior"].coords.update(
        {name: range(groups["posterior"].sizes[name]) for name in ("chain", "draw")}
    )
    if observed:
        groups["observed_data"] = xr.Dataset({name: ("__obs__", values) for name, values in observed.items()})
    xr.DataTree.from_dict(groups).to_netcdf(path)
    return str(path)


def test_rerun_reports_intervals_for_each_saved_variable(python, tmp_path):
    save_posterior(tmp_path / "fit.nc", rate=RATE_DRAWS, effect=RNG.normal([1.7, 0], 1, size=(4, 1000, 2)))
    before = (tmp_path / "fit.nc").read_bytes()
    result = Project(tmp_path).run_cli("rerun", "fit.nc", "--python", python, "--format", "json")
    report = json.loads(result.stdout)
    [run] = report["runs"]
    assert (result.exit_code, report["findings"], run["path"], run["status"]) == (0, [], "fit.nc", "ok")
    assert [interval["variable"] for interval in run["intervals"]] == ["rate", "effect[0]", "effect[1]"]
    for version, spec in (("old", "94% HDI"), ("new", "89% ETI")):
        bounds = run["intervals"][0][version]
        assert (bounds["lower"], bounds["upper"]) == pytest.approx(RATE_BOUNDS[spec], abs=1e-6)
    assert (tmp_path / "fit.nc").read_bytes() == before


def test_invalid_posterior_file_is_reported_with_cause(new_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xr.Dataset({"rain": ("day", [1.0])}).to_netcdf("weather.nc")
    save_posterior("whole.nc", rate=RATE_DRAWS)
    files = {
        "cut.nc": (tmp_path / "whole.nc").read_bytes()[:3000],
        "pointer.nc": "version https://git-lfs.github",
    }
    Project(tmp_path, files)
    result = api.rerun("cut.nc", "pointer.nc", "weather.nc", python=new_python, jobs=2)
    causes = ("is damaged or cut off", "is a Git LFS pointer", "holds no posterior")
    assert [cause in finding.message for cause, finding in zip(causes, result.errors, strict=True)] == [
        True
    ] * 3


@pytest.fixture(scope="module")
def saved_draws_result(python, tmp_path_factory):
    directory = mark_project_root(tmp_path_factory.mktemp("draws"))
    regression = {name: RNG.uniform(1, 2, (2, 50)) for name in ("Intercept", "x", "sigma")}
    files = [
        save_posterior(directory / "regression.nc", {"y": [9.0, 9, 9]}, **regression),
        save_posterior(directory / "rate.nc", rate=RATE_DRAWS),
        save_posterior(directory / "wide.nc", slope=np.zeros((2, 5, 3))),
    ]
    path = write_notebook(directory / "a.ipynb", MODEL, BAMBI, OTHER_MODEL)
    return api.rerun(path, python=python, draws=files, timeout=300)


def test_saved_draws_replace_pymc_sampler(saved_draws_result):
    [run] = saved_draws_result.runs
    rate, percent = (observed for observed in run.intervals if observed.cell == 1)
    assert (rate.old.lower, rate.old.upper) == pytest.approx(RATE_BOUNDS["94% HDI"], abs=1e-6)
    assert percent.new.upper == pytest.approx(100 * RATE_BOUNDS["89% ETI"][1], abs=1e-3)
    assert [(output.old, output.new) for output in run.changed_outputs] == [("keep", "order")]
    assert [(use.cell, use.line, use.file.rpartition("/")[2]) for use in run.stood_in] == [
        (1, 6, "rate.nc"),
        (2, 2, "regression.nc"),
    ]


def test_bambi_predicts_from_saved_draws_and_reports_different_observed_data(saved_draws_result):
    assert [observed.draws for observed in saved_draws_result.runs[0].intervals if observed.cell == 2] == [
        100
    ] * 3
    assert [finding.place.cell for finding in saved_draws_result.findings if finding.code == "AZ506"] == [2]


def test_draws_of_other_model_fail_run_even_inside_try(saved_draws_result):
    failure = saved_draws_result.runs[0].failure
    assert (failure.cell, failure.line) == (3, 4)
    assert (
        failure.cause
        == "the saved variables are not this model's: wide.nc gives `slope` the shape (3,), not ()"
    )


def test_unused_draws_file_fails_run(defective_python, tmp_path):
    [run] = rerun_files(
        defective_python, write_notebook(mark_project_root(tmp_path) / "a.ipynb", "1"), draws=("fit.nc",)
    )
    assert (run.status, "were not used" in run.failure.cause) == ("error", True)


def test_sampler_timeout_advice_suggests_draws_option(defective_python, tmp_path):
    started_path, root = tmp_path / "reached", mark_project_root(tmp_path / "project")
    sampler_source = f"import time\ndef sample():\n    open({str(started_path)!r}, 'w'), time.sleep(600)"
    write_file(root / "pymc/sampling/mcmc.py", sampler_source)
    path = write_notebook(root / "a.ipynb", "from pymc.sampling.mcmc import sample\nsample()")
    for timeout in (4, 16, 64):  # on a busy machine, the kernel may not have started in time
        [run] = rerun_files(defective_python, path, timeout=timeout)
        if started_path.exists():
            break
    assert (run.status, run.failure.line) == ("timeout", 2)
    assert run.failure.cause.endswith("in `pm.sample`") and "--draws" in run.failure.advice
