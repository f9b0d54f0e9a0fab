"""Check the API change data against the real libraries, so that a change in a new release fails a test."""

import json
import subprocess
import tomllib
from functools import cache

import pytest

from arviz_audit.analysis.types.xarray_types import RESHAPING_METHODS, SHARED_METHODS
from arviz_audit.core.model import MajorVersion
from arviz_audit.libraries.api_changes import load_removed_styles
from arviz_audit.libraries.api_snapshots import (
    EARLY_ALIASES,
    get_exclusive_members,
    get_keyword_releases,
    get_signature,
)
from arviz_audit.libraries.pymc_bambi import find_moved_name
from arviz_audit.libraries.release_history import get_releases, to_major_versions
from arviz_audit.libraries.result_schemas import (
    DIAGNOSTIC_COLUMNS,
    RENAMED_COMPARISON_COLUMNS,
    RENAMED_LOO_FIELDS,
)
from tests.commandline import ROOT

DATA_DIRECTORY = ROOT / "arviz_audit" / "libraries" / "data"
API_CHANGES = tomllib.loads((DATA_DIRECTORY / "changes.toml").read_text())
STATEMENT_RUNNER_SCRIPT = """
import importlib, json, operator, sys, warnings
warnings.simplefilter("ignore")
import arviz as az, matplotlib.style, numpy as np, xarray as xr
groups = {"posterior": {"a": np.random.rand(2, 200)}, "log_likelihood": {"y": -np.random.rand(2, 200, 5)}}
data = az.from_dict(groups) if az.__version__[0] == "1" else az.from_dict(**groups)
loo, table = az.loo(data, pointwise=True), az.compare({"a": data, "b": data})

def assert_same_style(name, settings):
    base = ["arviz-darkgrid"] * (len(settings) > 1)
    if "axes.prop_cycle" in settings:
        settings["axes.prop_cycle"] = matplotlib.cycler(color=settings["axes.prop_cycle"])
    ignored_keys = ("image.cmap", "grid.color", "xtick.minor.size", "ytick.minor.size")
    results = []
    for style in (name, [*base, settings]):
        with matplotlib.style.context(style, after_reset=True):
            keys = matplotlib.rcParams if base else settings
            results.append({key: matplotlib.rcParams[key] for key in keys if key not in ignored_keys})
    assert results[0] == results[1]

def can_execute(statement):
    try:
        exec(statement)
    except Exception:
        return False
    return True

print(json.dumps({statement: can_execute(statement) for statement in json.load(sys.stdin)}))
"""


def iter_expectations():
    """Yield (statement, succeeds on 0.x, succeeds on 1.x). None means that either result is accepted."""
    for old, new in API_CHANGES["renamed"].items():
        yield f"az.{old}", True, False
        yield f"az.{new}", None, True
    for old, new in API_CHANGES["modules"].items():
        yield f"import {old}", True, False
        yield f"import {new}", None, True
    for name in API_CHANGES["removed"]:
        # 1.x keeps `InferenceData` as an alias, but its 0.x constructor call fails.
        call_suffix = "(posterior=data.posterior)" if name == "InferenceData" else ""
        yield (
            f"az.{name}{call_suffix}",
            (0, 23) in get_releases("names", name) and name not in EARLY_ALIASES,
            False,
        )
    for old, new in API_CHANGES["renamed_rc_keys"].items():
        yield f"az.rcParams[{old!r}]", old != "stats.credible_interval", False
        yield f"az.rcParams[{new!r}]", None, True
    for old, new in RENAMED_LOO_FIELDS.items():
        yield f"loo.{old}", True, False
        yield f"loo.{new}", None, True
    for old, new in RENAMED_COMPARISON_COLUMNS.items():
        yield f"table[{old!r}]", True, False
        yield f"table[{new!r}]", None, True
    yield from _iter_object_expectations()


def _iter_object_expectations():
    for major_version, columns in DIAGNOSTIC_COLUMNS.items():
        yield (
            f"assert tuple(az.summary(data, kind='diagnostics')) == {columns}",
            not major_version,
            bool(major_version),
        )
    styles = load_removed_styles()
    for name in (*styles.themes, *styles.palettes):
        yield f"az.style.use({name!r})", True, False
        settings = styles.themes.get(name) or {"axes.prop_cycle": styles.palettes[name]}
        yield f"assert_same_style({name!r}, {settings})", True, None
    for name in get_exclusive_members(MajorVersion.V0):
        yield f"data.{name}", True, False
    for name in RESHAPING_METHODS:
        yield f"data.posterior.{name}", True, False
    for name in SHARED_METHODS:
        yield f"data.posterior.{name}", True, True


EXPECTATIONS = sorted(set(iter_expectations()), key=str)


@cache
def run_statements(python):
    statements = json.dumps([statement for statement, _, _ in EXPECTATIONS])
    process = subprocess.run(
        [python, "-c", STATEMENT_RUNNER_SCRIPT], input=statements, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.fixture(params=list(MajorVersion))
def major_version(request):
    return request.param


@pytest.fixture
def python(major_version, request):
    return request.getfixturevalue("new_python" if major_version is MajorVersion.V1 else "old_python")


@pytest.mark.parametrize("libraries", ["arviz", "companions"])
def test_api_snapshot_matches_installed_libraries(major_version, python, libraries):
    command = [python, ROOT / "tools" / "snapshot_api.py", libraries]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(output) == json.loads(
        (DATA_DIRECTORY / f"{libraries}-{major_version.value}.json").read_text()
    )


def test_each_pymc_replacement_name_exists():
    assert [new for new in API_CHANGES["moved_library_names"].values() if find_moved_name(new)] == []


def test_each_api_change_matches_installed_arviz(major_version, python):
    mismatches = [
        row[0] for row in EXPECTATIONS if row[1 + major_version] not in (None, run_statements(python)[row[0]])
    ]
    assert mismatches == []


@pytest.mark.parametrize("table", ["renamed_keywords", "removed_keywords"])
def test_each_changed_keyword_matches_recorded_signatures(table):
    for name, keywords in API_CHANGES[table].items():
        for old, new in keywords.items():
            functions = ["plot_trace", "plot_forest"] if name == "plots" else [name]
            assert {MajorVersion.V0} in [
                to_major_versions(get_keyword_releases(function, old)) for function in functions
            ], (
                name,
                old,
            )
            assert table == "removed_keywords" or new in get_signature(name, MajorVersion.V1).keywords
