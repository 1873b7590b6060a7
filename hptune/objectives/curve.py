"""From a trial's steps to the metrics that count."""

from msgspec import Struct

from hptune.storage.trial import Goal, Metrics, mean


class Progress(Struct):
    """The steps of a trial so far: all that is needed to score it."""

    curve: list[float] = []  # the first metric at each step
    last: Metrics = {}
    best: Metrics = {}
    totals: dict[str, tuple[float, int]] = {}  # each number's sum and count, over the steps before the last

    def add(self, step: Metrics, goal: Goal) -> None:
        name, sign = goal.metrics[0], goal.signs[0]
        if len(self.last) > 1:
            _add_numbers(self.totals, self.last)
        if not self.curve or sign * step[name] < sign * self.best[name]:
            self.best = step
        self.curve.append(step[name])
        self.last = step

    def scores(self, goal: Goal) -> dict[str, Metrics]:
        """The metrics that count under each `score`."""
        _add_numbers(totals := dict(self.totals), self.last)
        means = {name: total / count if count > 1 else total for name, (total, count) in totals.items()}
        return {"last": self.last, "best": self.best, "mean": self.last | means | {goal.metrics[0]: mean(self.curve)}}


def _add_numbers(totals: dict[str, tuple[float, int]], step: Metrics) -> None:
    for name, value in step.items():
        if type(value) is float or type(value) is int:
            total, count = totals.get(name, (0, 0))
            totals[name] = total + value, count + 1
