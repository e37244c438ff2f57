"""Density valleys between the components of a partition.

A skewed, curved or heavy-tailed cluster is described best by several Gaussian components. The density does not
fall between those, so merging the components that no valley separates recovers the clusters.
"""

import math
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.compute.progress import raise_if_cancelled
from sargent.model_selection.evidence import ClusterStatistics
from sargent.model_selection.thresholds import THRESHOLDS

_NEIGHBOR_COUNT = 6
_CYLINDER_RADIUS_QUANTILE = 0.9
_PEAK_HALF_WIDTH_STDS = 1.3
_MIN_SIZE_FOR_SEPARATION = 7
_BIN_COUNT = 24
_INTERVAL_STARTS, _INTERVAL_STOPS = np.triu_indices(_BIN_COUNT + 1, 3)


@dataclass(frozen=True)
class DensityValley:
    """The interval of lowest density on the line between the means of two components."""

    ends: tuple[int, int]
    density_ratio: float
    """Its density over that at the less dense of the two means."""
    z_score: float
    """The root deviance of the test that it is less dense than both means."""
    separation: float
    """The distance between the means over the sum of the standard deviations along the line; 0 for too few rows."""

    def is_significant(self, min_z_score: float, min_separation: float = math.inf) -> bool:
        """Return whether the valley is deep at `min_z_score`, or of any depth and wider than `min_separation`."""
        is_deep = self.density_ratio < THRESHOLDS.max_valley_density and self.z_score > min_z_score
        return is_deep or (self.separation > min_separation and self.density_ratio < 1)


def find_density_valleys(X: Floats, statistics: ClusterStatistics) -> list[DensityValley]:
    """Measure the valley between each component and its nearest neighbors.

    Parameters
    ----------
    X : ndarray of shape (row_count, column_count)
    statistics : ClusterStatistics
        A partition of `X`. Distances are whitened by its shared covariance.
    """
    whitener = np.linalg.inv(np.linalg.cholesky(statistics.shared_covariance)).T
    X, means = X @ whitener, statistics.means @ whitener
    squares = (means**2).sum(axis=1)[:, None] - 2 * means @ X.T + (X**2).sum(axis=1)
    members = [np.flatnonzero(statistics.labels == label) for label in range(len(means))]
    mean_distances = np.linalg.norm(means[:, None] - means, axis=2)
    neighbors = mean_distances.argsort(axis=1)[:, 1 : _NEIGHBOR_COUNT + 1].tolist()
    valleys = []
    for a, b in sorted({(min(a, b), max(a, b)) for a, others in enumerate(neighbors) for b in others}):
        raise_if_cancelled()
        squared_length, sizes = max(mean_distances[a, b], 1e-9) ** 2, statistics.sizes[[a, b]]
        projections = (squares[a] - squares[b]) / (2 * squared_length) + 0.5
        squared_offsets = squares[a] / squared_length - projections**2
        # Leave-one-out correction: a row attracts its own mean, which in many columns would simulate a valley.
        for label, direction in ((a, 1), (b, -1)):
            rows = members[label]
            projections[rows] += direction * squares[label, rows] / (squared_length * max(len(rows) - 1, 1))
        # All rows in a cylinder count, whatever their label, since two Voronoi cells narrow where they meet.
        pair = members[a], members[b]
        radius = max(np.sort(squared_offsets[rows])[int(_CYLINDER_RADIUS_QUANTILE * len(rows))] for rows in pair)
        stds = np.array([projections[rows].std() for rows in pair]).clip(0.015, 0.4)
        density_ratio, z_score = _find_density_minimum(np.sort(projections[squared_offsets <= radius + 1e-9]), stds)
        # With few rows in many columns, k-means selects a cut that inflates both statistics.
        selection_bias = math.sqrt(1 + 2 * max(X.shape[1] - 2, 0) / sizes.sum())
        separation = float((sizes.min() >= _MIN_SIZE_FOR_SEPARATION) / stds.sum() / selection_bias)
        valleys.append(DensityValley((a, b), density_ratio, z_score / selection_bias, separation))
    return valleys


def _find_density_minimum(projections: Floats, stds: Floats) -> tuple[float, float]:
    """Return the density ratio and z-score, from sorted `projections` on a line with the means at 0 and 1."""
    half_widths, means = _PEAK_HALF_WIDTH_STDS * stds, np.arange(2)
    peaks = projections.searchsorted(means + half_widths) - projections.searchsorted(means - half_widths)
    if not peaks.all():
        return 1.0, 0.0
    cumulative_counts = projections.searchsorted(np.arange(_BIN_COUNT + 1) / _BIN_COUNT)
    counts = cumulative_counts[_INTERVAL_STOPS] - cumulative_counts[_INTERVAL_STARTS]
    widths = (_INTERVAL_STOPS - _INTERVAL_STARTS) / _BIN_COUNT
    peaks, peak_widths = peaks[:, None], 2 * half_widths[:, None]
    # The Poisson likelihood ratio of each interval against each peak.
    rate = (peaks + counts) / (peak_widths + widths)
    deviance = peaks * np.log(peaks / peak_widths / rate) + counts * np.log(counts.clip(1) / widths / rate)
    density_ratios = (counts / widths / (peaks / peak_widths)).max(axis=0)
    z_scores = np.sqrt(2 * deviance.min(axis=0).clip(0)) * (density_ratios < 1)
    return min(float(density_ratios[z_scores.argmax()]), 1.0), float(z_scores.max())


def merge_unseparated_clusters(
    statistics: ClusterStatistics, valleys: list[DensityValley], min_z_score: float, min_separation: float = math.inf
) -> Labels:
    """Merge the components between which no valley is significant at `min_z_score` and `min_separation`.

    Returns
    -------
    groups : ndarray of shape (component_count,)
        The index of the densest component of each component's group; −1 for a group under ln(row_count) rows.
    """
    shared, sizes, row_count = statistics.shared_covariance, statistics.sizes, len(statistics.labels)
    # Two rows of the shared covariance keep small components regular.
    covariances = (statistics.scatter_matrices + 2 * shared) / (sizes + 1)[:, None, None]
    log_densities = np.log(sizes) - np.linalg.slogdet(covariances)[1] / 2
    ends = np.array([valley.ends for valley in valleys], int).reshape(-1, 2)
    is_significant = np.array([valley.is_significant(min_z_score, min_separation) for valley in valleys], bool)
    bridges = [(log_densities[pair].min(), *pair) for pair in ends[~is_significant]]
    groups = np.arange(len(sizes), dtype=np.int32)
    for log_density, first, second in sorted(bridges, reverse=True):
        lower, higher = sorted((groups[first], groups[second]), key=lambda peak: log_densities[peak])
        is_dense_bridge = log_densities[lower] - log_density < math.log(THRESHOLDS.max_merge_density_ratio)
        if is_dense_bridge or lower not in groups[ends[is_significant]]:
            groups[groups == lower] = higher
    variance_ratios = np.einsum("kij,ij->k", covariances, np.linalg.inv(shared)) / len(shared)
    is_noise = (variance_ratios > THRESHOLDS.noise_variance_ratio) & (sizes < THRESHOLDS.noise_fraction * row_count)
    groups[np.bincount(groups, sizes * ~is_noise)[groups] < max(2, round(math.log(row_count)))] = -1
    return groups
