"""Compare inferred intervals with the results of the real libraries, for those that install quickly."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.environments import ensure_interpreter
from tests.support import build_context, run_lint

PRELIZ_EXPRESSIONS = [
    "law.hdi(fmt='none')",
    "law.eti(fmt='none')",
    "law.eti(0.5, fmt='none')",
    "law.summary(fmt='.4f')[3:]",
    "law.summary(0.8, 'hdi', fmt='.4f')[3:]",
    "find_widest_line(law.plot_pdf(pointinterval=True, ax=plt.subplots()[1]))",
]
OTHER_EXPRESSIONS = [
    "diagnostics.hpdi(DRAWS)",
    "diagnostics.hpdi(DRAWS, 0.8)",
    "list(diagnostics.summary({'x': DRAWS[None]})['x'].values())[3:5]",
    "parse_printed_bounds(lambda: diagnostics.print_summary({'x': DRAWS[None]}, 0.7))",
    "empiricaldist.Pmf.from_seq(DRAWS).credible_interval(0.8)",
    "parse_title_bounds(corner.corner(DRAWS, show_titles=True, title_fmt='.4f'))",
    "corner.quantile(DRAWS, [0.05, 0.95])",
    "stats.quantile(DRAWS, np.array([0.1, 0.9]))",
    "stats.expon().interval(0.9)",
    "sns.barplot(y=DRAWS, errorbar='pi', ax=plt.subplots()[1]).lines[0].get_ydata()",
    "sns.barplot(y=DRAWS, errorbar=('pi', 80), ax=plt.subplots()[1]).lines[0].get_ydata()",
    "(np.sort(DRAWS)[int(0.05 * len(DRAWS))], np.sort(DRAWS)[int(0.95 * len(DRAWS))])",
]
PRELIZ_SETUP = "import numpy as np, matplotlib.pyplot as plt, preliz as pz\nlaw = pz.Exponential(1.0)\n"
OTHER_SETUP = (
    "import corner, empiricaldist, seaborn as sns\nfrom numpyro import diagnostics\nfrom scipy import stats\n"
)
ENVIRONMENTS = {
    "libraries-old": (["preliz==0.22.*", "matplotlib<3.11"], PRELIZ_SETUP, PRELIZ_EXPRESSIONS),
    "libraries-new": (
        [
            "preliz==0.28.*",
            "arviz-base",
            "numpyro==0.23.*",
            "empiricaldist==0.10.*",
            "corner==2.3.*",
            "seaborn==0.13.*",
        ],
        PRELIZ_SETUP + OTHER_SETUP,
        PRELIZ_EXPRESSIONS + OTHER_EXPRESSIONS,
    ),
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_inferred_interval_matches_real_library(name, tmp_path):
    requirements, setup, expressions = ENVIRONMENTS[name]
    command = [ensure_interpreter(name, requirements), Path(__file__).with_name("measure.py")]
    process = subprocess.run(command, input=json.dumps([setup, expressions]), capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    def infer_intervals(expression):
        code = f"{setup}# the HDI\n{expression.replace('lambda: ', '')}"
        intervals = build_context(
            tmp_path, code, files={"requirements.txt": requirements[0]}
        ).resolution.intervals
        return " / ".join(str(spec) for interval in intervals for spec in interval.current_specs)

    assert {expression: infer_intervals(expression) for expression in expressions} == dict(
        zip(expressions, json.loads(process.stdout), strict=True)
    )


# Alias `arviz_stats` as `arviz`, which only re-exports it and would require arviz-plots of the same release.
ARVIZ_ALIAS_SETUP = """
import sys, arviz_base, arviz_stats
arviz_stats.from_dict, sys.modules["arviz"] = arviz_base.from_dict, arviz_stats
"""
SUMMARY_SCRIPT = """
import arviz as az, numpy as np
fit = az.from_dict({"posterior": {"a": np.full((2, 50), 0.25)}})
print(az.summary(fit, kind="stats", ci_kind="eti", ci_prob=0.9) * 100)
az.summary(fit, kind="stats", ci_kind="eti", ci_prob=0.9, circ_var_names=["a"])
"""


@pytest.mark.parametrize(("release", "expected"), [("1.3", [("AZ403", 5), ("AZ426", 4)]), ("1.4", [])])
def test_summary_defects_are_reported_only_for_affected_release(release, expected, tmp_path):
    requirement = f"arviz-stats[xarray]=={release}.*"
    command = [
        ensure_interpreter(f"stats-{release}", [requirement]),
        "-c",
        ARVIZ_ALIAS_SETUP + SUMMARY_SCRIPT,
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert ("0.25" in process.stdout, "TypeError" in process.stderr) == (bool(expected), bool(expected)), (
        process.stderr
    )
    assert run_lint(tmp_path, SUMMARY_SCRIPT, arviz=release, select="AZ4") == expected
