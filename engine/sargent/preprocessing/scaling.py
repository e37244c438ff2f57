"""Scaling of the matrix columns."""

from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.encoding import EncodedTable
from sargent.preprocessing.scale_constraints import build_free_scale_mask, constrain_scales

# Scaled values stay within this, so that sums of their squares cannot overflow.
_MAX_SCALED_MAGNITUDE = 1e100
_MAX_FITTED_MAGNITUDE = 1e50
_LOG_SKEWNESS_THRESHOLD = 1.0
_MAX_NEGATIVE_RATIO = 0.15
"""Negative values per positive one, up to which a column counts as an amount with some refunds or overdrafts."""


@dataclass(frozen=True, eq=False)
class Scaler:
    """scaled = (g(value) − offset) / scale, along the last axis."""

    offsets: Floats
    scales: Floats
    log_units: Floats
    """Where this is above 0, g is ln(1 + value / unit), mirrored below zero; elsewhere g is the value."""

    def select_column(self, column_index: int) -> Scaler:
        """Return the scaler of one column."""
        return Scaler(self.offsets[[column_index]], self.scales[[column_index]], self.log_units[[column_index]])

    def apply_log_transform(self, X: Floats) -> Floats:
        """Apply g to `X`, of shape (..., n_features)."""
        log_columns = np.flatnonzero(self.log_units)
        if not len(log_columns):
            return X
        X, values = X.copy(order="K"), X[..., log_columns]
        units = self.log_units[log_columns]
        X[..., log_columns] = np.copysign(np.log(np.abs(values) + units) - np.log(units), values)
        return X

    def transform(self, X: Floats) -> Floats:
        """Scale `X`, of shape (..., n_features)."""
        with np.errstate(over="ignore"):
            # Halving is exact, and keeps the difference of two huge values finite.
            scaled = self.apply_log_transform(X) * 0.5
            scaled -= self.offsets * 0.5
            scaled /= self.scales * 0.5
        return np.clip(scaled, -_MAX_SCALED_MAGNITUDE, _MAX_SCALED_MAGNITUDE, out=scaled)

    def inverse_transform(self, X_scaled: Floats) -> Floats:
        """Convert `X_scaled`, of shape (..., n_features), to the source units."""
        log_columns = np.flatnonzero(self.log_units)
        with np.errstate(over="ignore"):
            points = (X_scaled * (self.scales * 0.5) + self.offsets * 0.5) * 2
            logs = points[..., log_columns]
            points[..., log_columns] = np.copysign(np.expm1(np.abs(logs)), logs) * self.log_units[log_columns]
        return points


def fit_scaler(
    encoded_table: EncodedTable, row_indices: Indexes, method: str, use_log: bool, weights: Floats
) -> tuple[Scaler, Floats]:
    """Fit a scaler to the table rows `row_indices`, and multiply each column by its weight, unless that is 0.

    Returns
    -------
    scaler : Scaler
    scaled_stds : ndarray of shape (n_features,)
        The standard deviation of each matrix column after scaling, before the weights.
    """
    indicator_mask = encoded_table.indicator_mask
    log_units = select_log_units(encoded_table, row_indices) if use_log else np.zeros(encoded_table.feature_count)
    log_scaler = Scaler(np.zeros(encoded_table.feature_count), np.ones(encoded_table.feature_count), log_units)
    low, high, means, stds = _compute_column_statistics(encoded_table, row_indices, log_scaler)
    half_range = high / 2 - low / 2
    if method in ("standard", "auto"):
        offsets, scales = means, stds
    elif method == "minmax":
        offsets, scales = low, np.minimum(half_range, np.finfo(float).max / 2) * 2
    elif method == "robust":
        lower_quartiles, offsets, upper_quartiles = _compute_quartiles(encoded_table, row_indices, log_scaler)
        # A mostly constant column has no interquartile range.
        scales = np.where((iqr := upper_quartiles - lower_quartiles) > half_range / _MAX_FITTED_MAGNITUDE, iqr, stds)
    else:
        max_half_range = half_range[~indicator_mask].max(initial=0.0)
        # One factor for all columns changes no cluster, and keeps squares of extreme values in range.
        is_in_range = max_half_range == 0 or 1 / _MAX_FITTED_MAGNITUDE < max_half_range < _MAX_FITTED_MAGNITUDE
        scales = np.full(encoded_table.feature_count, 1.0 if is_in_range else 2.0 ** np.floor(np.log2(max_half_range)))
        offsets = np.where(np.abs(means) / _MAX_FITTED_MAGNITUDE > scales, means, 0.0)
    scales = np.where(scales >= np.finfo(float).tiny, scales, 1.0)
    scales = constrain_scales(encoded_table.encoders, scales, stds * (weights > 0), half_range, method != "none")
    with np.errstate(over="ignore"):
        weighted_scales = np.minimum(scales / np.where(weights > 0, weights, 1.0), np.finfo(float).max)
    return replace(log_scaler, offsets=np.where(indicator_mask, 0.0, offsets), scales=weighted_scales), stds / scales


