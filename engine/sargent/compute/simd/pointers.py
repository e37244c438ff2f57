"""Address arithmetic for intrinsics, with LLVM's opaque pointers.

llvmlite has deprecated typed pointers, so every `gep` and `load` names its element type.
"""

from typing import Any

from llvmlite import ir

POINTER_TYPE = ir.PointerType()


def emit_offset_pointer(builder: Any, base: Any, element_type: Any, index: Any) -> Any:
    """Return an opaque pointer to `base[index]`, where `base` points to values of `element_type`."""
    pointer = builder.gep(base, [index], source_etype=element_type)
    # numba's array data is still a typed pointer, and llvmlite drops a bitcast from typed to opaque.
    pointer.type = POINTER_TYPE
    return pointer


def emit_element_pointer(context: Any, builder: Any, array_type: Any, array: Any, flat_index: Any) -> Any:
    """Return an opaque pointer to `array.flat[flat_index]`, for a C-contiguous `array`."""
    data = context.make_array(array_type)(context, builder, array).data
    return emit_offset_pointer(builder, data, context.get_data_type(array_type.dtype), flat_index)
