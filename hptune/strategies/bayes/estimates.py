"""What a trial that was cheap, or was stopped early, would have ended at."""

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.constants import C


def final_losses(history: History, rows: Array) -> tuple[Array, Array, Array | None]:
    """The losses of `rows` on the scale of whole trials, their standard errors, and their gaps as in model.py."""
    shares = history.shares[rows]
    if history.space.fidelity and (history.paid[rows] < 1).any():
        return _aligned(history.losses[rows], shares), np.zeros(len(rows)), np.log(shares) / np.log(C.cheap_share)
    losses, errors = _from_curves(history, rows)
    if history.folds:  # a mean of some folds errs as a sample's mean does
        return losses, errors, C.fold_gap * (1 / shares - 1)
    return losses, C.estimate_doubt * errors, None


def _aligned(losses: Array, shares: Array) -> Array:
    """Each fidelity's losses, moved so that its best ties with that of the highest. The model corrects the level."""
    known = ~np.isnan(losses[:, 0])
    highest = known & (shares == shares[known].max(initial=0))
    for share in np.unique(shares[known & ~highest]):
        level = known & (shares == share)
        losses[level] += losses[highest].min(axis=0) - losses[level].min(axis=0)
    return losses


def _from_curves(history: History, rows: Array) -> tuple[Array, Array]:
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
        if not history.folds:  # it was stopped for lagging, so an estimate that beats the best is wrong
            best = losses[whole[0], 0] / scale
            estimates = best + np.abs(estimates - best)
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
    return asked[:, 0] + gains.mean() + (asked - centre) @ weights, float(np.sqrt(variance))
