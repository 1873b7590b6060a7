"""The report's figures of parameters against the result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hptune.report.charts import (
    BLUE,
    GOLD,
    MAX_DOTS,
    MAX_LINES,
    SHADES,
    Chart,
    Json,
    dots,
    label,
    lines,
    metric_axis,
    round_ticks,
    star,
    thinned,
)
from hptune.report.importance import Study
from hptune.results.results import Results
from hptune.space.dimensions import Array, Choices, Dimension
from hptune.values import brief

MAX_PANELS = 24
MAX_AXES = 8


def ticks(dimension: Dimension) -> tuple[list[float], list[str]]:
    """Places on a parameter's own scale, and their labels."""
    if dimension.size and dimension.size <= (12 if isinstance(dimension, Choices) else 7):
        values = [dimension.value(index) for index in range(dimension.size)]
    else:
        values = dimension.decode(np.linspace(0, 1, 5))
        if not isinstance(dimension, Choices):
            values = round_ticks(values[0], values[-1], dimension.scale.log, dimension.whole) or values
    return dimension.encode(values).tolist(), [label(value, 14).removesuffix(".0") for value in values]


class ParameterCharts:
    """Parameters lie on the unit interval, as the search sees them, with their values as labels."""

    def __init__(self, found: Study, results: Results) -> None:
        self.found, self.space, self.goal = found, found.space, results.goal
        rows = thinned(range(len(found.trials)), MAX_DOTS)
        self.trials, self.points = [found.trials[row] for row in rows], found.points[rows]
        self.values = [self.goal.loss(loss) for loss in found.losses[rows].tolist()]
        leader = None if self.goal.tradeoff or not results.ranked else results.ranked[0].number
        self.best = next((row for row, trial in enumerate(self.trials) if trial.number == leader), None)
        varied = [name for name in self.space.names if len(np.unique(self._units(name))) > 1]
        self.names = sorted(varied, key=lambda name: -found.importance.get(name, 0))

    def _units(self, name: str) -> Array:
        return self.points[:, self.space.column[name]].round(4)

    def _scattered(self, name: str) -> list[float]:
        """Trials with the same one of a few values are drawn a little apart."""
        column = self.space.column[name]
        shifts = np.random.default_rng(column).uniform(-0.15, 0.15, len(self.points)) * self.space.spacing[column]
        return (self._units(name) + shifts * isinstance(self.space.dimensions[name], Choices)).round(4).tolist()

    def _axis(self, name: str) -> Json:
        places, labels = ticks(self.space.dimensions[name])
        return {"title": {"text": label(name, 40)}, "tickvals": places, "ticktext": labels, "range": [-0.04, 1.04]}

    def _scatter(self, names: list[str], y: list[float], **marker: Any) -> list[Json]:
        x = self._scattered(names[0])
        text = [
            "<br>".join(
                [f"trial {t.number}: {brief(value, 6)}", *(f"{label(n)} = {label(t.params.get(n))}" for n in names)]
            )
            for t, value in zip(self.trials, self.values, strict=True)
        ]
        cloud = dots(self.trials, x, y, "trials", **marker) | {"text": text, "hoverinfo": "text"}
        return [cloud] if self.best is None else [cloud, star(x[self.best], y[self.best]) | {"hoverinfo": "skip"}]

    def slices(self) -> Iterator[Chart]:
        for name in self.names[:MAX_PANELS]:
            layout = {
                "xaxis": self._axis(name) | {"title": {}},
                "yaxis": metric_axis(self.goal.metrics[0], self.values),
            }
            yield Chart(name, self._scatter([name], self.values, color=BLUE, opacity=0.45), layout)

    def map(self) -> Iterator[Chart]:
        first = self.names[:1]
        partners = [name for name in self.names[1:] if (~np.isnan(self._units(name) + self._units(first[0]))).any()]
        if not partners:
            return
        across, up = first[0], partners[0]
        ranks = np.searchsorted(self.found.losses, [self.goal.loss(value) for value in self.values])
        scale = [[index / (len(SHADES) - 1), shade] for index, shade in enumerate(SHADES)]
        places = np.linspace(0, len(self.found.losses) - 1, 5).astype(int)
        bar = {
            "title": {"text": label(self.goal.metrics[0], 20), "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        }
        bar |= {
            "tickvals": places.tolist(),
            "ticktext": [label(self.goal.loss(float(self.found.losses[p]))) for p in places],
        }
        colours = {
            "color": ranks.tolist(),
            "colorscale": scale,
            "colorbar": bar,
            "cmin": 0,
            "cmax": int(places[-1]),
        }
        size = 11 if len(ranks) < 300 else 6
        traces = self._scatter([across, up], self._scattered(up), **colours, size=size, opacity=1)
        for key in ("x", "y", "text"):  # the best on top
            traces[0][key] = traces[0][key][::-1]
        traces[0]["marker"] |= {"color": ranks.tolist()[::-1], "line": {"color": "#8795a8", "width": 0.5}}
        caption = "The two that matter most." if self.found.importance else "No parameter stands out yet."
        layout = {"xaxis": self._axis(across), "yaxis": self._axis(up)}
        yield Chart(f"{across} and {up}", traces, layout, f"{caption} Darker is better.")

    def parallel(self) -> Iterator[Chart]:
        if len(names := self.names[:MAX_AXES]) < 2:
            return
        rows = thinned(range(len(self.trials)), MAX_LINES)
        places = np.linspace(0, 1, len(rows))
        upright = places if self.goal.signs[0] > 0 else 1 - places
        table = np.column_stack([*(self._units(name)[rows] for name in names), upright.round(4)])
        paths = [(list(range(len(names) + 1)), row) for row in np.nan_to_num(table, nan=-0.1).tolist()]
        bands = np.searchsorted([0.05, 0.15, 0.35, 0.6], places)
        traces = [
            lines([line for line, band in zip(paths, bands, strict=True) if band == index], "", color=shade, width=1.2)
            for index, shade in reversed(list(enumerate(SHADES)))
        ]
        if self.best in rows:
            traces.append(lines([paths[rows.index(self.best)]], "best", color=GOLD, width=3))
        marks = np.linspace(0, len(rows) - 1, 5).astype(int)
        scales = [ticks(self.space.dimensions[name]) for name in names]
        scales.append((upright[marks].tolist(), [label(self.values[rows[mark]]) for mark in marks]))
        style = {"showarrow": False, "bgcolor": "rgba(255,255,255,0.85)", "font": {"size": 11}}
        notes = [
            {"x": x, "y": y, "text": text} | style
            for x, scale in enumerate(scales)
            for y, text in zip(*scale, strict=True)
        ]
        notes += [
            {"x": x, "y": -0.1, "text": "inactive"} | style
            for x in np.flatnonzero(np.isnan(table).any(axis=0)).tolist()
        ]
        titles = [label(name, 18) for name in (*names, self.goal.metrics[0])]
        across = {"tickvals": list(range(len(titles))), "ticktext": titles, "side": "top", "showline": False}
        across |= {"gridcolor": "#8795a8", "range": [-0.3, len(names) + 0.3]}
        layout = {"xaxis": across, "yaxis": {"visible": False}, "annotations": notes}
        yield Chart("Parallel coordinates", traces, layout, "A line for each trial. Darker is better.")
