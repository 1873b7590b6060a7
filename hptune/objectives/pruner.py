"""Early stopping. The `Pruner` learns a rule from the trials that ran to their end, and each trial takes it along."""

from bisect import bisect, insort
from itertools import accumulate, combinations
from math import ceil, inf, isfinite, nan
from typing import NamedTuple

from msgspec import Struct

from hptune.objectives.curve import Curve
from hptune.storage.trial import Goal, Trial, Values
from hptune.values import is_number

# docs/training.md gives the reasons.
EVIDENCE = (0, 6, 12, 18)  # by each of these counts of trials, one more must have run to its end
FIRST_CHECK = 0.06  # of max_steps
SPACING = 1.2  # from one check to the next
LAST_CHECK = 0.75  # of the way from min_steps to max_steps
SLOWER = 0.6  # a trial may be as far as the best one was at this share of the steps
SLACK = 0.02  # and further behind, by this share of what the best one still had to gain
REMEMBERED = 10  # of the best completed trials
MAX_RIVALS = 20  # from the front of a trade-off
MAX_UPSETS = 1 / 3  # the share of their pairs that may be in the wrong order at a check that is trusted
PACE = 0.8  # the share of its recent pace that a trial is assumed to keep up
STILL = 0.02  # a trial has not begun to move while its values span less than this share of its gap to the best
WARM_UP = 0.3  # of max_steps: so long may a trial stand still


def _losses(values: Values, goal: Goal) -> list[float]:
    """The loss that a trial would have scored, had it ended at each step. A step without a number is far behind."""
    losses = [inf if value is None else goal.loss(value) for value in values]
    if window := goal.window:
        return [sum(losses[max(0, end - window) : end]) / min(end, window) for end in range(1, len(losses) + 1)]
    if goal.score == "mean":
        return [total / count for count, total in enumerate(accumulate(losses), 1)]
    return list(accumulate(losses, min)) if goal.score == "best" else losses


class Rival(Struct, gc=False):
    """A completed trial that others must beat: the best one, or in a trade-off one on the front."""

    limits: dict[int, float]  # by count of steps, the loss that a trial should have reached
    losses: tuple[float, ...]  # of its result, for each metric
    numbers: list[float] | None = None  # of its steps


