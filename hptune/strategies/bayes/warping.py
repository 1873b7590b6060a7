"""Monotone maps that make results easier for a Gaussian process to fit."""

from statistics import NormalDist

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.constants import C

_quantile = NormalDist().inv_cdf


def warp_losses(losses: Array) -> Array:
    """Standardised losses that no blow-up can flatten. A failure, NaN, lies beyond the worst.

    The best keep their spacing, and the others become the normal quantiles of their ranks, as in Vizier.
    """
    known = ~np.isnan(losses)
    values, inverse, counts = np.unique(losses[known], return_inverse=True, return_counts=True)
    warped = np.where(known, 0.0, 1.0)
    if len(values) > 1:
        shares = (np.cumsum(counts) - counts / 2) / len(inverse)
        kept = slice(1 + np.clip(np.searchsorted(shares, C.linear_share), 1, len(values) - 1))
        ranks = np.array([_quantile(share) for share in shares.tolist()])
        ranks -= ranks[kept][-1]
        gaps = values[kept] / 2 - values[kept][-1] / 2  # halved, so that no difference overflows
        gaps /= -gaps[0] or 1
        gaps *= np.sqrt((ranks[kept] ** 2 @ counts[kept]) / (gaps**2 @ counts[kept] or 1))
        levels = ranks.copy()
        levels[kept] = gaps
        warped[:] = levels[-1] + C.failure * (levels[-1] - levels[0])
        warped[known] = levels[inverse]
    return (warped - warped.mean()) / (warped.std() or 1)


def warp_errors(errors: Array, losses: Array, warped: Array) -> Array:
    """The standard errors of `losses` on the warped scale."""
    if not errors.any():
        return errors
    order = np.argsort(losses)[: np.sum(~np.isnan(losses))]
    ends = np.interp([losses - errors, losses + errors], losses[order], warped[order])
    low, high = ends.clip(warped.min(), warped.max())  # a slope between denormal losses can overflow
    return np.nan_to_num((high - low) / 2)


def warp_excess(excess: Array) -> Array:
    """Tames outliers and keeps zero, where a requirement starts to be broken."""
    sizes = np.abs(excess)
    squashed = np.arcsinh(excess / max(np.median(sizes), sizes.max() * 1e-12))
    return squashed / np.sqrt(np.mean(squashed**2))
