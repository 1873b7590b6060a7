"""Which trials a model sees, and what it is to learn from them."""

from typing import NamedTuple

import numpy as np

from hptune.space.dimensions import Array
from hptune.strategies.base import History
from hptune.strategies.bayes.constants import C
from hptune.strategies.bayes.estimates import final_losses
from hptune.strategies.bayes.features import Features, Frame
from hptune.strategies.bayes.model import Data
from hptune.strategies.bayes.warping import warp_errors, warp_excess, warp_losses

FAILURE = -1  # the key of the limit that says where trials fail; a requirement's is its index


class Evidence(NamedTuple):
    frame: Frame
    losses: list[Data]  # one for each metric
    limits: dict[int, Data]  # below zero where a trial counts
    counted: Array  # which points of `losses` succeeded and met every requirement
    leaders: Array  # points that are worth varying


def gather(history: History, rows: Array, features: Features, local: bool, rng: np.random.Generator) -> Evidence:
    """From finished `rows`: those near the leader if `local`, else the best and a sample of the others."""
    losses, errors = final_losses(history, rows)
    order = _best_first(losses, history.excess[rows], rng)
    if local:
        if len(order) > C.cap and rng.random() < C.thin:
            cell = C.cell_low * (C.cell_high / C.cell_low) ** rng.random()
            filled = np.nan_to_num(history.points[rows[order]], nan=-1)
            cells = np.floor((filled - filled[0]) / cell + 0.5) @ rng.random(len(filled[0]))
            order = order[np.sort(np.unique(cells.round(9), return_index=True)[1])]
            if rng.random() < C.niche:
                order = order[min(len(order) // 2, int(C.niche_depth ** rng.random())) :]
            if rng.random() < C.elite:
                order = order[: C.cap]
        points = history.points[rows[order]]
        steps = np.nan_to_num(points - points[0])
        gaps = np.where(features.space.ordered, steps * steps, 0.25 * (steps != 0)).sum(axis=1)
        order = order[np.sort(np.argsort(gaps)[: min(C.cap, max(8, int(C.local_share * len(rows))))])]
    elif len(rows) > C.cap:
        best, rest = order[: C.cap // 8], order[C.cap // 8 :]
        # Early trials roamed, and late ones crowd together, so the sample leans to the early ones.
        order = np.append(best, rest[np.argsort(rng.random(len(rest)) * (rows[rest] + C.cap))[: C.cap - len(best)]])
    points, excess, losses, errors = (
        history.points[rows[order]],
        history.excess[rows[order]],
        losses[order],
        errors[order],
    )
    frame, failed = features.around(points) if local else features.whole, np.isnan(losses[:, 0])

    limits = (
        {FAILURE: Data(features, frame, points, np.where(failed, 1.0, -1.0))}
        if failed.any() and C.fail_model
        else {}
    )
    for index, column in enumerate(excess.T):
        if (known := ~np.isnan(column)).any():
            limits[index] = Data(features, frame, points[known], warp_excess(column[known]))
    keep = ~failed if C.fail_y < 0 and not failed.all() else np.ones(len(order), dtype=bool)
    targets = [
        Data(features, frame, points[keep], y := warp_losses(column), warp_errors(errors[keep], column, y) ** 2)
        for column in losses[keep].T
    ]
    return Evidence(frame, targets, limits, (~failed & ~(excess > 0).any(axis=1))[keep], points[: C.parents])


def _best_first(losses: Array, excess: Array, rng: np.random.Generator) -> Array:
    """Failures last; by broken requirements, then by loss. In a trade-off, by the best place under random weights."""
    merit = losses[:, 0]
    if losses.shape[1] > 1:
        ranks = np.argsort(np.argsort(losses, axis=0), axis=0) + 1
        weights = rng.dirichlet(np.full(losses.shape[1], 0.5), size=(C.parents, 1))
        places = np.argsort(np.argsort((ranks * weights).max(axis=2), axis=1), axis=1)
        merit = (places + np.linspace(0, 0.9, C.parents)[:, None]).min(axis=0)
    return np.lexsort([merit, np.fmax(excess, 0).sum(axis=1), np.isnan(losses[:, 0])])
