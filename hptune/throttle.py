"""Work that is repeated as often as a share of the time allows."""

import time


class Throttle:
    """Do the work inside `with throttle:` whenever `is_due`."""

    def __init__(self, share: float, least_seconds: float = 0.0) -> None:
        self._share, self._least_seconds = share, least_seconds
        self._began = self._due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def __enter__(self) -> None:
        self._began = time.monotonic()

    def __exit__(self, *error: object) -> None:
        now = time.monotonic()
        self._due = now + max(self._least_seconds, (now - self._began) / self._share)
