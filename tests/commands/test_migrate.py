import json
import os
import resource
import subprocess
import sys

import nbformat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests import support
from tests.commandline import IMPORT, Project, build_notebook_json, run_subprocess
from tests.support import OLD_TABLE, build_executed_cell

V0_SOURCE = IMPORT + "az.summary(idata, hdi_prob=0.9)\n"
V1_SOURCE = IMPORT + 'az.summary(idata, ci_prob=0.9, ci_kind="hdi", round_to=3)\n'
UNSUPPORTED_SOURCE = IMPORT + "az.plot_violin(idata)\n"


def get_report_section(report, heading):
    return report.partition(heading)[2].partition("\n\n")[0]


def test_migrate_report_groups_files_by_status(tmp_path):
    files = {
        "a.py": V0_SOURCE,
        "b.py": UNSUPPORTED_SOURCE,
        "c.py": V1_SOURCE,
        "d.py": "print(1)\n",
        "e.ipynb": "{",
        "old/f.py": V0_SOURCE,
    }
    project = Project(tmp_path, files | {"old/arviz-audit.toml": 'arviz = "0.23"'})
    result = project.run_cli("migrate")
    assert result.exit_code == 1
    assert result.stdout.startswith("1 file is ready for ArviZ 1, 2 need a person, 2 were skipped.\n")
    assert [project.read_file(name) for name in ("a.py", "b.py", "old/f.py")] == [
        V1_SOURCE,
        UNSUPPORTED_SOURCE,
        V0_SOURCE,
    ]
    assert get_report_section(result.stdout, "Ready for ArviZ 1:") == "\n  a.py (1 change)"
    manual_section = get_report_section(result.stdout, "Needs a person:")
    assert (
        "b.py:2:1: AZ401" in manual_section
        and "Try:  az.plot_ridge(idata)" in manual_section
        and "e.ipynb" in manual_section
    )
    assert "written for ArviZ 1:\n  c.py\n" in result.stdout
    assert "holds it at ArviZ 0.x:\n  old/f.py\n" in result.stdout
    assert "d.py" not in result.stdout
    for line in ("arviz>=1.4", "matplotlib", "h5netcdf", "h5py"):
        assert f"\n  {line}" in get_report_section(result.stdout, "Requirements:")


def test_migrate_notes_are_listed_last_with_updated_cell_numbers(tmp_path):
    cells = (IMPORT, "md:Text.", "x = 1\naz.plot_posterior(idata, bw=2)")
    result = Project(tmp_path, {"n.ipynb": build_notebook_json(*cells)}).run_cli("migrate")
    note_lines = result.stdout.partition("worth a look:")[2].splitlines()[1:]
    assert result.exit_code == 0
    assert [line.strip() for line in note_lines[1::2]] == ["n.ipynb:cell 4:2:1"] * 2
    assert "drawn by a helper" in note_lines[0] and "lost its `bw`" in note_lines[2]


@pytest.mark.parametrize("function", ["plot_energy", "loo"])
def test_migrate_adds_note_for_unedited_call_with_changed_output(tmp_path, function):
    text = f"{IMPORT}az.{function}(idata)\n"
    project = Project(tmp_path, {"a.py": text})
    result = project.run_cli("migrate")
    assert (result.exit_code, project.read_file("a.py")) == (0, text)
    assert f"`{function}` shows" in get_report_section(result.stdout, "worth a look:")


@pytest.mark.parametrize(
    ("pin", "watermark_output", "is_listed"),
    [
        ("", "", True),
        ("bambi==0.15.0", "", True),
        ("bambi==0.17.2", "", False),
        ("", "bambi     : 0.17.2", False),
        ("bambi>=0.21", "bambi     : 0.15.0", True),
    ],
)
def test_migrate_omits_bambi_default_that_changed_before_installed_version(
    tmp_path, pin, watermark_output, is_listed
):
    plot = "import bambi as bmb\nbmb.Model('y ~ x', data).plot_priors()"
    notebook_dict = json.loads(build_notebook_json(V0_SOURCE, plot))
    notebook_dict["cells"].append(build_executed_cell("%watermark -iv", watermark_output))
    files = {"n.ipynb": json.dumps(notebook_dict), "requirements.txt": pin}
    result = Project(tmp_path, files).run_cli("migrate")
    assert result.exit_code == is_listed
    assert ("gave a 94% HDI in Bambi before 0.17" in result.stdout) == is_listed


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("plot_lm(idata=fit, y='y')", "Pass the data first"),
        ("plot_lm('y', fit)", "Pass the data first"),
        ("plot_mcse(idata, errorbar=True)", "`errorbar` has no direct successor"),
    ],
)
def test_migrate_advice_omits_visuals_for_non_cosmetic_keyword(tmp_path, call, advice):
    report = Project(tmp_path, {"a.py": f"{IMPORT}az.{call}\n"}).run_cli("migrate").stdout
    assert advice in report and "`visuals`" not in report


