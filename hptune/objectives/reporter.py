"""The one way in for an objective's results: from `yield`, `trial.report`, a returned value, lines or a file."""

import math
import os
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from hptune.objectives.checkpoints import Checkpoint
from hptune.objectives.curve import Progress
from hptune.objectives.messages import Job, Outcome, Task
from hptune.objectives.step_log import Step, StepWriter
from hptune.storage.form import Form
from hptune.storage.trial import Metrics, Steps
from hptune.values import is_number


class TrialError(Exception):
    """The trial failed, for a reason that a traceback would not make clearer."""


class StopTrial(BaseException):
    """Unwinds the objective. `except Exception` does not catch it, and it stops the trial even if something does."""


class Reporter:
    def __init__(self, job: Job, task: Task, send: Callable[[Steps], None]) -> None:
        self.job, self.task = job, task
        self.rule, self._live = task.rule, True
        self.form: Form | None = None
        self.notes: list[str] = []  # what the user should hear, if this is a run's first trial
        self.stopped = False
        self.error: TrialError | None = None  # of a step, which has ended the trial
        self._metric, self._began = job.metric, time.perf_counter()
        self._send = send
        self._writer: StepWriter | None = None
        self._checkpoint = (
            Checkpoint(job.folder(task.number)) if task.again and os.path.exists(self._steps.path) else None
        )
        self._earlier: list[Step] = []  # of an attempt that this one has gone on from
        self._clear()

    def _clear(self) -> None:
        self.progress = Progress()
        for metrics, _ in self._earlier:
            self.progress.add(metrics, self.job.goal)
        self._result: Metrics = {}
        self._others: Metrics = {}  # the latest values that came outside steps
        self._leading: set[str] = set()  # their names that came before the first step, and so go with the next
        self._waiting: Metrics = {}
        self._origins: dict[str, str | None] = {}

    @property
    def _steps(self) -> StepWriter:
        """Made on first use, since a very quick trial without steps would feel it."""
        if not self._writer:
            job, number = self.job, self.task.number
            self._writer = StepWriter(number, job.folder_name(number), job.goal.metrics[0], self._send)
        return self._writer

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    @property
    def seconds(self) -> float:
        return round(time.perf_counter() - self._began, 6)

    @property
    def has_steps(self) -> bool:
        """In this attempt, or in an earlier one that it may be going on from."""
        return bool(self.progress.curve or self._checkpoint)

    def report(self, metrics: Metrics, origin: str | None = None) -> None:
        """One step, if it has the metric. Raises StopTrial where the trial is to end. `origin` is where it was read."""
        if self.stopped or self.error:
            raise StopTrial
        goal, name = self.job.goal, self.job.goal.metrics[0]
        if self._metric not in metrics and self._metric != "seconds":
            return self._set_aside(metrics)
        if self._leading:
            metrics, self._waiting = {key: self._others[key] for key in self._leading} | metrics, {}
        value = metrics.setdefault(name, self.seconds) if name == "seconds" else metrics.get(name)
        if type(value) is not float or not math.isfinite(value):
            self._check_step(metrics, name)
        if self._checkpoint:
            self._take_over(metrics[name])
        if self._live:
            self._steps.add((metrics, time.perf_counter() - self._began))
        (progress := self.progress).add(metrics, goal)
        if origin:
            self._origins |= dict.fromkeys(["last", "mean", "best"][: 2 + (progress.best is metrics)], origin)
        if self.rule and self.rule.stops(progress.curve, goal):
            self.stopped = True
            raise StopTrial

    def _take_over(self, value: float | None) -> None:
        """The steps of earlier attempts, if this one goes on from them."""
        goal, went_on, self._checkpoint = self.job.goal, self._checkpoint and self._checkpoint.was_read(), None
        steps = self._steps.earlier() if went_on else []
        again = [index for index, (metrics, _) in enumerate(steps) if metrics[goal.metrics[0]] == value]
        self._earlier = steps[: again[0]] if len(again) == 1 else steps  # if so, the checkpoint was behind the steps
        self._steps.go_on_from(self._earlier)
        for metrics, _ in self._earlier:
            self.progress.add(metrics, goal)
        self._began -= self._earlier[-1][1] if self._earlier else 0

    def start_over(self, seconds: float | None = None) -> None:
        """The command has ended, and is read once more. With `seconds`, it ran in an earlier run and took so long."""
        self.rule, self._live = None, False
        if seconds is not None:
            self._checkpoint, self._began = None, time.perf_counter() - seconds
        self._clear()

    def result(self, metrics: Metrics, origin: str | None = None) -> None:
        """What the objective ended with, which is no step."""
        if self._metric in metrics or not self.has_steps:
            self._result = metrics
            self._origins["result"] = origin
        else:
            self._set_aside(metrics)

    def _set_aside(self, metrics: Metrics) -> None:
        """Metrics that come between steps belong to the step before, unless they also came ahead of the first."""
        self._others |= metrics
        for name, value in metrics.items():
            if not self.progress.curve:
                self._leading.add(name)
            (self._waiting if name in self._leading else self.progress.last)[name] = value

    def _check_step(self, metrics: Metrics, name: str) -> None:
        try:
            _require(metrics, name, finite=True)
        except TrialError as error:
            self.fail(error)

    def fail(self, error: TrialError) -> NoReturn:
        """End the trial from inside the objective."""
        self.error = error
        raise StopTrial

    def finish(self) -> Outcome:
        """Raises TrialError if the results are not what the experiment needs."""
        if self.error:
            raise self.error
        if self._checkpoint:  # it may have gone on from its very last step
            self._take_over(None)
        goal, curve = self.job.goal, self.progress.curve
        outcome = Outcome(self.task.number, "stopped" if self.stopped else "ok", self.seconds)
        if curve:
            scores = self._scores()
            outcome.metrics, outcome.curve = scores[goal.score], curve
            outcome.scores = scores if len(curve) > 1 or self._result else None
        else:
            outcome.metrics = self._others | self._result if self._others else self._result
        if "seconds" in self.job.needs:
            outcome.metrics.setdefault("seconds", outcome.seconds)
        for name in self.job.needs[: 1 if self.stopped else None]:
            _require(outcome.metrics, name, finite=name in goal.metrics)
        outcome.form = self.form
        outcome.origin = self._origins.get(goal.score) or self._origins.get("result")
        return outcome

    def _scores(self) -> dict[str, Metrics]:
        """A result takes the last step's place, and the best step's if it is better still."""
        goal, name, result = self.job.goal, self.job.goal.metrics[0], {} if self.stopped else self._result
        self.progress.last.update(self._waiting)
        scores = self.progress.scores(goal)
        if result:
            scores["last"], self._origins["last"] = scores["last"] | result, self._origins["result"]
            _require(scores["last"], name, finite=True)
            if goal.loss(scores["last"][name]) < goal.loss(scores["best"][name]):
                scores["best"], self._origins["best"] = scores["last"], self._origins["result"]
        return {score: self._others | result | metrics for score, metrics in scores.items()}


def _require(metrics: Metrics, name: str, finite: bool) -> None:
    if name not in metrics:
        raise TrialError(f"the metric '{name}' is missing. Reported: {', '.join(metrics) or 'nothing'}")
    if finite and not (is_number(value := metrics[name]) and abs(value) <= sys.float_info.max):
        raise TrialError(f"the metric '{name}' is {value!r:.80}, not a finite number")
