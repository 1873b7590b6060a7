"""What each optional term of `bayes` is worth. One whose figure is within its error of zero, or below, can go.

Runs come in pairs. One lacks a random half of the terms and the other the rest, so every pair tests every term.
"""

import argparse

import numpy as np

from benchmarks import corpus, emulators, race, refit, workloads
from benchmarks.tuners import in_parallel
from hptune.strategies.constants import C

# The value at which each has no effect.
ABSENT = {
    "log_real_spread": 1,
    "input_warp": 0,
    "quadratic": 0,
    "boundary": 0,
    "plain_curvature": 0,
    "log_real_slope": 0,
    "category_length": 0,
    "refinement": 0,
    "category_amplitude": 0,
    "parent_amplitude": 0,
    "interaction": 0,
    "most_moved": 1,
    "locality": 0,
    "novelty": 0,
}
WORKLOADS = [f"{model}/{table}" for model in workloads.SPACES for table in workloads.FITTING]
SURROGATES = [name for name in corpus.PROBLEMS if name not in corpus.TRAINED]
GROUPS = {"surrogates": SURROGATES, "small models": corpus.TRAINED, "workloads": WORKLOADS}


def best_by_trials(absent, problem, seed):
    values = refit.START | {name: ABSENT[name] for name, is_absent in zip(ABSENT, absent, strict=True) if is_absent}
    if problem not in WORKLOADS:
        return refit.best_by_trials(values, problem, seed)
    vars(C).update(values)
    rows = race.our_trials("trials", problem, seed, refit.CHECKPOINTS[-1], {}, emulators.emulated_steps)
    return np.minimum.accumulate(rows[:, 1])[refit.CHECKPOINTS - 1]


def worths(problems, pairs, rng):
    """By how much more often a run wins its pair with each term than without it, and the standard error."""
    absent = rng.random((pairs, len(ABSENT))) < 0.5
    columns = np.resize(problems, pairs).tolist(), rng.integers(2**31, size=pairs).tolist()
    first, second = (np.array(in_parallel(best_by_trials, each, *columns)) for each in (absent, ~absent))
    lost = np.sign(first - second).mean(axis=1)
    return lost @ np.where(absent, 1, -1) / pairs, lost.std() / pairs**0.5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=800, help="for each group of problems")
    options = parser.parse_args()
    found = {name: worths(problems, options.pairs, np.random.default_rng(0)) for name, problems in GROUPS.items()}
    print(f"{'':20}", *(f"{f'{name} ±{error:.0%}':>16}" for name, (_, error) in found.items()))
    for index, term in enumerate(ABSENT):
        print(f"{term:20}", *(f"{values[index]:+16.0%}" for values, _ in found.values()))
