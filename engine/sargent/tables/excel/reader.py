"""The workbook reader. Cells are formatted as text, and then typed like those of delimited text."""

import datetime
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any

import python_calamine as calamine

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.formatting import quote_excerpt
from sargent.tables import messages
from sargent.tables.batches import Batch, BatchStream, ColumnDeclaration, Record
from sargent.tables.excel.archive import MAX_EMPTY_RUN, SheetScan, scan_archive
from sargent.tables.layout.body import clean_batch
from sargent.tables.layout.footer import MAX_FOOTER_RECORDS
from sargent.tables.layout.header import LAYOUT_SAMPLE_RECORDS, detect_layout
from sargent.tables.options import ReadOptions
from sargent.tables.source import ByteSource

_BATCH_CELLS = 100_000
_TYPE_SAMPLE_ROWS = 20
_DAMAGE_ERRORS = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)


def _is_panic(error: BaseException) -> bool:
    """PyO3 raises a Rust panic as a BaseException subclass that cannot be imported."""
    return type(error).__name__ == "PanicException"


@contextmanager
def _translate_workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise InputError(f"{name} is protected by a password; save a copy without one.") from None
    except BaseException as error:
        if not (isinstance(error, _DAMAGE_ERRORS) or _is_panic(error)):
            raise
        raise InputError(f"{name} is not a table: it is a damaged workbook, or an archive to unpack first.") from None


def _load_workbook(source: ByteSource) -> tuple[calamine.CalamineWorkbook, dict[str, SheetScan]]:
    """Return the workbook and the scans of its worksheets by name, hidden ones last."""
    with _translate_workbook_errors(source.name):
        is_zipped = source.magic_bytes.startswith(b"PK")
        file, scans = scan_archive(source) if is_zipped else (source.file, {})
        file.seek(0)
        try:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.CalamineError:
            # Only this constructor tells a password from damage, because it takes the format from the suffix.
            workbook = calamine.CalamineWorkbook.from_path(source.file.name)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != calamine.SheetVisibleEnum.Visible)
    return workbook, {sheet.name: scans.get(sheet.name, SheetScan(not is_zipped)) for sheet in sheets}


def list_workbook_sheets(source: ByteSource) -> list[str]:
    """Return the names of the worksheets, hidden ones last."""
    return list(_load_workbook(source)[1])


def _iterate_rows(sheet: calamine.CalamineSheet, scan: SheetScan, file_name: str) -> Iterator[tuple[int, list[Any]]]:
    """Yield the rows from row 1 with their numbers, without leading empty columns. Extreme dates fail here."""
    row_number = 1
    try:
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        for next_row_number, row in enumerate(rows, 2):
            yield row_number, row
            row_number = scan.row_numbers.get(next_row_number, row_number + 1)
    except BaseException as error:
        if not (isinstance(error, OverflowError | ValueError) or _is_panic(error)):
            raise
        raise InputError(
            f"Row {row_number} of sheet {quote_excerpt(sheet.name)} in {file_name} has a date or time that is "
            "out of range; correct the cell, or format it as a number."
        ) from None


