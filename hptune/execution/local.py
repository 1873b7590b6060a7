"""The executor for worker processes on this machine."""

import os
import resource
import time
from collections.abc import Sequence
from contextlib import suppress

from hptune.errors import InputError
from hptune.execution.executor import News
from hptune.execution.pipes import Waiter
from hptune.execution.process import WorkerProcess, shared_threads
from hptune.objectives.messages import Job, Task
from hptune.results.files import Files

FILES_PER_WORKER = 4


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
    in_process = False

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

    def wait(self, seconds: float) -> list[News]:
        workers = [worker for worker in self._workers.values() if not worker.gone]
        if self.job.timeout:
            seconds = min([seconds, *(worker.deadline - time.monotonic() for worker in workers)])
        readable = self._waiter.readable([worker.replies for worker in workers], seconds)
        return [news for worker in workers for news in worker.advance(worker.replies in readable)]

    def close(self) -> None:
        for worker in self._workers.values():
            worker.dismiss()
        while self._workers:
            self._workers.popitem()[1].close()
