"""Tuning problems, named `family/task`. Every loss is minimised.

lcbench, xgboost and rpart are YAHPO Gym's surrogates, read from the clone of slds-lmu/yahpo_data that $YAHPO_DATA
names. fcnet, nasbench and mlp are the tables in simple-hpo-bench, averaged over their seeds. The models in `unseen`
really train.
"""

import json
import os
import random
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import unseen

EPOCHS = 52
SUITE = {
    "lcbench": ["167168", "189873", "189906", "167152"],
    "xgboost": ["12", "1501", "16", "40499"],
    "rpart": ["14", "40499", "41163", "1476"],
    "fcnet": ["protein_structure", "slice_localization", "naval_propulsion", "parkinsons_telemonitoring"],
    "nasbench": ["cifar10", "cifar100", "imagenet"],
    "mlp": ["car", "phoneme", "vehicle", "segment"],
}
PROBLEMS = [f"{family}/{task}" for family, tasks in SUITE.items() for task in tasks]

# A scenario's folder, and its model's categorical and continuous inputs in the order of yahpo_gym 1.0.2.
SCENARIOS = {
    "lcbench": (
        "lcbench",
        "OpenML_task_id",
        "epoch batch_size learning_rate momentum weight_decay num_layers max_units max_dropout",
    ),
    "xgboost": (
        "rbv2_xgboost",
        "task_id booster num.impute.selected.cpo",
        "nrounds eta gamma lambda alpha subsample max_depth min_child_weight colsample_bytree colsample_bylevel "
        "rate_drop skip_drop trainsize repl",
    ),
    "rpart": ("rbv2_rpart", "task_id num.impute.selected.cpo", "cp maxdepth minbucket minsplit trainsize repl"),
}
FIXED = {"epoch": EPOCHS, "trainsize": 1.0, "repl": 10}
TABLES = {
    "fcnet": ("HPOLib", "val_loss", 1),
    "nasbench": ("NASBench201", "val_acc", -1),
    "mlp": ("HPOBench", "val_acc", -1),
}


def _file(family, name):
    if "YAHPO_DATA" not in os.environ:
        raise SystemExit("Set YAHPO_DATA to a clone of github.com/slds-lmu/yahpo_data")
    return Path(os.environ["YAHPO_DATA"], SCENARIOS[family][0], name)


@cache
def _surrogate(family):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(str(_file(family, "model.onnx")), options)
    return session, json.loads(_file(family, "encoding.json").read_text())


@cache
def _table(problem):
    import hpo_benchmarks

    family, task = problem.split("/")
    kind, metric, sign = TABLES[family]
    bench = getattr(hpo_benchmarks, kind)(task)
    # Calling it would draw one seed's result at random.
    return bench.search_space, {key: sign * sum(row[metric]) / len(row[metric]) for key, row in bench._dataset.items()}


@cache
def space(problem):
    """As an experiment file writes it, parents before their children."""
    if (family := problem.split("/")[0]) in unseen.KINDS:
        return unseen.KINDS[family][1]
    if family in TABLES:
        return {name: {"type": "choice", "values": values} for name, values in _table(problem)[0].items()}
    source, specs = json.loads(_file(family, "config_space.json").read_text()), {}
    for entry in source["hyperparameters"]:
        if entry["name"] in FIXED or entry["name"].endswith("task_id"):
            continue
        bounds = {"low": entry.get("lower"), "high": entry.get("upper")}
        specs[entry["name"]] = {
            "categorical": {"type": "choice", "values": entry.get("choices")},
            "uniform_int": {"type": "int", **bounds, "log": entry.get("log")},
            "uniform_float": {"type": "loguniform" if entry.get("log") else "uniform", **bounds},
        }[entry["type"]]
    for condition in source["conditions"]:
        specs[condition["child"]]["when"] = {condition["parent"]: condition.get("values") or [condition["value"]]}
    return specs


def _predict(params, problem, **fidelity):
    family, task = problem.split("/")
    (session, codes), (_, categorical, continuous) = _surrogate(family), SCENARIOS[family]
    row = FIXED | fidelity | params | {categorical.split()[0]: task}
    inputs = {
        "x_cat": np.array([[codes[name][row.get(name, "#na#")] for name in categorical.split()]], np.int32),
        "x_cont": np.array([[row.get(name, 0) for name in continuous.split()]], np.float32),
    }
    return session.run(None, inputs)[0][0].tolist()


def objective(params, problem):
    if problem in unseen.PROBLEMS:
        return unseen.train(params, problem)
    if problem.split("/")[0] in TABLES:
        values, losses = _table(problem)
        return losses["".join(str(options.index(params[name])) for name, options in values.items())]
    return -_predict(params, problem)[problem.startswith("lcbench")]  # the validation accuracy


def seconds(params, problem):
    """What a surrogate's trial would take: its training, and a second to start."""
    return 1 + _predict(params, problem)[0 if problem.startswith("lcbench") else 6]


def noisy(params, problem, sigma, trial):
    return objective(params, problem) + random.Random(f"{params} {trial.seed}").gauss(0, sigma)


def curve(params, problem):
    """The loss after each epoch, for lcbench."""
    for epoch in range(1, EPOCHS + 1):
        yield -_predict(params, problem, epoch=epoch)[1]


def tradeoff(params, problem):
    """For xgboost and rpart."""
    accuracy, *_, memory = _predict(params, problem)
    return {"error": 1 - accuracy, "memory": memory}
