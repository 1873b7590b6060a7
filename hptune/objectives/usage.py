"""Which of the user's files this process imports, reads and writes."""

import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from hptune.inputs.modules import digest, is_own, storable
from hptune.objectives.messages import Usage

MAX_FILES = 2000  # of a data set in many files, the first stand for all
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/lib/", "/usr/share/", "/System/", "/Library/")
_WRITING = os.O_WRONLY | os.O_RDWR


class Observer:
    def __init__(self, ignored: str) -> None:
        """Files in the folder `ignored` are of no interest."""
        self._modules, self._count = set(sys.modules), len(sys.modules)
        self._ignored = (*_SYSTEM, f"{ignored}/", f"{sys.prefix}/lib/", f"{sys.base_prefix}/lib/")
        self._seen: tuple[set[str], set[str]] = set(), set()  # read, written
        self._new = Usage()

    def __enter__(self) -> None:
        _active().append(self)

    def __exit__(self, *error: object) -> None:
        _active().remove(self)

    def note(self, name: Any, written: bool) -> None:
        if len(seen := self._seen[written]) >= MAX_FILES or isinstance(name, int):
            return
        with suppress(OSError, TypeError):
            path = os.path.abspath(os.fsdecode(name))
            if path not in seen and not path.startswith(self._ignored) and "/__pycache__/" not in path and is_own(path):
                if written:
                    self._new.written.append(storable(path))
                else:
                    self._new.read[storable(path)] = os.stat(path).st_mtime
                seen.add(path)

    def news(self) -> Usage | None:
        if len(sys.modules) == self._count and not self._new.read and not self._new.written:
            return None
        code, new, self._new = self._imported(), self._new, Usage()
        return Usage(code, {path: time for path, time in new.read.items() if path not in code}, new.written)

    def _imported(self) -> dict[str, str]:
        modules = {name: module for name, module in sys.modules.copy().items() if name not in self._modules}
        self._modules.update(modules)
        self._count = len(sys.modules)
        # vars(), since a lazy module would import on attribute access.
        files = {getattr(module, "__dict__", {}).get("__file__") for module in modules.values()}
        # Libraries write and import helper modules in temporary folders that are gone by the next run.
        roots = tuple(f"{folder}/" for folder in sys.path if isinstance(folder, str))
        own = (f for f in files if isinstance(f, str) and f.startswith(roots) and is_own(f) and os.path.isfile(f))
        return {storable(file): digest(file) for file in own}


@cache
def _active() -> list[Observer]:
    """An audit hook cannot be removed, so there is one, which serves whoever is observing."""
    observers: list[Observer] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            for observer in observers:
                observer.note(arguments[0], bool(arguments[2] & _WRITING))
        elif event == "os.rename":
            for observer in observers:
                observer.note(arguments[1], True)

    sys.addaudithook(hook)
    return observers
