"""Decision boundaries of any model, on a grid."""

from collections.abc import Callable

import numpy as np

from sargent.arrays import Floats, Labels

_COARSE_CELL_SIZE = 6


def find_boundary_points(
    label_points: Callable[[Floats, Floats], Labels],
    left: float,
    bottom: float,
    x_step: float,
    y_step: float,
    width: int,
    height: int,
) -> tuple[Floats, Floats]:
    """Return x and y of the points of a `width` × `height` grid whose cluster differs from that of a neighbor.

    A coarse grid is labelled first. Only its cells that a boundary crosses are labelled at full resolution.
    """

    def predict_grid_labels(x: Floats, y: Floats) -> Labels:
        x, y = np.broadcast_arrays(x, y)
        return label_points(left + x.ravel() * x_step, bottom + y.ravel() * y_step).reshape(y.shape)

    x_edges, y_edges = (np.arange(0.0, size + _COARSE_CELL_SIZE, _COARSE_CELL_SIZE) for size in (width, height))
    coarse = predict_grid_labels(x_edges, y_edges[:, None])
    corner = coarse[:-1, :-1]
    rows, columns = np.nonzero((corner != coarse[1:, :-1]) | (corner != coarse[:-1, 1:]) | (corner != coarse[1:, 1:]))
    if not len(rows):
        return np.empty(0), np.empty(0)
    x, y, offsets = x_edges[columns], y_edges[rows], np.arange(_COARSE_CELL_SIZE + 1.0)
    fine = predict_grid_labels(x[:, None, None] + offsets, y[:, None, None] + offsets[:, None])
    cells, rows, columns = np.nonzero((fine[:, :-1, :-1] != fine[:, 1:, :-1]) | (fine[:, :-1, :-1] != fine[:, :-1, 1:]))
    return left + (x[cells] + columns + 0.5) * x_step, bottom + (y[cells] + rows + 0.5) * y_step