@pytest.mark.parametrize("pin", ["arviz<1", "arviz>=1.3", "arviz==0.23.4\narviz-stats==0.8.0"])
def test_migrate_ports_v0_code_regardless_of_pins(tmp_path, pin):
    project = Project(tmp_path, {"a.py": V0_SOURCE, "requirements.txt": pin})
    assert (project.run_cli("migrate").exit_code, project.read_file("a.py")) == (0, V1_SOURCE)


@pytest.mark.parametrize(
    ("pin", "flags"), [("arviz==1.2.0", []), ("arviz-stats==1.3.1", []), ("", ["--arviz", "1.1"])]
)
def test_migrate_refuses_hdi_port_for_defective_release(tmp_path, pin, flags):
    text = V0_SOURCE + "az.plot_trace(idata)\n"
    project = Project(tmp_path, {"a.py": text, "requirements.txt": pin})
    result = project.run_cli("migrate", *flags)
    assert (result.exit_code, project.read_file("a.py")) == (1, text)
    assert "first upgrade to `arviz>=1.4`" in result.stdout


def test_silent_api_change_is_still_reported_after_partial_migration(tmp_path):
    project = Project(tmp_path, {"a.py": V0_SOURCE + "az.reloo(wrapper)\n"})
    for _ in range(2):
        result = project.run_cli("migrate")
        assert (result.exit_code, "a.py:4:1: AZ430" in result.stdout) == (1, True)
    marker, _, rest = project.read_file("a.py").partition("\n")
    assert marker.startswith("# Partly ported") and rest == V1_SOURCE + "az.reloo(wrapper)\n"
    project.write_files({"a.py": f"{marker}\n{V1_SOURCE}"})
    assert (project.run_cli("migrate").exit_code, project.read_file("a.py")) == (0, V1_SOURCE)


def test_migrate_completes_earlier_run_with_select(tmp_path):
    project = Project(tmp_path, {"a.py": V0_SOURCE + "az.hdi(idata.posterior)\n"})
    project.run_cli("migrate", "--select", "removed-keyword")
    assert project.run_cli("migrate").exit_code == 0
    assert project.read_file("a.py") == V1_SOURCE + "az.hdi(idata.posterior, prob=0.94)\n"


def test_inference_data_annotation_does_not_mark_v1_code_as_v0(tmp_path):
    text = V1_SOURCE + "def report(idata: az.InferenceData):\n    return az.summary(idata)\n"
    project = Project(tmp_path, {"a.py": text})
    project.run_cli("migrate")
    assert project.read_file("a.py") == text


def test_check_marks_findings_fixable_by_migrate(tmp_path):
    project = Project(tmp_path, {"a.py": IMPORT + "az.summary(idata)\n"})
    assert project.get_findings(keys="fixable") == [["migrate"]]
    project.write_files({"arviz-audit.toml": 'arviz = "0.23"'})
    assert project.get_findings(keys="fixable") == [[]]


def test_migrate_ports_module_without_imports(tmp_path):
    project = Project(tmp_path, {"a.py": "def pooled(fit):\n    return fit.posterior.stack(s=DIMS)\n"})
    project.run_cli("migrate")
    assert "fit.posterior.to_dataset().stack" in project.read_file("a.py")


def test_migrate_select_limits_edits_but_not_report(tmp_path):
    project = Project(tmp_path, {"a.py": V0_SOURCE + "az.stats.ess(idata)\n"})
    result = project.run_cli("migrate", "--select", "removed-module")
    assert project.read_file("a.py") == V0_SOURCE + "az.ess(idata)\n"
    assert (result.exit_code, "AZ403" in result.stdout) == (1, True)


