"""Coordinate descent, with restarts."""

from collections.abc import Generator, Iterator

import numpy as np

from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy, latin_hypercube
from hptune.values import Params

OPENING = 10  # space-filling points; the first walk starts from the best of them
FIRST_STEP = 0.3  # of a parameter's range
LAST_STEP = 0.002
OPTIONS = 8  # values of a category that one visit tries

Merit = tuple[float, ...]
Offer = list[Params]
WORST = (np.inf, np.inf)


class Coordinate(Strategy):
    """The walk is ordinary sequential code that looks results up in the history.

    Where one is missing, the walk pauses and offers that point, followed by others that idle workers can try.
    After a resume it finds every result in place, and so retraces its way to where it was.
    """

    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._walk: Iterator[Offer] | None = None
        self._rng = self.rng()

    def propose(self, history: History) -> Candidates:
        self._history = history
        self._walk = self._walk or self._walks()
        return next(self._walk, [])

    def _walks(self) -> Iterator[Offer]:
        history, space = self._history, self.space
        opening = space.decode(latin_hypercube(self._rng, OPENING, len(space)))
        rows = range(max(OPENING, history.inherited))
        while len(history) < len(rows) or history.pending[: len(rows)].any():
            yield opening
        yield from self._descend(history.params[min(rows, key=lambda row: history.merit(row) or WORST)])
        stale = 0
        while stale < 100:  # walks in a row that met nothing new; then the space is all but used up
            self._paused = False
            starts = space.decode(self._rng.random((100, len(space))))
            yield from self._descend(next(filter(space.allows, starts), starts[0]))
            stale = 0 if self._paused else stale + 1

    def _descend(self, centre: Params) -> Iterator[Offer]:
        space, step = self.space, FIRST_STEP
        centre = space.decode(space.encode([centre]))[0] if not space.is_whole(centre) else centre
        merit = yield from self._look_up(centre, centre, step)
        while step > LAST_STEP:
            before = merit
            for name in self._rng.permutation(space.names).tolist():
                for direction in self._directions(name, step) if name in centre else ():
                    start = centre
                    while (neighbour := self._move(centre, name, direction)) != centre:
                        if (found := (yield from self._look_up(neighbour, centre, step))) >= merit:
                            break
                        centre, merit = neighbour, found
                        if not space.dimensions[name].ordered:
                            break
                    if centre is not start and space.dimensions[name].ordered:
                        break  # the other direction is where it came from
            if merit == before:
                step /= 2

    def _directions(self, name: str, step: float) -> list[float]:
        """Signed steps for a number, and places to jump to for a category."""
        dimension = self.space.dimensions[name]
        if dimension.ordered or not dimension.size:
            stride = max(step, self.space.spacing[self.space.column[name]])
            return [stride, -stride] if self._rng.random() < 0.5 else [-stride, stride]
        return list((self._rng.permutation(dimension.size)[:OPTIONS] + 0.5) / dimension.size)

    def _move(self, centre: Params, name: str, direction: float) -> Params:
        point, column = self.space.encode([centre]), self.space.column[name]
        point[0, column] = direction + point[0, column] * self.space.ordered[column]
        moved = self.space.decode(point)[0]
        return self.space.prune(moved | {key: centre[key] for key in moved if key in centre and key != name})

    def _look_up(self, params: Params, centre: Params, step: float) -> Generator[Offer, None, Merit]:
        if not self.space.allows(params) or not self.space.is_whole(params):
            return WORST
        while (row := self._history.find(params)) is None or (merit := self._history.merit(row)) is None:
            self._paused = True
            yield [params] if row is None else self._around(centre, step)
        return merit

    def _around(self, centre: Params, step: float) -> Offer:
        """Neighbours that the walk may well ask for next."""
        moves = []
        for name in filter(centre.__contains__, self.space.names):
            column = self.space.column[name]
            stride = max(step, self.space.spacing[column])
            places = (stride, -stride) if self.space.ordered[column] else np.linspace(0, 1, OPTIONS)
            moves += [self._move(centre, name, place) for place in places]
        return moves
