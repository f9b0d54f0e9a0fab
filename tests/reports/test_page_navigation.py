"""Test the HTML report's filters, URL fragments, keyboard navigation and printing in Chromium."""

from io import BytesIO

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.reports.samples import ERROR, WARNING, build_large_result, build_result, move_to_line

REPORT_HTML = build_large_result(30, 4).report("html")  # 120 warnings and 6 errors


def get_visible_files(page):
    """Return the heading and the visible finding count of each visible file."""
    return page.locator(".file:visible").evaluate_all(
        """files => files.map(file => [
            file.querySelector("summary").innerText.replace("course/", ""),
            [...file.querySelectorAll(".finding")].filter(finding => finding.checkVisibility()).length,
        ])"""
    )


def get_directory_rows(page):
    return [row.split("\t") for row in page.locator("#folders tbody tr:visible").all_inner_texts()]


def is_in_viewport(page, selector):
    box, bar = page.locator(selector).bounding_box(), page.locator("#bar").bounding_box()
    is_below_bar = box["y"] >= bar["y"] + bar["height"]
    return is_below_bar and 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


def test_filters_are_stored_in_url_and_restored_by_history(open_page):
    page = open_page(REPORT_HTML)
    unfiltered_files = get_visible_files(page)
    page.select_option("[name=severity]", "error")
    page.select_option("[name=rule]", "AZ201")
    files_with_errors = get_visible_files(page)
    page.locator("[name=path]").press_sequentially("week 2")
    assert get_visible_files(page) == [["week 2/fit_10.py 1 error", 1]]

    second_page = open_page(REPORT_HTML, "#" + page.url.partition("#")[2])
    assert get_visible_files(second_page) == get_visible_files(page)
    assert second_page.input_value("[name=path]") == "week 2"

    page.go_back()
    expect(page.locator("[name=path]")).to_have_value("")
    assert get_visible_files(page) == files_with_errors
    page.goto("about:blank")
    page.go_back()
    assert (get_visible_files(page), page.input_value("[name=rule]")) == (files_with_errors, "AZ201")
    page.go_back()
    page.go_back()
    expect(page.locator("[name=severity]")).to_have_value("")
    assert get_visible_files(page) == unfiltered_files


def test_filters_update_counts_and_file_order(open_page):
    findings = [ERROR, move_to_line(WARNING, 1, "rates.ipynb"), WARNING, move_to_line(WARNING, 2)]
    page = open_page(build_result(*findings).report("html"))
    assert get_visible_files(page) == [["rates.ipynb 1 error 1 warning", 2], ["fit.py 2 warnings", 2]]
    page.select_option("[name=severity]", "warning")
    assert get_visible_files(page) == [["fit.py 2 warnings", 2], ["rates.ipynb 1 warning", 1]]
    assert page.inner_text("#shown") == "Showing 3 of 4 findings: warnings"
    page.fill("[name=path]", "fit")
    assert page.locator("option[data-label]").all_text_contents() == [
        "errors (0)",
        "warnings (2)",
        "AZ101 default-interval (2)",
        "AZ201 wrong-interval-claim (0)",
    ]


def test_directory_totals_follow_filters_and_link_to_subdirectories(open_page):
    findings = [
        move_to_line(WARNING, 1, path) for path in ("a/b/x.py", "a/c/x.py", "a/y.py", "data/a/d/x.py")
    ]
    page = open_page(build_result(*findings, move_to_line(ERROR, 1, "a/c/x.py")).report("html"))
    assert get_directory_rows(page) == [["a/", "3", "1", "3"], ["data/a/d/", "1", "0", "1"]]
    page.click("#folders a >> nth=0")
    assert get_directory_rows(page) == [["a/", "3", "1", "3"], ["c/", "1", "1", "1"], ["b/", "1", "0", "1"]]
    assert len(get_visible_files(page)) == 3
    page.select_option("[name=severity]", "error")
    assert get_directory_rows(page) == [["a/", "1", "1", "0"], ["c/", "1", "1", "0"]]


