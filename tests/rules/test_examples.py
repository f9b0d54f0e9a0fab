"""Lint each rule's documented examples: a commented line is reported only if it is marked `# reported`."""

import ast
import re

import pytest

from arviz_audit.core.model import Family
from arviz_audit.engine.registry import RuleInput, define_rule, index_by_code, load_rules
from tests.commandline import ROOT
from tests.support import (
    IMPORTS,
    NEW_TABLE,
    OLD_TABLE,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    run_lint,
)

SETUP = """
import pymc as pm, bambi as bmb, xarray as xr, preliz as pz
idata, prior = az.from_netcdf("fit.nc"), az.from_netcdf("prior.nc")
table = az.compare(models)
draws, draws_by_site = np.random.normal(size=99), np.random.normal(size=(99, 3))
"""
VERSIONS = (None, "0.23", "1.2", "1.3")
CODE_BLOCK_PATTERN = re.compile(r"(?s)```(python|markdown)\n(.*?)```")


def iter_example_snippets(example):
    """Yield (code, is_reported) for each commented statement, preceded by the earlier uncommented ones."""
    preamble, lines = [], example.splitlines()
    for statement in ast.parse(example).body:
        text = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
        if "  # " in text:
            yield "\n".join([*preamble, text]), "# reported" in text
        else:
            preamble.append(text)


def iter_test_cases():
    for code, registered_rule in load_rules().items():
        for language, example in CODE_BLOCK_PATTERN.findall(registered_rule.documentation):
            for text, is_reported in (
                iter_example_snippets(example) if language == "python" else [(example, True)]
            ):
                yield pytest.param(
                    code, language, text, is_reported, id=f"{code}: {text.splitlines()[-1][:50]}"
                )


def run_rule_per_version(directory, code, language, text):
    """Return, for each of `VERSIONS`, whether the rule `code` reports `text`."""
    if language == "markdown":
        document = build_notebook(
            build_executed_cell("az.summary(d)", NEW_TABLE), build_markdown_cell(text.partition("<-")[0])
        )
    elif load_rules()[code].needs is RuleInput.OUTPUTS:
        document = build_notebook(build_executed_cell(text, OLD_TABLE))
    else:
        document = IMPORTS + SETUP + text
    selected = "AZ" if load_rules()[code].needs is RuleInput.SUPPRESSIONS else code
    return [
        code in dict(run_lint(directory, document, arviz=version, select=selected)) for version in VERSIONS
    ]


@pytest.mark.parametrize(("code", "language", "text", "is_reported"), list(iter_test_cases()))
def test_documented_example_is_reported_only_if_marked(code, language, text, is_reported, tmp_path):
    results = run_rule_per_version(tmp_path, code, language, text)
    version_indices = [2, 3] if "ArviZ 1" in text.rpartition("  # ")[2] else range(len(VERSIONS))
    assert any(results) if is_reported else not any(results[index] for index in version_indices)


@pytest.mark.parametrize(
    "code",
    [
        code
        for code, registered_rule in load_rules().items()
        if CODE_BLOCK_PATTERN.search(registered_rule.documentation)
    ],
)
def test_rule_documentation_has_reported_example(code):
    assert any(case.values[0] == code and case.values[3] for case in iter_test_cases())


def test_example_rule_in_architecture_guide_reports_finding(tmp_path, monkeypatch):
    namespace = {}
    exec(CODE_BLOCK_PATTERN.search((ROOT / "docs" / "architecture.md").read_text("utf-8"))[2], namespace)
    example_rule = namespace["check_narrow_interval"]
    monkeypatch.setitem(load_rules(), example_rule.code, example_rule)
    assert run_lint(tmp_path, IMPORTS + "np.percentile(x, [25, 75])", select=example_rule.code) == [
        (example_rule.code, 2)
    ]


def test_duplicate_rule_code_raises_value_error():
    def first(context): ...
    def second(context): ...

    with pytest.raises(ValueError, match="`first` and `second` are both called AZ199"):
        index_by_code(
            define_rule("AZ199", function.__name__, Family.DEFAULT)(function) for function in (first, second)
        )
