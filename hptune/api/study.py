"""`hptune.Study` as a Python caller gets it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hptune.api.keywords import errors_with_keywords
from hptune.api.results import SearchResults
from hptune.study import study
from hptune.study.manual import ManualStudy


class Study(ManualStudy):
    """Ask and tell by hand. Each call locks the log and saves it, so any number of processes can share a study."""

    @contextmanager
    def _turn(self, *arguments: Any, **keywords: Any) -> Iterator[study.Study]:
        with errors_with_keywords(), super()._turn(*arguments, **keywords) as opened:
            yield opened

    @property
    def results(self) -> SearchResults:  # type: ignore[override]
        results = super().results
        return SearchResults(lambda: results, self._experiment.objects if self._experiment else {})
