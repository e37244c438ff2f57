"""How far partitions survive resampling, and the familiar curves by k."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.base import get_last_step
from sargent.cluster.method import Method
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import report_progress
from sargent.compute.statistics import compute_cluster_means
from sargent.metrics.agreement import compute_adjusted_rand_index, compute_contingency_matrix
from sargent.metrics.silhouette import compute_silhouette
from sargent.model_selection.distribution_tests import normalize_samples
from sargent.model_selection.encodings import draw_sample_indices
from sargent.model_selection.thresholds import THRESHOLDS

_RESAMPLE_COUNT = 4
_SILHOUETTE_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class KCurves:
    """One value for each of `k_values`, or NaN where it is not defined."""

    k_values: Indexes
    inertia: Floats
    """The sum of squares within clusters, as a fraction of the total. Its bend is the elbow."""
    silhouette: Floats
    stability: Floats


def _draw_trial_indices(X: Floats, seed: int) -> Indexes:
    return draw_sample_indices(X.shape, seed)[: THRESHOLDS.trial_rows]


def _label_by_halves(sample: Floats, method: Method, k: int) -> list[Labels]:
    """Label all of `sample` by fits on random halves of it. The list is empty if a half has under k distinct rows."""
    rng = np.random.default_rng(method.seed)
    halves = [rng.permutation(sample)[: (len(sample) + 1) // 2] for _ in range(_RESAMPLE_COUNT)]
    if k < 2 or any(count_distinct_rows(half, k) < k for half in halves):
        return []
    return [get_last_step(method.iterate_steps(half, k)).model.predict_labels(sample) for half in halves]


def compute_stability(X: Floats, method: Method, k_values: Sequence[int] | Indexes) -> Floats:
    """Return, for each of `k_values`, the mean adjusted Rand index between fits on random halves of `X`.

    It is NaN for k = 1, which cannot vary, and for a k that half of the rows cannot support.
    """
    sample, stability = X[_draw_trial_indices(X, method.seed)], np.full(len(k_values), np.nan)
    for index, k in enumerate(k_values):
        report_progress("Measuring stability", index / len(k_values))
        if labelings := _label_by_halves(sample, method, int(k)):
            stability[index] = np.mean([compute_adjusted_rand_index(*pair) for pair in combinations(labelings, 2)])
    return stability


def compute_partition_stability(X: Floats, labels: Labels, k: int, method: Method) -> tuple[float, Floats]:
    """Compare the partition `labels` of `X` with fits of `method` on random halves of the rows.

    Returns
    -------
    ari : float
        The mean adjusted Rand index with those fits; NaN where `compute_stability` gives NaN.
    jaccard_indices : ndarray of shape (k,)
        For each cluster, the mean Jaccard index with its best match (Hennig, 2007).
    """
    report_progress("Measuring stability")
    indices = _draw_trial_indices(X, method.seed)
    labelings, labels = _label_by_halves(X[indices], method, k), labels[indices]
    if not labelings:
        return np.nan, np.full(k, np.nan)
    matches = []
    for other in labelings:
        counts = compute_contingency_matrix(labels, other, (k, k))
        unions = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
        matches.append(np.where(counts.any(axis=1), (counts / np.maximum(unions, 1)).max(axis=1), np.nan))
    return float(np.mean([compute_adjusted_rand_index(labels, other) for other in labelings])), np.mean(matches, axis=0)


def compute_curves(X: Floats, method: Method, chosen_k: int) -> KCurves:
    """Fit `method` to a sample of `X` for each k up to 12, and for those around `chosen_k`."""
    sample = normalize_samples(X[_draw_trial_indices(X, method.seed)])
    requested = {*range(1, 13), *range(max(1, chosen_k - 2), min(chosen_k + 2, THRESHOLDS.max_clusters[1]) + 1)}
    max_k = count_distinct_rows(sample, max(requested))
    k_values = np.array(sorted(k for k in requested if k <= max_k))
    inertia, silhouette = np.empty((2, len(k_values)))
    distance, total = method.get_distance(X.shape[1]), np.square(sample).sum() or 1.0
    for index, k in enumerate(k_values.tolist()):
        report_progress("Measuring each k", index / len(k_values))
        labels = get_last_step(method.iterate_steps(sample, k)).model.predict_labels(sample)
        inertia[index] = np.square(sample - compute_cluster_means(sample, labels, k)[labels]).sum() / total
        value = compute_silhouette(sample[:_SILHOUETTE_ROWS], labels[:_SILHOUETTE_ROWS], distance).value
        silhouette[index] = np.nan if value is None else value
    return KCurves(k_values, inertia, silhouette, compute_stability(sample, method, k_values))
