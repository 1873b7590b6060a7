"""Telling whether a file or folder has changed, without reading it where that can be avoided."""

import hashlib
import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from hptune.inputs.modules import digest
from hptune.inputs.references import SCRIPTS

MISSING = "missing"
CONFIGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".gin")
MAX_READ_BYTES = 256 << 20  # in one run. Beyond that, a file's size and time of change stand for its content
FEW_FILES = 200  # in a folder with no more, each has a fingerprint of its own
MAX_FILES = 20_000  # of a folder that is not under `watch`, the first stand for all
_NOT_DATA = (*SCRIPTS, ".pyc", ".md", ".rst", ".ipynb", ".log", "~")


class Fingerprints:
    """A fingerprint is a digest of the content, and then a stamp that shows whether the file was touched at all."""

    def __init__(self, ignored: Callable[[Path], bool], watched: list[Path]) -> None:
        self._ignored, self._watched, self._read = ignored, watched, 0

    def of(self, path: Path) -> str:
        try:
            status = path.stat()
        except OSError:
            return MISSING
        if path.is_dir():
            return self._of_folder(path)
        if self._read + status.st_size > MAX_READ_BYTES and status.st_size > 1 << 20:
            return f"{status.st_size}:{status.st_mtime_ns}"
        self._read += status.st_size
        return f"{digest(path)} {_stamp(status)}"

    def matches(self, path: Path, fingerprint: str) -> bool:
        content, _, stamp = fingerprint.partition(" ")
        if not path.is_file():
            return self.of(path) == fingerprint
        if ":" in content:
            return content == f"{(status := path.stat()).st_size}:{status.st_mtime_ns}"
        return stamp == _stamp(path.stat()) or content == digest(path)

    def renewed(self, path: Path, fingerprint: str) -> str:
        """The present fingerprint, without reading a file that has not been touched."""
        untouched = path.is_file() and fingerprint.endswith(f" {_stamp(path.stat())}")
        return fingerprint if untouched else self.of(path)

    def stamp(self, path: Path) -> str:
        """It differs once the file, or one in the folder, has been touched."""
        try:
            files = islice(self._walk(path), MAX_FILES) if path.is_dir() else [path]
            return str(hash(tuple(_stamp(file.stat()) for file in files)))
        except OSError:
            return MISSING

    def members(self, path: Path) -> list[Path]:
        """The files of a small folder."""
        files = list(islice(self._walk(path), FEW_FILES + 1))
        return files if len(files) <= FEW_FILES else []

    def _of_folder(self, folder: Path) -> str:
        """One more configuration beside the others changes nothing."""
        watched, total = folder in self._watched, hashlib.sha256()
        files = list(islice(self._walk(folder), None if watched else MAX_FILES))
        for path in files:
            if len(files) > FEW_FILES:
                total.update(f"{(status := path.stat()).st_size}:{status.st_mtime_ns}".encode())
            if watched or path.suffix not in CONFIGS:
                total.update(os.fsencode(path)[len(os.fsencode(folder)) :] + b"\0")
        return total.hexdigest()[:16]

    def _walk(self, folder: Path) -> Iterator[Path]:
        watched = folder in self._watched
        for root, folders, names in os.walk(folder):
            kept = (name for name in sorted(folders) if not name.startswith((".", "__pycache__")))
            folders[:] = [name for name in kept if not self._ignored(Path(root, name))]
            paths = (Path(root, name) for name in sorted(names) if name[0] != "." and (watched or _is_data(name)))
            yield from (path for path in paths if path.is_file() and not self._ignored(path))


def _is_data(name: str) -> bool:
    return not name.lower().endswith(_NOT_DATA) and not name.startswith("README")


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
