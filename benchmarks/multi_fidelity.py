"""SMAC's multi-fidelity facade and DEHB on the `short` job of race.py, with the same budget as hptune."""

import logging
import tempfile
import warnings
from functools import partial

import numpy as np

from benchmarks import race, workloads
from benchmarks.workloads import EPOCHS, SPACES

SEEDS = 3


def configuration_space(model, seed):
    from ConfigSpace import ConfigurationSpace, Float, Integer

    space = ConfigurationSpace(seed=seed)
    for name, spec in SPACES[model].items():
        is_log = spec["type"] == "loguniform" or spec.get("log", False)
        space.add((Integer if spec["type"] == "int" else Float)(name, (spec["low"], spec["high"]), log=is_log))
    return space


def smac(space, seed, folder, evaluate):
    from smac import MultiFidelityFacade, Scenario
    from smac.runhistory import TrialValue

    sizes = {"min_budget": 1, "max_budget": EPOCHS}
    scenario = Scenario(space, deterministic=True, seed=seed, output_directory=folder, **sizes)
    tuner = MultiFidelityFacade(scenario, lambda config, seed, budget: 0, logging_level=False)
    while True:
        trial = tuner.ask()
        loss, seconds = evaluate(trial.config, trial.budget)
        yield tuner.tell(trial, TrialValue(loss, seconds), save=False)


def dehb(space, seed, folder, evaluate):
    from dehb import DEHB

    sizes = {"min_fidelity": 1, "max_fidelity": EPOCHS}
    tuner = DEHB(cs=space, seed=seed, n_workers=1, output_path=folder, save_freq="end", log_level="ERROR", **sizes)
    while True:
        trial = tuner.ask()
        loss, seconds = evaluate(trial["config"], trial["fidelity"])
        yield tuner.tell(trial, {"fitness": loss, "cost": seconds})


def trials_of(peer, job, problem, seed, budget, keys):
    """As `race.our_trials`."""
    race.prepare(problem)
    logging.disable(logging.WARNING)
    rows = []

    def evaluate(config, size):
        params = {name: np.asarray(value).item() for name, value in config.items()} | {"size": round(size)}
        ((loss, seconds),) = race.trained_steps(job, params, problem)
        rows.append([seconds, loss if params["size"] == EPOCHS else np.inf])
        return loss, seconds

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for _ in peer(configuration_space(problem.split("/")[0], seed), seed, folder, evaluate):
            if sum(seconds for seconds, _ in rows) >= budget:
                return np.array(rows)


if __name__ == "__main__":
    for each in (smac, dehb):
        print(each.__name__)
        race.race("short", workloads.UNSEEN, SEEDS, race.OPTUNA_SEEDS, {}, search=partial(trials_of, each))
    print("asha")
    race.race("short", workloads.UNSEEN, SEEDS, race.OPTUNA_SEEDS, {"strategy": "asha"})
