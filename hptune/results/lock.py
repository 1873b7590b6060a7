"""The lock that keeps a second run off a log. The system releases it when its process ends, however it ends."""

import fcntl
from contextlib import suppress
from pathlib import Path

from hptune.errors import InputError

NAME = "lock"
WAIT_SECONDS = 0.5  # `is_held` takes it for an instant


class Lock:
    def __init__(self, folder: Path, log_name: str) -> None:
        from filelock import FileLock

        self._path, self._log_name = folder / NAME, log_name
        self._lock = FileLock(self._path, timeout=WAIT_SECONDS)

    def hold(self) -> None:
        """Take it, or take it anew if its file has been deleted."""
        if self._lock.is_locked and self._path.exists():
            return
        self.release()
        try:
            self._lock.acquire()
        except TimeoutError:
            raise InputError(
                f"Another run is using {self._log_name}. Wait for it, or choose another --output"
            ) from None

    def release(self) -> None:
        self._lock.release()


def is_held(folder: Path) -> bool:
    with suppress(OSError), (folder / NAME).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
