"""Check the release history against real releases, and the findings that depend on the pinned release."""

import json
import subprocess

import pytest

from arviz_audit.libraries import release_history
from tests.commandline import ROOT, Project
from tests.environments import ensure_interpreter
from tests.support import build_script, run_lint
from tools.record_release import TABLES, add_release, capture_snapshot, list_features

ENVIRONMENTS = {"arviz-0.12": (0, 12), "old": (0, 23), "new": (1, 4)}
FEATURE_CHECK_SCRIPT = """
import json, sys, warnings
warnings.simplefilter("ignore")
import arviz as az, numpy as np
groups = {"posterior": {"a": np.random.rand(2, 200)}, "log_likelihood": {"y": -np.random.rand(2, 200, 5)}}
data = az.from_dict(**groups) if az.__version__.startswith("0.") else az.from_dict(groups)
inputs = {"DataArray": data.posterior["a"], "ndarray": np.random.rand(2, 200), "list": [data, data]}

def can_execute(statement):
    try:
        exec(statement)
    except Exception:
        return False
    return True

print(json.dumps([statement for statement in json.load(sys.stdin) if can_execute(statement)]))
"""


def list_keys(table):
    return {key for row in release_history.read_rows() for key in getattr(row, table).split()}


def build_field_statement(key):
    function, field = key.split(".")
    if function == "compare":
        criterion = ", ic='waic'" * ("waic" in field)
        return f"az.compare({{'a': data, 'b': data}}{criterion})[{field!r}]"
    return f"az.{function}(data, pointwise=True).{field}"


@pytest.mark.parametrize(("environment", "release"), ENVIRONMENTS.items())
def test_history_has_each_name_keyword_and_key_of_the_real_release(environment, release):
    features = list_features(capture_snapshot(ensure_interpreter(environment)))
    history = json.loads((ROOT / "arviz_audit/libraries/data/arviz-history.json").read_text())
    expected = {
        (table, key)
        for row in history["rows"]
        if release in release_history.select_releases(row["since"], row.get("until", "999.0"))
        for table in TABLES
        for key in row.get(table, "").split()
    }
    assert features == expected


