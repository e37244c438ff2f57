"""Scanning of the columns of a large batch, which also encodes their text compactly."""

from collections import Counter

import numpy as np
import pyarrow as pa

from sargent.arrays import Indexes
from sargent.tables.arrow_arrays import get_string_buffers, to_arrow, to_numpy
from sargent.tables.storage.cells import Chunk, DecimalChunk, DictionaryChunk
from sargent.tables.storage.decimal_kernels import CELL_CLASSES, EXCEPTION_FORMAT, encode_decimals
from sargent.tables.type_inference.scanning import (
    CellStatistics,
    ColumnScan,
    scan_column,
    scan_encoded_cells,
    scan_unformatted_numbers,
)


def encode_column(cells: pa.Array, line_numbers: Indexes) -> tuple[Chunk, ColumnScan]:
    """Return `cells` in a form that shares no memory with their batch, and their scan."""
    if cells.type != pa.string() or cells.null_count:
        return cells, scan_column(cells, line_numbers)
    if result := _encode_decimals(cells, line_numbers):
        return result
    if not (scan := scan_unformatted_numbers(cells, line_numbers)):
        encoded = cells.dictionary_encode()
        scan, distinct_count = scan_encoded_cells(encoded, line_numbers), len(encoded.dictionary)
        if 2 * distinct_count <= len(cells):
            codes = to_numpy(encoded.indices).astype(np.min_scalar_type(distinct_count))
            return DictionaryChunk(codes, encoded.dictionary), scan
    return pa.concat_arrays([cells]), scan


def _encode_decimals(cells: pa.Array, line_numbers: Indexes) -> tuple[DecimalChunk, ColumnScan] | None:
    """Return None if few cells are plain decimals."""
    offsets, data = get_string_buffers(cells)
    offsets.flags.writeable = data.flags.writeable = False  # Otherwise numba compiles a kernel for each combination.
    values, formats = np.empty(len(cells)), np.empty(len(cells), np.uint16)
    class_counts = np.zeros((2, len(CELL_CLASSES)), np.int64)
    separator_byte, format_bits, *integer_lengths = encode_decimals(offsets, data, values, formats, class_counts)
    (*counts, exception_count), first_indices = class_counts.tolist()
    if separator_byte < 0 or not any(counts[:3]):
        return None
    separator = chr(separator_byte) if separator_byte else None
    statistics = CellStatistics(Counter(), {}, set(), set(integer_lengths) if counts[0] else set())
    keys = ("whole", f"{separator}", f"{separator}?", *CELL_CLASSES[3:])
    for key, count, index in zip(keys, counts, first_indices, strict=False):
        if count:
            statistics.counts[key] = count
            if key[0] == separator:  # No diagnostic quotes a cell of another class.
                statistics.first_occurrences[key] = (line_numbers.item(index), cells[index].as_py())
    chunk = DecimalChunk(values, formats.astype(np.uint8) if format_bits < 256 else formats, separator or ".")
    if exception_count:
        indices = chunk.exception_indices = np.flatnonzero(formats == EXCEPTION_FORMAT).astype(np.int32)
        chunk.exception_cells = cells.take(to_arrow(indices))
        scan = scan_column(chunk.exception_cells, line_numbers[indices])
        separator = separator or scan.decimal_separator
        values[indices] = scan.resolve_values(separator or ".", chunk.exception_cells)
        statistics.merge_statistics(scan.statistics)
    return chunk, ColumnScan(statistics, values, separator)
