"""Euclidean shorthands. `X` has shape (n_samples, n_features) and `points` (n_points, n_features)."""

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.distances.distance import Distance, make_distance
from sargent.distances.pairwise import compute_assigned_distances, compute_pairwise_distances, find_nearest_points


def make_euclidean_distance(X: Floats) -> Distance:
    return make_distance("euclidean", X.shape[1])


def find_nearest_euclidean(X: Floats, points: Floats) -> Labels:
    """Return the index of each row's nearest point, of shape (n_samples,)."""
    return find_nearest_points(X, points, make_euclidean_distance(X))


def find_nearest_with_distances(X: Floats, points: Floats) -> tuple[Labels, Floats]:
    """Return the index of each row's nearest point and its distance, each of shape (n_samples,)."""
    labels = find_nearest_euclidean(X, points)
    return labels, compute_assigned_distances(X, points, labels, make_euclidean_distance(X))


def compute_squared_distances(X: Floats, points: Floats) -> Floats:
    """Return the squared distances, of shape (n_samples, n_points)."""
    return np.square(compute_pairwise_distances(X, points, make_euclidean_distance(X)))
