"""Executors on this machine: worker processes, or for a debugger, this process."""

import os
import resource
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from hptune.errors import InputError
from hptune.execution.pipes import Waiter
from hptune.execution.process import WorkerProcess, add_step, shared_threads
from hptune.objectives.messages import Job, Outcome, Task
from hptune.objectives.trials import run_trial
from hptune.results.files import Files

FILES_PER_WORKER = 4

Message = TypeVar("Message", Task, Outcome)


def devices(gpus: Sequence[int]) -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES. The ids index an inherited list, as CUDA's own do."""
    if (inherited := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(map(str, gpus))
    visible = [device.strip() for device in inherited.split(",") if device.strip()]
    if gpus and max(gpus) >= len(visible):
        mend = f"so they must be below {len(visible)}. Change them, or unset the variable"
        raise InputError(f"the ids count from 0 within CUDA_VISIBLE_DEVICES={inherited}, {mend}", "gpus")
    return [visible[gpu] for gpu in gpus]


class LocalExecutor:
    def __init__(self, job: Job, files: Files, workers: int, gpus: Sequence[int] = ()) -> None:
        self.job, self.files, self.slots = job, files, workers
        self._devices, self._threads = devices(gpus), shared_threads(workers)
        self._workers: dict[int, WorkerProcess] = {}
        self._waiter = Waiter()
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < (needed := FILES_PER_WORKER * workers + 64):
            with suppress(ValueError, OSError):  # starting a worker will then say so
                resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))

    def _worker(self, index: int) -> WorkerProcess:
        if index in self._workers and self._workers[index].worn_out:
            self._workers.pop(index).close()
        if index not in self._workers:
            device = {"CUDA_VISIBLE_DEVICES": self._devices[index % len(self._devices)]} if self._devices else {}
            self._workers[index] = WorkerProcess(self.job, self.files.spool(index), self._threads | device)
        return self._workers[index]

    def prepare(self) -> None:
        """One worker goes first, so that a setup that fills a cache does so alone."""
        first = self._worker(0)
        while not first.ready:
            first.advance(first.has_news(1))

    def submit(self, task: Task, worker: int) -> None:
        self._worker(worker).submit(task)

    def wait(self, seconds: float) -> list[Outcome]:
        workers = [worker for worker in self._workers.values() if not worker.gone]
        if self.job.timeout:
            seconds = min([seconds, *(worker.deadline - time.monotonic() for worker in workers)])
        readable = self._waiter.readable([worker.replies for worker in workers], seconds)
        return [outcome for worker in workers if (outcome := worker.advance(worker.replies in readable))]

    def close(self) -> None:
        for worker in self._workers.values():
            worker.dismiss()
        while self._workers:
            self._workers.popitem()[1].close()


class DebugExecutor:
    """Trials run in this process, with its terminal and without a timeout, so that breakpoint() works."""

    slots = 1

    def __init__(self, job: Job) -> None:
        self.job, self._tasks = job, list[Task]()

    def prepare(self) -> None:
        from hptune.execution.worker import load_objective

        self._objective = load_objective(self.job)
        self._objective.set_up()

    def submit(self, task: Task, worker: int) -> None:
        self._tasks.append(_copy(task))

    def wait(self, seconds: float) -> list[Outcome]:
        task = self._tasks.pop()
        progress = Outcome(task.number, "ok")
        outcome = run_trial(self.job, self._objective, task, lambda step: add_step(progress, step))
        if outcome.error and outcome.error.startswith(("bdb.BdbQuit", "KeyboardInterrupt")):
            raise KeyboardInterrupt
        outcome.steps, outcome.curve = progress.steps, progress.curve
        return [_copy(outcome)]

    def close(self) -> None:
        pass


def _copy(message: Message) -> Message:
    """As if it had been through a pipe, so that the objective cannot change what the log holds."""
    return msgspec.json.decode(msgspec.json.encode(message), type=type(message))
