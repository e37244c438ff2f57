"""Sample statistics that several packages share."""

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.compute.jit import jit_kernel

MIN_DISTINCT_ROWS = 3
"""The minimum number of distinct rows in a stored mean. The mean and the variance of two rows determine both."""


@jit_kernel
def _accumulate_weighted_sums(X: Floats, labels: Labels, weights: Floats, sums: Floats, weight_sums: Floats) -> None:
    for i in range(len(X)):
        label, weight = labels[i], weights[i]
        weight_sums[label] += weight
        for column in range(X.shape[1]):
            sums[label, column] += weight * X[i, column]


def compute_cluster_means(X: Floats, labels: Labels, k: int, sample_weight: Floats | None = None) -> Floats:
    """Compute the weighted mean of each cluster.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    labels : ndarray of int32, shape (n_samples,)
        Values in ``range(k)``.
    k : int
    sample_weight : ndarray of shape (n_samples,), optional

    Returns
    -------
    means : ndarray of shape (k, n_features)
        Zero for an empty cluster.
    """
    sums, weight_sums = np.zeros((k, X.shape[1])), np.zeros(k)
    _accumulate_weighted_sums(X, labels, np.ones(len(X)) if sample_weight is None else sample_weight, sums, weight_sums)
    return sums / np.where(weight_sums > 0, weight_sums, 1.0)[:, None]


def compute_min_spacing(sorted_values: Floats) -> Floats:
    """Return the smallest difference between distinct values along the sorted last axis; 0 where all are equal."""
    differences = np.diff(sorted_values)
    spacings = np.where(differences > 0, differences, np.inf).min(axis=-1, initial=np.inf)
    return np.where(spacings < np.inf, spacings, 0.0)


def estimate_knn_entropy(neighbor_distances: Floats, column_count: int) -> float:
    """Compute the Kozachenko–Leonenko entropy estimate, in nats, without its additive constant.

    Parameters
    ----------
    neighbor_distances : ndarray of shape (n_samples,) or (n_samples, n_neighbors)
        Distances from each sample to its nearest neighbors. The constant depends on their ranks, the norm and
        n_samples.
    column_count : int
        Dimension of the samples.
    """
    return column_count * float(np.log(neighbor_distances + 1e-150).mean()) if neighbor_distances.size else 0.0
