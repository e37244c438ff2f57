"""Principal components."""

from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Mask
from sargent.compute.blocks import build_matrix_in_chunks
from sargent.compute.pca import compute_principal_axes, compute_principal_subspace
from sargent.compute.sampling import sample_stratified_indices

_MAX_EXACT_COLUMNS = 400
_POWER_ITERATIONS = 6


@dataclass(frozen=True, eq=False)
class PrincipalComponents:
    """A fitted PCA, or a selection of columns, whose axes are columns of the identity."""

    mean: Floats
    axes: Floats
    """Orthonormal columns, of shape (n_features, n_components)."""
    explained_variance_ratio: Floats

    @property
    def used_mask(self) -> Mask:
        """The features on which some axis depends."""
        return self.axes.any(axis=1)

    def transform(self, X: Floats) -> Floats:
        """Project `X`, of shape (n_features,) or (n_samples, n_features), on the axes."""
        if X.ndim == 1:
            return (X - self.mean) @ self.axes
        shape = len(X), self.axes.shape[1]
        return build_matrix_in_chunks(lambda start, stop: (X[start:stop] - self.mean) @ self.axes, *shape, X.shape[1])

    def inverse_transform(self, X_projected: Floats) -> Floats:
        """Map `X_projected`, of shape (..., n_components), back to the features."""
        return X_projected @ self.axes.T + self.mean


def fit_projection(
    X: Floats, fit_mask: Mask, used_mask: Mask, component_count: int | None
) -> PrincipalComponents | None:
    """Fit the map to the columns in `used_mask`, or to fewer of their principal components. None is the identity."""
    used_count = int(used_mask.sum())
    if component_count is not None and component_count < used_count:
        return fit_pca(X, fit_mask, component_count, used_mask)
    if used_mask.all():
        return None
    variances = (sample := _sample_fit_rows(X, fit_mask, 1_000)).var(axis=0)
    axes = np.ascontiguousarray(np.eye(len(used_mask))[:, used_mask])
    return PrincipalComponents(sample.mean(axis=0), axes, variances[used_mask] / (variances.sum() or 1.0))


def _sample_fit_rows(X: Floats, fit_mask: Mask, sample_size: int) -> Floats:
    return X[sample_stratified_indices(len(X), sample_size, fit_mask)]


def fit_pca(X: Floats, fit_mask: Mask, component_count: int, used_mask: Mask | None = None) -> PrincipalComponents:
    """Fit `component_count` ≤ n_features components to a sample of `X[fit_mask]`, in the columns of `used_mask`."""
    sample = _sample_fit_rows(X, fit_mask, max(1_000, 2 * component_count, min(50_000, 4_000_000 // X.shape[1])))
    mean, used_mask = sample.mean(axis=0), np.ones(X.shape[1], bool) if used_mask is None else used_mask
    sample = (sample - mean)[:, used_mask]
    if len(sample) < component_count:  # Rows of zeros allow as many axes as requested.
        sample = np.pad(sample, ((0, component_count - len(sample)), (0, 0)))
    is_exact = X.shape[1] <= _MAX_EXACT_COLUMNS
    basis = None if is_exact else compute_principal_subspace(sample, component_count + 10, _POWER_ITERATIONS)
    sums_of_squares, axes = compute_principal_axes(sample, component_count, basis)
    # The sign of an axis is arbitrary; fixing it keeps a plot from flipping between runs.
    all_axes = np.zeros((X.shape[1], component_count))
    all_axes[used_mask] = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(component_count)])
    return PrincipalComponents(mean, all_axes, sums_of_squares / (np.einsum("ij,ij->", sample, sample) or 1.0))
