"""Explicit SIMD vectors of `LANE_COUNT` floats for kernels.

The auto-vectorizer keeps accumulators in memory across a loop over columns; these stay in registers.
LLVM splits them to the processor's vector width. They support `+`, `-`, `*` and `/`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from sargent.compute.simd.pointers import emit_element_pointer

# Two registers of single precision, or four on ARM, which has twice as many.
LANE_COUNT = 32 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 16


class SimdVector(types.Type):
    """The numba type of `LANE_COUNT` values of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"SimdVector({dtype})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        scalar_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(scalar_type, LANE_COUNT))


def emit_row_pointer(context: Any, builder: Any, tile_type: Any, tile: Any, row_index: Any) -> Any:
    return emit_element_pointer(context, builder, tile_type, tile, builder.mul(row_index, row_index.type(LANE_COUNT)))


def emit_row_load(context: Any, builder: Any, tile_type: Any, tile: Any, row: Any) -> Any:
    pointer = emit_row_pointer(context, builder, tile_type, tile, row)
    return builder.load(pointer, align=4, typ=context.get_value_type(SimdVector(tile_type.dtype)))


def emit_splat(builder: Any, scalar: Any, width: int = LANE_COUNT) -> Any:
    undefined = ir.VectorType(scalar.type, width)(ir.Undefined)
    first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, undefined, ir.VectorType(ir.IntType(32), width)(None))


def emit_llvm_call(builder: Any, intrinsic_name: str, vector_type: SimdVector, arguments: Any) -> Any:
    vector = arguments[0].type
    signature = ir.FunctionType(vector, [vector] * len(arguments))
    symbol = f"llvm.{intrinsic_name}.v{LANE_COUNT}f{vector_type.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), arguments)


@intrinsic
def simd_load(_: Any, tile: Any, row_index: Any) -> Any:
    """Load ``tile[row_index]`` from a C-contiguous array of shape (n, LANE_COUNT)."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_row_load(context, builder, tile, *arguments)

    return SimdVector(tile.dtype)(tile, types.intp), codegen


@intrinsic
def simd_store(_: Any, tile: Any, row_index: Any, value: Any) -> Any:
    """Assign ``tile[row_index] = value``."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], emit_row_pointer(context, builder, tile, *arguments[:2]), align=4)

    return types.void(tile, types.intp, SimdVector(tile.dtype)), codegen


@intrinsic
def simd_splat(_: Any, tile: Any, scalar: Any) -> Any:
    """Broadcast `scalar` to every lane, in the dtype of `tile`."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_splat(builder, arguments[1])

    return SimdVector(tile.dtype)(tile, tile.dtype), codegen


def _make_unary_intrinsic(name: str) -> Any:
    def resolve_signature(_: Any, a: Any) -> Any:
        return a(a), lambda context, builder, signature, arguments: emit_llvm_call(builder, name, a, arguments)

    return intrinsic(resolve_signature)


def _make_binary_intrinsic(emit_operation: Callable[[Any, Any, Any], Any]) -> Any:
    def resolve_signature(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, arguments: emit_operation(builder, *arguments)

    return intrinsic(resolve_signature)


simd_abs = _make_unary_intrinsic("fabs")
simd_sqrt = _make_unary_intrinsic("sqrt")
simd_min = _make_binary_intrinsic(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
simd_max = _make_binary_intrinsic(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def simd_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the processor can."""
    return a(a, a, a), lambda context, builder, signature, values: emit_llvm_call(builder, "fmuladd", a, values)


@intrinsic
def simd_select_less(_: Any, a: Any, b: Any, true_value: Any, false_value: Any) -> Any:
    """Select `true_value` in the lanes where ``a < b``, and `false_value` in the others."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return a(a, a, a, a), codegen


def _overload_operator(python_operator: Any, instruction: str) -> None:
    operation = _make_binary_intrinsic(lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(python_operator)(lambda a, b: (lambda a, b: operation(a, b)) if isinstance(a, SimdVector) else None)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")
