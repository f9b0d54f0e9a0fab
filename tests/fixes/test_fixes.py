"""`check --fix`, `--keep prose` and `--keep numbers`."""

import pytest

from arviz_audit.commands.fix_file import fix_document
from arviz_audit.core.model import FixMode
from arviz_audit.engine.runner import lint_document
from tests.support import (
    IMPORTS,
    NEW_TABLE,
    OLD_TABLE,
    build_document,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    build_settings,
)

PIN, KEEP_PROSE, KEEP_NUMBERS = FixMode.PIN, FixMode.KEEP_PROSE, FixMode.KEEP_NUMBERS


def apply_fix(directory, text, mode, arviz):
    """Return the fixed text after the imports (a list of cells for a notebook), and assert idempotence."""
    settings = build_settings(arviz)
    result = fix_document(lint_document(build_document(directory, text), settings), mode).document
    assert fix_document(lint_document(result, settings), mode).fix_count == 0
    return list(result.texts.values())[1:] or result.texts[None].removeprefix(IMPORTS)


@pytest.mark.parametrize(
    ("arviz", "source", "expected"),
    [
        ("1.3", "az.summary(d)", 'az.summary(d, ci_kind="eti", ci_prob=0.89)'),
        ("1.3", "az.summary(d, ci_prob=p)", 'az.summary(d, ci_prob=p, ci_kind="eti")'),
        ("1.3", "az.hdi(x, prob=None)", "az.hdi(x, prob=0.89)"),
        ("1.3", "az.plot_forest(d)", 'az.plot_forest(d, ci_kind="eti", ci_probs=(0.5, 0.89))'),
        ("1.3", "x.azstats.eti()", "x.azstats.eti(prob=0.89)"),
        ("1.3", 'print(f"{az.summary(d)}")', "print(f\"{az.summary(d, ci_kind='eti', ci_prob=0.89)}\")"),
        ("0.23", "az.hdi(x, skipna=True)", "az.hdi(x, 0.94, skipna=True)"),
        (
            "0.23",
            "import bambi; bambi.interpret.slopes(m, d)",
            "import bambi; bambi.interpret.slopes(m, d, prob=0.94)",
        ),
    ],
)
def test_fix_makes_default_interval_explicit(arviz, source, expected, tmp_path):
    assert apply_fix(tmp_path, IMPORTS + source, PIN, arviz) == expected


@pytest.mark.parametrize(
    ("arviz", "code"),
    [
        (None, "az.hdi(x)"),
        ("0.23", "az.summary(d)"),
        ("0.23", "az.hdi(ary=x)"),
        ("1.3", "az.summary(d)  # the 94% HDI"),
        ("1.3", "print(f'{az.hdi(x)=}')"),
        ("1.3", "az.summary(d)['hdi_3%']"),
        ("1.3", "with patch.object(az, 'hdi', lambda x: x):\n    az.hdi(x)"),
        ("1.3", "def f(x, prob=None): return az.hdi(x, prob)"),
        ("1.3", "def f(d, **more): return az.summary(d, **more)\nf(d, round_to=2)"),
    ],
)
def test_fix_skips_call_without_safe_edit(arviz, code, tmp_path):
    assert apply_fix(tmp_path, IMPORTS + code, PIN, arviz) == code


def test_fix_skips_call_whose_saved_output_differs(tmp_path):
    assert apply_fix(
        tmp_path, build_notebook(build_executed_cell("az.summary(d)", OLD_TABLE)), PIN, "1.3"
    ) == ["az.summary(d)"]


