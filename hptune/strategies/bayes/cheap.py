"""When `bayes` runs a cheap trial: one at a lower fidelity, or of the first folds only."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import Candidates, History, Proposal
from hptune.strategies.constants import C

HORIZON = 30  # the whole trials that a budget without a known end is taken to be for


def next_share(history: History) -> float:
    """The part of a whole trial that the next should be. Cheap trials open a search, and whole ones follow."""
    if history.folds:
        fewest, most = history.folds
        share, allowed = max(fewest, round(C.cheap_share * most)) / most, C.first_folds_until
    elif fidelity := history.space.fidelity:
        share, allowed = fidelity.value(C.cheap_share) / fidelity.high, C.cheap_until
    else:
        return 1
    return share if share < 1 and not history.closing and _spent_cheaply(history) < allowed else 1


def _spent_cheaply(history: History) -> float:
    """The share of the budget that has gone to trials that were planned to be cheap."""
    paid, allowance = history.paid, history.allowance
    is_cheap = paid < 1
    if not allowance:
        total = HORIZON if history.trials_left is None else paid.sum() + history.trials_left
        return float(paid[is_cheap].sum() / total)
    costs = np.array([history.costs[row].amount if row in history.costs else 0 for row in range(len(history))])
    costs = costs * history.shares if history.folds else costs  # those are kept as the whole trial's
    by_cost = (1 - allowance.left / allowance.total) * costs[is_cheap].sum() / (costs.sum() or 1)
    counted = is_cheap.sum() if history.folds else paid[is_cheap].sum()
    return float(max(by_cost, counted / (allowance.trials or np.inf)))


def at_share(history: History, points: Array, share: float) -> Candidates:
    """A point is worth a cheap trial only if the constraints allow it a whole one."""
    space = history.space
    for params in filter(space.allows, space.decode(points)):
        if history.folds and share < 1:
            yield Proposal(params, stop_at=round(share * history.folds[1]))
        else:
            yield space.at(params, share)
