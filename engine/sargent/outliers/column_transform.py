"""The coordinates of the cluster model: standardized columns, with a shifted logarithm of the skewed ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.hashing import index_distinct_rows
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import MIN_DISTINCT_ROWS, compute_min_spacing
from sargent.outliers.config import TRANSFORM
from sargent.outliers.logarithms import apply_shifted_log
from sargent.outliers.privacy import conceal_statistic

MAX_ABS_COORDINATE = 1e60
"""Coordinates are clipped here, so that sums of their squares stay finite."""
_BLOCK_ELEMENT_COUNT = 200_000
_LOG_FIT_SAMPLE_SIZE = 4000


@dataclass(frozen=True, eq=False)
class ColumnTransform:
    """Standardizes each column, then takes a shifted logarithm of the `log_columns`."""

    centers: Floats
    scales: Floats
    log_columns: Indexes
    log_origins: Floats
    tail_lengths: Floats
    """From the origin to the end of the ordinary tail; negative where the tail points down."""
    log_strengths: Floats
    extrapolation_thresholds: Floats
    """In tail lengths, where a steep line replaces the logarithm so that an extreme value stays far."""

    def standardize_columns(self, X: Floats) -> Floats:
        """The result is column-major, on which NumPy's loops are long and the kernels need no copy."""
        standardized = np.array(X, np.float64, order="F")
        with np.errstate(over="ignore"):
            standardized -= self.centers
            standardized /= self.scales
        return np.clip(standardized, -MAX_ABS_COORDINATE, MAX_ABS_COORDINATE, out=standardized)

    def apply_log_transform(self, X_standardized: Floats) -> Floats:
        if not len(self.log_columns):
            return X_standardized
        raise_if_cancelled()
        transformed = X_standardized.copy("F")
        parameters = self.log_origins, self.tail_lengths, self.log_strengths, self.extrapolation_thresholds
        for column, origin, tail, strength, limit in zip(self.log_columns, *parameters, strict=True):
            apply_shifted_log(transformed[:, column], origin, tail, strength, limit, TRANSFORM.extrapolation_slope)
        return transformed

    def transform(self, X: Floats) -> Floats:
        return self.apply_log_transform(self.standardize_columns(X))


@dataclass(frozen=True, eq=False)
class VarianceFloor:
    """The minimum variance of each column, however often its values tie within a group."""

    min_variances: Floats
    modes: Floats
    """The most frequent value of a sparse column, and NaN for the other columns."""
    non_mode_variances: Floats

    def compute_floor(self, X: Floats) -> Floats:
        is_sparse = (self.modes == X).mean(axis=0) >= TRANSFORM.min_mode_fraction
        return np.maximum(self.min_variances, np.where(is_sparse, self.non_mode_variances, 0))


def fit_column_transform(X: Floats) -> ColumnTransform:
    """Fit the standardization, with no logarithms yet."""
    centers, scales = _map_column_blocks(_estimate_center_and_scale, X)
    if (centers == X).all(axis=1).sum() >= MIN_DISTINCT_ROWS:
        # Imputed copies of a repeated row share its values, so `conceal_statistic` alone would keep them.
        centers = np.quantile(X[index_distinct_rows(X)[0]], 0.5, axis=0, method="higher")
    return ColumnTransform(conceal_statistic(centers, X), scales, np.empty(0, np.intp), *np.empty((4, 0)))


def estimate_variance_floor(X: Floats) -> VarianceFloor:
    min_variances, modes, non_mode_variances, non_mode_counts = _map_column_blocks(_compute_floor_statistics, X)
    # A few cells do not show how large a column's other values may be.
    is_thin = non_mode_counts < min(TRANSFORM.min_non_mode_count, len(X) / 10)
    non_mode_variances[is_thin] *= (TRANSFORM.min_non_mode_count / np.maximum(non_mode_counts[is_thin], 1)) ** 2
    if np.count_nonzero(is_thin & (non_mode_counts > 0)) > 1:
        # Among such columns, one that is constant in the sample is only the sparsest.
        non_mode_variances[non_mode_counts == 0] = 100.0**2
    return VarianceFloor(min_variances, modes, non_mode_variances)


