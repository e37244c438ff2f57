"""One group's Gaussian component and thresholds, fitted so that the group's own outliers do not widen them."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
lazy from scipy.special import chdtri, ndtr, ndtri, stdtrit

from sargent.arrays import Floats, Mask
from sargent.compute import pca
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import MIN_DISTINCT_ROWS
from sargent.outliers.config import COMPONENT
from sargent.outliers.gaussian_components import GaussianComponents
from sargent.outliers.privacy import conceal_mean

_FOLD_COUNT = 4
_THRESHOLD_QUANTILE = 1 - COMPONENT.false_positive_rate


def fit_robust_component(X: Floats, floor: Floats, pooled_variances: Floats, sample: Floats) -> GaussianComponents:
    """Fit a component to the core of `X` and grow it outward.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
    floor, pooled_variances : ndarray of shape (n_columns,)
        The minimum variances, and those that a group of a few rows adds to its own.
    sample : ndarray of shape (n_sample_rows, n_columns)
        The rows of all groups, for `fit_private_component`.
    """
    row_count, column_count = X.shape
    null_thresholds = _compute_null_quantiles(column_count, _THRESHOLD_QUANTILE, row_count)
    if row_count < COMPONENT.min_robust_size:
        return replace(
            fit_private_component(X, floor + pooled_variances, sample), thresholds=np.array([null_thresholds])
        )
    median, variances = estimate_median_and_variance(X)
    distances: Floats = (((X - median) ** 2) / (variances + floor)).sum(axis=1)
    for _ in range(2):
        support_mask = distances <= np.quantile(distances, COMPONENT.initial_support_fraction)
        statistics = _compute_out_of_fold_statistics(X, support_mask, floor)
        distances = statistics[:, 0]
    # The core is narrower than the group, by as much as the whole group's median shows.
    inflation = np.median(statistics, axis=0) / _compute_null_quantiles(column_count, 0.5, row_count // 2)
    thresholds = null_thresholds * np.maximum(1, inflation)
    # Rows near a threshold are kept out of the fit too, or a small group would stretch to include them.
    margin = _compute_null_quantiles(column_count, COMPONENT.inlier_quantile, row_count) / null_thresholds
    for _ in range(2):
        previous_mask, support_mask = support_mask, _select_inliers(statistics, margin * thresholds)
        if not np.array_equal(support_mask, previous_mask):
            statistics = _compute_out_of_fold_statistics(X, support_mask, floor)
        thresholds = _calibrate_thresholds(statistics[_select_inliers(statistics, thresholds)], column_count)
    inliers = X[_select_inliers(statistics, margin * thresholds)]
    return replace(fit_private_component(inliers, floor, sample), thresholds=thresholds[None])


def _select_inliers(test_statistics: Floats, thresholds: Floats) -> Mask:
    """Select the rows below both thresholds, keeping at least half of all rows."""
    ratios = (test_statistics / thresholds).max(axis=1)
    return ratios <= max(1.0, float(np.median(ratios)))


def estimate_median_and_variance(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's median, and its variance with the farthest tenth of its values winsorized."""
    raise_if_cancelled()
    median = np.median(X, axis=0)
    raise_if_cancelled()
    squares = (X - median) ** 2
    # The divisor makes the estimate consistent for a normal distribution.
    return median, np.minimum(squares, np.quantile(squares, 0.9, axis=0, method="lower")).mean(axis=0) / 0.83


def compute_leading_axes(X_centered: Floats, axis_count: int) -> tuple[Floats, Floats]:
    """Return the sums of squares along the leading `axis_count` principal axes, and those axes as rows."""
    is_wide = X_centered.shape[1] > COMPONENT.max_full_covariance_columns
    basis = pca.compute_principal_subspace(X_centered, axis_count + 8, 2) if is_wide else None
    eigenvalues, axes = pca.compute_principal_axes(X_centered, axis_count, basis)
    if not is_wide:
        return eigenvalues, axes.T
    # An axis of no variance is arbitrary, and a few rows have fewer axes than were requested.
    padding = 0, axis_count - len(eigenvalues)
    return np.pad(eigenvalues, padding), np.pad(
        (axes * (eigenvalues > 1e-10 * eigenvalues.max(initial=0))).T, [padding, (0, 0)]
    )


def fit_private_component(X: Floats, floor: Floats, sample: Floats) -> GaussianComponents:
    """Like `fit_gaussian_component`, with parameters that do not determine any row of `X`.

    `sample` supplies the neighbors that `conceal_mean` needs if `X` has too few distinct rows.
    """
    component = fit_gaussian_component(X, floor)
    if count_distinct_rows(X, MIN_DISTINCT_ROWS) == MIN_DISTINCT_ROWS:
        return component
    mean, variances = conceal_mean(X, sample)
    return replace(component, means=mean[None], scales=np.sqrt(variances + floor)[None])


