"""Cross-file analysis: which imports and rcParams writes in other project files affect a document."""

import pytest

from arviz_audit import api
from arviz_audit.analysis.interpreter import driver
from arviz_audit.analysis.rcparams.write_scope import get_write_index_for_file
from tests.commandline import Project
from tests.support import build_context, build_notebook, build_script, run_lint

ARVIZ_IMPORT = "import arviz as az\n"
RC_WRITE = 'az.rcParams["stats.ci_prob"] = 0.5\n'
RC_WRITE_MODULE = ARVIZ_IMPORT + RC_WRITE
MAIN_GUARD_MODULE = ARVIZ_IMPORT + "if __name__ == '__main__':\n    " + RC_WRITE
RC_ALIAS_IMPORT = "from arviz import rcParams as rc\n"
SETUP_FUNCTION_MODULE = ARVIZ_IMPORT + 'def setup():\n    az.rcParams["stats.ci_prob"] = 0.5\n'
RC_CONTEXT_MODULE = (
    ARVIZ_IMPORT + "def narrowly(f):\n    with az.rc_context({'stats.ci_prob': 0.5}):\n        return f()\n"
)
RC_CONTEXT_DECORATOR = """def narrow(f):
    def wrapped():
        with az.rc_context({'stats.ci_prob': 0.5}):
            f()
"""
MAIN_FILE = "study.py"


def resolve_last_level(directory, code, files, name=MAIN_FILE):
    """Return the level of the last interval in `code` on ArviZ 1.x, or None if it is unknown."""
    text = code if code.startswith("{") else ARVIZ_IMPORT + code
    files = {name: text} | files
    return build_context(directory, text, name, files, arviz="1.3").resolution.intervals[-1].new.level


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("import style\naz.hdi(x)", {"style.py": RC_WRITE_MODULE}),
        ("import outer\naz.hdi(x)", {"outer.py": "import style", "style.py": RC_WRITE_MODULE}),
        (
            "from pkg.tools import f\naz.hdi(x)",
            {"pkg/__init__.py": RC_WRITE_MODULE, "pkg/tools.py": "def f(): pass"},
        ),
        ("from pkg import style\naz.hdi(x)", {"pkg/__init__.py": "", "pkg/style.py": RC_WRITE_MODULE}),
        ("from style import setup\nsetup()\naz.hdi(x)", {"style.py": SETUP_FUNCTION_MODULE}),
        ("import style\naz.hdi(x)", {"style.py": SETUP_FUNCTION_MODULE + "setup()"}),
        ("import style\naz.hdi(x)", {"style.py": "", "style/__init__.py": RC_WRITE_MODULE}),
        ("import pkg\naz.hdi(x)", {"pkg/__init__.py": "from .import style", "pkg/style.py": RC_WRITE_MODULE}),
        (
            "import pkg\naz.hdi(x)",
            {"pkg/__init__.py": "from .style import*", "pkg/style.py": RC_WRITE_MODULE},
        ),
        (
            "import a\naz.hdi(x)",
            {"a.py": "from pylab import rcParams\nfrom arviz import rcParams\n" + RC_WRITE[3:]},
        ),
        ("import importlib\nimportlib.import_module('style')\naz.hdi(x)", {"style.py": RC_WRITE_MODULE}),
        ("def f():\n    import style\nf()\naz.hdi(x)", {"style.py": RC_WRITE_MODULE}),
        ("from style import narrowly\nnarrowly(lambda: az.hdi(x))", {"style.py": RC_CONTEXT_MODULE}),
        (
            "from style import setup\nprint('HDI', az.hdi(x, setup()))",
            {"style.py": SETUP_FUNCTION_MODULE + "    return 0.5"},
        ),
    ],
)
def test_traceable_rcparams_write_sets_level(code, files, tmp_path):
    assert resolve_last_level(tmp_path, code, files) == 0.5


