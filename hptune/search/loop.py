"""The one loop: it keeps the workers busy and records what they report."""

import heapq
from collections import deque
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from hptune.experiment.model import Experiment
from hptune.objectives.messages import Executor, Limits, Outcome, Task
from hptune.results.log import Event, Recorder
from hptune.results.trial import Running, Trial, trial_seed
from hptune.search.guard import new_sources, standing
from hptune.values import count as counted

LOST_RETRIES = 3
TICK_SECONDS = 0.2


class Plan(Protocol):
    """What the loop asks of a Planner, or of a comparison of many."""

    @property
    def leaders(self) -> list[Trial]: ...
    def propose(self, number: int) -> Running | None: ...
    def limits(self) -> Limits | None: ...
    def observe(self, trial: Trial) -> None: ...
    def ending(self, elapsed: float) -> str | None: ...
    def exhaustion(self) -> str: ...
    def share(self, finished: int, elapsed: float) -> float | None: ...


class Watcher:
    """Hears how a run goes. This one is silent."""

    def note(self, message: str) -> None:
        pass

    def failure(self, trial: Trial) -> None:
        pass

    def tick(self, loop: "Loop") -> None:
        pass


@dataclass(slots=True)
class Flight:
    trial: Running
    task: Task
    worker: int
    attempts: int = 1
    losses: int = 0


class Loop:
    def __init__(
        self, experiment: Experiment, plan: Plan, executor: Executor, recorder: Recorder, watcher: Watcher
    ) -> None:
        self.experiment, self.plan, self.executor, self.recorder = experiment, plan, executor, recorder
        self.log, self.watcher = recorder.log, watcher
        self.flights: dict[int, Flight] = {}
        self.failures = 0
        self._opening_failures: int | None = 0  # among the new trials, until one succeeds
        self._again, self._reruns = deque(self.log.unfinished()), set(self.log.running)
        taken = sorted(self.log.trials.keys() | self.log.running.keys())
        self._numbers = (n for n in count() if n not in self.log.trials and n not in self.log.running)
        self._number = next(self._numbers)
        self._idle: list[int] = []  # a heap of the worker indices that have been used and are free
        # With `reproducible`, trial n is planned from the trials up to n - lag, however fast the others are.
        self._lag = (experiment.workers or 1) if experiment.reproducible else 0
        self._unobserved = deque(taken if self._lag else ())
        for trial in () if self._lag else self.log.finished():
            plan.observe(trial)

    @property
    def gave_up(self) -> bool:
        return (self._opening_failures or 0) >= self.experiment.give_up_after

    def run(self) -> str:
        """Returns why the run is over."""
        while True:
            while len(self.flights) < max(1, self.executor.slots) and (trial := self._next()):
                self._start(trial)
            if not self.flights:
                break
            for outcome in self.executor.wait(TICK_SECONDS):
                self._land(outcome)
            self.recorder.maintain()
            self.watcher.tick(self)
        if self.gave_up:
            return f"Gave up: the first {counted(self._opening_failures or 0, 'new trial')} all failed."
        return self.plan.ending(self.recorder.elapsed()) or self.plan.exhaustion()

    def _next(self) -> Running | None:
        if self.gave_up:
            return None
        if self._again:
            self._observe_up_to(self._again[0].number - self._lag)
            return self._again.popleft()
        if not self._observe_up_to(self._number - self._lag) or self.plan.ending(self.recorder.elapsed()):
            return None
        if not (trial := self.plan.propose(self._number)) and self._unobserved and not self.flights:
            self._observe_up_to(self._number)  # the last results may call for repeats
            trial = self.plan.propose(self._number)
        if trial:
            self._unobserved.extend([trial.number] if self._lag else ())
            self._number = next(n for n in self._numbers if n != trial.number)
        return trial

    def _observe_up_to(self, number: int) -> bool:
        while self._unobserved and self._unobserved[0] <= number:
            if self._unobserved[0] not in self.log.trials:
                return False
            self.plan.observe(self.log.trials[self._unobserved.popleft()])
        return True

    def _start(self, trial: Running) -> None:
        trial.worker = worker = heapq.heappop(self._idle) if self._idle else len(self.flights)
        trial.started = self.recorder.elapsed()
        task = Task(trial.number, trial.params, trial_seed(self.experiment.seed, trial), self.plan.limits())
        self.recorder.record(Event(started=trial))
        self.flights[trial.number] = Flight(trial, task, worker)
        self.executor.submit(task, worker)

    def _land(self, outcome: Outcome) -> None:
        flight = self.flights[outcome.number]
        if outcome.sources and (sources := new_sources(self.log, outcome.sources)):
            self.recorder.record(Event(sources=sources))
        if outcome.lost and flight.losses < LOST_RETRIES:
            flight.losses += 1
            return self.executor.submit(flight.task, flight.worker)
        if outcome.error and not outcome.lost and flight.attempts <= self.experiment.retries:
            flight.attempts += 1
            return self.executor.submit(flight.task, flight.worker)
        trial = self._trial(flight, outcome)
        self.recorder.record(Event(finished=trial))
        del self.flights[trial.number]
        heapq.heappush(self._idle, flight.worker)
        if not self._lag:
            self.plan.observe(trial)
        if not trial.failed:
            self._opening_failures = None
            return
        self.failures += 1
        if self._opening_failures is not None and trial.number not in self._reruns:
            self._opening_failures += 1
        self.watcher.failure(trial)

    def _trial(self, flight: Flight, outcome: Outcome) -> Trial:
        goal, begun = self.experiment.goal, flight.trial
        trial = Trial(
            begun.number,
            outcome.status,
            begun.params,
            None if outcome.error or goal.tradeoff else float(outcome.metrics[goal.metrics[0]]),
            outcome.metrics,
            outcome.seconds,
            outcome.error,
            outcome.traceback,
            outcome.steps,
            outcome.curve,
            outcome.other_score,
            repeat=begun.repeat,
            held_out=begun.held_out,
            attempts=flight.attempts,
            worker=begun.worker,
            started=begun.started,
        )
        if self.experiment.require:
            trial.unranked = standing(trial, self.experiment)
        return trial
