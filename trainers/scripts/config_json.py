"""A script that takes a configuration file, prints nothing, and writes metrics.json in the current folder."""

import argparse
import json
from pathlib import Path

import yaml
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--config", type=Path, required=True)
config = yaml.safe_load(parser.parse_args().config.read_text())

x, y = load_digits(return_X_y=True)
x_train, x_val, y_train, y_val = train_test_split(x / 16, y, random_state=0)
model = MLPClassifier(config["model"]["sizes"], learning_rate_init=config["optimizer"]["lr"], random_state=0)
model.set_params(max_iter=config["epochs"]).fit(x_train, y_train)
metrics = {"train": {"accuracy": model.score(x_train, y_train)}, "val": {"accuracy": model.score(x_val, y_val)}}
Path("metrics.json").write_text(json.dumps(metrics, indent=2))