def fit_log_transforms(transform: ColumnTransform, X_standardized: Floats, groups: list[Indexes]) -> ColumnTransform:
    """Add a logarithm for each column that it makes more nearly normal within the `groups` (Box-Cox criterion)."""
    stride = -(-sum(map(len, groups)) // max(_LOG_FIT_SAMPLE_SIZE, 50 * len(groups)))
    groups = [group[::stride] for group in groups]
    group_offsets = np.cumsum([0, *map(len, groups)])
    # The gain that the best of this many columns reaches by chance.
    min_gain = 2 + np.log1p(X_standardized.shape[1])
    parameters = _map_column_blocks(
        lambda columns: _select_log_parameters(columns, group_offsets, min_gain), X_standardized[np.concatenate(groups)]
    )
    origins, tail_lengths, strengths, _ = parameters
    if strengths.all():
        # Both ends of a tail are order statistics, and here they cover every column.
        starts, ends = (conceal_statistic(point, X_standardized) for point in (origins, origins + tail_lengths))
        parameters[:2] = starts, np.where((ends - starts) * tail_lengths > 0, ends - starts, tail_lengths)
    log_columns = np.flatnonzero(strengths)
    return ColumnTransform(transform.centers, transform.scales, log_columns, *parameters.take(log_columns, axis=1))


def _map_column_blocks(function: Callable[[Floats], Floats], X: Floats) -> Floats:
    """Apply `function` to transposed copies of a few columns of `X` at a time, and join the results by column."""
    width = max(1, _BLOCK_ELEMENT_COUNT // len(X))
    return np.hstack(map_chunks(lambda a, b: function(np.array(X[:, a:b].T, np.float64, order="C")), X.shape[1], width))


def _estimate_center_and_scale(columns: Floats) -> Floats:
    columns.sort()
    centers = columns[:, columns.shape[1] // 2]
    with np.errstate(over="ignore"):
        deviations = np.minimum(np.abs(columns - centers[:, None]), np.finfo(np.float64).max)
    scales = _compute_winsorized_rms(deviations) * np.sqrt((deviations > 0).mean(axis=1))
    return np.array([centers, np.where(scales > 0, scales, np.maximum(np.abs(centers), 1))])


def _compute_winsorized_rms(magnitudes: Floats) -> Floats:
    """Return the root mean square of each row's nonzero `magnitudes`, with the largest twentieth winsorized."""
    magnitudes = np.sort(magnitudes)
    nonzero_counts = np.count_nonzero(magnitudes, axis=1)
    clipped_counts = np.where(nonzero_counts > 2, np.maximum(1, nonzero_counts // 20), 0)
    caps = magnitudes[np.arange(len(magnitudes)), -1 - clipped_counts][:, None]
    fractions = np.minimum(magnitudes, caps) / np.where(caps > 0, caps, 1)
    return caps[:, 0] * np.sqrt((fractions**2).sum(axis=1) / np.maximum(nonzero_counts, 1))


def _find_modes(sorted_columns: Floats) -> Floats:
    """Return the most frequent value of each sparse column, and NaN for the others."""
    candidates = sorted_columns[:, np.linspace(0, sorted_columns.shape[1] - 1, 9).astype(int)]
    counts = np.array([(sorted_columns == value[:, None]).sum(axis=1) for value in candidates.T])
    is_sparse = counts.max(axis=0) >= max(3, TRANSFORM.min_mode_fraction * sorted_columns.shape[1])
    return np.where(is_sparse, candidates[np.arange(len(sorted_columns)), counts.argmax(axis=0)], np.nan)


def _compute_floor_statistics(columns: Floats) -> Floats:
    columns.sort()
    modes = _find_modes(columns)
    non_mode_rms = _compute_winsorized_rms(np.nan_to_num(np.abs(columns - modes[:, None])))
    # A sixth of the square puts one step, or an ordinary nonzero cell, 2.4 standard deviations out.
    min_variances = compute_min_spacing(columns) ** 2 / 6 + 1e-8
    return np.array([min_variances, modes, non_mode_rms**2 / 6, (columns != modes[:, None]).sum(axis=1)])


def _apply_signed_log(values: Floats, strength: Floats | float) -> Floats:
    """Apply an odd logarithm that maps 1 to 1."""
    return np.copysign(np.log(1 + np.abs(values * strength)), values) / np.log1p(strength)


def _select_log_parameters(columns: Floats, group_offsets: Indexes, min_gain: float) -> Floats:
    """Return the origins, tail lengths, strengths (0 for no logarithm) and extrapolation thresholds of `columns`."""
    ordered = np.sort(columns)
    modes, distinct_counts = _find_modes(ordered), 1 + np.count_nonzero(np.diff(ordered), axis=1)
    non_mode = np.sort(np.where(ordered == modes[:, None], np.inf, ordered))
    last = np.maximum((non_mode < np.inf).sum(axis=1) - 1, 0)
    non_mode[last == 0] = 0
    low, median, high = (non_mode[np.arange(len(last)), (last * level).astype(int)] for level in (0.02, 0.5, 0.98))
    is_one_sided = (modes <= low) | (modes >= high)
    low, high = np.fmin(low, modes), np.fmax(high, modes)
    is_upward = np.where(is_one_sided, modes == low, high - median > median - low)
    origins, tails = np.where(is_upward, low, high), np.where(is_upward, 1, -1) * (high - low)
    # A sparse column may have too few other cells to show their tail, which is usually long.
    is_short = last < min(TRANSFORM.min_tail_size, ordered.shape[1] / 2)
    is_sparse = is_one_sided & is_short & (distinct_counts > 2) & (high > low)
    strengths = np.where(is_sparse, TRANSFORM.sparse_log_strength, 0)
    is_asymmetric = np.abs(high + low - 2 * median) > 0.1 * (high - low)
    skewed = np.flatnonzero(is_asymmetric & (last >= TRANSFORM.min_non_mode_count) & (distinct_counts > 8) & ~is_sparse)
    if len(skewed):
        values = (columns[skewed] - origins[skewed, None]) / tails[skewed, None]
        strengths[skewed] = _select_log_strengths(values, (columns != modes[:, None])[skewed], group_offsets, min_gain)
    # The farthest value may be an extreme one that must stay far, so the second farthest sets the threshold.
    second_farthest = np.where(is_upward, ordered[:, -2:][:, 0], ordered[:, :2][:, -1])
    limits = np.maximum(np.where(is_sparse, 30, 6), 2.5 * (second_farthest - origins) / np.where(strengths, tails, 1))
    # Rounded up, so that the thresholds do not encode the second farthest values.
    return np.array([origins, tails, strengths, np.ceil(limits)])


def _select_log_strengths(values: Floats, non_mode_mask: Mask, group_offsets: Indexes, min_gain: float) -> Floats:
    masks = [_compute_trimmed_mask(values, non_mode_mask, group_offsets, trim) for trim in TRANSFORM.trim_fractions]
    baselines = np.array([_compute_log_likelihood(values, mask, group_offsets) for mask in masks])
    gains = [min_gain + TRANSFORM.min_log_gain_per_row * masks[0].sum(axis=1)]
    for strength in TRANSFORM.log_strengths:
        logarithms = _apply_signed_log(values, strength)
        log_slopes = np.log(strength / np.log1p(strength)) - np.abs(logarithms) * np.log1p(strength)
        likelihoods = [_compute_log_likelihood(logarithms, m, group_offsets) + (log_slopes * m).sum(1) for m in masks]
        gain, body_gain = likelihoods - baselines
        # A true tail skews the body too. Outliers or a small cluster to one side do not.
        gains.append(np.where(body_gain > -1, gain, -np.inf))
    return np.array([0, *TRANSFORM.log_strengths])[np.argmax(gains, axis=0)]


def _compute_trimmed_mask(values: Floats, non_mode_mask: Mask, group_offsets: Indexes, tail_fraction: float) -> Mask:
    """Select each group's cells off the mode, without `tail_fraction` of its long tail and a few at the other end."""
    masks = []
    for group in np.split(np.where(non_mode_mask, values, np.inf), group_offsets[1:-1], axis=1):
        ordered, counts = np.sort(group), (group < np.inf).sum(axis=1, keepdims=True)
        first = np.minimum(1 + (TRANSFORM.trim_fractions[0] * counts).astype(int), group.shape[1] - 1)
        last = np.maximum(counts - 2 - (tail_fraction * counts).astype(int), 0)
        masks.append((group >= np.take_along_axis(ordered, first, 1)) & (group <= np.take_along_axis(ordered, last, 1)))
    return np.hstack(masks) & non_mode_mask


def _compute_log_likelihood(columns: Floats, mask: Mask, group_offsets: Indexes) -> Floats:
    """Return the log-likelihood, up to a constant, of the cells in `mask` under one normal distribution per group."""
    values = np.where(mask, columns, 0)
    sizes, sums, squares = (np.add.reduceat(a, group_offsets[:-1], axis=1) for a in (mask * 1.0, values, values**2))
    variances = (squares - sums**2 / np.maximum(sizes, 1)) / np.maximum(sizes, 1)
    return -0.5 * (sizes * np.log(np.where(variances > 1e-9 * squares / np.maximum(sizes, 1), variances, 1))).sum(1)
