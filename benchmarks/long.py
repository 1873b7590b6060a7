"""Long runs: 2,000 trials on COCO's bbob-mixint, against Optuna's TPE. Optuna's results are kept."""

import sys
from functools import partial
from itertools import product

import cocoex

from benchmarks.tuners import OUT, in_parallel, run_optuna
from tests.support import simulate

TRIALS, SEEDS = 2000, 3


def final_losses(strategy, dimensions, seed, function):
    suite = cocoex.Suite("bbob-mixint", "instances: 1", f"dimensions: {dimensions} function_indices: {function}")
    problem, space = suite[0], {}
    for i, (low, high) in enumerate(zip(problem.lower_bounds.tolist(), problem.upper_bounds.tolist(), strict=True)):
        kind, number = ("int", int) if i < problem.number_of_integer_variables else ("uniform", float)
        space[f"x{i}"] = {"type": kind, "low": number(low), "high": number(high)}

    def evaluate(params):
        return float(problem(list(params.values())))

    if not (path := OUT / f"optuna-{problem.id}.txt").exists():
        run_optuna("TPESampler", space, evaluate, TRIALS, seed=0)
        path.write_text(repr(problem.best_observed_fvalue1))
    trials = simulate(evaluate, TRIALS, space=space, strategy=strategy, seed=seed)
    return min(trial.value for trial in trials), float(path.read_text())


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for strategy in sys.argv[1:] or ["bayes", "cmaes"]:
        for dimensions, seed in product((10, 20), range(SEEDS)):
            pairs = in_parallel(partial(final_losses, strategy, dimensions, seed), range(1, 25))
            lost = [function for function, (ours, theirs) in enumerate(pairs, 1) if ours >= theirs]
            print(f"{strategy}, {dimensions} dimensions, seed {seed}: better on {24 - len(lost)} of 24; not on {lost}")
