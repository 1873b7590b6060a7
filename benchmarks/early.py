"""Early stopping: epochs saved against Optuna's pruners, and the result on curves that cross late."""

import math
import tempfile
from functools import partial

import numpy as np

import hptune
from benchmarks import problems
from benchmarks.problems import EPOCHS
from benchmarks.speedup import print_speedups
from benchmarks.tuners import curves, in_parallel, optuna_study, suggest, tune

BUDGET = 40 * EPOCHS
SEEDS = 5
TASKS = [f"lcbench/{task}" for task in ("167168", "189873", "189906", "167152", "167185", "3945")]
PRUNERS = {"tpe-median": "MedianPruner", "tpe-asha": "SuccessiveHalvingPruner", "tpe-hyperband": "HyperbandPruner"}


def optuna_trials(pruner, problem, seed):
    study, spent = optuna_study(seed, pruner=pruner), 0
    from optuna.trial import TrialState

    while spent < BUDGET:
        trial = study.ask()
        for epoch, loss in enumerate(problems.curve(suggest(trial, problems.space(problem)), problem), 1):
            trial.report(loss, epoch)
            if epoch < EPOCHS and trial.should_prune():
                study.tell(trial, state=TrialState.PRUNED)
                break
        else:
            study.tell(trial, loss)
        spent += epoch
        yield epoch, loss


def best_by_percent(tuner, problem, seed):
    """Only a trial that trained to its last epoch is a result."""
    if tuner in PRUNERS:
        trials = optuna_trials(PRUNERS[tuner], problem, seed)
    else:
        results = tune("curve", problem, seed, early_stopping={"max_steps": EPOCHS}, budget={"steps": BUDGET})
        trials = [(trial.steps, trial.value) for trial in results.trials]
    best, spent = np.zeros(100), 0
    for epochs, loss in trials:
        spent += epochs
        if epochs == EPOCHS:
            best[(spent - 1) * 100 // BUDGET :] = np.minimum(best[(spent - 1) * 100 // BUDGET :], loss)
    return best


def slow_starters(a, b, c, crossing, steps=40):
    """The better a trial ends, the worse it starts. All curves cross at the share `crossing` of the way."""
    final = (a - 0.3) ** 2 + (b - 0.6) ** 2 + 0.3 * abs(c - 0.5)
    for step in range(1, steps + 1):
        yield math.exp(-4 * step / steps) + final * (step / steps - crossing) / (1 - crossing)


def final_loss(stopping, crossing, seed):
    with tempfile.TemporaryDirectory() as scratch:
        keys = {"objective": "benchmarks.early.slow_starters", "args": {"crossing": crossing}, "minimize": "loss"}
        keys |= {
            "space": {name: {"type": "uniform", "low": 0, "high": 1} for name in "abc"},
            "budget": {"steps": 1200},
        }
        keys |= {"early_stopping": {"max_steps": 40} if stopping else None, "seed": seed}
        return hptune.run(keys, output=f"{scratch}/results.json").best.value - math.exp(-4)


if __name__ == "__main__":
    found = {tuner: curves(partial(best_by_percent, tuner), TASKS, SEEDS) for tuner in ["hptune", *PRUNERS]}
    print_speedups(found.pop("hptune"), found)
    for crossing in (0.25, 0.5, 0.75):
        with_it, without = (
            np.median(in_parallel(partial(final_loss, on, crossing), range(60))) for on in (True, False)
        )
        print(f"curves cross at {crossing:.0%}: median regret {with_it:.2g} with stopping, {without:.2g} without")
