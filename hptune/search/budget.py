"""When a run is over."""

from hptune.experiment.model import Budget
from hptune.results.trial import Goal, Trial
from hptune.values import brief, count, duration


class Spending:
    def __init__(self, budget: Budget, goal: Goal, since: int) -> None:
        self.budget, self.goal, self._since = budget, goal, since
        self.begun = self.steps = self.stale = 0

    def observe(self, trial: Trial, improved: bool) -> None:
        self.steps += trial.steps or 1
        self.stale = 0 if improved else self.stale + (trial.number >= self._since)

    def spent(self, elapsed: float, leaders: list[Trial]) -> str | None:
        """The limit that has been reached, and how to extend it."""
        budget = self.budget
        best = leaders[0].value if leaders else None
        if budget.target is not None and best is not None and self.goal.loss(best) <= self.goal.loss(budget.target):
            return f"The target of {brief(budget.target, 12)} is reached. To go on, change the budget's target."
        if budget.trials and self.begun >= budget.trials:
            return f"The budget of {count(budget.trials, 'trial')} is spent. To go on, add --budget {2 * self.begun}."
        if budget.time and elapsed >= budget.time:
            return f"The budget of {duration(budget.time)} is spent. To go on, raise the budget's time."
        if budget.steps and self.steps >= budget.steps:
            return f"The budget of {count(budget.steps, 'step')} is spent. To go on, raise the budget's steps."
        if budget.patience and self.stale >= budget.patience:
            return f"No improvement in {count(self.stale, 'trial')}. To go on, raise the budget's patience."
        return None

    def share(self, finished: int, elapsed: float) -> float | None:
        """How much of the budget is used, if it has a known end."""
        used = [(finished, self.budget.trials), (elapsed, self.budget.time), (self.steps, self.budget.steps)]
        return max((min(1, amount / limit) for amount, limit in used if limit), default=None)
