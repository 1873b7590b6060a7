"""A worker process as its supervisor sees it: the same code serves a local run and a Dask task."""

import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from hptune.errors import InputError, RunError
from hptune.execution.executor import Update
from hptune.execution.pipes import Waiter
from hptune.objectives.messages import Died, Job, Outcome, Ready, Refused, Reply, Task, Usage
from hptune.processes import GRACE_SECONDS, cause_of_death
from hptune.storage.files import OUTPUT, tail
from hptune.storage.trial import Steps
from hptune.values import duration


class Terminated(msgspec.Struct, tag=True):
    """From the keeper, which has had a SIGTERM: a batch system is ending the job."""


_decode = msgspec.json.Decoder(Reply | Terminated).decode


class WorkerProcess:
    """Runs one task at a time. After `submit`, call `advance` until the outcome comes."""

    def __init__(self, job: Job, spool: Path, environment: Mapping[str, str], folder: str | None = None) -> None:
        self.job, self.spool_path, self.environment = job, spool, environment
        self.ready = self.gone = self._retired = self._terminated = False
        self.task: Task | None = None
        self.deadline = math.inf
        self._began, self._served, self._timed_out = 0.0, 0, 0.0  # the last is after how many seconds
        self._usage: Usage | None = None  # from its start, until an outcome takes it along
        self._buffer = bytearray()
        spool.parent.mkdir(parents=True, exist_ok=True)
        spool.unlink(missing_ok=True)  # a killed run's worker may still be writing to it
        self._spool = spool.open("ab+", buffering=0)
        (their_requests, requests), (self.replies, their_replies) = os.pipe(), os.pipe()
        self._requests = open(requests, "wb")  # noqa: SIM115
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "hptune.execution.keeper", str(their_requests), str(their_replies)],
            stdin=subprocess.PIPE,
            stdout=self._spool,
            stderr=self._spool,
            pass_fds=(their_requests, their_replies),
            env={**environment, "PYTHONUNBUFFERED": "1"},
            cwd=folder,
            start_new_session=True,
        )
        os.close(their_requests)
        os.close(their_replies)
        self._send(job)

    @property
    def worn_out(self) -> bool:
        return self.gone or self._retired or self._served == self.job.trials_per_worker

    def _send(self, message: object) -> None:
        try:
            self._requests.write(pickle.dumps(message))
            self._requests.flush()
        except BrokenPipeError:
            pass  # `advance` will find out why

    def submit(self, task: Task) -> None:
        self.task = task
        if self.ready:
            self._begin(task)

    def _begin(self, task: Task) -> None:
        """The clock starts here, so that imports and setup do not count towards the timeout."""
        self._began = time.monotonic()
        self.deadline = self._began + (self.job.timeout or math.inf)
        self._send(astuple(task))

    def has_update(self, seconds: float) -> bool:
        return bool(Waiter().readable([self.replies], seconds))

    def advance(self, readable: bool) -> list[Update]:
        """The task's new steps, and its outcome once it has one."""
        steps, outcome = list[Steps](), None
        if readable and not (chunk := os.read(self.replies, 1 << 16)):
            outcome = self._died(None)
        elif readable:
            for reply in self._replies(chunk):
                if isinstance(reply, Steps):
                    steps.append(reply)
                else:
                    outcome = self._handle(reply) or outcome
        if time.monotonic() > self.deadline:
            self._timed_out, self._retired, self.deadline = round(time.monotonic() - self._began, 6), True, math.inf
            self.kill()
        news: list[Update] = [outcome] if outcome else []
        if steps and not (outcome and outcome.curve and not outcome.error):
            news.insert(0, replace(steps[0], values=[value for each in steps for value in each.values]))
        return news

    def _replies(self, chunk: bytes) -> Iterator[Reply | Terminated]:
        self._buffer += chunk
        if b"\n" in chunk:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                try:
                    yield _decode(line)
                except msgspec.DecodeError:
                    continue  # cut short by the worker's death, which the next line reports

    def _handle(self, reply: Reply | Terminated) -> Outcome | None:
        if isinstance(reply, Outcome):
            # A trial that is told to end may well return what it has so far, which is not its result.
            return None if self._timed_out or self._terminated else self._finish(reply)
        if isinstance(reply, Terminated):
            self._terminated = self._retired = True
        elif isinstance(reply, Ready):
            self.ready, self._usage = True, reply.usage
            if self.task:
                self._begin(self.task)
        elif isinstance(reply, Refused) and not self._terminated:
            raise InputError(reply.message, reply.key) if reply.key else RunError(reply.message)
        elif isinstance(reply, Died):
            return self._died(None if self._terminated else reply.code)
        return None

    def _died(self, code: int | None) -> Outcome | None:
        """Without a `code` the keeper was signalled too, as when a batch system ends the job."""
        self.gone = True
        if not self.ready and (code is not None or not self.task):
            cause = "could not start" if code is None else cause_of_death(code)
            raise RunError(f"A worker {cause} while importing the objective or in setup. {self._last_output()}".strip())
        if not self.task:
            return None
        outcome = Outcome(self.task.number, "failed", round(time.monotonic() - self._began, 6) * self.ready)
        if self._timed_out:
            outcome.status, outcome.seconds = "timeout", self._timed_out
            outcome.error = f"killed at the timeout of {duration(self.job.timeout or 0)}"
        elif code is None:
            outcome = Outcome.of_lost_worker(self.task.number)
        else:
            outcome.error, outcome.traceback = f"the worker {cause_of_death(code)}", self._last_output() or None
        return self._finish(outcome)

    def _finish(self, outcome: Outcome) -> Outcome:
        if self._usage:
            outcome.usage, self._usage = self._usage | (outcome.usage or Usage()), None
        self._retired |= outcome.retire
        try:
            self._keep_output(outcome.number)
        except OSError as error:
            outcome.write_error, self._retired = error.strerror, True
        self.task, self.deadline = None, math.inf
        self._served += 1
        return outcome

    def _last_output(self) -> str:
        return tail(self._spool, 2000).decode(errors="replace")

    def _keep_output(self, number: int) -> None:
        """Copy and truncate, since the objective's own processes may go on writing to the open file."""
        if self._spool.seek(0, os.SEEK_END):
            path = self.job.folder(number) / OUTPUT
            path.parent.mkdir(parents=True, exist_ok=True)
            self._spool.seek(0)
            with path.open("ab", buffering=0) as output:
                size = output.tell()
                try:
                    shutil.copyfileobj(self._spool, output)
                except OSError:  # the log needs the space more, and a move takes none
                    output.truncate(size)
                    if not size:
                        self.spool_path.replace(path)
                    raise
            self._spool.truncate(0)

    def kill(self) -> None:
        """Ask the keeper to end the worker and all its descendants."""
        if self._keeper.stdin:
            with suppress(OSError, ValueError), self._keeper.stdin as pipe:
                pipe.write(b"\n")  # closing is not enough, since a fork of this process may hold the pipe too

    def dismiss(self) -> None:
        """An idle worker ends by itself, so that its exit handlers run."""
        if self.task or not self.ready:
            self.kill()
        with suppress(OSError, ValueError), self._requests:
            self._send(None)

    def close(self) -> None:
        self.dismiss()
        deadline = time.monotonic() + GRACE_SECONDS
        for extra in (0, 2 * GRACE_SECONDS):
            while self.has_update(deadline + extra - time.monotonic()) and os.read(self.replies, 1 << 16):
                pass
            self.kill()
        with suppress(OSError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
        self._keeper.wait()
        os.close(self.replies)
        with self._spool, suppress(OSError):
            if self.task and self.spool_path.exists():  # or its folder has been moved or deleted
                self._keep_output(self.task.number)
            self.spool_path.unlink()