def select_log_units(encoded_table: EncodedTable, row_indices: Indexes) -> Floats:
    """Return `Scaler.log_units` for the table rows `row_indices`: above 0 for each skewed number column."""
    columns = zip(
        _sample_encoded_block(encoded_table, row_indices), build_free_scale_mask(encoded_table.encoders), strict=True
    )
    return np.array([_select_log_unit(values[~np.isnan(values)]) if is_free else 0.0 for values, is_free in columns])


def _compute_column_statistics(
    encoded_table: EncodedTable, row_indices: Indexes, log_scaler: Scaler
) -> tuple[Floats, Floats, Floats, Floats]:
    """Compute each column's minimum, maximum, mean and standard deviation without overflow; zeros if it is empty."""

    def compute_chunk_range(start: int, stop: int) -> tuple[Floats, Floats]:
        values = encoded_table.encode_block(row_indices[start:stop])
        return np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)

    chunk_size = compute_chunk_size(encoded_table.feature_count)
    ranges = np.array(map_chunks(compute_chunk_range, len(row_indices), chunk_size))
    # The logarithm is monotonic, so it is applied to the two extremes alone.
    extremes = np.nan_to_num([np.fmin.reduce(ranges[:, 0]), np.fmax.reduce(ranges[:, 1])])
    low, high = log_scaler.apply_log_transform(extremes)
    midrange, half_range = low / 2 + high / 2, np.where(high / 2 > low / 2, high / 2 - low / 2, 1.0)

    def compute_chunk_sums(start: int, stop: int) -> tuple[Floats, Floats, Floats]:
        values = log_scaler.apply_log_transform(encoded_table.encode_block(row_indices[start:stop]).T).T
        values -= midrange[:, None]
        values /= half_range[:, None]
        missing_mask = np.isnan(values)
        counts = np.full(encoded_table.feature_count, float(stop - start))
        if missing_mask.any():
            values[missing_mask] = 0.0
            counts -= missing_mask.sum(axis=1)
        return counts, values.sum(axis=1), np.einsum("ij,ij->i", values, values)

    counts, sums, squared_sums = np.sum(map_chunks(compute_chunk_sums, len(row_indices), chunk_size), axis=0)
    means = sums / np.maximum(counts, 1)
    variance = np.maximum(squared_sums / np.maximum(counts, 1) - means**2, 0.0)
    return low, high, midrange + means * half_range, np.sqrt(variance) * half_range


def _sample_encoded_block(encoded_table: EncodedTable, row_indices: Indexes) -> Floats:
    sample_size = max(1_000, min(100_000, 4_000_000 // encoded_table.feature_count))
    return encoded_table.encode_block(row_indices[sample_stratified_indices(len(row_indices), sample_size)])


def _compute_quartiles(encoded_table: EncodedTable, row_indices: Indexes, log_scaler: Scaler) -> Floats:
    quartiles = np.zeros((3, encoded_table.feature_count))
    for j, values in enumerate(log_scaler.apply_log_transform(_sample_encoded_block(encoded_table, row_indices).T).T):
        raise_if_cancelled()
        if len(observed := values[~np.isnan(values)]):
            quartiles[:, j] = np.quantile(observed / 2, (0.25, 0.5, 0.75)) * 2
    return quartiles


def compute_skewness(values: Floats) -> float:
    """Compute the sample skewness; 0 if `values` is empty, constant or often negative, where no logarithm applies."""
    if not len(values) or values.min() == values.max():
        return 0.0
    if np.count_nonzero(values < 0) > _MAX_NEGATIVE_RATIO * np.count_nonzero(values > 0):
        return 0.0
    centered = values / np.abs(values).max()
    centered -= centered.mean()
    return float(np.mean(centered**2 * centered) / np.mean(centered**2) ** 1.5)


def _select_log_unit(values: Floats) -> float:
    """Return a power of ten near the small `values` if they are skewed, and 0 otherwise."""
    raise_if_cancelled()
    if compute_skewness(values) <= _LOG_SKEWNESS_THRESHOLD:
        return 0.0
    return float(10.0 ** np.floor(np.log10(np.quantile(values[values > 0], 0.05))))
