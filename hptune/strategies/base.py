"""What a strategy is, and what it gets to see."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.values import Params, identity

Candidates = Iterable[Array | Params]


class Allowance(NamedTuple):
    """A budget of time or of a reported cost, as it stands at a proposal, in the unit of `History.costs`."""

    total: float
    left: float  # the most that a trial which starts now may take
    shared: bool  # whether running trials also draw on `left`, as they do on money but not on the clock
    trials: int | None = None  # the budget's limit on trials, if it has one as well
    warm_up: int = 0  # so many timings rule no point out, since a worker's first trial may fill a cache


class Cost(NamedTuple):
    """What a finished row took."""

    amount: float  # for a trial that was stopped early, what it would have taken to its end
    censored: bool  # it failed or timed out, so it would have taken at least this


class History:
    """A row for each point that has been started, oldest first. A finished row never changes."""

    def __init__(self, space: Space, metrics: int = 1, requirements: int = 0) -> None:
        self.space = space
        self.params: list[Params] = []
        self.finished: list[int] = []  # rows, in the order in which they finished
        self.inherited = 0  # how many rows date from an earlier strategy or space
        # With early stopping, the losses at its checkpoints by row: of whole trials, and of stopped ones.
        self.curves: dict[int, Array] = {}
        self.stopped: dict[int, Array] = {}
        self.noise: dict[int, float] = {}  # a trial's standard deviation, as repeats had shown it when a row finished
        self.costs: dict[int, Cost] = {}  # by row; kept only where there is an allowance
        self.allowance: Allowance | None = None  # None leaves the search blind to cost
        self._rows: dict[bytes, int] = {}
        self._metrics, self._encoded = metrics, 0
        self._points = np.empty((0, len(space)))
        self._results = np.empty((0, 1 + metrics + requirements))  # finished?, losses, excess

    def __len__(self) -> int:
        return len(self.params)

    @property
    def points(self) -> Array:
        """Rows by parameters, in the unit cube."""
        if self._encoded < len(self):
            self._points[self._encoded : len(self)] = self.space.encode(self.params[self._encoded :])
            self._encoded = len(self)
        return self._points[: len(self)]

    @property
    def pending(self) -> Array:
        return np.isnan(self._results[: len(self), 0])

    @property
    def losses(self) -> Array:
        """Rows by metrics. NaN where the trial failed or is pending."""
        return self._results[: len(self), 1 : 1 + self._metrics]

    @property
    def excess(self) -> Array:
        """Rows by `require` expressions: positive where one is broken, NaN where that is not known."""
        return self._results[: len(self), 1 + self._metrics :]

    def find(self, params: Params) -> int | None:
        return self._rows.get(identity(params))

    def merit(self, row: int) -> tuple[float, ...] | None:
        """A key that sorts better rows first: by broken requirements, then by losses. None while pending."""
        done, *results = self._results[row].tolist()
        if done != 1:
            return None
        losses, excess = results[: self._metrics], results[self._metrics :]
        if np.isnan(losses[0]):
            return (np.inf,) * (1 + self._metrics)
        return (sum(each for each in excess if each > 0), *losses)

    def add(self, params: Params) -> int:
        if (row := len(self)) == len(self._results):
            self._points, self._results = (
                np.vstack([table, np.full((row + 64, table.shape[1]), np.nan)])
                for table in (self._points, self._results)
            )
        self.params.append(params)
        self._rows.setdefault(identity(params), row)
        return row

    def finish(self, row: int, results: Sequence[float], curve: Array | None = None, stopped: bool = False) -> None:
        """`results` are the losses and then the excesses; none for a failure."""
        self._results[row, : 1 + len(results)] = (1, *results)
        self.finished.append(row)
        if curve is not None:
            (self.stopped if stopped else self.curves)[row] = curve


class Strategy:
    """What it proposes must follow from the seed and the history alone: then a resume needs only the log."""

    adaptive = True  # if not, `propose` is called once, and its candidates serve trial after trial
    complete = False  # whether its candidates are the whole space, so that none remain when they end

    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed = space, seed

    def rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])

    def propose(self, history: History) -> Candidates:
        """Candidates, best first: arrays of points in the unit cube, or mappings of parameter values.

        The first that keeps the constraints and has not been tried is run. If there is none, a random point is.
        """
        raise NotImplementedError


def counts(space: Space) -> Array:
    """Which columns hold whole numbers. Most of those count things, such as rounds, layers and leaves."""
    rows = (dimension.decode(np.array([0.25, 0.5, 0.75])) for dimension in space.dimensions.values())
    return space.ordered & [type(row[1]) is int and row[1] > 0 and float not in map(type, row) for row in rows]


def latin_hypercube(rng: np.random.Generator, points: int, dimensions: int) -> Array:
    strata = rng.permuted(np.tile(np.arange(points)[:, None], dimensions), axis=0)
    return (strata + rng.random(strata.shape)) / points


def mutate(space: Space, points: Array, chosen: Array, sigma: Array | float, rng: np.random.Generator) -> Array:
    """Move the `chosen` coordinates: numbers by a normal step of at least one value, categories anywhere.

    Inactive coordinates are drawn afresh, in case a parent's move makes them active.
    """
    steps = rng.standard_normal(points.shape) * sigma
    moved = points + np.copysign(np.maximum(np.abs(steps), space.spacing), steps)
    redrawn = np.isnan(points) | (chosen & ~space.ordered)
    return np.where(redrawn, rng.random(points.shape), np.where(chosen, moved, points)).clip(0, 1)
