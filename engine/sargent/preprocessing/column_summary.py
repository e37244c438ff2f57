"""Summary statistics of one column."""

from collections import Counter

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.sampling import sample_stratified_indices
from sargent.tables.table import Column


def compute_column_histogram(column: Column, bin_count: int = 16) -> Indexes:
    """Count a sample in equal-width bins if the column is numeric, and by its most frequent cells otherwise."""
    if column.values is None:
        cells = Counter(filter(None, column.get_texts(sample_stratified_indices(len(column.raw_cells), 500))))
        return np.array([count for _, count in cells.most_common(bin_count)], dtype=np.intp)
    sample = column.values[sample_stratified_indices(len(column.values), 4_000)]
    # Halved, so that the range cannot overflow.
    sample = np.sort(sample[~np.isnan(sample)]) / 2
    if not len(sample):
        return np.zeros(bin_count, dtype=np.intp)
    # The tails are clipped, so that one extreme value does not put all other values in one bin.
    trim_count = len(sample) // 200
    low, high = sample[trim_count], sample[-1 - trim_count]
    fractions = (np.clip(sample, low, high) - low) / ((high - low) or 1.0)
    return np.bincount(np.minimum((fractions * bin_count).astype(np.intp), bin_count - 1), minlength=bin_count)


def compute_min_mean_max(values: Floats, period: float = 0.0) -> tuple[float, float, float] | None:
    """Compute the minimum, mean and maximum of the observed values; None if all are missing.

    With a `period`, the values are angles, and the mean of 359° and 1° is 0°.
    """
    observed = values[~np.isnan(values)]
    if not len(observed):
        return None
    minimum, maximum = float(observed.min()), float(observed.max())
    if period:
        mean = float(np.angle(np.exp(2j * np.pi / period * observed).sum())) * period / (2 * np.pi)
        return minimum, mean % period if minimum >= 0 else mean, maximum
    # A power of two divides exactly, and keeps the sum finite.
    exponent = int(np.frexp(max(-minimum, maximum))[1])
    mean = float(np.ldexp(np.ldexp(observed, -exponent, out=observed).mean(), exponent))
    return minimum, min(max(mean, minimum), maximum), maximum
