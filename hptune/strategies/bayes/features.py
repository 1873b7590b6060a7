"""Points as the model sees them."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array, Choices, Dimension, Interval
from hptune.space.space import Space
from hptune.strategies.base import counts
from hptune.strategies.constants import C
from hptune.values import identity

MAX_LEVELS = 512  # beyond these, a category's values share columns
SHAPES = 4  # basis functions for each number
MAX_RATIO = 50  # of a range's bounds, for the input warp


Guides = Callable[[Array], Array]  # earlier searches by points: the losses that they predict


class Frame(NamedTuple):
    """The box in the unit cube that a model is about."""

    centre: Array
    width: Array
    axes: Array = np.empty((0, 0))  # in a turned frame: the numbers' principal axes in widths, as rows


class Encoded(NamedTuple):
    coordinates: Array  # for distances
    basis: Array  # functions of one parameter each, and then the shared ones
    trend: Array  # the prior mean of a loss
    gaps: Array | None = None  # how far each falls short of a whole trial, unless none does


class Features:
    """Each column has an owner: the parameter whose length scale applies to it."""

    def __init__(self, space: Space, guides: Guides | None = None) -> None:
        self._guides, self._searches = guides, len(guides(np.full((1, len(space)), 0.5))) if guides else 0
        dimensions, free = list(space.dimensions.values()), space.spacing < 1
        self.space, self.whole = space, Frame(np.full(len(space), 0.5), np.ones(len(space)))
        self.parents = np.isin(space.names, [parent for parents in space.conditions.values() for parent in parents])
        self.numbers, self._categories = (
            np.flatnonzero(free & space.ordered),
            np.flatnonzero(free & ~space.ordered),
        )
        logs = np.array([not isinstance(each, Choices) and each.scale.log for each in dimensions])
        self.counts = counts(space)
        self.log_reals, self.log_counts = logs & ~self.counts, logs & self.counts
        self._optional = np.array([space.column[name] for name in space.conditions], dtype=int)
        self._ratios = np.array([_ratio(dimensions[column]) for column in self.numbers])
        self._levels = np.array([dimensions[column].size for column in self._categories], dtype=int)
        levels = np.minimum(self._levels, MAX_LEVELS)
        self._hot_owner = np.repeat(np.arange(len(levels)), levels)
        self._hot_level = np.array([level for count in levels for level in range(count)])
        hot = self._categories[self._hot_owner]
        self.owners = np.concatenate([self.numbers, self._optional, hot])
        self.basis_owners = np.concatenate([np.tile(self.numbers, SHAPES), hot])

        # Parameters with the same values, such as one for each layer, often act alike, so they share functions.
        kinds = [_kind(dimension) for dimension in dimensions]
        terms = np.arange(-SHAPES, 0).repeat(len(self.numbers)).tolist() + self._hot_level.tolist()
        labels = [(kinds[owner], term) for owner, term in zip(self.basis_owners, terms, strict=True)]
        shared = {label: n for n, label in enumerate(label for label, uses in Counter(labels).items() if uses > 1)}
        self._sums = (np.array([shared.get(label, -1) for label in labels])[:, None] == np.arange(len(shared))) * 1.0
        self.shared = len(shared) + 1 + self._searches  # the trend is one too, and so is each earlier search

        # How many parameters are active when each one is. Scaled by this, a branch's size earns it no trials.
        active = ~np.isnan(space.snap(np.random.default_rng(0).random((512, len(space))))) & free
        sizes = active.sum(axis=1).clip(1)
        self.dimensionality: Array = (sizes @ active + sizes.mean()) / (active.sum(axis=0) + 1)
        slopes = C.log_real_slope * self.log_reals
        curvatures = C.log_real_curvature * self.log_reals + C.plain_curvature * ~logs
        self._slopes, self._curvatures = (np.array([slopes, curvatures]) / np.sqrt(self.dimensionality))[
            :, self.numbers
        ]

    def active(self, points: Array) -> float:
        """How many parameters these points usually have to vary."""
        return max(1.0, float(np.sum(~np.isnan(points) & (self.space.spacing < 1))) / len(points))

    def around(self, points: Array, turned: bool) -> Frame:
        """A `turned` frame follows the points' principal axes, so that a slanting valley lies along one."""
        filled = np.where(np.isnan(points), 0.5, points)
        width = (filled.std(axis=0) * 12**0.5).clip(np.clip(2 * self.space.spacing, 1e-9, 1), 1)
        centre, numbers = filled.mean(axis=0), self.numbers
        if not turned or len(points) < 2 * len(numbers):
            return Frame(centre, width)
        offsets, least = ((filled - centre) / width)[:, numbers], (C.least_axis * self.space.spacing / width)[numbers]
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(points) + np.diag(least**2 + 1e-5))
        return Frame(centre, width, (axes * np.sqrt(12 * variances)).T)

    def __call__(self, points: Array, frame: Frame) -> Encoded:
        """An inactive number sits at its centre, so that the parameters shared between branches learn from all."""
        units, centre = points[:, self.numbers], frame.centre[self.numbers]
        if frame is self.whole and self._ratios.any():
            ratios = self._ratios + 1e-6
            units = units + C.input_warp * (np.log1p(units * ratios) / np.log1p(ratios) - units)
        present = ~np.isnan(units)
        x = np.where(present, (units - centre) / frame.width[self.numbers], 0)
        if len(frame.axes):
            x = x @ (frame.axes.T / np.sum(frame.axes**2, axis=1))
        places = (np.floor(points[:, self._categories] * self._levels) % MAX_LEVELS)[:, self._hot_owner]
        hot = (places == self._hot_level) - ~np.isnan(places) / self._levels[self._hot_owner]
        # A line, a parabola, and an exponential rise towards each bound. Each averages to about zero.
        t = (2 * x).clip(-2, 2)
        rise = np.exp(C.steepness * t.clip(-1, 1))
        parabola = (1.5 * t * t - 0.5) * present
        rises = [C.boundary * (np.exp(-C.steepness) * side - 0.5 / C.steepness) * present for side in (rise, 1 / rise)]
        basis = np.hstack([t * 3**0.5, parabola * C.quadratic, *rises, hot])
        trend = (t @ self._slopes + t**2 @ self._curvatures) * (frame is self.whole)
        coordinates = np.hstack([x, C.inactive * ~np.isnan(points[:, self._optional]), hot * 0.5**0.5])
        guides = np.zeros((len(points), self._searches))
        if self._guides and frame is self.whole:
            guides = self._guides(points).T
            trend = trend + C.guide_weight * guides.mean(axis=1)
        shared = [basis @ self._sums, C.trend_sd * trend[:, None], C.guide_sd * guides / max(1, self._searches) ** 0.5]
        return Encoded(coordinates, np.hstack([basis, *shared]), trend)


def _ratio(dimension: Dimension) -> float:
    """A plain range such as 1 to 100 usually acts partly by its logarithm. This is how far it is from linear."""
    if isinstance(dimension, Interval) and not (dimension.scale.log or dimension.scale.bell) and dimension.low > 0:
        return min(dimension.high / dimension.low, MAX_RATIO) - 1
    return 0.0


def _kind(dimension: Dimension) -> bytes:
    if isinstance(dimension, Choices):
        return identity(list(dimension.values))
    return identity([dimension.scale.start, dimension.scale.width, dimension.scale.bell, dimension.scale.log])
