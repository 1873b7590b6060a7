"""Which trial runs next, given the trials so far. No files, processes or clocks: a resume is a replay."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Protocol

import numpy as np

from hptune.experiment.model import Experiment
from hptune.objectives.importing import import_callable
from hptune.objectives.pruner import Pruner, PruningRule
from hptune.space.combinations import Combinations, TooManyError
from hptune.storage.log import Earlier
from hptune.storage.standings import Standings
from hptune.storage.trial import Running, Trial, mean
from hptune.strategies import History, Strategy, built_in
from hptune.strategies.own import Own
from hptune.strategies.proposer import Proposer
from hptune.study.budget import BudgetTracker
from hptune.study.repeats import AutoRepeats, FixedRepeats
from hptune.values import count


def make_strategy(experiment: Experiment, earlier: Sequence[Earlier] = ()) -> Strategy:
    options = experiment.strategy.model_dump()
    name, space = options.pop("name"), experiment.search_space
    if "." in name or ":" in name:
        return Own(space, experiment.seed, import_callable(name, experiment.folders, "strategy"), options)
    options.pop("points", None)  # the space has applied it
    if earlier and name == "bayes":
        from hptune.strategies.warm import Warm

        return Warm(space, experiment.seed, [(search.params, search.losses) for search in earlier])
    return built_in(name)(space, experiment.seed, **options)


def most_trials(experiment: Experiment) -> int | None:
    """The trials that a finite space has room for, where that is quick to count."""
    space = experiment.search_space
    if space.finite and experiment.repeats != "auto":
        with suppress(TooManyError):
            return Combinations(space, space.constraints, allowance=50_000).size * experiment.repeats
    return None


class Plan(Protocol):
    """What the loop asks of a Schedule, or of a comparison of many."""

    adaptive: bool

    @property
    def leaders(self) -> list[Trial]: ...
    def propose(self, number: int, elapsed: float = 0.0) -> Running | None: ...
    def pruning_rule(self) -> PruningRule | None: ...
    def observe(self, trial: Trial) -> None: ...
    def ending(self, elapsed: float) -> str | None: ...
    def exhaustion(self) -> str: ...
    def trials_left(self, elapsed: float) -> int | None: ...
    def share(self, elapsed: float) -> float | None: ...


class Schedule:
    def __init__(self, experiment: Experiment, since: int = 0, earlier: Sequence[Earlier] = ()) -> None:
        """`since` is the first trial under the present space and strategy."""
        self._experiment, self._space, self._since = experiment, experiment.search_space, since
        goal, repeats, stopping = experiment.goal, experiment.repeats, experiment.early_stopping
        self.standings = Standings(goal, repeats)
        self.spending = BudgetTracker(experiment, self.standings, since)
        self._history = History(self._space, len(goal.metrics), len(experiment.requirements))
        self._proposer = Proposer(make_strategy(experiment, earlier), self._history, experiment.start)
        self.adaptive = self._proposer.strategy.adaptive
        self._learns = self.adaptive or self.spending.weighs_cost
        self._rows: dict[int, int] = {}  # the history's row for each running trial that informs one
        self._exhausted = False
        self._pruner = Pruner(goal, stopping.min_steps, stopping.max_steps) if stopping else None
        self._auto = AutoRepeats(self.standings, self._space.is_whole) if repeats == "auto" else None
        self._fixed = FixedRepeats(repeats) if repeats != "auto" and repeats > 1 else None
        self._repeats = self._auto or self._fixed

    @property
    def leaders(self) -> list[Trial]:
        return self.standings.leaders

    def replay(self, trials: Iterable[Running | Trial]) -> None:
        """Take note of the trials that earlier runs began, in order of number."""
        for trial in trials:
            self._begin(trial)

    def propose(self, number: int, elapsed: float = 0.0) -> Running | None:
        trial = self._repeats.due(number, self._exhausted) if self._repeats else None
        if not trial and not self._exhausted:
            self._history.allowance = self.spending.allowance(elapsed)
            if (params := self._proposer.propose()) is not None:
                trial = Running(number, params)
            elif not self._proposer.unaffordable:
                self._exhausted = True
                return self.propose(number, elapsed)
        if trial:
            self._begin(trial)
        return trial

    def pruning_rule(self) -> PruningRule | None:
        return self._pruner.rule() if self._pruner else None

    def _begin(self, trial: Running | Trial) -> None:
        """With a fixed count of repeats, the strategy sees a point's mean. Otherwise it sees each trial."""
        self.spending.begun += 1
        self._proposer.note(trial.params)
        if not _comparable(trial) or (self._fixed and not self._is_one_of(trial, self._fixed.count)):
            return
        if self._repeats:
            self._repeats.begin(trial)
        if self._learns and not trial.held_out:
            if not self._fixed or (row := self._history.find(trial.params)) is None:
                row = self._history.add(trial.params)
                self._history.inherited += trial.number < self._since
            self._rows[trial.number] = row

    def _is_one_of(self, trial: Running | Trial, count: int) -> bool:
        """Not a trial from an earlier run with other repeats or other parameters."""
        return not trial.held_out and trial.repeat < count and self._space.is_whole(trial.params)

    def observe(self, trial: Trial) -> None:
        self.standings.add(trial)
        cost = self.spending.observe(trial)
        curve = self._pruner.observe(trial) if self._pruner and _comparable(trial) else None
        if (row := self._rows.pop(trial.number, None)) is None:
            return
        history, trials = self._history, [trial]
        if self._fixed:
            trials = [each for each in self.standings.point(trial.params).deciding if each.repeat < self._fixed.count]
            if len(trials) != self._fixed.count:
                return
        if self.spending.weighs_cost:
            history.costs[row] = cost._replace(amount=cost.amount * len(trials))
        history.finish(
            row, self._results(trials), None if curve is None else np.array(curve), trial.status == "stopped"
        )
        if self._auto and (noise := self.standings.noise):
            history.noise[row] = noise

    def _results(self, trials: list[Trial]) -> list[float]:
        """A row's mean losses, and by how much its worst trial breaks each requirement. Nothing for a failure."""
        if any(trial.failed for trial in trials):
            return []
        columns = zip(*(self._experiment.goal.losses(trial.metrics) for trial in trials), strict=True)
        excess = [max(rule.excess(trial.metrics) for trial in trials) for rule in self._experiment.requirements]
        return [*map(mean, columns), *excess]

    def ending(self, elapsed: float) -> str | None:
        """Why no further trial should begin, if that is so."""
        return self.spending.spent(elapsed)

    def trials_left(self, elapsed: float) -> int | None:
        """The most that may yet begin, if that is known."""
        if self.ending(elapsed) or (self._exhausted and not self._repeats):
            return 0
        limits = [self._experiment.budget.trials, None if self._since else self._most]
        return min((max(0, limit - self.spending.begun) for limit in limits if limit), default=None)

    def share(self, elapsed: float) -> float | None:
        """How much of the run is done, if it has a known end."""
        shares = [self.spending.share(elapsed), self._most and self.spending.finished / self._most]
        return max((min(1, share) for share in shares if share is not None), default=None)

    @cached_property
    def _most(self) -> int | None:
        return most_trials(self._experiment)

    def exhaustion(self) -> str:
        """Why `propose` has nothing."""
        if not self._exhausted:
            return self.spending.too_little_left()
        cause = "every point has been tried" if self._space.finite else "no untried point could be found"
        return f"The space is exhausted after {count(self.spending.begun, 'trial')}: {cause}. To go on, widen it."


def _comparable(trial: Running | Trial) -> bool:
    return not isinstance(trial, Trial) or trial.unranked not in ("space", "metric")
