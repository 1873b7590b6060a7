"""Real training against the real clock: whose result is best when the time is up?

Each search plans and trains in one process, with a core to itself, since starting a worker takes as long as
these budgets. Its clock starts with its first trial, and a trial that ends past the deadline does not count.
FLAML is told which end of a range is cheap. hptune is told nothing.
"""

import argparse
import logging
import time
from functools import cache, partial

import numpy as np

from benchmarks import models, unseen
from benchmarks.datasets import BLOWN_UP, has_classes, loss_of
from benchmarks.models import log, plain
from benchmarks.speedup import win_rate
from benchmarks.tables import search_space
from benchmarks.tuners import in_parallel, kept, optuna_study, suggest
from hptune.experiment.loading import load_experiment
from hptune.objectives.messages import Outcome
from hptune.study.study import Study

BUDGETS = {"tight": 10, "roomy": 30}  # in average trials
# The model, its data and rows, its space, and the cheap ends of the parameters that drive its cost.
TASKS = {
    "lightgbm": (
        models.leafwise,
        ("diamonds", 8000),
        {
            "n_estimators": log(8, 1500),
            "num_leaves": log(4, 256),
            "learning_rate": log(0.002, 1.0),
            "min_child_samples": log(2, 128),
            "colsample_bytree": plain(0.3, 1.0),
            "reg_lambda": log(1e-3, 100.0),
        },
        {"n_estimators": 8, "num_leaves": 4},
    ),
    "xgboost": (
        models.depthwise,
        ("jobs", 2000),
        {
            "n_estimators": log(4, 1000),
            "max_depth": plain(1, 12),
            "learning_rate": log(0.002, 1.0),
            "min_child_weight": log(0.01, 30.0),
            "subsample": plain(0.4, 1.0),
            "colsample_bytree": plain(0.3, 1.0),
            "reg_lambda": log(1e-3, 100.0),
        },
        {"n_estimators": 4, "max_depth": 1},
    ),
    "torch": (
        unseen.Network,
        ("jobs", 2000),
        {name: unseen.KINDS["network"][1][name] for name in ("layers", "dropout", "rate", "decay")}
        | {"width": log(16, 256), "epochs": log(1, 40), "batch": log(32, 512)},
        {"width": 16, "layers": 1, "epochs": 1, "batch": 512},
    ),
}


def train(params, task):
    make, (data, rows), *_ = TASKS[task]
    began = time.time()
    loss = loss_of(make(has_classes(data), **params), data, rows)
    return {"loss": loss, "began": began, "ended": time.time()}


@cache
def warm_up(task):
    """Imports the libraries and loads the data."""
    train(draws(task)[0] | TASKS[task][3], task)


def draws(task):
    space = search_space(TASKS[task][2])
    return space.decode(np.random.default_rng(0).random((40, len(space))))


@kept
def random_seconds(task):
    """The CPU seconds of random trials."""
    warm_up(task)
    ends = [time.process_time()]
    for params in draws(task):
        train(params, task)
        ends.append(time.process_time())
    return np.diff(ends)


def run_hptune(task, seconds, seed):
    keys = {"objective": "unused.f", "minimize": "loss", "space": TASKS[task][2], "budget": {"time": seconds}}
    study, results = Study(load_experiment(keys | {"seed": seed})), []
    while asked := study.ask():
        results.append(result := train(asked.params, task))
        study.tell(Outcome(asked.number, "ok", result["ended"] - result["began"], result))
    return results


def run_optuna(task, seconds, seed):
    results = []

    def loss(trial):
        results.append(train(suggest(trial, TASKS[task][2]), task))
        return results[-1]["loss"]

    optuna_study(seed).optimize(loss, timeout=seconds)
    return results


def run_flaml(task, seconds, seed):
    from flaml import BlendSearch, tune

    def domain(spec):
        if spec["type"] == "int":
            return (tune.lograndint if "log" in spec else tune.randint)(spec["low"], spec["high"] + 1)
        return getattr(tune, spec["type"])(spec["low"], spec["high"])

    def loss(params):
        results.append(train(params, task))
        return {"loss": results[-1]["loss"]}

    logging.disable(logging.WARNING)
    np.random.seed(seed)
    results, space = [], {name: domain(spec) for name, spec in TASKS[task][2].items()}
    goal = {"metric": "loss", "mode": "min", "time_budget_s": seconds, "num_samples": -1}
    search = BlendSearch(space=space, low_cost_partial_config=TASKS[task][3], seed=seed, **goal)
    tune.run(loss, search_alg=search, verbose=0, **goal)
    return results


TUNERS = {"hptune": run_hptune, "optuna": run_optuna, "flaml": run_flaml}


def best_in_time(task, seconds, seed, tuner):
    warm_up(task)
    results = TUNERS[tuner](task, seconds, seed)
    return min((each["loss"] for each in results if each["ended"] <= results[0]["began"] + seconds), default=BLOWN_UP)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--budgets", nargs="+", choices=BUDGETS, default=BUDGETS)
    options = parser.parse_args()
    seeds = range(options.seeds)
    for budget in options.budgets:
        found = {tuner: {} for tuner in TUNERS}
        for task in TASKS:
            seconds = BUDGETS[budget] * float((costs := random_seconds(task)).mean())
            runs = np.repeat(seeds, len(TUNERS)).tolist(), [*TUNERS] * len(seeds)
            losses = np.reshape(in_parallel(partial(best_in_time, task, seconds), *runs), (len(seeds), -1))
            for tuner, column in zip(TUNERS, losses.T, strict=True):
                found[tuner][task] = column[:, None]
            medians = ", ".join(f"{tuner} {np.median(found[tuner][task]):.4g}" for tuner in TUNERS)
            print(f"{task}, {seconds:.0f} s, costs spread {costs.max() / costs.min():.0f}-fold: {medians}", flush=True)
        for peer in ("optuna", "flaml"):
            groups = {task: [task] for task in TASKS} | {"all": TASKS}
            wins = (f"{name} {win_rate(found['hptune'], found[peer], each)[0]:.0%}" for name, each in groups.items())
            print(f"{budget}, pairings won against {peer}:", ", ".join(wins), flush=True)
