"""What a candidate promises: its expected improvement, times the chance that it counts."""

import math
from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import latin_hypercube
from hptune.strategies.bayes.features import Encoded
from hptune.strategies.bayes.model import Process

SLICES = 24  # for each metric beyond the first
TOUCHING = 0.04  # length scales, below which all distances to a trial are alike

# numpy has no error function, and importing SciPy's takes longer than a short search does.
_LOW, _HIGH, _STEP = -30.0, 10.0, 0.02
_Z = np.arange(_LOW, _HIGH + 2.5 * _STEP, _STEP)
_CDF = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _Z.tolist()])
_LOG_CDF, _LOG_GAIN = np.log(_CDF), np.log(_Z * _CDF + np.exp(-(_Z**2) / 2) / math.sqrt(2 * math.pi))


class Scoring(NamedTuple):
    """The weights in a score. constants.py says what each is."""

    exploration: float
    margin: float = 0.0
    locality: float = 0.0
    novelty: float = 0.0
    latent: bool = False  # whether only the true loss can improve, so that a lucky draw of the noise is worth nothing


def _look_up(table: Array, z: Array) -> Array:
    """Interpolated, and still falling below the table so that hopeless candidates keep their order."""
    place = (np.minimum(np.maximum(z, _LOW), _HIGH) - _LOW) / _STEP
    below = place.astype(int)
    return table[below] + (place - below) * (table[below + 1] - table[below]) + np.minimum(z - _LOW, 0)


def log_cdf(z: Array) -> Array:
    return _look_up(_LOG_CDF, z)


class Acquisition:
    """Hypervolume is cut into slices along every metric but the first. Within a slice, a gain is an ordinary
    improvement of the first metric over the front's height there. With one metric there is one slice.
    """

    def __init__(
        self,
        losses: list[Process],
        limits: list[Process],
        counted: Array,
        rng: np.random.Generator,
        scoring: Scoring,
    ) -> None:
        """A limit holds where its model is below zero. `counted` marks the modelled points that keep them all."""
        self._losses, self._limits, self._scoring = losses, limits, scoring
        self._noise = np.array([[model.kernel.noise] for model in losses + limits])
        self._noise[: len(losses)] *= not scoring.latent
        fitted = np.column_stack([model.fitted for model in losses])
        reference = fitted.max(axis=0)
        low = fitted.min(axis=0)[1:] - 0.3
        self._slices = low + latin_hypercube(rng, SLICES * (len(losses) - 1) or 1, len(low)) * (reference[1:] - low)
        self._heights = np.full(len(self._slices), reference[0])
        self._any = bool(counted.any())
        self._lower(fitted[: len(counted)][counted])
        self._lower(fitted[len(counted) :] if not limits else fitted[:0])

    def _lower(self, reached: Array) -> None:
        covers = (reached[:, None, 1:] <= self._slices).all(axis=2)
        self._heights = np.minimum(self._heights, np.where(covers, reached[:, :1], np.inf).min(axis=0, initial=np.inf))

    def _predict(self, encoded: Encoded) -> tuple[Array, Array, Array]:
        """Means and variances, each models by candidates; and a bonus for lying near the best but on no trial."""
        predictions = [model.predict(encoded) for model in self._losses + self._limits]
        means, variances, to_best, to_nearest = np.stack(predictions, axis=1)
        bonus = self._scoring.novelty * np.log(np.hypot(to_nearest[0], TOUCHING)) - self._scoring.locality * to_best[0]
        return means, variances, bonus

    def __call__(self, encoded: Encoded) -> Array:
        return self._score(*self._predict(encoded))

    def _score(self, means: Array, variances: Array, bonus: Array) -> Array:
        """In the logarithm."""
        metrics = len(self._losses)
        sds = np.sqrt(np.maximum(variances, 1e-12) + self._noise)
        sds[:metrics] *= self._scoring.exploration
        chance: Array = (
            _look_up(_LOG_CDF, -means[metrics:] / sds[metrics:]).sum(axis=0) if self._limits else np.zeros(1)
        )
        if not self._any and self._limits:
            return chance
        z = (self._heights[:, None] - self._scoring.margin - means[0]) / sds[0]
        gains = np.log(sds[0] * np.maximum(z / _HIGH, 1)) + _look_up(_LOG_GAIN, z)
        for edges, mean, sd in zip(self._slices.T, means[1:], sds[1:], strict=False):
            gains += _look_up(_LOG_CDF, (edges[:, None] - mean) / sd)
        top = gains.max(axis=0)
        return chance + bonus + (top if metrics == 1 else top + np.log(np.exp(gains - top).sum(axis=0)))

    def batch(self, encoded: Encoded, size: int, weights: Array) -> list[int]:
        """Pick candidates one by one, each time as if the last had run and met its prediction."""
        means, variances, bonus = self._predict(encoded)
        covariances = [model.covariance(encoded) for model in self._losses]
        factors = np.zeros((len(covariances), size, means.shape[1]))
        picks: list[int] = []
        for turn in range(min(size, means.shape[1])):
            scores = self._score(means, variances, bonus) + weights
            scores[picks] = -np.inf
            picks.append(pick := int(scores.argmax()))
            for covariance, factor, variance in zip(covariances, factors, variances, strict=False):
                factor[turn] = (covariance[pick] - factor[:turn, pick] @ factor[:turn]) / np.sqrt(
                    max(variance[pick], 0) + 1e-7
                )
                variance -= factor[turn] ** 2
            if (means[len(covariances) :, pick] < 0).all():
                self._lower(means[None, : len(covariances), pick])
        return picks