def test_migrate_applies_rules_ignored_in_config(tmp_path):
    project = Project(tmp_path, {"a.py": V0_SOURCE, "arviz-audit.toml": 'ignore = ["api"]'})
    project.run_cli("migrate")
    assert project.read_file("a.py") == V1_SOURCE


def test_migrate_skips_suppressed_call(tmp_path):
    text = V0_SOURCE.rstrip() + "  # arviz-audit: ignore[AZ403]\n"
    project = Project(tmp_path, {"a.py": text})
    assert (project.run_cli("migrate").exit_code, project.read_file("a.py")) == (0, text)


def test_migrate_diff_writes_nothing_and_applies_with_git(tmp_path):
    before = "\ufeff" + V0_SOURCE.replace("\n", "\r\n").rstrip()
    project = Project(tmp_path, {"my fit.py": before})
    result = project.run_cli("migrate", "--diff")
    assert (result.exit_code, project.read_file("my fit.py")) == (1, before)
    assert "nothing was written" in result.stderr
    (tmp_path / "patch").write_bytes(result.stdout_bytes)
    run_subprocess("git", "init", cwd=tmp_path)
    run_subprocess("git", "apply", "patch", cwd=tmp_path)
    assert project.read_file("my fit.py") == "\ufeff" + V1_SOURCE.replace("\n", "\r\n").rstrip()


def test_migrate_reports_non_executable_code_block_without_editing(tmp_path):
    text = f"```python\n{V0_SOURCE}```\n"
    project = Project(tmp_path, {"a.md": text})
    result = project.run_cli("migrate", "a.md")
    assert (project.read_file("a.md"), "a.md:3:1: AZ403" in result.stdout) == (text, True)


def test_migrate_ports_summary_with_saved_pymc3_output(tmp_path):
    table = build_executed_cell(
        "pm.summary(trace)", "    mean  hpd_2.5  hpd_97.5\nmu  3.35     3.31      3.39"
    )
    text = support.build_notebook(
        "import pymc as pm", table, "print('95% interval', np.percentile(y, [2.5, 97.5]))"
    )
    result = Project(tmp_path, {"a.ipynb": text}).run_cli("migrate")
    assert (result.exit_code, "1 file is ready" in result.stdout) == (0, True)


def test_migrate_exits_1_for_file_that_imports_pymc3(tmp_path):
    result = Project(tmp_path, {"a.py": "import pymc3\n" + V0_SOURCE}).run_cli("migrate")
    assert (result.exit_code, "imports PyMC3" in result.stdout) == (1, True)


def test_migrate_exits_2_for_read_only_file(tmp_path):
    project = Project(tmp_path, {"a.py": V0_SOURCE})
    os.chmod(tmp_path / "a.py", 0o444)
    result = project.run_cli("migrate")
    assert (result.exit_code, project.read_file("a.py")) == (2, V0_SOURCE)
    assert "a.py: not ported: it is read-only" in result.stderr


def test_migrate_escapes_control_characters_in_file_name(tmp_path):
    result = Project(tmp_path, {"a\x1b[31m.py": UNSUPPORTED_SOURCE}).run_cli("migrate", color=True)
    assert "\x1b" not in result.stdout and "a\\x1b[31m.py" in result.stdout


PORTED_BY_ORIGINAL = {
    "print('é😀\\t', az.hdi(idata, hdi_prob=0.9))  # ü": "print('é😀\\t', az.hdi(idata, prob=0.9))  # ü",
    'az.plot_trace(\n    idata,  # "all"\n    ["a"],\n);': (
        'az.plot_trace_dist(\n    idata,  # "all"\n    var_names=["a"],\n);'
    ),
    "if x:\n    az.to_netcdf(idata, 'é/😀.nc')": "if x:\n    idata.to_netcdf('é/😀.nc')",
    "try: pass\nexcept E : az.stats.ess(idata)": "try: pass\nexcept E : az.ess(idata)",
    "!ls \\\\ \u2028\nx = '\x0c'": "!ls \\\\ \u2028\nx = '\x0c'",
}


@settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    sources=st.lists(st.sampled_from(sorted(PORTED_BY_ORIGINAL)), min_size=1, max_size=4),
    newline=st.sampled_from(["\n", "\r\n"]),
    bom=st.sampled_from(["", "\ufeff"]),
    layout=st.none() | st.tuples(st.sampled_from([None, 1, 2, "\t"]), st.booleans(), st.booleans()),
)
def test_migrate_preserves_encoding_line_endings_and_json_layout(tmp_path, sources, newline, bom, layout):
    def serialize_cells(cells):
        if layout is None:
            return bom + "\n".join(cells).replace("\n", newline)
        indent, is_ascii, is_list = layout
        format_source = (
            (lambda text: [line + "\n" for line in text.split("\n")[:-1]] + text.split("\n")[-1:])
            if is_list
            else str
        )
        cell_dicts = [
            build_executed_cell(format_source(cell), OLD_TABLE + "é") | {"id": f"c{index}"}
            for index, cell in enumerate(cells)
        ]
        notebook_dict = {"cells": cell_dicts, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
        nbformat.validate(notebook_dict)
        return bom + json.dumps(
            notebook_dict, indent=indent, ensure_ascii=is_ascii, separators=(",", ": ")
        ).replace("\n", newline)

    name = "a.py" if layout is None else "a.ipynb"
    project = Project(tmp_path, {name: serialize_cells([IMPORT, *sources])})
    for _ in range(2):
        project.run_cli("migrate", name)
        assert project.read_file(name) == serialize_cells([IMPORT, *map(PORTED_BY_ORIGINAL.get, sources)])


DEFAULT_CALL_SOURCE = IMPORT + "az.summary(idata)\n"
EXPLICIT_CALL_SOURCE = IMPORT + 'az.summary(idata, ci_kind="hdi", ci_prob=0.94, round_to=3)\n'


def get_statuses(result):
    return {file["path"]: file["status"] for file in json.loads(result.stdout)["migrated"]}


def test_file_without_version_indicator_needs_from_0_under_v1_pins(tmp_path):
    portable_source = IMPORT + "idata = az.from_netcdf('a.nc')\n"
    project = Project(
        tmp_path,
        {
            "a.py": DEFAULT_CALL_SOURCE,
            "b.py": portable_source,
            "c.py": V1_SOURCE,
            "requirements.txt": "arviz>=1.3",
        },
    )
    result = project.run_cli("migrate", "--format", "json")
    assert (result.exit_code, set(get_statuses(result).values()), project.read_file("a.py")) == (
        1,
        {"skipped"},
        DEFAULT_CALL_SOURCE,
    )
    assert project.run_cli("migrate", "b.py", "c.py").exit_code == 0
    assert "migrate" not in project.get_findings("a.py", keys="fixable")[0]
    result = project.run_cli("migrate", "--from", "0", "--format", "json")
    assert get_statuses(result) == {"a.py": "ready", "b.py": "unchanged", "c.py": "skipped"}
    assert (result.exit_code, project.read_file("a.py"), project.read_file("c.py")) == (
        0,
        EXPLICIT_CALL_SOURCE,
        V1_SOURCE,
    )


@pytest.mark.parametrize("cell", ["az.summary(idata", "%%writefile fit.py\naz.summary(idata)"])
def test_unanalyzed_cell_makes_migration_partial(tmp_path, cell):
    result = Project(tmp_path, {"n.ipynb": build_notebook_json(V0_SOURCE, cell)}).run_cli(
        "migrate", "--format", "json"
    )
    assert (result.exit_code, get_statuses(result)) == (1, {"n.ipynb": "partial"})


def test_migrate_writes_html_report(tmp_path):
    project = Project(tmp_path, {"a.py": UNSUPPORTED_SOURCE})
    result = project.run_cli("migrate", "--output", "todo.html")
    assert result.exit_code == 1
    assert "0 files are ready for ArviZ 1, 1 needs a person." in result.stderr
    assert "az.plot_ridge(idata)" in project.read_file("todo.html")


def test_migrate_skips_git_submodule(tmp_path):
    project = Project(
        tmp_path, {".git/HEAD": "", "vendor/.git": "gitdir: ../.git/modules/vendor", "vendor/a.py": V0_SOURCE}
    )
    project.run_cli("migrate")
    assert project.read_file("vendor/a.py") == V0_SOURCE


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", "arviz==0.23.4  # plots", "arviz>=1.4  # plots"),
        ("requirements.txt", "ArviZ[all] >=0.20, <1", "ArviZ[all]>=1.4"),
        ("requirements.txt", "pymc", "pymc>=6"),
        ("environment.yml", "dependencies:\n  - pymc=5.10", "- pymc>=6"),
        ("environment.yml", "dependencies:\n  - arviz>=1.4\n  - python=3.11", "- python>=3.12"),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["arviz<1", "bambi"]',
            'dependencies = ["arviz>=1.4", "bambi>=0.21"]',
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\narviz = "^0.19"', 'arviz = ">=1.4"'),
    ],
)
def test_migrate_lists_requirement_lines_with_replacements(tmp_path, name, before, after):
    project = Project(tmp_path, {"sub/a.py": V0_SOURCE, name: before, ".git/HEAD": ""})
    changes = json.loads(project.run_cli("migrate", "--format", "json").stdout)["requirements"]
    lines = [(change["path"], change["line"], change["new"]) for change in changes if change["line"]]
    assert lines == [(name, before.count("\n") + 1, after)]
    assert (name, "h5netcdf") in [(change["path"], change["new"]) for change in changes]


