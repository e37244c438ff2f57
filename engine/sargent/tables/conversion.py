"""Conversion of data frames, Arrow tables and arrays to a `Table`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sargent.errors import InputError
from sargent.tables.arrow_arrays import normalize_arrow_type
from sargent.tables.assembly import assemble_table
from sargent.tables.batches import Batch, BatchStream
from sargent.tables.limits import check_shape
from sargent.tables.options import AUTO_DETECT
from sargent.tables.parquet import declare_dictionary
from sargent.tables.retyping import infer_types
from sargent.tables.table import Table

_BATCH_ROWS = 2**16
_NULL_REPRS = ("None", "nan", "NaT", "<NA>")


def convert_to_table(data: Any) -> Table:
    """Copy in-memory data to a `Table`, typing text cells as in a file.

    Parameters
    ----------
    data : Table, DataFrame, Arrow table or array-like of shape (n_rows, n_columns)
        A `Table` is returned as it is. The named levels of a pandas index become the first columns.
        An ordered categorical is an ordinal. The columns of an array are named x1, x2, ...

    Raises
    ------
    InputError
        If `data` is not tabular, is empty or exceeds a limit.
    """
    if isinstance(data, Table):
        return data
    try:
        named_columns = _extract_columns(data)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Cannot convert data of type {type(data).__name__} to a table: {error}") from error
    row_count = len(named_columns[0][1]) if named_columns else 0
    if not row_count:
        raise InputError("data must have at least one row and one column.")
    check_shape(row_count, len(named_columns))
    names, columns = zip(*named_columns, strict=True)
    tasks = (partial(_copy_batch, columns, start) for start in range(0, row_count, _BATCH_ROWS))
    stream = BatchStream(list(names), tasks, lambda: AUTO_DETECT, lambda: 0.0, line_noun="row")
    for index, column in enumerate(columns):
        if pa.types.is_dictionary(column.type):
            levels = pa.chunked_array([normalize_arrow_type(chunk.dictionary) for chunk in column.chunks])
            stream.declarations[index] = declare_dictionary(levels.unique().drop_null(), column.type.ordered)
    return infer_types(replace(assemble_table(stream, "Data"), is_converted=True))


def _extract_columns(data: Any) -> list[tuple[str, pa.ChunkedArray]]:
    if hasattr(data, "iloc") and data.ndim == 2:
        return [(_format_label(label), _convert_cells(cells)) for label, cells in _iter_pandas_columns(data)]
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2:
        table = pa.table(data)
        return list(zip(table.column_names, table.columns, strict=True))
    # NumPy would turn a list that mixes numbers and strings into strings, and None into "None".
    array = np.array(data, object) if isinstance(data, list | tuple) else np.asanyarray(data)
    if array.ndim != 2:
        raise ValueError(f"expected a data frame, an Arrow table or a 2-D array, got ndim={array.ndim}.")
    array = array.view(np.ndarray) if isinstance(array, np.matrix) else array
    return [(f"x{index}", _convert_cells(cells)) for index, cells in enumerate(array.T, 1)]


def _iter_pandas_columns(frame: Any) -> Iterator[tuple[Any, Any]]:
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield name, frame.index.get_level_values(level)
    yield from frame.items()


def _format_label(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _convert_cells(cells: Any) -> pa.ChunkedArray:
    if str(cells.dtype).startswith(("Sparse", "period", "interval")):  # Arrow has no plain type for these.
        cells = np.asarray(cells)
    try:
        array = pa.array(cells, from_pandas=True)
    except pa.ArrowInvalid, pa.ArrowTypeError, OverflowError:  # Objects of mixed or unknown types.
        array = pa.array(
            [None if not isinstance(cell, str) and str(cell) in _NULL_REPRS else str(cell) for cell in cells],
            pa.string(),
        )
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _copy_batch(columns: Sequence[pa.ChunkedArray], start: int) -> Batch:
    # Concatenation copies, so the table does not change when the caller modifies the data.
    pieces = (column.slice(start, _BATCH_ROWS).chunks for column in columns)
    arrays = [pa.concat_arrays([normalize_arrow_type(chunk) for chunk in chunks]) for chunks in pieces]
    return Batch(arrays, np.arange(len(arrays[0])) + start + 1)
