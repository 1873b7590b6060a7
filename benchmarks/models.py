"""The really trained models that the constants of `bayes` are fitted on. Each trains in milliseconds."""

import numpy as np

from benchmarks.datasets import has_classes, loss_of


def log(low, high):
    """Whole bounds give whole numbers."""
    kind = {"type": "int", "log": True} if isinstance(low, int) else {"type": "loguniform"}
    return kind | {"low": low, "high": high}


def plain(low, high):
    return {"type": "int" if isinstance(low, int) else "uniform", "low": low, "high": high}


def choice(*values):
    return {"type": "choice", "values": list(values)}


def when(spec, **parents):
    return spec | {"when": parents}


def leafwise(classes, **params):
    from lightgbm import LGBMClassifier, LGBMRegressor

    fixed = {"n_jobs": 1, "verbose": -1, "random_state": 0, "force_col_wise": True, "subsample_freq": 1}
    return (LGBMClassifier if classes else LGBMRegressor)(**fixed, **params)


def depthwise(classes, **params):
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBClassifier if classes else XGBRegressor)(n_jobs=1, max_bin=32, **params)


def forest(classes, extra, **params):
    from sklearn import ensemble

    name = ("ExtraTrees" if extra else "RandomForest") + ("Classifier" if classes else "Regressor")
    return getattr(ensemble, name)(random_state=0, bootstrap=True, **params)


def tree(classes, **params):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(random_state=0, **params)


def perceptron(classes, width, layers, epochs=10, **params):
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    params |= {"hidden_layer_sizes": [width] * layers, "max_iter": epochs, "random_state": 0}
    return (MLPClassifier if classes else MLPRegressor)(**params)


def svm(classes, **params):
    from sklearn.svm import SVC, SVR

    return (SVC if classes else SVR)(max_iter=5000, **params)


def random_layer(classes, width, scale, shift, activation, alpha):
    from scipy.special import expit
    from sklearn.linear_model import Ridge, RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    def layer(x):
        weights = np.random.default_rng(0).standard_normal((width, x.shape[1] + 1)).T
        activate = {"tanh": np.tanh, "logistic": expit, "relu": lambda sums: sums.clip(0)}[activation]
        return activate(scale * x @ weights[1:] + shift * weights[0])

    return make_pipeline(FunctionTransformer(layer), (RidgeClassifier if classes else Ridge)(alpha))


def elastic(_, degree, percentile, **params):
    from sklearn.feature_selection import SelectPercentile, f_regression
    from sklearn.linear_model import ElasticNet
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    selection = SelectPercentile(f_regression, percentile=percentile)
    return make_pipeline(selection, PolynomialFeatures(degree), ElasticNet(**params))


def nystroem(classes, alpha, **params):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge, RidgeClassifier
    from sklearn.pipeline import make_pipeline

    return make_pipeline(Nystroem(random_state=0, **params), (RidgeClassifier if classes else Ridge)(alpha))


def sgd(classes, gamma, features, **params):
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.linear_model import SGDClassifier, SGDRegressor
    from sklearn.pipeline import make_pipeline

    params |= {"penalty": "elasticnet", "tol": None, "random_state": 0}
    linear = SGDClassifier("log_loss", **params) if classes else SGDRegressor(**params)
    return make_pipeline(RBFSampler(gamma=gamma, n_components=features, random_state=0), linear)


def neighbours(classes, percentile, **params):
    from sklearn.feature_selection import SelectPercentile, f_regression
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline

    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(algorithm="brute", **params)
    return make_pipeline(SelectPercentile(f_regression, percentile=percentile), model)


