"""A fix makes a default explicit only if no rcParams write can override it before the call runs."""

import pytest

from tests.commandline import Project
from tests.support import build_executed_cell, build_markdown_cell, build_notebook

ARVIZ_IMPORT = "import arviz as az\n"
RC_WRITE_MODULE = ARVIZ_IMPORT + 'az.rcParams["stats.ci_prob"] = 0.5\n'
CALL = "print(az.hdi(x))\n"
STYLE_FILES = {"style.py": RC_WRITE_MODULE}
FIX_ARGUMENTS = ("--fix", "--arviz", "1.3")


def create_project(directory, preamble, files):
    """Return (project, file name, text). `preamble` is script code, or a list of notebook cells."""
    is_script = isinstance(preamble, str)
    name, text = (
        ("fit.py", f"{ARVIZ_IMPORT}{preamble}\n{CALL}")
        if is_script
        else ("fit.ipynb", build_notebook(*preamble, CALL))
    )
    return Project(directory, {name: text, **files}), name, text


@pytest.mark.parametrize(
    ("preamble", "files", "reason"),
    [
        ("import pickle as pkl", STYLE_FILES, "`pickle` may run it"),
        ("pd.read_pickle(path)", STYLE_FILES, "`pickle` may run it"),
        ("import hydra", STYLE_FILES, "`hydra` may run it"),
        ("import labstyle", {"requirements.txt": "-e ../labstyle"}, "`labstyle` may hold code from outside"),
        ("spec_from_file_location(name, top / 'lab.py')", {}, "`lab.py` may hold code from outside"),
        ("folders = sys.path\nimport_module(name)", {}, "`fit.py` may import code from outside"),
        ("import tools", {"tools.py": "import pydoc", **STYLE_FILES}, "`pydoc` may run it"),
        ("import tools", {"tools.py": "path.insert(0, 'lib')", **STYLE_FILES}, "a change of the import path"),
        ("", {"test_a.py": "import fit", "test_b.py": RC_WRITE_MODULE}, "the test runner"),
        ("", {"all.py": "for name in names: exec(open(name).read())", **STYLE_FILES}, "`all.py` may run it"),
        ("", {"go.sh": 'python -c "import style, fit"', **STYLE_FILES}, "`go.sh` may run it"),
        ("", {"bin/go": f"#!/usr/bin/env python\n{RC_WRITE_MODULE}import fit"}, "`go` sets another default"),
        ("", {"go.ipynb": build_notebook(RC_WRITE_MODULE, "run fit.py")}, "`go.ipynb` sets another default"),
        (
            "",
            {"go.ipynb": build_notebook(RC_WRITE_MODULE, "%run $name")},
            "in a program that runs files by name",
        ),
        (
            "",
            {"go/all.py": f"{ARVIZ_IMPORT}with az.rc_context(rc): run_path(name)"},
            "`all.py` sets another default",
        ),
        (
            "sys.path.append(shared)\nimport utils",
            {"week2/utils.py": ""},
            "`utils` may hold code from outside",
        ),
        ("", {"env/sitecustomize.py": RC_WRITE_MODULE}, "`sitecustomize.py` sets another default"),
        (
            "plt.style.use('lab.paper')",
            {"lab/__init__.py": RC_WRITE_MODULE},
            "it may run in the same process",
        ),
        ("", {"runs/arvizrc": "stats.ci_prob: 0.5"}, "it may be started in `runs`"),
        ("sys.path.append(shared)\nimport labstyle", {}, "`labstyle` may hold code from outside"),
        ("sys.path.insert(0, '../lab')\nimport style", {"style.py": ""}, "`../lab` may hold code"),
        ("", {"go.py": "sys.path += more\nimport labstyle, fit"}, "`labstyle` may hold code"),
        (
            "",
            {"go.py": "import lab.style, fit", "lab/.git": "", "lab/style.py": RC_WRITE_MODULE},
            "`style.py` sets",
        ),
        ("eval(compile(text, name, 'exec'))", {}, "it runs code that we cannot read"),
        ("spec_from_file_location(name, file)", {}, "it runs code that we cannot read"),
        ("SourceFileLoader(name, top + '/lab.py')", {}, "`lab.py` may hold code from outside"),
        ("from figures import look", {"figures/notes.txt": ""}, "`figures` may hold code from outside"),
        (["!wget $url/theme.py", "import theme"], {}, "`theme` may hold code from outside"),
        (["%load_ext theme"], {}, "`theme` may hold code from outside"),
        (
            [f"%%writefile a.py\n{RC_WRITE_MODULE}", "%aimport a"],
            {},
            "`%writefile` may run code that we did not read",
        ),
        (
            ["get_ipython().run_line_magic('run', 'a.ipynb')"],
            {"a.ipynb": build_notebook(RC_WRITE_MODULE)},
            "`a.ipynb` sets",
        ),
    ],
)
def test_fix_skips_call_whose_default_may_be_overridden(preamble, files, reason, tmp_path):
    project, name, text = create_project(tmp_path, preamble, files)
    [finding] = project.get_json_report(*FIX_ARGUMENTS, name)["findings"]
    assert project.read_file(name) == text
    assert reason in finding["advice"]


