"""The rows about PyMC 6 and PyTensor 3, checked against the real libraries of both major versions."""

import json
import subprocess

import pytest

from arviz_audit.libraries import pymc_bambi
from arviz_audit.libraries.api_changes import load_api_changes
from tests.commandline import Project
from tests.environments import REQUIREMENTS, ensure_interpreter

EVALUATOR_SCRIPT = """
import json, pkgutil, sys, warnings
warnings.simplefilter("ignore")
import arviz as az, bambi as bmb, numpy as np, pandas as pd, pymc as pm, pytensor, pytensor.tensor as pt
OPTIONS = dict(draws=20, chains=1, random_seed=1, progressbar=False, compute_convergence_checks=False)

def sample(**options):
    pm.HalfNormal("x")
    return pm.sample(tune=20, **OPTIONS, **options)

def evaluate(expression):
    try:
        with pm.Model(coords={"county": [1, 2]}):
            return np.asarray(eval(expression)).tolist()
    except Exception as error:
        return type(error).__name__

print(json.dumps([evaluate(expression) for expression in json.load(sys.stdin)]))
"""
# For each row of `changed_distributions`: an expression, its value in PyMC 5 and its value in PyMC 6.
DISTRIBUTION_VALUES = {
    "DiscreteUniform": ("pm.logcdf(pm.DiscreteUniform.dist(1, 4), 1).exp().eval().round(2)", 0, 0.25),
    "HSGPPeriodic": (
        "pm.draw(pm.gp.HSGPPeriodic(m=10, scale=1.0, cov_func=pm.gp.cov.Periodic(1, period=1, ls=0.5))"
        ".prior('f', np.eye(2)[:, :1]), 2000, random_seed=1).std().round(1)",
        0.5,
        1,
    ),
    "LKJCholeskyCov": (
        "pm.logp(pm.LKJCholeskyCov.dist(n=2, eta=2, sd_dist=pm.Exponential.dist(1), compute_corr=False),"
        " [1.0, 0.2, 1.0]).eval().round(2)",
        -1.81,
        -2.39,
    ),
    "LKJCorr": ("pm.draw(pm.LKJCorr.dist(n=3, eta=2)).shape", [3], [3, 3]),
    "Wald": ("pm.logcdf(pm.Wald.dist(2.0, 3.0), 1.5).eval().round(2)", -0.3, -0.7),
    "WishartBartlett": (
        "pm.draw(pm.WishartBartlett('w', np.eye(2), 5), 2000, random_seed=1)[:, 0, 0].mean().round()",
        3,
        5,
    ),
}
OTHER_VALUES = [
    ("pm.LKJCorr('c', n=3, eta=2, return_matrix=True).ndim", 2, "TypeError"),
    ("pm.Data('county', [0, 1, 1]).name", "county", "ValueError"),
    ("list(az.convert_to_dataset({'a/b': np.ones((2, 9))}))", ["a/b"], "ValueError"),
    ("bool(pytensor.config.change_flags(compute_test_value='off'))", True, "KeyError"),
    ("bool(bmb.Model(pd.DataFrame({'y': [1.0]})))", "TypeError", "TypeError"),
    ("bool(sample(start={'x': 1.0}))", True, "KeyError"),
    (
        "pm.Normal('x').name and pm.sample(step=pm.Metropolis(), tune=20, **OPTIONS)"
        ".sample_stats['accept'].max() > 1",
        True,
        False,
    ),
    (
        "pm.Normal('y', pm.Normal('x'), observed=[9.0]).name and [stats[name].dims[-1] == 'draw'"
        f" for stats in [pm.sample_smc(**OPTIONS).sample_stats] for name in {pymc_bambi.SMC_STATISTICS}]",
        [True] * 3,
        [False] * 3,
    ),
]


