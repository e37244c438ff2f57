"""The cell model of a whole table: blocks of number columns that share the category columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.blocks import to_slice_if_contiguous
from sargent.compute.parallel import map_chunks
from sargent.outliers.cells.config import CELL, get_capacity
from sargent.outliers.cells.fitting import fit_block
from sargent.outliers.cells.kernels import MIN_EVIDENCE, score_cells
from sargent.outliers.cells.parameters import BlockParameters, ColumnProfiles
from sargent.outliers.cells.profiles import (
    count_off_grid,
    get_input_columns,
    inverse_transform_values,
    transform_values,
)

_BLOCK_COLUMNS = 128
"""A cell is predicted only from the number columns of its own block, which keeps the work linear in the columns."""
_CHUNK_CELLS = 100_000
_RANGE_PROBABILITY = 0.95
_MAX_OVERSHOOT = 0.25
"""How far a range extends from the expected value beyond the column's bounds, as a fraction of those bounds."""
_MAX_PREDICTORS = 3
_MIN_PREDICTOR_FRACTION = 0.08


@dataclass(frozen=True, eq=False)
class CellData:
    """Views of a table's columns. Nothing is copied until rows are read."""

    numbers: Sequence[Floats] | Floats
    """One array per column, with NaN for a missing cell."""
    codes: Sequence[Labels] = ()
    """One array per category column, with -1 for a missing cell."""
    code_levels: Sequence[Floats] = ()
    """For each category column, the level of each code, most frequent first, or NaN. The last entry serves -1."""

    def read_values(self, rows: Indexes | slice, columns: slice = slice(None)) -> Floats:
        """Return the number `columns` and then all levels of `rows`, of shape (n_columns, n_rows)."""
        if isinstance(self.numbers, np.ndarray) and not self.codes:
            # For the transpose of a row-major matrix, a compact copy first makes the transposition fit the cache.
            return np.ascontiguousarray(self.numbers[columns, rows].copy("K"), np.float64)
        levels = [levels[codes[rows]] for codes, levels in zip(self.codes, self.code_levels, strict=True)]
        return np.array([*(column[rows] for column in self.numbers[columns]), *levels], np.float64)


class CellPredictions(NamedTuple):
    """Arrays of shape (n_numbers, n_rows), in the columns' units. NaN where a column is not modelled."""

    evidence: Floats
    """The log-likelihood ratio that each cell is wrong."""
    expected: Floats
    lows: Floats
    highs: Floats
    """The central 95% of the predictive distribution."""


class ColumnConditionals(NamedTuple):
    """The arrays of `Conditionals` that have the same shape in every block."""

    is_modelled: Mask
    uses_log: Mask
    degrees_of_freedom: Floats
    marginal_medians: Floats
    marginal_widths: Floats


