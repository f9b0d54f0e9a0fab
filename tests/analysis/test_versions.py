import pytest

from arviz_audit.core.model import MajorVersion
from tests.support import (
    NEW_TABLE,
    OLD_TABLE,
    build_context,
    build_executed_cell,
    build_notebook,
    build_script,
    run_lint,
)

V0, V1 = MajorVersion.V0, MajorVersion.V1
LOCK_TEMPLATE = '[[package]]\nname = "arviz"\nversion = "{}"\n'


@pytest.mark.parametrize(
    ("name", "content", "major_version"),
    [
        ("requirements.txt", "numpy\narviz==0.23.4  # held", V0),
        ("requirements.txt", "\ufeffArviZ[matplotlib] >= 1.1 , <2\r\n", V1),
        ("requirements.txt", "arviz>=0.18", None),
        ("requirements.txt", "arviz~=0.20", V0),
        ("requirements.txt", "arviz<1; python_version<'3.12'\narviz>=1; python_version>='3.12'", None),
        ("requirements.txt", "arviz-stats==1.2\narviz-plots", None),
        ("requirements.txt", "pymc==5.28", V0),
        ("requirements.txt", "pymc>=6", V1),
        ("requirements.txt", "pymc==4.4\npymc3", V0),
        ("requirements.txt", "bambi>=0.18", V1),
        ("requirements.txt", "arviz @ git+https://example.invalid/arviz@1.0", None),
        ("requirements/base.txt", "bambi==0.17.2", V0),
        ("requirements-dev.txt", "arviz<1.0", V0),
        ("pyproject.toml", '[project]\ndependencies = ["arviz>=1.3"]', V1),
        ("pyproject.toml", '[project]\nrequires-python = "<3.12"\ndependencies = ["arviz"]', V0),
        ("pyproject.toml", '[dependency-groups]\ndocs = ["arviz<1"]', None),
        ("pyproject.toml", '[project.optional-dependencies]\nlegacy = ["arviz<1"]', None),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = {version = "^0.17", python = "<3.12"}', None),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = "^0.19 || ^0.20"', V0),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = "^0.19 || ^1.0"', None),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["arviz<1"]\n[tool.uv]\noverride-dependencies = ["arviz>=1.3"]',
            V1,
        ),
        ("pixi.toml", '[feature.old.dependencies]\narviz = "<1"', None),
        ("requirements-min.txt", "arviz==0.13", None),
        ("requirements.txt", "pymc<6", V0),
        ("requirements.txt", "pymc-marketing==0.19.4", V0),
        ("requirements.txt", "pymc-marketing>=1.0", V1),
        ("requirements.txt", "pymc_extras>=0.11", V1),
        ("requirements.txt", "pymc-bart==0.12.0", V1),
        ("requirements.txt", "google-meridian==2.1.0", V0),
        ("Pipfile", '[packages]\narviz = "==0.20.0"', V0),
        ("Pipfile", '[dev-packages]\narviz = "==0.20.0"', None),
        ("Pipfile.lock", '{"default": {"arviz": {"hashes": ["a"], "version": "==1.2.0"}}}', V1),
        ("setup.py", 'NEEDS = ["arviz<1"]\nsetup(install_requires=NEEDS)', V0),
        ("setup.py", 'setup(extras_require={"old": ["arviz<1"]})', None),
        ("setup.cfg", "[options]\ninstall_requires =\n    numpy\n    arviz>=1.1", V1),
        ("conda-lock.yml", "package:\n- name: arviz\n  version: 0.20.0\n  manager: conda", V0),
        ("course.yaml", "dependencies:\n- arviz 0.20.0 pyhd8ed1ab_0", V0),
        ("binder/environment.yml", "dependencies:\n- pymc-base=5.16", V0),
        ("pylock.docs.toml", LOCK_TEMPLATE.format("1.2.0"), V1),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = "^0.17"', V0),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = {version = "^1.1"}', V1),
        ("pyproject.toml", "[project\narviz", None),
        ("pixi.toml", '[dependencies]\npymc = ">=6.0.0,<7"', V1),
        ("environment.yml", "dependencies:\n- conda-forge::arviz=0.20=pyhd8ed1ab_0", V0),
        ("environment.yml", "dependencies:\n- pip\n- pip:\n  - arviz==1.2", V1),
        ("environment.yml", "dependencies:\n- python=3.11\n- pymc", V0),
        ("uv.lock", LOCK_TEMPLATE.format("1.2.0"), V1),
        ("uv.lock", LOCK_TEMPLATE.format("0.23.4") + LOCK_TEMPLATE.format("1.3.0"), None),
        ("poetry.lock", LOCK_TEMPLATE.format("0.16.1"), V0),
        ("pixi.lock", "- conda: channel/noarch/arviz-1.1.0-pyh_0.conda", V1),
    ],
)
def test_dependency_file_determines_major_version(name, content, major_version, tmp_path):
    assert (
        build_context(tmp_path, build_script(""), "deep/down/study.py", {name: content}).versions.runs_on
        is major_version
    )


