"""The `trial` argument of a function."""

import os
from pathlib import Path
from typing import Any

from hptune.objectives.conversion import as_metrics
from hptune.objectives.reporter import Reporter, TrialError
from hptune.objectives.suggestions import Suggestions


class TrialInfo(Suggestions):
    def __init__(self, reporter: Reporter) -> None:
        task = reporter.task
        self.number, self.seed, self.params = task.number, task.seed, task.params
        self._reporter, self._folders, self._process = reporter, reporter.job.trials, os.getpid()

    @property
    def dir(self) -> Path:
        folder = Path(self._folders, str(self.number))
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def report(self, result: Any, step: int | None = None) -> None:
        """One step: a number or a mapping of metrics. Raises where the trial is to stop. `step` is not used."""
        if os.getpid() != self._process:
            raise TrialError("trial.report was called in another process. Call it where the objective itself runs")
        try:
            metrics = as_metrics(result, self._reporter.job)
        except TrialError as error:
            self._reporter.fail(error)
        self._reporter.report(metrics)

    def __deepcopy__(self, memo: Any) -> "TrialInfo":
        """Libraries copy their callbacks, and a copy must report to the same trial."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """For another process, or a saved model that holds its callbacks."""
        return vars(self) | {"_reporter": None, "_process": None}
