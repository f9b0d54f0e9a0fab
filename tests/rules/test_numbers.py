import pytest
from msgspec.structs import replace

from arviz_audit.core.file_settings import FileSettings
from arviz_audit.core.model import IntervalSpec
from arviz_audit.core.rerun_results import Bounds, ChangedOutput, ObservedInterval, Run, RunFailure
from arviz_audit.engine.runner import lint_document
from tests.support import (
    NEW_TABLE,
    OLD_TABLE,
    build_document,
    build_executed_cell,
    build_markdown_cell,
    build_notebook,
    build_script,
    build_settings,
    run_lint,
)

TABLE_CELL = build_executed_cell("az.summary(d, ci_prob=0.89, ci_kind='eti')", NEW_TABLE)
HDI_TABLE = NEW_TABLE.replace("eti89", "hdi94")
HDI_SUMMARY_CALL = "az.summary(d, ci_prob=0.94, ci_kind='hdi')"


@pytest.mark.parametrize(
    "text",
    [
        "The 89% ETI of `rate` is 0.003 to 0.219.",
        "The 89% interval for `rate` is 0.09 to 0.15.",
        "The rate has a credible interval of [0.05, 0.31].",
        "`rate` lies in 0.05-0.31 (89% ETI).",
        "Das 89%-ETI von `rate` reicht von 0,003 bis 0,219.",
        "The 89% ETI of `rate` is 5% to 31%.",
        "`rate`的89%可信区间为0.05到0.31。",
        "| name | 89% ETI |\n|---|---|\n| rate | [0.05, 0.31] |",
        "| name | eti89_lb | eti89_ub |\n|--|--|--|\n| other | 1 | 2 |\n| rate | 0.05 | 0.31 |",
    ],
)
def test_wrong_quoted_bounds_are_reported(text, tmp_path):
    assert run_lint(tmp_path, build_notebook(TABLE_CELL, build_markdown_cell(text))) == [("AZ301", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "The 89% ETI of `rate` is 0.020 to 0.222.",
        "The 89% ETI of `rate` is (0.02,0.22).",
        "The 89% ETI of `rate` is 0.0 to 0.2.",
        "The 89% ETI of `rate` is 0.022 to 0.229.",
        "The 89% ETI of `rate` is 2% to 22%.",
        "L'ETI à 89 % de `rate` est [0,02 ; 0,22].",
        "The 89% ETI of `rate` is 1.02 to 1.25 as a ratio.",
        "The 89% ETI of `rate` is 18 to 200 vouchers.",
        "The 89% ETI of `slope` is 0.05 to 0.31.",
        "The 89% ETI is 0.05 to 0.31.",
        "We tried `rate` from 0.05 to 0.31.",
        "| name | eti89_lb | eti89_ub |\n|--|--|--|\n| rate | 0.02 | 0.22 |",
    ],
)
def test_correct_or_unrelated_quoted_bounds_are_not_reported(text, tmp_path):
    assert run_lint(tmp_path, build_notebook(TABLE_CELL, build_markdown_cell(text))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The 89% ETI of mu is 1.5 to 2.5.", [("AZ301", 3)]),  # though exp(0.38) is 1.5
        ("The 89% ETI for age is 0.25 to 0.75.", [("AZ301", 3)]),
        ("The 89% ETI of mu is 1.46 to 101 as a ratio.", []),
        ("The 89% ETI is 0.25 to 0.75 at that age.", []),
    ],
)
def test_quoted_bounds_handle_short_names_and_transformed_scales(text, expected, tmp_path):
    table = "     mean  eti89_lb  eti89_ub  mcse_mean\nmu    2.0      0.38      4.61      0.056\n"
    table += "age   0.5      0.05      1.02      0.012"
    assert (
        run_lint(
            tmp_path,
            build_notebook(build_executed_cell(TABLE_CELL["source"], table), build_markdown_cell(text)),
        )
        == expected
    )


@pytest.mark.parametrize(
    ("plain_text", "html"),
    [
        ("      mean  eti89_lb  \\\nrate   0.1     0.020   \n\n      eti89_ub\nrate     0.222", None),
        ("           rate\nmean      0.100\neti89_lb  0.020\neti89_ub  0.222", None),
        (
            "      mean ... r_hat\nrate   0.1 ... 1.0\n\n[1 rows x 9 columns]",
            "<table><tr><th></th><th>eti89_lb</th><th>eti89_ub</th></tr><tr><th>rate</th><td>0.020</td><td>0.222</td>",
        ),
    ],
    ids=["wrapped", "transposed", "elided"],
)
def test_bounds_are_parsed_from_each_table_layout(plain_text, html, tmp_path):
    cell = build_executed_cell(TABLE_CELL["source"], plain_text, html)
    texts = [
        build_markdown_cell(f"The 89% ETI of `rate` is {bounds}.")
        for bounds in ("0.02 to 0.22", "0.08 to 0.35")
    ]
    assert run_lint(tmp_path, build_notebook(cell, *texts)) == [("AZ301", 4)]


