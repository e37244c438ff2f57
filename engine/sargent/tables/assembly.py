"""Assembly of a `Table` from a stream of batches, whose combined statistics decide each column's format."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from threading import Lock

import numpy as np
import pyarrow as pa

from sargent.arrays import Floats, Indexes
from sargent.compute.parallel import get_thread_count, map_chunks, map_items
from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.errors import InputError
from sargent.tables.arrow_arrays import get_string_buffers
from sargent.tables.batches import Batch, BatchStream, ParseDiagnostic
from sargent.tables.layout.second_pass import exclude_lines
from sargent.tables.limits import MAX_CELLS, check_shape, check_size
from sargent.tables.messages import describe_parse_diagnostic
from sargent.tables.storage.cells import Chunk, DecimalChunk, SourceCells, decode_chunk
from sargent.tables.table import Column, Table, make_unique_names
from sargent.tables.type_inference.formats import infer_columns
from sargent.tables.type_inference.scanning import CellStatistics, ColumnScan, scan_column
lazy from sargent.tables.storage.encoding import encode_column

# A smaller source is scanned in less time than numba takes to load, and its text takes little memory.
MIN_ENCODED_BYTES = 2**20
# With shorter columns, threads spend more time passing the GIL than they save.
_MIN_PARALLEL_ROWS = 8_192

type _TotalsFinder = Callable[[Iterator[Batch]], Mapping[str, Indexes]]


@dataclass
class ScannedBatch:
    batch: Batch
    """Has no columns if they are encoded in `chunks`."""
    chunks: list[Chunk]
    column_scans: list[ColumnScan]
    """Empty if the batch has no rows."""
    line_numbers: Indexes
    """Of the rows that were scanned, which in a preview are only the first."""
    progress_fraction: float
    """The fraction of the source that was read up to about the end of the batch."""
    byte_count: int

    def restore_batch(self) -> Batch:
        """Return the batch as it was parsed."""
        return replace(self.batch, columns=self.batch.columns or list(map(decode_chunk, self.chunks)))


def _count_cell_bytes(cells: pa.Array) -> int:
    return len(get_string_buffers(cells)[1]) if cells.type == pa.string() else cells.nbytes - 4 * len(cells)


def _scan_batch(batch: Batch, is_first: bool, progress_fraction: float, max_rows: int | None) -> ScannedBatch:
    rows = batch if max_rows is None else batch.take_first_rows(max_rows)
    columns, line_numbers = rows.columns if len(rows.line_numbers) else [], rows.line_numbers
    byte_count = sum(map(_count_cell_bytes, columns))

    def map_columns[Output](function: Callable[[pa.Array], Output]) -> list[Output]:
        if len(line_numbers) >= _MIN_PARALLEL_ROWS:
            return map_items(function, columns)
        outputs = []
        for cells in columns:
            raise_if_cancelled()
            outputs.append(function(cells))
        return outputs

    is_large = byte_count >= MIN_ENCODED_BYTES or not is_first
    if max_rows is None and is_large and any(cells.type == pa.string() for cells in columns):
        chunks, scans = zip(*map_columns(lambda cells: encode_column(cells, line_numbers)), strict=True)
        batch = replace(batch, columns=[])
        return ScannedBatch(batch, list(chunks), list(scans), line_numbers, progress_fraction, byte_count)
    column_scans = map_columns(lambda cells: scan_column(cells, line_numbers))
    return ScannedBatch(batch, list(columns), column_scans, line_numbers, progress_fraction, byte_count)


def iter_scanned_batches(stream: BatchStream, activity: str, max_rows: int | None = None) -> Iterator[ScannedBatch]:
    """Yield the batches in order, each scanned while it is still in the cache of the core that parsed it."""
    lock, batch_indices = Lock(), count()

    def scan_next_batch(_: int) -> tuple[int, ScannedBatch | InputError | None]:
        try:
            with lock:  # One thread reads while the others parse.
                index = next(batch_indices)
                parse_batch, fraction = next(stream.parse_tasks, None), stream.get_progress()
            if parse_batch is None:
                return index, None
            batch = parse_batch()
        except InputError as error:
            return index, error  # Raised in file order, so that the message names the first invalid line.
        return index, _scan_batch(batch, not index, fraction, max_rows)

    while True:
        for _, scanned in sorted(map_items(scan_next_batch, range(1 if max_rows else min(12, 4 * get_thread_count())))):
            if scanned is None:
                return
            if isinstance(scanned, InputError):
                raise scanned
            report_progress(activity, scanned.progress_fraction)
            yield scanned
            if scanned.batch.ends_table:
                return
            if max_rows is not None and (max_rows := max_rows - len(scanned.line_numbers)) <= 0:
                return


class ColumnBuffers:
    """The batches of a table. Values are copied to their final buffer on arrival, so that none is held twice."""

    def __init__(self, preallocate: bool) -> None:
        self._preallocate = preallocate
        self._batches: list[ScannedBatch] = []
        self.row_count = self._capacity = 0
        self._value_buffers: dict[int, Floats] = {}

    def append_batch(self, scanned: ScannedBatch) -> None:
        """Add the rows of a batch that has at least one."""
        scans = scanned.column_scans
        start, self.row_count = self.row_count, self.row_count + len(scanned.line_numbers)
        self._batches.append(scanned)
        if self._preallocate and not start and 0 < scanned.progress_fraction < 0.5:
            # Pages that are never written cost no memory, so the estimate can be generous.
            self._capacity = min(int(1.35 * self.row_count / scanned.progress_fraction), MAX_CELLS // len(scans))

        if self.row_count > self._capacity:
            return

        def copy_to_buffers(first: int, stop: int) -> None:
            for index, scan in enumerate(scans[first:stop], first):
                if scan.values is not None:
                    if index not in self._value_buffers:
                        self._value_buffers[index] = np.empty(self._capacity)
                    _move_values(scanned, index, self._value_buffers[index][start : self.row_count])

        map_chunks(copy_to_buffers, len(scans), 1 + len(scans) // 16)

    def fill_column(self, index: int, column: Column) -> Column:
        """Return the empty `column` with the cells and values of source column `index`."""
        if column.kind != "number":
            keys = ("empty", "marker") if column.kind == "date" else ("empty",)
            missing_count = sum(scanned.column_scans[index].statistics.sum_counts(*keys) for scanned in self._batches)
            return replace(column, raw_cells=self._get_cells(index), missing_count=missing_count)
        if len(self._batches) == 1 and isinstance(chunk := self._batches[0].chunks[index], DecimalChunk):
            self._value_buffers[index], self._capacity = chunk.values, self.row_count
        is_buffered = index in self._value_buffers and self.row_count <= self._capacity
        values = self._value_buffers[index][: self.row_count] if is_buffered else np.empty(self.row_count)
        start = missing_count = 0
        for scanned in self._batches:
            raise_if_cancelled()
            scan, view = scanned.column_scans[index], values[start : start + len(scanned.line_numbers)]
            if scan.decimal_separator not in (None, column.decimal_separator):
                # The values change, so they no longer encode the text.
                scanned.chunks[index] = decode_chunk(scanned.chunks[index])
            resolved = scan.resolve_values(column.decimal_separator, scanned.chunks[index])
            if not is_buffered and scan.values is not None:
                _move_values(scanned, index, view)
            if resolved is not scan.values:
                view[:] = resolved
            missing_count += int(np.count_nonzero(np.isnan(view)))
            start += len(view)
        return replace(column, raw_cells=self._get_cells(index), values=values, missing_count=missing_count)

    def _get_cells(self, index: int) -> SourceCells:
        return SourceCells([scanned.chunks[index] for scanned in self._batches])


def _move_values(scanned: ScannedBatch, index: int, target: Floats) -> None:
    """Copy the values of column `index` to `target`, and release their own memory."""
    scan, chunk = scanned.column_scans[index], scanned.chunks[index]
    target[:] = scan.values
    scanned.column_scans[index] = ColumnScan(scan.statistics, target, scan.decimal_separator)
    if isinstance(chunk, DecimalChunk):
        chunk.values = target


class SchemaAccumulator:
    """The statistics of all batches of a stream, in constant memory."""

    def __init__(self, stream: BatchStream) -> None:
        self.stream, self.row_count, self.may_have_totals = stream, 0, False
        self._statistics = [CellStatistics() for _ in stream.headers]
        self._parse_diagnostics: dict[str, ParseDiagnostic] = {}

    def add_batch(self, scanned: ScannedBatch) -> None:
        """Merge the cell statistics and the parse diagnostics of a batch."""
        self.row_count += len(scanned.line_numbers)
        self.may_have_totals |= scanned.batch.may_have_totals
        for index, scan in enumerate(scanned.column_scans):
            self._statistics[index].merge_statistics(scan.statistics)
        for new in scanned.batch.diagnostics:
            previous = self._parse_diagnostics.get(new.code, new._replace(line_count=0))
            first = min(previous, new, key=lambda diagnostic: diagnostic.first_line_number)
            self._parse_diagnostics[new.code] = first._replace(line_count=previous.line_count + new.line_count)

    def infer_schema(self, table_name: str) -> Callable[[ColumnBuffers], Table]:
        """Infer the format of every column, and return a function that builds a table of some batches with them."""
        stream, options = self.stream, self.stream.get_resolved_options()
        indices = [
            index
            for index, header in enumerate(stream.headers)
            if header.strip() or self._statistics[index].counts["empty"] < self.row_count
        ]
        if not self.row_count or not indices:
            raise InputError(f"{table_name} has a header but no rows.")
        names = dict(zip(indices, make_unique_names([stream.headers[index] for index in indices]), strict=True))
        empty_columns, decimal_separator, column_diagnostics = infer_columns(stream, names, self._statistics)
        parse_diagnostics = (
            describe_parse_diagnostic(event, stream.line_noun) for event in self._parse_diagnostics.values()
        )
        diagnostics = (*stream.diagnostics, *parse_diagnostics, *column_diagnostics)
        options = replace(options, decimal=decimal_separator)

        def build_table(buffers: ColumnBuffers) -> Table:
            columns = [buffers.fill_column(index, empty_columns[index]) for index in indices]
            return Table(table_name, None, tuple(columns), buffers.row_count, diagnostics, options, stream.sheet_names)

        return build_table


def assemble_table(
    stream: BatchStream, name: str, max_rows: int | None = None, find_totals: _TotalsFinder | None = None
) -> Table:
    """Read `stream`, or its first `max_rows` rows, into a table without a path or a checksum.

    If a batch may have totals, `find_totals` gets all batches again, and the lines that it returns are dropped.
    """
    accumulator, buffers, byte_count = SchemaAccumulator(stream), ColumnBuffers(preallocate=max_rows is None), 0
    batches: deque[ScannedBatch] = deque()
    for scanned in iter_scanned_batches(stream, f"Reading {name}", max_rows):
        accumulator.add_batch(scanned)
        batches.append(scanned)
        if scanned.column_scans:
            buffers.append_batch(scanned)
        byte_count += scanned.byte_count
        check_shape(accumulator.row_count, len(stream.headers))
        check_size(byte_count)
    if (
        find_totals
        and accumulator.may_have_totals
        and (totals := find_totals(map(ScannedBatch.restore_batch, batches)))
    ):
        del buffers
        tasks = (batches.popleft().restore_batch for _ in range(len(batches)))
        return assemble_table(exclude_lines(replace(stream, parse_tasks=tasks), totals), name, max_rows)
    return accumulator.infer_schema(name)(buffers)
