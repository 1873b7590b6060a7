"""Early stopping."""

import numpy as np

from hptune.results.trial import Goal, Trial


class Stopper:
    def __init__(self, goal: Goal, min_steps: int, max_steps: int) -> None:
        self.goal, self.min_steps, self.max_steps = goal, min_steps, max_steps

    def observe(self, trial: Trial) -> float:
        return self.goal.loss(trial.value)

    def limits(self, number: int) -> dict[int, float]:
        return {}
