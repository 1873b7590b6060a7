"""One parameter's map between the unit interval and its values, a whole array at a time."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hptune.space.scales import Lattice, Scale
from hptune.values import identity, is_number, spell

Array = NDArray[Any]

RANGE_SHARES = 9  # a range weighs at most as much as this many of the values in its `also`
DIGITS = 10  # continuous values are rounded, so that they survive the way to the unit interval and back


class Interval:
    """Numbers between two bounds: all of them, or those on a lattice."""

    ordered = True

    def __init__(self, scale: Scale, low: float, high: float, lattice: Lattice | None = None) -> None:
        self.scale, self.low, self.high, self.lattice = scale, low, high, lattice
        self.discrete = lattice is not None
        self.whole = lattice is not None and isinstance(lattice.step, int)
        steps = lattice.last - lattice.first if lattice else math.inf
        self.size = int(steps) + 1 if math.isfinite(steps) else None
        if not lattice:
            start, end = scale.values(np.array([0.0, 1.0])).clip(low, high).tolist()
            self._decimals = DIGITS - math.floor(math.log10(end - start))
            self._digits = max(DIGITS, self._decimals + math.ceil(math.log10(abs(end) or 1)))

    def snap(self, units: Array) -> Array:
        if not self.lattice:
            return units
        nearest = self.lattice.nearest(self.scale.values(units))
        return self.scale.units(self.lattice.origin + nearest * self.lattice.step)

    def decode(self, units: Array) -> list[Any]:
        return self._tidy(self.scale.values(units))

    def _tidy(self, values: Array) -> list[Any]:
        if self.lattice:
            return [self.lattice.value(k) for k in self.lattice.nearest(values).tolist()]
        if self.scale.log or self._decimals > 300:
            values = np.array([float(f"{value:.{self._digits}g}") for value in values.tolist()])
        else:
            values = values.round(self._decimals) + 0.0  # the sum turns -0.0 into 0.0
        return values.clip(self.low, self.high).tolist()

    def encode(self, values: Sequence[Any]) -> Array:
        return self.scale.units(np.array(values, dtype=float))

    def contains(self, value: Any) -> bool:
        return is_number(value) and self.low <= value <= self.high and (value > 0 or not self.scale.log)

    def admit(self, value: Any) -> Any:
        """`value` in this dimension's own number type."""
        if not self.contains(value) or (self.whole and value % 1):
            kind = "a whole number" if self.whole else "a number"
            raise ValueError(f"{spell(value)} is not {kind} from {self.low:g} to {self.high:g}")
        return int(value) if self.whole else float(value)

    def value(self, index: int) -> Any:
        assert self.lattice
        return self.lattice.value(self.lattice.first + index)

    def examples(self) -> list[Any]:
        """Values that show every kind there is."""
        return self.decode(np.array([0.5]))

    def spaced(self, points: int) -> list[Any]:
        """Evenly spaced values with both ends, or quantiles where an end is open."""
        if self.high == math.inf or self.low == (0 if self.scale.log else -math.inf):
            values = self.decode((np.arange(points) + 0.5) / points)
        else:
            ends = (self.value(0), self.value(self.size - 1)) if self.size else (self.low, self.high)
            values = self._tidy(
                (np.geomspace if self.scale.log else np.linspace)(float(ends[0]), float(ends[1]), points)
            )
            values[0], values[-1] = ends
        return list(dict.fromkeys(values))


