"""The Parquet reader and writer. Columns keep their Arrow types from one to the other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import parquet

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables import limits
from sargent.tables.arrow_arrays import cast_to_strings, normalize_arrow_type
from sargent.tables.batches import Batch, BatchStream, ColumnDeclaration
from sargent.tables.limits import check_shape, check_size
from sargent.tables.options import ReadOptions
from sargent.tables.output.pages import ExportPage
from sargent.tables.source import ByteSource
from sargent.tables.table import Table, make_unique_names

_MAX_BATCH_BYTES = 2**27
# A larger dictionary is a means of compression, not a list of categories.
_MAX_LEVELS = 10_000


@contextmanager
def _translate_parquet_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowCapacityError:
        raise InputError(
            f"A column of {file_name} unpacks to more text than can be read; use a sample of it."
        ) from None
    except pa.ArrowMemoryError:
        raise
    except pa.ArrowException, OSError, UnicodeError:
        raise InputError(f"{file_name} is a damaged or incomplete Parquet file.") from None


def open_parquet(source: ByteSource, options: ReadOptions, enforce_limits: bool) -> BatchStream:
    """Open a Parquet file. With `enforce_limits`, its metadata is checked against the size limits first."""
    with _translate_parquet_errors(source.name):
        file = parquet.ParquetFile(source.file, pre_buffer=False, buffer_size=2**16, page_checksum_verification=True)
        headers, metadata = file.schema_arrow.names, file.metadata
        batch_rows = max(1024, min(2**16, 2**22 // max(1, len(headers))))
        if enforce_limits:
            check_shape(metadata.num_rows, len(headers))
            byte_count = _check_unpacked_size(source, file)
            batch_rows = max(1, min(batch_rows, _MAX_BATCH_BYTES * metadata.num_rows // max(1, byte_count)))
    row_count, declarations = 0, _declare_pandas_index(file.schema_arrow)
    dictionaries: dict[int, pa.Array] = {}

    def iter_parse_tasks() -> Iterator[Callable[[], Batch]]:
        nonlocal row_count
        with _translate_parquet_errors(source.name):
            for batch in file.iter_batches(batch_rows, use_threads=False):
                batch.validate(full=True)
                for index, column in enumerate(batch.columns):
                    if pa.types.is_dictionary(column.type) and len(dictionaries.get(index, ())) <= _MAX_LEVELS:
                        levels = dictionaries[index] = _extend_dictionary(dictionaries.get(index), column.dictionary)
                        declarations[index] = declare_dictionary(levels, column.type.ordered)
                row_numbers = np.arange(len(batch)) + row_count + 1
                row_count += len(batch)
                yield partial(Batch, list(map(normalize_arrow_type, batch.columns)), row_numbers)

    def build_prototype() -> pa.RecordBatch:
        columns = [pa.nulls(0, field.type) for field in file.schema_arrow]
        for index, levels in dictionaries.items():
            columns[index] = _encode_dictionary(levels[:0], columns[index].type, levels)
        return pa.RecordBatch.from_arrays(columns, schema=file.schema_arrow)

    return BatchStream(
        headers,
        iter_parse_tasks(),
        lambda: ReadOptions(decimal=options.decimal),
        lambda: row_count / max(1, metadata.num_rows),
        line_noun="row",
        get_prototype=build_prototype,
        declarations=declarations,
    )


def _check_unpacked_size(source: ByteSource, file: parquet.ParquetFile) -> int:
    """Check the decoded size, and return a bound on it. The metadata counts a repeated string only once."""
    # The metadata of column chunks is not used: pyarrow aborts the process if it is damaged.
    groups = [file.metadata.row_group(index) for index in range(file.metadata.num_row_groups)]
    byte_count = bound = sum(group.total_byte_size for group in groups)
    check_size(byte_count)
    paths = {column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"}
    names = [name for name in file.schema_arrow.names if name in paths]
    encoded_file = parquet.ParquetFile(
        source.file, metadata=file.metadata, read_dictionary=names, pre_buffer=False, buffer_size=2**16
    )

    def iter_lengths(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[pa.Array, pa.Array]]:
        for batch in batches:
            raise_if_cancelled()
            encoded_columns = (column for column in batch.columns if pa.types.is_dictionary(column.type))
            yield from ((pc.binary_length(column.dictionary), column.indices) for column in encoded_columns)

    for index, group in enumerate(groups if names else []):
        # One row brings the whole dictionary of its row group.
        first_batch = islice(encoded_file.iter_batches(1, [index], names, use_threads=False), 1)
        bound += sum(pc.max(lengths).as_py() or 0 for lengths, _ in iter_lengths(first_batch)) * group.num_rows
    if bound <= limits.MAX_UNCOMPRESSED_BYTES:
        return bound
    for lengths, indices in iter_lengths(encoded_file.iter_batches(2**18, columns=names, use_threads=False)):
        # The metadata has already counted each distinct string.
        byte_count += max(0, (pc.sum(lengths.take(indices)).as_py() or 0) - (pc.sum(lengths).as_py() or 0))
        check_size(byte_count)
    return byte_count


def _declare_pandas_index(schema: pa.Schema) -> dict[int, ColumnDeclaration]:
    """Declare the unnamed integer index of a pandas frame as text, so that it is not taken for a measurement."""
    return {
        index: ColumnDeclaration("text")
        for index, field in enumerate(schema)
        if field.name.startswith("__index_level_") and pa.types.is_integer(field.type)
    }


def declare_dictionary(levels: pa.Array, is_ordered: bool) -> ColumnDeclaration:
    """Return the declaration of a dictionary-encoded column with the distinct values `levels`."""
    if len(levels) > _MAX_LEVELS:
        return ColumnDeclaration()
    return ColumnDeclaration("ordinal" if is_ordered else "category", tuple(cast_to_strings(levels).to_pylist()))


def _extend_dictionary(levels: pa.Array | None, values: pa.Array) -> pa.Array:
    """Return `levels` followed by the other distinct `values`."""
    return pc.unique(values if levels is None else pa.concat_arrays([levels, values])).drop_null()


def _encode_dictionary(values: pa.Array, data_type: pa.DictionaryType, levels: pa.Array) -> pa.Array:
    values = values.cast(data_type.value_type)
    levels = _extend_dictionary(levels, values)
    indices = pc.index_in(values, levels, skip_nulls=True).cast(data_type.index_type)
    return pa.DictionaryArray.from_arrays(indices, levels, ordered=data_type.ordered)


def write_parquet(file: BinaryIO, table: Table, added_names: list[str], pages: Iterator[ExportPage]) -> None:
    """Write `pages` with page checksums. The columns of a Parquet source get its types and its metadata."""
    names, prototype = [column.name for column in table.columns], table.source_prototype
    if prototype is not None and [column.header for column in table.columns] != prototype.schema.names:
        prototype = None
    if prototype is not None and len(set(prototype.schema.names)) == len(names):
        names = prototype.schema.names
    names = names + make_unique_names([column.name for column in table.columns] + added_names)[len(names) :]

    def build_batch(page: ExportPage) -> pa.RecordBatch:
        if prototype is None:
            return pa.RecordBatch.from_arrays(page.get_typed_arrays(), names=names)
        arrays = [
            _encode_dictionary(array, model.type, model.dictionary)
            if pa.types.is_dictionary(model.type)
            else array.cast(model.type)
            for array, model in zip(page.get_source_arrays(), prototype.columns, strict=True)
        ]
        added = page.get_added_arrays()
        fields = [*prototype.schema, *(pa.field("", array.type) for array in added)]
        schema = pa.schema(map(pa.Field.with_name, fields, names, strict=True), prototype.schema.metadata)
        return pa.RecordBatch.from_arrays(arrays + added, schema=schema)

    first = build_batch(next(pages))
    encoded_names = [field.name for field in first.schema if not pa.types.is_primitive(field.type)]
    with parquet.ParquetWriter(file, first.schema, use_dictionary=encoded_names, write_page_checksum=True) as writer:
        for batch in chain([first], map(build_batch, pages)):
            writer.write_batch(batch)
