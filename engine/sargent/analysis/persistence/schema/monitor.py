"""The record of the control limits of a reference period."""

from typing import Annotated

import numpy as np

from sargent.analysis.persistence.records import ArraySpec, Record, require, require_indices
from sargent.outliers.monitor import ChannelKind, Monitor


class MonitorRecord(Record, tag="monitor"):
    object_type = Monitor

    columns: Annotated[np.ndarray, ArraySpec("c?", np.int64)]
    kinds: Annotated[np.ndarray, ArraySpec("c?", np.int64)]
    centers: Annotated[np.ndarray, ArraySpec("c?", np.float64)]
    row_limits: Annotated[np.ndarray, ArraySpec("c?", np.float64)]
    window_limits: Annotated[np.ndarray, ArraySpec("c?", np.float64)]
    drift_rates: Annotated[np.ndarray, ArraySpec("c?", np.float64)]
    coefficients: Annotated[np.ndarray, ArraySpec("r? P", np.float64)]
    closed_columns: Annotated[np.ndarray, ArraySpec("n?", np.int64)]

    def validate_fields(self) -> None:
        require_indices(self.columns, self.coefficients.shape[1], "columns")
        require_indices(self.closed_columns, self.coefficients.shape[1], "closed_columns")
        require_indices(self.kinds, len(ChannelKind), "kinds")
        expected_channels = np.arange(len(self.kinds) - len(self.coefficients), len(self.kinds))
        is_valid = np.array_equal(np.flatnonzero(self.kinds == ChannelKind.RESIDUAL), expected_channels)
        require(is_valid, "Expected one residual channel for each row of coefficients, after the other channels.")
