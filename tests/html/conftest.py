import shutil
from importlib.util import find_spec

import pytest

from kernelgauge.reports.html import write_report
from tests.requirements import require


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "install Chromium: apt-get install chromium")
    require(find_spec("playwright"), "install Playwright: pip install playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report on some runs. Any script error, refusal or request fails the test."""
    contexts, problems = [], []

    def note_request(request):
        if not request.url.startswith((tmp_path.as_uri(), "data:")):
            problems.append(request.url)

    def open_report(*runs, comparison=None, address="", **options):
        path = tmp_path / "report.html"
        write_report(runs, path, comparison=comparison)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", note_request)
        page.goto(path.as_uri() + address)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("#cases h3")
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert problems == []
