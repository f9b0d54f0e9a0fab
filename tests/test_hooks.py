"""Test the hooks by installing them with pre-commit and running `git commit`."""

import os
import re
import sys

import pytest
import yaml

from arviz_audit.documents.formats import READERS
from tests.commandline import (
    CLEAN_SOURCE,
    IMPORT,
    ROOT,
    WARNING_SOURCE,
    Project,
    build_notebook_json,
    copy_package_source,
    run_subprocess,
)

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]


@pytest.fixture(scope="module")
def install_hook(tmp_path_factory):
    source = copy_package_source(tmp_path_factory.mktemp("source"))
    for step in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run_subprocess(*GIT, *step, cwd=source)
    revision = run_subprocess("git", "rev-parse", "HEAD", cwd=source).stdout.strip()
    env = {"PRE_COMMIT_HOME": tmp_path_factory.mktemp("cache"), "GIT_CONFIG_GLOBAL": os.devnull}

    def install_in_project(project, hook_id, **settings):
        config = {"repos": [{"repo": str(source), "rev": revision, "hooks": [{"id": hook_id, **settings}]}]}
        project.write_files({".pre-commit-config.yaml": yaml.dump(config)})
        run_subprocess("git", "init", cwd=project.directory)
        run_subprocess(sys.executable, "-m", "pre_commit", "install", cwd=project.directory, env=env)

        def run_commit():
            run_subprocess("git", "add", ".", cwd=project.directory)
            return run_subprocess(*GIT, "commit", "-m", "Work", cwd=project.directory, env=env, check=False)

        return run_commit

    return install_in_project


def test_hook_file_patterns_match_every_supported_suffix():
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        assert all(re.search(hook["files"], f"a{suffix.upper()}") for suffix in READERS)
        assert not re.search(hook["files"], "a.pyc")


def test_hook_blocks_commit_only_for_finding_outside_baseline(tmp_path, install_hook):
    files = {
        "arviz-audit.toml": 'exclude = ["archive"]\nbaseline = "known.json"',
        "old.ipynb": build_notebook_json(WARNING_SOURCE),
        "archive/a.py": WARNING_SOURCE,
        "README.md": f"```python\n{WARNING_SOURCE}```\n",
    }
    project = Project(tmp_path, files)
    project.run_check("--write-baseline", "known.json")
    run_commit = install_hook(project, "arviz-audit")
    assert (result := run_commit()).returncode == 0, result.stderr

    project.write_files({"old.ipynb": build_notebook_json("md:# Title", WARNING_SOURCE, "az.hdi(idata)")})
    rejected_commit = run_commit()
    assert rejected_commit.returncode == 1
    assert re.findall(r"--> (.*)", rejected_commit.stderr) == ["old.ipynb:cell 3:1:1"]

    project.write_files({"old.ipynb": build_notebook_json("md:# Title", WARNING_SOURCE, CLEAN_SOURCE)})
    assert run_commit().returncode == 0


def test_fix_hook_blocks_first_commit_and_passes_second(tmp_path, install_hook):
    project = Project(
        tmp_path, {"requirements.txt": "arviz>=1.0\n", "a.ipynb": build_notebook_json(WARNING_SOURCE)}
    )
    run_commit = install_hook(project, "arviz-audit-fix")
    assert "files were modified by this hook" in run_commit().stderr
    assert "ci_prob=0.89" in project.read_file("a.ipynb")
    assert run_commit().returncode == 0


def test_hook_misses_finding_in_unchanged_importer_that_full_check_reports(tmp_path, install_hook):
    """This limitation is documented in docs/pre-commit.md."""
    module_source = IMPORT + "def band(draws):\n    return az.hdi(draws, 0.9)\n"
    report_source = "from helper import band\nprint('90% HDI', band(draws))\n"
    project = Project(tmp_path, {"helper.py": module_source, "report.py": report_source})
    run_commit = install_hook(project, "arviz-audit")
    assert run_commit().returncode == 0
    project.write_files({"helper.py": module_source.replace("0.9", "0.5")})
    assert run_commit().returncode == 0
    assert project.get_findings() == [("report.py", "AZ201")]


def test_documented_hook_settings_check_entire_project(tmp_path, install_hook):
    examples = re.findall(r"(?s)```yaml\n(- id:.*?)```", (ROOT / "docs/pre-commit.md").read_text())
    (settings,) = yaml.safe_load(examples[0])
    project = Project(tmp_path, {"requirements.txt": "arviz<1", "a.py": IMPORT + "az.plot_posterior(fit)\n"})
    project.write_files({"arviz-audit.toml": 'fail-on = "error"'})
    run_commit = install_hook(project, settings.pop("id"), **settings)
    assert run_commit().returncode == 0
    project.write_files({"requirements.txt": "arviz>=1"})
    assert "error[AZ401]" in run_commit().stderr
