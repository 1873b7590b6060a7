"""A worker's side of the observer: switching it on for a trial's processes, and collecting what they noted."""

import os
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from hptune.inputs.fingerprints import Fingerprinter
from hptune.inputs.observer import hptune_observer
from hptune.storage.files import storable
from hptune.storage.versions import Fingerprint

OBSERVER_FOLDER = os.path.dirname(hptune_observer.__file__)
_HPTUNE = f"{Path(__file__).parents[1]}/"


class Observation(Struct, omit_defaults=True):
    """The user's files that a trial was seen to use. Paths are as `storable` gives them."""

    code: dict[str, Fingerprint] = {}  # as it was when it was loaded
    read: dict[str, Fingerprint] = {}  # only the stamp, from when it was first opened
    written: list[str] = []
    replaced: list[str] = []  # those of them that it wrote anew, without having read them
    had_sigterm: bool = False
    events: list[str] = []  # of a command's outermost Pythons: began, ended or crashed

    def __or__(self, later: "Observation") -> "Observation":
        code, read = later.code | self.code, later.read | self.read
        had_sigterm = self.had_sigterm or later.had_sigterm
        return Observation(code, read, self.written + later.written, later.replaced, had_sigterm, later.events)


class Observer:
    """Inside `with observer:`, this process is observed. So is any Python that is started with `environment`."""

    def __init__(self, notes: str, trials: str) -> None:
        """`notes` is a file for this worker alone, and empty to observe nothing. `trials` holds the trials' folders."""
        self._notes, self._ignored = notes, (_HPTUNE, f"{trials}/")
        self._file = open(notes, "wb+", buffering=0) if notes else None  # noqa: SIM115
        self._fingerprinter = Fingerprinter()
        self._collected: Observation | None = None

    @property
    def environment(self) -> dict[str, str]:
        path = [OBSERVER_FOLDER, *filter(None, [os.environ.get("PYTHONPATH")])]
        return {"PYTHONPATH": os.pathsep.join(path), hptune_observer.NOTES_VARIABLE: self._notes} if self._notes else {}

    def open_tracker_rows(self) -> BinaryIO | None:
        """An empty file for what a command's trackers pass on."""
        return open(f"{self._notes}.rows", "wb+", buffering=0) if self._notes else None

    def __enter__(self) -> None:
        if self._notes:
            hptune_observer.start(self._notes, self._ignored)

    def __exit__(self, *error: object) -> None:
        if self._notes:
            hptune_observer.stop()

    def collect(self) -> Observation | None:
        """What has been noted since the last `take`."""
        if not self._file or not (size := self._file.seek(0, os.SEEK_END)):
            return self._collected
        fields = iter(os.fsdecode(os.pread(self._file.fileno(), size, 0)).split("\0"))
        self._file.truncate(0)
        found = self._collected = self._collected or Observation()
        for kind, path, stamp in zip(fields, fields, fields, strict=False):
            if path.startswith(self._ignored):
                continue
            name = storable(path)
            if kind == "sigterm":
                found.had_sigterm = True
            elif not path:
                found.events.append(kind)
            elif kind == "read":
                found.read.setdefault(name, Fingerprint(stamp))
            elif kind == "code":
                found.code.setdefault(name, self._fingerprinter.as_stamped(path, stamp))
            else:
                found.written.append(name)
                if kind == "replace" and name not in found.read:
                    found.replaced.append(name)
        return found

    def add(self, observation: Observation) -> None:
        """What the worker knows by other means."""
        self._collected = observation | (self.collect() or Observation())

    def take(self) -> Observation | None:
        found, self._collected = self.collect(), None
        return found

    def close(self) -> None:
        if self._file:
            self._file.close()
