"""Claims in Markdown cells, next to a saved table of 89% ETIs."""

import re

import pytest

from arviz_audit.engine.runner import lint_document
from arviz_audit.lexicon import vocabulary
from tests.support import (
    NEW_TABLE,
    OLD_TABLE,
    build_document,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    build_script,
    build_settings,
    run_prose_rules,
)

TABLE_CELL = build_executed_cell("az.summary(d)", NEW_TABLE)
REPORTED_TEXTS = [
    "The 94% HDI is wide.",
    "The reported 94 percent HDI is wide.",
    "We show the **94 %** highest density interval.",
    r"The $94\%$ HPDI is wide.",
    "The 0.94 HDI is wide.",
    "The HDI (94%) is wide.",
    "Here is the 95%\ncredible interval.",
    "We give 95% compatibility intervals.",
    "The HDI above excludes zero.",
    "If the 94% HDI excludes zero, we order.",
    "The true value is not inside the 94% HDI.",
    "Look at `hdi_3%` and `hdi_97%`.",
    "The 94% HDI is the range of the likeliest values.",
    "## The 94% HDI above",
    "| variable | 94% HDI |\n|---|---|\n| a | wide |",
    "There is a 94% chance that it lies in this range.",
    "We are 94% confident that it lies in this interval.",
    "Compare the 94% HDIs in the table above.",
    "Migration rose, and its 94% HDI excludes zero.",
    "THE 94% HDI IS WIDE.",
    "The plotted bounds are the 94% (HDI) ones in the table.",
    "The table holds the 2.5% and 97.5% quantiles.",
    "There is a 94% probability that `rate` is between 2% and 22%.",
    "<div class='alert'>The <b>94%</b> HDI is wide.</div>",
    "With this prior, the posterior's 94% HDI is wide.",
    "Le tableau donne l'intervalle de plus haute densité à 94 %.",
    "L'intervalle de crédibilité à 95\u00a0% est large.",
    "La tabla muestra el intervalo de máxima densidad del 94%.",
    "O intervalo de credibilidade de 95% é largo.",
    "Das 94-%-HDI ist breit.",
    "Das 95%ige Glaubwürdigkeitsintervall ist breit.",
    "L'intervallo di credibilità al 95% è ampio.",
    "上表给出了94%最高密度区间。",
    "参数的95%的可信区间很宽。",
    "表の９４％HDIは広い。",
    "95%信用区間は広いです。",
]
UNREPORTED_TEXTS = [
    "The 89% ETI is wide.",
    "The 89% equal-tailed credible interval is wide.",
    "The central 89% interval is wide.",
    "The credible interval is wide.",
    "An HDI is the shortest interval that holds a given mass.",
    "HDI stands for highest density interval.",
    "## HDI",
    "There is a 94% probability that `rate` is between 0.05 and 0.9.",
    "We cut the data at the 1st and 99th percentiles.",
    "With more data we get an ETI 80% narrower.",
    "This is an ETI.\nThe 94% HDI is narrower.",
    "This is not a 94% HDI.",
    "We use quantiles rather than the HDI.",
    "Is this the 94% HDI?",
    "> The 94% HDI was wide.",
    "Ames et al. give the 95% HDI.",
    "For example, a 95% credible interval is wider.",
    "Find the 95% credible set.",
    "The 89% interval is narrower than the 95% credible interval.",
    "ArviZ 0.23 showed the 94% HDI.",
    "The table formerly held the 94% HDI.",
    "The model has 94% accuracy, and the interval is wide.",
    "The Human Development Index (HDI) in the table rose.",
    "Norway has the highest HDI in the table.",
    "The 95% CI from the bootstrap is wider.",
    "We chose the prior so that its 95% credible interval is (0, 10).",
    "The published estimate was 3.2 (95% credible interval 1.1 to 5.3).",
    "In the previous notebook the 94% HDI was wide.",
    "~~The 94% HDI is wide.~~",
    "先验的95%可信区间很宽。",
    "To get the 94% HDI, pass the kind.",
    "This differs from the 94% HDI.",
    "The upgrade changed the default from the 94% HDI.",
    "OLS gives the 95% confidence interval.",
    "Call `az.hdi(x)` or `plot_hdi` with `hdi_prob=0.94` for the table.",
    "See [the docs](https://example.invalid/94%25-hdi) for the table. <!-- the 94% HDI -->",
    "```python\n# the 94% HDI\n```",
    "Most of the mass lies in a high-density region of the plot.",
    "The ETI of 2% to 22% is wide.",
    "Ce n'est pas un HDI à 94 %.",
    "Das ist kein 94%-HDI.",
    "这不是94%HDI。",
    "これは94%HDIではありません。",
    "HDIとは表の最も狭い区間です。",
]


