"""What a file was like before a trial, so that only what the trial wrote counts."""

import os
from contextlib import suppress
from typing import BinaryIO

from msgspec import Struct

from hptune.storage.files import tail

TAIL_BYTES = 1024


class FileState(Struct, frozen=True):
    changed: int  # nanoseconds
    size: int
    tail: bytes

    @classmethod
    def of(cls, path: str) -> "FileState | None":
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                changed = os.fstat(file.fileno()).st_mtime_ns
                end = tail(file, TAIL_BYTES)
                return cls(changed, file.tell(), end)
        return None

    def kept_in(self, file: BinaryIO) -> int:
        """How many bytes are as they were, if the file has been added to. It is 0 if the file has been replaced."""
        end = self.tail.rstrip(b"] \r\n")  # a JSON list grows ahead of its bracket
        file.seek(start := self.size - len(self.tail))
        same, rest = file.read(len(end)) == end, file.read(TAIL_BYTES)
        goes_on = rest.startswith((b"\r", b"\n", b",") if end.endswith(b"}") else (b"\r", b"\n"))
        return start + len(end) if end and same and goes_on and rest.strip(b"] \r\n") else 0
