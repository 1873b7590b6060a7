"""With earlier searches to learn from, how many times fewer trials hptune needs than Optuna's default.

An earlier search is 50 trials of Optuna: on 30% of the task's data or epochs (smaller), on each of three other tasks
of the family (others), or for the worst settings (misleading). Optuna gets their favourites enqueued, unless they
mislead. The tasks are not among those on which the constants in strategies/warm.py were chosen.
"""

import csv
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import problems
from benchmarks.speedup import print_speedups
from benchmarks.tuners import curves, optuna_study, suggest, tune

TASKS = {"lcbench": "126025 126026 126029 146212", "xgboost": "1040 1049 1050 1053", "rpart": "1040 1049 1050 1053"}
PROBLEMS = [f"{family}/{task}" for family, tasks in TASKS.items() for task in tasks.split()]
EARLIER_TRIALS, TRIALS, SEEDS = 50, 100, 3
OUR_TRIALS = 40  # enough to see where hptune draws level


def search(loss, problem, trials, seed, first=()):
    study = optuna_study(seed)
    for params in first:
        study.enqueue_trial(params)
    study.optimize(lambda trial: loss(suggest(trial, problems.space(problem)), problem), n_trials=trials)
    return study.trials


def smaller(params, problem):
    return problems.objective(params | {"epoch": 16, "trainsize": 0.3}, problem)


@cache
def earlier(case, problem):
    """Each search's trials, best first."""
    others = [name for name in PROBLEMS if name != problem and name.split("/")[0] == problem.split("/")[0]]
    loss = {"smaller": smaller, "others": problems.objective, "misleading": lambda *a: -problems.objective(*a)}[case]
    searches = (search(loss, name, EARLIER_TRIALS, 1000) for name in (others if case == "others" else [problem]))
    return [sorted(trials, key=lambda trial: trial.value) for trials in searches]


def optuna(case, problem, seed):
    each = {"smaller": 3, "others": 1, "misleading": 0}[case]
    favourites = [trial.params for trials in earlier(case, problem) for trial in trials[:each]]
    return np.array([trial.value for trial in search(problems.objective, problem, TRIALS, seed, favourites)])


def ours(case, problem, seed):
    with tempfile.TemporaryDirectory() as scratch:
        for number, trials in enumerate(earlier(case, problem)):
            with open(f"{scratch}/{number}.csv", "w", newline="") as file:
                table = csv.DictWriter(file, [*problems.space(problem), "loss"])
                table.writeheader()
                table.writerows(trial.params | {"loss": trial.value} for trial in trials)
        results = tune("objective", problem, seed, budget=OUR_TRIALS, learn_from=sorted(Path(scratch).iterdir()))
    return np.array([trial.value for trial in results.trials])


if __name__ == "__main__":
    for case in ("smaller", "others", "misleading"):
        print(case)
        mine, theirs = (curves(partial(tuner, case), PROBLEMS, SEEDS) for tuner in (ours, optuna))
        print_speedups(mine, {"optuna-tpe": theirs})
