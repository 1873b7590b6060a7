"""What a worker is told, and what it answers."""

from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from hptune.inputs.observation import Observation
from hptune.objectives.pruner import PruningRule
from hptune.storage.form import Form
from hptune.storage.trial import Goal, Metrics, Status, Steps, Values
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
    callables: bytes = b""  # what a Python caller gave as the thing itself: `objective`, `setup` and objects
    folder_names: dict[int, str] = {}  # of the trials whose folder is not named by their number
    step: str | None = None  # the name of a step's number
    grace: float = 0.0  # seconds between SIGTERM and SIGKILL
    observe: bool = True
    continues: bool = False
    discovers: bool = False  # the experiment has no space, so the objective's suggestions make it
    bounds: dict[str, tuple[float, float]] = {}  # within which a value may be moved to suit the objective's own range
    log: str = ""  # its path

    @cached_property
    def metric(self) -> str:
        """The metric that makes a step, and that a bare number stands for."""
        return next((name for name in self.goal.metrics if name != "seconds"), "seconds")

    @cached_property
    def step_names(self) -> list[str]:
        """The names that a step's number may have, the preferred first."""
        return [self.step] if self.step else ["epoch", "Epoch", "EPOCH", "step", "Step", "STEP"]

    def folder(self, number: int) -> Path:
        return Path(self.folder_name(number))

    def folder_name(self, number: int) -> str:
        return self.folder_names.get(number) or f"{self.trials}/{number}"


class Task(Struct, gc=False):
    number: int
    params: Params
    seed: int
    rule: PruningRule | None = None
    form: Form | None = None
    again: bool = False  # an earlier attempt may have left steps and a checkpoint
    parent: int | None = None  # the trial whose folder this one's starts as a copy of


class Outcome(Struct, tag=True, omit_defaults=True, gc=False):
    number: int
    status: Status
    seconds: float = 0.0
    metrics: Metrics = {}
    scores: dict[str, Metrics] | None = None
    curve: Values | None = None  # None after a crash: then the steps that were sent are all there is
    step_numbers: list[int | float] | None = None
    joined_blindly: bool = False
    origin: str | None = None
    form: Form | None = None
    error: str | None = None
    traceback: str | None = None
    params: Params | None = None  # the values that the objective got, unless those are the task's
    suggested: dict[str, Any] | None = None  # the ranges that it asked for, where the experiment has no space
    ends_search: bool = False  # the objective has asked for that
    observation: Observation | None = None
    process: int = 0  # names a function's worker, which keeps what it has loaded for its further trials
    notes: list[str] = field(default_factory=list)  # for the user, who sees those of a run's first trial
    refusal: tuple[str, str] | None = None  # an InputError's message and key: the trial has not finished
    write_error: str | None = None  # the result stands, but the run cannot go on
    retire: bool = False  # the worker's process is not fit for another trial
    interrupted: bool = False  # it was sent SIGTERM, or its worker went away

    @classmethod
    def of_interruption(cls, number: int) -> "Outcome":
        return cls(number, "failed", error="it was interrupted", interrupted=True)


class Ready(Struct, tag=True):
    """The worker has imported the objective and run setup."""


class Refused(Struct, tag=True):
    """The worker could not start. With a `key`, the experiment is at fault."""

    message: str
    key: str = ""


class Died(Struct, tag=True):
    code: int  # an exit status, or minus a signal's number


Reply = Outcome | Steps | Ready | Refused | Died
