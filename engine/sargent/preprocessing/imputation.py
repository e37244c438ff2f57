"""Conditional-mean imputation about local centroids.

The column mean would put an incomplete row between the clusters, where it would score as an outlier. So a row starts
from the nearest of several centroids, and is corrected by regression on its observed values.
"""

from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.compute.hashing import count_distinct_rows, index_distinct_rows
from sargent.compute.jit import jit_kernel
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import MIN_DISTINCT_ROWS
from sargent.distances.distance import make_distance
from sargent.outliers.privacy import conceal_statistic

# Wider tables use the centroid alone, because the cost of a row is cubic in its missing values.
_MAX_COVARIANCE_COLUMNS = 300
_MIN_CENTROIDS, _MAX_CENTROIDS, _ROWS_PER_CENTROID = 4, 40, 25
_FIT_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class Imputer:
    """Estimates a missing value from the other values of its row, within the range of its column."""

    centroids: Floats
    """Shape (n_centroids, n_features)."""
    column_stds: Floats
    lower_bounds: Floats
    upper_bounds: Floats
    precision: Floats | None = None
    """The inverse covariance of rows about their centroids, in units of `column_stds`."""

    def impute_missing(self, X: Floats) -> Floats:
        """Return a copy of `X`, of shape (n_samples, n_features), with each NaN replaced."""
        centroids = self.centroids[self.find_nearest_centroids(X)]
        expected = centroids + self.compute_residuals(X, centroids) * self.column_stds
        return np.where(np.isnan(X), expected.clip(self.lower_bounds, self.upper_bounds), X)

    def find_nearest_centroids(self, X: Floats) -> Indexes:
        """Return the index of the centroid nearest to each row, over its observed values."""
        standardized = (X.clip(self.lower_bounds, self.upper_bounds) - self.lower_bounds) / self.column_stds
        centroids, observed_mask = (self.centroids - self.lower_bounds) / self.column_stds, ~np.isnan(X)
        products = np.where(observed_mask, standardized, 0.0) @ centroids.T
        return (observed_mask.astype(float) @ (centroids**2).T - 2 * products).argmin(axis=1)

    def compute_residuals(self, X: Floats, row_centroids: Floats) -> Floats:
        """Compute the standardized residuals of `X`, with the conditional mean for each missing one."""
        offsets = X.clip(self.lower_bounds, self.upper_bounds) - row_centroids
        residuals = np.ascontiguousarray(offsets / self.column_stds)
        if self.precision is None or not np.isnan(residuals).any():
            return np.nan_to_num(residuals)
        _impute_conditional_means(residuals, self.precision)
        return residuals


def fit_imputer(X: Floats) -> Imputer:
    """Fit an imputer to `X`, of shape (n_samples, n_features), which may hold NaN."""
    row_count, column_count = X.shape
    observed_mask, zero_filled = ~np.isnan(X), np.nan_to_num(X)
    means = zero_filled.sum(axis=0) / np.maximum(observed_mask.sum(axis=0), 1)
    mean_filled = np.where(observed_mask, X, means)
    stds = np.where((stds := mean_filled.std(axis=0)) > 0, stds, 1.0)
    centroids = _initialize_centroids((mean_filled - means) / stds, observed_mask) * stds + means
    bounds = conceal_statistic(mean_filled.min(axis=0), X), conceal_statistic(mean_filled.max(axis=0), X)
    imputer = Imputer(centroids, stds, *bounds)
    distinct_mask = np.isin(np.arange(row_count), index_distinct_rows(X)[0])
    for _ in range(_FIT_ITERATIONS):
        raise_if_cancelled()
        labels = _drop_small_centroids(imputer, X[distinct_mask]).find_nearest_centroids(X)
        memberships = (labels == np.unique(labels)[:, None]).astype(float)
        counts = memberships @ observed_mask
        reliable_mask = counts > memberships.sum(axis=1, keepdims=True) * observed_mask.mean(axis=0) / 4
        reliable_mask &= (memberships * distinct_mask) @ observed_mask >= MIN_DISTINCT_ROWS
        centroids = np.where(reliable_mask, memberships @ zero_filled / np.maximum(counts, 1), means)
        imputer = replace(imputer, centroids=_impute_centroids_from_neighbors(centroids, reliable_mask, stds))
    # Copies of one row with different missing cells count as distinct, and their mean is that row.
    imputer = replace(imputer, centroids=np.array([conceal_statistic(centroid, X) for centroid in imputer.centroids]))
    row_centroids = imputer.centroids[imputer.find_nearest_centroids(X)]
    for _ in range(_FIT_ITERATIONS if column_count <= _MAX_COVARIANCE_COLUMNS else 0):
        raise_if_cancelled()
        residuals = imputer.compute_residuals(X, row_centroids)
        covariance = residuals.T @ residuals / row_count
        # The ridge grows with columns per row, which shrinks chance correlations.
        ridge = (covariance.diagonal() + 1e-6) * (0.01 + column_count / row_count / 2) + 1e-6
        imputer = replace(imputer, precision=np.linalg.inv(covariance + np.diag(ridge)))
    return imputer


