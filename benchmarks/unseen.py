"""Really trained models of other kinds, and on other data, than those that the constants are fitted on."""

import numpy as np

from benchmarks.datasets import has_classes, loss_of
from benchmarks.models import choice, log, plain


def histograms(classes, **params):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(random_state=0, **params)


def splines(classes, knots, degree, placed, percentile, strength):
    from sklearn.feature_selection import SelectPercentile, f_regression
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    basis = SplineTransformer(knots, degree, knots=placed)
    linear = LogisticRegression(C=1 / strength, max_iter=30) if classes else Ridge(strength)
    return make_pipeline(basis, SelectPercentile(f_regression, percentile=percentile), linear)


def components(classes, variance, whiten, **params):
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import NuSVR

    return make_pipeline(PCA(variance, whiten=whiten), NuSVR(max_iter=4000, **params))


class Network:
    """A PyTorch network with dropout, trained by AdamW on a one-cycle schedule."""

    def __init__(self, classes, width, layers, dropout, rate, decay, warm_up=0.3, batch=128, epochs=6):
        vars(self).update(locals())

    def fit(self, x, y):
        import torch
        from torch import nn

        torch.set_num_threads(1)
        torch.manual_seed(0)
        sizes = [x.shape[1], *[self.width] * self.layers]
        hidden = [
            nn.Sequential(nn.Linear(size, self.width), nn.GELU(), nn.Dropout(self.dropout)) for size in sizes[:-1]
        ]
        self.net = nn.Sequential(*hidden, nn.Linear(self.width, int(y.max()) + 1 if self.classes else 1))
        x, y = torch.tensor(x).float(), torch.tensor(y).long() if self.classes else torch.tensor(y).float()[:, None]
        batches = [rows for _ in range(self.epochs) for rows in torch.randperm(len(y)).split(self.batch)]
        optimizer = torch.optim.AdamW(self.net.parameters(), weight_decay=self.decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.rate, len(batches), pct_start=self.warm_up)
        criterion = nn.CrossEntropyLoss() if self.classes else nn.MSELoss()
        for rows in batches:
            optimizer.zero_grad()
            criterion(self.net(x[rows]), y[rows]).backward()
            optimizer.step()
            schedule.step()

    def _outputs(self, x):
        import torch

        return self.net.eval()(torch.tensor(x).float()).detach()

    def predict(self, x):
        return np.ravel(self._outputs(x).numpy())

    def predict_proba(self, x):
        return self._outputs(x).softmax(dim=1).numpy()


KINDS = {
    "boosting": (
        histograms,
        {
            "max_iter": log(5, 80),
            "learning_rate": log(0.01, 1.0),
            "max_leaf_nodes": log(2, 24),
            "min_samples_leaf": log(2, 80),
            "l2_regularization": log(1e-3, 100.0),
            "max_features": plain(0.2, 1.0),
            "max_bins": log(8, 255),
        },
        ["houses", "juice"],
    ),
    "network": (
        Network,
        {
            "width": log(8, 96),
            "layers": plain(1, 3),
            "dropout": plain(0.0, 0.6),
            "rate": log(1e-4, 1.0),
            "decay": log(1e-5, 3.0),
            "warm_up": plain(0.1, 0.7),
        },
        ["diamonds", "jobs"],
    ),
    "splines": (
        splines,
        {
            "knots": plain(2, 12),
            "degree": plain(1, 3),
            "placed": choice("uniform", "quantile"),
            "percentile": plain(10, 100),
            "strength": log(1e-4, 100.0),
        },
        ["houses", "juice"],
    ),
    "nu-svr": (
        components,
        {
            "variance": plain(0.6, 0.999),
            "whiten": choice(False, True),
            "nu": plain(0.05, 0.95),
            "C": log(0.01, 1000.0),
            "gamma": log(1e-4, 3.0),
        },
        ["diamonds", "houses"],
    ),
}
PROBLEMS = [f"{kind}/{data}" for kind, (_, _, names) in KINDS.items() for data in names]


def train(params, problem):
    kind, data = problem.split("/")
    return loss_of(KINDS[kind][0](has_classes(data), **params), data)
