"""A worker process as its supervisor sees it: the same code serves a local run and a Dask task."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from hptune.errors import InputError, RunError
from hptune.execution.pipes import Waiter
from hptune.objectives.messages import Died, Job, Outcome, Ready, Refused, Reply, Step, Task
from hptune.processes import GRACE_SECONDS, cause_of_death
from hptune.results.files import OUTPUT, tail
from hptune.values import duration

THREAD_VARIABLES = [
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
]

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Reply).decode


def shared_threads(workers: int) -> dict[str, str]:
    """Variables that give each of several workers its share of the cores, unless the user set any."""
    if workers == 1 or any(name in os.environ for name in THREAD_VARIABLES):
        return {}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return dict.fromkeys(THREAD_VARIABLES, str(max(1, cores // workers)))


def add_step(outcome: Outcome, step: Step) -> None:
    outcome.steps, outcome.curve = (outcome.steps or 0) + 1, outcome.curve or []
    if step.value is not None and abs(step.value) < float("inf"):
        outcome.curve.append(step.value)


class WorkerProcess:
    """Runs one task at a time. After `submit`, call `advance` until the outcome comes."""

    def __init__(self, job: Job, spool: Path, variables: Mapping[str, str], folder: str | None = None) -> None:
        self.job, self.spool_path = job, spool
        self.ready = self.gone = False
        self.task: Task | None = None
        self.deadline = float("inf")
        self._began, self._served, self._timed_out = 0.0, 0, False
        self._progress = Outcome(-1, "failed")  # the steps so far, which a crash must not take with it
        self._sources: dict[str, str] = {}
        self._buffer = b""
        spool.unlink(missing_ok=True)  # a killed run's worker may still be writing to it
        self._spool = spool.open("ab+", buffering=0)
        (their_requests, requests), (self.replies, their_replies) = os.pipe(), os.pipe()
        self._requests = open(requests, "wb")  # noqa: SIM115
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "hptune.execution.worker", str(their_requests), str(their_replies)],
            stdin=subprocess.PIPE,
            stdout=self._spool,
            stderr=self._spool,
            pass_fds=(their_requests, their_replies),
            env=os.environ | {"PYTHONUNBUFFERED": "1", **variables},
            cwd=folder,
            start_new_session=True,
        )
        os.close(their_requests)
        os.close(their_replies)
        self._send(_encode(job))

    @property
    def worn_out(self) -> bool:
        return self.gone or self._timed_out or self._served == self.job.trials_per_worker

    def _send(self, message: bytes) -> None:
        try:
            self._requests.write(message + b"\n")
            self._requests.flush()
        except BrokenPipeError:
            pass  # `advance` will find out why

    def submit(self, task: Task) -> None:
        self.task = task
        if self.ready:
            self._begin(task)

    def _begin(self, task: Task) -> None:
        """The clock starts here, so that imports and setup do not count towards the timeout."""
        self._began, self._progress = time.monotonic(), Outcome(task.number, "failed")
        self.deadline = self._began + (self.job.timeout or float("inf"))
        self._send(_encode(task))

    def has_news(self, seconds: float) -> bool:
        return bool(Waiter().readable([self.replies], seconds))

    def advance(self, readable: bool) -> Outcome | None:
        if not readable:
            if time.monotonic() > self.deadline:
                self._timed_out, self.deadline = True, float("inf")
                self._progress.seconds = round(time.monotonic() - self._began, 6)
                self.kill()
            return None
        if not (chunk := os.read(self.replies, 1 << 16)):
            return self._died(None)
        *lines, self._buffer = (self._buffer + chunk).split(b"\n")
        outcome = None
        for line in lines:
            try:
                reply = _decode(line)
            except msgspec.DecodeError:
                continue  # cut short by the worker's death, which the next line reports
            outcome = self._handle(reply) or outcome
        return outcome or self.advance(False)

    def _handle(self, reply: Reply) -> Outcome | None:
        if isinstance(reply, Outcome):
            return None if self._timed_out else self._finish(reply)
        if isinstance(reply, Step):
            add_step(self._progress, reply)
        elif isinstance(reply, Ready):
            self.ready, self._sources = True, reply.sources
            if self.task:
                self._begin(self.task)
        elif isinstance(reply, Refused):
            raise InputError(reply.message, reply.key) if reply.key else RunError(reply.message)
        elif isinstance(reply, Died):
            return self._died(reply.code)
        return None

    def _died(self, code: int | None) -> Outcome | None:
        """Without a `code` the keeper was killed too, as when a batch system ends the job."""
        self.gone = True
        if not self.ready and (code is not None or not self.task):
            cause = "could not start" if code is None else cause_of_death(code)
            raise RunError(f"A worker {cause} while importing the objective or in setup. {self._last_output()}".strip())
        if not self.task:
            return None
        outcome = Outcome(self.task.number, "failed", round(time.monotonic() - self._began, 6) * self.ready)
        if self._timed_out:
            outcome.status, outcome.seconds = "timeout", self._progress.seconds
            outcome.error = f"killed at the timeout of {duration(self.job.timeout or 0)}"
        elif code is None:
            outcome = Outcome.of_lost_worker(self.task.number)
        else:
            outcome.error, outcome.traceback = f"the worker {cause_of_death(code)}", self._last_output() or None
        return self._finish(outcome)

    def _finish(self, outcome: Outcome) -> Outcome:
        outcome.steps, outcome.curve = self._progress.steps, self._progress.curve
        if self._sources:
            outcome.sources, self._sources = outcome.sources | self._sources, {}
        self._keep_output(outcome.number)
        self.task, self.deadline = None, float("inf")
        self._served += 1
        return outcome

    def _last_output(self) -> str:
        return tail(self._spool, 2000).decode(errors="replace")

    def _keep_output(self, number: int) -> None:
        """Copy and truncate, since the objective's own processes may go on writing to the open file."""
        if self._spool.seek(0, os.SEEK_END):
            folder = Path(self.job.trials, str(number))
            folder.mkdir(parents=True, exist_ok=True)
            self._spool.seek(0)
            with (folder / OUTPUT).open("ab") as output:
                shutil.copyfileobj(self._spool, output)
            self._spool.truncate(0)

    def kill(self) -> None:
        """Ask the keeper to end the worker and all its descendants."""
        if self._keeper.stdin:
            self._keeper.stdin.close()

    def dismiss(self) -> None:
        """An idle worker ends by itself, so that its exit handlers run."""
        with suppress(OSError):
            self._requests.close()
        if self.task or not self.ready:
            self.kill()

    def close(self) -> None:
        self.dismiss()
        deadline = time.monotonic() + GRACE_SECONDS
        for extra in (0, 2 * GRACE_SECONDS):
            while self.has_news(deadline + extra - time.monotonic()) and os.read(self.replies, 1 << 16):
                pass
            self.kill()
        with suppress(OSError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
        self._keeper.wait()
        os.close(self.replies)
        with self._spool, suppress(OSError):
            if self.task:
                self._keep_output(self.task.number)
            self.spool_path.unlink()
