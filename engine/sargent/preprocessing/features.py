"""The feature matrix of a table, with the mapping from its rows to the table rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.sampling import sample_stratified_indices
from sargent.diagnostics import Diagnostic
from sargent.formatting import format_cell_number, format_epoch_day, format_number, format_percentage
from sargent.preprocessing.encoding import EncodedTable, count_observed_cells
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.tables.table import Table

ROW_MASK_NAMES = "fit_mask", "extreme_value_mask", "imputed_mask", "held_out_mask"


@dataclass(frozen=True, eq=False)
class Features:
    """A preprocessed table. Each mask has one entry per matrix row."""

    table: Table
    options: PreprocessingOptions
    roles: dict[str, str]
    preprocessor: Preprocessor
    row_indices: Indexes
    """The table row of each matrix row, ascending."""
    matrix: Floats
    """Encoded, scaled and imputed, of shape (n_samples, n_features)."""
    model_matrix: Floats
    """The input of the methods: `matrix` itself, or its principal components."""
    fit_mask: Mask
    """The rows of the reference period, if there is one, that have no extreme value and are not held out."""
    extreme_value_mask: Mask
    imputed_mask: Mask
    held_out_mask: Mask
    diagnostics: tuple[Diagnostic, ...] = ()
    is_fitted_on_other_data: bool = False
    """Whether `preprocessor` was fitted on another table."""
    is_sample: bool = False
    """Whether these are only some of the rows that the run clusters."""

    def format_points(self, points: Floats, digits: int = 4) -> list[list[str]]:
        """Format unscaled centers or rows, of shape (n_points, n_features), with one text per source column.

        A category reads "Dream" if it is the only one, and "Dream (62%)" otherwise.
        """
        preprocessor = self.preprocessor
        texts: list[list[str]] = [[] for _ in points]
        columns = zip(
            preprocessor.encoders, preprocessor.column_slices, preprocessor.decode_points(points).T, strict=True
        )
        for encoder, matrix_columns, values in columns:
            column = self.table.get_column(encoder.source_name)
            for point_texts, point, value in zip(texts, points, values.tolist(), strict=True):
                if math.isnan(value):
                    point_texts.append("(other)" if encoder.is_categorical else format_number(value))
                elif encoder.is_categorical:
                    category, fraction = encoder.categories[int(value)], min(round(point[matrix_columns].max(), 9), 1)
                    point_texts.append(category if fraction == 1 else f"{category} ({format_percentage(fraction)})")
                elif column.type == "date":
                    point_texts.append(format_epoch_day(value))
                elif column.type == "number" and not column.schema.unit:
                    point_texts.append(format_cell_number(value, digits))
                else:
                    point_texts.append(column.schema.format_value(value, digits))
        return texts

    def sample_rows(self, sample_size: int) -> Features:
        """Return the features of at most `sample_size` matrix rows, spread over the table."""
        if len(self.row_indices) <= sample_size:
            return self
        indices = sample_stratified_indices(len(self.row_indices), sample_size)
        names = "row_indices", "matrix", "model_matrix", *ROW_MASK_NAMES
        return replace(self, is_sample=True, **{name: getattr(self, name)[indices] for name in names})

    def find_matrix_indices(self, table_row_indices: Indexes) -> Indexes:
        """Return the matrix row of each table row, or −1 for a row that was left out."""
        indices = np.minimum(np.searchsorted(self.row_indices, table_row_indices), len(self.row_indices) - 1)
        return np.where(self.row_indices[indices] == table_row_indices, indices, -1)

    def scatter_to_table_rows(self, values: np.ndarray, fill_value: float) -> np.ndarray:
        """Expand one value per matrix row to one per table row, with `fill_value` for the rows left out."""
        if len(self.row_indices) == self.table.row_count:
            return values
        table_values = np.full(self.table.row_count, fill_value, dtype=values.dtype)
        table_values[self.row_indices] = values
        return table_values


def transform_table(preprocessor: Preprocessor, table: Table, options: PreprocessingOptions | None = None) -> Features:
    """Apply a fitted preprocessor to a table that has its feature columns, in any order.

    Of `options`, only `excluded_rows` has an effect.
    """
    options = options or PreprocessingOptions()
    encoded_table = EncodedTable(table, preprocessor.encoders)
    counts, column_count = count_observed_cells(encoded_table.columns, table.row_count), len(preprocessor.encoders)
    min_count = column_count if preprocessor.imputer is None else preprocessor.min_observed_count
    row_indices = np.flatnonzero(build_inclusion_mask(table, options) & (counts >= min_count))
    matrix = preprocessor.build_matrix(encoded_table, row_indices)
    roles = {column.name: "ignored" for column in table.columns} | dict.fromkeys(preprocessor.source_names, "feature")
    no_rows = np.zeros(len(row_indices), dtype=bool)
    matrices = matrix, preprocessor.project_to_model_space(matrix)
    masks = ~no_rows, no_rows, counts[row_indices] < column_count, no_rows
    return Features(table, options, roles, preprocessor, row_indices, *matrices, *masks, is_fitted_on_other_data=True)


def build_inclusion_mask(table: Table, options: PreprocessingOptions) -> Mask:
    """Return the mask of the table rows that are not in `options.excluded_rows`."""
    inclusion_mask = np.ones(table.row_count, dtype=bool)
    inclusion_mask[list(options.excluded_rows)] = False
    return inclusion_mask


def build_reference_mask(table: Table, options: PreprocessingOptions, row_indices: Indexes) -> Mask:
    """Return whether each of `row_indices` is in the reference period. Without one, all are."""
    if not options.reference_rows:
        return np.ones(len(row_indices), dtype=bool)
    reference_mask = np.zeros(table.row_count, dtype=bool)
    reference_mask[list(options.reference_rows)] = True
    return reference_mask[row_indices]