@pytest.mark.parametrize(
    ("arviz", "source", "text", "expected"),
    [
        ("1.3", "az.summary(d)", "The 94% HDI.", 'az.summary(d, ci_kind="hdi", ci_prob=0.94)'),
        ("1.3", "az.summary(d)", "The 95% credible interval.", 'az.summary(d, ci_kind="eti", ci_prob=0.95)'),
        ("1.3", "az.eti(x, 0.9)", "The 94% HDI.", "az.hdi(x, 0.94)"),
        ("0.23", "az.hdi(x)", "The 95% HDI.", "az.hdi(x, 0.95)"),
        (None, "np.percentile(x, [5, 95])", "The 95% ETI.", "np.percentile(x, [2.5, 97.5])"),
        (None, "np.percentile(x, [5, 95])", "The 95% HDI.", None),
        ("1.2", "az.summary(d)", "The 94% HDI.", None),
        ("0.23", "az.summary(d)", "The 95% HDI.", None),
        ("1.3", "az.summary(d)['eti89_lb']", "The 94% HDI.", None),
        ("1.3", "az.hdi(x, MASS := 0.9)", "The 94% HDI.", None),
        ("1.3", "az.summary(d)", "The 94% HDI.\n\nThe 89% ETI.", None),
        ("1.3", "az.summary(d)\naz.summary(e)", "The 94% HDI.", None),
    ],
)
def test_keep_prose_edits_call_to_match_claim_if_safe(arviz, source, text, expected, tmp_path):
    assert apply_fix(tmp_path, build_notebook(source, build_markdown_cell(text)), KEEP_PROSE, arviz) == [
        expected or source,
        text,
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("We give a **94% HDI**.", "We give an **89% ETI**."),
        (r"The $94\%$ Highest Density Interval (HDI).", r"The $89\%$ Equal-Tailed Interval (ETI)."),
        ("The table shows the 94 percent HDIs.", "The table shows the 89 percent ETIs."),
        ("Here is the 0.94 HPD of `rate`.", "Here is the 0.89 ETI of `rate`."),
        ("See `hdi_3%` and `hdi_97%`.", "See `eti89_lb` and `eti89_ub`."),
        ("*Posterior means and 94% HDIs*", "*Posterior means and 89% ETIs*"),
        (
            "The **94% HDI** for each county is listed above.",
            "The **89% ETI** for each county is listed above.",
        ),
        ("Die Tabelle oben zeigt das 94%-HDI.", "Die Tabelle oben zeigt das 89%-ETI."),
        ("La tabla muestra el HDI del 94% de cada grupo.", "La tabla muestra el ETI del 89% de cada grupo."),
        ("上の表は各パラメータの94% HDIを示しています。", "上の表は各パラメータの89% ETIを示しています。"),
        ("Voici l'intervalle de plus haute densité à 94 %.", "Voici l'intervalle à queues égales à 89 %."),
        ("上表给出了94%最高密度区间（HDI）。", "上表给出了89%等尾区间（ETI）。"),
        ("The 94% HDI of `rate` is 0.003 to 0.219.", None),
        ("The table shows the 94% HDI.\n\nIt runs from 0.003 to 0.219.", None),
        ("The table shows the 94% HDI. So the wax works.", None),
        ("The table shows the 94% HDI of rate excludes zero.", None),
        ("The 94% HDI of `rate` is above `floor`.", None),
        ("The 94% HDI in the table shows an effect.", None),
        ("The 94% HDI above contains the mean.", None),
        ("The mean is in the 94% HDI above.", None),
        ("The 94% HDIs of both overlap.", None),
        ("The table shows the 94% HDI of Smith.", None),
        ("The table shows the 94% HDI for consistency.", None),
        ('The table shows the "94% HDI".', None),
        ("The table shows the 94% HDI (`hdi_prob=0.94`).", None),
        ("## Significant effects (94% HDI)", None),
        ("上表显示94% HDI不包含零。", None),
        ("The 94% HDIs are wide.", None),
        ("The 94% HDI ends at 0.31.", None),
        ("The 94% HDI is 0.00349 to 0.21879.", None),
        ("The 94% HDI is the narrowest such range.", None),
        ("The HDI above is wide. The 94% HDI ends at 0.31.", None),
        ("The 50% and 94% HDIs are wide.", None),
    ],
)
def test_keep_numbers_rewords_markdown_claim_if_safe(source, expected, tmp_path):
    text = build_notebook(build_executed_cell("az.summary(d)", NEW_TABLE), build_markdown_cell(source))
    call = 'az.summary(d, ci_kind="eti", ci_prob=0.89)' if expected else "az.summary(d)"
    assert apply_fix(tmp_path, text, KEEP_NUMBERS, "1.3") == [call, expected or source]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('print("94% HDI", q)  # the HDI', 'print("90% ETI", q)  # the ETI'),
        ('P = 0.9; print(f"{P:.0%} HDI {q}")', 'P = 0.9; print(f"{P:.0%} ETI {q}")'),
        ('P = 0.8; print(f"{P:.0%} HDI {q}")', None),
        ('row = {"hdi_low": q[0]}', None),
        ('row = {"HDI low": q[0]}', None),
    ],
)
def test_keep_numbers_rewords_label_in_code_if_safe(source, expected, tmp_path):
    setup = "q = np.percentile(x, [5, 95])\n"
    assert apply_fix(tmp_path, IMPORTS + setup + source, KEEP_NUMBERS, None) == setup + (expected or source)


def test_keep_numbers_rewords_only_if_upgrade_keeps_claim_correct(tmp_path):
    claim = build_markdown_cell("The 95% HDI.")
    assert (
        apply_fix(tmp_path, build_notebook("az.summary(d)", claim), KEEP_NUMBERS, "0.23")[1] == "The 95% HDI."
    )
    assert apply_fix(tmp_path, build_notebook("az.hdi(x)", claim), KEEP_NUMBERS, "0.23") == [
        "az.hdi(x, 0.94)",
        "The 94% HDI.",
    ]


def test_fix_skips_unexecuted_markdown_fence(tmp_path):
    text = f"```python\n{IMPORTS}az.hdi(x)\n```\n"
    assert (
        fix_document(
            lint_document(build_document(tmp_path, text, "guide.md"), build_settings("1.3")), PIN
        ).fix_count
        == 0
    )


