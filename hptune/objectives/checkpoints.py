"""Whether a trial that runs again goes on from its checkpoint or starts over, and so which earlier steps stand."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from hptune.objectives.invocation import CONFIG_STEM, PARAMS_FILE
from hptune.objectives.messages import Step
from hptune.results.files import OUTPUT, steps_file
from hptune.values import is_number

MAX_FILES = 200
UNREAD = 10**9  # an access time long ago, in nanoseconds

_encode = msgspec.json.Encoder().encode


def is_given(path: Path) -> bool:
    """Whether hptune put this in a trial's folder, and not the trial."""
    return path.name in (OUTPUT, PARAMS_FILE) or path.stem == CONFIG_STEM


class StepFile:
    """A trial's steps, written by its own worker so that no kill can leave them behind its checkpoint.

    A trial goes on if it reads a file that it had saved. Access times show that, whatever program reads it.
    """

    def __init__(self, folder: str, metric: str) -> None:
        self._folder, self._path, self._metric = folder, steps_file(folder), metric
        self._file: int | None = None
        self._saved: list[int] = []  # open files, since a new checkpoint may soon take an old one's name
        self._untracked = False  # on a file system without access times, having saved a file must do
        if os.access(self._path, os.F_OK):
            for path in islice((p for p in Path(folder).rglob("*") if p.is_file() and not is_given(p)), MAX_FILES):
                with suppress(OSError):
                    self._track(os.open(path, os.O_RDONLY))

    @property
    def may_go_on(self) -> bool:
        return bool(self._saved)

    def _track(self, file: int) -> None:
        self._saved.append(file)
        times = UNREAD, os.fstat(file).st_mtime_ns
        os.utime(file, ns=times)
        self._untracked |= bool(os.read(file, 1)) and os.fstat(file).st_atime_ns == UNREAD
        os.utime(file, ns=times)

    def steps_before(self, value: float | None) -> list[Step]:
        """The earlier attempts' steps that come before this attempt's first, which has this value."""
        steps: list[Step] = []
        if self._untracked or any(os.fstat(file).st_atime_ns != UNREAD for file in self._saved):
            with suppress(OSError), open(self._path, "rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError):  # cut short by a kill
                        step = msgspec.json.decode(line, type=Step)
                        steps[step.index :] = [step] if is_number(step.metrics.get(self._metric)) else []
        self.close()
        again = [step.index for step in steps if step.metrics[self._metric] == value]
        return steps[: again[0]] if len(again) == 1 else steps  # if so, its checkpoint was behind its last step

    def append(self, step: Step) -> None:
        try:
            if self._file is None:
                self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
                os.write(self._file, b"\n")
            os.write(self._file, _encode(step) + b"\n")
        except OSError:
            pass  # the log's own writes will say what is wrong

    def close(self) -> None:
        for file in [*self._saved, *([] if self._file is None else [self._file])]:
            os.close(file)
        self._saved, self._file = [], None
