"""What runs on a Dask cluster. Dask cannot kill a running task, so each task supervises a worker process."""

import asyncio
import os
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any

import msgspec
from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from msgspec.structs import replace

from hptune.execution.process import WorkerProcess, shared_threads
from hptune.objectives.messages import Job, Outcome, Task
from hptune.objectives.sources import digest
from hptune.results.files import OUTPUT, tail

OUTPUT_BYTES = 1_000_000  # of a trial's output come back, where the worker cannot reach the trial's folder


class Station(WorkerPlugin):
    """One run's worker processes on one Dask worker. Dask also hands it to workers that join later."""

    def __init__(self, job: Job, code: dict[str, bytes], digests: dict[str, str], folder: str, landmark: str) -> None:
        """`code` is the user's files by path. A worker that can see `landmark` shares the log's storage."""
        self.job, self.code, self.digests, self.folder, self.landmark = job, code, digests, folder, landmark

    def setup(self, worker: Worker) -> None:
        self._root = tempfile.mkdtemp(prefix="hptune-", dir=worker.local_directory)
        self._threads = shared_threads(worker.state.nthreads)
        self._idle: list[WorkerProcess] = []
        self._lock, self._closing = threading.Lock(), False
        self._shared = os.path.isdir(self.landmark)
        if not self._shared:
            self.job = replace(self.job, trials=f"{self._root}/trials")
        # The files in place are better than copies, since code finds its data beside them.
        self._copied = any(digest(path) != value for path, value in self.digests.items())
        if self._copied:
            for path, content in self.code.items():
                Path(self._root + path).parent.mkdir(parents=True, exist_ok=True)
                Path(self._root + path).write_bytes(content)
            self.job = replace(self.job, folders=[self._root + each for each in [*self.job.folders, *self.job.path]])
        if not os.path.isdir(self.folder) or (self._copied and self.job.command):
            self.folder = self._root + self.folder
            os.makedirs(self.folder, exist_ok=True)

    async def teardown(self, worker: Worker) -> None:
        with self._lock:
            self._closing = True
        await asyncio.gather(*(asyncio.to_thread(process.close) for process in self._idle))
        shutil.rmtree(self._root, ignore_errors=True)

    def run(self, task: Task | None, topic: str) -> Outcome | None:
        """Without a task, only start a process, to learn whether it can."""
        with self._lock:
            process = self._idle.pop() if self._idle and not self._closing else None
        if process and process.has_news(0):  # it has died while idle
            process.close()
            process = None
        spool = Path(self._root, f"{os.urandom(8).hex()}.log")
        process = process or WorkerProcess(self.job, spool, self._threads, self.folder)
        outcome = None
        try:
            if task:
                process.submit(task)
            while not self._closing and not (outcome if task else process.ready):
                for news in process.advance(process.has_news(0.1)):
                    if isinstance(news, Outcome):
                        outcome = news
                    else:
                        get_worker().log_event(topic, msgspec.json.encode(news))
        finally:
            with self._lock:
                if keep := process.ready and not (process.task or process.worn_out or self._closing):
                    self._idle.append(process)
            if not keep:
                process.close()
        if task and not outcome:
            return Outcome.of_lost_worker(task.number)
        if outcome and self._copied:
            outcome.usage = None
        return outcome

    def collect_output(self, number: int) -> bytes:
        path = Path(self.job.trials, str(number), OUTPUT)
        if self._shared or not path.exists():
            return b""
        with path.open("rb") as file:
            path.unlink()
            return tail(file, OUTPUT_BYTES)


def run_task(name: str, task: Task | None) -> tuple[Outcome | None, bytes]:
    station: Any = get_worker().plugins.get(name)
    if not station:  # this worker is closing
        return Outcome.of_lost_worker(task.number) if task else None, b""
    return station.run(task, name), station.collect_output(task.number) if task else b""


class Janitor(SchedulerPlugin):
    """Removes a run's stations when its client has gone, also after kill -9."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                self._removal = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))
