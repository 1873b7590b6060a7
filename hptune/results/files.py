"""The files that belong to a trial log, its lock, and safe ways to replace or move them."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from hptune.errors import InputError, RunError

OUTPUT = "output.log"  # in a trial's folder


class Files:
    """For `results.json`: `results.csv`, `results.trials/` and so on."""

    def __init__(self, log: str | os.PathLike[str]) -> None:
        self.name = os.fspath(log)  # as the user wrote it
        self.log = Path(os.path.realpath(os.path.expanduser(log)))
        self.journal = self.log.parent / f"{self.log.name}.journal"
        self.scratch = self.log.parent / f".{self.log.name}.work"
        self.trials = self.sibling(".trials")

    def sibling(self, ending: str) -> Path:
        return self.log.parent / (self.log.name.removesuffix(".json") + ending)

    def spool(self, worker: int) -> Path:
        """Where a worker's output gathers until its trial ends."""
        return self.scratch / f"worker-{worker}.log"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The system releases the lock when this process ends, however it ends."""
        if self.log.is_dir():
            raise InputError(f"{self.name} is a folder. Name a file, such as {self.name}/results.json", "output")
        with self.writing():
            self.scratch.mkdir(parents=True, exist_ok=True)
            file = (self.scratch / "lock").open("ab")
        with file:
            deadline = time.monotonic() + 0.5  # `is_locked` holds it for an instant
            with self.writing():
                while not _try_lock(file, fcntl.LOCK_EX):
                    if time.monotonic() > deadline:
                        raise InputError(f"Another run is using {self.name}. Wait for it, or choose another --output")
                    time.sleep(0.02)
            yield

    def is_locked(self) -> bool:
        with suppress(OSError), (self.scratch / "lock").open("rb") as file:
            return not _try_lock(file, fcntl.LOCK_SH)
        return False

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.write_error(error) from None

    def write_error(self, error: OSError) -> RunError:
        return RunError(
            f"Cannot write {error.filename or self.name}: {error.strerror}. The trials recorded so far are kept.\n"
            "  Free some space or fix the folder's permissions and run again, or choose another --output"
        )

    def back_up(self, paths: list[Path]) -> Path | None:
        """Move those that exist to a new folder, and return it."""
        if not (present := [path for path in paths if os.path.lexists(path)]):
            return None
        folder = next(path for n in count(1) if not os.path.lexists(path := self.sibling(f".backup-{n}")))
        with self.writing():
            folder.mkdir()
            for path in present:
                path.rename(folder / path.name)
        return folder


def _try_lock(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Write, sync and rename, so that `path` is whole at every moment."""
    draft = scratch / path.name if scratch else path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot sync a folder
        os.fsync(folder)
    os.close(folder)


def tail(file: BinaryIO, size: int) -> bytes:
    """The last `size` bytes, also of a file that is still growing."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read(size)


def starts_with(path: Path, mark: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(mark)) == mark
    return False


def own_name(path: Path, mark: bytes) -> Path:
    """`path`, unless a file that lacks hptune's opening `mark` is there: then the next name that is free or ours."""
    names = (path.with_stem(f"{path.stem}-{n}") if n else path for n in count())
    return next(name for name in names if not os.path.lexists(name) or starts_with(name, mark))
