"""A good k-means partition for every k, at about the cost of one fit."""

from collections.abc import Iterator

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.compute.statistics import compute_cluster_means
from sargent.distances.distance import Distance
from sargent.distances.pairwise import find_nearest_points

_MAX_RESTARTED_K = 3


def iterate_partitions(X: Floats, initial_k: int, max_k: int, distance: Distance, seed: int) -> Iterator[Labels]:
    """Yield partitions of `X` into `max_k` clusters and fewer, down to 1, with no cluster empty.

    They come from `initial_k` centers, merged two at a time by Ward's rule. Merging cannot leave two centers in
    one cluster and none in another, as random starts often do.
    """
    centers = fit_kmeans(X, initial_k, distance, seed=seed, use_relocation=False, max_iter=4).model.centers
    while True:
        # After a merge, a few large clusters move far, and many small ones hardly at all.
        iteration_count = 1 if len(centers) > max_k else 2 if len(centers) > 8 else 6
        labels, sizes, centers = _run_lloyd_iterations(X, centers, distance, iteration_count)
        if len(centers) <= max_k:
            yield labels
        # Merging can reach a poor local optimum for the smallest k, so those get a second partition.
        if 1 < len(centers) <= min(max_k, _MAX_RESTARTED_K):
            restarted = fit_kmeans(X, len(centers), distance, seed=seed, max_iter=10).model.centers
            yield _run_lloyd_iterations(X, restarted, distance, 1)[0]
        if len(centers) == 1:
            return
        centers = _merge_by_ward_cost(centers, sizes)


def _run_lloyd_iterations(X: Floats, centers: Floats, distance: Distance, count: int) -> tuple[Labels, Indexes, Floats]:
    """Return the labels, sizes and centers after `count` iterations, without the clusters that emptied."""
    for _ in range(count):
        labels = find_nearest_points(X, centers, distance)
        sizes = np.bincount(labels)
        if not sizes.all():
            labels, sizes = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[labels], sizes[sizes > 0]
        centers = compute_cluster_means(X, labels, len(sizes))
    return labels, sizes, centers


def _merge_by_ward_cost(centers: Floats, sizes: Indexes) -> Floats:
    squared_norms = (centers**2).sum(axis=1)
    costs = (squared_norms[:, None] + squared_norms - 2 * centers @ centers.T) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    pair = list(divmod(int(costs.argmin()), len(centers)))
    return np.vstack([np.delete(centers, pair, axis=0), sizes[pair] @ centers[pair] / sizes[pair].sum()])
