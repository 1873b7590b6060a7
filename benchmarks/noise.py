"""Noisy results: the true loss of the winner under `repeats: auto` against Optuna's best trial, and the bias."""

import random
from functools import partial

import numpy as np

from benchmarks import problems
from benchmarks.tuners import in_parallel, optuna_study, suggest, tune
from tests.support import simulate

TRIALS, SEEDS = 100, 6
LEVELS = (0.1, 0.5)  # the noise's standard deviation, as a share of the way from the median point to a good one


def pairings(level, problem):
    """The share of pairings won, and each tuner's mean error in what it reports, in standard deviations."""
    space, true = problems.space(problem), partial(problems.objective, problem=problem)
    losses = [trial.value for trial in simulate(true, 1000, space=space, strategy="random")]
    sigma = level * float(np.median(losses) - np.quantile(losses, 0.01))
    ours, theirs = [], []
    for seed in range(SEEDS):
        best = tune("noisy", problem, seed, args={"sigma": sigma}, repeats="auto", budget=TRIALS).best
        ours.append((true(best.params), best.value))
        study = optuna_study(seed + SEEDS * problems.PROBLEMS.index(problem))  # no two problems share an opening
        rng, seen = random.Random(f"{problem} {seed}"), []
        for _ in range(TRIALS):
            loss = true(suggest(trial := study.ask(), space))
            seen.append((loss, loss + rng.gauss(0, sigma)))
            study.tell(trial, seen[-1][1])
        theirs.append(min(seen, key=lambda pair: pair[1]))
    ours, theirs = np.array(ours), np.array(theirs)
    wins = (np.sign(theirs[:, 0] - ours[:, :1]) + 1).mean() / 2
    return wins, *(np.diff(pairs).mean() / sigma for pairs in (ours, theirs))


if __name__ == "__main__":
    for level in LEVELS:
        rows = np.array(in_parallel(partial(pairings, level), problems.PROBLEMS))
        (wins, bias, their_bias), errors = rows.mean(axis=0), rows.std(axis=0, ddof=1) / len(rows) ** 0.5
        print(
            f"noise {level}: wins {wins:.0%} ± {errors[0]:.0%}, "
            f"bias {bias:+.2f} ± {errors[1]:.2f} sd (Optuna {their_bias:+.2f})"
        )
