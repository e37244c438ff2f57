"""The input transform of the networks: centering, isotropic scaling and optional dimension reduction."""

from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats
from sargent.compute.jit import jit_kernel, jit_reduction_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.pca import compute_principal_subspace

_MAX_ABS_COORDINATE = 1e100
"""Squares of this still sum without overflow."""
_BLOCK_ELEMENT_COUNT = 200_000
_POWER_ITERATIONS = 3


@jit_kernel
def _fill_standardized(X: Floats, origin: Floats, scale: float, out: Floats) -> None:
    for i in range(len(X)):
        for column in range(len(origin)):
            value = (X[i, column] - origin[column]) / scale
            out[i, column] = min(max(value, -_MAX_ABS_COORDINATE), _MAX_ABS_COORDINATE)


@jit_reduction_kernel
def _fill_projections(X: Floats, directions: Floats, out: Floats) -> None:
    for i in range(len(X)):
        for j in range(len(directions)):
            total = 0.0
            for column in range(X.shape[1]):
                total += X[i, column] * directions[j, column]
            out[j, i] = total


def compute_projections(directions: Floats, X: Floats) -> Floats:
    """Compute ``directions @ X.T``. Unlike in BLAS, the rounding of a row does not depend on its index."""
    out = np.empty((len(directions), len(X)))
    _fill_projections(X, np.ascontiguousarray(directions), out)
    return out


@dataclass(frozen=True, eq=False)
class InputTransform:
    origin: Floats
    scale: float
    components: Floats | None = None
    """Orthonormal rows, of shape (n_components, n_features), if the input is reduced."""

    def transform(self, X: Floats) -> Floats:
        points = np.empty(X.shape)
        _fill_standardized(np.require(X, np.float64, ["C", "W"]), self.origin, self.scale, points)
        if self.components is None:
            return points
        return np.ascontiguousarray(compute_projections(self.components, points).T)

    def inverse_transform(self, X_transformed: Floats) -> Floats:
        points = X_transformed if self.components is None else X_transformed @ self.components
        return self.origin + self.scale * points

    def transform_in_chunks(self, X: Floats) -> Floats:
        size = max(1, _BLOCK_ELEMENT_COUNT // X.shape[1])
        return np.concatenate(map_chunks(lambda start, stop: self.transform(X[start:stop]), len(X), size))


def fit_input_transform(sample: Floats, max_columns: int | None) -> InputTransform:
    """Fit the origin and the scale by medians, which one extreme value cannot dominate, and reduce to `max_columns`."""
    leading_rows = sample[: min(1001, max(15, _BLOCK_ELEMENT_COUNT // sample.shape[1]))]
    origin = np.sort(leading_rows, axis=0)[len(leading_rows) // 2].copy()
    half_deviations = np.abs(leading_rows / 2 - origin / 2).max(axis=1)
    if not half_deviations.any():
        half_deviations = np.abs(sample / 2 - origin / 2).max(axis=1)
    half_deviations = np.sort(half_deviations[half_deviations > 0])
    transform = InputTransform(
        origin, float(half_deviations[len(half_deviations) // 2]) if len(half_deviations) else 1.0
    )
    if max_columns is None or sample.shape[1] <= max_columns:
        return transform
    points = transform.transform_in_chunks(sample)
    points -= points.mean(axis=0)
    basis = compute_principal_subspace(points, max_columns, _POWER_ITERATIONS)
    return replace(transform, components=np.ascontiguousarray(basis.T))
