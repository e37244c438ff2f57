"""Goodness-of-fit tests for a Gaussian mixture on `X`, of shape (n_samples, n_features), at fine and coarse scales."""

import math

import numpy as np

from sargent.arrays import Floats
from sargent.cluster.base import get_last_step
from sargent.cluster.learning_speed.landmarks import find_nearest_neighbors
from sargent.cluster.learning_speed.layers import QuadraticLayer
from sargent.cluster.learning_speed.options import TrainingOptions
from sargent.cluster.learning_speed.training import generate_quadratic_steps
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.statistics import estimate_knn_entropy

_MAX_SAMPLE_SIZE = 2_000
_MAX_SIMULATION_COUNT = 6
_NEIGHBOR_COUNT = 5
_TRIM_ITERATIONS = 2
_MIN_INLIER_FRACTION = 0.9
_SHORT_TRAINING = TrainingOptions(starts=2, epochs=40)


def compute_entropy_deficit(layer: QuadraticLayer, X: Floats, rng: np.random.Generator) -> float:
    """Return the k-NN entropy of samples from `layer` minus that of `X`, in nats per row.

    Near 0 for Gaussian clusters, about 0.25 for uniform boxes in two dimensions, and 0.5 or more for curves.
    """
    X = X[:_MAX_SAMPLE_SIZE]
    column_count = X.shape[1]
    for _ in range(_TRIM_ITERATIONS):
        # A few outliers inflate a covariance without making the mixture the wrong model, so they are trimmed.
        activations = layer.compute_activations(X)
        labels = activations.argmax(axis=1)
        is_inlier = 2 * (layer.biases[labels] - activations.max(axis=1)) < column_count + 5 * math.sqrt(
            2 * column_count
        )
        if is_inlier.all() or is_inlier.mean() < _MIN_INLIER_FRACTION:
            break
        X = X[is_inlier]
        statistics = layer.run_e_step(X)
        layer = layer.run_m_step(statistics, statistics.residual_sums / statistics.positive_weights[:, None])
    boundaries = np.rint(np.cumsum(layer.effective_counts) / layer.effective_counts.sum() * len(X))
    sizes = np.diff(boundaries, prepend=0).astype(int)
    cholesky_factors = np.linalg.cholesky(layer.covariances)

    def sample_mixture() -> Floats:
        parts = zip(layer.centers, cholesky_factors, sizes, strict=True)
        return np.vstack([mean + rng.standard_normal((size, column_count)) @ factor.T for mean, factor, size in parts])

    simulation_count = min(_MAX_SIMULATION_COUNT, _MAX_SAMPLE_SIZE // len(X))
    expected_entropy = np.mean([_estimate_entropy(sample_mixture()) for _ in range(simulation_count)])
    X_dequantized = X + rng.standard_normal(X.shape) * np.sqrt(layer.variance_floor)
    return float(expected_entropy - _estimate_entropy(X_dequantized))


def compute_aic_gain(layer: QuadraticLayer, X: Floats, rng: np.random.Generator) -> float:
    """Return the log-likelihood gain of 2k + 1 components, in nats per row, minus the AIC penalty."""
    X = X[:_MAX_SAMPLE_SIZE]
    k, column_count = layer.centers.shape
    component_count = count_distinct_rows(X, 2 * k + 1)
    larger_fit = get_last_step(generate_quadratic_steps(X, component_count, _SHORT_TRAINING, rng))
    gain = -larger_fit.objective - layer.run_e_step(X).mean_log_likelihood
    return gain - (component_count - k) * (column_count + 1) * (column_count + 2) / 2 / len(X)


def has_point_mass(X: Floats) -> bool:
    """Return whether one value fills most of a column. A mixture then fits the ties, which neither test detects."""
    tie_fractions = (np.median(X, axis=0) == X).mean(axis=0)
    return bool(((tie_fractions > 0.5) & (tie_fractions < 1)).any())


def _estimate_entropy(X: Floats) -> float:
    return estimate_knn_entropy(find_nearest_neighbors(X, X, _NEIGHBOR_COUNT + 1)[1][:, 1:], X.shape[1])
