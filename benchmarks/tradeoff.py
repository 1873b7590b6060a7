"""Trade-offs: the trials that hptune needs for the hypervolume of Optuna's default at 100."""

import numpy as np

from benchmarks import problems
from benchmarks.speedup import level
from benchmarks.tuners import in_parallel, optuna_study, suggest, tune

TRIALS, SEEDS = 100, 5
TASKS = [problem for problem in problems.PROBLEMS if problem.startswith(("xgboost", "rpart"))]


def runs(problem):
    """Each tuner's seeds by trials by metrics."""
    ours, theirs = [], []
    for seed in range(SEEDS):
        results = tune("tradeoff", problem, seed, minimize=["error", "memory"], budget=TRIALS)
        ours.append([[*trial.metrics.values()] for trial in results.trials])
        study = optuna_study(seed, directions=["minimize"] * 2)
        study.optimize(lambda t: [*problems.tradeoff(suggest(t, problems.space(problem)), problem).values()], TRIALS)
        theirs.append([trial.values for trial in study.trials])
    return np.array(ours), np.array(theirs)


def hypervolume(points, reference):
    across, up = np.minimum(points[np.argsort(points[:, 0])], reference).T
    return np.diff([*across, reference[0]]) @ (reference[1] - np.minimum.accumulate(up))


if __name__ == "__main__":
    found = dict(zip(TASKS, in_parallel(runs, TASKS), strict=True))
    for name, share in ("worst", 1), ("median", 0.5):
        curves = {}, {}
        for problem, sides in found.items():
            reference = np.quantile(sides[1][:, :10], share, axis=(0, 1))  # Optuna's first ten trials are random
            for curve, side in zip(curves, sides, strict=True):
                curve[problem] = -np.array(
                    [[hypervolume(run[: n + 1], reference) for n in range(TRIALS)] for run in side]
                )
        groups = {family: [task for task in TASKS if task.startswith(family)] for family in ("xgboost", "rpart", "")}
        needed = ", ".join(
            f"{family or 'all'} {level(*curves, tasks) or 'over 100'}" for family, tasks in groups.items()
        )
        print(f"with the {name} of random points as the reference, trials needed: {needed}")
