"""Gaussian components, and how far outside them a row lies.

A row has two test statistics per component: its Mahalanobis distance, and its largest conditional z-score, which
finds the one wrong cell that the distance would dilute in a wide table. Each has a threshold. The row's normalized
distance is the greater ratio of statistic to threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_inner_kernel, jit_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.simd.lanes import (
    LANE_COUNT,
    simd_abs,
    simd_load,
    simd_max,
    simd_multiply_add,
    simd_select_less,
    simd_splat,
    simd_sqrt,
    simd_store,
)
from sargent.outliers.tiles import round_chunk_size, transpose_and_pad

CHUNK_OPERATION_COUNT = 20_000_000
_CHUNK_ELEMENT_COUNT = 200_000


@dataclass(frozen=True, eq=False)
class GaussianComponents:
    """The first axis of each array is the component.

    In units of `scales`, a precision matrix is ``I + Σ offset · axis · axisᵀ``.
    """

    means: Floats
    scales: Floats
    axes: Floats
    precision_eigenvalue_offsets: Floats
    thresholds: Floats
    """Shape (n_components, 2): one for each test statistic."""

    def compute_test_statistics(self, X: Floats, component_index: int = 0) -> tuple[Floats, Floats]:
        """Return the test statistics, of shape (n_rows, 2), and each cell's signed conditional z-score."""
        residuals = (X - self.means[component_index]) / self.scales[component_index]
        z_scores = residuals @ self.axes[component_index].T * self.precision_eigenvalue_offsets[component_index]
        z_scores = self.axes[component_index].T @ z_scores.T
        z_scores += residuals.T
        distances = np.sqrt(np.maximum(np.einsum("cr,rc->r", z_scores, residuals), 0))
        z_scores /= np.sqrt(self.precision_diagonals[component_index, :, None])
        return np.array([distances, np.abs(z_scores).max(axis=0)]).T, z_scores.T

    def compute_normalized_distances(self, X: Floats, early_stop_distance: float = 0.0) -> tuple[Floats, Indexes]:
        """Return each row's least normalized distance and its component, or the first at `early_stop_distance`."""
        distances, nearest = np.full(len(X), np.inf), np.zeros(len(X), np.int32)
        component_count, axis_count, column_count = self.axes.shape

        def process_chunk(start: int, stop: int) -> None:
            columns = transpose_and_pad(X[start:stop])
            _find_nearest_components(
                columns, *self._kernel_parameters, early_stop_distance, distances[start:stop], nearest[start:stop],
                np.empty((component_count + 1, columns.shape[1])), np.zeros((2, columns.shape[1]), np.uint32),
                np.zeros((column_count + axis_count, LANE_COUNT)),
            )  # fmt: skip

        map_chunks(process_chunk, len(X), self.compute_chunk_size())
        return distances, nearest

    def compute_chunk_size(self) -> int:
        row_count = CHUNK_OPERATION_COUNT // (self.means.size + self.axes[0].size + 500)
        return round_chunk_size(min(row_count, _CHUNK_ELEMENT_COUNT // len(self.means)))

    @cached_property
    def marginal_stds(self) -> Floats:
        """Each column's standard deviation in each component."""
        return self.scales * np.sqrt(self._compute_diagonals(1 / (1 + self.precision_eigenvalue_offsets) - 1))

    @cached_property
    def precision_diagonals(self) -> Floats:
        """The diagonals of the precision matrices, in units of `scales`."""
        return self._compute_diagonals(self.precision_eigenvalue_offsets)

    def _compute_diagonals(self, eigenvalue_offsets: Floats) -> Floats:
        return np.maximum(1e-12, 1 + np.einsum("ea,eac,eac->ec", eigenvalue_offsets, self.axes, self.axes))

    @cached_property
    def _kernel_parameters(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        offsets = self.precision_eigenvalue_offsets
        # The smallest precision eigenvalue bounds a distance from below without rotating the row.
        bound_factors = np.maximum(1e-12, 1 + offsets.min(axis=1, initial=0)) / self.thresholds[:, 0] ** 2
        z_factors = self.precision_diagonals**-0.5 / self.thresholds[:, 1:]
        column_parameters = np.stack([self.means, 1 / self.scales, z_factors], axis=2)
        return column_parameters, self.axes, offsets, 1 / self.thresholds[:, 0], bound_factors


def concatenate_components(parts: Sequence[GaussianComponents]) -> GaussianComponents:
    names = [field.name for field in fields(GaussianComponents)]
    return GaussianComponents(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@jit_inner_kernel
def _compute_tile_distances(
    component: int, parameters: Floats, axes: Floats, offsets: Floats, distance_factor: float, tile: Floats
) -> None:
    """Write to ``tile[0]`` the normalized distances of the rows in ``tile[:n_columns]``. The rest is scratch."""
    _, axis_count, column_count = axes.shape
    zero = simd_splat(tile, 0.0)
    for column in range(column_count):
        residual = simd_load(tile, column) - simd_splat(tile, parameters[component, column, 0])
        simd_store(tile, column, residual * simd_splat(tile, parameters[component, column, 1]))
    for axis in range(axis_count):
        total = zero
        for column in range(column_count):
            total = simd_multiply_add(simd_splat(tile, axes[component, axis, column]), simd_load(tile, column), total)
        simd_store(tile, column_count + axis, total * simd_splat(tile, offsets[component, axis]))
    squared_distance = max_ratio = zero
    for column in range(column_count):
        total = simd_load(tile, column)
        for axis in range(axis_count):
            weight = simd_splat(tile, axes[component, axis, column])
            total = simd_multiply_add(weight, simd_load(tile, column_count + axis), total)
        squared_distance = simd_multiply_add(simd_load(tile, column), total, squared_distance)
        max_ratio = simd_max(simd_abs(total) * simd_splat(tile, parameters[component, column, 2]), max_ratio)
    distance = simd_sqrt(simd_max(squared_distance, zero)) * simd_splat(tile, distance_factor)
    simd_store(tile, 0, simd_max(distance, max_ratio))


@jit_inner_kernel
def _compute_squared_norms(columns: Floats, parameters: Floats, norms: Floats) -> None:
    """Write each component's scaled squared norms to `norms`, and the index of the least to its last row."""
    tile_count, component_count = columns.shape[1] // LANE_COUNT, len(parameters)
    for tile in range(tile_count):
        least, first = simd_splat(norms, np.inf), simd_splat(norms, 0.0)
        for component in range(component_count):
            total = simd_splat(norms, 0.0)
            for column in range(len(columns)):
                mean, factor = parameters[component, column, 0], parameters[component, column, 1]
                residual = simd_load(columns, column * tile_count + tile) - simd_splat(norms, mean)
                residual = residual * simd_splat(norms, factor)
                total = simd_multiply_add(residual, residual, total)
            simd_store(norms, component * tile_count + tile, total)
            first = simd_select_less(total, least, simd_splat(norms, component), first)
            least = simd_select_less(total, least, total, least)
        simd_store(norms, component_count * tile_count + tile, first)


@jit_kernel
def _find_nearest_components(
    columns: Floats,
    parameters: Floats,
    axes: Floats,
    offsets: Floats,
    distance_factors: Floats,
    bound_factors: Floats,
    early_stop_distance: float,
    distances: Floats,
    nearest: Indexes,
    norms: Floats,
    row_lists: Indexes,
    tile: Floats,
) -> None:
    """Lower `distances` from infinity, and fill `nearest`. `norms`, `row_lists` and `tile` are scratch.

    A row tries its component of least norm first, and then the others in order, with component 0 in the position of
    that first one. Each pass collects the rows that try one component next, so that they fill whole tiles.
    """
    _compute_squared_norms(columns, parameters, norms)
    k, pending_count = len(parameters), 0
    for index in range(3 * k):
        attempt, is_swapped, count = (index - k) // 2, (index - k) % 2 == 1, 0
        component = index if index < k else 0 if is_swapped else attempt
        if index < k:
            for row in range(len(distances)):
                row_lists[0, count] = row
                count += norms[k, row] == component
        elif index == k:
            for row in range(len(distances)):
                row_lists[1, pending_count] = row
                pending_count += distances[row] > early_stop_distance
        elif attempt > 0:
            for position in range(pending_count):
                candidate = row_lists[0, count] = row_lists[1, position]
                distance = distances[candidate]
                is_possible = norms[component, candidate] * bound_factors[component] < distance * distance
                is_possible &= distance > early_stop_distance
                count += is_possible & ((norms[k, candidate] == attempt) == is_swapped)
        for start in range(0, count, LANE_COUNT):
            # Lanes past `count` keep earlier contents, and their results are dropped.
            for lane in range(min(LANE_COUNT, count - start)):
                source = row_lists[0, start + lane]
                for column in range(len(columns)):
                    tile[column, lane] = columns[column, source]
            _compute_tile_distances(component, parameters, axes, offsets, distance_factors[component], tile)
            for lane in range(min(LANE_COUNT, count - start)):
                source = row_lists[0, start + lane]
                if tile[0, lane] < distances[source]:
                    distances[source], nearest[source] = tile[0, lane], component
