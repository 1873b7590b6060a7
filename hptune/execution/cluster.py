"""The executor for a Dask cluster."""

import logging
import os
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from distributed import Client, Future, KilledWorker
from msgspec.structs import replace

from hptune.errors import HptuneError, RunError
from hptune.execution.executor import News
from hptune.execution.station import Janitor, Station, run_task
from hptune.objectives.importing import import_callable, is_address
from hptune.objectives.messages import Job, Outcome, Task, Usage
from hptune.objectives.reach import reach
from hptune.objectives.sources import digest, is_own, module_files, storable, with_imports
from hptune.objectives.template import Template
from hptune.objectives.trials import describe
from hptune.results.files import OUTPUT, Files
from hptune.results.trial import Steps

CONNECT_SECONDS = 8
CENSUS_SECONDS = 1.0


def own_code(job: Job) -> set[Path]:
    """The user's files that the objective needs: those that its import statements reach."""
    if job.command:
        return reach(Template(job.command).words).code
    folders = [*job.folders, *job.path]
    entries = [file for path in (job.objective, job.setup) if path for file in module_files(path, folders)]
    return with_imports(entries, folders)


class ClusterExecutor:
    in_process = False

    def __init__(self, job: Job, files: Files, cluster: str, workers: int | None, note: Callable[[str], None]) -> None:
        self.job = replace(job, path=[entry for entry in job.path if is_own(entry)])
        self.files, self.cluster, self.workers, self._note = files, cluster, workers, note
        self.slots, self._counted = 0, 0.0
        self._name = f"hptune-{os.urandom(8).hex()}"
        self._futures: dict[int, Future[Any]] = {}  # Dask forgets a task that nobody holds
        self._done: queue.SimpleQueue[Callable[[], News]] = queue.SimpleQueue()
        self._cleanup = ExitStack()
        self._waiting = False

    def prepare(self) -> None:
        chatter = logging.getLogger("distributed.client")  # it logs tracebacks for what `_talking` reports
        self._cleanup.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.CRITICAL)
        used = own_code(self.job)
        self._digests = {str(path): digest(path) for path in used}
        packages = [path.parent for path in used if path.name == "__init__.py"]
        code = {str(path): path.read_bytes() for path in used.union(*(each.rglob("*.py") for each in packages))}
        target = self.cluster if is_address(self.cluster) else self._make_cluster()
        try:
            self._client = Client(target, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError, TypeError) as error:
            mend = "Check the address, and that `dask scheduler` runs there"
            raise RunError(f"Cannot reach the Dask scheduler at {self.cluster}: {error}. {mend}") from None
        self._cleanup.callback(self._client.close, timeout=3)
        with self._talking():
            self._client.register_plugin(Janitor(self._name, self._client.id), name=self._name)
            station = Station(self.job, code, self._digests, os.getcwd(), str(self.files.scratch))
            self._client.register_plugin(station, name=self._name)
            self._client.subscribe_topic(self._name, self._hear_steps)
            self._census()
            if self.slots:
                self._client.submit(run_task, self._name, None, pure=False).result()

    def _make_cluster(self) -> Any:
        make = import_callable(self.cluster, self.job.folders, "cluster")
        try:
            cluster = make()
            self._cleanup.callback(cluster.close)
            if self.workers:
                cluster.scale(self.workers)
        except Exception as error:
            raise RunError(f"{self.cluster} did not give a Dask cluster:\n{describe(error)[1]}".strip()) from None
        return cluster

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except HptuneError:
            raise
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                cause = f"Lost the Dask scheduler at {self.cluster}. Once it is back, run again to resume"
            else:
                cause = "Dask could not run a trial. The scheduler and workers need the same hptune and Python as here"
            raise RunError(f"{cause}.\n  {error!r}") from None

    def _census(self) -> None:
        threads = sum(self._client.nthreads().values())
        if not threads and not self._waiting:
            self._note("Waiting for the cluster to have a worker.")
        self.slots, self._waiting = min(threads, self.workers or threads), not threads
        self._counted = time.monotonic()

    def submit(self, task: Task, worker: int) -> None:
        key = f"hptune-{os.urandom(16).hex()}"
        with self._talking():
            future = self._futures[task.number] = self._client.submit(run_task, self._name, task, key=key)
            future.add_done_callback(partial(self._fetch, task.number))

    def _hear_steps(self, event: tuple[float, bytes]) -> None:
        self._done.put(partial(msgspec.json.decode, event[1], type=Steps))

    def _fetch(self, number: int, future: Future[Any]) -> None:
        """In Dask's callback thread, so that the loop plans while results travel."""
        with suppress(Exception):  # `_outcome` raises it again, in the loop's thread
            result = future.result()
            return self._done.put(partial(self._outcome, number, lambda: result))
        self._done.put(partial(self._outcome, number, future.result))

    def _outcome(self, number: int, result: Callable[[], tuple[Outcome, bytes]]) -> Outcome:
        with self._talking():
            try:
                outcome, output = result()
            except KilledWorker as error:  # Dask has itself tried again on other workers
                cause = f"its Dask worker died {error.allowed_failures + 1} times"
                outcome, output = Outcome(number, "failed", error=cause), b""
        del self._futures[number]
        if output:
            (self.files.trials / str(number)).mkdir(parents=True, exist_ok=True)
            with (self.files.trials / str(number) / OUTPUT).open("ab") as file:
                file.write(output)
        if self._digests:
            shipped = Usage({storable(path): value for path, value in self._digests.items()})
            outcome.usage, self._digests = (outcome.usage or Usage()) | shipped, {}
        return outcome

    def wait(self, seconds: float) -> list[News]:
        if time.monotonic() > self._counted + CENSUS_SECONDS:
            with self._talking():
                self._census()
        try:
            return [self._done.get(timeout=seconds)()]
        except queue.Empty:
            return []

    def close(self) -> None:
        with suppress(Exception):  # the results are safe, and the scheduler may be gone
            self._cleanup.close()