def test_quoted_bounds_may_match_table_in_other_section(tmp_path):
    other_cell = build_executed_cell(TABLE_CELL["source"], NEW_TABLE.replace("0.222", "0.350"))
    assert (
        run_lint(
            tmp_path,
            build_notebook(
                other_cell,
                build_markdown_cell("# Next"),
                TABLE_CELL,
                build_markdown_cell("The ETI of `rate` is 0.02 to 0.35."),
            ),
        )
        == []
    )


@pytest.mark.parametrize(
    ("code", "output", "is_stale"),
    [
        (HDI_SUMMARY_CALL, NEW_TABLE, True),
        ("az.summary(d, hdi_prob=0.9)", OLD_TABLE, True),
        ("az.summary(d)", OLD_TABLE.replace("_3%", "_2.5%").replace("_97%", "_97.5%"), True),
        (HDI_SUMMARY_CALL, OLD_TABLE, False),  # ported, with the same numbers
        ("az.summary(d, hdi_prob=level)", OLD_TABLE, False),
        ("az.summary(d, hdi_prob=0.9)\nfit.summary()", OLD_TABLE, False),
        (
            "az.summary(d, hdi_prob=0.9).rename(columns={'hdi_5%': 'hdi_3%', 'hdi_95%': 'hdi_97%'})",
            OLD_TABLE,
            False,
        ),
    ],
)
def test_output_that_contradicts_call_is_reported_as_stale(code, output, is_stale, tmp_path):
    assert (
        run_lint(tmp_path, build_notebook(build_executed_cell(code, output)), select="AZ3")
        == [("AZ302", 2)] * is_stale
    )


@pytest.mark.parametrize(
    ("pins", "is_defective"),
    [
        ("arviz==1.2.0", True),
        ("arviz>=1,<1.3", True),
        ("arviz==1.3.0\narviz-stats==1.3.1", True),
        ("arviz-stats<1.3.2", True),
        ("arviz==1.3.0", False),
        ("arviz>=1.0", False),
        ("arviz>=1.3\narviz-stats>=1.3.2", False),
    ],
)
def test_mislabelled_hdi_is_reported_if_pins_require_defective_release(pins, is_defective, tmp_path):
    files = {"requirements.txt": pins}
    assert run_lint(tmp_path, build_script(HDI_SUMMARY_CALL), files=files) == [("AZ303", 2)] * is_defective
    assert run_lint(tmp_path, build_script("az.hdi(d, prob=0.94)"), files=files) == []


def test_mislabelled_hdi_is_detected_from_saved_output(tmp_path):
    wrapped_html, unwrapped_html = "<div>\n<style scoped>", '<table border="1" class="dataframe">'
    assert run_lint(
        tmp_path, build_notebook(build_executed_cell(HDI_SUMMARY_CALL, HDI_TABLE, wrapped_html))
    ) == [("AZ303", 2)]
    assert (
        run_lint(tmp_path, build_notebook(build_executed_cell(HDI_SUMMARY_CALL, HDI_TABLE, unwrapped_html)))
        == []
    )
    assert run_lint(
        tmp_path, build_notebook(build_executed_cell(HDI_SUMMARY_CALL, NEW_TABLE, wrapped_html))
    ) == [("AZ302", 2)]
    assert (
        run_lint(
            tmp_path,
            build_notebook(
                build_executed_cell(HDI_SUMMARY_CALL[:-1] + ", round_to=2)", HDI_TABLE, wrapped_html)
            ),
        )
        == []
    )
    assert run_lint(
        tmp_path,
        build_notebook(
            build_executed_cell(HDI_SUMMARY_CALL, HDI_TABLE), build_executed_cell("x", "arviz_stats: 1.3.1")
        ),
    ) == [("AZ303", 2)]


def test_opt_in_rules_run_only_when_selected(tmp_path):
    incomplete_claim, complete_claim = (
        build_markdown_cell(f"The {name} is 0.02 to 0.22.") for name in ("credible interval", "89% ETI")
    )
    text = build_notebook(TABLE_CELL, incomplete_claim, complete_claim, "np.percentile(x, [3, 97])")
    assert run_lint(tmp_path, text, select="AZ203") == [("AZ203", 3)]
    assert run_lint(tmp_path, text, select="AZ204", house_style=IntervalSpec("eti", 0.89)) == [("AZ204", 5)]
    assert lint_document(build_document(tmp_path, text), FileSettings()).diagnostics == []


