"""`bayes` with earlier searches to learn from.

The first trials are favourites of those searches. After that the acquisition is weighted by a prior, as in πBO
(Hvarfner and others, 2022): its logarithm is -PRIOR / n · Σ wᵢ mᵢ(x) after n trials. mᵢ is the model of search i, and
its weight wᵢ grows with how well it has ranked the new trials.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy
from hptune.strategies.bayes import regression
from hptune.strategies.bayes.strategy import Bayes
from hptune.values import Params, is_number

OPENING = 3  # favourites at most, with one worker
UNTIL = 64  # trials, after which the earlier searches have no say
PRIOR = 60.0
TRUST = 2.0  # the log odds that a search gains for each trial that it has ranked correctly
SHARPNESS = 2.0  # of a predicted difference, in standard deviations, as a claim about order
DOUBT = 0.3  # the odds against one search, before any evidence
CONVINCED = 0.8  # with less weight than this in all, the favourites are checked against bayes's own first point
DISTRUST = 0.2  # with less weight than this in all, the search is as if it had nothing to learn from
OWN_LOSS, APART = 0.2, 0.1  # what a favourite's own predicted loss and its distance count for, beside its gain

Search = tuple[list[Params], list[float]]  # best first


def nearest_points(space: Space, rows: list[Params]) -> Array:
    """Where trials of another space lie in this one. What they do not say is NaN."""
    points = np.full((len(rows), len(space)), np.nan)
    for column, (name, dimension) in enumerate(space.dimensions.items()):
        units = np.linspace(0, 1, 65)
        numbers = {unit: value for unit, value in zip(units, dimension.decode(units), strict=True) if is_number(value)}
        for row, params in enumerate(rows):
            if name in params and dimension.contains(params[name]):
                with suppress(ValueError):
                    points[row, column] = dimension.encode([params[name]])[0]
            elif numbers and is_number(value := params.get(name)):
                points[row, column] = min(numbers, key=lambda unit: abs(numbers[unit] - value))
    return points


class Warm(Strategy):
    def __init__(self, space: Space, seed: int, searches: Sequence[Search]) -> None:
        super().__init__(space, seed)
        self._bayes, self._searches = Bayes(space, seed), searches
        self._opening = min(OPENING, len(searches) + 1)
        self._known = [space.snap(nearest_points(space, rows)) for rows, _ in searches]

    @cached_property
    def _models(self) -> list[Callable[[Array], Array]]:
        pairs = zip(self._known, self._searches, strict=True)
        return [regression(self.space, points, np.array(losses, dtype=float)) for points, (_, losses) in pairs]

    def _predict(self, points: Array) -> Array:
        """Searches by points."""
        return np.array([model(points) for model in self._models])

    def propose(self, history: History) -> Candidates:
        count, self._bayes.prior = len(history), None
        if count < UNTIL:
            weights = self._weights(history)
            if count < self._opening or len(history.finished) < 2:
                yield self._favourites(history, weights)
            if count == self._opening and weights.sum() < CONVINCED:
                fresh = History(self.space)
                fresh.allowance = history.allowance
                yield from self._bayes.propose(fresh)
            if count and weights.sum() > DISTRUST:
                self._bayes.prior = lambda points: -PRIOR / count * weights @ self._predict(points)
        yield from self._bayes.propose(history)

    def _weights(self, history: History) -> Array:
        """They add up to less than one: the rest is the chance that no earlier search is any guide."""
        losses = np.nan_to_num(history.losses[history.finished, 0], nan=np.inf)
        agreement = np.zeros(len(self._models))
        if len(losses) > 1:
            predicted = self._predict(self.space.snap(history.points[history.finished]))
            signs = (losses[:, None] > losses) * 1.0
            gaps = np.tanh(SHARPNESS * (predicted[:, :, None] - predicted[:, None, :]))
            agreement = (gaps * signs).sum(axis=(1, 2)) / (len(losses) - 1)
        odds = np.exp(TRUST * agreement)
        return odds / (odds.sum() + DOUBT)

    def _favourites(self, history: History, weights: Array) -> Array:
        """The earlier points, first those that would gain most on the trials so far and lie apart from them."""
        points = np.vstack(self._known)
        predicted = self._predict(points)
        if not len(history):
            own_best = np.concatenate([np.arange(len(each)) == 0 for each in self._known])
            return points[np.lexsort([weights @ predicted, ~own_best])]
        tried = self.space.snap(history.points)
        reached = self._predict(tried).min(axis=1, keepdims=True)
        distances = np.sqrt(np.nan_to_num((points[:, None] - tried) ** 2).sum(axis=2)).min(axis=1)
        losses = weights @ (np.minimum(predicted, reached) + OWN_LOSS * predicted) - APART * np.minimum(distances, 1)
        return points[np.argsort(losses, kind="stable")]
