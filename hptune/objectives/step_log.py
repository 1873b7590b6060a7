"""Where a trial's steps go as it takes them: to hptune, and to a file that outlives a kill."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from hptune.objectives.curve import Step
from hptune.storage.files import steps_file
from hptune.storage.trial import Steps

FLOOD_STEPS = 1000  # after so many, steps that come quickly are passed on in batches
BATCH_SECONDS = 0.02

_encode = msgspec.json.Encoder().encode


class Line(msgspec.Struct, array_like=True):
    first: int  # how many steps come before these
    steps: list[Step]
    attempt: int = 0
    files: Any = None  # the states of the trial's own metrics files, as this attempt found them
    stopped: bool = False  # early, after these steps
    source: str = ""  # the series that a command's steps were read from
    has_rival: bool = False  # whether the command has given another series of the metric too


class Earlier(NamedTuple):
    """What the earlier attempts left."""

    steps: list[Step]
    attempt: int  # the last one
    files: Any  # as in `Line`
    stopped: bool = False
    source: str = ""
    has_rival: bool = False


class StepLog:
    """The worker writes the file itself, so that no kill can leave the steps behind the trial's checkpoint."""

    def __init__(self, number: int, folder: str, metric: str, send: Callable[[Steps], None]) -> None:
        self._path, self._number, self._metric, self._send = steps_file(folder), number, metric, send
        self._file: int | None = None
        self._size_before = 0  # of the file, before this attempt
        self.source = ""
        self._first, self._batch = 0, list[Step]()
        self._hidden = 0  # steps at the start that hptune's log does not show
        self._passed_on = 0.0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def read(self) -> Earlier:
        steps, attempt, files, stopped, source = list[Step](), -1, None, False, ""
        has_rival = False
        for attempt, lines in groupby(self._lines(), key=lambda line: line.attempt):
            before, files = list(steps), None
            for line in lines:
                steps[line.first :], stopped = line.steps, line.stopped
                files, source = files if line.files is None else line.files, line.source or source
                has_rival |= line.has_rival
            if sum(step.attempt == attempt for step in steps) == 1 and len(steps) < len(before):
                steps = before  # one step does not yet show that the trial went back: see `skips`
        if not all(self._metric in step.metrics for step in steps):
            return Earlier([], attempt, files, stopped, source and "another metric")
        return Earlier(steps, attempt, files, stopped, source if steps else "", has_rival)

    def _lines(self) -> Iterator[Line]:
        with suppress(OSError), open(self._path, "rb") as lines:
            for text in lines:
                with suppress(msgspec.DecodeError):  # cut short by a kill
                    yield msgspec.json.decode(text, type=Line)

    def write(self, line: Line) -> None:
        with suppress(OSError):  # the log's own writes will say what is wrong
            if not self._file:
                self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
                self._size_before = os.fstat(self._file).st_size
            os.write(self._file, b"\n" + _encode(line))

    def note_rival(self, attempt: int) -> None:
        self.write(Line(sys.maxsize, [], attempt, has_rival=True))  # it replaces no step

    def put(self, first: int, steps: list[Step], hidden: int) -> None:
        """Replace the steps from this index on. The display leaves out the first `hidden`, of earlier attempts."""
        with self._lock:
            if self._timer and first == self._first + len(self._batch):  # the usual case in a flood
                return self._batch.extend(steps)
            if not self._batch or first < self._first:
                self._first, self._batch = first, []
            self._batch[first - self._first :], self._hidden = steps, hidden
            if self._timer:
                return
            if first >= FLOOD_STEPS and time.monotonic() < self._passed_on + BATCH_SECONDS:
                self._timer = threading.Timer(BATCH_SECONDS, self._flush)
                return self._timer.start()
        self._flush()

    def _flush(self) -> None:
        with self._lock:
            first, batch, self._batch, self._timer = self._first, self._batch, [], None
            if batch:
                self.write(Line(first, batch, batch[-1].attempt, source=self.source))
                values = [step.metrics[self._metric] for step in batch[max(0, self._hidden - first) :]]
                self._send(Steps(self._number, max(0, first - self._hidden), values))
                self._passed_on = time.monotonic()

    def undo(self) -> None:
        """Take back all that has been written since `mark`."""
        self._flush()
        if self._file:
            os.ftruncate(self._file, self._size_before)

    def mark(self) -> None:
        if self._file:
            self._size_before = os.fstat(self._file).st_size

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._flush()
        if self._file:
            os.close(self._file)
            self._file = None
