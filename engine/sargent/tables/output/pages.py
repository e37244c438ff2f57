"""A table and its added columns, in pages that are small enough to write between two cancellation checks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Indexes
from sargent.compute.progress import raise_if_cancelled
from sargent.tables.arrow_arrays import to_arrow, to_floats
from sargent.tables.storage.cells import SourceCells
from sargent.tables.table import Column, Table

_PAGE_CELLS = 400_000


@dataclass(frozen=True)
class ExportPage:
    """A selection of rows. Its cells are copied only on request."""

    source_columns: Sequence[Column]
    added_columns: Sequence[SourceCells]
    row_selection: slice | Indexes

    def _select_rows(self, column: SourceCells) -> pa.Array:
        raise_if_cancelled()  # A page may have tens of thousands of columns.
        return column.select_rows(self.row_selection)

    def get_source_arrays(self) -> list[pa.Array]:
        return [self._select_rows(column.raw_cells) for column in self.source_columns]

    def get_added_arrays(self) -> list[pa.Array]:
        """Return arrays of integers, finite floats or strings, with null for a missing value."""
        return [_normalize_added_array(self._select_rows(column)) for column in self.added_columns]

    def get_typed_arrays(self) -> list[pa.Array]:
        """Return all columns, with text converted to numbers where that is lossless."""
        arrays = self.get_source_arrays()
        for index, column in enumerate(self.source_columns):
            if column.values is not None and column.lossless_type is not None and arrays[index].type == pa.string():
                values = column.values[self.row_selection]
                arrays[index] = pc.cast(to_arrow(values, ~np.isnan(values)), column.lossless_type)
        return arrays + self.get_added_arrays()


def _normalize_added_array(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_floating(array.type):
        values = to_floats(array)
        return to_arrow(values.astype(f"f{array.type.byte_width}", copy=False), np.isfinite(values))
    return array if pa.types.is_integer(array.type) else pc.cast(array, pa.string())


def iter_pages(
    table: Table, added_columns: Sequence[pa.Array | pa.ChunkedArray], row_indices: Indexes | None
) -> Iterator[ExportPage]:
    """Yield the pages of `row_indices`, or of all rows if it is None. There is at least one, which may be empty."""
    added = [SourceCells(array.chunks if isinstance(array, pa.ChunkedArray) else [array]) for array in added_columns]
    row_count = table.row_count if row_indices is None else len(row_indices)
    columns = [column.base for column in table.columns]  # A missing-value code is exported as it was typed.
    page_size = max(1024, _PAGE_CELLS // (len(table.columns) + len(added)))
    for start in range(0, max(1, row_count), page_size):
        rows = slice(start, start + page_size)
        yield ExportPage(columns, added, rows if row_indices is None else row_indices[rows])
