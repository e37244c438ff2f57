"""The reader of SPSS, Stata and SAS files, through pyreadstat."""

import io
import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables import readstat_process
from sargent.tables.arrow_arrays import concatenate_chunks
from sargent.tables.batches import Batch, BatchStream, ColumnDeclaration
from sargent.tables.limits import MAX_CELLS, check_shape
from sargent.tables.options import ReadOptions
from sargent.tables.source import ByteSource

_PROGRAM_NAMES = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_MIN_CHUNK_CELLS = 2**20
_POLL_SECONDS = 0.05
_BATCH_ROWS = 2**16


def open_statistical_file(source: ByteSource, file_format: str, options: ReadOptions) -> BatchStream:
    """Read a whole file of `file_format`, a key of `_PROGRAM_NAMES`, with its labels and missing values."""
    output = _run_reader_process(source, file_format, options)
    stream, chunks = io.BytesIO(output), []
    metadata = SimpleNamespace(pickle.load(stream))
    names = metadata.column_names
    check_shape(metadata.number_rows or 0, len(names))
    try:
        while stream.tell() < len(output):
            raise_if_cancelled()
            chunk = pickle.load(stream)
            chunks.append(pa.table([pa.array(chunk[name], from_pandas=True) for name in names], names=names))
        table = pa.concat_tables(chunks, promote_options="permissive")
        typed_columns = [_apply_metadata(concatenate_chunks(table[name]), name, metadata) for name in names]
    except pa.ArrowException, LookupError, TypeError:
        raise _make_read_error(source, file_format, is_encoding_error=False) from None
    row_count = table.num_rows
    check_shape(row_count, len(names))

    def build_batch(start: int) -> Batch:
        columns = [column.slice(start, _BATCH_ROWS) for column, _ in typed_columns]
        return Batch(columns, np.arange(len(columns[0])) + start + 1)

    return BatchStream(
        list(names),
        (partial(build_batch, start) for start in range(0, row_count, _BATCH_ROWS)),
        lambda: ReadOptions(decimal=options.decimal, encoding=options.encoding),
        lambda: 1.0,
        line_noun="row",
        declarations={index: declaration for index, (_, declaration) in enumerate(typed_columns)},
    )


def _make_read_error(source: ByteSource, file_format: str, is_encoding_error: bool) -> InputError:
    cause = "its text is in another encoding; set the encoding" if is_encoding_error else "it is damaged or incomplete"
    return InputError(f"Cannot read the {_PROGRAM_NAMES[file_format]} file {source.name}: {cause}.")


def _run_reader_process(source: ByteSource, file_format: str, options: ReadOptions) -> bytes:
    """Return the standard output of `readstat_process`, which is killed on cancellation."""
    arguments = {
        "path": getattr(source.file, "name", ""),
        "file_format": file_format,
        "encoding": options.encoding,
        "chunk_cells": _MIN_CHUNK_CELLS,
        "max_cells": MAX_CELLS,
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", readstat_process.__name__, json.dumps(arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    ) as process:
        output = None
        try:
            while output is None:
                raise_if_cancelled()
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=_POLL_SECONDS)[0]
        finally:
            process.kill()
    if process.returncode:
        raise _make_read_error(source, file_format, process.returncode == readstat_process.ENCODING_ERROR_STATUS)
    return output


def _format_value(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _apply_metadata(column: pa.Array, name: str, metadata: Any) -> tuple[pa.Array, ColumnDeclaration]:
    """Return the cells of a variable, with labels for codes if they are all labelled, and its declaration."""
    if column.type == pa.null():
        column = column.cast(pa.float64())
    if pa.types.is_floating(column.type):
        values = column.drop_null().to_numpy()
        if np.all((np.abs(values) < 2**53) & (values == np.round(values))):
            column = column.cast(pa.int64())
        elif metadata.readstat_variable_types.get(name) == "float":
            column = column.cast(pa.float32())  # As a double, a stored 0.1 would read 0.10000000149.
    description = metadata.column_names_to_labels.get(name) or ""
    labels, ranges = metadata.variable_value_labels.get(name, {}), metadata.missing_ranges.get(name, [])
    if not (labels or ranges) or pa.types.is_temporal(column.type):
        return column, ColumnDeclaration(label=description)

    is_text = column.type == pa.string()

    def is_missing(value: Any) -> bool:
        if isinstance(value, str) != is_text:  # Stata's .a to .z, which the library has made null.
            return True
        return value == "" or any(bounds["lo"] <= value <= bounds["hi"] for bounds in ranges)

    observed = pc.unique(column.drop_null())
    distinct_values = observed.to_pylist()
    missing_values = [value for value in distinct_values if value != "" and is_missing(value)]
    codes = sorted(code for code in labels if not is_missing(code))
    # Labels on the ends of a scale, such as 1 and 7, do not make it a category, even if no other value occurs.
    are_anchors = not is_text and len(codes) <= 3 and all(np.diff(codes) > 1)
    if len(codes) < 2 or are_anchors or not all(value in labels or is_missing(value) for value in distinct_values):
        return column, ColumnDeclaration(missing_codes=tuple(map(_format_value, missing_values)), label=description)

    def get_label(value: Any) -> str:
        return (labels.get(value) or "").strip() or _format_value(value)

    cells = pa.array(map(get_label, distinct_values), pa.string()).take(pc.index_in(column, observed))
    is_ordinal = metadata.variable_measure.get(name) in ("ordinal", "scale") and len(codes) > 2
    levels, missing_codes = (tuple(dict.fromkeys(map(get_label, values))) for values in (codes, missing_values))
    return cells, ColumnDeclaration("ordinal" if is_ordinal else None, levels, missing_codes, description)
