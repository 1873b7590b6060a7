"""What the loop asks of the place where workers live."""

from typing import Protocol

from hptune.objectives.messages import Outcome, Task
from hptune.results.trial import Steps

News = Steps | Outcome


class Executor(Protocol):
    in_process: bool  # whether `wait` itself runs the trial

    @property
    def slots(self) -> int:
        """How many trials can run at once just now."""

    def prepare(self) -> None:
        """Raise, before any trial runs, if the objective cannot."""

    def submit(self, task: Task, worker: int) -> None:
        """`worker` is the lowest index that has no trial."""

    def wait(self, seconds: float) -> list[News]:
        """The steps taken and the trials ended since the last call, after waiting at most this long for any."""

    def close(self) -> None: ...
