"""Parallel distances between `X`, of shape (n_samples, n_features), and `points`, of shape (n_points, n_features)."""

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.compute.jit import as_intp, jit_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.simd.lanes import LANE_COUNT, simd_load, simd_store
from sargent.distances.distance import Distance
from sargent.distances.nearest_center import find_nearest_centers, make_center_buffers
from sargent.distances.norm_spec import NormSpec, convert_cost_to_distance
from sargent.distances.tiles import allocate_workspace, compute_tile_costs, fill_tile, make_index_range

_NO_LABELS = np.empty(0, np.int32)
# Long enough to amortize the thread dispatch, short enough for prompt cancellation.
_MIN_CHUNK_CYCLES, _MAX_CHUNK_CYCLES = 1e6, 3e7


def compute_chunk_size(X: Floats, point_count: int, distance: Distance) -> int:
    """Return the rows per chunk. It depends only on the data, so sums do not depend on the thread count."""
    cycles_per_row = 12 + 2 * X.shape[1] + point_count * distance.estimated_cycles
    # Each chunk also allocates buffers for every point.
    min_cycles = _MIN_CHUNK_CYCLES + 100 * point_count * X.shape[1]
    chunk_size = min(max(len(X) / 16, min_cycles / cycles_per_row), _MAX_CHUNK_CYCLES / cycles_per_row)
    # An even number of equal chunks keeps the cores equally busy.
    chunk_count = max(1, round(len(X) / chunk_size / 2) * 2)
    return (len(X) // chunk_count // LANE_COUNT + 1) * LANE_COUNT


def as_float_matrix(X: Floats) -> Floats:
    """Return `X` as a C-contiguous float32 or float64 array, copying only if necessary."""
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)


def _validate_points(points: Floats, X: Floats) -> Floats:
    # Kernels do not check bounds.
    if points.shape[1] != X.shape[1]:
        raise ValueError(f"Rows of {X.shape[1]} columns cannot be compared with points of {points.shape[1]}.")
    return np.array(points, np.float64, order="C")


def find_nearest_points(X: Floats, points: Floats, distance: Distance) -> Labels:
    """Return the index of each row's nearest point, of shape (n_samples,). Ties go to the lowest index."""
    X = as_float_matrix(X)
    buffers = make_center_buffers(_validate_points(points, X), distance.norm, X)
    labels = np.empty(len(X), np.int32)

    def label_chunk(start: int, stop: int) -> None:
        row_indices = np.arange(start, stop, dtype=np.int32)
        labels[start:stop] = find_nearest_centers(X, row_indices, _NO_LABELS, buffers, distance.norm)[0][
            : len(row_indices)
        ]

    map_chunks(label_chunk, len(X), compute_chunk_size(X, len(points), distance))
    return labels


def compute_pairwise_distances(X: Floats, points: Floats, distance: Distance) -> Floats:
    """Return the distance from each row to each point, of shape (n_samples, n_points)."""
    return _compute_pairwise_matrix(X, points, distance, as_costs=False).reshape(len(X), len(points))


def compute_pairwise_costs(points: Floats, X: Floats, distance: Distance) -> Floats:
    """Return the distances raised to `distance.power`, of shape (n_points, n_samples)."""
    return _compute_pairwise_matrix(X, points, distance, as_costs=True).reshape(len(points), len(X))


def _compute_pairwise_matrix(X: Floats, points: Floats, distance: Distance, as_costs: bool) -> Floats:
    X, points = as_float_matrix(X), _validate_points(points, X)
    out, size = np.empty(len(X) * len(points)), compute_chunk_size(X, 8 * len(points), distance)
    map_chunks(lambda start, stop: _fill_pairwise(X, start, stop, points, distance.norm, as_costs, out), len(X), size)
    return out


def compute_assigned_distances(X: Floats, points: Floats, labels: Labels, distance: Distance) -> Floats:
    """Return the distance from ``X[i]`` to ``points[labels[i]]``, of shape (n_samples,)."""
    X, points = as_float_matrix(X), _validate_points(points, X)
    labels = np.ascontiguousarray(labels, np.int32)
    distances = np.empty(len(X))

    def fill_chunk(start: int, stop: int) -> None:
        fill_assigned_distances(X[start:stop], points, labels[start:stop], distance.norm, distances[start:stop])

    map_chunks(fill_chunk, len(X), compute_chunk_size(X, 2, distance))
    return distances


@jit_kernel
def _fill_pairwise(
    X: Floats, start: int, stop: int, points: Floats, norm: NormSpec, as_costs: bool, out: Floats
) -> None:
    """Fill the flat `out` with point-major costs if `as_costs`, and with row-major distances otherwise."""
    workspace = allocate_workspace(points, norm)
    tile, _, costs = workspace
    zero, row_offsets = np.zeros(points.shape[1]), np.empty(2 * LANE_COUNT, np.intp)
    chunk, row_indices, point_indices = X[start:stop], make_index_range(stop - start), make_index_range(len(points))
    for tile_start in range(start, stop, LANE_COUNT):
        lane_count = min(LANE_COUNT, stop - tile_start)
        fill_tile(tile, chunk, row_indices, tile_start - start, zero, row_offsets)
        compute_tile_costs(workspace, points, point_indices, as_intp(0), len(points), norm)
        for point in range(len(points)):
            if as_costs:
                for lane in range(lane_count):
                    out[np.uintp(point * len(X) + tile_start + lane)] = costs[point, lane]
            else:
                simd_store(costs, point, convert_cost_to_distance(simd_load(costs, point), norm))
        for lane in range(0 if as_costs else lane_count):
            for point in range(len(points)):
                out[np.uintp((tile_start + lane) * len(points) + point)] = costs[point, lane]


@jit_kernel
def fill_assigned_distances(X: Floats, points: Floats, labels: Labels, norm: NormSpec, out: Floats) -> None:
    """Write the distance from ``X[i]`` to ``points[labels[i]]`` to ``out[i]``."""
    zero = np.zeros((1, points.shape[1]))
    workspace = allocate_workspace(zero, norm)
    tile, _, costs = workspace
    point_indices = make_index_range(1)
    tile[:] = 0
    for tile_start in range(0, len(X), LANE_COUNT):
        lane_count = min(LANE_COUNT, len(X) - tile_start)
        for lane in range(lane_count):
            row, point = np.uintp(tile_start + lane), np.uintp(labels[tile_start + lane])
            for column in range(len(tile)):
                tile[column, lane] = X[row, column] - points[point, column]
        compute_tile_costs(workspace, zero, point_indices, as_intp(0), as_intp(1), norm)
        simd_store(costs, 0, convert_cost_to_distance(simd_load(costs, 0), norm))
        for lane in range(lane_count):
            out[tile_start + lane] = costs[0, lane]
