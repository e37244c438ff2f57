"""Agreement between two labelings, each of shape (n_samples,). A negative label excludes the row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from sargent.arrays import Indexes, Labels
from sargent.compute.parallel import map_chunks
from sargent.errors import InputError

MAX_CONTINGENCY_CELLS = 10_000_000
_CHUNK_SIZE = 1 << 18


@dataclass(frozen=True, eq=False)
class GroundTruthMetrics:
    accuracy: float
    """The fraction of rows whose cluster is matched to their class. NaN if no row has both."""
    ari: float
    confusion_matrix: Indexes
    """Row counts, of shape (k, classes)."""
    class_names: tuple[str, ...]
    cluster_to_class: Labels
    """Each cluster's class, one to one, or −1 for an unmatched cluster."""


def compute_contingency_matrix(
    first_labels: Indexes, second_labels: Indexes, min_shape: tuple[int, int] = (0, 0)
) -> Indexes:
    """Count the rows with each pair of labels, in a matrix of at least `min_shape`."""
    height = max(min_shape[0], int(first_labels.max(initial=-1)) + 1)
    width = max(min_shape[1], int(second_labels.max(initial=-1)) + 1)
    if height * width > MAX_CONTINGENCY_CELLS:
        raise InputError(
            f"{height:,} clusters and {width:,} classes are too many to compare; "
            "choose a truth column with fewer distinct values."
        )

    def count_chunk(start: int, stop: int) -> Indexes:
        first, second = first_labels[start:stop], second_labels[start:stop]
        cells = (first.astype(np.intp) * width + second)[(first >= 0) & (second >= 0)]
        return np.bincount(cells, minlength=height * width).reshape(height, width)

    # A chunk is never smaller than its table, which bounds the memory of the partial tables.
    tables = map_chunks(count_chunk, len(first_labels), max(_CHUNK_SIZE, height * width))
    return sum(tables, np.zeros((height, width), np.int64))


def compute_ari_from_contingency(contingency: Indexes) -> float:
    """Compute Hubert and Arabie's adjusted Rand index: 1 for equal partitions, about 0 for independent ones."""

    def count_pairs(sizes: Indexes) -> int:
        return int((sizes * (sizes - 1)).sum()) // 2

    joint, total = count_pairs(contingency), count_pairs(contingency.sum(keepdims=True))
    first, second = count_pairs(contingency.sum(axis=1)), count_pairs(contingency.sum(axis=0))
    # Python integers, since these products exceed 2⁶³ at about 100,000 rows.
    denominator = (first + second) * total - 2 * first * second
    return 2 * (joint * total - first * second) / denominator if denominator else 1.0


def compute_adjusted_rand_index(first_labels: Indexes, second_labels: Indexes) -> float:
    """Compute the adjusted Rand index of two labelings."""
    return compute_ari_from_contingency(compute_contingency_matrix(first_labels, second_labels))


def find_optimal_matching(contingency: Indexes) -> Labels:
    """Solve the assignment problem: return the column matched to each row of `contingency`, or −1."""
    matching = np.full(len(contingency), -1, np.int32)
    if contingency.size == 0:
        return matching
    if contingency.shape[0] > contingency.shape[1]:
        matching[find_optimal_matching(contingency.T)] = np.arange(contingency.shape[1])
        return matching
    matching[:] = contingency.argmax(axis=1)
    # Distinct row maxima are already the optimal matching, and SciPy's solver is slow to import.
    if len(set(matching.tolist())) < len(matching):
        matching[:] = linear_sum_assignment(contingency, maximize=True)[1]
    return matching


def compute_matched_accuracy(contingency: Indexes, matching: Labels) -> float:
    """Return the fraction of the counts in the cells that `matching` selects; NaN if there are no counts."""
    matched_rows = np.flatnonzero(matching >= 0)
    return (
        float(contingency[matched_rows, matching[matched_rows]].sum() / contingency.sum())
        if contingency.any()
        else float("nan")
    )


def compute_label_mapping(contingency: Indexes) -> Labels:
    """Like `find_optimal_matching`, but unmatched rows get new indices after the last column."""
    matching = find_optimal_matching(contingency)
    is_unmatched = matching < 0
    matching[is_unmatched] = contingency.shape[1] + np.arange(is_unmatched.sum())
    return matching


def match_clusters(labels: Indexes, reference_labels: Indexes) -> Labels:
    """Map each label to its matching reference label, or to a new label."""
    return compute_label_mapping(compute_contingency_matrix(labels, reference_labels))


def compute_ground_truth_metrics(
    labels: Indexes, true_labels: Indexes, class_names: Sequence[str], cluster_to_class: Labels | None = None
) -> GroundTruthMetrics:
    """Score clusters against known classes. For held-out rows, pass the `cluster_to_class` of the fitted rows."""
    min_shape = 0 if cluster_to_class is None else len(cluster_to_class), len(class_names)
    counts = compute_contingency_matrix(labels, true_labels, min_shape)
    if cluster_to_class is None:
        cluster_to_class = find_optimal_matching(counts)
    cluster_to_class = np.pad(cluster_to_class, (0, len(counts) - len(cluster_to_class)), constant_values=-1)
    ari = compute_ari_from_contingency(counts) if counts.any() else float("nan")
    accuracy = compute_matched_accuracy(counts, cluster_to_class)
    return GroundTruthMetrics(accuracy, ari, counts, tuple(class_names), cluster_to_class)
