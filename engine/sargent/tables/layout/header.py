"""Detection of the start of a table: the preamble, the header and any subheaders."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.formatting import format_count
from sargent.tables import messages
from sargent.tables.batches import Record
from sargent.tables.layout.names import MergedSpans, find_header_rows, join_header_rows
from sargent.tables.layout.rules import classify_subheader, find_header_index
from sargent.tables.layout.sample import LayoutSample
from sargent.tables.limits import check_shape
from sargent.tables.options import ReadOptions

LAYOUT_SAMPLE_RECORDS = 300
_MAX_SUBHEADERS = 3


@dataclass
class Layout:
    """The column names and the line numbers of a table. `header_row` is 0 if there is no header."""

    headers: list[str]
    header_row: int
    first_data_line: int
    diagnostics: list[Diagnostic]
    numeric_columns: list[int]
    is_legacy: bool
    """Whether only the rules of layout version 1 apply."""
    header_records: list[Record] = field(default_factory=list)
    """The header rows and the subheaders."""


def make_ragged_row_error(record: Record, column_count: int) -> InputError:
    return InputError(
        f"Line {record.line_number:,} has {format_count(len(record.cells), 'cell')} where the table has "
        f"{column_count:,}; correct that line, or set the separator or the header row."
    )


def detect_layout(
    read_records: Callable[[int], Iterable[Record]],
    options: ReadOptions,
    line_noun: str,
    merged_spans: MergedSpans = frozendict(),
) -> Layout:
    """Detect the layout from the first records of a file.

    Parameters
    ----------
    read_records : callable
        Returns about `LAYOUT_SAMPLE_RECORDS` records from a line number, which never decreases between calls.
    options : ReadOptions
        Its `header_row` is the first line of the header, 0 for no header, or None to detect it.
    line_noun : {"line", "row"}
    merged_spans : mapping
        The width of each merged cell of a workbook, by its row number and column index.
    """
    layout = _detect_sample_layout(read_records(options.header_row or 0), options, line_noun, merged_spans)
    if options.header_row is None and layout.header_row > 1 and not layout.is_legacy:
        # A saved analysis reads its table again from the resolved header row, and must get the same rows.
        diagnostics = [each for each in layout.diagnostics if each.code in ("preamble-skipped", "numeric-header")]
        layout = detect_layout(read_records, replace(options, header_row=layout.header_row), line_noun, merged_spans)
        layout.diagnostics[:0] = diagnostics
    return layout


def _detect_sample_layout(
    leading_records: Iterable[Record], options: ReadOptions, line_noun: str, merged_spans: MergedSpans
) -> Layout:
    header_row, first_line = options.header_row, options.header_row or 0
    records = [record for record in leading_records if record.nonempty_cells and record.line_number >= first_line]
    if header_row and (not records or records[0].line_number != header_row):
        raise InputError(f"The header cannot be on {line_noun} {header_row:,}, which is empty or past the end.")
    if not records:
        raise InputError("There is no table: every cell is empty.")
    sample = LayoutSample(records, options.layout_version)
    check_shape(0, sample.column_count)
    header_index = 0 if header_row else find_header_index(sample)
    start = sample.first_data_index if header_index is None else header_index
    stop = start + 1
    if header_index is not None and header_row != 0 and not sample.is_legacy:
        header_rows = find_header_rows(sample, header_index, merged_spans)
        start, stop = header_rows.start, header_rows.stop
    record, diagnostics = records[start], []
    make_layout = partial(Layout, numeric_columns=sample.numeric_columns, is_legacy=sample.is_legacy)
    if start:
        first, last = records[0], records[start - 1]
        diagnostics.append(messages.report_preamble(line_noun, first.line_number, last.line_number, first.excerpt))
    if header_index is None:
        for index in filter(sample.is_truncated_row, range(start)):
            raise make_ragged_row_error(records[index], sample.column_count)
        if header_row is None:
            diagnostics.append(messages.report_no_header(line_noun, record.line_number))
    if header_index is None or header_row == 0:
        return make_layout([""] * sample.column_count, 0, record.line_number, diagnostics)
    if stop - start > 1:
        diagnostics.append(messages.report_joined_header(line_noun, record.line_number, records[stop - 1].line_number))
        record = record._replace(cells=join_header_rows(records[start:stop], sample.column_count, merged_spans))
    elif header_row is None and not sample.is_mostly_text(record) and sample.numeric_columns:
        diagnostics.append(messages.report_numeric_header(line_noun, record.line_number))
    for subheader in records[stop:-1][:_MAX_SUBHEADERS]:
        if not (kind := classify_subheader(sample, subheader)):
            break
        diagnostics.append(messages.report_subheader(line_noun, subheader.line_number, kind, subheader.excerpt))
        stop += 1
    last, rows = records[stop - 1], records[stop:]
    line_break_count = len(re.findall(r"\r\n?|\n", ",".join(last.cells))) if line_noun == "line" else 0
    headers = sample.align_header(record, rows)
    if headers is None and (ragged := [row for row in rows if len(row.cells) != len(record.cells)]):
        raise make_ragged_row_error(ragged[0], len(record.cells))
    if headers and headers[1:] == record.cells:
        diagnostics.append(messages.report_row_names(len(headers)))
    first_data_line = last.line_number + line_break_count + 1
    return make_layout(
        headers or record.cells, record.line_number, first_data_line, diagnostics, header_records=records[start:stop]
    )
