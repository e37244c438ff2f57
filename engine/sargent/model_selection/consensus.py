"""The number of clusters where no gaps count them: by agreement between methods, or by the BIC of a mixture."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.cluster.base import get_last_step
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.learning_speed.landmarks import build_landmark_graph
from sargent.cluster.learning_speed.spectrum import compute_laplacian_spectrum
from sargent.cluster.method import Method
from sargent.compute.progress import report_progress
from sargent.distances.distance import make_distance
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.metrics.silhouette import compute_exact_silhouettes
from sargent.model_selection.distribution_tests import compute_pca_scores, normalize_samples
from sargent.model_selection.thresholds import THRESHOLDS

_LANDMARK_COUNT = 500
_NEIGHBOR_COUNT = 12
_SILHOUETTE_ROWS = 600
_EIGENVALUE_OFFSET = 0.02
"""Large, since the levels of a category disconnect the graph without being clusters."""


def compute_consensus_scores(samples: Sequence[Floats], k_values: Sequence[int], seed: int) -> Floats:
    """Score each of `k_values` on `samples`, which are encodings of the same shuffled rows.

    The score adds three kinds of evidence, since each alone fails on many real tables: the mean adjusted Rand
    index between k-means and spectral partitions of all encodings, the silhouette of k-means relative to its
    best, and a quarter of the log eigengap.
    """
    rng = np.random.default_rng(seed)
    partitions: list[list[Labels]] = [[] for _ in k_values]
    silhouettes, eigengaps = np.zeros((2, len(k_values)))
    for sample_index, sample in enumerate(samples):
        X = normalize_samples(sample)
        X = compute_pca_scores(X) if X.shape[1] > 2 * THRESHOLDS.max_components else X
        distance, graph = make_distance("euclidean", X.shape[1]), build_landmark_graph(X, _LANDMARK_COUNT)
        spectrum = compute_laplacian_spectrum(graph, _NEIGHBOR_COUNT, max(k_values) + 1, rng)
        log_eigenvalues = np.log(spectrum.eigenvalues + _EIGENVALUE_OFFSET)
        kmeans_partitions = []
        for index, k in enumerate(k_values):
            report_progress("Comparing partitions", (sample_index + index / len(k_values)) / len(samples))
            labels = fit_kmeans(X, k, distance, seed=seed).model.predict_labels(X)
            spectral = spectrum.compute_partition(k, rng, use_relocation=False)
            partitions[index] += [labels] if spectral is None else [labels, graph.propagate_labels(spectral)]
            kmeans_partitions.append(labels[:_SILHOUETTE_ROWS])
            eigengaps[index] += log_eigenvalues[min(k, len(log_eigenvalues) - 1)] - log_eigenvalues[k - 1]
        values = compute_exact_silhouettes(X[:_SILHOUETTE_ROWS], kmeans_partitions, distance)
        silhouettes += [value or 0 for value in values]
    agreements = [
        np.mean([compute_adjusted_rand_index(*pair) for pair in combinations(group, 2)] or [0]) for group in partitions
    ]
    relative_silhouettes = silhouettes / max(silhouettes.max(), 1e-9)
    return agreements + relative_silhouettes + 0.25 * eigengaps / len(samples)


def suits_mixture_likelihood(X: Floats) -> bool:
    """Return whether `X` is small and has few ties. Otherwise the best likelihood follows skew or ties."""
    if len(X) > THRESHOLDS.max_mixture_rows or X.shape[1] > THRESHOLDS.max_mixture_columns:
        return False
    tie_counts = [np.unique_counts(column).counts.max() for column in X.T]
    return bool(max(tie_counts) < THRESHOLDS.max_tied_fraction * len(X))


def select_mixture_k(X: Floats, method: Method, max_k: int) -> int | None:
    """Return the k from 2 at which the BIC of the mixture `method` peaks, or None if it still rises at `max_k`.

    A BIC that keeps rising means that the components only trace the skew of the rows.
    """
    penalty = math.comb(X.shape[1] + 2, 2) * math.log(len(X)) / 2
    bics: dict[int, float] = {}
    best_k = 2
    for k in range(2, max_k + 1):
        report_progress("Fitting ellipsoids", (k - 2) / (max_k - 1))
        bics[k] = -get_last_step(method.iterate_steps(X, k)).objective * len(X) - k * penalty
        # One lower value may be a local optimum of the fit, so the search goes on to a second.
        if (best_k := max(bics, key=bics.__getitem__)) == k - 2:
            break
    return best_k if best_k < max_k else None
