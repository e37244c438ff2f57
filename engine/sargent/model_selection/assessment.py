"""How well the clusters of a given partition are separated."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.diagnostics import Diagnostic
from sargent.model_selection.density_valleys import find_density_valleys
from sargent.model_selection.distribution_tests import compute_pca_scores, normalize_samples
from sargent.model_selection.evidence import compute_cluster_statistics
from sargent.model_selection.messages import report_structure
from sargent.model_selection.thresholds import THRESHOLDS
lazy from sargent.cluster.learning_speed.landmarks import DEFAULT_LANDMARK_COUNT
lazy from sargent.cluster.learning_speed.linkage import build_density_tree

type Rating = Literal["strong", "moderate", "continuum", "none"]
type _PairSeparations = dict[tuple[int, int], tuple[bool, float]]
"""For each pair of neighboring clusters: whether a gap divides them, and 1 − the relative density between them."""


@dataclass(frozen=True, eq=False)
class PartitionAssessment:
    rating: Rating
    """Deep valleys around every cluster; gaps between some; no gap; not rated, as for k = 1."""
    separations: Floats
    """For each cluster, 1 − the relative density in its shallowest valley: 0 for none, NaN if not measured."""
    summary: Diagnostic


def assess_partition(X: Floats, labels: Labels, k: int, may_be_nonconvex: bool) -> PartitionAssessment:
    """Rate the partition `labels`, with values in ``range(k)``, of the shuffled and dequantized sample `X`."""
    separations = np.full(k, np.nan)
    clusters = np.unique(labels)
    labels = clusters.searchsorted(labels).astype(np.int32)
    if not 1 < len(clusters) <= min(THRESHOLDS.max_clusters[1], len(X) // 2) or not np.ptp(X, axis=0).any():
        return PartitionAssessment("none", separations, report_structure("single" if k == 1 else "unrated", k))
    scores = compute_pca_scores(normalize_samples(X))
    pairs = _measure_valleys(scores, labels)
    if may_be_nonconvex and scores.shape[1] > 1:
        pairs = _add_tree_gaps(pairs, scores[:DEFAULT_LANDMARK_COUNT], labels[:DEFAULT_LANDMARK_COUNT])
    groups, lowest = np.arange(len(clusters)), np.ones(len(clusters))
    for (first, second), (is_gap, separation) in pairs.items():
        lowest[[first, second]] = np.minimum(lowest[[first, second]], separation)
        if not is_gap:
            groups[groups == groups[first]] = groups[second]
    separations[clusters], group_count = lowest, len(set(groups.tolist()))
    if group_count == 1:
        return PartitionAssessment("continuum", separations, report_structure("continuum", k))
    if group_count < len(clusters):
        touching = (clusters[np.bincount(groups)[groups] > 1] + 1).tolist()
        return PartitionAssessment("moderate", separations, report_structure("partial", k, group_count, touching))
    rating: Rating = "strong" if np.median(lowest) > 1 - THRESHOLDS.strong_valley_density else "moderate"
    return PartitionAssessment(rating, separations, report_structure(rating, k))


def _measure_valleys(scores: Floats, labels: Labels) -> _PairSeparations:
    is_small = len(scores) < THRESHOLDS.small_table_rows
    min_z_score = 0 if is_small else THRESHOLDS.min_valley_z_score
    pairs: _PairSeparations = {}
    for valley in find_density_valleys(scores, compute_cluster_statistics(scores, labels)):
        is_significant = valley.is_significant(min_z_score, THRESHOLDS.wide_separation)
        # Many rows make any dip significant, such as that between the round values at which a column heaps.
        is_large = valley.density_ratio < THRESHOLDS.gap_density or valley.separation > THRESHOLDS.gap_separation
        pairs[valley.ends] = is_significant and is_large, (1 - valley.density_ratio) * is_significant
    return pairs


def _add_tree_gaps(pairs: _PairSeparations, scores: Floats, labels: Labels) -> _PairSeparations:
    """Raise the separations by the spanning tree, since the line between two means can miss a curved gap."""
    tree = build_density_tree(scores)
    spacings = np.bincount(labels, tree.log_core_distances) / np.maximum(np.bincount(labels), 1)
    sides = np.sort(labels[tree.edges], axis=1)
    is_crossing = sides[:, 0] != sides[:, 1]
    gaps: dict[tuple[int, int], float] = {}
    for (first, second), log_length in zip(
        sides[is_crossing].tolist(), tree.log_edge_lengths[is_crossing], strict=True
    ):
        # The edges are sorted, so the first between two clusters is the shortest.
        gaps.setdefault((first, second), log_length - spacings[[first, second]].max())
    # Density falls as a power of the spacing: 1 along a curve, and 2 in a plane.
    by_tree = {pair: (True, 1 - math.exp(-1.5 * gap)) for pair, gap in gaps.items() if gap > THRESHOLDS.min_tree_gap}
    # Clusters that the tree does not join are no neighbors, whatever the line between their means shows.
    neighbors = chain(gaps, (pair for pair in pairs if pairs[pair][0]))
    return {pair: max(pairs.get(pair, (False, 0.0)), by_tree.get(pair, (False, 0.0))) for pair in neighbors}