def test_path_filter_normalizes_separators_case_and_whitespace(open_page):
    page = open_page(REPORT_HTML)
    for query in ("./course/week 1/fit_29.py", ".\\course\\week 1\\fit_29", " FIT_29.py "):
        page.fill("[name=path]", query)
        assert get_visible_files(page) == [["week 1/fit_29.py 3 errors 4 warnings", 7]]


@pytest.mark.parametrize("clear_method", ["#clear", "#empty a", "by hand"])
def test_empty_filter_result_shows_message_and_clearing_collapses_files(open_page, clear_method):
    page = open_page(REPORT_HTML)
    unfiltered_files = get_visible_files(page)
    page.fill("[name=path]", "fit")
    page.fill("[name=path]", "fit, which is nowhere")
    assert (get_visible_files(page), page.is_visible("#empty")) == ([], True)
    page.fill("[name=path]", "") if clear_method == "by hand" else page.click(clear_method)
    assert (get_visible_files(page), page.is_visible("#empty")) == (unfiltered_files, False)


def test_finding_url_expands_file_and_is_stable_when_lines_move(open_page):
    page = open_page(REPORT_HTML, "#severity=warning&path=fit_17")
    page.click(".finding:visible a >> nth=2")
    assert "severity=warning" in page.url
    fragment = page.get_attribute(".target a", "href")

    shifted_result = build_large_result(30, 4)
    shifted_result.findings = [
        move_to_line(finding, finding.place.line + 50) for finding in shifted_result.findings
    ]
    second_page = open_page(shifted_result.report("html"), fragment)
    assert second_page.inner_text(".target a") == "line 53"
    assert second_page.inner_text(".file[open] h3").endswith("fit_17.py")
    assert is_in_viewport(second_page, ".target")
    assert open_page(build_result(WARNING).report("html"), fragment).is_visible("#gone")


def test_file_link_clears_filter_that_hides_file(open_page):
    page = open_page(REPORT_HTML, "#path=fit_3")
    page.click("#first a >> nth=0")
    assert page.input_value("[name=path]") == ""
    assert get_visible_files(page)[0] == ["week 1/fit_29.py 3 errors 4 warnings", 7]
    assert is_in_viewport(page, ".target > summary")


def test_keyboard_operates_controls_and_toolbar_never_covers_focus(open_page):
    page = open_page(REPORT_HTML, viewport={"width": 960, "height": 500})
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#shown") == "Showing 6 of 126 findings: errors"
    for _ in range(4):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#shown") == "Showing 126 findings"
    page.focus(".file:last-child > summary")
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert is_in_viewport(page, ":focus")
    page.keyboard.press("Enter")
    assert page.locator(".file[open]").count() == 1


def get_pdf_text(page):
    return "\n".join(pdf_page.extract_text() for pdf_page in PdfReader(BytesIO(page.pdf())).pages)


@pytest.mark.parametrize("has_scripts", [True, False])
def test_print_includes_findings_of_collapsed_files(open_page, has_scripts):
    page = open_page(REPORT_HTML, java_script_enabled=has_scripts)
    assert get_pdf_text(page).count("az.hdi(draws)") == 120
    assert page.locator(".file[open]").count() == 0


def test_print_respects_filters_and_underlines_highlights(open_page):
    page = open_page(REPORT_HTML, "#severity=error")
    text = get_pdf_text(page)
    assert (text.count("is wide."), text.count("az.hdi(draws)")) == (6, 0)
    assert "Showing 6 of 126" in text
    page.emulate_media(media="print")
    expect(page.locator("mark").first).to_have_css("border-bottom-style", "solid")


def test_jupyter_iframe_supports_filters_and_links(open_page):
    frame = open_page(build_result(WARNING, ERROR)._repr_html_()).frames[1]
    frame.select_option("[name=severity]", "warning")
    assert get_visible_files(frame) == [["fit.py 1 warning", 1]]
    frame.click("#first a >> nth=0")
    assert frame.inner_text(".target h3") == "rates.ipynb"