def test_major_version_source_precedence(tmp_path):
    files = {"requirements.txt": "arviz>=0.18", "uv.lock": LOCK_TEMPLATE.format("0.23.4")}
    assert build_context(tmp_path, build_script(""), files=files).versions.runs_on is V0
    assert build_context(tmp_path, build_notebook('%pip install -q "arviz>=1" numpy')).versions.runs_on is V1
    assert (
        build_context(tmp_path, '# /// script\n# dependencies = ["pymc>=6"]\n# ///\n').versions.runs_on is V1
    )
    assert build_context(tmp_path, build_script(""), arviz="1").versions.runs_on is V1


def test_conflicting_dependency_files_leave_major_version_unknown(tmp_path):
    files = {"requirements.txt": "arviz<1", "environment.yml": "dependencies: [arviz>=1]"}
    assert build_context(tmp_path, build_script(""), files=files).versions.runs_on is None


@pytest.mark.parametrize(
    ("code", "major_version"),
    [
        ("az.summary(d)", None),
        ("az.plot_posterior(d)", V0),
        ("az.summary(d, hdi_prob=0.9)", V0),
        ("az.summary(d)['hdi_3%']", V0),
        ("az.from_dict({'a': x})", V0),
        ("az.eti(x)", V1),
        ("az.hdi(x, prob=0.9)", V1),
        ("az.from_dict({'posterior': x})", V1),
        ("az.rcParams['stats.ci_kind'] = 'hdi'", V1),
        ("az.eti(x); az.waic(d)", None),
        ("import arviz_stats; arviz_stats.eti(x)", None),
        ("if hasattr(az, 'eti'):\n    az.eti(x)", None),
        ("if 'stats.ci_kind' in az.rcParams:\n    az.rcParams['stats.ci_kind'] = 'hdi'", None),
        ("try:\n    az.hdi(x, prob=0.9)\nexcept TypeError:\n    pass", None),
    ],
)
def test_api_usage_determines_target_major_version(code, major_version, tmp_path):
    assert build_context(tmp_path, build_script(code)).versions.written_for is major_version


@pytest.mark.parametrize(
    "condition",
    [
        "az.__version__ >= '1'",
        "not az.__version__.startswith('0.')",
        "int(az.__version__.split('.')[0]) > 0",
        "Version(az.__version__) >= Version('1.0.0')",
        "(1, 0) <= tuple(map(int, az.__version__.split('.')[:2]))",
        "not hasattr(az, 'plot_posterior')",
    ],
)
def test_version_guard_restricts_major_version_of_each_branch(condition, tmp_path):
    code = (
        f"IS_NEW = {condition}\ndef f(x):\n    if IS_NEW:\n        return az.hdi(x)\n    return az.summary(x)"
    )
    intervals = build_context(tmp_path, build_script(code)).resolution.intervals
    assert [interval.major_versions for interval in intervals] == [{V1}, {V0}]


@pytest.mark.parametrize(
    ("output", "major_version"),
    [
        (OLD_TABLE, V0),
        (NEW_TABLE, V1),
        ("   mcse_mean  mcse_sd  ess_bulk  ess_tail  r_hat", V0),
        ("   ess_bulk ess_tail r_hat mcse_mean mcse_sd", V1),
        ("Inference data with groups:\n\t> posterior", V0),
        ("<xarray.DataTree>\nGroup: /\n└── Group: /posterior", V1),
        ("  * hdi      (hdi) <U6 48B 'lower' 'higher'", V0),
        ("  * ci_bound  (ci_bound) <U5 40B 'lower' 'upper'", V1),
        ("<arviz_plots.plot_collection.PlotCollection at 0x1>", V1),
        ("array([<Axes: title={'center': '94.0% HDI'}>], dtype=object)", V0),
        ("   rank  elpd_loo  p_loo  elpd_diff  weight", V0),
        ("   rank  elpd  p  elpd_diff  weight", V1),
        ("residual_R2(mean=0.5, eti_lb=0.4, eti_ub=0.6)", V1),
        ("numpy: 2.0\narviz     : 0.19.0", V0),
        ("elpd_loo   -45.72     5.8\np_loo  1.2", None),
        ("array([0.003, 0.22])", None),
    ],
)
def test_saved_output_determines_saved_major_version(output, major_version, tmp_path):
    assert (
        build_context(tmp_path, build_notebook(build_executed_cell("result", output))).versions.saved_with
        is major_version
    )


