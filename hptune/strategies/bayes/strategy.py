"""When to fit, when to plan, and what a candidate's score is made of."""

from collections.abc import Iterator

import numpy as np

from hptune.space.dimensions import Array
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy, latin_hypercube
from hptune.strategies.bayes.acquisition import Acquisition, Scoring
from hptune.strategies.bayes.candidates import CandidateSearch
from hptune.strategies.bayes.cheap import at_share, next_share
from hptune.strategies.bayes.evidence import Evidence, gather
from hptune.strategies.bayes.features import Features, Guides
from hptune.strategies.bayes.model import Process, fit
from hptune.strategies.bayes.pricing import pricing
from hptune.strategies.constants import C

FITS = 8  # for each doubling of the trials
MAX_BATCH = 256
ALIKE = 0.05  # in the unit cube

Thetas = tuple[list[Array], dict[int, Array]]


def stride(count: int, parts: int) -> int:
    """A power of two that cuts the doubling around `count` into so many parts."""
    return 1 << max(0, (count // parts).bit_length() - 1)


class Bayes(Strategy):
    """Fits and batches happen at fixed counts and see only the rows before, so a resume makes the same ones."""

    uses_fidelity = True

    def __init__(self, space: Space, seed: int, guides: Guides | None = None) -> None:
        super().__init__(space, seed)
        self._features, self._has_numbers = Features(space, guides), bool(space.ordered.any())
        self._search = CandidateSearch(self._features, self.rng(0))
        self._fitted: tuple[int, Thetas] | None = None
        self._planned: tuple[tuple[int, float], Array] | None = None

    def propose(self, history: History) -> Candidates:
        if not history.has_cheap_trials:
            yield from self._points(history, 1)
            return
        share = next_share(history)
        if share == 1 and not history.has_whole_trial:
            yield from self.completions(history)
        for points in self._points(history, share):
            yield from at_share(history, points, share)
        yield from self.completions(history)

    def _points(self, history: History, share: float) -> Iterator[Array]:
        count = len(history)
        if len(history.finished) < 2:
            points = self._opening(cheap=history.allowance is not None)
            gaps = np.nan_to_num(np.abs(history.points - self.space.snap(points[:1]))).max(axis=1)
            yield points[int((gaps < ALIKE).any()) :]  # a start point may lie at the centre
            return
        size = 1 if count < C.long_from else min(stride(count, C.batches), MAX_BATCH)
        start = count - count % size
        if size == 1 or not self._planned or self._planned[0] != (start, share):
            self._planned = (start, share), self._plan(history, start, size, share)
        batch = self._planned[1]
        yield batch[count - start :][:1]
        yield batch

    def _opening(self, cheap: bool) -> Array:
        """A central point, and one away from it. Where cost matters, further workers get small counts too."""
        rng, features, ordered = self.rng(1), self._features, self.space.ordered
        spreads = C.log_real_spread**features.log_reals
        offsets = (latin_hypercube(rng, 2, len(self.space)) - 0.5) * spreads
        offsets[0, ordered] = 0
        points = offsets + np.where(features.log_counts, C.log_count_opening, 0.5)
        if cheap:
            points = np.vstack([points, rng.random((MAX_BATCH, len(self.space)))])
            points[:, features.counts] = C.cost_opening * (0.5 + points[:, features.counts].clip(0, 1))
        return points

    def _plan(self, history: History, start: int, size: int, share: float) -> Array:
        """A batch, and some spare points after it. Nothing while all results are alike: then chance does better."""
        rng, pending = self.rng(2, start), history.pending[:start]
        if pending.all():
            return history.points[:0]
        rows = np.flatnonzero(~pending)
        noisy = rows[-1] in history.noise  # then it takes more trials to tell the near ones apart
        tried, price = history.points[:start], pricing(history, start, size > 1, share)
        age = price.age if price else start
        roams = start // size % (4 if age >= C.long_from else 2) == 0
        local = not roams and age >= (C.long_from if noisy else C.local_from) and self._has_numbers
        evidence = gather(history, rows, self._features, local, rng)
        if not any(np.ptp(data.y) for data in [*evidence.losses, *evidence.limits.values()]):
            return history.points[:0]
        for_losses, for_limits = _fit(evidence) if local or start >= C.long_from else self._recent_fit(history)
        running = history.points[:start][pending][-C.cap :]
        losses = [Process(data, theta, running) for data, theta in zip(evidence.losses, for_losses, strict=True)]
        limits = [Process(data, for_limits.get(key)) for key, data in evidence.limits.items()]
        acquisition = Acquisition(losses, limits, evidence.counted, rng, self._scoring(age, noisy, roams))

        def weight(points: Array) -> Array:
            due = self._search.turns_due(points, tried)
            return due + price(points) if price else due

        def score(points: Array) -> Array:
            return acquisition(self._features(points, evidence.frame)) + weight(points)

        pool = self._search(score, evidence, tried, rng)[: 64 + 4 * size]
        picks = acquisition.batch(self._features(pool, evidence.frame), size, weight(pool)) if size > 1 else []
        return np.vstack([pool[picks], pool[:32]])

    def _scoring(self, count: float, noisy: bool, roams: bool) -> Scoring:
        """Early on, a small gain is not worth a trial. Among categories, no value is nearer than another."""
        margin = C.margin * max(0, np.log(C.margin_until / count))
        if noisy:
            return Scoring(1, margin + C.noisy_margin, novelty=C.noisy_novelty, latent=True)
        if count >= C.long_from:
            return Scoring(C.batch_exploration)
        if roams and count >= C.roam_from:  # or the search would stay in the first good basin
            return Scoring(C.roam_exploration)
        return Scoring(C.exploration, margin, C.locality * self.space.ordered.mean(), C.novelty)

    def _recent_fit(self, history: History) -> Thetas:
        count = len(history.finished)
        count -= count % stride(count, FITS)
        if not self._fitted or self._fitted[0] != count:
            rows = np.array(history.finished[:count])
            self._fitted = count, _fit(gather(history, rows, self._features, False, self.rng(3, count)))
        return self._fitted[1]


def _fit(evidence: Evidence) -> Thetas:
    return [fit(data) for data in evidence.losses], {key: fit(data) for key, data in evidence.limits.items()}
