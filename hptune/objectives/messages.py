"""What a worker is told, and what it answers."""

from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from hptune.objectives.pruner import PruningRule
from hptune.storage.form import Form
from hptune.storage.trial import Goal, Metrics, Status, Steps
from hptune.values import Params


class Job(Struct, dict=True):
    """What is the same for every trial."""

    objective: str | None
    command: str | list[Any] | None
    setup: str | None
    args: dict[str, Any]
    names: list[str]  # of the parameters
    goal: Goal
    needs: list[str]  # the metrics that every trial must report: the goal's, the cost, and those in `require`
    folders: list[str]  # where the user's code is looked up first
    path: list[str]  # and after that
    trials: str  # the folder of the trials' folders
    timeout: float | None = None
    trials_per_worker: int | None = None
    max_steps: int | None = None  # with early stopping
    config: str | None = None
    metrics: dict[str, Any] = {}  # the `metrics` key
    optional: list[str] = []  # the values that need not reach the objective
    callables: bytes = b""  # `objective` and `setup`, where a Python caller gave the things themselves
    one_folder: bool = False  # `trials` is itself the folder of the one trial that runs

    @cached_property
    def metric(self) -> str:
        """The metric that makes a step, and that a bare number stands for."""
        return next((name for name in self.goal.metrics if name != "seconds"), "seconds")

    def folder(self, number: int) -> Path:
        return Path(self.folder_name(number))

    def folder_name(self, number: int) -> str:
        return self.trials if self.one_folder else f"{self.trials}/{number}"


class Task(Struct, gc=False):
    number: int
    params: Params
    seed: int
    rule: PruningRule | None = None
    form: Form | None = None
    again: bool = False  # an earlier attempt may have left steps and a checkpoint


class Usage(Struct, omit_defaults=True):
    """The files that a worker has newly used. Paths are as `sources.storable` gives them."""

    code: dict[str, str] = {}  # with their digests when they were loaded
    read: dict[str, float] = {}  # with their times of change when they were first opened
    written: list[str] = []

    def __or__(self, other: "Usage") -> "Usage":
        return Usage(other.code | self.code, other.read | self.read, self.written + other.written)


class Outcome(Struct, tag=True, omit_defaults=True, gc=False):
    number: int
    status: Status
    seconds: float = 0.0
    metrics: Metrics = {}
    scores: dict[str, Metrics] | None = None
    curve: list[float] | None = None  # None after a crash: then the steps that were sent are all there is
    origin: str | None = None
    form: Form | None = None
    error: str | None = None
    traceback: str | None = None
    usage: Usage | None = None
    notes: list[str] = field(default_factory=list)  # for the user, who sees those of a run's first trial
    refusal: tuple[str, str] | None = None  # an InputError's message and key: the trial has not finished
    write_error: str | None = None  # the result stands, but the run cannot go on
    retire: bool = False  # the worker's process is not fit for another trial
    lost: bool = False  # the worker went away through no fault of the trial

    @classmethod
    def of_lost_worker(cls, number: int) -> "Outcome":
        return cls(number, "failed", error="the worker was lost", lost=True)


class Ready(Struct, tag=True):
    usage: Usage | None


class Refused(Struct, tag=True):
    """The worker could not start. With a `key`, the experiment is at fault."""

    message: str
    key: str = ""


class Died(Struct, tag=True):
    code: int  # an exit status, or minus a signal's number


Reply = Outcome | Steps | Ready | Refused | Died
