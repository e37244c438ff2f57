"""Layers of one neuron per cluster, whose output is the log-sum-exp of their activations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.cluster.learning_speed.similarity import compute_cauchy_similarity, normalize_rows
from sargent.compute.jit import jit_kernel, jit_reduction_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.simd.lanes import LANE_COUNT, simd_load, simd_multiply_add, simd_splat, simd_store
from sargent.compute.statistics import compute_min_spacing
from sargent.distances.euclidean import compute_squared_distances, find_nearest_euclidean

_MIN_LOG_RESPONSIBILITY = -16.0
"""A neuron whose activation is this far below the maximum gets responsibility 0."""
_CHUNK_OPERATION_COUNT = 4_000_000
MIN_VARIANCE = 1e-60
_MIN_COVARIANCE_SCALE = 1e-4
_SCALE_PRIOR_COUNT = 3


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """The result of an E step. Sums are weighted by the responsibilities."""

    mean_log_likelihood: float
    """The mean over the rows."""
    labels: Labels
    responsibility_sums: Floats
    residual_sums: Floats
    """Σ (x − center), of shape (k, columns)."""
    scatter_sums: Floats
    """Σ (x − center)(x − center)ᵀ, of shape (k, columns, columns); its trace alone for a linear layer."""

    @property
    def positive_weights(self) -> Floats:
        """`responsibility_sums`, bounded away from zero for use as divisors."""
        return np.maximum(self.responsibility_sums, 1e-9)


@jit_reduction_kernel
def _accumulate_statistics(
    X: Floats,
    activations: Floats,
    centers: Floats,
    labels: Labels,
    responsibility_sums: Floats,
    residual_sums: Floats,
    scatter_sums: Floats,
) -> float:
    k, column_count = centers.shape
    weights, residual = np.empty(k), np.empty(column_count)
    log_likelihood = 0.0
    for i in range(len(X)):
        best = 0
        for j in range(k):
            if activations[i, j] > activations[i, best]:
                best = j
        labels[i] = best
        total = 0.0
        for j in range(k):
            log_ratio = activations[i, j] - activations[i, best]
            weights[j] = 1.0 if j == best else np.exp(log_ratio) if log_ratio > _MIN_LOG_RESPONSIBILITY else 0.0
            total += weights[j]
        log_likelihood += activations[i, best] + np.log(total)
        for j in range(k):
            if weights[j] == 0:
                continue
            responsibility, squared_norm = weights[j] / total, 0.0
            responsibility_sums[j] += responsibility
            for a in range(column_count):
                residual[a] = X[i, a] - centers[j, a]
                residual_sums[j, a] += responsibility * residual[a]
                squared_norm += residual[a] * residual[a]
            if scatter_sums.shape[1] == 1:
                scatter_sums[j, 0, 0] += responsibility * squared_norm
                continue
            for a in range(column_count):
                factor = responsibility * residual[a]
                for b in range(column_count):
                    scatter_sums[j, a, b] += factor * residual[b]
    return log_likelihood


@jit_kernel
def _fill_squared_mahalanobis(X: Floats, centers: Floats, whiteners: Floats, out: Floats) -> None:
    """Compute ``out[i, j] = |whiteners[j] @ (X[i] − centers[j])|²`` for lower triangular `whiteners`."""
    k, column_count = centers.shape
    tile, residuals = np.zeros((column_count, LANE_COUNT)), np.empty((column_count, LANE_COUNT))
    squared_norms = np.empty((k, LANE_COUNT))
    for start in range(0, len(X), LANE_COUNT):
        count = min(LANE_COUNT, len(X) - start)
        for lane in range(count):
            for a in range(column_count):
                tile[a, lane] = X[start + lane, a]
        for j in range(k):
            squared_norm = simd_splat(tile, 0.0)
            for a in range(column_count):
                simd_store(residuals, a, simd_load(tile, a) - simd_splat(tile, centers[j, a]))
                whitened = simd_splat(tile, 0.0)
                for b in range(a + 1):
                    whitened = simd_multiply_add(
                        simd_load(residuals, b), simd_splat(tile, whiteners[j, a, b]), whitened
                    )
                squared_norm = simd_multiply_add(whitened, whitened, squared_norm)
            simd_store(squared_norms, j, squared_norm)
        for lane in range(count):
            for j in range(k):
                out[start + lane, j] = squared_norms[j, lane]


@dataclass(frozen=True, eq=False)
class MixtureLayer:
    centers: Floats
    effective_counts: Floats
    """Each neuron's sum of responsibilities."""
    mean_scatter: Floats
    """`SufficientStatistics.scatter_sums` divided by `effective_counts`."""

    def compute_activations(self, X: Floats) -> Floats:
        """Return the log joint density of each row and neuron, up to a constant, of shape (n_samples, k)."""
        raise NotImplementedError

    def predict_memberships(self, X: Floats) -> Floats:
        activations = self.compute_activations(X)
        return normalize_rows(np.exp(activations - activations.max(axis=1, keepdims=True)))

    def run_e_step(self, X: Floats) -> SufficientStatistics:
        """Compute the responsibilities for `X`, of shape (n_samples, n_features), and sum their statistics."""
        labels = np.empty(len(X), np.int32)

        def sum_chunk(start: int, stop: int) -> tuple[float, Floats, Floats, Floats]:
            sums = np.zeros(len(self.centers)), np.zeros(self.centers.shape), np.zeros(self.mean_scatter.shape)
            activations = self.compute_activations(X[start:stop])
            return _accumulate_statistics(X[start:stop], activations, self.centers, labels[start:stop], *sums), *sums

        size = int(np.clip(_CHUNK_OPERATION_COUNT // (self.centers.size + self.mean_scatter.size), 256, 5000))
        log_likelihood, *sums = (
            np.sum(part, axis=0) for part in zip(*map_chunks(sum_chunk, len(X), size), strict=True)
        )
        return SufficientStatistics(float(log_likelihood) / len(X), labels, *sums)

    def run_m_step(self, statistics: SufficientStatistics, center_shift: Floats, step_size: float = 1.0) -> Self:
        """Add `center_shift` to the centers, and move the other parameters toward `statistics` by `step_size`."""
        weights = statistics.positive_weights
        mean_residuals = statistics.residual_sums / weights[:, None]
        scatter = statistics.scatter_sums / weights[:, None, None] - self._compute_outer_products(mean_residuals)
        return replace(
            self,
            centers=self.centers + center_shift,
            effective_counts=self.effective_counts + step_size * (weights - self.effective_counts),
            mean_scatter=(1 - step_size) * self.mean_scatter + step_size * scatter,
        )

    def update_from_batch(self, X: Floats) -> Self:
        """Run one incremental EM step on `X`, weighting all rows seen so far equally."""
        statistics = self.run_e_step(X)
        weights = self.effective_counts + statistics.responsibility_sums
        scatter = self.mean_scatter * self.effective_counts[:, None, None] + statistics.scatter_sums
        cumulative_statistics = replace(statistics, responsibility_sums=weights, scatter_sums=scatter)
        return self.run_m_step(cumulative_statistics, statistics.residual_sums / weights[:, None])

    def _compute_outer_products(self, vectors: Floats) -> Floats:
        if self.mean_scatter.shape[1] == 1:
            return np.square(vectors).sum(axis=1)[:, None, None]
        return vectors[:, :, None] * vectors[:, None, :]

    @property
    def pooled_scatter(self) -> Floats:
        return np.einsum("j,jab->ab", self.effective_counts / self.effective_counts.sum(), self.mean_scatter)


@dataclass(frozen=True, eq=False)
class LinearLayer(MixtureLayer):
    """Neuron j has activation (wⱼ·x − |wⱼ|²/2) / variance, up to a term that all neurons share."""

    form = "linear"

    @cached_property
    def variance(self) -> float:
        return max(float(self.pooled_scatter[0, 0]) / self.centers.shape[1], MIN_VARIANCE)

    def compute_activations(self, X: Floats) -> Floats:
        squared_distances = compute_squared_distances(X, self.centers)
        return -0.5 * (squared_distances / self.variance + X.shape[1] * np.log(self.variance))

    def predict_labels(self, X: Floats) -> Labels:
        return find_nearest_euclidean(X, self.centers)

    def similarity(self, X: Floats) -> Floats:
        return compute_cauchy_similarity(compute_squared_distances(X, self.centers), self.variance * X.shape[1])


@dataclass(frozen=True, eq=False)
class QuadraticLayer(MixtureLayer):
    """Neuron j has activation biasⱼ − (x − wⱼ)ᵀ Σⱼ⁻¹ (x − wⱼ) / 2."""

    variance_floor: Floats
    """The minimum variance of each column."""
    form = "quadratic"

    @cached_property
    def covariances(self) -> Floats:
        column_count = self.centers.shape[1]
        confidence = (self.effective_counts / (self.effective_counts + column_count + 1))[:, None, None]
        diagonal = np.arange(column_count)
        # The pooled scatter is rescaled to the neuron's own size, or diffuse clusters would inflate compact ones.
        variances = self.mean_scatter[:, diagonal, diagonal] + self.variance_floor
        sizes = np.abs(variances / (np.diag(self.pooled_scatter) + self.variance_floor)).mean(axis=1)
        exponents = self.effective_counts / (self.effective_counts + _SCALE_PRIOR_COUNT)
        sizes = np.maximum(sizes, _MIN_COVARIANCE_SCALE) ** exponents
        shrunk = confidence * self.mean_scatter + (1 - confidence) * sizes[:, None, None] * self.pooled_scatter
        shrunk[:, diagonal, diagonal] = np.abs(shrunk[:, diagonal, diagonal]) * (1 + 1e-6) + self.variance_floor
        return shrunk

    @cached_property
    def whitening_matrices(self) -> Floats:
        return np.tril(np.linalg.inv(np.linalg.cholesky(self.covariances)))

    @cached_property
    def biases(self) -> Floats:
        log_determinants = np.log(np.abs(np.diagonal(self.whitening_matrices, axis1=1, axis2=2))).sum(axis=1)
        return np.log(self.effective_counts / self.effective_counts.sum()) + log_determinants

    def compute_activations(self, X: Floats) -> Floats:
        squared_distances = np.empty((len(X), len(self.centers)))
        _fill_squared_mahalanobis(X, self.centers, self.whitening_matrices, squared_distances)
        squared_distances *= -0.5
        squared_distances += self.biases
        return squared_distances

    def predict_labels(self, X: Floats) -> Labels:
        return self.compute_activations(X).argmax(axis=1).astype(np.int32)

    def similarity(self, X: Floats) -> Floats:
        # For the row's own cluster this is the squared Mahalanobis distance, so a loose cluster is not low.
        activations = self.compute_activations(X)
        squared_distances = 2 * (self.biases[activations.argmax(axis=1), None] - activations)
        return compute_cauchy_similarity(squared_distances, X.shape[1])


def initialize_linear_layer(X: Floats, centers: Floats, labels: Labels) -> LinearLayer:
    """Build a layer from `centers`, of shape (k, n_features), and the `labels` of the rows of `X`."""
    k = len(centers)
    counts = np.maximum(np.bincount(labels, minlength=k), 1e-9)
    squared_distances = np.bincount(labels, np.square(X - centers[labels]).sum(axis=1), k)
    return LinearLayer(centers, counts, (squared_distances / counts)[:, None, None])


def initialize_quadratic_layer(X: Floats, labels: Labels, k: int, variance_floor: Floats) -> QuadraticLayer:
    """Fit one Gaussian component to the rows of `X` with each of the `k` `labels`."""
    column_count = X.shape[1]
    centers, scatter = np.zeros((k, column_count)), np.zeros((k, column_count, column_count))
    counts = np.maximum(np.bincount(labels, minlength=k), 1e-9)
    for j in np.unique(labels):
        X_cluster = X[labels == j]
        centers[j] = X_cluster.mean(axis=0)
        X_cluster -= centers[j]
        scatter[j] = X_cluster.T @ X_cluster / len(X_cluster)
    return QuadraticLayer(centers, counts, scatter, variance_floor)


def compute_quantization_variance(X: Floats) -> Floats:
    """Return each column's quantization variance, which keeps a component from collapsing onto tied values."""
    spacings = compute_min_spacing(np.sort(X.T))
    return np.maximum(np.where(spacings > 0, spacings, 1.0) ** 2 / 12, MIN_VARIANCE)
