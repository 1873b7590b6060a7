"""Waiting for a pipe."""

import select
import time
from collections.abc import Iterable

SPIN_SECONDS = 100e-6
REST = 200  # waits without spinning, after a spin that did not pay


class Waiter:
    """Waking a core takes longer than a very quick trial does, so this spins briefly for as long as that pays."""

    def __init__(self) -> None:
        self._credit = 0

    def readable(self, pipes: Iterable[int], seconds: float) -> set[int]:
        """Those of `pipes` that can be read, after at most `seconds`."""
        poll = select.poll()
        for pipe in pipes:
            poll.register(pipe, select.POLLIN)
        events, until = list[tuple[int, int]](), time.monotonic() + SPIN_SECONDS * (self._credit >= 0)
        while not events and time.monotonic() < until:
            events = poll.poll(0)
        if self._credit < 0 or events:
            self._credit = min(self._credit + 1, 10)
        else:
            self._credit = self._credit // 2 - REST * (not self._credit)
        return {pipe for pipe, _ in events or poll.poll(max(0, seconds) * 1000)}
