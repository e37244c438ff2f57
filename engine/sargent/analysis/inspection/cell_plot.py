"""The data of the plot that shows why a cell is wrong: its column against its best predictor."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.arrays import Floats, Indexes
from sargent.compute.sampling import sample_stratified_indices

_SAMPLE_CELLS = 200_000
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 500, 5000
_MAX_BIN_COUNT, _MIN_BIN_ROWS = 20, 30
_BAND_PROBABILITIES = (0.025, 0.5, 0.975)


@dataclass(frozen=True, eq=False)
class CellPlot:
    x_label: str
    y_label: str
    x_categories: tuple[str, ...]
    """The names at x = 0, 1, ..., or nothing if x is a number."""
    row_indices: Indexes
    points: Floats
    """Shape (n_rows, 2): a sample of the table rows `row_indices`."""
    point: Floats
    """Shape (2,): the row itself."""
    band: Floats
    """Shape (n_bins, 4): x, then the low end, the median and the high end of the middle 95% of the rows near it."""
    expected: Floats
    """Shape (3,): the low end, the expected value and the high end for this row, as in its reason."""


def build_cell_plot(result: Scores, row_index: int, extra_rows: Indexes | None = None) -> CellPlot | None:
    """Plot the number that a row's reason names. Return None if it names none.

    The x axis is the first of these whose band excludes the cell: each predictor in turn, then the expected value,
    which combines them. With no predictor it is the cluster. `extra_rows` are plotted too, and do not shape the band.
    """
    finding = result.inspect_rows(np.array([row_index]))[0]
    if finding is None or finding.column is None:
        return None
    values, all_rows = result.table.get_column(finding.column).values, result.features.row_indices
    if values is None or np.isnan(values[row_index]):
        return None
    sample_size = min(_MAX_SAMPLE_SIZE, max(_MIN_SAMPLE_SIZE, _SAMPLE_CELLS // len(result.table.columns)))
    extra_rows = np.array([], np.intp) if extra_rows is None else np.asarray(extra_rows, np.intp)[:_MAX_SAMPLE_SIZE]
    sample_rows = np.setdiff1d(
        all_rows[sample_stratified_indices(len(all_rows), sample_size)], [*extra_rows, row_index]
    )
    rows = np.concatenate([sample_rows, np.setdiff1d(extra_rows, row_index), [row_index]])
    axes: list[tuple[str, tuple[str, ...], Floats]] = []
    if finding.predictors and (checker := result.pipeline.checker) is not None:
        columns, cells = checker.columns, checker.columns.read_data(result.table).read_values(rows)
        categories = {levels.column_name: levels.names for levels in columns.categories}
        axes += [(name, categories.get(name, ()), cells[columns.names.index(name)]) for name in finding.predictors]
        expected = checker.detector.cell_model.predict_cells(cells).expected[columns.names.index(finding.column)]
        axes.append((f"expected {finding.column}", (), expected))
    else:
        axes.append(("cluster", tuple(str(cluster + 1) for cluster in range(result.k)), result.labels[rows] * 1.0))
    plots = []
    for label, names, x in axes:
        points = np.column_stack([x, values[rows]])
        is_shown = np.isfinite(points).all(axis=1)
        sample = points[: len(sample_rows)][is_shown[: len(sample_rows)]]
        if len(sample) and is_shown[-1]:
            band, limits = _compute_band(sample, bool(names)), np.array([finding.low, finding.expected, finding.high])
            plots.append(
                CellPlot(label, finding.column, names, rows[is_shown], points[is_shown], points[-1], band, limits)
            )
    return next(filter(_is_outside_band, plots), plots[0] if plots else None)


def _compute_band(points: Floats, is_categorical: bool) -> Floats:
    x, y = points[np.argsort(points[:, 0], kind="stable")].T
    bin_count = min(_MAX_BIN_COUNT, max(1, len(x) // _MIN_BIN_ROWS))
    # Equal values share a bin.
    starts = np.unique(np.searchsorted(x, x if is_categorical else x[np.arange(bin_count) * len(x) // bin_count]))
    bins = zip(np.split(x, starts[1:]), np.split(y, starts[1:]), strict=True)
    return np.array([[xs[len(xs) // 2], *np.quantile(ys, _BAND_PROBABILITIES, method="nearest")] for xs, ys in bins])


def _is_outside_band(plot: CellPlot) -> bool:
    """Return whether the row is at least half the band's width outside it."""
    low, high = (float(np.interp(plot.point[0], plot.band[:, 0], plot.band[:, edge])) for edge in (1, 3))
    return not low - (high - low) / 2 <= plot.point[1] <= high + (high - low) / 2
