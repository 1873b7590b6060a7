"""Points as the model sees them."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.bayes.constants import C


class Features:
    def __init__(self, space: Space, points: Array, local: bool) -> None:
        self.size = len(space)
        free = space.spacing < 1
        self.categorical = ~space.ordered
        self.parents = np.isin(space.names, [p for parents in space.conditions.values() for p in parents])
        self._numbers = np.flatnonzero(space.ordered & free)
        self._optional = np.array([space.column[name] for name in space.conditions], dtype=int)
        self.active = max(1.0, (~np.isnan(points[:, free])).sum() / len(points))
        self._centre, self._width = np.full(len(self._numbers), 0.5), np.ones(len(self._numbers))
        if local:
            numbers = np.nan_to_num(points[:, self._numbers], nan=0.5)
            self._centre = numbers.mean(axis=0)
            self._width = (numbers.std(axis=0) * 12**0.5).clip(
                np.maximum(2 * space.spacing[self._numbers], 1e-9), 1
            )
        columns, levels = [], []
        for column in np.flatnonzero(self.categorical & free):
            seen = np.unique(points[:, column])
            seen = seen[~np.isnan(seen)]
            columns += [column] * len(seen)
            levels += list(seen)
        self._columns, self._levels = np.array(columns, dtype=int), np.array(levels)
        self._categories = np.flatnonzero(self.categorical & free)
        self._member = (self._columns[:, None] == self._categories).astype(float)
        self._share = space.spacing
        self.owners = np.concatenate([self._numbers, self._optional, self._columns, self._categories])
        self.basis_owners = np.concatenate([*[self._numbers] * 3, self._columns, self._categories])

    def __call__(self, points: Array) -> tuple[Array, Array]:
        present = ~np.isnan(points)
        there = present[:, self._numbers]
        x = np.where(there, (points[:, self._numbers] - self._centre) / self._width, 0)
        hot = (points[:, self._columns] == self._levels).astype(float)
        unseen = present[:, self._categories] - hot @ self._member
        coordinates = np.hstack([x, C.inactive * present[:, self._optional], hot * 0.5**0.5, unseen * 0.5**0.5])
        t = (2 * x).clip(-2, 2)
        square = t * t
        basis = np.hstack(
            [
                t * 3**0.5,
                (1.5 * square - 0.5) * there * (5**0.5 * C.quad),
                (2.5 * square - 1.5) * t * (7**0.5 * C.cubic),
                (hot - self._share[self._columns] * present[:, self._columns]) * C.add_cat,
                unseen * C.add_cat,
            ]
        )
        return coordinates, basis
