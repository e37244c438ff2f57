"""The integrated classification likelihood of a partition.

The evidence is the log probability of the rows and their labels when each cluster is a Gaussian of unknown mean
and covariance. The labels are part of the data, so a cut through uniform noise gains nothing, and a cut through
one Gaussian loses.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.special import gammaln

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.statistics import compute_cluster_means

# Inverse-Wishart prior weights in rows, from a free covariance to a spherical or shared one. The best is used.
_PRIOR_WEIGHTS = (1.0, 4.0, 16.0, 64.0, 256.0, 4096.0)
_RIDGE_FRACTIONS = np.array([1, 0.3, 0.1, 0.01, 1e-4])


@dataclass(frozen=True, eq=False)
class ClusterStatistics:
    """The sufficient statistics of a partition with no empty cluster."""

    labels: Labels
    sizes: Indexes
    means: Floats
    scatter_matrices: Floats
    """Shape (k, column_count, column_count): sums of outer products about the means."""

    @cached_property
    def shared_fit(self) -> tuple[float, Floats]:
        """The log evidence if all clusters share a covariance with a spherical prior, and that covariance."""
        row_count, column_count = len(self.labels), self.means.shape[1]
        pooled = self.scatter_matrices.sum(axis=0)
        residual_dof = max(row_count - len(self.sizes), 1)
        eigenvalues = np.linalg.eigvalsh(pooled).clip(1e-12 * row_count)
        best = (-np.inf, pooled)
        for weight in _PRIOR_WEIGHTS:
            prior_dof = column_count - 1 + weight
            dof = prior_dof + residual_dof
            ridges = prior_dof * eigenvalues.mean() / residual_dof * _RIDGE_FRACTIONS
            fits = prior_dof * column_count * np.log(ridges) - dof * np.log(ridges[:, None] + eigenvalues).sum(axis=1)
            evidence = fits.max() / 2 + _compute_log_gamma_ratio(prior_dof, np.array([residual_dof]), column_count)
            if evidence > best[0]:
                best = (evidence, (pooled + ridges[fits.argmax()] * np.eye(column_count)) / dof)
        return best

    @property
    def shared_covariance(self) -> Floats:
        return self.shared_fit[1]


def compute_cluster_statistics(X: Floats, labels: Labels) -> ClusterStatistics:
    """Summarize `X`, of shape (row_count, column_count), by `labels`, which use every value from 0 to k − 1."""
    sizes = np.bincount(labels)
    means = compute_cluster_means(X, labels, len(sizes))
    order = np.argsort(labels.astype(np.int16), kind="stable")
    blocks = np.split(X[order] - np.repeat(means, sizes, axis=0), np.cumsum(sizes)[:-1])
    return ClusterStatistics(labels, sizes, means, np.array([block.T @ block for block in blocks]))


def _compute_log_gamma_ratio(prior_dof: float, counts: Floats, column_count: int) -> float:
    """Return Σ ln Γₚ((prior_dof + count) / 2) − ln Γₚ(prior_dof / 2) over `counts`, for p = `column_count`."""
    halves = (prior_dof - np.arange(column_count)) / 2
    return float((gammaln(halves + counts[:, None] / 2) - gammaln(halves)).sum())


def _compute_separate_covariance_gain(statistics: ClusterStatistics) -> float:
    """Return the evidence gained by one covariance per cluster, each with the rescaled shared one as its prior."""
    shared, scatter = statistics.shared_covariance, statistics.scatter_matrices
    column_count, residual_dof = len(shared), statistics.sizes - 1.0
    log_determinant = np.linalg.slogdet(shared)[1]
    squares = np.einsum("kij,ij->k", scatter, np.linalg.inv(shared))
    best = baseline = -(residual_dof.sum() * (log_determinant + column_count * math.log(2)) + squares.sum()) / 2
    scales = (squares + column_count) / (column_count * statistics.sizes)
    for weight in _PRIOR_WEIGHTS[:-1]:
        prior_dof = column_count - 1 + weight
        priors = log_determinant + column_count * np.log(prior_dof * scales)
        posteriors = np.linalg.slogdet(scatter + prior_dof * scales[:, None, None] * shared)[1]
        evidence = (prior_dof * priors.sum() - (prior_dof + residual_dof) @ posteriors) / 2
        # Each scale was fitted to its cluster, and is penalized as one parameter.
        penalty = np.log1p(column_count / (1 / prior_dof + 1 / residual_dof.clip(1))).sum() / 2
        best = max(best, evidence + _compute_log_gamma_ratio(prior_dof, residual_dof, column_count) - penalty)
    return best - baseline


def compute_log_evidence(statistics: ClusterStatistics, total_covariance: Floats) -> float:
    """Return the log evidence of a partition in nats, up to a constant that depends on the rows alone.

    Parameters
    ----------
    statistics : ClusterStatistics
        A partition of centered rows.
    total_covariance : ndarray of shape (column_count, column_count)
        The covariance of all rows, which is the prior covariance of the cluster means.
    """
    sizes, column_count = statistics.sizes, len(total_covariance)
    row_count, k = len(statistics.labels), len(sizes)
    covariance_term = statistics.shared_fit[0] + (_compute_separate_covariance_gain(statistics) if k > 1 else 0)
    offsets = np.trace(np.linalg.solve(total_covariance, statistics.means.T @ statistics.means))
    mean_term = -(k * np.linalg.slogdet(total_covariance)[1] + offsets + column_count * np.log(2 * sizes).sum()) / 2
    # `total_covariance` was fitted to these same rows, which biases it as a prior.
    mean_term -= k * column_count**2 * math.log(row_count) / (4 * row_count)
    label_term = gammaln(sizes + 1.0).sum() + math.lgamma(k) - math.lgamma(row_count + k)
    return float(covariance_term + mean_term + label_term)
