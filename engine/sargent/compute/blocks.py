"""Chunked row access, which bounds memory use and allows cancellation."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.parallel import DEFAULT_CHUNK_SIZE, map_chunks


def compute_chunk_size(column_count: int) -> int:
    """Return the number of rows of `column_count` values per chunk, so that its temporaries stay in the CPU cache."""
    return max(256, min(DEFAULT_CHUNK_SIZE, (1 << 17) // max(column_count, 1)))


def to_slice_if_contiguous(row_indices: Indexes) -> Indexes | slice:
    """Convert ascending `row_indices` to a slice if they are consecutive, which avoids a gather."""
    if len(row_indices) and row_indices[-1] - row_indices[0] + 1 == len(row_indices):
        return slice(int(row_indices[0]), int(row_indices[-1]) + 1)
    return row_indices


def build_matrix_in_chunks(
    compute_chunk: Callable[[int, int], Floats], row_count: int, column_count: int, working_column_count: int = 0
) -> Floats:
    """Assemble a matrix from chunks that are computed in parallel.

    Parameters
    ----------
    compute_chunk : callable
        Maps ``(start, stop)`` to those rows of the matrix.
    row_count, column_count : int
    working_column_count : int
        Width of the temporaries of `compute_chunk`, if they are wider than the matrix.

    Returns
    -------
    matrix : ndarray of shape (row_count, column_count)
    """
    matrix = np.empty((row_count, column_count))

    def fill_chunk(start: int, stop: int) -> None:
        matrix[start:stop] = compute_chunk(start, stop)

    map_chunks(fill_chunk, row_count, compute_chunk_size(max(column_count, working_column_count)))
    return matrix


def hide_read_only_flag(X: Floats) -> Floats:
    """Return a view of `X` that is flagged as writable. Nothing may write to it.

    numba gives a read-only array a type of its own, and would compile every kernel again for it.
    """
    if X.flags.writeable:
        return X
    interface = X.__array_interface__ | {"data": (X.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=X))


def take_rows(X: Floats, row_mask: Mask) -> Floats:
    """Return ``X[row_mask]``, or `X` itself if every row is selected."""
    if row_mask.all():
        return X
    indices = np.flatnonzero(row_mask)
    selected = np.empty((len(indices), X.shape[1]))
    # In the default mode, NumPy buffers `out`.
    map_chunks(lambda start, stop: X.take(indices[start:stop], 0, selected[start:stop], "clip"), len(indices))
    return selected
