"""From distances to similarities and memberships."""

import numpy as np

from sargent.arrays import Floats


def compute_positive_median(values: Floats) -> float:
    """Return the median of the positive `values`, or 1 if there are none."""
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else 1.0


def compute_cauchy_similarity(squared_distances: Floats, reference_squared_distance: float) -> Floats:
    """Map `squared_distances`, of any shape, to (0, 1] with a Cauchy kernel that is 0.8 at the reference distance."""
    return 4 * reference_squared_distance / (4 * reference_squared_distance + squared_distances)


def normalize_rows(weights: Floats) -> Floats:
    """Scale each row of `weights` to sum to 1."""
    return weights / weights.sum(axis=1, keepdims=True)
