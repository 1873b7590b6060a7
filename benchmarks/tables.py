"""Tables of really trained models, recorded once into benchmarks/out, and read between their rows."""

import random
import time
import warnings
from functools import cache

import numpy as np

from benchmarks import models
from benchmarks.tuners import kept
from hptune.experiment.loading import load_experiment
from hptune.strategies.base import mutate

RANDOM, ROWS = 250, 700
NEIGHBOURS = 8


def search_space(specs):
    return load_experiment({"space": specs}, purpose="count").search_space


@kept
def tables(problem):
    """Rows of a point, its loss and its CPU seconds: random points, and then mutations of ever better ones."""
    space, rng, rows = search_space(models.space(problem)), np.random.default_rng(0), []
    models.train(space.decode(rng.random((1, len(space))))[0], problem)  # imports are no part of a trial's time
    while len(rows) < ROWS:
        points = rng.random((25, len(space)))
        if len(rows) >= RANDOM:
            leaders = np.array(sorted(rows, key=lambda row: row[-2]))[: 10 + (ROWS - len(rows)) // 10, :-2]
            points = mutate(space, rng.choice(leaders, 25), points < 0.6, 0.2, rng)
        for point, params in zip(space.snap(points), space.decode(points), strict=True):
            start = time.process_time()
            rows.append([*point, models.train(params, problem), time.process_time() - start])
    return rows


class Table:
    """Between rows, a loss is a smooth trend plus the residual of one of the nearest rows.

    So it is as rough as the real loss is in that place. The trend is scikit-learn's Gaussian process, in the
    logarithm of the gap to the best row.
    """

    def __init__(self, problem):
        self.space, rows = search_space(models.space(problem)), tables(problem)
        self.x, losses, seconds = np.nan_to_num(rows[:, :-2], nan=0.5), rows[:, -2], rows[:, -1]
        self.floor = 2 * losses.min() - np.quantile(losses, 0.3)
        usual, bad = np.quantile(losses[:RANDOM] - self.floor, [0.5, 0.9])
        self.y = np.log(np.minimum(losses - self.floor, min(bad, 4 * usual)))  # or the trend overshoots at a blow-up
        # On data this small, most of the quickest trial is the library's own overhead.
        self.log_seconds = np.log(seconds - 0.8 * seconds.min())

    def __call__(self, params):
        """The loss and the seconds."""
        point = np.nan_to_num(self.space.encode([params])[0], nan=0.5)
        distances = np.sqrt(3 * ((self.x - point) ** 2 @ self.lengths**-2))
        row = random.Random(point.tobytes()).choice(np.argsort(distances)[:NEIGHBOURS].tolist())
        trend = self.y[:RANDOM].mean() + (1 + distances) * np.exp(-distances) @ self.weights
        return float(self.floor + np.exp(trend + self.residuals[row])), float(np.exp(_quadratic(point) @ self.slopes))


def _quadratic(point):
    return np.outer([1, *point], [1, *point]).ravel()


@kept
def trends(problem):
    """The trend's length scales, and then a weight and a residual for each row."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    x, y = (table := Table(problem)).x, table.y - table.y[:RANDOM].mean()
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), (0.05, 30), nu=1.5) + WhiteKernel(0.03, (1e-5, 1))
    with warnings.catch_warnings(action="ignore"):
        kernel = GaussianProcessRegressor(kernel).fit(x[::2], y[::2]).kernel_
    inverse = np.linalg.inv(kernel(x))
    weights = inverse @ y
    residuals = weights * np.sqrt(kernel.k2.noise_level / inverse.diagonal())  # left out, and scaled to the noise
    return [*kernel.k1.k2.length_scale, *weights * kernel.k1.k1.constant_value, *residuals]


@cache
def table(problem):
    found = Table(problem)
    found.lengths, found.weights, found.residuals = np.split(trends(problem), [-2 * ROWS, -ROWS])
    terms = np.array([_quadratic(point) for point in found.x])
    found.slopes = np.linalg.solve(terms.T @ terms + 0.1 * np.eye(terms.shape[1]), terms.T @ found.log_seconds)
    return found
