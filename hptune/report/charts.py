"""The report's figures, as the plain data that Plotly.js draws."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from hptune.report.importance import Study
from hptune.results.results import Results
from hptune.results.trial import Goal, Trial
from hptune.space.dimensions import Array
from hptune.values import brief, printable, spell

MAX_DOTS = 2000
MAX_LINES = 200
MAX_STEPS = 200

INK, BLUE, PALE, GOLD = "#1f2a37", "#2563c9", "#a9bbd4", "#e08a00"
SHADES = ["#0b3a8c", "#2f74d0", "#79aee6", "#b9d3ee", "#dbe2ea"]  # from best to worst
STATUS = {"ok": BLUE, "stopped": PALE, "failed": "#d1453b", "timeout": "#8a4fbf"}

Json = dict[str, Any]
T = TypeVar("T")


@dataclass
class Chart:
    title: str
    data: list[Json]
    layout: Json = field(default_factory=dict)
    caption: str = ""


def label(value: Any, width: int = 28) -> str:
    """Plotly reads tags in its texts, so users' text is escaped."""
    text = printable(brief(value))
    return html.escape(text if len(text) <= width else f"{text[: width - 1]}…", quote=False)


def thinned(items: Sequence[T], most: int) -> list[T]:
    """The first tenth of `most`, and an even sample of the rest."""
    if len(items) <= most:
        return list(items)
    return [
        *items[: most // 10],
        *(items[int(i)] for i in np.linspace(most // 10, len(items) - 1, most - most // 10)),
    ]


def round_ticks(low: float, high: float, log: bool, whole: bool) -> list[float]:
    if log:
        decades = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1)
        options = [[float(f"{d}e{power}") for power in decades for d in digits] for digits in ((1,), (1, 3), (1, 2, 5))]
    else:
        power = 10 ** np.floor(np.log10(high - low))
        steps = [step for step in power * np.array([2, 1, 0.5, 0.2]) if not whole or step % 1 == 0]
        options = [(np.arange(np.floor(low / step), high / step + 1) * step).round(12).tolist() for step in steps]
    inside = ([value for value in option if low <= value <= high] for option in options)
    return next((option[:: len(option) // 7 + 1] for option in inside if len(option) >= 3), [])


def metric_axis(name: str, values: Sequence[float]) -> Json:
    """Logarithmic where positive values span decades."""
    axis: Json = {"title": {"text": label(name, 40)}}
    if values and max(values) > 50 * min(values) > 0:
        places = round_ticks(min(values), max(values), log=True, whole=False)
        return axis | {"type": "log", "tickvals": places, "ticktext": [f"{place:g}" for place in places]}
    return axis


def dots(trials: Sequence[Trial], x: Sequence[Any], y: Sequence[Any], name: str, **marker: Any) -> Json:
    size = 7 if len(trials) < 300 else 4
    text = [f"trial {trial.number}" for trial in trials]
    marker = {"size": size, "opacity": 0.8} | marker
    return {
        "mode": "markers",
        "name": name,
        "x": x,
        "y": y,
        "text": text,
        "hoverinfo": "x+y+text",
        "marker": marker,
    }


def lines(rows: Sequence[tuple[Sequence[Any], Sequence[Any]]], name: str, **line: Any) -> Json:
    """Many lines as one trace, with gaps between them."""
    x, y = ([value for row in rows for value in (*row[side], None)] for side in (0, 1))
    return {"mode": "lines", "name": name, "x": x, "y": y, "hoverinfo": "skip", "line": line}


def star(x: Any, y: Any) -> Json:
    marker = {"symbol": "star", "size": 14, "color": GOLD, "line": {"color": "white", "width": 1}}
    return {"mode": "markers", "name": "best", "x": [x], "y": [y], "marker": marker, "hoverinfo": "x+y+name"}


def progress(results: Results) -> Iterator[Chart]:
    for name, sign in zip(results.goal.metrics, results.goal.signs, strict=True) if results.ranked else ():
        trials = sorted(results.ranked, key=lambda trial: trial.number)
        running = list(accumulate((trial.metrics[name] for trial in trials), min if sign > 0 else max))
        steps = thinned([i for i in range(len(trials)) if not i or running[i] != running[i - 1]], MAX_DOTS)
        x = [trials[i].number for i in steps] + [results.trials[-1].number]
        line = lines([(x, [running[i] for i in [*steps, -1]])], "best so far", color=BLUE, width=2.5, shape="hv")
        sample = thinned(trials, MAX_DOTS)
        values = [trial.metrics[name] for trial in sample]
        cloud = dots(sample, [trial.number for trial in sample], values, "trials", color=PALE)
        layout = {"xaxis": {"title": {"text": "trial"}}, "yaxis": metric_axis(name, [*values, running[-1]])}
        yield Chart(f"Best {name} so far", [cloud, line], layout)


def pareto(results: Results) -> Iterator[Chart]:
    if not results.leaders:
        return
    across, *others = results.goal.metrics
    front, rest = thinned(results.leaders, MAX_DOTS), thinned(results.ranked[len(results.leaders) :], MAX_DOTS)
    for name in others:
        traces = [
            dots(trials, [t.metrics[across] for t in trials], [t.metrics[name] for t in trials], title, color=colour)
            for trials, title, colour in ((rest, "other trials", PALE), (front, "Pareto front", BLUE))
        ]
        if len(others) == 1:
            traces[1] |= {"mode": "lines+markers", "line": {"shape": "hv", "color": BLUE, "width": 1.5}}
        axes = {f"{a}axis": metric_axis(m, traces[0][a] + traces[1][a]) for a, m in (("x", across), ("y", name))}
        yield Chart("Pareto front", traces, axes | {"showlegend": True})


def importance(found: Study, metric: str) -> Iterator[Chart]:
    if shares := list(found.importance.items())[:12]:
        names, values = zip(*shares, strict=True)
        bar: Json = {"type": "bar", "orientation": "h", "x": values, "marker": {"color": BLUE}, "hoverinfo": "skip"}
        bar |= {"text": [f"{value:.0%}" for value in values], "textposition": "outside", "cliponaxis": False}
        ticks = {"tickvals": list(range(len(names))), "ticktext": [*map(label, names)], "showgrid": False}
        layout = {"xaxis": {"visible": False, "range": [0, 1.12 * values[0]]}, "bargap": 0.4}
        layout["yaxis"] = ticks | {"range": [max(len(names), 4) - 0.5, -0.5], "showline": False}
        yield Chart("Importance", [bar], layout, f"Each parameter's share of the variation in {metric}.")


def curves(results: Results) -> Iterator[Chart]:
    groups = {
        "stopped early": ([trial for trial in results.trials if trial.status == "stopped"], PALE, 1),
        "finished": ([trial for trial in results.trials if trial.status == "ok"], "rgba(37,99,201,0.75)", 1.2),
        "best": (results.ranked[:1], GOLD, 3),
    }
    if not any((trial.steps or 0) > 1 for trial in results.trials):
        return
    traces = []
    for name, (trials, colour, width) in groups.items():
        sample = [trial.curve for trial in thinned(trials, MAX_LINES) if trial.curve]
        steps = [thinned(range(len(curve)), MAX_STEPS) for curve in sample]
        rows = [([i + 1 for i in kept], [curve[i] for i in kept]) for kept, curve in zip(steps, sample, strict=True)]
        traces += [lines(rows, name, color=colour, width=width)] * bool(rows)
    axis = metric_axis(results.goal.metrics[0], [y for trace in traces for y in trace["y"] if y is not None])
    yield Chart("Learning curves", traces, {"xaxis": {"title": {"text": "step"}}, "yaxis": axis, "showlegend": True})


def timeline(results: Results) -> Iterator[Chart]:
    if not (trials := [trial for trial in results.trials[-MAX_DOTS:] if trial.started is not None]):
        return
    unit, size = (
        ("hours", 3600) if results.elapsed > 7200 else ("minutes", 60) if results.elapsed > 300 else ("seconds", 1)
    )
    traces = []
    for status, colour in STATUS.items():
        if group := [trial for trial in trials if trial.status == status]:
            bars: Json = {
                "type": "bar",
                "orientation": "h",
                "name": status,
                "hoverinfo": "text",
                "textposition": "none",
            }
            bars |= {"base": [(t.started or 0) / size for t in group], "x": [t.seconds / size for t in group]}
            bars |= {
                "y": [t.worker for t in group],
                "text": [f"trial {t.number}: {t.seconds:.3g} s" for t in group],
            }
            edge = {"color": "white" if len(trials) < 300 else colour, "width": 0.5}
            traces.append(bars | {"marker": {"color": colour, "line": edge}, "width": 0.7})
    workers = 1 + max(trial.worker or 0 for trial in trials)
    up = {
        "title": {"text": "worker"},
        "dtick": 1 + workers // 12,
        "range": [workers - 0.4, -0.6],
        "showgrid": False,
    }
    layout = {"barmode": "overlay", "xaxis": {"title": {"text": unit}}, "yaxis": up, "showlegend": True}
    caption = f"The last {MAX_DOTS:,} trials." if len(results.trials) > MAX_DOTS else ""
    yield Chart("Workers", traces, layout | {"height": min(420, 150 + 26 * workers)}, caption)


def comparison(goal: Goal, quantiles: dict[str, list[Array]]) -> Iterator[Chart]:
    """`quantiles` holds each strategy's median and unlucky losses after each trial."""
    palette = [BLUE, GOLD, "#2e9e6b", "#d1453b", "#8a4fbf", INK, "#19a3b8"]
    captions = {
        "Median": "Half the runs did at least this well.",
        "10th percentile": "9 in 10 did at least this well.",
    }
    for index, (title, caption) in enumerate(captions.items()):
        traces, values = [], []
        for order, (name, losses) in enumerate(quantiles.items()):
            (trials,) = np.nonzero(np.isfinite(losses[index]))
            y = [goal.loss(loss) for loss in losses[index][trials].tolist()]
            line = lines([((trials + 1).tolist(), y)], label(spell(name), 40), color=palette[order % 7], shape="hv")
            traces.append(line | {"hoverinfo": "x+y+name"})
            values += y[len(y) // 10 :]  # the first few trials would flatten the rest
        axis = metric_axis(goal.metrics[0], values)
        if values and "type" not in axis and (margin := (max(values) - min(values)) / 20):
            axis["range"] = [min(values) - margin, max(values) + margin]
        yield Chart(title, traces, {"xaxis": {"title": {"text": "trials"}}, "yaxis": axis, "showlegend": True}, caption)
