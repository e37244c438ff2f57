"""Distance kernels on tiles of `LANE_COUNT` rows.

A tile has shape (n_features, LANE_COUNT), so one vector operation handles one column of all its rows.
These kernels compute costs: the squared distance for the Euclidean norm, and the distance for the others.
"""

from typing import Any

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.jit import jit_inline_kernel, jit_inner_kernel, jit_kernel
from sargent.compute.simd.lanes import LANE_COUNT, simd_abs, simd_load, simd_splat, simd_store
from sargent.compute.simd.transpose import TRANSPOSE_ROW_COUNT, transpose_1, transpose_2, transpose_4, transpose_8
from sargent.distances.formulas.sorting_network import SORT_BLOCK_SIZE
from sargent.distances.norm_spec import NormSpec, import_formula_module
from sargent.distances.squared_euclidean import compute_tile_squared_distances
from sargent.options import DISTANCES

TileWorkspace = tuple[Floats, Floats, Floats]


@jit_kernel
def allocate_tile(dtype_template: Floats, height: int) -> Floats:
    """Allocate a (height, LANE_COUNT) array aligned to a cache line, because split loads cost twice as much."""
    buffer = np.empty(height * LANE_COUNT + 16, dtype_template.dtype)
    offset = (64 - np.intp(buffer.ctypes.data) % 64) % 64 // buffer.itemsize
    return buffer[offset : offset + height * LANE_COUNT].reshape(height, LANE_COUNT)


@jit_kernel
def make_index_range(count: int) -> Labels:
    """Return ``np.arange(count, dtype=np.int32)``, which itself takes far longer to compile."""
    indices = np.empty(count, np.int32)
    for index in range(count):
        indices[index] = index
    return indices


@jit_kernel
def allocate_workspace(points: Floats, norm: NormSpec) -> TileWorkspace:
    """Allocate a tile, a scratch buffer and a cost buffer for all `points`."""
    point_count, column_count = points.shape
    scratch_height = column_count + (len(norm.cell_columns) + 2) * norm.cell_columns.shape[1] + SORT_BLOCK_SIZE
    return (
        allocate_tile(points, column_count),
        allocate_tile(points, scratch_height),
        allocate_tile(points, point_count + 1),
    )


def _make_norm_dispatcher(distance_names: list[str]) -> Any:
    """Build a kernel that calls the `compute_norm` of the distance that ``norm.formula_index`` selects."""
    formula_index, compute_norm = (
        list(DISTANCES).index(distance_names[0]),
        import_formula_module(distance_names[0]).compute_norm,
    )
    dispatch_remaining = _make_norm_dispatcher(distance_names[1:]) if len(distance_names) > 1 else compute_norm

    def dispatch_norm(magnitudes: Floats, column_count: int, norm: NormSpec) -> Any:
        if norm.formula_index == formula_index:
            return compute_norm(magnitudes, column_count, norm)
        return dispatch_remaining(magnitudes, column_count, norm)

    return jit_inline_kernel(dispatch_norm) if len(distance_names) > 1 else compute_norm


_compute_norm = _make_norm_dispatcher([name for name in DISTANCES if name != "euclidean"])


@jit_inline_kernel
def compute_tile_costs(
    workspace: TileWorkspace, points: Floats, point_indices: Indexes, first_slot: int, stop_slot: int, norm: NormSpec
) -> None:
    """For each slot in the range, write the tile's costs to ``points[point_indices[slot]]`` to the cost buffer."""
    _dispatch_costs(norm.merge_network, workspace, points, point_indices, first_slot, stop_slot, norm)


@jit_inline_kernel
def _dispatch_costs(
    merge_network: Indexes | None,
    workspace: TileWorkspace,
    points: Floats,
    point_indices: Indexes,
    first_slot: int,
    stop_slot: int,
    norm: NormSpec,
) -> None:
    # numba removes the other branch of `argument is None`, so a Euclidean run compiles no other norm.
    if merge_network is None:
        compute_tile_squared_distances(workspace[0], points, point_indices, first_slot, stop_slot, workspace[2])
    else:
        _compute_non_euclidean_costs(workspace, points, point_indices, first_slot, stop_slot, norm)


@jit_inner_kernel
def _compute_non_euclidean_costs(
    workspace: TileWorkspace, points: Floats, point_indices: Indexes, first_slot: int, stop_slot: int, norm: NormSpec
) -> None:
    tile, magnitudes, costs = workspace
    column_count = len(tile)
    for slot in range(first_slot, stop_slot):
        for column in range(column_count):
            coordinate = simd_splat(tile, points[point_indices[slot], column])
            simd_store(magnitudes, column, simd_abs(simd_load(tile, column) - coordinate))
        simd_store(costs, slot, _compute_norm(magnitudes, column_count, norm))


@jit_inline_kernel
def fill_tile(
    tile: Floats, X: Floats, row_indices: Indexes, tile_start: int, origin: Floats, row_offsets: Indexes
) -> None:
    """Load the rows from ``row_indices[tile_start]`` on, minus `origin`, into `tile`. Padding repeats the last row.

    `row_offsets` is a scratch buffer of length ``2 * LANE_COUNT``.
    """
    column_count = len(tile)
    if tile_start + 2 * LANE_COUNT <= len(row_indices):
        for lane in range(2 * LANE_COUNT):
            row_offsets[lane] = row_indices[np.uintp(tile_start + lane)] * column_count
    else:
        for lane in range(2 * LANE_COUNT):
            row_offsets[lane] = row_indices[min(tile_start + lane, len(row_indices) - 1)] * column_count
    # A last block that would overrun the row overlaps the one before it instead.
    for lane in range(0, LANE_COUNT, TRANSPOSE_ROW_COUNT):
        if column_count >= 8:
            for column in range(0, column_count, 8):
                transpose_8(tile, X, row_offsets, origin, lane, min(column, column_count - 8))
        elif column_count >= 4:
            for column in range(0, column_count, 4):
                transpose_4(tile, X, row_offsets, origin, lane, min(column, column_count - 4))
        elif column_count >= 2:
            for column in range(column_count - 1):
                transpose_2(tile, X, row_offsets, origin, lane, column)
        else:
            transpose_1(tile, X, row_offsets, origin, lane, 0)
