"""Create a small project on disk and run the CLI in its directory."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from arviz_audit.cli.main import main

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "arviz_audit"]

IMPORT = "import arviz as az\n"
WARNING_SOURCE = IMPORT + "az.summary(idata)\n"  # a warning, AZ101
ERROR_SOURCE = IMPORT + "# The 50% HDI of each rate\naz.hdi(idata, 0.9)\n"  # an error, AZ201
CLEAN_SOURCE = IMPORT + "az.hdi(idata, 0.9)\n"


def build_notebook_json(*cells, language="python"):
    """Return notebook JSON. Each cell is code, Markdown prefixed with "md:", or a (source, tags) pair."""
    cell_dicts = []
    for cell in cells:
        source, tags = cell if isinstance(cell, tuple) else (cell, [])
        type_fields = {"cell_type": "code", "execution_count": None, "outputs": []}
        type_fields = {"cell_type": "markdown"} if source.startswith("md:") else type_fields
        cell_dicts.append(
            type_fields | {"metadata": {"tags": tags}, "source": source.removeprefix("md:").splitlines(True)}
        )
    metadata = {"kernelspec": {"name": language, "display_name": language, "language": language}}
    return json.dumps(
        {"cells": cell_dicts, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}, indent=1
    )


def run_subprocess(*command, cwd, check=True, env=None, **options):
    """Run `command`. If `check` is true, assert exit code 0 and show the output on failure."""
    env = os.environ | {name: str(value) for name, value in (env or {}).items()}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, **options
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def copy_package_source(directory):
    """Copy the files needed for installation to `directory`, so that builds leave the checkout clean."""
    for name in ("arviz_audit", "rules"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, directory)
    return directory


class Project:
    def __init__(self, directory, files=None):
        self.directory = directory
        (directory / ".git").mkdir(parents=True, exist_ok=True)
        self.write_files(files or {})

    def write_files(self, files):
        for name, content in files.items():
            path = self.directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read_file(self, name):
        return (self.directory / name).read_bytes().decode()

    def run_cli(self, *arguments, subdirectory=".", **options):
        with chdir(self.directory / subdirectory):
            return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)

    def run_check(self, *arguments, **options):
        return self.run_cli("check", *arguments, **options)

    def get_json_report(self, *arguments, **options):
        result = self.run_check("--format", "json", *arguments, **options)
        assert result.exit_code < 2, result.stderr
        return json.loads(result.stdout)

    def get_findings(self, *arguments, keys=("path", "code"), **options):
        """Return a tuple of the values of `keys` per finding, or a single value if `keys` is a string."""
        findings = self.get_json_report(*arguments, **options)["findings"]
        return [
            finding[keys] if isinstance(keys, str) else tuple(map(finding.get, keys)) for finding in findings
        ]

    def get_finding_paths(self, *arguments, **options):
        return self.get_findings(*arguments, keys="path", **options)

    def get_finding_codes(self, *arguments, **options):
        return self.get_findings(*arguments, keys="code", **options)
