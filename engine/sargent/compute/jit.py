"""Decorators that compile kernels with numba and keep their disk cache valid."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from sargent.options import DISTANCES

_INNER_KERNEL_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
SHARED_SOURCE_PATTERNS = ("compute/jit.py", "compute/simd/*.py", "distances/formulas/*.py", "distances/norm_spec.py")
"""Files that kernels depend on through intrinsics, closures or constants, which their globals do not reveal."""

as_intp: Any = np.intp
"""Wraps a constant argument in a kernel; numba would otherwise recompile the callee for each literal."""


@cache
def _compute_source_checksum(source_path: str) -> int:
    return zlib.crc32(Path(source_path).read_bytes())


@cache
def _compute_shared_checksum() -> int:
    paths = [path for pattern in SHARED_SOURCE_PATTERNS for path in Path(__file__).parents[1].glob(pattern)]
    # Kernels identify a distance by its index in DISTANCES.
    return zlib.crc32(" ".join(DISTANCES).encode()) + sum(_compute_source_checksum(str(path)) for path in paths)


def _compute_callee_checksum(function: Callable[..., Any]) -> int:
    """Checksum the other files whose kernels `function` may call, transitively."""
    kernels = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    callees = {inspect.getfile(kernel): kernel for kernel in kernels}
    callees.pop(inspect.getfile(function), None)
    checksums = [_compute_source_checksum(path) ^ _compute_callee_checksum(callee) for path, callee in callees.items()]
    return (_compute_shared_checksum() + sum(checksums)) % 2**32


def _compile_cached_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba keeps stale code when a callee in another file changes, and names cache files by `__qualname__`.
    function.__qualname__ += f"_{_compute_callee_checksum(function):08x}"
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if is_jitted(compiled):
        with suppress(RuntimeError):  # No cache directory is writable, so each process compiles the kernel.
            compiled.enable_caching()
    return cast(Function, compiled)


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial, cached function that releases the GIL. Run it on all cores with `map_chunks`."""
    return _compile_cached_kernel(function)


def jit_reduction_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_kernel`, but sums may be reassociated so that they vectorize. NaN and infinity are preserved."""
    return _compile_cached_kernel(function, fastmath={"reassoc", "contract", "nsz"})


def jit_inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so it needs no reference counting."""
    return cast(Function, numba.njit(function, **_INNER_KERNEL_OPTIONS))


def jit_inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_inner_kernel`, but always inlined: for hot loops, where passing arrays costs as much as the body."""
    return cast(Function, numba.njit(function, forceinline=True, **_INNER_KERNEL_OPTIONS))
