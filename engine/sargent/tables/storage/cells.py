"""The source cells of a column, in chunks that a large table keeps encoded and that are decoded on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from sargent.arrays import Floats, Indexes
from sargent.tables.arrow_arrays import concatenate_chunks, to_arrow, wrap_string_buffers
lazy from sargent.tables.storage import decimal_kernels


@dataclass(slots=True)
class DecimalChunk:
    """Text cells as their numbers and format codes. Only the cells that these cannot reproduce are kept as text."""

    values: Floats
    """Shared with the column, so that the text costs one or two bytes per cell."""
    formats: Indexes
    separator: str
    exception_indices: Indexes | None = None
    exception_cells: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def decode_cells(self, rows: slice | Indexes) -> pa.Array:
        values, formats = self.values[rows], self.formats[rows].astype(np.uint16)
        offsets = np.empty(len(values) + 1, np.int32)
        data = np.empty(decimal_kernels.MAX_CELL_BYTES * len(values), np.uint8)
        decimal_kernels.decode_decimals(values, formats, ord(self.separator), offsets, data)
        cells = wrap_string_buffers(offsets - offsets[0], data[offsets[0] :].copy())
        if self.exception_indices is None or not (mask := formats == decimal_kernels.EXCEPTION_FORMAT).any():
            return cells
        row_indices = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        order = np.arange(len(cells))
        order[mask] = len(cells) + np.searchsorted(self.exception_indices, row_indices[mask])
        return pa.concat_arrays([cells, self.exception_cells]).take(to_arrow(order))


@dataclass(slots=True)
class DictionaryChunk:
    """Text cells as indices into their distinct values, which are in order of appearance."""

    codes: Indexes
    dictionary: pa.Array

    def __len__(self) -> int:
        return len(self.codes)

    def decode_cells(self, rows: slice | Indexes) -> pa.Array:
        return self.dictionary.take(to_arrow(self.codes[rows]))


type Chunk = pa.Array | DecimalChunk | DictionaryChunk


def decode_chunk(chunk: Chunk, rows: slice | Indexes = slice(None)) -> pa.Array:
    """Return the cells of `chunk` at `rows`."""
    if isinstance(chunk, DecimalChunk | DictionaryChunk):
        return chunk.decode_cells(rows)
    return chunk[rows] if isinstance(rows, slice) else chunk.take(to_arrow(rows))


class SourceCells:
    """The cells of a column: text, or the source's own type where it has one (Parquet, generated data)."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.chunks = chunks
        self.type: pa.DataType = chunks[0].type if chunks and isinstance(chunks[0], pa.Array) else pa.string()
        self._starts = list(accumulate(map(len, chunks), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def select_rows(self, rows: slice | Indexes = slice(None)) -> pa.Array:
        """Return the cells at `rows`, which are indices in any order or a slice without a step."""
        if not isinstance(rows, slice):
            return self._take_rows(np.asarray(rows, np.int64))
        start, stop, _ = rows.indices(len(self))
        pieces = [
            decode_chunk(chunk, slice(max(0, start - offset), stop - offset))
            for chunk, offset, end in zip(self.chunks, self._starts, self._starts[1:], strict=False)
            if offset < stop and start < end
        ]
        return concatenate_chunks(pa.chunked_array(pieces, self.type))

    def _take_rows(self, row_indices: Indexes) -> pa.Array:
        if len(self.chunks) == 1:
            return decode_chunk(self.chunks[0], row_indices)
        if (row_indices[1:] < row_indices[:-1]).any():
            order = np.argsort(row_indices, kind="stable")
            return self._take_rows(row_indices[order]).take(to_arrow(np.argsort(order, kind="stable")))
        bounds = pairwise([0, *np.searchsorted(row_indices, self._starts[1:-1]).tolist(), len(row_indices)])
        pieces = [
            decode_chunk(chunk, row_indices[start:stop] - offset)
            for chunk, offset, (start, stop) in zip(self.chunks, self._starts, bounds, strict=False)
            if start < stop
        ]
        return concatenate_chunks(pa.chunked_array(pieces, self.type))

    def iter_pieces(self, max_rows: int) -> Iterator[tuple[Chunk, slice]]:
        """Yield arguments of `decode_chunk` that cover the column in order."""
        for chunk in self.chunks:
            for start in range(0, len(chunk), max_rows):
                yield chunk, slice(start, start + max_rows)
