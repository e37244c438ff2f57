"""Principal component analysis of centered rows."""

import numpy as np

from sargent.arrays import Floats
from sargent.compute.progress import raise_if_cancelled


def compute_principal_subspace(X_centered: Floats, component_count: int, iteration_count: int) -> Floats:
    """Approximate the span of the leading principal axes without forming a covariance matrix.

    This is randomized subspace iteration (Halko, Martinsson and Tropp, 2011) with a fixed seed.

    Parameters
    ----------
    X_centered : ndarray of shape (n_samples, n_features)
    component_count, iteration_count : int

    Returns
    -------
    basis : ndarray of shape (n_features, min(component_count, n_samples, n_features))
        Orthonormal columns.
    """
    basis = np.random.default_rng(0).standard_normal((X_centered.shape[1], min(component_count, *X_centered.shape)))
    for _ in range(iteration_count):
        raise_if_cancelled()
        scores = np.linalg.qr(X_centered @ basis).Q
        raise_if_cancelled()
        basis = np.linalg.qr(X_centered.T @ scores).Q
    return basis


def compute_principal_axes(
    X_centered: Floats, component_count: int, basis: Floats | None = None
) -> tuple[Floats, Floats]:
    """Compute the leading eigenpairs of the scatter matrix.

    Parameters
    ----------
    X_centered : ndarray of shape (n_samples, n_features)
    component_count : int
        Maximum number of axes.
    basis : ndarray of shape (n_features, n_basis), optional
        Restricts the axes to this subspace, such as one from `compute_principal_subspace`.

    Returns
    -------
    sums_of_squares : ndarray of shape (n_components,)
        Non-negative, in descending order.
    axes : ndarray of shape (n_features, n_components)
        Orthonormal columns.
    """
    scores = X_centered if basis is None else X_centered @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(scores.T @ scores)
    axes = eigenvectors[:, ::-1][:, :component_count]
    return np.maximum(eigenvalues[::-1][:component_count], 0.0), axes if basis is None else basis @ axes
