import sys

import pytest

from arviz_audit.rerun.prefilter import get_skip_reason, uses_changed_library
from tests.commandline import run_subprocess
from tests.rerun.notebooks import load_document, mark_project_root, write_file, write_notebook


@pytest.fixture
def root(tmp_path):
    write_file(tmp_path / "src/study/__init__.py", "from .tables import describe")
    write_file(
        tmp_path / "src/study/tables.py", "import arviz as az\ndef describe(d):\n    return az.summary(d)"
    )
    write_file(tmp_path / "notebooks/plain.py", "import numpy, plain")
    write_file(tmp_path / "lib/shared.py", "import arviz as az\nregion = az.hdi")
    return mark_project_root(tmp_path)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import arviz as az\naz.summary(d)", True),
        ("import pymc as pm\npm.plot_posterior(d)", True),
        ("import bambi as bmb\nbmb.interpret.slopes(m, d, 'x')", True),
        ("from pymc_marketing.mmm import MMM", True),
        ("import arviz, reports\nreports.show(d)", True),
        ("import reports\nreports.plot_hdi(d)", True),
        ("from study import describe\ndescribe(d)", True),
        ("import sys\nsys.path.append('../lib')\nimport shared", True),
        ("%run ../lib/shared.py", True),
        ("%run plain.py\nposterior = 1", False),
        ("import arviz as az\naz.rcParams['plot.prior_predictive_observed'] = 'summary'", True),
        ("import numpyro\nmcmc.print_summary()", True),
        ("import preliz as pz\npz.Beta(2, 5).hdi()", True),
        ("import preliz as pz\npz.Beta(2, 5).plot_pdf(pointinterval=True)", True),
        ("import preliz as pz\npz.Beta(2, 5).plot_pdf()", False),
        ("import numpyro\nmcmc.run(key)", False),
        ("import arviz as az\naz.plot_loo_pit(d)", False),
        ("import pymc as pm, arviz as az\naz.plot_trace(pm.sample())", False),
        ("import statsmodels.api as sm\nsm.OLS(y, x).fit().summary()", False),
        ("import keras\nkeras.Model().summary()", False),
        ("import plain, os.path\n# az.summary(d) from arviz", False),
    ],
)
def test_prefilter_selects_notebooks_that_may_compute_intervals(root, source, expected):
    assert (
        not get_skip_reason(load_document(write_notebook(root / "notebooks/a.ipynb", source)))
    ) is expected


def test_new_interval_function_reaches_prefilter_and_instrumentation(root):
    code = (
        "from arviz_audit.libraries.interval_functions import INTERVAL_FUNCTIONS\n"
        "INTERVAL_FUNCTIONS['arviz.spread'] = INTERVAL_FUNCTIONS['arviz.hdi']\n"
        "from arviz_audit.rerun import instrumentation_config, prefilter\n"
        "print(bool(prefilter.INTERVAL_KEYWORD.search('az.spread(d)')))\n"
        "print('spread' in instrumentation_config.serialize_functions()['arviz'])"
    )
    assert run_subprocess(sys.executable, "-c", code, cwd=root).stdout.split() == ["True", "True"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.py", "import arviz as az\ndef main():\n    az.hdi(x)\nmain()", True),
        ("a.py", "from arviz import hdi as region\nregion(x)", True),
        ("a.py", "import arviz as az, logging\nlog = logging.getLogger()\ndef main():\n    az.hdi(x)", False),
        (
            "a.py",
            "import arviz as az, pandas as pd\ndef f(x):\n    return az.hdi(x)\npd.Series(d).map(f)",
            True,
        ),
        ("a.py", "import arviz as az, pandas as pd\nf = lambda x: x\npd.Series.map(d, az.hdi)", True),
        (
            "a.py",
            "import arviz, unittest\nclass T:\n    def f(s):\n        arviz.hdi(x)\nunittest.main()",
            True,
        ),
        ("a.py", "import arviz as az\nclass Limits:\n    low, high = az.hdi(x)", True),
        ("a.py", "import arviz as az\ndef show(x, limits=az.hdi(prior)):\n    pass", True),
        ("a.py", "import arviz as az\nclass Fit:\n    def limits(self):\n        return az.hdi(x)", False),
        ("a.md", "```python\nimport arviz as az\naz.hdi(x)\n```", False),
    ],
)
def test_prefilter_skips_files_with_only_uncalled_definitions(root, name, text, expected):
    assert (not get_skip_reason(load_document(write_file(root / name, text)))) is expected


@pytest.mark.parametrize(
    "statement",
    [
        "from reporting import (\n    report,\n)",
        "from reporting import (  # local\n    other,\n    report as report,\n)",
        "from reporting import other, \\\n    report",
        "try: from reporting import report\nexcept ImportError: pass",
        "import importlib\nreport = importlib.import_module('reporting.report')",
    ],
)
def test_prefilter_follows_each_import_syntax(tmp_path, statement):
    write_file(mark_project_root(tmp_path) / "reporting/__init__.py", "")
    write_file(tmp_path / "reporting/report.py", "import arviz as az\ndef show(x):\n    print(az.hdi(x))")
    script = load_document(
        write_file(tmp_path / "main.py", f"{statement}\nreport.show([1.0, 2.0])\nprint('done')")
    )
    assert (get_skip_reason(script), uses_changed_library(script)) == ("", True)
