"""Optuna's samplers as strategies. test_contract.py has what they share with the others."""

import optuna
import pytest

from hptune.errors import InputError
from tests.support import simulate

SPACE = {
    "rate": {"type": "loguniform", "low": 1e-4, "high": 1},
    "depth": {"type": "int", "low": 2, "high": 20, "step": 2},
    "kind": ["a", "b", "c"],
}


def loss(params):
    return abs(params["rate"] - 0.01) + params["depth"] / 100 + (params["kind"] != "b")


@pytest.mark.parametrize("name", ["TPESampler", "RandomSampler", "QMCSampler", "NSGAIISampler", "CmaEsSampler"])
@pytest.mark.filterwarnings("ignore")
def test_it_runs_the_trials_that_optuna_would_also_across_a_resume(name):
    def objective(trial):
        trial.suggest_float("rate", 1e-4, 1, log=True)
        trial.suggest_int("depth", 2, 20, step=2)
        trial.suggest_categorical("kind", ["a", "b", "c"])
        return loss(trial.params)

    study = optuna.create_study(sampler=getattr(optuna.samplers, name)(seed=5))
    study.optimize(objective, 25)
    trials = simulate(loss, 25, resume_at=17, space=SPACE, strategy=f"optuna.samplers.{name}", seed=5)
    assert [trial.params for trial in trials] == [pytest.approx(trial.params) for trial in study.trials]


def test_options_reach_the_sampler():
    def rates(strategy):
        return [trial.params["rate"] for trial in simulate(loss, 8, space=SPACE, strategy=strategy)]

    name = "optuna.samplers.TPESampler"
    eager, usual = rates({"name": name, "n_startup_trials": 4}), rates(name)
    assert eager[:4] == usual[:4] and eager[4] != usual[4]
    with pytest.raises(InputError, match="n_startup"):
        rates({"name": name, "n_startup": 4})
    with pytest.raises(InputError, match="Optuna's sampler raised TypeError"):
        rates({"name": name, "n_startup_trials": "five"})
    with pytest.raises(InputError, match=name):
        rates("TPESampler")


@pytest.mark.filterwarnings("ignore")
def test_a_sampler_that_runs_out_and_a_trade_off():
    space = {"depth": SPACE["depth"], "kind": SPACE["kind"]}
    keys = {"space": space, "minimize": ["loss", "depth"], "strategy": "optuna.samplers.BruteForceSampler"}
    assert len(simulate(lambda params: {"loss": 1 / params["depth"], "depth": params["depth"]}, 99, **keys)) == 30