def fit_gaussian_component(X: Floats, floor: Floats) -> GaussianComponents:
    """Fit one component to all rows of `X`, with `floor` added to the variances and thresholds of 1."""
    raise_if_cancelled()
    mean, column_count, degrees_of_freedom = X.mean(axis=0), X.shape[1], max(1, len(X) - 1)
    residuals = X - mean
    scales = np.sqrt(np.einsum("rc,rc->c", residuals, residuals) / degrees_of_freedom + floor)
    residuals /= scales * math.sqrt(degrees_of_freedom)
    # Duplicates must not raise the rank, or the axes would span the few distinct rows.
    if column_count > COMPONENT.max_full_covariance_columns:
        distinct_count = count_distinct_rows(X, COMPONENT.rows_per_factor * COMPONENT.max_factor_count)
        axes, offsets, unique_stds = _fit_factor_model(residuals, distinct_count // COMPONENT.rows_per_factor)
        scales = scales * unique_stds
    else:
        min_count = max(column_count + 1, MIN_DISTINCT_ROWS)
        is_full_rank = count_distinct_rows(X, min_count) == min_count
        eigenvalues, vectors = np.linalg.eigh(_shrink_correlations(residuals) if is_full_rank else np.eye(column_count))
        axes, offsets = vectors.T, 1 / eigenvalues - 1
    return GaussianComponents(mean[None], scales[None], np.array([axes], order="C"), offsets[None], np.ones((1, 2)))


def _shrink_correlations(X_normalized: Floats) -> Floats:
    """Return the correlations of unit-norm columns, shrunk as by Schäfer and Strimmer (2005)."""
    row_count, column_count = X_normalized.shape
    correlations = X_normalized.T @ X_normalized
    np.fill_diagonal(correlations, 0)
    noise = (((1 - correlations**2) ** 2).sum() - column_count) / row_count
    shrinkage = np.clip(noise / max((correlations**2).sum(), 1e-12), 0.002 + (column_count / row_count) ** 2, 1)
    return (1 - shrinkage) * correlations + np.eye(column_count)


def _fit_factor_model(X_normalized: Floats, max_factor_count: int) -> tuple[Floats, Floats, Floats]:
    """Return the axes and precision eigenvalue offsets, in units of the third result: the unique deviations."""
    row_count, column_count = X_normalized.shape
    eigenvalues, leading_axes = compute_leading_axes(X_normalized, COMPONENT.max_factor_count)
    remainder = max(0.0, float(np.einsum("rc,rc->", X_normalized, X_normalized) - eigenvalues.sum()))
    noise = min(1.0, remainder / (column_count - len(eigenvalues)) / max(0.05, 1 - len(eigenvalues) / row_count))
    # Noise alone gives eigenvalues up to the Marchenko-Pastur edge.
    edge = noise * (1 + math.sqrt(column_count / row_count)) ** 2
    factors = np.flatnonzero(eigenvalues > edge)[:max_factor_count]
    loadings = leading_axes[factors] * np.sqrt(eigenvalues[factors] - edge)[:, None]
    unique_stds = np.sqrt(np.maximum(1 - (loadings**2).sum(axis=0), 0.02))
    axes, variances = np.zeros_like(leading_axes), np.zeros_like(eigenvalues)
    if len(factors):
        variances[: len(factors)], axes[: len(factors)] = compute_leading_axes(loadings / unique_stds, len(factors))
    return axes, 1 / (1 + variances) - 1, unique_stds


def _compute_out_of_fold_statistics(X: Floats, inlier_mask: Mask, floor: Floats) -> Floats:
    """Return each row's test statistics under a component fitted to the inliers.

    With few rows per column a component overfits, so each row is then tested by one that was fitted without it.
    """
    if len(X) >= COMPONENT.in_sample_rows_per_column * min(X.shape[1], COMPONENT.max_full_covariance_columns):
        return fit_gaussian_component(X[inlier_mask], floor).compute_test_statistics(X)[0]
    statistics, folds = np.empty((len(X), 2)), np.cumsum(inlier_mask) % _FOLD_COUNT
    for fold in range(_FOLD_COUNT):
        is_tested = folds == fold
        component = fit_gaussian_component(X[inlier_mask & ~is_tested], floor)
        statistics[is_tested] = component.compute_test_statistics(X[is_tested])[0]
    return statistics


def _calibrate_thresholds(test_statistics: Floats, column_count: int) -> Floats:
    """Return the null thresholds, raised by as much as `test_statistics` are larger and heavier-tailed."""
    row_count = len(test_statistics)
    null_median, null_high = (_compute_null_quantiles(column_count, level, row_count * 3 // 4) for level in (0.5, 0.9))
    median, high = np.quantile(test_statistics, [0.5, 0.9], axis=0)
    # Tied columns add nothing to most rows, which is no sign of a heavy tail.
    median = np.maximum(median, 0.8 * null_median)
    null_ratio = null_high / null_median
    sampling_error = null_ratio ** (1 / math.sqrt(row_count))
    scale_inflation = np.maximum(1, high / null_high / sampling_error)
    tail_inflation = np.clip(high / median / null_ratio / sampling_error**3, 1, COMPONENT.max_tail_inflation)
    return _compute_null_quantiles(column_count, _THRESHOLD_QUANTILE, row_count) * scale_inflation * tail_inflation


@lru_cache(256)
def _compute_null_quantiles(column_count: int, probability: float, fit_row_count: int) -> Floats:
    """Return the quantiles of both test statistics for normal rows, under a fit to `fit_row_count` rows."""
    z_score = ndtri((1 + probability ** (1 / column_count)) / 2)
    root_mean_square = math.sqrt(chdtri(column_count, 1 - probability) / column_count)
    # The scales are estimated, so convert each normal quantile to that of Student's t.
    degrees_of_freedom = max(fit_row_count, COMPONENT.min_robust_size) - 1
    return -stdtrit(degrees_of_freedom, ndtr([-root_mean_square, -z_score])) * [math.sqrt(column_count), 1]
