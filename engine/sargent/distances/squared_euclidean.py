"""The inner loop of the Euclidean distance, unrolled over several points at compile time."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_inline_kernel
from sargent.compute.simd.lanes import SimdVector, emit_llvm_call, emit_row_load, emit_row_pointer, emit_splat
from sargent.compute.simd.pointers import emit_element_pointer, emit_offset_pointer


def _make_squared_distance_intrinsic(point_count: int) -> Any:
    def compute_unrolled_distances(
        _: Any, tile: Any, points: Any, point_indices: Any, first_slot: Any, stop_slot: Any, costs: Any
    ) -> Any:
        """Fill `point_count` slots of `costs` from `first_slot`. Slots from `stop_slot` on repeat the first point."""
        vector_type = SimdVector(tile.dtype)

        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = context.get_value_type(vector_type)
            coordinate_type = context.get_data_type(points.dtype)
            point_array = context.make_array(points)(context, builder, arguments[1])
            column_count = builder.extract_value(point_array.shape, 1)
            first_slot, stop_slot = arguments[3:5]
            slots = [builder.add(first_slot, first_slot.type(offset)) for offset in range(point_count)]
            starts = []
            for slot in slots:
                source_slot = builder.select(builder.icmp_signed("<", slot, stop_slot), slot, first_slot)
                index_pointer = emit_element_pointer(context, builder, point_indices, arguments[2], source_slot)
                point = builder.load(index_pointer, typ=context.get_data_type(point_indices.dtype))
                offset = builder.mul(builder.sext(point, column_count.type), column_count)
                starts.append(emit_offset_pointer(builder, point_array.data, coordinate_type, offset))
            totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in slots]
            with cgutils.for_range(builder, column_count) as loop:
                values = emit_row_load(context, builder, tile, arguments[0], loop.index)
                for start, total in zip(starts, totals, strict=True):
                    pointer = emit_offset_pointer(builder, start, coordinate_type, loop.index)
                    difference = builder.fsub(values, emit_splat(builder, builder.load(pointer, typ=coordinate_type)))
                    operands = [difference, difference, builder.load(total, typ=vector)]
                    builder.store(emit_llvm_call(builder, "fmuladd", vector_type, operands), total)
            for slot, total in zip(slots, totals, strict=True):
                pointer = emit_row_pointer(context, builder, costs, arguments[5], slot)
                builder.store(builder.load(total, typ=vector), pointer, align=4)

        return types.void(tile, points, point_indices, types.intp, types.intp, costs), codegen

    return intrinsic(compute_unrolled_distances)


# Several points share each load and hide the latency of the sums. Six fill the registers.
_compute_squared_distances_6, _compute_squared_distances_4, _compute_squared_distances_2 = (
    _make_squared_distance_intrinsic(count) for count in (6, 4, 2)
)


@jit_inline_kernel
def compute_tile_squared_distances(
    tile: Floats, points: Floats, point_indices: Indexes, first_slot: int, stop_slot: int, costs: Floats
) -> None:
    """Write the squared distances from `tile` to ``points[point_indices[slot]]`` to ``costs[slot]``."""
    while first_slot < stop_slot:
        if stop_slot - first_slot > 8 or 4 < stop_slot - first_slot < 7:
            _compute_squared_distances_6(tile, points, point_indices, first_slot, stop_slot, costs)
            first_slot += 6
        elif stop_slot - first_slot > 2:
            _compute_squared_distances_4(tile, points, point_indices, first_slot, stop_slot, costs)
            first_slot += 4
        else:
            _compute_squared_distances_2(tile, points, point_indices, first_slot, stop_slot, costs)
            first_slot += 2
