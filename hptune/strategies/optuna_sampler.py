"""One of Optuna's samplers as a strategy."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from hptune.errors import InputError
from hptune.space.dimensions import Choices, Dimension, Interval
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy
from hptune.values import Params, identity

TRIES = 10  # for a point that may run
UNIT = FloatDistribution(0, 1)


class OptunaSampler(Strategy):
    """It drives a study in memory. Samplers keep a state of their own, so a resume asks for each point once more."""

    def __init__(self, space: Space, seed: int, make: Any, metrics: int, **options: Any) -> None:
        super().__init__(space, seed)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seeded = {"seed": seed % 2**32} if "seed" in inspect.signature(make).parameters else {}
        with _explained():
            self._study = optuna.create_study(sampler=make(**seeded | options), directions=["minimize"] * metrics)
        self._distributions = {name: _distribution(dimension) for name, dimension in space.dimensions.items()}
        self._offer: tuple[optuna.Trial, Params] | None = None  # the last point, which may not have been taken
        self._running: dict[int, optuna.Trial] = {}  # by row
        self._seen = 0  # rows

    def propose(self, history: History) -> Candidates:
        while self._seen < len(history):
            self._tell_finished(history)
            self._running[self._seen] = self._trial_of(history, self._seen)
            self._seen += 1
        self._tell_finished(history)
        for _ in range(TRIES):
            yield self._ask(history)

    def _ask(self, history: History) -> Params:
        self._withdraw(history)
        with _explained():
            trial, params = self._study.ask(), Params()
            for name, dimension in self.space.dimensions.items():
                if self.space.is_active(name, params):
                    params[name] = _suggest(trial, name, dimension, self._distributions[name])
        self._offer = trial, self.space.prune(params)
        return self._offer[1]

    def _withdraw(self, history: History) -> None:
        """A point that has run before gets the result that it had then."""
        if self._offer:
            row = history.find(self._offer[1])
            self._tell(self._offer[0], history, row if row is not None and row < self._seen else None)
            self._offer = None

    def _trial_of(self, history: History, row: int) -> optuna.Trial:
        wanted = history.params[row]
        for _ in range(0 if self._offer or row < history.inherited else TRIES):
            known = history.find(params := self._ask(history))
            if self.space.allows(params) and (known is None or known >= row):
                break
        if not self._offer or identity(self._offer[1]) != identity(wanted):  # such as a start point
            self._withdraw(history)
            units = dict(zip(self.space.names, history.points[row].tolist(), strict=True))
            given = {
                n: _raw(self.space.dimensions[n], d, units[n]) for n, d in self._distributions.items() if n in wanted
            }
            self._study.enqueue_trial(given)
            self._ask(history)
        assert self._offer
        trial, self._offer = self._offer[0], None
        return trial

    def _tell_finished(self, history: History) -> None:
        for row in [row for row in self._running if history.merit(row)]:
            self._tell(self._running.pop(row), history, row)

    def _tell(self, trial: optuna.Trial, history: History, row: int | None) -> None:
        with suppress(RuntimeError):  # a sampler that has run out asks the study to stop, which only `optimize` can
            if row is None or np.isnan(history.losses[row, 0]):
                self._study.tell(trial, state=TrialState.FAIL)
            else:
                self._study.tell(trial, history.losses[row].tolist())


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        fix = "The keys beside its name are its arguments, so check them against Optuna's documentation"
        raise InputError(f"Optuna's sampler raised {error!r}. {fix}", "strategy") from None


def _distribution(dimension: Dimension) -> BaseDistribution:
    """As an Optuna user would write it. A list's values go by their places, and other shapes by the unit interval."""
    if isinstance(dimension, Choices):
        return CategoricalDistribution(range(dimension.size))
    if not isinstance(dimension, Interval) or dimension.scale.bell:
        return UNIT
    if not (lattice := dimension.lattice):
        return FloatDistribution(dimension.low, dimension.high, log=dimension.scale.log)
    if dimension.whole and dimension.size and (lattice.step == 1 or not dimension.scale.log):
        ends = dimension.value(0), dimension.value(dimension.size - 1)
        if ends[0] > 0 or not dimension.scale.log:
            return IntDistribution(*ends, log=dimension.scale.log, step=int(lattice.step))
    return UNIT


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension, distribution: BaseDistribution) -> Any:
    if isinstance(dimension, Choices):
        return dimension.values[trial.suggest_categorical(name, range(dimension.size))]
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(name, **vars(distribution))
    value = trial.suggest_float(name, **vars(distribution))
    return dimension.decode(np.array([value]) if distribution is UNIT else dimension.encode([value]))[0]


def _raw(dimension: Dimension, distribution: BaseDistribution, unit: float) -> Any:
    """A place in the unit interval, as Optuna holds it."""
    if isinstance(dimension, Choices):
        return int(dimension.places(np.array([unit]))[0])
    return unit if distribution is UNIT else dimension.decode(np.array([unit]))[0]
