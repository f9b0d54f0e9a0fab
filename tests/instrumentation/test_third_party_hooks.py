"""Test the instrumentation of NumPyro and PreliZ, installed with each major version of ArviZ."""

import numpy as np
import pytest
import xarray as xr

from tests.environments import ensure_interpreter
from tests.rerun.notebooks import RATE_BOUNDS, mark_project_root, rerun_files, write_notebook
from tests.verify.ports import get_differences, verify_cells

REQUIREMENTS = {
    "old": [
        "arviz==0.23.*",
        "numpyro==0.23.*",
        "preliz==0.22.*",
        "matplotlib<3.11",
        "numba>=0.63",
        "ipykernel",
    ],
    "new": [
        "arviz==1.4.*",
        "numpyro==0.23.*",
        "preliz==0.28.*",
        "h5netcdf",
        "h5py",
        "ipykernel",
    ],
}
MCMC_SETUP = """
import arviz as az, jax, numpy as np, numpyro, numpyro.distributions as dist
from numpyro.diagnostics import hpdi, summary
def model(y=None, scale=1):
    mu = numpyro.sample("mu", dist.Normal(0, scale))
    numpyro.sample("y", dist.Normal(mu, 1), obs=y)
def fit(draws=100, **options):
    mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=20, num_samples=draws, progress_bar=False)
    mcmc.run(jax.random.PRNGKey(int(az.__version__[0])), np.array([2.0, 3]), **options)
    return mcmc
"""
CELL_SOURCES = {
    "setup": MCMC_SETUP + "import preliz as pz\nlift = np.random.default_rng(0).beta(2, 18, 4000)",
    "hpdi": "print(hpdi(lift, 0.94))",
    "summary": "summary({'b': np.stack([lift, -lift], axis=1)}, group_by_chain=False);",
    "print_summary": "fit(10**9).print_summary()",
    "hdi": "prior = pz.Beta(2, 18)\nprint(prior.hdi()[1] > 0.2)",
    "preliz summary": "print(pz.Beta(2, 18).summary().lower > 0.01)",
    "pinned": "print(prior.eti(0.5), prior.summary(0.5, 'hdi'))",
    "maxent": "pz.maxent(pz.Normal(), 0, 1, plot=False);",
}


def ensure_numpyro_interpreter(major_version):
    return ensure_interpreter(f"numpyro-{major_version}", REQUIREMENTS[major_version])


@pytest.fixture(scope="module")
def results_by_case(major_version, tmp_path_factory):
    directory = mark_project_root(tmp_path_factory.mktemp("others"))
    xr.Dataset({"mu": (("chain", "draw"), np.arange(200.0).reshape(2, 100))}).to_netcdf(directory / "fit.nc")
    [run] = rerun_files(
        ensure_numpyro_interpreter(major_version),
        write_notebook(directory / "a.ipynb", *CELL_SOURCES.values()),
        draws=(str(directory / "fit.nc"),),
    )
    assert run.failure is None
    return {
        name: [
            [item for item in items if item.cell == cell]
            for items in (run.intervals, run.changed_outputs, run.not_replayed)
        ]
        for cell, name in enumerate(CELL_SOURCES, 1)
    }


def test_numpyro_intervals_are_observed_and_equal_in_both_versions(results_by_case):
    [lift], changed_outputs, not_replayed = results_by_case["hpdi"]
    assert (lift.function, lift.variable, lift.old, changed_outputs, not_replayed) == (
        "hpdi",
        "lift",
        lift.new,
        [],
        [],
    )
    assert (lift.old.lower, lift.old.upper) == pytest.approx(RATE_BOUNDS["94% HDI"], abs=1e-6)
    assert [
        (interval.variable, str(interval.old.spec), str(interval.new.spec))
        for interval in results_by_case["summary"][0]
    ] == [(name, "90% HDI", "90% HDI") for name in ("b[0]", "b[1]")]


def test_saved_draws_replace_numpyro_sampler(results_by_case):
    [mu] = results_by_case["print_summary"][0]
    assert (mu.function, mu.variable, mu.draws, mu.new.upper - mu.new.lower) == (
        "print_summary",
        "mu",
        200,
        180,
    )


def test_preliz_default_interval_differs_between_versions(results_by_case):
    [prior], [changed_output], _ = results_by_case["hdi"]
    assert (prior.variable, prior.draws, str(prior.old.spec), str(prior.new.spec)) == (
        "prior",
        0,
        "94% HDI",
        "89% HDI",
    )
    assert (prior.old.upper, changed_output.old, changed_output.new) == (
        pytest.approx(0.21879, abs=1e-3),
        "True",
        "False",
    )
    [summary_interval], [changed_output], _ = results_by_case["preliz summary"]
    assert (
        str(summary_interval.old.spec),
        str(summary_interval.new.spec),
        changed_output.old,
        changed_output.new,
    ) == (
        "94% HDI",
        "89% ETI",
        "False",
        "True",
    )
    explicit_intervals, changed_outputs, not_replayed = results_by_case["pinned"]
    assert (
        [interval.old == interval.new for interval in explicit_intervals],
        changed_outputs,
        not_replayed,
    ) == ([True, True], [], [])
    assert "`maxent` uses the default level" in results_by_case["maxent"][2][0].reason


def test_verify_plays_back_recorded_numpyro_draws(tmp_path):
    """Each version seeds its sampler differently, so the outputs match only if the draws are played back."""
    cases = {
        "fit": MCMC_SETUP + "mcmc = fit()\nmcmc.print_summary()",
        "converted": "print(az.from_numpyro(mcmc).posterior['mu'].mean().item())",
        "predicted": "key = jax.random.PRNGKey(int(az.__version__[0]))\n"
        "print(numpyro.infer.Predictive(model, mcmc.get_samples())(key)['y'].mean())",
        "other prior": ("fit();", "fit(scale=2);"),
    }
    verification = verify_cells(
        ensure_numpyro_interpreter("old"), ensure_numpyro_interpreter("new"), tmp_path, cases
    )
    # The model is reported where `run` is called, which is in the first cell.
    [(old, new)] = get_differences(verification, "fit")
    assert "log density of `mu`" in old and old != new
    assert get_differences(verification, "converted") == get_differences(verification, "predicted") == []
