"""A few coordinates that stand for the rows of a very wide table, so that the cluster model stays cheap."""

import math
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.jit import jit_reduction_kernel
from sargent.compute.parallel import map_chunks
from sargent.outliers.config import SKETCH
from sargent.outliers.robust_fit import compute_leading_axes

_CHUNK_CELLS = 500_000
_MAX_RESIDUAL = 1e15
_CLIP = SKETCH.max_z_score


@dataclass(frozen=True, eq=False)
class RowSketch:
    """Maps a row to its principal components, then the logs of its residual's norm and of its largest entry."""

    means: Floats
    scales: Floats
    axes: Floats
    """Shape (n_axes, n_columns), in single precision."""

    def transform(self, X: Floats) -> Floats:
        """Return shape (n_rows, n_axes + 2)."""
        return self._project_rows(X, np.empty((0, X.shape[1]), np.float32))

    def compute_residuals(self, X: Floats) -> Floats:
        """Return what the principal components leave of each standardized cell."""
        self._project_rows(X, residuals := np.empty(X.shape, np.float32))
        return residuals.astype(np.float64)

    def _project_rows(self, X: Floats, residuals: Floats) -> Floats:
        output, factors = np.empty((len(X), len(self.axes) + 2)), 1 / self.scales

        def project_chunk(start: int, stop: int) -> None:
            rows = np.ascontiguousarray(X[start:stop], np.float64)
            _project_rows(rows, self.means, factors, self.axes, output[start:stop], residuals[start:stop])

        map_chunks(project_chunk, len(X), max(1, _CHUNK_CELLS // X.shape[1]))
        return output


def fit_sketch(X: Floats) -> RowSketch:
    """Fit a sketch to the first rows of `X`, which are in random order."""
    X = X[: SKETCH.sample_size]
    ordered, trim = np.sort(X.T), 1 if len(X) > 4 else 0
    low, high = ordered[:, trim], ordered[:, -1 - trim]
    # Dividing by the trimmed range first keeps the sums of huge values finite.
    ranges = np.where(high > low, high / 2 - low / 2, np.maximum(np.abs(ordered[:, [0, -1]]).max(axis=1), 1))
    fractions = (np.clip(X, low, high) / 2 - low / 2) / ranges
    means = fractions.mean(axis=0)
    # The floor keeps an ordinary nonzero cell of a sparse column from counting as far.
    stds = np.where(high > low, np.maximum(fractions.std(axis=0), 1 / (2 * _CLIP)), 0.5)
    standardized = (fractions - means) / stds
    axis_count = min(SKETCH.max_axis_count, count_distinct_rows(X, len(X)) // SKETCH.rows_per_axis)
    eigenvalues, axes = compute_leading_axes(standardized, axis_count)
    # Noise alone gives eigenvalues up to the Marchenko-Pastur edge, and their axes do not hold for new rows.
    noise = ((standardized**2).sum() - eigenvalues.sum()) / X.size
    is_signal = eigenvalues > noise * (math.sqrt(len(X)) + math.sqrt(X.shape[1])) ** 2
    return RowSketch(low + means * ranges * 2, stds * ranges * 2, np.ascontiguousarray(axes[is_signal], np.float32))


@jit_reduction_kernel
def _project_rows(X: Floats, means: Floats, factors: Floats, axes: Floats, output: Floats, residuals: Floats) -> None:
    """Fill `output`, and `residuals` unless it is empty. The projection clips cells, so a wrong one stays alone."""
    column_count = X.shape[1]
    clipped, residual = np.empty(column_count, np.float32), np.empty(column_count, np.float32)
    for row in range(len(X)):
        for column in range(column_count):
            value = (X[row, column] - means[column]) * factors[column]
            residual[column] = min(max(value, -_MAX_RESIDUAL), _MAX_RESIDUAL)
            clipped[column] = min(max(value, -_CLIP), _CLIP)
        for axis in range(len(axes)):
            projection = np.float32(0)
            for column in range(column_count):
                projection += axes[axis, column] * clipped[column]
            for column in range(column_count):
                residual[column] -= projection * axes[axis, column]
            output[row, axis] = projection
        squared_norm = largest = np.float32(0)
        for column in range(column_count):
            squared_norm += residual[column] * residual[column]
        for column in range(column_count):
            largest = max(largest, abs(residual[column]))
        output[row, len(axes)], output[row, len(axes) + 1] = 0.5 * math.log1p(squared_norm), math.log1p(largest)
        for column in range(column_count if len(residuals) else 0):
            residuals[row, column] = residual[column]
