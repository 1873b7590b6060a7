"""The trial log: a snapshot, and a journal of what has happened since."""

import os
import time
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import Struct, field

from hptune.errors import InputError, RunError
from hptune.results.files import Files, replacing
from hptune.results.trial import Goal, Running, Trial
from hptune.values import is_number

FORMAT = 1
MARK = b'{"format": %d, "experiment": ' % FORMAT  # how a snapshot begins
SYNC_SECONDS = 1.0
SNAPSHOT_SECONDS = 2.0
SNAPSHOT_SHARE = 0.03  # of the run's time, at most
CLOCK_SECONDS = 5.0  # how much of a time budget a kill can forget


class State(Struct):
    """What a resume needs beyond the trials. Paths start at the log's folder."""

    file: str | None = None
    sources: dict[str, str] = {}  # the user's code, and its digests
    elapsed: float = 0.0
    since: int = 0  # the first trial under the present space and strategy
    journal: str | None = None  # names the journal that continues this snapshot


class Snapshot(Struct):
    format: int
    experiment: dict[str, Any]
    trials: list[Trial]
    running: list[Running] = []
    state: State = field(default_factory=State)


class Settings(Struct):
    """The part of the stored experiment that readers use."""

    space: dict[str, Any] = {}
    minimize: str | list[str] = []
    maximize: str | list[str] = []
    score: Literal["last", "best"] = "last"
    repeats: int | Literal["auto"] = 1
    seed: int = 0
    args: dict[str, Any] = {}
    command: str | list[Any] | None = None

    @property
    def goal(self) -> Goal:
        minimize, maximize = ([names] if isinstance(names, str) else names for names in (self.minimize, self.maximize))
        return Goal.of(minimize, maximize, self.score)


class Event(Struct, omit_defaults=True):
    """A line of the journal. The first has `journal`."""

    journal: str | None = None
    started: Running | None = None
    finished: Trial | None = None
    sources: dict[str, str] | None = None
    elapsed: float | None = None


class Version(Struct):
    format: int


_encoder = msgspec.json.Encoder()


class Log:
    def __init__(self, files: Files, experiment: dict[str, Any], state: State) -> None:
        self.files, self.experiment, self.state = files, experiment, state
        self.trials: dict[int, Trial] = {}
        self.running: dict[int, Running] = {}

    @property
    def settings(self) -> Settings:
        return msgspec.convert(self.experiment, Settings)

    def apply(self, event: Event) -> None:
        if event.started:
            self.running[event.started.number] = event.started
        if event.finished:
            self.trials[event.finished.number] = event.finished
            self.running.pop(event.finished.number, None)
        if event.sources:
            self.state.sources |= event.sources
        if event.elapsed:
            self.state.elapsed = event.elapsed

    def finished(self) -> list[Trial]:
        return [self.trials[number] for number in sorted(self.trials)]

    def unfinished(self) -> list[Running]:
        return [self.running[number] for number in sorted(self.running) if number not in self.trials]


def read_log(files: Files) -> Log:
    """Takes no lock. The journal is opened first: a snapshot that replaces it in between holds all of it."""
    with ExitStack() as stack:
        journal = None
        try:
            with suppress(FileNotFoundError):
                journal = stack.enter_context(files.journal.open("rb"))
            log = _decode(files, files.log.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {files.name}: {error.strerror}. Name a log that hptune run wrote") from None
        if journal and journal.readline() == _line(Event(journal=log.state.journal)):
            decoder = msgspec.json.Decoder(Event)
            for line in journal:
                with suppress(msgspec.DecodeError, UnicodeError):  # cut short by a crash: that trial runs again
                    log.apply(decoder.decode(line))
    return log


def _decode(files: Files, raw: bytes) -> Log:
    try:
        if not raw.startswith(MARK) and msgspec.json.decode(raw, type=Version).format != FORMAT:
            raise InputError(f"{files.name} is not in format {FORMAT}. If a newer hptune wrote it, upgrade hptune")
        snapshot = msgspec.json.decode(raw, type=Snapshot)
        log = Log(files, snapshot.experiment, snapshot.state)
        log.trials = {trial.number: trial for trial in snapshot.trials}
        log.running = {trial.number: trial for trial in snapshot.running}
        if len(log.trials) < len(snapshot.trials):
            raise ValueError("a trial number appears twice")
        if not (names := log.settings.goal.metrics):
            raise ValueError("it names no metric")
        for name in names:
            if not all(is_number(trial.metrics.get(name)) for trial in snapshot.trials if trial.ranks):
                raise ValueError(f"a trial lacks the metric '{name}'")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{files.name} is damaged, or is not an hptune trial log ({error}). It was left untouched.\n"
            "  Restore it from a copy, move it away, or choose another --output"
        ) from None
    return log