def _select_sheet(workbook: calamine.CalamineWorkbook, scans: dict[str, SheetScan], file_name: str) -> Any:
    """Return the first sheet with rows of numbers, since a cover often precedes it; else the longest, or None."""
    longest: calamine.CalamineSheet | None = None
    for name, scan in scans.items():
        raise_if_cancelled()
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=scan.has_merged_cells)
        if sheet.start is not None:
            sample = islice(_iterate_rows(sheet, scan, file_name), sheet.start[0], None)
            rows = [row for _, row in islice(sample, LAYOUT_SAMPLE_RECORDS)]
            if sum(any(type(cell) in (int, float) for cell in row) for row in rows) >= max(2, len(rows) // 2):
                return sheet
            longest = longest if longest and longest.height >= sheet.height else sheet
    return longest


def _format_cell(is_legacy: bool, cell: Any) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    if type(cell) is bool:
        return str(cell).upper()
    if type(cell) is datetime.timedelta and not is_legacy:  # As 26:03:00, not as "1 day, 2:03:00".
        hours, remainder = divmod(abs(cell), datetime.timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours}{str(remainder)[1:]}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def open_workbook(source: ByteSource, options: ReadOptions) -> BatchStream:
    """Open `options.sheet` of a workbook, or else the sheet that holds its table."""
    workbook, scans = _load_workbook(source)
    names, is_legacy = list(scans), options.layout_version == 1
    if options.sheet not in (None, *names):
        listing = ", ".join(map(quote_excerpt, names[:10]))
        raise InputError(f"{source.name} has no sheet called {quote_excerpt(str(options.sheet))}; it has {listing}.")
    with _translate_workbook_errors(source.name):
        sheet = _select_sheet(workbook, {options.sheet: scans[options.sheet]} if options.sheet else scans, source.name)
    if sheet is None:
        if any(scan.uncalculated_cells for name, scan in scans.items() if options.sheet in (None, name)):
            raise InputError(f"{source.name} has only formulas with no stored result; recalculate it and save it.")
        raise InputError(f"{f'Sheet {quote_excerpt(options.sheet)}' if options.sheet else source.name} is empty.")
    scan, format_cell = scans[sheet.name], partial(_format_cell, is_legacy)
    uncalculated_cells = {} if is_legacy else scan.uncalculated_cells
    point_columns: set[int] = set()
    row_number, first_column = 0, sheet.start[1]

    def iter_records() -> Iterator[Record]:
        nonlocal row_number
        empty_count = 0
        for row_number, row in _iterate_rows(sheet, scan, source.name):
            raise_if_cancelled()
            empty_count = empty_count + 1 if row.count("") == len(row) else 0
            if empty_count > MAX_EMPTY_RUN:
                continue
            point_columns.update(index for index, cell in enumerate(row) if type(cell) is float and cell % 1)
            for index in uncalculated_cells.get(row_number, ()):
                if 0 <= index - first_column < len(row):
                    row[index - first_column] = ""
            yield Record(row_number, list(map(format_cell, row)))

    records = iter_records()
    head: list[Record] = []

    def read_records(line_number: int) -> list[Record]:
        first_line = max(line_number, sheet.start[0])
        remaining = dropwhile(lambda record: record.line_number < first_line, chain(head, records))
        head[:] = list(islice(remaining, LAYOUT_SAMPLE_RECORDS))
        return head

    merged_ranges = sheet.merged_cell_ranges if scan.has_merged_cells else []
    spans = {(top + 1, left - first_column): right - left + 1 for (top, left), (_, right) in merged_ranges}
    layout = detect_layout(read_records, options, "row", spans)

    # Formatted as text, a duration under 24 hours cannot be told from a time of day.
    sample = (row for number, row in _iterate_rows(sheet, scan, source.name) if number >= layout.first_data_line)
    durations = {
        index: ColumnDeclaration("duration")
        for row in islice(sample, _TYPE_SAMPLE_ROWS)
        for index, cell in enumerate(row)
        if type(cell) is datetime.timedelta
    }

    def build_batch(rows: list[Record], is_first: bool, is_last: bool) -> Batch:
        return clean_batch(Batch.from_records(rows, len(layout.headers)), layout, is_first, is_last)

    def iter_parse_tasks() -> Iterator[Callable[[], Batch]]:
        size, is_first = max(LAYOUT_SAMPLE_RECORDS + layout.header_row, _BATCH_CELLS // len(layout.headers)), True
        body = chain([record for record in head if record.line_number >= layout.first_data_line], records)
        rows: list[Record] = []
        row_ends: list[int] = []
        for record in body:
            rows.append(record)
            if is_legacy or any(record.cells):  # The last batch must have the rows above a stray cell.
                row_ends.append(len(rows))
            if len(row_ends) == size + MAX_FOOTER_RECORDS:
                cut = row_ends[size - 1]
                yield partial(build_batch, rows[:cut], is_first, False)
                rows, row_ends, is_first = rows[cut:], [end - cut for end in row_ends[size:]], False
        yield partial(build_batch, rows, is_first, True)

    if uncalculated_cells:
        cell_count = sum(map(len, uncalculated_cells.values()))
        layout.diagnostics.append(messages.report_uncalculated_formulas(cell_count, min(uncalculated_cells)))
    if options.sheet is None and len(names) > 1:
        layout.diagnostics.insert(0, messages.report_selected_sheet(sheet.name, len(names)))
    return BatchStream(
        layout.headers,
        iter_parse_tasks(),
        lambda: replace(options, separator=None, encoding=None, header_row=layout.header_row, sheet=sheet.name),
        lambda: min(1.0, row_number / (sheet.end[0] + 1)),
        layout.diagnostics,
        "row",
        tuple(names),
        point_columns,
        declarations=durations,
    )
