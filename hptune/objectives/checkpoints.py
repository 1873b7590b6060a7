"""Whether a trial that runs again goes on from its checkpoint or starts over, and so which earlier steps stand."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hptune.results.files import OUTPUT
from hptune.results.trial import Progress

MAX_FILES = 200
UNREAD = 10**9  # an access time long ago, in nanoseconds
GIVEN = ("params.json", "config.yaml", "config.json")  # what hptune puts in a trial's folder for a command to read


class Checkpoint:
    """A trial goes on if it reads a file that it had saved. Access times show that, whatever program reads it."""

    def __init__(self, folder: Path, earlier: Progress) -> None:
        self._earlier, self._saved = earlier, list[int]()
        self._untracked = False  # on a file system without access times, having saved a file must do
        own = {folder / name for name in (OUTPUT, *GIVEN)}
        for path in islice((path for path in folder.rglob("*") if path.is_file() and path not in own), MAX_FILES):
            with suppress(OSError):
                self._track(os.open(path, os.O_RDONLY))  # open, since a new checkpoint may soon take its name

    def _track(self, file: int) -> None:
        status = os.fstat(file)
        self._saved.append(file)
        os.utime(file, ns=(UNREAD, status.st_mtime_ns))
        self._untracked |= bool(os.read(file, 1)) and os.fstat(file).st_atime_ns == UNREAD
        os.utime(file, ns=(UNREAD, status.st_mtime_ns))

    def steps_before(self, value: float | None) -> Progress:
        """The earlier steps that come before the new attempt's first, which has this value."""
        progress = self._earlier
        if not (self._untracked or any(os.fstat(file).st_atime_ns != UNREAD for file in self._saved)):
            progress.rewind(0)
        elif value is not None and progress.curve.count(value) == 1:  # the checkpoint was behind the last step
            progress.rewind(progress.curve.index(value))
        return progress

    def __del__(self) -> None:
        for file in self._saved:
            os.close(file)
