"""Clusters that are too small to be more than a few adjacent outliers."""

import numpy as np

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.parallel import map_chunks
from sargent.outliers.config import GROUPING


def compute_min_cluster_size(row_count: int, k: int) -> float:
    """Return the size below which one of `k` clusters is small."""
    low, high = GROUPING.small_cluster_fractions
    fraction = min(high, max(low, GROUPING.small_cluster_size / row_count), 1 / (4 * k))
    return max(2.0, round(row_count * fraction, 6))


def find_small_clusters(cluster_sizes: Indexes) -> Mask:
    """Return which clusters are small. None are if they hold many rows together, as when k is near the row count."""
    row_count = int(cluster_sizes.sum())
    is_small = cluster_sizes < compute_min_cluster_size(row_count, len(cluster_sizes))
    return is_small & (cluster_sizes[is_small].sum() <= GROUPING.max_small_fraction * row_count)


def find_small_cluster_rows(X: Floats, labels: Labels, k: int) -> Mask:
    """Return the rows to exclude from a second fit, so that they release the centers that they captured."""
    sizes = np.sum(map_chunks(lambda start, stop: np.bincount(labels[start:stop], minlength=k), len(X)), axis=0)
    is_small = find_small_clusters(sizes)
    if not sizes[is_small].any():
        return np.zeros(len(X), bool)
    excluded_mask, stride = is_small[labels], max(1, len(X) // (200 * k))
    # The fit needs k distinct rows; a strided sample shows whether they remain.
    return excluded_mask & (len({row.tobytes() for row in X[::stride][~excluded_mask[::stride]]}) >= k)
