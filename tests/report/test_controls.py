"""The report's filters, pointer and keyboard, in a real browser."""

import pytest

from tests.report.browsing import SLICE, trial, write_log


@pytest.fixture
def mixed(project, visit):
    """Trial n has x = n and loss n + 1. Trial 10 was stopped, 11 failed and 12 timed out."""
    ends = {10: {"status": "stopped"}, 11: {"error": "ValueError: no"}, 12: {"status": "timeout", "error": "too slow"}}
    trials = [
        trial(n, {"x": n, "kind": "ab"[n % 2], "y": n % 5}, n + 1 if n < 11 else None, **ends.get(n, {}))
        for n in range(13)
    ]
    for n, record in enumerate(trials[:11]):
        record |= {"steps": 2, "curve": [20, n + 1], "metrics": {"loss": n + 1, "dollars": 20 - n}}
    whole = {"type": "int", "low": 0, "high": 12}
    space = {"x": whole, "kind": {"type": "choice", "values": ["a", "b"]}, "y": whole}
    write_log(project / "results.json", trials, space=space, cost="dollars")
    return visit()


def test_the_table_and_the_charts_follow_every_filter(mixed):
    page = mixed.page
    assert mixed.numbers() == list(range(13)) and mixed.column("status")[10:] == ["stopped", "failed", "timeout"]
    assert mixed.column("dollars")[:2] == ["20", "19"]
    assert mixed.filter("kind = b, loss<7") == [1, 3, 5] == mixed.drawn("#progress") == mixed.drawn("#curves")
    assert mixed.filter("slow") == [12] and mixed.filter("los > 1") == []
    assert mixed.text("#matching") == "No column is named los"
    page.click("#clear")
    for status in ("stopped", "failed"):
        page.click(f".chip[name={status}]")
    assert mixed.numbers() == [10, 11] == mixed.drawn("#workers")
    page.click("#clear")
    mixed.drag(*(mixed.pixel(SLICE.format("x"), x, 5) for x in (2.5, 6.5)))
    assert mixed.numbers() == [3, 4, 5, 6] == mixed.drawn("#parallel") and mixed.text(".range") == "x: 3 to 6"
    page.click(".range")
    page.select_option("#pair-y", label="y")
    mixed.drag(mixed.pixel("#pair", 0.5, 0.5), mixed.pixel("#pair", 8.5, 2.5))
    assert mixed.numbers() == [1, 2, 6, 7] and mixed.text("#matching") == "4 of 13 trials"
    page.click("#clear")
    mixed.chart("#parallel", "0")
    box = page.locator("#parallel canvas").bounding_box()
    mixed.drag(*((box["x"] + box["width"] * 5 / 8, box["y"] + box["height"] * share) for share in (0.55, 0.95)))
    assert mixed.numbers() == list(range(0, 13, 2))


def test_a_trial_opens_by_pointer_and_by_keyboard_in_any_scheme_and_width(mixed):
    page = mixed.page
    assert mixed.chart("#cost", "scene.x.column.name") == "dollars" and "165" in mixed.text("#tiles")
    page.mouse.click(*mixed.pixel("#cost", 16, 5))
    assert mixed.text("#details-title") == "Trial 4 ok" and mixed.chart("#curve", "scene.lines[0].points.length") == 2
    page.keyboard.press("Escape")
    page.select_option("#progress-x", label="time")
    assert mixed.chart("#progress", "scene.x.column.name") == "seconds since the start"
    page.focus("#progress-x")
    for key in ("Tab", "ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert "ValueError: no" in mixed.text("#details")
    page.keyboard.press("Escape")
    page.locator("#trials th", has_text="loss").locator("[tabindex]").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    page.locator("#trials th[aria-sort=descending]").wait_for()
    assert mixed.numbers()[:3] == [10, 9, 8]
    page.get_by_role("button", name="Trial 10").press("Enter")
    assert "was stopped early" in mixed.text("#details")
    page.keyboard.press("Escape")

    def look():
        return page.evaluate("getComputedStyle(document.body).color"), mixed.chart("#cost", "plot.painter.color('ok')")

    light = look()
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 420, "height": 800})
    assert not set(light) & set(look()) and page.evaluate("document.documentElement.scrollWidth") <= 420
