"""The number of groups that density valleys separate in a sample, and the strength of that structure."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import report_progress
from sargent.distances.distance import Distance, make_distance
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.model_selection import distribution_tests
from sargent.model_selection.density_valleys import DensityValley, find_density_valleys, merge_unseparated_clusters
from sargent.model_selection.evidence import ClusterStatistics, compute_cluster_statistics, compute_log_evidence
from sargent.model_selection.partitions import iterate_partitions
from sargent.model_selection.thresholds import THRESHOLDS

# `DensityValley.separation` of a cut through one Gaussian, and through uniform rows.
_GAUSSIAN_CUT, _UNIFORM_CUT = math.sqrt(2 / (math.pi - 2)), math.sqrt(3)

type Strength = Literal["strong", "moderate", "weak", "none"]


@dataclass(frozen=True, eq=False)
class Structure:
    strength: Strength
    """Deep valleys; shallow valleys; no valley in an uneven cloud; one plain cloud, perhaps with long tails."""
    best_k: int
    """The number of groups; where there are none, the best number of segments."""
    k_values: Indexes
    evidence: Floats
    """For each of `k_values`, in nats per row over that of one cluster."""
    is_compact: bool
    """Whether k-means with `best_k` centers follows the groups."""
    is_nonconvex: bool = False
    """Whether the rows lie on curves or shells."""
    labels: Labels | None = None
    """Each row's group, or −1, if there are separated groups."""

    @property
    def peak_k(self) -> int:
        """The number of Gaussian components with the most evidence."""
        return int(self.k_values[self.evidence.argmax()])

    @property
    def is_gaussian(self) -> bool:
        return self.peak_k == self.best_k and not self.is_nonconvex

    @property
    def is_cloud(self) -> bool:
        return self.strength == "none"

    @property
    def is_separated(self) -> bool:
        return self.strength in ("strong", "moderate")


