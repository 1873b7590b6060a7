"""What every strategy promises, on every kind of space."""

import json

import numpy as np
import pytest

from hptune.experiment.loading import load_experiment
from hptune.experiment.model import STRATEGIES
from tests import support
from tests.support import UNIT

WHEN_SGD = {"when": {"optimizer": "sgd"}}
SPACES = {
    "continuous": {
        "space": {
            "a": UNIT,
            "b": {"type": "loguniform", "low": 1e-3, "high": 10},
            "c": {"type": "normal", "mu": 0, "sigma": 1},
        }
    },
    "integer": {
        "space": {
            "a": {"type": "int", "low": -5, "high": 5},
            "b": {"type": "int", "low": 1, "high": 99, "log": True},
        }
    },
    "categorical": {
        "space": {
            "a": ["x", "y", "z", None],
            "b": [1, 1.0, True],
            "c": [[64, 64], [128], {"k": 1}],
            "d": [0, 5],
            "e": 7,
        }
    },
    "conditional": {
        "space": {
            "nesterov": {"type": "choice", "values": [True, False], "when": {"momentum": [0.5, 0.9]}},
            "momentum": {"type": "choice", "values": [0, 0.5, 0.9], **WHEN_SGD},
            "optimizer": ["sgd", "adam"],
            "a": UNIT,
        }
    },
    "constrained": {
        "space": {"a": UNIT, "b": UNIT, "n": {"type": "int", "low": 1, "high": 9}},
        "constraints": ["a + b <= 0.8", "n % 2 == 1"],
    },
    "single": {"space": {"a": UNIT | {"points": 60}}},
}


def with_fidelity(space, strategy):
    """asha and pbt need one. With equal bounds every trial is whole, and tests/study/test_fidelity.py has the rest."""
    fidelity = {"type": "fidelity", "low": 1, "high": 1, "continues": True}
    return space | {"epochs": fidelity} if strategy in ("asha", "pbt") else space


def simulate(*arguments, space, strategy, **keys):
    trials = support.simulate(*arguments, space=with_fidelity(space, strategy), strategy=strategy, **keys)
    for trial in trials:
        trial.params = {name: value for name, value in trial.params.items() if name != "epochs"}
    return trials


@pytest.fixture(params=[*STRATEGIES, "optuna.samplers.TPESampler"])
def strategy(request):
    return {"name": "grid", "points": 9} if request.param == "grid" else request.param


def loss(params):
    return sum((value - 0.3) ** 2 if type(value) in (int, float) else len(str(value)) for value in params.values())


def texts(trials):
    return [json.dumps(trial.params, sort_keys=True) for trial in trials]


@pytest.mark.parametrize("workers", [1, 5])
@pytest.mark.parametrize("kind", SPACES)
def test_points_are_valid_and_never_repeat(strategy, kind, workers):
    trials = simulate(loss, 40, workers, strategy=strategy, **SPACES[kind])
    space = load_experiment(SPACES[kind], purpose="count").search_space
    assert len(set(texts(trials))) == 40
    for trial in trials:
        assert space.contains(trial.params) and space.is_whole(trial.params)
        assert ("momentum" in trial.params) == (trial.params.get("optimizer") == "sgd")


@pytest.mark.parametrize("resume_at", [3, 23])
@pytest.mark.parametrize("kind", SPACES)
def test_a_resume_goes_on_as_if_nothing_had_happened(strategy, kind, resume_at):
    keys = SPACES[kind] | {"strategy": strategy}
    assert texts(simulate(loss, 45, resume_at=resume_at, **keys)) == texts(simulate(loss, 45, **keys))


@pytest.mark.parametrize("repeats", [2, "auto"])
def test_a_resume_with_repeats(strategy, repeats):
    if strategy == "pbt":
        pytest.skip("it refuses repeats")

    def run(**options):
        rng = np.random.default_rng(0)
        keys = SPACES["continuous"] | {"strategy": strategy, "repeats": repeats}
        return texts(simulate(lambda params: loss(params) + rng.normal(), 60, **keys, **options))

    assert run(resume_at=31) == run()


def test_a_long_run_resumes_too(strategy):
    keys = SPACES["continuous"] | {"strategy": strategy}
    assert texts(simulate(loss, 420, resume_at=391, **keys)) == texts(simulate(loss, 420, **keys))


def test_the_seed_matters(strategy):
    keys = SPACES["continuous"] | {"strategy": strategy}
    assert texts(simulate(loss, 10, seed=1, **keys)) != texts(simulate(loss, 10, seed=2, **keys))


@pytest.mark.parametrize("workers", [1, 4])
def test_a_finite_space_is_used_up(strategy, workers):
    space = {
        "a": {"type": "int", "low": 1, "high": 6, "log": True},
        "b": {"type": "randint", "upper": 3, **WHEN_SGD},
    }
    keys = {"space": space | {"optimizer": ["sgd", "adam"]}, "constraints": "a != 3", "strategy": strategy}
    trials = simulate(loss, 99, workers, **keys)
    assert len(trials) == len(set(texts(trials))) == 5 * 4


def test_a_space_of_constants(strategy):
    assert [trial.params for trial in simulate(loss, 5, space={"a": 1}, strategy=strategy)] == [{"a": 1}]


def test_maximizing_is_minimizing_the_negative(strategy):
    keys = SPACES["continuous"] | {"strategy": strategy}
    flipped = simulate(lambda params: -loss(params), 30, minimize=None, maximize="loss", **keys)
    assert texts(flipped) == texts(simulate(loss, 30, **keys))


@pytest.mark.parametrize(
    "function", [lambda p: None, lambda p: 1.0, lambda p: None if p["a"] > 0.5 else 1e300 * p["a"]]
)
def test_failures_ties_and_huge_values_do_not_stop_it(strategy, function):
    trials = simulate(function, 40, strategy=strategy, **SPACES["continuous"])
    space = load_experiment(SPACES["continuous"], purpose="count").search_space
    assert len(set(texts(trials))) == 40 and all(space.contains(trial.params) for trial in trials)
    assert [trial.value for trial in trials] == [function(trial.params) for trial in trials]


def test_start_points_come_first_and_once(strategy):
    space = {"a": [1, 2, 3], "optimizer": ["sgd", "adam"], "b": {"type": "randint", "upper": 3, **WHEN_SGD}}
    start = [{"a": 2, "optimizer": "adam"}, {"b": 2}, {"a": 2.0, "optimizer": "adam"}]
    trials = simulate(loss, 99, space=space, start=start, strategy=strategy, resume_at=1)
    assert trials[0].params == start[0] and trials[1].params.items() >= {"optimizer": "sgd", "b": 2}.items()
    assert len(trials) == len(set(texts(trials))) == 12


def test_through_the_command_line_thirty_and_thirty_are_sixty(project, strategy):
    code = """
        def f(params, trial):
            (trial.dir / "checkpoint").touch()
            return sum(len(str(value)) for value in params.values()) + params["a"]
    """
    space = with_fidelity(SPACES["categorical"]["space"] | {"a": UNIT}, strategy)
    strategy = {"name": "pbt", "population": 10} if strategy == "pbt" else strategy  # or else the budget sets it
    project.experiment(code, space=space, strategy=strategy, budget=60, maximize="score")
    project.run("--output", "whole.json")
    project.run("--budget", 30)
    project.run()
    whole = json.loads((project / "whole.json").read_text())["trials"]
    assert [repr(trial["params"]) for trial in project.trials] == [repr(trial["params"]) for trial in whole]
    assert project.best()["value"] == max(trial["value"] for trial in whole)
