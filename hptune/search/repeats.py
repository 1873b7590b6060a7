"""How many trials a point gets, and what the strategy and the budget learn from them."""

import heapq
from collections import Counter
from collections.abc import Callable

from hptune.results.ranking import Point, auto_order, dominates, noise
from hptune.results.trial import Goal, Running, Trial
from hptune.values import Params, identity

# Under `repeats: auto`:
OPENING = 10  # trials before the first repeat
TURNS = (False, True, False, True, False)  # by trial number: whether a repeat may take this turn
OPTIMISM = 2.0  # standard errors by which a point may be better than its mean
MAX_REPEATS = 30


class Once:
    """One trial for each point."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.leaders: list[Trial] = []  # the best so far, or the Pareto front
        self.noise = 0.0  # the standard deviation of one trial, where the strategy sees single trials and it is known

    def begin(self, trial: Running | Trial, repeatable: Callable[[Params], bool]) -> object | None:
        """The key of the history row that this trial informs, if it informs one."""
        return trial.number

    def observe(self, trial: Trial) -> tuple[list[Trial], bool]:
        """The trials of the row that is now complete, if one is; and whether the leaders have changed."""
        return [trial], trial.ranks and self._offer(trial)

    def due(self, number: int, exhausted: bool) -> Running | None:
        """The repeat that trial `number` should be. `exhausted` says that no new point is left."""
        return None

    def _offer(self, entry: Trial) -> bool:
        losses = self.goal.losses(entry.metrics)
        others = [self.goal.losses(leader.metrics) for leader in self.leaders]
        if any(other == losses or dominates(other, losses) for other in others):
            return False
        kept = (leader for leader, other in zip(self.leaders, others, strict=True) if not dominates(losses, other))
        self.leaders = [*kept, entry]
        return True


class Fixed(Once):
    """The same count for every point."""

    def __init__(self, goal: Goal, count: int) -> None:
        super().__init__(goal)
        self.count = count
        self._points: dict[bytes, Point] = {}
        self._owed: dict[bytes, tuple[Params, set[int]]] = {}  # and the repeats that have begun

    def begin(self, trial: Running | Trial, repeatable: Callable[[Params], bool]) -> object | None:
        if trial.held_out or trial.repeat >= self.count:
            return None
        if (key := identity(trial.params)) not in self._points:
            if not repeatable(trial.params):
                return None
            self._points[key], self._owed[key] = Point(self.goal), (trial.params, set())
        if key in self._owed:
            self._owed[key][1].add(trial.repeat)
            if len(self._owed[key][1]) == self.count:
                del self._owed[key]
        return key

    def observe(self, trial: Trial) -> tuple[list[Trial], bool]:
        if trial.held_out or trial.repeat >= self.count or not (point := self._points.get(identity(trial.params))):
            return [], False
        point.add(trial)
        if len(point.deciding) != self.count:
            return [], False
        return point.deciding, point.ranks and self._offer(point.summary())

    def due(self, number: int, exhausted: bool) -> Running | None:
        for params, begun in self._owed.values():
            return Running(number, params, next(repeat for repeat in range(self.count) if repeat not in begun))
        return None


class Auto(Once):
    """Repeats for the points that may be best, and held-out trials for the one that leads."""

    def __init__(self, goal: Goal) -> None:
        super().__init__(goal)
        self._points: dict[bytes, Point] = {}
        self._begun: Counter[tuple[bytes, bool]] = Counter()
        self._singles: list[tuple[float, int, bytes]] = []  # a heap of the points not yet repeated
        self._repeated: dict[bytes, Point] = {}
        self._repeatable: set[bytes] = set()

    def begin(self, trial: Running | Trial, repeatable: Callable[[Params], bool]) -> object | None:
        key = identity(trial.params)
        point = self._points.setdefault(key, Point(self.goal))
        self._begun[key, trial.held_out] += 1
        if repeatable(trial.params):
            self._repeatable.add(key)
        if trial.repeat or trial.held_out:
            self._repeated[key] = point
        return None if trial.held_out else trial.number

    def observe(self, trial: Trial) -> tuple[list[Trial], bool]:
        point = self._points[key := identity(trial.params)]
        point.add(trial)
        if point.ranks and len(point.deciding) == 1:
            heapq.heappush(self._singles, (point.losses[0], trial.number, key))
        before, self.noise = [leader.number for leader in self.leaders], noise(self._repeated.values())
        best = sorted(self._contenders().values(), key=lambda point: auto_order(point, self.noise))[:1]
        self.leaders = [point.summary() for point in best]
        return [] if trial.held_out else [trial], before != [leader.number for leader in self.leaders]

    def _contenders(self) -> dict[bytes, Point]:
        while self._singles and self._singles[0][2] in self._repeated:
            heapq.heappop(self._singles)
        points = self._repeated | {key: self._points[key] for _, _, key in self._singles[:1]}
        return {key: point for key, point in points.items() if point.ranks and point.deciding}

    def due(self, number: int, exhausted: bool) -> Running | None:
        if not exhausted and (number < OPENING or not TURNS[number % len(TURNS)]):
            return None
        points = {key: point for key, point in self._contenders().items() if key in self._repeatable}
        sigma = self.noise
        if not points or (not sigma and sum(len(point.deciding) - 1 for point in points.values()) >= 3):
            return None  # repeats have shown that there is no noise

        def trial(key: bytes, held_out: bool) -> Running:
            return Running(number, points[key].deciding[0].params, self._begun[key, held_out], held_out)

        leader = min(points, key=lambda key: points[key].bound(sigma))
        evidence = len(points[leader].deciding)
        if evidence > 1 and self._begun[leader, True] < max(2, evidence // 2):
            return trial(leader, True)
        bar = points[leader].bound(sigma)
        rivals = [key for key in points if key != leader and points[key].bound(-OPTIMISM * sigma) < bar]
        if rivals or evidence < 2 or not sigma:
            open_keys = [key for key in [leader, *rivals] if self._begun[key, False] < MAX_REPEATS]
            hope = {key: points[key].losses[0] - OPTIMISM * sigma / self._begun[key, False] ** 0.5 for key in open_keys}
            return trial(min(hope, key=hope.__getitem__), False) if hope else None
        return None