class Choices:
    """A list of values, each with an equal share of the unit interval. Numbers lie in order of size."""

    discrete = True

    def __init__(self, values: Sequence[Any], within: Interval | None = None) -> None:
        self.written, self.within, self.size = values, within, len(values)
        self.ordered = all(map(is_number, values))
        self.values = sorted(values) if self.ordered else values
        self._places = {identity(value): place for place, value in enumerate(self.values)}
        self._numbers = {value: place for place, value in enumerate(self.values) if is_number(value)}

    def places(self, units: Array) -> Array:
        return np.minimum((units * self.size).astype(int), self.size - 1)

    def _place(self, value: Any) -> int | None:
        """Where `value` lies. 1 stands for 1.0 unless both are listed."""
        place = self._places.get(identity(value))
        return self._numbers.get(value) if place is None and is_number(value) else place

    def snap(self, units: Array) -> Array:
        return (self.places(units) + 0.5) / self.size

    def decode(self, units: Array) -> list[Any]:
        return [self.values[place] for place in self.places(units).tolist()]

    def encode(self, values: Sequence[Any]) -> Array:
        if self.within:
            return (np.interp(values, self.values, np.arange(self.size)) + 0.5) / self.size
        return (np.array([self._place(value) for value in values], dtype=float) + 0.5) / self.size

    def contains(self, value: Any) -> bool:
        return self.within.contains(value) if self.within else self._place(value) is not None

    def admit(self, value: Any) -> Any:
        """`value` as the list spells it."""
        if self.within:
            return self.within.admit(value)
        if (place := self._place(value)) is None:
            raise ValueError(f"{spell(value)} is not among {spell(self.written[:20])}")
        return self.values[place]

    def value(self, index: int) -> Any:
        return self.written[index]

    def examples(self) -> list[Any]:
        return list(self.values)


class Extended:
    """A range and the special values of `also`, each of which has a stretch of the unit interval beside it.

    Numbers up to the range's low end lie before it, and all other values after it.
    """

    ordered = True

    def __init__(self, interval: Interval, inner: Interval | Choices, also: Sequence[Any]) -> None:
        """`inner` is the interval, or what `points` keeps of it."""
        before = sorted(value for value in also if is_number(value) and value <= interval.low)
        self.also = Choices([*before, *(value for value in also if not is_number(value) or value > interval.low)])
        self.inner, self.scale, self.whole, self.discrete = inner, interval.scale, interval.whole, inner.discrete
        self.size = inner.size and inner.size + len(also)
        share = 1 / (min(inner.size or RANGE_SHARES, RANGE_SHARES) + len(also))
        self._before, self._share, self._width = len(before), share, 1 - len(also) * share
        self._start = len(before) * share
        places = np.arange(len(also))
        self._centres = (places + 0.5) * share + self._width * (places >= len(before))

    def _places(self, units: Array) -> Array:
        """Which special value each lies on, or -1 within the range."""
        below, end = units < self._start, self._start + self._width
        above = (units > end) & (self._before < self.also.size)
        after = self._before + ((units - end) / self._share).astype(int)
        before = np.minimum((units / self._share).astype(int), self._before - 1)
        return np.select([below, above], [before, np.minimum(after, self.also.size - 1)], -1)

    def _inner_units(self, units: Array) -> Array:
        return ((units - self._start) / self._width).clip(0, 1)

    def snap(self, units: Array) -> Array:
        places = self._places(units)
        inside = self._start + self._width * self.inner.snap(self._inner_units(units)) if self.discrete else units
        return np.where(places < 0, inside, self._centres[places])

    def decode(self, units: Array) -> list[Any]:
        pairs = zip(self._places(units).tolist(), self.inner.decode(self._inner_units(units)), strict=True)
        return [value if place < 0 else self.also.values[place] for place, value in pairs]

    def encode(self, values: Sequence[Any]) -> Array:
        special = np.array([self.also.contains(value) for value in values], dtype=bool)
        units = np.empty(len(values))
        units[special] = self._centres[self.also.places(self.also.encode(list(compress(values, special))))]
        units[~special] = self._start + self._width * self.inner.encode(list(compress(values, ~special)))
        return units

    def contains(self, value: Any) -> bool:
        return self.inner.contains(value) or self.also.contains(value)

    def admit(self, value: Any) -> Any:
        try:
            return (self.also if self.also.contains(value) else self.inner).admit(value)
        except ValueError as error:
            raise ValueError(f"{error}, nor among {spell(self.also.written)}") from None

    def value(self, index: int) -> Any:
        assert self.inner.size
        if self._before <= index < self._before + self.inner.size:
            return self.inner.value(index - self._before)
        return self.also.values[index if index < self._before else index - self.inner.size]

    def examples(self) -> list[Any]:
        return [*self.inner.examples(), *self.also.values]


Dimension = Interval | Choices | Extended
