"""The one loop: it keeps the workers busy and records what they report."""

import errno
import heapq
import math
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass

from hptune.errors import HptuneError, InputError
from hptune.execution.executor import Executor, Update
from hptune.experiment.model import Experiment
from hptune.inputs.tracker import Inputs
from hptune.objectives.messages import Outcome, Task
from hptune.runner.listener import Listener, Status
from hptune.runner.signals import Signals
from hptune.storage.form import Form
from hptune.storage.log import Event
from hptune.storage.storage import Recorder
from hptune.storage.trial import Running, Steps
from hptune.study.changes import refusal
from hptune.study.forecast import relative_cost
from hptune.study.retention import Keeping
from hptune.study.scheduler import Plan
from hptune.study.scoring import judge, trial_of
from hptune.study.sequence import Sequence
from hptune.values import count as counted

LOST_RETRIES = 3
LOST_FIX = "On a queue, raise the walltime, or have the trial save checkpoints and report steps"
TICK_SECONDS = 0.2
NO_SPACE = os.strerror(errno.ENOSPC)


@dataclass(slots=True)
class Assignment:
    """A trial that a worker has been given."""

    trial: Running
    task: Task
    worker: int
    attempts: int = 1
    lost_workers: int = 0  # since it last got further than before
    furthest: int = 0  # in steps


