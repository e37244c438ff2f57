"""Records whose width differs from the table's: each is skipped, repaired or refused."""

import re

from sargent.tables.batches import Batch, ParseDiagnostic, Record
from sargent.tables.delimited.records import WHITESPACE_PATTERNS
from sargent.tables.layout.body import FILLER_CHARACTERS, SEPARATOR_LINE_PATTERN, is_repeated_header
from sargent.tables.layout.footer import MAX_FOOTER_RECORDS, remove_ragged_footnotes
from sargent.tables.layout.header import Layout, make_ragged_row_error
from sargent.tables.layout.sample import is_comment, is_mostly_numeric, starts_table
from sargent.tables.layout.sections import MAX_TITLE_LINES
from sargent.tables.type_inference.numbers import is_number


def build_batch(records: list[Record], layout: Layout, separator: str, is_last: bool) -> Batch:
    """Convert the records of a block, empty ones included, to a batch.

    Raises
    ------
    InputError
        If a record of another width could be a row of the table.
    """
    column_count, rows, ends_table = len(layout.headers), [], False
    diagnostics = remove_ragged_footnotes(records, column_count) if is_last else []
    for index, record in enumerate(records):
        cells = record.cells
        if len(cells) == column_count and not (len(cells) == 1 and cells[0].startswith("# ")):
            rows.append(record)
            continue
        code, excerpt = _classify_skipped_record(record, layout), record.excerpt
        if code is None and separator == "\t" and len(record.nonempty_cells) == column_count:
            code = "repeated-tabs"
            rows.append(record._replace(cells=[cell for cell in cells if cell.strip()]))
        code = code or _classify_section_start(records, index, layout, is_last)
        if code is None and separator in WHITESPACE_PATTERNS and _has_trailing_remark(record, layout):
            code, excerpt = "trailing-remarks", " ".join(cells[column_count:])
            rows.append(record._replace(cells=cells[:column_count]))
        if code is None:
            raise make_ragged_row_error(record, column_count)
        diagnostics.append(ParseDiagnostic(code, record.line_number, 1, excerpt))
        if ends_table := code == "second-table":
            break
    batch = Batch.from_records(rows, column_count)
    batch.diagnostics, batch.ends_table = diagnostics, ends_table
    return batch


def _classify_skipped_record(record: Record, layout: Layout) -> str | None:
    if not record.nonempty_cells:
        return "empty-rows"
    if is_comment(record) and (len(record.cells) == 1 or record.cells[0][1:2] in " #/"):
        return "comment-lines"
    text = "".join(record.cells)
    if not text.strip(FILLER_CHARACTERS) and re.search(SEPARATOR_LINE_PATTERN, text):
        return "separator-lines"
    return "repeated-headers" if is_repeated_header(record, layout) else None


def _classify_section_start(records: list[Record], index: int, layout: Layout, is_last: bool) -> str | None:
    """Return a code if the record at `index` is the start of a second table, or a title over a header."""
    column_count = len(layout.headers)
    following = [record for record in records[index : index + MAX_FOOTER_RECORDS] if record.nonempty_cells]
    is_separated = index == 0 or not "".join(records[index - 1].cells).strip(FILLER_CHARACTERS)
    for offset, record in enumerate(following[: 2 * MAX_TITLE_LINES]):
        section = following[offset : offset + 3]
        if len(record.cells) == column_count:
            is_header = is_repeated_header(record, layout) or starts_table(section, min_numbers=1)
            return "title-lines" if is_header and not any(map(is_number, record.cells)) else None
        if is_separated and starts_table(section, min_numbers=1) and len(section[1].cells) == len(record.cells):
            return "second-table"
        if len(record.cells) > 2 and is_mostly_numeric(record):
            break
    # The header can be in the next block.
    is_cut_off = not is_last and len(records) - index <= MAX_TITLE_LINES and len(following[0].nonempty_cells) == 1
    return "title-lines" if is_cut_off and is_separated and not is_number(following[0].excerpt) else None


def _has_trailing_remark(record: Record, layout: Layout) -> bool:
    """Return whether a row of numbers is followed by words, such as "Provisional", that have no column."""
    column_count = len(layout.headers)
    remark = record.cells[column_count:]
    is_numeric_table = len(layout.numeric_columns) == column_count and is_number(record.cells[0])
    return is_numeric_table and bool(remark) and all(map(str.isalpha, remark))
