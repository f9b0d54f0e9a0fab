"""Test that each form of interval call is observed once, with the correct line and bounds."""

import pytest

from tests.rerun.notebooks import (
    RATE_BOUNDS,
    SETUP,
    mark_project_root,
    rerun_cases,
    rerun_files,
    write_file,
    write_notebook,
)

KIND_AND_LEVEL_CHANGE = ("94% HDI", "89% ETI")
LEVEL_CHANGE = ("94% HDI", "89% HDI")
NO_CHANGE = ("94% HDI", "94% HDI")
# Each case is (source, observed function, observed line, old and new interval specs of `rate`).
COMMON_CASES = {
    "summary": ("az.summary(one);", "summary", 1, KIND_AND_LEVEL_CHANGE),
    "hdi of an array": ("az.hdi(x);", "hdi", 1, LEVEL_CHANGE),
    "hdi of a dataset": ("az.hdi(one);", "hdi", 1, LEVEL_CHANGE),
    "positional level": ("az.hdi(x, 0.94);", "hdi", 1, NO_CHANGE),
    "from import": ("from arviz import hdi as region\nregion(x);", "hdi", 2, LEVEL_CHANGE),
    "partial": (
        "import functools\nfunctools.partial(az.summary, one)();",
        "summary",
        2,
        KIND_AND_LEVEL_CHANGE,
    ),
    "level read from rcParams": ("az.hdi(x, az.rcParams['stats.ci_prob']);", "hdi", 1, LEVEL_CHANGE),
    "level set": ("with az.rc_context({'stats.ci_prob': 0.94}):\n    az.hdi(x)", "hdi", 2, NO_CHANGE),
    "level set, kind not": (
        "with az.rc_context({'stats.ci_prob': 0.89}):\n    az.summary(one)",
        "summary",
        2,
        ("89% HDI", "89% ETI"),
    ),
    "after a context": ("az.summary(one);", "summary", 1, KIND_AND_LEVEL_CHANGE),
    "forest": ("az.plot_forest(one, combined=True);", "plot_forest", 1, KIND_AND_LEVEL_CHANGE),
    "the same in a loop": ("for _ in range(3):\n    az.hdi(x)", "hdi", 2, LEVEL_CHANGE),
    "comprehension": ("[\n    az.hdi(x)\n    for _ in 'a'\n];", "hdi", 2, LEVEL_CHANGE),
    "method on a later line": ("(az\n    .hdi(x));", "hdi", 1, LEVEL_CHANGE),
    "leading blank lines": ("\n\n\naz.hdi(x);", "hdi", 3, LEVEL_CHANGE),
    "time cell": ("%%time\n1\naz.hdi(x);", "hdi", 3, LEVEL_CHANGE),
    "time line": ("1\nbounds = %time az.hdi(x)", "hdi", 2, LEVEL_CHANGE),
    "captured": ("%%capture caught\n1\naz.hdi(x);", "hdi", 3, LEVEL_CHANGE),
    "other module": ("import tables\ntables.describe(one);", "summary", 2, KIND_AND_LEVEL_CHANGE),
    "thread": (
        "from concurrent.futures import ThreadPoolExecutor\nThreadPoolExecutor().submit(az.hdi, x).result();",
        "hdi",
        2,
        LEVEL_CHANGE,
    ),
    "missing draws": ("az.hdi(np.append(x, np.nan), skipna=True);", "hdi", 1, LEVEL_CHANGE),
}
CASES_BY_VERSION = {
    "old": {
        "posterior": ("az.plot_posterior(one);", "plot_posterior", 1, KIND_AND_LEVEL_CHANGE),
        "density": ("az.plot_density(one);", "plot_density", 1, KIND_AND_LEVEL_CHANGE),
        "violin": ("az.plot_violin(one);", "plot_violin", 1, KIND_AND_LEVEL_CHANGE),
        "band": ("az.plot_hdi([0], rate[..., None], smooth=False);", "plot_hdi", 1, LEVEL_CHANGE),
        "hdi_prob": ("az.summary(one, hdi_prob=0.94);", "summary", 1, NO_CHANGE),
        "median": ("az.summary(one, stat_focus='median');", "summary", 1, ("94% ETI", "89% ETI")),
        "angle": ("az.summary(one, circ_var_names=['rate']);", "summary", 1, KIND_AND_LEVEL_CHANGE),
        "ignored keyword": ("az.hdi(x, prob=0.5);", "hdi", 1, LEVEL_CHANGE),
    },
    "new": {
        "dist": ("az.plot_dist(one);", "plot_dist", 1, KIND_AND_LEVEL_CHANGE),
        "dist of a DataArray": ("az.plot_dist(data['rate']);", "plot_dist", 1, KIND_AND_LEVEL_CHANGE),
        "forest of a DataArray": (
            "az.plot_forest(data['rate'], combined=True);",
            "plot_forest",
            1,
            KIND_AND_LEVEL_CHANGE,
        ),
        "angle": ("az.summary(one, circ_var_names='rate');", "summary", 1, KIND_AND_LEVEL_CHANGE),
        "observed data": (
            "groups = {'prior_predictive': {'rate': np.tile(x, (1, 3, 1))}, 'observed_data': {'rate': x}}\n"
            "with az.rc_context({'plot.prior_predictive_observed': 'summary'}):\n"
            "    az.plot_ppc_dist(az.from_dict(groups), group='prior_predictive', num_samples=2)",
            "plot_ppc_dist",
            3,
            KIND_AND_LEVEL_CHANGE,
        ),
        "eti": ("az.eti(x);", "eti", 1, ("94% ETI", "89% ETI")),
        "accessor": ("data['rate'].azstats.hdi();", "hdi", 1, LEVEL_CHANGE),
        "rope": ("az.ci_in_rope(one, (0, 0.1));", "ci_in_rope", 1, KIND_AND_LEVEL_CHANGE),
        "pinned": ("az.summary(one, ci_kind='hdi', ci_prob=0.94);", "summary", 1, NO_CHANGE),
        "default written out": (
            "az.summary(one, ci_kind='eti', ci_prob=0.89);",
            "summary",
            1,
            ("89% ETI",) * 2,
        ),
        "median": ("az.summary(one, kind='stats_median');", "summary", 1, ("94% ETI", "89% ETI")),
        "kind set": (
            "with az.rc_context({'stats.ci_kind': 'eti'}):\n    az.summary(one)",
            "summary",
            2,
            ("94% ETI", "89% ETI"),
        ),
        "after the kind was set": ("az.summary(one);", "summary", 1, KIND_AND_LEVEL_CHANGE),
    },
}
OTHER_SOURCES = {
    "silent": "az.summary(one, kind='diagnostics'); az.ess(one); one.quantile([0.03, 0.97]);",
    "helper": "def bounds_of(draws):\n    return az.hdi(draws)",
    "helper's caller": "1\nbounds_of(x);",
    "vector": "az.summary(data, var_names='effect');",
    "transposed": "az.hdi(data[['effect']].transpose('place', 'draw', 'chain'));",
    "loop": "for scale in (1, 2):\n    az.hdi(x * scale)",
    "infinite draw": "az.hdi(np.append(x, np.inf));",
    "infinite bound": "az.hdi(np.append(x, [np.inf] * 1000));",
}
# Each case is (source, expected variable names of its intervals).
VARIABLE_NAME_CASES = {
    "variable": ("lift = x * 2\naz.hdi(lift);", ["lift"]),
    "reshaped": ("az.hdi(data['rate'].values.ravel());", ["rate"]),
    "two on a line": ("low, high = x - 1, x + 1\naz.hdi(low), az.hdi(np.asarray(high));", ["low", "high"]),
    "key in a variable": ("_values = {'tv': x + 2}\nfor key in _values:\n    az.hdi(_values[key])", ["tv"]),
    "item of a loop": (
        "by = {'tv': x + 3, 'web': x + 4}\nfor k, d in by.items():\n    az.hdi(d)",
        ["tv", "web"],
    ),
    "difference": ("both = {'a': x, 'b': -x}\naz.hdi((both['a'] - both['b']) * 100);", ["(a - b) * 100"]),
    "through a helper": ("def show(values):\n    az.hdi(values)\nshow(lift + 1)", ["lift + 1"]),
    "a library's name": ("roas = data['rate'].rename('_values') + 1\naz.hdi(roas);", ["roas"]),
    "really called x": ("kept = one.rename(rate='x')\naz.hdi(kept);", ["x"]),
}


