"""The files that belong to a trial log, and safe ways to replace or move them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from hptune.errors import RunError
from hptune.storage.lock import is_held
from hptune.storage.syncing import sync

OUTPUT = "output.log"  # in a trial's folder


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
        endings = r"(-\d+)?\.(json|csv|html|trials|compare|learnt|backup-\d+|rerun-\d+)\b"
        self._owned = re.compile(f"{re.escape(str(self.sibling('')))}{endings}|{re.escape(str(self.scratch))}")

    def sibling(self, ending: str) -> Path:
        return self.log.parent / (self.log.name.removesuffix(".json") + ending)

    def spool(self, worker: int) -> Path:
        """Where a worker's output gathers until its trial ends."""
        return self.scratch / f"worker-{worker}.log"

    def owns(self, path: Path) -> bool:
        """Whether `path` is, or lies in, one of the log's files and folders."""
        return bool(self._owned.match(str(path)))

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

    def forget_steps(self, number: int) -> None:
        with suppress(OSError):
            os.unlink(steps_file(f"{self.trials}/{number}"))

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


def starts_with(path: Path, mark: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(mark)) == mark
    return False


def own_name(path: Path, mark: bytes) -> Path:
    """`path`, unless a file that lacks hptune's opening `mark` is there: then the next name that is free or ours."""
    names = (path.with_stem(f"{path.stem}-{n}") if n else path for n in count())
    return next(name for name in names if not os.path.lexists(name) or starts_with(name, mark))
