"""Learning from earlier searches."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy
from hptune.values import Params, is_number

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
    def __init__(self, inner: Strategy, searches: Sequence[Search]) -> None:
        super().__init__(inner.space, inner.seed)
        self._inner = inner
        bests = (nearest_points(self.space, rows[:3]) for rows, _ in searches)
        self._starts = [point for rank in zip_longest(*bests) for point in rank if point is not None]
        self._count = max(3, len(searches))

    def propose(self, history: History) -> Candidates:
        if len(history) < self._count:
            yield np.array(self._starts)
        yield from self._inner.propose(history)
