"""Prefilters only save time: disabling all of them must not change the findings."""

import re

import pytest
from msgspec.structs import replace

from arviz_audit.commands.check_file import check_file
from arviz_audit.workspace.targets import Flags, find_targets
from tests.commandline import ROOT, Project

PRELUDE = 'import arviz as az\nimport numpy as np\nimport pandas as pd\nidata = az.from_netcdf("a.nc")\n'
CASE_DIRECTORIES = sorted(path.parent for path in (ROOT / "fixtures" / "cases").glob("*/expected.json"))
TEXT_FILES = [
    path
    for directory_name in ("fixtures", "tests")
    for path in sorted((ROOT / directory_name).rglob("*.txt"))
]
PROGRAM_FILES = [path for path in TEXT_FILES if "\n=== " in path.read_text("utf-8")]


def find_prefilter_differences(directory, arviz=None):
    targets = find_targets([directory], Flags(arviz=arviz))
    assert targets
    unfiltered_targets = [
        replace(target, settings=replace(target.settings, uses_prefilters=False)) for target in targets
    ]
    pairs = zip(map(check_file, targets), map(check_file, unfiltered_targets), strict=True)
    return [
        (filtered.findings, unfiltered.findings)
        for filtered, unfiltered in pairs
        if filtered.findings != unfiltered.findings
    ]


@pytest.mark.parametrize("case", CASE_DIRECTORIES, ids=lambda case: case.name)
def test_prefilter_preserves_findings_of_fixture_cases(case):
    assert find_prefilter_differences(case) == []


@pytest.mark.parametrize("arviz", [None, "1.3"])
@pytest.mark.parametrize("path", PROGRAM_FILES, ids=lambda path: path.name)
def test_prefilter_preserves_findings_of_sample_programs(path, arviz, tmp_path):
    for index, program in enumerate(re.split(r"(?m)^=== .*\n", path.read_text("utf-8"))[1:]):
        main_source, *file_parts = re.split(r"(?m)^--- (.*)\n", program)
        files = {"main.py": PRELUDE * (not main_source.startswith("# bare")) + main_source}
        Project(tmp_path / str(index), files | dict(zip(file_parts[::2], file_parts[1::2], strict=True)))
    assert find_prefilter_differences(tmp_path, arviz) == []


def test_syntax_error_is_reported_only_in_relevant_script(tmp_path):
    Project(tmp_path, {"old.py": 'print "hello"\n', "fit.py": "import pymc as pm\nprint pm.sample()\n"})
    assert find_prefilter_differences(tmp_path) == []
    findings_per_file = [check_file(target).findings for target in find_targets([tmp_path], Flags())]
    assert [[finding.code for finding in findings] for findings in findings_per_file] == [["AZ502"], []]


DICT_TRACE_TEMPLATE = """import arviz as az, numpy as np
def sample(size):
    trace = {"rate": np.zeros(size)}
%s    return trace
az.summary(sample(100))
"""
LABEL_MODULE = """import numpy as np
def bounds(draws):
    return np.percentile(draws, [5, 95])
def show(pair):
    print("90% HDI", pair)
"""
CALLER_MODULE = """# A check of the 90% interval.
from tools import bounds, show
def test_it(draws):
    show(bounds(draws))
"""


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"fit.py": DICT_TRACE_TEMPLATE % ("    size = size + 1\n" * 30)}, "AZ404"),
        ({"test_a.py": CALLER_MODULE, "tools.py": LABEL_MODULE}, "AZ201"),
    ],
)
def test_prefilter_keeps_function_that_only_forwards_value(files, code, tmp_path):
    Project(tmp_path, files)
    assert find_prefilter_differences(tmp_path) == []
    first_target = find_targets([tmp_path], Flags())[0]
    assert [finding.code for finding in check_file(first_target).findings] == [code]
