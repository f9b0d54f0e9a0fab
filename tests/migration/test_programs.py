"""Test that a program that `migrate` reports as ready prints the same on ArviZ 1 as it did on 0.23.

The programs are in `programs/*.txt`, in the format that `benchmarks/score_programs.py` describes.
"""

import json
import re
import subprocess
from itertools import product
from pathlib import Path

import pytest

from arviz_audit.core.file_settings import FileSettings
from arviz_audit.documents.formats import read_document
from arviz_audit.engine.runner import lint_document
from arviz_audit.engine.selection import get_migrate_codes
from benchmarks.score_programs import parse_programs
from tests.commandline import Project

PROGRAMS_DIRECTORY = Path(__file__).parent / "programs"
# No equivalent port exists, or the argument types of the module that needs one cannot be inferred.
EXPECTED_PARTIAL = {"lazy_func", "merge_in_other_module", "netcdf_overwrite"}
EXPECTED_PARTIAL |= {"bmb_comparisons_table", "bmb_subclass", "copy_module_shallow", "getattr_function"}
EXPECTED_PARTIAL |= {"subclass_inference_data", "rc_augmented", "slash_in_variable_name"}
# A copy of the group would lose an assignment, and a `DataTree` node is not equivalent either.
EXPECTED_PARTIAL |= {"alias_written_and_concatenated", "alias_values_of_fit"}
EXPECTED_PARTIAL |= {"alias_dataset_stored_then_changed", "alias_group_replaced_then_changed"}
# The compat function does not support an argument that the call passes or may pass.
EXPECTED_PARTIAL |= {
    "argument_var_names_by_position",
    "argument_options_of_plot",
    "argument_options_from_other_module",
}
# Another file uses inference data, and nothing in that file shows its type.
EXPECTED_PARTIAL |= {
    "helper-module-subscript",
    "fit_extended_in_other_module",
    "fit_prior_read_in_other_module",
}
EXPECTED_PARTIAL |= {"fit_transformed_in_other_module", "fit_returned_by_other_module"}
EXPECTED_PARTIAL |= {"fit_group_picked_by_name_in_other_module"}


PROGRAMS_TEXT = "".join(path.read_text() for path in sorted(PROGRAMS_DIRECTORY.glob("*.txt")))
PROGRAMS = {name: files | {".git/HEAD": ""} for name, files in parse_programs(PROGRAMS_TEXT).items()}
FILES = {f"{name}/{path}": text for name, files in PROGRAMS.items() for path, text in files.items()}


@pytest.fixture(scope="module")
def migration(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("new"), FILES)
    report = json.loads(project.run_cli("migrate", *PROGRAMS, "--format", "json").stdout)
    return project, {
        file["path"].partition("/")[0] for file in report["migrated"] if file["status"] == "partial"
    }


def test_program_names_are_unique():
    assert re.findall(r"(?m)^=== (\S+)$", PROGRAMS_TEXT) == list(PROGRAMS)


def test_only_expected_programs_are_partially_migrated(migration):
    assert migration[1] == EXPECTED_PARTIAL


def test_migrate_is_idempotent_and_leaves_no_api_findings(migration):
    project, ready = migration[0], PROGRAMS.keys() - EXPECTED_PARTIAL
    second_result = project.run_cli("migrate", *ready, "--diff")
    assert (second_result.stdout, second_result.exit_code) == ("", 0), second_result.stderr
    assert project.get_finding_codes(*ready, "--select", "api") == []


def test_prefilter_hides_no_migration_finding(tmp_path):
    Project(tmp_path, FILES)
    for path in (tmp_path / name for name in FILES if name.endswith(".py")):
        with_prefilter, without_prefilter = (
            [
                (rule.code, diagnostic.span, diagnostic.message)
                for rule, diagnostic in lint_document(
                    read_document(path, path.read_bytes()),
                    FileSettings(codes=get_migrate_codes(), uses_prefilters=use_prefilter),
                ).diagnostics
            ]
            for use_prefilter in (True, False)
        )
        assert with_prefilter == without_prefilter, path


def test_ready_programs_print_same_output_after_migration(migration, tmp_path, old_python, new_python):
    directories = (Project(tmp_path, FILES).directory, migration[0].directory)
    for directory, name in product(directories, EXPECTED_PARTIAL):
        (directory / name / "main.py").unlink()
    processes = [
        subprocess.Popen(
            [python, "-B", PROGRAMS_DIRECTORY / "run_all.py", directory], stdout=subprocess.DEVNULL
        )
        for python, directory in zip((old_python, new_python), directories, strict=True)
    ]
    assert [process.wait() for process in processes] == [0, 0]
    old, new = (json.loads((directory / "outputs.json").read_text()) for directory in directories)
    assert old.keys() == PROGRAMS.keys() - EXPECTED_PARTIAL
    assert [name for name, output in old.items() if "CRASH" in output or not output] == []
    assert {name: (old[name], new[name]) for name in old if old[name] != new[name]} == {}
