"""The executor for a debugger."""

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import msgspec

from hptune.execution.executor import Update
from hptune.execution.resources import Gpus, device_variables
from hptune.objectives.evaluator import FOLDER_VARIABLE, Runner, load_objective
from hptune.objectives.function import Function
from hptune.objectives.messages import Job, Outcome, Task


class DebugExecutor:
    """Trials run in this process, with its terminal and without a timeout, so that breakpoint() works."""

    slots, in_process, waiting = 1, True, ""

    def __init__(self, job: Job, callables: Mapping[str, Callable[..., Any]], gpus: Gpus = ()) -> None:
        self.job, self._callables, self._tasks = job, callables, list[Task]()
        self._devices = device_variables(gpus)[0]
        self._inherited = {name: os.environ[name] for name in self._devices if name in os.environ}

    def prepare(self) -> None:
        os.environ.update(self._devices)
        objective = Function(self.job, self._callables) if self._callables else load_objective(self.job)
        objective.set_up()
        self._runner = Runner(self.job, objective, lambda step: None)

    def expect(self, trials: int | None) -> None:
        pass

    def submit(self, task: Task, worker: int) -> None:
        self._tasks.append(deepcopy(task))  # so that the objective cannot change what the log holds

    def wait(self, seconds: float) -> list[Update]:
        outcome = self._runner.run(self._tasks.pop())
        if outcome.error and outcome.error.startswith(("bdb.BdbQuit", "KeyboardInterrupt")):
            raise KeyboardInterrupt
        return [msgspec.json.decode(msgspec.json.encode(outcome), type=Outcome)]

    def close(self) -> None:
        for name in (FOLDER_VARIABLE, *self._devices):
            os.environ.pop(name, None)
        os.environ.update(self._inherited)