# Each kind of model, its space, and the data that it is trained on.
KINDS = {
    "leafwise": (
        leafwise,
        {
            "n_estimators": log(5, 250),
            "learning_rate": log(0.003, 1.0),
            "num_leaves": log(3, 64),
            "min_child_samples": log(1, 64),
            "subsample": plain(0.3, 1.0),
            "colsample_bytree": plain(0.3, 1.0),
            "reg_alpha": log(1e-4, 10.0),
            "reg_lambda": log(1e-4, 30.0),
        },
        ["concrete", "computers", "churn", "spam", "credit"],
    ),
    "depthwise": (
        depthwise,
        {
            "n_estimators": log(8, 150),
            "learning_rate": log(0.005, 1.0),
            "max_depth": plain(1, 10),
            "min_child_weight": log(0.1, 50.0),
            "subsample": plain(0.4, 1.0),
            "colsample_bylevel": plain(0.1, 1.0),
            "gamma": log(1e-5, 5.0),
        },
        ["concrete", "college", "churn", "wages"],
    ),
    "forest": (
        forest,
        {
            "n_estimators": log(4, 32),
            "max_depth": plain(2, 24),
            "min_samples_leaf": plain(1, 20),
            "max_features": plain(0.05, 1.0),
            "max_samples": plain(0.1, 1.0),
            "extra": choice(False, True),
        },
        ["computers", "college", "spam", "cells"],
    ),
    "tree": (
        tree,
        {
            "max_depth": plain(1, 20),
            "min_samples_split": log(2, 128),
            "min_samples_leaf": log(1, 64),
            "max_features": plain(0.1, 1.0),
            "ccp_alpha": log(1e-6, 0.1),
        },
        ["concrete", "wages", "churn"],
    ),
    "adam": (
        perceptron,
        {
            "width": log(4, 96),
            "layers": plain(1, 3),
            "learning_rate_init": log(1e-4, 0.3),
            "alpha": log(1e-7, 3.0),
            "batch_size": choice(32, 64, 128, 256),
            "beta_2": plain(0.8, 0.9999),
            "activation": choice("relu", "tanh"),
        },
        ["concrete", "college", "churn", "cells"],
    ),
    "momentum": (
        lambda classes, **params: perceptron(classes, layers=1, solver="sgd", **params),
        {
            "width": log(8, 128),
            "epochs": log(2, 24),
            "learning_rate_init": log(1e-4, 1.0),
            "momentum": plain(0.0, 0.99),
            "alpha": log(1e-5, 10.0),
            "batch_size": log(20, 250),
        },
        ["computers", "wages", "spam", "churn"],
    ),
    "svm": (
        svm,
        {
            "kernel": choice("rbf", "poly", "sigmoid"),
            "C": log(0.03, 3e4),
            "gamma": log(3e-5, 8.0),
            "degree": when(plain(2, 5), kernel=["poly"]),
            "coef0": when(plain(-1.0, 2.0), kernel=["poly", "sigmoid"]),
        },
        ["concrete", "churn", "cells"],
    ),
    "radial": (
        svm,
        {"C": log(1e-3, 1e3), "gamma": log(1e-4, 30.0), "epsilon": log(1e-4, 2.0)},
        ["concrete", "computers", "college", "wages"],
    ),
    "dart": (
        lambda classes, **params: leafwise(classes, boosting_type="dart", **params),
        {
            "n_estimators": log(10, 120),
            "learning_rate": log(0.001, 2.0),
            "max_depth": plain(1, 8),
            "drop_rate": plain(0.0, 0.5),
            "min_child_weight": log(1e-3, 30.0),
            "min_split_gain": log(1e-6, 3.0),
        },
        ["computers", "college", "churn"],
    ),
    "random-layer": (
        random_layer,
        {
            "width": log(8, 300),
            "scale": log(1e-3, 30.0),
            "shift": plain(0.0, 3.0),
            "activation": choice("tanh", "logistic", "relu"),
            "alpha": log(1e-8, 1e3),
        },
        ["concrete", "computers", "wages", "churn"],
    ),
    "elastic": (
        elastic,
        {
            "degree": plain(1, 2),
            "percentile": plain(30, 100),
            "alpha": log(1e-6, 10.0),
            "l1_ratio": plain(0.0, 1.0),
            "max_iter": log(2, 200),
        },
        ["computers", "college"],
    ),
    "nystroem": (
        nystroem,
        {"alpha": log(1e-7, 100.0), "gamma": log(1e-4, 10.0), "n_components": log(10, 200)},
        ["concrete", "computers", "college", "credit"],
    ),
    "sgd": (
        sgd,
        {
            "gamma": log(1e-3, 3.0),
            "features": log(16, 256),
            "max_iter": log(2, 40),
            "alpha": log(1e-8, 0.1),
            "l1_ratio": plain(0.0, 1.0),
            "eta0": log(1e-3, 10.0),
            "learning_rate": choice("constant", "invscaling"),
            "average": choice(False, True),
        },
        ["concrete", "college", "spam"],
    ),
    "neighbours": (
        neighbours,
        {
            "percentile": plain(15, 100),
            "n_neighbors": log(1, 150),
            "weights": choice("uniform", "distance"),
            "p": choice(1, 2),
        },
        ["concrete", "college", "churn"],
    ),
}
PROBLEMS = [f"{kind}/{data}" for kind, (_, _, names) in KINDS.items() for data in names]


def space(problem):
    return KINDS[problem.split("/")[0]][1]


def train(params, problem):
    kind, data = problem.split("/")
    return loss_of(KINDS[kind][0](has_classes(data), **params), data)
