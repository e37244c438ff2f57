"""Fitting the numeric stages of the preprocessor: scaling, column weights, imputation and projection."""

from dataclasses import replace

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.encoding import ColumnEncoder, EncodedTable
from sargent.preprocessing.imputation import fit_imputer
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.pca import fit_projection
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.preprocessing.relevance import compute_column_weights
from sargent.preprocessing.scaling import fit_scaler

_MIN_IMPUTER_ROWS, _MAX_IMPUTER_ROWS, _MAX_IMPUTER_CELLS = 1_000, 5_000, 100_000


def fit_transforms(
    encoded_table: EncodedTable,
    encoders: tuple[ColumnEncoder, ...],
    row_indices: Indexes,
    fit_mask: Mask,
    options: PreprocessingOptions,
    use_imputer: bool,
) -> tuple[Preprocessor, Floats, Floats]:
    """Fit the stages to the table rows ``row_indices[fit_mask]``, and transform all of `row_indices`.

    Returns
    -------
    preprocessor : Preprocessor
    matrix : ndarray of shape (len(row_indices), n_features)
    scaled_stds : ndarray of shape (n_features,)
        The standard deviation of each matrix column, before the weights.
    """
    fit_indices = row_indices if fit_mask.all() else row_indices[fit_mask]
    weights = compute_column_weights(encoded_table, fit_indices, options.weights)
    scaler, scaled_stds = fit_scaler(encoded_table, fit_indices, options.scale, options.log, weights)
    preprocessor = Preprocessor(encoders, scaler)
    if use_imputer:
        preprocessor = add_imputer(preprocessor, encoded_table, fit_indices)
    matrix = preprocessor.build_matrix(encoded_table, row_indices)
    projection = fit_projection(matrix, fit_mask, weights > 0, options.component_count)
    return replace(preprocessor, pca=projection), matrix, scaled_stds


def add_imputer(
    preprocessor: Preprocessor, encoded_table: EncodedTable, fit_indices: Indexes, new_rows_only: bool = False
) -> Preprocessor:
    """Return `preprocessor` with an imputer that is fitted to a sample of the table rows `fit_indices`.

    With `new_rows_only` the sample is smaller, so that the analysis of a complete table is not slowed.
    """
    min_rows, max_rows = (
        (_MIN_IMPUTER_ROWS // 10, _MIN_IMPUTER_ROWS) if new_rows_only else (_MIN_IMPUTER_ROWS, _MAX_IMPUTER_ROWS)
    )
    sample_size = min(max(_MAX_IMPUTER_CELLS // encoded_table.feature_count, min_rows), max_rows)
    sample_indices = fit_indices[sample_stratified_indices(len(fit_indices), sample_size)]
    imputer = fit_imputer(preprocessor.build_matrix(encoded_table, sample_indices))
    return replace(preprocessor, imputer=imputer, imputes_new_rows_only=new_rows_only)