@pytest.mark.parametrize("text", REPORTED_TEXTS)
def test_wrong_claim_is_reported(text, tmp_path):
    assert run_prose_rules(tmp_path, build_notebook(TABLE_CELL, build_markdown_cell(text))) == [("AZ201", 3)]


@pytest.mark.parametrize("text", UNREPORTED_TEXTS)
def test_correct_or_excluded_claim_is_not_reported(text, tmp_path):
    assert run_prose_rules(tmp_path, build_notebook(TABLE_CELL, build_markdown_cell(text))) == []


@pytest.mark.parametrize(
    ("cell", "arviz", "text", "expected"),
    [
        (build_executed_cell("az.summary(d)", OLD_TABLE), "1", "The 94% HDI.", "AZ202"),
        (build_executed_cell("az.summary(d)", NEW_TABLE), "0.23", "The 94% HDI.", "AZ201"),
        ("az.summary(d)", "1", "The 94% HDI.", "AZ201"),
        ("az.summary(d)", "0.23", "The 94% HDI.", "AZ202"),
        ("az.summary(d)", None, "The 94% HDI.", "AZ202"),
        ("az.summary(d)", None, "The 95% HDI.", "AZ201"),
        ("az.summary(d)", None, "The 89% ETI.", None),
        ("az.summary(d)", "0.23", "The 89% ETI.", "AZ201"),
        ("az.plot_posterior(d)", "1", "The 94% HDI.", "AZ202"),
        ("az.summary(d, hdi_prob=0.94)", "0.23", "The 94% HDI.", None),
        ("az.rcParams['stats.ci_prob'] = 0.9\naz.summary(d)", "0.23", "The 90% HDI.", "AZ202"),
        ("az.rcParams['stats.ci_prob'] = 0.9\naz.summary(d)", "0.23", "The 90% credible interval.", None),
    ],
)
def test_rule_code_depends_on_saved_output_and_arviz_version(cell, arviz, text, expected, tmp_path):
    assert run_prose_rules(tmp_path, build_notebook(cell, build_markdown_cell(text)), arviz=arviz) == (
        [(expected, 3)] if expected else []
    )


HDI_CALL = "az.hdi(x, 0.94)"


