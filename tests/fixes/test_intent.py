"""A fix must not conceal a result that an upgrade changed, or give one interval two different labels."""

import pytest

from arviz_audit.analysis.dataflow.sinks import SinkKind, find_bound_sinks
from tests.commandline import Project
from tests.support import IMPORTS, build_context, build_markdown_cell, build_notebook

PIN_FILES = {"requirements.txt": "arviz==1.4.0\n"}
BOUND_COMPARISON = "lower, upper = az.hdi(draws)\nprint(lower > 0)\n"


def apply_fix(directory, text, *arguments, files=PIN_FILES):
    """Return `text` after `check --fix`, and the report. Assert that a second run changes nothing."""
    name = "study.ipynb" if text.startswith("{") else "study.py"
    project = Project(directory, {name: text, **files})
    report = project.run_check("--fix", *arguments).output
    fixed_text = project.read_file(name)
    project.run_check("--fix", *arguments)
    assert project.read_file(name) == fixed_text
    return fixed_text, report


@pytest.mark.parametrize(
    ("code", "expected_kind"),
    [
        (BOUND_COMPARISON, SinkKind.COMPARISON),
        ("def is_positive(pair):\n    return pair[0] > 0\nis_positive(az.hdi(draws))", SinkKind.COMPARISON),
        ("table = az.summary(fit)\nprint(table[table.iloc[:, 2] > 0])", SinkKind.COMPARISON),
        ("for _, row in az.summary(fit).iterrows():\n    assert row.iloc[2] < 1", SinkKind.COMPARISON),
        ("print(az.summary(fit).iloc[:, 2].gt(0))", SinkKind.COMPARISON),
        ("print(az.summary(fit).query('eti89_lb > 0'))", SinkKind.COMPARISON),
        ("print(np.sign(az.hdi(draws)))", SinkKind.COMPARISON),
        ("print(az.ci_in_rope(fit, (-1, 1)))", SinkKind.COMPARISON),
        ("az.summary(fit).round(2).to_csv('table.csv')", SinkKind.FILE),
        ("path.write_text(az.summary(fit).to_markdown())", SinkKind.FILE),
        ("lower, upper = az.hdi(draws)\njson.dump({'lower': float(lower)}, stream)", SinkKind.FILE),
        ("print(f'{az.hdi(draws)[0]:.2f}', file=stream)", SinkKind.FILE),
        ("np.savez('bounds', bounds=az.hdi(draws))", SinkKind.FILE),
        ("from policy import decide\ndecide(az.hdi(draws))", SinkKind.OTHER_MODULE),
        ("import policy\npolicy.decide(az.hdi(draws))", SinkKind.OTHER_MODULE),
        ("table = az.summary(fit)\nprint(table.to_markdown(), table['r_hat'].max() < 1.01)", None),
        ("print(az.summary(fit).query('r_hat > 1.01'))", None),
        ("bounds = az.hdi(draws)\nif bounds is not None:\n    print(bounds, file=sys.stderr)", None),
        ("st.write(az.summary(fit))", None),
        ("az.plot_forest(fit).savefig('forest.png')", None),
    ],
)
def test_find_bound_sinks_returns_expected_kind(code, expected_kind, tmp_path):
    context = build_context(
        tmp_path, IMPORTS + code, files={"policy.py": "def decide(pair):\n    return pair[0] > 0\n"}
    )
    (interval,) = (interval for interval in context.resolution.intervals if interval.call)
    assert {sink.kind for sink in find_bound_sinks(context, interval)} == {expected_kind} - {None}


@pytest.mark.parametrize("arguments", [(), ("--keep", "prose"), ("--keep", "numbers")])
def test_fix_skips_call_with_compared_bounds_if_only_pin_indicates_1x(arguments, tmp_path):
    fixed_text, report = apply_fix(
        tmp_path, f"{IMPORTS}print(az.summary(fit))\n{BOUND_COMPARISON}", *arguments
    )
    assert fixed_text == f'{IMPORTS}print(az.summary(fit, ci_kind="eti", ci_prob=0.89))\n{BOUND_COMPARISON}'
    assert "arviz-audit rerun" in report


@pytest.mark.parametrize(
    ("code", "arguments", "config"),
    [
        ("", ("--arviz", "1"), ""),
        ("", (), 'arviz = "1.4"\n'),
        ("az.plot_trace_dist(fit)\n", (), ""),
        ("az.hdi(draws, prob=0.9)\n", (), ""),
    ],
)
def test_fix_edits_call_with_compared_bounds_if_option_or_code_indicates_1x(
    code, arguments, config, tmp_path
):
    files = PIN_FILES | {"arviz-audit.toml": config}
    assert (
        "az.hdi(draws, prob=0.89)"
        in apply_fix(tmp_path, IMPORTS + code + BOUND_COMPARISON, *arguments, files=files)[0]
    )


