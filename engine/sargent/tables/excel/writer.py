"""The xlsx writer. No text becomes a formula, a link or a number that has lost digits."""

import datetime
import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
lazy import xlsxwriter

from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.errors import InputError
from sargent.tables.arrow_arrays import cast_to_strings
from sargent.tables.output.atomic import create_scratch_directory
from sargent.tables.output.pages import ExportPage
from sargent.tables.table import Column, Table
from sargent.tables.type_inference.scanning import MIN_LONG_INTEGER_DIGITS, is_numeric_type

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
# Excel has no time zones, so a cell with an offset other than UTC stays text.
_ISO_DATE = re.compile(
    r"(?:19[0-9][1-9]|19[1-9]0|[2-9][0-9]{3})-[0-9]{2}-[0-9]{2}"
    r"([ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?(?:Z|[+]00:?00)?)?"
)
_UNFORMATTED_NUMBER_PATTERNS = {
    point: re.compile(rf"[-+]?(?=[{point}]?[0-9])([0-9]*)(?:[{point}]([0-9]*))?([eE][-+]?[0-9]+)?") for point in ".,"
}


class _RoundTripFloat(float):
    """XlsxWriter formats numbers to 16 digits, and a float can need 17."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self).removesuffix(".0")


class _CancellableZipBuffer(io.BytesIO):
    """Raises `Cancelled` at most once, because a failed `ZipFile` writes again when it is garbage-collected."""

    is_cancelled = False

    def write(self, data: Any) -> int:
        if not self.is_cancelled:
            self.is_cancelled = True
            raise_if_cancelled()
            self.is_cancelled = False
        return super().write(data)

    def close(self) -> None:
        """Stay open for that last write."""


def check_sheet_shape(row_count: int, column_count: int) -> None:
    """Raise `InputError` if the shape exceeds that of a sheet."""
    for count, limit, noun in ((row_count, MAX_SHEET_ROWS, "rows"), (column_count, MAX_SHEET_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"An xlsx sheet holds {limit:,} {noun}, and this table has more; use CSV or Parquet.")


def _format_cells(array: pa.Array) -> list[str]:
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = pc.local_timestamp(array)
    return cast_to_strings(array).to_pylist()


class _SheetWriter:
    def __init__(self, workbook: Any) -> None:
        self.worksheet = workbook.add_worksheet()
        self.get_number_format = cache(lambda pattern: workbook.add_format({"num_format": pattern}))

    def write_text(self, row: int, column: int, text: str) -> None:
        # Excel counts UTF-16 code units, of which a character can take two.
        if 2 * len(text) > MAX_CELL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
            raise InputError(f"Row {row:,} has a cell past {MAX_CELL_CHARACTERS:,} characters; use CSV or Parquet.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, but it escapes the fragments of a rich string.
            self.worksheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self.worksheet.write_string(row, column, text)

    def write_date(self, row: int, column: int, text: str) -> None:
        if match := _ISO_DATE.fullmatch(text):
            with suppress(ValueError):
                value = datetime.datetime.fromisoformat(text).replace(tzinfo=None)
                time_format = " hh:mm:ss" + ".000" * bool(value.microsecond) if match[1] else ""
                self.worksheet.write_datetime(row, column, value, self.get_number_format("yyyy-mm-dd" + time_format))
                return
        self.write_text(row, column, text)

    def write_number(self, row: int, column: int, text: str, decimal_separator: str = ".") -> None:
        if match := _UNFORMATTED_NUMBER_PATTERNS[decimal_separator].fullmatch(text.strip()):
            value, (integer, fraction, exponent) = _RoundTripFloat(text.replace(",", ".")), match.groups("")
            is_code = len(integer) >= MIN_LONG_INTEGER_DIGITS or re.match("0.", integer)
            if math.isfinite(value) and (fraction or exponent or not is_code):
                has_trailing_zero = fraction.endswith("0") and len(fraction) < MIN_LONG_INTEGER_DIGITS and not exponent
                cell_format = self.get_number_format("0." + "0" * len(fraction)) if has_trailing_zero else None
                self.worksheet.write_number(row, column, value, cell_format)
                return
        self.write_text(row, column, text)

    def select_cell_writer(self, column: Column) -> Callable[[int, int, str], None]:
        if column.kind == "number" and column.is_unformatted:
            decimal_separator = "." if is_numeric_type(column.raw_cells.type) else column.decimal_separator
            return partial(self.write_number, decimal_separator=decimal_separator)
        return self.write_date if column.kind == "date" else self.write_text

    def write_table(self, table: Table, added_names: list[str], pages: Iterator[ExportPage]) -> None:
        headers = [column.header for column in table.columns] + added_names
        for index, header in enumerate(headers):
            self.worksheet.set_column(index, index, min(40, max(11, len(header) + 2)))
            self.write_text(0, index, header)
        self.worksheet.freeze_panes(1, 0)
        row = 0
        for page in pages:
            added = page.get_added_arrays()
            columns = [_format_cells(array) for array in page.get_source_arrays() + added]
            check_sheet_shape(row + len(columns[0]), len(headers))
            writers = [self.select_cell_writer(column.base) for column in table.columns]
            writers += [self.write_number if is_numeric_type(array.type) else self.write_text for array in added]
            for cells in zip(*columns, strict=True):
                raise_if_cancelled()
                row += 1
                for index, text in enumerate(cells):
                    if text:
                        writers[index](row, index, text)


def write_workbook(file: BinaryIO, table: Table, added_names: list[str], pages: Iterator[ExportPage]) -> None:
    """Write `pages` as a workbook of one sheet."""
    with create_scratch_directory() as directory:
        buffer = _CancellableZipBuffer()
        workbook = xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": directory, "use_zip64": True})
        sheet = _SheetWriter(workbook)
        try:
            sheet.write_table(table, added_names, pages)
            report_progress("Packing the workbook")
            workbook.close()
            file.write(buffer.getvalue())
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.worksheet.row_data_fh.close()
