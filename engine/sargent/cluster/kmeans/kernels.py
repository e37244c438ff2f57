"""The assignment and update steps of a Lloyd iteration.

`cluster_sums` has shape (k, n_features + 2): each cluster's summed residuals from its center, its inertia and its
weight. Residuals keep the precision of values far from zero, and the sums change only for rows that change cluster.

A row is re-evaluated only when the cumulative `center_shifts` of its cluster exceed its entry in `bound_margins`.
These are Hamerly's two bounds folded into one number, and they hold for any norm.
"""

import math
from typing import Any

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.hashing import hash_integer
from sargent.compute.jit import as_intp, jit_inner_kernel, jit_kernel, jit_reduction_kernel
from sargent.compute.simd.residuals import accumulate_residuals
from sargent.distances.nearest_center import (
    FLOAT32_EPSILON,
    CenterBuffers,
    find_nearest_centers,
    refresh_center_buffers,
)
from sargent.distances.norm_spec import EUCLIDEAN_FORMULA_INDEX, NormSpec
from sargent.distances.pairwise import fill_assigned_distances
from sargent.distances.tiles import make_index_range

KernelArguments = tuple[tuple[Any, ...], tuple[Any, ...]]
"""`CenterBuffers` and `NormSpec` as plain tuples. Dispatching on named tuples costs as much as a small iteration."""
INERTIA_COLUMN, WEIGHT_COLUMN = -2, -1
# Elements per block of rows. A block is read twice, and must still be cached the second time.
_BLOCK_ELEMENT_COUNT = 32_768


@jit_kernel
def accumulate_cluster_sums(
    X: Floats, row_indices: Indexes, labels: Labels, sign: float, centers: Floats, cluster_sums: Floats
) -> None:
    """Add the rows in `row_indices` to the sums of the clusters in `labels`, or subtract them if `sign` is −1."""
    column_count = centers.shape[1]
    for index in range(len(row_indices)):
        row, label = np.uintp(row_indices[index]), np.uintp(labels[index])
        squared_distance = accumulate_residuals(X, row, centers, label, sign, cluster_sums)
        cluster_sums[label, np.uintp(column_count)] += sign * squared_distance
        cluster_sums[label, np.uintp(column_count + 1)] += sign


@jit_kernel
def accumulate_weighted_sums(X: Floats, labels: Labels, weights: Floats, centers: Floats, cluster_sums: Floats) -> None:
    """Add every row of `X`, times its weight, to the sums of its cluster."""
    for row in range(len(X)):
        label, weight = np.uintp(labels[row]), weights[row]
        squared_distance = accumulate_residuals(X, np.uintp(row), centers, label, weight, cluster_sums)
        cluster_sums[label, INERTIA_COLUMN] += weight * squared_distance
        cluster_sums[label, WEIGHT_COLUMN] += weight


@jit_kernel
def _group_rows_by_label(row_indices: Indexes, labels: Labels, k: int) -> tuple[Indexes, Labels]:
    """Counting-sort `row_indices` by label; return them and their labels."""
    starts = np.zeros(k + 1, np.intp)
    for row in row_indices:
        starts[labels[row] + 1] += 1
    for label in range(k):
        starts[label + 1] += starts[label]
    grouped, previous_labels = np.empty(len(row_indices), np.int32), np.empty(len(row_indices), np.int32)
    for row in row_indices:
        label = labels[row]
        grouped[starts[label]], previous_labels[starts[label]] = row, label
        starts[label] += 1
    return grouped, previous_labels


@jit_inner_kernel
def _collect_stale_rows(
    row_index: int,
    stop: int,
    is_initial: bool,
    labels: Labels,
    bound_margins: Floats,
    center_shifts: Floats,
    stale_indices: Indexes,
) -> tuple[int, int]:
    """Fill `stale_indices` with the rows whose bound has expired; return their count and the next row index."""
    capacity = len(stale_indices) - 1
    if is_initial:
        count = min(capacity, stop - row_index)
        for index in range(count):
            stale_indices[index] = row_index + index
        return count, row_index + count
    count = 0
    while row_index < stop and 4 * count < 3 * capacity:
        end = min(stop, row_index + capacity - count)
        for row in range(np.uintp(row_index), np.uintp(end)):
            stale_indices[np.uintp(count)] = row
            count += not bound_margins[row] > center_shifts[np.uintp(labels[row])]
        row_index = end
    return count, row_index


