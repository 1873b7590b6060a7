"""Monotone maps that make results easier for a Gaussian process to fit."""

from statistics import NormalDist

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.bayes.constants import C

_quantile = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def warp_losses(losses: Array) -> Array:
    known = ~np.isnan(losses)
    values, inverse, counts = np.unique(losses[known], return_inverse=True, return_counts=True)
    if len(values) < 2:
        return np.where(known, 0.0, 1.0)
    shares = (np.cumsum(counts) - counts / 2) / counts.sum()
    quantiles = _quantile(shares)
    middle = max(1, int(np.searchsorted(shares, C.keep).clip(max=len(values) - 1)))
    gaps = values[: middle + 1] / 2 - values[middle] / 2
    gaps /= -gaps[0] or 1
    base = quantiles - quantiles[middle]
    kept = gaps * np.sqrt((base[: middle + 1] ** 2 @ counts[: middle + 1]) / (gaps**2 @ counts[: middle + 1]))
    warped = base * C.tail
    warped[: middle + 1] = kept + C.rankmix * (base[: middle + 1] - kept)
    result = np.full(len(losses), warped[-1] + 0.1 * (warped[-1] - warped[0]))
    result[known] = warped[inverse]
    return (result - result.mean()) / result.std() - C.offset


def warp_excess(excess: Array) -> Array:
    """Keeps zero, where a requirement starts to be broken, and tames outliers."""
    size = np.maximum(np.median(np.abs(excess)), np.abs(excess).max() * 1e-12)
    squashed = np.arcsinh(excess / size)
    return squashed / np.sqrt((squashed**2).mean())
