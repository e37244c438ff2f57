"""Kernels that convert plain decimals, such as -12.50, to a float and a format code, and back to the same text.

A format code holds the count of fraction digits in its low `_DIGIT_BITS` bits. Its other bits hold the difference
between the cell's digits and those that the float gives, which is 0 up to 15 digits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import as_intp, jit_inline_kernel, jit_kernel
from sargent.compute.simd.pointers import emit_element_pointer

EMPTY_FORMAT, EXCEPTION_FORMAT = 30, 31
"""The codes of an empty cell, and of any other cell that is not a plain decimal."""
MAX_CELL_BYTES = 26
CELL_CLASSES = ("whole", "fraction", "ambiguous", "empty", "ungrouped", "long", "exception")
_WHOLE, _FRACTION, _AMBIGUOUS, _EMPTY, _UNGROUPED, _LONG, _EXCEPTION = range(len(CELL_CLASSES))

_DIGIT_BITS, _MAX_FRACTION_DIGITS = 5, 22  # 1e22 is the largest power of ten that a float holds exactly.
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(_MAX_FRACTION_DIGITS + 1)])
_SIGNED_POWERS = np.outer(_POWERS_OF_TEN, [1, -1]).ravel()
_MAX_SHORT_MANTISSA, _MAX_MANTISSA = 10**15, 10**18
_DIGIT_WEIGHTS, _EVERY_BYTE = 10 ** np.arange(9), 0x0101_0101_0101_0101
_MINUS, _ZERO, _POINT, _COMMA = b"-0.,"
# LLVM turns a comparison into a branch, which random signs mispredict.
_IS_MINUS = (np.arange(256) == _MINUS).astype(np.intp)


@intrinsic
def _fused_multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), codegen


@jit_inline_kernel
def _divide_long_mantissa(mantissa: int, power: float) -> float:
    """Return ``mantissa / power`` correctly rounded, or NaN if it is too near a tie to tell."""
    high = float(mantissa)
    quotient = high / power
    correction = (_fused_multiply_add(-quotient, power, high) + (mantissa - int(high))) / power
    value = quotient + correction * (1 + 1e-9)
    return value if value == quotient + correction * (1 - 1e-9) else np.nan


@jit_inline_kernel
def _estimate_mantissa(magnitude: float, fraction_digits: int) -> int:
    scaled = magnitude * _POWERS_OF_TEN[fraction_digits] + 0.5
    return int(scaled) if scaled < 2 * _MAX_MANTISSA else 0


@intrinsic
def _load_word(_: Any, data: Any, offset: Any) -> Any:
    """Return the eight bytes from `offset`, little-endian."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = emit_element_pointer(context, builder, data, *arguments)
        return builder.load(pointer, align=1, typ=ir.IntType(64))

    return types.int64(data, types.intp), codegen


@jit_inline_kernel
def _count_digits(word: int) -> int:
    """Count the leading bytes of `word` that are 0 to 9."""
    return trailing_zeros((word | (word + _EVERY_BYTE * 6)) & ~(_EVERY_BYTE * 15)) >> 3


@jit_inline_kernel
def _combine_digits(word: int) -> int:
    """Return the number whose eight digits are the bytes of `word`."""
    word = (word * 10 + (word >> 8)) & 0x00FF_00FF_00FF_00FF
    word = (word * 100 + (word >> 16)) & 0x0000_FFFF_0000_FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFF_FFFF


