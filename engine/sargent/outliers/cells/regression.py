"""Forward selection and robust ridge regression for many targets at once. The first axis is the target."""

from typing import NamedTuple

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.outliers.cells.config import CELL
from sargent.outliers.cells.profiles import get_quantiles

_MIN_UNIQUE_VARIANCE = 1e-4
_EFFECT_PRIOR_ROWS = 1.0


class LinearFit(NamedTuple):
    coefficients: Floats
    """Shape (n_targets, n_regressors)."""
    residuals: Floats
    """Shape (n_targets, n_rows): leave-one-out residuals."""
    predictions: Floats


def compute_masked_quantiles(values: Floats, mask: Mask, probabilities: Floats | list[float]) -> Floats:
    """Return quantiles of each row of `values` where `mask` holds, of shape (n_probabilities, n_targets)."""
    ordered = np.sort(np.where(mask, values.astype(np.float32), np.float32(np.inf)))
    return get_quantiles(ordered, np.count_nonzero(mask, axis=1), probabilities).astype(np.float64)


def compute_masked_means(values: Floats, mask: Mask) -> Floats:
    return np.einsum("tr,tr->t", values, mask) / np.count_nonzero(mask, axis=1)


def select_terms(
    regressors: Floats, correlations: Floats, targets: Floats, mask: Mask, is_allowed: Mask, max_terms: int
) -> Indexes:
    """Choose regressors by forward selection, while the gain is near the best that noise would give, or more.

    Parameters
    ----------
    regressors : ndarray of shape (n_functions, n_rows)
        Standardized.
    correlations : ndarray of shape (n_functions, n_functions)
    targets, mask : ndarrays of shape (n_targets, n_rows)
    is_allowed : ndarray of shape (n_targets, n_functions)

    Returns
    -------
    terms : ndarray of shape (n_targets, max_terms), padded with -1
    """
    terms = np.full((len(targets), max_terms), -1)
    if not max_terms:
        return terms
    counts, indices = np.count_nonzero(mask, axis=1), np.arange(len(targets))
    centered = (targets - compute_masked_means(targets, mask)[:, None]) * mask
    covariances = centered @ regressors.T / targets.shape[1]
    residual_variances = np.einsum("tr,tr->t", centered, centered) / targets.shape[1]
    unique_variances = np.where(is_allowed, correlations.diagonal(), 0)
    penalty = np.log1p(len(regressors)) / targets.shape[1]
    factors = np.zeros((len(targets), max_terms, len(regressors)))
    for step in range(max_terms):
        gains = covariances**2 / np.where(unique_variances > _MIN_UNIQUE_VARIANCE, unique_variances, np.inf)
        best = gains.argmax(axis=1)
        is_selected = (gains[indices, best] > penalty * residual_variances + 1e-12) & (
            counts > CELL.rows_per_term * (step + 1)
        )
        if not is_selected.any():
            break
        terms[is_selected, step] = best[is_selected]
        # One step of a pivoted Cholesky factorization.
        pivots = np.sqrt(np.where(is_selected, unique_variances[indices, best], np.inf))
        explained = (factors[indices, None, :step, best] @ factors[:, :step])[:, 0]
        factors[:, step] = (correlations[best] - explained) / pivots[:, None]
        loadings = covariances[indices, best] / pivots
        covariances -= factors[:, step] * loadings[:, None]
        unique_variances -= factors[:, step] ** 2
        residual_variances -= loadings**2
    return terms


def build_design(regressors: Floats, terms: Indexes) -> Floats:
    """Return shape (n_targets, 1 + n_used_terms, n_rows): an intercept, then the terms, with zeros for padding."""
    terms = terms[:, : np.count_nonzero((terms >= 0).any(axis=0))]
    design = regressors[np.column_stack([np.zeros(len(terms), np.intp), terms])]
    design[:, 0] = 1
    design[:, 1:][terms < 0] = 0
    return design


def fit_ridge(design: Floats, targets: Floats, weights: Floats, penalties: Floats) -> LinearFit:
    """Fit weighted ridge regressions. The intercept is not penalized."""
    weighted = design * weights[:, None]
    gram = weighted @ design.mT
    slopes = np.arange(1, design.shape[1])
    gram[:, slopes, slopes] += penalties[:, None]
    inverse = np.linalg.inv(gram)
    coefficients = np.matvec(inverse, np.matvec(weighted, targets))
    predictions = np.vecmat(coefficients, design)
    leverages = np.einsum("tfr,tfr->tr", np.matmul(inverse, design, out=weighted), design) * weights
    return LinearFit(coefficients, (targets - predictions) / np.maximum(1 - leverages, 0.02), predictions)


def compute_level_medians(residuals: Floats, mask: Mask, levels: Floats, level_count: int) -> Floats:
    """Return the median residual of each row's level, or 0 where the level has too few rows in `mask`."""
    indices = _get_level_indices(np.where(mask, levels, np.nan), len(residuals), level_count)
    counts = np.bincount(indices.ravel(), minlength=len(residuals) * (level_count + 1))
    # One sort orders the levels and, within each, the residuals mapped to the open interval from -1 to 1.
    keys = np.sort(2 * indices + np.clip(residuals / (1 + np.abs(residuals)), -0.999, 0.999)).ravel()
    medians = keys[np.minimum(counts.cumsum() - (counts + 1) // 2, len(keys) - 1)] - 2 * np.arange(len(counts))
    is_usable = (counts >= CELL.min_level_rows) & (np.arange(len(counts)) % (level_count + 1) < level_count)
    medians = np.where(is_usable, medians, 0)
    return (medians / (1 - np.abs(medians)))[indices]


def _get_level_indices(levels: Floats, target_count: int, level_count: int) -> Indexes:
    """Number the levels of all targets consecutively, with one more per target for a missing level."""
    offsets = (level_count + 1) * np.arange(target_count)[:, None]
    return np.where(np.isnan(levels), level_count, levels).astype(np.intp) + offsets


def fit_level_effects(residuals: Floats, weights: Floats, levels: Floats, level_count: int) -> tuple[Floats, Floats]:
    """Return the shrunken mean residual of each level, and each row's effect estimated without that row."""
    indices = _get_level_indices(levels, len(residuals), level_count)
    weights = weights * ~np.isnan(levels)
    sums, totals = (
        np.bincount(indices.ravel(), values.ravel(), len(residuals) * (level_count + 1))
        for values in (weights * residuals, weights)
    )
    totals += _EFFECT_PRIOR_ROWS
    row_effects = (sums[indices] - weights * residuals) / (totals[indices] - weights)
    return (sums / totals).reshape(len(residuals), -1)[:, :-1], row_effects
