import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # If no Chromium is on PATH, Playwright uses the one from `playwright install chromium`.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Yield a function that opens HTML. Teardown fails on any other request, console message or error."""
    report_path, pages, errors = tmp_path / "audit.html", [], []

    def open_html(html, fragment="", **options):
        report_path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on(
            "request",
            lambda request: request.url.startswith(report_path.as_uri()) or errors.append(request.url),
        )
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report_path.as_uri() + fragment)
        return page

    yield open_html
    for page in pages:
        page.close()
    assert errors == []
