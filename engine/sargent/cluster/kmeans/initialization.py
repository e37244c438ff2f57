"""Center initialization for k-means."""

import math

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.distances.distance import Distance
from sargent.distances.pairwise import compute_pairwise_costs


def sample_weighted_indices(weights: Floats, sample_size: int, rng: np.random.Generator) -> Indexes:
    """Draw `sample_size` indices with replacement, with probabilities proportional to `weights`."""
    cumulative_weights = np.cumsum(weights)
    thresholds = rng.random(sample_size) * cumulative_weights[-1]
    return np.minimum(cumulative_weights.searchsorted(thresholds, side="right"), len(weights) - 1)


def apply_weights(costs: Floats, weights: Floats | None, rows: slice | Indexes = slice(None)) -> Floats:
    """Multiply the last axis of `costs` by ``weights[rows]`` in place, if there are `weights`."""
    return costs if weights is None else np.multiply(costs, weights[rows], out=costs)


def initialize_kmeans_plusplus(
    X: Floats, k: int, distance: Distance, rng: np.random.Generator, weights: Floats | None = None
) -> Floats:
    """Run greedy k-means++: each center is the best of a few rows drawn in proportion to their current cost.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    k : int
    distance : Distance
    rng : Generator
    weights : ndarray of shape (n_samples,), optional

    Returns
    -------
    centers : ndarray of shape (k, n_features)
    """
    indices = [int(rng.integers(len(X)) if weights is None else sample_weighted_indices(weights, 1, rng)[0])]
    costs = apply_weights(compute_pairwise_costs(X[indices], X, distance)[0], weights)
    for _ in range(1, k):
        candidates = sample_weighted_indices(costs, 2 + int(math.log(k)), rng)
        candidate_costs = apply_weights(compute_pairwise_costs(X[candidates], X, distance), weights)
        np.minimum(candidate_costs, costs, out=candidate_costs)
        best = candidate_costs.sum(axis=1).argmin()
        indices.append(int(candidates[best]))
        costs = candidate_costs[best]
    return X[indices]
