"""Landmark spectral clustering. The leading eigenvectors are the patterns that the output layer learns fastest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
lazy from scipy import sparse
lazy from scipy.linalg import cho_solve
lazy from scipy.sparse.linalg import splu

from sargent.arrays import Floats, Labels
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.learning_speed.landmarks import LandmarkGraph
from sargent.cluster.learning_speed.similarity import normalize_rows
from sargent.compute.progress import raise_if_cancelled

_OVERSAMPLING_COUNT = 8
_INVERSE_ITERATIONS = 5
_DIAGONAL_SHIFT = 1e-7
_MAX_EXACT_LANDMARKS = 200
_DENSE_SOLVER_FILL_RATIO = 6
"""Nonzeros per landmark, divided by the neighbor count. Data of high intrinsic dimension exceeds this."""


@dataclass(frozen=True, eq=False)
class LaplacianSpectrum:
    eigenvalues: Floats
    """Of the normalized Laplacian, ascending."""
    eigenvectors: Floats
    """Shape (n_landmarks, len(eigenvalues))."""
    degrees: Floats

    def compute_partition(self, k: int, rng: np.random.Generator, use_relocation: bool = True) -> Labels | None:
        """Run k-means on the row-normalized first `k` eigenvectors. Return None if a cluster would be empty."""
        vectors = self.eigenvectors[:, :k]
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        totals = np.cumsum(self.degrees)
        resampled = vectors[np.searchsorted(totals, (np.arange(len(totals)) + 0.5) * totals[-1] / len(totals))]
        if len(np.unique(resampled, axis=0)) < k:
            return None
        model = fit_kmeans(resampled, k, seed=int(rng.integers(2**31)), use_relocation=use_relocation).model
        labels = model.predict_labels(vectors)
        return labels if np.bincount(labels, minlength=k).all() else None


def _make_linear_solver(matrix: Any, use_dense_solver: bool) -> Callable[[Floats], Floats]:
    """Factorize `matrix`. Where a sparse factorization would fill in, a dense one is several times as fast."""
    if not use_dense_solver:
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    # NumPy's factorization releases the GIL.
    upper = np.linalg.cholesky(matrix.toarray()).T
    return lambda vectors: cho_solve((upper, False), vectors, check_finite=False)


def compute_laplacian_spectrum(
    graph: LandmarkGraph, neighbor_count: int, eigenvector_count: int, rng: np.random.Generator
) -> LaplacianSpectrum:
    """Compute the `eigenvector_count` smallest eigenpairs of the normalized Laplacian of the landmarks.

    Each row of `graph` links its `neighbor_count` nearest landmarks.
    """
    neighbors, distances = graph.neighbor_indices[:, :neighbor_count], graph.neighbor_distances[:, :neighbor_count]
    landmark_count = len(graph.landmarks)
    bandwidths = np.maximum(distances.mean(axis=1, keepdims=True), 1e-300)
    affinities = normalize_rows(np.exp(-((distances / bandwidths) ** 2)))
    totals = np.bincount(neighbors.ravel(), (affinities * graph.density_weights[:, None]).ravel(), landmark_count)
    degrees: Floats = totals + 1e-6 * totals.mean()
    affinities *= np.sqrt(graph.density_weights[:, None] / degrees[neighbors])
    starts = np.arange(0, neighbors.size + 1, neighbors.shape[1])
    activations = sparse.csr_array((affinities.ravel(), neighbors.ravel(), starts), (len(neighbors), landmark_count))
    identity = sparse.eye_array(landmark_count)
    laplacian = (identity - activations.T @ activations).tocsc()
    raise_if_cancelled()
    if landmark_count <= max(_MAX_EXACT_LANDMARKS, 2 * eigenvector_count):
        basis: Floats = np.eye(landmark_count)
    else:
        # Inverse iteration on a block, since Lanczos misses the repeated eigenvalues of separate clusters.
        is_dense = laplacian.nnz > _DENSE_SOLVER_FILL_RATIO * neighbor_count * landmark_count
        solve = _make_linear_solver((laplacian + _DIAGONAL_SHIFT * identity).tocsc(), is_dense)
        basis = rng.standard_normal((landmark_count, eigenvector_count + _OVERSAMPLING_COUNT))
        for _ in range(_INVERSE_ITERATIONS):
            raise_if_cancelled()
            basis = np.linalg.qr(solve(basis)).Q
    eigenvalues, ritz_vectors = np.linalg.eigh(basis.T @ (laplacian @ basis))
    eigenvectors = cast(Floats, basis @ ritz_vectors[:, :eigenvector_count])
    return LaplacianSpectrum(np.maximum(eigenvalues[:eigenvector_count], 0), eigenvectors, degrees)
