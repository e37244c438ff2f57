"""The writer of delimited text that a spreadsheet opens correctly."""

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import batched
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Mask
from sargent.compute.parallel import get_thread_count, map_items
from sargent.compute.progress import raise_if_cancelled
from sargent.diagnostics import Diagnostic
from sargent.tables import arrow_arrays as arrays
from sargent.tables import messages
from sargent.tables.output.pages import ExportPage
from sargent.tables.table import Table
from sargent.tables.type_inference.numbers import NUMBER_PATTERNS
from sargent.tables.type_inference.scanning import is_numeric_type

type _UnsafeCells = dict[bool, tuple[str, str]]
"""A column name and an example cell, for formulas (True) and for cells that a spreadsheet converts (False)."""

_FORMULA_PREFIX_PATTERN = r"^(?:\s*[-+=@]|[\t\r])"
_IS_FORMULA_START = np.isin(np.arange(256), list(b"-+=@\t\r\n "))
_EXECUTABLE_FORMULA_PATTERN = r"^\s*(?:[=@].|[-+].*[(!|]|[-+][A-Za-z].*[-+*/])"
_DIGIT_IDENTIFIER_PATTERN = "0[0-9]+|[0-9]{16,}"
_MONTH_NAME_PATTERN = "jan|feb|mar|march|apr|may|jun|jul|aug|sep|sept|oct|nov|dec"
_DATE_LIKE_PATTERN = f"[0-9]{{1,2}}[-/][0-9]{{1,2}}|(?:{_MONTH_NAME_PATTERN})-?[0-9]{{1,2}}"
_AUTO_CONVERTED_PATTERNS = {
    "number": f"^(?:{_DIGIT_IDENTIFIER_PATTERN})$",
    "text": rf"(?i)^(?:{_DIGIT_IDENTIFIER_PATTERN}|{_DATE_LIKE_PATTERN}|[0-9]+e[0-9]+|\+[0-9].*|[-+][a-z].*)$",
}


