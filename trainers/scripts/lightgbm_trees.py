"""LightGBM with its log_evaluation and early_stopping callbacks."""

import argparse

import lightgbm as lgb
from sklearn.datasets import make_friedman1

parser = argparse.ArgumentParser()
parser.add_argument("--learning_rate", type=float, default=0.1)
args = parser.parse_args()

x, y = make_friedman1(2000, random_state=0)
train, valid = lgb.Dataset(x[:1500], y[:1500]), lgb.Dataset(x[1500:], y[1500:])
history = {}
callbacks = [lgb.log_evaluation(), lgb.early_stopping(5), lgb.record_evaluation(history)]
params = {"objective": "regression", "learning_rate": args.learning_rate}
lgb.train(params, train, 20, valid_sets=[train, valid], callbacks=callbacks)