def test_fix_skips_call_whose_bounds_another_file_receives(tmp_path):
    text = f"{IMPORTS}def get_bounds(draws):\n    return az.hdi(draws)\n"
    files = PIN_FILES | {"main.py": "from study import get_bounds\nprint(get_bounds(draws)[0] > 0)\n"}
    assert apply_fix(tmp_path, text, files=files)[0] == text


def build_renamed_notebook(code, kind=""):
    return build_notebook(
        'print(az.summary(fit, var_names=["drift"], ci_prob=0.89))',
        build_markdown_cell("## Temperature"),
        build_markdown_cell("The set point of 180 lies inside the 89% HDI."),
        code.replace("KIND", kind),
    )


RENAMED_CALLS = "print(az.summary(fit, ci_prob=0.89KIND))\naz.plot_dist(fit, ci_prob=0.89KIND)"


@pytest.mark.parametrize(
    "code",
    [
        RENAMED_CALLS,
        "LEVEL = 0.89\nplots = az.plot_forest(fit, ci_probs=(0.5, LEVEL)KIND)\nplots.show()",
        "print(az.summary(fit, ci_prob=0.89KIND))\nprint(az.summary(fit, ci_prob=0.5))",
    ],
)
def test_keep_prose_restores_hdi_and_writes_no_eti(code, tmp_path):
    fixed_text, _ = apply_fix(tmp_path, build_renamed_notebook(code), "--keep", "prose")
    assert fixed_text == build_renamed_notebook(code, ', ci_kind="hdi"')


def test_keep_prose_renames_column_lookups_with_restored_hdi(tmp_path):
    code = """table = az.summary(fit, ci_prob=0.89KIND)
lower, upper = table.loc["mu", "eti89_lb"], float(table["eti89_ub"].iloc[0])
print(f"89% HDI: {lower:.2f} to {upper:.2f}", table[['mean', 'eti89_lb']])
"""
    fixed_text, _ = apply_fix(tmp_path, IMPORTS + code.replace("KIND", ""), "--keep", "prose")
    assert fixed_text == IMPORTS + code.replace("KIND", ', ci_kind="hdi"').replace("eti89", "hdi89")


@pytest.mark.parametrize(
    "other_code",
    [
        'print(az.summary(fit, ci_prob=0.89, ci_kind="eti"))',
        "print(np.percentile(draws, [5.5, 94.5]))",
        'table = az.summary(fit, ci_prob=0.89)\nprint(table.get("eti89_lb", 0))',
    ],
)
def test_keep_prose_restores_every_call_or_none(other_code, tmp_path):
    text = build_renamed_notebook(f"{RENAMED_CALLS}\n{other_code}")
    assert apply_fix(tmp_path, text, "--keep", "prose")[0] == text


def test_keep_prose_writes_no_eti_for_level_only_text_in_file_that_reports_hdis(tmp_path):
    text = f'{IMPORTS}print("94% interval", az.summary(a))\n\nprint("94% HDI", az.summary(b))\n'
    fixed_text, _ = apply_fix(tmp_path, text, "--keep", "prose")
    assert fixed_text == text.replace("(b)", '(b, ci_kind="hdi", ci_prob=0.94)')


def test_fix_without_keep_writes_no_eti_in_renamed_call(tmp_path):
    text = build_renamed_notebook(RENAMED_CALLS)
    assert apply_fix(tmp_path, text)[0] == text


@pytest.mark.parametrize(
    ("second_label", "is_reworded"),
    [
        ('print(f"89% HDI: [{lower:.1f}, {upper:.1f}]")', True),
        ('print(f"Repair cost (Bayesian, 89% HDI): [{lower:.1f}, {upper:.1f}] EUR")', False),
        (build_markdown_cell("The 89% HDI above excludes zero."), False),
    ],
)
def test_keep_numbers_rewords_every_label_of_interval_or_none(second_label, is_reworded, tmp_path):
    first_cell = 'lower, upper = np.percentile(cost, [5.5, 94.5])\nplt.axvspan(lower, upper, label="89% HDI")'
    unrelated_cell = 'print("50% HDI", np.percentile(size, [25, 75]))'
    text = build_notebook(unrelated_cell, build_markdown_cell("## Cost"), first_cell, second_label)
    expected = text.replace("HDI", "ETI") if is_reworded else text.replace("50% HDI", "50% ETI")
    assert apply_fix(tmp_path, text, "--keep", "numbers")[0] == expected


def test_fix_skips_plot_that_reads_only_rcparams(tmp_path):
    text = IMPORTS + 'az.plot_ppc_dist(fit, visuals={"observed_interval": True})\n'
    fixed_text, report = apply_fix(tmp_path, text)
    assert fixed_text == text
    assert 'az.rc_context({"stats.ci_kind": "eti", "stats.ci_prob": 0.89})' in report