def _join_cells(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join string arrays and constants, element by element."""
    operands = [arrays.make_string_scalar(part) if isinstance(part, str) else part for part in (*parts, separator)]
    return pc.binary_join_element_wise(*operands)


def _match_nonempty_cells(cells: pa.Array, pattern: str) -> Mask:
    """Like `match_regex`, but faster for a column such as the reasons, in which most cells are empty."""
    mask = np.diff(arrays.get_string_buffers(cells)[0]) > 0
    mask[mask] = arrays.match_regex(cells.filter(arrays.to_arrow(mask)), pattern)
    return mask


@dataclass(frozen=True)
class Dialect:
    """The separators of delimited output, with the methods that format cells for them."""

    separator: str
    decimal_separator: str

    def encode_header(self, table: Table, added_names: list[str]) -> bytes:
        headers = arrays.make_string_array([column.header for column in table.columns])
        added_headers = escape_formulas(arrays.make_string_array(added_names))
        return self.format_line(pa.concat_arrays([headers, added_headers])).encode()

    def format_line(self, cells: pa.Array) -> str:
        return self.separator.join(self._quote_cells(cells).to_pylist()) + "\n"

    def format_page_cells(self, page: ExportPage) -> list[pa.Array]:
        columns = [*page.get_source_arrays(), *map(escape_formulas, page.get_added_arrays())]
        return list(map(self._format_values, columns))

    def _format_values(self, array: pa.Array) -> pa.Array:
        raise_if_cancelled()
        cells = arrays.cast_to_strings(array)
        if self.decimal_separator == "," and is_numeric_type(array.type):
            offsets, data = arrays.get_string_buffers(cells)
            return arrays.wrap_string_buffers(offsets, np.where(data == ord("."), np.uint8(ord(",")), data))
        return cells

    def encode_lines(self, columns: list[pa.Array]) -> pa.Buffer:
        *leading, last = map(self._quote_cells, columns)
        lines = _join_cells(*leading, _join_cells(last, "\n"), separator=self.separator)
        return pa.py_buffer(arrays.get_string_buffers(lines)[1])

    def _quote_cells(self, cells: pa.Array) -> pa.Array:
        raise_if_cancelled()
        data = arrays.get_string_buffers(cells)[1].tobytes()
        if not any(byte in data for byte in f'"\r\n{self.separator}'.encode()):
            return cells
        needs_quotes = _match_nonempty_cells(cells, rf'["\r\n\x{ord(self.separator):02x}]')
        escaped = pc.replace_substring(cells, '"', '""') if b'"' in data else cells
        return pc.if_else(arrays.to_arrow(needs_quotes), _join_cells('"', escaped, '"'), cells)


def escape_formulas(array: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each string that a spreadsheet would parse as a formula."""
    if array.type != pa.string():
        return array
    cells = arrays.cast_to_strings(array)
    offsets, data = arrays.get_string_buffers(cells)
    if not _IS_FORMULA_START[data[offsets[:-1][offsets[:-1] < offsets[1:]]]].any():
        return cells
    is_formula = _match_nonempty_cells(cells, _FORMULA_PREFIX_PATTERN)
    is_formula &= ~_match_nonempty_cells(cells, NUMBER_PATTERNS["."])
    return pc.if_else(arrays.to_arrow(is_formula), _join_cells("'", cells), cells)


def _select_dialect(suffix: str, table: Table) -> Dialect:
    decimal, separator = table.read_options.decimal or ".", table.read_options.separator
    if suffix.startswith(".tsv"):
        return Dialect("\t", decimal)
    # The tabs of pasted cells and the spaces of aligned text are not the user's choice.
    if separator is None or separator.startswith(" ") or (separator == "\t" and table.path is None):
        separator = ";" if decimal == "," else ","
    return Dialect(separator, decimal)


def _find_unsafe_cells(page: ExportPage, source_arrays: list[pa.Array]) -> _UnsafeCells:
    examples: _UnsafeCells = {}
    for column, cells in zip(page.source_columns, source_arrays, strict=False):
        if column.kind == "number" and (column.lossless_type or is_numeric_type(column.raw_cells.type)):
            continue
        raise_if_cancelled()
        patterns = {True: _EXECUTABLE_FORMULA_PATTERN, False: _AUTO_CONVERTED_PATTERNS.get(column.kind)}
        for is_formula, pattern in patterns.items():
            if pattern and is_formula not in examples and (mask := arrays.match_regex(cells, pattern)).any():
                examples[is_formula] = (column.name, cells[int(mask.argmax())].as_py())
    return examples


def write_delimited(
    file: BinaryIO, suffix: str, table: Table, added_names: list[str], pages: Iterator[ExportPage]
) -> list[Diagnostic]:
    """Write `pages` as text, and report the source cells that a spreadsheet would run or convert."""
    dialect = _select_dialect(suffix, table)
    examples: _UnsafeCells = {}
    for column in (column.base for column in table.columns):
        if re.match(_EXECUTABLE_FORMULA_PATTERN, column.header):
            examples.setdefault(True, (column.name, column.header))

    def render_page(page: ExportPage) -> tuple[pa.Buffer, _UnsafeCells]:
        cells = dialect.format_page_cells(page)
        return dialect.encode_lines(cells), _find_unsafe_cells(page, cells)

    with gzip.GzipFile("", "wb", 1, file, mtime=0) if suffix.endswith(".gz") else nullcontext(file) as output:
        # Without the byte-order mark, Excel decodes UTF-8 with the system's code page.
        output.write(codecs.BOM_UTF8 + dialect.encode_header(table, added_names))
        for page_group in batched(pages, min(8, 2 * get_thread_count()), strict=False):
            for lines, page_examples in map_items(render_page, page_group):
                output.write(lines)
                examples = page_examples | examples
    return [messages.report_unsafe_cells(is_formula, *example) for is_formula, example in examples.items()]
