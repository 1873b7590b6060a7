"""A Gaussian process."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.bayes.constants import C
from hptune.strategies.bayes.features import Features

JITTER = 1e-7


def _distances(a: Array, b: Array) -> Array:
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


class Kernel:
    def __init__(self, features: Features, theta: Array) -> None:
        self.features = features
        self.signal, self.additive, self.noise = np.exp(theta[-3:])
        self.stretch = np.exp(-theta[:-3])[features.owners] * (3 if C.rough else 5) ** 0.5
        relevance = np.exp(-2 * C.tie * (theta[:-3] - prior(features)[0][:-3]))
        self.weights = np.sqrt(self.additive * relevance / features.active)[features.basis_owners]

    def scale(self, raw: tuple[Array, Array]) -> tuple[Array, Array]:
        return raw[0] * self.stretch, raw[1] * self.weights

    def __call__(self, a: tuple[Array, Array], b: tuple[Array, Array]) -> Array:
        r = _distances(a[0], b[0])
        k = 1 + r if C.rough else (r / 3 + 1) * r + 1
        k *= np.exp(np.subtract(np.log(self.signal), r, out=r), out=r)
        k += a[1] @ b[1].T
        return k


def prior(features: Features) -> tuple[Array, Array]:
    length = (
        C.length
        + C.length_power * np.log(features.active / 6)
        + C.cat_length * features.categorical
        + C.parent_length * features.parents
    )
    return np.append(length, [C.signal, C.add, C.noise]), np.append(
        np.full(features.size, C.length_sd), [C.signal_sd, C.add_sd, C.noise_sd]
    )


def fit(features: Features, points: Array, y: Array, rng) -> Array:
    raw, (mean, sd), n = features(points), prior(features), len(y)
    mean = mean + C.jitter * sd * rng.standard_normal(len(sd))
    theta, step, previous = mean.copy(), 0.3 * sd, np.zeros(len(mean))
    base, root, eye = prior(features)[0][:-3], (3 if C.rough else 5) ** 0.5, np.eye(n)
    for _ in range(C.steps):
        signal, additive, noise = np.exp(theta[-3:])
        z = raw[0] * (np.exp(-theta[:-3]) * root)[features.owners]
        basis = (
            raw[1]
            * np.sqrt(additive / features.active * np.exp(-2 * C.tie * (theta[:-3] - base)))[features.basis_owners]
        )
        r = _distances(z, z)
        decay = signal * np.exp(-r)
        slope = decay if C.rough else (1 + r) * decay / 3
        matern = (1 + r) * decay if C.rough else 3 * slope + r * r * decay / 3
        inverse = np.linalg.inv(matern + basis @ basis.T + (noise + JITTER) * eye)
        alpha = inverse @ y
        w = np.outer(alpha, alpha) - inverse
        g = w * slope
        by_coordinate = g.sum(axis=0) @ (z * z) - np.einsum("ij,ij->j", z, g @ z)
        by_basis = np.einsum("ij,ij->j", basis, w @ basis)
        gradient = (mean - theta) / sd**2
        gradient[:-3] += np.bincount(features.owners, by_coordinate, features.size)
        gradient[:-3] -= C.tie * np.bincount(features.basis_owners, by_basis, features.size)
        gradient[-3:] += np.vdot(w, matern) / 2, by_basis.sum() / 2, noise * np.trace(w) / 2
        direction = np.sign(gradient)
        turn = direction * previous
        step *= np.where(turn > 0, 1.2, np.where(turn < 0, 0.5, 1))
        theta = (theta + direction * step).clip(mean - 4 * sd, np.minimum(mean + 4 * sd, 6))
        previous = direction
    return theta


class Process:
    def __init__(self, features: Features, theta: Array, points: Array, y: Array, pending: Array) -> None:
        self.features, self.kernel, n = features, Kernel(features, theta), len(y)
        self._seen = self.kernel.scale(features(np.vstack([points, pending])))
        covariance = self.kernel(self._seen, self._seen)
        noise = (
            np.append(np.full(n, self.kernel.noise), np.zeros(len(pending))) + JITTER * covariance.diagonal().max()
        )
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance + np.diag(noise))).T
        self._white = np.append(y @ self._whiten[:n, :n], np.zeros(len(pending)))
        self.fitted = covariance @ (self._whiten @ self._white)

    def predict(self, points: Array) -> tuple[Array, Array]:
        scaled = self.kernel.scale(self.features(points))
        v = self.kernel(scaled, self._seen) @ self._whiten
        variance = self.kernel.signal + np.einsum("ij,ij->i", scaled[1], scaled[1]) - np.einsum("ij,ij->i", v, v)
        return v @ self._white, np.sqrt(np.maximum(variance, 1e-12))

    def covariance(self, points: Array) -> Array:
        scaled = self.kernel.scale(self.features(points))
        v = self.kernel(scaled, self._seen) @ self._whiten
        return self.kernel(scaled, scaled) - v @ v.T
