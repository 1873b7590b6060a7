"""Predict a diamond's price, in thousands of dollars, from the ggplot2 data set that plotnine ships."""

from typing import Any

import xgboost
from plotnine.data import diamonds


def load(rows: int) -> xgboost.DMatrix:
    sample = diamonds.sample(rows, random_state=0)
    return xgboost.DMatrix(sample.drop(columns="price"), sample["price"] / 1000, enable_categorical=True)


def cross_validate(params: dict[str, Any], data: xgboost.DMatrix) -> dict[str, float]:
    scores = xgboost.cv(params | {"max_bin": 64}, data, num_boost_round=100, nfold=3, seed=0)
    return {"rmse": scores["test-rmse-mean"].iloc[-1], "train_rmse": scores["train-rmse-mean"].iloc[-1]}