@pytest.mark.parametrize(
    ("code", "files", "name"),
    [
        ("def f(x): return az.hdi(x)", {"main.py": RC_WRITE_MODULE + "import study"}, MAIN_FILE),
        (
            "def f(x): return az.hdi(x)",
            {"main.py": "import style, study", "style.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        (
            "def f(x): return az.hdi(x)",
            {"run.ipynb": build_notebook(RC_WRITE_MODULE, "import study")},
            MAIN_FILE,
        ),
        (
            "def f(x): return az.hdi(x)",
            {"a/run.py": "import study", "a/arvizrc": "stats.ci_prob: 0.5"},
            MAIN_FILE,
        ),
        ("def f(x): return az.hdi(x)", {"a/run.py": RC_WRITE_MODULE + "import study"}, "b/study.py"),
        ("def f(x): return az.hdi(x)", {"pkg/__init__.py": RC_WRITE_MODULE}, "pkg/study.py"),
        ("def test_f(x): az.hdi(x)", {"conftest.py": SETUP_FUNCTION_MODULE}, "tests/test_f.py"),
        ("az.hdi(x)", {"main.py": RC_WRITE_MODULE + "import runpy\nrunpy.run_path('study.py')"}, MAIN_FILE),
        ("az.hdi(x)", {"arvizrc": "stats.ci_prob : 0.5"}, "scripts/study.py"),
        ("import style\ngetattr(style, name)()\naz.hdi(x)", {"style.py": SETUP_FUNCTION_MODULE}, MAIN_FILE),
        ("exec(open('style.py').read())\naz.hdi(x)", {"style.py": RC_WRITE_MODULE}, MAIN_FILE),
        ("exec(open('config.txt').read())\naz.hdi(x)", {}, MAIN_FILE),
        ("exec(open('../elsewhere/style.py').read())\naz.hdi(x)", {}, MAIN_FILE),
        ("exec(settings)\naz.hdi(x)", {}, MAIN_FILE),
        ("eval('az.rcParams.update(wanted)')\naz.hdi(x)", {}, MAIN_FILE),
        ("import style\naz.hdi(x)", {"style.py": "exec(text)"}, MAIN_FILE),
        (build_notebook(ARVIZ_IMPORT, "%run ~/lab/setup.py", "az.hdi(x)"), {}, "study.ipynb"),
        (build_notebook(ARVIZ_IMPORT, "%run $script", "az.hdi(x)"), {}, "study.ipynb"),
        ("az.hdi = partial(az.hdi, prob=0.5)\naz.hdi(x)", {}, MAIN_FILE),
        ("import style\naz.hdi(x)", {"style.py": "import arviz\nsetattr(arviz, 'hdi', mine)"}, MAIN_FILE),
        ("spec_from_file_location(name, path)\naz.hdi(x)", {"plugins/style.py": RC_WRITE_MODULE}, MAIN_FILE),
        (
            "path = top / 'style.py'\nspec_from_file_location('a', path)\naz.hdi(x)",
            {"style.py": RC_WRITE_MODULE},
            "a/b.py",
        ),
        ("if wide:\n    az.rcParams['stats.ci_prob'] = 0.5\naz.hdi(x)", {}, MAIN_FILE),
        ("patch.setitem(az.rcParams, key, 0.5)\naz.hdi(x)", {}, MAIN_FILE),
        ("@az.rc_context({'stats.ci_prob': 0.5})\ndef f(): az.hdi(x)\nf()", {}, MAIN_FILE),
        (
            "import style\naz.hdi(x)",
            {"style.py": ARVIZ_IMPORT + "if __name__ != '__main__':\n    " + RC_WRITE},
            MAIN_FILE,
        ),
        (
            "import style\naz.hdi(x)",
            {"style.py": ARVIZ_IMPORT + "if __name__ == '__main__': pass\nelse: " + RC_WRITE},
            MAIN_FILE,
        ),
        ("exec(open('style.py').read())\naz.hdi(x)", {"style.py": MAIN_GUARD_MODULE}, MAIN_FILE),
        (
            "runpy.run_module('style', run_name='__main__')\naz.hdi(x)",
            {"style.py": MAIN_GUARD_MODULE},
            MAIN_FILE,
        ),
        (
            build_notebook(ARVIZ_IMPORT, "%run style.py", "az.hdi(x)"),
            {"style.py": MAIN_GUARD_MODULE},
            "study.ipynb",
        ),
        (
            "import b\naz.hdi(x)",
            {"a.py": RC_ALIAS_IMPORT, "b.py": "from a import rc\nrc[key] = 0.5"},
            MAIN_FILE,
        ),
        (
            "import style\naz.hdi(x)",
            {"style.py": SETUP_FUNCTION_MODULE + "setup()\ndef setup(): pass"},
            MAIN_FILE,
        ),
        (
            "from importlib import import_module as load\nload('style')\naz.hdi(x)",
            {"style.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        (
            "import pkgutil\npkgutil.resolve_name('pkg.style:f')\naz.hdi(x)",
            {"pkg/style.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        (
            "from pkg import *\naz.hdi(x)",
            {"pkg/__init__.py": "__all__ = ['a']", "pkg/a.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        ("import colorsys\naz.hdi(x)", {"colorsys.py": RC_WRITE_MODULE}, MAIN_FILE),
        ("from lab import style\naz.hdi(x)", {"lab/.git": "", "lab/style.py": RC_WRITE_MODULE}, MAIN_FILE),
        (
            "import import_ipynb, common\naz.hdi(x)",
            {"common.ipynb": build_notebook(RC_WRITE_MODULE)},
            MAIN_FILE,
        ),
        (
            "sys.path.insert(0, 'lab')\nimport style\naz.hdi(x)",
            {"style.py": "", "lab/style.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        ("import style\naz.hdi(x)", {"style/notes.txt": "", "code/style.py": RC_WRITE_MODULE}, MAIN_FILE),
        ("import config\naz.rcParams.update(config.RC)\naz.hdi(x)", {"config.py": "RC = {}"}, MAIN_FILE),
        (
            "import importlib\nSourceFileLoader('s', f'{top}/lab/style.py')\naz.hdi(x)",
            {"lab/style.py": RC_WRITE_MODULE},
            MAIN_FILE,
        ),
        (RC_CONTEXT_DECORATOR + "@narrow\ndef f(): az.hdi(x)\nf()", {}, MAIN_FILE),
        (
            "from style import narrow\n@narrow\ndef f(): az.hdi(x)\nf()",
            {"style.py": ARVIZ_IMPORT + RC_CONTEXT_DECORATOR},
            MAIN_FILE,
        ),
        ("def f(): az.hdi(x)\naz.rcParams['stats.ci_prob'] = 0.5", {}, MAIN_FILE),
    ],
)
def test_possible_rcparams_write_makes_level_unknown(code, files, name, tmp_path):
    assert resolve_last_level(tmp_path, code, files, name) is None


@pytest.mark.parametrize(
    "files",
    [
        {"other.py": RC_WRITE_MODULE},
        {"tools.py": RC_CONTEXT_MODULE},
        {"tools.py": RC_ALIAS_IMPORT + "rc['plot.max_subplots'] = 99"},
        {"tools.py": "from importlib.metadata import version\nversion('other')", "other.py": RC_WRITE_MODULE},
        {"tools.py": "import common", "common.ipynb": build_notebook(RC_WRITE_MODULE)},
        {"tools.py": "import importlib\nmode = 'terse'", "examples/terse.py": RC_WRITE_MODULE},
        {"other.ipynb": build_notebook(RC_WRITE_MODULE)},
        {"other/arvizrc": "stats.ci_prob : 0.5"},
        {"tools.py": ARVIZ_IMPORT + "with az.rc_context({'stats.ci_prob': 0.5}):\n    pass"},
        {"tools.py": ARVIZ_IMPORT + "if __name__ == '__main__':\n    az.rcParams['stats.ci_prob'] = 0.5"},
        {
            "tools.py": ARVIZ_IMPORT
            + "az.rcParams['plot.max_subplots'] = 99\nlevel = az.rcParams['stats.ci_prob']"
        },
        {"tools.py": "from matplotlib import rcParams\nrcParams.update(options)"},
        {"tools.py": "import preliz as pz\npz.rcParams['stats.ci_prob'] = 0.5"},
        {"tools.py": "exec(open('version.py').read())", "version.py": "number = 1"},
        {"tools.py": "# exec(text)\napp.exec()", "other.py": "exec(text)"},
        {"tools.py": ARVIZ_IMPORT + "az.summary = mine\nprint('az.hdi', getattr(az, 'hdi'))\nquiz.hdi = 1"},
        {"tools.py": "", "test_f.py": "import study\npatch(\n'study.az.hdi', mine)"},
        {"tools.py": "'exec(text)', 'az.hdi = mine'"},
        {"tools.py": "", "other.py": RC_WRITE_MODULE + "import tools"},
        {"tools.py": "", "other.py": RC_WRITE_MODULE + "'We import the data for each study here.'"},
    ],
)
def test_unreachable_rcparams_write_keeps_default_level(files, tmp_path):
    assert resolve_last_level(tmp_path, "import tools\naz.hdi(x)", files) == 0.89


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("from common import table as t\nt(x)", {"common.py": "from arviz import summary as table"}),
        ("import common\ncommon.table(x)", {"common.py": ARVIZ_IMPORT + "table = az.summary"}),
        (
            "from a import *\nsummary(x)",
            {"a.py": "from b import *", "b.py": "from arviz import *\nfrom a import *"},
        ),
        (
            "from pkg import z\nz.summary(x)",
            {"pkg/__init__.py": "from .a import z", "pkg/a.py": "import arviz as z"},
        ),
        (
            "import pkg\npkg.compat.summary(x)",
            {"pkg/__init__.py": "from . import compat", "pkg/compat.py": "from arviz import summary"},
        ),
        ("import importlib; z = importlib.import_module('arviz')\nz.summary(x)", {}),
        ("import lazy_loader as lazy; z = lazy.load('arviz')\nz.summary(x)", {}),
        ("def f():\n    from common import summary; summary(x)", {"common.py": "from arviz import summary"}),
    ],
)
def test_arviz_call_is_resolved_through_reexports_and_dynamic_imports(code, files, tmp_path):
    assert run_lint(tmp_path, code, files=files) == [("AZ101", 2)]


def test_fix_skips_method_that_imported_rc_context_may_call(tmp_path):
    code = ARVIZ_IMPORT + "class Fit:\n    def show(self):\n        print(az.hdi(x))\nprint(az.hdi(y))\n"
    project = Project(
        tmp_path,
        {MAIN_FILE: "import style\n" + code, "style.py": RC_CONTEXT_MODULE.replace("f()", "f.show()")},
    )
    project.run_check("--fix", "--arviz", "1.3")
    assert (tmp_path / MAIN_FILE).read_text().endswith("az.hdi(x))\nprint(az.hdi(y, prob=0.89))\n")


@pytest.mark.parametrize("indentation", ["  ", "    ", "        ", "\t"])
def test_label_in_imported_method_is_reported_at_call_site(indentation, tmp_path):
    lines = ["class Report:", ">def __init__(self, bounds):", ">>self.bounds = bounds", ">def show(self):"]
    lines += [">>def unused(): pass", '>>print(f"94% HDI: {self.bounds}")', ">def width(self): pass"]
    files = {"report.py": "\n".join(lines).replace(">", indentation)}
    code = "import numpy as np\nfrom report import Report\nReport(np.percentile(x, [3, 97])).{}()"
    assert run_lint(tmp_path, code.format("show"), files=files) == [("AZ201", 3)]
    assert run_lint(tmp_path, code.format("width"), files=files) == []


def test_bounds_are_tracked_between_two_imported_functions(tmp_path):
    module_source = "def tails(x): return np.percentile(x, [3, 97])\ndef show(b): print(f'94% HDI: {b}')"
    code = "from tools import show, tails\nshow(tails(x))\n\n\nprint('The HDI is to come.')"
    assert ("AZ201", 2) in run_lint(
        tmp_path, code, files={"tools.py": "import numpy as np\n" + module_source}
    )


def test_project_is_scanned_for_rcparams_writes_only_if_default_is_used(tmp_path):
    files = {
        "style.py": SETUP_FUNCTION_MODULE,
        "model.py": "class Model:\n    def bounds(self): return az.hdi(self.draws)",
    }
    code = (
        ARVIZ_IMPORT + "import style, model\ndef show(fit: model.Model):\n    print('90% HDI', az.hdi(x, {}))"
    )
    assert build_context(tmp_path, code.format("0.9"), files=files).model.deferred == {}
    assert "module_writes" not in vars(get_write_index_for_file(tmp_path / MAIN_FILE))
    assert build_context(tmp_path, code.format(""), files=files).model.intervals
    assert "module_writes" in vars(get_write_index_for_file(tmp_path / MAIN_FILE))


def test_quarto_include_inherits_imports_of_including_page(tmp_path):
    format_chunk = "```{{python}}\n{}\n```\n".format
    files = {
        "page.qmd": format_chunk("import arviz as z") + "{{< include _part.qmd >}}",
        "_part.qmd": format_chunk("z.hdi(x)"),
    }
    assert Project(tmp_path, files).get_findings(keys=("path", "code")) == [("_part.qmd", "AZ101")]


def build_call_chain(length, innermost_expression):
    functions = (
        f"def step{n}(x):\n    return step{n - 1}(x) if x else step{n - 1}(-x)\n" for n in range(1, length)
    )
    return f"import numpy as np\ndef step0(x):\n    return {innermost_expression}\n" + "".join(functions)


@pytest.mark.parametrize("is_imported", [False, True])
def test_bounds_are_tracked_through_deep_branching_call_chain(is_imported, tmp_path):
    chain_source = build_call_chain(300, "np.quantile(x, [0.03, 0.97])")
    text = ("from deep import step299\n" if is_imported else chain_source) + 'print("94% HDI", step299(x))'
    assert run_lint(tmp_path, text, files={"deep.py": chain_source}) == [("AZ201", text.count("\n") + 1)]


def test_bounds_are_tracked_through_wrapper_class(tmp_path):
    library = """import numpy as np
class Model:
    def span(self, x):
        return np.quantile(x, [0.03, 0.97])
class Report:
    def __init__(self, model: Model):
        self.model = model
    def span(self, x):
        "Asks the model."
        return f"from {self.model.span(x)} on"
"""
    text = 'from lib import Model, Report\nprint("80% ETI", Report(Model()).span(x))'
    assert run_lint(tmp_path, text, files={"lib.py": library}) == [("AZ201", 2)]


def test_bounds_are_tracked_through_large_imported_class(tmp_path):
    padding = "".join(f"    def other{n}(self):\n        return {n}\n" for n in range(1000))
    model = "import numpy as np\nclass Model:\n    def __init__(self, p):\n"
    model += "        self.q = [(1 - p) / 2, (1 + p) / 2]\n"
    model += padding + "    def span(self, x):\n        return np.quantile(x, self.q)\n"
    text = 'from lib import Model\nprint("80% ETI", Model(0.8).span(x))\nprint("80% ETI", Model(0.5).span(x))'
    assert run_lint(tmp_path, text, files={"lib.py": model}) == [("AZ201", 3)]


@pytest.mark.parametrize(
    "change", ["P = 0.5", "def set():\n    global P\n    P = 0.5\nset()", "OPTIONS['p'] = 0.5"]
)
def test_function_is_reanalyzed_after_global_variable_changes(change, tmp_path):
    level = "OPTIONS['p']" if "OPTIONS" in change else "P"
    code = f"P = 0.8\nOPTIONS = dict(p=0.8)\ndef f(x): return az.hdi(x, {level})\nf(x)\n{change}\nf(x)"
    assert [
        interval.new.level for interval in build_context(tmp_path, build_script(code)).resolution.intervals
    ] == [
        0.8,
        0.5,
    ]


@pytest.mark.parametrize("mutation", ["lib.P = 0.5", "lib.widen()"])
def test_mutated_global_of_imported_module_is_unknown(mutation, tmp_path):
    lib = ARVIZ_IMPORT + "P = 0.8\ndef f(x): return az.hdi(x, P)\n"
    lib += "def widen():\n    global P\n    P = 0.5\n" * ("widen" in mutation)
    assert (
        run_lint(tmp_path, f'import lib\n{mutation}\nprint("50% HDI", lib.f(x))', files={"lib.py": lib}) == []
    )


def test_check_gives_same_findings_per_file_and_per_project(tmp_path, monkeypatch):
    def build_module(n):
        return (
            f"import numpy as np\nimport m{(n + 1) % 4}\ndef loop(x):\n"
            f"    m{(n + 1) % 4}.loop(x)\n    return own(x)\n"
            f"def own(x):\n    return np.quantile(x, [0.0{n + 1}, 0.9{9 - n}])\n"
            f'print("50% HDI", m{(n + 1) % 4}.loop(x))\nprint("50% HDI", m{(n + 1) % 4}.own(x))\n'
        )

    Project(tmp_path, {f"m{n}.py": build_module(n) for n in range(4)})
    monkeypatch.chdir(tmp_path)
    per_file_findings = [finding for n in range(4) for finding in api.check(f"m{n}.py").findings]
    assert api.check().findings == per_file_findings
    assert [finding.place.line for finding in per_file_findings] == [9] * 4


def test_exceeding_call_limit_reports_unreadable_code(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "MAX_CALLS", -500)
    assert run_lint(tmp_path, build_script(build_call_chain(50, "az.hdi(x, 0.9)") + "step49(x)")) == [
        ("AZ502", 1)
    ]


def test_group_access_is_detected_on_class_with_none_attribute(tmp_path):
    code = """
        class Context:
            trace = None

        draws = Context().model.posterior.stack(sample=("chain", "draw"))
    """
    assert run_lint(tmp_path, build_script(code), arviz="1.3", select="AZ409") == [("AZ409", 5)]
