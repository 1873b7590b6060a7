"""Strategies that draw points without looking at results."""

from hptune.strategies.base import Candidates, History, Strategy

BATCH = 256


class Random(Strategy):
    adaptive = False

    def propose(self, history: History) -> Candidates:
        rng = self.rng()
        while True:
            yield rng.random((BATCH, len(self.space)))


class Sobol(Strategy):
    """A scrambled Sobol sequence, which covers the space more evenly than chance does."""

    adaptive = False

    def propose(self, history: History) -> Candidates:
        from scipy.stats import qmc

        sequence = qmc.Sobol(len(self.space), rng=self.rng())
        while True:
            yield sequence.random(BATCH)
