"""L∞: the largest difference."""

from typing import Any

from sargent.arrays import Floats
from sargent.compute.jit import jit_inline_kernel
from sargent.compute.simd.lanes import simd_load, simd_max, simd_splat
from sargent.distances.norm_spec import NormSpec, build_phi_terms

build_terms = build_phi_terms


@jit_inline_kernel
def compute_norm(magnitudes: Floats, column_count: int, norm: NormSpec) -> Any:
    largest = simd_splat(magnitudes, 0)
    for column in range(column_count):
        largest = simd_max(largest, simd_load(magnitudes, column))
    return largest