def _line(event: Event) -> bytes:
    return _encoder.encode(event) + b"\n"


class Recorder:
    """Writes a log while its lock is held."""

    def __init__(self, log: Log) -> None:
        self.log, self.files = log, log.files
        self._began = time.monotonic() - log.state.elapsed
        self._journal: BinaryIO | None = None
        self._written: tuple[int, int] | None = None
        self._unsynced = self._unsaved = False
        self._sync_at = self._save_at = self._clock_at = 0.0

    def elapsed(self) -> float:
        """Seconds that hptune has run on this log, over all resumes."""
        return round(time.monotonic() - self._began, 6)

    def record(self, event: Event) -> None:
        assert self._journal
        self.log.apply(event)
        self._unsynced = True
        self._unsaved |= bool(event.started or event.finished)
        self._journal.write(_line(event))
        self._journal.flush()

    def maintain(self) -> None:
        """Call often."""
        now = time.monotonic()
        if self._unsaved and now > self._save_at:
            self.save()
        elif now > self._clock_at:
            self._clock_at = now + CLOCK_SECONDS
            self.record(Event(elapsed=self.elapsed()))
        elif self._unsynced and now > self._sync_at and self._journal:
            self._unsynced, self._sync_at = False, now + SYNC_SECONDS
            os.fsync(self._journal.fileno())

    def save(self, last: bool = False) -> None:
        """Replace the snapshot, and start a new journal unless this is the `last` time."""
        began, log = time.monotonic(), self.log
        intruder = self._written not in (None, self._signature()) and self.files.back_up([self.files.log])
        token = None if last else os.urandom(8).hex()
        log.state.elapsed, log.state.journal = self.elapsed(), token
        self._written = None
        with replacing(self.files.log, self.files.scratch) as file:
            self._write_snapshot(file)
        self._written = self._signature()
        self.close()
        self.files.journal.unlink(missing_ok=True)
        if token:
            self._journal = self.files.journal.open("xb")
            self.record(Event(journal=token))
        now = time.monotonic()
        self._unsaved, self._save_at = False, now + max(SNAPSHOT_SECONDS, (now - began) / SNAPSHOT_SHARE)
        if intruder:
            raise RunError(
                f"Something else, perhaps the objective, wrote to {self.files.name}. Its file is now in {intruder}, "
                "and the log is whole again.\n  Have it write elsewhere, such as in trial.dir, and run again"
            )

    def close(self) -> None:
        if self._journal:
            with suppress(OSError):  # a write that failed has been reported
                self._journal.close()

    def _signature(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            status = self.files.log.stat()
            return status.st_size, status.st_mtime_ns
        return 0, 0

    def _write_snapshot(self, file: BinaryIO) -> None:
        """One trial to a line, a thousand at a time."""
        encode, trials = _encoder.encode, self.log.finished()
        file.write(MARK + encode(self.log.experiment) + b",\n")
        file.write(b'"state": %b,\n"trials": [' % encode(self.log.state))
        for start in range(0, len(trials), 1000):
            file.write((b",\n" if start else b"\n") + b",\n".join(map(encode, trials[start : start + 1000])))
        file.write(b'\n],\n"running": %b}\n' % encode(self.log.unfinished()))
