"""The process between hptune and a worker. It runs no user code, so it can always end the worker's whole tree.

It does so when the worker dies, and when its own standard input closes: on a timeout, or because hptune is gone.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def adopt_orphans() -> None:
    """On Linux, keep descendants in this process's tree even when they daemonise."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def fork_worker(replies: int) -> None:
    """Returns in the worker only. The keeper writes the worker's exit status to `replies`."""
    adopt_orphans()
    if (worker := os.fork()) == 0:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        return
    over, codes = threading.Event(), []

    def watch_parent() -> None:
        os.read(0, 1)
        over.set()

    def watch_worker() -> None:
        while (ended := os.wait())[0] != worker:
            pass
        codes.append(os.waitstatus_to_exitcode(ended[1]))
        over.set()

    for watch in (watch_parent, watch_worker):
        threading.Thread(target=watch, daemon=True).start()
    try:
        over.wait()
        end_descendants()
        os.write(replies, b'\n{"type":"Died","code":%d}\n' % (codes[0] if codes else -signal.SIGKILL))
    finally:
        os.killpg(0, signal.SIGKILL)


def end_descendants() -> None:
    """SIGTERM for every descendant of this process, and SIGKILL for those that outlast the grace period."""
    try:
        if sys.platform == "linux":  # spares the scan of all processes in the usual case
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return
    import psutil

    warned: set[psutil.Process] = set()
    began, empty_scans = time.monotonic(), 0
    # A process can fork and die during one scan, so it takes two to know that none is left.
    while empty_scans < 2 and (waited := time.monotonic() - began) < 2 * GRACE_SECONDS:
        alive = False
        for process in warned.union(psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive = True
                    if waited > GRACE_SECONDS:
                        process.kill()
                    elif process not in warned:
                        warned.add(process)
                        process.terminate()
        empty_scans = 0 if alive else empty_scans + 1
        time.sleep(alive * min(0.05, 0.002 + waited / 4))


def cause_of_death(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    hint = "out of memory?" if -code == signal.SIGKILL else signal.strsignal(-code)
    return f"was killed by {name} ({hint})"
