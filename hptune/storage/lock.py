"""The lock that keeps a second run off a log. The system releases it when its process ends, however it ends.

Where a file system has no flock, as Lustre may not, the lock is a file that names its owner. A dead owner is then
recognised only from its own machine.
"""

import fcntl
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hptune.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

NAME, OWNER = "lock", ".owner"
FIX = "Wait for it, or choose another --output"
WAIT_SECONDS = 0.5  # `is_held` takes it for an instant


class Lock:
    def __init__(
        self, folder: Path, log_name: str, name: str = NAME, wait_seconds: float = WAIT_SECONDS, fix: str = FIX
    ) -> None:
        self._fix = fix
        self._path, self._log_name, self._wait_seconds = folder / name, log_name, wait_seconds
        self._lock: BaseFileLock | None = None

    def hold(self) -> None:
        """Take it, or take it anew if its file has been deleted."""
        from filelock import FileLock, SoftFileLock

        if self._lock and self._lock.is_locked and Path(self._lock.lock_file).exists():
            return
        self.release()
        self._path.touch()
        soft = _is_flocked(self._path) is None
        self._lock = SoftFileLock(self._path.with_suffix(OWNER)) if soft else FileLock(self._path)
        try:
            self._lock.acquire(self._wait_seconds, poll_interval=0.01)
        except TimeoutError:
            fix = self._fix
            if soft:
                fix += f".\n  If that run was killed on another machine, delete {self._lock.lock_file}"
            raise InputError(f"Another run is using {self._log_name}. {fix}") from None

    def release(self, remove: bool = False) -> None:
        if remove and self._lock and self._lock.is_locked:
            self._path.unlink(missing_ok=True)
        if self._lock:
            self._lock.release()


def _is_flocked(path: Path) -> bool | None:
    """None where the file system has no flock."""
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError) or None
    return False


def is_held(folder: Path) -> bool:
    with suppress(OSError):
        if (flocked := _is_flocked(folder / NAME)) is not None:
            return flocked
    if not (owner := folder / (NAME + OWNER)).exists():
        return False
    from filelock import SoftFileLock

    with suppress(OSError), SoftFileLock(owner, timeout=0.1):  # which clears a dead owner's file
        return False
    return True
