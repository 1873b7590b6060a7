"""What a worker is told, and what it answers."""

from typing import Any, Protocol

from msgspec import Struct

from hptune.results.trial import Goal, Status
from hptune.values import Params


class Job(Struct):
    """What is the same for every trial."""

    objective: str | None
    command: str | list[Any] | None
    setup: str | None
    args: dict[str, Any]
    names: list[str]  # of the parameters
    goal: Goal
    needs: list[str]  # the metrics that every trial must report: the goal's, and those in `require`
    folders: list[str]  # where the user's code is looked up first
    path: list[str]  # and after that
    trials: str  # the folder of the trials' folders
    timeout: float | None
    trials_per_worker: int | None
    config: str | None = None
    optional: list[str] = []  # the values that need not reach the objective


class Limits(Struct, gc=False):
    """When a stepwise trial should stop. They travel with the trial, so no channel back is needed."""

    by_step: dict[int, float]  # the loss that it should have reached
    best: float  # the loss to beat
    steps: int  # in a whole trial
    pace: float  # the share of its recent pace that a trial is assumed to keep up

    def exceeded(self, losses: list[float]) -> bool:
        """A trial behind the limit is spared while it improves fast enough to catch up."""
        step, loss = len(losses), losses[-1]
        if loss <= self.by_step.get(step, loss):
            return False
        window = min(step - 1, max(1, step // 5))
        gain = (losses[-1 - window] - loss) / max(window, 1)
        return loss - self.pace * max(gain, 0) * (self.steps - step) > self.best


class Task(Struct, omit_defaults=True, gc=False):
    number: int
    params: Params
    seed: int
    limits: Limits | None = None


class Outcome(Struct, tag=True, omit_defaults=True, gc=False):
    number: int
    status: Status
    seconds: float = 0.0
    metrics: dict[str, Any] = {}
    other_score: dict[str, Any] | None = None
    error: str | None = None
    traceback: str | None = None
    curve: list[float] | None = None
    steps: int | None = None
    sources: dict[str, str] = {}  # the user's files that the worker has newly loaded, and their digests
    lost: bool = False  # the worker went away through no fault of the trial

    @classmethod
    def of_lost_worker(cls, number: int) -> "Outcome":
        return cls(number, "failed", error="the worker was lost", lost=True)


class Step(Struct, tag=True, omit_defaults=True):
    value: float | None = None  # None for a step whose result failed the trial


class Ready(Struct, tag=True):
    sources: dict[str, str]


class Refused(Struct, tag=True):
    """The worker could not start. With a `key`, the experiment is at fault."""

    message: str
    key: str = ""


class Died(Struct, tag=True):
    code: int  # an exit status, or minus a signal's number


Reply = Outcome | Step | Ready | Refused | Died


class Executor(Protocol):
    """Where workers live."""

    @property
    def slots(self) -> int:
        """How many trials can run at once just now."""

    def prepare(self) -> None:
        """Raise, before any trial runs, if the objective cannot."""

    def submit(self, task: Task, worker: int) -> None:
        """`worker` is the lowest index that has no trial."""

    def wait(self, seconds: float) -> list[Outcome]:
        """The trials that have ended, after waiting at most this long for one."""

    def close(self) -> None: ...
