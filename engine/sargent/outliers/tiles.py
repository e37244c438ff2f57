"""The memory layout that the kernels of the cluster model read: one row of the table per SIMD lane."""

import numpy as np

from sargent.arrays import Floats
from sargent.compute.simd.lanes import LANE_COUNT


def transpose_and_pad(X: Floats) -> Floats:
    """Return ``X.T`` in C order, padded with zeros to a multiple of `LANE_COUNT` rows. It may be a view of `X`."""
    if len(X) % LANE_COUNT == 0:
        return np.require(X.T, np.float64, ["C", "W"])
    columns = np.zeros((X.shape[1], len(X) + -len(X) % LANE_COUNT))
    columns[:, : len(X)] = X.T
    return columns


def round_chunk_size(row_count: int) -> int:
    """Round to an odd multiple of `LANE_COUNT`, which needs no padding and keeps columns in different cache sets."""
    return (row_count // LANE_COUNT | 1) * LANE_COUNT
