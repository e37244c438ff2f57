"""Sorting, searching and copying rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.parallel import map_chunks, map_items
from sargent.compute.progress import raise_if_cancelled
from sargent.tables.arrow_arrays import cast_to_strings, concatenate_chunks, make_string_array, to_numpy
from sargent.tables.delimited.writer import Dialect, escape_formulas
from sargent.tables.output.pages import iter_pages
from sargent.tables.table import Column, Table
from sargent.tables.type_inference.scanning import is_numeric_type
from sargent.tables.writing import AddedColumns, deduplicate_added_names


def argsort_column(column: Column, descending: bool) -> Indexes:
    """Return the row indices of a stable, case-insensitive sort, with missing cells last in both directions."""
    keys = column.values
    if keys is None:
        keys = column.get_epoch_days() if column.kind == "date" else _rank_texts(column)
    return np.argsort(-keys if descending else keys, kind="stable")


def _rank_texts(column: Column) -> Floats:
    pieces = column.map_cells(lambda cells: pc.utf8_lower(cast_to_strings(cells)))
    texts = pc.utf8_trim_whitespace(pa.chunked_array(pieces))
    raise_if_cancelled()
    ranks = to_numpy(pc.rank(texts, tiebreaker="dense"))
    return np.where(to_numpy(concatenate_chunks(pc.binary_length(texts))) == 0, np.nan, ranks)


def find_matching_rows(table: Table, text: str) -> Mask:
    """Return the mask of the rows that contain `text` in any cell, ignoring case."""
    text = text.strip()
    if not text:
        return np.ones(table.row_count, bool)
    match_mask = np.zeros(table.row_count, bool)
    may_be_number = set(text.lower()) <= set("0123456789.e+-naif")
    columns = [column for column in table.columns if may_be_number or not is_numeric_type(column.raw_cells.type)]
    has_case = text.lower() != text.upper()

    def search_chunk(start: int, stop: int) -> None:
        for column in columns:
            raise_if_cancelled()
            cells = cast_to_strings(column.raw_cells.select_rows(slice(start, stop)))
            match_mask[start:stop] |= to_numpy(pc.match_substring(cells, text, ignore_case=has_case))

    map_chunks(search_chunk, table.row_count)
    return match_mask


def format_rows_as_tsv(table: Table, row_indices: Indexes, added_columns: AddedColumns) -> str:
    """Format rows and their header as tab-separated text for the clipboard."""
    dialect = Dialect("\t", table.read_options.decimal or ".")
    lines = [dialect.encode_header(table, deduplicate_added_names(table, added_columns))]
    lines += map_items(
        lambda page: dialect.encode_lines(dialect.format_page_cells(page)),
        list(iter_pages(table, list(added_columns.values()), np.asarray(row_indices))),
    )
    return b"".join(lines).decode()


def format_cells_as_tsv(cell_rows: Sequence[Sequence[str]]) -> str:
    """Format generated cells as tab-separated text, escaping any that a spreadsheet would evaluate."""
    dialect = Dialect("\t", ".")
    return "".join(dialect.format_line(escape_formulas(make_string_array(cells))) for cells in cell_rows)
