"""Exact nearest-center search.

Rows are screened in single precision, which is twice as fast. A row whose two nearest centers tie within the
rounding error is recomputed in double precision.
"""

from typing import Any, NamedTuple

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.jit import as_intp, jit_inline_kernel, jit_kernel, jit_reduction_kernel
from sargent.compute.simd.lanes import (
    LANE_COUNT,
    simd_load,
    simd_max,
    simd_min,
    simd_select_less,
    simd_splat,
    simd_store,
)
from sargent.distances.norm_spec import EUCLIDEAN_FORMULA_INDEX, NormSpec, convert_cost_to_distance
from sargent.distances.tiles import (
    TileWorkspace,
    allocate_tile,
    allocate_workspace,
    compute_tile_costs,
    fill_tile,
    make_index_range,
)

FLOAT32_EPSILON = 1.2e-7
# Squares in single precision underflow and overflow beyond these distances.
_MIN_FLOAT32_DISTANCE, _MAX_FLOAT32_DISTANCE = 1e-18, 1e18
# By the triangle inequality, a center more than twice the row's distance from its previous center cannot be nearer.
# A slightly larger radius leaves a margin that the Hamerly bounds can use.
_PRUNING_RADIUS_FACTOR = 2.5


class CenterBuffers(NamedTuple):
    centers: Floats
    shifted_float32: Floats
    """``centers - origin`` in single precision."""
    origin: Floats
    """The mean of the centers, in the dtype of the rows."""
    rounding_error_bound: Floats
    """Shape (1,): an upper bound on the float32 rounding error of a row near the centers."""
    neighbor_indices: Indexes
    """For each center, all centers in order of distance. Empty if pruning is off."""
    neighbor_distances: Floats
    """The distances that correspond to `neighbor_indices`."""


def make_center_buffers(centers: Floats, norm: NormSpec, X: Floats) -> CenterBuffers:
    """Copy `centers`, of shape (n_clusters, n_features), into buffers for searches with the rows of `X`."""
    centers, origin = np.array(centers, np.float64, order="C"), np.empty(centers.shape[1], X.dtype)
    no_neighbors = np.empty((0, 0), np.intp), np.empty((0, 0))
    buffers = CenterBuffers(centers, np.empty(centers.shape, np.float32), origin, np.empty(1), *no_neighbors)
    refresh_center_buffers(buffers, norm)
    return buffers


@jit_reduction_kernel
def refresh_center_buffers(buffers: CenterBuffers, norm: NormSpec) -> None:
    """Recompute the origin, the float32 copy and the error bound from `buffers.centers`."""
    centers, origin = buffers.centers, buffers.origin
    k, column_count = centers.shape
    mean = np.zeros(column_count)
    for center in range(k):
        for column in range(column_count):
            mean[column] += centers[center, column] * (1 / k)
    for column in range(column_count):
        origin[column] = mean[column]
    max_length = 0.0
    for center in range(k):
        length = 0.0
        for column in range(column_count):
            buffers.shifted_float32[center, column] = centers[center, column] - origin[column]
            length += abs(centers[center, column] - origin[column])
        max_length = max(max_length, length)
    # No norm here exceeds L1 times its first weight.
    buffers.rounding_error_bound[0] = (
        3 * FLOAT32_EPSILON * max_length * norm.weights[0] + _MIN_FLOAT32_DISTANCE * column_count
    )


@jit_inline_kernel
def _find_two_nearest(costs: Floats, center_indices: Indexes, center_count: int, norm: NormSpec) -> Any:
    """Return each lane's nearest center, its distance and the second distance. Ties go to the first slot."""
    best = second = simd_splat(costs, np.inf)
    nearest = simd_splat(costs, 0)
    for slot in range(center_count):
        cost = simd_load(costs, slot)
        nearest = simd_select_less(cost, best, simd_splat(costs, center_indices[slot]), nearest)
        second = simd_min(second, simd_max(cost, best))
        best = simd_min(cost, best)
    return nearest, convert_cost_to_distance(best, norm), convert_cost_to_distance(second, norm)


@jit_inline_kernel
def _compute_pruned_costs(
    workspace: TileWorkspace,
    previous_labels: Labels,
    tile_start: int,
    buffers: CenterBuffers,
    norm: NormSpec,
    center_indices: Indexes,
    last_visited_tile: Indexes,
    scratch: Floats,
) -> int:
    """Compute the tile's costs to only the centers that can be nearest, and return their count.

    ``scratch[1]`` receives a lower bound on each row's distance to the pruned centers.
    """
    costs, lane_count = workspace[2], min(LANE_COUNT, len(previous_labels) - tile_start)
    previous_count = as_intp(0)
    for lane in range(lane_count):
        label = previous_labels[tile_start + lane]
        if last_visited_tile[label] != tile_start:
            last_visited_tile[label], center_indices[previous_count] = tile_start, label
            previous_count += 1
    compute_tile_costs(workspace, buffers.shifted_float32, center_indices, as_intp(0), previous_count, norm)
    count, stop = previous_count, 0
    for slot in range(previous_count):
        label, start = center_indices[slot], stop
        simd_store(scratch, 0, convert_cost_to_distance(simd_load(costs, slot), norm))
        radius = 0.0
        while stop < lane_count and previous_labels[tile_start + stop] == label:
            radius = max(radius, scratch[0, stop])
            stop += 1
        pruned_distance = _MAX_FLOAT32_DISTANCE
        for rank in range(len(buffers.centers)):
            if buffers.neighbor_distances[label, rank] > _PRUNING_RADIUS_FACTOR * radius:
                pruned_distance = min(pruned_distance, buffers.neighbor_distances[label, rank])
                break
            neighbor = buffers.neighbor_indices[label, rank]
            if last_visited_tile[neighbor] != tile_start:
                last_visited_tile[neighbor], center_indices[count] = tile_start, neighbor
                count += 1
        for lane in range(start, stop):
            scratch[1, lane] = pruned_distance - scratch[0, lane]
    compute_tile_costs(workspace, buffers.shifted_float32, center_indices, previous_count, count, norm)
    return count


