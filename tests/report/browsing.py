"""A real browser, and logs written by hand, for the page's tests and its benchmark."""

import json
import math
import random
import shutil

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
SLICE = "#slices figure:has(h3:text-is('{}'))"  # one parameter's chart
LONG_NAMES = [f"model.encoder.layers.attention.block_{index}.dropout_probability" for index in range(30)]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE.split(), "--disable-sync"])


def trial(number, params, loss=None, **fields):
    """A trial's record in format 1. It has failed unless it has a loss."""
    metrics = {} if loss is None else {"loss": loss} | fields.pop("metrics", {})
    status = "failed" if loss is None else "ok"
    record = {"number": number, "status": status, "params": params, "value": loss, "metrics": metrics}
    return record | {"seconds": 1.0, "worker": 0, "started": float(number)} | fields


def write_log(path, trials, **experiment):
    experiment = {"objective": "train.f", "minimize": ["loss"]} | experiment
    state = {"elapsed": max((each["started"] + each["seconds"] for each in trials), default=0)}
    path.write_text(json.dumps({"format": 1, "experiment": experiment, "state": state, "trials": trials}))


def write_large_log(path, trials, names, steps=0):
    """A random search in which the first three parameters matter, and one trial in 20 fails."""
    rng, records = random.Random(0), []
    for number in range(trials):
        params = {name: round(rng.random(), 10) for name in names}
        loss = 0.1 + sum((params[name] - 0.3) ** 2 / order for order, name in enumerate(names[:3], 1))
        fields = {"seconds": 30 * (1 + params[names[0]]), "worker": number % 8, "started": number * 7.5}
        if number % 20 == 19:
            loss, fields["error"] = None, f"RuntimeError: HTTP {rng.choice([401, 429])}"
        elif steps:
            fields |= {"steps": steps, "curve": [loss + math.exp(-5 * step / steps) for step in range(steps)]}
        records.append(trial(number, params, loss, **fields))
    write_log(path, records, space={name: {"type": "uniform", "low": 0, "high": 1} for name in names})


class Report:
    """A page, worked as a user works it."""

    def __init__(self, page, path):
        self.page, self.path = page, path
        page.goto(path.as_uri())
        page.locator("h1").wait_for()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def column(self, name):
        """What the table's present page has under a heading."""
        index = self.page.locator("#trials th").all_text_contents().index(name)
        return self.page.locator(f"#trials tbody tr[data-trial] td:nth-child({index + 1})").all_inner_texts()

    def numbers(self):
        return [int(text) for text in self.column("trial")]

    def filter(self, query):
        self.page.fill("#query", query)
        return self.numbers()

    def details(self, number):
        """The text of a trial's dialog, which stays open."""
        self.page.keyboard.press("Escape")
        self.filter(f"trial = {number}")
        self.page.get_by_role("button", name=f"Trial {number}", exact=True).last.click()
        return self.text("#details")

    def copy(self, button):
        self.page.get_by_role("button", name=button).click()
        self.page.get_by_text("Copied.").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def chart(self, figure, question):
        """Scrolls to a chart, and evaluates JavaScript about its `plot` and the `scene` that is painted."""
        canvas = self.page.locator(f"{figure} canvas")
        canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
        self.page.wait_for_function("({plot}) => plot.visible && !plot.stale", arg=canvas.element_handle())
        return canvas.evaluate(f"({{plot, plot: {{scene}}}}) => {question}")

    def drawn(self, figure, label=None):
        """The numbers of the trials in a chart, or of those with one label of its legend."""
        items = self.chart(figure, "plot.targets().map(({item}) => [item.trial.number, item.style.label])")
        return sorted({number for number, own in items if label in (None, own)})

    def pixel(self, figure, x, y):
        """Where on the screen two values meet."""
        left, top = self.chart(figure, f"plot.painter.pixel(scene.x.place({x!r}), scene.y.place({y!r}))")
        box = self.page.locator(f"{figure} canvas").bounding_box()
        return box["x"] + left, box["y"] + top

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
