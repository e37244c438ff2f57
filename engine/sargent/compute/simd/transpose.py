"""In-register transposition of rows into lanes. A scalar copy costs more than the distance computation."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sargent.compute.simd.lanes import LANE_COUNT
from sargent.compute.simd.pointers import POINTER_TYPE, emit_element_pointer

TRANSPOSE_ROW_COUNT = 16
"""The number of rows that are transposed at once."""
_INT32 = ir.IntType(32)


def _emit_shuffle(builder: Any, a: Any, b: Any, lane_indices: range) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(lane_indices))(list(lane_indices)))


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [POINTER_TYPE, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, _INT32(0), _INT32(2), _INT32(1)])


def _emit_transpose(builder: Any, vectors: list[Any]) -> list[Any]:
    """Transpose `TRANSPOSE_ROW_COUNT` vectors of `width` values into `width` vectors of `TRANSPOSE_ROW_COUNT`."""
    width = vectors[0].type.count
    while len(vectors) > width:
        lane_indices = range(2 * vectors[0].type.count)
        vectors = [_emit_shuffle(builder, a, b, lane_indices) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    # Taking the even values and then the odd ones moves one bit of the column to the front of the index.
    for _ in range(width.bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [
            _emit_shuffle(builder, a, b, range(odd, 2 * TRANSPOSE_ROW_COUNT, 2)) for odd in (0, 1) for a, b in pairs
        ]
    return vectors


def _make_transpose_intrinsic(width: int) -> Any:
    def transpose_block(
        _: Any, tile: Any, X: Any, row_offsets: Any, origin: Any, first_lane: Any, first_column: Any
    ) -> Any:
        """Fill `TRANSPOSE_ROW_COUNT` lanes of `width` columns of `tile` with rows of ``X - origin``.

        `row_offsets` has the flat offset of each lane's row, then those of the next tile, which are prefetched.
        """

        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            tile_pointer, X_pointer, offsets_pointer, origin_pointer = (
                partial(emit_element_pointer, context, builder, array_type, array)
                for array_type, array in zip(signature.args[:4], arguments[:4], strict=True)
            )
            tile_vector, row_vector, origin_vector = (
                ir.VectorType(context.get_data_type(array.dtype), width) for array in (tile, X, origin)
            )
            first_lane, first_column = arguments[4:]
            shift = builder.load(origin_pointer(first_column), align=4, typ=origin_vector)

            def get_row_pointer(lane_offset: int) -> Any:
                start_pointer = offsets_pointer(builder.add(first_lane, first_lane.type(lane_offset)))
                start = builder.load(start_pointer, typ=context.get_data_type(row_offsets.dtype))
                return X_pointer(builder.add(start, first_column))

            vectors = []
            for offset in range(TRANSPOSE_ROW_COUNT):
                _emit_prefetch(builder, get_row_pointer(offset + LANE_COUNT))
                values = builder.fpext(builder.load(get_row_pointer(offset), align=4, typ=row_vector), origin_vector)
                vectors.append(builder.fptrunc(builder.fsub(values, shift), tile_vector))
            for offset, values in enumerate(_emit_transpose(builder, vectors)):
                row_start = builder.mul(builder.add(first_column, first_lane.type(offset)), first_lane.type(LANE_COUNT))
                builder.store(values, tile_pointer(builder.add(row_start, first_lane)), align=4)

        return types.void(tile, X, row_offsets, origin, types.intp, types.intp), codegen

    return intrinsic(transpose_block)


transpose_8, transpose_4, transpose_2, transpose_1 = (_make_transpose_intrinsic(width) for width in (8, 4, 2, 1))
