"""Early stopping: the limits that a trial must keep at each checkpoint, learnt from the trials that finished."""

from bisect import insort
from dataclasses import dataclass

import numpy as np

from hptune.results.trial import Goal, Trial
from hptune.space.dimensions import Array


@dataclass(frozen=True)
class Rule:
    first: int = 2
    top: int = 2
    comeback: float = 0.5
    remaining: float = 0.1
    earliest: float = 0.04
    audit: int = 12
    trust: float = 0.4
    pool: int = 8
    grow: float = 0.0


R = Rule()
SPACING = 1.3  # from one checkpoint to the next


class Stopper:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.steps = goal, list[int]()
        step = max(min_steps, round(R.earliest * max_steps))
        while step < max_steps:
            self.steps.append(step)
            step = max(step + 1, round(step * SPACING))
        self._best: list[tuple[float, int, Array]] = []  # finished trials: the loss, the number and the checkpoints

    def observe(self, trial: Trial) -> Array | None:
        """Returns the trial's losses at the checkpoints, with NaN at those after it was stopped."""
        if not trial.curve or trial.value not in trial.curve or trial.value is None:  # a curve of an earlier metric
            return None
        losses = self.goal.signs[0] * np.array(trial.curve, dtype=float)
        losses = np.minimum.accumulate(losses) if self.goal.score == "best" else losses
        steps = np.array(self.steps, dtype=int)
        curve: Array = losses[np.minimum(steps, len(losses)) - 1]
        if trial.status == "stopped":
            curve[steps > len(losses)] = np.nan
        elif trial.ranks:
            insort(self._best, (self.goal.loss(trial.value), trial.number, curve))
            del self._best[R.pool :]
        return curve

    def limits(self, number: int) -> dict[int, float]:
        if len(self._best) < R.first or number % R.audit == R.audit - 1:
            return {}
        finals, curves = np.array([best[0] for best in self._best]), np.array([best[2] for best in self._best])
        better, worse = np.triu_indices(len(finals), 1)
        behind = curves[better] - curves[worse]  # positive where the eventual winner of a pair trailed
        weights = (finals[worse] - finals[better]) ** R.grow + 1e-300
        limits = curves[: R.top].max(axis=0) + R.comeback * behind.max(axis=0, initial=0)
        limits += R.remaining * np.abs(curves[0] - finals[0])
        trusted = weights @ (behind > 0) <= R.trust * weights.sum()
        return {step: float(limit) for step, limit, keep in zip(self.steps, limits, trusted, strict=True) if keep}
