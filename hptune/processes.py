"""Process trees: keeping hold of all that a trial starts, and ending it."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

KILL_SECONDS = 2.0  # in which a process that is sent SIGKILL, or that has nothing to save, is gone

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_adopters: set[int] = set()  # this process, once all its descendants are its to end


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    """On Linux, keep descendants in this process's tree even when they daemonise."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _adopters.add(os.getpid())


def _has_children() -> bool:
    """Spares the scan of all processes in the usual case."""
    try:
        if sys.platform == "linux":
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants() -> list["psutil.Process"]:
    """Those of this process that are alive."""
    if not _has_children():
        return []
    import psutil

    return list(filter(_is_alive, psutil.Process().children(recursive=True)))


def end_command(pid: int, grace: float) -> None:
    """End a child and all that it started. In a caller's own process, the other children are not ours."""
    if os.getpid() in _adopters:
        return end_descendants(grace)
    import psutil

    with suppress(psutil.Error):
        if (child := psutil.Process(pid)).ppid() == os.getpid():
            tree = [child, *child.children(recursive=True)]
            _end(lambda: tree, grace)


def end_descendants(grace: float) -> None:
    if _has_children():
        _end(descendants, grace)


def _end(find: Callable[[], list["psutil.Process"]], grace: float) -> None:
    """SIGTERM for all that `find` finds, and SIGKILL for those that outlast `grace` seconds."""
    import psutil

    warned: set[psutil.Process] = set()
    began, empty_scans = time.monotonic(), 0
    # A process can fork and die during one scan, so it takes two to know that none is left.
    while empty_scans < 2 and (waited := time.monotonic() - began) < grace + KILL_SECONDS:
        alive = list(filter(_is_alive, warned.union(find())))
        for process in alive:
            with suppress(psutil.Error):
                if waited > grace:
                    process.kill()
                elif process not in warned:
                    warned.add(process)
                    process.terminate()
        empty_scans = 0 if alive else empty_scans + 1
        if alive:
            time.sleep(min(0.05, 0.002 + waited / 4))


def cause_of_death(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    hint = "out of memory?" if -code == signal.SIGKILL else signal.strsignal(-code)
    return f"was killed by {name} ({hint})"
