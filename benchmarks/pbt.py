"""A schedule that pbt finds, against the fixed values that other strategies find for the same epochs of training."""

import copy
import itertools

import numpy as np

from benchmarks import workloads
from benchmarks.race import prepare
from benchmarks.tuners import in_parallel
from hptune.experiment.loading import load_experiment
from hptune.objectives.messages import Outcome
from hptune.study.study import Study

EPOCHS, ROUND, BUDGET, SEEDS = 24, 2, 12, 6
WIDTH, DEPTH, BATCHES = 48, 2, 40
SPACE = {name: workloads.SPACES["network"][name] for name in ("rate", "decay", "dropout")}


def losses(network):
    """On the half of the held-out rows that the search sees, and on the other."""
    x, y, is_binary = workloads.table(network.name)
    halves = [slice(workloads.ROWS + start, None, 2) for start in (0, 1)]
    return [workloads.loss_of(network.outputs(x[rows]), y[rows], is_binary) for rows in halves]


def winner(strategy, table, seed):
    """Its two losses. The network has no schedule of its own."""
    prepare(f"network/{table}")
    epochs = {"type": "fidelity", "low": ROUND, "high": EPOCHS, "continues": True} if strategy == "pbt" else EPOCHS
    keys = {"space": SPACE | {"epochs": epochs}, "strategy": strategy, "budget": BUDGET, "seed": seed}
    study, checkpoints = Study(load_experiment(keys | {"minimize": "loss"}, purpose="ask")), {}
    while task := study.ask():
        fresh = workloads.Network(table, WIDTH, DEPTH, seed)
        network = checkpoints[task.number] = copy.deepcopy(checkpoints.get(task.parent, fresh))
        for _ in range(network.updates // BATCHES, task.params["epochs"]):
            network.train_epoch(np.full(BATCHES, task.params["rate"]), task.params["decay"], task.params["dropout"])
        study.tell(Outcome(task.number, "ok", metrics={"loss": losses(network)[0]}))
    return losses(checkpoints[study.scheduler.leaders[0].number])


if __name__ == "__main__":
    tables, seeds = zip(*itertools.product(workloads.UNSEEN, range(SEEDS)), strict=True)
    found = {name: np.array(in_parallel(winner, [name] * len(tables), tables, seeds)) for name in ("pbt", "bayes")}
    ratios = (found["pbt"] / found["bayes"]).reshape(len(workloads.UNSEEN), SEEDS, 2)
    for name, each in [*zip(workloads.UNSEEN, ratios, strict=True), ("all", ratios.reshape(-1, 2))]:
        changes, wins = np.exp(np.log(each).mean(axis=0)) - 1, (each < 1).sum(axis=0)
        cells = [f"{change:+.1%}, better in {won} of {len(each)}" for change, won in zip(changes, wins, strict=True)]
        print(f"{name:10} pbt's loss against bayes's: {cells[0]}; on rows that neither saw: {cells[1]}")
