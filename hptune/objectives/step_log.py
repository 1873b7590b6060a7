"""Where a trial's steps go as it takes them: to hptune, and to a file that outlives a kill."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from hptune.storage.files import steps_file
from hptune.storage.trial import Metrics, Steps
from hptune.values import is_number

FLOOD_STEPS = 1000  # after so many, steps that come quickly are passed on in batches
BATCH_SECONDS = 0.02

Step = tuple[Metrics, float]  # with the trial's seconds so far
Line = tuple[int, list[Step]]  # how many steps came before, and the next ones

_encode = msgspec.json.Encoder().encode


class StepWriter:
    """The worker writes the file itself, so that no kill can leave the steps behind the trial's checkpoint."""

    def __init__(self, number: int, folder: str, metric: str, send: Callable[[Steps], None]) -> None:
        self.path, self._number, self._metric, self._send = steps_file(folder), number, metric, send
        self._file: int | None = None
        self._batch: list[Step] = []
        self._count, self._passed_on = 0, 0.0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def earlier(self) -> list[Step]:
        """The steps of earlier attempts."""
        steps: list[Step] = []
        with suppress(OSError), open(self.path, "rb") as lines:
            for line in lines:
                with suppress(msgspec.DecodeError):  # cut short by a kill
                    first, steps[first:] = msgspec.json.decode(line, type=Line)
        return steps if all(is_number(metrics.get(self._metric)) for metrics, _ in steps) else []

    def go_on_from(self, steps: list[Step]) -> None:
        self._batch = list(steps)
        self._flush()

    def add(self, step: Step) -> None:
        with self._lock:
            self._batch.append(step)
            if self._timer:
                return
            if self._count >= FLOOD_STEPS and time.monotonic() < self._passed_on + BATCH_SECONDS:
                self._timer = threading.Timer(BATCH_SECONDS, self._flush)
                return self._timer.start()
        self._flush()

    def _flush(self) -> None:
        with self._lock:
            first, batch, self._batch, self._timer = self._count, self._batch, [], None
            if not batch:
                return
            self._count += len(batch)
            with suppress(OSError):  # the log's own writes will say what is wrong
                self._file = self._file or os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
                os.write(self._file, b"\n" + _encode((first, batch)))
            self._send(Steps(self._number, first, [metrics[self._metric] for metrics, _ in batch]))
            self._passed_on = time.monotonic()

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        if self._count:
            self._flush()
        if self._file:
            os.close(self._file)
