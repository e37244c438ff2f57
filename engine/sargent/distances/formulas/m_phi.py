"""M(φ): the greatest sum of s differences over φₛ, or of s rows by t columns over φₛ·φₜ."""

from typing import Any

import numpy as np

from sargent.arrays import Floats
from sargent.compute.jit import as_intp, jit_inline_kernel, jit_inner_kernel
from sargent.compute.simd.lanes import simd_load, simd_max, simd_splat, simd_store
from sargent.distances.formulas.sorting_network import sort_lanes_descending
from sargent.distances.norm_spec import GridShape, NormSpec, NormTerms
from sargent.errors import InputError

# Every subset of the shorter side is tried.
MAX_GRID_SHORT_SIDE = 10


def build_terms(phi: Floats, grid: GridShape) -> NormTerms:
    if grid is None:
        return NormTerms(1 / phi, len(phi))
    height, width = sorted(grid)
    if height > MAX_GRID_SHORT_SIDE:
        raise InputError(
            f"A {grid[0]}×{grid[1]} grid is past the limit for M(φ): its shorter side can be at most "
            f"{MAX_GRID_SHORT_SIDE}."
        )
    cells = np.arange(height * width, dtype=np.int32).reshape(grid)
    return NormTerms(1 / np.outer(phi[:height], phi).ravel(), width, cells if len(cells) == height else cells.T)


@jit_inline_kernel
def _maximize_prefix_sum(values: Floats, start: int, term_count: int, weights: Floats, weight_offset: int) -> Any:
    total = best = simd_splat(values, 0)
    for term in range(term_count):
        total = total + simd_load(values, start + term)
        best = simd_max(best, total * simd_splat(values, weights[weight_offset + term]))
    return best


@jit_inner_kernel
def _maximize_submatrix_sum(magnitudes: Floats, norm: NormSpec) -> Any:
    """Enumerate the row subsets of the grid; for each, the best columns are those with the largest sums."""
    height, width = norm.cell_columns.shape
    # The magnitudes are followed by the column sums of the subset's first 0, 1, … rows, then by the sort buffer.
    stack_start, sort_start = height * width, (2 * height + 1) * width
    best = simd_splat(magnitudes, 0)
    for column in range(width):
        simd_store(magnitudes, stack_start + column, best)
    size = 0
    for subset in range(1, 1 << height):
        # Counting up drops the trailing members and adds one, so each sum costs one addition.
        member = 0
        while not subset >> member & 1:
            member += 1
        size += 1 - member
        for column in range(width):
            previous_sum = simd_load(magnitudes, stack_start + (size - 1) * width + column)
            total = previous_sum + simd_load(magnitudes, norm.cell_columns[member, column])
            simd_store(magnitudes, stack_start + size * width + column, total)
            simd_store(magnitudes, sort_start + column, total)
        sort_lanes_descending(magnitudes, sort_start, width, norm.merge_network)
        best = simd_max(best, _maximize_prefix_sum(magnitudes, sort_start, width, norm.weights, (size - 1) * width))
    return best


@jit_inline_kernel
def compute_norm(magnitudes: Floats, column_count: int, norm: NormSpec) -> Any:
    if len(norm.cell_columns):
        return _maximize_submatrix_sum(magnitudes, norm)
    # A constant φ is L1, which needs no sorting.
    if norm.weights[0] != norm.weights[column_count - 1]:
        sort_lanes_descending(magnitudes, as_intp(0), column_count, norm.merge_network)
    return _maximize_prefix_sum(magnitudes, as_intp(0), column_count, norm.weights, as_intp(0))
