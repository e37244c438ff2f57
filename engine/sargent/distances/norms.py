"""Sargent's norms of one vector or matrix, and their unit balls."""

import numpy as np
from numpy.typing import ArrayLike

from sargent.arrays import Floats
from sargent.distances.distance import make_distance
from sargent.distances.pairwise import compute_pairwise_distances
from sargent.distances.phi import Phi
from sargent.errors import InputError


def m_norm(x: ArrayLike, phi: Phi = "sqrt") -> float:
    """M(φ): the greatest sum of s magnitudes over φₛ; for a matrix, of s rows by t columns over φₛ·φₜ."""
    return _evaluate_norm("m-phi", x, phi)


def n_norm(x: ArrayLike, phi: Phi = "sqrt") -> float:
    """N(φ): the magnitudes, largest first, weighted by the increments of φ, largest first."""
    return _evaluate_norm("n-phi", x, phi)


def compute_unit_ball(distance_name: str, phi: Phi, vertex_count: int = 360) -> Floats:
    """Return the closed outline, of shape (vertex_count + 1, 2), of the unit ball in two dimensions."""
    angles = np.linspace(0, 2 * np.pi, vertex_count + 1)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return directions / compute_pairwise_distances(directions, np.zeros((1, 2)), make_distance(distance_name, 2, phi))


def _evaluate_norm(distance_name: str, x: ArrayLike, phi: Phi) -> float:
    values = np.array(x, dtype=np.float64, order="C")
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"x must be a vector or a matrix with at least one value, not of shape {values.shape}.")
    if not np.isfinite(values).all():
        raise InputError("x holds a missing or infinite value.")
    grid = (values.shape[0], values.shape[1]) if values.ndim == 2 else None
    distance = make_distance(distance_name, values.size, phi, grid)
    return float(compute_pairwise_distances(values.reshape(1, -1), np.zeros((1, values.size)), distance)[0, 0])
