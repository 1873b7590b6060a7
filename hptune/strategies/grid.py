"""Every combination once."""

from hptune.space.combinations import lexicographic, shuffled
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy


class Grid(Strategy):
    adaptive, complete = False, True

    def __init__(self, space: Space, seed: int, order: str) -> None:
        super().__init__(space, seed)
        self.order = order

    def propose(self, history: History) -> Candidates:
        return lexicographic(self.space) if self.order == "lexicographic" else shuffled(self.space, self.seed)
