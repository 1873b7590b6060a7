"""What a strategy is, and what it gets to see."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.values import Params, identity

Candidates = Iterable[Array | Params]


class Proposal(Params):
    """A point, and what its values do not say about its trial."""

    def __init__(self, params: Params, parent: int | None = None, stop_at: int | None = None) -> None:
        """It goes on from the checkpoint of the row `parent`, or is stopped after `stop_at` steps."""
        super().__init__(params)
        self.parent, self.stop_at = parent, stop_at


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
        # A cheap trial runs below the fidelity's `high`, or for its first folds only.
        self.folds: tuple[int, int] | None = None  # the fewest and the most, where a trial may be cut short
        self.promotable: set[int] = set()  # the cheap rows that have succeeded, and whose point has not gone further
        self.trials_left: float | None = None  # of a budget of trials, where cheap ones count as their share
        self.closing = False  # whether so little is left that the next trial must be whole
        self._twins: dict[bytes, list[int]] = {}  # the rows of each point, at any fidelity
        self._rows: dict[bytes, int] = {}
        self._metrics, self._encoded = metrics, 0
        self._points = np.empty((0, len(space)))
        self._shares = np.empty((0, 2))  # reached, and paid for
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

    @property
    def shares(self) -> Array:
        """The part of a whole trial that each row stands for."""
        return self._shares[: len(self), 0]

    @property
    def paid(self) -> Array:
        """The same without what it took over from a checkpoint."""
        return self._shares[: len(self), 1]

    @property
    def has_cheap_trials(self) -> bool:
        """Whether there can be any."""
        return bool(self.space.fidelity or self.folds)

    @property
    def has_whole_trial(self) -> bool:
        """Whether one has begun, and has not been stopped early."""
        return bool((self.shares == 1).any())

    def share_of(self, params: Params) -> float:
        stop_at = getattr(params, "stop_at", None)
        return min(1, stop_at / self.folds[1]) if stop_at and self.folds else self.space.share(params)

    def parent_of(self, params: Params) -> int | None:
        """The row from whose checkpoint it would go on: the one that it names, or else its own point's furthest."""
        if isinstance(params, Proposal) and params.parent is not None:
            return params.parent
        if not (self.space.fidelity and self.space.fidelity.continues):
            return None
        twins, share = self._twins.get(self._point(params), []), self.share_of(params)
        return max((row for row in twins if row in self.promotable and self.shares[row] < share), default=None)

    def price_of(self, params: Params) -> float:
        """The part of a whole trial that it would pay for."""
        parent = self.parent_of(params)
        return self.share_of(params) - (0 if parent is None else float(self.shares[parent]))

    def _point(self, params: Params) -> bytes:
        return identity(
            {name: params[name] for name in self.space.names if name in params and name != self.space.fidelity_name}
        )

    def best_first(self, rows: Array) -> Array:
        """As `merit` sorts finished rows, by the first metric."""
        losses = self.losses[rows, 0]
        return rows[np.lexsort([losses, np.fmax(self.excess[rows], 0).sum(axis=1), np.isnan(losses)])]

    def leading(self, rows: Iterable[int]) -> list[int]:
        """Those that have come furthest first, and among them the best."""
        return sorted(self.best_first(np.array(sorted(rows), int)).tolist(), key=lambda row: -self.shares[row])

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

    def add(self, params: Params, parent: int | None = None) -> int:
        if (row := len(self)) == len(self._results):
            self._points, self._results, self._shares = (
                np.vstack([table, np.full((row + 64, table.shape[1]), np.nan)])
                for table in (self._points, self._results, self._shares)
            )
        share = self.share_of(params)
        self._shares[row] = share, share if parent is None else share - self.shares[parent]
        self.params.append(params)
        self._rows.setdefault(identity(params), row)
        if self.has_cheap_trials:
            twins = self._twins.setdefault(self._point(params), [])
            self.promotable -= {twin for twin in twins if self.shares[twin] < share}
            twins.append(row)
        return row

    def finish(
        self, row: int, results: Sequence[float], curve: Array | None = None, stopped: float | None = None
    ) -> None:
        """`results` are the losses and then the excesses; none for a failure. It was `stopped` at this share."""
        self._results[row, : 1 + len(results)] = (1, *results)
        share = self.shares[row]
        if results and share < 1 and (stopped or self.space.fidelity):
            twins = self._twins.get(self._point(self.params[row]), [])
            self.promotable |= {row} if all(self.shares[twin] <= share for twin in twins) else set()
        if not self.space.fidelity or share == 1:
            self.shares[row] = stopped or (1 if results else share)
        self.finished.append(row)
        if curve is not None:
            (self.stopped if stopped else self.curves)[row] = curve


class Strategy:
    """What it proposes must follow from the seed and the history alone: then a resume needs only the log."""

    adaptive = True  # if not, `propose` is called once, and its candidates serve trial after trial
    uses_fidelity = False  # if not, it proposes whole trials, and hears of no others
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

    def completions(self, history: History) -> Candidates:
        """Whole trials of the points that have done best in cheap ones."""
        return (dict(self.space.at(history.params[row], 1)) for row in history.leading(history.promotable))

    def may_go_on(self, history: History) -> set[int]:
        """The rows whose checkpoints it may yet want."""
        return history.promotable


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