@jit_inline_kernel
def _encode_short_fractions(
    offsets: Indexes, data: Indexes, index: int, separator: int, values: Floats, formats: Indexes, counts: Indexes
) -> int:
    """Encode the run from `index` of the commonest cells, fractions of up to eight digits, and return its end."""
    # The general loop records the first cell of each class.
    first_index, ambiguous_count, is_ambiguous_new = index, 0, counts[0, _AMBIGUOUS] == 0
    while index < len(values):
        start, end = as_intp(offsets[np.uintp(index)]), as_intp(offsets[np.uintp(index + 1)])
        if start + 10 > len(data):
            break
        is_negative = _IS_MINUS[data[np.uintp(start)]]
        first = start + is_negative
        word, digit_count = _load_word(data, first) ^ _EVERY_BYTE * _ZERO, end - first - 1
        integer_digits = _count_digits(word)
        fraction_digits, is_padded = digit_count - integer_digits, (word & 255 == 0) & (integer_digits > 1)
        is_ambiguous = (fraction_digits == 3) & (word & 255 != 0) & (integer_digits <= 3)
        if (integer_digits < 1) | (fraction_digits < 1) | (digit_count > 8) | is_padded:
            break
        integer_mask = (1 << 8 * integer_digits) - 1
        word = word & integer_mask | (_load_word(data, first + 1) ^ _EVERY_BYTE * _ZERO) & ~integer_mask
        word <<= 64 - 8 * digit_count
        if (data[np.uintp(first + integer_digits)] != separator) | (_count_digits(word) < 8):
            break
        if is_ambiguous_new and is_ambiguous:
            break
        ambiguous_count += is_ambiguous
        values[np.uintp(index)] = _combine_digits(word) / _SIGNED_POWERS[np.uintp(2 * fraction_digits + is_negative)]
        formats[np.uintp(index)] = fraction_digits
        index += 1
    counts[0, _FRACTION] += index - first_index - ambiguous_count
    counts[0, _AMBIGUOUS] += ambiguous_count
    return index


@jit_inline_kernel
def _append_digits(data: Indexes, position: int, end: int, mantissa: int) -> tuple[int, int]:
    """Return the offset after the digits at `position`, and `mantissa` with them. It wraps past 18 digits."""
    while position + 8 <= len(data):  # Eight digits at a time, so that no branch depends on their count.
        word = _load_word(data, position) ^ _EVERY_BYTE * _ZERO
        count = min(_count_digits(word), end - position)
        word = word << (32 - 4 * count) << (32 - 4 * count)
        mantissa = mantissa * _DIGIT_WEIGHTS[np.uintp(count)] + _combine_digits(word)
        position += count
        if count < 8:
            return position, mantissa
    while position < end and _ZERO <= data[position] <= _ZERO + 9:
        position, mantissa = position + 1, 10 * mantissa + data[position] - _ZERO
    return position, mantissa


@jit_inline_kernel
def _count_cell(counts: Indexes, cell_class: int, index: int) -> None:
    if not counts[0, np.uintp(cell_class)]:
        counts[1, cell_class] = index
    counts[0, np.uintp(cell_class)] += 1


