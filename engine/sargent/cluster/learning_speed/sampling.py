"""The training sample, which depends on the values of the rows but not on their order."""

import numpy as np

from sargent.arrays import Floats
from sargent.compute.sampling import sample_rows_by_hash

MAX_SAMPLE_SIZE = 20_000
_MAX_SAMPLE_ELEMENTS = 8_000_000
_MIN_ROWS_PER_CLUSTER = 20


def draw_training_sample(X: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Draw enough rows of `X` to train `k` clusters, shuffled so that any prefix is a sample too."""
    sample_size = max(min(MAX_SAMPLE_SIZE, _MAX_SAMPLE_ELEMENTS // X.shape[1]), _MIN_ROWS_PER_CLUSTER * k)
    return sample_rows_by_hash(np.require(X, np.float64, ["C", "W"]), sample_size, k, rng)
