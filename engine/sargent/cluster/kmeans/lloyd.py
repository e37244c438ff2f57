"""The state of Lloyd's iterations on one set of rows."""

import math
from collections.abc import Iterable

import numpy as np

from sargent.arrays import Floats
from sargent.cluster.kmeans.initialization import apply_weights
from sargent.cluster.kmeans.kernels import (
    WEIGHT_COLUMN,
    accumulate_cluster_sums,
    accumulate_weighted_sums,
    compute_inertia_and_min_size,
    reassign_rows,
    update_centers,
)
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled
from sargent.distances.distance import Distance
from sargent.distances.nearest_center import make_center_buffers
from sargent.distances.pairwise import compute_assigned_distances, compute_chunk_size, compute_pairwise_distances
from sargent.errors import InputError

# Running sums lose precision as they shrink. They are recomputed when the inertia falls to this ratio of its maximum.
_MIN_INERTIA_RATIO = 1e-6
# Neighbor lists take k² memory and time, which is worthwhile only for many centers and more rows.
_PRUNING_K_RANGE = range(24, 2049)
_PRUNING_MIN_ROWS_PER_CENTER = 64


class LloydState:
    """Centers, and labels that always match them.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        C-contiguous, float32 or float64.
    centers : ndarray of shape (k, n_features)
        Initial centers, which are copied.
    distance : Distance
    weights : ndarray of shape (n_samples,), optional
        Positive, with mean 1.
    """

    def __init__(self, X: Floats, centers: Floats, distance: Distance, weights: Floats | None = None) -> None:
        self.X, self.distance, self.weights = X, distance, weights
        self.labels = np.empty(len(X), np.int32)
        self.moved_row_count = 0
        self.label_hash = 0
        """Equal for equal labels, which detects a cycle."""
        self.inertia = self._max_inertia = self._min_cluster_size = 0.0
        self._center_buffers = make_center_buffers(centers, distance.norm, X)
        self._kernel_arguments = tuple(self._center_buffers), tuple(distance.norm)
        self.centers = self._center_buffers.centers
        self._bound_margins = np.empty(len(X), np.float32)
        self._center_shifts = np.zeros(len(centers))
        self._cluster_sums = np.zeros((len(centers), X.shape[1] + 2))
        self._chunk_size = compute_chunk_size(X, len(centers), distance)
        self._evaluated_row_count = len(X)
        self._assign_labels(is_initial=True)
        if not math.isfinite(self.inertia):
            if not np.isfinite(X).all():
                raise InputError("The rows hold NaN or infinity.")
            raise InputError("The values are too large to square. Scale them first.")

    def restart_from(self, centers: Floats) -> LloydState:
        """Return a new state for the same rows with other `centers`."""
        return LloydState(self.X, centers, self.distance, self.weights)

    @property
    def cluster_sizes(self) -> Floats:
        return self._cluster_sums[:, WEIGHT_COLUMN]

    def run_iteration(self) -> float:
        """Update the centers, then the labels. Return the sum of squared shifts, or infinity to force another."""
        if not self._min_cluster_size:
            self._relocate_empty_clusters()
        shift = update_centers(self._cluster_sums, self._center_shifts, self._kernel_arguments)
        self._update_center_neighbors()
        self._assign_labels(is_initial=False)
        if self.inertia < _MIN_INERTIA_RATIO * self._max_inertia:
            self._recompute_cluster_sums()
            return math.inf
        if not self._min_cluster_size:
            return math.inf
        return shift if self.moved_row_count else 0.0

    def compute_row_costs(self) -> Floats:
        """Return each row's weighted term of the objective, of shape (n_samples,)."""
        distances = compute_assigned_distances(self.X, self.centers, self.labels, self.distance)
        return apply_weights(
            np.square(distances, out=distances) if self.distance.power == 2 else distances, self.weights
        )

    def compute_objective(self) -> float:
        """Return the weighted sum of the distances raised to `distance.power`."""
        return max(self.inertia, 0.0) if self.distance.power == 2 else float(self.compute_row_costs().sum())

    def compute_mean_variance(self) -> float:
        """Return the mean of the column variances, computed from the cluster sums."""
        sizes, residual_sums = self.cluster_sizes, self._cluster_sums[:, :-2]
        centers = self.centers - self._center_buffers.origin
        centers -= (sizes @ centers + residual_sums.sum(axis=0)) / len(self.X)
        between_scatter = np.vdot(centers, sizes[:, None] * centers + 2 * residual_sums)
        return float(self.inertia + between_scatter) / self.X.size

    def _assign_labels(self, is_initial: bool) -> None:
        arguments = is_initial, self.labels, self._bound_margins, self._center_shifts, self._kernel_arguments
        if self._chunk_size >= len(self.X):
            raise_if_cancelled()
            totals: Iterable[int] = reassign_rows(self.X, 0, len(self.X), *arguments, self._cluster_sums)
        else:

            def reassign_chunk(start: int, stop: int) -> tuple[Floats, tuple[int, int, int]]:
                changes = np.zeros(self._cluster_sums.shape) if start else self._cluster_sums
                return changes, reassign_rows(self.X, start, stop, *arguments, changes)

            all_changes, counts = zip(*map_chunks(reassign_chunk, len(self.X), self._chunk_size), strict=True)
            for changes in all_changes[1:]:
                self._cluster_sums += changes
            totals = map(sum, zip(*counts, strict=True))
        self._evaluated_row_count, self.moved_row_count, hash_change = totals
        self.label_hash = (self.label_hash + hash_change) % 2**64
        if self.weights is not None:
            # Running sums of unequal weights would not cancel exactly when a row leaves a cluster.
            self._cluster_sums = self._compute_cluster_sums()
        self.inertia, self._min_cluster_size = compute_inertia_and_min_size(self._cluster_sums)
        self._max_inertia = max(self._max_inertia, self.inertia)

    def _update_center_neighbors(self) -> None:
        k, buffers = len(self.centers), self._center_buffers
        if k not in _PRUNING_K_RANGE:
            return
        if self._evaluated_row_count >= _PRUNING_MIN_ROWS_PER_CENTER * k:
            distances = compute_pairwise_distances(self.centers, self.centers, self.distance)
            rms_distance = math.sqrt(max(self.inertia, 0) / len(self.X))
            # Where most centers are near one another, grouping the rows costs more than it saves.
            if np.count_nonzero(distances > 3 * rms_distance) > distances.size / 2:
                buffers = buffers._replace(neighbor_indices=distances.argsort(), neighbor_distances=np.sort(distances))
        self._kernel_arguments = tuple(buffers), self._kernel_arguments[1]

    def _compute_cluster_sums(self) -> Floats:
        def sum_chunk(start: int, stop: int) -> Floats:
            sums, labels = np.zeros(self._cluster_sums.shape), self.labels[start:stop]
            if self.weights is None:
                accumulate_cluster_sums(self.X, np.arange(start, stop, dtype=np.int32), labels, 1.0, self.centers, sums)
            else:
                accumulate_weighted_sums(self.X[start:stop], labels, self.weights[start:stop], self.centers, sums)
            return sums

        return np.sum(map_chunks(sum_chunk, len(self.X), self._chunk_size), axis=0)

    def _recompute_cluster_sums(self) -> None:
        self._cluster_sums = self._compute_cluster_sums()
        self.inertia, self._min_cluster_size = compute_inertia_and_min_size(self._cluster_sums)
        self._max_inertia = self.inertia

    def _relocate_empty_clusters(self) -> None:
        """Move each empty cluster to the costliest row of a cluster that has more than one."""
        sizes = np.bincount(self.labels, minlength=len(self.centers))
        costs = self.compute_row_costs()
        for empty_label in np.flatnonzero(sizes == 0):
            row = int(costs.argmax())
            while sizes[self.labels[row]] < 2:
                costs[row] = -1
                row = int(costs.argmax())
            sizes[self.labels[row]] -= 1
            self.labels[row], costs[row] = empty_label, -1
            self.centers[empty_label] = self.X[row]
        # A center was relocated, which invalidates every bound.
        self._bound_margins.fill(-1)
        self._recompute_cluster_sums()
