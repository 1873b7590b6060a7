import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from hptune.experiment.loading import load_experiment

N = 20_000


def space(**spec):
    return load_experiment({"space": {"x": spec}}, purpose="count").search_space


def draws(**spec):
    return [params["x"] for params in space(**spec).decode(np.random.default_rng(0).random((N, 1)))]


def listed(**spec):
    dimension = space(**spec).dimensions["x"]
    return [dimension.value(index) for index in range(dimension.size)]


CONTINUOUS = [
    ({"type": "uniform", "low": 0, "high": 10}, stats.uniform(0, 10)),
    ({"type": "loguniform", "low": 1e-4, "high": 1000}, stats.loguniform(1e-4, 1000)),
    ({"type": "loguniform", "low": 1e-30, "high": 1e-20}, stats.loguniform(1e-30, 1e-20)),
    ({"type": "normal", "mu": 3, "sigma": 2}, stats.norm(3, 2)),
    ({"type": "normal", "mu": 0, "sigma": 1, "low": -0.5, "high": 2}, stats.truncnorm(-0.5, 2)),
    ({"type": "normal", "mu": 0, "sigma": 1, "low": 9}, stats.truncnorm(9, np.inf)),
    ({"type": "lognormal", "mu": 1, "sigma": 0.5}, stats.lognorm(0.5, scale=math.e)),
]


@pytest.mark.parametrize(("spec", "law"), CONTINUOUS)
def test_continuous_values_follow_their_formula(spec, law):
    values = draws(**spec)
    assert {type(value) for value in values} == {float}
    assert law.support()[0] <= min(values) and max(values) <= law.support()[1]
    assert stats.kstest(values, law.cdf).pvalue > 0.01


def rounded(law, values, q):
    edges = [-np.inf, *(value + q / 2 for value in values[:-1]), np.inf]
    return dict(zip(values, np.diff(law.cdf(edges)), strict=True))


DISCRETE = [
    ({"type": "choice", "values": ["a", "b", "c"]}, dict.fromkeys("abc", 1 / 3)),
    ({"type": "int", "low": -1, "high": 2}, dict.fromkeys([-1, 0, 1, 2], 1 / 4)),
    ({"type": "int", "low": 1, "high": 8, "step": 3}, dict.fromkeys([1, 4, 7], 1 / 3)),
    ({"type": "int", "low": 1, "high": 8, "log": True}, rounded(stats.loguniform(0.5, 8.5), range(1, 9), 1)),
    ({"type": "randint", "upper": 3}, dict.fromkeys([0, 1, 2], 1 / 3)),
    ({"type": "quniform", "low": 50, "high": 250, "q": 50}, dict.fromkeys([50, 100, 150, 200, 250], 1 / 5)),
    ({"type": "quniform", "low": 2, "high": 10, "q": 5}, dict.fromkeys([5, 10], 1 / 2)),
    ({"type": "quniform", "low": 0.1, "high": 0.3, "q": 0.1}, dict.fromkeys([0.1, 0.2, 0.3], 1 / 3)),
    ({"type": "uniform", "low": 0.8, "high": 1.0, "step": 0.1}, dict.fromkeys([0.8, 0.9, 1.0], 1 / 3)),
    ({"type": "uniform", "low": 0, "high": 4, "step": 2}, dict.fromkeys([0.0, 2.0, 4.0], 1 / 3)),
    (
        {"type": "qloguniform", "low": 1, "high": 40, "q": 10},
        rounded(stats.loguniform(1, 40), [10, 20, 30, 40], 10),
    ),
    (
        {"type": "qnormal", "mu": 0, "sigma": 2, "q": 2, "low": -4, "high": 4},
        rounded(stats.truncnorm(-2, 2, scale=2), [-4, -2, 0, 2, 4], 2),
    ),
    (
        {"type": "qlognormal", "mu": 0, "sigma": 0.5, "q": 0.5, "high": 2},
        {
            k: p / stats.lognorm(0.5).cdf(2)
            for k, p in zip(
                [0.5, 1.0, 1.5, 2.0], np.diff(stats.lognorm(0.5).cdf([0, 0.75, 1.25, 1.75, 2])), strict=True
            )
        },
    ),
]


@pytest.mark.parametrize(("spec", "shares"), DISCRETE)
def test_discrete_values_follow_their_formula(spec, shares):
    counts = Counter(map(repr, draws(**spec)))
    assert set(counts) == set(map(repr, shares)) == set(map(repr, listed(**spec)))
    assert stats.chisquare([counts[repr(value)] for value in shares], [N * p for p in shares.values()]).pvalue > 0.001


@pytest.mark.parametrize("spec", [spec for spec, _ in CONTINUOUS + DISCRETE])
def test_values_survive_the_way_to_the_unit_cube_and_back(spec):
    one = space(**spec)
    units = np.append(np.random.default_rng(1).random(500), [0, 1])[:, None]
    params = one.decode(units)
    assert all(map(one.contains, params))
    assert one.decode(one.encode(params)) == params
    np.testing.assert_allclose(one.encode(params), one.snap(units), atol=1e-7)


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        ({"type": "uniform", "low": 0, "high": 1, "points": 5}, [0.0, 0.25, 0.5, 0.75, 1.0]),
        ({"type": "loguniform", "low": 1e-4, "high": 0.1, "points": 4}, [0.0001, 0.001, 0.01, 0.1]),
        ({"type": "int", "low": 0, "high": 100, "points": 3}, [0, 50, 100]),
        ({"type": "int", "low": 1, "high": 3, "points": 9}, [1, 2, 3]),
        ({"type": "int", "low": 16, "high": 256, "log": True, "points": 5}, [16, 32, 64, 128, 256]),
        ({"type": "uniform", "low": 2, "high": 2}, [2.0]),
    ],
)
def test_points_are_evenly_spaced_with_both_ends(spec, values):
    assert repr(listed(**spec)) == repr(values)


def test_points_without_bounds_are_quantiles():
    assert listed(type="normal", mu=0, sigma=1, points=3) == pytest.approx(
        stats.norm.ppf([1 / 6, 0.5, 5 / 6]), abs=1e-3
    )