@pytest.mark.parametrize(("environment", "release"), ENVIRONMENTS.items())
def test_fields_and_inputs_work_on_exactly_the_releases_in_their_rows(environment, release):
    statements = {build_field_statement(key): ("fields", key) for key in list_keys("fields")}
    for key in list_keys("inputs"):
        statements[f"az.plot_forest(inputs[{key[len('plot_*(') : -1]!r}])"] = ("inputs", key)
    process = subprocess.run(
        [ensure_interpreter(environment), "-c", FEATURE_CHECK_SCRIPT],
        input=json.dumps(list(statements)),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    supported_features = {statements[statement] for statement in json.loads(process.stdout)}
    assert supported_features == {
        feature for feature in statements.values() if release in release_history.get_releases(*feature)
    }


def test_add_release_closes_and_reopens_the_range_of_a_name():
    history = {"releases": [], "rows": []}
    for release, names in (("0.9", ["a", "b"]), ("1.0", ["b"]), ("1.1", ["a", "b"])):
        history = add_release(history, {"release": release, "names": dict.fromkeys(names), "rcParams": []})
    assert history["rows"] == [
        {"since": "0.9", "until": "1.0", "names": "a"},
        {"since": "0.9", "names": "b"},
        {"since": "1.1", "names": "a"},
    ]


CIRCULAR_SUMMARY = "az.summary(d, circ_var_names=['a'])"
DATA_ARRAY_PLOT = "az.plot_autocorr(az.from_netcdf('a.nc').posterior['a'])"
RESAMPLE = "az.loo_resample(d)"


@pytest.mark.parametrize(
    ("pin", "code", "expected"),
    [
        ("arviz==1.3.0", CIRCULAR_SUMMARY, ["AZ403"]),
        ("arviz-stats==1.3.3\narviz>=1", CIRCULAR_SUMMARY, ["AZ403"]),
        ("arviz>=1.3", CIRCULAR_SUMMARY, []),
        ("arviz==1.3.0", DATA_ARRAY_PLOT, ["AZ404"]),
        ("pymc>=6", DATA_ARRAY_PLOT, []),
        ("arviz<1", RESAMPLE, ["AZ405"]),
        ("arviz>=1,<1.4", RESAMPLE, ["AZ405"]),
        ("arviz>=1", RESAMPLE, []),
        ("", RESAMPLE, []),
        ("arviz==1.2.0", "az.plot_dist(d, rope=(0, 1))", ["AZ405"]),
        ("arviz==1.3.0", "az.rcParams['plot.prior_predictive_observed'] = 'full'", ["AZ405"]),
        ("arviz==1.3.0", "az.update_subsample(a, d, log_weights=w)", []),
        ("arviz==1.4.0", "az.update_subsample(a, d, log_weights=w)", ["AZ403"]),
        ("arviz==0.11.4", "az.extract(d)", []),
        ("arviz==0.12.1", "print(az.loo(d).loo_se)", ["AZ413"]),
        ("arviz==0.12.1", "print(az.compare(models)['d_loo'])", ["AZ412"]),
        ("arviz>=1.4", "table = az.compare(models); table['loo'] = 1", []),
        ("arviz>=1.5", "az.plot_of_the_future(d, level=3)", []),
    ],
)
def test_api_findings_depend_on_pinned_release(tmp_path, pin, code, expected):
    findings = run_lint(tmp_path, build_script(code), files={"requirements.txt": pin}, select="AZ40 AZ41")
    assert [rule_code for rule_code, _ in findings] == expected


@pytest.mark.parametrize(
    ("condition", "expected_lines"),
    [
        ("Version(az.__version__) >= Version('1.4')", [5]),
        ("Version('1.4') > Version(az.__version__)", [3]),
        ("tuple(map(int, az.__version__.split('.')[:2])) >= (1, 4)", [5]),
        ("not hasattr(az, 'loo_resample')", [3]),
        ("az.__version__.startswith('1.3')", [3]),
        ("az.__version__ >= '1.3.2'", [5]),
    ],
)
def test_version_guard_limits_each_branch_to_its_releases(tmp_path, condition, expected_lines):
    code = build_script(f"if {condition}:\n    {RESAMPLE}\nelse:\n    {RESAMPLE}\n")
    findings = run_lint(tmp_path, code, files={"requirements.txt": "arviz>=1.3"}, select="AZ4")
    assert [line for _, line in findings] == expected_lines


@pytest.mark.parametrize("pin", ["arviz>=2", "arviz==1.7.0"])
def test_release_newer_than_the_snapshot_is_named_and_gets_no_api_error(tmp_path, pin):
    project = Project(tmp_path, {"requirements.txt": pin, "a.py": build_script("az.plot_posterior(d)")})
    assert project.get_findings("--select", "api", keys=("code", "severity")) == [("AZ401", "warning")]
    assert (
        "the newest that arviz-audit knows (a newer release is pinned in" in project.run_cli("check").stdout
    )


@pytest.mark.parametrize(
    "code",
    [
        "print(az.loo(d).loo)",
        "print(az.waic(d).waic)",
        "def show(table):\n    print(table['d_loo'])\nreport(az.compare(models), show)",
    ],
)
def test_migrate_skips_result_accessed_by_0_12_field_names(tmp_path, code):
    project = Project(tmp_path, {"a.py": build_script(code)})
    process = project.run_cli("migrate")
    assert process.exit_code == 1
    assert "field names of ArviZ 0.12" in " ".join(process.stdout.split())
    assert (tmp_path / "a.py").read_text() == build_script(code)


def test_migrate_does_not_turn_an_ignored_keyword_into_the_level(tmp_path):
    code = build_script("print(az.hdi(np.zeros(100), credible_interval=0.8))")
    Project(tmp_path, {"a.py": code, "requirements.txt": "arviz==0.23.4"}).run_cli("migrate")
    assert "prob=0.8" not in (tmp_path / "a.py").read_text()