@pytest.fixture(scope="module")
def intervals_by_case(python, major_version, tmp_path_factory):
    directory = tmp_path_factory.mktemp("observation")
    write_file(
        directory / "tables.py", "from arviz import summary\ndef describe(data):\n    return summary(data)"
    )
    sources = {name: case[0] for name, case in (COMMON_CASES | CASES_BY_VERSION[major_version]).items()}
    run, cells = rerun_cases(
        python,
        directory,
        sources | OTHER_SOURCES | {name: case[0] for name, case in VARIABLE_NAME_CASES.items()},
    )
    return {
        name: [observed for observed in run.intervals if observed.cell == cell]
        for name, cell in cells.items()
    }


def test_each_call_is_observed_once_with_old_and_new_bounds(intervals_by_case, major_version, subtests):
    for name, (_, function, line, specs) in (COMMON_CASES | CASES_BY_VERSION[major_version]).items():
        with subtests.test(name):
            [observed] = intervals_by_case[name]
            assert (observed.function, observed.line, observed.inner_line) == (function, line, None)
            assert (observed.draws, observed.mislabelled) == (4000, False)
            assert observed.variable in ("rate", "rate[0]", "x", "np.append(x, np.nan)")
            for bounds, spec in zip((observed.old, observed.new), specs, strict=True):
                assert str(bounds.spec) == spec
                assert (bounds.lower, bounds.upper) == pytest.approx(RATE_BOUNDS[spec], abs=1e-6)


