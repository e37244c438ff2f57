"""Four detectors of rows that are rare in the whole table, whatever the clusters are.

Each fails on some kind of table: a tight class of anomalies hides from its neighbors, a broken correlation
from single columns, and so on. They seldom fail together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sargent.arrays import Floats
from sargent.compute.hashing import index_distinct_rows
from sargent.compute.jit import jit_inline_kernel, jit_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.simd.lanes import (
    LANE_COUNT,
    simd_abs,
    simd_load,
    simd_max,
    simd_min,
    simd_multiply_add,
    simd_splat,
    simd_sqrt,
    simd_store,
)
from sargent.compute.statistics import MIN_DISTINCT_ROWS
from sargent.outliers.column_transform import estimate_variance_floor
from sargent.outliers.config import COMPONENT, DETECTOR
from sargent.outliers.gaussian_components import CHUNK_OPERATION_COUNT, GaussianComponents
from sargent.outliers.privacy import compute_local_means, conceal_statistic
from sargent.outliers.robust_fit import compute_leading_axes, fit_gaussian_component, fit_private_component
from sargent.outliers.tiles import round_chunk_size, transpose_and_pad

_BIN_COUNT = 65
_BINS_PER_UNIT = 4.0
_MAX_ABS_VALUE = 1e6


@dataclass(frozen=True, eq=False)
class GlobalDetectors:
    negative_log_density: Floats
    """Shape (n_columns, n_bins): the negative log of each value's tail probability, or in format 1 of its density."""
    principal_axes: Floats
    """Shape (n_axes, n_columns), of the rows with compressed tails."""
    axis_medians: Floats
    axis_weights: Floats
    """Per axis, variance over squared median deviation: high where a minority stretches the axis."""
    landmarks: Floats
    """Local means along the axes, of shape (n_subsamples, n_landmarks, n_axes)."""
    robust_component: GaussianComponents
    is_component_saturated: bool = False
    """Whether `robust_component` describes the rows with saturated tails. It does except in format 1 files."""

    def compute_scores(self, X_standardized: Floats) -> Floats:
        """Return shape (4, n_rows): per-column, principal-axis, landmark and robust Mahalanobis scores."""
        axis_count, column_count = self.principal_axes.shape

        def score_chunk(start: int, stop: int) -> Floats:
            columns = transpose_and_pad(X_standardized[start:stop])
            scores = np.empty((4, columns.shape[1]))
            positions, compressed, residuals = np.empty((3, column_count, LANE_COUNT))
            _compute_detector_scores(
                columns, *self._kernel_parameters, self.is_component_saturated / 2, scores,
                positions, compressed, residuals, np.ones((axis_count + 2, LANE_COUNT), np.float32),
            )  # fmt: skip
            np.sqrt(np.maximum(scores[1:], 0), out=scores[1:])
            return scores[:, : stop - start]

        chunk_size = round_chunk_size(CHUNK_OPERATION_COUNT // (self.principal_axes.size + 1000))
        return np.hstack(map_chunks(score_chunk, len(X_standardized), chunk_size))

    @cached_property
    def _kernel_parameters(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
        # |x - landmark|² = |x|² + |landmark|² - 2 landmark·x costs one multiplication per axis.
        squared_norms = (self.landmarks**2).sum(axis=2, keepdims=True)
        landmarks = np.concatenate([-2 * self.landmarks, squared_norms], axis=2, dtype=np.float32)
        # The kernel takes four landmarks at a time, and a repeated one does not change a minimum.
        landmarks = landmarks.take(np.arange(-(-landmarks.shape[1] // 4) * 4), axis=1, mode="wrap")
        core = self.robust_component
        robust = core.means[0], 1 / core.scales[0], core.axes[0], core.precision_eigenvalue_offsets[0]
        slopes = np.diff(self.negative_log_density)
        costs = np.stack([self.negative_log_density[:, :-1] - slopes * np.arange(_BIN_COUNT - 1), slopes], axis=2)
        return costs, self.principal_axes, self.axis_medians, self.axis_weights, landmarks, *robust


def fit_global_detectors(X_standardized: Floats, is_large_table: bool = False) -> GlobalDetectors:
    """Fit the detectors to rows in random order."""
    row_count, column_count = X_standardized.shape
    X = np.clip(X_standardized, -_MAX_ABS_VALUE, _MAX_ABS_VALUE)
    # Large values shrink toward their square root, so that one of them does not decide a distance.
    compressed = 2 * X / (1 + np.sqrt(1 + np.abs(X)))
    raise_if_cancelled()
    clipped = np.clip(compressed, -3, 3)
    axis_count = column_count if column_count <= COMPONENT.max_full_covariance_columns else DETECTOR.max_axis_count
    subsample_count, subsample_size = DETECTOR.subsample_shape
    if is_large_table:
        axis_count = min(column_count, DETECTOR.large_table_axis_count)
        subsample_count = DETECTOR.large_table_subsample_count
    first_indices, distinct_indices = index_distinct_rows(X)
    if len(first_indices) <= min(column_count, MIN_DISTINCT_ROWS * axis_count):
        # With more axes, the rows would lie in or near the subspace that the axes span.
        axis_count = max(1, len(first_indices) // MIN_DISTINCT_ROWS)
    eigenvalues, axes = compute_leading_axes(clipped - clipped.mean(axis=0), axis_count)
    raise_if_cancelled()
    projections = compressed @ axes.T
    medians, stds = conceal_statistic(np.median(projections, axis=0), projections), np.sqrt(eigenvalues / row_count)
    weights = (stds / (np.median(np.abs(projections - medians), axis=0) + 0.1 * stds + 1e-3)) ** 2
    seeds = distinct_indices[np.arange(subsample_count * min(subsample_size, max(1, row_count // 4))) % row_count]
    landmarks = compute_local_means(projections[first_indices], seeds).reshape(subsample_count, -1, len(axes))

    # Values are bounded by 2, so that a row far in several columns outranks one that is farther in only one.
    saturated = X / (1 + np.abs(X) / 2)
    floor = estimate_variance_floor(saturated)
    core = fit_gaussian_component(clipped[:2], floor.min_variances)  # A placeholder of the right shape.
    detectors = GlobalDetectors(_compute_tail_costs(X), axes.copy(), medians, weights, landmarks, core, True)
    # Concentration steps, started from the rows that are nearest to the landmarks.
    scores = detectors.compute_scores(X)[2]
    for _ in range(3):
        support = saturated[scores <= np.quantile(scores, DETECTOR.support_fraction)]
        core = fit_private_component(support, floor.compute_floor(support) + DETECTOR.covariance_ridge, saturated)
        scores = core.compute_test_statistics(saturated)[0][:, 0]
    return replace(detectors, robust_component=core)


def _compute_tail_costs(X_standardized: Floats) -> Floats:
    """Return the negative log of the two-sided tail probability of each bin, as in ECOD (Li et al., 2022)."""
    row_count, column_count = X_standardized.shape
    bins = np.rint(np.clip(X_standardized * _BINS_PER_UNIT + _BIN_COUNT // 2, 0, _BIN_COUNT - 1)).astype(np.intp)
    counts = np.bincount((bins + _BIN_COUNT * np.arange(column_count)).ravel(), minlength=_BIN_COUNT * column_count)
    histograms = counts.reshape(column_count, _BIN_COUNT)
    mid_ranks = histograms.cumsum(axis=1) - histograms / 2
    return -np.log((2 * np.minimum(mid_ranks, row_count - mid_ranks) + 1) / (row_count + 1))


@jit_inline_kernel
def _project_tile(axes: Floats, axis_index: int, tile: Floats) -> Any:
    total = simd_splat(tile, 0.0)
    for column in range(len(tile)):
        total = simd_multiply_add(simd_splat(tile, axes[axis_index, column]), simd_load(tile, column), total)
    return total


@jit_inline_kernel
def _sum_nearest_landmark_distances(landmarks: Floats, projections: Floats) -> Any:
    """Sum over the subsamples the squared distance to the nearest landmark, less the row's squared norm."""
    total = zero = simd_splat(projections, 0.0)
    for subsample in range(len(landmarks)):
        nearest = simd_splat(projections, np.inf)
        for group in range(landmarks.shape[1] // 4):
            # Four independent sums hide the latency of the multiplications.
            a = b = c = d = zero
            for axis in range(landmarks.shape[2]):
                values = simd_load(projections, axis)
                a = simd_multiply_add(simd_splat(projections, landmarks[subsample, 4 * group, axis]), values, a)
                b = simd_multiply_add(simd_splat(projections, landmarks[subsample, 4 * group + 1, axis]), values, b)
                c = simd_multiply_add(simd_splat(projections, landmarks[subsample, 4 * group + 2, axis]), values, c)
                d = simd_multiply_add(simd_splat(projections, landmarks[subsample, 4 * group + 3, axis]), values, d)
            nearest = simd_min(nearest, simd_min(simd_min(a, b), simd_min(c, d)))
        total = total + nearest
    return total


@jit_kernel
def _compute_detector_scores(
    columns: Floats,
    costs: Floats,
    axes: Floats,
    medians: Floats,
    weights: Floats,
    landmarks: Floats,
    core_mean: Floats,
    core_inverse_scales: Floats,
    core_axes: Floats,
    core_offsets: Floats,
    saturation: float,
    scores: Floats,
    positions: Floats,
    compressed: Floats,
    residuals: Floats,
    projections: Floats,
) -> None:
    """Fill `scores` with the per-column score and the squares of the others. The last four arrays are scratch.

    `costs` has the intercept and slope of the linear interpolation in each bin of each column.
    """
    # LLVM would unroll a loop over the constant `LANE_COUNT`, which only takes longer to compile.
    column_count, lane_count = positions.shape
    tile_count, zero, one = columns.shape[1] // LANE_COUNT, simd_splat(scores, 0.0), simd_splat(scores, 1.0)
    limit = simd_splat(scores, _MAX_ABS_VALUE)
    for tile in range(tile_count):
        squared_norm = axis_distance = core_distance = zero
        for column in range(column_count):
            values = simd_min(simd_max(simd_load(columns, column * tile_count + tile), zero - limit), limit)
            bins = values * simd_splat(scores, _BINS_PER_UNIT) + simd_splat(scores, _BIN_COUNT // 2)
            simd_store(positions, column, simd_min(simd_max(bins, zero), simd_splat(scores, _BIN_COUNT - 1.000001)))
            shrunken = (values + values) / (one + simd_sqrt(one + simd_abs(values)))
            simd_store(compressed, column, shrunken)
            squared_norm = simd_multiply_add(shrunken, shrunken, squared_norm)
            values = values / (one + simd_abs(values) * simd_splat(scores, saturation))
            values = (values - simd_splat(scores, core_mean[column])) * simd_splat(scores, core_inverse_scales[column])
            simd_store(residuals, column, values)
            core_distance = simd_multiply_add(values, values, core_distance)
        for axis in range(len(core_axes)):
            offset = _project_tile(core_axes, axis, residuals)
            core_distance = simd_multiply_add(offset * offset, simd_splat(scores, core_offsets[axis]), core_distance)
        for axis in range(len(axes)):
            offset = _project_tile(axes, axis, compressed)
            simd_store(residuals, axis, offset)
            offset = offset - simd_splat(scores, medians[axis])
            axis_distance = simd_multiply_add(offset * offset, simd_splat(scores, weights[axis]), axis_distance)
        for axis in range(len(axes)):
            for lane in range(LANE_COUNT):
                projections[axis, lane] = residuals[axis, lane]
        simd_store(projections, len(axes) + 1, _sum_nearest_landmark_distances(landmarks, projections))
        simd_store(scores, tile_count + tile, axis_distance)
        simd_store(scores, 2 * tile_count + tile, squared_norm)
        simd_store(scores, 3 * tile_count + tile, core_distance)
        for lane in range(lane_count):
            cost = 0.0
            for column in range(column_count):
                position = positions[column, lane]
                cost += costs[column, np.uint32(position), 0] + position * costs[column, np.uint32(position), 1]
            scores[0, tile * LANE_COUNT + lane] = cost
            scores[2, tile * LANE_COUNT + lane] += projections[len(axes) + 1, lane] / len(landmarks)