def evaluate_expressions(python, expressions):
    process = subprocess.run(
        [python, "-c", EVALUATOR_SCRIPT], input=json.dumps(expressions), capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return dict(zip(expressions, json.loads(process.stdout.splitlines()[-1]), strict=True))


def assert_values(pythons, rows):
    """Check each row: an expression, then its expected value in each of `pythons` (None skips one)."""
    for index, python in enumerate(pythons, 1):
        expected = {row[0]: row[index] for row in rows if row[index] is not None}
        assert evaluate_expressions(python, list(expected)) == expected


def run_script(python, path):
    return subprocess.run([python, path], capture_output=True, text=True, cwd=path.parent)


@pytest.fixture(scope="module")
def nutpie_pythons():
    versions = {"old": "nutpie==0.16.8", "new": "nutpie==0.16.11"}
    return [
        ensure_interpreter(f"nutpie-{name}", [*REQUIREMENTS[name], nutpie])
        for name, nutpie in versions.items()
    ]


def test_changed_values_match_both_releases(old_python, new_python):
    assert DISTRIBUTION_VALUES.keys() == load_api_changes().changed_distributions.keys()
    assert_values([old_python, new_python], [*DISTRIBUTION_VALUES.values(), *OTHER_VALUES])


def test_pytensor_names_match_both_releases(old_python, new_python):
    moves = {
        old: new for old, new in load_api_changes().moved_library_names.items() if old.startswith("pytensor.")
    }
    format_existence_check = "pkgutil.resolve_name({!r}) is not ...".format
    removed_paths = [*load_api_changes().pytensor_removed, *(moves.keys() - set(pymc_bambi.UNLOADED_MODULES))]
    rows = [
        (f"hasattr(pt, {path.rpartition('.')[2]!r})", True, False) for path in pymc_bambi.UNLOADED_MODULES
    ]
    rows += [(format_existence_check(path), True, True) for path in pymc_bambi.UNLOADED_MODULES]
    rows += [(format_existence_check(path), True, "AttributeError") for path in removed_paths]
    rows += [(format_existence_check(path), None, True) for path in moves.values()]
    for path, advice in load_api_changes().pytensor_removed.items():
        if advice.startswith("Import it from"):
            rows.append(
                (format_existence_check(f"{advice.split('`')[1]}:{path.rpartition('.')[2]}"), None, True)
            )
    assert_values([old_python, new_python], rows)


def test_every_removed_pytensor_flag_has_a_row(old_python, new_python):
    expression = "list(pytensor.config._config_var_dict)"
    old_flags, new_flags = (
        set(evaluate_expressions(python, [expression])[expression]) for python in (old_python, new_python)
    )
    listed_flags = {
        path for path in load_api_changes().pytensor_removed if path.startswith("pytensor.config.")
    }
    assert {f"pytensor.config.{flag}" for flag in old_flags - new_flags} == listed_flags


def test_nutpie_statistics_match_both_releases(nutpie_pythons):
    expression = "list(sample().sample_stats.data_vars)"
    old_names, new_names = (
        set(evaluate_expressions(python, [expression])[expression]) for python in nutpie_pythons
    )
    assert old_names - new_names == load_api_changes().nutpie_statistics.keys()
    assert set(load_api_changes().nutpie_statistics.values()) - new_names == {""}


def test_sampler_options_match_both_releases(nutpie_pythons):
    rows = [
        ("bool(sample(max_treedepth=12))", True, "TypeError"),
        (
            "'x_log__' in sample(idata_kwargs={'include_transformed': True}).posterior",
            True,
            False,
        ),
        ("bool(sample(nuts_sampler='nutpie', chain_method='vectorized'))", True, "TypeError"),
        ("bool(sample(nuts_sampler='nutpie', return_inferencedata=False))", True, "ValueError"),
    ]
    assert_values(nutpie_pythons, rows)


def test_pickled_0x_inference_data_fails_to_load_on_1x(old_python, new_python, tmp_path):
    path = str(tmp_path / "fit.pkl")
    dump_expression = f"pd.to_pickle(az.from_dict({{'a': np.ones((2, 9))}}), {path!r}) is None"
    assert_values(
        [old_python, new_python],
        [(dump_expression, True, None), (f"bool(pd.read_pickle({path!r}))", True, "ModuleNotFoundError")],
    )


def test_migrate_preserves_output_with_nutpie_installed(nutpie_pythons, tmp_path):
    script_path = tmp_path / "model.py"
    script_path.write_text(
        """import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.tensor.slinalg import cholesky

print(pt.nlinalg.det(cholesky(4 * np.eye(2))).eval(), pytensor.pp(pt.scalar("x")))
with pm.Model():
    mean = pm.Normal("mean")
    pm.Normal("y", mean, observed=[1.0])
    point = pm.find_MAP(None, [mean], progressbar=False)
    fit = pm.sample(
        20, tune=20, chains=1, start=point, progressbar=False, idata_kwargs={"log_likelihood": True}
    )
print(point["mean"].round(2), fit.sample_stats["tree_depth"].shape, fit.log_likelihood["y"].shape)
"""
    )
    before = run_script(nutpie_pythons[0], script_path)
    assert Project(tmp_path).run_cli("migrate", ".").exit_code == 0
    after = run_script(nutpie_pythons[1], script_path)
    assert (before.returncode, after.returncode, after.stdout) == (0, 0, before.stdout), after.stderr
