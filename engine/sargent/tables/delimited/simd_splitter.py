"""A splitter for large blocks, which is about three times as fast as Arrow's parser."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from sargent.arrays import Indexes
from sargent.compute.jit import as_intp, jit_inline_kernel, jit_kernel
from sargent.compute.simd.lanes import emit_splat
from sargent.compute.simd.pointers import emit_element_pointer
from sargent.tables.arrow_arrays import wrap_string_buffers

_VECTOR_BYTES, _TILE_ROWS = 32, 64
_BYTE_VECTOR_TYPE = ir.VectorType(ir.IntType(8), _VECTOR_BYTES)
_LINE_FEED, _CARRIAGE_RETURN, _QUOTE = b'\n\r"'
_VECTOR_MASK = 2**_VECTOR_BYTES - 1


def has_strict_quoting(block: bytes, separator: str) -> bool:
    """Return whether each quote of `block` starts a cell, ends one, or is doubled within one."""
    return _count_escaped_quotes(np.frombuffer(block, np.uint8), ord(separator)) >= 0


def split_block(block: bytes, separator: str, row_count: int, column_count: int) -> list[pa.Array] | None:
    """Split `block` into `column_count` string arrays of shape (row_count,).

    Return None unless it is exactly `row_count` lines of `column_count` cells, each ended by a line feed, with
    strict quoting.
    """
    text = np.frombuffer(block, np.uint8)
    escape_count = _count_escaped_quotes(text, ord(separator)) if b'"' in block else 0
    if len(block) < row_count * column_count or escape_count < 0:
        return None
    offsets = np.frombuffer(pa.allocate_buffer(4 * column_count * (row_count + 1)), np.int32).reshape(column_count, -1)
    data = np.frombuffer(pa.allocate_buffer(len(block) - (row_count - _VECTOR_BYTES) * column_count), np.uint8)
    column_starts = np.zeros(column_count + 1, np.intp)
    if not _split_columns(text, ord(separator), offsets, data, column_starts):
        return None
    pieces = [data[start:stop] for start, stop in pairwise(column_starts.tolist())]
    columns = list(map(wrap_string_buffers, offsets, pieces, strict=True))
    return [pc.replace_substring(cells, '""', '"') for cells in columns] if escape_count else columns


@intrinsic
def _match_byte_vector(_: Any, text: Any, offset: Any, byte: Any) -> Any:
    """Return a bit mask of the `_VECTOR_BYTES` bytes from `offset` that equal `byte`."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = emit_element_pointer(context, builder, text, *arguments[:2])
        vector = builder.load(pointer, align=1, typ=_BYTE_VECTOR_TYPE)
        matches = builder.icmp_unsigned("==", vector, emit_splat(builder, arguments[2], _VECTOR_BYTES))
        return builder.zext(builder.bitcast(matches, ir.IntType(_VECTOR_BYTES)), ir.IntType(64))

    return types.int64(text, types.intp, types.uint8), codegen


