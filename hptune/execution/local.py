"""The executor for worker processes on this machine."""

import os
import resource
import time
from contextlib import suppress

from hptune.execution.executor import Update
from hptune.execution.pipes import Waiter
from hptune.execution.process import WorkerProcess
from hptune.execution.resources import Gpus, device_variables, usable_cores, visible_cores, with_threads
from hptune.objectives.messages import Job, Task
from hptune.storage.files import Files

FILES_PER_WORKER = 4


class LocalExecutor:
    in_process, waiting = False, ""

    def __init__(self, job: Job, files: Files, workers: int, gpus: Gpus = ()) -> None:
        self.job, self.files, self.slots = job, files, workers
        self._devices, threads = device_variables(gpus), max(1, usable_cores() // workers)
        has_all = workers == 1 and threads == visible_cores()
        self._environment = dict(os.environ) if has_all else with_threads(os.environ, threads)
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
            environment = self._environment | self._devices[index % len(self._devices)]
            self._workers[index] = WorkerProcess(self.job, self.files.spool(index), environment)
        return self._workers[index]

    def prepare(self) -> None:
        """One worker goes first, so that a setup that fills a cache does so alone."""
        first = self._worker(0)
        while not first.ready:
            first.advance(first.has_update(1))

    def expect(self, trials: int | None) -> None:
        pass

    def submit(self, task: Task, worker: int) -> None:
        self._worker(worker).submit(task)

    def wait(self, seconds: float) -> list[Update]:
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
