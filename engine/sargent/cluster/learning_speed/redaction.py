"""Removal of source rows from the network that labels a fit."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.cluster.aggregation import aggregate_rows, find_distinct_rows
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.learning_speed.first_epoch import SplitTree
from sargent.cluster.learning_speed.landmarks import FreeLayer
from sargent.cluster.learning_speed.layers import LinearLayer, QuadraticLayer
from sargent.cluster.learning_speed.model import Network
from sargent.compute.statistics import MIN_DISTINCT_ROWS, compute_cluster_means
from sargent.distances.euclidean import find_nearest_euclidean

_MAX_ATTEMPTS = 8
_MAX_ATTEMPTED_ROWS = 6_000


def redact_network(network: Network, sample: Floats) -> Network:
    """Return a network that labels nearly as `network` does, and stores no row apart from its centers.

    Parameters
    ----------
    network : Network
    sample : ndarray of shape (n_samples, n_features)
        The transformed training rows.
    """
    match network:
        case FreeLayer():
            return _merge_neurons(network, sample)
        case QuadraticLayer():
            return _redact_small_scatters(network, sample)
        case LinearLayer():
            return pool_scatters(network)
    return network


def translate_network(network: Network, offset: Floats) -> Network:
    """Return `network` in coordinates whose origin is the point `offset` of its current coordinates."""
    centers = network.centers - offset
    match network:
        case FreeLayer():
            return replace(network, centers=centers, neurons=network.neurons - offset)
        case SplitTree():
            splits = tuple(replace(split, mean=split.mean - offset) for split in network.splits)
            return replace(network, centers=centers, splits=splits)
        case LinearLayer() | QuadraticLayer():
            return replace(network, centers=centers)
    raise TypeError(f"No translation is defined for a network of type {type(network).__name__}.")


def pool_scatters(layer: LinearLayer) -> LinearLayer:
    """Give each neuron the pooled scatter, which is all that prediction reads."""
    return replace(layer, mean_scatter=np.tile(layer.pooled_scatter, (len(layer.centers), 1, 1)))


def make_isotropic(scatters: Floats) -> Floats:
    """Return identity matrices times each scatter's mean variance, rounded up to a power of 2."""
    mantissas, exponents = np.frexp(np.einsum("jaa->j", scatters) / scatters.shape[1])
    return np.ldexp(1.0 * (mantissas > 0), exponents)[:, None, None] * np.eye(scatters.shape[1])


def _count_clusters(labels: Labels) -> int:
    return int(np.count_nonzero(np.bincount(labels)))


def _merge_neurons(layer: FreeLayer, sample: Floats) -> FreeLayer:
    """Merge the neurons in several random orders, and keep the layer that relabels the fewest rows."""
    X, k = find_distinct_rows(sample)[0], len(layer.centers)
    nearest = find_nearest_euclidean(X, layer.neurons)
    labels, rng = layer.neuron_labels[nearest], np.random.default_rng(0)
    attempts = []
    for _ in range(min(_MAX_ATTEMPTS, max(1, _MAX_ATTEMPTED_ROWS // len(X)))):
        merge_order = rng.permutation(len(layer.neurons)).astype(np.int32)
        means, mean_labels, groups = aggregate_rows(X, merge_order[nearest], labels, layer.centers)
        spacings = compute_cluster_means(layer.knn_distances[nearest, None], groups, len(means))[:, 0]
        # `FreeLayer.predict_labels` is fast only if its first neurons are spread over all clusters.
        order = rng.permutation(len(means))
        merged = replace(layer, neurons=means[order], neuron_labels=mean_labels[order], knn_distances=spacings[order])
        new_labels = merged.predict_labels(X)
        if np.array_equal(new_labels, labels):
            return merged
        if _count_clusters(new_labels) >= _count_clusters(labels):
            attempts.append((np.count_nonzero(new_labels != labels), merged))
    if attempts:
        return min(attempts, key=itemgetter(0))[1]
    # A cluster of a few scattered rows can lose them all to other means. k-means leaves no cluster empty.
    centers = fit_kmeans(sample, k, init=layer.centers).model.centers
    spacings = compute_cluster_means(spacings[:, None], mean_labels, k)[:, 0]
    return FreeLayer(centers, np.arange(k, dtype=np.int32), spacings, centers, layer.reference_squared_distance)


def _redact_small_scatters(layer: QuadraticLayer, sample: Floats) -> QuadraticLayer:
    """Replace the scatter of a two-row cluster, whose eigenvector leads from the center to both rows."""
    X, k = find_distinct_rows(sample)[0], len(layer.centers)
    labels = layer.predict_labels(X)
    is_small = np.bincount(labels, minlength=k) < MIN_DISTINCT_ROWS
    if not is_small.any():
        return layer
    scatter = np.where(is_small[:, None, None], make_isotropic(layer.mean_scatter), layer.mean_scatter)
    redacted = replace(layer, mean_scatter=scatter)
    if _count_clusters(redacted.predict_labels(X)) >= _count_clusters(labels):
        return redacted
    # Equal spheres at k-means centers leave no cluster empty.
    centers = fit_kmeans(sample, k, init=layer.centers).model.centers
    scatter = make_isotropic(np.tile(layer.pooled_scatter, (k, 1, 1)))
    return QuadraticLayer(centers, np.full(k, layer.effective_counts.mean()), scatter, layer.variance_floor)
