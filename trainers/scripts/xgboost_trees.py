"""XGBoost's own training API, which prints every round."""

import argparse

import xgboost as xgb
from sklearn.datasets import make_friedman1

parser = argparse.ArgumentParser()
parser.add_argument("--eta", type=float, default=0.3)
args = parser.parse_args()

x, y = make_friedman1(2000, random_state=0)
train, valid = xgb.DMatrix(x[:1500], y[:1500]), xgb.DMatrix(x[1500:], y[1500:])
history = {}
xgb.train({"eta": args.eta}, train, 20, evals=[(train, "train"), (valid, "valid")], evals_result=history)
