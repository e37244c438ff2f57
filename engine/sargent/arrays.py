"""Type aliases for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.int32]
Indexes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
