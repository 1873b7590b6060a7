"""Early stopping: the limits that a trial must keep, learnt from the trials that ran to their end."""

from bisect import insort

import numpy as np

from hptune.execution.messages import Limits
from hptune.results.trial import Goal, Trial
from hptune.space.dimensions import Array

# docs/training.md gives the reasons.
WHOLE_FIRST = 4  # trials that must have run to their end before any is stopped
FIRST_CHECK = 0.06  # of max_steps
SPACING = 1.3  # from one checkpoint to the next
REMEMBERED = 10  # of the best whole trials
MAX_UPSETS = 0.3  # the share of their pairs that may be in the wrong order at a checkpoint that is trusted
PACE = 0.9


class Stopper:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.max_steps, self.steps = goal, max_steps, list[int]()
        step = max(min_steps, round(FIRST_CHECK * max_steps))
        while step < (min_steps + max_steps) / 2:  # a later stop saves less than the result is worth
            self.steps.append(step)
            step = max(step + 1, round(step * SPACING))
        self._best: list[tuple[float, int, Array]] = []  # the loss, the number, and the losses at the checkpoints

    def observe(self, trial: Trial) -> Array | None:
        """Returns the trial's losses at the checkpoints, with NaN at those after it was stopped."""
        if trial.value is None or not trial.curve or trial.value not in trial.curve:  # a curve of an earlier metric
            return None
        losses = self.goal.signs[0] * np.array(trial.curve, dtype=float)
        losses = np.minimum.accumulate(losses) if self.goal.score == "best" else losses
        steps = np.array(self.steps, dtype=int)
        curve: Array = losses[np.minimum(steps, len(losses)) - 1]
        if trial.status == "stopped":
            curve[steps > len(losses)] = np.nan
        elif trial.ranks:
            insort(self._best, (self.goal.loss(trial.value), trial.number, curve))
            del self._best[REMEMBERED:]
        return curve

    def limits(self) -> Limits | None:
        """A trial lags where it is behind both of the two best whole trials."""
        if len(self._best) < WHOLE_FIRST:
            return None
        curves = np.array([curve for _, _, curve in self._best])
        better, worse = np.triu_indices(len(curves), 1)
        trusted = (curves[better] > curves[worse]).mean(axis=0) <= MAX_UPSETS
        limits = zip(self.steps, curves[:2].max(axis=0).tolist(), trusted, strict=True)
        return Limits({step: limit for step, limit, keep in limits if keep}, self._best[0][0], self.max_steps, PACE)
