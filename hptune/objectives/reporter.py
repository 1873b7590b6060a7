"""The one way in for an objective's results: from `yield`, `trial.report`, a returned value, lines or a file."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any, NoReturn

from msgspec.structs import replace

from hptune.objectives.checkpoints import inherit
from hptune.objectives.curve import Curve, Step, are_numbered, kept_before, skips
from hptune.objectives.messages import Job, Outcome, Task
from hptune.objectives.step_log import Earlier, Line, StepLog
from hptune.storage.files import move_aside
from hptune.storage.form import Form
from hptune.storage.trial import Metrics, Steps
from hptune.values import Params, is_number


class TrialError(Exception):
    """The trial failed, for a reason that a traceback would not make clearer."""


class StopTrial(BaseException):
    """Unwinds the objective. `except Exception` does not catch it, and it stops the trial even if something does."""


class Reporter:
    """Serves one attempt at a trial."""

    def __init__(self, job: Job, task: Task, send: Callable[[Steps], None]) -> None:
        self.job, self.task, self.rule = job, task, task.rule
        self.form: Form | None = None
        self.notes: list[str] = []  # what the user should hear, if this is a run's first trial
        self.left_out: set[str] = set()  # names that were reported, and turned out to be no metrics
        self.params: Params | None = None  # these three go into the outcome
        self.suggested: dict[str, Any] = {}
        self.ends_search = self.must_start_over = False
        self._ended: float | None = None
        self.stopped = False
        self.error: TrialError | None = None  # of a step, which has ended the trial
        self._metric, self._began, self._send = job.metric, time.perf_counter(), send
        self._step_names = job.step_names
        self._open_log: StepLog | None = None
        self._is_logged = True  # whether steps go to the step log
        self.earlier = Earlier([], -1, None)
        if task.again:
            self.earlier = self._log.read()
            for step in self.earlier.steps:  # the last release kept a number only among the metrics
                step.number = self._number_in(step.metrics) if step.number is None else step.number
        self._clear()

    def _clear(self) -> None:
        self._earlier_seconds = self.earlier.steps[-1].seconds if self.earlier.steps else 0.0
        self._curve: Curve | None = None  # until this attempt's first step has shown which earlier ones stay
        self._taken = 0  # steps, in this attempt
        self._result: Metrics = {}
        self._others: Metrics = {}  # the latest values that came outside steps
        self._leading: set[str] = set()  # their names that came before the first step, and so go with the next
        self._waiting: Metrics = {}
        self._origins: dict[str, str | None] = {}

    @property
    def _log(self) -> StepLog:
        """Made on first use, since a very quick trial without steps would feel it."""
        if not self._open_log:
            job, number = self.job, self.task.number
            self._open_log = StepLog(number, job.folder_name(number), job.goal.metrics[0], self._send)
        return self._open_log

    def close(self) -> None:
        if self._open_log:
            self._open_log.close()

    @property
    def curve(self) -> Curve:
        return self._curve or Curve(self.job.goal, self.earlier.steps)

    @property
    def has_steps(self) -> bool:
        return bool(self._curve or self.earlier.steps)

    @property
    def attempt_seconds(self) -> float:
        return (self._ended or time.perf_counter()) - self._began

    @property
    def seconds(self) -> float:
        """With the time that earlier attempts took for the steps that are kept."""
        return round(self._earlier_seconds + self.attempt_seconds, 6)

    def stop_clock(self) -> None:
        """The objective has ended. Reading its results is not its time."""
        self._ended = time.perf_counter()

    def set_seconds(self, seconds: float) -> None:
        """For a trial that was timed elsewhere."""
        self._began, self._earlier_seconds = time.perf_counter() - seconds, 0.0

    def add_missed(self, rows: list[Metrics], source: str) -> None:
        """`rows` are the last attempt's steps, from its metrics files. It may have written more than were read."""
        steps, attempt = self.earlier.steps, self.earlier.attempt
        known = sum(step.attempt == attempt for step in steps)
        seconds = steps[-1].seconds if steps else 0.0
        with suppress(TrialError):
            if missed := [self._step(row, self._number_in(row), seconds, attempt) for row in rows[known:]]:
                if not known and missed[1:] and skips(steps, missed[0].number, missed[1].number):
                    del missed[0]
                steps[:] = kept_before(steps, missed[0].number) + missed
                self._log.write(Line(0, steps, attempt, source=source))
                self._log.mark()
                self.earlier = self.earlier._replace(source=source)

    def begin(self) -> None:
        """Call before the objective starts. Raises StopTrial if the last attempt had already earned that."""
        if self.task.again:
            self._take_up_earlier()
        if self.task.parent is not None:
            inherit(self.job.folder_name(self.task.number), self.job.folder_name(self.task.parent))

    def _take_up_earlier(self) -> None:
        steps = self.earlier.steps
        if steps and are_numbered(steps):
            if self.rule and self.rule.stops(self.curve):
                self.stopped = True
                raise StopTrial
        elif self.job.goal.averages or "seconds" in self.job.needs:  # then a step that is there twice would count
            self.start_over()

    def start_over(self) -> None:
        """Leave the trial an empty folder and no steps."""
        move_aside(self.job.folder_name(self.task.number))
        self.forget_earlier()
        self._log.undo()
        self._log.write(Line(0, [], self.earlier.attempt))
        self._log.mark()

    def forget_earlier(self) -> None:
        self.earlier = self.earlier._replace(steps=[], source="")
        self._clear()

    def forget_attempt(self) -> None:
        """This attempt's steps so far came from the wrong series."""
        self._log.undo()
        self._clear()

    def read_from(self, source: str) -> None:
        """Name the series that a command's steps come from, for the attempt after this one."""
        self._log.source = source

    def note_rival(self) -> None:
        """Another series of the metric has begun beside that one."""
        if self._is_logged:
            self._log.note_rival(self.earlier.attempt + 1)

    def note_stop(self) -> None:
        """For a trial whose result another process will tell."""
        self._log.write(Line(len(self.curve), [], self.earlier.attempt + 1, stopped=True))

    def note_files(self, states: Any) -> None:
        """For `add_missed`, should this attempt be interrupted."""
        self._log.write(Line(len(self.earlier.steps), [], self.earlier.attempt + 1, states))
        self._log.mark()

    def report(self, metrics: Metrics, origin: str | None = None, number: float | None = None) -> None:
        """One step, if it has the metric. Raises StopTrial where the trial is to end. `origin` is where it was read."""
        if self.stopped or self.error:
            raise StopTrial
        if self._metric not in metrics and self._metric != "seconds":
            return self._set_aside(metrics)
        number = self._number_in(metrics) if number is None else number
        if self._leading:
            metrics, self._waiting = {key: self._others[key] for key in self._leading} | metrics, {}
        kept, curve = [], self._curve
        self._taken += 1
        if curve is None or (self._taken == 2 and skips(self.earlier.steps, curve.last.number, number)):
            kept, self._origins = kept_before(self.earlier.steps, number), {}
            curve, self._earlier_seconds = Curve(self.job.goal, kept), kept[-1].seconds if kept else 0.0
        try:
            step = self._step(
                metrics, number, self._earlier_seconds + time.perf_counter() - self._began, self.earlier.attempt + 1
            )
        except TrialError as error:
            self.fail(error)
        curve.add(step)
        self._curve = curve
        if self._is_logged:
            self._log.put(0 if kept else len(curve.values) - 1, [*kept, step], curve.certain_from)
        if origin:
            self._origins["last"] = origin
            if curve.best is step:
                self._origins["best"] = origin
        if self.rule and not curve.joined_blindly and self.rule.stops(curve):
            self.stopped = True
            raise StopTrial

    def _number_in(self, metrics: Metrics) -> float | None:
        for name in self._step_names:
            if name in metrics and (type(number := metrics[name]) is int or _is_finite(number)):
                return number
        return None

    def _step(self, metrics: Metrics, number: float | None, seconds: float, attempt: int) -> Step:
        """A step may have no finite value, as in a warm-up. That fails the trial only if it is the step that counts."""
        name = self.job.goal.metrics[0]
        if name == "seconds" and name not in metrics:
            metrics[name] = round(seconds, 6)
        if type(value := metrics.get(name)) is not float or not math.isfinite(value):
            if name not in metrics or not (value is None or is_number(value)):
                _require(metrics, name, finite=True)
            metrics[name] = value if _is_finite(value) else None
        return Step(metrics, seconds, number, attempt)

    def read_again(self, seconds: float | None = None) -> None:
        """The command has ended, and is read once more. With `seconds`, it ran in an earlier run and took so long."""
        self.rule, self._is_logged = None, False
        if seconds is not None:
            self._began = time.perf_counter() - seconds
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
        if not (curve := self._curve):
            self._leading.update(metrics)
        self._waiting |= {name: value for name, value in metrics.items() if name in self._leading}
        if curve and not self._leading.issuperset(metrics):
            curve.last.metrics |= {name: value for name, value in metrics.items() if name not in self._leading}
            if self._is_logged:
                self._log.put(len(curve) - 1, [curve.last], curve.certain_from)

    def fail(self, error: TrialError) -> NoReturn:
        """End the trial from inside the objective."""
        self.error = error
        raise StopTrial

    def outcome(self) -> Outcome:
        """With the steps so far, and without a result."""
        outcome = Outcome(self.task.number, "stopped" if self.stopped else "ok", self.seconds, form=self.form)
        outcome.params, outcome.suggested, outcome.ends_search = self.params, self.suggested or None, self.ends_search
        if self.has_steps:
            curve = self.curve
            outcome.curve = curve.values[0 if self.job.goal.score == "best" else curve.certain_from :]
            outcome.joined_blindly = curve.joined_blindly
            outcome.step_numbers = None if curve.joined_blindly else curve.numbers
        return outcome

    def finish(self) -> Outcome:
        """Raises TrialError if the results are not what the experiment needs."""
        if self.error:
            raise self.error
        goal, outcome = self.job.goal, self.outcome()
        if self.must_start_over:
            return replace(Outcome.of_interruption(self.task.number), form=self.form)
        if outcome.curve:
            scores = self._scores()
            if goal.score not in scores:  # its steps' numbers have stopped rising, so it must start over after all
                return Outcome.of_interruption(self.task.number)
            outcome.metrics = scores[goal.score]
            outcome.scores = scores if len(self.curve) > 1 or self._result else None
        else:
            outcome.metrics = self._others | self._result if self._others else self._result
        if "seconds" in self.job.needs:
            outcome.metrics.setdefault("seconds", outcome.seconds)
        for name in () if self.stopped else self.job.needs:
            _require(outcome.metrics, name, finite=name in goal.metrics)
        outcome.origin = self._origins.get("last" if goal.averages else goal.score) or self._origins.get("result")
        return outcome

    def _scores(self) -> dict[str, Metrics]:
        """A result takes the last step's place, and the best step's if it is better still."""
        goal, name, result = self.job.goal, self.job.goal.metrics[0], {} if self.stopped else self._result
        (curve := self.curve).last.metrics.update(self._waiting)
        scores = curve.scores()
        if result:
            scores["last"], self._origins["last"] = scores["last"] | result, self._origins["result"]
            value, best = scores["last"][name], scores["best"][name]
            if _is_finite(value) and (best is None or goal.loss(value) < goal.loss(best)):
                scores["best"], self._origins["best"] = scores["last"], self._origins["result"]
        scores = {score: self._others | result | metrics for score, metrics in scores.items()}
        for metrics, echoed in product(scores.values(), self.left_out):
            metrics.pop(echoed, None)
        return scores


def _is_finite(value: Any) -> bool:
    return is_number(value) and abs(value) <= sys.float_info.max


def _require(metrics: Metrics, name: str, finite: bool) -> None:
    if name not in metrics:
        raise TrialError(f"the metric '{name}' is missing. Reported: {', '.join(metrics) or 'nothing'}")
    if finite and not _is_finite(value := metrics[name]):
        shown = "NaN, infinite or None" if value is None else f"{value!r:.80}"
        raise TrialError(f"the metric '{name}' is {shown}, not a finite number")
