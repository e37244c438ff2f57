"""The representation of a distance inside kernels."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_inline_kernel
from sargent.compute.simd.lanes import simd_load, simd_multiply_add, simd_splat, simd_sqrt
from sargent.options import DISTANCES

EUCLIDEAN_FORMULA_INDEX = list(DISTANCES).index("euclidean")
GridShape = tuple[int, int] | None


class NormTerms(NamedTuple):
    weights: Floats
    sort_length: int = 0
    """The number of values per sort."""
    cell_columns: Indexes = np.empty((0, 0), np.int32)
    """For a matrix, the column of each cell, with the shorter side first."""


class NormSpec(NamedTuple):
    formula_index: int
    """The distance's index in `DISTANCES`. A kernel that took a function could not be cached."""
    weights: Floats
    merge_network: Any
    """The index pairs to compare after the blocks are sorted. None gives the Euclidean norm a type of its own."""
    cell_columns: Indexes


def import_formula_module(distance_name: str) -> Any:
    return import_module(f"sargent.distances.formulas.{distance_name.replace('-', '_')}")


def build_phi_terms(phi: Floats, grid: GridShape) -> NormTerms:
    """Use φ itself as the weights."""
    return NormTerms(phi)


@jit_inline_kernel
def convert_cost_to_distance(costs: Any, norm: NormSpec) -> Any:
    """Take the square root of a SIMD vector of Euclidean costs. The costs of other norms are distances already."""
    return simd_sqrt(costs) if norm.formula_index == EUCLIDEAN_FORMULA_INDEX else costs


@jit_inline_kernel
def compute_weighted_sum(magnitudes: Floats, column_count: int, norm: NormSpec) -> Any:
    """Return ``norm.weights @ magnitudes[:column_count]`` as a SIMD vector."""
    total = simd_splat(magnitudes, 0)
    for column in range(column_count):
        total = simd_multiply_add(simd_load(magnitudes, column), simd_splat(magnitudes, norm.weights[column]), total)
    return total