@pytest.mark.parametrize("code", ["idata.to_datatree()", "xr.open_datatree('fit.nc')"])
def test_explicitly_created_datatree_implies_no_major_version(code, tmp_path):
    output = "<xarray.DataTree>\nGroup: /\n└── Group: /posterior"
    assert (
        build_context(tmp_path, build_notebook(build_executed_cell(code, output))).versions.saved_with is None
    )


def test_pinned_target_and_saved_versions_are_independent(tmp_path):
    text = build_notebook("az.waic(d)", build_executed_cell("az.summary(d)", OLD_TABLE))
    versions = build_context(tmp_path, text, files={"requirements.txt": "arviz>=1"}).versions
    assert (versions.runs_on, versions.written_for, versions.saved_with) == (V1, V0, V0)
    assert versions.assumed_version == "ArviZ 1.x (pinned in requirements.txt)"


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        ("az.summary(d, hdi_prob=p)", "  mean hdi_2.75% hdi_97.25%\na 1 0 2", "94.5% HDI"),
        ("az.summary(d, ci_prob=0.945)", "  mean eti94_lb eti94_ub\na 1 0 2", "94.5% ETI"),
        ("az.summary(d, ci_prob=0.57)", "  mean eti56_lb eti56_ub\na 1 0 2", "57% ETI"),
        ("az.summary(d, stat_focus='median')", "  median eti_3% eti_97%\na 1 0 2", "94% ETI"),
        ("az.summary(d).T", "     a\nmean 1\nhpd_3% 0\nhpd_97% 2", "94% HDI"),
        ("az.summary(d)", "  mean ... eti89_lb\na 1 ... 0\n\n[4 rows x 9 columns]", "89% ETI"),
        ("az.plot_forest(d, hdi_prob=p)", "array([<Axes: title={'center': '90.0% HDI'}>])", "90% HDI"),
        ("az.plot_forest(d)", "array([<Axes: >], dtype=object)", "94% HDI"),
        ("az.eti(d, p)", "ci_bound 'lower' 'upper'\nAttributes:\n    ci_prob:  0.8", "80% ETI"),
    ],
)
def test_saved_output_determines_interval_spec(code, output, expected, tmp_path):
    text = build_notebook(build_executed_cell(code, output))
    assert [str(spec) for spec in build_context(tmp_path, text).resolution.intervals[0].current_specs] == [
        expected
    ]
    assert run_lint(tmp_path, text, select="AZ3") == []


def test_cyclic_requirements_include_still_pins_version(tmp_path):
    files = {"requirements.txt": "-r deps/core.txt", "deps/core.txt": "-r ../requirements.txt\narviz<1"}
    assert build_context(tmp_path, build_script(""), files=files).versions.runs_on is V0


@pytest.mark.parametrize(
    ("condition", "is_reported"),
    [
        ('hasattr(idata, "extend")', True),
        ('not hasattr(idata, "dims")', True),
        ('not hasattr(idata, "children")', False),
        ("not isinstance(fit, xr.DataTree)", False),
        ("not isinstance(idata, xr.DataTree)", True),
        ('hasattr(idata, "posterior")', True),
        ('hasattr(idata, "children")', True),
        ('not hasattr(widget, "children")', True),
    ],
)
def test_datatree_type_check_acts_as_version_guard(tmp_path, condition, is_reported):
    code = f'import xarray as xr\nfit = az.from_netcdf("a.nc")\nif {condition}:\n    idata.extend(fit)'
    assert run_lint(tmp_path, build_script(code), arviz="1.3", select="AZ408") == [("AZ408", 5)] * is_reported
