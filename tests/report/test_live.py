"""`hptune report --live` beside a real run, in a real browser."""

import signal
import subprocess
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support import HPTUNE, wait_until

# Trial n takes a step, and then waits until the file `gate` holds a larger number.
GATED = """
    import pathlib, time
    def f(x, trial):
        print("hello from", trial.number, flush=True)
        yield 5
        while int(pathlib.Path("gate").read_text() or 0) <= trial.number:
            time.sleep(0.02)
        yield {"loss": x} | ({"late": 1} if trial.number > 20 else {})
"""


@pytest.fixture
def live(project, visit):
    """The run, the command that follows it, and the page."""
    project.write("gate", "0")
    project.experiment(GATED, budget=40)
    run = project.start()
    wait_until((project / ".results.json.work/lock").exists)
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # also when the tests run in the background
    command = [HPTUNE, "report", "--live"]
    listener = subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
    project.started.append(listener)
    report = visit(listener.stdout.readline().strip())
    expect(report.page.locator("#state b")).to_have_text("live")
    return run, listener, report


def test_new_trials_arrive_and_the_users_view_stays(project, live):
    _, listener, report = live
    page = report.page
    assert "No trial has finished" in report.text("#findings") and "Current as of" in report.text("#state")
    expect(page.locator("#curves")).to_be_visible()
    assert report.drawn("#curves", "running") == [0] and "hello from 0" in report.details(0)
    project.write("gate", "20")
    expect(page.locator("#details-title")).to_have_text("Trial 0 ok")
    page.keyboard.press("Escape")
    report.filter("trial >= 2")
    expect(page.locator("#matching")).to_have_text("19 of 21 trials")
    page.locator("#trials th", has_text="trial").click()
    page.locator("#trials th:first-child[aria-sort=ascending]").wait_for()
    page.get_by_role("link", name="2", exact=True).click()
    page.get_by_role("button", name="Trial 18", exact=True).last.focus()
    top = page.locator("#trials").bounding_box()["y"]
    project.write("gate", "40")
    expect(page.locator("#state b")).to_have_text("ended")
    assert report.numbers() == list(range(17, 32)) and report.column("late")[-1] == "1"
    assert page.locator("#trials").bounding_box()["y"] == pytest.approx(top, abs=2)
    assert report.text(":focus") == "18" and listener.wait(60) == 0
    (project / "results.live.js").unlink()
    page.reload()
    expect(page.locator("#matching")).to_contain_text("40 trials")


def test_the_page_says_when_the_run_has_died(live):
    run, listener, report = live
    run.kill()
    expect(report.page.locator("#state b")).to_have_text("died")
    assert listener.wait(60) == 0


def test_the_page_says_when_it_is_no_longer_kept_current(live):
    run, listener, report = live
    listener.send_signal(signal.SIGSTOP)
    report.page.evaluate("const now = Date.now; let days = 0; Date.now = () => now() + 864e5 * days++")
    expect(report.page.locator("#state b")).to_have_text("not updating")
    listener.send_signal(signal.SIGCONT)
    listener.send_signal(signal.SIGINT)
    expect(report.page.locator("#state b")).to_have_text("snapshot")
    assert run.poll() is None
