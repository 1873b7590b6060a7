"""Ctrl-C, SIGTERM and SIGHUP: heard at any moment, and acted on only where nothing can be lost."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self, TypeVar

Result = TypeVar("Result")


class Signals:
    def __init__(self) -> None:
        self.heard = self._raising = False
        self._handlers = ExitStack()

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if threading.current_thread() is threading.main_thread() and not under_nohup:
                self._handlers.callback(signal.signal, number, signal.signal(number, self._hear) or signal.SIG_DFL)
        return self

    def __exit__(self, *error: object) -> None:
        self._handlers.close()

    def _hear(self, number: int, frame: object) -> None:
        self.heard = True
        if self._raising:
            self._raising = False
            raise KeyboardInterrupt

    def interruptible(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do slow work that records nothing. A signal, before or during it, raises KeyboardInterrupt."""
        self._raising = True
        try:
            if self.heard:
                raise KeyboardInterrupt
            return work(*arguments)
        except Exception:
            if self.heard:  # an import that was cut short, for example
                raise KeyboardInterrupt from None
            raise
        finally:
            self._raising = False
