"""The files that belong to a trial log, and safe ways to replace or move them."""

import fcntl
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from hptune.errors import RunError
from hptune.storage.lock import is_held

OUTPUT = "output.log"  # in a trial's folder
TABLE_SIGNATURE = b"rank,number,"  # how the ranked table begins


class Files:
    """For `results.json`: `results.csv`, `results.trials/` and so on."""

    def __init__(self, log: str | os.PathLike[str], mode: int = 0o666) -> None:
        self.mode = mode  # the most that the files may permit
        self._folder_mode = mode | (mode & 0o444) >> 2
        self.name = os.fspath(log)  # as the user wrote it
        self.log = Path(os.path.realpath(os.path.expanduser(log)))
        self.journal = self.log.parent / f"{self.log.name}.journal"
        self.scratch = self.log.parent / f".{self.log.name}.work"
        self.trials = self.sibling(".trials")
        # `own_name` numbers a table or a page where the user has a file of its name.
        endings = r"(\.(json|trials|compare|tensorboard|backup-|rerun-).*|(-\d)?\.(csv|html|live\.js))$"
        self._owned = re.compile(f"{re.escape(str(self.sibling('')))}{endings}|{re.escape(str(self.scratch))}")

    @property
    def home(self) -> Path:
        """The folder that the paths in the log start at: its own, or the one from which it was moved to a backup."""
        return self.log.parents[1] if re.search(r"\.backup-\d+$", self.log.parent.name) else self.log.parent

    def sibling(self, ending: str) -> Path:
        return self.log.parent / (self.log.name.removesuffix(".json") + ending)

    def spool(self, worker: int) -> Path:
        """Where a worker's output gathers until its trial ends."""
        return self.scratch / f"worker-{worker}.log"

    def owns(self, path: str) -> bool:
        """Whether `path` is, or lies in, one of the log's files and folders."""
        if not self._owned.match(path):
            return False
        is_users_table = path.endswith(".csv") and Path(path).parent == self.log.parent and os.path.exists(path)
        return not is_users_table or starts_with(Path(path), TABLE_SIGNATURE)

    def is_locked(self) -> bool:
        return is_held(self.scratch)

    def make_scratch(self) -> None:
        self.scratch.mkdir(self._folder_mode, parents=True, exist_ok=True)

    def make_folders(self) -> None:
        """The trials' folder is otherwise made when it is first needed, and is then as open as any other."""
        self.make_scratch()
        if self.mode & 0o044 != 0o044:
            self.trials.mkdir(self._folder_mode, exist_ok=True)
            for folder in (self.scratch, self.trials):
                with suppress(OSError):  # it is somebody else's
                    folder.chmod(folder.stat().st_mode & (self._folder_mode | 0o7000))

    def new_folder(self, kind: str) -> Path:
        """The first of results.backup-1, results.backup-2 and so on that does not exist."""
        return next(path for n in count(1) if not os.path.lexists(path := self.sibling(f".{kind}-{n}")))

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.write_error(error.strerror, error.filename) from None

    def write_error(self, cause: str | None, path: str | None = None) -> RunError:
        return RunError(
            f"Cannot write {path or self.name}: {cause}. The trials recorded so far are kept.\n"
            "  Free some space or fix the folder's permissions and run again, or choose another --output"
        )

    def back_up(self, paths: list[Path]) -> Path | None:
        """Move those that exist to a new folder, and return it."""
        if not (present := [path for path in paths if os.path.lexists(path)]):
            return None
        folder = self.new_folder("backup")
        with self.writing():
            folder.mkdir()
            for path in present:
                path.rename(folder / path.name)
        return folder


def steps_file(folder: str) -> str:
    """Beside a trial's folder, until the log has the trial's result."""
    parent, _, name = folder.rpartition("/")
    return f"{parent}/.{name}.steps"


def forget_steps(folder: str) -> None:
    with suppress(OSError):
        os.unlink(steps_file(folder))


def move_aside(folder: str) -> None:
    """Leave a trial an empty folder. What it had saved goes to one such as 12.attempt-1 beside it."""
    if os.path.isdir(folder) and set(os.listdir(folder)) - {OUTPUT}:
        os.rename(folder, next(name for n in count(1) if not os.path.lexists(name := f"{folder}.attempt-{n}")))
        os.mkdir(folder)


def storable(path: str) -> str:
    """JSON cannot hold a name's undecodable bytes. They go after a NUL, which no path has."""
    return path if path.isascii() else re.sub("[\udc80-\udcff]", lambda match: f"\0{ord(match[0]):x}", path)


def restored(path: str) -> str:
    return re.sub("\0(....)", lambda match: chr(int(match[1], 16)), path) if "\0" in path else path


def sync(file: BinaryIO) -> None:
    """Make a write survive a power cut. On macOS, fsync stops at the drive's cache, and F_FULLFSYNC does not."""
    file.flush()
    if sys.platform == "darwin":
        with suppress(OSError):  # some file systems lack it
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file)


def create(path: Path, mode: int) -> BinaryIO:
    return open(path, "xb", opener=partial(os.open, mode=mode))


@contextmanager
def replacing(path: Path, scratch: Path | None = None, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write, sync and rename, so that `path` is complete at every moment. It permits `mode` at most."""
    draft = scratch / path.name if scratch else path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.unlink(missing_ok=True)
        with create(draft, mode) as file:
            with suppress(FileNotFoundError):
                draft.chmod(path.stat().st_mode & mode)
            yield file
            sync(file)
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


def starts_with(path: Path, signature: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(signature)) == signature
    return False


def own_name(path: Path, signature: bytes) -> Path:
    """`path`, unless a file that does not begin with `signature` is there: then the next name that is free or ours."""
    names = (path.with_stem(f"{path.stem}-{n}") if n else path for n in count())
    return next(name for name in names if not os.path.lexists(name) or starts_with(name, signature))
