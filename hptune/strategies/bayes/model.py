"""A Gaussian process: a Matérn-3/2 kernel with a length scale for each parameter, plus additive terms and their pairs.

The formulas are those of Rasmussen and Williams, Gaussian Processes for Machine Learning, chapters 2 and 5.
"""

from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.bayes.features import Encoded, Features, Frame
from hptune.strategies.constants import C

JITTER = 1e-8  # of the largest variance, so that the covariance can always be factored
VARIANCES = len(C.variances)


class Data(NamedTuple):
    features: Features
    frame: Frame
    points: Array
    y: Array
    doubt: Array | float = 0.0  # noise variance that some points have on top


class Kernel:
    """`theta` holds the length scales and then the variances, as logarithms less their prior means."""

    def __init__(self, data: Data, theta: Array | None = None) -> None:
        self._features = features = data.features
        self._doubt, self._active = data.doubt, features.active(data.points)
        unordered = ~features.space.ordered
        self._usual = features.company / 6 * np.exp(C.category_length * unordered)
        effects = np.exp(C.category_effect * unordered + C.parent_effect * features.parents)
        self._effects = effects / np.sqrt(features.company)
        self.set(np.zeros(len(features.space) + VARIANCES) if theta is None else theta)

    def set(self, theta: Array) -> None:
        features, lengths = self._features, theta[:-VARIANCES]
        self.lengths = self._usual * np.exp(lengths)
        self.signal, additive, twin, self.noise = np.exp(theta[-VARIANCES:] + np.array(C.variances))
        # A parameter with a short length scale matters, so its additive terms get more of the variance too.
        own = (np.sqrt(additive) * self._effects * np.exp(-C.tie * lengths))[features.basis_owners]
        self._weights = np.append(own, np.full(features.twins.shape[1], np.sqrt(twin / self._active)))
        self._stretch = 3**0.5 / self.lengths[features.owners]

    def scale(self, encoded: Encoded) -> Encoded:
        return Encoded(encoded.coordinates * self._stretch, encoded.basis * self._weights)

    def __call__(self, a: Encoded, b: Encoded, r: Array | None = None) -> Array:
        """`r`, the distances, is overwritten."""
        r = _distances(a.coordinates, b.coordinates) if r is None else r
        covariance = r + 1
        covariance *= np.exp(np.subtract(np.log(self.signal), r, out=r), out=r)
        covariance += _with_pairs(np.matmul(a.basis, b.basis.T, out=r))
        return covariance

    def noisy(self, covariance: Array, rows: int) -> Array:
        """With noise on the first `rows` of the diagonal."""
        diagonal = np.full(len(covariance), JITTER * covariance.diagonal().max())
        diagonal[:rows] += self.noise + self._doubt
        return covariance + np.diag(diagonal)

    def gradient(self, encoded: Encoded, y: Array) -> Array:
        """Of the log marginal likelihood, by theta."""
        features, (z, basis) = self._features, self.scale(encoded)
        r = _distances(z, z)
        decay = self.signal * np.exp(-r)
        matern, additive = (1 + r) * decay, basis @ basis.T
        inverse = np.linalg.inv(self.noisy(matern + _with_pairs(additive), len(y)))
        alpha = inverse @ y
        w = np.outer(alpha, alpha) - inverse
        pull = w * decay
        by_coordinate = pull.sum(axis=0) @ (z * z) - np.einsum("ij,ij->j", z, pull @ z)
        by_basis = np.einsum("ij,ij->j", basis, (w * (1 + 2 * C.pairs * additive)) @ basis)
        by_own, by_twin = by_basis[: len(features.basis_owners)], by_basis[len(features.basis_owners) :]
        lengths = np.bincount(features.owners, by_coordinate, len(self.lengths))
        lengths = lengths - C.tie * np.bincount(features.basis_owners, by_own, len(self.lengths))
        return np.append(
            lengths, np.array([np.vdot(w, matern), by_own.sum(), by_twin.sum(), self.noise * np.trace(w)]) / 2
        )


def _with_pairs(additive: Array) -> Array:
    total = C.pairs * additive
    total += 1
    total *= additive
    return total


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def _distances(a: Array, b: Array) -> Array:
    squares: Array = a @ (-2 * b.T)
    squares += _squares(a)[:, None]
    squares += _squares(b)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def fit(data: Data, steps: int | None = None) -> Array:
    """The most probable theta under normal priors, by Rprop, which needs neither a line search nor SciPy."""
    kernel, encoded = Kernel(data), data.features(data.points, data.frame)
    sd = np.append(np.full(len(kernel.lengths), C.length_sd), C.variance_sds)
    theta, step, previous = np.zeros(len(sd)), C.first_step * sd, np.zeros(len(sd))
    for _ in range(steps or C.steps):
        direction = np.sign(kernel.gradient(encoded, data.y) - theta / sd**2)
        step *= np.where(direction * previous < 0, 0.5, 1.2)
        theta, previous = (theta + direction * step).clip(-5 * sd, 5 * sd), direction
        kernel.set(theta)
    return theta


class Process:
    """The posterior. `pending` points count as seen, at their predicted means: that only removes variance."""

    def __init__(self, data: Data, theta: Array | None, pending: Array | None = None) -> None:
        self.data, self.kernel, n = data, Kernel(data, theta), len(data.y)
        points = data.points if pending is None else np.vstack([data.points, pending])
        self._seen = self.kernel.scale(data.features(points, data.frame))
        covariance = self.kernel(self._seen, self._seen)
        self._whiten = np.linalg.inv(np.linalg.cholesky(self.kernel.noisy(covariance, n))).T
        self._alpha = self._whiten[:, :n] @ (data.y @ self._whiten[:n, :n])
        self.fitted: Array = covariance @ self._alpha  # the means at the points, and then at the pending ones

    def mean(self, encoded: Encoded) -> Array:
        return self.kernel(self.kernel.scale(encoded), self._seen) @ self._alpha

    def predict(self, encoded: Encoded) -> tuple[Array, Array, Array, Array]:
        """Means, variances, and the distances in length scales to the first point and to the nearest."""
        scaled = self.kernel.scale(encoded)
        r = _distances(scaled.coordinates, self._seen.coordinates)
        first, nearest = r[:, 0].copy(), r.min(axis=1)
        cross, prior = self.kernel(scaled, self._seen, r), self.kernel.signal + _with_pairs(_squares(scaled.basis))
        return cross @ self._alpha, prior - _squares(cross @ self._whiten), first, nearest

    def covariance(self, encoded: Encoded) -> Array:
        scaled = self.kernel.scale(encoded)
        white = self.kernel(scaled, self._seen) @ self._whiten
        return self.kernel(scaled, scaled) - white @ white.T

    def left_out(self) -> Array:
        """Each point's mean as the other points predict it."""
        return self.data.y - self._alpha / _squares(self._whiten)
