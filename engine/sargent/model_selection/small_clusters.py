"""Whether a small cluster is a few outliers that captured a center, or a real group."""

import numpy as np

from sargent.arrays import Floats, Labels, Mask
from sargent.cluster.base import get_last_step
from sargent.cluster.method import Method
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.sampling import sample_stratified_indices
from sargent.metrics.silhouette import compute_silhouette
from sargent.model_selection.thresholds import THRESHOLDS
from sargent.outliers.small_clusters import find_small_cluster_rows


def select_refit_exclusions(X: Floats, labels: Labels, k: int, method: Method) -> Mask:
    """Return the mask of the rows of small clusters whose centers are better used elsewhere. It is usually empty.

    Outliers are always excluded. A small group is excluded only if its center then separates other rows that were
    merged; otherwise k counted it, and a second fit would cut a real cluster in two.
    """
    small_mask = find_small_cluster_rows(X, labels, k)
    if len(X) < THRESHOLDS.small_table_rows or not small_mask.any():
        return np.zeros_like(small_mask)
    outlier_mask = small_mask & (np.bincount(labels) < THRESHOLDS.min_group_rows)[labels]
    others = sample_stratified_indices(len(X), max(3_000, 20 * k), ~small_mask)
    max_radius = THRESHOLDS.max_radius_ratio * _compute_rms_radius(X[others], labels[others])
    for cluster in np.unique(labels[outlier_mask]):
        members = np.flatnonzero(labels == cluster)
        outlier_mask[members] = len(members) == 1 or _compute_rms_radius(X[members], labels[members]) > max_radius
    if np.array_equal(small_mask, outlier_mask) or _does_refit_improve_silhouette(X[others], labels[others], k, method):
        return small_mask
    return outlier_mask


def _compute_rms_radius(X: Floats, labels: Labels) -> float:
    """Return the root mean square distance of the rows from their cluster's mean."""
    clusters = np.unique(labels)
    inertia = sum(X[labels == label].var(axis=0).sum() * np.count_nonzero(labels == label) for label in clusters)
    return float(np.sqrt(inertia / max(1, len(X) - len(clusters))))


def _does_refit_improve_silhouette(X: Floats, labels: Labels, k: int, method: Method) -> bool:
    if count_distinct_rows(X, k) < k:
        return False
    refitted = get_last_step(method.iterate_steps(X, k)).model.predict_labels(X)
    before, after = (compute_silhouette(X, each, method.get_distance(X.shape[1])).value for each in (labels, refitted))
    return after is not None and after > (THRESHOLDS.split_silhouettes[X.shape[1] > 1] if before is None else before)
