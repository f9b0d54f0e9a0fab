"""Positive and negative examples of each exclusion rule, below a saved table of 89% ETIs."""

import pytest

from arviz_audit.claims import claim_extraction
from arviz_audit.claims.exclusions import EXCLUSION_RULES
from tests.support import NEW_TABLE, build_executed_cell, build_markdown_cell, build_notebook, run_prose_rules

VERSION_COMPARISON_TEXT = "ArviZ 0.23 gave a 94% HDI.\n\nArviZ 1.0 gives 89% intervals.\n\n"
# Exclusion rule name -> (sentences that it excludes, similar sentences that are still reported).
EXAMPLES = {
    "is negated": (
        ["It is no longer a 94% HDI.", "Ce n'est pas un HDI à 94 %.", "This does not show the 94% HDI."],
        ["Zero is not inside the 94% HDI.", "The 94% HDI no longer covers one."],
    ),
    "has adjusted level": (
        ["The nominal 95% interval is wide."],
        ["The two-sided 95% credible interval is wide."],
    ),
    "is release history": (
        ["The column `hdi_3%` was renamed.", "Before ArviZ 1.0 the table had the 94% HDI."],
        ["The 94% HDI for the group that had previously smoked is wide."],
    ),
    "is contrast": (
        ["The 94% HDI is narrower than the 89% ETI above."],
        ["The table shows the 94% HDI, not an ETI."],
    ),
    "is question": (["Does the 94% HDI hold zero?"], ["| 94% HDI | Holds zero? |\n|---|---|\n| wide | no |"]),
    "is external result": (
        [
            "Lindqvist reports a 95% HDI.",
            "Okafor (2019) obtained the 95% HDI from more data.",
            "The textbook's 95% HDI is wide.",
            "My tutor's slides have the 95% HDI.",
            "With brms the 95% credible interval is wide.",
            "In an earlier notebook the 95% HDI was wide.",
            "It lies within the 95% HDI reported by Okafor et al.",
            "Lindqvist berichtet ein 95%-HDI.",
            "Une autre étude donne l'HDI à 95 %.",
            "Lindqvist 报告了 95% HDI。",
        ],
        [
            "ArviZ reports a 95% HDI.",
            "This paper reports the 95% HDI.",
            "For each study the 95% HDI is wide.",
            "Estimates reported with the 95% HDI.",
            "Unlike in Okafor (2019), the table shows the 95% HDI.",
            "Reviewers wanted more, so the table above has 95% HDIs.",
            "Unlike in the previous chapter, the 95% HDI is wide.",
            "In Denmark the 95% HDI is wide.",
        ],
    ),
    "is quotation": (
        ['A caption that says "94% HDI" needs a look.', "> The 94% HDI was wide.\n> — A. Reader"],
        ['The column labelled "94% HDI" is wide.', "> [!NOTE]\n> The 94% HDI is wide."],
    ),
    "is derivation": (
        ["The mean plus and minus 1.96 sd is the 95% interval."],
        ["The mean, sd and 95% interval are in the table."],
    ),
    "is homonym": (["Countries with a low HDI are shown too."], ["The highest 94% HDI is wide."]),
    "is kind comparison": (
        ["This is an ETI. The 94% HDI is narrower."],
        ["An ETI has equal tails. The table shows the 94% HDI."],
    ),
    "is after negation": (
        ["We take the simple way rather than a true HDI. For normal draws that equals the HDI here."],
        ["We did not want an HDI. The table shows the 94% HDI."],
    ),
    "is external topic": (
        ["Another team fitted this model. The 95% HDI was wide."],
        ["Another team fitted this model. Our 95% HDI is wide."],
    ),
    "is migration tutorial": (
        [
            VERSION_COMPARISON_TEXT + "The 94% HDI is the shorter one.",
            VERSION_COMPARISON_TEXT + "> The table reports the 94% HDI.",
            VERSION_COMPARISON_TEXT + "## Quiz\n\nThe table above shows the 94% HDI.",
            VERSION_COMPARISON_TEXT + "For years the summary gave a 94% HDI. That ended with ArviZ 1.0.",
        ],
        [VERSION_COMPARISON_TEXT + "The table shows the 94% HDI."],
    ),
    "is exercise": (
        [
            "**Exercise 2.** The 80% HDI is wanted.",
            "Exercise 4: plot the 80% HDI and compare it with the table above.",
            "3. Now plot the 80% HDI.",
            "Suppose time is short. You want the 80% HDI.",
            "Übung: das 80%-HDI.",
        ],
        ["The 80% HDI for exercise is wide.", "3. The 80% HDI is wide."],
    ),
    "is hypothetical": (
        [
            "We could use the 80% HDI.",
            "Had we used the 80% HDI, zero is out.",
            "If a 80% HDI is wanted, ask.",
            "Se puede usar el HDI del 80%.",
        ],
        ["We can see that the 80% HDI is wide.", "The 80% HDI is wide, which could matter."],
    ),
    "is generic": (
        ["A 95% credible interval holds most of the mass."],
        ["The table gives a 95% credible interval."],
    ),
    "is after definition": (
        [
            "An HDI is the shortest interval. The 95% HDI has most of the mass.",
            "HDI 是指包含一定概率的最短区间，常用 95% HDI。",
        ],
        ["An HDI is the shortest interval. The 95% HDI excludes zero."],
    ),
    "is prior interval": (
        ["The prior's 95% credible interval is wide."],
        ["The 95% HDI is narrower than the prior."],
    ),
}


def lint_markdown(directory, text):
    return run_prose_rules(
        directory, build_notebook(build_executed_cell("az.summary(d)", NEW_TABLE), build_markdown_cell(text))
    )


def test_every_exclusion_rule_has_examples():
    assert [exclusion.name for exclusion in EXCLUSION_RULES] == list(EXAMPLES)


@pytest.mark.parametrize(("name", "text"), [(name, text) for name in EXAMPLES for text in EXAMPLES[name][0]])
def test_exclusion_rule_suppresses_claim(name, text, tmp_path, monkeypatch):
    matched_rules, original_function = [], claim_extraction.find_exclusion_rule
    monkeypatch.setattr(
        claim_extraction,
        "find_exclusion_rule",
        lambda *args: matched_rules.append(original_function(*args)) or matched_rules[-1],
    )
    assert lint_markdown(tmp_path, text) == []
    assert name in [exclusion.name for exclusion in matched_rules if exclusion]


@pytest.mark.parametrize("text", [text for _, texts in EXAMPLES.values() for text in texts])
def test_similar_sentence_is_still_reported(text, tmp_path):
    assert lint_markdown(tmp_path, text) == [("AZ201", 3)]
