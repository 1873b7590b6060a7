"""The `trial` argument of a function."""

import os
from pathlib import Path
from typing import Any

from hptune.objectives.conversion import as_metrics, as_step_number
from hptune.objectives.reporter import TrialError
from hptune.objectives.suggestions import Suggestions


class TrialInfo(Suggestions):
    @property
    def dir(self) -> Path:
        folder = Path(self._job.folder_name(self.number))
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def report(self, result: Any = None, step: float | None = None, *, value: Any = None) -> None:
        """One step: a number or a mapping of metrics. Raises where the trial is to stop.

        `step` is its number, and `value` is Optuna's name for `result`.
        """
        if os.getpid() != self._process:
            raise TrialError("trial.report was called in another process. Call it where the objective itself runs")
        try:
            metrics = as_metrics(result if value is None else value, self._reporter.job)
            number = as_step_number(step)
        except TrialError as error:
            self._reporter.fail(error)
        self._reporter.report(metrics, number=number)

    def __deepcopy__(self, memo: Any) -> "TrialInfo":
        """Libraries copy their callbacks, and a copy must report to the same trial."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """For another process, or a saved model that holds its callbacks."""
        return vars(self) | {"_reporter": None, "_process": None}
