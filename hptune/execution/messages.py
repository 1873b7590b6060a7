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


class Task(Struct, omit_defaults=True, gc=False):
    number: int
    params: Params
    seed: int
    limits: dict[int, float] = {}  # stop after this step if the loss is above this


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
