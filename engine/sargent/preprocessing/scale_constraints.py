"""The scales that encodings require, whatever the scaling method."""

import math
from collections.abc import Sequence

import numpy as np

from sargent.arrays import Floats, Mask
from sargent.preprocessing.encoding import ColumnEncoder, expand_to_features, get_column_slices


def build_free_scale_mask(encoders: Sequence[ColumnEncoder]) -> Mask:
    """Return the mask of the matrix columns that may be logged and scaled on their own."""
    return expand_to_features(encoders, [e.is_numeric and not e.is_binary and not e.coordinate_pair for e in encoders])


def constrain_scales(
    encoders: Sequence[ColumnEncoder], scales: Floats, stds: Floats, half_ranges: Floats, is_scaled: bool
) -> Floats:
    """Give each cyclic column and coordinate pair one scale, and each category a fixed weight.

    Parameters
    ----------
    encoders : sequence of ColumnEncoder
    scales, stds, half_ranges : ndarray of shape (n_features,)
        The divisor that the scaling method chose for each matrix column, and the statistics of that column.
    is_scaled : bool
        False if number columns keep their units.
    """
    indicator_mask = expand_to_features(encoders, [encoder.is_categorical for encoder in encoders])
    binary_mask = expand_to_features(encoders, [encoder.is_binary and is_scaled for encoder in encoders])
    scales, slices = scales.copy(), get_column_slices(encoders)
    # Each indicator has the weight of one standard deviation of a typical number column, however rare it is.
    varying_mask = ~indicator_mask & ~binary_mask & (stds > 0)
    weight = np.median(stds[varying_mask] / scales[varying_mask]) if varying_mask.any() else 1.0
    scales[indicator_mask] = 1 / weight
    # A change of category moves two indicators, so the two values of a binary column are √2 weights apart.
    scales[binary_mask & (stds > 0)] = math.sqrt(2) * half_ranges[binary_mask & (stds > 0)] / weight
    tied = [(e, columns) for e, columns in zip(encoders, slices, strict=True) if e.period or e.coordinate_pair]
    group_scales: dict[str, float] = {}
    for encoder, columns in tied:
        length = math.hypot(*(scales * (stds > 0))[columns]) * encoder.unit_length
        group_scales[encoder.scale_group] = max(group_scales.get(encoder.scale_group, 0.0), length)
    for encoder, columns in tied:
        if is_scaled:
            scales[columns] = (group_scales[encoder.scale_group] or 1.0) / encoder.unit_length
        elif encoder.period:
            scales[columns] *= math.tau / encoder.period
    return scales