@jit_kernel
def encode_decimals(
    offsets: Indexes, data: Indexes, values: Floats, formats: Indexes, counts: Indexes
) -> tuple[int, int, int, int]:
    """Parse and classify the cells of an Arrow string array.

    Parameters
    ----------
    offsets : ndarray of int32, shape (n_cells + 1,)
    data : ndarray of uint8
    values : ndarray of shape (n_cells,)
        Output. NaN for an empty cell or an exception.
    formats : ndarray of uint16, shape (n_cells,)
        Output.
    counts : ndarray of int64, shape (2, len(CELL_CLASSES))
        Zeros. Output: the count of each class, and the index of its first cell.

    Returns
    -------
    separator : int
        The decimal separator of the first fraction, 0 if there is none, or -1 if most cells are exceptions.
    format_bits : int
        Over 255 if a format code is.
    min_length, max_length : int
        Of the integers.
    """
    separator, format_bits, min_length, max_length = 0, 0, MAX_CELL_BYTES, 0
    index = 0
    while index < len(values):
        start, end = as_intp(offsets[np.uintp(index)]), as_intp(offsets[np.uintp(index + 1)])
        value, code, cell_class = np.nan, EMPTY_FORMAT, _EMPTY
        if start < end:
            is_negative = _IS_MINUS[data[np.uintp(start)]]
            first = start + is_negative
            position, mantissa = _append_digits(data, first, end, as_intp(0))
            integer_digits, fraction_digits, integer_part, mark = position - first, 0, mantissa, 0
            is_plain = (integer_digits == 1) | ((integer_digits > 1) & (data[np.uintp(min(first, end - 1))] != _ZERO))
            if position < end:
                mark, fraction_digits = data[np.uintp(position)], end - position - 1
                is_plain &= mark == separator if separator else (mark == _POINT) | (mark == _COMMA)
                position, mantissa = _append_digits(data, position + 1, end, mantissa)
                is_plain &= position == end and 0 < fraction_digits <= _MAX_FRACTION_DIGITS
            if integer_digits + fraction_digits > 18:
                while first < end and (data[first] == _ZERO or data[first] == mark):
                    first += 1
                is_plain &= integer_part == 0 and end - first <= 18 and integer_digits == 1
            code = fraction_digits
            if is_plain and mantissa < _MAX_SHORT_MANTISSA:
                value = mantissa / _POWERS_OF_TEN[np.uintp(fraction_digits)]
            elif is_plain:
                value = _divide_long_mantissa(mantissa, _POWERS_OF_TEN[fraction_digits])
                is_plain = value == value
                code |= ((mantissa - _estimate_mantissa(value, fraction_digits)) << _DIGIT_BITS) & 0xFFFF
            if not is_plain:
                value, code, cell_class = np.nan, EXCEPTION_FORMAT, _EXCEPTION
                if counts[0, _EXCEPTION] > 64 + index - index // 4:
                    return -1, 0, 0, 0
            elif fraction_digits:
                separator = mark
                cell_class = _FRACTION + ((fraction_digits == 3) & (integer_digits <= 3) & (integer_part > 0))
            else:
                cell_class, min_length, max_length = _WHOLE, min(min_length, end - start), max(max_length, end - start)
                if mantissa >= 1000:
                    _count_cell(counts, _UNGROUPED, index)
                if end - start >= 16:
                    _count_cell(counts, _LONG, index)
            value *= _SIGNED_POWERS[np.uintp(is_negative)]
        _count_cell(counts, cell_class, index)
        values[np.uintp(index)], formats[np.uintp(index)] = value, code
        format_bits |= code
        index += 1
        if counts[0, _FRACTION] and code < 8:
            index = _encode_short_fractions(offsets, data, index, separator, values, formats, counts)
    return separator, format_bits, min_length, max_length


@jit_kernel
def decode_decimals(values: Floats, formats: Indexes, separator: int, offsets: Indexes, data: Indexes) -> None:
    """Write the Arrow string buffers of encoded cells. `data` has `MAX_CELL_BYTES` per cell; exceptions are empty."""
    # Digits come least significant first, so the cells are written from the end of `data`.
    position = offsets[len(values)] = len(data)
    for index in range(len(values) - 1, -1, -1):
        value, code = values[np.uintp(index)], formats[np.uintp(index)]
        fraction_digits = code & (2**_DIGIT_BITS - 1)
        if fraction_digits <= _MAX_FRACTION_DIGITS:
            mantissa = np.uint64(_estimate_mantissa(abs(value), fraction_digits) + (np.int16(code) >> _DIGIT_BITS))
            digit_count = 0
            while mantissa or digit_count <= fraction_digits:
                position -= 1
                data[np.uintp(position)] = mantissa % np.uint64(10) + np.uint64(_ZERO)
                mantissa //= np.uint64(10)
                digit_count += 1
                if digit_count == fraction_digits:
                    position -= 1
                    data[np.uintp(position)] = separator
            data[np.uintp(position - 1)] = _MINUS
            position -= np.signbit(value)
        offsets[np.uintp(index)] = position
