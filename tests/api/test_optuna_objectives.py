"""Objectives that were written for Optuna, with and without a space."""

import math

import optuna
import pytest

import hptune
from tests.support import UNIT


def tune(objective, budget=8, **keys):
    return hptune.run(objective=objective, minimize="loss", budget=budget, **keys)


def network(t):
    kind, layers = t.suggest_categorical("kind", ["a", (1, 2), None]), t.suggest_int("layers", 1, 3)
    widths = [t.suggest_int(f"units {layer}", 4, 128, log=True) for layer in range(layers)]
    rate = t.suggest_float("rate", 1e-4, 1, log=True) if kind == (1, 2) else 1
    leaves = t.suggest_int("leaves", 2, 2 ** t.suggest_int("depth", 1, 6))
    t.set_user_attr("got", [layers, *widths, leaves])
    return math.log10(rate / 0.01) ** 2 + abs(layers - 2) + t.suggest_float("x", 0, 1, step=0.25)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_space_is_what_it_suggests_and_the_log_has_what_it_got(workers):
    tune(network, 20, workers=workers)
    results = tune(network, 45, workers=workers)
    assert len(results.ranked) == 45 and results.best.value < 0.5
    for trial in results.trials:
        params = trial.params
        widths = [value for name, value in params.items() if name.startswith("units")]
        assert trial.metrics["got"] == [params["layers"], *widths, params["leaves"]]
        assert params["leaves"] <= 2 ** params["depth"] and ("rate" in params) == (params["kind"] == [1, 2])
    assert results.experiment["space"]["rate"]["when"] == {"kind": [[1, 2]]}


def test_a_finite_space_is_searched_to_its_end():
    def objective(trial):
        return trial.suggest_int("n", 1, 3) if trial.suggest_categorical("on", [True, False]) else 5

    assert {trial.value for trial in tune(objective, 30).trials} == {1, 2, 3, 5}


def test_a_range_that_has_been_edited_replaces_the_old_one():
    tune(lambda trial: -trial.suggest_float("x", 0, 1), 3)
    assert tune(lambda trial: -trial.suggest_float("x", 5, 6), 10, resume=True).best.params["x"] > 5.5


def test_start_points_need_no_space():
    assert tune(lambda trial: trial.suggest_float("x", 0, 1), start={"x": 0.125}).trials[0].value == 0.125


@pytest.mark.parametrize("objective", [lambda trial: 1, lambda rate, depth: 1])
def test_a_function_that_suggests_nothing_needs_a_space(objective):
    with pytest.raises(hptune.InputError, match="space"):
        tune(objective)


@pytest.mark.parametrize("space", [None, {"x": UNIT, "n": [1, 2, 3]}])
def test_the_trial_and_its_study_answer_as_optunas_do(space):
    def objective(t):
        x = t.suggest_float("x", 0, 1)
        assert t.params == {"x": x} and t.distributions == {"x": optuna.distributions.FloatDistribution(0, 1)}
        assert t.datetime_start and t._trial_id == t.number and t.study._storage is None
        complete = t.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        assert len(t.study.trials) == t.number + 1 == len(complete) + 1
        assert not complete or t.study.best_value == min(each.params["x"] + each.params["n"] for each in complete)
        if t.number == 4:
            t.study.stop()
        return x + t.suggest_int("n", 1, 3)

    assert len(tune(objective, space=space).ranked) == 5


def test_a_value_beyond_a_dependent_bound_is_moved_and_recorded_so():
    space = {"depth": [1, 2, 3], "leaves": {"type": "int", "low": 2, "high": 8}}
    results = tune(lambda t: -t.suggest_int("leaves", 2, 2 ** t.suggest_int("depth", 1, 3)), 21, space=space)
    assert len(results.ranked) == 21 and results.best.params == {"depth": 3, "leaves": 8}
    assert all(-trial.value == trial.params["leaves"] <= 2 ** trial.params["depth"] for trial in results.trials)