@jit_kernel
def find_nearest_centers(
    X: Floats, row_indices: Indexes, previous_labels: Labels, buffers: CenterBuffers, norm: NormSpec
) -> tuple[Floats, Floats]:
    """Find the nearest center of the selected rows.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    row_indices : ndarray of int32, shape (n_selected,)
    previous_labels : ndarray of int32, shape (n_selected,) or (0,)
        A nearby center for each selected row, in runs of equal values. Empty disables pruning.
    buffers : CenterBuffers
    norm : NormSpec

    Returns
    -------
    labels, margins : ndarray of float32, shape (n_padded,)
        The nearest center, and a lower bound on its lead over the second nearest. Padded to whole tiles.
    """
    k, column_count = buffers.centers.shape
    workspace = allocate_workspace(buffers.shifted_float32, norm)
    tile, _, costs = workspace
    tile_count = -(-len(row_indices) // LANE_COUNT)
    label_tiles, margin_tiles, scratch = (
        allocate_tile(tile, tile_count),
        allocate_tile(tile, tile_count),
        allocate_tile(tile, 2),
    )
    center_indices, last_visited_tile = make_index_range(k), np.empty(k, np.intp)
    for center in range(k):
        last_visited_tile[center] = -1
    row_offsets = np.empty(2 * LANE_COUNT, np.intp)
    # Each of the two distances is a sum of `column_count` rounded terms, and a square root halves its error.
    term_count = column_count / 2 if norm.formula_index == EUCLIDEAN_FORMULA_INDEX else column_count
    shrink_factor = simd_splat(tile, 1 - FLOAT32_EPSILON * (8 + term_count))
    error_bound, zero = simd_splat(tile, buffers.rounding_error_bound[0]), simd_splat(tile, 0)
    is_certain = simd_splat(tile, 1)
    simd_store(scratch, 1, simd_splat(tile, _MAX_FLOAT32_DISTANCE))
    for tile_index in range(tile_count):
        start = tile_index * LANE_COUNT
        fill_tile(tile, X, row_indices, start, buffers.origin, row_offsets)
        slot_count = k
        if len(previous_labels):
            slot_count = _compute_pruned_costs(
                workspace, previous_labels, start, buffers, norm, center_indices, last_visited_tile, scratch
            )
        else:
            compute_tile_costs(workspace, buffers.shifted_float32, center_indices, as_intp(0), k, norm)
        nearest, best, second = _find_two_nearest(costs, center_indices, slot_count, norm)
        margin = simd_min(second, simd_load(scratch, 1)) * shrink_factor - best - error_bound
        simd_store(label_tiles, tile_index, nearest)
        simd_store(margin_tiles, tile_index, margin)
        is_certain = simd_select_less(zero, margin, is_certain, zero)
    labels, margins = label_tiles.reshape(-1), margin_tiles.reshape(-1)
    simd_store(scratch, 0, is_certain)
    for lane in range(LANE_COUNT):
        if not scratch[0, lane]:
            _recompute_near_ties(X, row_indices, buffers.centers, norm, labels, margins)
            break
    return labels, margins


@jit_kernel
def _recompute_near_ties(
    X: Floats, row_indices: Indexes, centers: Floats, norm: NormSpec, labels: Floats, margins: Floats
) -> None:
    """Recompute in double precision the `labels` and `margins` of the rows whose margin is not positive."""
    tie_indices, tie_rows = np.empty(len(row_indices), np.int32), np.empty(len(row_indices), np.int32)
    tie_count = 0
    for index in range(len(row_indices)):
        if not margins[index] > 0:
            tie_indices[tie_count], tie_rows[tie_count] = index, row_indices[index]
            tie_count += 1
    workspace, results = allocate_workspace(centers, norm), allocate_tile(centers, 2)
    center_indices = make_index_range(len(centers))
    origin, row_offsets = np.zeros(centers.shape[1]), np.empty(2 * LANE_COUNT, np.intp)
    for start in range(0, tie_count, LANE_COUNT):
        fill_tile(workspace[0], X, tie_rows[:tie_count], start, origin, row_offsets)
        compute_tile_costs(workspace, centers, center_indices, as_intp(0), len(centers), norm)
        nearest, best, second = _find_two_nearest(workspace[2], center_indices, len(centers), norm)
        simd_store(results, 0, nearest)
        margin = second * simd_splat(results, 1 - 1e-9) - best
        simd_store(results, 1, simd_min(margin, simd_splat(results, _MAX_FLOAT32_DISTANCE)))
        for lane in range(min(LANE_COUNT, tie_count - start)):
            labels[tie_indices[start + lane]] = results[0, lane]
            margins[tie_indices[start + lane]] = results[1, lane] * (1 - FLOAT32_EPSILON) - _MIN_FLOAT32_DISTANCE
