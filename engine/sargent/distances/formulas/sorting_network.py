"""A branch-free sorting network that sorts all SIMD lanes at once."""

from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_inner_kernel
from sargent.compute.simd.lanes import (
    LANE_COUNT,
    emit_row_pointer,
    simd_load,
    simd_max,
    simd_min,
    simd_splat,
    simd_store,
)
from sargent.compute.simd.pointers import emit_offset_pointer

SORT_BLOCK_SIZE = 32
"""This many values are sorted mostly within registers. Longer lists then merge their blocks."""


@lru_cache(maxsize=16)
def build_merge_network(value_count: int, run_length: int = SORT_BLOCK_SIZE) -> Indexes:
    """Return the comparators, of shape (n_pairs, 2), of Batcher's odd-even merge sort of presorted runs."""
    rounds = [np.empty((0, 2), np.int32)]
    while run_length < value_count:
        stride = run_length
        while stride:
            upper = np.arange(stride % run_length, value_count - stride, dtype=np.int32)
            is_compared = (upper - stride % run_length) % (2 * stride) < stride
            upper = upper[is_compared & (upper // (2 * run_length) == (upper + stride) // (2 * run_length))]
            rounds.append(np.column_stack([upper, upper + stride]))
            stride //= 2
        run_length *= 2
    return np.concatenate(rounds)


def _make_block_sort_intrinsic(block_size: int) -> Any:
    def sort_block(_: Any, values: Any, first_row: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # Non-negative floats sort like their bit patterns, and more execution units compare integers.
            bits = values.dtype.bitwidth
            vector_type = ir.VectorType(ir.IntType(bits), LANE_COUNT * 16 // bits)
            start = emit_row_pointer(context, builder, values, *arguments)
            vector_count = LANE_COUNT // vector_type.count
            # One register of lanes at a time, which minimizes spills.
            with cgutils.for_range(builder, ir.IntType(32)(vector_count)) as loop:
                base = emit_offset_pointer(builder, start, vector_type, loop.index)
                pointers = [
                    emit_offset_pointer(builder, base, vector_type, ir.IntType(32)(row * vector_count))
                    for row in range(block_size)
                ]
                registers = [builder.load(pointer, align=4, typ=vector_type) for pointer in pointers]
                for upper, lower in build_merge_network(block_size, 1).tolist():
                    a, b = registers[upper], registers[lower]
                    registers[upper] = builder.select(builder.icmp_signed(">", a, b), a, b)
                    registers[lower] = builder.select(builder.icmp_signed("<", a, b), a, b)
                for value, pointer in zip(registers, pointers, strict=True):
                    builder.store(value, pointer, align=4)

        return types.void(values, types.intp), codegen

    return intrinsic(sort_block)


_sort_block_32, _sort_block_16, _sort_block_8, _sort_block_4 = (
    _make_block_sort_intrinsic(size) for size in (SORT_BLOCK_SIZE, 16, 8, 4)
)


@jit_inner_kernel
def sort_lanes_descending(values: Floats, first_row: int, value_count: int, merge_network: Indexes) -> None:
    """Sort `value_count` rows of non-negative `values`. Up to `SORT_BLOCK_SIZE` following rows are overwritten."""
    for start in range(first_row, first_row + value_count, SORT_BLOCK_SIZE):
        remaining_count = first_row + value_count - start
        size = (
            SORT_BLOCK_SIZE if remaining_count > 16 else 16 if remaining_count > 8 else 8 if remaining_count > 4 else 4
        )
        for padding_row in range(remaining_count, size):
            simd_store(values, start + padding_row, simd_splat(values, 0))
        if size == SORT_BLOCK_SIZE:
            _sort_block_32(values, start)
        elif size == 16:
            _sort_block_16(values, start)
        elif size == 8:
            _sort_block_8(values, start)
        else:
            _sort_block_4(values, start)
    for pair in range(len(merge_network)):
        upper, lower = first_row + merge_network[pair, 0], first_row + merge_network[pair, 1]
        a, b = simd_load(values, upper), simd_load(values, lower)
        simd_store(values, upper, simd_max(a, b))
        simd_store(values, lower, simd_min(a, b))