@dataclass(frozen=True, eq=False)
class CellModel:
    blocks: tuple[BlockParameters, ...]

    @cached_property
    def number_count(self) -> int:
        return sum(len(block.profiles.centers) for block in self.blocks)

    def compute_evidence(self, data: CellData, rows: Indexes) -> Floats:
        """Return the greatest evidence of a wrong cell in each of the ascending `rows`."""
        evidence, no_details = np.full(len(rows), MIN_EVIDENCE), np.empty((0, 0, 0))

        def score_chunk(start: int, stop: int) -> None:
            selection = to_slice_if_contiguous(rows[start:stop])
            for columns, block in self._column_blocks:
                score_cells(data.read_values(selection, columns), block, evidence[start:stop], no_details)

        map_chunks(score_chunk, len(rows), _CHUNK_CELLS // min(max(self.number_count, 1), _BLOCK_COLUMNS))
        return evidence

    @cached_property
    def profiles(self) -> ColumnProfiles:
        return ColumnProfiles(*map(np.concatenate, zip(*(block.profiles for block in self.blocks), strict=True)))

    @cached_property
    def bounds(self) -> Floats:
        """Shape (n_numbers, 2): each column's range without its most extreme values, in its units."""
        return inverse_transform_values(self.profiles.bounds, self.profiles, self.profiles.is_skewed)

    @cached_property
    def conditionals(self) -> ColumnConditionals:
        names = ColumnConditionals._fields
        return ColumnConditionals(*(np.concatenate([getattr(b.conditionals, n) for b in self.blocks]) for n in names))

    def scale_values(self, values: Floats) -> Floats:
        """Return the number columns of `values`, each on the scale on which it is predicted."""
        count = self.number_count
        return transform_values(values[:count], self.profiles, np.arange(count), self.conditionals.uses_log)

    def unscale_values(self, scaled: Floats) -> Floats:
        return inverse_transform_values(scaled, self.profiles, self.conditionals.uses_log)

    def predict_scaled_cells(self, values: Floats, detail_count: int = 3) -> Floats:
        """Return the first `detail_count` of each number cell's location, scale and evidence, along the first axis."""
        parts = []
        for columns, block in self._column_blocks:
            inputs = np.ascontiguousarray(np.vstack([values[columns], values[self.number_count :]]))
            parts.append(details := np.full((detail_count, *values[columns].shape), np.nan))
            details[2:] = MIN_EVIDENCE
            score_cells(inputs, block, np.zeros(values.shape[1]), details)
        return np.concatenate(parts, axis=1)

    def predict_cells(self, values: Floats) -> CellPredictions:
        """Predict each number cell of `values`, as from `CellData.read_values`, from the rest of its row."""
        locations, scales, evidence = self.predict_scaled_cells(values)
        return CellPredictions(evidence, *self.compute_ranges(locations, scales))

    def compute_ranges(self, locations: Floats, scales: Floats) -> Floats:
        """Return the expected values and the ends of their ranges, in the columns' units."""
        margins = scales * stdtrit(self.conditionals.degrees_of_freedom, 0.5 + _RANGE_PROBABILITY / 2)[:, None]
        points = np.array([self.unscale_values(locations + sign * margins) for sign in (0, -1, 1)])
        # A wide range, above all a logarithmic one, must not reach far past every value that the column has.
        lowest, highest = self.bounds.T[:, :, None]
        overshoot = _MAX_OVERSHOOT * highest - _MAX_OVERSHOOT * lowest
        points[1] = np.maximum(points[1], np.minimum(lowest, points[0] - overshoot))
        points[2] = np.minimum(points[2], np.maximum(highest, points[0] + overshoot))
        points = np.maximum(points, np.where(self.profiles.is_nonnegative, 0, -np.inf)[:, None])
        return np.where((self.profiles.grid_factors == 1)[:, None], np.rint(points), points)

    def get_predictors(self, column: int) -> list[int]:
        """Return the indices in `values` of the columns that contribute most to predicting `column`, best first."""
        columns, block = self._find_block(column)
        index, count, conditionals = column - columns.start, columns.stop - columns.start, block.conditionals
        terms = block.locations.terms[index]
        owners = [*get_input_columns(block.basis.inputs[terms[terms >= 0]], count)]
        errors = [*conditionals.term_errors[index, terms >= 0], conditionals.effect_errors[index]]
        totals = np.bincount([*owners, count + conditionals.effect_columns[index]], errors)
        # A predictor must matter beside the best one, and beside the noise.
        noise = np.exp(min(block.log_scales.intercepts[index], 0))
        best = np.argsort(-totals, kind="stable")[:_MAX_PREDICTORS]
        best = best[totals[best] > max(_MIN_PREDICTOR_FRACTION * totals.max(), 0.3 * noise)]
        return np.where(best < count, best + columns.start, best - count + self.number_count).tolist()

    def has_extra_decimals(self, column: int, value: float) -> bool:
        """Return whether `value` has more decimals than nearly all fitted values of `column`."""
        return bool(count_off_grid(np.array([[value]]), self.profiles.grid_factors[column])[0])

    def _find_block(self, column: int) -> tuple[slice, BlockParameters]:
        return next(pair for pair in self._column_blocks if column < pair[0].stop)

    @cached_property
    def _column_blocks(self) -> list[tuple[slice, BlockParameters]]:
        edges = np.cumsum([0, *(len(block.profiles.centers) for block in self.blocks)]).tolist()
        return [(slice(edges[index], edges[index + 1]), block) for index, block in enumerate(self.blocks)]


def get_sample_size(column_count: int) -> int:
    """Return how many rows `fit_cell_model` should get."""
    return min(8000, max(200, 200_000 // max(column_count, 1)))


def fit_cell_model(data: CellData, rows: Indexes) -> CellModel:
    """Fit the model to `rows`. It has no blocks if they are too few."""
    if len(rows) < CELL.min_values:
        return CellModel(())
    capacity = get_capacity(len(data.numbers))

    def fit_columns(start: int, stop: int) -> BlockParameters:
        values = data.read_values(rows, slice(start, stop))
        return fit_block(values[: stop - start], values[stop - start :], capacity)

    return CellModel(tuple(map_chunks(fit_columns, len(data.numbers), _BLOCK_COLUMNS)))
