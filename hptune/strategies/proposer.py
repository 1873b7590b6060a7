"""Start points, constraints, duplicates, the allowance and the end of a finite space: handled once for all."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain, islice
from typing import Any

from hptune.space.combinations import shuffled
from hptune.strategies.base import Candidates, History, Strategy
from hptune.strategies.cost import Affordability
from hptune.strategies.sampling import Random
from hptune.values import Params, identity

PATIENCE = 500_000  # candidates in a row that break a constraint, before their source counts as dry
REPEAT_COST = 100  # a candidate offered twice counts as this many
WINDOW = 1000  # candidates from one source among which an affordable one is sought


class Proposer:
    def __init__(self, strategy: Strategy, history: History, starts: Iterable[Params] = ()) -> None:
        self.strategy, self.history, self.space = strategy, history, strategy.space
        self._starts = [self.space.admit(start) for start in starts]
        self._tried: set[bytes] = set()
        self.unaffordable = False  # whether `propose` last gave nothing because no point fits the allowance
        self._stream = iter(()) if strategy.adaptive else self._fresh(strategy.propose(history), strategy.complete)
        self._reserve = iter(()) if strategy.complete else self._fallback()
        self._affordability = Affordability(history)
        self._passed: dict[Iterator[Params], list[Params]] = {self._stream: [], self._reserve: []}

    def note(self, params: Params) -> None:
        """`params` has been started, in this run or an earlier one."""
        self._tried.add(_key(params))
        if getattr(params, "parent", None) is not None:
            self._tried.add(identity(dict(params)))
        if self._starts:
            self._starts = [
                start for start in self._starts if identity(start) != identity({n: params.get(n, "") for n in start})
            ]

    def propose(self) -> Params | None:
        """The next point to try, or None if there is none left."""
        while self._starts and not self.history.closing:
            if (params := self._complete(self._starts.pop(0))) is not None:
                return params
        self.unaffordable = False
        params = self._ask_strategy()
        if self.history.has_cheap_trials and self.strategy.uses_fidelity:
            params = self._with_room_for_a_whole_trial(params)
        params = params if params is not None else self._take(self._reserve)
        self.unaffordable &= params is None
        return params

    def _ask_strategy(self) -> Params | None:
        if not self.strategy.adaptive:
            return self._take(self._stream)
        with self._one_thread():
            return self._take(self._fresh(self.strategy.propose(self.history)))

    def _with_room_for_a_whole_trial(self, params: Params | None) -> Params | None:
        """Only whole trials rank. So a cheap one must leave room for one, and the first runs whatever it costs."""
        history = self.history
        if (params is None and not self.unaffordable) or (params is not None and history.share_of(params) == 1):
            return params
        if params is not None and not history.closing:
            with self._one_thread():
                if self._affordability.is_roomy() or self._affordability.fits_beside(params, self._next_whole(params)):
                    return params
        history.closing = True
        params = self._ask_strategy()
        return next(self._completions(), None) if params is None and self.owes_a_whole_trial else params

    def _completions(self) -> Iterator[Params]:
        return self._fresh(self.strategy.completions(self.history))

    def _next_whole(self, cheap: Params) -> Params:
        return next(self._completions(), dict(self.space.at(cheap, 1)))

    @property
    def owes_a_whole_trial(self) -> bool:
        """Whether cheap trials have succeeded, and no whole one has begun."""
        return bool(self.history.promotable) and not self.history.has_whole_trial

    def _take(self, source: Iterator[Params]) -> Params | None:
        """The first point that fits the allowance. A stream's others keep their places, as they would in a resume."""
        if passed := self._passed.get(source, []):
            passed[:] = [params for params in passed if _key(params) not in self._tried]
        if self._affordability.is_roomy():
            return passed.pop(0) if passed else next(source, None)
        with self._one_thread():
            fits = self._affordability.test()
            for count in (1, WINDOW):
                passed += islice(source, max(0, count - len(passed)))
                if (affordable := fits(passed[:count])).any():
                    return passed.pop(int(affordable.argmax()))
        self.unaffordable |= bool(passed)
        return None

    def _complete(self, start: Params) -> Params | None:
        """A start point, with the strategy's values for what it omits."""
        if self.space.is_whole(start):
            return {name: start[name] for name in self.space.names if name in start}
        fixed = self.space.encode([start])[0]
        columns = [self.space.column[name] for name in start]

        def filled() -> Iterator[Params]:
            for candidate in chain(self.strategy.propose(self.history), self._random()):
                points = self.space.encode([candidate]) if isinstance(candidate, dict) else candidate.copy()
                points[:, columns] = fixed[columns]
                yield from (self.space.prune(params | start) for params in self.space.decode(points))

        with self._one_thread():
            return next(self._fresh(filled()), None)

    def _random(self) -> Candidates:
        return Random(self.space, self.strategy.seed).propose(self.history)

    def _fallback(self) -> Iterator[Params]:
        """Random points, and once those only repeat themselves, a sweep of a finite space for what is left."""
        yield from self._fresh(self._random())
        if self.space.finite:
            yield from self._fresh(shuffled(self.space, self.strategy.seed), complete=True)

    def _fresh(self, candidates: Candidates, complete: bool = False) -> Iterator[Params]:
        """The candidates that may run. When a source counts as dry depends on it alone, not on what was tried."""
        offered: set[bytes] = set()
        misses, space = 0, self.space
        for candidate in candidates:
            for params in [candidate] if isinstance(candidate, dict) else space.decode(candidate):
                if not space.allows(params):
                    misses += 1
                elif (key := _key(params)) in offered:
                    misses += REPEAT_COST
                else:
                    misses = 0
                    if not complete:
                        offered.add(key)
                    if key not in self._tried:
                        yield params
                if misses > PATIENCE and not complete:
                    return

    def _one_thread(self) -> AbstractContextManager[Any]:
        """Threads slow small matrices down, take cores from the trials, and can change the rounding."""
        return self._blas.limit(limits=1) if self._blas else nullcontext()

    @cached_property
    def _blas(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")


def _key(params: Params) -> bytes:
    """The same values make another trial if they go on from another checkpoint, or stop at another fold."""
    if type(params) is dict:
        return identity(params)
    parent, stop_at = getattr(params, "parent", None), getattr(params, "stop_at", None)
    return identity(dict(params) if parent is None and stop_at is None else [dict(params), parent, stop_at])
