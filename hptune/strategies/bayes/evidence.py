"""Which trials a model sees, and what it is to learn from them."""

from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.bayes.estimates import final_losses
from hptune.strategies.bayes.features import Features, Frame
from hptune.strategies.bayes.model import Data
from hptune.strategies.bayes.warping import warp_errors, warp_excess, warp_losses
from hptune.strategies.constants import C

FAILURE = -1  # the key of the limit that says where trials fail; a requirement's is its index


class Evidence(NamedTuple):
    frame: Frame
    losses: list[Data]  # one for each metric
    limits: dict[int, Data]  # below zero where a trial counts
    counted: Array  # which points of `losses` succeeded and met every requirement
    elite: Array  # points that are worth varying


def gather(history: History, rows: Array, features: Features, local: bool, rng: np.random.Generator) -> Evidence:
    """From finished `rows`: those near the best if `local`, else the best and a sample of the others."""
    losses, errors, gaps = final_losses(history, rows)
    noise = history.noise.get(rows.max(), 0.0)
    long = len(rows) > C.long_from
    order = _best_first(losses, history.excess[rows], rng)
    if local:
        order = order[_nearby(history.points[rows[order]], features.space.ordered, long, rng)]
    elif len(rows) > C.cap:
        best, rest = order[: C.cap // 8], order[C.cap // 8 :]
        # Early trials roamed, and late ones crowd together, so the sample leans to the early ones.
        order = np.append(best, rest[np.argsort(rng.random(len(rest)) * (rows[rest] + C.cap))[: C.cap - len(best)]])
    rows, losses, errors = rows[order], losses[order], errors[order] + noise
    gaps = None if gaps is None else gaps[order]
    points, excess, failed = history.points[rows], history.excess[rows], np.isnan(losses[:, 0])
    frame = features.around(points, long and rng.random() < C.turning) if local else features.whole

    limits = {FAILURE: Data(features, frame, points, np.where(failed, 1.0, -1.0))} if failed.any() else {}
    for index, column in enumerate(excess.T):
        if (known := ~np.isnan(column)).any():
            own_gaps = None if gaps is None else gaps[known]
            limits[index] = Data(features, frame, points[known], warp_excess(column[known]), gaps=own_gaps)
    targets = []
    for metric, column in enumerate(losses.T):
        warped = warp_losses(column)
        known_noise = warp_errors(errors, column, warped) ** 2
        # Further metrics are mostly prices, such as memory, of which the prior mean says nothing.
        targets.append(Data(features, frame, points, warped, known_noise, is_loss=metric == 0, gaps=gaps))
    return Evidence(frame, targets, limits, ~failed & ~(excess > 0).any(axis=1), points[: C.parents])


def _nearby(points: Array, ordered: Array, long: bool, rng: np.random.Generator) -> Array:
    """The indices of those nearest the first, in their own order, which is best first."""
    steps, indices = np.nan_to_num(points - points[0]), np.arange(len(points))
    if long and rng.random() < C.thinning:  # or a converged search would see one tiny spot only
        width = C.cells[0] * (C.cells[1] / C.cells[0]) ** rng.random()
        cells = np.floor(steps / width + 0.5) @ rng.random(len(ordered))
        indices = np.unique(cells.round(9), return_index=True)[1]
    gaps = np.where(ordered, steps[indices] ** 2, 0.25 * (steps[indices] != 0)).sum(axis=1)
    return np.sort(indices[np.argsort(gaps)[: min(C.cap, int(C.local_share * len(points)) + 2)]])


def _best_first(losses: Array, excess: Array, rng: np.random.Generator) -> Array:
    """Failures last; by broken requirements, then by loss. In a trade-off, by places under random weights."""
    merit = losses[:, 0]
    if losses.shape[1] > 1:
        ranks = np.argsort(np.argsort(losses, axis=0), axis=0) + 1
        weights = rng.dirichlet(np.full(losses.shape[1], 0.5), size=(C.parents, 1))
        places = np.argsort(np.argsort((ranks * weights).max(axis=2), axis=1), axis=1)
        merit = (places + np.linspace(0, 0.9, C.parents)[:, None]).min(axis=0)
    return np.lexsort([merit, np.fmax(excess, 0).sum(axis=1), np.isnan(losses[:, 0])])