@intrinsic
def _copy_byte_vector(_: Any, source: Any, source_offset: Any, target: Any, target_offset: Any) -> Any:
    """Copy `_VECTOR_BYTES` bytes."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = emit_element_pointer(context, builder, source, *arguments[:2])
        vector = builder.load(pointer, align=1, typ=_BYTE_VECTOR_TYPE)
        builder.store(vector, emit_element_pointer(context, builder, target, *arguments[2:]), align=1)

    return types.void(source, types.intp, target, types.intp), codegen


@jit_inline_kernel
def _match_bytes(text: Indexes, start: int, byte: int) -> int:
    """Like `_match_byte_vector`, also where `text` ends within the vector."""
    if start + _VECTOR_BYTES <= len(text):
        return _match_byte_vector(text, start, byte)
    mask = 0
    for offset in range(start, len(text)):
        mask |= (text[offset] == byte) << (offset - start)
    return mask


@jit_inline_kernel
def _mask_quoted_bytes(quotes: int, previous_mask: int) -> int:
    """Mask the bytes from each opening quote up to its closing one. `previous_mask` is that of the last vector."""
    for shift in (1, 2, 4, 8, 16):
        quotes ^= quotes << shift
    return (quotes ^ -(previous_mask >> (_VECTOR_BYTES - 1))) & _VECTOR_MASK


@jit_kernel
def _count_escaped_quotes(text: Indexes, separator: int) -> int:
    """Return the number of vectors with a doubled quote, or -1 if the quoting is not strict."""
    count, quoted, last_closing, last_boundary = 0, 0, 0, 1
    for start in range(0, len(text), _VECTOR_BYTES):
        quotes = _match_bytes(text, start, as_intp(_QUOTE))
        quoted = _mask_quoted_bytes(quotes, quoted)
        boundaries = _match_bytes(text, start, separator) | _match_bytes(text, start, as_intp(_LINE_FEED))
        boundaries |= _match_bytes(text, start, as_intp(_CARRIAGE_RETURN))
        after_boundary, after_closing = boundaries << 1 | last_boundary, (quotes & ~quoted) << 1 | last_closing
        if quotes & quoted & ~(after_boundary | after_closing) or after_closing & _VECTOR_MASK & ~(boundaries | quotes):
            return -1
        count += (quotes & after_closing) != 0
        last_boundary, last_closing = after_boundary >> _VECTOR_BYTES, after_closing >> _VECTOR_BYTES
    return -1 if quoted >> (_VECTOR_BYTES - 1) else count


@jit_kernel
def _find_cell_ends(text: Indexes, separator: int, cell_ends: Indexes) -> int:
    """Store the end offset of each cell and return their count, stopping when `cell_ends` is nearly full."""
    count = quoted = 0
    for start in range(0, len(text), _VECTOR_BYTES):
        mask = _match_bytes(text, start, separator) | _match_bytes(text, start, as_intp(_LINE_FEED))
        quotes = _match_bytes(text, start, as_intp(_QUOTE))
        if quotes | quoted:
            quoted = _mask_quoted_bytes(quotes, quoted)
            mask &= ~quoted
        while mask:
            cell_ends[np.uintp(count)] = start + trailing_zeros(mask)
            mask &= mask - 1
            count += 1
        if count > len(cell_ends) - _VECTOR_BYTES:
            return count
    return count


@jit_kernel
def _split_columns(text: Indexes, separator: int, offsets: Indexes, data: Indexes, column_starts: Indexes) -> bool:
    """Transpose `text` into Arrow string buffers, and return whether it has the shape of `offsets`.

    Parameters
    ----------
    text : ndarray of uint8, shape (n_bytes,)
    separator : int
    offsets : ndarray of int32, shape (n_columns, n_rows + 1)
        Output: the offset of each cell from the start of its column.
    data : ndarray of uint8
        Output: the cells, column by column.
    column_starts : ndarray of shape (n_columns + 1,)
        Output: the offset of each column in `data`.
    """
    column_count, row_count = offsets.shape[0], offsets.shape[1] - 1
    # ends[i] is the end of the cell before cell i.
    ends = np.empty(row_count * column_count + _VECTOR_BYTES + 2, np.int32)
    if _find_cell_ends(text, separator, ends[1:]) != row_count * column_count:
        return False
    ends[0] = -1
    offsets[:, 0] = 0
    # Tiles of rows keep both the text and the columns in the cache.
    for tile_start in range(0, row_count, _TILE_ROWS):
        for column in range(column_count):
            is_last, offset = column == column_count - 1, offsets[column, tile_start]
            for row in range(tile_start, min(tile_start + _TILE_ROWS, row_count)):
                cell = row * column_count + column
                start, end = ends[np.uintp(cell)] + 1, ends[np.uintp(cell + 1)]
                if (text[np.uintp(end)] == _LINE_FEED) != is_last:
                    return False
                offset += end - start - 2 * (text[np.uintp(start)] == _QUOTE)
                offset -= is_last and end > start and text[end - 1] == _CARRIAGE_RETURN
                offsets[np.uintp(column), np.uintp(row + 1)] = offset
    # Cells are copied as whole vectors, so each column is padded by one vector.
    for column in range(column_count):
        column_starts[column + 1] = column_starts[column] + offsets[column, row_count] + _VECTOR_BYTES
    for tile_start in range(0, row_count, _TILE_ROWS):
        for column in range(column_count):
            column_start, offset = column_starts[column], offsets[column, tile_start]
            for row in range(tile_start, min(tile_start + _TILE_ROWS, row_count)):
                start, target = ends[np.uintp(row * column_count + column)] + 1, column_start + offset
                start += text[np.uintp(start)] == _QUOTE
                length = offsets[np.uintp(column), np.uintp(row + 1)] - offset
                if length <= _VECTOR_BYTES and start + _VECTOR_BYTES <= len(text):
                    _copy_byte_vector(text, start, data, target)
                else:
                    for index in range(length):
                        data[np.uintp(target + index)] = text[np.uintp(start + index)]
                offset += length
    return True
