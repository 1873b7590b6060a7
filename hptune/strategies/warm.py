"""`bayes` with earlier searches to learn from.

The first trials are favourites of those searches. After that, a model of each search is a basis function of the
Gaussian process, so the new trials decide how much each one counts, and with which sign.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import History
from hptune.strategies.bayes import regression
from hptune.strategies.bayes.strategy import Bayes
from hptune.strategies.constants import C
from hptune.values import Params, is_number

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


class Warm(Bayes):
    def __init__(self, space: Space, seed: int, searches: Sequence[Search]) -> None:
        known = [space.snap(nearest_points(space, rows)) for rows, _ in searches]
        pairs = zip(known, searches, strict=True)
        self._models = [regression(space, points, np.array(losses, dtype=float)) for points, (_, losses) in pairs]
        self._known = np.vstack(known)
        super().__init__(space, seed, self._predict)

    def _predict(self, points: Array) -> Array:
        """Searches by points."""
        return np.array([model(points) for model in self._models])

    def _points(self, history: History, share: float) -> Iterator[Array]:
        if len(history) < min(C.favourites, len(self._models) + 1) or len(history.finished) < 2:
            yield self._favourites(history)
        yield from super()._points(history, share)

    def _favourites(self, history: History) -> Array:
        """The earlier points, first those that would gain most on the trials so far and lie apart from them."""
        points, predicted = self._known, self._predict(self._known)
        if not len(history):  # one search's own best is surer than its model
            return points if len(self._models) == 1 else points[np.argsort(predicted.mean(axis=0), kind="stable")]
        tried = self.space.snap(history.points)
        reached = self._predict(tried).min(axis=1, keepdims=True)
        distances = np.sqrt(np.nan_to_num((points[:, None] - tried) ** 2).sum(axis=2)).min(axis=1)
        losses = (np.minimum(predicted, reached) + OWN_LOSS * predicted).mean(axis=0) - APART * np.minimum(distances, 1)
        return points[np.argsort(losses, kind="stable")]
