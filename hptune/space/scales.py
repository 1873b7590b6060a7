"""What a range is made of: a distribution, and perhaps a lattice to which its draws are rounded."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAIL = 1e-5  # the share of a normal that is cut from an open end, since searches like to try the ends


class Scale:
    """A distribution's quantile function and its inverse: uniform or normal, in the value or its logarithm."""

    def __init__(self, low: float, high: float, log: bool = False, bell: tuple[float, float] | None = None) -> None:
        self.log, self.bell = log, bell
        if bell and low > (math.exp(bell[0]) if log else bell[0]):
            self.bell = bell[0], -bell[1]  # mirrored, since floats resolve the lower tail far better
        with np.errstate(divide="ignore", invalid="ignore"):
            start, end = self._flatten(np.array([low, high], dtype=float)).tolist()
        if not 0 < abs(end - start) < math.inf:
            raise ValueError("no values can be drawn between these bounds. Check low and high")
        cut = TAIL * (end - start)
        self.start = start + cut * (low == (0 if log else -math.inf))
        self.width = end - cut * (high == math.inf) - self.start

    def _flatten(self, values: NDArray[Any]) -> NDArray[Any]:
        flat = np.log(values) if self.log else values
        if self.bell:
            from scipy.special import ndtr

            flat = ndtr((flat - self.bell[0]) / self.bell[1])
        return flat

    def units(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.clip((self._flatten(values) - self.start) / self.width, 0, 1)

    def values(self, units: NDArray[Any]) -> NDArray[Any]:
        flat = self.start + units * self.width
        if self.bell:
            from scipy.special import ndtri

            flat = self.bell[0] + self.bell[1] * ndtri(flat)
        return np.exp(flat) if self.log else flat


class BetaScale(Scale):
    """The beta distribution, whose two shape parameters take the place of a bell's."""

    def __init__(self, a: float, b: float) -> None:
        self.log, self.bell, self.start, self.width = False, (a, b), 0, 1

    def _flatten(self, values: NDArray[Any]) -> NDArray[Any]:
        from scipy.special import betainc

        return betainc(*self.bell or (), values.clip(0, 1))

    def values(self, units: NDArray[Any]) -> NDArray[Any]:
        from scipy.special import betaincinv

        return betaincinv(*self.bell or (), units)


class Lattice:
    """The values `origin + k * step`, for k from `first` to `last`. Either end may be infinite."""

    def __init__(self, origin: float, step: float, first: float, last: float) -> None:
        self.origin, self.step, self.first, self.last = origin, step, first, last
        self.decimals = max(-int(Decimal(str(number)).as_tuple().exponent) for number in (origin, step))

    def nearest(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.clip(np.rint((values - self.origin) / self.step), float(self.first), float(self.last))

    def value(self, k: float) -> float:
        return round(self.origin + int(min(max(k, self.first), self.last)) * self.step, self.decimals) + 0
