"""Searches under a budget of cost, and the model of cost behind them."""

import numpy as np
import pytest

from hptune.experiment.loading import load_experiment
from hptune.strategies import History, built_in
from hptune.strategies.base import Allowance, Cost
from hptune.strategies.cost import CostModel, expected_costs, learn_costs, room
from hptune.strategies.proposer import Proposer
from tests.support import UNIT

COUNT = {"type": "int", "low": 10, "high": 1000, "log": True}
SPACE = load_experiment({"space": {"rounds": COUNT, "batch": COUNT, "x": UNIT}}, purpose="count").search_space
OPTIONS = {
    "bayes": {},
    "random": {},
    "sobol": {},
    "coordinate": {},
    "genetic": {"population": 10, "tournament": 3, "crossover": 0.7, "mutation": None},
    "cmaes": {"population": None, "sigma": 0.25},
}


def cost(params):
    return params["rounds"] / params["batch"] ** 0.5


def loss(params):
    return (params["x"] - 0.3) ** 2 + 1 / params["rounds"]


def draws(count, seed=0):
    return SPACE.decode(np.random.default_rng(seed).random((count, len(SPACE))))


def search(name, total, seed=0, done=(), trials=200, blind=False, cost=cost):
    """The proposer, after a run with one worker that resumes from the points `done`."""
    history, left = History(SPACE), total
    proposer = Proposer(built_in(name)(SPACE, seed, **OPTIONS[name]), history)
    while len(history) < trials and left > 0:
        history.allowance = None if blind else Allowance(total, left, shared=True)
        if not (params := done[len(history)] if len(history) < len(done) else proposer.propose()):
            break
        proposer.note(params)
        history.finish(row := history.add(params), [loss(params)])
        history.costs[row], left = Cost(cost(params), False), left - cost(params)
    return proposer


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_power_law_is_learnt_from_cheap_trials_in_any_unit(unit):
    known, asked = [params for params in draws(40) if params["rounds"] < 100], draws(100, seed=1)
    expected = expected_costs(SPACE, known, [unit * cost(params) for params in known], asked)
    ratios = expected / [unit * cost(params) for params in asked]
    assert ratios.min() > 0.6 and ratios.max() < 1.6


@pytest.mark.parametrize("amount", [0.0, 3.0])
def test_equal_costs_are_expected_again(amount):
    assert expected_costs(SPACE, draws(30), [amount] * 30, draws(9, seed=1)) == pytest.approx(amount, rel=0.1)


def test_a_quick_failure_does_not_look_cheap_and_a_timeout_looks_dear():
    points, costs = SPACE.encode(draws(6)), [Cost(10.0, False)] * 5

    def predicted(last):
        return CostModel(SPACE, points, [*costs, last]).costs(points)[-1]

    assert predicted(Cost(0.01, True)) == pytest.approx(CostModel(SPACE, points[:5], costs).costs(points)[-1])
    assert predicted(Cost(500.0, True)) > 50


@pytest.mark.parametrize("shared", [True, False])
def test_running_trials_draw_on_money_but_not_on_the_clock(shared):
    history = search("random", 1e9, trials=20).history
    history.add(running := {"rounds": 400, "batch": 100, "x": 0.5})
    history.allowance = Allowance(1000, 100, shared)
    assert room(history, learn_costs(history, history.finished)) == pytest.approx(100 - shared * cost(running), abs=6)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_run_ends_just_inside_its_budget_and_resumes_exactly(name):
    proposer = search(name, 300)
    points = proposer.history.params
    assert 297 < sum(map(cost, points)) < 301
    assert search(name, 300, done=points[: len(points) - 4]).history.params == points


@pytest.mark.parametrize("name", OPTIONS)
def test_nothing_starts_once_nothing_fits(name):
    proposer = search(name, 102, cost=lambda params: 10)
    assert len(proposer.history) == 10 and proposer.unaffordable


def test_a_resume_within_a_batch_is_exact():
    points = search("bayes", 30_000, trials=150).history.params
    assert len(points) == 150 and search("bayes", 30_000, done=points[:139], trials=150).history.params == points


def test_bayes_opens_cheaply_and_spends_late():
    spent = [cost(params) for params in search("bayes", 600).history.params]
    assert np.mean(spent[:5]) < np.mean([cost(params) for params in draws(200)]) / 3
    assert max(spent[5:]) > 3 * np.mean(spent[:5])


def test_weighing_cost_gives_a_better_result_for_the_money():
    def best(seed, blind):
        points = search("bayes", 100, seed, blind=blind).history.params
        return min(loss(p) for p, spent in zip(points, np.cumsum([*map(cost, points)]), strict=True) if spent <= 100)

    weighed, blind = (np.array([best(seed, blind) for seed in range(8)]) for blind in (False, True))
    assert (weighed[:, None] < blind).mean() > 0.7