@pytest.mark.parametrize(
    ("preamble", "files"),
    [
        ("import json, numpy, seaborn", STYLE_FILES),
        ("from figures import look", {"figures/look.py": ""}),
        ("for name in names: print(import_module(name).__version__)", {}),
        ("spec_from_file_location(name, top / 'tools.py')", {"lib/tools.py": ""}),
        ("import pickle, hydra", {"other.py": "", "other.ipynb": build_notebook(RC_WRITE_MODULE)}),
        ("import pickle", {"other.py": ARVIZ_IMPORT + "with az.rc_context({'stats.ci_prob': 0.5}): pass"}),
        ("import pickle", {"other.py": ARVIZ_IMPORT + "az.rcParams['stats.ci_kind'] = 'hdi'"}),
        ("import pickle", {"setup.py": "exec(open('version.py').read())"}),
        ("# import pickle, for style\nmean.eval()", STYLE_FILES),
        ("import sys, torch\nsys.path.append('lib')\nimport tools", {"lib/tools.py": ""}),
        (
            "",
            {
                "runs/arvizrc": "plot.max_subplots: 99",
                "go.sh": "python fit.py",
                "LICENSE": RC_WRITE_MODULE + "fit",
            },
        ),
        (["%matplotlib inline\n%load_ext watermark"], STYLE_FILES),
        ([], {"other/arvizrc": "stats.ci_prob: 0.5"}),
    ],
)
def test_fix_edits_call_if_no_rcparams_write_is_reachable(preamble, files, tmp_path):
    project, name, _ = create_project(tmp_path, preamble, files)
    assert project.get_json_report(*FIX_ARGUMENTS, name)["findings"] == []
    assert "az.hdi(x, prob=0.89)" in project.read_file(name)


def test_fix_edits_call_if_saved_output_confirms_default(tmp_path):
    table = "     mean  eti89_lb  eti89_ub\nrate  0.1     0.020     0.222"
    project = Project(
        tmp_path,
        {
            "fit.ipynb": build_notebook("import pickle", build_executed_cell("az.summary(d)", table)),
            **STYLE_FILES,
        },
    )
    project.get_json_report(*FIX_ARGUMENTS)
    assert "ci_prob=0.89" in project.read_file("fit.ipynb")


@pytest.mark.parametrize("keep", ["prose", "numbers"])
@pytest.mark.parametrize("files", [{}, STYLE_FILES])
def test_keep_modes_edit_nothing_if_default_is_unknown(keep, files, tmp_path):
    text = build_notebook(
        "import pickle", "az.summary(d)", build_markdown_cell("The table above shows the HDI.")
    )
    project = Project(tmp_path, {"fit.ipynb": text, **files})
    project.get_json_report(*FIX_ARGUMENTS, "--keep", keep)
    assert (project.read_file("fit.ipynb") == text) == bool(files)


@pytest.mark.parametrize(("files", "level"), [({}, "0.94"), (STYLE_FILES, "legacy_level()")])
def test_migrate_defers_unknown_level_to_run_time(files, level, tmp_path):
    project = Project(tmp_path, {"fit.ipynb": build_notebook("import pickle", "az.summary(d)"), **files})
    project.run_cli("migrate", "--from", "0", "fit.ipynb")
    assert f"ci_prob={level}" in project.read_file("fit.ipynb")
