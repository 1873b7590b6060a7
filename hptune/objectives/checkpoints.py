"""Whether a trial that runs again goes on from its checkpoint or starts over."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hptune.objectives.invocation import CONFIG_STEM, PARAMS_FILE
from hptune.storage.files import OUTPUT

MAX_FILES = 200
UNREAD = 10**9  # an access time long ago, in nanoseconds


def is_given(path: Path) -> bool:
    """Whether hptune put this in a trial's folder, and not the trial."""
    return path.name in (OUTPUT, PARAMS_FILE) or path.stem == CONFIG_STEM


class Checkpoint:
    """A trial goes on if it reads a file that it had saved. Access times show that, whatever program reads it."""

    def __init__(self, folder: Path) -> None:
        self._saved: list[int] = []  # open files, since a new checkpoint may soon take an old one's name
        self._untracked = False  # on a file system without access times, having saved a file must do
        for path in islice((path for path in folder.rglob("*") if path.is_file() and not is_given(path)), MAX_FILES):
            with suppress(OSError):
                self._track(os.open(path, os.O_RDONLY))

    def _track(self, file: int) -> None:
        self._saved.append(file)
        times = UNREAD, os.fstat(file).st_mtime_ns
        os.utime(file, ns=times)
        self._untracked |= bool(os.read(file, 1)) and os.fstat(file).st_atime_ns == UNREAD
        os.utime(file, ns=times)

    def was_read(self) -> bool:
        return self._untracked or any(os.fstat(file).st_atime_ns != UNREAD for file in self._saved)

    def __del__(self) -> None:
        for file in self._saved:
            os.close(file)
