"""What a run tells its user."""

from collections.abc import Callable
from typing import NamedTuple

from hptune.storage.log import Log
from hptune.storage.trial import Goal, Running, Trial


class Status(NamedTuple):
    goal: Goal
    finished: int
    failed: int  # in this run
    leaders: list[Trial]
    running: list[Running]
    share: float | None  # of the work that is done, if it has a known end
    relative_cost: Callable[[], float] = lambda: 1.0  # of the coming trials, over that of past ones
    waiting: str = ""  # for what, such as jobs in a queue


class Listener:
    """This one is silent."""

    wants_end = False  # once this is set, no further trial starts

    def begin(self, log: Log) -> None:
        pass

    def note(self, message: str) -> None:
        pass

    def finished(self, trial: Trial) -> None:
        pass

    def tick(self, status: Callable[[], Status]) -> None:
        """Called very often, so the status is worked out only on demand."""
