"""Keeps an open page current. There is no server: the page loads a script beside it, which is written anew."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hptune.errors import InputError
from hptune.report.page import analyses, report_data, report_path, write, write_report
from hptune.report.rows import encode
from hptune.storage.files import Files, own_name
from hptune.storage.results import Results

FEED_SIGNATURE = b"hptuneUpdate("
PAUSE = 1.0  # seconds between updates, at least
SHARE = 0.1  # of one core, at most, for updates
STUDY_SHARE = 0.03  # and for importance, which takes longer and changes slowly
GRACE = 5.0  # seconds for which a run that was started at the same time is waited for


def follow(log: Path, output: Path | None, announce: Callable[[Path], None]) -> Results:
    """Write the page, `announce` it, and update it until the run is over. Returns the last results."""
    os.nice(10)
    files, deadline = Files(log), time.monotonic() + GRACE
    while not files.is_locked() and time.monotonic() < deadline:
        time.sleep(0.1)
    while files.is_locked() and not files.log.exists():  # the objective is still loading
        time.sleep(0.1)
    page = LivePage(log, output)
    try:
        announce(page.path)
        while page.data["state"] == "running":
            time.sleep(page.pause)
            page.update()
    finally:
        page.close()
    return page.results


class LivePage:
    def __init__(self, log: Path, output: Path | None) -> None:
        self.log, self.results = log, Results.read(log)
        self.path = report_path(self.results, output)
        self.feed = own_name(self.path.with_suffix(".live.js"), FEED_SIGNATURE)
        self._analysed, self._study_at = -1, 0.0
        self.data: dict[str, Any] = {}
        self.update()
        write_report(self.results, self.path, self._live_data())

    def update(self) -> None:
        """The lock is looked at before the log is read, so that a run's last trials are never missed."""
        running, began = self.results.files.is_locked(), time.process_time()
        with suppress(InputError):  # the log is being moved or written again
            before, self.results = self.results, Results.read(self.log)
            if self.results.experiment != before.experiment:
                self._analysed, self._study_at = -1, 0.0
        if len(self.results.trials) != self._analysed and (not running or time.monotonic() > self._study_at):
            paused = time.process_time()
            self._analyses, self._analysed = analyses(self.results), len(self.results.trials)
            began += (spent := time.process_time() - paused)
            self._study_at = time.monotonic() + spent / STUDY_SHARE
        self.data = report_data(self.results, self._analyses) | ({"state": "running"} if running else {})
        self.pause = max(PAUSE, (time.process_time() - began) / SHARE)
        self._publish(self._live_data())

    def close(self) -> None:
        """The file becomes an ordinary report, and a page that is open learns that no more will come."""
        self._publish(self.data)
        write_report(self.results, self.path, self.data)

    def _live_data(self) -> dict[str, Any]:
        return self.data | {"feed": quote(os.fsencode(self.feed.name)), "pause": self.pause}

    def _publish(self, data: dict[str, Any]) -> None:
        write(self.results, self.feed, FEED_SIGNATURE + encode(data) + b")")
