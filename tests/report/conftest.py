import pytest
from playwright.sync_api import expect, sync_playwright

from hptune.cli.report import report
from tests.report.browsing import CHROMIUM, Report, launch


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser, project, monkeypatch):
    """Opens a page, by default the one that `hptune report` writes. It may log no error and ask for no network."""
    page, problems = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url))

    def visit(name=None):
        if not name:
            monkeypatch.chdir(project.folder)
            report()
        return Report(page, project / (name or "results.html"))

    yield visit
    page.close()
    assert not problems
