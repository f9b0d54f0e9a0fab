"""Findings for changes in PyMC 6 and PyTensor 3. A comment gives the rule code expected on its line."""

import re
from textwrap import dedent

import pytest

from tests.commandline import Project
from tests.support import run_lint

CODES = "AZ414 AZ415 AZ418 AZ419 AZ420 AZ432 AZ433 AZ434 AZ435 AZ436"
EXAMPLES = {
    "distributions": """
        import pymc as pm
        from pymc import LKJCorr
        def build_model():
            return LKJCorr("correlation", n=3, eta=2)  # AZ418
        pm.LKJCorr.dist(n=2, eta=1)  # AZ418
        pm.LKJCorr("chol", n=3, eta=2, return_matrix=True)  # AZ418
        cholesky_factor = pm.LKJCorr("factor", n=3, eta=2)
        latent = pm.Wald.dist(2, 3)  # AZ418
        pm.Truncated.dist(dist=latent, upper=9), pm.DiscreteUniform("index", 1, 4), pm.logp(latent, 1)
        pm.Wald("time", 2, 3), pm.LKJCholeskyCov("covariance", n=2, eta=2, sd_dist=scales)
    """,
    "pytensor names": """
        import pytensor.tensor as pt
        from pytensor.graph.op import Op, get_test_value  # AZ414
        def solve(a, b):
            return pt.slinalg.solve(a, b)  # AZ414
        pt.batched_dot(a, b)  # AZ414
        pt.linalg.solve(a, b)
    """,
    "pytensor flags": """
        from pytensor import config
        config.compute_test_value = "raise"  # AZ436
        print(config.device)  # AZ414
        config.floatX = "float32"
        with config.change_flags(mode="FAST_COMPILE", compute_test_value="off"):  # AZ436
            pass
    """,
    "nutpie in the file": """
        import pymc as pm
        pm.sample(nuts_sampler="nutpie", target_accept=0.9)
        fit = pm.sample()
        statistics = fit["sample_stats"]
        statistics.lp  # AZ419
        "tree_depth" in fit.sample_stats  # AZ419
        fit.sample_stats.get("acceptance_rate")  # AZ419
        report = {"divergences": fit.sample_stats["diverging"].sum()}
    """,
    "no nutpie": """
        import pymc as pm
        pm.sample(max_treedepth=12).sample_stats["tree_depth"]
    """,
    "nutpie cannot be selected": """
        import nutpie, pymc as pm
        pm.sample(step=pm.NUTS()).sample_stats["tree_depth"]
        pm.sample(init="adapt_diag", max_treedepth=12)
        pm.sample(pgbart={"batch": (0.1, 0.1)})
    """,
    "variable names": """
        import pymc as pm
        coords = {"county": counties}
        def build_model():
            with pm.Model(coords=coords) as model:
                pm.Data("county", county_index)  # AZ433
                pm.Normal("effect", dims="county")
            with model:
                model.add_coord("year", years)
                pm.Data("year", year_index)  # AZ433
                pm.Deterministic("a/b", ratio)  # AZ433
            with pm.Model():
                pm.Normal("county")
            with pm.Model("submodel", coords=coords):
                pm.Normal("county")
    """,
    "slashes in draws": """
        import arviz as az, xarray as xr
        labels = ["mass", "[Fe/H]"]  # AZ433
        az.from_emcee(sampler, var_names=labels)
        idata.posterior["a/b"] = ratio  # AZ433
        az.summary({"m/s": draws})  # AZ433
        az.summary(xr.Dataset({"m/s": draws}))
        az.compare({"with/without": idata, "other": idata})
        az.from_netcdf("fits/a.nc"), az.from_dict(posterior={"a": draws}, coords={"unit": ["m/s"]})
    """,
    "pickle by use": """
        import json, pickle, joblib, arviz as az
        bundle = joblib.load("bundle.pkl")  # AZ434
        trace = bundle["trace"]
        az.plot_trace(trace)
        scaler = joblib.load("scaler.pkl")
        az.from_dict(posterior=pickle.load(file)), az.summary(json.load(file))
        az.summary(pickle.loads(pickle.dumps(draws)))
    """,
    "pickle by dump": """
        import pickle, pymc as pm
        def load_cache(file):
            return pickle.load(file)  # AZ434
        fit = pm.sample()
        bundle = {"fit": fit}
        pickle.dump(bundle, file)
    """,
    "bambi": """
        import bambi as bmb
        model = bmb.Model(data)  # AZ435
        bmb.Model(data=data)  # AZ435
        bmb.Model("y ~ x", data=data), bmb.Model("y ~ x", **options), bmb.Model(*arguments)
    """,
}
PYMC6_CODE = """
import pickle, nutpie, pymc as pm, pytensor
pytensor.config.compute_test_value = "off"
pm.LKJCorr("factor", n=3, eta=2), pm.gp.HSGPPeriodic(m=9, scale=1, cov_func=kernel)
pm.sample().sample_stats["accept"]
pickle.load(file).posterior
"""


