"""What the XML of an xlsx workbook shows and calamine does not: its size, and formulas without stored results."""

import io
import posixpath
import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import BinaryIO
from xml.etree import ElementTree

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from sargent.tables.source import CHUNK_BYTES, ByteSource

_MULTI_LETTER_CELL_REFERENCE = re.compile(rb' r="([A-Z]{2,3})[0-9]+"[^>]*(?<!/)>')
_LAST_ROW_REFERENCE = re.compile(rb'.* r="[A-Z]{1,3}([0-9]+)"[^>]*(?<!/)>', re.DOTALL)
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})([0-9]{1,7})"([^>]*+)>\s*+<f\b(?:[^>]*/>|[^>]*+>[^<]*+</f>)\s*+(?:<v>([^<]*+))?'
)
_CELL_REFERENCE = re.compile(rb'( r="[A-Z]{1,3})([0-9]{1,7})(?="[^>]*(?<!/)>)')
_MAX_CELL_BYTES = 2**16
MAX_EMPTY_RUN = 1_000
"""Further empty rows are skipped: a stray cell can lie a million rows below the table."""
_MIN_SPARSE_ROWS, _MAX_SPARSE_COLUMNS = 20_000, 256

type CellIndices = dict[int, list[int]]
"""Column indices by row number."""


@dataclass
class SheetScan:
    """The findings in the XML of one sheet."""

    has_merged_cells: bool = False
    uncalculated_cells: CellIndices = field(default_factory=dict)
    """Formulas whose stored result is absent, or is a placeholder."""
    row_numbers: dict[int, int] = field(default_factory=dict)
    """For a sheet whose long runs of empty rows are cut: the true number of each row that follows one, by its new."""


def scan_archive(source: ByteSource) -> tuple[BinaryIO, dict[str, SheetScan]]:
    """Scan a zipped workbook. Return the file for calamine to open, and for xlsx the findings by sheet name.

    Raises
    ------
    InputError
        If it exceeds a limit. Calamine allocates the bounding rectangle of a sheet, and aborts if memory runs out.
    """
    with zipfile.ZipFile(source.file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            limit = f"{MAX_WORKBOOK_BYTES / 1e9:g} GB"
            raise InputError(f"{source.name} is past the limit of {limit} unpacked; save its table as CSV.")
        sheet_names, is_calculated_on_load = _read_workbook_part(archive)
        members = [name for name in archive.namelist() if name.endswith(".xml")]
        scans = {name: _scan_member(archive, name, source.name, is_calculated_on_load) for name in members}
        is_sparse = any(scan.row_numbers for scan in scans.values())
        file = _renumber_rows(archive, scans) if is_sparse else source.file
    return file, {sheet_names[name]: scan for name, scan in scans.items() if name in sheet_names}


def _find_row_numbers(archive: zipfile.ZipFile, member: str) -> dict[int, int]:
    """Return `SheetScan.row_numbers`."""
    rows = {int(row) for text in _iter_whole_cells(archive, member) for _, row in _CELL_REFERENCE.findall(text)}
    row_numbers, skipped_count = {}, 0
    for previous, row in pairwise(sorted(rows)):
        if (excess := row - previous - 1 - MAX_EMPTY_RUN) > 0:
            skipped_count += excess
            row_numbers[row - skipped_count] = row
    return row_numbers


def _renumber_rows(archive: zipfile.ZipFile, scans: dict[str, SheetScan]) -> BinaryIO:
    """Return a copy of `archive` in which the cells below each long run of empty rows are moved up."""

    def renumber_cell(new_rows: list[int], old_rows: list[int], match: re.Match[bytes]) -> bytes:
        index = bisect_right(old_rows, row := int(match[2])) - 1
        return b"%s%d" % (match[1], row - old_rows[index] + new_rows[index])

    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for member in dict.fromkeys(archive.namelist()):
            if member in scans and (rows := scans[member].row_numbers):
                renumber = partial(renumber_cell, [0, *rows], [0, *rows.values()])
                texts = (_CELL_REFERENCE.sub(renumber, text) for text in _iter_whole_cells(archive, member))
                copy.writestr(member, b"".join(texts))
            else:
                copy.writestr(member, archive.read(member))
    return file


def _read_workbook_part(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """Return the sheet names by archive member, and whether the writer asked for recalculation on opening."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return {}, False
    try:
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except ElementTree.ParseError, LookupError, ValueError:  # Calamine is more lenient, and reports real damage.
        return {}, False
    members = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    sheet_names = {
        members.get(value, ""): sheet.get("name", "")
        for sheet in workbook.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return sheet_names, any(item.get("fullCalcOnLoad") in ("1", "true") for item in workbook.iterfind("{*}calcPr"))


def _iter_whole_cells(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Yield the XML of `member` in chunks that do not cut a cell."""
    remainder = b""
    with archive.open(member) as file:
        while chunk := file.read(CHUNK_BYTES):
            raise_if_cancelled()
            text = remainder + chunk
            end = text.rfind(b"<c ", -_MAX_CELL_BYTES)
            end = max(text.rfind(b"<"), len(text) - _MAX_CELL_BYTES, 0) if end < 0 else end
            remainder = text[end:]
            yield text[:end]
    yield remainder


def _parse_column_number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**power for power, code in enumerate(letters[::-1]))


def _scan_member(archive: zipfile.ZipFile, member: str, file_name: str, is_calculated_on_load: bool) -> SheetScan:
    # Single-letter columns are not searched for, so a sheet counts as at least 26 wide.
    scan, row_count, used_row_count, column_count = SheetScan(), 0, 0, 26

    def check_cell_count(row_count: int) -> None:
        if row_count * column_count > MAX_SHEET_CELLS:
            raise InputError(f"A sheet of {file_name} spans more than the limit of {MAX_SHEET_CELLS:,} cells.")

    # XlsxWriter stores 0 for every formula. One other result shows that the zeros are real.
    zero_cells: CellIndices | None = {} if is_calculated_on_load else None
    for text in _iter_whole_cells(archive, member):
        column_count = max([column_count, *map(_parse_column_number, set(_MULTI_LETTER_CELL_REFERENCE.findall(text)))])
        if match := _LAST_ROW_REFERENCE.match(text):
            row_count = max(row_count, int(match[1][:12]))
        used_row_count += text.count(b"row>")
        check_cell_count(min(row_count, used_row_count))
        scan.has_merged_cells |= b"mergeCell " in text
        for letters, row, attributes, result in _FORMULA_CELL.findall(text) if b"<f" in text else ():
            if not result and b't="str"' not in attributes:
                scan.uncalculated_cells.setdefault(int(row), []).append(_parse_column_number(letters) - 1)
            elif result != b"0":
                zero_cells = None
            elif zero_cells is not None:
                zero_cells.setdefault(int(row), []).append(_parse_column_number(letters) - 1)
    if row_count > used_row_count + _MIN_SPARSE_ROWS and column_count <= _MAX_SPARSE_COLUMNS:
        scan.row_numbers = _find_row_numbers(archive, member)
    check_cell_count(row_count - max((old - new for new, old in scan.row_numbers.items()), default=0))
    scan.uncalculated_cells |= zero_cells or {}
    return scan
