"""The Gaussian process of `bayes`, against its formula written out plainly."""

import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from hptune.experiment.loading import load_experiment
from hptune.strategies.bayes import regression
from hptune.strategies.bayes.acquisition import Acquisition, Scoring
from hptune.strategies.bayes.features import Features
from hptune.strategies.bayes.model import LEVEL, VARIANCES, Data, Kernel, Process, fit
from hptune.strategies.bayes.warping import warp_losses
from hptune.strategies.constants import C
from tests.support import UNIT

PARAMETERS = {
    "a": UNIT,
    "b": UNIT,
    "rate": {"type": "loguniform", "low": 1e-4, "high": 1},
    "layers": {"type": "int", "low": 1, "high": 9},
    "optimizer": ["sgd", "adam", "lion"],
    "momentum": UNIT | {"when": {"optimizer": "sgd"}},
}
SPACE = load_experiment({"space": PARAMETERS}, purpose="count").search_space
FEATURES = Features(SPACE)
THETA = np.random.default_rng(0).normal(0, 0.5, len(SPACE) + VARIANCES)


def draws(count, seed=0):
    return SPACE.snap(np.random.default_rng(seed).random((count, len(SPACE))))


def encode(points):
    return FEATURES(points, FEATURES.whole)


def truth(points):
    return np.sin(5 * points[:, 0])


@pytest.fixture
def data():
    return Data(FEATURES, FEATURES.whole, draws(25), warp_losses(truth(draws(25))), 0.01, is_loss=True)


def covariance(kernel, left, right):
    left, right = kernel.scale(encode(left)), kernel.scale(encode(right))
    return kernel(left, right).k


def test_the_kernel_is_its_formula(data):
    kernel = Kernel(data, THETA)
    z, basis = encode(data.points).coordinates, kernel.scale(encode(data.points)).basis
    found = covariance(kernel, data.points, data.points)
    for i, j in [(0, 0), (0, 1), (7, 20)]:
        r, a = math.sqrt(3) * np.linalg.norm((z[i] - z[j]) / kernel.lengths[FEATURES.owners]), basis[i] @ basis[j]
        matern = kernel.signal * (1 + r) * math.exp(-r)
        assert found[i, j] == pytest.approx(LEVEL + matern + a + C.interaction * a**2)
    assert np.linalg.eigvalsh(found).min() > 0


@pytest.mark.parametrize("has_cheap_trials", [False, True])
def test_the_gradient_is_that_of_the_marginal_likelihood(data, has_cheap_trials):
    data = data._replace(gaps=np.arange(len(data.y)) % 3 / 2 if has_cheap_trials else None)

    def likelihood(theta):
        kernel = Kernel(data, theta)
        scaled = kernel.scale(data.encoded())
        return multivariate_normal.logpdf(data.y, cov=kernel.noisy(kernel(scaled, scaled).k))

    numeric = [(likelihood(THETA + step) - likelihood(THETA - step)) / 2e-5 for step in 1e-5 * np.eye(len(THETA))]
    assert Kernel(data, THETA).gradient(data.encoded(), data.y) == pytest.approx(numeric, abs=1e-4)


def test_the_posterior_is_the_textbook_one(data):
    model, asked = Process(data, THETA), draws(6, seed=1)
    noisy = model.kernel.noisy(covariance(model.kernel, data.points, data.points))
    cross, trend = covariance(model.kernel, asked, data.points), encode(data.points).trend
    means = encode(asked).trend + cross @ np.linalg.solve(noisy, data.y - trend)
    joint = covariance(model.kernel, asked, asked) - cross @ np.linalg.solve(noisy, cross.T)
    assert model.predict(encode(asked))[0] == pytest.approx(means)
    assert model.predict(encode(asked))[1] == pytest.approx(joint.diagonal())
    assert model.covariance(encode(asked)) == pytest.approx(joint)


def test_the_prior_mean_favours_a_middling_rate():
    keys = {"space": {"rate": PARAMETERS["rate"], "rounds": {"type": "int", "low": 10, "high": 1000, "log": True}}}
    features = Features(load_experiment(keys, purpose="count").search_space)
    points = np.array([[0.5, 0], [0, 0], [1, 0]])
    assert (np.diff(features(points, features.whole).trend) > 0).all()


def test_a_running_trial_removes_variance_and_leaves_the_mean(data):
    running = draws(1, seed=1)
    before, after = (Process(data, THETA, pending).predict(encode(running)) for pending in (None, running))
    assert after[0] == pytest.approx(before[0]) and after[1] < 1e-4 * before[1]


def test_the_fit_finds_the_parameter_that_matters_and_the_noise(data):
    noise = np.random.default_rng(0).normal(size=25)
    smooth, rough = (Kernel(each, fit(each)) for each in (data, data._replace(y=noise)))
    assert smooth.lengths[0] < smooth.lengths[1] / 2 and smooth.noise < rough.noise


def test_a_regression_predicts_unseen_points():
    predict, asked = regression(SPACE, draws(40), truth(draws(40))), draws(100, seed=1)
    assert np.corrcoef(predict(asked), truth(asked))[0, 1] > 0.9


def test_the_acquisition_is_the_log_of_expected_improvement(data):
    model, asked = Process(data, THETA), encode(draws(20, seed=1))
    acquisition = Acquisition([model], [], np.ones(25, bool), np.random.default_rng(0), Scoring(1, latent=True))
    means, variances, *_ = model.predict(asked)
    z = (model.fitted.min() - means) / np.sqrt(variances)
    assert acquisition(asked) == pytest.approx(np.log(np.sqrt(variances) * (z * norm.cdf(z) + norm.pdf(z))), abs=1e-3)


def test_the_warp_keeps_the_order_in_any_unit_and_puts_failures_last():
    losses = np.array([0.1, 0.11, 0.3, 2, 1e30, np.nan])
    assert (np.diff(warp_losses(losses)) > 0).all()
    assert warp_losses(1000 * losses + 5) == pytest.approx(warp_losses(losses))
