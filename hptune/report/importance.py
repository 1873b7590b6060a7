"""Which parameters mattered: total-effect variance shares of a model of the trials, over the whole space."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.storage.results import Results
from hptune.storage.trial import Trial
from hptune.strategies.bayes.features import Features
from hptune.strategies.bayes.model import Data, Process, fit

MIN_TRIALS = 12
MODELLED = 200  # trials at most, spread as evenly as they can be
CONSIDERED = 3000  # trials among which those are picked
MEASURED = 40  # parameters at most: those to which the model is most sensitive
DRAWS = 1024
FIT_STEPS = 14
EVIDENCE = 3.8  # standard errors by which left-out trials must be predicted; noise seldom gets that far
FENCE = 10  # interquartile ranges beyond which a result counts as a blow-up, and is clipped


@dataclass
class Analysis:
    """A log's comparable trials as arrays, and what they say about one metric."""

    space: Space
    trials: list[Trial]  # those with a result, best first
    points: Array
    losses: Array
    importance: dict[str, float]  # largest first; empty where the trials show no pattern
    model: Process | None = None


def space_of(results: Results, changes: dict[str, Any] | None = None) -> Space | None:
    """The log's space, perhaps with some parameters written anew."""
    from hptune.experiment.model import Experiment

    keys = {key: results.experiment[key] for key in ("args", "constraints", "strategy") if key in results.experiment}
    space = results.settings.space | (changes or {})
    try:
        return Experiment.model_validate({"space": space, **keys}).search_space
    except (ValueError, KeyError):  # a log that was edited, or written by other means, still gets its table
        return None


def analyse(results: Results, metric: int = 0) -> Analysis | None:
    """`metric` is an index into the goal's metrics."""
    if not (space := space_of(results)):
        return None
    goal = results.goal
    trials = results.ranked + [trial for trial in results.trials if trial.unranked == "require"]
    if len(trials) > CONSIDERED:
        earliest = sorted(trials, key=lambda trial: trial.number)[:MODELLED]  # where an adaptive search roamed
        sample = [*trials[:MODELLED], *earliest, *trials[:: len(trials) // CONSIDERED + 1]]
        trials = list({trial.number: trial for trial in sample}.values())
    trials = sorted(
        (t for t in trials if space.contains(t.params)), key=lambda trial: goal.losses(trial.metrics)[metric]
    )
    losses = np.array([goal.losses(trial.metrics)[metric] for trial in trials], dtype=float)
    found = Analysis(space, trials, space.snap(space.encode([trial.params for trial in trials])), losses, {})
    if len(trials) >= MIN_TRIALS and losses[0] < losses[-1]:
        with threadpool_limits(1):  # the matrices are small, and a run may be using the other cores
            _explain(found)
    return found


def _explain(found: Analysis) -> None:
    rows = _spread(found.points, found.space)
    points, losses = found.points[rows], found.losses[rows] / np.abs(found.losses).max()
    low, high = np.quantile(losses[:30], [0.25, 0.75])
    y = np.minimum(losses, high + FENCE * (high - low)) if high > low else losses
    if not y.std():
        return
    y = (y - y.mean()) / y.std()
    features = Features(found.space)
    data = Data(features, features.whole, points, y)
    model = Process(data, fit(data, FIT_STEPS))
    if _rank_correlation(model.left_out(), y) * np.sqrt(len(y)) > min(EVIDENCE, 0.85 * np.sqrt(len(y))):
        found.model, found.importance = model, _total_effects(model, found.space, points)


def _spread(points: Array, space: Space) -> list[int]:
    """Rows in which each is the farthest from those before it, so that a search's cluster counts for little."""
    filled = np.nan_to_num(points, nan=0.5)
    rows, gaps = [len(points) // 2], np.full(len(points), np.inf)
    while len(rows) < min(MODELLED, len(points)):
        steps = filled - filled[rows[-1]]
        gaps = np.minimum(gaps, np.where(space.ordered, steps * steps, steps != 0).sum(axis=1))
        gaps[rows[-1]] = -1
        rows.append(int(gaps.argmax()))
    return rows


def _rank_correlation(a: Array, b: Array) -> float:
    ranks = [np.searchsorted(np.sort(each), each) + np.searchsorted(np.sort(each), each, "right") for each in (a, b)]
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(a) else 0.0


def _total_effects(model: Process, space: Space, points: Array) -> dict[str, float]:
    """Jansen's estimator: the mean squared change when one parameter alone is drawn afresh. Scaled to sum to 1."""
    varied = [c for c in np.argsort(model.kernel.lengths) if len(np.unique(points[:, c])) > 1][:MEASURED]
    base, other = np.random.default_rng(0).random((2, DRAWS, len(space)))

    def predict(units: Array) -> Array:
        return model.mean(model.data.features(space.snap(units), model.data.frame))

    before, effects = predict(base), {}
    for column in varied:
        moved = base.copy()
        moved[:, column] = other[:, column]
        effects[space.names[column]] = float(np.mean((predict(moved) - before) ** 2))
    total = sum(effects.values())
    return {name: effects[name] / total for name in sorted(effects, key=lambda name: -effects[name])} if total else {}
