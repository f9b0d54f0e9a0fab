"""Test that each compat function on ArviZ 1 returns what the original function returns on ArviZ 0.23."""

import json
import subprocess
from pathlib import Path

import pytest

DIFFERENTIAL_DIRECTORY = Path(__file__).parent / "differential"
CALLS = [
    line
    for line in (DIFFERENTIAL_DIRECTORY / "helper_calls.txt").read_text().splitlines()
    if not line.startswith("#")
]


@pytest.fixture(scope="module")
def results(tmp_path_factory, old_python, new_python):
    processes = [
        subprocess.Popen(
            [python, "-B", DIFFERENTIAL_DIRECTORY / "call_helpers.py"],
            cwd=tmp_path_factory.mktemp("calls"),
            stdout=subprocess.PIPE,
        )
        for python in (old_python, new_python)
    ]
    return [json.loads(process.communicate()[0]) for process in processes]


def iter_differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from iter_differences(old[key], new[key], f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from iter_differences(*pair, f"{path}/{index}")
    elif new != (pytest.approx(old, rel=1e-9, abs=1e-12, nan_ok=True) if type(old) is float else old):
        yield f"{path}: {old!r:.700} became {new!r:.700}"


@pytest.mark.parametrize("call", CALLS)
def test_compat_function_matches_original(results, call):
    old, new = (version_results[call] for version_results in results)
    assert "error" not in old, old["error"]
    assert "error" not in new, new["error"]
    assert next(iter_differences(old, new), None) is None
