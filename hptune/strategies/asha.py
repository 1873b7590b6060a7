"""Asynchronous successive halving (Li and others, 2020) of random points."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy
from hptune.values import Params

DRAWS = 4, 256  # random points: the first few nearly always do


class Asha(Strategy):
    """A point goes up once it is among the best that have finished on its rung. While none is, new ones begin."""

    uses_fidelity = True

    def __init__(self, space: Space, seed: int, factor: int) -> None:
        super().__init__(space, seed)
        assert space.fidelity
        fidelity, shares = space.fidelity, [1.0, 1 / factor]
        while shares[-1] / factor * fidelity.high >= fidelity.low * (1 - 1e-9):
            shares.append(shares[-1] / factor)
        self._factor, self._rungs = factor, sorted({fidelity.value(share) / fidelity.high for share in shares})

    def propose(self, history: History) -> Candidates:
        if not history.closing:
            for rung in reversed(self._rungs[:-1]):
                rows = history.best_first(np.flatnonzero((history.shares == rung) & ~history.pending))
                for row in filter(history.promotable.__contains__, rows[: len(rows) // self._factor].tolist()):
                    yield from islice(self._above(history.params[row], rung), 1)
            rng = self.rng(len(history))
            for count in DRAWS:
                for params in filter(self.space.allows, self.space.decode(rng.random((count, len(self.space))))):
                    yield from islice(self._above(params, 0), 1)
        yield from self.completions(history)

    def _above(self, params: Params, share: float) -> Iterator[Params]:
        """The point on each higher rung, unless a constraint rules it out there."""
        return filter(self.space.allows, (self.space.at(params, rung) for rung in self._rungs if rung > share))
