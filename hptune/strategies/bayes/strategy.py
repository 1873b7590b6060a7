"""When to fit, when to plan, and the search for the most promising candidates."""

from dataclasses import replace

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy, latin_hypercube, mutate
from hptune.strategies.bayes.acquisition import Acquisition
from hptune.strategies.bayes.constants import C, Mood
from hptune.strategies.bayes.evidence import Evidence, gather
from hptune.strategies.bayes.features import Features, Frame
from hptune.strategies.bayes.model import Process, fit

FITS = 8  # for each doubling of the trials
MAX_BATCH = 256
PRIORITY = 100  # outweighs the difference between two scores

Thetas = tuple[list[Array], dict[int, Array]]


def stride(count: int, parts: int) -> int:
    """A power of two that cuts the doubling around `count` into so many parts."""
    return 1 << max(0, (count // parts).bit_length() - 1)


class Bayes(Strategy):
    """Fits and batches happen at fixed counts and see only the rows before, so a resume makes the same ones."""

    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._features, self._has_numbers = Features(space), bool(space.ordered.any())
        self._forks = {
            column: dimension.size or 0
            for column, (name, dimension) in enumerate(space.dimensions.items())
            if self._features.parents[column] and not dimension.ordered and name not in space.conditions
        }
        self._mix = self.rng(0).random(len(space))
        self._fitted: tuple[int, Thetas] | None = None
        self._planned: tuple[int, Array] | None = None

    def propose(self, history: History) -> Candidates:
        count = len(history)
        if len(history.finished) < 2:
            opening = 0.5 + (latin_hypercube(self.rng(1), 2, len(self.space)) - 0.5) * C.spread**self.space.ordered
            opening[0, self.space.ordered] = 0.5  # the centre, and then one point that leans outwards
            yield opening
            return
        size = 1 if count < C.long_from else min(stride(count, C.batches), MAX_BATCH)
        start = count - count % size
        if not self._planned or self._planned[0] != start:
            self._planned = start, self._plan(history, start, size)
        batch = self._planned[1]
        yield batch[count - start :][:1]
        yield batch

    def _plan(self, history: History, start: int, size: int) -> Array:
        """A batch, and some spare points after it. Nothing while all results are alike: then chance does better."""
        rng, pending = self.rng(2, start), history.pending[:start]
        if pending.all():
            return history.points[:0]
        rows = np.flatnonzero(~pending)
        noisy = rows[-1] in history.noise  # then it takes more trials to tell the near ones apart
        local = start >= (C.long_from if noisy else C.local_from) and start // size % 4 > 0 and self._has_numbers
        evidence = gather(history, rows, self._features, local, rng)
        if not any(np.ptp(data.y) for data in [*evidence.losses, *evidence.limits.values()]):
            return history.points[:0]
        for_losses, for_limits = _fit(evidence) if local or start >= C.long_from else self._recent_fit(history)
        running = history.points[:start][pending][-C.cap :]
        losses = [Process(data, theta, running) for data, theta in zip(evidence.losses, for_losses, strict=True)]
        limits = [Process(data, for_limits.get(key)) for key, data in evidence.limits.items()]
        acquisition = Acquisition(losses, limits, evidence.counted, rng, self._mood(start, noisy))
        pool = self._search(acquisition, evidence, history.points[:start], rng)
        picks = acquisition.batch(self._features(pool[: 64 + 4 * size], evidence.frame), size) if size > 1 else []
        return np.vstack([pool[picks], pool[:32]])

    def _mood(self, count: int, noisy: bool) -> Mood:
        """Early on, a small gain is not worth a trial. Among categories, no value is nearer than another."""
        mood = C.noisy if noisy else C.long_run if count >= C.long_from else C.usual
        margin = mood.margin + C.ambition * max(0, np.log(C.local_from / count))
        return replace(mood, margin=margin, near=mood.near * self.space.ordered.mean())

    def _recent_fit(self, history: History) -> Thetas:
        count = len(history.finished)
        count -= count % stride(count, FITS)
        if not self._fitted or self._fitted[0] != count:
            rows = np.array(history.finished[:count])
            self._fitted = count, _fit(gather(history, rows, self._features, False, self.rng(3, count)))
        return self._fitted[1]

    def _search(self, acquisition: Acquisition, evidence: Evidence, tried: Array, rng: np.random.Generator) -> Array:
        """Untried points, best first: random ones and mutations, then mutations of the best of those."""
        space, frame, parents = self.space, evidence.frame, evidence.leaders
        rate, seen = C.moves / self._features.active(parents), set(self._keys(tried))
        pool, scores = tried[:0], np.empty(0)
        for turn, count in enumerate(C.mutants):
            new = self._vary(
                parents[rng.integers(len(parents), size=count)], rate, C.sigma * C.shrink**turn, frame, rng
            )
            if not turn:
                new = np.vstack([new, frame.centre + (rng.random((C.randoms, len(space))) - 0.5) * frame.width])
            if frame is not self._features.whole:
                reach = np.where(space.ordered, np.maximum(frame.width / 2, space.spacing), 1)
                middle = np.nan_to_num(evidence.leaders[0], nan=0.5)
                new = new.clip(middle - reach, middle + reach)
            new = space.snap(new)
            fresh = {key: row for row, key in enumerate(self._keys(new)) if key not in seen}
            seen.update(fresh)
            new = new[list(fresh.values())]
            if space.constraints:
                new = new[[space.allows(params) for params in space.decode(new)]]
            pool = np.vstack([pool, new])
            scores = np.append(scores, acquisition(self._features(new, frame)) + PRIORITY * self._owed(new, tried))
            order = np.argsort(-scores)
            parents = pool[order[: C.parents]] if len(pool) else parents
        return pool[order]

    def _vary(self, points: Array, rate: float, sigma: float, frame: Frame, rng: np.random.Generator) -> Array:
        """Mutations of about `rate` of the parameters. In a turned frame, half of them go along its axes."""
        chosen = rng.random(points.shape) < rate * 2.0 ** rng.integers(-1, 2, (len(points), 1))
        new, half = mutate(self.space, points, chosen, sigma * frame.width, rng), (slice(None, None, 2), frame.columns)
        if len(frame.axes):
            steps = rng.normal(0, sigma, chosen[half].shape) * chosen[half]
            new[half] = np.nan_to_num(points[half], nan=0.5) + steps @ frame.axes * frame.width[frame.columns]
        return new

    def _owed(self, points: Array, tried: Array) -> Array:
        """The opening turns that each point's branches have yet to get: one each, or two where there are many."""
        owed = np.zeros(len(points))
        for column, size in self._forks.items() if len(tried) < C.branches_until else ():
            owed += np.maximum(min(2, size // 2) - (points[:, [column]] == tried[:, column]).sum(axis=1), 0)
        return owed

    def _keys(self, points: Array) -> list[float]:
        """A number for each point, which is the same for the same point. The proposer makes the exact check."""
        return (np.where(np.isnan(points), -1, points) @ self._mix).round(12).tolist()


def _fit(evidence: Evidence) -> Thetas:
    return [fit(data) for data in evidence.losses], {key: fit(data) for key, data in evidence.limits.items()}
