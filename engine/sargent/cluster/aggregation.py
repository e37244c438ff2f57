"""Microaggregation: means of several neighboring rows, which a model may store in place of the rows."""

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.hashing import index_distinct_rows
from sargent.compute.jit import jit_kernel
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import MIN_DISTINCT_ROWS, compute_cluster_means


def find_distinct_rows(X: Floats) -> tuple[Floats, Indexes]:
    """Return the distinct rows of `X` in order of first occurrence, and each row's index among them."""
    first_indices, inverse = index_distinct_rows(X)
    order = np.argsort(first_indices)
    return X[first_indices[order]], np.argsort(order)[inverse]


@jit_kernel
def _merge_small_groups(means: Floats, sizes: Floats, min_size: int, parents: Indexes) -> None:
    """Grow each group to `min_size` by Ward's rule. A merged group gets size 0 and a parent."""
    for i in range(len(means)):
        while 0 < sizes[i] < min_size:
            partner, min_cost = -1, np.inf
            for j in range(len(means)):
                if j == i or sizes[j] == 0:
                    continue
                cost = 0.0
                for column in range(means.shape[1]):
                    cost += (means[i, column] - means[j, column]) ** 2
                cost *= sizes[j] / (sizes[i] + sizes[j])
                if partner < 0 or cost < min_cost:
                    partner, min_cost = j, cost
            if partner < 0:
                return
            sizes[i] += sizes[partner]
            for column in range(means.shape[1]):
                means[i, column] += (means[partner, column] - means[i, column]) * sizes[partner] / sizes[i]
            sizes[partner], parents[partner] = 0, i


def aggregate_rows(
    distinct_rows: Floats, initial_groups: Labels, labels: Labels, centers: Floats
) -> tuple[Floats, Labels, Labels]:
    """Cover each cluster with means of at least `MIN_DISTINCT_ROWS` of its rows.

    Parameters
    ----------
    distinct_rows : ndarray of shape (n_rows, n_features)
    initial_groups : ndarray of shape (n_rows,)
        Rows of one cluster that share a value stay in one group.
    labels : ndarray of shape (n_rows,)
        Each row's index in `centers`.
    centers : ndarray of shape (k, n_features)
        A cluster with too few rows is covered by its center.

    Returns
    -------
    means, mean_labels, row_groups
        The means, the cluster of each, and each row's index in `means`.
    """
    row_groups = np.empty(len(labels), np.int32)
    cluster_sizes = np.bincount(labels, minlength=len(centers))
    cluster_members = np.split(np.argsort(labels, kind="stable"), np.cumsum(cluster_sizes)[:-1])
    mean_labels: list[int] = []
    for label, members in enumerate(cluster_members):
        raise_if_cancelled()
        groups = _group_rows(distinct_rows[members], initial_groups[members])
        row_groups[members] = len(mean_labels) + groups
        mean_labels += [label] * (int(groups.max(initial=0)) + 1)
    # On a lattice, such as 1, 2 and 3, a mean with equal weights is often a row itself.
    weights = np.random.default_rng(0).uniform(1, 1.25, len(labels))
    means = compute_cluster_means(distinct_rows, row_groups, len(mean_labels), weights)
    is_small = cluster_sizes[mean_labels] < MIN_DISTINCT_ROWS
    means[is_small] = centers[mean_labels][is_small]
    return means, np.array(mean_labels, np.int32), row_groups


def _group_rows(X: Floats, initial_groups: Labels) -> Indexes:
    _, groups, sizes = np.unique(initial_groups, return_inverse=True, return_counts=True)
    parents = np.arange(len(sizes))
    means = compute_cluster_means(X, groups.astype(np.int32), len(sizes))
    _merge_small_groups(means, sizes.astype(float), MIN_DISTINCT_ROWS, parents)
    while not np.array_equal(parents, parents[parents]):
        parents = parents[parents]
    return np.unique(parents, return_inverse=True)[1][groups]
