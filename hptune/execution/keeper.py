"""The process between hptune and a worker. It runs no user code, so it can always end the worker's whole tree.

It does so when the worker dies, when hptune writes to its standard input, and when hptune is gone.
"""

import fcntl
import os
import select
import signal
import sys
import threading

from hptune.processes import adopt_orphans, end_descendants, prctl

_PR_SET_PDEATHSIG = 1


def fork_worker(replies: int) -> None:
    """Returns in the worker only. The keeper writes the worker's exit status to `replies`."""
    adopt_orphans()
    parent = os.getppid()
    if (worker := os.fork()) == 0:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        return
    _take_group_along()
    over, codes = threading.Event(), []

    def watch_parent() -> None:
        # A fork of the parent may hold the pipe open after the parent has gone.
        while not select.select([0], [], [], 1)[0] and os.getppid() == parent:
            pass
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


def _take_group_along() -> None:
    """Have Linux kill this process group if the keeper is killed: one end of a pipe then sees the other close."""
    if sys.platform == "linux":
        for end in os.pipe():
            fcntl.fcntl(end, fcntl.F_SETOWN, -os.getpgrp())
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
