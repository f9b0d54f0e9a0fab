"""Test rerun with PyMC 5 on ArviZ 0.23 and with PyMC 6 on ArviZ 1."""

import pytest

from tests.rerun.notebooks import mark_project_root, rerun_files, write_notebook

MODEL = """
with pm.Model():
    rate = pm.Beta("rate", 1, 1)
    pm.Binomial("redeemed", n=18, p=rate, observed=1)
    idata = sample(draws=2000, tune=300, chains=2, cores=2, random_seed=1, progressbar=False)
    table = az.summary(idata)
    print("order" if table.iloc[0, 2] > 0.01 else "keep")
"""
COUNTED_SAMPLER = """
import arviz as az, bambi as bmb, numpy as np, pandas as pd, pymc as pm
def sample(**options):
    idata = pm.sample(**options)
    open("runs", "a").write("x")
    return idata
"""
BAMBI = """
frame = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0) + np.tile([-1, 1], 10)})
model = bmb.Model("y ~ x", frame)
fitted = model.fit(draws=200, tune=200, chains=2, cores=1, random_seed=1, progressbar=False)
predicted = bmb.interpret.predictions(model, fitted, {"x": [3.0]})
predicted = predicted if isinstance(predicted, pd.DataFrame) else predicted.summary
print(*predicted.filter(regex="lower|upper").iloc[0])
bmb.interpret.predictions(model, fitted, {"x": [3.0]}, use_hdi=False, prob=0.5);
"""


@pytest.fixture(scope="module")
def run(python, tmp_path_factory):
    cells = (COUNTED_SAMPLER, MODEL, "pm.stats.hdi(idata);", BAMBI, "assert open('runs').read() == 'x'")
    [run] = rerun_files(
        python, write_notebook(mark_project_root(tmp_path_factory.mktemp("models")) / "model.ipynb", *cells)
    )
    assert (run.status, run.failure) == ("ok", None)
    return run


def test_pymc_samples_once_and_changed_decision_is_reported(run):
    summary_interval, hdi_interval = (entry for entry in run.intervals if entry.variable == "rate")
    assert (
        summary_interval.cell,
        summary_interval.line,
        summary_interval.draws,
        hdi_interval.cell,
        hdi_interval.function,
    ) == (2, 5, 4000, 3, "hdi")
    assert (summary_interval.old.lower, summary_interval.new.lower) == pytest.approx(
        (0.0035, 0.0201), abs=0.005
    )
    assert (summary_interval.old.upper, summary_interval.new.upper) == pytest.approx((0.219, 0.222), abs=0.02)
    assert [(entry.old, entry.new) for entry in run.changed_outputs if entry.cell == 2] == [("keep", "order")]


def test_sampler_and_compiler_processes_are_not_listed_as_not_replayed(run):
    assert [entry for entry in run.not_replayed if "its work went to" in entry.reason] == []


def test_bambi_default_changes_level_but_not_kind(run):
    default, explicit = (entry for entry in run.intervals if entry.function == "predictions")
    assert (default.line, str(default.old.spec), str(default.new.spec)) == (4, "94% HDI", "89% HDI")
    assert (str(explicit.old.spec), explicit.old) == ("50% ETI", explicit.new)
    [change] = (entry for entry in run.changed_outputs if entry.cell == 4)
    # Compare both bounds: with a few hundred draws, the old and new HDI often share one bound.
    for printed, bounds in ((change.old, default.old), (change.new, default.new)):
        assert list(map(float, printed.split())) == [bounds.lower, bounds.upper]
