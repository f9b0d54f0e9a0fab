"""Test the text and charts of the HTML report in Chromium."""

from datetime import date

import pytest
from msgspec.structs import replace

from arviz_audit.core.rerun_results import Bounds, ChangedOutput, Density
from arviz_audit.reports.html_report.chart import build_chart
from tests.commandline import IMPORT, Project, build_notebook_json
from tests.reports.samples import (
    CALL_LOCATION,
    ERROR,
    INJECTION_RESULT,
    MIGRATION,
    RATE_INTERVAL,
    RUN,
    VERIFICATION,
    WARNING,
    build_large_result,
    build_result,
    move_to_line,
)

PHONE_VIEWPORT = {"width": 390, "height": 700}


def get_visible_texts(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def test_html_shows_project_name_date_totals_and_next_steps(open_page, tmp_path):
    call = "table = az.summary(\n    idata,\n)"
    claim = "The table shows the\n50% HDI of each rate."
    files = {
        "pyproject.toml": '[project]\nname = "tide-pools"\ndependencies = ["arviz<1"]',
        "my book/rates.ipynb": build_notebook_json(IMPORT, f"{call}\ntable", f"md:{claim}"),
        "plots.py": IMPORT + "az.plot_posterior(idata)\n",
    }
    page = open_page(Project(tmp_path, files).run_check("--format", "html").stdout)
    assert (page.inner_text("h1"), page.title()) == ("tide-pools", "tide-pools: interval audit")
    assert f"{date.today():%B %Y}" in page.inner_text("header")
    assert get_visible_texts(page, ".topics h2") == [
        "Wrong today: 1 error",
        "At risk in an upgrade: 2 warnings",
    ]
    assert "1 place in the code breaks or changes its meaning on ArviZ 1." in get_visible_texts(
        page, ".topics p"
    )
    assert get_visible_texts(page, "#first a") == ["my book/rates.ipynb", "plots.py"]
    assert [step.split()[1] for step in get_visible_texts(page, "#steps kbd")][:3] == [
        "rerun",
        "migrate",
        "verify",
    ]
    assert get_visible_texts(page, "pre")[:2] == [call, claim]
    assert "arviz-audit migrate 'my book/rates.ipynb'" in get_visible_texts(page, "article kbd")


def test_html_groups_findings_of_one_call(open_page):
    page = open_page(
        build_result(WARNING, replace(WARNING, place=CALL_LOCATION), ERROR, move_to_line(ERROR, 9)).report(
            "html"
        )
    )
    assert get_visible_texts(page, "h3") == ["rates.ipynb", "fit.py"]
    item = page.locator("article").first
    assert item.locator("mark").all_inner_texts() == ["az.summary(idata)", "94% HDI", "94% HDI"]
    assert item.locator("h4 b").all_inner_texts() == ["error AZ201", "warning AZ101"]


def test_html_shows_all_findings_without_javascript(open_page):
    page = open_page(build_result(WARNING, ERROR).report("html"), java_script_enabled=False)
    assert get_visible_texts(page, "h4 b") == ["error AZ201", "warning AZ101"]
    assert not page.is_visible("#filters")


def test_html_background_follows_color_scheme_and_print_media(open_page):
    html, background_script = build_result().report("html"), "getComputedStyle(document.body).backgroundColor"
    assert open_page(html, color_scheme="light").evaluate(background_script) == "rgb(255, 255, 255)"
    dark_page = open_page(html, color_scheme="dark")
    assert dark_page.evaluate(background_script) == "rgb(20, 23, 28)"
    dark_page.emulate_media(media="print")
    assert dark_page.evaluate(background_script) == "rgb(255, 255, 255)"


def test_html_escapes_user_text(open_page):
    page = open_page(INJECTION_RESULT.report("html"))
    assert page.title().endswith(": interval audit")
    assert (page.locator("script").count(), page.locator("img, a:not([href^='#'])").count()) == (1, 0)
    assert "<script>document.title" in page.inner_text("article h4")


def test_html_highlights_differing_lines_of_changed_output(open_page):
    old = [f"row {number}  0.5" for number in range(30)]
    new = old[:25] + [line.replace("0.5", "0.7") for line in old[25:]]
    outputs = (ChangedOutput(3, 1, "\n".join(old), "\n".join(new)), ChangedOutput(4, 1, "", "Stop!"))
    page = open_page(build_result(runs=[replace(RUN, changed_outputs=outputs)]).report("html"))
    table, message = page.locator(".change").all()
    assert get_visible_texts(table, ".old .changed") == old[25:]
    assert get_visible_texts(table, ".new mark") == ["0.7"] * 5
    assert get_visible_texts(table, ".old .gap") == ["… 22 equal lines"]
    assert get_visible_texts(message, ".old .nothing") == ["Nothing is shown."]


def test_html_for_failed_rerun_shows_unknown_result_and_omits_interpreter_path(open_page):
    failed_run = replace(RUN, status="error", python="/home/ana/env/python", intervals=(), changed_outputs=())
    page = open_page(build_result(runs=[failed_run]).report("html"))
    assert get_visible_texts(page, ".topics h2")[0] == "Changed by the defaults: not known"
    assert "tried to rerun 1" in page.inner_text("#totals")
    assert "/home/ana" not in page.content()


def get_bounding_boxes(parent, selector):
    return [element.bounding_box() for element in parent.locator(selector).all()]


def is_overlapping(first, second):
    return all(
        first[start] < second[start] + second[size] and second[start] < first[start] + first[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.parametrize("scale", [1, 100])
def test_chart_draws_both_intervals_and_quoted_bounds_for_matching_variable(open_page, scale):
    findings = [
        replace(ERROR, message="`rate` is off.", quoted=(lower * scale, RATE_INTERVAL.old.upper * scale))
        for lower in (RATE_INTERVAL.old.lower, 0.004)
    ]
    other_interval = replace(
        RATE_INTERVAL, variable="other", old=Bounds("hdi", 0.94, -1, 2), new=Bounds("eti", 0.89, 1, 2)
    )
    html = build_result(*findings, runs=[replace(RUN, intervals=(other_interval, RATE_INTERVAL))]).report(
        "html"
    )
    page = open_page(html, viewport=PHONE_VIEWPORT)
    rate_panel, other_panel = page.locator(".panel").all()
    old, new, quoted, _ = get_bounding_boxes(rate_panel, "rect")
    assert old["x"] < new["x"]
    assert (quoted["x"], quoted["width"]) == pytest.approx((old["x"], old["width"]), abs=1)
    assert rate_panel.locator(".density").is_visible()
    assert other_panel.locator(".quoted").count() == 0
    assert "Only one covers zero" in other_panel.inner_text()
    labels = get_bounding_boxes(rate_panel, "text")
    assert all(label["height"] >= 13 for label in labels)
    assert not any(
        is_overlapping(label, other_interval)
        for index, label in enumerate(labels)
        for other_interval in labels[:index]
    )
    assert rate_panel.locator("text").all_text_contents()[0] == "Old: 94% HDI, 0.003 to 0.219"
    assert "the dot is their mean" in page.inner_text(".legend")


def test_chart_keeps_interval_width_for_heavy_tailed_density():
    old, new = Bounds("hdi", 0.94, 0, 10.6), Bounds("eti", 0.89, 0.09, 11.5)
    density = Density(0, 640, (1.0, *[0.01] * 63))
    chart = build_chart(replace(RATE_INTERVAL, mean=90, old=old, new=new, density=density), [(1e6, 2e6)])
    assert chart.old[1] - chart.old[0] > 35
    assert (chart.curve, chart.mean) == ("", None)


@pytest.mark.parametrize(
    ("lower", "upper"), [(0, 0), (5, 5), (1e-12, 2e-12), (1e15, 1e15 + 1), (-1e308, 1e308), (0, float("inf"))]
)
def test_extreme_bounds_are_drawn_inside_chart_or_omitted(lower, upper):
    bounds = Bounds("eti", 0.89, lower, upper)
    chart = build_chart(replace(RATE_INTERVAL, mean=lower, old=bounds, new=bounds, density=None), [])
    assert (chart is None) == (upper > 1e300)
    assert chart is None or 0 <= chart.old[0] <= chart.old[1] <= 100


def test_html_shows_migration_result(open_page):
    page = open_page(MIGRATION.report("html"))
    assert get_visible_texts(page, ".topics h2")[0] == "Ported and ready: 1 of 2 files"
    assert get_visible_texts(page, "#requirements li") == [
        "In requirements.txt, line 4, replace arviz<1 with arviz>=1.3 (It needs Python 3.12)",
        "Wherever you list them, add h5netcdf",
    ]
    assert get_visible_texts(page, ".state") == ["partly ported", "ported and ready"]
    assert get_visible_texts(page, ".paste") == ["if x:\n    y()"]
    assert page.inner_text(".doubt").startswith("Medium.")
    assert get_visible_texts(page, ".left-alone summary") == [
        "1 file skipped: it is written for ArviZ 1",
        "1 file unchanged",
    ]
    page.click(".outcome summary")
    assert "cell 1, line 2: The curve is smoother." in get_visible_texts(page, "figcaption")


def test_html_shows_verification_figures_side_by_side(open_page):
    page = open_page(VERIFICATION.report("html"))
    assert get_visible_texts(page, ".topics h2") == ["The same after the port: 1 of 3 files"]
    assert get_visible_texts(page, ".state") == [
        "runs differently",
        "not compared: it timed out",
        "runs the same",
    ]
    assert get_visible_texts(page, ".change mark") == ["0.218", "0.221"]
    before, after, _ = get_bounding_boxes(page, "img")
    assert before["y"] == after["y"] and before["x"] < after["x"]
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)") == [1] * 3
    assert get_visible_texts(page, ".figures .nothing") == ["No figure was drawn."]
    assert "The old side took more than 600 s." in page.inner_text("main")


def test_large_html_report_starts_collapsed_and_fits_phone_viewport(open_page):
    large_result = build_large_result(200, 10)
    large_result.findings.append(move_to_line(WARNING, 1, f"{'deep/' * 20}a.py"))
    large_result.runs = [replace(RUN, intervals=(RATE_INTERVAL,) * 10_000)]
    page = open_page(large_result.report("html"), viewport=PHONE_VIEWPORT)
    assert page.inner_text("#shown") == "Showing 2,024 findings"
    assert page.locator(".file[open]").count() == 0
    page.fill("[name=path]", "rates")
    page.click("text=92 more intervals")
    assert page.locator(".panel:visible").count() == 8
    assert max(box["height"] for box in get_bounding_boxes(page, ".intervals tr:nth-child(-n+3)")) < 30
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.locator("#bar").bounding_box()["y"] < -PHONE_VIEWPORT["height"]
