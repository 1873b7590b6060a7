"""What a run tells a Python caller: its callback hears of each trial, and a notebook shows the progress."""

import sys
from collections.abc import Callable
from typing import Any

from hptune.api.results import SearchResults, as_html, with_its_objects
from hptune.cli.progress import ProgressDisplay
from hptune.objectives.objects import Objects
from hptune.storage.log import Log
from hptune.storage.results import Results
from hptune.storage.trial import Trial

Callback = Callable[[Trial, SearchResults], object]


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython) and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class CallerListener(ProgressDisplay):
    """Outside a notebook it prints nothing."""

    def __init__(self, callback: Callback | None, objects: Objects) -> None:
        super().__init__(quiet=not is_in_notebook())
        self._callback, self._objects, self._animated = callback, objects, True
        self._display: Any = None
        self.error: Exception | None = None  # of the callback, to be raised once the log is complete

    def begin(self, log: Log) -> None:
        self._log = log

    def note(self, message: str) -> None:
        if not self.quiet:
            super().note(message)

    def finished(self, trial: Trial) -> None:
        super().finished(trial)
        if not self._callback or self.error:
            return
        trial.folders = str(self._log.files.trials)
        results = SearchResults(lambda: Results(self._log), self._objects)
        try:
            self.wants_end |= bool(self._callback(with_its_objects(trial, self._objects), results))
        except Exception as error:
            self.error, self.wants_end = error, True

    def _draw(self, line: str, share: float | None) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        self.show(line, f"<progress{value}></progress> ")

    def show(self, line: str, before: str = "") -> None:
        """In place of the last line."""
        if self.quiet:
            return
        from IPython.display import display

        data = {"text/plain": line, "text/html": f'<div class="tex2jax_ignore">{before}{as_html(line)}</div>'}
        if self._display:
            self._display.update(data, raw=True)
        elif line:
            self._display = display(data, raw=True, display_id=True)