def test_keep_numbers_rewords_every_label_of_figure_or_none(tmp_path):
    def build_figure_code(label, title):
        return (
            "q = np.percentile(x, [5, 95])\nfig, ax = plt.subplots()\n"
            f'ax.fill_between(t, q[0], q[1], label="{label}")\nax.set_title("{title.format(label)}")\n'
        )

    neutral_title, conclusion_title = "Forecast with {}", "The {} stays clear of zero"
    assert apply_fix(
        tmp_path, IMPORTS + build_figure_code("90% HDI", neutral_title), KEEP_NUMBERS, None
    ) == build_figure_code("90% ETI", neutral_title)
    unfixable_code = build_figure_code("90% HDI", conclusion_title)
    assert apply_fix(tmp_path, IMPORTS + unfixable_code, KEEP_NUMBERS, None) == unfixable_code


@pytest.mark.parametrize(
    ("call", "use", "is_changed"),
    [
        ("draws.quantile([0.03, 0.97])", "print(q.values)", True),
        ("draws.quantile([0.03, 0.97])", "low, high = q", True),
        ("np.quantile(x, [0.03, 0.97])", "plt.fill_between(t, q[0], q[n])", True),
        ("az.summary(d)", 'print(q.round(2), q["mean"], q.iloc[0, 2])', True),
        ("draws.quantile([0.03, 0.97])", "print(q[0.03])", False),
        ("draws.quantile([0.03, 0.97])", "print(q.loc[tail])", False),
        ("draws.quantile([0.03, 0.97])", "print(q.sel(quantile=0.97))", False),
        ("np.quantile(x, [0.03, 0.97])", 'print("3%:", q[0])', False),
        ("np.quantile(x, [0.03, 0.97])", 'np.save("bounds", q)', False),
        ("az.summary(d)", 'q.to_csv("table.csv")', False),
        ("az.summary(d)", "print(q.eti89_lb)", False),
        ("az.summary(d)", 'print(q.query("eti89_lb > 0"))', False),
        ("az.summary(d)", 'print(q[f"eti{n}_lb"])', False),
        ("az.summary(d)", "publish(q)", False),
        ("az.summary(d)", "print(template.format(**q.iloc[0]))", False),
        ("az.summary(d)", "print(template % q.iloc[0])", False),
        ("az.summary(d)", 'print("{0[eti89_lb]}".format(q))', False),
        ("az.summary(d)", 'plt.scatter("mean", "eti89_lb", data=q)', False),
        ("np.quantile(x, [0.03, 0.97])", "ci03, top = q", False),
    ],
)
def test_keep_prose_edits_call_only_if_every_use_stays_valid(call, use, is_changed, tmp_path):
    code = f'q = {call}\nprint("80% ETI", q)\n{use}\n'
    assert (apply_fix(tmp_path, IMPORTS + code, KEEP_PROSE, "1.3") != code) is is_changed


def test_keep_prose_skips_call_whose_bounds_are_quoted_in_markdown(tmp_path):
    text = build_notebook(
        build_executed_cell("az.summary(d)", NEW_TABLE),
        build_markdown_cell("The 94% HDI of `rate` is 0.020 to 0.222."),
    )
    assert apply_fix(tmp_path, text, KEEP_PROSE, "1.3")[0] == "az.summary(d)"


@pytest.mark.parametrize(
    "code",
    [
        'def f(): return az.hdi(x)\nf()\naz.rcParams["stats.ci_prob"] = 0.5\nglobals()["f"]()',
        'for step in steps:\n    print(az.hdi(x))\n    az.rcParams["stats.ci_prob"] = 0.5',
    ],
)
def test_fix_skips_call_that_may_rerun_after_rcparams_write(code, tmp_path):
    assert apply_fix(tmp_path, IMPORTS + code, PIN, "1.3") == code


def test_fix_skips_arviz_stats_call_if_its_version_is_unknown(tmp_path):
    code = "import arviz_stats as azs\nazs.eti(x)"
    assert apply_fix(tmp_path, IMPORTS + code, PIN, "0.23") == code
    assert apply_fix(tmp_path, IMPORTS + code, PIN, "1.3") == code.replace("(x)", "(x, prob=0.89)")


def test_keep_prose_skips_call_whose_bounds_are_quoted_in_readme(tmp_path):
    text = build_notebook(
        build_executed_cell("az.summary(d)", NEW_TABLE), build_markdown_cell("The table shows the 94% HDI.")
    )
    assert apply_fix(tmp_path, text, KEEP_PROSE, "1.3")[0] != "az.summary(d)"
    (tmp_path / "README.md").write_text("The rate's 89% ETI is 0.020 to 0.222.")
    assert apply_fix(tmp_path, text, KEEP_PROSE, "1.3")[0] == "az.summary(d)"
