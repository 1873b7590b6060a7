"""The order of trials, of repeated points, and the Pareto front."""

import math
import operator
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hptune.results.trial import Goal, Trial
from hptune.values import identity, is_number


def mean(values: Sequence[float]) -> float:
    return math.fsum(value / len(values) for value in values) if len(set(values)) > 1 else values[0]


class Point:
    """The trials of one point. Held-out ones never decide a rank, so picking a winner cannot bias their mean."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.deciding: list[Trial] = []
        self.held_out: list[Trial] = []
        self.ranks = True
        self.losses: tuple[float, ...] = ()  # the deciding trials' means
        self.spread = 0.0  # the root of their squared deviations' sum, in the first metric

    def add(self, trial: Trial) -> None:
        (self.held_out if trial.held_out else self.deciding).append(trial)
        self.ranks &= trial.ranks
        if self.ranks and self.deciding:
            columns = list(zip(*(self.goal.losses(each.metrics) for each in self.deciding), strict=True))
            self.losses = tuple(map(mean, columns))
            self.spread = math.hypot(*(loss - self.losses[0] for loss in columns[0]))

    def bound(self, margin: float) -> float:
        """The mean loss plus `margin`, which shrinks with the count as a standard error does."""
        return self.losses[0] + margin / math.sqrt(len(self.deciding))

    def summary(self) -> Trial:
        """The point's first trial, with means in place of its own figures."""
        trials, first = self.held_out or self.deciding, min(self.deciding, key=lambda trial: trial.number)
        names = [name for name in trials[0].metrics if all(is_number(each.metrics.get(name)) for each in trials)]
        metrics = {name: mean([each.metrics[name] for each in trials]) for name in names}
        name, n = self.goal.metrics[0], len(trials)
        spread = math.hypot(*(each.metrics[name] - metrics[name] for each in trials))
        return replace(
            first,
            value=None if self.goal.tradeoff else metrics[name],
            metrics=metrics,
            seconds=mean([each.seconds for each in trials]),
            count=n,
            stderr=spread / math.sqrt(n * (n - 1)) if n > 1 else None,
        )


def noise(points: Iterable[Point]) -> float:
    """The pooled standard deviation of one trial."""
    repeated = [point for point in points if point.ranks and len(point.deciding) > 1]
    freedom = sum(len(point.deciding) - 1 for point in repeated)
    return math.hypot(*(point.spread for point in repeated)) / math.sqrt(freedom) if freedom else 0.0


def auto_order(point: Point, sigma: float) -> tuple[float, ...]:
    """Under `repeats: auto`, confirmed points come first, and a mean of few trials counts for less."""
    return sigma > 0 and not point.held_out, point.bound(sigma), point.deciding[0].number


def rank(trials: Sequence[Trial], goal: Goal, repeats: int | str) -> tuple[list[Trial], list[Trial]]:
    """The entries that rank, best first; and the leaders among them: the best, or the Pareto front."""
    if repeats == 1 and not any(trial.repeat or trial.held_out for trial in trials):
        ranked = sorted((t for t in trials if t.ranks), key=lambda trial: (goal.losses(trial.metrics), trial.number))
        settled = ranked
    else:
        groups: dict[bytes, Point] = {}
        for trial in trials:
            if repeats == "auto" or not trial.held_out:
                groups.setdefault(identity(trial.params), Point(goal)).add(trial)
        points = [point for point in groups.values() if point.ranks and point.deciding]
        if isinstance(repeats, int):
            points.sort(key=lambda point: (len(point.deciding) < repeats, point.losses, point.deciding[0].number))
            complete = sum(len(point.deciding) >= repeats for point in points)
        else:
            sigma, complete = noise(points), 0
            points.sort(key=lambda point: auto_order(point, sigma))
        ranked = [point.summary() for point in points]
        settled = ranked[:complete] or ranked
    if not goal.tradeoff:
        return ranked, ranked[:1]
    front = pareto_front(settled, goal)
    numbers = {trial.number for trial in front}
    return front + [trial for trial in ranked if trial.number not in numbers], front


def dominates(a: Sequence[float], b: Sequence[float]) -> bool:
    return a != b and all(map(operator.le, a, b))


def pareto_front(ordered: Sequence[Trial], goal: Goal) -> list[Trial]:
    """`ordered` is sorted by losses, so only an earlier trial can dominate; with two metrics, only the last kept."""
    front: list[Trial] = []
    kept: list[tuple[float, ...]] = []
    for trial in ordered:
        losses = goal.losses(trial.metrics)
        if not any(dominates(other, losses) for other in (kept[-1:] if len(losses) == 2 else kept)):
            front.append(trial)
            kept.append(losses)
    return front
