"""Test the HTML report in Firefox through Marionette, since Playwright supports only its own build."""

import shutil
import socket
from base64 import b64decode
from io import BytesIO

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from pypdf import PdfReader

from tests.reports.samples import RUN, build_large_result


@pytest.fixture
def firefox(tmp_path):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    assert executable, "Install Firefox, and put it on PATH."
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        port = server_socket.getsockname()[1]
    browser = Marionette(
        bin=executable, headless=True, port=port, workspace=str(tmp_path), gecko_log=str(tmp_path)
    )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


def test_firefox_supports_filters_urls_history_keyboard_print_and_narrow_viewport(firefox, tmp_path):
    result = build_large_result(30, 4)
    result.runs = [RUN]
    page_path = tmp_path / "audit.html"
    page_path.write_text(result.report("html"), encoding="utf-8")

    def find_element(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def wait_for_status(text):
        Wait(firefox, timeout=20).until(lambda _: find_element("#shown").text == text, message=text)

    firefox.navigate(page_path.as_uri())
    find_element("option[value=error]").click()
    find_element("[name=path]").send_keys("week 2")
    wait_for_status("Showing 1 of 126 findings: errors, week 2")
    filtered_url = firefox.get_url()
    firefox.go_back()
    wait_for_status("Showing 6 of 126 findings: errors")
    assert find_element("[name=path]").get_property("value") == ""

    firefox.navigate("about:blank")
    firefox.navigate(filtered_url)
    wait_for_status("Showing 1 of 126 findings: errors, week 2")
    finding_url = find_element(".file:not([hidden]) .finding a").get_property("href")
    find_element("#clear").send_keys(Keys.ENTER)
    wait_for_status("Showing 126 findings")

    pdf = b64decode(firefox._send_message("WebDriver:Print", {}, key="value"))
    assert (
        sum(pdf_page.extract_text().count("az.hdi(draws)") for pdf_page in PdfReader(BytesIO(pdf)).pages)
        == 120
    )

    firefox.navigate(finding_url)
    Wait(firefox, timeout=20).until(lambda _: firefox.find_elements(By.CSS_SELECTOR, ".target"))
    assert find_element(".target mark").is_displayed()

    # Firefox's window cannot be as narrow as a phone, but a frame can.
    frame_path = tmp_path / "phone.html"
    frame_path.write_text('<iframe src="audit.html#path=rates" width="390" height="700"></iframe>')
    firefox.navigate(frame_path.as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script("return document.documentElement.scrollWidth") <= 390
    assert 100 < find_element(".chart .new rect").rect["width"] < 390