class Loop:
    def __init__(
        self, plan: Plan, executor: Executor, recorder: Recorder, inputs: Inputs, listener: Listener, signals: Signals
    ) -> None:
        self.plan, self.executor, self.recorder, self.inputs = plan, executor, recorder, inputs
        self.log, self.listener, self.signals = recorder.log, listener, signals
        self.experiment: Experiment = inputs.experiment
        self._assigned: dict[int, Assignment] = {}
        self._idle: list[int] = []  # a heap of the worker indices that have been used and are free
        self._problem: HptuneError | None = None  # ends the run once the running trials have finished
        self._refused: list[Assignment] = []  # whose output could not be read
        self._keeping = Keeping(self.log, self.experiment.keep) if self.experiment.keep else None
        self._failures = 0
        self._opening_failures: int | None = 0  # among the new trials, until one succeeds
        self._reruns = set(self.log.running)
        self._sequence = Sequence(plan, self.log, (self.experiment.workers or 1) * self.experiment.reproducible)

    @property
    def gave_up(self) -> bool:
        return (self._opening_failures or 0) >= self.experiment.give_up_after

    def run(self) -> str:
        """Returns why the run is over."""
        try:
            self._keep_busy()
        except (KeyboardInterrupt, HptuneError):
            if not self.executor.in_process:
                self._collect_finished()
            raise
        if self._keeping:
            self._keeping.prune()
        if sources := self.inputs.news(at_end=True):
            self.recorder.record(Event(sources=sources))
        if self._problem:
            raise self._problem
        if edits := self.inputs.edits(at_end=True):
            raise refusal(self.log, edits)
        if self.gave_up:
            return f"Gave up: the first {counted(self._opening_failures or 0, 'new trial')} all failed."
        if self._assigned:
            return "The time ran out while trials waited for a worker. To go on, raise the budget's time."
        return self.plan.ending(self.recorder.elapsed()) or self.plan.exhaustion()

    def _keep_busy(self) -> None:
        while True:
            while self._has_room() and (trial := self.signals.interruptible(self._next)):
                self._start(trial)
            if not self._assigned or self._is_stranded():
                return
            if self.experiment.cluster:
                self.executor.expect(self._trials_left())
            for news in self._wait():
                self._hear(news)
            if self.signals.heard:
                raise KeyboardInterrupt
            self.recorder.maintain()
            self.listener.tick(self._status)

    def _has_room(self) -> bool:
        """A cluster without workers gets one trial, so that the run has something to wait for."""
        return len(self._assigned) < max(1, self.executor.slots)

    def _is_stranded(self) -> bool:
        """Whether the time ran out while trials wait for a worker. They stay in the log, for a resume."""
        if self.executor.slots:
            return False
        elapsed = self.recorder.elapsed()
        return elapsed >= (self.experiment.budget.time or math.inf) and bool(self.plan.ending(elapsed))

    def _trials_left(self) -> int | None:
        if self.gave_up or self._problem:
            return 0
        left = self.plan.trials_left(self.recorder.elapsed())
        return None if left is None else left + len(self._sequence.again)

    def _wait(self) -> list[Update]:
        if self.executor.in_process:
            return self.signals.interruptible(self.executor.wait, TICK_SECONDS)
        return self.executor.wait(TICK_SECONDS)

    def _collect_finished(self) -> None:
        """Before the workers are ended: whatever has arrived while the loop was busy."""
        self.signals.heard, deadline = True, self.recorder.elapsed() + 1
        with suppress(HptuneError):
            while self.recorder.elapsed() < deadline and (updates := self.executor.wait(0)):
                for news in updates:
                    self._hear(news)

    def _status(self) -> Status:
        running, share = [each.trial for each in self._assigned.values()], self.plan.share(self.recorder.elapsed())
        return Status(
            self.log.goal,
            len(self.log.trials),
            self._failures,
            self.plan.leaders,
            running,
            share,
            lambda: relative_cost(self.experiment, self.log, self.plan.adaptive),
            self.executor.waiting,
        )

    def _next(self) -> Running | None:
        if self.gave_up or self._problem:
            return None
        if edits := self.inputs.edits():
            self._problem = refusal(self.log, edits)
            return None
        return self._sequence.next(self.recorder.elapsed(), idle=not self._assigned)

    def _start(self, trial: Running) -> None:
        trial.worker = worker = heapq.heappop(self._idle) if self._idle else len(self._assigned)
        trial.started, trial.seed = self.recorder.elapsed(), (seed := self.log.seed_of(trial))
        self.recorder.record(Event(started=trial))
        task = Task(
            trial.number,
            trial.params,
            seed,
            self.plan.pruning_rule(),
            self.log.state.form,
            trial.number in self._reruns,
        )
        self._assigned[trial.number] = Assignment(trial, task, worker)
        self.executor.submit(task, worker)

    def _hear(self, news: Update) -> None:
        if isinstance(news, Steps):
            return self.recorder.record(Event(steps=news))
        assignment = self._assigned[news.number]
        if news.usage and (edits := self.inputs.edited_code(news.usage)):
            return self._leave_unfinished(assignment, refusal(self.log, edits))
        whole = news.status == "ok" and not assignment.task.again
        age = self.recorder.elapsed() - (assignment.trial.started or 0) if whole else None
        if sources := self.inputs.news(news.usage, age):
            self.recorder.record(Event(sources=sources))
        if news.error:
            self._hear_failure(assignment, news)
        elif news.form and (form := self.log.state.form) and (clash := form.clash(news.form)):
            self._leave_unfinished(assignment, InputError(clash, "command"))
        else:
            if news.form and not self.log.state.form:
                self._learn(news.form)
            self._finish(assignment, news)

    def _learn(self, form: Form) -> None:
        """The command can be read after all, so a trial that lacked the metric has only itself to blame."""
        self.recorder.record(Event(form=form))
        for assignment in self._refused:
            self._problem = None
            self._sequence.again.append(assignment.trial)
            heapq.heappush(self._idle, assignment.worker)

    def _hear_failure(self, assignment: Assignment, outcome: Outcome) -> None:
        """Only a failure that is the trial's own is recorded."""
        if self.signals.heard:  # a batch system signals the trial's processes too
            return
        if outcome.refusal:  # its steps may be of the wrong lines
            self.recorder.record(Event(steps=Steps(outcome.number, 0, [])))
            self.log.files.forget_steps(outcome.number)
            if self.log.state.form and not assignment.task.form:  # it began before the first success
                return self._submit_again(assignment)  # which only reads its kept output
            self._refused.append(assignment)
            return self._leave_unfinished(assignment, InputError(*outcome.refusal))
        if outcome.write_error or self._is_out_of_space(outcome):
            return self._leave_unfinished(assignment, self.log.files.write_error(outcome.write_error or NO_SPACE))
        self.recorder.restore()
        lost = outcome.lost or self.recorder.restored > (assignment.trial.started or 0)  # its folder was deleted
        if outcome.lost and len(assignment.trial.curve) > assignment.furthest:
            assignment.lost_workers, assignment.furthest = 0, len(assignment.trial.curve)
        if lost and assignment.lost_workers < LOST_RETRIES:
            assignment.lost_workers, assignment.trial.started = assignment.lost_workers + 1, self.recorder.elapsed()
        elif not lost and assignment.attempts <= self.experiment.retries:
            assignment.attempts += 1
        else:
            if outcome.lost:
                outcome.error = f"its worker was lost {LOST_RETRIES + 1} times before a new step. {LOST_FIX}"
            return self._finish(assignment, outcome)
        self._submit_again(assignment)

    def _submit_again(self, assignment: Assignment) -> None:
        assignment.task.form, assignment.task.again = self.log.state.form, True
        self.executor.submit(assignment.task, assignment.worker)

    def _is_out_of_space(self, outcome: Outcome) -> bool:
        return NO_SPACE in (outcome.error or "") and shutil.disk_usage(self.log.files.log.parent).free < 1 << 20

    def _leave_unfinished(self, assignment: Assignment, problem: HptuneError) -> None:
        self._problem = self._problem or problem
        del self._assigned[assignment.trial.number]

    def _finish(self, assignment: Assignment, outcome: Outcome) -> None:
        trial = judge(trial_of(assignment.trial, outcome, assignment.attempts), self.experiment)
        self.recorder.record(Event(finished=trial))
        if trial.curve and not trial.failed:  # a failed one may be retried
            self.log.files.forget_steps(trial.number)
        del self._assigned[trial.number]
        heapq.heappush(self._idle, assignment.worker)
        if outcome.write_error:
            self._problem = self._problem or self.log.files.write_error(outcome.write_error)
        if self._keeping:
            self._keeping.add(trial)
        self._sequence.finished(trial)
        if trial.failed:
            self._failures += 1
            if self._opening_failures is not None and trial.number not in self._reruns:
                self._opening_failures += 1
            self.listener.failure(trial)
        elif self._opening_failures is not None:
            self._opening_failures = None
            for note in outcome.notes:
                self.listener.note(note)
