import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy, latin_hypercube, mutate
from hptune.strategies.bayes.acquisition import log_improvement
from hptune.strategies.bayes.constants import C
from hptune.strategies.bayes.features import Features
from hptune.strategies.bayes.model import Process, fit
from hptune.strategies.bayes.warping import warp_losses


def milestone(count: int, share: int) -> tuple[int, int]:
    stride = 1 << max(0, (count // share).bit_length() - 1)
    return count - count % stride, stride


class Bayes(Strategy):
    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._fit = (-1, None)
        self._mix = self.rng(3).random(len(space))

    def propose(self, history: History) -> Candidates:
        n = len(history)
        if n < C.opening or len(history.finished) < 2:
            design = latin_hypercube(self.rng(0), C.opening, len(self.space))
            design = np.where(self.space.ordered, 0.5 + (design - 0.5) * C.shrink, design)
            if C.centre:
                design[0, self.space.ordered] = 0.5
            yield design
            return
        space, rng = self.space, self.rng(1, n)
        done = ~history.pending
        points, y = history.points[done], warp_losses(history.losses[done, 0])
        features = Features(space, points, False)
        if self._fit[0] != (at := milestone(n, C.refit)[0]):
            self._fit = at, fit(features, points, y, rng)
        gp = Process(features, self._fit[1], points, y, history.points[~done])
        best = gp.fitted.min() - C.xi
        tried = self._keys(history.points)
        pool, scores = np.empty((0, len(space))), np.empty(0)
        parents = points[np.argsort(y)[: C.parents]]
        for turn in range(1 + C.rounds):
            count = C.refine if turn else C.mutants
            chosen = parents[rng.integers(len(parents), size=count)]
            rate = C.moves * 2.0 ** rng.integers(-1, 2, (count, 1)) / features.active
            new = mutate(space, chosen, rng.random(chosen.shape) < rate, C.sigma / 2**turn, rng)
            if not turn:
                new = np.vstack([new, rng.random((C.randoms, len(space)))])
            new = space.snap(new)
            keys, first = np.unique(self._keys(new), return_index=True)
            fresh = ~np.isin(keys, tried)
            new, tried = new[first[fresh]], np.append(tried, keys[fresh])
            mean, sd = gp.predict(new)
            if C.bowl:
                edge = np.nan_to_num((2 * new[:, space.ordered] - 1) ** 2).sum(axis=1) / features.active
            score = log_improvement(mean, sd * C.explore, best) - (C.bowl * edge if C.bowl else 0)
            pool, scores = np.vstack([pool, new]), np.append(scores, score)
            order = np.argsort(-scores)
            if not len(order):
                return
            parents = pool[order[:8]]
        yield pool[order[:1]]
        yield pool[order[1:]]

    def _keys(self, points: Array) -> Array:
        return (np.where(np.isnan(points), -1, points) @ self._mix).round(12)