@pytest.mark.parametrize(
    ("cells", "expected_cells"),
    [
        pytest.param(
            [TABLE_CELL, build_markdown_cell("The 94% HDI."), HDI_CALL], [], id="either adjacent cell"
        ),
        pytest.param(
            [TABLE_CELL, build_markdown_cell("The 94% HDI above."), HDI_CALL], [3], id="backward reference"
        ),
        pytest.param(
            [HDI_CALL, build_markdown_cell("The 94% HDI:"), TABLE_CELL], [3], id="forward reference"
        ),
        pytest.param(
            [HDI_CALL, build_markdown_cell("# Next\nThe 94% HDI."), TABLE_CELL], [3], id="one section"
        ),
        pytest.param(
            [TABLE_CELL, build_markdown_cell("The 94% HDI."), "fit.plot()"], [], id="opaque adjacent cell"
        ),
        pytest.param(
            [TABLE_CELL, build_markdown_cell("# A"), "x = 1", build_markdown_cell("# B\nThe 94% HDI.")],
            [5],
            id="all intervals equal",
        ),
        pytest.param(
            [
                TABLE_CELL,
                HDI_CALL,
                build_markdown_cell("# A"),
                "x = 1",
                build_markdown_cell("# B\nThe 94% HDI."),
            ],
            [],
            id="intervals differ",
        ),
        pytest.param(
            [HDI_CALL, build_markdown_cell("# A"), TABLE_CELL, 'mo.md(f"For {shop}, the 94% HDI.")'],
            [5],
            id="built by code",
        ),
        pytest.param(
            [TABLE_CELL, build_markdown_cell("# A\nIs it so? Look at the 95% HDI.")], [], id="an exercise"
        ),
        pytest.param(
            [HDI_CALL, TABLE_CELL, build_markdown_cell("The 94% HDI.")],
            [],
            id="an earlier cell of the same run",
        ),
        pytest.param(
            [
                "az.plot_forest(d, hdi_prob=0.94)",
                TABLE_CELL,
                build_markdown_cell("The table has the 94% HDI."),
            ],
            [4],
            id="a table",
        ),
        pytest.param(
            [TABLE_CELL, "import lab", "lab.fit(d).report()", build_markdown_cell("The 94% HDI.")],
            [],
            id="unknown library",
        ),
        pytest.param(
            [
                "import lab",
                "lab.fit(d).report()",
                TABLE_CELL,
                build_markdown_cell("The table has the 94% HDI."),
            ],
            [5],
            id="distant unknown library",
        ),
        pytest.param(
            [TABLE_CELL, "import json", "json.dumps(d)", build_markdown_cell("The 94% HDI.")],
            [5],
            id="known library",
        ),
        pytest.param(
            [TABLE_CELL, build_markdown_cell("Compute the 94% HDI.")],
            [],
            id="an instruction never links backward",
        ),
        pytest.param(
            [build_markdown_cell("Compute the 94% HDI."), TABLE_CELL], [2], id="an instruction links forward"
        ),
        pytest.param(
            [
                HDI_CALL,
                build_markdown_cell("# A"),
                TABLE_CELL,
                build_markdown_cell("# B"),
                build_markdown_cell("The 94% HDI above."),
            ],
            [6],
            id="across a heading",
        ),
        pytest.param(
            [TABLE_CELL, HDI_CALL, build_markdown_cell("The 94% HDI is 0.020 to 0.222.")], [4], id="numbers"
        ),
        pytest.param(
            [
                TABLE_CELL,
                "az.hdi(d, 0.94, var_names=['slope'])",
                build_markdown_cell("The 94% HDI of `rate`."),
            ],
            [4],
            id="name",
        ),
    ],
)
def test_claim_is_linked_to_expected_call(cells, expected_cells, tmp_path):
    assert run_prose_rules(tmp_path, build_notebook(*cells)) == [("AZ201", cell) for cell in expected_cells]


@pytest.mark.parametrize(
    "language", vocabulary.load_language_tables(), ids=lambda language: language["keywords"][0]
)
def test_prefilter_keywords_match_every_phrase_of_language(language):
    """The prefilter skips text with no keyword or percentage, so each phrase must contain a keyword."""
    phrases = [*language["hdi"], *(f"94 {phrase}" for phrase in language.get("percent", ()))]
    assert [phrase for phrase in phrases if not vocabulary.KeywordPrefilter(f"{phrase} interval")] == []
    assert all(
        re.sub(r"[\s-]+", " ", phrase.lower()) == phrase for phrase in [*language["hdi"], *language["eti"]]
    )


@pytest.mark.parametrize(("subject", "expected"), [("table", [("AZ201", 2)]), ("figure", [])])
def test_plot_interval_does_not_satisfy_comment_about_table(tmp_path, subject, expected):
    code = f"""
        # The {subject} shows the 94% HDI of the rate.
        print(az.summary(fit, ci_kind="eti", ci_prob=0.89))
        az.plot_dist(fit, ci_kind="hdi", ci_prob=0.94)
    """
    assert run_prose_rules(tmp_path, build_script(code), arviz="1.3") == expected


def test_claim_below_stale_output_advises_rerunning_cell(tmp_path):
    edited_cell = build_executed_cell('az.summary(d, ci_kind="hdi", ci_prob=0.94)', NEW_TABLE)
    text = build_notebook(edited_cell, build_markdown_cell("The table shows the 94% HDI."))
    [(_, diagnostic)] = lint_document(
        build_document(tmp_path, text), build_settings("1.3", "AZ201")
    ).diagnostics
    assert "last gave an 89% ETI" in diagnostic.message
    assert "Run it again" in diagnostic.advice
