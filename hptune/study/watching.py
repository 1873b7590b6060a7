"""Telling a file that the user has edited from one that the trials write, where nothing shows who did."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hptune.inputs.fingerprints import Fingerprints

WRITTEN = "written"  # in place of a fingerprint: trials write this file, so its changes mean nothing
UNSURE = "?"  # before a fingerprint: no whole trial has left this file alone yet, so it may be an output
CHECK_SHARE = 0.02  # of the run's time, at most
EARLY_CHECKS = 8  # are made however quick the trials are, so that an output's touches are counted apart


@dataclass
class Watched:
    path: Path
    fingerprint: str  # of what the logged trials saw
    stamp: str  # at the last check
    is_input: bool  # a whole trial has left it alone
    touches: int = 0
    edited: bool = False  # also if the edit was undone later

    @property
    def mark(self) -> str:
        return UNSURE * (not self.is_input) + self.fingerprint


class Watching:
    """Every whole trial touches an output. So a file that one leaves alone is an input, and any change is an edit.

    In a folder that trials write in, each may write other files. There, two touches or an early one show an output.
    """

    def __init__(self, prints: Fingerprints, in_output: Callable[[str], bool]) -> None:
        self.files: dict[str, Watched] = {}
        self._prints, self._in_output = prints, in_output
        self._checked, self._due, self._whole = time.monotonic(), 0.0, False
        self._checks = 0

    def add(self, key: str, path: Path, mark: str) -> str:
        self.files[key] = Watched(path, mark.lstrip(UNSURE), self._prints.stamp(path), not mark.startswith(UNSURE))
        self._checked, self._whole = time.monotonic(), False
        return mark

    def note_whole_trial(self, age: float) -> None:
        """One that began so many seconds ago has just run from its start to its end."""
        self._whole |= time.monotonic() - age >= self._checked

    def check(self, at_end: bool) -> dict[str, str]:
        """The marks that have changed."""
        if not at_end and (not self._whole or time.monotonic() < self._due):
            return {}
        began, news = time.monotonic(), {}
        for key, file in self.files.items():
            if (stamp := self._prints.stamp(file.path)) != file.stamp:
                file.stamp, file.touches = stamp, file.touches + (1 if file.is_input else 2)
                if file.touches > 1 and self._is_output(key, file):
                    news[key] = WRITTEN
            elif self._whole and not file.is_input:
                file.is_input = True
                news[key] = file.mark
            else:
                continue
            file.edited |= file.is_input and not self._prints.matches(file.path, file.fingerprint)
        self._checked, self._whole = time.monotonic(), False
        self._checks += 1
        self._due = self._checked + (self._checked - began) / CHECK_SHARE * (self._checks >= EARLY_CHECKS)
        return news

    def _is_output(self, key: str, file: Watched) -> bool:
        """A folder that fills up from the start is one for results, downloads or a cache."""
        if file.path.is_dir():
            return not file.is_input and not self._prints.matches(file.path, file.fingerprint)
        return self._in_output(key)

    def edited(self) -> list[str]:
        return [key for key, file in self.files.items() if file.edited]
