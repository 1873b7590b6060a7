"""Stand-ins for the workloads, made from recorded trials. A race on them takes seconds, so settings are chosen there.

As in tables.py, a loss is a smooth trend plus the residual of a nearby row. No published figure comes from them.
"""

import random
import warnings
from functools import cache

import numpy as np

from benchmarks import race, workloads
from benchmarks.tables import search_space
from benchmarks.tuners import kept
from hptune.strategies.base import mutate

ROWS = {"time": 880, "epochs": 600, "folds": 280}
SIZES = [2, 4, 4, 8, 16, 16]
NEIGHBOURS = 10
# Each is `job/model/table`.
RACES = [f"{job}/{model}/{table}" for job in race.JOBS for model in race.JOBS[job][0] for table in workloads.FITTING]


@cache
def space_of(problem):
    return search_space(workloads.SPACES[problem.split("/")[0]])


def place(params, problem):
    """In the unit cube, with the size as one more coordinate."""
    gap = np.log(workloads.EPOCHS / params.get("size", workloads.EPOCHS)) / np.log(8)
    return np.append(space_of(problem).encode([params])[0], gap)


@kept
def recordings(job, model, table):
    """Rows of a place, the seconds, and each step's loss: random points, and mutations of Optuna's better ones."""
    race.prepare(problem := f"{model}/{table}")
    space, rng, rows = space_of(problem), np.random.default_rng(0), []
    known = np.vstack([kept(race.optuna_trials)("time", model, table, seed) for seed in range(4)])
    better = known[np.argsort(known[:, 1])[: len(known) // 2], 2:].tolist()
    points = rng.choice(space.encode([dict(zip(space.names, row, strict=True)) for row in better]), ROWS[job])
    points = mutate(space, points, rng.random(points.shape) < 0.5, 0.25, rng)
    points[::4] = rng.random(points[::4].shape)
    for params in space.decode(points):
        params |= {"size": int(rng.choice(SIZES))} if job == "time" else {}
        losses, seconds = zip(*race.trained_steps(job, params, problem), strict=True)
        rows.append([*place(params, problem), sum(seconds), *losses])
    return rows


def _quadratic(x):
    terms = np.column_stack([np.ones(len(x)), x])
    return np.prod(terms[:, np.triu_indices(terms.shape[1])], axis=1)


class Emulator:
    def __init__(self, job, problem):
        rows = recordings(job, *problem.split("/"))
        self.x, seconds, losses = np.split(rows, [len(space_of(problem)) + 1, len(space_of(problem)) + 2], axis=1)
        self.floor = 2 * losses.min(axis=0) - np.quantile(losses, 0.25, axis=0)
        self.y = np.log(np.minimum(losses - self.floor, 3 * np.quantile(losses - self.floor, 0.85, axis=0)))
        self.level, terms = self.y.mean(axis=0), _quadratic(self.x)
        self.slopes = np.linalg.solve(terms.T @ terms + 0.01 * np.eye(terms.shape[1]), terms.T @ np.log(seconds[:, 0]))

    def distances(self, points):
        return np.sqrt(3 * (self.x - points[:, None]) ** 2 @ self.lengths**-2)


@kept
def kernels(job, model, table):
    """The trend's length scales, and the noise as a share of its variance."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    found = Emulator(job, f"{model}/{table}")
    kernel = ConstantKernel() * Matern(np.ones(found.x.shape[1]), (0.05, 30), nu=1.5) + WhiteKernel(0.03, (1e-5, 1))
    with warnings.catch_warnings(action="ignore"):
        kernel = GaussianProcessRegressor(kernel).fit(found.x[:300], (found.y - found.level)[:300, -1]).kernel_
    return [*kernel.k1.k2.length_scale, kernel.k2.noise_level / kernel.k1.k1.constant_value]


@cache
def emulator(job, problem):
    found = Emulator(job, problem)
    found.lengths, (noise,) = np.split(kernels(job, *problem.split("/")), [-1])
    distances = found.distances(found.x)
    inverse = np.linalg.inv((1 + distances) * np.exp(-distances) + noise * np.eye(len(distances)))
    found.weights = inverse @ (found.y - found.level)
    found.residuals = found.weights * np.sqrt(noise / inverse.diagonal())[:, None]
    return found


def emulated_steps(job, params, problem):
    """Each step's loss and seconds."""
    found, point = emulator(job if job in ROWS else "time", problem), place(params, problem)
    (distances,) = found.distances(point[None])
    row = random.Random(point.tobytes()).choice(np.argsort(distances)[:NEIGHBOURS].tolist())
    trend = found.level + (1 + distances) * np.exp(-distances) @ found.weights
    losses, seconds = found.floor + np.exp(trend + found.residuals[row]), np.exp(_quadratic(point[None]) @ found.slopes)
    return [(loss, float(seconds[0]) / len(losses)) for loss in losses.tolist()]


def emulated_race(name, seed, share):
    """The best loss of `bayes` when it has this share of Optuna's trials or time."""
    job, problem = name.split("/", 1)
    budget = share * race.budget_of(job, [race.reference("time", problem, each) for each in range(race.OPTUNA_SEEDS)])
    budget *= workloads.FOLDS / 2 if job == "folds" else 1  # Optuna has half as many trials there
    rows = race.our_trials(job, problem, seed, budget, {}, emulated_steps)
    return rows[race.spending(job, rows) <= budget, 1].min(initial=np.inf)
