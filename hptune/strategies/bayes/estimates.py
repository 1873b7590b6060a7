"""What a trial that was stopped early would have ended at."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.constants import C


def final_losses(history: History, rows: Array) -> tuple[Array, Array]:
    """The losses of `rows`, with estimates for the stopped ones, and the standard errors of those."""
    losses, errors = history.losses[rows], np.zeros(len(rows))
    if not history.stopped:
        return losses, errors
    whole, stopped = (np.flatnonzero(np.isin(rows, list(curves))) for curves in (history.curves, history.stopped))
    if not len(whole) or not len(stopped):
        return losses, errors
    whole = whole[np.argsort(losses[whole, 0])[: C.whole_curves]]
    curves = np.array([history.curves[row] for row in rows[whole]])
    partial = np.array([history.stopped[row] for row in rows[stopped]])
    scale, lasts = np.abs(curves).max(initial=0) or 1, np.sum(~np.isnan(partial), axis=1) - 1
    for last in np.unique(lasts[lasts >= 0]):
        known, asked = (_level_and_gain(each / scale, last) for each in (curves, partial[lasts == last]))
        estimates, error = _regress(known, losses[whole, 0] / scale, asked)
        losses[stopped[lasts == last], 0], errors[stopped[lasts == last]] = estimates * scale, error * scale
    return losses, errors


def _level_and_gain(curves: Array, checkpoint: int) -> Array:
    level = curves[:, checkpoint]
    return np.column_stack([level, 2 * (level - curves[:, max(0, checkpoint - 2)])])


def _regress(known: Array, finals: Array, asked: Array) -> tuple[Array, float]:
    """Bayesian regression. Its prior, which rules while curves are few or scattered, is that all gain alike."""
    centre, gains = known.mean(axis=0), finals - known[:, 0]
    x, y, freedom = known - centre, gains - gains.mean(), max(1, len(known) - 1)
    variance = doubt = y @ y / freedom + 1e-30
    for _ in range(3):
        weights = np.linalg.pinv(x.T @ x + variance * np.eye(2)) @ x.T @ y
        variance = (np.sum((y - x @ weights) ** 2) + doubt / 2 / len(x)) / freedom
    estimates = asked[:, 0] + gains.mean() + (asked - centre) @ weights
    # It was stopped for lagging, so an estimate that beats the best is wrong.
    return finals.min() + np.abs(estimates - finals.min()), float(np.sqrt(variance))