def _drop_small_centroids(imputer: Imputer, distinct_rows: Floats) -> Imputer:
    """Keep the centroids that are nearest to `MIN_DISTINCT_ROWS` of `distinct_rows`, or else the largest."""
    row_counts = np.bincount(imputer.find_nearest_centroids(distinct_rows), minlength=len(imputer.centroids))
    return replace(imputer, centroids=imputer.centroids[row_counts >= min(MIN_DISTINCT_ROWS, int(row_counts.max()))])


def _impute_centroids_from_neighbors(centroids: Floats, reliable_mask: Mask, column_stds: Floats) -> Floats:
    """Replace each unreliable coordinate of a centroid by that of the nearest centroid where it is reliable."""
    imputed = centroids.copy()
    for index in np.flatnonzero(~reliable_mask.all(axis=1)):
        common_mask = reliable_mask & reliable_mask[index]
        squared_distances = (((centroids - centroids[index]) / column_stds) ** 2 * common_mask).sum(axis=1)
        neighbors = np.argsort((squared_distances + 1e-6) / np.maximum(common_mask.sum(axis=1), 1e-12), kind="stable")
        missing_columns = np.flatnonzero(~reliable_mask[index])
        imputed[index, missing_columns] = centroids[
            neighbors[reliable_mask[neighbors][:, missing_columns].argmax(axis=0)], missing_columns
        ]
    return imputed


def _initialize_centroids(X_standardized: Floats, observed_mask: Mask) -> Floats:
    """Run k-means on the more complete half of the rows, since the mean-filled others lie between the clusters."""
    observed_counts = observed_mask.sum(axis=1)
    X = X_standardized[observed_counts >= np.median(observed_counts)]
    k = count_distinct_rows(X, max(_MIN_CENTROIDS, min(_MAX_CENTROIDS, len(X_standardized) // _ROWS_PER_CENTROID)))
    return fit_kmeans(X, k, make_distance("euclidean", X.shape[1]), use_relocation=False).model.centers


@jit_kernel
def _impute_conditional_means(residuals: Floats, precision: Floats) -> None:
    """Replace the missing part x of each row, in place, by the solution of P[x, x]·x = −P[x, observed]·observed."""
    column_count = residuals.shape[1]
    missing_columns = np.empty(column_count, np.int64)
    system = np.empty((column_count, column_count + 1))
    for i in range(len(residuals)):
        missing_count = 0
        for j in range(column_count):
            if np.isnan(residuals[i, j]):
                residuals[i, j] = 0.0
                missing_columns[missing_count] = j
                missing_count += 1
        for a in range(missing_count):
            right_side = 0.0
            for j in range(column_count):
                right_side -= precision[missing_columns[a], j] * residuals[i, j]
            system[a, missing_count] = right_side
            for b in range(missing_count):
                system[a, b] = precision[missing_columns[a], missing_columns[b]]
        # The system is positive definite, so elimination needs no pivoting.
        for a in range(missing_count):
            for b in range(a + 1, missing_count):
                factor = system[b, a] / system[a, a]
                for c in range(a, missing_count + 1):
                    system[b, c] -= factor * system[a, c]
        for a in range(missing_count - 1, -1, -1):
            value = system[a, missing_count]
            for b in range(a + 1, missing_count):
                value -= system[a, b] * residuals[i, missing_columns[b]]
            residuals[i, missing_columns[a]] = value / system[a, a]
