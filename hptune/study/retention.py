"""`keep`: deleting what trials saved once they are out of the running."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from hptune.objectives.checkpoints import is_given
from hptune.storage.log import Log
from hptune.storage.standings import Standings
from hptune.storage.trial import Trial

SHARE = 0.05  # of the run's time, at most


class Keeping:
    def __init__(self, log: Log, count: int) -> None:
        self._log, self._count, self._due = log, count, 0.0
        self._standings = Standings(log.goal, log.settings.repeats, log.finished())
        self._holding = set(log.trials)  # the finished trials that may still have files

    def add(self, trial: Trial) -> None:
        self._standings.add(trial)
        self._holding.add(trial.number)
        if time.monotonic() > self._due:
            self.prune()

    def prune(self) -> None:
        began = time.monotonic()
        needed = self._standings.in_contention(self._count) & self._holding
        self._due = (now := time.monotonic()) + (now - began) / SHARE
        for number in self._holding - needed:
            _empty(self._log.files.trials / str(number))
        self._holding = needed


def _empty(folder: Path) -> None:
    """A link is removed, and never followed."""
    with suppress(OSError):
        for entry in () if folder.is_symlink() or folder.parent.is_symlink() else list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
            elif not is_given(Path(entry.name)):
                os.unlink(entry)