def find_structure(sample: Floats, distance: Distance, seed: int) -> Structure:
    """Count the separated groups of `sample`, of shape (row_count ≥ 4, column_count), with two distinct rows."""
    first_max_k, second_max_k = THRESHOLDS.max_clusters
    X = distribution_tests.normalize_samples(sample)
    distinct_count = count_distinct_rows(X, 2 * second_max_k)
    if distinct_count > 3 and (len(X) >= THRESHOLDS.small_table_rows or distinct_count < len(X)):
        X = distribution_tests.dequantize_columns(X, seed)
    points, scores = X, distribution_tests.compute_pca_scores(X)
    total_covariance = np.diag(scores.var(axis=0))
    if distance.estimated_cycles > THRESHOLDS.max_distance_cycles or X.shape[1] > 2 * THRESHOLDS.max_components:
        points, distance = scores, make_distance("euclidean", scores.shape[1])

    def search_partitions(max_k: int) -> Structure:
        max_k = min(max_k, len(X) // 2, distinct_count)
        best: dict[int, tuple[float, ClusterStatistics]] = {}
        for labels in iterate_partitions(points, min(2 * max_k, distinct_count), max_k, distance, seed):
            report_progress("Looking for gaps", len(best) / max_k)
            statistics = compute_cluster_statistics(scores, labels)
            k, evidence = len(statistics.sizes), compute_log_evidence(statistics, total_covariance)
            if k not in best or evidence > best[k][0]:
                best[k] = evidence, statistics
        curve, path = zip(*(best[k] for k in sorted(best)), strict=True)
        return _classify_structure(X, scores, list(path), np.array(curve) - curve[0])

    first = search_partitions(first_max_k)
    # In few columns, far more clusters than `first_max_k` can look like none at all.
    is_crowded = scores.shape[1] <= 4 and len(X) > 20 * second_max_k
    if first.best_k > 0.85 * first_max_k or (is_crowded and not (first.is_separated and first.is_compact)):
        second = search_partitions(second_max_k)
        if second.is_separated and second.is_compact and second.best_k > first_max_k:
            return second
    return first


def _classify_structure(X: Floats, scores: Floats, path: list[ClusterStatistics], evidence: Floats) -> Structure:
    """`path` has the best partition of `scores` for each k, ascending, and `evidence` their gains over k = 1."""
    k_values = np.array([len(statistics.sizes) for statistics in path])
    create_structure = partial(Structure, k_values=k_values, evidence=evidence / len(X), is_compact=True)
    if len(path) == 1:
        return create_structure("none", 2)
    peak = int(evidence[1:].argmax()) + 1
    is_supported = evidence[peak] > (0 if len(X) < THRESHOLDS.small_table_rows else THRESHOLDS.decisive_evidence)
    # Components that add little evidence only blur the valleys, so the knee before the peak is tried too.
    knee = int((evidence - max(evidence[peak], 0) * k_values / (2 * k_values[peak]))[1:].argmax()) + 1
    groupings = [_merge_components(scores, path[index], is_supported) for index in sorted({knee, peak})]
    labels, valley_density = max(groupings, key=lambda grouping: _count_groups(grouping[0]))

    k = _count_groups(labels)
    kmeans_labels = path[int(k_values.searchsorted(k))].labels
    is_compact = k > 1 and compute_adjusted_rand_index(kmeans_labels, labels) > THRESHOLDS.min_compact_ari
    fractions = np.bincount(labels + 1)[1:] / len(X)
    if not is_compact and k_values[peak] > 1.5 * k and fractions.max(initial=0) > 1 / 3:
        k = int((fractions >= THRESHOLDS.min_group_fraction).sum())
    if k > 1:
        is_strong = is_compact and valley_density < THRESHOLDS.strong_valley_density
        create_structure = partial(create_structure, is_compact=is_compact, labels=labels)
        is_nonconvex = _has_elongated_components(path[peak])
        return create_structure("strong" if is_strong else "moderate", k, is_nonconvex=is_nonconvex)
    is_uneven = evidence[peak] > THRESHOLDS.decisive_evidence + THRESHOLDS.uniform_evidence_per_row * len(X)
    has_long_tails = distribution_tests.has_excess_kurtosis(scores)
    is_nonconvex = not has_long_tails and bool(is_uneven or distribution_tests.has_low_knn_entropy(scores))
    is_weak = is_nonconvex or distribution_tests.has_multivariate_skew(X)
    return create_structure("weak" if is_weak else "none", _find_elbow(path), is_nonconvex=is_nonconvex)


def _merge_components(scores: Floats, statistics: ClusterStatistics, is_supported: bool) -> tuple[Labels, float]:
    """Return each row's group, or −1, and the median over groups of the density ratio of the shallowest valley."""
    valleys, k = find_density_valleys(scores, statistics), len(statistics.sizes)
    merge_components = partial(merge_unseparated_clusters, statistics, valleys)
    is_elongated = _has_elongated_components(statistics)
    if not is_supported:
        # The more columns, the better k-means can align a cut with a chance valley.
        groups = merge_components(THRESHOLDS.unsupported_valley_z_score + scores.shape[1] / 10)
    elif _are_overlapping_blobs(statistics.sizes, valleys) and not is_elongated:
        groups = merge_components(THRESHOLDS.min_valley_z_score, _GAUSSIAN_CUT + 0.3)
    else:
        # The expected maximum of k null z-scores corrects for multiple testing.
        groups = merge_components(1.3 + math.sqrt(2 * math.log(k)), THRESHOLDS.wide_separation)
        # It is dropped where half the components are whole clusters, or the rows are too few to reach it.
        if (_count_groups(groups) >= max(2, k // 2) and not is_elongated) or len(scores) < THRESHOLDS.small_table_rows:
            uncorrected = merge_components(THRESHOLDS.min_valley_z_score, THRESHOLDS.wide_separation)
            groups = max(groups, uncorrected, key=_count_groups)
    return groups[statistics.labels], _compute_median_valley_density(groups, valleys)


def _has_elongated_components(statistics: ClusterStatistics) -> bool:
    """Return whether the median component is elongated in a direction of its own, as the pieces of a curve are."""
    whitened = np.linalg.solve(statistics.shared_covariance, statistics.scatter_matrices)
    variances = np.sort(np.linalg.eigvals(whitened).real)[:, -2:]
    # A few rows are elongated by chance.
    size = np.median(statistics.sizes)
    elongation = np.median(variances[:, -1] / variances[:, 0].clip(1e-9))
    return bool(size > 6 and elongation > THRESHOLDS.elongation * (1 + 5 / size))


def _are_overlapping_blobs(sizes: Indexes, valleys: list[DensityValley]) -> bool:
    """Return whether many components of similar size are further apart than cuts through uniform rows.

    Many shallow valleys are then significant together, though none is alone.
    """
    if len(sizes) < 6 or sizes.min() < max(THRESHOLDS.small_table_rows, sizes.mean() / 3):
        return False
    # The hexagonal cells of uniform rows are slightly further apart than cuts too, but have no valleys.
    if np.median([valley.density_ratio for valley in valleys]) > THRESHOLDS.uniform_valley_density:
        return False
    separations = np.full(len(sizes), np.inf)
    np.minimum.at(separations, np.array([v.ends for v in valleys]), np.array([[v.separation] for v in valleys]))
    return bool(np.quantile(separations, 0.25) > _UNIFORM_CUT + 1 / math.sqrt(sizes.mean()))


def _count_groups(groups: Labels) -> int:
    return len(np.unique(groups[groups >= 0]))


def _compute_median_valley_density(groups: Labels, valleys: list[DensityValley]) -> float:
    # A significant valley outranks one that is not, which represents a group only where it has no other.
    shallowest = dict.fromkeys(groups[groups >= 0].tolist(), (False, 0.0))
    for valley in valleys:
        ends = set(groups[list(valley.ends)].tolist())
        for group in ends if len(ends - {-1}) == 2 else ():
            rank = valley.is_significant(THRESHOLDS.min_valley_z_score), valley.density_ratio
            shallowest[group] = max(shallowest[group], rank)
    return float(np.median([density for _, density in shallowest.values()])) if shallowest else 1.0


def _find_elbow(path: list[ClusterStatistics]) -> int:
    """Return the k with the largest second difference of the log inertia."""
    path = path[: THRESHOLDS.max_segments + 1]
    log_inertias = np.log([np.einsum("kii->", statistics.scatter_matrices) + 1e-12 for statistics in path])
    return len(path[int(np.diff(log_inertias, 2).argmax()) + 1].sizes) if len(path) > 2 else 2
