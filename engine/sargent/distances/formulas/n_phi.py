"""N(φ): the differences, largest first, weighted by the increments of φ, largest first."""

from typing import Any

import numpy as np

from sargent.arrays import Floats
from sargent.compute.jit import as_intp, jit_inline_kernel
from sargent.distances.formulas.sorting_network import sort_lanes_descending
from sargent.distances.norm_spec import GridShape, NormSpec, NormTerms, compute_weighted_sum


def build_terms(phi: Floats, grid: GridShape) -> NormTerms:
    increments = np.diff(phi, prepend=0)
    if grid:
        increments = np.outer(increments[: grid[0]], increments[: grid[1]])
    return NormTerms(np.sort(increments, axis=None)[::-1], increments.size)


@jit_inline_kernel
def compute_norm(magnitudes: Floats, column_count: int, norm: NormSpec) -> Any:
    sort_lanes_descending(magnitudes, as_intp(0), column_count, norm.merge_network)
    return compute_weighted_sum(magnitudes, column_count, norm)
