"""Early stopping. `Pruner` learns a rule from the trials that ran to their end, and each trial takes it along."""

from bisect import bisect, insort
from itertools import accumulate, combinations
from math import ceil, nan
from typing import NamedTuple

from msgspec import Struct

from hptune.storage.trial import Goal, Trial

# docs/training.md gives the reasons.
EVIDENCE = (0, 6, 12, 18)  # by each of these counts of trials, one more must have run to its end
FIRST_CHECK = 0.06  # of max_steps
SPACING = 1.2  # from one check to the next
LAST_CHECK = 0.75  # of the way from min_steps to max_steps
SLOWER = 0.6  # a trial may be as far as the best one was at this share of the steps
SLACK = 0.02  # and further behind, by this share of what the best one still had to gain
REMEMBERED = 10  # of the best completed trials
MAX_UPSETS = 1 / 3  # the share of their pairs that may be in the wrong order at a check that is trusted
PACE = 0.8  # the share of its recent pace that a trial is assumed to keep up
STILL = 0.02  # a trial has not begun to move while its values span less than this share of its gap to the best
WARM_UP = 0.3  # of max_steps: so long may a trial stand still


def _losses(curve: list[float], goal: Goal) -> list[float]:
    """The loss that a trial would have scored, had it ended at each step."""
    losses = [goal.loss(value) for value in curve]
    if goal.score == "mean":
        return [total / count for count, total in enumerate(accumulate(losses), 1)]
    return list(accumulate(losses, min)) if goal.score == "best" else losses


class PruningRule(Struct, gc=False):
    limits: dict[int, float]  # by step, the loss that a trial should have reached
    best: float  # the loss to beat
    max_steps: int

    def stops(self, curve: list[float], goal: Goal) -> bool:
        """A trial behind the limit is spared while it warms up, and while it improves fast enough to catch up."""
        if (step := len(curve)) not in self.limits or (losses := _losses(curve, goal))[-1] <= self.limits[step]:
            return False
        gap = losses[-1] - self.best
        if step <= WARM_UP * self.max_steps and max(curve) - min(curve) < STILL * gap:
            return False
        window = max(1, step // 5)
        pace = max(0, losses[-1 - window] - losses[-1]) / window
        return PACE * pace * (self.max_steps - step) < gap


class Completed(NamedTuple):
    loss: float
    number: int
    at_checks: list[float]
    limits: list[float]  # those that it sets if it is the best


class Pruner:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.max_steps, self.checks = goal, max_steps, list[int]()
        step = max(2, min_steps, round(FIRST_CHECK * max_steps))  # one step shows no pace
        while step < min_steps + LAST_CHECK * (max_steps - min_steps):
            self.checks.append(step)
            step = max(step + 1, round(step * SPACING))
        self._best: list[Completed] = []
        self._rule: PruningRule | None = None
        self._seen = 0

    def observe(self, trial: Trial) -> list[float] | None:
        """Returns the trial's losses at the checks, with NaN at those after it was stopped."""
        if not trial.curve or trial.curve_of or trial.failed:
            return None
        if not trial.scores and trial.value not in trial.curve:  # of an earlier metric, in a log of release 0.1.0
            return None
        self._seen += 1
        losses = _losses(trial.curve, self.goal)
        if trial.status == "stopped":
            return [losses[step - 1] if step <= len(losses) else nan for step in self.checks]
        at_checks = [losses[min(step, len(losses)) - 1] for step in self.checks]
        if trial.ranks:
            worst = (max(losses[min(ceil(SLOWER * step), step - 1, len(losses)) - 1 : step]) for step in self.checks)
            limits = [loss + SLACK * abs(loss - losses[-1]) for loss in worst]
            insort(self._best, Completed(losses[-1], trial.number, at_checks, limits))
            del self._best[REMEMBERED:]
            self._rule = None
        return at_checks

    def rule(self) -> PruningRule | None:
        """A trial lags where it is clearly worse than the best completed trial was at any recent step."""
        if len(self._best) < bisect(EVIDENCE, self._seen):
            return None
        if not self._rule:
            best, pairs = self._best[0], list(combinations((each.at_checks for each in self._best), 2))
            limits = {
                step: best.limits[check]
                for check, step in enumerate(self.checks)
                if sum(better[check] > worse[check] for better, worse in pairs) <= MAX_UPSETS * len(pairs)
            }
            self._rule = PruningRule(limits, best.loss, self.max_steps)
        return self._rule
