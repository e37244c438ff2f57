"""The check for skewed columns, on which the user decides."""

from collections.abc import Iterator

import numpy as np

from sargent.arrays import Indexes
from sargent.compute.sampling import sample_stratified_indices
from sargent.diagnostics import Diagnostic
from sargent.preprocessing import messages
from sargent.preprocessing.scaling import compute_skewness
from sargent.tables.table import Column

_SAMPLE_SIZE, _MIN_ROWS, _MAX_COLUMNS = 2_000, 30, 100
_HIGH_SKEWNESS_THRESHOLD = 2.0


def check_skewness(columns: list[Column], row_indices: Indexes, use_log: bool) -> Iterator[Diagnostic]:
    """Check a sample of the fitted rows `row_indices`."""
    if use_log or len(row_indices) < _MIN_ROWS:
        return
    sample_indices = row_indices[sample_stratified_indices(len(row_indices), _SAMPLE_SIZE)]
    samples = {c.name: c.values[sample_indices] for c in columns[:_MAX_COLUMNS] if c.values is not None}
    samples = {name: values[~np.isnan(values)] for name, values in samples.items()}
    # A logarithm does not help a count that is mostly zero.
    continuous = [name for name, values in samples.items() if len(np.unique(values)) > 20]
    skewed = [name for name in continuous if compute_skewness(samples[name]) > _HIGH_SKEWNESS_THRESHOLD]
    if 2 * len(skewed) > len(samples):
        yield messages.report_skewed_columns(skewed)
