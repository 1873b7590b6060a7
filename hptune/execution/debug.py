"""The executor for a debugger."""

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import msgspec

from hptune.execution.executor import News
from hptune.objectives.function import Function
from hptune.objectives.messages import Job, Outcome, Task
from hptune.objectives.trials import FOLDER_VARIABLE, Runner, load_objective


class DebugExecutor:
    """Trials run in this process, with its terminal and without a timeout, so that breakpoint() works."""

    slots, in_process = 1, True

    def __init__(self, job: Job, callables: Mapping[str, Callable[..., Any]]) -> None:
        self.job, self._callables, self._tasks = job, callables, list[Task]()

    def prepare(self) -> None:
        objective = Function(self.job, self._callables) if self._callables else load_objective(self.job)
        objective.set_up()
        self._runner = Runner(self.job, objective, lambda step: None)

    def submit(self, task: Task, worker: int) -> None:
        self._tasks.append(deepcopy(task))  # so that the objective cannot change what the log holds

    def wait(self, seconds: float) -> list[News]:
        outcome = self._runner.run(self._tasks.pop())
        if outcome.error and outcome.error.startswith(("bdb.BdbQuit", "KeyboardInterrupt")):
            raise KeyboardInterrupt
        return [msgspec.json.decode(msgspec.json.encode(outcome), type=Outcome)]

    def close(self) -> None:
        os.environ.pop(FOLDER_VARIABLE, None)
