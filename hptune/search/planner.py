"""Which trial runs next, given the trials so far. No files, processes or clocks: a resume is a replay."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from hptune.experiment.model import Experiment
from hptune.objectives.importing import import_callable
from hptune.objectives.messages import Limits
from hptune.results.ranking import mean
from hptune.results.trial import Running, Trial
from hptune.search.budget import Spending
from hptune.search.repeats import Auto, Fixed, Once
from hptune.search.stopping import Stopper
from hptune.space.combinations import Combinations, TooManyError
from hptune.strategies import History, Strategy, built_in
from hptune.strategies.own import Own
from hptune.strategies.proposer import Proposer
from hptune.values import count


def make_strategy(experiment: Experiment) -> Strategy:
    options = experiment.strategy.model_dump()
    name, space = options.pop("name"), experiment.search_space
    if "." in name or ":" in name:
        return Own(space, experiment.seed, import_callable(name, experiment.folders, "strategy"), options)
    options.pop("points", None)  # the space has applied it
    return built_in(name)(space, experiment.seed, **options)


def most_trials(experiment: Experiment) -> int | None:
    """The trials that a finite space has room for, where that is quick to count."""
    space = experiment.search_space
    if space.finite and experiment.repeats != "auto":
        with suppress(TooManyError):
            return Combinations(space, space.constraints, allowance=50_000).size * experiment.repeats
    return None


class Planner:
    def __init__(self, experiment: Experiment, since: int = 0) -> None:
        """`since` is the first trial under the present space and strategy."""
        self.goal, self._space, self._since = experiment.goal, experiment.search_space, since
        self._experiment, self._requirements = experiment, experiment.requirements
        self._history = History(self._space, len(self.goal.metrics), len(self._requirements))
        self._proposer = Proposer(make_strategy(experiment), self._history, experiment.start)
        self._keys: dict[int, object] = {}  # a begun trial's number -> its row's key
        self._rows: dict[object, int] = {}
        self._exhausted = False
        self.spending = Spending(experiment.budget, self.goal, since)
        repeats, stopping = experiment.repeats, experiment.early_stopping
        self._repeats = (
            Auto(self.goal) if repeats == "auto" else Fixed(self.goal, repeats) if repeats > 1 else Once(self.goal)
        )
        self._stopper = Stopper(self.goal, stopping.min_steps, stopping.max_steps) if stopping else None

    @property
    def leaders(self) -> list[Trial]:
        return self._repeats.leaders

    def replay(self, trials: Iterable[Running | Trial]) -> None:
        """Take note of the trials that earlier runs began, in order of number."""
        for trial in trials:
            self._begin(trial)

    def propose(self, number: int) -> Running | None:
        trial = self._repeats.due(number, self._exhausted)
        if not trial and not self._exhausted:
            params = self._proposer.propose()
            self._exhausted = params is None
            trial = self._repeats.due(number, True) if params is None else Running(number, params)
        if trial:
            self._begin(trial)
        return trial

    def limits(self) -> Limits | None:
        return self._stopper.limits() if self._stopper else None

    def _begin(self, trial: Running | Trial) -> None:
        self.spending.begun += 1
        self._proposer.note(trial.params)
        key = self._repeats.begin(trial, self._space.is_whole) if _comparable(trial) else None
        if key is not None and self._proposer.strategy.adaptive:
            self._keys[trial.number] = key
            if key not in self._rows:
                self._rows[key] = self._history.add(trial.params)
                self._history.inherited += trial.number < self._since

    def observe(self, trial: Trial) -> None:
        trials, improved = self._repeats.observe(trial) if _comparable(trial) else ([], False)
        curve = self._stopper.observe(trial) if self._stopper and trials and not trial.failed else None
        self.spending.observe(trial, improved)
        if (key := self._keys.pop(trial.number, None)) is not None and trials:
            self._history.finish(row := self._rows.pop(key), self._results(trials), curve, trial.status == "stopped")
            if self._repeats.noise:
                self._history.noise[row] = self._repeats.noise

    def _results(self, trials: list[Trial]) -> list[float]:
        """A row's mean losses, and by how much its worst trial breaks each requirement. Nothing for a failure."""
        if any(trial.failed for trial in trials):
            return []
        columns = zip(*(self.goal.losses(trial.metrics) for trial in trials), strict=True)
        return [*map(mean, columns)] + [
            max(rule.excess(trial.metrics) for trial in trials) for rule in self._requirements
        ]

    def ending(self, elapsed: float) -> str | None:
        """Why no further trial should begin, if that is so."""
        return self.spending.spent(elapsed, self.leaders)

    def share(self, finished: int, elapsed: float) -> float | None:
        """How much of the run is done, if it has a known end."""
        shares = [self.spending.share(finished, elapsed), self._most and finished / self._most]
        return max((min(1, share) for share in shares if share is not None), default=None)

    @cached_property
    def _most(self) -> int | None:
        return most_trials(self._experiment)

    def exhaustion(self) -> str:
        """Why `propose` has nothing."""
        cause = "every point has been tried" if self._space.finite else "no untried point could be found"
        return f"The space is exhausted after {count(self.spending.begun, 'trial')}: {cause}. To go on, widen it."


def _comparable(trial: Running | Trial) -> bool:
    return not isinstance(trial, Trial) or trial.unranked not in ("space", "metric")
