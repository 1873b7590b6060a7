"""The search for the most promising candidates."""

from collections.abc import Callable

import numpy as np

from hptune.space.dimensions import Array, Extended
from hptune.strategies.base import mutate
from hptune.strategies.bayes.evidence import Evidence
from hptune.strategies.bayes.features import Features, Frame
from hptune.strategies.constants import C

PRIORITY = 100  # outweighs the difference between two scores

Score = Callable[[Array], Array]


class CandidateSearch:
    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        self._features, self.space = features, features.space
        self._mix = rng.random(len(self.space))
        self._forks = [  # the columns at which the space splits into branches
            column
            for column, (name, dimension) in enumerate(self.space.dimensions.items())
            if features.parents[column] and not dimension.ordered and name not in self.space.conditions
        ]
        self._specials = [
            (column, unit)
            for column, dimension in enumerate(self.space.dimensions.values())
            if isinstance(dimension, Extended)
            for unit in dimension.encode(dimension.also.values)
        ]

    def __call__(self, score: Score, evidence: Evidence, tried: Array, rng: np.random.Generator) -> Array:
        """Untried points, best first: random ones and mutations, then mutations of the best of those."""
        space, frame, parents = self.space, evidence.frame, evidence.elite
        rate, seen = C.moves / self._features.active(parents), set(self._keys(tried))
        if frame is self._features.whole:
            rate = min(rate, C.most_moved)
        pool, scores = tried[:0], np.empty(0)
        for turn, count in enumerate(C.mutants):
            copies = parents[rng.integers(len(parents), size=count)]
            new = self._vary(copies, rate, C.sigma * C.shrink**turn, frame, rng)
            if not turn:
                new = np.vstack([new, frame.centre + (rng.random((C.randoms, len(space))) - 0.5) * frame.width])
            if frame is not self._features.whole:
                reach = np.where(space.ordered, np.maximum(frame.width / 2, space.spacing), 1)
                middle = np.nan_to_num(evidence.elite[0], nan=0.5)
                new = new.clip(middle - reach, middle + reach)
            new = space.snap(new)
            fresh = {key: row for row, key in enumerate(self._keys(new)) if key not in seen}
            seen.update(fresh)
            new = new[list(fresh.values())]
            if space.constraints or space.formulas:
                new = new[[space.allows(params) for params in space.decode(new)]]
            pool = np.vstack([pool, new])
            scores = np.append(scores, score(new))
            order = np.argsort(-scores)
            parents = pool[order[: C.parents]] if len(pool) else parents
        return pool[order]

    def _vary(self, points: Array, rate: float, sigma: float, frame: Frame, rng: np.random.Generator) -> Array:
        """Mutations of about `rate` of the parameters. In a turned frame, half of them go along its axes."""
        chosen = rng.random(points.shape) < rate * 2.0 ** rng.integers(-1, 2, (len(points), 1))
        new = mutate(self.space, points, chosen, sigma * frame.width, rng)
        if len(frame.axes):
            numbers = self._features.numbers
            half = np.s_[::2, numbers]
            steps = rng.normal(0, sigma, chosen[half].shape) * chosen[half]
            new[half] = np.nan_to_num(points[half], nan=0.5) + steps @ frame.axes * frame.width[numbers]
        return new

    def turns_due(self, points: Array, tried: Array) -> Array:
        """What a point gains while its branch or special value is new."""
        due = np.zeros(len(points))
        if len(tried) >= C.branches_until:
            return due
        for column in self._forks:
            due += PRIORITY * ~(points[:, [column]] == tried[:, column]).any(axis=1)
        # A special value lies at a bound, where the prior mean is poor, and the range says little about it.
        for column, unit in self._specials if len(tried) >= C.specials_from else ():
            due += PRIORITY * np.isclose(points[:, column], unit) * (not np.isclose(tried[:, column], unit).any())
        return due

    def _keys(self, points: Array) -> list[float]:
        """A number for each point, which is the same for the same point. The proposer makes the exact check."""
        return (np.where(np.isnan(points), -1, points) @ self._mix).round(12).tolist()
