"""Making a write survive a power cut."""

import fcntl
import os
import sys
from contextlib import suppress
from typing import BinaryIO


def sync(file: BinaryIO) -> None:
    """On macOS, fsync stops at the drive's cache, and only F_FULLFSYNC goes beyond it."""
    file.flush()
    if sys.platform == "darwin":
        with suppress(OSError):  # some file systems lack it
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file)
