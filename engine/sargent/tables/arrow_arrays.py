"""Zero-copy conversion between Arrow and NumPy.

pyarrow's own `array`, `scalar` and `to_numpy` import pandas where it is installed, which takes longer than
reading a small file.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any], valid_mask: NDArray[np.bool_] | None = None) -> pa.Array:
    """Wrap a 1-D array, with nulls where `valid_mask` is False."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    bitmap = None if valid_mask is None else pa.py_buffer(np.packbits(valid_mask, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Return a read-only view of numbers or booleans that have no nulls."""
    if pa.types.is_boolean(array.type):
        return to_numpy(pc.cast(array, pa.uint8())).view(bool)
    return np.from_dlpack(array)


def to_floats(array: pa.Array) -> NDArray[np.float64]:
    """Convert numbers of any type to float64, with NaN for null."""
    array = pc.cast(array, pa.float64(), safe=False)
    values = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return np.where(to_numpy(array.is_valid()), values, np.nan) if array.null_count else values


def make_string_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(texts)), out=offsets[1:])
    return wrap_string_buffers(offsets, b"".join(encoded))


def make_string_scalar(text: str) -> pa.Scalar:
    return make_string_array([text])[0]


def wrap_string_buffers(offsets: NDArray[np.int32], data: Any) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def get_string_buffers(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the zero-based offsets, of shape (n_cells + 1,), and the UTF-8 bytes of a string array."""
    _, offset_buffer, data = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1, 4 * cells.offset)
    text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), text


def match_regex(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(cells, pattern))


def cast_to_strings(array: pa.Array) -> pa.Array:
    """Convert values of any type to strings, with "" for null."""
    if array.type != pa.string():
        try:
            array = pc.cast(array, pa.string())
        except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # Lists, structs and binary.
            array = make_string_array(["" if value is None else str(value) for value in array.to_pylist()])
    return pc.fill_null(array, make_string_scalar("")) if array.null_count else array


def normalize_arrow_type(array: pa.Array) -> pa.Array:
    """Decode a dictionary array, and cast every string layout to `pa.string()`."""
    if pa.types.is_dictionary(array.type):
        return normalize_arrow_type(array.dictionary).take(array.indices)
    return array.cast(pa.string()) if array.type in (pa.large_string(), pa.string_view()) else array


def concatenate_chunks(column: pa.ChunkedArray) -> pa.Array:
    chunks = column.chunks or [pa.nulls(0, column.type)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
