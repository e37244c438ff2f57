"""Reading of files and pasted text. Cells are read as strings, and typed once the whole column has been scanned."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sargent.compute.progress import report_progress
from sargent.errors import InputError
from sargent.tables import limits
from sargent.tables.assembly import ColumnBuffers, SchemaAccumulator, assemble_table, iter_scanned_batches
from sargent.tables.batches import BatchStream
from sargent.tables.excel.reader import list_workbook_sheets
from sargent.tables.formats import TEXT_FORMAT, WORKBOOK_FORMAT, detect_format, open_stream
from sargent.tables.layout.header import LAYOUT_SAMPLE_RECORDS
from sargent.tables.layout.second_pass import exclude_lines, iter_batches
from sargent.tables.layout.totals import find_total_rows
from sargent.tables.messages import report_assumed_encoding
from sargent.tables.options import AUTO_DETECT, ReadOptions
from sargent.tables.retyping import infer_types
from sargent.tables.source import CHUNK_BYTES, ByteSource, count_lines
from sargent.tables.table import Table


def read_table(path: Path | str, options: ReadOptions = AUTO_DETECT, *, max_rows: int | None = None) -> Table:
    """Read the table in a file. With `max_rows`, read a preview that is typed from those rows alone."""
    with _open_source(Path(path), options) as source:
        return _read_source(source, Path(path).absolute(), options, max_rows)


def read_pasted_text(text: str, options: ReadOptions = AUTO_DETECT) -> Table:
    """Read cells that were copied from a spreadsheet."""
    source = ByteSource(io.BytesIO(text.encode(errors="replace")), "Pasted data", "utf-8")
    return _read_source(source, None, options, None)


def read_batches(path: Path | str, options: ReadOptions = AUTO_DETECT) -> Iterator[Table]:
    """Yield the rows of `read_table` in untyped batches, each with the whole file's diagnostics and checksum.

    The file is read twice, so that every batch gets the formats of the whole file.
    """
    with _open_source(Path(path), options) as source:
        reopen_stream = partial(_open_batch_stream, source, options, enforce_limits=False)
        stream = reopen_stream()
        accumulator = _accumulate_statistics(stream, source.name)
        totals = find_total_rows(iter_batches(reopen_stream()), options) if accumulator.may_have_totals else {}
        if totals:
            accumulator = _accumulate_statistics(exclude_lines(reopen_stream(), totals), source.name)
        build_table, checksum = accumulator.infer_schema(source.name), source.compute_checksum()
        for scanned in iter_scanned_batches(exclude_lines(reopen_stream(), totals), f"Reading {source.name}"):
            if scanned.column_scans:
                buffers = ColumnBuffers(preallocate=False)
                buffers.append_batch(scanned)
                yield _attach_source(build_table(buffers), stream, Path(path).absolute(), checksum, options)
        if source.compute_checksum() != checksum:
            raise InputError(f"{source.name} changed while it was being read.")


def _accumulate_statistics(stream: BatchStream, name: str) -> SchemaAccumulator:
    accumulator = SchemaAccumulator(stream)
    for scanned in iter_scanned_batches(stream, f"Checking {name}"):
        accumulator.add_batch(scanned)
    return accumulator


def is_source_unchanged(table: Table) -> bool:
    """Return whether the table's file, if it has one, still holds what was read."""
    if table.path is None:
        return True
    with _open_source(table.path, AUTO_DETECT) as source:
        return source.compute_checksum() == table.checksum


def read_sheet_names(path: Path | str) -> list[str]:
    """Return the sheet names of a workbook, or an empty list for any other file."""
    with _open_source(Path(path), AUTO_DETECT) as source:
        return list_workbook_sheets(source) if detect_format(source) == WORKBOOK_FORMAT else []


def is_text_file(path: Path) -> bool:
    """Return whether the file holds text, whose leading rows can be read without parsing the rest."""
    with _open_source(path, AUTO_DETECT) as source:
        return detect_format(source) == TEXT_FORMAT


@contextmanager
def _open_source(path: Path, options: ReadOptions) -> Iterator[ByteSource]:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
        with path.open("rb") as file:
            yield ByteSource(file, path.name, options.encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.") from error
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}; use a sample of it.") from None


def _open_batch_stream(source: ByteSource, options: ReadOptions, enforce_limits: bool) -> BatchStream:
    report_progress(f"Opening {source.name}")
    return open_stream(source, options, enforce_limits)


def _precheck_limits(source: ByteSource, column_count: int) -> None:
    """Count the lines of a text file while their extrapolation exceeds a limit, before memory is allocated."""
    position, line_count = source.file.tell(), -LAYOUT_SAMPLE_RECORDS
    probe = ByteSource(source.file, source.name, None)
    for chunk in probe.iter_chunks():
        report_progress(f"Opening {source.name}")
        line_count += count_lines(chunk.replace(b"\0", b""))  # UTF-16 too.
        limits.check_size(probe.uncompressed_bytes)
        limits.check_shape(line_count, column_count)
        if probe.file.tell() >= CHUNK_BYTES:  # Until then, gzip's read-ahead distorts the progress fraction.
            with suppress(InputError):
                limits.check_size(int(probe.uncompressed_bytes / probe.get_progress()))
                limits.check_shape(int(line_count / probe.get_progress()), column_count)
                break
    source.file.seek(position)


def _read_source(source: ByteSource, path: Path | None, options: ReadOptions, max_rows: int | None) -> Table:
    if max_rows is None:
        limits.check_size(source.size_bytes)
    stream = _open_batch_stream(source, options, enforce_limits=max_rows is None)
    if max_rows is None and detect_format(source) == TEXT_FORMAT:
        _precheck_limits(source, len(stream.headers))
    table = assemble_table(stream, source.name, max_rows, partial(find_total_rows, options=options))
    checksum = source.compute_checksum() if max_rows is None else ""
    return infer_types(_attach_source(table, stream, path, checksum, options))


def _attach_source(
    table: Table, stream: BatchStream, path: Path | None, checksum: str, requested_options: ReadOptions
) -> Table:
    if table.read_options.encoding == "cp1252" and requested_options.encoding is None:
        table = replace(table, diagnostics=(*table.diagnostics, report_assumed_encoding()))
    return replace(table, path=path, checksum=checksum, source_prototype=stream.get_prototype())