def build_run(cell, **fields):
    old, new = Bounds("hdi", 0.94, 0.0035, 0.2188), Bounds("eti", 0.89, 0.0201, 0.2215)
    return Run(
        "",
        "ok",
        "python",
        "1.3.0",
        (ObservedInterval(cell, 1, "summary", "rate", 0.1, 20000, old, new, **fields),),
    )


@pytest.mark.parametrize("code", ["az.summary(d, **options)", "fit.summary()", "report(d)"])
def test_rerun_resolves_statically_unknown_interval(code, tmp_path):
    text = build_notebook(code, build_markdown_cell("The 94% HDI is wide."))
    assert run_lint(tmp_path, text, select="AZ2") == []
    assert run_lint(tmp_path, text, select="AZ201", run=build_run(2)) == [("AZ201", 3)]


def test_rerun_overrides_saved_output_and_identifies_old_bounds(tmp_path):
    text = build_notebook(
        build_executed_cell("az.summary(d)", OLD_TABLE),
        build_markdown_cell("The 94% HDI of `rate` is 0.003 to 0.219."),
    )
    diagnostics = {
        rule.code: diagnostic
        for rule, diagnostic in lint_document(
            build_document(tmp_path, text), build_settings(), build_run(2)
        ).diagnostics
    }
    assert sorted(diagnostics) == ["AZ101", "AZ201", "AZ301"]
    assert diagnostics["AZ301"].message.endswith("These are the old 94% HDI's numbers.")


def test_failed_rerun_is_reported_as_input_finding(tmp_path):
    run = Run("", "error", "python", None, failure=RunFailure("NameError: d", 2, 1))
    assert run_lint(tmp_path, build_notebook("d"), run=run) == [("AZ503", 2)]


def test_quoted_bounds_are_checked_against_many_duplicate_tables(tmp_path):
    texts = [
        build_markdown_cell(f"The 89% ETI of `rate` is {bounds}.")
        for bounds in ("0.02 to 0.22", "0.08 to 0.35")
    ]
    assert run_lint(tmp_path, build_notebook(*[TABLE_CELL] * 150, *texts)) == [("AZ301", 153)]


SKEWED_TABLE = """\
       mean     sd  eti89_lb  eti89_ub  mcse_mean
mu    2.006  1.411     0.380     4.612      0.056
beta  3.000  1.000     1.402     4.598      0.040"""


@pytest.mark.parametrize(
    ("quoted", "is_wrong"),
    [
        ("`mu` is [0.41, 4.48]", False),  # within Monte Carlo error
        ("`beta` is [1.5, 4.7]", False),
        ("`beta` is [1402, 4598]", False),  # another unit
        ("`mu` is [0.11, 4.62]", True),  # the old default's bounds
        ("`beta` is [1.12, 4.88]", True),
        ("`mu` is [1.90, 2.10]", True),
    ],
)
def test_quoted_bounds_tolerate_monte_carlo_error_and_unit_scaling(quoted, is_wrong, tmp_path):
    text = build_notebook(
        build_executed_cell("az.summary(d)", SKEWED_TABLE), build_markdown_cell(f"The 89% ETI of {quoted}.")
    )
    assert run_lint(tmp_path, text, select="AZ301") == [("AZ301", 3)] * is_wrong


def lint_changed_output(directory, call, function, old_output, new_output):
    observed = replace(build_run(2).intervals[0], function=function)
    run = replace(
        build_run(2),
        intervals=(observed,),
        changed_outputs=(ChangedOutput(3, 1, old_output, new_output, calls=(0,)),),
    )
    document = build_document(directory, build_notebook(f"import bambi; table = {call}", "report(table)"))
    return document, next(
        diagnostic
        for rule, diagnostic in lint_document(document, build_settings(), run).diagnostics
        if rule.code == "AZ304"
    )


def test_changed_output_finding_relates_to_call_with_dotted_name(tmp_path):
    call = "bambi.interpret.slopes(model, fit)"
    document, diagnostic = lint_changed_output(tmp_path, call, "slopes", "yes", "no")
    assert [document.get_text(span) for span, _ in diagnostic.related] == [call]


def test_word_with_eti_substring_is_not_parsed_as_header(tmp_path):
    _, diagnostic = lint_changed_output(
        tmp_path, "az.summary(d)", "summary", "marketing pays\nup 1", "marketing fails\nup 2"
    )
    assert "marketing pays" in diagnostic.message
