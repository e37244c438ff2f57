"""Accumulation of a row's residuals from its center, in explicit vectors.

The auto-vectorizer's aliasing checks cost more than the arithmetic of a short row.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sargent.compute.simd.lanes import emit_splat
from sargent.compute.simd.pointers import emit_element_pointer


@intrinsic
def accumulate_residuals(_: Any, X: Any, row_index: Any, centers: Any, label: Any, weight: Any, sums: Any) -> Any:
    """Add ``weight * (X[row_index] - centers[label])`` to ``sums[label]``; return the residual's squared norm."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def emit_column_count(operand: int) -> Any:
            array = context.make_array(signature.args[operand])(context, builder, arguments[operand])
            return builder.extract_value(array.shape, 1)

        # For `X`, `centers` and `sums`: the argument index, and the flat offset of the row in use.
        row_offsets = {
            operand: builder.mul(arguments[index], emit_column_count(operand))
            for operand, index in ((0, 1), (2, 3), (5, 3))
        }

        def emit_cell_pointer(operand: int, column: Any) -> Any:
            flat_index = builder.add(row_offsets[operand], column)
            return emit_element_pointer(context, builder, signature.args[operand], arguments[operand], flat_index)

        column_count = emit_column_count(0)
        squared_norm = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        start = column_count.type(0)
        for width in (8, 4, 2, 1):
            vector = ir.VectorType(ir.DoubleType(), width)
            row_vector = ir.VectorType(context.get_data_type(X.dtype), width)
            stop = builder.and_(column_count, column_count.type(-width))
            with builder.if_then(builder.icmp_signed("<", start, stop)):
                weights = emit_splat(builder, arguments[4], width)
                lane_sums = cgutils.alloca_once_value(builder, vector(None))
                with cgutils.for_range_slice(builder, start, stop, column_count.type(width)) as (column, _):
                    value, center, total = (emit_cell_pointer(operand, column) for operand in row_offsets)
                    values = builder.fpext(builder.load(value, align=4, typ=row_vector), vector)
                    residuals = builder.fsub(values, builder.load(center, align=8, typ=vector))
                    totals = builder.load(total, align=8, typ=vector)
                    builder.store(builder.fadd(totals, builder.fmul(weights, residuals)), total, align=8)
                    builder.store(
                        builder.fadd(builder.load(lane_sums, typ=vector), builder.fmul(residuals, residuals)), lane_sums
                    )
                partial_sums = builder.load(lane_sums, typ=vector)
                terms = [builder.extract_element(partial_sums, ir.IntType(32)(lane)) for lane in range(width)]
                while len(terms) > 1:
                    half = len(terms) // 2
                    terms = list(map(builder.fadd, terms[:half], terms[half:], strict=True))
                builder.store(builder.fadd(builder.load(squared_norm, typ=ir.DoubleType()), terms[0]), squared_norm)
            start = stop
        return builder.load(squared_norm, typ=ir.DoubleType())

    return types.float64(X, types.uintp, centers, types.uintp, types.float64, sums), codegen
