"""Build the wheel and test it in an isolated environment outside the checkout."""

import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.commandline import ERROR_SOURCE, WARNING_SOURCE, Project, copy_package_source, run_subprocess


@pytest.fixture(scope="module")
def build_directory(tmp_path_factory):
    build_directory = copy_package_source(tmp_path_factory.mktemp("source"))
    run_subprocess(
        find_uv_bin(), "build", "--python", sys.executable, cwd=build_directory
    )  # builds the wheel from an sdist
    return build_directory


def test_wheel_contains_every_file_under_one_top_level_package(build_directory):
    expected = {
        path.relative_to(build_directory)
        .as_posix()
        .replace("rules/", "arviz_audit/rules/", package == "rules")
        for package in ("arviz_audit", "rules")
        for path in (build_directory / package).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(next(build_directory.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert "arviz_audit/py.typed" in expected


def test_wheel_without_extras_runs_check_and_migrate_and_names_rerun_extra(build_directory, tmp_path):
    project = Project(
        tmp_path / "project",
        {"a.py": WARNING_SOURCE + "az.summary(idata, hdi_prob=0.9)\n", "b.py": ERROR_SOURCE},
    )
    run_subprocess(find_uv_bin(), "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run_subprocess(
        find_uv_bin(), "pip", "install", "--python", "env", *build_directory.glob("dist/*.whl"), cwd=tmp_path
    )

    def run_installed_cli(*arguments):
        return run_subprocess(
            tmp_path / "env/bin/arviz-audit", *arguments, cwd=project.directory, check=False
        )

    assert (
        run_installed_cli("check", "--format", "html").stdout == project.run_check("--format", "html").stdout
    )
    run_installed_cli("migrate")
    assert "hdi_prob" not in project.read_file("a.py")
    assert run_installed_cli("rules").stdout == project.run_cli("rules").stdout
    for result in (run_installed_cli("rerun"), run_installed_cli("verify", "--old-python", sys.executable)):
        assert result.returncode == 2
        assert 'pip install ".[rerun]"' in result.stderr
