"""Population-based training (Jaderberg and others, 2017)."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Proposal, Strategy, counts, latin_hypercube, mutate
from hptune.values import Params

MAX_ROUNDS = 100
REPLACED = 0.25  # of a population, the worst, who take over the checkpoints of as many of the best
SIGMA = 0.15  # a perturbation's size, as a share of the range
DRAWS = 64


class Pbt(Strategy):
    """In each round, every member trains on by `low`. The rows of one round are cut into populations in order."""

    uses_fidelity = complete = True

    def __init__(self, space: Space, seed: int, population: int, vary: list[str] | None) -> None:
        super().__init__(space, seed)
        assert space.fidelity
        fidelity, self._size = space.fidelity, population
        values = np.linspace(fidelity.low, fidelity.high, min(round(fidelity.high / fidelity.low), MAX_ROUNDS))
        shares = [*(values / fidelity.high).tolist(), 1]
        self._rounds = sorted({fidelity.value(share) / fidelity.high for share in shares})
        # Another count or category, such as a width, seldom fits a checkpoint.
        self._varied = np.isin(space.names, vary) if vary else space.ordered & ~counts(space) & (space.spacing < 1)

    def propose(self, history: History) -> Candidates:
        begun = int(np.sum(history.shares == self._rounds[0]))
        if history.closing:
            yield from self.completions(history)
            yield from () if history.pending.any() else (self.space.at(each, 1) for each in self._founders(begun))
            return
        if begun % self._size:
            yield from self._founders(begun)
        for members, share in self._open_rounds(history):
            yield from self._successors(history, members, share)
        if not history.pending.any():
            yield from self._founders(begun)
            yield from self.completions(history)

    def _founders(self, begun: int) -> Iterator[Params]:
        spread = latin_hypercube(self.rng(0, begun // self._size), self._size, len(self.space))[begun % self._size]
        points = np.vstack([spread, self.rng(1, begun).random((DRAWS, len(self.space)))])
        return (self.space.at(each, self._rounds[0]) for each in self.space.decode(points) if self.space.allows(each))

    def _open_rounds(self, history: History) -> Iterator[tuple[Array, float]]:
        """The members of each round that has places left in the next, and the share to which they go on."""
        for share, following in pairwise(self._rounds):
            rows, taken = np.flatnonzero(history.shares == share), int(np.sum(history.shares == following))
            first = taken - taken % self._size
            if len(members := rows[first : first + self._size]) > taken - first:
                yield members, following

    def _successors(self, history: History, members: Array, share: float) -> Candidates:
        """The better members go on as they are, and then perturbed copies of the best take the others' places."""
        finished = members[~history.pending[members]]
        if np.sum(history.shares == share) % self._size >= len(finished):
            return
        ranked = [row for row in history.best_first(finished).tolist() if not np.isnan(history.losses[row, 0])]
        replaced = min(math.ceil(REPLACED * len(finished)), len(ranked) - 1)
        unchanged = [self._going_on(history, row, share) for row in ranked]
        yield from unchanged[: len(finished) - replaced]
        rng = self.rng(2, len(history))
        for row in rng.choice(ranked[: max(1, replaced)], DRAWS).tolist() if ranked else ():
            (params,) = self.space.decode(mutate(self.space, history.points[[row]], self._varied, SIGMA, rng))
            kept = {name: history.params[row][name] for name in params if name in history.params[row]}
            params = self.space.prune(kept | {n: params[n] for n in params if n not in kept or self._is_varied(n)})
            if self.space.allows(self.space.at(params, 1)):
                yield Proposal(self.space.at(params, share), parent=row)
        yield from unchanged

    def _is_varied(self, name: str) -> bool:
        return name in self.space.column and bool(self._varied[self.space.column[name]])

    def _going_on(self, history: History, row: int, share: float) -> Proposal:
        return Proposal(self.space.at(history.params[row], share), parent=row)

    def completions(self, history: History) -> Candidates:
        return (self._going_on(history, row, 1) for row in history.leading(self.may_go_on(history)))

    def may_go_on(self, history: History) -> set[int]:
        rows = {row for members, _ in self._open_rounds(history) for row in members.tolist()}
        return {row for row in rows if not np.isnan(history.losses[row, 0])}