@jit_kernel
def reassign_rows(
    X: Floats,
    start: int,
    stop: int,
    is_initial: bool,
    labels: Labels,
    bound_margins: Floats,
    center_shifts: Floats,
    kernel_arguments: KernelArguments,
    cluster_sums: Floats,
) -> tuple[int, int, int]:
    """Assign the rows ``start:stop`` to their nearest centers, updating `labels`, the bounds and `cluster_sums`.

    Returns
    -------
    evaluated_count, moved_count : int
        The rows whose distances were computed, and those that changed cluster.
    label_hash : int
        The change in an additive hash of all labels.
    """
    buffers, norm = CenterBuffers(*kernel_arguments[0]), NormSpec(*kernel_arguments[1])
    k, column_count = buffers.centers.shape
    use_pruning = len(buffers.neighbor_indices) > 0 and not is_initial
    block_size = min(
        stop - start, max(256, _BLOCK_ELEMENT_COUNT // (column_count + 8), (256 if use_pruning else 16) * k)
    )
    stale_indices, moved_rows = np.empty(block_size + 1, np.int32), np.empty(block_size + 1, np.int32)
    new_labels, old_labels = np.empty(block_size, np.int32), np.empty(block_size, np.int32)
    evaluated_count = moved_count = 0
    label_hash = np.uint64(0)
    row = start
    while row < stop:
        count, row = _collect_stale_rows(row, stop, is_initial, labels, bound_margins, center_shifts, stale_indices)
        row_indices, previous_labels = stale_indices[:count], old_labels[:0]
        if use_pruning:
            row_indices, previous_labels = _group_rows_by_label(row_indices, labels, k)
        nearest, margins = find_nearest_centers(X, row_indices, previous_labels, buffers, norm)
        evaluated_count += count
        if is_initial:
            first_row = np.uintp(row_indices[0])
            for index in range(np.uintp(count)):
                labels[first_row + index], bound_margins[first_row + index] = np.int32(nearest[index]), margins[index]
            accumulate_cluster_sums(X, row_indices, labels[row_indices[0] :], 1.0, buffers.centers, cluster_sums)
            continue
        count = 0
        for index in range(len(row_indices)):
            row_index, label = np.uintp(row_indices[index]), np.int32(nearest[index])
            bound_margins[row_index] = (margins[index] + center_shifts[np.uintp(label)]) * (1 - FLOAT32_EPSILON)
            # Branch-free, because this branch would be unpredictable.
            moved_rows[np.uintp(count)] = index
            count += labels[row_index] != label
        for slot in range(count):
            source_index = np.uintp(moved_rows[slot])
            row_index = np.uintp(row_indices[source_index])
            moved_rows[slot], old_labels[slot] = row_index, labels[row_index]
            labels[row_index] = new_labels[slot] = np.int32(nearest[source_index])
        for slot in range(count):
            key = np.uint64(moved_rows[slot]) << np.uint64(32)
            label_hash += hash_integer(key + np.uint64(new_labels[slot])) - hash_integer(
                key + np.uint64(old_labels[slot])
            )
        accumulate_cluster_sums(X, moved_rows[:count], old_labels, -1.0, buffers.centers, cluster_sums)
        accumulate_cluster_sums(X, moved_rows[:count], new_labels, 1.0, buffers.centers, cluster_sums)
        moved_count += count
    return evaluated_count, moved_count, as_intp(label_hash)


@jit_reduction_kernel
def update_centers(cluster_sums: Floats, center_shifts: Floats, kernel_arguments: KernelArguments) -> float:
    """Move each center to the mean of its cluster, and return the sum of the squared shifts."""
    buffers, norm = CenterBuffers(*kernel_arguments[0]), NormSpec(*kernel_arguments[1])
    centers = buffers.centers
    k, column_count = centers.shape
    previous_centers, shifts = np.empty((k, column_count)), np.empty(k)
    total = 0.0
    for label in range(k):
        weight = cluster_sums[label, WEIGHT_COLUMN]
        inertia_decrease = squared_shift = 0.0
        for column in range(column_count):
            previous_centers[label, column] = centers[label, column]
            centers[label, column] += cluster_sums[label, column] / weight
        # A separate loop, so that the shifts are those that remain after rounding.
        for column in range(column_count):
            shift = centers[label, column] - previous_centers[label, column]
            inertia_decrease += shift * (2 * cluster_sums[label, column] - weight * shift)
            cluster_sums[label, column] -= weight * shift
            squared_shift += shift * shift
        cluster_sums[label, INERTIA_COLUMN] -= inertia_decrease
        shifts[label] = math.sqrt(squared_shift)
        total += squared_shift
    refresh_center_buffers(buffers, norm)
    if norm.formula_index != EUCLIDEAN_FORMULA_INDEX:
        fill_assigned_distances(centers, previous_centers, make_index_range(k), norm, shifts)
    largest = second = 0.0
    for shift in shifts:
        largest, second = max(largest, shift), max(second, min(largest, shift))
    for label in range(k):
        center_shifts[label] += shifts[label] + (second if shifts[label] == largest else largest)
    return total


@jit_kernel
def compute_inertia_and_min_size(cluster_sums: Floats) -> tuple[float, float]:
    """Return the sum of squared Euclidean distances, and the weight of the smallest cluster."""
    inertia, min_weight = 0.0, np.inf
    for label in range(len(cluster_sums)):
        inertia += cluster_sums[label, INERTIA_COLUMN]
        min_weight = min(min_weight, cluster_sums[label, WEIGHT_COLUMN])
    return inertia, min_weight
