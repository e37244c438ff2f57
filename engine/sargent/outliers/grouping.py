"""Which rows share a Gaussian component. Clusters are the start, but a wrong k must not hide or invent outliers."""

import math

import numpy as np

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_indices
from sargent.distances.euclidean import find_nearest_euclidean
from sargent.outliers.config import GROUPING
from sargent.outliers.robust_fit import compute_leading_axes, estimate_median_and_variance
from sargent.outliers.small_clusters import find_small_clusters

_BIN_COUNT = 40


def group_rows_by_cluster(X: Floats, labels: Labels) -> list[Indexes]:
    """Return the row indices of each cluster.

    A small cluster's rows join the nearest other cluster, whose robust fit keeps them if they are its tail and
    rejects them if they are far.
    """
    sizes = np.bincount(labels)
    if np.median(sizes[sizes > 0]) <= 2 and (sizes[labels] <= 2).mean() > GROUPING.max_small_fraction:
        return [np.arange(len(labels))]
    is_small = find_small_clusters(sizes) & (sizes < max(GROUPING.retained_size, GROUPING.retained_fraction * len(X)))
    groups = [np.flatnonzero(labels == label) for label in np.flatnonzero(~is_small & (sizes > 0))]
    unassigned = np.flatnonzero(is_small[labels])
    nearest = find_nearest_euclidean(X[unassigned], np.array([np.median(X[group], axis=0) for group in groups]))
    return [np.concatenate([group, unassigned[nearest == index]]) for index, group in enumerate(groups)]


def split_at_density_valleys(
    X: Floats, row_indices: Indexes, min_size: float, floor: Floats, rng: np.random.Generator
) -> list[Indexes]:
    """Split a group recursively wherever a nearly empty density valley has `min_size` rows on both sides.

    `floor` is the minimum variance of each column.
    """
    min_size = max(min_size, 3)
    if len(row_indices) < 2 * max(min_size, GROUPING.min_subgroup_size):
        return [row_indices]
    # Noise as wide as the floor fills the valleys between the values of a coarse column.
    points = X[row_indices] + rng.standard_normal((len(row_indices), X.shape[1])) * np.sqrt(floor)
    median, variances = estimate_median_and_variance(points)
    points = np.clip((points - median) / np.sqrt(variances), -8, 8)
    points -= points.mean(axis=0)
    eigenvalues, axes = compute_leading_axes(points, min(8, len(row_indices) // 10))
    whitened = points @ axes.T / np.sqrt(eigenvalues + 1e-12 * eigenvalues[0] + 1e-300)
    projections = [projection for axis in whitened.T[:3] for projection in (axis, _refine_projection(whitened, axis))]
    ratio, side = min((_find_deepest_valley(values, min_size) for values in projections), key=lambda valley: valley[0])
    if ratio >= GROUPING.max_valley_ratio:
        return [row_indices]
    halves = row_indices[side], row_indices[~side]
    return [part for half in halves for part in split_at_density_valleys(X, half, min_size, floor, rng)]


def _refine_projection(X_whitened: Floats, projection: Floats) -> Floats:
    """Run a few steps of 2-means on `projection`, which for whitened rows gives Fisher's discriminant."""
    side = projection > 0
    for _ in range(5):
        if side.all() or not side.any():
            break
        projection = X_whitened @ (side @ X_whitened)
        side = projection > (projection[side].mean() + projection[~side].mean()) / 2
    return projection


def _find_deepest_valley(projection: Floats, min_size: float) -> tuple[float, Mask]:
    """Return the lowest ratio of valley to peak density, and the rows on one side of that valley."""
    low, high = np.quantile(projection, [0.01, 0.99])
    # A few rows make no peak, but a wide empty interval needs none.
    inner = np.sort(projection)[math.ceil(min_size) - 1 : len(projection) + 1 - math.ceil(min_size)]
    spacings = np.diff(inner)
    if len(spacings) and spacings.max() > GROUPING.min_empty_fraction * (high - low):
        return 0.0, projection <= inner[spacings.argmax()]
    bins = np.clip((projection - low) / (high - low + 1e-300) * _BIN_COUNT, -1, _BIN_COUNT).astype(int) + 1
    counts = np.bincount(bins, minlength=_BIN_COUNT + 2)
    heights = np.convolve(counts, np.ones(3), "same")
    peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    side_sizes = np.minimum(np.cumsum(counts), len(projection) - np.cumsum(counts))
    ratios = np.where(side_sizes >= max(min_size, GROUPING.min_subgroup_size), (heights + 1) / (peaks + 1), 1)
    return float(ratios.min()), bins <= ratios.argmin()


def split_into_patches(X: Floats, row_indices: Indexes, rng: np.random.Generator) -> list[Indexes]:
    """Cut a group of any shape by k-medians into patches that are compact enough to be nearly Gaussian."""
    points = X[row_indices]
    size = max(len(X) / GROUPING.max_patch_count, min(25, len(points) / 8), 6 * X.shape[1], GROUPING.min_subgroup_size)
    if len(points) < 2 * size:
        return [row_indices]
    centers = points[sample_indices(len(points), int(len(points) / size), rng)]
    for _ in range(12):
        raise_if_cancelled()
        nearest = find_nearest_euclidean(points, centers)
        # A few outliers must not keep a patch of their own.
        retained = np.flatnonzero(np.bincount(nearest) >= 0.6 * size)
        centers = np.array([np.median(points[nearest == patch], axis=0) for patch in retained])
    nearest = find_nearest_euclidean(points, centers)
    return [row_indices[nearest == patch] for patch in np.unique(nearest)]