def test_migrate_lists_pin_in_notebook_install_command(tmp_path):
    result = Project(
        tmp_path, {"n.ipynb": build_notebook_json("%pip install arviz==0.23.4", V0_SOURCE)}
    ).run_cli("migrate")
    assert (
        'n.ipynb:cell 1:1: change `%pip install arviz==0.23.4` to `%pip install "arviz>=1.4"`'
        in result.stdout
    )


def test_migrate_reports_full_disk_as_failure(tmp_path):
    project = Project(tmp_path, {"a.py": IMPORT + "save(az.summary(idata))\n"})
    original = project.read_file("a.py")
    result = subprocess.run(
        [sys.executable, "-B", "-m", "arviz_audit", "migrate", "--format", "concise"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (result.returncode, project.read_file("a.py")) == (2, original)
    assert "0 files are ready for ArviZ 1, 1 needs a person." in result.stdout
    assert "no findings" not in result.stdout
    assert result.stderr == "Error: a.py: not ported: its draft cannot be written (File too large)\n"


@pytest.mark.parametrize("name", ["setup.ipynb", "01 shared setup.ipynb"])
def test_migrate_preserves_columns_read_by_notebook_that_runs_source(tmp_path, new_python, name):
    setup = build_notebook_json(
        IMPORT, "table = az.summary(az.from_dict({'wait': [1.0, 2, 4, 8]}), kind='stats')"
    )
    report = build_notebook_json(f'%run "{name}"', "print(list(table), table.loc['wait', 'hdi_97%'])")
    project = Project(tmp_path, {name: setup, "report.ipynb": report, ".git/HEAD": ""})
    project.run_cli("migrate")
    cells = [cell for path in (name, "report.ipynb") for cell in nbformat.read(tmp_path / path, 4).cells]
    program = "\n".join(cell.source for cell in cells if not cell.source.startswith("%run"))
    result = subprocess.run([new_python, "-c", program], capture_output=True, text=True)
    assert result.stdout.endswith("['mean', 'sd', 'hdi_3%', 'hdi_97%'] 8.0\n"), result.stderr


@pytest.mark.parametrize(("cell", "expected"), [("table.to_csv('t.csv')", True), ("print('done')", False)])
def test_migrate_uses_compat_function_only_if_run_notebook_reads_result(tmp_path, cell, expected):
    files = {
        "fit.ipynb": build_notebook_json(IMPORT, "table = az.summary(idata)", "%run save.ipynb"),
        ".git/HEAD": "",
    }
    project = Project(tmp_path, files | {"save.ipynb": build_notebook_json(cell)})
    assert project.run_cli("migrate").exit_code == 0
    assert ("table = legacy_summary(idata)" in project.read_file("fit.ipynb")) == expected


def test_migrate_leaves_code_for_both_versions_unchanged(tmp_path):
    text = f"{IMPORT}try:\n    az.hdi(idata, hdi_prob=0.9)\nexcept TypeError:\n    az.hdi(idata, prob=0.9)\n"
    project = Project(tmp_path, {"a.py": text})
    assert (project.run_cli("migrate").exit_code, project.read_file("a.py")) == (0, text)