def test_calls_without_an_arviz_interval_are_not_observed(intervals_by_case):
    assert intervals_by_case["silent"] == []


def test_call_inside_function_records_outer_and_inner_locations(intervals_by_case):
    [observed] = intervals_by_case["helper's caller"]
    assert (observed.line, observed.inner_cell, observed.inner_line) == (2, observed.cell - 1, 2)


@pytest.mark.parametrize("name", ["vector", "transposed"])
def test_vector_elements_are_named_like_summary_rows(intervals_by_case, name):
    assert {observed.variable: round(observed.mean, 1) for observed in intervals_by_case[name]} == {
        "effect[near]": 1.7,
        "effect[far]": 0,
    }


def test_variable_names_are_derived_from_call_arguments(intervals_by_case):
    assert {
        name: [observed.variable for observed in intervals_by_case[name]] for name in VARIABLE_NAME_CASES
    } == {name: case[1] for name, case in VARIABLE_NAME_CASES.items()}


def test_infinite_draw_is_observed_and_infinite_bound_is_skipped(intervals_by_case):
    [observed] = intervals_by_case["infinite draw"]
    assert (observed.mean, observed.draws, bool(observed.density)) == (float("inf"), 4001, True)
    assert observed.old.upper == pytest.approx(RATE_BOUNDS["94% HDI"][1], abs=0.002)
    assert intervals_by_case["infinite bound"] == []


def test_loop_records_each_distinct_interval(intervals_by_case):
    assert [round(observed.mean, 1) for observed in intervals_by_case["loop"]] == [0.1, 0.2]


def test_equal_tailed_bounds_under_hdi_headers_are_marked_mislabelled(defective_python, tmp_path):
    calls = ["az.summary(one, ci_kind='hdi', ci_prob=0.94)", "az.hdi(one, 0.94)", "az.summary(one)"]
    run, _ = rerun_cases(defective_python, tmp_path, dict(enumerate(calls)))
    assert [observed.mislabelled for observed in run.intervals] == [True, False, False]
    mislabelled_interval = run.intervals[0]
    assert (mislabelled_interval.actual.lower, mislabelled_interval.actual.upper) == pytest.approx(
        RATE_BOUNDS["94% ETI"], abs=1e-6
    )
    assert (mislabelled_interval.new.lower, mislabelled_interval.new.upper) == pytest.approx(
        RATE_BOUNDS["94% HDI"], abs=1e-6
    )
    assert (run.intervals[2].old.lower, run.intervals[2].old.upper) == pytest.approx(
        RATE_BOUNDS["94% HDI"], abs=1e-6
    )


def test_arvizrc_values_apply_to_both_versions(defective_python, tmp_path):
    write_file(tmp_path / "arvizrc", "stats.ci_prob : 0.89\nstats.ci_kind : eti\n")
    [run] = rerun_files(
        defective_python, write_notebook(mark_project_root(tmp_path) / "a.ipynb", SETUP, "az.summary(one)")
    )
    [observed] = run.intervals
    assert observed.old == observed.new
    assert run.changed_outputs == ()
