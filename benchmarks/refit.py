"""Fits the constants of `bayes`, and reports each family of problems with constants that are fitted without it.

Each round runs the real search on every problem, in pairs of runs whose constants are moved in opposite random
directions, and steps towards the moves that ranked best. This is simultaneous perturbation (Spall, 1992).
"""

import argparse
import re
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks import corpus, emulators, race
from benchmarks.speedup import print_speedups, win_rate
from benchmarks.tuners import curves, in_parallel
from hptune.strategies import constants
from hptune.strategies.constants import C

START = vars(C).copy()
PAIRS = 3  # for each problem in a round
CHECKPOINTS = np.array([10, 13, 16, 19, 22, 26, 31, 36])  # trials after which runs are ranked
BUDGETS, SPENT = (10, 50), 10  # in average trials: a run under either budget is followed until so much is spent
MOST_TRIALS = 120  # of such a run
RACES = [
    name for name in emulators.RACES if corpus.family(name) not in race.BY_TRIALS
]  # each has a tenth of Optuna's time
GAIN, DELAY = 50, 5  # a round's step is its gradient times GAIN / (round + DELAY)


def moved(names, moves):
    """The constants, with `names` moved by so many of their steps."""
    values = START.copy()
    for name, move in zip(names, moves.tolist(), strict=True):
        step = constants.Constants.__dataclass_fields__[name].metadata
        value = START[name] * step.get("times", 1) ** move + step.get("plus", 0) * move
        values[name] = round(value) if isinstance(START[name], int) else round(value, 3 if abs(value) < 0.2 else 2)
    return values


def losses(values, trials, problem, seed):
    vars(C).update(values)
    return corpus.search(problem, seed, trials)[:, 0]


def best_by_trials(values, problem, seed):
    return np.minimum.accumulate(losses(values, CHECKPOINTS[-1], problem, seed))[CHECKPOINTS - 1]


def best_by_cost(values, problem, seed, budget):
    """The best loss once half, six tenths, and so on up to all of SPENT has gone."""
    vars(C).update(values)
    if problem in RACES:
        return [emulators.emulated_race(problem, seed, 0.1)] * 6
    unit = corpus.mean_seconds(problem)
    found, seconds = corpus.search(problem, seed, MOST_TRIALS, budget * unit, (budget - SPENT) * unit).T
    return [found[seconds.cumsum() <= share * SPENT * unit].min(initial=np.inf) for share in np.linspace(0.5, 1, 6)]


def gradients(names, centre, cost, rng):
    """For each problem, how a run's mean rank among its rivals improves with each constant."""
    problems = corpus.TIMED + RACES if cost else corpus.PROBLEMS
    shape = len(problems), PAIRS, 1
    moves = (rng.choice([-1, 1], (*shape, len(names))) * [[1], [-1]]).reshape(len(problems), 2 * PAIRS, -1)
    values = [moved(names, centre + move) for move in moves.reshape(-1, len(names))]
    columns = [values, np.repeat(problems, 2 * PAIRS).tolist(), rng.integers(100, 2**31, shape).repeat(2).tolist()]
    if cost:
        columns.append(rng.choice(BUDGETS, len(problems)).repeat(2 * PAIRS).tolist())
    bests = np.reshape(in_parallel(best_by_cost if cost else best_by_trials, *columns), (len(problems), 2 * PAIRS, -1))
    ranks = rankdata(bests, axis=1).mean(axis=2, keepdims=True) / (2 * PAIRS)
    return dict(zip(problems, -(ranks * moves).mean(axis=1), strict=True))


def descend(rounds, without=None):
    """Where the rounds' gradients lead, if those of one family are left out."""
    kept = ([g for problem, g in found.items() if corpus.family(problem) != without] for found in rounds)
    return sum(np.mean(found, axis=0) * GAIN / (number + DELAY) for number, found in enumerate(kept))


def report_trials(values, seeds):
    ours = curves(partial(_own_losses, values), corpus.PROBLEMS, seeds)
    theirs = curves(_tpe_losses, corpus.PROBLEMS, 8)
    for names in (corpus.TRAINED, [name for name in corpus.PROBLEMS if name not in corpus.TRAINED]):
        print_speedups({name: ours[name] for name in names}, {"optuna-tpe": theirs})


def _own_losses(values, problem, seed):
    return losses(values[corpus.family(problem)], 100, problem, seed)


def _tpe_losses(problem, seed):
    return corpus.tpe(problem, seed)[:, 0]


def report_cost(values, seeds):
    """On a tight budget, against the trials of Optuna's default that end within it."""
    ours, theirs = {}, {}
    for problem in corpus.TIMED:
        run = partial(best_by_cost, values[corpus.family(problem)], problem, budget=SPENT)
        ours[problem] = np.array([run(seed) for seed in range(seeds)])
        runs, budget = [corpus.tpe(problem, seed).T for seed in range(8)], SPENT * corpus.mean_seconds(problem)
        theirs[problem] = np.array([[found[spent.cumsum() <= budget].min(initial=np.inf)] for found, spent in runs])
    for family in dict.fromkeys(map(corpus.family, ours)):
        wins = win_rate(ours, theirs, [name for name in ours if corpus.family(name) == family])[-1]
        print(f"{family:12} wins {wins:.0%} of pairings against optuna-tpe")


def write(values):
    path = Path(constants.__file__)
    text = path.read_text()
    for name, value in values.items():
        text = re.sub(rf"(\b{name}: \w+ = fitted\()[-\d.]+", rf"\g<1>{value}", text)
    path.write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost", action="store_true", help="fit the constants for budgets of time, and no others")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=4, help="for the report")
    parser.add_argument("--write", action="store_true", help="put the new values into constants.py")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    fields = constants.Constants.__dataclass_fields__
    names = [name for name in fields if fields[name].metadata and name.startswith("cost_") == options.cost]
    rounds, centre = [], np.zeros(len(names))
    for number in range(options.rounds):
        rounds.append(gradients(names, centre, options.cost, rng))
        centre = descend(rounds)
        print(f"round {number + 1}:", *(f"{name}={moved(names, centre)[name]}" for name in names), flush=True)
    if options.write:
        write(moved(names, centre))
    print("Each family, with constants that are fitted without it:")
    held_out = {family: moved(names, descend(rounds, family)) for family in map(corpus.family, corpus.PROBLEMS)}
    (report_cost if options.cost else report_trials)(held_out, options.seeds)
