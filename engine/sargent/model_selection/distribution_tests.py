"""Preparation of a sample for the tests of structure, and tests of its distribution as a whole."""

import math

import numpy as np
lazy from scipy.special import ndtri

from sargent.arrays import Floats
from sargent.compute.pca import compute_principal_axes, compute_principal_subspace
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import estimate_knn_entropy
from sargent.model_selection.thresholds import THRESHOLDS

_MIN_ROWS_PER_COMPONENT = 8
_MARDIA_COMPONENT_COUNT = 8
_ENTROPY_SAMPLE_SIZE = 600


def normalize_samples(X: Floats) -> Floats:
    """Center `X` and scale it by one power of two to about 1, which keeps the order of every distance."""
    for _ in range(2):
        X = np.ldexp(X, -np.frexp(np.abs(X).max())[1], dtype=np.float64)
        X = X - X[0]
    return np.ascontiguousarray(X - X.mean(axis=0))


def dequantize_columns(X: Floats, seed: int) -> Floats:
    """Jitter each column with ties over its rounding interval, so that the levels of a rating are not clusters."""
    # A separate stream, since the table itself may have been drawn from `seed`.
    X, rng = X.copy(), np.random.default_rng(seed).spawn(1)[0]
    for column in X.T:
        raise_if_cancelled()
        levels, counts = np.unique_counts(column)
        if not 1 < len(levels) < len(X):
            continue
        # Imputed values fall between the levels, so rare values are ignored where a few levels fill the column.
        is_common = counts > max(2, len(X) / 100)
        if is_common.sum() > 1 and counts[is_common].sum() > len(X) / 2:
            levels = levels[is_common]
        column += np.diff(np.sort(levels)).min() * (rng.random(len(X)) - 0.5)
    return X


def compute_pca_scores(X: Floats, max_components: int = THRESHOLDS.max_components) -> Floats:
    """Return the scores on as many principal components as the row count supports, the first with variance 1."""
    X = X - X.mean(axis=0)
    max_components = min(max_components, max(2, len(X) // _MIN_ROWS_PER_COMPONENT))
    is_wide = X.shape[1] > 8 * THRESHOLDS.max_components
    basis = compute_principal_subspace(X, 2 * max_components, iteration_count=3) if is_wide else None
    squares, axes = compute_principal_axes(X, max_components, basis)
    return np.ascontiguousarray(X @ axes[:, squares > 1e-10 * squares[0]] / math.sqrt(squares[0] / len(X)))


def _whiten_samples(X: Floats) -> Floats:
    scores = compute_pca_scores(X, _MARDIA_COMPONENT_COUNT)
    stds = scores.std(axis=0)
    # The components of least variance hold little but the noise of ranking and rounding.
    return (scores / stds)[:, stds > 0.1]


def has_excess_kurtosis(X: Floats) -> bool:
    """Return whether Mardia's kurtosis is above a Gaussian's."""
    scores = _whiten_samples(X)
    return bool(((scores**2).sum(axis=1) ** 2).mean() > scores.shape[1] * (scores.shape[1] + 2))


def clip_tails(X: Floats) -> Floats:
    """Clip each column of `X` at `THRESHOLDS.tail_iqr_count` interquartile ranges beyond its quartiles."""
    lower, upper = np.quantile(X, [0.25, 0.75], axis=0)
    margins = np.where(upper > lower, THRESHOLDS.tail_iqr_count * (upper - lower), np.inf)
    return X.clip(lower - margins, upper + margins)


def has_two_heavy_tails(X: Floats) -> bool:
    """Return whether most columns of `X` have rows that `clip_tails` moves, on both sides."""
    clipped = clip_tails(X)
    fractions = np.minimum((clipped > X).mean(axis=0), (clipped < X).mean(axis=0))
    return bool(np.count_nonzero(fractions >= THRESHOLDS.min_tail_fraction) > X.shape[1] / 2)


def has_low_knn_entropy(X: Floats) -> bool:
    """Return whether the rows lie on curves or shells: their k-NN entropy is below that of a filled box."""
    scores = compute_pca_scores(X[:: 1 + len(X) // _ENTROPY_SAMPLE_SIZE], 3)
    scores /= scores.std(axis=0)
    row_count, column_count = scores.shape
    distances = np.abs(scores.T[:, :, None] - scores.T[:, None]).max(axis=0)
    sides = 2 * np.partition(distances, 2, axis=1)[:, 2].clip(1e-9)
    entropy = estimate_knn_entropy(sides, column_count) + math.log(row_count) - 1 + np.euler_gamma
    return bool(entropy < column_count * math.log(12) / 2 - 0.1 - 2 / math.sqrt(row_count))


def has_multivariate_skew(X: Floats) -> bool:
    """Return whether Mardia's test rejects a Gaussian copula.

    Each column is replaced by the normal scores of its ranks, which removes its own skew.
    """
    row_count = len(X)
    X = X[:, np.ptp(X, axis=0) > 0]
    ranks = X[:, :: 1 + X.shape[1] // 200].argsort(axis=0).argsort(axis=0)
    scores = _whiten_samples(ndtri((ranks + 0.5) / row_count))
    moments = (scores[:, :, None] * scores[:, None, :]).reshape(row_count, -1).T @ scores / row_count
    dof = math.comb(scores.shape[1] + 2, 3)
    return bool(row_count / 6 * (moments**2).sum() > dof + 4 * math.sqrt(2 * dof) + 5)