class PruningRule(Struct, gc=False):
    rivals: list[Rival]
    max_steps: int

    def stops(self, curve: Curve) -> bool:
        return any(self._is_behind(curve, rival) and self._is_dominated(curve, rival) for rival in self.rivals)

    def _is_behind(self, curve: Curve, rival: Rival) -> bool:
        """A trial may take more steps than its rival to reach the same number. It must be behind by both measures."""
        values, numbers, count = curve.values, curve.numbers, len(curve)
        if numbers and rival.numbers and (reached := bisect(rival.numbers, numbers[-1])) < count:
            if reached not in rival.limits or bisect(rival.numbers, numbers[max(0, count - 2)]) == reached:
                return False
            earlier = [values[max(0, bisect(numbers, number) - 1)] for number in rival.numbers[: reached - 1]]
            by_count = rival.limits[max(check for check in rival.limits if check <= count)]
            return _losses(values, curve.goal)[-1] > max(by_count, rival.limits[reached]) and self._lags(
                [*earlier, values[-1]], curve.goal, rival
            )
        return count in rival.limits and self._lags(values, curve.goal, rival)

    def _lags(self, values: Values, goal: Goal, rival: Rival) -> bool:
        """A trial behind the limit is spared while it warms up, and while it improves fast enough to catch up."""
        step, losses = len(values), _losses(values, goal)
        if losses[-1] <= rival.limits[step]:
            return False
        if losses[-1] == inf:
            return True
        gap, numbers = losses[-1] - rival.losses[0], [value for value in values if value is not None]
        if step <= WARM_UP * self.max_steps and max(numbers) - min(numbers) < STILL * gap:
            return False
        window = max(1, step // 5)
        pace = max(0, losses[-1 - window] - losses[-1]) / window
        return PACE * pace * (self.max_steps - step) < gap

    def _is_dominated(self, curve: Curve, rival: Rival) -> bool:
        """Whether it will not beat the rival in any further metric, even if it keeps improving as it has so far."""
        goal, steps_left = curve.goal, max(0, self.max_steps - len(curve))
        for name, sign, theirs in zip(goal.metrics[1:], goal.signs[1:], rival.losses[1:], strict=True):
            first, last = (
                step.metrics.get(name, step.seconds if name == "seconds" else nan) for step in (curve.first, curve.last)
            )
            if not (is_number(first) and is_number(last) and isfinite(first - last)):
                return False
            pace = max(0, sign * (first - last)) / (len(curve) - 1)
            if sign * last - pace * steps_left < theirs:
                return False
        return True


class Completed(NamedTuple):
    losses: tuple[float, ...]
    number: int
    at_checks: list[float]
    limits: list[float]  # those that it sets as a rival
    step_numbers: list[float] | None


class Pruner:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.max_steps, self.checks = goal, max_steps, list[int]()
        step = max(2, min_steps, round(FIRST_CHECK * max_steps))  # one step shows no pace
        while step < min_steps + LAST_CHECK * (max_steps - min_steps):
            self.checks.append(step)
            step = max(step + 1, round(step * SPACING))
        self._best: list[Completed] = []  # by the first metric
        self._front: list[Completed] = []
        self._rule: PruningRule | None = None
        self._seen = 0

    def observe(self, trial: Trial) -> list[float] | None:
        """Returns the trial's losses at the checks, with NaN at those after it was stopped."""
        if not trial.curve or trial.curve_of or trial.failed or trial.joined_blindly:
            return None
        if not trial.scores and trial.metrics.get(self.goal.metrics[0]) not in trial.curve:
            return None  # the curve is of an earlier metric, in a log of release 0.1.0
        self._seen += 1
        losses = _losses(trial.curve, self.goal)
        if trial.status == "stopped":
            at_checks = [losses[step - 1] if step <= len(losses) else nan for step in self.checks]
        else:
            at_checks = [losses[min(step, len(losses)) - 1] for step in self.checks]
        if trial.ranks and losses[-1] < inf:
            worst = (max(losses[min(ceil(SLOWER * step), step - 1, len(losses)) - 1 : step]) for step in self.checks)
            limits = [loss + SLACK * abs(loss - losses[-1]) for loss in worst]
            results = (losses[-1], *self.goal.losses(trial.metrics)[1:])
            self._remember(Completed(results, trial.number, at_checks, limits, trial.step_numbers))
        return None if inf in at_checks else at_checks

    def _remember(self, new: Completed) -> None:
        def beats(a: Completed, b: Completed) -> bool:
            return a < b and all(ours <= theirs for ours, theirs in zip(a.losses, b.losses, strict=True))

        insort(self._best, new)
        del self._best[REMEMBERED:]
        if not any(beats(each, new) for each in self._front):
            self._front = sorted([new, *(each for each in self._front if not beats(new, each))])
        self._rule = None

    def rule(self) -> PruningRule | None:
        """A trial lags where it is clearly worse than a rival was at any recent step."""
        if len(self._best) < bisect(EVIDENCE, self._seen):
            return None
        if not self._rule:
            pairs = list(combinations((each.at_checks for each in self._best), 2))
            trusted = {
                check: step
                for check, step in enumerate(self.checks)
                if sum(better[check] > worse[check] for better, worse in pairs) <= MAX_UPSETS * len(pairs)
            }
            rivals = [
                Rival({step: each.limits[check] for check, step in trusted.items()}, each.losses, each.step_numbers)
                for each in self._front[:: ceil(len(self._front) / MAX_RIVALS)]
            ]
            self._rule = PruningRule(rivals, self.max_steps)
        return self._rule
