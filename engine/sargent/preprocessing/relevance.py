"""Column weights from each column's dependence on the others.

Clusters make columns depend on each other. A column that is independent of all the others, and has one mode
itself, cannot show any: it only blurs the distances.
"""

from collections.abc import Sequence

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.association import compute_associations, discretize_column
from sargent.preprocessing.encoding import ColumnEncoder, EncodedTable, expand_to_features, get_numeric_values

_SAMPLE_ROWS = 3_000
_MIN_ROWS = 50
_MAX_FEATURES = 600
"""The pairwise tests are quadratic in the feature count, so wider tables keep equal weights."""
_SIGNIFICANCE = 0.01
_MIN_VALLEY_DEPTH = 5.0
"""A column has two modes if its density falls by this factor between them."""


def build_category_mask(encoders: Sequence[ColumnEncoder]) -> Mask:
    """Return the mask of the matrix columns that encode a category or a column of two values."""
    return expand_to_features(encoders, [encoder.is_categorical or encoder.is_binary for encoder in encoders])


def compute_column_weights(encoded_table: EncodedTable, row_indices: Indexes, mode: str | None) -> Floats:
    """Compute a weight in [0, 1] for each matrix column, from a sample of the table rows `row_indices`.

    `mode` "numbers" is "related" with 0 for categories, unless nothing else remains.
    With `mode` "related", an unrelated column gets 0 and the others 1. With "relevance", those others get the
    square root of their strongest correlation, relative to the greatest. Correlation here is √(1 − exp(−2 I)) for
    the mutual information I, so it covers categories and curves. All weights are 1 in any other mode, and where no
    two columns are related.
    """
    encoders, feature_count = encoded_table.encoders, encoded_table.feature_count
    if mode == "numbers":
        weights = compute_column_weights(encoded_table, row_indices, "related")
        number_weights = weights * ~build_category_mask(encoders)
        return number_weights if number_weights.any() else weights
    is_testable = len(encoders) > 2 and len(row_indices) >= _MIN_ROWS and feature_count <= _MAX_FEATURES
    if mode not in ("related", "relevance") or not is_testable:
        return np.ones(feature_count)
    sample = row_indices[sample_stratified_indices(len(row_indices), _SAMPLE_ROWS)]
    pairs = [(column, encoder) for (column, _), encoder in zip(encoded_table.columns, encoders, strict=True)]
    codes = np.array([discretize_column(column, sample, encoder.is_categorical) for column, encoder in pairs])
    associations = compute_associations(codes, codes)
    is_significant = (associations.p_values < _SIGNIFICANCE / (len(codes) - 1)) & ~np.eye(len(codes), dtype=bool)
    strengths = 1 - np.exp(-2 * (associations.information * is_significant).max(axis=1))
    if not strengths.any():
        return np.ones(feature_count)
    weights = (strengths / strengths.max()) ** 0.25 if mode == "relevance" else (strengths > 0).astype(float)
    for index, (column, encoder) in enumerate(pairs):
        if not weights[index] and not encoder.is_categorical:
            weights[index] = _is_multimodal(get_numeric_values(column, column.kind)[sample])
    groups = np.array([encoder.scale_group for encoder in encoders])
    return expand_to_features(encoders, [weights[groups == group].max() for group in groups])


def _is_multimodal(values: Floats) -> bool:
    """Return whether some run of sorted `values` spans far more than an equally long run on each side of it."""
    values = np.sort(values[~np.isnan(values)])
    levels, run_length = np.unique(values), max(8, len(values) // 40)
    if len(levels) <= 10 or len(values) <= 3 * run_length:
        return False
    # The rounding step keeps ties from counting as infinite density.
    spans = values[run_length:] / 2 - values[:-run_length] / 2 + np.median(np.diff(levels / 2))
    left, right = np.minimum.accumulate(spans), np.minimum.accumulate(spans[::-1])[::-1]
    return bool((spans / (_MIN_VALLEY_DEPTH * (1 + 8 / run_length)) > np.maximum(left, right)).any())
