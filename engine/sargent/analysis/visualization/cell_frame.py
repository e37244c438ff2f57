"""A cell plot in drawable coordinates."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.inspection.cell_plot import build_cell_plot
from sargent.analysis.result import Result
from sargent.analysis.visualization.plot_data import Axis, Points, fit_axis
from sargent.arrays import Floats, Mask

_MAX_EXTRA_ROWS = 500
_AXIS_QUANTILES = (0.002, 0.998)


@dataclass(frozen=True, eq=False)
class CellFrame:
    points: Points
    """The cell's own point is the last."""
    axes: tuple[Axis, Axis]
    x_categories: tuple[str, ...]
    band: Floats
    """Shape (n_bins, 4): x, and the low end, the median and the high end of the usual values there."""
    cell: tuple[float, float]
    expected: Floats
    """Shape (3,): the low end, the expected value and the high end for the cell's row."""


def build_cell_frame(result: Result, row_index: int, selection_mask: Mask) -> CellFrame | None:
    """Plot the faulty cell of a table row, with the first selected rows. Return None if there is no such number."""
    plot = build_cell_plot(result, row_index, np.flatnonzero(selection_mask & (result.labels >= 0))[:_MAX_EXTRA_ROWS])
    if plot is None:
        return None
    row_indices, (x, y) = plot.row_indices, plot.points.T.copy()
    # Other extreme values would compress the band to a line.
    x_range, y_range = np.quantile(plot.points, _AXIS_QUANTILES, axis=0, method="nearest").T
    x_padding = [-0.5, len(plot.x_categories) - 0.5] if plot.x_categories else []
    x_axis = fit_axis(plot.x_label, np.r_[x_range, x[-1], x_padding])
    y_axis = fit_axis(plot.y_label, np.r_[y_range, y[-1], plot.expected[np.isfinite(plot.expected)]])
    points = Points(x_axis.scale_values(x), y_axis.scale_values(y), row_indices, result.labels[row_indices])
    band, cell = plot.band / np.array([x_axis.unit, *[y_axis.unit] * 3]), (float(points.x[-1]), float(points.y[-1]))
    return CellFrame(points, (x_axis, y_axis), plot.x_categories, band, cell, y_axis.scale_values(plot.expected))
