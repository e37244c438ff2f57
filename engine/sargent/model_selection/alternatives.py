"""Runs that give a really different partition from the winner's."""

from collections.abc import Iterator
from dataclasses import replace

from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.learning_speed.method import LearningSpeedMethod
from sargent.cluster.method import Method
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import report_progress
from sargent.distances.distance import make_distance
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.metrics.silhouette import compute_exact_silhouettes
from sargent.model_selection.assessment import assess_partition
from sargent.model_selection.distribution_tests import compute_pca_scores, dequantize_columns, normalize_samples
from sargent.model_selection.partitions import iterate_partitions
from sargent.model_selection.search import Candidate
from sargent.model_selection.thresholds import THRESHOLDS

_SAMPLE_ROWS = 600


def iterate_alternatives(winner: Candidate, method: Method, is_k_fixed: bool) -> Iterator[tuple[str, Candidate]]:
    """Yield titles and candidates: at most a coarser partition, a finer one, and one by another method.

    `method` is the requested one, which may be automatic.
    """
    if winner.k == 1 and winner.best_split > 1 and not is_k_fixed:
        yield f"{winner.best_split} segments", replace(winner, k=winner.best_split)
    if winner.k == 1 or winner.basis in ("trivial", "partial"):
        return
    report_progress("Looking for alternatives")
    kmeans = replace(winner, method=KMeansMethod(seed=method.seed) if method.is_automatic else method)
    if not is_k_fixed:
        for k in _select_other_k_values(kmeans):
            yield f"{k} {'broad groups' if k < winner.k else 'fine segments'}", replace(kmeans, k=k)
    is_mixture = method.is_automatic and winner.method.finds_nonconvex_clusters and winner.basis != "shapes"
    if is_mixture and compute_adjusted_rand_index(winner.labels, kmeans.labels) < THRESHOLDS.max_alternative_ari:
        yield f"{winner.k} round segments", kmeans


def try_nonconvex_method(winner: Candidate) -> Candidate | None:
    """Return `winner` with learning speed, if that follows gaps which the user's method cuts across."""
    if winner.basis != "shapes" or winner.method.finds_nonconvex_clusters:
        return None
    report_progress("Trying learning speed")
    rival = replace(winner, method=LearningSpeedMethod(seed=winner.method.seed))
    if compute_adjusted_rand_index(winner.labels, rival.labels) >= THRESHOLDS.min_equivalent_ari:
        return None
    assessment = assess_partition(dequantize_columns(winner.encoding.X, rival.method.seed), rival.labels, rival.k, True)
    return rival if assessment.rating == "strong" else None


def _select_other_k_values(winner: Candidate) -> list[int]:
    """Return the k of best silhouette below the winner's and above it, among the partitions that differ enough."""
    X = normalize_samples(winner.encoding.X[:_SAMPLE_ROWS])
    if not X.any():
        return []
    X = compute_pca_scores(X)
    distinct_count, distance = (
        count_distinct_rows(X, 2 * THRESHOLDS.max_segments),
        make_distance("euclidean", X.shape[1]),
    )
    max_k = min(THRESHOLDS.max_segments, distinct_count, len(X) // THRESHOLDS.min_rows_per_cluster)
    partitions = [
        labels
        for labels in (iterate_partitions(X, distinct_count, max_k, distance, winner.method.seed) if max_k > 1 else ())
        if labels.max() + 1 not in (1, winner.k)
        and compute_adjusted_rand_index(labels, winner.labels[:_SAMPLE_ROWS]) < THRESHOLDS.max_alternative_ari
    ]
    best: dict[bool, tuple[float, int]] = {}
    for labels, silhouette in zip(partitions, compute_exact_silhouettes(X, partitions, distance), strict=True):
        ranking = silhouette or 0.0, (k := int(labels.max()) + 1)
        best[k > winner.k] = max(best.get(k > winner.k, ranking), ranking)
    return sorted(k for _, k in best.values())
