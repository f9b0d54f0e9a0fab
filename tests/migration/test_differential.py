"""Test that programs produce the same numbers and figures on ArviZ 0.23 and, after `migrate`, on 1.x."""

import json
import re
import subprocess
from bisect import bisect_left
from pathlib import Path

import pytest

from tests.commandline import Project

DIFFERENTIAL_DIRECTORY = Path(__file__).parent / "differential"
SECTIONS = re.findall(
    r"(?ms)^## (\w+):?(.*?)\n(.*?)(?=^## |\Z)", (DIFFERENTIAL_DIRECTORY / "programs.txt").read_text()
)
(_, _, PREAMBLE), *PROGRAMS = SECTIONS
DENSITY_TOLERANCE = 0.03  # fraction of the peak; the 0.x and 1.x density estimators differ slightly


@pytest.fixture(scope="module")
def results(tmp_path_factory, old_python, new_python):
    files = {f"{name}.py": PREAMBLE + code for name, _, code in PROGRAMS}
    old, new = (Project(tmp_path_factory.mktemp(major_version), files) for major_version in ("old", "new"))
    migration = new.run_cli("migrate")
    assert migration.exit_code == 0, migration.output.partition("Needs a person")[2].partition("Ready for")[0]
    migrated = {name: new.read_file(name) for name in files}
    new.run_cli("migrate")
    assert {name: new.read_file(name) for name in files} == migrated
    processes = [
        subprocess.Popen(
            [python, DIFFERENTIAL_DIRECTORY / "run_programs.py", project.directory], stdout=subprocess.PIPE
        )
        for python, project in ((old_python, old), (new_python, new))
    ]
    return *(json.loads(process.communicate()[0]) for process in processes), migrated


def flatten_value(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return ["[", *(part for item in value for part in flatten_value(item)), "]"]
    return [value]


def compute_curve_height(curve, x):
    index = min(max(bisect_left(curve, x, key=lambda point: point[0]), 1), len(curve) - 1)
    (left, low), (right, high) = curve[index - 1 : index + 1]
    return low + (high - low) * (x - left) / (right - left)


def is_same_curve(first, second):
    x_ranges = [[curve[0][0], curve[-1][0]] for curve in (first, second)]
    if x_ranges[0] != pytest.approx(x_ranges[1], abs=0.01 * (x_ranges[0][1] - x_ranges[0][0])):
        return False
    tolerance = DENSITY_TOLERANCE * max(y for _, y in first) if len(first) == 512 else 1e-9
    return all(abs(compute_curve_height(second, x) - y) <= tolerance for x, y in first[2:-2])


def test_at_least_40_uniquely_named_programs_exist():
    assert len({name for name, _, _ in PROGRAMS}) == len(PROGRAMS) >= 40


@pytest.mark.parametrize(("name", "kinds"), [(name, kinds.split()) for name, kinds, _ in PROGRAMS])
def test_migrated_program_produces_same_numbers_and_figures(results, name, kinds):
    old, new, source = results[0][name], results[1][name], results[2][f"{name}.py"]
    assert "error" not in old, old["error"]
    assert "error" not in new, source[source.index("\n)\n") :] + new["error"]
    assert old["numbers"] or kinds
    expected = [
        pytest.approx(number, rel=1e-12) if type(number) is float else number
        for number in flatten_value(old["numbers"])
    ]
    assert flatten_value(new["numbers"]) == expected
    for kind in kinds:
        if kind.startswith("-"):
            assert old[kind[1:]] == new[kind[1:]] == []
        elif kind.endswith("curves"):
            assert new["curves"]
            assert kind == "some_curves" or len(new["curves"]) == len(old["curves"])
            assert all(any(is_same_curve(curve, other) for other in old["curves"]) for curve in new["curves"])
        else:
            first, second = (
                sorted({json.dumps(element) for element in version_result[kind]})
                for version_result in (old, new)
            )
            assert first
            assert first == second
