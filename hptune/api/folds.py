"""The objective of `SearchCV`: one candidate's folds, one step each."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score

from hptune.objectives.captured import Unwatched
from hptune.objectives.reporter import TrialError
from hptune.values import Params

RECORDS = "folds.jsonl"  # in a trial's folder: all of each fold's scores and times


class Data(NamedTuple):
    X: Any
    y: Any
    splits: list[tuple[Any, Any]]
    fit_params: Params
    score_params: Params


class Folds:
    """It is pickled without its data. A worker maps that from a file, so that all share one copy of the arrays."""

    def __init__(self, estimator: Any, data: Data, keys: dict[str, str], refit: Any, options: Params) -> None:
        """`keys` has the estimator's name for each parameter. `options` are for scikit-learn's `_fit_and_score`."""
        self._estimator, self._keys, self._options = estimator, keys, options
        self._metric = refit if isinstance(refit, str) else None
        self._data: Data | None = data
        self._file, self._digest = Unwatched(""), ""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_data": None}

    def share(self, file: Path) -> None:
        self._file = Unwatched(str(file))
        joblib.dump(self._data, file)

    def watch(self, space: Params) -> None:
        """So that a log notices other data, or another space."""
        self._digest = joblib.hash((self._data, json.dumps(space)))

    def candidate(self, params: Params) -> Params:
        return {self._keys[name]: value for name, value in params.items() if name in self._keys}

    def records(self, params: Params, **changes: Any) -> Iterator[dict[str, Any]]:
        data = self._data = self._data or joblib.load(self._file.value, mmap_mode="c")
        routed = {
            "fit_params": data.fit_params,
            "score_params": data.score_params,
            "parameters": self.candidate(params),
        }
        for train, test in data.splits:
            split = {"train": train, "test": test, "verbose": 0, "return_times": True}
            yield _fit_and_score(clone(self._estimator), data.X, data.y, **split, **routed, **self._options | changes)

    def __call__(self, params: Params, trial: Any) -> Iterator[float]:
        with (trial.dir / RECORDS).open("w") as file:
            for record in self.records(params):
                print(json.dumps(record, default=float), file=file, flush=True)
                if record["fit_error"] and math.isnan(self._options["error_score"]):
                    raise TrialError(_last_error(record["fit_error"]))
                scores = record["test_scores"]
                if isinstance(scores, dict):
                    scores = scores.get(self._metric or "", next(iter(scores.values())))
                yield float(scores)


def _last_error(traceback: str) -> str:
    """Its message, without the frames."""
    lines = traceback.rpartition('\n  File "')[2].splitlines()[1:]
    return "\n".join(line for line in lines if not line.startswith("    ")) or traceback


def read_records(folder: Path) -> list[dict[str, Any]]:
    path = folder / RECORDS
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
