"""Which trials a model sees, and what it is to learn from them."""

from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.bayes.constants import C
from hptune.strategies.bayes.features import Features, Frame
from hptune.strategies.bayes.model import Data
from hptune.strategies.bayes.warping import warp_excess, warp_losses

FAILURE = -1  # the key of the limit that says where trials fail; a requirement's is its index


class Evidence(NamedTuple):
    frame: Frame
    losses: list[Data]  # one for each metric
    limits: dict[int, Data]  # below zero where a trial counts
    counted: Array  # which points of `losses` succeeded and met every requirement
    leaders: Array  # points that are worth varying


def gather(history: History, rows: Array, features: Features, local: bool, rng: np.random.Generator) -> Evidence:
    """From finished `rows`: those near a leader if `local`, else the best and a sample of the others."""
    finals = _with_estimates(history, rows) if history.stopped else history.losses
    rows = rows[_best_first(finals[rows], history.excess[rows], rng)]
    if local:
        steps = np.nan_to_num(history.points[rows] - history.points[rows[0]], nan=0)
        gaps = np.where(features.space.ordered, steps * steps, 0.25 * (steps != 0)).sum(axis=1)
        size = min(C.cap, max(8, int(C.local_share * len(rows))))
        rows = rows[np.sort(np.argsort(gaps, kind="stable")[:size])]
    elif len(rows) > C.cap:
        best, rest = rows[: C.cap // 8], rows[C.cap // 8 :]
        # Early trials roamed, and late ones crowd together, so the sample leans to the early ones.
        rows = np.append(best, rest[np.argsort(rng.random(len(rest)) * (rest + C.cap))[: C.cap - len(best)]])
    points, losses, excess = history.points[rows], finals[rows], history.excess[rows]
    frame, failed = features.around(points) if local else features.whole, np.isnan(losses[:, 0])
    limits = (
        {FAILURE: Data(features, frame, points, np.where(failed, 1.0, -1.0))}
        if failed.any() and C.fail_model
        else {}
    )
    for index, column in enumerate(excess.T):
        if (known := ~np.isnan(column)).any():
            limits[index] = Data(features, frame, points[known], warp_excess(column[known]))
    keep = ~failed if C.fail_y < 0 and not failed.all() else np.ones(len(rows), dtype=bool)
    targets = [Data(features, frame, points[keep], warp_losses(column[keep])) for column in losses.T]
    return Evidence(frame, targets, limits, (~failed & ~(excess > 0).any(axis=1))[keep], points[: C.parents])


def _best_first(losses: Array, excess: Array, rng: np.random.Generator) -> Array:
    """By broken requirements, then by loss; NaN sorts last. In a trade-off, by the best place under random weights."""
    order = losses[:, 0]
    if losses.shape[1] > 1:
        ranks = np.argsort(np.argsort(losses, axis=0), axis=0) + 1
        weights = rng.dirichlet(np.full(losses.shape[1], 0.5), size=(C.parents, 1))
        order = (
            np.argsort(np.argsort((ranks * weights).max(axis=2), axis=1), axis=1)
            + np.linspace(0, 0.9, C.parents)[:, None]
        )
        order = order.min(axis=0)
    return np.lexsort([order, np.fmax(excess, 0).sum(axis=1), np.isnan(losses[:, 0])])


def _with_estimates(history: History, rows: Array) -> Array:
    """The losses, with what each stopped trial would have ended at, going by the whole curves among `rows`."""
    losses = history.losses.copy()
    whole, stopped = (
        [row for row in rows.tolist() if row in curves] for curves in (history.curves, history.stopped)
    )
    if whole and stopped:
        curves, partial = (
            np.array([history.curves[row] for row in whole]),
            np.array([history.stopped[row] for row in stopped]),
        )
        finals, last = losses[whole, 0], (~np.isnan(partial)).sum(axis=1) - 1
        if curves.shape[1]:
            early = curves - curves.mean(axis=0)
            spread = (early**2).sum(axis=0) + 1e-300
            slope = ((finals - finals.mean()) @ early / spread * len(whole) + C.slope * C.slope_n) / (
                len(whole) + C.slope_n
            )
            slope = slope.clip(C.slope_min, 2)
            shift = np.quantile(finals[:, None] - slope * curves, C.gain_q, axis=0)
            estimates = shift[last] + slope[last] * losses[stopped, 0]
            if C.floor:
                estimates = np.maximum(estimates, finals.min() + C.floor * np.abs(estimates - finals.min()))
            losses[stopped, 0] = estimates
    return losses
