"""`SearchCV` beside three other searches of 50 candidates each, by the real clock."""

import argparse
import itertools
import time
import warnings

import numpy as np
import optuna
from optuna.distributions import FloatDistribution, IntDistribution
from optuna_integration import OptunaSearchCV
from scipy import stats
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingRandomSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import hptune
from benchmarks import workloads
from benchmarks.tuners import in_parallel

TABLES = ("diamonds", "housing", "food")  # no constant is chosen on these
ROWS, CANDIDATES = 1000, 50
# A range is its bounds and whether it is on a log scale. It is whole if its bounds are.
KINDS = {
    "boosting": (
        HistGradientBoostingRegressor(max_bins=63, random_state=0),
        {
            "max_iter": (10, 150, False),
            "learning_rate": (0.01, 1.0, True),
            "max_leaf_nodes": (2, 32, False),
            "min_samples_leaf": (2, 80, False),
        },
    ),
    "forest": (
        ExtraTreesRegressor(random_state=0),
        {"n_estimators": (5, 80, False), "max_features": (0.1, 1.0, False), "min_samples_leaf": (1, 30, False)},
    ),
    "svr": (SVR(), {"C": (0.01, 100.0, True), "gamma": (1e-3, 3.0, True), "epsilon": (0.01, 1.0, True)}),
}


def for_scipy(low, high, log):
    if isinstance(low, int):
        return stats.randint(low, high + 1)
    return stats.loguniform(low, high) if log else stats.uniform(low, high - low)


def contest(kind, table, seed):
    """The best peer, and then for it and for hptune: seconds, the score on the folds, and that on unseen rows."""
    threadpool_limits(1)
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (x, y, _), (estimator, ranges) = workloads.table(table), KINDS[kind]
    train, unseen = (x[:ROWS], y[:ROWS]), (x[ROWS:], y[ROWS:])
    space = {name: for_scipy(*each) for name, each in ranges.items()}
    theirs = {name: (IntDistribution if isinstance(r[0], int) else FloatDistribution)(*r) for name, r in ranges.items()}
    keys = {"refit": False, "random_state": seed}

    def measure(search):
        began = time.perf_counter()
        search.fit(*train)
        seconds, winner = time.perf_counter() - began, clone(estimator).set_params(**search.best_params_)
        return seconds, cross_val_score(winner, *train).mean(), winner.fit(*train).score(*unseen)

    peers = {
        "random": measure(RandomizedSearchCV(estimator, space, n_iter=CANDIDATES, **keys)),
        "halving": measure(
            HalvingRandomSearchCV(estimator, space, n_candidates=CANDIDATES, min_resources="exhaust", **keys)
        ),
        "optuna": measure(OptunaSearchCV(estimator, theirs, n_trials=CANDIDATES, **keys)),
    }
    best = max(peers, key=lambda name: peers[name][1])
    return best, peers[best], measure(hptune.SearchCV(estimator, space, budget=f"{peers[best][0] / 5:.3f}s", **keys))


def own_cost():
    """Milliseconds for each candidate, with those of an estimator that does nothing."""
    space = {"quantile": stats.uniform(0, 1)}
    search = hptune.SearchCV(DummyRegressor(strategy="quantile"), space, budget=CANDIDATES)
    data = [each[:ROWS] for each in workloads.table(TABLES[0])[:2]]
    search.fit(*data)
    began = time.perf_counter()
    search.fit(*data)
    return 1000 * (time.perf_counter() - began) / CANDIDATES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    cases = list(itertools.product(KINDS, TABLES, range(parser.parse_args().seeds)))
    found = in_parallel(contest, *zip(*cases, strict=True))
    for (kind, table, seed), (peer, theirs, ours) in zip(cases, found, strict=True):
        cells = [f"{a:.{digits}f} / {b:.{digits}f}" for a, b, digits in zip(ours, theirs, (1, 4, 4), strict=True)]
        print(f"{kind:9}{table:9}{seed} hptune / {peer:8} seconds {cells[0]:13} folds {cells[1]}  unseen {cells[2]}")
    gains = np.array([np.subtract(ours, theirs)[1:] for _, theirs, ours in found])
    for name, each in zip(("the folds", "unseen rows"), gains.T, strict=True):
        print(
            f"On {name}: as good in {(each >= 0).sum()} of {len(each)}, median difference in R² {np.median(each):+.4f}"
        )
    print(f"Its own cost is {own_cost():.1f} ms a candidate")
