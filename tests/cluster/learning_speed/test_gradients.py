from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from sargent.cluster.learning_speed.first_epoch import compute_losses_and_gradients
from sargent.cluster.learning_speed.layers import initialize_linear_layer, initialize_quadratic_layer
from sargent.cluster.learning_speed.options import ACTIVATIONS


def compute_finite_differences(function, point, step=1e-5):
    perturbations = np.eye(point.size).reshape(-1, *point.shape) * step
    return np.reshape([(function(point + n) - function(point - n)) / (2 * step) for n in perturbations], point.shape)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(70, 3)) @ rng.normal(size=(3, 3))


@pytest.fixture
def quadratic(rows):
    return initialize_quadratic_layer(rows, np.arange(70, dtype=np.int32) % 3, 3, np.full(3, 1e-3))


def compute_log_likelihood(rows, layer, covariances):
    parts = zip(layer.centers, covariances, layer.effective_counts / layer.effective_counts.sum(), strict=True)
    logs = [np.log(weight) + multivariate_normal.logpdf(rows, mean, covariance) for mean, covariance, weight in parts]
    return logsumexp(logs, axis=0).mean() + 1.5 * np.log(2 * np.pi)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_first_epoch_gradient(rows, activation):
    weights = np.random.default_rng(1).normal(0, 0.4, (2, 2, 3))
    expected = compute_finite_differences(lambda w: compute_losses_and_gradients(rows, w, activation)[0].sum(), weights)
    assert compute_losses_and_gradients(rows, weights, activation)[1] == pytest.approx(expected, abs=1e-7)


def test_linear_gradient(rows):
    layer = initialize_linear_layer(rows, rows[:3].copy(), np.arange(70, dtype=np.int32) % 3)
    expected = compute_finite_differences(
        lambda w: replace(layer, centers=w).run_e_step(rows).mean_log_likelihood, layer.centers
    )
    assert layer.run_e_step(rows).residual_sums / layer.variance / 70 == pytest.approx(expected, abs=1e-6)


def test_quadratic_output_is_a_mixture_likelihood(rows, quadratic):
    expected = compute_log_likelihood(rows, quadratic, quadratic.covariances)
    assert quadratic.run_e_step(rows).mean_log_likelihood == pytest.approx(expected)


def test_quadratic_gradient_in_the_centers(rows, quadratic):
    expected = compute_finite_differences(
        lambda w: replace(quadratic, centers=w).run_e_step(rows).mean_log_likelihood, quadratic.centers
    )
    gradient = np.linalg.solve(quadratic.covariances, quadratic.run_e_step(rows).residual_sums[..., None])[..., 0] / 70
    assert gradient == pytest.approx(expected, abs=1e-6)


def test_quadratic_gradient_in_the_covariances(rows, quadratic):
    covariances, statistics = quadratic.covariances, quadratic.run_e_step(rows)
    expected = compute_finite_differences(
        lambda s: compute_log_likelihood(rows, quadratic, (s + s.mT) / 2), covariances, 1e-7
    )
    inverses = np.linalg.inv(covariances)
    gradient = (
        inverses
        @ (statistics.scatter_sums - statistics.responsibility_sums[:, None, None] * covariances)
        @ inverses
        / 140
    )
    assert gradient == pytest.approx(expected, rel=1e-4, abs=1e-5)
