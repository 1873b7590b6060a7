"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import UNIT, wait_until

HOSTILE = "</script><img src=x onerror=console.error(1)><b>"


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser, project):
    page, problems = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.endswith(".html") or problems.append(request.url))

    def open_report():
        page.goto((project / project.cli("report", "results.json").stdout.strip()).as_uri())
        assert page.locator(".plot").count() == page.locator(".js-plotly-plot").count()
        return page

    yield open_report
    page.close()
    assert not problems


def test_a_full_run_with_hostile_text(project, open_report):
    code = f"""
        def f(params):
            if params["x"] > 0.8:
                raise ValueError({HOSTILE!r} + str(params["x"]))
            for step in (1, 2, 3):
                yield {{{HOSTILE!r}: params["x"] + params.get("y", 0) / 3 + 1 / step}}
    """
    space = {"x": UNIT, HOSTILE: [HOSTILE, None, [1]], "y": UNIT | {"when": {HOSTILE: None}}}
    project.tune(code, space=space, minimize=HOSTILE, budget=60, workers=2)
    page = open_report()
    titles = page.locator("h3").all_inner_texts()
    assert {"Importance", "Learning curves", "Parallel coordinates", "Workers", "x", HOSTILE} <= set(titles)
    assert page.locator("img").count() == 0 and page.locator("details").count() == 1
    assert HOSTILE in page.locator("summary").inner_text()
    for order in (sorted, lambda values: sorted(values, reverse=True)):
        page.get_by_role("button", name="trial").click()
        numbers = list(map(int, page.locator("tbody td:nth-child(2)").all_inner_texts()))
        assert numbers == order(numbers) and len(numbers) > 30


def test_a_trade_off_with_repeats(project, open_report):
    project.tune("def f(x, trial): return dict(a=x + trial.seed, b=-x)", minimize=["a", "b"], repeats=2, budget=10)
    page = open_report()
    assert "Pareto front" in page.locator("h3").all_inner_texts() and page.locator("tr.leader").count() == 5
    assert "stderr" in page.locator("thead").inner_text()


def test_only_failures(project, open_report):
    project.tune("def f(x): return 1 / 0", status=1)
    assert "3 trials ZeroDivisionError" in open_report().locator("summary").inner_text()


def test_a_live_run_with_no_trial_yet(project, open_report):
    project.experiment("import time\ndef f(x):\n    open('began', 'w')\n    time.sleep(600)")
    project.start()
    wait_until((project / "began").exists)
    page = open_report()
    assert "running" in page.locator("h1").inner_text() and "No trial has finished" in page.locator("main").inner_text()
