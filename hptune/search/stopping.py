"""Early stopping: the limits that a trial must keep, learnt from the trials that ran to their end."""

from bisect import bisect, insort
from math import ceil

import numpy as np

from hptune.objectives.messages import Limits
from hptune.results.trial import Goal, Trial
from hptune.space.dimensions import Array

# docs/training.md gives the reasons.
EVIDENCE = (0, 6, 12, 18)  # by each of these counts of trials, one more must have run to its end
FIRST_CHECK = 0.06  # of max_steps
SPACING = 1.2  # from one checkpoint to the next
LAST_CHECK = 0.75  # of the way from min_steps to max_steps
SLOWER = 0.6  # a trial may be as far as the best one was at this share of the steps
SLACK = 0.02  # and further behind, by this share of what the best one still had to gain
REMEMBERED = 10  # of the best whole trials
MAX_UPSETS = 1 / 3  # the share of their pairs that may be in the wrong order at a checkpoint that is trusted
PACE = 0.8


class Stopper:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.max_steps, self.steps = goal, max_steps, list[int]()
        step = max(2, min_steps, round(FIRST_CHECK * max_steps))  # one step shows no pace
        while step < min_steps + LAST_CHECK * (max_steps - min_steps):
            self.steps.append(step)
            step = max(step + 1, round(step * SPACING))
        # The loss, the number, the losses at the checkpoints, and the limits that this trial would set there.
        self._best: list[tuple[float, int, Array, list[float]]] = []
        self._seen = 0

    def observe(self, trial: Trial) -> Array | None:
        """Returns the trial's losses at the checkpoints, with NaN at those after it was stopped."""
        if trial.value is None or not trial.curve or trial.value not in trial.curve:  # a curve of an earlier metric
            return None
        self._seen += 1
        losses = self.goal.signs[0] * np.array(trial.curve, dtype=float)
        losses = np.minimum.accumulate(losses) if self.goal.score == "best" else losses
        steps = np.array(self.steps, dtype=int)
        curve: Array = losses[np.minimum(steps, len(losses)) - 1]
        if trial.status == "stopped":
            curve[steps > len(losses)] = np.nan
        elif trial.ranks:
            since = (min(ceil(SLOWER * step), step - 1, len(losses)) for step in self.steps)
            worst = np.array([losses[first - 1 : step].max() for first, step in zip(since, self.steps, strict=True)])
            allowed = (worst + SLACK * np.abs(worst - losses[-1])).tolist()
            insort(self._best, (self.goal.loss(trial.value), trial.number, curve, allowed))
            del self._best[REMEMBERED:]
        return curve

    def limits(self) -> Limits | None:
        """A trial lags where it is clearly worse than the best whole trial was at any recent step."""
        if len(self._best) < bisect(EVIDENCE, self._seen):
            return None
        curves = np.array([curve for _, _, curve, _ in self._best])
        better, worse = np.triu_indices(len(curves), 1)
        trusted = (curves[better] > curves[worse]).sum(axis=0) <= MAX_UPSETS * len(better)
        loss, _, _, allowed = self._best[0]
        limits = zip(self.steps, allowed, trusted, strict=True)
        return Limits({step: limit for step, limit, keep in limits if keep}, loss, self.max_steps, PACE)
