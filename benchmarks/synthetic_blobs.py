"""Data for the k-means benchmarks."""

import numpy as np


def generate_blobs(
    row_count: int, column_count: int, k: int, is_separate: bool, dtype: type = np.float64
) -> np.ndarray:
    """Generate blobs with neighboring centers about 12 standard deviations apart, or 2 if they overlap."""
    rng = np.random.default_rng(row_count + column_count + k)
    centers = rng.normal(size=(k, column_count))
    center_distances = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag(np.full(k, np.inf))
    centers *= (12 if is_separate else 2) / np.median(center_distances.min(axis=1))
    X = rng.standard_normal((row_count, column_count), dtype)
    X += centers.astype(dtype)[rng.integers(k, size=row_count)]
    return X
