"""The values that a name has in one kind of line, and which of several such series is the metric."""

import math
from array import array
from bisect import bisect_left
from decimal import Decimal
from typing import NamedTuple

from hptune.objectives.reading.labels import SUMMARY, counts_steps
from hptune.objectives.reading.numbers import NO_VALUE
from hptune.storage.form import ERROR, JSON
from hptune.storage.trial import Goal, Metrics, mean

# A name, its label, its value or the text in its place, the unit, and where in the line the value starts.
Mention = tuple[str, str, float | str, str, int]


class Sample(NamedTuple):
    line: str
    start: int  # of the value
    position: int  # counts the lines that have a needed name

    @property
    def excerpt(self) -> str:
        return f"...{self.line[self.start - 120 : self.start + 40]}" if self.start > 160 else self.line[:200]


class Series:
    def __init__(self, name: str, channel: str, label: str) -> None:
        self.name, self.channel, self.label, self.kind = name, channel, label, f"{channel}: {label}"
        self.values = array("d")
        self.units: dict[str, str] = {}  # each with a line that has it
        self.first = self.last = Sample("", 0, 0)
        self.metrics: Metrics = {}  # all that its last line has
        self.gap: Sample | None = None  # the latest line with something else in place of a number
        self.void = False  # that was a word such as None
        self.garbled: str | None = None  # a line with what only begins as a number

    @property
    def rank(self) -> tuple[bool, bool]:
        """Standard output goes before standard error, and JSON or a summary before other text."""
        return not self.channel.endswith(ERROR), self.channel.startswith(JSON) or self.label.startswith(SUMMARY)

    def add(self, value: float, unit: str, sample: Sample) -> None:
        if not self.values:
            self.first = sample
        if unit not in self.units:
            self.units[unit] = sample.line
        self.values.append(value)
        self.last = sample

    def add_gap(self, text: str, sample: Sample) -> None:
        self.gap, self.void = sample, text.lower() in NO_VALUE
        if text.lstrip("-+\N{MINUS SIGN}.$")[:1].isdigit():
            self.garbled = sample.line

    def result(self, goal: Goal) -> float:
        """The value that would count."""
        counted = self.values[-goal.window :]
        if goal.averages and all(map(math.isfinite, counted)):
            return mean(counted)
        if goal.score == "best" and self.name == goal.metrics[0]:
            return min(filter(math.isfinite, self.values), key=goal.loss, default=math.nan)
        return self.values[-1]

    @property
    def decimals(self) -> int:
        """How finely it is printed. Two at least, since 0.5 is more often exact than rounded."""
        exponents = (Decimal(repr(value)).as_tuple().exponent for value in self.values[-20:])
        return min(300, max([2, *(-each for each in exponents if isinstance(each, int))]))


class Choice(NamedTuple):
    steps: Series
    closing: Series | None = None  # a single line at the end, whose value takes the last step's place


class Ambiguous(Exception):
    def __init__(self, rivals: list[Series]) -> None:
        self.rivals = rivals


def choose(candidates: list[Series], goal: Goal, is_metric: bool) -> Choice:
    """Raises Ambiguous unless it makes no difference. Each candidate has a value, and all have the same name."""
    top = max(series.rank for series in candidates)
    rivals = [series for series in candidates if series.rank == top]
    text = [series for series in candidates if series.rank == (top[0], False)]
    if is_metric and top[1] and len(rivals) == len(rivals[0].values) == 1 and sum(len(s.values) for s in text) > 1:
        return _with_summary(text, rivals[0], goal)
    main = max(rivals, key=lambda series: (len(series.values), "best" not in series.label))
    others = [series for series in rivals if series is not main and not (is_metric and _is_preamble(series, main))]
    if not all(_agrees(series, main, goal) for series in others):
        raise Ambiguous([series for series in rivals if series is main or series in others])
    closing = [series for series in others if len(series.values) == 1 and series.last.position > main.last.position]
    finer = [series for series in closing if goal.score == "last" and series.decimals > main.decimals]
    return Choice(main, finer[-1] if finer else None)


def _with_summary(text: list[Series], summary: Series, goal: Goal) -> Choice:
    """Steps in text, and one line that sums them up."""
    is_last = summary.last.position > max(series.last.position for series in text)
    try:
        steps = choose(text, goal, True).steps
    except Ambiguous:
        return Choice(summary)
    if (is_last and goal.score == "last") or _agrees(summary, steps, goal):
        return Choice(steps, summary if is_last and goal.score == "last" else None)
    raise Ambiguous([steps, summary])


def _is_preamble(series: Series, main: Series) -> bool:
    """A single line ahead of the steps, with a target or the value before training."""
    lone = len(series.values) == 1 < len(main.values)
    return lone and series.last.position < main.first.position and counts_steps(main.label)


def _agrees(series: Series, main: Series, goal: Goal) -> bool:
    """It gives the same result, or it only repeats values of `main` and does not have the last word."""
    tolerance = 0.5001 * 10.0 ** -min(series.decimals, main.decimals)
    if abs(series.result(goal) - main.result(goal)) <= tolerance:
        return True
    if goal.score == "last" and series.last.position >= main.last.position:
        return False
    known = [*sorted(filter(math.isfinite, main.values)), math.nan]
    return all(known[bisect_left(known, v - tolerance, hi=len(known) - 1)] <= v + tolerance for v in series.values)
