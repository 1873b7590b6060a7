"""Strategies that learn must beat chance, also on awkward problems."""

import math
import random

import numpy as np
import pytest

from benchmarks import awkward
from benchmarks.awkward import PROBLEMS, final_loss
from hptune.strategies.genetic import fittest_first
from tests.support import UNIT, simulate

CUBE = {f"x{i}": UNIT for i in range(4)}


def bowl(params):
    return sum((value - 0.3) ** 2 for value in params.values())


def median_best(trials, **keys):
    return np.median([min(t.value for t in simulate(bowl, trials, space=CUBE, seed=seed, **keys)) for seed in range(5)])


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("strategy", ["bayes", "coordinate", "genetic", "cmaes"])
def test_it_beats_random(strategy, workers):
    assert median_best(100, strategy=strategy, workers=workers) < median_best(100, strategy="random") / 2


@pytest.mark.parametrize("strategy", ["bayes", "cmaes"])
def test_a_long_run_keeps_improving(strategy):
    trials = simulate(bowl, 1000, space=CUBE, strategy=strategy)
    assert min(trial.value for trial in trials) < min(trial.value for trial in trials[:100]) / 10


@pytest.mark.parametrize("name", PROBLEMS)
def test_bayes_is_no_worse_than_random_on_awkward_problems(name):
    ours, chance = ([final_loss(name, strategy, seed, 50) for seed in range(5)] for strategy in ("bayes", "random"))
    assert np.median(ours) <= np.median(chance)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "repeats"), [([None, -1.7e308, 1.7e308], 1), ([1, -5e-324, 1e-310, 5e-324], "auto")]
)
def test_bayes_stands_the_extremes_of_floats(values, repeats):
    for seed in range(5):
        rng = random.Random(seed)
        trials = simulate(lambda _, rng=rng: rng.choice(values), 30, space=CUBE, repeats=repeats, seed=seed)
        assert len(trials) == 30 and {trial.value for trial in trials} == set(values)
        points = [tuple(trial.params.values()) for trial in trials if not trial.repeat and not trial.held_out]
        assert len(set(points)) == len(points) >= 15 and 0 <= np.min(points) <= np.max(points) <= 1
        assert np.ptp(points[-10:], axis=0).max() > 0.1  # it has not got stuck at one place


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_bayes_finds_the_same_place_on_any_scale(scale):
    best = min(simulate(lambda params: scale * bowl(params), 40, space=CUBE), key=lambda trial: trial.value)
    assert bowl(best.params) < 0.01


def test_genetic_keeps_the_ends_of_the_front_although_infeasible_points_lie_beyond_them():
    front = [[0, 1, 9], [0, 3, 7], [0, 4, 6], [0, 4.1, 5.9], [0, 9, 1]]
    infeasible = [[1, 0, 20], [1, 20, 0], [1, 0.5, 0.5]]
    order = fittest_first(np.array(front + infeasible))
    assert set(order[:2]) == {0, 4} and set(order[:5]) == set(range(5))


def test_bayes_learns_to_avoid_a_region_that_fails():
    runs = [simulate(lambda p: None if p["x0"] < 0.5 else bowl(p), 80, space=CUBE, seed=seed) for seed in range(3)]
    assert np.mean([trial.failed for run in runs for trial in run[30:]]) < 0.2


def test_bayes_learns_where_require_holds():
    def function(params):
        return {"loss": bowl(params), "size": params["x0"] + params["x1"]}

    trials = simulate(function, 50, space=CUBE, require="size >= 1.4")
    assert min(trial.value for trial in trials if trial.ranks) < 0.32 * 1.05


def test_bayes_spreads_the_trials_in_flight():
    batch = simulate(bowl, 14, workers=6, space=CUBE)[-6:]
    assert min(math.dist(a.params.values(), b.params.values()) for a in batch for b in batch if a is not b) > 0.05


@pytest.mark.parametrize("seed", range(3))
def test_bayes_finds_a_small_branch_beside_a_large_one(seed):
    models = ["large", "a", "b", "c", "small"]
    space = {"model": models} | {f"x{i}": UNIT | {"when": {"model": "large"}} for i in range(10)}
    space |= {name: UNIT | {"when": {"model": name}} for name in models[1:]}

    def function(params):
        model = params.pop("model")
        return {"large": 0.2, "small": 0}.get(model, 1) + bowl(params) / len(params)

    trials = simulate(lambda params: function(dict(params)), 30, space=space, seed=seed)
    assert {trial.params["model"] for trial in trials[:6]} == set(models)
    assert min(trial.value for trial in trials) < 0.01


def test_bayes_goes_on_looking_elsewhere_once_it_has_converged():
    late = simulate(bowl, 80, space=CUBE)[60:]
    distances = [math.sqrt(trial.value) for trial in late]
    assert min(distances) < 0.01 and sum(distance > 0.2 for distance in distances) >= 3


def test_bayes_follows_a_slanting_valley_in_a_long_run():
    def valley(params):
        return bowl(params) + 1000 * (sum(params.values()) - 1.2) ** 2

    runs = [simulate(valley, 600, space=CUBE, seed=seed) for seed in range(3)]
    assert np.median([min(trial.value for trial in run) for run in runs]) < 0.04


def test_a_good_start_point_helps():
    def reached(**keys):
        runs = [simulate(awkward.bowl, 12, space=awkward.CUBE, seed=seed, **keys) for seed in range(10)]
        return np.median([min(trial.value for trial in run) for run in runs])

    start = {f"x{i}": 0.25 + 0.13 * i for i in range(5)}
    assert reached(start=start) < reached() / 2


@pytest.mark.parametrize("strategy", ["bayes", "genetic"])
def test_a_trade_off_is_searched_along_its_front(strategy):
    def function(params):
        rest = bowl(params) - (params["x0"] - 0.3) ** 2
        return {"a": params["x0"] + 3 * rest, "b": 1 - params["x0"] + 3 * rest}

    def hypervolume(name, seed):
        trials = simulate(function, 80, space=CUBE, minimize=["a", "b"], strategy=name, seed=seed)
        corners = np.random.default_rng(0).random((4000, 1, 2)) * 1.1
        return (np.array([[*t.metrics.values()] for t in trials]) <= corners).all(axis=2).any(axis=1).mean()

    assert np.mean([hypervolume(strategy, seed) - hypervolume("random", seed) for seed in range(3)]) > 0.03


def test_the_users_own_strategy(project):
    project.write(
        "mine.py",
        """
        class Count:
            def __init__(self, space, seed, by):
                self.by = by

            def propose(self, history):
                yield {"x": len(history) * self.by}
        """,
    )
    trials = project.tune("def f(x): return x", strategy={"name": "mine.Count", "by": 0.25})
    assert [trial["params"]["x"] for trial in trials] == [0, 0.25, 0.5]
    assert "is not a number from 0 to 1" in project.run("--budget", 9, status=1).stderr
    assert len(project.trials) == 5
    project.experiment(strategy="mine.Count")
    assert "could not be made" in project.run(status=2).stderr


def test_bayes_does_not_open_beside_a_start_point_at_the_centre():
    start, second = simulate(bowl, 2, space=CUBE, start=dict.fromkeys(CUBE, 0.501))
    assert max(abs(second.params[name] - start.params[name]) for name in CUBE) > 0.1
