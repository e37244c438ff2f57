"""Rousseeuw's silhouette, in the run's own space and distance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_indices
from sargent.compute.statistics import compute_cluster_means
from sargent.distances.distance import Distance
from sargent.distances.pairwise import compute_pairwise_distances

MAX_EXACT_ROWS = 5_000
MAX_SAMPLE_SIZE = 3_000
_MIN_SAMPLE_SIZE = 200
# In units of `Distance.estimated_cycles`: about a quarter of a second.
_CYCLE_BUDGET = 400_000_000
_DISTANCES_PER_CHUNK = 120_000


@dataclass(frozen=True)
class SilhouetteScore:
    value: float | None
    """From −1 to 1. None with one cluster, or with every row in a cluster of its own."""
    is_sampled: bool

    @property
    def text(self) -> str:
        if self.value is None:
            return "not defined"
        return f"{self.value:.2f}" + (" (sampled)" if self.is_sampled else "")


def compute_silhouette(X: Floats, labels: Indexes, distance: Distance, seed: int = 0) -> SilhouetteScore:
    """Compute the mean of (b − a) / max(a, b), on a sample if `X` is large.

    a is a row's mean distance to the rest of its cluster, and b to the nearest other cluster. A singleton scores 0.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    labels : ndarray of shape (n_samples,)
        A negative label excludes the row.
    distance : Distance
    seed : int
    """
    max_row_count = max(_MIN_SAMPLE_SIZE, int((_CYCLE_BUDGET / distance.estimated_cycles) ** 0.5))
    is_sampled = len(X) > min(MAX_EXACT_ROWS, max_row_count)
    sample_size, rng = min(MAX_SAMPLE_SIZE, max_row_count), np.random.default_rng(seed)
    indices = sample_indices(len(X), sample_size, rng) if is_sampled else np.arange(len(X))
    indices = indices[labels[indices] >= 0]
    return SilhouetteScore(compute_exact_silhouettes(X[indices], [labels[indices]], distance)[0], is_sampled)


def compute_exact_silhouettes(X: Floats, partitions: Sequence[Indexes], distance: Distance) -> list[float | None]:
    """Compute `SilhouetteScore.value` for each of `partitions` of all rows of `X`, with one pass over the distances."""
    clusterings = [np.unique(labels, return_inverse=True, return_counts=True)[1:] for labels in partitions]
    defined = {
        index: (labels.astype(np.int32), sizes)
        for index, (labels, sizes) in enumerate(clusterings)
        if 1 < len(sizes) < len(X)
    }
    if not defined:
        return [None] * len(partitions)
    points = np.ascontiguousarray(X, np.float64)
    # Scaling by a power of two is exact, and prevents overflow of the squares.
    points = np.ldexp(points, -np.frexp(np.abs(points).max())[1])

    def sum_chunk_coefficients(start: int, stop: int) -> list[float]:
        distances = compute_pairwise_distances(points, points[start:stop], distance)
        return [
            _sum_coefficients(compute_cluster_means(distances, labels, len(sizes)), labels[start:stop], sizes)
            for labels, sizes in defined.values()
        ]

    sums = np.sum(map_chunks(sum_chunk_coefficients, len(X), max(16, _DISTANCES_PER_CHUNK // len(X))), axis=0)
    return list(map(dict(zip(defined, (sums / len(X)).tolist(), strict=True)).get, range(len(partitions))))


def _sum_coefficients(mean_distances: Floats, labels: Labels, sizes: Indexes) -> float:
    """`mean_distances`, of shape (k, len(labels)), is from each cluster to each row, and is overwritten."""
    own_entries, own_sizes = (labels, np.arange(len(labels))), sizes[labels]
    within = mean_distances[own_entries] * own_sizes / np.maximum(own_sizes - 1, 1)
    mean_distances[own_entries] = np.inf
    between = mean_distances.min(axis=0)
    denominators = np.maximum(within, between)
    is_defined = (own_sizes > 1) & (denominators > 0)
    return float(((between - within)[is_defined] / denominators[is_defined]).sum())
