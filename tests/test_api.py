import asyncio

import pytest

from arviz_audit import api
from tests.commandline import ERROR_SOURCE, ROOT, WARNING_SOURCE, Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, {"a.py": WARNING_SOURCE, "b.py": ERROR_SOURCE})


def test_api_check_matches_cli_output(project):
    result = api.check()
    assert [(finding.place.path, finding.place.line, finding.code) for finding in result.errors] == [
        ("b.py", 2, "AZ201")
    ]
    assert (result.files, len(result.warnings), result.exit_code, result.runs) == (2, 1, 1, None)
    assert repr(result) == project.run_check().stdout
    assert result.report("sarif") == project.run_check("--format", "sarif").stdout


def test_first_documented_api_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec((ROOT / "docs/python-api.md").read_text().split("```")[1].removeprefix("python"))
    assert "northgate.ipynb 5 AZ201" in capsys.readouterr().out


def test_api_check_arguments_mirror_cli_flags(project):
    assert [finding.code for finding in api.check(project.directory, select="default").findings] == ["AZ101"]
    assert api.check("a.py", "b.py", ignore=["prose"], fail_on="error").exit_code == 0
    project.run_check("--write-baseline", "known.json")
    assert api.check(baseline=project.directory / "known.json").baselined == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: api.check("nowhere"),
        lambda: api.check(select="proze"),
        lambda: api.check(fail_on="never"),
        lambda: api.check().report("xml"),
        lambda: api.rerun(python="nowhere"),
        lambda: api.rerun(jobs=0),
        lambda: api.check(["a.py"]),
        lambda: api.check(None),
        lambda: api.check(b"a.py"),
        lambda: api.check(arviz=1.3),
        lambda: api.check(select=[101]),
        lambda: api.check(ignore=None),
        lambda: api.check(processes="all"),
        lambda: api.rerun(["a.py"]),
        lambda: api.rerun(timeout="60"),
        lambda: api.rerun(draws="nowhere.nc"),
        lambda: api.verify(old_python=None),
        lambda: api.verify(old_python="nowhere"),
    ],
)
def test_invalid_arguments_raise_setup_error(project, call):
    with pytest.raises(api.SetupError):
        call()


def test_api_rerun_works_inside_running_event_loop(new_python):
    async def run_cell():
        return api.rerun(ROOT / "fixtures/northgate", python=new_python)

    result = asyncio.run(run_cell())
    assert [run.status for run in result.runs] == ["ok"]
    assert "AZ201" in {finding.code for finding in result.errors}
    assert "89% equal-tailed interval" in repr(result)
