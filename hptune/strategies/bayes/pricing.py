"""What a budget of time or cost takes off a candidate's score."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.bayes.acquisition import log_cdf
from hptune.strategies.constants import C
from hptune.strategies.cost import CostModel, learn_costs, room

MOST_TRIALS = 1000  # that a budget is taken to be for; more of them are worth little
SAMPLE = 64  # random points, whose mean cost is that of an average trial
RULED_OUT = 1e4  # outweighs every other part of a score


class Pricing:
    """Cost cooling, after Lee and others (2020): improvement per cost^w, where w falls to 0 as the budget is spent."""

    def __init__(self, model: CostModel, weight: float, floor: float, most: float, age: float, part: float) -> None:
        """Costs far below `floor` are all alike, and a trial may cost `most`. The trials so far count as `age`.

        The next trial is this `part` of a whole one.
        """
        self.age, self._part = age, part
        self._model, self._weight, self._floor, self._most = model, weight, np.log(floor), np.log(max(most, 1e-300))

    def __call__(self, points: Array) -> Array:
        """In the logarithm, with the chance that the trial ends in time."""
        means, sds = self._model.log_costs(points, self._part)
        price = self._weight * np.logaddexp(means - np.log(self._part) + C.cost_caution * sds, self._floor)
        if self._most == np.inf:
            return -price
        return log_cdf((self._most - means) / sds) - RULED_OUT * (means > self._most) - price


def pricing(history: History, start: int, batched: bool, part: float) -> Pricing | None:
    """For a plan that sees the rows before `start`.

    A resume plans a batch again when less is left, so a batch may depend only on what those rows cost.
    """
    rows = [row for row in history.finished if row < start] if history.allowance else []
    if not (allowance := history.allowance) or not (model := learn_costs(history, rows)):
        return None
    paid = sum(history.costs[row].amount for row in rows if row in history.costs)
    spent = paid if batched and allowance.shared else allowance.total - allowance.left
    trials = history.paid[:start].sum() if history.space.fidelity else start
    share = max(spent / allowance.total, trials / (allowance.trials or np.inf))
    floor = C.cost_floor * allowance.total / min(allowance.trials or MOST_TRIALS, MOST_TRIALS)
    floor += C.cost_growth * spent + C.cheap_floor * allowance.total * (part < 1)
    weight = C.cost_weight * max(1 - share, 0) ** C.cost_cooling
    # Many cheap trials say little about the expensive places, so they count as few until the budget nears its end.
    average = model.costs(history.space.snap(np.random.default_rng(0).random((SAMPLE, len(history.space))))).mean()
    age = min(start, max(2, C.cost_worth * paid / max(average, 1e-300), start * share**2))
    return Pricing(model, weight, floor, np.inf if batched else room(history, model), age, part)
