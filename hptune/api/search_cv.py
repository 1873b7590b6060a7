"""A search as a scikit-learn estimator."""

import math
import os
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state, indexable
from sklearn.utils.validation import _check_method_params

from hptune.api.folds import Data, Folds, read_records
from hptune.api.keywords import errors_with_keywords
from hptune.api.listener import CallerListener
from hptune.api.results import SearchResults
from hptune.api.run import failure_warning, resume_or_else
from hptune.errors import RunError
from hptune.execution.resources import usable_cores
from hptune.experiment.loading import load_experiment
from hptune.experiment.model import Experiment
from hptune.experiment.python_values import long_form
from hptune.storage.trial import Trial
from hptune.study.resume import IfExists

WHICH = "which space"  # the parameter that chooses from a list of spaces
_INHERITED = ("estimator", "scoring", "refit", "cv", "error_score", "return_train_score")


class SearchCV(BaseSearchCV):  # type: ignore[misc]
    """Tunes an estimator by cross-validation, in place of `RandomizedSearchCV`. A poor candidate skips folds.

    `space` maps parameters to lists, scipy distributions or hptune's ranges, or is a list of such mappings. `budget`
    is a number of candidates, or a time such as "10m". `workers=-1` uses all cores. With `output`, the search keeps a
    log there, and a later `fit` on the same data resumes it. The other arguments are those of `RandomizedSearchCV`.
    """

    best_estimator_: Any
    best_params_: dict[str, Any]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: BaseSearchCV._parameter_constraints[name] for name in _INHERITED},
        "space": [Mapping, list, tuple],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        space: Any,
        *,
        budget: Any = 50,
        cv: Any = None,
        scoring: Any = None,
        workers: int | None = None,
        refit: Any = True,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        random_state: Any = 0,
        output: str | os.PathLike[str] | None = None,
    ) -> None:
        self.estimator, self.space, self.budget, self.cv, self.scoring = estimator, space, budget, cv, scoring
        self.workers, self.refit, self.error_score, self.output = workers, refit, error_score, output
        self.return_train_score, self.random_state = return_train_score, random_state

    @_fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """`params` are `groups` and the estimator's fit parameters. An interrupt leaves the results so far."""
        scorers, _ = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise ValueError("cv gave no splits. A generator of splits can be used only once, so give a list")
        space, keys = _one_space(self.space)
        options = {"scorer": scorers, "error_score": self.error_score, "return_train_score": self.return_train_score}
        data = Data(X, y, splits, dict(routed.estimator.fit), dict(routed.scorer.score))
        folds = Folds(clone(self.estimator), data, keys, self.refit, options)
        if hasattr(self, "best_estimator_"):
            del self.best_estimator_
        self.n_splits_, self.scorer_ = len(splits), getattr(scorers, "_scorers", scorers)
        with tempfile.TemporaryDirectory(prefix="hptune-") as scratch, errors_with_keywords():
            self._search(self._experiment(space, folds, Path(scratch)), folds)
        if self.refit:
            self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            began = time.perf_counter()
            self.best_estimator_.fit(*([X] if y is None else [X, y]), **routed.estimator.fit)
            self.refit_time_ = time.perf_counter() - began
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _experiment(self, space: dict[str, Any], folds: Folds, scratch: Path) -> Experiment:
        is_seed = isinstance(self.random_state, int | np.integer)
        races = self.n_splits_ > 1 and not callable(self.refit)  # which may choose by any candidate's mean
        keys = {
            "objective": folds,
            "space": space,
            "maximize": "score",
            "score": "mean",
            "early_stopping": {"max_steps": self.n_splits_} if races else None,
            "budget": self.budget,
            "workers": usable_cores() if self.workers == -1 else self.workers,
            "seed": self.random_state if is_seed else check_random_state(self.random_state).randint(2**31),
            "observe": False,
            "output": self.output or scratch / "results.json",
        }
        experiment = load_experiment(keys)
        if not experiment.runs_in_caller:
            folds.share(scratch / "data")
        if self.output:
            folds.watch(experiment.model_dump(mode="json")["space"])
        return experiment

    def _search(self, experiment: Experiment, folds: Folds) -> None:
        raises = self.error_score == "raise"
        listener = CallerListener(lambda trial, _: raises and bool(trial.traceback), experiment.objects)
        ending = resume_or_else(experiment, IfExists.RESTART, listener=listener)
        listener.show("")
        results = SearchResults(lambda: ending.results, experiment.objects)
        # An error that scikit-learn lets through, such as an unknown parameter, is raised as it is.
        for trial in (trial for trial in results.trials if trial.traceback):
            list(folds.records(trial.params))
            if raises:
                raise RunError(f"Candidate {trial.number} failed: {trial.error}")
        records = [read_records(trial.dir) for trial in results.trials]
        warning = failure_warning(ending.results, least_share=0)
        if results.best and any(not fold["fit_error"] for each in records for fold in each):
            self.results_ = results
            self._set_results(results.trials, records, folds)
        elif isinstance(ending.problem, RunError | None):
            try:
                list(folds.records(results.trials[0].params, error_score="raise") if results.trials else ())
            except TypeError:  # which scikit-learn expects for data of the wrong type
                raise
            except Exception as error:
                raise ValueError(f"No candidate has a score. {warning or error}") from error
            raise ValueError(f"No candidate has a score. {warning or ending.problem}")
        ending.raise_problem()
        if warning:
            warnings.warn(warning, FitFailedWarning, stacklevel=4)

    def _set_results(self, trials: list[Trial], records: list[list[dict[str, Any]]], folds: Folds) -> None:
        """A candidate that skipped folds has no mean, since a mean of the easy folds would flatter it."""
        scores = [fold["test_scores"] for each in records for fold in each]
        names = next((list(each) for each in scores if isinstance(each, dict)), None)
        self.multimetric_ = bool(names)
        if names:
            self._check_refit_for_multimetric(names)
        rows = [row for trial, each in zip(trials, records, strict=True) for row in self._rows(trial, each, names)]
        candidates = [folds.candidate(trial.params) for trial in trials]
        further = {"status": [trial.status for trial in trials], "n_folds": list(map(len, records))}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
            self.cv_results_ = self._format_results(candidates, self.n_splits_, rows, further)
        if self.refit or not names:
            metric = self.refit if names else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
            self.best_params_ = candidates[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _rows(self, trial: Trial, records: list[dict[str, Any]], names: list[str] | None) -> list[dict[str, Any]]:
        """One for every fold, also for those that did not run."""
        times = {key: np.mean([each[key] for each in records] or [0]) for key in ("fit_time", "score_time")}
        kept = records[: self.n_splits_ - 1] if not trial.ranks else records
        rows = []
        for record in kept + [times] * (self.n_splits_ - len(kept)):
            rows.append(row := {key: record[key] for key in times})
            for key in ("test_scores", "train_scores"):
                value = record.get(key, math.nan)
                row[key] = dict.fromkeys(names, value) if names and not isinstance(value, dict) else value
        return rows


def _one_space(spaces: Any) -> tuple[dict[str, Any], dict[str, str]]:
    """A list of spaces as one with conditions, and the estimator's name for each of its parameters."""
    if isinstance(spaces, Mapping) and spaces:
        return dict(spaces), {name: name for name in spaces}
    spaces = [spaces] if isinstance(spaces, Mapping) else spaces
    if not spaces or not all(isinstance(each, Mapping) for each in spaces):
        raise ValueError("space should be a dict from parameters to their values, or a list of such dicts")
    uses = Counter(name for each in spaces for name in each)
    space: dict[str, Any] = {WHICH: list(range(len(spaces)))}
    keys = {}
    for index, each in enumerate(spaces):
        own = {name: name if uses[name] == 1 else f"{name} ({index})" for name in each}
        for name, spec in each.items():
            spec = long_form(spec)
            when = {own.get(parent, parent): values for parent, values in spec.get("when", {}).items()}
            space[own[name]], keys[own[name]] = spec | {"when": when | {WHICH: index}}, name
    return space, keys
