"""Detection of extreme values, which would dominate the scaling and attract a cluster center."""

from collections.abc import Iterable

import numpy as np

from sargent.arrays import Floats, Mask
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices

MIN_ROW_COUNT = 20
_SAMPLE_SIZE = 50_000
_RANGE_MULTIPLIER = 10.0
"""An extreme value is this many trimmed ranges from the median of its column."""
_MIN_TAIL_JUMP_RATIO = 5.0
"""A tail whose successive values differ by less than this factor is a heavy tail, not an error."""
_MIN_CLUSTER_SIZE = 5


def detect_extreme_values(columns: Iterable[Floats], row_count: int) -> Mask:
    """Return the mask of the rows with an extreme value in any of `columns`, each of shape (row_count,)."""
    mask = np.zeros(row_count, bool)
    sample_indices = sample_stratified_indices(row_count, _SAMPLE_SIZE)
    for values in columns:
        raise_if_cancelled()
        lower_bound, upper_bound = _estimate_bounds(values[sample_indices])
        mask |= (values < lower_bound) | (values > upper_bound)
    return mask


def _estimate_bounds(sample: Floats) -> tuple[float, float]:
    values = np.sort(sample[~np.isnan(sample)])
    sample_size, multiplier = len(values), _RANGE_MULTIPLIER
    if sample_size < MIN_ROW_COUNT:
        return -np.inf, np.inf
    median = float(values[sample_size // 2])
    ties_start, ties_stop = np.searchsorted(values, median), np.searchsorted(values, median, "right")
    if 2 * (ties_stop - ties_start) > sample_size:
        # The other values of a sparse column are compared with each other, with a wider margin if they are few.
        values = np.delete(values, slice(ties_start + 1, ties_stop))
        if len(values) <= _MIN_CLUSTER_SIZE:
            return -np.inf, np.inf
        multiplier *= max(3, 1000 / len(values))
    trim_count = max(1, len(values) // 100)
    trimmed_range = max(0.0, float(values[-1 - trim_count]) - median) + max(0.0, median - float(values[trim_count]))
    if not 0 < trimmed_range < np.inf:
        return -np.inf, np.inf
    with np.errstate(over="ignore"):
        tails = median - values[:trim_count][::-1], values[-trim_count:] - median
        lower, upper = (_compute_tail_cutoff(tail, multiplier, trimmed_range, sample_size) for tail in tails)
    return median - lower, median + upper


def _compute_tail_cutoff(distances: Floats, multiplier: float, trimmed_range: float, sample_size: int) -> float:
    """Compute the distance from the median beyond which a value is extreme, from one tail's ascending `distances`."""
    cutoff = multiplier * trimmed_range
    for distance in distances[distances * _MIN_TAIL_JUMP_RATIO > cutoff].tolist():
        if distance > cutoff:
            break
        cutoff = max(cutoff, _MIN_TAIL_JUMP_RATIO * distance)
    beyond = np.unique(distances[distances > cutoff])
    # One repeated value is a missing-value code; many distinct values that lie close together are a cluster.
    if len(beyond) >= max(_MIN_CLUSTER_SIZE, sample_size / 500):
        cluster = beyond[beyond <= beyond[0] + _MIN_TAIL_JUMP_RATIO * trimmed_range]
        if 2 * len(cluster) > len(beyond):
            return float(cluster[-1]) + multiplier * trimmed_range
    return cutoff