@pytest.mark.parametrize("name", EXAMPLES)
def test_only_marked_lines_are_reported(name, tmp_path):
    code = dedent(EXAMPLES[name])
    expected = [
        (rule_code, line_number)
        for line_number, line in enumerate(code.splitlines(), 1)
        for rule_code in re.findall(r"# (AZ\d+)", line)
    ]
    assert run_lint(tmp_path, code, select=CODES) == sorted(expected)


@pytest.mark.parametrize(("requirement", "finding_count"), [("pymc==5.28.5", 5), ("pymc>=6", 0)])
def test_code_pinned_to_pymc_6_has_no_findings(requirement, finding_count, tmp_path):
    files = {"requirements.txt": requirement}
    assert len(run_lint(tmp_path, PYMC6_CODE, files=files, select=CODES)) == finding_count


def test_mixed_version_file_has_no_findings_under_pymc_6_pin(tmp_path):
    code = PYMC6_CODE + "import arviz as az\naz.eti(fit), az.plot_posterior(fit)\n"
    assert run_lint(tmp_path, code, files={"requirements.txt": "pymc>=6"}, select=CODES) == []


@pytest.mark.parametrize(
    ("requirements", "code", "exit_code", "keeps_sampler"),
    [
        ("pymc", "pm.sample()", 0, False),
        ("pymc[nutpie]", "pm.sample()", 0, True),
        ("pymc", "pm.sample().sample_stats['lp']", 0, True),
        ("pymc\nnutpie", "pm.sample(**options)", 0, False),
        ("pymc\nnutpie", "pm.sample(**options).sample_stats['lp']", 1, False),
        ("pymc", "pm.LKJCorr('correlation', n=3, eta=2)", 1, False),
        ("pymc", "import bambi as bmb\nbmb.Model(data).fit('y ~ x')", 1, False),
        ("pymc", "import pickle\npickle.load(file).posterior['a']", 1, False),
    ],
)
def test_migrate_ports_supported_use_and_fails_on_unsupported_use(
    requirements, code, exit_code, keeps_sampler, tmp_path
):
    (tmp_path / "requirements.txt").write_text(requirements)
    (tmp_path / "model.py").write_text(f"import pymc as pm\n{code}\n")
    assert Project(tmp_path).run_cli("migrate", ".").exit_code == exit_code
    assert ('nuts_sampler="pymc"' in (tmp_path / "model.py").read_text().replace("'", '"')) == keeps_sampler


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("{}", 'nuts_sampler="pymc"'),
        ("{}, start=point", 'initvals=point, nuts_sampler="pymc"'),
        ("start=point, {}", 'initvals=point, nuts_sampler="pymc"'),
        ("9, {}, tune=9", '9, tune=9, nuts_sampler="pymc"'),
    ],
)
def test_migrate_applies_every_edit_of_one_call(arguments, expected, tmp_path):
    arguments = arguments.format('idata_kwargs={"log_likelihood": True}')
    project = Project(tmp_path, {"model.py": f"import nutpie, pymc as pm\nfit = pm.sample({arguments})\n"})
    assert project.run_cli("migrate", ".").exit_code == 0
    assert f"pm.sample({expected})" in project.read_file("model.py")
